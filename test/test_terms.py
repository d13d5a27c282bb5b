"""Costs and limits of the user's own, against IPOPT, in closed loop, and when they are wrong."""

import math
import runpy
import sys

import casadi as ca
import numpy as np
import pytest
from helpers import ROOT, UPRIGHT, cartpole_step, cli, cli_json, executable, write
from numpy.testing import assert_allclose

from cartpole_mpc import Controller, Cost, InputError, Limit, Mpc, Status, load_task
from cartpole_mpc.control.mpc.terms import load_terms
from cartpole_mpc.simulation.loop import Loop

WALL = ROOT / "examples/wall.py"
CRANE = ROOT / "examples/crane.py"
SHORT = {"mpc.horizon": 2.0, "mpc.steps": 40, "mpc.limit_margin": 0.0}
START = [-0.5, 0.03, 0.0, 0.0]
NOW = 1.0  # not 0, so that the plant's time differs from the time since the plan began
MATRIX = [[30.0, 6.0], [6.0, 4.0]]


def solve(terms, **keys):
    return Mpc(load_task("cartpole", SHORT | keys), terms).solve(NOW, START)


def tip(x):
    """Its x and z, in closed form."""
    return ca.vertcat(x[0] + ca.sin(x[1]), ca.cos(x[1]))


def ipopt(policy, running=None, slack=None):
    """The optimum of the bundled cart-pole's problem, from a disturbed copy of our plan.

    `running(t, x, u)` is added to the running cost, and `slack(t, x, u)` may not be negative.
    """
    Q = np.diag([2.0, 10.0, 0.1, 0.1])
    R = 0.1
    Q_f = np.diag([50.0, 100.0, 10.0, 10.0])
    steps = len(policy.times) - 1
    h = (policy.times[-1] - policy.times[0]) / steps
    opti = ca.Opti()
    X = opti.variable(4, steps + 1)
    U = opti.variable(steps)
    x = ca.SX.sym("x", 4)
    u = ca.SX.sym("u")
    step = ca.Function("step", [x, u], [cartpole_step(x, u, h)])

    cost = ca.bilin(Q_f, X[:, -1]) / 2
    for k, t in enumerate(policy.times[:-1]):
        cost += h * (ca.bilin(Q, X[:, k]) + R * U[k] ** 2) / 2
        if running:
            cost += h * running(t, X[:, k], U[k])
        opti.subject_to(X[:, k + 1] == step(X[:, k], U[k]))
    for k, t in enumerate(policy.times if slack else ()):
        for row in slack(t, X[:, k], U[min(k, steps - 1)]):
            if k < steps or not ca.depends_on(row, U):  # the last node has no command
                opti.subject_to(row >= 0)
    opti.subject_to(X[:, 0] == policy.states[0])
    opti.subject_to(opti.bounded(-1, X[0, :], 1))
    opti.subject_to(opti.bounded(-5, U, 5))
    opti.minimize(cost)
    opti.set_initial(X, policy.states.T + 0.02)
    opti.set_initial(U, policy.inputs[:-1] * 0.9)
    opti.solver("ipopt", {"print_time": False}, {"print_level": 0, "sb": "yes"})
    return opti.solve().value(cost)


def assert_optimal(policy, running=None, slack=None):
    optimum = ipopt(policy, running, slack)
    print(f"gap to IPOPT: {policy.cost / optimum - 1:+.1e}")
    assert policy.status is Status.CONVERGED
    assert policy.cost == pytest.approx(optimum, rel=1e-3)


@pytest.fixture(scope="module")
def plain_cost():
    return solve(None).cost


