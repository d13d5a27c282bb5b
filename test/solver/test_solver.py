import math
import os
import signal
import subprocess
import sys

import casadi as ca
import numpy as np
import pytest
from helpers import ROOT, cartpole_step, write
from numpy.testing import assert_allclose
from planner_parts import optimizer, read, variables_in

from cartpole_mpc import Mpc, Status, Target, load_task
from cartpole_mpc.errors import RunError
from cartpole_mpc.solver.c_text import runtime
from cartpole_mpc.solver.cache import load_library
from cartpole_mpc.task.rig import Rig

SHORT = {
    "mpc.horizon": 2.0,
    "mpc.steps": 40,
    "joints.slider.position_weight": 3,
    "joints.hinge.position_weight": 4,
}
UPRIGHT = {"joints.hinge.initial_position": 0.0}
START = [0.2, 0.1, 0.0, 0.0]


def ipopt(task, policy, Q=None, R=None, Q_f=None, target=None, F=cartpole_step):
    """The optimum of the same problem, written out again, from a disturbed copy of our plan."""
    keys, times, n = list(task.joints.values()), policy.times, len(policy.times)
    Q = (
        np.diag([k.position_weight for k in keys] + [k.velocity_weight for k in keys])
        if Q is None
        else Q
    )
    if Q_f is None:
        Q_f = np.diag(
            [k.final_position_weight for k in keys] + [k.final_velocity_weight for k in keys]
        )
    driven = [k for k in keys if k.max_effort]
    R = np.diag([k.effort_weight for k in driven]) if R is None else R
    target = target or Target(
        [0], [[k.target_position for k in keys] + [0, 0]], [[0] * len(driven)]
    )
    opti, cost = ca.Opti(), 0
    X, U = opti.variable(4, n), opti.variable(len(driven), n - 1)
    opti.subject_to(X[:, 0] == policy.states[0])
    for k, t in enumerate(times):
        dx = X[:, k] - target.state_at(t)
        if k == n - 1 or np.isclose(target.events, t).any():
            cost += ca.bilin(Q_f, dx) / 2
        if k < n - 1:
            du = U[:, k] - [np.interp(t, target.times, u) for u in target.inputs.T]
            h = times[k + 1] - t
            cost += h * (ca.bilin(Q, dx) + ca.bilin(R, du)) / 2
            opti.subject_to(X[:, k + 1] == F(X[:, k], U[:, k], h))
    for i, k in enumerate(keys):
        opti.subject_to(opti.bounded(k.min_position, X[i, 1:], k.max_position))
        opti.subject_to(opti.bounded(k.min_velocity, X[2 + i, 1:], k.max_velocity))
    for i, k in enumerate(driven):
        opti.subject_to(opti.bounded(k.min_effort, U[i, :], k.max_effort))
    opti.minimize(cost)
    opti.set_initial(X, policy.states.T + 0.02)
    opti.set_initial(U, policy.inputs[:-1].T * 0.9)
    opti.solver("ipopt", {"print_time": False, "expand": True}, {"print_level": 0, "sb": "yes"})
    return opti.solve().value(cost)


class Bare:
    """The passes alone, on the numbers and the first plan of `mpc`."""

    def __init__(self, mpc):
        mpc.solve(0, mpc.task.initial_state)
        self._optimizer = optimizer(mpc)
        self._library = load_library(self._optimizer.program.files | runtime("computer.c"))
        self.v = variables_in(self._optimizer.memory, mpc)
        self.size = self._optimizer.numbers.parts.solver.size

    def run(self, *names, **values):
        for name, value in values.items():
            getattr(self.v, name)[...] = value
        given = self._optimizer.numbers.address, self._optimizer.memory.ctypes, len(self.v.t)
        for name in names:
            self._library[f"pass_{name}"](*given)

    def predicted(self, k, change):
        """The state after node k by the local model, if [x, u] there `change`."""
        v = self.v
        before = v.plan.x.copy(), v.plan.u.copy()
        self.run("linearize")
        v.local_model[:, 0] = v.local_model[:, k]
        v.plan.x[:, 0], v.plan.u[:, 0] = before[0][:, k], before[1][:, k]
        v.plan.K[:], v.k[:, 0] = 0.0, change[len(v.x0) :]
        self.run("linear_forward", x0=before[0][:, k] + change[: len(v.x0)], radius=math.inf)
        after = v.plan.x[:, 1].copy()
        v.plan.x[:], v.plan.u[:] = before
        return after

    def jacobian(self, k):
        """[A, B], as the compiled passes have them."""
        changes = np.eye(len(self.v.x0) + len(self.v.k))
        return np.array([self.predicted(k, d) - self.predicted(k, 0 * d) for d in changes]).T


def test_the_reference_problem_has_its_known_optimum():
    task = load_task("ocs2_cartpole")
    policy = Mpc(task).solve(0, task.initial_state)
    assert policy.status is Status.CONVERGED
    assert policy.cost == pytest.approx(4.68398, rel=1e-5)
    assert policy.cost == pytest.approx(ipopt(task, policy), rel=1e-4)
    assert_allclose(policy.times, np.linspace(0, 5, 101))
    assert (policy.states.shape, policy.inputs.shape, policy.gains.shape) == (
        (101, 4),
        (101, 1),
        (101, 1, 4),
    )


