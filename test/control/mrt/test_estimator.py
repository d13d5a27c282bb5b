import math

import numpy as np
import pytest
from helpers import UPRIGHT, drive
from numpy.testing import assert_allclose, assert_array_equal

from cartpole_mpc import Controller, load_task
from cartpole_mpc.control.mrt.core import Core
from cartpole_mpc.control.mrt.encoders import MAX_MISSED
from cartpole_mpc.control.mrt.mrt import Mrt
from cartpole_mpc.control.mrt.numbers import numbers_of
from cartpole_mpc.control.settings import Settings

PERIOD = 0.0025


def watch(seconds, disturbance=lambda t: (0, 0), measure=lambda k, x: x[:2], keys=None):
    """Shake an exact cart-pole. Gives its states, their estimates and the disturbance's."""
    task = load_task("cartpole", {"mrt.estimator": True, "mpc.rate": 1 / PERIOD} | (keys or {}))
    mrt = Mrt(task)
    plant = task.model.system()
    x = np.array([0, 3.0, 0.2, 0.5])
    rows = []
    for k in range(round(seconds / PERIOD)):
        t = k * PERIOD
        reading = measure(k, x)
        observation = mrt.observe(t, reading[:2], reading[2:] if len(reading) > 2 else None)
        rows.append((x, mrt.estimate, observation.disturbance))
        force = math.cos(5 * t)
        mrt.shadow(np.array([force]), None)
        x = plant.step(x, np.add([force, 0], disturbance(t)), PERIOD)
    return tuple(map(np.array, zip(*rows, strict=True)))


def test_velocities_are_found_from_positions():
    states, estimates, disturbances = watch(1)
    assert_allclose(estimates[0], [*states[0, :2], 0, 0], atol=1e-12)
    assert_allclose(estimates[100:], states[100:], atol=2e-3)
    assert abs(disturbances[-1]).max() < 0.01


@pytest.mark.parametrize("measured", [2, 4], ids=["positions", "positions and velocities"])
def test_a_steady_force_is_found(measured):
    states, estimates, disturbances = watch(8, lambda t: (0.4, 0), lambda k, x: x[:measured])
    assert_allclose(disturbances[-1], [0.4, 0], atol=0.02)
    assert_allclose(estimates[-1], states[-1], atol=2e-3)


def test_a_hard_push_is_followed_and_not_taken_for_a_zero():
    states, estimates, _ = watch(1.5, lambda t: (0, 1.5 * (0.5 < t < 0.6)))
    assert_allclose(estimates[:, :2], states[:, :2], atol=0.02)
    assert_allclose(estimates[300:, 2:], states[300:, 2:], atol=0.05)


def test_it_is_far_quieter_than_a_difference_of_positions():
    noise = np.random.default_rng(0).normal(0, 1e-3, (400, 2))
    keys = {f"joints.{joint}.encoder_noise": 1e-3 for joint in ("slider", "hinge")}
    states, estimates, _ = watch(1, measure=lambda k, x: x[:2] + noise[k], keys=keys)
    differenced = np.diff(noise, axis=0).std() / PERIOD
    assert abs(estimates - states)[200:, 2:].max() < differenced / 5


def test_a_few_impossible_readings_are_passed_over():
    def measure(k, x):
        return x[:2] + (200 <= k < 200 + MAX_MISSED)

    states, estimates, _ = watch(1, measure=measure)
    assert_allclose(estimates[100:], states[100:], atol=2e-3)


def test_a_jump_that_lasts_is_believed():
    jump = np.array([1.0, 0, 0, 0])
    states, estimates, _ = watch(1, measure=lambda k, x: (x + jump * (k >= 200))[:2])
    after = slice(200 + MAX_MISSED, None)
    assert_allclose(estimates[after, :2], (states + jump)[after, :2], atol=2e-3)
    assert_allclose(estimates[-1], states[-1] + jump, atol=2e-3)


@pytest.mark.parametrize("glitch", [[1, 0], [0, 1], [0, 3]])
def test_one_wild_encoder_reading_is_passed_over(glitch):
    task = load_task("cartpole", UPRIGHT)
    positions = drive(
        Controller(task), task, 3, lambda t, q, v: (t, q + np.array(glitch) * (t == 1), None)
    )
    assert abs(positions[:, 1]).max() < 0.05


def measured_noise(corrupt, keys=None):
    core = Core(numbers_of(Settings.initial(load_task("cartpole", keys))))
    for t in np.arange(2000) * PERIOD:
        core.read(t, PERIOD, *corrupt(np.array([0.5, 1.0]) * math.sin(3 * t)), math.nan, math.nan)
        core.observe()
    return core.state.encoders.noise.rms


def test_the_encoders_noise_is_measured_unless_it_is_stated():
    rng = np.random.default_rng(0)
    sizes = np.array([1e-3, 1e-2])
    assert_allclose(measured_noise(lambda q: rng.normal(q, sizes)), sizes, rtol=0.2)
    counted = measured_noise(lambda q: np.round(q / sizes) * sizes)
    assert_allclose(counted, sizes / math.sqrt(12), rtol=0.3)
    assert_array_equal(measured_noise(lambda q: q), [1e-4, 1e-3])
    stated = {"joints.hinge.encoder_noise": 2e-3}
    assert measured_noise(lambda q: rng.normal(q, sizes), stated)[1] == 2e-3
