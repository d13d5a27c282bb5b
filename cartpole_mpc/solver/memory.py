"""Where the solver's numbers live: in one flat array, with no pointers.

First come the values that all nodes share. Then comes a table, with a row for each scalar symbol
of a node and a column for each node. Passes work on them in place, so a call copies nothing.
"""

import math
from collections.abc import Sequence

import casadi as ca
import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Expr

LINE = 8  # numbers in a line of the CPU's cache, and at least as many as SIMD takes at once


class Index:
    """Numbers the entries of some matrices of symbols: one matrix after another, row by row."""

    def __init__(self, blocks: Sequence[Expr]) -> None:
        self.column = ca.vertcat(ca.SX(0, 1), *(ca.vec(block.T) for block in blocks))
        self.symbols = self.column.elements()
        self._places = {symbol.element_hash(): i for i, symbol in enumerate(self.symbols)}
        # By identity, since asking CasADi takes microseconds. So the blocks must stay alive.
        self._blocks = list(blocks)
        ends = np.cumsum([0, *(block.numel() for block in blocks)]).tolist()
        self._spans = {id(block): slice(*ends[i : i + 2]) for i, block in enumerate(blocks)}

    def __contains__(self, symbol: Expr) -> bool:
        return symbol.element_hash() in self._places

    def places(self, block: Expr) -> list[int]:
        """Of each entry, in CasADi's order, which is column by column."""
        return [self._places[symbol.element_hash()] for symbol in block.elements()]

    def span(self, first: Expr, last: Expr | None = None) -> slice:
        """Of one of the blocks, or of a run of them from `first` to `last`."""
        last = first if last is None else last
        return slice(self._spans[id(first)].start, self._spans[id(last)].stop)

    def holds(self, block: Expr) -> bool:
        return id(block) in self._spans


class Layout:
    """`stride` is the length of a row, which may be as short as `nodes`.

    By default it is rounded up, so that horizons of similar length share a library; and it is off a
    power of two, or all rows would compete for one set of the CPU's cache.
    """

    def __init__(
        self,
        per_node: Sequence[Expr],
        shared: Sequence[Expr],
        nodes: int,
        stride: int | None = None,
    ) -> None:
        self.rows = Index(per_node)
        self.shared = Index(shared)
        self.nodes = nodes
        self.stride = stride or max(128, 2 ** math.ceil(math.log2(nodes - 1))) + LINE
        self.table_start = len(self.shared.symbols)
        self.size = self.table_start + len(self.rows.symbols) * self.stride

    def span(self, block: Expr) -> slice:
        """In memory, of a shared block or of a block's rows."""
        if self.shared.holds(block):
            return self.shared.span(block)
        rows = self.rows.span(block)
        return slice(*(self.table_start + row * self.stride for row in (rows.start, rows.stop)))

    def length(self, blocks: Sequence[Expr]) -> int:
        return sum(length for _, length in self.runs(blocks))

    def runs(self, blocks: Sequence[Expr]) -> list[tuple[int, int]]:
        """The start and the length of each unbroken piece of memory that the blocks take."""
        spans: list[slice] = []
        for span in map(self.span, blocks):
            joins = spans and spans[-1].stop == span.start
            spans.append(slice(spans.pop().start, span.stop) if joins else span)
        return [(span.start, span.stop - span.start) for span in spans]


class Memory:
    """With `spare` more numbers after the table."""

    def __init__(self, layout: Layout, spare: int = 0) -> None:
        self.layout = layout
        room = np.zeros(layout.size + spare + LINE)
        skipped = -(room.ctypes.data // room.itemsize + layout.table_start) % LINE  # aligns rows
        self.data = room[skipped : skipped - LINE]
        self.shared = self.data[: layout.table_start]
        rows = self.data[layout.table_start : layout.size].reshape(-1, layout.stride)
        self.table = rows[:, : layout.nodes]

    def rows(self, first: Expr, last: Expr | None = None) -> Array:
        """A view [entries, nodes] of one block, or of a run of blocks."""
        return self.table[self.layout.rows.span(first, last)]

    def values(self, first: Expr, last: Expr | None = None) -> Array:
        """A view [entries] of one shared block, or of a run of them."""
        return self.shared[self.layout.shared.span(first, last)]