@pytest.mark.parametrize(
    ("key", "limit", "column"),
    [
        ("min_effort", -1.0, 4),
        ("max_effort", 4.0, 4),
        ("max_position", 0.4, 0),
        ("max_velocity", 0.4, 2),
    ],
)
def test_each_limit_is_active_and_matches_ipopt(key, limit, column):
    task = load_task("ocs2_cartpole", SHORT | {f"joints.slider.{key}": limit})
    policy = Mpc(task).solve(0, START)
    values = np.hstack([policy.states, policy.inputs])[:, column]
    assert (values.min() if limit < 0 else values.max()) == pytest.approx(limit, abs=2e-4)
    assert policy.status is Status.CONVERGED
    assert policy.cost == pytest.approx(ipopt(task, policy), rel=1e-3)


def test_a_swing_up_on_a_short_rail_matches_ipopt():
    task = load_task(
        "ocs2_cartpole", {"joints.slider.min_position": -0.2, "joints.slider.max_position": 0.2}
    )
    policy = Mpc(task).solve(0, task.initial_state)
    assert abs(policy.states[:, 0]).max() == pytest.approx(0.2, abs=1e-4)
    assert policy.cost == pytest.approx(ipopt(task, policy), rel=1e-3)


def test_full_matrices_moving_references_and_events_off_the_grid_match_ipopt():
    task, rng = load_task("ocs2_cartpole", SHORT), np.random.default_rng(0)
    Q, Q_f = (M @ M.T for M in rng.normal(size=(2, 4, 4)))
    target = Target(
        [0, 0.713, 1.537], rng.uniform(-0.2, 0.2, (3, 4)), [[0.5], [-1], [0]], [0.713, 1.537]
    )
    mpc = Mpc(task)
    mpc.set_weights(Q=Q, Q_f=Q_f)
    mpc.set_target(target)
    policy = mpc.solve(0, START)
    assert {0.713, 1.537} < set(policy.times)
    assert policy.cost == pytest.approx(ipopt(task, policy, Q, None, Q_f, target), rel=1e-3)


def test_two_coupled_actuators_match_ipopt():
    task = load_task(
        "ocs2_cartpole", SHORT | {"joints.hinge.max_effort": 0.2, "joints.slider.max_effort": 1}
    )
    rig = Rig.from_task(task)
    R = np.array([[0.1, 0.2], [0.2, 1.0]])
    mpc = Mpc(task)
    mpc.set_weights(R=R)
    policy = mpc.solve(0, [0.6, 0.2, 0, 0])
    assert_allclose(abs(policy.inputs).max(axis=0), [1, 0.2])
    expected = ipopt(
        task, policy, R=R, F=lambda x, u, h: rig.dynamics.step_function(x, u, rig.p, h)
    )
    assert policy.cost == pytest.approx(expected, rel=1e-3)


def test_warm_updates_reach_the_optimum_of_their_own_grid():
    task = load_task(
        "ocs2_cartpole", SHORT | {"joints.slider.max_velocity": 0.4, "mpc.iterations": 5}
    )
    mpc = Mpc(task)
    mpc.solve(0, START)
    for _ in range(200):
        policy = mpc.solve(0.07, [0.2, 0.09, 0.1, 0])
    assert (policy.times[0], policy.times[-1]) == pytest.approx((0.07, 2.07))
    assert policy.cost == pytest.approx(ipopt(task, policy), rel=1e-3)


def test_derivatives_match_finite_differences():
    task = load_task("cartpole", {"joints.slider.max_velocity": 0.5})
    bare = Bare(Mpc(task))
    for k in (0, 37, 99):
        z = np.append(bare.v.plan.x[:, k], bare.v.plan.u[:, k])
        after = [
            [cartpole_step(w[:4], w[4], 0.05).full().ravel() for w in (z + d, z - d)]
            for d in 1e-6 * np.eye(5)
        ]
        expected = np.array([(plus - minus) / 2e-6 for plus, minus in after]).T
        assert_allclose(bare.jacobian(k), expected, atol=1e-7)


def test_the_gain_and_the_expected_decrease_match_finite_differences():
    task = load_task("ocs2_cartpole", SHORT)
    mpc = Mpc(task)
    gain = mpc.solve(0, np.zeros(4)).gains[0, 0]
    for i, d in enumerate(1e-4 * np.eye(4)):
        mpc.reset()
        policy = mpc.solve(0, d)
        assert policy.inputs[0, 0] / 1e-4 == pytest.approx(gain[i], rel=1e-2)

    bare = Bare(Mpc(load_task("ocs2_cartpole", SHORT | UPRIGHT)))
    v = bare.v
    v.plan.u[:] += 0.1
    bare.run("forward", x0=0.01, alpha=0)
    v.plan.x[:], v.plan.u[:] = v.x_trial, v.u_trial
    bare.run("linearize", "add_up", "backward", "forward", alpha=1e-5)
    slope = (v.plan.totals.merit - v.trial.merit) / 1e-5
    assert slope == pytest.approx(2 * v.expected, rel=1e-3)