# Each is the term, and the same cost written out.
COSTS = {
    "state, scalar weight": (
        lambda s: Cost(s.v, weight=3.0),
        lambda t, x, u: 3 * (x[2] ** 2 + x[3] ** 2) / 2,
    ),
    "command": (
        lambda s: Cost(s.u[0] - 1, weight=0.5),
        lambda t, x, u: 0.5 * (u - 1) ** 2 / 2,
    ),
    "link position, vector weight": (
        lambda s: Cost(s.position("tip") - [0.3, 0.0, 0.8], weight=[20.0, 0.0, 5.0]),
        lambda t, x, u: (20 * (tip(x)[0] - 0.3) ** 2 + 5 * (tip(x)[1] - 0.8) ** 2) / 2,
    ),
    "time in the residual and the weight": (
        lambda s: Cost(s.q[0] - 0.3 * ca.sin(2 * s.t), weight=10 * s.t),
        lambda t, x, u: 10 * t * (x[0] - 0.3 * math.sin(2 * t)) ** 2 / 2,
    ),
    "matrix weight": (
        lambda s: Cost([s.q[0], s.v[0] * s.u[0]], weight=MATRIX),
        lambda t, x, u: (30 * x[0] ** 2 + 12 * x[0] * x[2] * u + 4 * (x[2] * u) ** 2) / 2,
    ),
}
# Each is the term, and what must not be negative.
LIMITS = {
    "upper": (
        lambda s: Limit(s.v[0], upper=0.33),
        lambda t, x, u: [0.33 - x[2]],
    ),
    "lower": (
        lambda s: Limit(s.q[1], lower=-0.03),
        lambda t, x, u: [x[1] + 0.03],
    ),
    "two-sided": (
        lambda s: Limit(s.v[1], lower=-0.08, upper=0.08),
        lambda t, x, u: [x[3] + 0.08, 0.08 - x[3]],
    ),
    "link position": (
        lambda s: Limit(s.position("tip")[0], upper=-0.2),
        lambda t, x, u: [-0.2 - tip(x)[0]],
    ),
    "time-varying": (
        lambda s: Limit(s.q[0], upper=-0.6 + 0.15 * s.t),
        lambda t, x, u: [-0.6 + 0.15 * t - x[0]],
    ),
    "command": (
        lambda s: Limit(s.u[0], lower=-0.8),
        lambda t, x, u: [u + 0.8],
    ),
    "power": (
        lambda s: Limit(s.u[0] * s.v[0], lower=-0.2, upper=0.2),
        lambda t, x, u: [u * x[2] + 0.2, 0.2 - u * x[2]],
    ),
    "vector": (
        lambda s: Limit(s.v, lower=[-math.inf, -0.08], upper=[0.35, math.inf]),
        lambda t, x, u: [0.35 - x[2], x[3] + 0.08],
    ),
}


@pytest.mark.parametrize("kind", COSTS)
def test_each_kind_of_cost_matches_ipopt(kind, plain_cost):
    term, running = COSTS[kind]
    policy = solve(lambda s: [term(s)])
    assert policy.cost > 1.05 * plain_cost
    assert_optimal(policy, running=running)


@pytest.mark.parametrize("kind", LIMITS)
def test_each_kind_of_limit_is_active_and_matches_ipopt(kind, plain_cost):
    term, slack = LIMITS[kind]
    policy = solve(lambda s: [term(s)])
    nodes = zip(policy.times, policy.states, policy.inputs[:, 0], strict=True)
    least = np.min([[float(row) for row in slack(*node)] for node in nodes], axis=0)
    assert_allclose(least, 0, atol=1e-3)
    assert policy.cost > 1.005 * plain_cost
    assert_optimal(policy, slack=slack)


def test_a_round_obstacle_which_is_not_convex_matches_ipopt():
    """A disc hangs in the tip's way."""
    task = load_task("cartpole", SHORT)
    centre = [0.0, 1.1]

    def terms(s):
        return [Limit(ca.sumsqr(s.position("tip")[[0, 2]] - centre), lower=0.12**2)]

    policy = Mpc(task, terms).solve(0, START)
    distances = [float(ca.norm_2(tip(x) - centre)) for x in policy.states]
    assert min(distances) == pytest.approx(0.12, abs=1e-3)
    assert_optimal(policy, slack=lambda t, x, u: [ca.sumsqr(tip(x) - centre) - 0.12**2])


