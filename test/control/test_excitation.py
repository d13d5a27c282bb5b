"""Shaking a rig whose model is wrong by a factor of three. No MPC takes part."""

import math
from typing import NamedTuple

import numpy as np
import pytest
from helpers import edited, under

from cartpole_mpc import Mode, load_task
from cartpole_mpc.control.modes import Cause, Stop
from cartpole_mpc.control.mrt.mrt import Mrt
from cartpole_mpc.simulation.simulator import Simulator, asks_to_halt
from cartpole_mpc.task.rig import Rig

KEYS = {"mrt.excite": True, "mrt.rate": 100, "plant.delay": 0.02}
KEYS |= {"plant.joints.hinge.resolution": math.tau / 2048}
RIGS = ["cartpole", "dc_cart", "stepper_cart", "desktop_rotary"]


class Shaken(NamedTuple):
    reason: str
    times: np.ndarray
    swing: np.ndarray  # rad from hanging
    # These are shares of the driven joint's limits.
    position: np.ndarray
    velocity: np.ndarray
    command: np.ndarray


def shake(source, keys, believed=None, motor=1, encoders=(1, 1)):
    task = load_task(source, KEYS | keys)
    simulator = Simulator(task)
    mrt = Mrt(task if believed is None else load_task(believed, KEYS | keys))
    rows = []
    while mrt.mode is not Mode.STOPPED:
        assert simulator.time < 20
        t, q, _ = simulator.measurement
        mrt.observe(t, (q * encoders).tolist(), None)
        command = mrt.command()
        rows.append([t, *simulator.plant.state[:3], *command])
        simulator.step(motor * command, asks_to_halt(command, mrt.setpoint.velocity))
    assert not command.any()
    t, position, angle, velocity, command = np.transpose(rows)
    rig = Rig.from_task(task)
    return Shaken(
        reason=mrt.disabled.words,
        times=t,
        swing=abs(abs(angle) - math.pi),
        position=abs(position) / rig.state_limits.upper[0],
        velocity=abs(velocity) / rig.state_limits.upper[2],
        command=abs(command) / rig.command_limits.upper[0],
    )


def assert_safe(run, travel=0.6):
    assert run.reason == Stop.of(Cause.EXCITED).words
    assert run.command[run.times < 0.5].max() < 0.1
    assert run.command.max() < 0.601
    assert run.position.max() < travel
    assert run.velocity.max() < 0.9
    assert 0.1 < run.swing.max() < math.pi / 2


def pole_of_length(folder, factor):
    return edited(folder, 'xyz="0 0 0.5"', f'xyz="0 0 {0.5 * factor}"')


@pytest.mark.parametrize("factor", [1 / 3, 3], ids=["light", "heavy"])
@pytest.mark.parametrize("name", RIGS)
def test_it_starts_gently_and_stays_inside_its_shares_with_wrong_masses(name, factor):
    joints = load_task(name).joints
    assert_safe(shake(name, {f"plant.joints.{joint}.mass_scale": factor for joint in joints}))


@pytest.mark.parametrize("factor", [1 / 3, 3], ids=["short", "long"])
def test_a_wrong_length_is_safe_and_hides_no_reversed_encoder(tmp_path, factor):
    true = pole_of_length(tmp_path, factor)
    keys = {"joints.slider.max_effort": 15}
    assert_safe(shake(true, keys, "cartpole"))
    assert "'hinge' counts the wrong way" in shake(true, keys, "cartpole", encoders=(1, -1)).reason


def test_a_cart_that_sticks_near_an_end_is_drawn_to_the_middle():
    keys = under("joints.slider", max_effort=40, initial_position=0.9)
    run = shake("cartpole", keys | under("plant.joints.slider", mass_scale=3, friction=8))
    assert_safe(run, travel=0.91)
    assert run.position[-1] < 0.5


@pytest.mark.parametrize("side", [-0.4, 0.4])
def test_a_pole_that_still_swings_is_not_taken_for_a_reversed_motor(side):
    keys = {"joints.hinge.initial_position": math.pi + side, "plant.joints.hinge.mass_scale": 3}
    assert_safe(shake("cartpole", keys))


@pytest.mark.parametrize("name", RIGS)
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"motor": -1}, "its motor or its encoder is reversed"),
        ({"encoders": (-1, 1)}, "its motor or its encoder is reversed"),
        ({"encoders": (1, -1)}, "the encoder of 'hinge' counts the wrong way"),
        ({"motor": 0}, "does not move"),
    ],
    ids=["motor", "driven encoder", "pole encoder", "unplugged"],
)
def test_a_wiring_fault_stops_it_and_is_named(name, fault, cause):
    run = shake(name, {}, **fault)
    assert cause in run.reason
    assert run.position.max() < 0.2


def test_a_pole_that_does_not_hang_is_never_shaken():
    run = shake("cartpole", {"joints.hinge.initial_position": 0.1})
    assert "must hang" in run.reason
    assert not run.command.any()
