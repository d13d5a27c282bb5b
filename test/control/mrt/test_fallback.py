import numpy as np
import pytest
from helpers import UPRIGHT, calls, tilt, under
from numpy.testing import assert_allclose

from cartpole_mpc import Mode, Target, load_task
from cartpole_mpc.control.mrt.mrt import Mrt
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.simulation.simulator import Simulator


def alone(task, target, duration):
    """The MRT with no MPC."""
    simulator, mrt, states = Simulator(task), Mrt(task), []
    mrt.configure(mrt.settings.aimed(Target.set_point(target)))
    while simulator.time < duration:
        mrt.observe(*simulator.measurement)
        simulator.step(mrt.command())
        states.append(simulator.plant.state)
    return mrt, np.array(states)


@pytest.mark.parametrize(
    "name", ["cartpole", "cartpole_rig", "furuta", "acrobot", "double_cartpole", "pendulum"]
)
def test_alone_near_the_goal_the_mrt_balances_at_the_target(name):
    joints = list(load_task(name).joints)
    task = load_task(name, {f"joints.{joint}.initial_position": 0.003 for joint in joints})
    settings = Settings.initial(task)
    goal = settings.target.states[-1].copy()
    goal[0] += 0.0 if settings.rig.scales.swinging[0] else 0.8
    mrt, states = alone(task, goal, 9)
    assert mrt.mode is Mode.BALANCING
    assert_allclose(states[-1, : len(joints)], goal[: len(joints)], atol=0.02)


@pytest.mark.parametrize(
    "start", [(0.5, 2.0, 0.8, 3.0), (-0.6, 0.3, -0.5, 4.0), (0.9, 0.9, 0.2, 0.0)]
)
def test_alone_far_from_the_goal_the_mrt_stops_the_cart_on_the_rail(start):
    names = [
        f"joints.{j}.initial_{part}"
        for part in ("position", "velocity")
        for j in ("slider", "hinge")
    ]
    _, states = alone(load_task("cartpole", dict(zip(names, start, strict=True))), np.zeros(4), 5)
    assert abs(states[:, 0]).max() < 1
    assert abs(states[-400:, 2]).max() < 0.05


def test_alone_the_mrt_holds_a_driven_arm_inside_its_stops():
    keys = {"max_effort": 20, "min_position": -2, "max_position": 2, "initial_position": 1.2}
    task = load_task("pendulum", {f"joints.hinge.{leaf}": value for leaf, value in keys.items()})
    _, states = alone(task, np.zeros(2), 3)
    assert abs(states[:, 0]).max() < 1.5
    assert abs(states[-1, 1]) < 0.01


@pytest.mark.parametrize(("angle", "mode"), [(0.05, Mode.BALANCING), (2.0, Mode.BRAKING)])
@pytest.mark.parametrize("changes", [None, {"joints.slider.target_position": 0.1}])
def test_the_fallback_is_ready_before_it_is_needed(angle, mode, changes):
    mrt = Mrt(load_task())
    if changes:
        mrt.configure(mrt.settings.tuned(changes))

    def first_command_of_a_run():
        mrt.restart()
        mrt.observe(0, [0, angle], [0, 0])
        mrt.observe(0.0025, [0, angle], [0, 0])
        work = calls(mrt.command)
        assert mrt.mode is mode
        return work

    first = first_command_of_a_run()
    again = first_command_of_a_run()
    assert not first["Function.__init__"] and not first["LinearSystem.lqr"]
    assert first.total() <= 2 * again.total()


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("dc_cart", {}),
        ("stepper_cart", {}),
        ("desktop_rotary", {}),
        ("reaction_wheel", {}),
        ("cartpole", under("joints.slider", max_slew=30, lag=0.02, dead_band=0.3)),
    ],
)
def test_alone_the_mrt_balances_each_drive(name, keys):
    task = load_task(name, UPRIGHT | keys | {"mrt.guard": True, "mrt.rate": 200})
    simulator = Simulator(task)
    mrt = Mrt(task)
    pole = list(task.joints).index("hinge")
    while simulator.time < 3:
        t, q, v = simulator.measurement
        mrt.observe(t, q, v)
        simulator.step(mrt.command())
        assert t == 0 or mrt.mode is Mode.BALANCING, mrt.condition
        assert tilt(q[pole]) < 0.05
