"""`up --port` and `send`, with boards behind a pseudo-terminal."""

import json
import math
import os
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from bench import DC_CART, STEPPER
from bench.boards import Cable, PlainBoard, UnoBoard, UnoOnWheels
from bench.two_wheelers import Flaws, OnFloor, Robot
from bench.uno import BALANCER, STEPPER_WITH_AS5600, TOOLS, Uno
from helpers import cli, executable, needs, tilt

pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")

from ros_rig import node_of
from sensor_msgs.msg import Imu


def up(rig, *arguments, home="ends"):
    command = [executable("cartpole-mpc"), "up", *map(str, arguments)]
    return rig.spawn("up", [*command, "--set", f"joints.slider.home={home}"])


def home_and_swing_up(rig, cable):
    """Homing needs no MPC, so it may run faster than real time."""
    rig.await_health("waiting to be enabled", "board_node")
    assert not any(cable.board.plant.v[:1])
    rig.enable(True)
    cable.pace = 5
    rig.await_health("homing: bringing", timeout=180)
    cable.pace = 1
    cli("send", "--wait")
    x, angle = cable.board.plant.q
    assert abs(x) < 0.04 and tilt(angle) < 0.06
    assert cable.board.impact < 0.16


def assert_lets_go(rig, board, action):
    """In the board's own time, which is no faster than the wall's."""
    rig.wait(lambda: board.command, nap=0.001)
    action()
    then = board.time
    rig.wait(lambda: board.time > then + 0.1, nap=0.001)
    while board.time < then + 0.3:
        assert board.command == 0


def test_a_plain_board_is_homed_swung_up_lost_and_found_again(rig, tmp_path):
    board = PlainBoard(DC_CART, start=0.15, tilt=0.1, damage=0.01)
    with Cable(board, tmp_path / "tty", burst=3) as cable:
        supervisor = up(rig, "dc_cart", "--port", cable.path)
        home_and_swing_up(rig, cable)
        values = {pair.key: pair.value for pair in rig.await_health("", "board_node").values}
        assert int(values["damaged_lines"]) > 0
        cli("send", "joints.slider.target_position=0.15", "--wait")
        assert board.plant.q[0] == pytest.approx(0.15, abs=0.03)
        assert "no key" in cli("send", "joints.slider.taget=1", status=2).stderr

        assert_lets_go(rig, board, board.restart)
        rig.await_log("up", "the board started again")
        cable.pull()
        board.plant.q, board.plant.v = [0.1, math.pi], [0.0, 0.0]
        rig.await_health(str(cable.path), "board_node")
        cable.plug()
        rig.await_health("waiting to be enabled", "board_node")
        rig.await_health("stopped")

        for name in "mrt_node", "board_node":
            cli("send", "enable")
            rig.await_health("homing: moving")
            victim = node_of(supervisor, name)
            assert_lets_go(rig, board, lambda pid=victim: os.kill(pid, signal.SIGKILL))
        rig.await_log("up", "the board's node started again")
        rig.await_health("waiting to be enabled", "board_node")
        rig.enable(True)
        assert_lets_go(rig, board, supervisor.kill)


def test_a_limit_that_is_lowered_before_enable_holds_in_homing(rig, tmp_path):
    board = PlainBoard(DC_CART)
    board.signs[0] = 0  # with no power, homing pushes as hard as it may
    with Cable(board, tmp_path / "tty") as cable:
        up(rig, "dc_cart", "--port", cable.path)
        rig.await_health("waiting to be enabled", "board_node")
        cli("send", "joints.slider.max_voltage=4")
        rig.enable(True)
        seen = set()
        rig.wait(lambda: seen.add(board.command) or max(seen) > 0.33, nap=0.001)
        assert max(map(abs, seen)) == pytest.approx(4 / 12, abs=1e-3)


@pytest.mark.parametrize("home", ["rest", "ends"])
@pytest.mark.parametrize("name", ["dc_cart", "stepper_cart"])
def test_the_sketch_on_an_emulated_uno_is_homed_and_swung_up(rig, tmp_path, name, home):
    needs(*TOOLS)
    if name == "dc_cart":
        board = UnoBoard(Uno(), DC_CART, start=-0.38 * (home == "ends"))
        counts = 2400
    else:
        machine = replace(STEPPER, counts=(1 / 80e3, math.tau / 4096))
        board = UnoBoard(Uno(**STEPPER_WITH_AS5600), machine, start=-0.18 * (home == "ends"))
        counts = 4096
    with Cable(board, tmp_path / "tty") as cable:
        up(rig, name, "--port", cable.path, "--set", f"joints.hinge.counts={counts}", home=home)
        home_and_swing_up(rig, cable)
        assert rig.end("up", signal.SIGINT) == 0
        assert board.command == 0


def test_the_sketch_with_an_emulated_mpu_6050_keeps_a_two_wheeler_standing(rig, tmp_path):
    needs(*TOOLS)
    flaws = Flaws(1.1, centre=(0.003, 0, 0), gyro_bias=(0.02, -0.03, 0.01), noise=1, imu_lag=0.003)
    plant = OnFloor(Robot(), flaws, pitch=0.04, rate=1000)
    board = UnoOnWheels(Uno(**BALANCER), plant)
    readings = rig.watch("imu", Imu)
    with Cable(board, tmp_path / "tty") as cable:
        rig.up("balancer", "--port", cable.path)
        rig.await_health("waiting to be enabled", "board_node")
        force = rig.wait(lambda: readings)[-1].linear_acceleration
        assert [force.x, force.z] == pytest.approx([-0.39, 9.8], abs=0.5)
        assert rig.wait(lambda: rig.states)[-1].name == ["left", "right"]
        assert board.held
        cable.waits = 0.5  # a busy computer is not to count as the robot's delay
        rig.enable(True)
        rig.await_health("held upright")
        assert board.held
        board.held = False
        rig.wait(lambda: plant.time > 4 or abs(plant.pitch) > 0.3, timeout=180)
        assert abs(plant.pitch) < 0.1 and math.hypot(*plant.place) < 0.05
        cable.waits = 0.03
        assert rig.end("up", signal.SIGINT) == 0
        then = board.time
        rig.wait(lambda: board.time > then + 0.1)
        assert board.duties == [0, 0]


def test_a_rehearsal_is_recorded_and_learns(rig, tmp_path):
    command = [executable("cartpole-mpc"), "up", "desktop_rotary", "--rehearse", "--json"]
    command += ["--set", "mrt.adapt=true", "--duration", "7", "--out", tmp_path / "run"]
    command += ["--set", "mrt.start_enabled=true"]
    figures = json.loads(subprocess.run(command, stdout=subprocess.PIPE, timeout=120).stdout)
    assert figures["settled"], figures
    assert Path(figures["learnt"]).exists()


def test_a_port_that_is_not_there_ends_it_with_the_cause(rig, tmp_path):
    assert "no such port" in cli("up", "dc_cart", "--port", tmp_path / "tty", status=2).stderr
    assert "ports were found" in cli("up", "dc_cart", "--port", status=2).stderr
