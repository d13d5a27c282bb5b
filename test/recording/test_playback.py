import shutil

import numpy as np
import pytest
from helpers import ROOT, write
from numpy.testing import assert_array_equal

from cartpole_mpc import load_task
from cartpole_mpc.analysis.samples import Measurement, Step
from cartpole_mpc.control.modes import Cause, Condition, Mode, Stop
from cartpole_mpc.protocol.health import ERROR, WARN, Health
from cartpole_mpc.protocol.wire import checksum

pytest.importorskip("rosbags")

from cartpole_mpc.recording.playback import read_run
from cartpole_mpc.recording.recorder import Recorder


def test_a_start_is_told_from_a_fault_by_level_and_mode_whatever_the_words(tmp_path):
    task = load_task()
    said = [
        Health("simulator_node", WARN, "not yet", {}),
        Health.of_mrt(Condition(Mode.BRAKING, "nothing to follow", Stop(), {})),
        Health("board_node", ERROR, "waiting has failed", {}),
        Health.of_mrt(Condition(Mode.BRAKING, "halted", Stop(Cause.USER, "no waiting"), {})),
    ]
    with Recorder(tmp_path / "run", task) as recorder:
        for k, health in enumerate(said):
            measurement = Measurement(k / 400, np.zeros(2), None)
            recorder.write_step(Step(measurement, np.zeros(1), None, health=health))
    marks = [mark.text for mark in read_run(tmp_path / "run", task, None).marks]
    assert marks == ["board_node: waiting has failed", "The MRT is braking: halted"]


def test_a_recording_keeps_its_plans_and_its_target_when_a_mass_is_corrected(tmp_path):
    folder = shutil.copytree(ROOT / "test/data/release_1/up", tmp_path / "run")
    recorded = load_task(folder / "task.yaml")
    before = read_run(folder, recorded, None)
    urdf = folder / "robot.urdf"
    write(urdf, urdf.read_text().replace('<mass value="2.0"', '<mass value="2.01"'))
    corrected = load_task(folder / "task.yaml")
    assert checksum(corrected) != checksum(recorded)

    after = read_run(folder, corrected, None)
    assert len(after.plans) == len(before.plans) > 1
    assert after.solves.values.tolist() == before.solves.values.tolist()
    assert after.settings.revision == before.settings.revision > 0
    assert_array_equal(after.settings.target.states, before.settings.target.states)
