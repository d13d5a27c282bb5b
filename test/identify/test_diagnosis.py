"""A failed run names its cause. The faults are put in here, where the product cannot see them."""

import math

import numpy as np
import pytest

from cartpole_mpc import Controller, load_task
from cartpole_mpc.simulation.loop import Step
from cartpole_mpc.simulation.simulator import Measurement, Simulator

pytest.importorskip("rosbags")

from cartpole_mpc.identify.diagnosis import mismatches
from cartpole_mpc.recording.playback import read_run
from cartpole_mpc.recording.recorder import Recorder


def diagnose(folder, name, plant=None, signs=1, zeros=0, gain=1, keys=None):
    """By default with no guard, which would name the wiring itself and leave little to fit."""
    task = load_task(name, {"mrt.rate": 100, "mrt.guard": False} | (keys or {}))
    simulator = Simulator(load_task(name, {"mrt.rate": 100} | (plant or {})))
    controller = Controller(task)
    with Recorder(folder, task) as recorder:
        while simulator.time < 4:
            t, q, v = simulator.measurement
            seen = Measurement(t, q * signs + zeros, None if v is None else v * signs)
            effort = controller.step(*seen)
            recorder.write_step(Step(seen, effort, None))
            simulator.step(gain * effort)
    return mismatches(read_run(folder, task, None))


@pytest.mark.parametrize("name", ["cartpole_rig", "furuta"])
@pytest.mark.parametrize(
    ("fault", "finding"),
    [
        ({}, None),
        ({"plant": {"plant.delay": 0.12}}, "after about 0.12 s"),
        ({"gain": -1}, "push in the wrong direction"),
        ({"gain": 0.5}, "times the commanded effort"),
        ({"signs": np.array([1, -1])}, "'hinge' seems to be measured in the wrong direction"),
        ({"zeros": np.array([0, math.pi])}, "zero of 'hinge'"),
    ],
)
def test_a_recording_shows_how_the_rig_differs_from_its_model(name, fault, finding, tmp_path):
    found = diagnose(tmp_path, name, **fault)
    assert [finding in line for line in found] == ([True] if finding else []), found


@pytest.mark.parametrize(
    ("fault", "finding"),
    [
        ({"gain": -1}, "push in the wrong direction"),
        ({"signs": np.array([1, -1])}, "'hinge' seems to be measured"),
        ({"signs": np.array([-1, 1])}, "'slider' seems to be measured"),
    ],
)
def test_a_run_that_the_guard_stopped_gets_no_false_cause(fault, finding, tmp_path):
    (found,) = diagnose(tmp_path, "cartpole_rig", keys={"mrt.guard": True}, **fault)
    assert finding in found


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("fault", [{"gain": -1}, {"signs": np.array([-1, 1])}])
def test_a_cart_that_runs_to_its_end_stop_and_stays_is_reversed(fault, seed, tmp_path):
    (found,) = diagnose(tmp_path, "cartpole_rig", plant={"plant.seed": seed}, **fault)
    assert "wrong direction, or the encoder of 'slider' is reversed" in found


def test_friction_that_the_model_lacks_is_measured(tmp_path):
    (line,) = diagnose(tmp_path, "cartpole", {"plant.joints.hinge.extra_friction": 0.1})
    assert "'hinge'" in line
    assert float(line.split()[4]) == pytest.approx(0.1, rel=0.2)


def test_sensor_noise_is_not_called_a_wrong_model(tmp_path):
    noise, weak = {"plant.joints.hinge.position_noise": 0.005}, {"joints.hinge.max_effort": 0.1}
    assert not diagnose(tmp_path, "pendulum", noise, keys=weak)
