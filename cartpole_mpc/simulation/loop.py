"""The simulator, the MRT and the MPC in one process, in lock step."""

import math
from collections.abc import Iterator

from cartpole_mpc.analysis.samples import Step
from cartpole_mpc.analysis.verdict import Verdict
from cartpole_mpc.control import excitation
from cartpole_mpc.control.controller import Controller
from cartpole_mpc.control.terms import Terms
from cartpole_mpc.errors import RunError
from cartpole_mpc.simulation.simulator import Simulator, asks_to_halt
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

LONG_RUN = 60  # time constants


class Loop:
    def __init__(self, task: Task, terms: Terms | None = None) -> None:
        self.simulator = Simulator(task)
        self.controller = Controller(task, terms)
        self.verdict = Verdict(task)

    def steps(self, duration: float) -> Iterator[Step]:
        """Run until the plant's time reaches `duration`, or the simulation blows up."""
        while True:
            measurement = self.simulator.measurement
            before = self.controller.policy
            theta = self.controller.theta
            effort = self.controller.step(*measurement)
            policy = self.controller.policy
            self.verdict.measure(measurement.time, measurement.position.tolist())
            self.verdict.command(effort.tolist())
            self.verdict.hear_mrt(self.controller.reason)
            learnt = None if self.controller.theta is theta else self.controller.theta
            yield Step(measurement, effort, None if policy is before else policy, learnt)
            if measurement.time >= duration or self.verdict.over:
                return
            try:
                self.simulator.step(effort, asks_to_halt(effort, self.controller.setpoint.velocity))
            except RunError as error:
                self.verdict.fault = str(error)
                return


def default_duration(task: Task) -> float:
    if task.mrt.excite:
        return excitation.DURATION + 1
    return max(3 * task.mpc.horizon, math.floor(LONG_RUN / Rig.from_task(task).scales.pace))
