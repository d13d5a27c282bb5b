"""Small helpers over CasADi."""

import math
from collections.abc import Sequence
from typing import Any

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.errors import Array

Expr = Any  # a CasADi SX expression, or numbers that mix with one


def clip(value: Expr, lower: Expr, upper: Expr) -> Expr:
    return ca.fmin(ca.fmax(value, lower), upper)


def wrap(angle: Expr, periodic: Expr) -> Expr:
    """Take whole turns off the entries where `periodic` is 1, into [-pi, pi)."""
    return angle - math.tau * periodic * ca.floor(angle * (1 / math.tau) + 0.5)


def solve_positive(A: Expr, B: Expr) -> Expr:
    """A^-1 B for a symmetric positive definite A, by elimination with no pivoting."""
    inverse_pivot = 1 / A[0, 0]
    if A.size1() == 1:
        return B * inverse_pivot
    column = A[1:, 0] * inverse_pivot
    rest = solve_positive(A[1:, 1:] - column @ A[0, 1:], B[1:, :] - column @ B[0, :])
    return ca.vertcat(B[0, :] * inverse_pivot - column.T @ rest, rest)


class Evaluator:
    """An expression as a function of NumPy arrays, ten times cheaper to call than ca.Function.

    Inputs are vectors. It holds its buffers, so one thread uses it at a time.
    """

    def __init__(self, inputs: Sequence[Expr], output: Expr, matrix: bool = False) -> None:
        self._function = ca.Function("f", list(inputs), [ca.densify(output.T)], {"cse": True})
        self._buffer, self._evaluate = self._function.buffer()
        self._inputs = [np.zeros(symbol.numel()) for symbol in inputs]
        self._output = np.zeros(output.shape if matrix else output.numel())
        for index, array in enumerate(self._inputs):
            self._buffer.set_arg(index, array.data)
        self._buffer.set_res(0, self._output.data)

    def __call__(self, *values: ArrayLike) -> Array:
        for array, value in zip(self._inputs, values, strict=True):
            array[:] = value
        self._evaluate()
        return self._output.copy()
