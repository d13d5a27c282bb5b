"""How a rig that works differs from its model. It is the guard's residual that is explained.

Each explanation accounts for some of it, from some moment on, and is fitted by least squares. The
best is taken, and another only for what that leaves over.
"""

from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.mrt.faults import CONTRADICTION, UNSETTLED_FACTOR, Equations, equations_of
from cartpole_mpc.control.mrt.motion import Motion, first_motion
from cartpole_mpc.control.mrt.numbers import Numbers, by_structure
from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Evaluator, Expr, function
from cartpole_mpc.solver.vector import column, flatten, symbols_like

SAMPLES = 256  # of the motion, that are explained: over sixty time constants
PUSH = 8  # samples: the longest. Other explanations begin at a multiple of it.
CLEAR = 40.0  # times the variance that is left: what each number of an explanation must account for
WIDTH = 3  # numbers of an explanation, at most


class Kind(Enum):
    DELAY = auto()  # s now, and perhaps before
    PUSH = auto()
    MOTOR = auto()  # the share by which it is stronger, or its load lighter
    PULL = auto()  # a steady effort, and a spring's for each natural size
    FRICTION = auto()  # viscous at the natural speed, and dry
    ZERO = auto()  # rad now, and perhaps rad/s
    UNIT = auto()  # the share of the joint's motion that is only in its reading
    LINK = auto()  # the shares by which gravity and the other joints move it more, and it them


class Mismatch(NamedTuple):
    kind: Kind
    joint: int
    values: Array
    explained: Array  # [samples, n] in standard deviations
    size: float  # the RMS of that effort on its joint, over its last samples
    age: int  # samples since it began
    rivalled: bool = False  # another kind would explain the same nearly as well


class Samples(NamedTuple):
    """The last axis of each is the sample."""

    motion: Motion
    zero_error: Array  # [n] as the filter had it
    outputs: Array  # [delays, nu]


def explain(numbers: Numbers, samples: Samples) -> list[Mismatch]:
    """The best comes first."""
    fit = _Fit(numbers, samples)
    found: list[Mismatch] = []
    for _ in Kind:
        if not (best := fit.best(found)):
            break
        found += best
        # Now that more is known, each of the earlier ones may be better replaced, or left out.
        for earlier in found[:-1]:
            found = [each for each in found if each is not earlier]
            found += fit.best(found)
    return sorted(found, key=lambda each: -np.sum(each.explained**2))


