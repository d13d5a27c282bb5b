"""mrt.adapt in one process, with encoders only and the guard on."""

import copy
import math
import os
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from bench import Bench, faults
from helpers import cli_json, under

from cartpole_mpc import Controller, Mode, load_task
from cartpole_mpc.control.learning.learnt import learnable
from cartpole_mpc.control.mpc.optimizer import Optimizer
from cartpole_mpc.task.export import export
from cartpole_mpc.task.rig import Rig

KEYS = {"mrt.adapt": True, "mrt.guard": True, "mrt.rate": 100, "mpc.rate": 50}
KEYS |= {"plant.measure_velocity": False, "plant.joints.hinge.resolution": math.tau / 4096}
AT_THE_TOP = {"joints.hinge.initial_position": 0.0}
INERTIAL = ("cart.mass", "pole.mass", "pole.centre", "pole.inertia")


def learner(name, keys, wrong=()):
    """A bench, and what its controller believes at first."""
    bench = Bench(name, KEYS | keys, wrong)
    return bench, bench.controller.learnt


def learn(bench, until):
    bench.run(until, after_stop=0)
    return bench.controller.learnt


def assert_balances(bench):
    trace = bench.trace()
    assert trace.modes[-1] is Mode.TRACKING, trace.reason
    assert trace.tilt[-1] < 0.05


def assert_masses(bench, expected):
    for name in INERTIAL:
        assert bench.controller.learnt[name] == pytest.approx(expected[name], rel=0.15), name


def cached_files():
    return set(Path(os.environ["XDG_CACHE_HOME"]).rglob("*.so"))


@pytest.mark.parametrize("factor", [0.33, 1, 3])
def test_it_learns_the_cart_swings_up_and_does_not_trip_the_guard(factor):
    bench, stated = learner("dc_cart", {"plant.joints.slider.mass_scale": factor})
    bench.run(6)
    assert_balances(bench)
    ratio = {name: bench.controller.learnt[name] / stated[name] for name in INERTIAL}
    assert ratio["cart.mass"] == pytest.approx(factor, rel=0.15)
    # A pole's own mass hardly shows on a heavy cart. How it swings does.
    assert ratio["pole.mass"] == pytest.approx(1, rel=0.3)
    assert ratio["pole.centre"] == pytest.approx(1, rel=0.1)
    assert ratio["pole.inertia"] / ratio["pole.mass"] == pytest.approx(1, rel=0.1)


def test_it_learns_a_dead_band_and_then_stands_still():
    keys = {"joints.slider.dead_band": 0, "plant.joints.slider.dead_band": 1.5}
    keys |= {"joints.slider.friction": 0, "joints.slider.static_friction": 0}
    bench, _ = learner("dc_cart", keys)
    assert learn(bench, 5)["slider.dead_band"] == pytest.approx(1.5, rel=0.25)
    still = bench.run(8).since(5)
    assert_balances(bench)
    assert np.ptp(still.position[:, 0]) < 0.015
    assert still.tilt.max() < 0.02


def test_light_pushes_during_the_swings_teach_little():
    keys = under("plant", push_link="tip", push_force=[0.15, 0, 0], push_times=[1.5, 2.2, 2.9])
    bench, stated = learner("cartpole", keys)
    learnt = learn(bench, 4)
    pole_weight = 0.981  # N m, when it lies level
    assert learnt["hinge.damping"] + learnt["hinge.friction"] < 0.01 * pole_weight
    assert learnt["pole.centre"] == pytest.approx(stated["pole.centre"], rel=0.03)


def test_learning_compiles_nothing(tmp_path, monkeypatch):
    bench, _ = learner("cartpole", {"plant.joints.slider.mass_scale": 2, "plant.delay": 0.03})
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    learnt = learn(bench, 3)
    assert learnt["cart.mass"] == pytest.approx(4, rel=0.1)
    assert learnt["delay"] == pytest.approx(0.03, abs=0.011)
    assert not cached_files()


@pytest.fixture(scope="module")
def heavy_swing():
    """A task, and the readings from a second of a cart that is heavier than it states."""
    bench, _ = learner("dc_cart", {"plant.joints.slider.mass_scale": 2})
    trace = bench.run(1)
    return bench.controller.settings.task, list(zip(trace.time, trace.position, strict=True))


def test_a_copy_goes_on_identically_from_any_stage_of_learning(heavy_swing):
    task, readings = heavy_swing
    controllers = [Controller(task)]
    stated = controllers[0].learnt
    for k, (t, q) in enumerate(readings):
        if 30 <= k < 34:  # the steps from one sample to the next
            controllers.append(pickle.loads(pickle.dumps(copy.deepcopy(controllers[0]))))
        assert len({each.step(t, q).tobytes() for each in controllers}) == 1
    assert controllers[-1].learnt == controllers[0].learnt != stated


