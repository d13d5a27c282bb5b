"""The exported library: its files and its arithmetic."""

import math
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from bench import DC_CART, Bench, cortex, encoder_keys
from bench.boards import PERIOD
from bench.plants import ClosedForm
from helpers import ROOT, cli, cli_json, edited, needs, tilt, under, write
from numpy.testing import assert_allclose

from cartpole_mpc import InputError, Mpc, Target, load_task
from cartpole_mpc.control.mrt.mrt import Mrt
from cartpole_mpc.export.library import library_files, write_library
from cartpole_mpc.export.onboard import Onboard, sizes
from cartpole_mpc.export.sketch import sketch_files
from cartpole_mpc.export.trial import Exported
from cartpole_mpc.solver.c_text import string

HERE = Path(__file__).parent
KEYS = {"joints.slider.home": "ends"}
STRICT = ["-Wall", "-Wextra", "-Wdouble-promotion", "-Werror"]


def onboard_of(keys=None):
    return Onboard(next(sizes(load_task("dc_cart", KEYS | (keys or {})), ())), None)


@pytest.fixture(scope="module")
def onboard():
    return onboard_of()


@pytest.fixture(scope="module")
def library(onboard, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    write_library(folder, library_files(onboard) | sketch_files(onboard.task))
    return folder


def test_the_command_swings_up_and_writes_the_same_files_again(library, tmp_path):
    figures = cli_json("export", "dc_cart", "--set", "joints.slider.home=ends", "--out", tmp_path)
    assert figures["settled"] and figures["library_ram"] < 16e3
    assert (tmp_path / "exported.json").read_text() == (library / "exported.json").read_text()


def test_the_library_needs_neither_home_nor_full_scale_but_its_sketch_says_so(tmp_path):
    keys = under("joints.slider", max_effort=20, counts=2e4) | {"joints.hinge.counts": 2400}
    words = [word for key, value in keys.items() for word in ("--set", f"{key}={value}")]
    said = cli("export", ROOT / "urdf/dc_cart.urdf", *words, "--out", tmp_path).stdout
    assert "step at 200 Hz" in said and "sketch cannot be built" in said
    for text in said, (tmp_path / "examples/standalone/rig.h").read_text():
        assert "`home: ends`" in text and "`full_scale: " in text


def test_it_keeps_what_it_did_not_write(onboard, tmp_path):
    write(tmp_path / "notes.txt", "mine")
    assert "not overwritten" in cli("export", "--out", tmp_path, status=2).stderr
    files = {"src/a.c": "old", "src/gone.c": "old", "src/b.c": "old", "x/x.ino": "old"}
    write_library(folder := tmp_path / "library", files)
    for name in "src/b.c", "x/x.ino", "src/own.c":
        write(folder / name, "mine")
    write_library(folder, {"src/a.c": "new", "src/b.c": "new", "x/x.ino": "new"})
    found = {path.name: path.read_text() for path in folder.glob("*/*")}
    assert found == {"a.c": "new", "b.c": "new"} | dict.fromkeys(
        ("b.c.edited", "x.ino", "own.c"), "mine"
    )


def test_what_cannot_be_exported_or_swung_up_is_said(tmp_path):
    with pytest.raises(InputError, match="learning stays on the computer"):
        onboard_of({"mrt.adapt": True})
    with pytest.raises(InputError, match="recovery_urgency cannot be exported"):
        onboard_of({"mpc.recovery_urgency": 1})
    keys = {"plant.joints.slider.gain": -1, "mpc.steps": 36}
    words = [word for key, value in keys.items() for word in ("--set", f"{key}={value}")]
    assert (
        "failed to swing up" in cli("export", "dc_cart", *words, "--out", tmp_path, status=1).stdout
    )


def test_names_stay_text(tmp_path):
    name = 'a"*/ \\\n??/ é%s'
    source = f"#include <stdio.h>\nint main(void) {{ fputs({string(name)}, stdout); }}"
    subprocess.run(
        ["cc", "-std=c99", *STRICT, write(tmp_path / "a.c", source)], cwd=tmp_path, check=True
    )
    assert subprocess.check_output([tmp_path / "a.out"]).decode() == name
    task = load_task(edited(tmp_path, '"hinge"', '"*/ #error"'), {"joints.slider.max_effort": 5})
    files = library_files(Onboard(next(sizes(task, ())), None)) | sketch_files(task)
    assert not any("*/ #error" in text for text in files.values())


class Desktop:
    """As on the board, a plan is first used in the step after its observation."""

    def __init__(self, task):
        self.mrt, self.mpc = Mrt(task), Mpc(task)

    def step(self, t, position):
        observation = self.mrt.observe(t, position, None)
        command = self.mrt.command()
        if observation is not None:
            self.mrt.follow(self.mpc.solve(*observation[:3]))
        return command


def closed_loop(controller, machine, start, seconds, at_half_time):
    plant = ClosedForm(machine, start, PERIOD)
    rows = []
    for k in range(round(seconds / PERIOD)):
        if k == round(seconds / PERIOD / 2):
            at_half_time()
        command = controller.step(k * PERIOD, np.array(plant.q)).item()
        plant.advance(command, [0, 0])
        rows.append([*plant.q, command])
    return np.array(rows)


def test_it_is_the_desktops_controller_within_the_error_of_single_precision():
    onboard = onboard_of(
        under("joints.slider", friction=0, static_friction=0)
        | under(
            "joints", **dict.fromkeys(["slider.initial_position", "hinge.initial_position"], 0.05)
        )
    )
    exported = Exported(library_files(onboard), onboard.task)
    exported.operations = 1e9
    desktop = Desktop(onboard.task)
    goal = np.float32([0.1, 0])

    def move_desktop():
        desktop.mpc.set_target(Target.at_rest(goal))
        desktop.mrt.configure(desktop.mpc.settings)

    start = [0.05, 0.05, 0, 0]
    smooth = replace(DC_CART, sliding_friction=0.0, static_friction=0.0)
    theirs = closed_loop(desktop, smooth, start, 4, move_desktop)
    move = exported.library.cartpole_mpc_set_target
    ours = closed_loop(exported, smooth, start, 4, lambda: move(exported.memory, goal.ctypes))
    assert theirs[-1, 0] == pytest.approx(0.1, abs=0.01)
    assert_allclose(ours[:, :2], theirs[:, :2], atol=2e-4)
    assert np.median(abs(ours - theirs)[:, 2]) < 2e-3


def test_it_swings_up_after_thousands_of_turns_and_lowers_its_pole_when_asked(onboard):
    exported = Exported(library_files(onboard), onboard.task)
    exported.operations = 1e5
    down = np.float32([0, math.pi])
    lower = exported.library.cartpole_mpc_set_target
    rows = closed_loop(
        exported,
        DC_CART,
        [0, 4001 * math.pi, 0, 0],
        10,
        lambda: lower(exported.memory, down.ctypes),
    )
    assert tilt(rows[999, 1]) < 0.1
    assert tilt(rows[-1, 1] - math.pi) < 0.1
    assert abs(rows[:, 0]).max() < 0.4


def test_a_rig_with_no_imu_and_no_wheels_ignores_both(onboard):
    exported = Exported(library_files(onboard), onboard.task)
    assert not exported.drive(1, 0)
    exported.step(0, np.array([0, math.pi]), None, np.full(6, math.nan))
    assert not exported.cause


def test_wild_readings_and_the_clocks_wrap_are_safe_under_the_sanitizers(library, tmp_path):
    flags = ["-std=c99", "-pedantic", *STRICT, "-fno-sanitize-recover=all", f"-I{library}/src"]
    flags += ["-fsanitize=address,undefined,float-cast-overflow", "-DCARTPOLE_MPC_AS_BUILT"]
    sources = [HERE / "wild.c", *library.glob("src/*.c")]
    subprocess.run(["cc", *flags, *sources, "-lm"], cwd=tmp_path, check=True)
    largest, policies = subprocess.check_output([tmp_path / "a.out"]).split()
    assert float(largest) == 12
    assert int(policies) > 20


def test_the_manuals_program_compiles_and_drives_once_it_is_switched_on(library, tmp_path):
    (program,) = re.findall(r"```c\n(.*?)```", (ROOT / "docs/export.md").read_text(), re.S)
    board = """
    #include <stdlib.h>
    static int steps;
    void read_positions(float* position) { position[0] = 0, position[1] = 3.1416f; }
    void drive(const float* command) { if (*command != 0 || ++steps > 99) exit(steps / 10 != 1); }
    bool is_switched_on(void) { return steps > 10; }
    void start_timer(void (*tick)(void), float rate) { (void)tick, (void)rate; }
    void wait_for_timer(void) { on_timer(); }
    """
    sources = [write(tmp_path / "main.c", program + board), *library.glob("src/*.c")]
    flags = ["-std=c99", "-pedantic", *STRICT, "-DCARTPOLE_MPC_AS_BUILT", f"-I{library}/src"]
    subprocess.run(["cc", *flags, *sources, "-lm"], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], check=True, timeout=60)


def test_it_swings_up_on_an_emulated_cortex_within_its_budgets(library):
    needs(*cortex.TOOLS)
    program, flash = cortex.build(library)
    with cortex.Cortex(program) as chip:
        trace = Bench("dc_cart", encoder_keys("dc_cart"), controller=chip).run(3.5)
    assert trace.up_since < 3 and trace.travel.max() < 1
    assert flash < 80e3 and chip.stack < 3e3
    assert max(chip.steps) < 20e3
    assert np.median(chip.plans) < 300e3 and chip.longest_pass < 140e3  # half a period