class _Fit:
    """Arrays are [samples, n], in standard deviations."""

    def __init__(self, numbers: Numbers, samples: Samples) -> None:
        self._numbers = numbers
        stated = samples.outputs[numbers.delay_index]
        motion = samples.motion._replace(outputs=stated)
        count, n = len(motion.after), numbers.structure.n
        linearised, self._kinds = _linearised(numbers)
        self._motors = [kind is Kind.MOTOR for kind, _, _ in self._kinds]
        rows = np.vstack([*motion, samples.zero_error, -_from_each(motion.after)])
        rows = np.pad(rows, ((0, 0), (0, SAMPLES - count)), "edge")
        given = linearised(flatten(numbers), rows.T.ravel()).reshape(SAMPLES, -1, n)[:count]
        self._deviation, per_output, self._residual = given[:, :3].transpose(1, 0, 2)
        self._slopes = given[:, 3:].reshape(count, -1, WIDTH, n).transpose(1, 0, 3, 2)
        change = (samples.outputs - stated).transpose(0, 2, 1)
        self._delayed = change @ np.eye(n)[numbers.structure.driven] * per_output  # for each delay
        self._index = np.arange(count)[:, None]

    def best(self, others: list[Mismatch]) -> list[Mismatch]:
        """For what the others leave over; none, if none is clear."""
        kept = np.ones_like(self._residual, bool)  # a push hides whatever else its samples show
        slopes = self._slopes.copy()
        left = self._residual.copy()
        for other in others:
            left -= other.explained
            if other.kind is Kind.PUSH:
                kept &= other.explained == 0
            if other.kind is Kind.DELAY:  # a motor is as weak at that delay
                motors = slopes[self._motors, ..., 0]
                slopes[self._motors, ..., 0] = motors + other.explained * (motors != 0)
        left *= kept
        taken = [other[:2] for other in others]
        candidates = [
            *self._push(left),
            *self._linear(left, slopes * kept[..., None], slopes, taken),
        ]
        if (Kind.DELAY, 0) not in taken:
            candidates += self._delay(left, kept)

        def left_by(mismatch: Mismatch) -> float:
            return float(np.sum(((left - mismatch.explained) * kept) ** 2))

        clear = CLEAR * (min(map(left_by, candidates), default=0) / left.size + 1 / CLEAR**2)

        def evidence(mismatch: Mismatch) -> float:
            gain = np.sum(left**2) - left_by(mismatch) - clear * len(mismatch.values)
            # A push would explain anything, so it counts for half.
            return float(gain / 2 if mismatch.kind is Kind.PUSH else gain)

        ranked = sorted(((evidence(each), each) for each in candidates), key=lambda pair: -pair[0])
        if not ranked or ranked[0][0] <= 0:
            return []
        most, best = ranked[0]
        rivalled = any(other.kind is not best.kind and it > most - clear for it, other in ranked)
        return [best._replace(rivalled=rivalled)]

    def _delay(self, left: Array, kept: Array) -> Iterator[Mismatch]:
        """One that was always there, and one that took the place of another."""
        since = _from_each(np.sum(kept * self._delayed * (2 * left - self._delayed), axis=2).T)
        until = since[0] - since
        for onset in {0, int(np.argmax(until.max(axis=1) + since.max(axis=1)))}:
            k, first = since[onset].argmax(), until[onset].argmax()
            indices = np.array([k, first] if onset else [k])
            delays = self._numbers.first_delay + indices * self._numbers.delay_step
            explained = self._changing(
                left, self._delayed[first], self._delayed[k], onset, PUSH // 2
            )
            yield self._mismatch(Kind.DELAY, 0, delays, explained, onset)

    def _push(self, left: Array) -> Iterator[Mismatch]:
        squares = np.sum(left**2, axis=1)
        if squares.max() > CONTRADICTION**2:
            end = np.convolve(squares, np.ones(PUSH))[: len(left)].argmax()
            pushed = left * ((end - PUSH < self._index) & (self._index <= end))
            joint = int(abs(pushed).max(axis=0).argmax())
            yield self._mismatch(Kind.PUSH, joint, np.zeros(1), pushed, int(end) - PUSH)

    def _linear(
        self, left: Array, X: Array, slopes: Array, taken: list[tuple[Any, ...]]
    ) -> Iterator[Mismatch]:
        """The better ones, each from its best onset. X is [explanations, samples, n, WIDTH]."""
        padded = np.pad(X, ((0, 0), (0, -len(left) % PUSH), (0, 0), (0, 0)))
        blocks = padded.reshape(len(X), -1, PUSH * left.shape[1], WIDTH).swapaxes(0, 1)
        y = np.pad(left, ((0, -len(left) % PUSH), (0, 0))).reshape(len(blocks), 1, -1, 1)
        normal = _from_each(blocks.swapaxes(2, 3) @ blocks) + np.eye(WIDTH) / CLEAR
        moments = _from_each(blocks.swapaxes(2, 3) @ y)
        values = np.linalg.solve(normal, moments).astype(float)
        gains = np.sum(values * moments, axis=(2, 3))
        # A motor that seems to do next to nothing, or to push back, is held by something else.
        gains[:, self._motors] *= 1 + values[:, self._motors, 0, 0] > 1 / UNSETTLED_FACTOR
        for k, (kind, joint, count) in enumerate(self._kinds):
            if (kind, joint) not in taken and gains[:, k].max() > gains.max() / 2:
                onset = int(gains[:, k].argmax())
                whole = slopes[k] @ values[onset, k, :, 0]
                explained = self._changing(left, 0 * whole, whole, onset * PUSH, PUSH)
                yield self._mismatch(
                    kind, joint, values[onset, k, :count, 0], explained, onset * PUSH
                )

    def _changing(self, left: Array, before: Array, after: Array, onset: int, doubt: int) -> Array:
        """Within `doubt` samples of its onset, it may or may not have begun."""
        since = self._index - onset
        near = (abs(since + 1 / 2) < doubt) * (onset > 0)
        either = left.clip(np.minimum(before, after), np.maximum(before, after))
        return np.where(near, either, np.where(since < 0, before, after))

    def _mismatch(
        self, kind: Kind, joint: int, values: Array, explained: Array, onset: int
    ) -> Mismatch:
        efforts = (explained * self._deviation)[-4 * PUSH :, joint]
        size = float(np.sqrt(np.mean(efforts**2)))
        return Mismatch(kind, joint, values, explained, size, len(explained) - onset)


