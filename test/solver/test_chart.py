"""Each chart runs compiled and interpreted, and is held to the same steps in plain Python."""

import bisect
import math

import casadi as ca
import numpy as np
import pytest

from cartpole_mpc.solver.chart import Chart, Lookup, procedure
from cartpole_mpc.solver.compiled import CompiledChart
from cartpole_mpc.solver.machine import Machine
from cartpole_mpc.solver.passes import Carry, Pass


@pytest.fixture(autouse=True, params=["compiled", "interpreted"])
def compiler(request, monkeypatch):
    if request.param == "interpreted":
        monkeypatch.setenv("CC", "not-a-compiler")


class Collatz:
    def __init__(self):
        self.chart = chart = Chart()
        self.n, self.count = chart.variable("n"), chart.variable("count")
        chart.let(self.count, 0)
        with chart.repeat_while(self.n > 1):
            self.step()
            self.step()

    @procedure
    def step(self):
        chart = self.chart
        chart.leave_if(self.n == 1)
        chart.let(self.count, self.count + 1)
        with chart.when(self.n == 2 * ca.floor(self.n / 2)):
            chart.let(self.n, self.n / 2)
        with chart.otherwise():
            chart.let(self.n, 3 * self.n)
            chart.let(self.n, self.n + 1)


def test_branches_loops_and_procedures_run_as_they_are_written():
    machine = Machine(CompiledChart(Collatz().chart, 2))
    for n, steps in (1, 0), (2, 1), (6, 8), (27, 111):
        machine.write({"n": n})
        assert machine.run() == 0
        assert machine.read("count") == steps


def test_a_lookup_finds_the_first_later_record_as_its_shelf_grows_and_shrinks():
    chart = Chart()
    lookup = Lookup(chart, "table", chart.variable("key"), chart.variable("value"))
    chart.shelf("other", chart.variable("x"))
    lookup.load_first_after(chart.variable("sought"))
    machine = Machine(CompiledChart(chart, 2))
    rng = np.random.default_rng(0)
    for count in 5, 0, 100, 2:
        keys = np.append(np.sort(rng.normal(size=count)), math.inf)
        machine.stock("table", np.column_stack([keys, np.arange(count + 1)]))
        machine.stock("other", 7 - count % 3)
        for sought in [*rng.normal(size=10), *keys[:-1][:3]]:
            machine.write({"sought": sought})
            machine.run()
            assert machine.read("value") == bisect.bisect_right(keys, sought)


def test_a_run_pauses_after_so_much_work_and_goes_on_in_a_copy():
    chart = Chart()
    row, total, left = chart.row("row"), chart.variable("total"), chart.variable("left", initial=9)
    with chart.repeat_while(left > 0):
        chart.run(Pass("add", [(row, row + chart.index)], [Carry(total, total + row)]))
        chart.let(left, left - 1)
    compiled = CompiledChart(chart, 4, stride=5)
    machine = Machine(compiled)
    machine.write({"call_work": 2 * compiled.work("add")})
    pauses = 0
    while machine.run():
        pauses += 1
        memory = machine.memory.data
        machine = Machine(compiled)
        machine.memory.data[:] = memory
    assert pauses == 4
    assert machine.read("total") == 8 * sum(range(5))
