import resource
import shutil
import signal
import sqlite3
import subprocess
from itertools import islice

import numpy as np
import pytest
from helpers import UPRIGHT, cli, executable
from rosbags import rosbag1
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from cartpole_mpc import InputError, load_task
from cartpole_mpc.identify.diagnosis import mismatches
from cartpole_mpc.paths import replacing
from cartpole_mpc.recording.bag import STORE, TOPICS, messages
from cartpole_mpc.recording.playback import read_run
from cartpole_mpc.simulation.loop import Loop


def record(folder, task, duration):
    loop = Loop(task)
    return list(loop.recorded(loop.steps(duration), folder))


@pytest.fixture(scope="module")
def swing(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swing") / "run"
    return folder, record(folder, load_task(), 4)


def test_a_recording_is_small_and_keeps_every_measurement_and_solve_time(swing):
    folder, steps = swing
    assert (folder / "run.mcap").stat().st_size < 4 * 100_000
    run = read_run(folder, load_task(), None)
    assert run.readings.values.tolist() == [step.measurement.position.tolist() for step in steps]
    assert run.solves.values[:, 0].tolist() == [s.policy.solve_time for s in steps if s.policy]
    assert len(run.plans) == 17 and all(len(plan.times) == 101 for plan in run.plans)


def test_another_library_takes_the_folder_for_a_bag(swing):
    folder, steps = swing
    with Reader(folder) as bag:
        stamps = [stamp for _, stamp, _ in bag.messages()]
        assert bag.topics["/joint_states"].msgcount == len(steps)
        assert (bag.message_count, bag.start_time) == (len(stamps), stamps[0])
        assert bag.duration == pytest.approx(4e9)


@pytest.mark.parametrize("storage", list(StoragePlugin))
@pytest.mark.parametrize("mode", [CompressionMode.FILE, CompressionMode.MESSAGE])
def test_a_compressed_bag_of_two_rigs_is_read_by_namespace(swing, storage, mode, tmp_path):
    kind = TOPICS["joint_states"]
    writer = Writer(tmp_path / "bag", version=8, storage_plugin=storage)
    writer.set_compression(mode, CompressionFormat.ZSTD)
    with writer:
        rigs = [writer.add_connection(f"/{n}/joint_states", kind, typestore=STORE) for n in "ba"]
        for k, (_, message) in enumerate(islice(messages(swing[0], None, ["joint_states"]), 10)):
            writer.write(rigs[k % 2], k, STORE.serialize_cdr(message, kind))
    stamps = read_run(tmp_path / "bag", load_task(), "a").readings.times
    assert stamps == pytest.approx(np.arange(1, 10, 2) / 400)
    with pytest.raises(InputError, match="several rigs; give --namespace, one of /a/, /b/"):
        read_run(tmp_path / "bag", load_task(), None)


def test_a_bag_of_ros_1_is_read(tmp_path):
    kind, store = TOPICS["joint_states"], get_typestore(Stores.ROS1_NOETIC)
    with rosbag1.Writer(tmp_path / "old.bag") as bag:
        states = bag.add_connection("/joint_states", kind, typestore=store)
        for k in range(3):
            stamp = store.types["builtin_interfaces/msg/Time"](1, k * 10**7)
            header = store.types["std_msgs/msg/Header"](k, stamp, "")
            q, none = np.array([k, 3.0]), np.empty(0)
            message = store.types[kind](header, ["slider", "hinge"], q, none, none)
            bag.write(states, k + 1, store.serialize_ros1(message, kind))
    run = read_run(tmp_path / "old.bag", load_task(), None)
    assert run.readings.values.tolist() == [[0, 3], [1, 3], [2, 3]]


@pytest.mark.parametrize("zeros", [0, 100_000])
def test_a_file_that_is_cut_anywhere_gives_all_but_its_last_second(swing, zeros, tmp_path):
    """A power cut can also leave zeros where the data did not reach the disk."""
    whole = (swing[0] / "run.mcap").read_bytes()
    for share in np.random.default_rng(0).uniform(0.3, 1, 8):
        (tmp_path / "run.mcap").write_bytes(whole[: int(share * len(whole))] + bytes(zeros))
        verdict = read_run(tmp_path, load_task(), None).verdict
        assert verdict.duration > 4 * share - 1 and "cut short" in verdict.findings()[0]


def test_a_killed_run_has_left_all_but_its_last_second_on_the_disk(tmp_path):
    loop = Loop(load_task("cartpole", UPRIGHT))
    for step in loop.recorded(loop.steps(2), tmp_path / "run"):
        if step.measurement.time == 1.9:
            shutil.copytree(tmp_path / "run", tmp_path / "as it was")
    task = load_task(tmp_path / "as it was/task.yaml")
    assert read_run(tmp_path / "as it was", task, None).verdict.duration > 1.3


def test_a_file_that_another_recorder_left_unclosed_and_out_of_order_is_read(tmp_path):
    kind = TOPICS["mpc_settings"]
    with Writer(tmp_path / "bag", version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        state = writer.add_connection("/mpc_settings", kind, typestore=STORE)
        for nanoseconds in 2, 1, 3, 4, 5:  # the last is never trusted
            text = STORE.types[kind](str(nanoseconds))
            writer.write(state, nanoseconds, STORE.serialize_cdr(text, kind))
    file = tmp_path / "bag/bag.mcap"
    file.write_bytes(file.read_bytes()[:-20])
    assert [message.data for _, message in messages(file, None, ["mpc_settings"])] == list("2134")


def test_a_full_disk_ends_the_recording_and_not_the_run(tmp_path):
    def little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    cli("solve")  # the solver is compiled while there is room
    command = [executable("cartpole-mpc"), "run", "--duration", "7", "--out", tmp_path / "run"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=little_room)
    assert done.stdout.startswith("Settled") and "Traceback" not in done.stderr
    assert "run.mcap: File too large, so the recording ended early" in done.stdout
    assert done.returncode == 1
    assert 1 < read_run(tmp_path / "run", load_task(), None).verdict.duration < 4


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(InputError, match=r"report\.html: No space"), replacing(path) as file:
        file.write("new")
        raise OSError(28, "No space left on device")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("storage", list(StoragePlugin))
def test_what_cannot_be_parsed_does_not_spoil_a_bag(swing, storage, tmp_path):
    kind = TOPICS["joint_states"]
    with Writer(tmp_path / "bag", version=8, storage_plugin=storage) as bag:
        states = bag.add_connection("/joint_states", kind, typestore=STORE)
        odd = bag.add_connection("/odd", "lab/msg/Odd", msgdef="not a [definition", rihs01="x")
        bag.write(odd, 0, b"?")
        bag.write(states, 0, b"\0\1\0\0?")
        for k, (_, message) in enumerate(messages(swing[0], None, ["joint_states"])):
            bag.write(states, k, STORE.serialize_cdr(message, kind))
    assert read_run(tmp_path / "bag", load_task(), None).verdict.duration == 4


@pytest.mark.parametrize("storage", list(StoragePlugin))
def test_a_topic_whose_schema_encoding_is_unknown_is_passed_over(swing, storage, tmp_path):
    kind = TOPICS["joint_states"]
    with Writer(tmp_path / "bag", version=8, storage_plugin=storage) as bag:
        bag.write(bag.add_connection("/odd", "lab/msg/Odd", msgdef="", rihs01="x"), 0, b"?")
        states = bag.add_connection("/joint_states", kind, typestore=STORE)
        for k, (_, message) in enumerate(messages(swing[0], None, ["joint_states"])):
            bag.write(states, k, STORE.serialize_cdr(message, kind))
    (file,) = (tmp_path / "bag").glob("bag*.*")
    if file.suffix == ".mcap":
        assert b"Odd\7\0\0\0ros2msg" in file.read_bytes()
        file.write_bytes(file.read_bytes().replace(b"Odd\7\0\0\0ros2msg", b"Odd\7\0\0\0unknown"))
    else:
        with sqlite3.connect(file) as database:
            database.execute("UPDATE message_definitions SET encoding = 'unknown' WHERE id = 1")
    assert read_run(tmp_path / "bag", load_task(), None).verdict.duration == 4


def test_the_tasks_own_push_is_marked_and_is_no_wrong_model(tmp_path):
    pushes = {"plant.push_times": [0.5, 1.5, 2.5], "plant.push_force": [6, 0, 0], "mrt.rate": 100}
    task = load_task("cartpole", pushes)
    record(tmp_path / "run", task, 4)
    run = read_run(tmp_path / "run", task, None)
    assert [mark.time for mark in run.all_marks() if mark.kind == "push"] == [0.5, 1.5, 2.5]
    assert mismatches(run) == []