def _from_each(values: Array) -> Array:
    """The sums from each sample to the last."""
    return np.cumsum(values[::-1], axis=0)[::-1]


def _slopes(
    numbers: Numbers, motion: Motion, equations: Equations, time: Expr
) -> Iterator[tuple[Kind, int, list[Expr]]]:
    """For each explanation, the residual [n] that a unit of each of its numbers gives."""
    structure = numbers.structure
    residual = equations.inertial - equations.net

    def telling(effort: Expr) -> Expr:
        """A small one follows the readings' noise, as does the residual."""
        return effort * (ca.fabs(effort) > equations.deviation)

    for joint, own in enumerate(map(ca.SX, np.eye(structure.n))):
        v = motion.v[joint] / numbers.speed[joint]
        moved = ca.jtimes(
            residual, ca.vertcat(motion.v, motion.a), ca.vertcat(own * motion.v, own * motion.a)
        )
        if joint in structure.driven and structure.prescribed[structure.driven.index(joint)]:
            yield Kind.UNIT, joint, [telling(moved)]
            continue
        yield Kind.FRICTION, joint, [-own * v, -own * ca.sign(v) * motion.sliding[joint]]
        if joint in structure.driven:
            yield Kind.MOTOR, joint, [own * telling(equations.drive)]
            yield Kind.MOTOR, joint, [own * telling(equations.net)]
            yield Kind.PULL, joint, [own, own * motion.q[joint] / numbers.size[joint]]
            yield Kind.UNIT, joint, [telling(moved)]
        if joint in structure.poles:
            turned = ca.jacobian(residual, motion.q)[:, joint]
            yield Kind.ZERO, joint, [turned]
            yield Kind.ZERO, joint, [turned, turned * time]
        if joint not in structure.driven:
            felt = -ca.jtimes(residual, motion.a, (1 - own) * motion.a)
            parts = own * (equations.net - felt), own * felt, -(1 - own) * moved
            yield Kind.LINK, joint, [*map(telling, parts)]


@by_structure
def _linearised(like: Numbers) -> tuple[Evaluator, list[tuple[Kind, int, int]]]:
    """(numbers, a sample) -> [n, columns]: the deviation; and in such deviations the effort of a
    unit output, the residual, and all slopes. Gives each explanation's kind, joint and width."""
    numbers, motion = symbols_like(like), symbols_like(first_motion(like))
    zero_error, time = ca.SX.sym("zero_error", like.structure.n), ca.SX.sym("time")
    equations = equations_of(numbers, motion._replace(q=motion.q - zero_error), 0)
    slopes: list[Expr] = []
    kinds = []
    for kind, joint, own in _slopes(numbers, motion, equations, time):
        kinds.append((kind, joint, len(own)))
        slopes += own + [0 * zero_error] * (WIDTH - len(own))
    # The filter's zeros are taken out only for a better linearisation, so they go back in.
    residual = equations.inertial - equations.net
    residual += ca.jtimes(residual, motion.q, zero_error)
    weight = (equations.holding == 0) / equations.deviation  # a joint that may stick tells nothing
    weighted = (weight * each for each in (equations.per_output, residual, *slopes))
    inputs = [column(numbers), ca.vertcat(column(motion), zero_error, time)]
    one = function(inputs, ca.horzcat(equations.deviation, *weighted))
    return Evaluator(one.map("all", "serial", SAMPLES, [0], [])), kinds