def test_no_rig_is_made_for_a_learnt_model_in_a_step(heavy_swing, monkeypatch):
    task, readings = heavy_swing
    controller = Controller(task)
    monkeypatch.delattr(Rig, "__init__")  # that takes longer than a step should
    for t, q in readings:
        controller.step(t, q)
    assert controller.theta.any()


def test_the_mpc_takes_up_a_learnt_model_in_a_step_with_no_update(heavy_swing, monkeypatch):
    task, readings = heavy_swing
    controller = Controller(task)
    taken, updated = [], []
    believe = Optimizer.believe
    monkeypatch.setattr(Optimizer, "believe", lambda *both: (taken.append(t), believe(*both)))
    for t, q in readings:
        last = controller.policy
        controller.step(t, q)
        updated += [t] * (controller.policy is not last)
    assert taken and updated and not set(taken) & set(updated)


def test_it_learns_when_each_step_brings_a_sample_and_an_update():
    keys = {"mrt.rate": 25, "mpc.rate": 25, "plant.joints.slider.mass_scale": 2}
    bench, _ = learner("cartpole", keys)
    assert learn(bench, 3)["cart.mass"] == pytest.approx(4, rel=0.1)


def test_a_cart_too_heavy_to_accelerate_much_is_learnt_from_the_first_swing():
    bench, _ = learner("cartpole", {"plant.joints.slider.mass_scale": 3})
    assert learn(bench, 1)["cart.mass"] > 4


def test_at_rest_nothing_drifts_and_a_steady_force_leaves_no_offset():
    keys = {"plant.joints.hinge.position_noise": 5e-4, "plant.joints.slider.steady_effort": 0.3}
    bench, stated = learner("cartpole", AT_THE_TOP | keys)
    assert learn(bench, 10) == stated
    assert_balances(bench)
    assert abs(bench.plant.q[0]) < 0.02


@pytest.mark.parametrize(("link", "force"), [("tip", 0.4), ("cart", 6.0)])
def test_a_push_is_no_change_of_mass_with_nothing_learnt(link, force):
    keys = under("plant", push_link=link, push_force=[force, 0, 0], push_times=[1.5])
    bench, stated = learner("cartpole", AT_THE_TOP | keys)
    bench.run(5)
    assert_balances(bench)
    assert_masses(bench, stated)


def test_a_push_is_no_change_of_mass_after_a_swing_up():
    keys = under("plant", push_link="tip", push_force=[0.1, 0, 0], push_times=[3.0, 3.7])
    bench, _ = learner("dc_cart", keys)
    before = learn(bench, 2.9)
    bench.run(6)
    assert_masses(bench, before)


@pytest.mark.parametrize("factor", [0.33, 1, 2.5])
@pytest.mark.parametrize("name", ["cartpole", "dc_cart"])
def test_a_reversed_motor_is_named_and_teaches_nothing(name, factor):
    bench, stated = learner(name, {"plant.joints.slider.mass_scale": factor}, [faults.Motor(-1)])
    assert learn(bench, 1) == stated
    assert "pushes the wrong way" in bench.controller.reason


def test_what_was_learnt_is_in_the_report_and_runs_as_a_task(tmp_path):
    keys = {"plant.joints.slider.mass_scale": 2}
    words = [word for key, value in (KEYS | keys).items() for word in ("--set", f"{key}={value}")]
    figures = cli_json("run", *words, "--duration", 2, "--out", tmp_path / "run")
    report = Path(figures["report"]).read_text()
    assert "<td>cart.mass</td><td>2</td>" in report
    assert re.findall('<tr class="changed"><td>(.*?)</td>', report) == ["cart.mass"]
    assert re.search(r"learnt that cart.mass is \S+ ± \S+ kg, not 2\. All", report)
    bench, stated = learner(figures["learnt"], {})
    assert stated["cart.mass"] == pytest.approx(4, rel=0.1)
    bench.run(1)
    assert bench.controller.mode is Mode.TRACKING


def test_a_task_that_was_learnt_on_hardware_runs_in_the_simulator(tmp_path):
    task = load_task("cartpole", KEYS | {"plant.backend": "external"})
    unknowns = learnable(task)
    export(tmp_path, task, task.model, unknowns.values(np.zeros(unknowns.size)))
    assert load_task(tmp_path / "task.yaml").plant.backend == "mujoco"
