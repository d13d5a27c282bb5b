"""Where a two-wheeler went and where it was asked to go, by its own wheels and IMU."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.analysis.tracking import LEANING
from cartpole_mpc.control.goal import ARRIVED, FALLEN, WIDEST_LEAN
from cartpole_mpc.control.mrt import driving
from cartpole_mpc.control.mrt.numbers import numbers_of
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.model.odometry import FloorPose, Odometry
from cartpole_mpc.model.symbolic import Evaluator, function
from cartpole_mpc.task.rig import Rig

DRIVE_TIMEOUT = 0.5  # s, after which a command lapses
FOLLOWED = 0.1  # of the way that was asked, by which it may miss, beyond ARRIVED
STEADY = 0.01  # m/s or rad/s: speeds that differ by less are the same
AVERAGING = 4.0  # time constants, over which its steady lean is found
SMOOTHING = 0.05  # s, over which its speeds are
MAX_INTERRUPTIONS = 100
UNITS = "m", "rad"


class Interruption(NamedTuple):
    time: float  # a stamp
    reason: str  # why it stopped balancing


class Journey:
    """Pairs are of the way ahead and the turn to the left, in m and rad, or in those per second."""

    def __init__(self, settings: Settings) -> None:
        assert settings.rig.model.tree.axle
        self._odometry = Odometry(settings.rig.model.tree.axle)
        self.follow(settings)
        self.speeds = np.zeros(2)
        self.asked = np.zeros(2)
        self.expected = np.zeros(2)  # what was asked, as fast and as far as its limits allow
        self.refused: tuple[Array, Array] | None = None  # the last such two that stayed apart
        self.way_expected = np.zeros(2)  # in all, whether forward or back
        self.way_gone = np.zeros(2)  # along that
        self.interruptions: deque[Interruption] = deque(maxlen=MAX_INTERRUPTIONS)
        self.is_down = True
        self.paused: str | None = None  # why the MRT does not balance it; None until that has said
        self._heard: str | None = None
        self._origin = np.zeros(settings.rig.n)  # its steady lean, and its wheels at its place
        self._direction = np.ones(2)
        self._asked_at = self._driven_at = self._time = -math.inf
        self._last: Array | None = None

    def follow(self, settings: Settings) -> None:
        rig = settings.rig
        assert rig.model.tree.axle
        self._rolling, self._rolls = rig.model.tree.axle.rolling, rig.scales.rolls
        self._frequency = rig.scales.frequency
        self._ease = _easing(settings)

    @property
    def pose(self) -> FloorPose:
        return self._odometry.pose

    @property
    def stands(self) -> bool:
        return not (self.is_down or self.paused)

    @property
    def is_driven(self) -> bool:
        """Whether it has been asked to move, and has not yet had the time to stop."""
        return (self._time - self._driven_at) * self._frequency < LEANING

    @property
    def has_driven(self) -> bool:
        return bool(self.way_expected.any())

    @property
    def missed(self) -> list[int]:
        """Those of the pair in which it did not do as it was asked."""
        allowed = ARRIVED + FOLLOWED * self.way_expected
        return np.flatnonzero(abs(self.way_gone - self.way_expected) > allowed).tolist()

    def ask(self, speeds: Sequence[float]) -> None:
        self.asked, self._asked_at = np.array(speeds), math.inf

    def hear(self, paused: str) -> None:
        """It counts from the next measurement, as an MRT stops when the run has ended."""
        self._heard = paused

    def take(self, t: float, position: list[float], target: list[float]) -> list[float]:
        """The positions [n] at which it should be."""
        q = np.array(position)
        first = self._last is None
        dt = 0.0 if first else t - self._time
        moved = self._rolling @ (q - (q if self._last is None else self._last))
        self._time, self._last = t, q
        self._odometry.take(q)
        self.speeds = self.speeds + (moved - self.speeds * dt) / (dt + SMOOTHING)
        lean = float(wrap(position[0] - target[0], True))
        self._note_interruptions(t, abs(lean))
        self._drive(t, dt, moved)

        origin = self._origin
        if first or not (self.stands or self.is_down or self.interruptions):
            origin[self._rolls] = q[self._rolls]  # the wheels' targets count from its start
        elif self.is_driven or not self.stands:  # its place is where it stops, or is stood up
            origin[self._rolls] = (q - target)[self._rolls]
        share = 1.0 if first else dt / (dt + AVERAGING / self._frequency)
        steady = min(max(lean, -WIDEST_LEAN / 2), WIDEST_LEAN / 2)
        origin[0] += (steady - origin[0]) * share * self.stands
        return (origin + target).tolist()

    def _note_interruptions(self, t: float, lean: float) -> None:
        stood, was_balanced = self.stands, self.paused == ""
        self.paused = self._heard
        self.is_down = lean > (WIDEST_LEAN if self.is_down else FALLEN)
        if stood and (self.is_down or (self.paused and was_balanced)):
            self.interruptions.append(
                Interruption(t, "it fell" if self.is_down else str(self.paused))
            )

    def _drive(self, t: float, dt: float, moved: Array) -> None:
        self._asked_at = min(self._asked_at, t)
        if t - self._asked_at > DRIVE_TIMEOUT:
            self.asked = np.zeros(2)
        before = self.expected
        self.expected = self._ease(before, self.asked, dt) * self.stands
        moves = abs(self.expected) > STEADY / 10
        rolls_on = abs(self.speeds[0]) > ARRIVED * self._frequency / LEANING
        if moves.any() or (self.is_driven and rolls_on):
            self._driven_at = t
        if not (self.stands and self.is_driven):
            return
        self._direction = np.where(moves, np.sign(self.expected), self._direction)
        self.way_expected = self.way_expected + abs(self.expected) * dt
        self.way_gone = self.way_gone + self._direction * moved
        eased = (abs(self.expected - before) < STEADY / 10 * self._frequency * dt).all()
        if eased and (abs(self.asked - self.expected) > STEADY).any():
            self.refused = self.asked, self.expected


def off_place(rig: Rig, errors: ArrayLike) -> Array:
    """How far it is ahead of its place and turned from it, from the joints' errors [..., n]."""
    assert rig.model.tree.axle
    return (rig.scales.rolls * np.asarray(errors)) @ rig.model.tree.axle.rolling.T


def _easing(settings: Settings) -> Evaluator:
    """(the speeds, those asked, dt) -> the next speeds, as the MRT would have them."""
    numbers, axle = numbers_of(settings), settings.rig.model.tree.axle
    assert numbers.driving and axle
    speeds, asked, dt = ca.SX.sym("speeds", 2), ca.SX.sym("asked", 2), ca.SX.sym("dt")
    wheels = numbers.driving.wheel_speeds @ speeds
    none = 0 * wheels
    place = driving.advance(numbers, driving.Place(none, wheels, none), asked, none, dt)
    return Evaluator(function([speeds, asked, dt], axle.rolling @ place.velocity))
