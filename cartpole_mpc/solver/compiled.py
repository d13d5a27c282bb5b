"""A flow chart as C: CasADi writes each block's equations, and a short loop goes between them."""

import re
from collections.abc import Sequence

import casadi as ca

from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.solver.chart import Block, Chart
from cartpole_mpc.solver.codegen import SIGNATURE, functions_source, pass_sources
from cartpole_mpc.solver.memory import Layout
from cartpole_mpc.solver.passes import Loop, Pass


class CompiledChart:
    """For a horizon of `steps` intervals. Many machines can share one.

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
        self.chart = chart
        first = [chart.block, *inputs]
        shared = [*first, *_without(list(chart.variables.values()), [*first, *results]), *results]
        rows = [*published, *_without(chart.rows, published)]
        self.layout = layout = Layout(rows, shared, steps + 1, stride)
        passes = {b.action.name: b.action for b in chart.blocks if isinstance(b.action, Pass)}
        self.loops = {name: Loop(step, layout) for name, step in passes.items()}
        # Each takes the shared values, and gives the block's new values and the next block.
        self.functions = [
            ca.Function(f"block_{block.number}", [layout.shared.column], [block.outputs])
            for block in chart.blocks
        ]
        self.sources = [*pass_sources(self.loops.values(), layout), self._source()]

    def work(self, name: str) -> int:
        """The operations of one pass."""
        return self.loops[name].work * self.loops[name].count(self.layout.nodes)

    def place(self, variable: Expr) -> int:
        return self.layout.shared.places(variable)[0]

    def _source(self) -> str:
        """The blocks are pasted into one function, which compiles three times as fast as many."""
        chart = self.chart
        source = functions_source("chart", self.functions)
        bodies = [body for body, _ in _FUNCTION.findall(source)]
        return _FUNCTION.sub("", source) + _DRIVER.format(
            passes="\n".join(SIGNATURE.format(name=name) + ";" for name in self.loops),
            outputs=max(len(block.variables) for block in chart.blocks) + 1,
            blocks="\n".join(self._case(*each) for each in zip(chart.blocks, bodies, strict=True)),
            steps=self.place(chart.steps),
            resume=self.place(chart.block),
            work=self.place(chart.work),
            call_work=self.place(chart.call_work),
        )

    def _case(self, block: Block, body: str) -> str:
        layout = self.layout
        lines = [f"case {block.number}: {{"]
        if isinstance(block.action, Pass):
            loop = self.loops[block.action.name]
            count = "nodes" if loop.nodes == slice(None) else loop.count(layout.nodes)
            lines += [f"pass_{loop.name}(m + {layout.table_start}, m, nodes);"]
            lines += [f"m[{self.place(self.chart.work)}] += {loop.work} * {count};"]
        elif block.action:
            shelf, stores = block.action
            address, place = (f"(long)m[{self.place(v)}]" for v in (shelf.address, shelf.place))
            lines += [f"real* record = m + {address} + {place} * {layout.length(shelf.record)};"]
            for start, length in layout.runs(shelf.record):
                ends = f"record, m + {start}" if stores else f"m + {start}, record"
                lines += [f"memcpy({ends}, {length} * sizeof(real)); record += {length};"]
        lines += [_OUTPUT.sub("out", _INPUT.sub(r"m\1", body))]
        lines += [f"m[{self.place(each)}] = out[{i}];" for i, each in enumerate(block.variables)]
        return "\n".join([*lines, f"return (int)out[{len(block.variables)}]; }}"])


# How CasADi writes a function with its exported twin, an input, and an output.
_FUNCTION = re.compile(r"^static int casadi_f\d+\(.*?{\n(.*?)  return 0;\n}(.*?^}\n)", re.M | re.S)
_INPUT = re.compile(r"arg\[0\]\? arg\[0\](\[\d+\]) : 0")
_OUTPUT = re.compile(r"if \(res\[0\]!=0\) res\[0\]")

_DRIVER = """
#include <string.h>
{passes}

static int run_block(real* m, int block, long nodes) {{
  real out[{outputs}];
  switch (block) {{
{blocks}
  }}
  return 0;
}}

__attribute__((visibility("default")))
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
