import numpy as np
import pytest
from helpers import simulate
from numpy.testing import assert_allclose, assert_array_equal

from cartpole_mpc import load_task
from cartpole_mpc.simulation.simulator import Simulator


def states(overrides, steps=200, effort=1.0):
    simulator = Simulator(load_task("cartpole", overrides))
    return np.array(
        [simulator.step(np.array([effort])) or simulator.plant.state for _ in range(steps)]
    )


def test_mujoco_and_the_dummy_agree_under_the_same_faults():
    faults = {"delay": 0.02, "mass_error": 0.2, "push_times": [0.1], "push_force": [0.5, 0, 0.2]}
    faults |= {"joints.slider.steady_effort": 0.3, "joints.hinge.extra_damping": 0.01}
    plant = {f"plant.{key}": value for key, value in faults.items()}
    # They hold a push differently over a step: in the world's axes, or as joint efforts.
    assert_allclose(states(plant), states(plant | {"plant.backend": "dummy"}), atol=1e-3)
    assert abs(states(plant) - states({})).max() > 0.1


def test_delay_and_mass_act_as_stated():
    moved = states({"plant.delay": 0.03, "joints.hinge.initial_position": 0})[:, 2] != 0
    assert moved.argmax() == 12
    heavy = {f"plant.joints.{joint}.mass_scale": 2 for joint in ("slider", "hinge")}
    assert_allclose(states(heavy, effort=2.0), states({}), atol=1e-12)


@pytest.mark.parametrize("backend", ["mujoco", "dummy"])
def test_end_stops_and_friction_hold_the_cart(backend):
    plant = {"plant.backend": backend}
    assert states(plant | {"plant.end_stops": True}, 800, 5.0)[:, 0].max() < 1.02
    assert states(plant, 800, 5.0)[-1, 0] > 2
    assert abs(states(plant | {"plant.joints.slider.extra_friction": 2})[-1, 0]) < 0.005


def test_measurements_are_counted_noisy_and_seeded():
    def measured(seed):
        keys = {
            "plant.joints.slider.resolution": 0.01,
            "plant.joints.hinge.position_noise": 0.1,
            "plant.seed": seed,
        }
        simulator = Simulator(load_task("cartpole", keys | {"plant.measure_velocity": False}))
        assert simulator.measurement.velocity is None
        return np.array(
            [simulator.step(np.ones(1)) or simulator.measurement.position for _ in range(400)]
        )

    q = measured(1)
    assert_allclose(q[:, 0], q[:, 0].round(2), atol=1e-12)
    assert np.diff(q[:, 1]).std() == pytest.approx(0.1 * 2**0.5, rel=0.15)
    assert_array_equal(q, measured(1))
    assert (q != measured(2)).any()


def test_the_dummy_runs_the_stochastic_system():
    noisy = {"plant.backend": "dummy", "plant.process_noise": 0.2}
    assert np.diff(states(noisy, 1000, 0.0)[:, 2]).std() == pytest.approx(0.2 / 20, rel=0.1)


def test_wrenches_match_inverse_dynamics_and_leave_the_physics_alone():
    keys = {"plant.wrench_sensors": ["slider", "hinge"]}
    task = load_task("cartpole", keys | {"joints.hinge.initial_position": 1})
    simulator = Simulator(task)
    for _ in range(200):
        simulator.step(np.array([1.0]))
        on_cart, on_pole = simulator.plant.wrenches()
    assert_array_equal(simulator.plant.state, states({"joints.hinge.initial_position": 1})[-1])
    (q, v), model = simulator.plant.state.reshape(2, 2), task.model
    a = model.forward_dynamics(q, v, [1, 0])
    assert_allclose([on_cart[0], on_pole[4]], model.inverse_dynamics(q, v, a), atol=1e-9)
    along_pole = 0.2 * (a[0] * np.sin(q[1]) - 0.5 * v[1] ** 2 + 9.81 * np.cos(q[1]))
    assert on_pole[2] == pytest.approx(along_pole, abs=1e-9)


@pytest.mark.parametrize("backend", ["mujoco", "dummy"])
def test_a_blow_up_ends_the_run_and_is_reported(backend):
    verdict, steps = simulate(
        "cartpole", {"plant.backend": backend, "plant.joints.hinge.steady_effort": 1e6}, 1
    )
    assert "blew up" in verdict.fault
    assert verdict.failed
    assert len(steps) < 400


def test_a_rig_with_counts_measures_no_velocity_unless_it_is_told_to():
    counts = {"joints.hinge.counts": 2400}
    assert Simulator(load_task("cartpole", counts)).measurement.velocity is None
    told = counts | {"plant.measure_velocity": True}
    assert Simulator(load_task("cartpole", told)).measurement.velocity is not None
    assert "plant.measure_velocity" not in load_task("cartpole").stated()
