"""The simulator, the MRT and the MPC in one process, in lock step."""

from collections.abc import Iterator
from typing import NamedTuple

from cartpole_mpc.control.controller import Controller
from cartpole_mpc.control.policy import Policy
from cartpole_mpc.errors import Array, RunError
from cartpole_mpc.simulation.simulator import Measurement, Simulator
from cartpole_mpc.simulation.verdict import Verdict
from cartpole_mpc.task.task import Task


class Step(NamedTuple):
    measurement: Measurement
    effort: Array  # [nu] the answer to it
    policy: Policy | None  # if the MPC updated at this step


class Loop:
    def __init__(self, task: Task) -> None:
        self.simulator, self.controller = Simulator(task), Controller(task)
        self.verdict = Verdict(task)

    def steps(self, duration: float) -> Iterator[Step]:
        """Run until the plant's time reaches `duration`, or the simulation blows up."""
        while True:
            measurement, before = self.simulator.measurement, self.controller.policy
            effort, policy = self.controller.step(*measurement), self.controller.policy
            self.verdict.measure(measurement.time, measurement.position.tolist())
            self.verdict.command(effort.tolist())
            yield Step(measurement, effort, None if policy is before else policy)
            if measurement.time >= duration:
                return
            try:
                self.simulator.step(effort)
            except RunError as error:
                self.verdict.fault = str(error)
                return


def default_duration(task: Task) -> float:
    return 3 * task.mpc.horizon
