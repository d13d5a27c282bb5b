"""A flow chart with memory to run on: by the loop in C, or by the same loop in Python."""

import ctypes
from collections.abc import Callable, Mapping
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Evaluator
from cartpole_mpc.solver.cache import load_library
from cartpole_mpc.solver.chart import START, Block, Move
from cartpole_mpc.solver.compiled import CompiledChart
from cartpole_mpc.solver.memory import Memory
from cartpole_mpc.solver.passes import Pass


class Machine:
    def __init__(self, compiled: CompiledChart) -> None:
        self._compiled = compiled
        self._chart = chart = compiled.chart
        self._layout = layout = compiled.layout
        self.memory = Memory(layout)
        self.memory.rows(chart.index)[:] = np.arange(layout.nodes)
        self.write({**chart.initial, "steps": layout.nodes - 1})

    def write(self, values: Mapping[str, ArrayLike]) -> None:
        for name, value in values.items():
            self.read(name)[:] = np.ravel(value)

    def read(self, name: str) -> Array:
        """A view of a variable, row by row."""
        return self.memory.values(self._chart.variables[name])

    def stock(self, name: str, records: Array | int) -> None:
        """Give a shelf its records, or room for so many. If their number is new, memory moves."""
        shelf = self._chart.shelves[name]
        size = self._layout.length(shelf.record)
        count = records if isinstance(records, int) else len(records)
        address, length = self.memory.values(shelf.address, shelf.length).astype(int)
        if count != length:
            for other in self._chart.shelves.values():
                later = self.memory.values(other.address)
                later -= (later > address) * length * size
            kept = np.delete(self.memory.data, slice(address, address + length * size))
            address = len(kept)
            self.memory = Memory(self._layout, address + count * size - self._layout.size)
            self.memory.data[:address] = kept
            self.memory.values(shelf.address, shelf.length)[:] = address, count
            vars(self).pop("run", None)  # it was bound to the old memory
        if not isinstance(records, int):
            self.memory.data[address : address + count * size] = records.ravel()

    def compile(self) -> bool:
        """Now, and not in the first run. False if there is no compiler."""
        return self._library is not None

    def interpret(self) -> None:
        """Run with no compiler from now on."""
        self._library = None

    def load(self, data: Array) -> None:
        """Take the whole memory of another machine of this chart."""
        self.memory = Memory(self._layout, len(data) - self._layout.size)
        self.memory.data[:] = data
        vars(self).pop("run", None)

    @cached_property
    def _library(self) -> ctypes.CDLL | None:
        return load_library(*self._compiled.sources)

    @cached_property
    def run(self) -> Callable[[], int]:
        """It gives 0 when the run is over. Otherwise it has paused, and is to be called again."""
        if self._library is None:
            return self._interpreted()
        return partial(self._library["chart_run"], ctypes.c_void_p(self.memory.data.ctypes.data))

    def _interpreted(self) -> Callable[[], int]:
        compiled = self._compiled
        chart = self._chart
        m = self.memory.data
        passes = {name: loop.interpreted(self.memory) for name, loop in compiled.loops.items()}
        functions = list(map(Evaluator, compiled.functions))
        places = [list(map(compiled.place, block.variables)) for block in chart.blocks]
        resume, work, call_work = map(compiled.place, (chart.block, chart.work, chart.call_work))

        def run_block(block: Block) -> int:
            if isinstance(block.action, Pass):
                passes[block.action.name]()
                m[work] += compiled.work(block.action.name)
            elif block.action:
                self._move(block.action)
            out = functions[block.number](self.memory.shared)
            m[places[block.number]] = out[:-1]
            return int(out[-1])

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
        shelf = move.shelf
        address, _, place = self.memory.values(shelf.address, shelf.place).astype(int)
        record = m[address + place * self._layout.length(shelf.record) :]
        for start, length in self._layout.runs(shelf.record):
            if move.stores:
                record[:length] = m[start : start + length]
            else:
                m[start : start + length] = record[:length]
            record = record[length:]
