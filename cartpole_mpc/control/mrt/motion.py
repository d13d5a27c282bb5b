"""Velocities and accelerations from the encoders alone, which owe nothing to a model."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.task.rig import Rig

SPACING = 0.25  # of the fastest time constant, between samples
MAX_SPACING = 0.05  # s
SLIP = 0.02  # of its natural velocity: below it, a joint may be sticking
ONSET = 0.1  # of its natural command: a usual dead band


class Motion(NamedTuple):
    """At the middle one of three samples. `a` is the mean under a triangle that spans them."""

    times: tuple[float, float, float]
    q: Array  # [n]
    v: Array
    a: Array
    a_noise: Array  # RMS
    still: np.ndarray  # bool: all three readings are the same
    sliding: np.ndarray  # bool: it moves one way throughout


class Differences:
    """Samples the readings a few times in each time constant."""

    def __init__(self, rig: Rig, period: float) -> None:
        self.spacing = max(min(SPACING / rig.scales.frequencies[-1], MAX_SPACING), period)  # s
        self._earliest = self.spacing - period / 2
        self._slip_speed = SLIP * rig.scales.velocity
        self._samples: deque[tuple[float, Array]] = deque(maxlen=3)

    def clear(self) -> None:
        self._samples.clear()

    def add(self, t: float, position: Array, noise: Array) -> Motion | None:
        """Take a reading with the RMS `noise`. Gives the motion if it makes a new sample."""
        elapsed = t - self._samples[-1][0] if self._samples else math.inf
        if elapsed < self._earliest:
            return None
        if elapsed > 4 * self.spacing:  # too long for a difference to mean anything
            self.clear()
        self._samples.append((t, position))
        if len(self._samples) < 3:
            return None
        (t0, q0), (t1, q1), (t2, q2) = self._samples
        v_before = (q1 - q0) / (t1 - t0)
        v_after = (q2 - q1) / (t2 - t1)
        spacing = (t2 - t0) / 2
        return Motion(
            times=(t0, t1, t2),
            q=q1,
            v=(v_before + v_after) / 2,
            a=(v_after - v_before) / spacing,
            a_noise=math.sqrt(6) * noise / spacing**2,
            still=(v_before == 0) & (v_after == 0),
            sliding=v_before * v_after > self._slip_speed**2,
        )


class Acting(NamedTuple):
    """[delays, nu] each. A dead band that is wider by w would leave about net - w * direction."""

    net: Array
    direction: Array  # from -1 to 1


class Outputs:
    """The recent commands, net of the stated dead band and after each drive's lag."""

    def __init__(self, rig: Rig, period: float, memory: float) -> None:
        """`memory` is how far back they are asked for, in s."""
        self._rig = rig
        self._share = period / (period + rig.parameters.lag[rig.driven])
        self._times: deque[float] = deque(maxlen=2 * math.ceil(memory / period) + 2)
        self._values: deque[Array] = deque(maxlen=self._times.maxlen)

    def clear(self) -> None:
        self._times.clear()
        self._values.clear()

    def add(self, t: float, command: Array) -> None:
        """Record the answer to the measurement at `t`."""
        last = self._values[-1] if self._values else 0.0
        self._times.append(t)
        net = self._rig.net(command)
        direction = (net / (ONSET * self._rig.command_scale)).clip(-1, 1)
        self._values.append(last + self._share * (np.array([net, direction]) - last))

    def during(self, motion: Motion, delays: Array) -> Acting:
        """Their mean under the motion's triangle, if they act after each delay."""
        if not self._times:
            return Acting(*np.zeros((2, len(delays), self._rig.nu)))
        t0, t1, t2 = motion.times
        onsets = (np.array(self._times) - t1 + delays[:, None]).clip(t0 - t1, t2 - t1)
        # The share of the triangle's area that comes after each command's onset.
        rising = (onsets + t1 - t0) ** 2 / ((t1 - t0) * (t2 - t0))
        falling = (t2 - t1 - onsets) ** 2 / ((t2 - t1) * (t2 - t0))
        after = np.where(onsets < 0, 1 - rising, falling)
        return Acting(*(-np.diff(after, append=0.0) @ np.stack(self._values, axis=1)))
