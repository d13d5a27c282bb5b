"""Where the solver's numbers live.

There is one table, with a row for each scalar symbol of a node and a column for each node, and one
vector of the values that all nodes share. Passes work on them in place, so a call copies nothing.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Expr

DOUBLE = 8  # bytes


class View(NamedTuple):
    shape: tuple[int, ...]
    offset: int  # bytes
    strides: tuple[int, ...]


class Index:
    """Numbers the entries of some matrices of symbols: one matrix after another, row by row."""

    def __init__(self, blocks: Sequence[Expr]) -> None:
        self.symbols = [symbol for block in blocks for symbol in block.T.elements()]
        self._places = {symbol.element_hash(): i for i, symbol in enumerate(self.symbols)}

    def __contains__(self, symbol: Expr) -> bool:
        return symbol.element_hash() in self._places

    def places(self, block: Expr) -> list[int]:
        """Of each entry, in CasADi's order, which is column by column."""
        return [self._places[symbol.element_hash()] for symbol in block.elements()]

    def span(self, first: Expr, last: Expr | None = None) -> slice:
        """Of one block, or of a run of blocks from `first` to `last`."""
        last = first if last is None else last
        return slice(self.places(first)[0], self.places(last)[-1] + 1)


class Layout:
    def __init__(self, per_node: Sequence[Expr], shared: Sequence[Expr], nodes: int) -> None:
        self.rows = Index(per_node)
        self.shared = Index(shared)
        self.nodes = nodes
        # The length of a row is rounded up, so that horizons of similar length share a library;
        # and it is off a power of two, or all rows would compete for one set of the CPU's cache.
        self.stride = max(128, 2 ** math.ceil(math.log2(nodes - 1))) + 8

    def view(self, block: Expr, shape: tuple[int, ...]) -> View:
        """Of one block in the table's bytes, with the node as its first axis and then `shape`."""
        row = DOUBLE * self.stride
        strides = [row * math.prod(shape[i + 1 :]) for i in range(len(shape))]
        return View((self.nodes, *shape), row * self.rows.span(block).start, (DOUBLE, *strides))


class Memory:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.padded = np.zeros((len(layout.rows.symbols), layout.stride))
        self.table = self.padded[:, : layout.nodes]
        self.shared = np.zeros(len(layout.shared.symbols))

    def rows(self, first: Expr, last: Expr | None = None) -> Array:
        """A view [entries, nodes] of one block, or of a run of blocks."""
        return self.table[self.layout.rows.span(first, last)]

    def values(self, first: Expr, last: Expr | None = None) -> Array:
        """A view [entries] of one shared block, or of a run of them."""
        return self.shared[self.layout.shared.span(first, last)]
