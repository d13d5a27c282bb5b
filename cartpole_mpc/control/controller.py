"""The MPC and the MRT in one object, for a loop of your own."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.control.clock import Clock, as_time
from cartpole_mpc.control.laws.law import Function, Law, as_law
from cartpole_mpc.control.laws.scope import TERMS_NEED_MPC, Scope
from cartpole_mpc.control.modes import Cause, Condition, Mode, Phase, Stop
from cartpole_mpc.control.mpc.mpc import Mpc
from cartpole_mpc.control.mpc.terms import Terms
from cartpole_mpc.control.mrt.mrt import Mrt
from cartpole_mpc.control.mrt.policies import Observation
from cartpole_mpc.control.mrt.stepper import Setpoint
from cartpole_mpc.control.policy import FAILURES, Policy
from cartpole_mpc.control.settings import Settings, moves_target
from cartpole_mpc.control.target import Target
from cartpole_mpc.errors import Array, InputError, as_dict, as_floats
from cartpole_mpc.task.load import as_task
from cartpole_mpc.task.task import Task


class Controller:
    """Runs the MPC at its rate and the MRT at each call, in lock step.

    A `law(t, x, target) -> command`, or the name of a bundled one, takes the place of the MPC.
    It may leave out `target`. With mrt.assist, the MPC swings up for it and rescues it.
    """

    def __init__(
        self,
        task: Task | str | os.PathLike[str],
        terms: Terms | None = None,
        law: Law | Function | str | None = None,
    ) -> None:
        task = as_task(task)
        plans = law is None or task.mrt.assist
        if terms is not None and not plans:
            raise InputError(TERMS_NEED_MPC)
        self._mpc = Mpc(task, terms) if plans else None
        task = self._mpc.task if self._mpc else task
        self._mrt = Mrt(task, None if law is None else as_law(law, task))
        self._scope = Scope.of(self._mrt.law, task)
        self._clock = Clock(task)
        self._n = len(task.joints)
        self._adapts = task.mrt.adapt
        self._imu = task.imu
        self._needs_imu = not task.column("encoder").all()
        self.terms = terms
        self.policy: Policy | None = None  # the MPC's latest

    @property
    def mode(self) -> Mode:
        return self._mrt.mode

    @property
    def reason(self) -> str:
        """Why it is in that mode, in words, followed by how the rig differs from its task."""
        condition = self._mrt.condition
        return "; ".join([condition.reason, *condition.remarks.values()])

    @property
    def at_target(self) -> bool:
        """Whether the rig has settled at the present target."""
        return self._mrt.at_target

    @property
    def estimate(self) -> Array | None:
        """[q, v] at the last measurement, as the controller believes it. None before the first."""
        return self._mrt.estimate

    @property
    def setpoint(self) -> Setpoint:
        """The position and the velocity that each stepper is to reach by the next measurement."""
        return self._mrt.setpoint

    @property
    def learnt(self) -> dict[str, float]:
        """What mrt.adapt believes now, by names such as "cart.mass". It is empty without."""
        return self._mrt.learnt_values

    @property
    def theta(self) -> Array | None:
        """The same as `learnt`, in the terms of Unknowns."""
        return self._mrt.learnt

    @property
    def condition(self) -> Condition:
        return self._mrt.condition

    @property
    def settings(self) -> Settings:
        return self._mrt.settings

    @property
    def driving(self) -> Array:
        """The speed and the turn that `drive` has asked of a two-wheeler, while they hold."""
        return self._mrt.driving

    def enable(self, enabled: bool = True) -> None:
        """Once it is disabled, the commands brake a moving rig to rest, and are then zero."""
        if not isinstance(enabled, bool | np.bool_ | int):
            raise InputError(f"enable takes True or False, not {enabled!r:.60}")
        if enabled:
            self._mrt.enable()
        else:
            self._mrt.disable(self._mrt.disabled or Stop.of(Cause.USER))

    def drive(self, speed: float, turn_rate: float) -> None:
        """Drive a two-wheeler, in m/s ahead and rad/s to the left, as far as it can and balance."""
        self._mrt.drive(speed, turn_rate)

    def set_target(self, target: Target) -> None:
        with self._new_target():
            settings = self._scope.aimed(self.settings, target)
            if self._mpc:
                self._mpc.configure(settings)
            self._mrt.configure(settings)

    def set_weights(
        self, Q: ArrayLike | None = None, R: ArrayLike | None = None, Q_f: ArrayLike | None = None
    ) -> None:
        """Use full matrices in place of the task's diagonal weights. None leaves one as it is."""
        if self._mpc is None:
            raise InputError("weights are for the MPC, and a law has taken its place")
        self._mpc.set_weights(Q, R, Q_f)

    def tune(self, changes: Mapping[str, Any]) -> None:
        """Change weights, limits or target positions, by their task keys.

        Under a law, a change that would do nothing is refused.
        """
        changes = as_dict("changes", changes)
        with self._new_target() if moves_target(changes) else nullcontext():
            settings = self._scope.tuned(self.settings, changes)
            if self._mpc:
                self._mpc.configure(settings, tuned=changes)
            self._mrt.configure(settings)

    def step(
        self,
        t: float,
        position: ArrayLike,
        velocity: ArrayLike | None = None,
        imu: ArrayLike | None = None,
    ) -> Array:
        """The command, in each drive's own unit, for a measurement at time `t`.

        With no `velocity`, a Kalman filter estimates it. An earlier `t` begins a new run, the same
        `t` gets the same answer, and a measurement with NaN gets a zero command. But with the
        `imu` [gx, gy, gz, ax, ay, az], NaN stands for the joint that it tells of.
        """
        mrt = self._mrt
        t = as_time(t)
        q = as_floats("position", position, self._n)
        v = None if velocity is None else as_floats("velocity", velocity, self._n)
        readings = None if imu is None else self._imu_readings(imu)
        if v and math.isnan(sum(v if readings is None else self._by_encoders(v))):
            q = [math.nan] * self._n
        if readings is None and self._needs_imu:
            return mrt.release("a joint has no encoder, and `step` was given no IMU's readings")
        if complaint := self._clock.check(t, q if readings is None else self._by_encoders(q)):
            return mrt.release(complaint)
        if t == mrt.time and mrt.phase is not Phase.BAD_READING:
            return mrt.effort
        if t < mrt.time and self._mpc:
            self._mpc.reset()
        if (observation := mrt.observe(t, q, v, readings)) is not None and self._mpc:
            self._plan(self._mpc, observation)
        elif self._adapts and self._mpc:
            self._mpc.believe(mrt.learnt)  # now, as the next update will have enough to do
        command = mrt.command()
        assert command is not None  # only an MRT that has asked another process waits
        return command

    def _imu_readings(self, imu: ArrayLike) -> list[float]:
        if self._imu is None:
            raise InputError("the task has no IMU: name its link with model.imu")
        return as_floats("imu", imu, 6)

    def _by_encoders(self, values: list[float]) -> list[float]:
        return [value for i, value in enumerate(values) if self._imu and i != self._imu.joint]

    @contextmanager
    def _new_target(self) -> Iterator[None]:
        """It counts as refused unless the block runs to its end."""
        self._mrt.refuse_target()
        yield
        self._mrt.accept_target()

    def _plan(self, mpc: Mpc, observation: Observation) -> None:
        t, x, disturbance, learnt = observation
        if learnt is not None:
            mpc.believe(learnt)
        self.policy = mpc.update(t, x, disturbance)
        if self.policy.status not in FAILURES:
            self._mrt.follow(self.policy)