@pytest.mark.parametrize("goal", [0.8, 0.95])
def test_a_standing_pole_is_not_dropped_when_its_target_is_behind_a_wall(goal):
    task = load_task("cartpole", UPRIGHT | {"joints.slider.target_position": goal})
    policy = Mpc(task, load_terms(WALL)).solve(0, task.initial_state)
    assert abs(policy.states[:, 1]).max() < 0.3


def tunable(s):
    return [
        Cost(s.v[1], weight=s.parameter("calm", 1.0), name="calm"),
        Limit(s.position("tip")[0], lower=-2.0, upper=s.parameter("wall", -0.2), name="wall"),
    ]


def test_a_limit_that_cannot_be_met_is_reported_with_its_size():
    """The tip of a pole of 1 m is never 1.25 m up."""
    task = load_task("cartpole", SHORT)
    policy = Mpc(task, lambda s: [Limit(s.position("tip")[2], lower=1.25)]).solve(0, np.zeros(4))
    assert policy.status is Status.LIMITS_VIOLATED
    assert policy.violation == pytest.approx(0.25, abs=1e-6)
    assert policy.message.endswith("by 0.25")


def test_multipliers_are_extra_columns_that_are_zero_where_the_limit_is_slack():
    policy = solve(tunable)
    assert policy.multipliers.shape[1] == solve(None).multipliers.shape[1] + 1
    slack = -0.2 - policy.states[:, 0] - np.sin(policy.states[:, 1])
    assert policy.multipliers[:, -1].max() > 0
    assert not policy.multipliers[slack > 0.01, -1].any()


def test_live_tuning_moves_the_optimum_and_compiles_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))  # other workers add to the shared one
    mpc = Mpc(load_task("cartpole", SHORT), tunable)
    before = mpc.solve(NOW, START).cost
    libraries = set(tmp_path.rglob("*.so"))
    changes = {"terms.wall": -0.3, "terms.calm": 20.0}
    mpc.tune(changes)
    updates = [mpc.solve(NOW, START) for _ in range(100)]
    assert updates[-1].cost > 1.1 * before
    assert_optimal(
        updates[-1],
        running=lambda t, x, u: 20 * x[3] ** 2 / 2,
        slack=lambda t, x, u: [-0.3 - tip(x)[0]],
    )
    assert solve(tunable, **changes).cost == pytest.approx(updates[-1].cost, rel=1e-3)
    assert libraries and set(tmp_path.rglob("*.so")) == libraries


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"terms.wal": 0}, "Did you mean 'terms.wall'"),
        ({"terms.wall": math.nan}, "terms.wall must be a finite number"),
        ({"terms.wall": -3}, r"term 2 \(Limit 'wall'\): its lower bound is above"),
        ({"terms.calm": -1}, r"term 1 \(Cost 'calm'\): its weight cannot be negative"),
    ],
)
def test_bad_tuning_is_refused_and_changes_nothing(changes, message):
    mpc = Mpc(load_task("cartpole", SHORT), tunable)
    with pytest.raises(InputError, match=message):
        mpc.tune(changes)
    assert mpc.solve(NOW, START).cost == solve(tunable).cost


def closed_loop(task, file, duration):
    """The verdict, and the positions at each measurement, with MuJoCo as the plant."""
    assert task.plant.backend == "mujoco"
    loop = Loop(task, Controller(task, load_terms(file)))
    return loop.verdict, np.array([step.measurement.position for step in loop.steps(duration)])


@pytest.mark.parametrize("wall", [0.3, 0.5])
def test_the_pole_swings_up_beside_the_wall(wall):
    verdict, q = closed_loop(load_task("cartpole", {"terms.wall": wall}), WALL, 8)
    reach = (q[:, 0] + np.sin(q[:, 1])).max()
    assert verdict.settled
    assert reach == pytest.approx(wall - 0.02, abs=0.01)


