"""One vector of numbers with named parts.

The parts are given as a record: a NamedTuple of numbers, arrays and further records. The same
record can hold CasADi symbols instead. Any other entry is structure, and passes through as it is.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import casadi as ca
import numpy as np

from cartpole_mpc.model.symbolic import Expr

Record = TypeVar("Record", bound=tuple)
_PART = (int, float, np.generic, np.ndarray, ca.SX, ca.DM)


class Vector(Generic[Record]):
    """`parts` are views of `values`, so a compiled function and Python see the same numbers."""

    def __init__(self, first: Record) -> None:
        self.values = flatten(first)
        ends = itertools.accumulate(map(np.size, parts_of(first)))

        def view(part: Any) -> Any:
            end = next(ends)
            return self.values[end - np.size(part) : end].reshape(np.shape(part), order="F")

        self.parts: Record = each_part(view, first)

    def __reduce__(self) -> tuple[type, tuple[Record]]:
        return Vector, (self.parts,)


def parts_of(record: Any) -> Iterator[Any]:
    if isinstance(record, tuple):
        for entry in record:
            yield from parts_of(entry)
    elif isinstance(record, _PART):
        yield record


def each_part(action: Callable[..., Any], record: Any, *others: Any) -> Any:
    """The record of `action`'s results, given the matching parts of several records."""
    if isinstance(record, tuple):
        entries = zip(record, *others, strict=True)
        return type(record)(*(each_part(action, *entry) for entry in entries))
    return action(record, *others) if isinstance(record, _PART) else record


def flatten(record: tuple) -> np.ndarray:
    """Matrices go column by column, as in CasADi."""
    return np.concatenate([np.ravel(part, order="F") for part in parts_of(record)], dtype=float)


def places_in(record: Record) -> Record:
    """Where each part begins in the vector."""
    starts = itertools.accumulate(map(np.size, parts_of(record)), initial=0)
    return each_part(lambda _: next(starts), record)


def symbols_like(record: Record) -> Record:
    return each_part(lambda part: ca.SX.sym("part", *np.shape(part)), record)


def column(record: tuple) -> Expr:
    """`flatten`, on symbols."""
    return ca.vertcat(*(ca.vec(ca.densify(ca.SX(part))) for part in parts_of(record)))


def choose(condition: Expr, then: Record, otherwise: Record) -> Record:
    """One of two records, on symbols."""

    def either(one: Expr, other: Expr) -> Expr:
        return one if one is other else ca.if_else(condition, ca.SX(one), ca.SX(other))

    return each_part(either, then, otherwise)