def test_a_step_on_the_local_model_ends_where_it_would_leave_the_trust_region():
    bare = Bare(Mpc(load_task("cartpole", UPRIGHT)))
    states = bare.v.plan.x
    before = states.copy()
    states[:, 0] = x0 = [0.0, 0.02, 0.0, 0.0]
    bare.run("linearize", "backward", "linear_forward", x0=x0, radius=0.03)
    moves = (abs(states - before) / bare.size[:4, None]).max(axis=0)
    moved = np.count_nonzero(moves)
    assert 1 < moved < len(moves) / 2
    assert not moves[moved:].any()
    assert moves.max() <= 0.03


def test_the_generated_sine_and_cosine_are_exact_to_rounding():
    bare = Bare(Mpc(load_task("pendulum", {"mpc.integrator": "euler"})))
    angles = np.random.default_rng(0).uniform(-1000, 1000, 81)
    v = bare.v
    v.h[:], v.plan.u[:] = 1.0, 0.0
    v.plan.x[0], v.plan.x[1] = angles, 0.0
    assert_allclose([bare.jacobian(k)[1, 0] for k in range(81)], 15 * np.cos(angles), 0, 1e-13)
    bare.run("forward", x0=[angles[0], 0], alpha=0)
    assert v.x_trial[1, 1] == pytest.approx(15 * math.sin(angles[0]), abs=1e-13)


def test_only_another_structure_recompiles(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    Mpc(load_task("pendulum"))
    libraries = set(tmp_path.rglob("*.so"))
    changes = {"max_effort": 3, "position_weight": 7, "target_position": 0.1, "max_velocity": 9}
    Mpc(load_task("pendulum", {f"joints.hinge.{leaf}": value for leaf, value in changes.items()}))
    assert libraries and set(tmp_path.rglob("*.so")) == libraries

    urdf = (ROOT / "urdf/pendulum.urdf").read_text()
    heavier = urdf.replace('<mass value="1"/>', '<mass value="1.3"/>')
    longer = urdf.replace('xyz="0 0 0.5"', 'xyz="0 0 0.7"')
    others = [{"model.gravity": 9}]
    others += [{"model.urdf": str(write(tmp_path / "heavier.urdf", heavier))}]
    others += [{"model.urdf": str(write(tmp_path / "longer.urdf", longer))}]
    plans = [Mpc(load_task("pendulum", keys)).solve(0, [0.1, 0]) for keys in [{}, *others]]
    assert len({plan.cost for plan in plans}) == 4  # each was solved with its own numbers
    assert libraries and set(tmp_path.rglob("*.so")) == libraries

    Mpc(load_task("cartpole"))
    assert len(list(tmp_path.rglob("*.so"))) == len(libraries) + 1


def test_the_cache_survives_a_race_a_kill_and_damage(tmp_path):
    script = "from cartpole_mpc import *; print(Mpc(load_task('pendulum')).solve(0, [3, 0]).cost)"

    def start(**extra):
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)} | extra
        return subprocess.Popen(
            [sys.executable, "-c", script], env=environment, stdout=subprocess.PIPE
        )

    killer = tmp_path / "cc"
    killer.write_text('#!/bin/sh\ncase "$*" in *-dM*) exec cc "$@";; esac\nkill -9 $PPID\n')
    killer.chmod(0o755)
    assert start(CC=str(killer)).wait() == -9
    costs = {process.communicate()[0] for process in [start() for _ in range(3)]}
    planner, riccati = tmp_path.rglob("*.so")
    for library in planner, riccati:
        library.write_bytes(library.read_bytes()[:3000])
    assert costs == {start().communicate()[0]} != {b""}


def test_a_cache_that_cannot_be_written_still_compiles(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert load_library({"a.c": "int seven(void) { return 7; }"}).seven() == 7


def test_a_failed_build_is_told_in_the_compilers_own_words():
    with pytest.raises(RunError, match=r"(?s)compiling failed.*no room for this"):
        load_library({"a.c": '#error "no room for this"'})


def test_with_no_compiler_it_says_how_to_get_one(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(RunError, match=r"no C compiler 'no-such-compiler'.*extra `compiler`"):
        Mpc("pendulum")


def test_ctrl_c_ends_a_long_solve_and_the_next_begins_afresh():
    mpc = Mpc(load_task("double_cartpole", {"mpc.guesses": 256, "mpc.steps": 128}))
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
        with pytest.raises(KeyboardInterrupt):
            mpc.solve(0, mpc.task.initial_state)
    finally:
        signal.signal(signal.SIGVTALRM, before)
    assert read(mpc, "search.tried") < 256 * 24
    assert mpc.solve(0, np.zeros(6)).status is Status.CONVERGED
