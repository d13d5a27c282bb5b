"""An algorithm as a flow chart, so that it is written once and runs compiled or interpreted.

Each block does at most one thing along the horizon, then gives shared variables new values, which
are CasADi expressions, and then chooses the next block. There is no stack: the number of the next
block is a variable too, so a run can stop after any block, and go on later or in a copy.

Calling a method here runs nothing. It draws the next part of the chart.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import casadi as ca

from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.solver.passes import Pass

START = 0  # the block at which a run begins, and to which it comes back when it is over


class Shelf(NamedTuple):
    """An array of records, each a copy of some variables and rows."""

    record: Sequence[Expr]
    address: Expr  # in memory
    length: Expr  # in records
    place: Expr  # of the record in hand


class Move(NamedTuple):
    shelf: Shelf
    stores: bool  # or else it loads


@dataclass
class Block:
    number: int
    action: Pass | Move | None = None
    # Each scalar that it sets, with its new value, by the scalar's hash.
    assigned: dict[int, tuple[Expr, Expr]] = field(default_factory=dict)
    next: Expr = START

    @property
    def variables(self) -> list[Expr]:
        return [variable for variable, _ in self.assigned.values()]

    @property
    def values(self) -> list[Expr]:
        return [value for _, value in self.assigned.values()]

    @property
    def outputs(self) -> Expr:
        return ca.densify(ca.vertcat(*self.values, ca.SX(self.next)))


class Procedure(NamedTuple):
    entry: Block
    caller: Expr  # the number of the block to go back to


class Chart:
    def __init__(self) -> None:
        self.rows: list[Expr] = []
        self.variables: dict[str, Expr] = {}
        self.initial: dict[str, float] = {}
        self.shelves: dict[str, Shelf] = {}
        self.blocks = [Block(START)]
        self._open = self.blocks[START]
        self._procedures: dict[object, Procedure] = {}
        self._way_out: Expr = START
        self._last_branch = self._open, self._open  # the end of its body, and the way round it

        self.index = self.row("index")  # of the node
        self.steps = self.variable("steps")  # the index of the last node
        self.block = self.variable("block")
        self.work = self.variable("work")  # operations in this run: a time, on any machine
        self.call_work = self.variable("call_work", initial=math.inf)  # after which a call returns
        self.let(self.work, 0)

    # What it remembers.

    def variable(self, name: str, *shape: int, initial: float = 0.0) -> Expr:
        """A symbol that all nodes share. The chart may set it, and so may its user, by name."""
        assert name not in self.variables, name
        self.variables[name] = ca.SX.sym(name, *shape)
        if initial:
            self.initial[name] = initial
        return self.variables[name]

    def row(self, name: str, *shape: int) -> Expr:
        """A symbol with a value at each node."""
        self.rows.append(ca.SX.sym(name, *shape))
        return self.rows[-1]

    def shelf(self, name: str, *record: Expr) -> Shelf:
        parts = (self.variable(f"{name}.{part}") for part in Shelf._fields[1:])
        self.shelves[name] = Shelf(record, *parts)
        return self.shelves[name]

    # What it does.

    def let(self, variable: Expr, value: Expr) -> None:
        values = self._as_of_now(value).elements()
        for symbol, entry in zip(variable.elements(), values, strict=True):
            self._open.assigned[symbol.element_hash()] = symbol, entry

    def run(self, action: Pass | Move) -> None:
        if self._open.action or self._open.assigned:
            self._go_on_in(self._new())
        self._open.action = action

    def store(self, shelf: Shelf, place: Expr = 0) -> None:
        self.let(shelf.place, place)
        self.run(Move(shelf, stores=True))

    def load(self, shelf: Shelf, place: Expr = 0) -> None:
        self.let(shelf.place, place)
        self.run(Move(shelf, stores=False))

    # In which order.

    @contextmanager
    def when(self, condition: Expr) -> Iterator[None]:
        around = self._fork(condition)
        yield
        self._last_branch = self._open, around
        self._go_on_in(around)

    @contextmanager
    def otherwise(self) -> Iterator[None]:
        """It comes straight after a `when`."""
        body_end, around = self._last_branch
        assert self._open is around and not (around.action or around.assigned)
        yield
        self._go_on_in(self._new())
        body_end.next = self._open.number

    @contextmanager
    def repeat_while(self, condition: Expr) -> Iterator[None]:
        after = self._fork(condition)
        body = self._open
        yield
        self._open.next = ca.if_else(self._as_of_now(condition), body.number, after.number)
        self._open = after

    def leave(self) -> None:
        """Go back from this procedure, or else end the run."""
        self._open.next = self._way_out
        self._open = Block(-1)  # nothing leads here

    def leave_if(self, condition: Expr) -> None:
        rest = self._new()
        self._open.next = ca.if_else(self._as_of_now(condition), self._way_out, rest.number)
        self._open = rest

    def call(self, key: object, draw: Callable[[], None]) -> None:
        """Go through a procedure, which is drawn at its first call. None may call itself."""
        if key not in self._procedures:
            outside = self._open, self._way_out
            self._open = self._new()
            self._way_out = self.variable(f"caller_{len(self._procedures)}")
            self._procedures[key] = Procedure(self._open, self._way_out)
            draw()
            self.leave()
            self._open, self._way_out = outside
        entry, caller = self._procedures[key]
        back = self._new()
        self.let(caller, back.number)
        self._open.next = entry.number
        self._open = back

    def _fork(self, condition: Expr) -> Block:
        """Go on in a block for when it holds. Gives the block for when it does not."""
        yes = self._new()
        no = self._new()
        self._open.next = ca.if_else(self._as_of_now(condition), yes.number, no.number)
        self._open = yes
        return no

    def _new(self) -> Block:
        self.blocks.append(Block(len(self.blocks)))
        return self.blocks[-1]

    def _go_on_in(self, block: Block) -> None:
        self._open.next = block.number
        self._open = block

    def _as_of_now(self, value: Expr) -> Expr:
        """A block's values are all found at once, so each is written on those at its start."""
        block = self._open
        if not (block.assigned and isinstance(value, ca.SX)):
            return ca.SX(value)
        return ca.substitute([value], block.variables, block.values)[0]


Part = TypeVar("Part", bound=Any)


def procedure(draw: Callable[[Part], None]) -> Callable[[Part], None]:
    """For a method of an object with a `chart`: its blocks are drawn once, for all its callers."""

    @functools.wraps(draw)
    def call(part: Part) -> None:
        part.chart.call((part, draw), lambda: draw(part))

    return call


class Lookup:
    """A shelf in the order of its first variable, whose last record has infinity there."""

    def __init__(self, chart: Chart, name: str, *record: Expr) -> None:
        self.chart = chart
        self._shelf = chart.shelf(name, *record)
        self.length = self._shelf.length
        self._sought = chart.variable(f"{name}.sought")
        self._low = chart.variable(f"{name}.low")
        self._high = chart.variable(f"{name}.high")

    def load_first_after(self, key: Expr) -> None:
        self.chart.let(self._sought, key)
        self._bisect()

    @procedure
    def _bisect(self) -> None:
        chart = self.chart
        shelf = self._shelf
        chart.let(self._low, 0)
        chart.let(self._high, shelf.length - 1)
        with chart.repeat_while(self._low < self._high):
            chart.load(shelf, ca.floor((self._low + self._high) / 2))
            after = shelf.record[0] > self._sought
            chart.let(self._low, ca.if_else(after, self._low, shelf.place + 1))
            chart.let(self._high, ca.if_else(after, shelf.place, self._high))
        chart.load(shelf, self._low)
