"""Small helpers over CasADi."""

import functools
import math
import threading
from collections.abc import Sequence
from typing import Any

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.errors import Array

Expr = Any  # a CasADi SX expression, or numbers that mix with one
ABSURD = 1e6  # no position or velocity is this large


def clip(value: Expr, lower: Expr, upper: Expr) -> Expr:
    return ca.fmin(ca.fmax(value, lower), upper)


def beyond(value: Expr, lower: Expr, upper: Expr) -> Expr:
    """value - clip(value, lower, upper), in a form whose derivative needs no division."""
    above = ca.if_else(value > upper, value - upper, 0)
    below = ca.if_else(value < lower, value - lower, 0)
    return above + below


def all_of(*conditions: Expr) -> Expr:
    return functools.reduce(ca.logic_and, ca.vertcat(ca.SX(1), *conditions).elements())


def any_of(*conditions: Expr) -> Expr:
    return functools.reduce(ca.logic_or, ca.vertcat(ca.SX(0), *conditions).elements())


def none_of(*conditions: Expr) -> Expr:
    """It holds for a comparison with NaN, which the opposite comparison would not."""
    return ca.logic_not(any_of(*conditions))


def is_nan(value: Expr) -> Expr:
    """CasADi would take `value != value` for false."""
    return none_of(value < 1, value > 0)


def is_in(value: Expr, *choices: int) -> Expr:
    return sum(value == choice for choice in choices)


def symmetric(matrix: Expr) -> Expr:
    """The lower triangle mirrored, so that the upper one is never computed."""
    return ca.tril2symm(ca.tril(matrix))


def solve_positive(A: Expr, B: Expr) -> Expr:
    """A^-1 B for a symmetric positive definite A, by elimination with no pivoting."""
    inverse_pivot = 1 / A[0, 0]
    if A.size1() == 1:
        return B * inverse_pivot
    column = A[1:, 0] * inverse_pivot
    rest = solve_positive(A[1:, 1:] - column @ A[0, 1:], B[1:, :] - column @ B[0, :])
    return ca.vertcat(B[0, :] * inverse_pivot - column.T @ rest, rest)


def as_column(value: Expr) -> Expr:
    """An expression, a number or a list of either, as one dense column."""
    stacked = ca.vertcat(*value) if isinstance(value, list | tuple) else value
    return ca.densify(ca.vec(ca.SX(stacked)))


def has_nan(expression: Expr) -> bool:
    """Whether a constant in it is NaN. Python's math turns a symbol into one, and says nothing."""
    f = ca.Function("f", ca.symvar(expression), [expression])
    return any(
        f.instruction_id(k) == ca.OP_CONST and math.isnan(f.instruction_constant(k))
        for k in range(f.n_instructions())
    )


def function(inputs: Sequence[Expr], output: Expr) -> ca.Function:
    return ca.Function("f", list(inputs), [ca.densify(output)], {"cse": True})


class Evaluator:
    """A CasADi function of NumPy vectors, ten times cheaper to call than the function itself.

    It holds its buffers, so calls take turns.
    """

    def __init__(self, f: ca.Function, matrix: bool = False) -> None:
        self.function = f
        self._matrix = matrix
        self._turn = threading.Lock()
        self._buffer, self._evaluate = f.buffer()
        self._inputs = [np.zeros(f.numel_in(i)) for i in range(f.n_in())]
        for index, array in enumerate(self._inputs):
            self._buffer.set_arg(index, array.data)
        flat = np.zeros(f.numel_out(0))
        self._buffer.set_res(0, flat.data)
        self._output = flat.reshape(f.size_out(0), order="F") if matrix else flat

    def __call__(self, *values: ArrayLike) -> Array:
        with self._turn:
            for array, value in zip(self._inputs, values, strict=True):
                array[:] = value
            self._evaluate()
            return self._output.copy()

    def __reduce__(self) -> tuple[type, tuple[ca.Function, bool]]:
        return Evaluator, (self.function, self._matrix)
