"""Homing in lock step, through a real pseudo-terminal, on plants written apart."""

import math
import os
import tty
from dataclasses import replace

import pytest
from bench import CARTPOLE, DC_CART, ROTARY, SMALL_CART, STEPPER, sticky_cart
from bench.boards import PlainBoard
from helpers import tilt

from cartpole_mpc.board import words
from cartpole_mpc.board.board import Board
from cartpole_mpc.board.homing import Stage


class Homed:
    def __init__(self, machine, home="ends", start=0.3, swing=0.0, signs=(1, 1, 1), **real):
        unit = math.tau if machine.arm_length else 1
        keys = {f"joints.{machine.joint}.counts": unit / machine.counts[0]}
        keys |= {
            f"joints.{machine.joint}.home": home,
            "joints.hinge.counts": math.tau / machine.counts[1],
        }
        self.task = machine.task(keys)
        self.rig = PlainBoard(replace(machine, **real), start * machine.travel, swing, damage=0.01)
        self.rig.signs = signs
        self.board = Board(self.task)
        self._ends = os.openpty()
        tty.setraw(self._ends[1])
        os.set_blocking(self._ends[0], False)
        self.board.open(os.ttyname(self._ends[1]))
        self.position = None
        self.top_speed = 0.0

    def run(self, seconds=60.0, enabled=True):
        board = self.board
        board.enabled = enabled
        end = self.rig.time + seconds
        while self.rig.time < end and board.homing.stage < Stage.HOMED:
            os.write(self._ends[0], self.rig.step(self._received()))
            for _, self.position, _ in board.measurements():
                board.drive(board.homing.command)
            self.top_speed = max(self.top_speed, abs(self.rig.plant.v[0]))
        return self

    def _received(self):
        try:
            return os.read(self._ends[0], 4096)
        except BlockingIOError:
            return b""

    @property
    def trouble(self):
        assert self.board.homing.stage == Stage.FAILED
        return words.trouble(self.task, self.board.homing)


MACHINES = {
    "dc": DC_CART,
    "stepper": STEPPER,
    "rotary": ROTARY,
    "weak": replace(CARTPOLE, travel=0.3, bundled=""),
}


@pytest.mark.parametrize(
    ("machine", "start"),
    [
        *((machine, 0.4) for machine in MACHINES.values()),
        (sticky_cart(1.5, 0.3, 1.5), -0.5),
        (SMALL_CART, -1.05),
        (STEPPER, -1.03),
        (STEPPER, 1.03),
    ],
)
def test_ends_finds_the_middle_gently_though_the_pole_swings(machine, start):
    swing = 0.2 * (abs(start) < 1)
    homed = Homed(machine, start=start, swing=swing).run()
    assert homed.board.homed, homed.trouble
    x, angle = homed.rig.plant.q
    assert homed.position[0] == pytest.approx(x, abs=0.01 * machine.travel)
    assert abs(x) < 0.15 * machine.travel
    assert tilt(homed.position[1] - angle) < 0.015
    assert homed.rig.impact < (1.2 if machine.arm_length else 0.16)
    assert not list(words.travels(homed.task, homed.board.homing))


def test_nothing_moves_until_it_is_enabled_and_a_stop_ends_it():
    homed = Homed(DC_CART).run(2, enabled=False)
    assert homed.top_speed == 0
    assert not homed.board.knows_positions
    assert homed.run(1.5).rig.command
    assert homed.run(0.02, enabled=False).rig.command == 0
    assert homed.run().board.homed


def test_rest_knows_its_positions_before_it_is_enabled_and_then_moves_only_a_little():
    homed = Homed(DC_CART, "rest", start=0).run(1, enabled=False)
    assert homed.board.knows_positions
    assert homed.position == pytest.approx([0, math.pi], abs=0.01)
    assert homed.run(4).board.homed
    assert abs(homed.rig.plant.q[0]) < 0.02


@pytest.mark.parametrize("swing", [0, 0.25])
@pytest.mark.parametrize("machine", [DC_CART, ROTARY], ids=["dc", "rotary"])
@pytest.mark.parametrize(
    ("signs", "key"),
    [((-1, 1, 1), "{}.full_scale=-"), ((1, -1, 1), "{}.counts=-"), ((1, 1, -1), "hinge.counts=-")],
)
def test_what_is_wired_backwards_is_found_gently_with_its_key(machine, signs, key, swing):
    homed = Homed(machine, "rest", 0, swing, signs).run()
    assert f"joints.{key.format(machine.joint)}" in homed.trouble
    assert homed.trouble.count("=") == 1
    assert homed.top_speed < (3 if machine.arm_length else 0.35)


def test_a_motor_with_no_power_is_named():
    assert "does not move" in Homed(DC_CART, signs=(0, 1, 1)).run().trouble


def test_a_longer_travel_is_remarked_on_and_a_shorter_one_is_refused():
    homed = Homed(DC_CART, travel=0.5).run()
    assert "1.05 m" in next(words.travels(homed.task, homed.board.homing))
    assert "0.63 m" in Homed(DC_CART, travel=0.3).run().trouble
