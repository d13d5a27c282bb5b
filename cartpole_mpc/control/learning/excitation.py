"""Shaking a hanging rig so that it shows its parameters, with hardly any trust in its model.

First it only watches, to see how far the rig sways by itself. Each drive in turn is then ramped up
until its joint moves further than that, which shows its sign and a safe size of command. Then all
shake at random frequencies about a weak spring. The size grows while the rig stays well inside its
limits, and shrinks as soon as it does not.
"""

import math

import numpy as np

from cartpole_mpc.control.modes import Cause, Stop
from cartpole_mpc.errors import Array
from cartpole_mpc.model.equilibrium import extreme_pose
from cartpole_mpc.task.rig import Rig

DURATION = 16.0  # s
SETTLING = 1.5  # s at the end in which it only comes to rest; also for the size to grow by e

COMMAND_SHARE = 0.6  # of each drive's limit, at most
TRAVEL_SHARE = 0.45  # of each joint's room, at which the shaking stops
SWING = 1.1  # rad: the same for a pole, which must start within half of it

SWAY_TIME = (0.3, 3.0)  # s for which it watches a rig that is still, and at most one that is not
RAMP_TIME = 2.5  # s from no command to the whole share of the limit
MOVED = 0.03  # of the joint's allowed travel
BAND = (0.75, 5.0)  # of the shaking, in the rig's slowest and fastest natural frequencies
SPRING = 0.6  # its frequency, in the rig's slowest
SHRINK_RATE = 1.4  # likewise
FAR = 0.8  # of the allowed motion: from here on the shaking shrinks


class StopExcitation(Exception):
    def __init__(self, cause: Cause, joint: str = "", value: float = 0.0) -> None:
        self.stop = Stop.of(cause, joint, value)


