"""Work is counted in operations, so these hold on a machine of any speed."""

import numpy as np
import pytest
from helpers import tilt

from cartpole_mpc import Target, load_task
from cartpole_mpc.control.mpc.formulation import formulate
from cartpole_mpc.control.mpc.objective import Objective
from cartpole_mpc.control.mpc.planner import UPDATE_WORK, Planner
from cartpole_mpc.control.mpc.progress import has_leapt
from cartpole_mpc.control.mrt.fallback import FALLEN
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.solver.ilqr import Ilqr


def planner_for(name, keys=None):
    settings = Settings.initial(load_task(name, keys))
    problem, user = formulate(settings.smoothed, "rk4", None)
    return Planner(problem, Objective(settings, {}, user))


def closed_loop(planner, x, start, end):
    """Yields the state after each update."""
    task = planner.objective.settings.task
    system = task.model.system(task.actuated)
    for k in range(round(start * 100), round(end * 100)):
        planner.update(k / 100, x.tolist(), None)
        _, _, inputs, _, _ = planner.solver.plan()
        x = system.step(x, inputs[0], 0.01)
        yield x


@pytest.fixture
def work(monkeypatch):
    """The operations of each update, by whichever solver."""
    counts = []
    update, forward, backward = Planner.update, Ilqr._forward_pass, Ilqr._backward_pass  # noqa: SLF001

    def counted(function, cost):
        def call(solver, *arguments):
            counts[-1] += getattr(solver, cost)
            return function(solver, *arguments)

        return call

    monkeypatch.setattr(Planner, "update", lambda *a: counts.append(0) or update(*a))
    monkeypatch.setattr(Ilqr, "_forward_pass", counted(forward, "rollout_work"))
    monkeypatch.setattr(Ilqr, "_backward_pass", counted(backward, "model_work"))
    return counts


def test_a_search_is_spread_over_updates_and_finds_the_new_target(work):
    planner = planner_for("double_cartpole")
    *_, x = closed_loop(planner, np.zeros(6), 0, 0.1)
    settings = planner.objective.settings.aimed(Target.set_point([0, 0, np.pi, 0, 0, 0]))
    planner.pursue(Objective(settings, {}, planner.objective.user_terms))
    *_, x = closed_loop(planner, x, 0.1, 8)
    assert tilt(x[1]) < 0.05 and tilt(x[2] - np.pi) < 0.05
    assert sum(each > UPDATE_WORK / 2 for each in work[1:]) > 3
    assert max(work[1:]) < 1.4 * UPDATE_WORK


def test_a_leap_gets_a_plan_that_swings_up_in_that_same_update(work):
    planner = planner_for("cartpole")
    list(closed_loop(planner, np.zeros(4), 0, 0.1))
    planner.update(0.1, [0.0, 3.0, 0.0, 2.0], None)
    _, states, *_ = planner.solver.plan()
    assert tilt(states[-1, 1]) < FALLEN
    assert abs(states[:, 0]).max() < 1
    assert work[-1] < 1.4 * UPDATE_WORK


def test_a_fast_move_that_the_plan_foresaw_is_no_leap(monkeypatch):
    recoveries = []
    monkeypatch.setattr(Planner, "_recover", lambda _, t: recoveries.append(t))
    planner = planner_for("cartpole", {"mpc.horizon": 0.5, "mpc.steps": 200, "mpc.iterations": 1})
    start = np.array([0.0, 0.0, 0.0, 100.0])
    planner.update(0.0, start.tolist(), None)
    foreseen = planner.solver.state_at(0.01)
    assert has_leapt(planner.objective.rig, foreseen, start.tolist(), 0.01)
    planner.update(0.01, foreseen, None)
    assert not recoveries
    planner.update(0.02, [0.0, 0.0, 0.0, 0.0], None)
    assert recoveries == [0.02]


def test_a_step_on_the_local_model_ends_where_it_would_leave_the_trust_region():
    planner = planner_for("cartpole")
    planner.update(0.0, [0.0] * 4, None)
    memory = planner.solver.workspace
    before = memory.x.copy()
    planner.solver.set_state([0.0, 0.02, 0.0, 0.0])
    memory.first_state[:] = memory.x0
    memory.radius[0] = 0.03
    memory.linearize()
    memory.backward()
    memory.linear_forward()
    moves = (abs(memory.x - before) / memory.size[:4, None]).max(axis=0)
    moved = np.count_nonzero(moves)
    assert 1 < moved < len(moves) / 2
    assert not moves[moved:].any()
    assert moves.max() <= 0.03


def test_the_usual_update_rolls_nothing_out_and_still_follows_the_dynamics(work):
    planner = planner_for("cartpole")
    task = planner.objective.settings.task
    system = task.model.system(task.actuated)
    for _ in closed_loop(planner, task.initial_state, 0, 3):
        times, states, inputs, _, _ = planner.solver.plan()
        for k in (0, 50):
            after = system.step(states[k], inputs[k], times[k + 1] - times[k])
            assert abs(after - states[k + 1]).max() < 0.01
    assert np.median(work) == planner.solver.model_work
