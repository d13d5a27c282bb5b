"""A policy that is one copy of the solver's memory."""

from collections.abc import Callable
from struct import Struct
from typing import Any, NamedTuple

import numpy as np

from cartpole_mpc.control.policy import STATUSES, Policy
from cartpole_mpc.errors import Array

_NUMBER = Struct("d").size
_NUMBERS = Struct("4d")  # the cost, the status, the violation and the iterations


class Packing(NamedTuple):
    """Four numbers, then rows of `stride` numbers: those of Policy.nodes, and the multipliers."""

    nodes: int
    stride: int
    nx: int
    nu: int
    limits: int
    wraps: tuple[bool, ...]

    @property
    def width(self) -> int:
        return 1 + self.nx + self.nu + self.nu * self.nx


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

    Its maker skips the constructor, and sets `packed`, `packing` and `solve_time`.
    """

    packed = bytearray()
    packing: Packing

    def number(self, place: int) -> float:
        return _NUMBERS.unpack_from(self.packed)[place]

    def rows(self, first: int, *shape: int) -> Array:
        """A view with the node as its first axis, and then `shape`."""
        nodes, stride = self.packing[:2]
        row = _NUMBER * stride
        strides = (_NUMBER, row * shape[-1], row) if len(shape) > 1 else (_NUMBER, row)
        offset = _NUMBERS.size + first * row
        return np.ndarray((nodes, *shape), float, self.packed, offset, strides)

    def _nodes(self) -> Array:
        if not self.packed:  # it comes from dataclasses.replace
            return super().nodes
        return self.rows(0, self.packing.width)

    nodes: Any = _Part(_nodes)
    wraps: Any = _Part(lambda p: p.packing.wraps)
    cost: Any = _Part(lambda p: p.number(0))
    status: Any = _Part(lambda p: STATUSES[int(p.number(1))])
    violation: Any = _Part(lambda p: p.number(2))
    iterations: Any = _Part(lambda p: int(p.number(3)))
    times: Any = _Part(lambda p: p.nodes[:, 0])
    states: Any = _Part(lambda p: p.rows(1, p.packing.nx))
    inputs: Any = _Part(lambda p: p.rows(1 + p.packing.nx, p.packing.nu))
    gains: Any = _Part(
        lambda p: p.rows(1 + p.packing.nx + p.packing.nu, p.packing.nu, p.packing.nx)
    )
    multipliers: Any = _Part(lambda p: p.rows(p.packing.width, p.packing.limits))
