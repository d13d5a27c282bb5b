"""Shaking a hanging rig so that it shows its parameters, with hardly any trust in its model.

First it only watches, to see how far the rig sways by itself. Each drive in turn is then ramped up
until its joint moves further than that, which shows its sign and a safe size of command. Then all
shake at random paces about a weak spring. The size grows while the rig stays well inside its
limits, and shrinks as soon as it does not.
"""

import math

import numpy as np

from cartpole_mpc.control.mrt.motion import Motion
from cartpole_mpc.errors import Array
from cartpole_mpc.model.equilibrium import extreme_pose
from cartpole_mpc.task.rig import Rig

DONE = "the excitation is over"
DURATION = 16.0  # s
SETTLING = 1.5  # s at the end in which it only comes to rest

COMMAND_SHARE = 0.6  # of each drive's limit, at most
TRAVEL_SHARE = 0.45  # of each joint's room, at which the shaking stops
SWING = 1.1  # rad: the same for a pole
HANGING = 0.6  # rad: how far from its lowest pose a pole may be at the start

QUIET_TIME = 0.3  # s for which it watches a rig that is still
SWAY_TIME = 3.0  # s, at most, for one that is not
STILL = 0.006  # of each joint's allowed travel
RAMP_TIME = 2.5  # s from no command to the whole share of the limit
MOVED = 0.03  # of the joint's allowed travel
PACES = (0.75, 5.0)  # of the shaking, in the rig's slowest and fastest natural frequencies
GROWTH_TIME = 1.5  # s for the size to grow by a factor of e
SHRINK_TIME = 0.7  # time constants
SPRING = 0.6  # its frequency, in the rig's slowest
FAR = 0.8  # of the allowed motion: from here on the shaking shrinks
RETURNING = 0.1  # allowed travels in a time constant: a joint that is slower needs a pull
CERTAIN = 8.0  # standard errors by which a pole must lean the wrong way
LEAST_SAMPLES = 40
LEAST_REACTION = 0.03  # of the model's: two lengths that are wrong by three leave a ninth


class StopExcitation(Exception):
    """Its text says why, and is DONE if all went well."""


