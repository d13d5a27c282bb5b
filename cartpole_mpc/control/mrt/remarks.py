"""What the MRT sees that differs from the task, in words."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from cartpole_mpc.control.modes import Cause, Stop
from cartpole_mpc.control.mrt.core import Core
from cartpole_mpc.control.mrt.falling import HELD
from cartpole_mpc.control.mrt.guard import Alarm
from cartpole_mpc.control.mrt.hindsight import Change, last_change, wiring_terms
from cartpole_mpc.control.mrt.mismatches import PUSH, SAMPLES, Kind, Mismatch, Samples, explain
from cartpole_mpc.control.mrt.numbers import UNSTATED_DELAY, Numbers
from cartpole_mpc.control.mrt.timing import Timing
from cartpole_mpc.errors import Array
from cartpole_mpc.solver.vector import each_part
from cartpole_mpc.task.task import Task

SURE = 4 * PUSH  # samples, until which what has begun may yet turn out to be something else
# The differences that are worth a word.
SHARE = 0.1  # of a rate, of a motor's strength, or of its natural effort
ZERO = 0.02  # rad
SLIPPING = 0.1  # m/s
SYMPTOMS = Cause.PASSED_LIMIT, Cause.LOST_STEPS, Cause.DEAD_MOTOR
OF_ENCODERS = (
    Cause.JUMPED_COUNT,
    Cause.FROZEN_ENCODER,
    Cause.REVERSED_ENCODER,
    Cause.WRONG_ZERO,
    Cause.WRONG_VELOCITY,
)


class Remarks:
    """Each is by a name that stays the same while its figures change."""

    def __init__(self, numbers: Numbers) -> None:
        if numbers.guards:
            wiring_terms(numbers)  # made now, or that would hold up the braking
        self._states: deque[Array] = deque(maxlen=SAMPLES)
        self._unexplained = 0  # samples
        self._found: list[Mismatch] = []

    def take(self, core: Core) -> None:
        """A sample of the motion. It is explained only when someone asks."""
        if core.state.footing and _is_handled(core):
            self._states.clear()
            self._found = []
            return
        self._states.append(core.values.copy())
        self._unexplained += 1

    def on_going(self, task: Task, core: Core) -> dict[str, str]:
        if self._unexplained >= PUSH:
            self._explain(core)
        found = dict([*_on_timing(task, core.state.timing), *self._on_motion(task)])
        return found | dict(_on_balance(task, core) if len(self._states) > SURE else ())

    def stop(self, task: Task, core: Core) -> Stop:
        """The guard may stop a rig for a symptom, before what lies behind that is proven."""
        stop = _worded(core.state.guard.alarm, task)
        samples = self._samples(core) if stop.cause in SYMPTOMS else None
        change = last_change(core.numbers, samples) if samples else None
        if stop.cause is Cause.PASSED_LIMIT:
            cause = next(filter(None, self._likely_causes(task, core, change)), "")
            return stop._replace(words=f"{stop.words}, perhaps because {cause}") if cause else stop
        return (change and _worded(change.fault, task)) or stop

    def _likely_causes(self, task: Task, core: Core, change: Change | None) -> Iterator[str]:
        """Those that foretell the most of the motion come first."""
        if change and (words := _worded(change.fault, task).words or _late(change.delay, task)):
            pushed = change.or_pushed
            yield words if pushed is None else f"{_forced(pushed, task)}, or because {words}"
        yield _worded(core.state.guard.suspect, task).words
        self._explain(core)
        for mismatch in self._found:
            is_new = mismatch.age < min(SURE, len(self._states))  # anything fits a few samples
            joint = int(abs(mismatch.explained).max(axis=0).argmax())
            is_push = is_new or mismatch.kind is Kind.PUSH
            yield _forced(joint, task) if is_push else _words(mismatch, task)

    def _samples(self, core: Core) -> Samples | None:
        if core.numbers.unsettled or not self._states:
            return None
        places, states = core.places, np.array(self._states).T
        parts = Samples(places.motion, places.filter.estimate.zero_error, places.guard.outputs)
        return each_part(lambda part: states[part], parts)

    def _explain(self, core: Core) -> None:
        self._unexplained = 0
        samples = self._samples(core)
        self._found = explain(core.numbers, samples) if samples else []

    def _on_motion(self, task: Task) -> Iterator[tuple[str, str]]:
        for mismatch in self._found:
            if mismatch.age > SURE and not mismatch.rivalled and (words := _words(mismatch, task)):
                yield (
                    f"{task.model.joint_names[mismatch.joint]} {mismatch.kind.name.lower()}",
                    words,
                )


def _is_handled(core: Core) -> bool:
    """A two-wheeler's motion tells nothing while a hand may still hold it, or a wheel slips."""
    return bool(core.state.sent.driving_for < HELD or abs(core.state.footing.slip) > SLIPPING)


