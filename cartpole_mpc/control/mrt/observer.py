"""What the MRT knows of the rig: where it is and will be, and with mrt.adapt, what it is."""

import math

import numpy as np

from cartpole_mpc.control.learning.adaptation import SETTLED, Adaptation
from cartpole_mpc.control.mrt.commands import Commands
from cartpole_mpc.control.mrt.encoders import Encoders
from cartpole_mpc.control.mrt.estimator import Estimator
from cartpole_mpc.control.mrt.motion import Differences, Motion, Outputs
from cartpole_mpc.control.mrt.policies import Observation
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.task.rig import Rig


class Observer:
    """For each measurement call `read`, `learn` if that gave a motion, `observe` and `sent`."""

    def __init__(self, settings: Settings) -> None:
        task = settings.task
        self._keys = task.mrt
        self._period = period = 1 / task.mrt.rate
        self._rig = rig = settings.rig
        self._stated_dead_band = rig.dead_band
        self.encoders = Encoders(rig, task)
        self.differences = Differences(rig, period)
        self._commands = Commands(rig, task)
        self._estimator = Estimator(rig, task, self._commands)
        self._adaptation = None
        longest_delay = task.mrt.delay
        if settings.unknowns is not None:
            self._adaptation = Adaptation(rig, settings.unknowns, period)
            longest_delay = self._adaptation.longest_delay
        self._outputs = Outputs(rig, period, longest_delay + 8 * self.differences.spacing)
        self._samples = task.mrt.guard or task.mrt.adapt or task.mrt.excite
        self.clear()

    def use(self, rig: Rig) -> None:
        """Take other numbers, for the same structure."""
        self._rig = self._commands.rig = rig
        self._estimator.use(rig)

    def clear(self) -> None:
        """Forget the run, but not what was learnt of the rig."""
        self.position: Array | None = None  # [n] as last read
        self.estimate: Array | None = None  # [nx] at that time
        self.zero_error: Array | None = None  # [n] of the encoders, if it is being estimated
        self.encoders.clear()
        self.differences.clear()
        self._commands.clear()
        self._outputs.clear()
        self._estimator.clear()

    def forget_estimate(self) -> None:
        self._estimator.clear()

    @property
    def learnt(self) -> Array | None:
        return None if self._adaptation is None else self._adaptation.theta

    @property
    def doubt(self) -> float:
        """The share by which the model may still be wrong, or 0 once it is as good as stated."""
        unsettled = self._adaptation is not None and self._adaptation.doubt > SETTLED
        return self._adaptation.doubt if self._adaptation and unsettled else 0.0

    @property
    def _learning(self) -> bool:
        """At rest a model may stay in doubt for ever, and steady offsets must still be found."""
        return self._adaptation is not None and bool(self.doubt) and not self._adaptation.resting

    def restore(self, learnt: Array) -> None:
        """Go on from what an earlier MRT learnt."""
        if self._adaptation is None or learnt.shape != self._adaptation.theta.shape:
            raise InputError("what was learnt is for another task")
        self._adaptation.restore(learnt)
        self._commands.delay = self._adaptation.delay

    def retract(self) -> None:
        """Forget what may have been learnt from a fault."""
        if self._adaptation is not None:
            self._adaptation.retract()

    def read(self, t: float, readings: list[float]) -> Motion | None:
        self.position = np.array(self.encoders.read(readings))
        return (
            self.differences.add(t, self.position, self.encoders.noise) if self._samples else None
        )

    def command_during(self, motion: Motion) -> Array:
        """[nu] the mean net command that acted."""
        acting = self._outputs.during(motion, np.array([self._commands.delay]))
        widened = self._rig.dead_band - self._stated_dead_band
        return acting.net[0] - widened * acting.direction[0]

    def learn(self, motion: Motion) -> bool:
        """True if `learnt` has changed."""
        return self._adaptation is not None and self._adaptation.learn(motion, self._outputs)

    def observe(self, t: float, velocity: list[float] | None, driving: bool) -> Observation:
        """The state in which the next command acts. Unless `driving`, a hand may be on it."""
        assert self.position is not None
        commands = self._commands
        if self._adaptation is not None:  # gradually, or the observations' time could step back
            most = self._period / 2
            commands.delay += min(max(self._adaptation.delay - commands.delay, -most), most)
        x = np.append(self.position, velocity or [])
        disturbance = None
        unmeasured = velocity is None or math.isnan(sum(velocity))
        if unmeasured or self._keys.estimator or self._rig.nx > len(x):
            trusted = driving and not self._learning
            x, disturbance, self.zero_error = self._estimator.update(
                t, x, self.encoders.noise, trusted
            )
        else:
            self._estimator.clear()
        self.estimate = x
        if commands.delay:
            x = commands.predict(t, x, disturbance)
        return Observation(round(t + commands.delay, 9), x, disturbance, self.learnt)

    def sent(self, t: float, command: Array) -> None:
        self._commands.add(t, command)
        if self._samples:
            self._outputs.add(t, command)
