"""What changed just before the guard stopped the rig, if that came too soon for a proof.

The last samples are gone through again, for each wiring and each delay from each moment on. None
of these has a size that could be fitted, so one that meets the samples has foretold them. A push
foretells nothing, and leaves each of its samples a contradiction.
"""

from collections.abc import Iterator
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.modes import Cause
from cartpole_mpc.control.mrt.faults import CONTRADICTION, Equations, equations_of, own_joints
from cartpole_mpc.control.mrt.guard import Alarm
from cartpole_mpc.control.mrt.mismatches import PUSH, Samples
from cartpole_mpc.control.mrt.motion import Motion, first_motion
from cartpole_mpc.control.mrt.numbers import Numbers, by_structure
from cartpole_mpc.control.mrt.stepper import RECONCILE
from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Evaluator, function
from cartpole_mpc.solver.vector import column, flatten, symbols_like

RECENT = 8 * PUSH  # samples


class Change(NamedTuple):
    fault: Alarm  # with no cause, if it is the delay that has changed
    delay: float  # s
    or_pushed: int | None  # the joint, if a steady push on it would meet the samples nearly as well


def last_change(numbers: Numbers, samples: Samples) -> Change | None:
    """The likeliest, if it removes a whole contradiction and half of the last samples' misfit."""
    errors, wirings = _errors(numbers, samples)
    misfits = _misfit(errors)
    delays = numbers.first_delay + np.arange(misfits.shape[1]) * numbers.delay_step
    is_usual = delays < numbers.delay + numbers.unstated_delay + numbers.delay_step / 2
    usual = misfits[0, is_usual].sum(axis=1).argmin()
    unchanged = misfits[0, usual]

    before = np.repeat(misfits[:1], len(wirings), axis=0)  # a wire changes, and the delay stays
    before[0] = unchanged  # or else the delay changes, from a usual one
    costs = (
        before.sum(axis=2, keepdims=True) + np.cumsum((misfits - before)[..., ::-1], 2)[..., ::-1]
    )
    wiring, k, onset = np.unravel_index(costs.argmin(), costs.shape)
    left = np.append(before[wiring, k, :onset], misfits[wiring, k, onset:])
    gain = unchanged - left
    if gain.sum() < 1 or gain[-PUSH:].sum() < left[-PUSH:].sum():
        return None

    since = errors[0, usual, onset:]
    push = np.median(since, axis=0)
    is_alike = _misfit(since - push).sum() < left[onset:].sum() + 1
    return Change(wirings[wiring], delays.item(k), int(abs(push).argmax()) if is_alike else None)


def _misfit(errors: Array) -> Array:
    """faults.misfit, of the worst joint."""
    return np.minimum((abs(errors).max(axis=-1) / CONTRADICTION) ** 2, 1)


def _errors(numbers: Numbers, samples: Samples) -> tuple[Array, list[Alarm]]:
    """[wirings, delays, samples, n] in standard deviations. The first wiring is the right one."""
    terms, wirings = wiring_terms(numbers)
    rows = np.vstack(samples.motion)[:, -RECENT:]
    count, n = rows.shape[1], numbers.structure.n
    given = terms(flatten(numbers), np.pad(rows, ((0, 0), (0, RECENT - count)), "edge").T.ravel())
    parts = given.reshape(RECENT, len(wirings), 3, 1, n)[:count]
    needed, per_output, holding = parts.transpose(2, 1, 3, 0, 4)
    outputs = samples.outputs[..., -RECENT:].transpose(0, 2, 1)
    errors = needed - per_output * (outputs @ np.eye(n)[numbers.structure.driven])
    return errors - errors.clip(-holding, holding), wirings


def _wirings(numbers: Numbers, motion: Motion) -> Iterator[tuple[Alarm, Equations]]:
    structure = numbers.structure
    healthy = equations_of(numbers, motion, 0)
    yield Alarm(), healthy
    for joint in own_joints(numbers):
        own = np.eye(structure.n)[joint]
        sign = 1 - 2 * own
        mirrored = motion._replace(q=sign * motion.q, v=sign * motion.v, a=sign * motion.a)
        yield Alarm(Cause.REVERSED_ENCODER, joint), _reversed(numbers, mirrored, own)
        if joint in structure.driven:
            faulty = _reversed(numbers, motion, own)
            faulty = faulty._replace(per_output=sign * faulty.per_output)
            yield Alarm(Cause.REVERSED_MOTOR, joint), faulty
        if joint in structure.driven and not structure.prescribed[structure.driven.index(joint)]:
            dead = healthy._replace(per_output=(1 - own) * healthy.per_output)
            yield Alarm(Cause.DEAD_MOTOR, joint), dead


def _reversed(numbers: Numbers, motion: Motion, own: Array) -> Equations:
    """A stepper's set-point is drawn toward its reading. If those are opposed, that is a drag."""
    equations = equations_of(numbers, motion, 0)
    stepper = own * (numbers.structure.selection @ numbers.structure.prescribed)
    drag = stepper * 2 * motion.v * numbers.frequency / RECONCILE
    return equations._replace(load=equations.load + equations.per_output * drag)


@by_structure
def wiring_terms(like: Numbers) -> tuple[Evaluator, list[Alarm]]:
    """(numbers, samples) -> for each wiring, in standard deviations [n]: the effort that the motion
    needs, that of a unit output, and what friction may add."""
    numbers, motion = symbols_like(like), symbols_like(first_motion(like))
    wirings, columns = [], []
    for wiring, each in _wirings(numbers, motion):
        wirings.append(wiring)
        efforts = each.inertial + each.load, each.per_output, each.holding
        columns += [effort / each.deviation for effort in efforts]
    one = function([column(numbers), column(motion)], ca.horzcat(*columns))
    return Evaluator(one.map("all", "serial", RECENT, [0], [])), wirings