def _by_imu(task: Task, joint: int) -> bool:
    return not task.column("encoder")[joint]


def _worded(alarm: Alarm, task: Task) -> Stop:
    cause, joint = Cause(int(alarm.cause)), int(alarm.joint)
    if cause in OF_ENCODERS and _by_imu(task, joint):
        cause = Cause.IMU_MOUNT
    name, unit = task.model.joint_names[joint], task.rig.position_units[joint]
    return Stop.of(cause, name, float(alarm.value), unit)


def _on_balance(task: Task, core: Core) -> Iterator[tuple[str, str]]:
    """A two-wheeler leans until its centre of mass is over its wheels."""
    lean = core.state.seen.estimate.zero_error.item(0)
    if task.model.tree.axle and abs(lean) > ZERO:
        p = task.rig.parameters
        off = abs(lean) * np.linalg.norm(p.first_moment[0]) / p.mass[0]
        way = "back" if lean > 0 else "forward"
        yield (
            "balance",
            f"its centre of mass is {1000 * off:.2g} mm too far {way},"
            f" or the IMU is mounted {abs(lean):.2g} rad askew, or the floor slopes",
        )


def _on_timing(task: Task, timing: Timing) -> Iterator[tuple[str, str]]:
    stated = task.mrt.rate
    if timing.count < 5 / SHARE:
        return
    if timing.bunched:
        yield "bunched", "the stamps come in bunches, so stamp each reading when it is taken"
    if abs(timing.period * stated - 1) > SHARE:
        yield "rate", f"measurements come at {1 / timing.period:.3g} Hz, but mrt.rate is {stated:g}"


def _is_stepper(joint: int, task: Task) -> bool:
    """No push moves one, unless it loses steps."""
    return bool((task.rig.selection @ task.rig.prescribed)[joint])


def _forced(joint: int, task: Task) -> str:
    if _is_stepper(joint, task):
        return _worded(Alarm(Cause.LOST_STEPS, joint), task).words
    return f"'{task.model.joint_names[joint]}' was pushed"


def _late(delay: float, task: Task) -> str:
    if task.mrt.adapt or abs(delay - task.mrt.delay) <= UNSTATED_DELAY * (1 + SHARE):
        return ""
    return f"the rig answers after {delay:.2g} s, but mrt.delay is {task.mrt.delay:g} s"


def _words(mismatch: Mismatch, task: Task) -> str:
    """None, if it is too slight."""
    kind, joint, (value, *more), _, size, *_ = mismatch
    rig = task.rig
    name = f"'{rig.model.joint_names[joint]}'"
    effort = f"{size:.2g} {'N m' if rig.angles[joint] else 'N'}"
    strong = size > SHARE / 2 * (rig.scales.effort[joint] or rig.scales.natural_effort[joint])
    how, load = ("weaker", "heavier") if value < 0 else ("stronger", "lighter")
    sensor = "the IMU" if _by_imu(task, joint) else "its encoder"
    # A two-wheeler's lean is never as exact as an encoder's, and its floor is never smooth.
    # Its wheels move together, so one's unit cannot be told from the robot's mass.
    unclear = kind in (Kind.PUSH, Kind.UNIT) or (joint == 0 and kind is not Kind.DELAY)
    if task.model.tree.axle and unclear:
        return ""
    match kind:
        case Kind.DELAY:
            return _late(value, task)
        case Kind.PUSH if not _is_stepper(joint, task):
            return _forced(joint, task)
        case Kind.MOTOR if abs(value) > SHARE:
            return (
                f"the motor of {name} seems {abs(value):.0%} {how} than stated, or its load {load}"
            )
        case Kind.PULL if strong:
            return f"a spring, a cable or a slope pulls on {name} with {effort}"
        case Kind.FRICTION if strong:
            return f"the friction of {name} is about {effort} off"
        case Kind.ZERO if _by_imu(task, joint):
            if abs(value) > ZERO:
                return f"the IMU is {value:.2g} rad askew, or the centre of mass of {name} is off"
        case Kind.ZERO if more and abs(more[0]) > ZERO / 5:
            return f"the zero of {name} drifts by {more[0]:.2g} rad/s"
        case Kind.ZERO if abs(value) > ZERO:
            return f"the zero of {name} is {value:.2g} rad off, or the base leans"
        case Kind.UNIT if abs(value) > SHARE:
            return (
                f"{name} reads {1 / (1 - value):.2g} times its motion: check its counts or its unit"
            )
        case Kind.LINK if max(abs(value), abs(more[0])) > 2 * SHARE:
            return f"{name} does not move as modelled: check {sensor} and its link"
    return ""