def test_the_crane_goes_round_the_pillar_and_arrives_without_sway():
    task = load_task(CRANE.with_suffix(".yaml"))
    _, q = closed_loop(task, CRANE, 7.5)
    sway = np.column_stack([np.sin(q[:, 2]) * np.cos(q[:, 3]), np.sin(q[:, 3])])
    load = q[:, :2] + sway
    assert np.linalg.norm(load - [0, -0.1], axis=1).min() == pytest.approx(0.4, abs=0.002)
    assert_allclose(load[-1], [1, 0], atol=0.005)
    assert abs(sway).max() < 0.052
    assert np.linalg.norm(sway[-400:], axis=1).max() < 0.002


@pytest.mark.parametrize("example", [WALL, CRANE], ids=lambda path: path.stem)
def test_an_example_draws_its_picture(example, tmp_path, monkeypatch):
    picture = tmp_path / "picture.html"
    monkeypatch.setattr(sys, "argv", [str(example), str(picture)])
    runpy.run_path(str(example), run_name="__main__")
    assert '"text":"x (m)"' in picture.read_text()


BAD_TERMS = {
    "no bound": (lambda s: Limit(s.q[0], name="x"), "it needs a bound"),
    "a comparison": (lambda s: Limit(s.q[0] < 1, name="x"), "a comparison"),
    "a constant": (lambda s: Cost(s.t, name="x"), "depends on none of"),
    "empty": (lambda s: Cost([], name="x"), "depends on none of"),
    "text": (lambda s: Cost("s.q", name="x"), "must be numbers or an expression"),
    "None": (lambda s: Cost(None, name="x"), "must be numbers or an expression"),
    "MX": (lambda s: Cost(ca.MX.sym("y"), name="x"), "must be numbers or an expression"),
    "a stray symbol": (lambda s: Cost(s.q - ca.SX.sym("y"), name="x"), "symbol 'y' of its own"),
    "math": (lambda s: Cost(math.sin(s.q[1]), name="x"), "casadi.sin"),
    "too many weights": (lambda s: Cost(s.q, [1, 2, 3], "x"), "2 entries, but 3 weights"),
    "weights in a row": (lambda s: Cost(s.q, [1, 0, 0, 1], "x"), "2 entries, but 4 weights"),
    "ragged weights": (lambda s: Cost(s.q, [[1, 0], [1]], "x"), "must be numbers"),
    "negative weight": (lambda s: Cost(s.q, -1, "x"), "cannot be negative"),
    "later negative": (lambda s: Cost(s.q, 1 - s.t, "x"), "cannot be negative"),
    "indefinite weight": (lambda s: Cost(s.q, [[1, 2], [2, 1]], "x"), "cannot be negative"),
    "infinite weight": (lambda s: Cost(s.q, math.inf, "x"), "its weight is not finite"),
    "moving weight": (lambda s: Cost(s.q, s.v[0] ** 2, "x"), "not on the motion"),
    "moving bound": (lambda s: Limit(s.q[0], s.q[1], name="x"), "not on the motion"),
    "too many bounds": (lambda s: Limit(s.q, [0, 0, 0], name="x"), "2 entries, but 3 bounds"),
    "crossed bounds": (lambda s: Limit(s.q[0], 1, -1, "x"), "lower bound is above"),
    "NaN bound": (lambda s: Limit(s.q[0], math.nan, name="x"), "its lower bound is NaN"),
    "not smooth": (lambda s: Limit(ca.norm_2(s.v), upper=1, name="x"), "use its square"),
}


