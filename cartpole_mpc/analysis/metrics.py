"""What a run has done so far, from its measurements and commands, in constant memory."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from cartpole_mpc.analysis import own_limits
from cartpole_mpc.analysis.journey import Journey
from cartpole_mpc.analysis.own_limits import Breach, Breaches, OwnLimits
from cartpole_mpc.analysis.samples import Push, Step, timed_pushes
from cartpole_mpc.analysis.tracking import DWELL, Reference, Tracking
from cartpole_mpc.control.goal import WIDEST_LEAN, tolerances
from cartpole_mpc.control.modes import LAW_ERROR, Mode, Stop
from cartpole_mpc.control.mpc.terms import Terms
from cartpole_mpc.control.mrt.inclinometer import Inclinometer
from cartpole_mpc.control.mrt.remarks import ZERO
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array
from cartpole_mpc.model.angles import nearest_turn, wrap
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.protocol.health import ERROR, OK, Health
from cartpole_mpc.protocol.stamps import Stamps
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

PASSED = 0.01  # of a joint's reach: beyond this, passing a position limit fails the run
CARRIER_DWELL = 0.5
SPEED_WINDOW = 0.05  # s, over which a velocity that is not measured is averaged
MAX_PUSHES = 1000


class InControl(StrEnum):
    """Under mrt.assist."""

    LAW = "the law"
    MPC = "the MPC"
    NOBODY = "nobody"


class Speeding(NamedTuple):
    excess: float
    velocity: float
    limit: float  # in force at the time


def aimed_joints(task: Task, rig: Rig) -> list[int]:
    """Those with a target: the poles, and any other whose position has a weight."""
    return np.flatnonzero(tolerances(task, rig) < UNLIMITED).tolist()


class Metrics:
    """Times count from the run's start, except for the pushes' own."""

    def __init__(self, task: Task) -> None:
        settings = Settings.initial(task)
        self._stamps = Stamps(task)
        self._zeros: list[float] = settings.rig.zero.tolist()
        self._blind = not task.column("encoder").all()
        self.fault = ""  # what ended the run early
        self.disabled = Stop()  # why the MRT is disabled, if it is
        self.remarks = ""  # its last, on how the rig differs from the task
        self.board_remarks = ""
        self.law = ""  # the name of the one in the MPC's place
        self.law_error = ""  # why mrt.assist gave it up
        self._own_limits: OwnLimits | None = None
        self.late_time = 0.0  # s for which the MRT had only late policies
        self._use(settings)
        self.restart()

    def restart(self) -> None:
        n = self.rig.n
        self.start = self._time = -math.inf  # stamps
        self.poles_since: float | None = None  # when they last came near their targets
        self.arrived_since: float | None = None  # the same for the other joints
        self.retargeted_at = 0.0
        self.reference = self.targets[:n]  # the positions that are asked for now
        self.errors = [0.0] * n  # from those
        self.readings = [math.nan] * n  # the last, with the IMU's angle for a joint with no encoder
        self._inclinometer = Inclinometer(self.task) if self._blind else None
        self.tracking = Tracking(self.task)
        self.journey = Journey(self.settings) if self.rig.model.tree.axle else None
        self.in_control = InControl.NOBODY
        self.rescues = 0
        self.breaches: Breaches = {}  # of the user's own limits
        self._allowed = self.tolerances  # those in force, which a moving reference widens
        self.below = [0.0] * n  # the most by which each joint has passed its lower limit
        self.above = [0.0] * n
        self.too_fast: dict[tuple[int, str], Speeding] = {}  # the worst, by joint and key
        self.peaks = [0.0] * self.rig.nu
        self.pushes: deque[Push] = deque(maxlen=MAX_PUSHES)
        self._timed = timed_pushes(self.task)
        self._excused = [False] * n  # a limit was moved past it
        self._earlier: tuple[float, list[float]] | None = None
        self._commands = self._saturated = 0
        self._commanded_at = math.nan
        self._answers = 0  # the commands that are no repeats
        self._effort_squares = [0.0] * self.rig.nu
        self._position: list[float] = []
        self._velocity = [0.0] * n

    def hold_to(self, terms: Terms | None) -> None:
        """Judge by the limits among these too."""
        self._own_limits = None if terms is None else OwnLimits(terms, self.settings)

    def follow(self, settings: Settings) -> None:
        """Judge by this target and these limits from now on."""
        targets = self.targets
        ends = self._ends
        before = self._course
        self._use(settings)
        self.tracking.retarget(before, self._course)
        if self.journey:
            self.journey.follow(settings)
        if self._own_limits:
            self._own_limits.follow(settings)
        if self.targets != targets:
            self.retargeted_at = self.duration
        for i in range(self.rig.n):
            self._excused[i] |= self._ends[i] != ends[i]

    def _use(self, settings: Settings) -> None:
        self.settings = settings
        self.task = task = settings.task
        self.rig = rig = settings.rig
        self.targets: list[float] = settings.target.states[-1].tolist()
        self._course = Reference(settings.target, rig.scales.frequency)
        self._keys = list(task.joints.values())
        self._ends = [(keys.min_position, keys.max_position) for keys in self._keys]
        self._command_limits = np.transpose(rig.command_limits).tolist()
        poles = rig.scales.swinging | ~rig.scales.swinging.any()
        sizes = tolerances(task, rig)
        self.tolerances = {i: sizes.item(i) for i in aimed_joints(task, rig)}  # by joint
        self._poles = [i for i in self.tolerances if poles[i]]
        self._carriers = [i for i in self.tolerances if not poles[i]]

    def take(self, step: Step) -> None:
        if step.settings is not None:
            self.follow(step.settings)
        if step.health is not None:
            self.hear(step.health)
        if step.drive is not None:
            self.drive(step.drive)
        t, position, velocity = step.measurement[:3]
        v = None if velocity is None else velocity.tolist()
        self.measure(t, position.tolist(), v, step.measurement.imu)
        self.command(step.effort.tolist(), t)

    def measure(
        self,
        t: float,
        readings: list[float],
        velocity: Sequence[float] | None = None,
        imu: Array | None = None,
    ) -> bool:
        """False for a stray stamp. If time has really jumped, the metrics begin again.

        A joint with no encoder reads NaN, and then it is False too until there is an `imu` [6].
        """
        if not self._stamps.follows(t, self._time):
            if not self._stamps.confirms_jump(t):
                return False
            self.restart()
        if self._inclinometer and imu is not None:
            readings = self._inclinometer.complete(t, readings, imu.tolist()).tolist()
        if self._blind and math.isnan(sum(readings)):
            return False
        self.readings = readings
        is_repeated = t == self._time  # as by a plant that waits in lock step
        self._time = t
        if self.start == -math.inf:
            self.start = t
        position = self._position = self._unwrapped(readings)
        self.reference = self._course.at(t)
        self._allowed = self._course.widened(t, self.tolerances, self.rig.scales.swinging)
        aim = self.reference
        if self.journey:
            self.reference = self.journey.take(t, position, aim)
            if self.journey.is_driven:
                self._allowed = self._allowed | {0: WIDEST_LEAN}
        self.errors = wrap([q - self.reference[i] for i, q in enumerate(position)], self.rig.wraps)
        self.poles_since = self._near_since(self._poles, self.poles_since)
        self.arrived_since = self._near_since(self._carriers, self.arrived_since)
        self._check_positions(position)
        self._check_velocities(position, velocity)
        if not is_repeated:
            self.tracking.add(t, self._course, aim, self.errors, self.poles_since)
            if self._own_limits:
                self._note(self._own_limits.of_state(t, position + self._velocity))
        while self._timed and self._timed[0].time <= t:
            self.pushes.append(self._timed.popleft())
        return True

    def command(self, effort: Sequence[float], t: float = math.nan) -> None:
        """`t` is the stamp of the measurement that it answers."""
        self.peaks = [max(peak, abs(u)) for peak, u in zip(self.peaks, effort, strict=True)]
        limits = zip(effort, self._command_limits, strict=True)
        self._saturated += any(u and not 0.99 * low < u < 0.99 * high for u, (low, high) in limits)
        self._commands += 1
        if t == self._commanded_at:
            return
        self._commanded_at = t
        self._answers += 1
        self._effort_squares = [
            s + u * u for s, u in zip(self._effort_squares, effort, strict=True)
        ]
        if self._own_limits:
            self._note(self._own_limits.of_command(t, effort))

    def drive(self, speeds: Array) -> None:
        """A two-wheeler's command [m/s, rad/s], which lapses as cmd_vel does."""
        if self.journey:
            self.journey.ask(speeds.tolist())

    def push(self, link: str, wrench: Array) -> None:
        if self.duration and self.task.plant.backend != "external":
            self.task.model.tree.link(link)
            self.pushes.append(Push(self._time, link, wrench))

    def hear(self, health: Health) -> None:
        if health.from_mrt:
            self.disabled = health.stop
            self._take_zeros(health)
            self.law = health.values.get("law", "")
            self.law_error = health.values.get(LAW_ERROR, self.law_error)
            self._take_mode(health)
            remarks = health.values.get("remarks", "")
            if remarks or health.level == OK:  # an MRT that has stopped makes none
                self.remarks = remarks
            self.late_time = max(self.late_time, health.number("late_time"))
        if health.node == own_limits.NODE:
            self.breaches = own_limits.from_health(health)
        if health.node == "board_node":
            self.board_remarks = health.values.get("remarks", "")
        if health.node == "simulator_node" and health.level == ERROR:
            self.fault = health.message

    @property
    def duration(self) -> float:
        return 0.0 if self.start == -math.inf else round(self._time - self.start, 6)

    @property
    def saturated(self) -> float:
        """The share of commands that were at a limit."""
        return self._saturated / max(self._commands, 1)

    @property
    def rms_efforts(self) -> list[float]:
        return [math.sqrt(squares / max(self._answers, 1)) for squares in self._effort_squares]

    @property
    def assisted(self) -> bool:
        return bool(self.law and self.task.mrt.assist)

    @property
    def is_underway(self) -> bool:
        """Whether the reference has yet to come to stay."""
        at_rest_for = (self._time - self._course.end) * self.rig.scales.frequency
        return self._course.moves and at_rest_for < DWELL

    @property
    def broken_limits(self) -> list[str]:
        """The user's own that were passed by more than is tolerated."""
        return [name for name, breach in self.breaches.items() if breach.depth > PASSED]

    @property
    def excess(self) -> list[float]:
        return list(map(max, self.below, self.above))

    @property
    def overruns(self) -> list[int]:
        """The joints that passed a position limit by more than is tolerated."""
        return np.flatnonzero(self.excess > PASSED * self.rig.scales.reach).tolist()

    @property
    def astray(self) -> list[int]:
        """The joints that are not near their targets."""
        return [i for i, size in self._allowed.items() if abs(self.errors[i]) > size]

    @property
    def at_target(self) -> bool:
        """Whether the poles have stayed near their targets, and the other joints have arrived."""
        if self.poles_since is None or self.arrived_since is None or not self.duration:
            return False
        if self.journey and not self.journey.stands:
            return False
        return all(
            since == 0 or (self.duration - since) * self.rig.scales.frequency >= dwell
            for since, dwell in ((self.poles_since, DWELL), (self.arrived_since, CARRIER_DWELL))
        )

    def _note(self, breaches: Iterable[tuple[str, Breach]]) -> None:
        for name, breach in breaches:
            if name not in self.breaches or breach.depth > self.breaches[name].depth:
                self.breaches = self.breaches | {name: breach}

    def _take_mode(self, health: Health) -> None:
        mode = health.values.get("mode")
        pursues = mode in (None, Mode.TRACKING, Mode.ASSISTING, Mode.BALANCING)
        if self.journey:
            self.journey.hear("" if pursues else health.values.get("reason") or health.message)
        now = InControl.LAW if mode == Mode.TRACKING else InControl.MPC
        if not self.assisted or health.stop or mode in (Mode.WAITING, Mode.STOPPED, Mode.HOMING):
            now = InControl.NOBODY
        self.rescues += (self.in_control, now) == (InControl.LAW, InControl.MPC)
        self.in_control = now

    def _take_zeros(self, health: Health) -> None:
        """A pole that stands is up, whatever its encoder reads."""
        for i, (name, keys) in enumerate(self.task.joints.items()):
            found = health.number(f"joints.{name}.zero")
            leans = self.journey is not None and not keys.encoder  # which the journey allows for
            if health.level == OK and not (math.isnan(found) or leans):
                self._zeros[i] = found if abs(found - keys.zero) > ZERO else keys.zero

    def _unwrapped(self, readings: list[float]) -> list[float]:
        """Each angle is at the turn nearest to its last position, or at first to its stops."""
        q = [reading - zero for reading, zero in zip(readings, self._zeros, strict=True)]
        near = self._position or self.rig.state_limits.clip(np.array(q)).tolist()
        return nearest_turn(q, near, self.rig.angles)

    def _near_since(self, joints: list[int], since: float | None) -> float | None:
        """A joint must come within its tolerance, and may then use what a move allows it."""
        sizes = self.tolerances if since is None else self._allowed
        if any(abs(self.errors[i]) > sizes[i] for i in joints):
            return None
        return self.duration if since is None else since

    def _check_positions(self, position: list[float]) -> None:
        for i, (q, (low, high)) in enumerate(zip(position, self._ends, strict=True)):
            if low <= q <= high:
                self._excused[i] = False
            elif not self._excused[i]:
                self.below[i] = max(self.below[i], low - q)
                self.above[i] = max(self.above[i], q - high)

    def _check_velocities(self, position: list[float], velocity: Sequence[float] | None) -> None:
        """A joint whose velocity is not measured is judged by its mean over each window."""
        for i, v in enumerate(velocity or ()):
            self._check_velocity(i, v)  # NaN passes no limit
        then, before = self._earlier = self._earlier or (self._time, position)
        elapsed = self._time - then
        if elapsed >= SPEED_WINDOW:
            self._earlier = self._time, position
            for i, (q, old) in enumerate(zip(position, before, strict=True)):
                if not velocity or math.isnan(velocity[i]):
                    self._check_velocity(i, (q - old) / elapsed)

    def _check_velocity(self, i: int, v: float) -> None:
        keys = self._keys[i]
        if not math.isnan(v):
            self._velocity[i] = v
        if v < keys.min_velocity or v > keys.max_velocity:
            leaf = "max_velocity" if v > 0 else "min_velocity"
            limit = getattr(keys, leaf)
            now = Speeding(abs(v - limit), v, limit)
            self.too_fast[i, leaf] = max(self.too_fast.get((i, leaf), now), now)
