import shutil

import pytest
from helpers import ROOT, write
from numpy.testing import assert_array_equal

from cartpole_mpc import load_task
from cartpole_mpc.protocol.wire import checksum

pytest.importorskip("rosbags")

from cartpole_mpc.recording.playback import read_run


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
