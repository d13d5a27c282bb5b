"""Homing in lock step, through a real pseudo-terminal, on plants written apart."""

import math
import os
import random
import tty
from dataclasses import replace

import numpy as np
import pytest
from bench import CARTPOLE, DC_CART, ROTARY, SMALL_CART, SMALL_STEPPER, STEPPER, sticky_cart
from bench.boards import PERIOD, PlainBoard
from bench.machines import GRAVITY
from helpers import tilt, under

from cartpole_mpc import Controller, InputError, load_task
from cartpole_mpc.board import words
from cartpole_mpc.board.board import Board
from cartpole_mpc.board.homing import Stage, Trouble
from cartpole_mpc.board.numbers import homing_numbers
from cartpole_mpc.board.rehearsal import Rehearsal


class Homed:
    def __init__(
        self, machine, home="ends", start=0.3, swing=0.0, signs=(1, 1, 1), keys=None, **real
    ):
        unit = math.tau if machine.arm_length else 1
        stated = under(f"joints.{machine.joint}", counts=unit / machine.counts[0], home=home)
        stated[f"joints.{machine.joint}.full_scale"] = machine.max_command
        stated["joints.hinge.counts"] = math.tau / machine.counts[1]
        self.task = machine.task(stated | (keys or {}))
        self.rig = PlainBoard(replace(machine, **real), start * machine.travel, swing, damage=0.01)
        self.rig.signs = signs
        self.board = Board(self.task)
        self._ends = os.openpty()
        tty.setraw(self._ends[1])
        os.set_blocking(self._ends[0], False)
        self.board.open(os.ttyname(self._ends[1]))
        self.position = None
        self.top_speed = self.top_command = 0.0
        self.sticking = 0.0  # rad from hanging, at which the pivot's friction holds the pole
        self.held = False
        advance = self.rig.plant.advance
        self.rig.plant.advance = lambda command, _: advance(command, [0.0, self._bearing()])

    def run(self, seconds=90.0, enabled=True, until=Stage.HOMED):
        board = self.board
        board.enabled = enabled
        end = self.rig.time + seconds
        while self.rig.time < end and (board.homing.stage < until or not enabled):
            angle = self.rig.plant.q[1]
            os.write(self._ends[0], self.rig.step(self._received()))
            self._rub(angle)
            for _, self.position, _ in board.measurements():
                board.drive(board.homing.command * (not board.paused))
            self.top_speed = max(self.top_speed, abs(self.rig.plant.v[0]))
            self.top_command = max(self.top_command, abs(self.rig.command))
        return self

    def _bearing(self):
        """N m with which a hand bears the pole's weight."""
        machine = self.rig.machine
        weight = GRAVITY * machine.pole_mass * machine.pole_length / 2
        return -self.held * weight * math.sin(self.rig.plant.q[1])

    def _rub(self, angle):
        """Coulomb's friction in the pivot, or a hand, over the period that began at `angle`."""
        plant = self.rig.plant
        loss = self.sticking * 1.5 * GRAVITY / self.rig.machine.pole_length * PERIOD
        if self.held or abs(plant.v[1]) < loss:
            plant.q[1], plant.v[1] = angle, 0.0
        else:
            plant.v[1] -= math.copysign(loss, plant.v[1])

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


def test_rest_knows_its_positions_before_it_is_enabled_and_a_sprung_arm_moves_only_a_little():
    homed = Homed(ROTARY, "rest", start=0).run(1, enabled=False)
    assert homed.board.knows_positions
    assert homed.position == pytest.approx([0, math.pi], abs=0.01)
    assert homed.run(4).board.homed
    assert abs(homed.rig.plant.q[0]) < 0.1


@pytest.mark.parametrize("machine", [DC_CART, STEPPER], ids=["dc", "stepper"])
def test_rest_on_a_rail_tries_its_room_and_refuses_a_cart_that_was_off_centre(machine):
    centred = Homed(machine, "rest", start=0).run(3).run(1, enabled=False)
    assert centred.rig.plant.q[0] < -0.05
    assert centred.run().board.homed and not centred.rig.impact
    assert abs(centred.rig.plant.q[0]) < 0.02
    for start in -0.6, 0.2:
        homed = Homed(machine, "rest", start).run()
        assert "joints.slider.home=ends" in homed.trouble
        assert homed.rig.impact < 0.16


