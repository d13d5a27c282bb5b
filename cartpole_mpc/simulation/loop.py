"""The simulator and a controller in one process, in lock step."""

import inspect
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.analysis.samples import ImuMeasurement, Measurement, Step, timed_drive
from cartpole_mpc.analysis.verdict import Verdict
from cartpole_mpc.control.controller import Controller
from cartpole_mpc.control.learning import excitation
from cartpole_mpc.control.modes import Mode
from cartpole_mpc.control.mpc.terms import Terms
from cartpole_mpc.control.target import Waypoints
from cartpole_mpc.errors import Array, InputError, RunError, as_array
from cartpole_mpc.protocol.health import ERROR, Health
from cartpole_mpc.simulation.plant import Plant
from cartpole_mpc.simulation.simulator import asks_to_halt
from cartpole_mpc.task.task import Task

LONG_RUN = 60  # time constants
HEALTH_PERIOD = 0.5  # s
DRIVE_PERIOD = 0.1  # s between repeats of a two-wheeler's command


class AnyController(Protocol):
    """On a rig with an IMU, `step` gets its readings too. Timed drives go to a method `drive`."""

    @property
    def step(self) -> Callable[..., ArrayLike]: ...


class Loop:
    """The run is judged by the limits of `terms`, which are by default the controller's own."""

    def __init__(
        self, task: Task, controller: AnyController | None = None, terms: Terms | None = None
    ) -> None:
        self.plant = Plant(task)
        self.simulator = self.plant.simulator
        self.controller = Controller(task, terms) if controller is None else controller
        plans = isinstance(self.controller, Controller) and not self.controller.condition.law
        self.verdict = Verdict(task, advises=plans)
        if terms is None and isinstance(self.controller, Controller):
            terms = self.controller.terms
        self.verdict.hold_to(terms)
        self._mode: Mode | None = None  # when the MRT last told its health
        self._health_due = self._drive_due = 0.0
        self._timed: tuple[float, float] | None = None  # the last that the task asked
        self._told = np.zeros(2)  # the last drive that a step had
        if not isinstance(self.controller, Controller):
            _check_controller(self.controller, task)

    def steps(self, duration: float) -> Iterator[Step]:
        """Run until the plant's time reaches `duration`, or the simulation blows up."""
        controller = self.controller
        while True:
            measurement = self.simulator.measurement
            last = measurement.time >= duration
            halt = False
            self._drive_on_time(measurement.time)
            if isinstance(controller, Controller):
                step = self._our_step(controller, measurement, last)
                halt = asks_to_halt(step.effort, controller.setpoint.velocity)
            else:
                step = Step(measurement, self._command_of(controller, measurement), None)
            if self.verdict.journey:
                step = step._replace(drive=self._news_of_drive(measurement.time))
            self.verdict.take(step)
            yield step
            if last or self.verdict.over:
                return
            try:
                self.plant.step(step.effort, halt)
            except RunError as error:
                self.verdict.fault = str(error)
                return

    def recorded(self, steps: Iterator[Step], folder: Path) -> Iterator[Step]:
        """The same steps, each written to a new recording."""
        from cartpole_mpc.recording.recorder import Recorder  # its library takes long to load

        with Recorder(folder, self.verdict.settings.base) as recorder:
            for step in steps:
                recorder.write_breaches(step.measurement.time, self.verdict.breaches)
                if journey := self.verdict.journey:
                    recorder.write_odometry(step.measurement.time, journey.pose, journey.speeds)
                recorder.write_step(step)
                yield step
            if fault := self.verdict.fault:
                health = Health("simulator_node", ERROR, fault, {})
                recorder.write_health(self.simulator.time, health)
        self.verdict.lost_recording = recorder.failure

    def _drive_on_time(self, t: float) -> None:
        timed = timed_drive(self.plant.task, t)
        if timed and timed != self._timed:
            self.controller.drive(*timed)  # type: ignore[union-attr]
        self._timed = timed

    def _news_of_drive(self, t: float) -> Array | None:
        """What cmd_vel would carry."""
        ours = self.controller if isinstance(self.controller, Controller) else None
        asked = ours.driving if ours else np.array(self._timed or (0.0, 0.0))
        if (asked == self._told).all() and not (asked.any() and t >= self._drive_due):
            return None
        self._told, self._drive_due = asked, t + DRIVE_PERIOD
        return asked

    def _our_step(
        self, controller: Controller, measurement: Measurement | ImuMeasurement, last: bool
    ) -> Step:
        policy = controller.policy
        theta = controller.theta
        effort = controller.step(*measurement)
        tuned = controller.settings.revision != self.verdict.settings.revision
        health = None
        if last or controller.mode is not self._mode or measurement.time >= self._health_due:
            self._mode = controller.mode
            health = Health.of_mrt(controller.condition)
            self._health_due = measurement.time + HEALTH_PERIOD
        return Step(
            measurement,
            effort,
            policy=None if controller.policy is policy else controller.policy,
            learnt=None if controller.theta is theta else controller.theta,
            health=health,
            settings=controller.settings if tuned else None,
        )

    def _command_of(
        self, controller: AnyController, measurement: Measurement | ImuMeasurement
    ) -> Array:
        """The motor has its limits, whatever is asked of it."""
        rig = self.verdict.rig
        t = measurement.time
        asked = controller.step(t, *(x if x is None else x.copy() for x in measurement[1:]))
        return rig.command_limits.clip(as_array(f"the command at {t:g} s", asked, rig.nu))


def _check_controller(controller: AnyController, task: Task) -> None:
    given = (ImuMeasurement if task.reads_imu else Measurement)._fields[1:]
    wanted = f"a controller is an object with a method step(t, {', '.join(given)})"
    if isinstance(controller, type) or not callable(getattr(controller, "step", None)):
        raise InputError(wanted)
    if task.reads_imu:
        try:
            inspect.signature(controller.step).bind("t", *given)
        except TypeError:
            raise InputError(f"for a rig with an IMU, {wanted}") from None
    if task.plant.drive_times and not callable(getattr(controller, "drive", None)):
        raise InputError("plant.drive_times needs a controller with a method drive(speed, turn)")


def default_duration(task: Task, waypoints: Waypoints | None = None) -> float:
    if task.mrt.excite:
        return excitation.DURATION + 1
    settling = max(3 * task.mpc.horizon, math.floor(LONG_RUN / task.rig.scales.frequency))
    last_waypoint = waypoints.times.item(-1) if waypoints else 0.0
    return max(max(task.plant.drive_times, default=0.0) + settling, last_waypoint)