class Excitation:
    def __init__(self, rig: Rig, period: float) -> None:
        self._rig = rig
        self._period = period
        self._most = COMMAND_SHARE * np.minimum(-rig.command_limits.lower, rig.command_limits.upper)
        self._most = np.where(self._most > 0, self._most, COMMAND_SHARE * rig.command_limits.upper)
        inertia = np.where(rig.prescribed, 1.0, rig.scales.inertia[rig.driven])
        self._stated_response = rig.gain / inertia  # acceleration for each unit of command
        self._smoothing = period / (period + 0.05 / rig.scales.frequencies[-1])
        self.clear()

    def clear(self) -> None:
        rig = self._rig
        self._start = self._time = math.nan
        self._q = np.zeros(rig.n)
        self._rng = np.random.default_rng(0)
        self._watching = True
        self._probed = 0  # drives whose sign is known
        self._response = self._stated_response.copy()
        self._pull = np.zeros(rig.nu)  # toward the centre, against friction
        self._size = np.zeros(rig.nu)
        self._phase = np.zeros(rig.nu)  # in cycles
        self._pace = np.full(rig.nu, rig.scales.frequency)
        self._strength = np.ones(rig.nu)  # of this cycle
        self._v = np.zeros(rig.n)
        self._moments = np.zeros((rig.n, 5, 5))
        self._samples = np.zeros(rig.n)  # in which each joint moved

    def command(self, t: float, q: Array) -> Array:
        """[nu], with nothing left to compensate. Raises StopExcitation when it must end."""
        if math.isnan(self._start):
            self._begin(t, q)
        dt = t - self._time
        if dt > 0:
            self._v += self._smoothing * ((q - self._q) / dt - self._v)
        self._time = t
        self._q = q
        elapsed = t - self._start
        if elapsed > DURATION:
            raise StopExcitation(DONE)

        rig = self._rig
        if self._watching:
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

    def watch(self, motion: Motion) -> str:
        """Gives a cause to stop, unless each pole leans as the other joints' motion makes it.

        Its acceleration is fitted as a sum of that reaction, gravity's pull, the centrifugal pull
        and damping. Wrong masses change the factors, but only a reversed encoder makes the first
        one negative. A driven joint's encoder could do the same, so those are probed first.
        """
        rig = self._rig
        M = rig.model.mass_matrix(motion.q)
        reaction = motion.a - M @ motion.a / M.diagonal()
        gravity = rig.model.gravity_effort(motion.q) / M.diagonal()
        centrifugal = rig.model.coriolis(motion.q, motion.v) / M.diagonal()
        self._samples += ~motion.still  # a reading that rests shows nothing of its noise
        for i in np.flatnonzero(rig.scales.swinging & (rig.scales.effort == 0)):
            row = np.array([reaction[i], gravity[i], centrifugal[i], motion.v[i], motion.a[i]])
            self._moments[i] += np.outer(row, row)
            negative = _first_factor_is_negative(self._moments[i], self._samples[i])
            if negative and self._probed == rig.nu:
                name = rig.model.joint_names[i]
                return f"the encoder of '{name}' counts the wrong way: it is reversed"
        return ""

    def _begin(self, t: float, q: Array) -> None:
        rig = self._rig
        lower, upper = (bound[: rig.n] for bound in rig.state_limits)
        hanging = extreme_pose(rig.model, lower, upper, highest=False)
        off = rig.difference(q, hanging) * rig.scales.swinging
        if abs(off).max() > HANGING:
            i = abs(off).argmax()
            raise StopExcitation(
                f"the rig must hang at the start, but '{rig.model.joint_names[i]}' reads"
                f" {q[i]:.2f} rad and not {hanging[i]:.2f}: check its zero"
            )
        # A cart that starts near an end is first drawn toward the middle.
        room = np.minimum((upper - lower) / 2, 1.5 * rig.scales.position)
        self._centre = np.where(rig.scales.swinging, q - off, q.clip(lower + room, upper - room))
        self._travel = np.where(rig.scales.swinging, SWING, TRAVEL_SHARE * room)
        self._travel = np.minimum(self._travel, TRAVEL_SHARE * (upper - lower) / 2)
        speeds = np.minimum(-rig.state_limits.lower, rig.state_limits.upper)[rig.n : 2 * rig.n]
        self._speed = np.minimum(1.5 * TRAVEL_SHARE * speeds, 2 * rig.scales.velocity)
        self._start = self._time = t
        self._q = self._lowest = self._highest = q

    def _watch_sway(self, t: float, q: Array) -> None:
        """A swinging pole moves its cart, which a probe must not take for its own doing."""
        self._lowest = np.minimum(self._lowest, q)
        self._highest = np.maximum(self._highest, q)
        self._sway = self._highest - self._lowest
        duration = QUIET_TIME
        if (self._sway > STILL * self._travel).any():
            longest_period = math.sqrt(3) * math.tau / self._rig.scales.frequency
            duration = min(longest_period, SWAY_TIME)
        if t - self._start >= duration:
            self._watching = False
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
        stuck = (abs(offset) > FAR) & (outward > -RETURNING)
        grown = self._pull - np.sign(offset * rig.gain) * self._most * dt / RAMP_TIME
        faded = self._pull * math.exp(-dt * rig.scales.frequency / SHRINK_TIME)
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
        clearly = MOVED * self._travel[joint] + self._sway[joint]
        elapsed = t - self._probe_began
        progress = elapsed / RAMP_TIME * rig.nu
        size = self._most[i] * min(progress, 1) ** 2
        if moved < -clearly:
            raise StopExcitation(
                f"'{name}' moves the wrong way: its motor or its encoder is reversed"
            )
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
            raise StopExcitation(
                f"'{name}' does not move: its motor is unplugged or stalled, or its encoder frozen"
            )
        return float(direction * np.sign(rig.gain[i]) * size)

    def _shake(self, dt: float, use: float) -> Array:
        """Cycles of a clipped cosine. Each leaves a free mass where it was, and at rest."""
        scales = self._rig.scales
        self._phase += self._pace * dt / math.tau
        for i in np.flatnonzero(self._phase >= 1):
            self._phase[i] = 0.0
            fastest = min(PACES[1] * scales.frequencies[-1], 0.5 / self._period)
            slowest = min(PACES[0] * scales.frequency, fastest)
            self._pace[i] = math.exp(self._rng.uniform(math.log(slowest), math.log(fastest)))
            self._strength[i] = (
                self._rng.uniform(0.6, 1) * max(self._pace[i] / scales.frequency, 1) ** 0.7
            )
        if use > FAR:
            self._size *= math.exp(-dt * scales.frequency / SHRINK_TIME * min(use - FAR, 0.3))
        else:
            self._size = np.minimum(self._size * math.exp(dt / GROWTH_TIME), self._most)
        wave = (3 * np.cos(math.tau * self._phase)).clip(-1, 1)
        fade = min(max(5 * (1.1 - use), 0), 1)
        return fade * np.minimum(self._size * self._strength, self._most) * wave


def _first_factor_is_negative(moments: Array, samples: float) -> bool:
    """Of a least-squares fit, from the summed outer products of its rows [features, value]."""
    if samples < LEAST_SAMPLES:
        return False
    inverse = np.linalg.pinv(moments[:-1, :-1], hermitian=True)
    factors = inverse @ moments[:-1, -1]
    residual = max(moments[-1, -1] - factors @ moments[:-1, -1], 0.0) / samples
    return bool(
        factors[0] < -max(CERTAIN * math.sqrt(residual * abs(inverse[0, 0])), LEAST_REACTION)
    )
