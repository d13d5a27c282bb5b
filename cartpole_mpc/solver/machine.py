"""Running a flow chart on its memory: a loop in C, or the same loop in Python with no compiler."""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Evaluator, Expr
from cartpole_mpc.solver.cache import load_library
from cartpole_mpc.solver.chart import START, Block, Chart, Move
from cartpole_mpc.solver.codegen import SIGNATURE, functions_source, pass_sources
from cartpole_mpc.solver.memory import Layout, Memory
from cartpole_mpc.solver.passes import Loop, Pass


class Machine:
    """A chart with its memory. `run()` gives 0 when the run is over, or else is to be called again.

    The `inputs` lie in one piece at the start of memory, after the number of the next block. The
    `results` and the `published` rows lie in one piece too. So each takes one copy.
    """

    def __init__(
        self,
        chart: Chart,
        steps: int,
        inputs: Sequence[Expr] = (),
        results: Sequence[Expr] = (),
        published: Sequence[Expr] = (),
        stride: int | None = None,
    ) -> None:
        self._chart = chart
        first = [chart.block, *inputs]
        shared = [*first, *_without(list(chart.variables.values()), [*first, *results]), *results]
        rows = [*published, *_without(chart.rows, published)]
        self.layout = layout = Layout(rows, shared, steps + 1, stride)
        passes = {b.action.name: b.action for b in chart.blocks if isinstance(b.action, Pass)}
        self._loops = {name: Loop(step, layout) for name, step in passes.items()}
        self._functions = {block.number: self._function(block) for block in chart.blocks}
        self.sources = [*pass_sources(self._loops.values(), layout), self._source()]
        self._library = load_library(*self.sources)

        self.memory = Memory(layout)
        self.memory.rows(chart.index)[:] = np.arange(layout.nodes)
        self.write({**chart.initial, "steps": steps})
        self.run = self._bind()

    def write(self, values: Mapping[str, ArrayLike]) -> None:
        for name, value in values.items():
            self.read(name)[:] = np.ravel(value)

    def read(self, name: str) -> Array:
        """A view of a variable, row by row."""
        return self.memory.values(self._chart.variables[name])

    def stock(self, shelves: Mapping[str, Array | int]) -> None:
        """Give shelves their records, or so many empty ones. Memory moves if its size changes."""
        data = self.memory.data
        pieces = [data[: self.layout.size]]
        for name, shelf in self._chart.shelves.items():
            size = sum(length for _, length in self.layout.runs(shelf.record))
            address, length = self.memory.values(shelf.address, shelf.length).astype(int)
            records = shelves.get(name, data[address : address + length * size])
            piece = np.zeros(records * size) if isinstance(records, int) else records.ravel()
            self.memory.values(shelf.address)[:] = sum(map(len, pieces))
            self.memory.values(shelf.length)[:] = len(piece) // size
            pieces.append(piece)
        if (spare := sum(map(len, pieces[1:]))) != len(data) - self.layout.size:
            self.memory = Memory(self.layout, spare)
            self.run = self._bind()
        self.memory.data[:] = np.concatenate(pieces)

    def work(self, name: str) -> int:
        """The operations of one pass."""
        return self._loops[name].work * self._loops[name].count(self.layout.nodes)

    def _function(self, block: Block) -> ca.Function | None:
        """Shared values -> the block's new values, and the next block. None if it needs none."""
        if not block.variables and isinstance(block.next, int):
            return None
        outputs = ca.densify(ca.vertcat(*block.values, ca.SX(block.next)))
        return ca.Function(f"block_{block.number}", [self.layout.shared.column], [outputs])

    def _bind(self) -> Callable[[], int]:
        if self._library is None:
            return self._interpreted()
        return partial(self._library["chart_run"], ctypes.c_void_p(self.memory.data.ctypes.data))

    def _place(self, variable: Expr) -> int:
        return self.layout.shared.places(variable)[0]

    # In Python.

    def _interpreted(self) -> Callable[[], int]:
        chart = self._chart
        m = self.memory.data
        passes = {name: loop.interpreted(self.memory) for name, loop in self._loops.items()}
        functions = {number: Evaluator(f) for number, f in self._functions.items() if f}
        places = [[self._place(each) for each in block.variables] for block in chart.blocks]
        resume, work, call_work = map(self._place, (chart.block, chart.work, chart.call_work))

        def run_block(block: Block) -> int:
            if isinstance(block.action, Pass):
                passes[block.action.name]()
                m[work] += self.work(block.action.name)
            elif block.action:
                self._move(block.action)
            if block.number not in functions:
                return block.next
            *m[places[block.number]], following = functions[block.number](self.memory.shared)
            return int(following)

        def run() -> int:
            block = int(m[resume])
            pause = (0 if block == START else m[work]) + m[call_work]
            while (block := run_block(chart.blocks[block])) != START and m[work] < pause:
                pass
            m[resume] = block
            return block

        return run

    def _move(self, move: Move) -> None:
        m = self.memory.data
        runs = self.layout.runs(move.shelf.record)
        address, _, place = self.memory.values(move.shelf.address, move.shelf.place).astype(int)
        record = m[address + place * sum(length for _, length in runs) :]
        for start, length in runs:
            if move.stores:
                record[:length] = m[start : start + length]
            else:
                m[start : start + length] = record[:length]
            record = record[length:]

    # In C.

    def _source(self) -> str:
        chart = self._chart
        return functions_source("chart", filter(None, self._functions.values())) + _DRIVER.format(
            passes="\n".join(SIGNATURE.format(name=name) + ";" for name in self._loops),
            outputs=max(len(block.variables) for block in chart.blocks) + 1,
            blocks="\n".join(map(self._case, chart.blocks)),
            steps=self._place(chart.steps),
            resume=self._place(chart.block),
            work=self._place(chart.work),
            call_work=self._place(chart.call_work),
        )

    def _case(self, block: Block) -> str:
        lines = [f"  case {block.number}:"]
        if isinstance(block.action, Pass):
            loop = self._loops[block.action.name]
            count = "nodes" if block.action.nodes == slice(None) else loop.count(self.layout.nodes)
            lines += [f"pass_{loop.name}(m + {self.layout.table_start}, m, nodes);"]
            lines += [f"m[{self._place(self._chart.work)}] += {loop.work} * {count};"]
        elif block.action:
            shelf, stores = block.action
            runs = self.layout.runs(shelf.record)
            size = sum(length for _, length in runs)
            address, place = (f"(long)m[{self._place(v)}]" for v in (shelf.address, shelf.place))
            lines += [f"record = m + {address} + {place} * {size};"]
            for start, length in runs:
                ends = f"record, m + {start}" if stores else f"m + {start}, record"
                lines += [f"memcpy({ends}, {length} * sizeof(real)); record += {length};"]
        if self._functions[block.number] is None:
            return " ".join([*lines, f"return {block.next};"])
        lines += [f"block_{block.number}(arg, res, 0, 0, 0);"]
        lines += [f"m[{self._place(each)}] = out[{i}];" for i, each in enumerate(block.variables)]
        return " ".join([*lines, f"return (int)out[{len(block.variables)}];"])


_DRIVER = """
#include <string.h>
{passes}

static int run_block(real* m, int block, long nodes) {{
  real out[{outputs}], *res[] = {{out}}, *record;
  const real* arg[] = {{m}};
  switch (block) {{
{blocks}
  }}
  return 0;
}}

__attribute__((flatten, visibility("default")))
int chart_run(real* m) {{
  const long nodes = (long)m[{steps}] + 1;
  int block = (int)m[{resume}];
  const real pause = (block ? m[{work}] : 0) + m[{call_work}];
  do block = run_block(m, block, nodes);
  while (block && m[{work}] < pause);
  m[{resume}] = block;
  return block;
}}
"""


def _without(blocks: Sequence[Expr], others: Sequence[Expr]) -> list[Expr]:
    return [block for block in blocks if not any(block is other for other in others)]