class Excitation:
    """One run of it."""

    def __init__(self, rig: Rig, rate: float) -> None:
        self._rig = rig
        self._fastest = min(BAND[1] * rig.scales.frequencies[-1], rate / 2)  # rad/s
        self._most = COMMAND_SHARE * np.minimum(-rig.command_limits.lower, rig.command_limits.upper)
        self._most = np.where(self._most > 0, self._most, COMMAND_SHARE * rig.command_limits.upper)
        inertia = np.where(rig.prescribed, 1.0, rig.scales.inertia[rig.driven])
        self._response = rig.gain / inertia  # acceleration for each unit of command
        lower, upper = (bound[: rig.n] for bound in rig.state_limits)
        self._room = np.minimum((upper - lower) / 2, 1.5 * rig.scales.position)
        self._travel = np.where(rig.scales.swinging, SWING, TRAVEL_SHARE * self._room)
        self._travel = np.minimum(self._travel, TRAVEL_SHARE * (upper - lower) / 2)
        speeds = np.minimum(-rig.state_limits.lower, rig.state_limits.upper)[rig.n : 2 * rig.n]
        self._speed = np.minimum(1.5 * TRAVEL_SHARE * speeds, 2 * rig.scales.velocity)

        self._start = self._time = math.nan
        self._q = self._v = self._centre = np.zeros(rig.n)
        self._lowest = np.full(rig.n, math.inf)  # while it watches
        self._highest = -self._lowest
        self._probe_began = math.nan
        self._probe_from = np.zeros(rig.n)
        self._probed = 0  # drives whose sign is known
        self._rng = np.random.default_rng(0)
        self._pull = np.zeros(rig.nu)  # toward the centre, against friction
        self._size = np.zeros(rig.nu)
        self._phase = np.zeros(rig.nu)  # in cycles
        self._frequency = np.full(rig.nu, rig.scales.frequency)
        self._strength = np.ones(rig.nu)  # of this cycle

    def command(self, t: float, q: Array, v: Array) -> Array:
        """[nu], with nothing left to compensate. Raises StopExcitation when it must end."""
        if math.isnan(self._start):
            self._begin(t, q)
        dt = t - self._time
        self._time = t
        self._q = q
        self._v = v
        elapsed = t - self._start
        if elapsed > DURATION:
            raise StopExcitation(Cause.EXCITED)

        rig = self._rig
        if math.isnan(self._probe_began):
            self._watch_sway(t, q)
            return np.zeros(rig.nu)
        probed = np.arange(rig.nu) < self._probed
        use = self._use()
        command = self._centring() * probed
        if (probing := self._probed) < rig.nu:
            command[probing] = self._probe(t)
        elif elapsed < DURATION - SETTLING:
            command += self._shake(dt, use) + self._pull_back(dt)
        return command.clip(-self._most, self._most)

    def _begin(self, t: float, q: Array) -> None:
        rig = self._rig
        lower, upper = (bound[: rig.n] for bound in rig.state_limits)
        hanging = extreme_pose(rig.model, lower, upper, highest=False)
        off = rig.difference(q, hanging) * rig.scales.swinging
        if abs(off).max() > SWING / 2:
            i = abs(off).argmax()
            raise StopExcitation(Cause.NOT_HANGING, rig.model.joint_names[i], abs(off[i]))
        # A cart that starts near an end is first drawn toward the middle.
        middle = q.clip(lower + self._room, upper - self._room)
        self._centre = np.where(rig.scales.swinging, q - off, middle)
        self._start = self._time = t

    def _watch_sway(self, t: float, q: Array) -> None:
        """A swinging pole moves its cart, which a probe must not take for its own doing."""
        self._lowest = np.minimum(self._lowest, q)
        self._highest = np.maximum(self._highest, q)
        duration = SWAY_TIME[0]
        if (self._highest - self._lowest > MOVED / 5 * self._travel).any():
            longest_period = math.sqrt(3) * math.tau / self._rig.scales.frequency
            duration = min(longest_period, SWAY_TIME[1])
        if t - self._start >= duration:
            self._probe_began = t
            self._probe_from = (self._lowest + self._highest) / 2

    def _use(self) -> float:
        """The largest share of its allowed motion that any joint has, or is about to have."""
        rig = self._rig
        offset = self._q - self._centre
        ahead = self._v / rig.scales.frequency
        reach = np.where(rig.scales.swinging, np.hypot(offset, ahead), abs(offset + ahead / 2))
        shares = reach / self._travel * ~rig.scales.wheels
        return float(max(shares.max(), (abs(self._v) / np.maximum(self._speed, 1e-9)).max()))

    def _centring(self) -> Array:
        rig = self._rig
        w = SPRING * rig.scales.frequency
        offset = (self._q - self._centre).clip(-self._travel, self._travel) * ~rig.scales.wheels
        return -(w * w * offset + 2 * w * self._v)[rig.driven] / self._response

    def _pull_back(self, dt: float) -> Array:
        """Grows while a joint is far out and is not coming back, as friction beats the spring."""
        rig = self._rig
        offset = ((self._q - self._centre) / self._travel * ~rig.scales.wheels)[rig.driven]
        outward = np.sign(offset) * (self._v / self._travel)[rig.driven] / rig.scales.frequency
        stuck = (abs(offset) > FAR) & (outward > -0.1)  # allowed travels in a time constant
        grown = self._pull - np.sign(offset * rig.gain) * self._most * dt / RAMP_TIME
        faded = self._pull * math.exp(-dt * rig.scales.frequency * SHRINK_RATE)
        self._pull = np.where(stuck, grown, faded).clip(-self._most, self._most)
        return self._pull

    def _probe(self, t: float) -> float:
        """Ramp one drive up until its joint has clearly moved, toward its centre."""
        rig = self._rig
        i = self._probed
        joint = rig.driven[i]
        name = rig.model.joint_names[joint]
        direction = 1.0 if self._probe_from[joint] <= self._centre[joint] else -1.0
        moved = direction * (self._q[joint] - self._probe_from[joint])
        clearly = MOVED * self._travel[joint] + (self._highest - self._lowest)[joint]
        elapsed = t - self._probe_began
        progress = elapsed / RAMP_TIME * rig.nu
        size = self._most[i] * min(progress, 1) ** 2
        if moved < -clearly:
            raise StopExcitation(Cause.WRONG_WAY, name)
        if moved > clearly and size > 0:
            # A free mass covers response * size * t^2 / 12 under this ramp, and friction only
            # shortens that. A rig that is lighter than stated would make the spring unstable.
            least_response = 12 * MOVED * self._travel[joint] / (size * elapsed**2)
            self._response[i] *= max(least_response / abs(self._response[i]), 1)
            self._size[i] = size
            self._probed += 1
            self._probe_began = t
            self._probe_from = self._q
        elif progress > 1.5:
            raise StopExcitation(Cause.STALLED_MOTOR, name)
        return float(direction * np.sign(rig.gain[i]) * size)

    def _shake(self, dt: float, use: float) -> Array:
        """Cycles of a clipped cosine. Each leaves a free mass where it was, and at rest."""
        scales = self._rig.scales
        self._phase += self._frequency * dt / math.tau
        for i in np.flatnonzero(self._phase >= 1):
            self._phase[i] = 0.0
            fastest = self._fastest
            slowest = min(BAND[0] * scales.frequency, fastest)
            self._frequency[i] = math.exp(self._rng.uniform(math.log(slowest), math.log(fastest)))
            self._strength[i] = (
                self._rng.uniform(0.6, 1) * max(self._frequency[i] / scales.frequency, 1) ** 0.7
            )
        if use > FAR:
            self._size *= math.exp(-dt * scales.frequency * SHRINK_RATE * min(use - FAR, 0.3))
        else:
            self._size = np.minimum(self._size * math.exp(dt / SETTLING), self._most)
        wave = (3 * np.cos(math.tau * self._phase)).clip(-1, 1)
        fade = min(max(5 * (1.1 - use), 0), 1)
        return fade * np.minimum(self._size * self._strength, self._most) * wave
