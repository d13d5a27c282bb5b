"""The enable service, the guard and duplicate publishers, as seen on topics."""

import itertools

import pytest
from helpers import executable

pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")

from diagnostic_msgs.msg import DiagnosticStatus
from ros_rig import joint_state, stamp
from std_msgs.msg import String

# The test plays a plant that never moves and may be slow, so the guard and the timeout are off.
PLAYED = {"plant.backend": "external", "mrt.guard": False, "mrt.measurement_timeout": 100}
# A hanging pole that is to stay so: it needs commands, but no restart can upset it.
HANGING = {
    "joints.hinge.target_position": 3.14159,
    "joints.slider.initial_position": 0.1,
    "mrt.rate": 100,
    "mpc.rate": 20,
}
GUARDED = HANGING | {"mrt.guard": True}


def leaning_pole(rig):
    """A function that publishes the next measurement, and gives the command that answers it."""
    times = (k / 400 for k in itertools.count(1))

    def state():
        return joint_state(next(times), position=[0, 0.02], velocity=[0, 0])

    rig.wait(lambda: rig.publish("joint_states", state()) or rig.commands)
    return lambda: rig.answer(state()).effort[0]


def await_commands(rig, count=30):
    before = len(rig.commands)
    rig.wait(lambda: len(rig.commands) > before + count)


def backups(rig):
    """What the MPC keeps for the next MRT."""
    return rig.watch("mrt_backup", String, reliable=True)


@pytest.mark.parametrize("mode", ["balancing", "tracking"], ids=["alone", "with an MPC"])
def test_enable_acts_before_the_next_command(rig, mode):
    rig.start("mrt_node", *["mpc_node"] * (mode == "tracking"), keys=PLAYED)
    rig.await_health("it starts disabled")
    step = leaning_pole(rig)
    assert not any(command.effort[0] for command in rig.commands)
    rig.enable(True)
    assert step() > 0
    rig.wait(lambda: step() and rig.health("mrt_node").message.startswith(mode))
    rig.enable(False)
    rig.wait(lambda: rig.commands[-1].effort[0] == 0)  # with no new measurement
    assert [step() for _ in range(5)] == [0] * 5
    rig.enable(True)
    assert step() > 0


def test_being_disabled_survives_the_death_of_either_node(rig):
    kept = backups(rig)
    rig.start(keys=HANGING)
    rig.await_health("tracking")
    rig.enable(False)
    rig.await_health("stopped: disabled: by the enable service")
    await_commands(rig)
    rig.commands.clear()
    for name in ("mrt_node", "mpc_node", "mrt_node"):
        rig.end(name)
        rig.poll()
        kept.clear()
        rig.start(name, keys=HANGING)
        rig.wait(lambda: any("enable service" in message.data for message in kept))
        rig.await_health("stopped: disabled: by the enable service")
        await_commands(rig)
    assert {command.effort[0] for command in rig.commands} == {0}
    rig.enable(True)
    rig.await_health("tracking")
    rig.wait(lambda: rig.commands[-1].effort[0])


def test_an_mrt_that_is_to_start_disabled_does_so_even_if_the_last_was_enabled(rig):
    keys = HANGING | {"mrt.start_enabled": False}
    kept = backups(rig)
    rig.start(keys=keys)
    for restart in (True, False):
        await_commands(rig)
        assert {command.effort[0] for command in rig.commands} == {0}
        rig.await_health("stopped: disabled: it starts disabled")
        rig.enable(True)
        rig.await_health("tracking")
        rig.wait(lambda: rig.commands[-1].effort[0] and kept and '""' in kept[-1].data)
        if restart:
            rig.end("mrt_node")
            rig.await_health("commands stopped", "simulator_node")
            rig.commands.clear()
            rig.start("mrt_node", keys=keys)


def test_the_guard_names_the_cause_and_holds_until_enable(rig):
    keys = {"mrt.guard": True, "plant.lockstep": True, "plant.joints.slider.gain": -1}
    rig.start(keys=keys)
    status = rig.await_health("stopped: disabled: the motor of 'slider' pushes the wrong way")
    assert status.level == DiagnosticStatus.ERROR
    assert {item.key: item.value for item in status.values}["enabled"] == "False"
    await_commands(rig)
    rig.commands.clear()
    rig.advance(1)
    assert rig.call("simulator_reset").success
    rig.await_log("mrt_node", "time jumped")
    rig.await_health("pushes the wrong way")
    assert {command.effort[0] for command in rig.commands} == {0}
    rig.enable(True)
    rig.wait(lambda: any(command.effort[0] for command in rig.commands))


@pytest.mark.parametrize(
    ("twin", "cause"), [("simulator_node", "two drivers"), ("mrt_node", "two MRTs")]
)
def test_a_second_driver_or_mrt_is_named_and_stops_the_rig(rig, twin, cause):
    rig.start("simulator_node", "mrt_node", "mpc_node", keys=GUARDED)
    rig.await_health("tracking")
    arguments = [part for key, value in GUARDED.items() for part in ("-p", f"{key}:={value}")]
    rig.spawn("twin", [executable(twin), "--ros-args", "-r", "__node:=twin", *arguments])
    assert rig.await_health(f"stopped: disabled: {cause}").level == DiagnosticStatus.ERROR
    rig.wait(lambda: not any(command.effort[0] for command in rig.commands[-50:]))


def test_a_restart_or_a_publisher_of_other_joints_is_no_duplicate(rig):
    rig.start(keys=GUARDED)
    rig.await_health("tracking")
    for _ in range(50):
        gripper = joint_state(stamp(rig.commands[-1]), ["gripper"], position=[0])
        rig.publish("joint_states", gripper)
        rig.pause(0.01)
    for name in ("mrt_node", "simulator_node"):
        rig.end(name)
        rig.pause(0.1)
        rig.start(name, keys=GUARDED)
        await_commands(rig, 100)
        rig.await_health("tracking")
    assert "two " not in rig.log("mrt_node")