@pytest.mark.parametrize("kind", BAD_TERMS)
def test_a_bad_term_is_named(kind):
    term, message = BAD_TERMS[kind]
    with pytest.raises(InputError, match=rf"^term 2 \((Cost|Limit) 'x'\): .*{message}"):
        Controller("cartpole", terms=lambda s: [Cost(s.v), term(s)])


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ([Cost(1)], "must be a function"),
        ("terms.py", "must be a function"),
        (lambda s: None, "must return a list"),
        (lambda s: s.q, "must return a list"),
        (lambda s: [s.q[0] <= 1], "term 1 must be a Cost or a Limit"),
        (lambda s: [Cost(s.position("tipp"))], r"test_terms.py, line \d+: .*Did you mean 'tip'"),
        (lambda s: [Cost(s.x)], r"line \d+: .*Known: t, q, v, u, position, parameter\.$"),
        (lambda s: [Cost(s.q[2])], r"line \d+: .*[Oo]ut of bounds[^/]*$"),
        (lambda s: [Cost(max(s.q[0], 0))], r"line \d+: .*casadi.if_else"),
        (lambda s: [Cost(s.q, s.parameter("a b", 1))], "a parameter's name"),
        (lambda s: [Cost(s.q, s.parameter("a", "big"))], "the default of 'a'"),
        (lambda s: [Cost(s.parameter("a", 1) * s.q, s.parameter("a", 2))], "different defaults"),
    ],
)
def test_a_bad_function_is_explained(terms, message):
    with pytest.raises(InputError, match=message):
        Mpc("cartpole", terms)


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("solve", None, "no such file"),
        ("solve", "def terms(s:\n", "SyntaxError"),
        ("run", "\nimport no_such_module\n", "line 2: ModuleNotFoundError"),
        ("run", "costs = []\n", "must define a function terms(s)"),
        ("up", "from cartpole_mpc import *\nterms = lambda s: [Limit(s.q)]\n", "term 1 (Limit)"),
        ("sweep", "def terms(s):\n    return [s.q @ s.v]\n", "mine.py, line 2"),
    ],
)
def test_a_bad_file_gets_one_line_and_status_2(command, text, message, tmp_path):
    file = tmp_path / "mine.py"
    if text is not None:
        write(file, text)
    options = ["--out", tmp_path / "out"] if command == "sweep" else []
    (line,) = cli(command, "--terms", file, *options, status=2).stderr.splitlines()
    assert message in line


def test_the_command_line_takes_terms_and_sets_their_parameters():
    plan = cli_json("solve", "--terms", WALL, "--set", "terms.wall=0.4")
    reach = max(float(tip(x)[0]) for x in plan["states"])
    assert reach == pytest.approx(0.38, abs=1e-3)


def test_a_task_file_or_a_recording_never_runs_a_file(tmp_path):
    mark = tmp_path / "ran"
    file = write(tmp_path / "terms.py", f"open({str(mark)!r}, 'w').close()\n{WALL.read_text()}")
    folder = tmp_path / "run"
    cli("run", "--terms", file, "--set", "terms.wall=0.6", "--duration", 0.1, "--out", folder)
    mark.unlink()

    write(folder / "terms.py", file.read_text())
    cli("report", folder, cwd=folder)
    again = cli("solve", folder / "task.yaml", cwd=folder)
    assert "terms.wall does nothing" in again.stderr
    bundled = (ROOT / "config/cartpole.yaml").read_text()
    for line in (f"terms: {file}", f"terms: {{file: {file}}}"):
        with pytest.raises(InputError, match="terms"):
            Mpc(write(tmp_path / "task.yaml", f"{bundled}    {line}\n"))
    assert not mark.exists()


def test_the_node_takes_terms_whose_parameter_is_live(rig):
    """The cart's target is behind the wall, so the pole balances where the wall is."""
    keys = UPRIGHT | {"joints.slider.target_position": 0.8, "plant.lockstep": True}
    arguments = [part for key, value in keys.items() for part in ("-p", f"{key}:={value}")]
    rig.start("simulator_node", "mrt_node", keys=keys)
    rig.spawn("mpc_node", [executable("mpc_node"), "--terms", WALL, "--ros-args", *arguments])
    rig.await_cart(0.48)
    assert rig.get("terms.wall") == 0.5
    assert max(float(tip(state.position)[0]) for state in rig.states) < 0.5

    assert rig.set("terms.wall", 0.7).successful
    rig.await_cart(0.68)
    assert not rig.set("terms.wall", math.nan).successful
    assert rig.get("terms.wall") == 0.7
    rig.assert_safe()
