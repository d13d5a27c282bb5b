"""A stop brakes the rig to rest inside its limits, and only then commands zero."""

import numpy as np
import pytest
from bench import CARTPOLE, DC_CART, ROTARY, SMALL_CART, STEPPER, Bench, faults

from cartpole_mpc import Controller, Mode, load_task


def stopped(bench, at, lasting=4.0):
    """The run from the stop on, and the step from which its commands are zero."""
    bench.run(at)
    bench.controller.enable(False)
    trace = bench.run(at + lasting).since(at)
    return trace, np.flatnonzero(np.append(1, trace.command))[-1]


@pytest.mark.parametrize("machine", [CARTPOLE, SMALL_CART, DC_CART, ROTARY, STEPPER])
def test_a_stop_in_mid_swing_ends_at_rest_inside_the_limits(machine):
    for at in np.random.default_rng(0).uniform(0.2, 1.6, 4):
        bench = Bench(machine, faults=[faults.Masses((0.9, 1.1))])
        trace, let_go = stopped(bench, at)
        assert trace.modes[0] is Mode.BRAKING and trace.modes[-1] is Mode.STOPPED
        assert trace.time[let_go] - at < 2
        assert abs(trace.velocity[let_go, 0]) < 0.05 * bench.rig.scales.velocity[0]
        assert trace.travel.max() < 1


def test_a_pole_that_falls_at_the_end_of_the_rail_does_not_rock_its_cart_into_the_stop():
    there = {f"joints.slider.{key}_position": 0.385 for key in ("initial", "target")}
    for lean in (-0.005, 0.005):
        bench = Bench(SMALL_CART, there | {"joints.hinge.initial_position": lean})
        trace, _ = stopped(bench, 0.02)
        assert trace.tilt.max() > 3 and trace.travel.max() < 1


def test_a_stepper_slows_down_no_harder_than_it_may():
    trace, _ = stopped(Bench(STEPPER), 0.15, 0.5)
    speed = trace.velocity[:, 0]
    assert abs(speed[0]) > 0.3 and speed[-1] == pytest.approx(0, abs=1e-9)
    assert abs(np.diff(speed)).max() <= 1.1 * STEPPER.max_command / 200


def test_a_second_stop_does_not_cut_the_braking_short():
    bench = Bench(CARTPOLE)
    bench.run(0.8)
    bench.controller.enable(False)
    trace, let_go = stopped(bench, 0.82)
    assert abs(trace.velocity[0, 0]) > 0.3 and abs(trace.velocity[let_go, 0]) < 0.05


def test_braking_gives_up_on_a_motor_that_it_speeds_up():
    bench = Bench(CARTPOLE, {"mrt.guard": False})
    bench.run(0.3)
    bench.add(faults.Motor(-1.0))
    trace, let_go = stopped(bench, 0.3, 0.6)
    assert trace.time[let_go] < 0.6


def test_a_stop_is_not_answered_with_the_command_from_before_it():
    controller = Controller("cartpole")
    assert controller.step(0.0, [0, 3.14], [0, 0]).any()
    controller.enable(False)
    assert not controller.step(0.0, [0, 3.14], [0, 0]).any()
    assert not controller.step(0.01, [0, 3.14], [0, 0]).any()
    assert controller.mode is Mode.STOPPED


def test_a_controller_stops_a_reversed_motor_by_default():
    bench = Bench("cartpole", faults=[faults.Motor(-1.0)], controller=Controller("cartpole"))
    assert "reversed" in bench.run(1.0).reason


@pytest.mark.parametrize("plant", [{"plant.backend": "external"}, {"board.port": "/dev/ttyACM0"}])
def test_no_file_starts_hardware(tmp_path, plant):
    file = tmp_path / "task.yaml"
    file.write_text(
        "/**: {ros__parameters: {mrt: {start_enabled: true}, joints: {slider: {max_effort: 5}},"
        " model: {urdf: 'package://cartpole_mpc/urdf/cartpole.urdf'}}}"
    )
    assert load_task(file).mrt.start_enabled
    for source in ("cartpole", file):
        controller = Controller(load_task(source, plant))
        assert not any(controller.step(k / 200, [0, 3.14]).any() for k in range(5))
    assert load_task(file, plant | {"mrt.start_enabled": True}).mrt.start_enabled
