"""A policy that is one copy of the solver's memory."""

import ctypes
import math
from collections.abc import Callable
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from cartpole_mpc.control.policy import Policy
from cartpole_mpc.errors import Array

NUMBERS = 4  # the cost, the violation, the iterations and the work


class Packing(NamedTuple):
    """The struct PackedPolicy of runtime/computer.c."""

    nodes: int
    nx: int
    nu: int
    limits: int
    wraps: tuple[bool, ...]

    @property
    def width(self) -> int:
        return (1 + self.nx) * (1 + self.nu)

    @property
    def size(self) -> int:
        return NUMBERS + (self.width + self.limits) * self.nodes


class _Part:
    """A member that is cut out of the packed numbers at its first use, and then kept."""

    def __init__(self, cut: Callable[[Any], Any]) -> None:
        self._cut = cut

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, policy: Any, owner: type) -> Any:
        if policy is None:
            return self
        value = self._cut(policy)
        setattr(policy, self._name, value)
        return value


class PackedPolicy(Policy):
    """A policy as the solver leaves it. Making all its arrays would take as long as the update.

    Its maker skips the constructor, and sets `packed`, `packing`, `status` and `solve_time`.
    """

    packed: Any = None
    packing: Packing

    def __reduce__(self) -> tuple[Any, ...]:
        return Policy, tuple(getattr(self, field.name) for field in fields(self))

    def c_rows(self) -> tuple[Any, int]:
        if self.packed is None:  # it comes from dataclasses.replace
            return super().c_rows()
        return ctypes.byref(self.packed, 8 * NUMBERS), self.packing.nodes

    def rows(self, first: int, *shape: int) -> Array:
        """A view with the node as its first axis, and then `shape`."""
        nodes = self.packing.nodes
        rows = np.frombuffer(
            self.packed, float, math.prod(shape) * nodes, 8 * (NUMBERS + first * nodes)
        )
        return rows.reshape(-1, nodes).T.reshape(nodes, *shape)

    wraps: Any = _Part(lambda p: p.packing.wraps)
    cost: Any = _Part(lambda p: p.packed[0])
    violation: Any = _Part(lambda p: p.packed[1])
    iterations: Any = _Part(lambda p: int(p.packed[2]))
    work: Any = _Part(lambda p: p.packed[3])  # operations
    times: Any = _Part(lambda p: p.rows(0))
    states: Any = _Part(lambda p: p.rows(1, p.packing.nx))
    inputs: Any = _Part(lambda p: p.rows(1 + p.packing.nx, p.packing.nu))
    gains: Any = _Part(
        lambda p: p.rows(1 + p.packing.nx + p.packing.nu, p.packing.nu, p.packing.nx)
    )
    multipliers: Any = _Part(lambda p: p.rows(p.packing.width, p.packing.limits))
