"""Whatever is asked of it, and whatever stops it, the rig stays off its end stops."""

import math

import pytest
from bench import CARTPOLE, DC_CART, ROTARY, SMALL_CART, STEPPER, Bench, faults
from bench.laws import reckless_run
from helpers import under

from cartpole_mpc import Controller, Mode, Target, load_task


@pytest.mark.parametrize("gain", [0.8, 0.85])
@pytest.mark.parametrize("machine", [SMALL_CART, DC_CART, ROTARY], ids=["cart", "dc", "rotary"])
def test_with_a_weak_motor_it_swings_up_inside_its_limits(machine, gain):
    trace = Bench(machine, faults=[faults.Motor(gain)]).run(6)
    assert trace.travel.max() < 1
    assert trace.stop_time is None, trace.reason
    assert trace.up_since < 5


@pytest.mark.parametrize("name", ["desktop_rotary", "triple_cartpole"])
def test_hard_pushes_do_not_run_it_into_a_stop_that_braking_could_avoid(name):
    bench = Bench(name, {"mrt.rate": 200})
    horizon = bench.task.mpc.horizon
    for horizons, share in ((0.5, -1.0), (1.6, 2.0)):
        bench.run(horizons * horizon)
        bench.add(faults.Push(bench.rig.n - 1, share))
    trace = bench.run(2.8 * horizon)
    assert not (trace.impact and bench.could_have_braked()), trace.impact


def test_a_target_that_races_to_the_limit_is_not_followed_past_it():
    bench = Bench(SMALL_CART, {"joints.hinge.initial_position": 0.0}, [faults.Motor(0.8)])
    bench.controller.set_target(Target([0, 0.06], [[0, 0, 0, 0], [0.388, 0, 0, 0]]))
    trace = bench.run(3)
    assert 0.5 < trace.travel.max() < 1
    assert trace.stop_time is None, trace.reason


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 4, 5, 123, 153, 159])
def test_a_reckless_law_keeps_all_limits_with_an_unstated_delay_and_a_whirling_pole(seed):
    trace, speed = reckless_run(seed)
    assert trace.stop_time is None, trace.reason
    assert trace.travel.max() < 1 and speed < 1.1


@pytest.mark.parametrize("side", [-1, 1])
def test_a_rollout_that_blows_up_is_not_taken_for_safe(side):
    """A wild reading of the pole's speed takes the model to NaN."""
    keys = {"mrt.guard": False, "mrt.delay": 0.02, "plant.measure_velocity": True}
    controller = Controller(load_task("cartpole", keys), law=lambda t, x: [side * 5.0])
    assert side * controller.step(0, [side * 0.95, 0], [side * 2.0, 1e5]) < 0


@pytest.mark.parametrize("seed", range(3))
def test_the_planner_knows_where_the_keeper_would_brake_so_a_triple_is_left_to_swing_up(seed):
    keys = {"plant.seed": seed, "plant.initial_noise": 0.02, "mpc.limit_margin": 0.1}
    bench = Bench("triple_cartpole", keys)
    demand = bench.controller._mrt._state.demand  # noqa: SLF001
    cut = 0.0
    while bench.time < 2:
        bench.step()
        cut += (
            bench.period * abs(demand.kept - demand.asked).item() / bench.rig.command_scale.item()
        )
    assert bench.trace().travel.max() > 0.6 and cut < 0.01


def test_a_good_plan_is_left_untouched():
    """With no feedback and an exact model, each command is one that the plan has, near a limit."""
    keys = {"joints.hinge.target_position": math.pi, "joints.slider.target_position": 0.85}
    keys |= {"mpc.feedback": False, "mrt.rate": 100, "mpc.rate": 100}
    bench = Bench("cartpole", keys)
    while bench.time < 4:
        command = bench.step()
        first, second = bench.controller.policy.inputs[:2, 0]
        assert abs(command - first) <= abs(second - first) + 0.05
    assert bench.plant.q[0] == pytest.approx(0.85, abs=0.05)


@pytest.mark.parametrize("broken", [faults.Frozen(1), faults.Mirrored(1)], ids=["frozen", "mirror"])
@pytest.mark.parametrize("machine", [CARTPOLE, SMALL_CART], ids=["long", "short"])
def test_a_moving_rig_that_the_guard_stops_is_braked_and_then_left_alone(machine, broken):
    bench = Bench(machine, faults=[broken])
    bench.run(2, after_stop=0)
    assert "'hinge'" in bench.controller.reason
    trace = bench.run(bench.time + 3).since(bench.stop_time)
    assert (trace.modes[0], trace.modes[-1]) == (Mode.BRAKING, Mode.STOPPED)
    assert trace.command[:10] @ trace.velocity[:10, 0] < 0
    assert not trace.since(bench.stop_time + 1.5).command.any()
    assert trace.travel.max() < 1


def test_a_cart_that_starts_too_fast_to_stay_inside_is_braked_before_the_stop():
    keys = under("joints.slider", initial_position=0.92, initial_velocity=0.7)
    trace = Bench(CARTPOLE, keys).run(1.5)
    assert "'slider' passed its position limit" in trace.reason
    assert not trace.impact


@pytest.mark.parametrize("machine", [SMALL_CART, STEPPER], ids=["cart", "stepper"])
@pytest.mark.parametrize("broken", [faults.Mirrored(0), faults.Frozen(0)], ids=["mirror", "frozen"])
def test_a_broken_driven_encoder_does_not_run_it_into_a_stop(machine, broken):
    trace = Bench(machine, faults=[broken]).run(2)
    assert "'slider'" in trace.reason
    assert not trace.impact
    assert not trace.since(trace.stop_time + 1).command.any()
