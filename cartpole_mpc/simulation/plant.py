"""The task's simulator, for a loop of your own."""

import os

from numpy.typing import ArrayLike

from cartpole_mpc.analysis.samples import ImuMeasurement, Measurement
from cartpole_mpc.errors import Array, as_array
from cartpole_mpc.simulation.simulator import Simulator
from cartpole_mpc.task.load import as_task
from cartpole_mpc.task.task import Task


class Plant:
    """With the task's motor, encoders and delay. Each step lasts one period of `mrt.rate`."""

    def __init__(self, task: Task | str | os.PathLike[str]) -> None:
        self.task = as_task(task).simulated()
        self.simulator = Simulator(self.task)
        self._limits = self.task.rig.command_limits

    @property
    def state(self) -> Array:
        """The true [q, v]."""
        return self.simulator.plant.state.copy()

    def reset(self, seed: int | None = None) -> Measurement | ImuMeasurement:
        """The time, the positions and the velocities, which are None if they are not measured.

        The IMU's readings come fourth, if the rig has one.
        `seed` takes the place of plant.seed, so it picks the wrong masses and lengths too.
        """
        if seed is None or seed == self.task.plant.seed:
            self.simulator.reset()
        else:
            self.task = self.task.changed({"plant.seed": seed})
            self.simulator = Simulator(self.task)
        return self.simulator.measurement

    def step(self, command: ArrayLike, halt: bool = False) -> Measurement | ImuMeasurement:
        """The motor has its limits, whatever is asked. With `halt`, a stepper stops at once."""
        lower, upper = self._limits
        self.simulator.step(as_array("command", command, len(lower)).clip(lower, upper), halt)
        return self.simulator.measurement
