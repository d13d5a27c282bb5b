"""One vector of numbers with named parts, which C sees as a struct.

The parts are given as a record: a NamedTuple of numbers, arrays and further records. The same
record can hold CasADi symbols instead. Any other entry is structure, and passes through as it is.
"""

import ctypes
import itertools
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import casadi as ca
import numpy as np

from cartpole_mpc.model.symbolic import Expr

Record = TypeVar("Record", bound=tuple)
PART = (int, float, np.generic, np.ndarray, ca.SX, ca.DM)
LINE = 8  # numbers in a line of the CPU's cache, and at least as many as SIMD takes at once


class Vector(Generic[Record]):
    """`parts` are views of `values`, so a compiled function and Python see the same numbers."""

    def __init__(self, first: Record) -> None:
        self.values = flatten(first)
        self.address = ctypes.c_void_p(self.values.ctypes.data)
        ends = itertools.accumulate(map(np.size, parts_of(first)))

        def view(part: Any) -> Any:
            end = next(ends)
            return self.values[end - np.size(part) : end].reshape(np.shape(part))

        self.parts: Record = each_part(view, first)

    def __reduce__(self) -> tuple[type, tuple[Record]]:
        return Vector, (self.parts,)


def parts_of(record: Any) -> Iterator[Any]:
    if isinstance(record, tuple):
        for entry in record:
            yield from parts_of(entry)
    elif isinstance(record, PART):
        yield record


def each_part(action: Callable[..., Any], record: Any, *others: Any) -> Any:
    """The record of `action`'s results, given the matching parts of several records."""
    if isinstance(record, tuple):
        entries = zip(record, *others, strict=True)
        return type(record)(*(each_part(action, *entry) for entry in entries))
    return action(record, *others) if isinstance(record, PART) else record


def copy_parts(views: Any, record: Any) -> None:
    """Write each part of `record` into its view. This is for the control step, so it is lean."""
    if isinstance(views, np.ndarray):
        views[...] = record
    elif isinstance(views, tuple):
        for view, entry in zip(views, record, strict=True):
            copy_parts(view, entry)


def flatten(record: tuple) -> np.ndarray:
    """Matrices go row by row, as in C."""
    return np.concatenate([np.ravel(part) for part in parts_of(record)], dtype=float)


def symbols_like(record: Any) -> Any:
    return each_part(lambda part: ca.SX.sym("part", *np.shape(part)), record)


def column(record: Any) -> Expr:
    """`flatten`, on symbols."""
    parts = (part if type(part) is ca.SX else ca.SX(part) for part in parts_of(record))
    return ca.densify(ca.veccat(ca.SX(0, 1), *(p if p.is_column() else p.T for p in parts)))


def choose(condition: Expr, then: Record, otherwise: Record) -> Record:
    """One of two records, on symbols."""

    def either(one: Expr, other: Expr) -> Expr:
        return one if one is other else ca.if_else(condition, ca.SX(one), ca.SX(other))

    return each_part(either, then, otherwise)