@pytest.mark.parametrize("held_for", [0.3, 2])
def test_a_pole_that_is_let_go_before_enable_gets_its_true_zero(held_for):
    homed = Homed(DC_CART, "none", 0, swing=0.5)
    homed.held = True
    homed.run(held_for, enabled=False).held = False
    assert homed.run(0.1, enabled=False).run().board.homed
    assert tilt(homed.position[1] - homed.rig.plant.q[1]) < 0.02


@pytest.mark.parametrize("aside", [-0.3, 1.6])
@pytest.mark.parametrize(
    ("until", "more"),
    [(Stage.CREEPING, 0.1), (Stage.PAUSING, 0), (Stage.PAUSING, 1.4), (Stage.HOMED, 0)],
)
@pytest.mark.parametrize("machine", [DC_CART, STEPPER], ids=["dc", "stepper"])
def test_a_pole_that_is_held_through_enable_is_refused_until_it_hangs(machine, until, more, aside):
    homed = Homed(machine, "none", 0, aside, pole_damping=20e-4)
    homed.held = True
    homed.run(until=until).run(more).held = False
    assert "'hinge'" in homed.run().trouble and "let it hang freely" in homed.trouble
    if until is Stage.HOMED:
        assert homed.run(3, enabled=False).run().board.homed
        assert tilt(homed.position[1] - homed.rig.plant.q[1]) < 0.03


@pytest.mark.parametrize(("sticking", "counts"), [(0.05, 2400), (0.03, 400), (0, 100)])
@pytest.mark.parametrize("machine", MACHINES.values(), ids=MACHINES)
def test_a_stiff_pivot_or_a_coarse_encoder_is_not_taken_for_a_hand(machine, sticking, counts):
    coarse = replace(machine, counts=(machine.counts[0], math.tau / counts))
    homed = Homed(coarse, "none", 0, 0.9 * sticking)
    homed.sticking = sticking
    assert homed.run().board.homed, homed.trouble


def test_two_poles_that_still_swing_are_homed_in_a_rehearsal():
    task = load_task("double_cartpole", {"board.port": "rehearsal"})
    cart, *poles = task.joints
    keys = under(f"joints.{cart}", counts=2e4, home="none", full_scale=20)
    for pole in poles:
        keys |= under(f"joints.{pole}", counts=2400, initial_velocity=0.5)
    task = task.changed(keys)
    rehearsal, board = Rehearsal(task), Board(task)
    board.open(rehearsal.path)
    board.enabled = True
    while board.homing.stage < Stage.HOMED:
        rehearsal.step()
        for _ in board.measurements():
            board.drive(board.homing.command)
    assert board.homed, words.trouble(task, board.homing)


def test_a_stick_with_an_imu_is_homed_in_a_rehearsal_and_then_swung_up():
    keys = {"model.imu": "pole", "joints.hinge.encoder": False, "board.port": "rehearsal"}
    task = load_task("reaction_wheel", keys | under("joints.wheel", counts=400, full_scale=0.12))
    rehearsal, board, controller = Rehearsal(task), Board(task), Controller(task)
    board.open(rehearsal.path)
    board.enabled = True
    controller.enable()
    for _ in range(2400):
        rehearsal.step()
        for measurement in board.measurements():
            board.drive(controller.step(*measurement) if board.homed else board.homing.command)
    assert board.homed, words.trouble(task, board.homing)
    up = task.model.link_poses([0, 0])["pole"][2, :3]
    assert measurement.imu[3:] @ up == pytest.approx(GRAVITY, abs=1), controller.reason


def test_a_two_wheeler_is_held_in_a_rehearsal_until_it_is_enabled_and_then_drives():
    task = load_task("balancer", {"board.port": "rehearsal", "joints.right.counts": -1320})
    rehearsal, board, controller = Rehearsal(task), Board(task), Controller(task)
    board.open(rehearsal.path)
    controller.enable()
    for k in range(900):
        board.enabled = k > 300
        if k == 500:
            controller.drive(0.2, 0.0)
        rehearsal.step()
        for measurement in board.measurements():
            board.drive(controller.step(*measurement) if board.homed else board.homing.command)
    assert measurement.imu[5] == pytest.approx(GRAVITY, abs=1), controller.reason
    assert (measurement.position[1:] * task.model.tree.axle.radius > 0.2).all()


def test_a_rehearsed_stepper_takes_up_its_speed_after_any_delay():
    keys = {"joints.slider.home": "none", "joints.hinge.counts": 2400, "mrt.delay": 0.015}
    task = load_task("stepper_cart", keys | {"board.port": "rehearsal"})
    rehearsal, board = Rehearsal(task), Board(task)
    board.open(rehearsal.path)
    seen = []
    while len(seen) < 60:
        board.drive(np.array([0.1]))
        rehearsal.step()
        seen += [measurement.position[0] for measurement in board.measurements()]
    assert np.diff(seen[30:]) / PERIOD == pytest.approx(0.1, rel=0.05)


def test_a_chips_trouble_names_each_drive_that_may_have_it():
    assert "'right'" in words.trouble_on_chip(load_task("balancer"), Trouble.STUCK)


def test_a_driven_joint_needs_an_encoder_on_a_board():
    keys = {"model.imu": "disc", "joints.wheel.encoder": False, "joints.hinge.counts": 2400}
    with pytest.raises(InputError, match="an encoder on 'wheel'"):
        homing_numbers(load_task("reaction_wheel", keys))


def test_neither_home_nor_full_scale_is_guessed():
    keys = {"joints.slider.counts": 2e4, "joints.hinge.counts": 2400}
    with pytest.raises(InputError, match=r"`home: ends` under 'slider'.*`full_scale: "):
        homing_numbers(SMALL_CART.task(keys))
    keys["joints.slider.home"] = "rest"
    homing_numbers(SMALL_STEPPER.task(keys))
    with pytest.raises(InputError, match=r"commanded 12, but full power is only 9"):
        homing_numbers(SMALL_CART.task(keys | {"joints.slider.full_scale": -9}))


def test_a_lower_limit_holds_in_homing():
    homed = Homed(DC_CART, keys={"joints.slider.max_voltage": 6}).run()
    assert homed.board.homed and 5 < 12 * homed.top_command <= 6
    homed = Homed(DC_CART)
    homed.board.limit(homed.task.tuned({"joints.slider.max_voltage": 6}))
    assert homed.run().board.homed and 12 * homed.top_command <= 6
    homed = Homed(SMALL_CART, keys={"joints.slider.min_effort": -3}).run()
    assert homed.board.homed and 12 * homed.top_command <= 3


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


@pytest.mark.parametrize("seed", range(3))
def test_a_busy_computer_that_keeps_pausing_it_is_no_fault_of_the_rig(seed):
    homed = Homed(DC_CART, swing=0.1)
    rng = random.Random(seed)
    while homed.board.homing.stage < Stage.HOMED:
        homed.board.paused = not homed.board.paused
        homed.run(rng.uniform(0.02, 0.7))
    assert homed.board.homed, homed.trouble
    assert homed.position[0] == pytest.approx(homed.rig.plant.q[0], abs=0.005)
    assert tilt(homed.position[1] - homed.rig.plant.q[1]) < 0.015


def test_a_motor_with_no_power_is_named():
    assert "does not move" in Homed(DC_CART, signs=(0, 1, 1)).run().trouble


def test_a_longer_travel_is_remarked_on_and_a_shorter_one_is_refused():
    homed = Homed(DC_CART, travel=0.5).run()
    assert "1.05 m" in next(words.travels(homed.task, homed.board.homing))
    assert "0.63 m" in Homed(DC_CART, travel=0.3).run().trouble
