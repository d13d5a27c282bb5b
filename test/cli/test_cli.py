import csv
import itertools
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import mujoco
import numpy as np
import pytest
from helpers import ROOT, cli, cli_json, edited, executable

from cartpole_mpc import load_task
from cartpole_mpc.analysis.verdict import Verdict
from cartpole_mpc.cli import common

needs_ros = pytest.mark.usefixtures("rig")


def recorded(folder, topic="/joint_states"):
    highlevel = pytest.importorskip("rosbags.highlevel")
    with highlevel.AnyReader([folder]) as bag:
        messages = [
            bag.deserialize(raw, c.msgtype) for c, _, raw in bag.messages() if c.topic == topic
        ]
    return {(m.header.stamp.sec, m.header.stamp.nanosec): m.position.tolist() for m in messages}


def children(process):
    return [
        int(pid)
        for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    ]


def test_run_and_solve():
    figures = cli_json("run", "--duration", "7e0")
    assert figures["settled"] is True and 5 < figures["settle_time"] <= 5.9
    failed = cli_json("run", "--set", "joints.slider.max_effort=0.2", "--duration", 6, status=1)
    assert failed["settle_time"] is None and "max_effort may be too low" in failed["findings"][0]
    assert "Cost: 4.68398\nStatus: converged" in cli("solve", "ocs2_cartpole").stdout
    assert "does not swing up" in cli("solve", "--set", "joints.slider.max_effort=0.5").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("up --set joints.slidr.max_effort=1", "Did you mean 'slider'"),
        ("run --set mpc.rate", "KEY=VALUE"),
        ("run --duration nan", "--duration"),
        ("run --set plant.backend=external", "nothing to simulate"),
        ("solve gone.urdf", "gone.urdf: No such file"),
        ("sweep --vary mpc.steps=10,-1", "mpc.steps"),
        ("report gone", "gone: cannot read"),
        ("run --set max_effort=8", "joints.JOINT.max_effort"),
        ("run .", "is a folder"),
        ("fly", "invalid choice"),
    ],
)
def test_bad_input_is_one_message_and_status_2(arguments, message, tmp_path):
    done = cli(*arguments.split(), status=2, cwd=tmp_path)
    assert message in done.stderr and done.stderr.count("\n") == 1
    assert not done.stdout and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("run --duration 0.1", 0),  # too short to tell
        ("solve --set joints.slider.target_position=3", 1),
        ("--version", 0),
    ],
)
def test_an_outcome_has_the_manuals_exit_status(arguments, status):
    assert cli(*arguments.split(), status=status).stdout


def test_inspect_writes_a_task_and_an_mjcf_that_load(tmp_path):
    urdf, task, mjcf = edited(tmp_path), tmp_path / "t.yaml", tmp_path / "m.xml"
    figures = cli_json("inspect", urdf, "--write-task", task, "--write-mjcf", mjcf)
    assert figures["controllable"] and figures["masses"] == {"cart": 2, "pole": 0.2}
    assert figures["poles"][-1][0] == pytest.approx((0.981 / (0.2 / 3 - 0.01 / 2.2)) ** 0.5)
    assert load_task(task).values == load_task(urdf).values
    assert mujoco.MjModel.from_xml_path(str(mjcf)).nu == 1
    assert "exists" in cli("inspect", "--write-task", task, status=2).stderr


def test_a_saved_run_replays_exactly_and_is_never_overwritten(tmp_path):
    pytest.importorskip("rosbags")
    urdf, first = edited(tmp_path, "hinge", "&lt;b&gt;$x é"), tmp_path / "première course"
    cli(
        "run",
        urdf,
        "--set",
        "plant.initial_noise=0.1",
        "--set",
        "plant.seed=3",
        "--duration",
        1,
        "--out",
        first,
    )
    urdf.unlink()
    cli("run", first / "task.yaml", "--duration", 1, "--out", tmp_path / "again")
    assert recorded(first) == recorded(tmp_path / "again") and len(recorded(first)) == 401
    page = (first / "report.html").read_text("utf-8")
    assert "&lt;b&gt;$x é" in page and "<b>$x" not in page
    before = {path: path.read_bytes() for path in first.iterdir()}
    assert "new folder" in cli("run", "--out", first, status=2).stderr
    assert before == {path: path.read_bytes() for path in first.iterdir()}


def test_a_stored_run_of_format_1_opens_with_or_without_its_task(tmp_path):
    pytest.importorskip("rosbags")
    folder = shutil.copytree(ROOT / "test/data/run_v1", tmp_path / "run")
    assert load_task(folder / "task.yaml").plant.seed == 7
    with_task = cli_json("report", folder)
    assert with_task["duration"] == 0.1
    assert '"style":"plan"' in (folder / "report.html").read_text()
    (folder / "task.yaml").unlink()  # as `ros2 bag record` leaves it
    assert cli_json("report", folder) == with_task
    assert "shoulder" in cli("report", folder, "--task", "furuta", status=2).stderr


def test_a_sweep_keeps_the_rest_when_one_run_fails(tmp_path):
    vary = ["--vary", "joints.slider.min_position=-1,3", "--vary", "plant.delay,mrt.delay=0,0.02"]
    figures = cli_json("sweep", *vary, "--seeds", 2, "--duration", 7, "--out", tmp_path, status=1)
    rows = list(csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines()))
    assert (figures["runs"], figures["settled"], figures["errors"]) == (8, 4, 4)
    assert sum("below max_position" in row["error"] for row in rows) == 4
    assert all(float(row["slider.tracking_error"]) > 0 for row in rows if not row["error"])
    assert '"z":[[100.0,0.0],[100.0,0.0]]' in (tmp_path / "sweep.html").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_sweep_and_its_workers_quietly_and_text_stays_text(number, tmp_path):
    vary = [
        "--vary",
        "mpc.steps=" + ",".join(["100"] * 100),
        "--vary",
        "plant.push_link=tip,=1+1,-2",
    ]
    command = [executable("cartpole-mpc"), "sweep", *vary, "--duration", "0.1", "--out", tmp_path]
    sweep = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0)
    table = tmp_path / "sweep.csv"
    while not (table.exists() and ",-2," in table.read_text() and "=1+1" in table.read_text()):
        assert sweep.poll() is None
        time.sleep(0.05)
    os.killpg(sweep.pid, number)
    errors = sweep.communicate(timeout=60)[1]  # which ends only when no worker holds the pipe
    assert sweep.returncode == 1 and "Traceback" not in errors
    assert ",'=1+1," in table.read_text() and "died" not in table.read_text()


@needs_ros
def test_up_settles_in_real_time():
    assert cli_json("up", "--duration", 10)["settled"]


@needs_ros
def test_up_in_lock_step_records_what_run_does(tmp_path):
    common = ["furuta", "--duration", 4]
    ours = cli_json("up", *common, "--lockstep", "--namespace", "rig", "--out", tmp_path / "up")
    assert (
        ours["settle_time"]
        == cli_json("run", *common, "--out", tmp_path / "run")["settle_time"]
        > 1
    )
    assert recorded(tmp_path / "up") == recorded(tmp_path / "run")


def test_of_two_ups_one_runs_and_it_ends_at_zero_although_its_mrt_hangs(rig):
    ups = {name: rig.spawn(name, [executable("cartpole-mpc"), "up"]) for name in ("a", "b")}
    (refused,) = rig.wait(lambda: [name for name, up in ups.items() if up.poll() is not None])
    assert ups.pop(refused).returncode == 1 and "another controller" in rig.log(refused)
    ((name, up),) = ups.items()
    rig.advance(0.3)
    (mrt,) = [pid for pid in children(up) if "mrt_node" in Path(f"/proc/{pid}/cmdline").read_text()]
    os.kill(mrt, signal.SIGSTOP)
    rig.pause(0.2)
    assert rig.commands[-1].effort[0] != 0
    rig.end(name, signal.SIGINT)
    rig.wait(lambda: rig.commands[-1].effort[0] == 0, timeout=5)
    assert "one was sent in its place" in rig.log(name)


@needs_ros
@pytest.mark.parametrize("node", ["mrt_node", "simulator_node"])
def test_a_node_gives_its_help_and_does_not_start(node):
    done = subprocess.run([executable(node), "--help"], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0 and "--ros-args" in done.stdout


def test_up_restarts_the_mpc_refuses_a_twin_and_ends_cleanly_on_ctrl_c(rig, tmp_path):
    up = rig.spawn(
        "up", [executable("cartpole-mpc"), "up", "--out", tmp_path / "run"], process_group=0
    )
    rig.advance(0.5)
    (mpc,) = [pid for pid in children(up) if "mpc_node" in Path(f"/proc/{pid}/cmdline").read_text()]
    os.kill(mpc, signal.SIGKILL)
    rig.await_log("up", "starting it again")
    assert "another controller" in cli("up", status=1).stderr
    rig.await_health("tracking")
    nodes = children(up)
    os.killpg(up.pid, signal.SIGINT)
    assert up.wait(90) == 0
    assert len(nodes) == 3 and not any(Path(f"/proc/{pid}").exists() for pid in nodes)
    assert "Traceback" not in rig.log("up")
    assert np.isfinite(list(recorded(tmp_path / "run").values())).all()
    assert (tmp_path / "run/report.html").exists()


def test_a_killed_up_leaves_a_recording_that_report_reads(rig, tmp_path):
    rig.spawn("up", [executable("cartpole-mpc"), "up", "--out", tmp_path / "run"])
    rig.advance(4.0)
    rig.end("up", signal.SIGKILL)
    assert cli_json("report", tmp_path / "run")["duration"] > 2
    assert (tmp_path / "run/run.csv").read_text().startswith("time,")


def test_up_with_no_driver_says_that_nothing_ran(rig, tmp_path):
    command = [executable("cartpole-mpc"), "up", "--plant", "external", "--out", tmp_path / "run"]
    rig.spawn("up", command)
    rig.await_health("waiting", "mpc_node")
    assert rig.end("up", signal.SIGINT) == 0
    assert "No joint_states came" in rig.log("up") and "final error" not in rig.log("up")


def test_on_hardware_the_duration_begins_with_the_first_command(rig):
    rig.spawn("driver", [sys.executable, ROOT / "examples/hardware_driver.py"])
    rig.wait(lambda: rig.states)
    keys = ["--set", "mrt.rate=200", "--set", "mrt.start_enabled=true"]
    figures = cli_json("up", "--plant", "external", *keys, "--duration", 1.5)
    assert figures["peak_effort"]["slider"] > 4


def test_a_later_report_still_knows_of_a_blow_up(tmp_path):
    pytest.importorskip("rosbags")
    cli("run", "--set", "plant.joints.hinge.steady_effort=1e4", "--out", tmp_path, status=1)
    assert "blew up" in cli_json("report", tmp_path)["findings"][0]


@needs_ros
def test_up_says_which_node_failed_and_why():
    done = cli(
        "up", "--set", "plant.camera=true", status=2, env=os.environ | {"MUJOCO_GL": "disable"}
    )
    assert "simulator_node failed to start" in done.stderr and "libosmesa6" in done.stderr


def test_up_without_ros_says_what_to_install():
    script = "import sys; sys.modules['rclpy'] = None\n"
    script += "from cartpole_mpc.cli.main import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", script, "up"], capture_output=True, text=True)
    assert done.returncode == 2 and "[ros]" in done.stderr


def test_progress_that_is_no_news_is_not_printed_again(capsys, monkeypatch):
    task = load_task("cartpole", {"mrt.excite": True})
    verdict = Verdict(task)
    monkeypatch.setattr(common, "monotonic", itertools.count(step=2.0).__next__)
    with common.progress(task) as show:
        for t in range(20):
            verdict.measure(t / 400, [0.0, 3.14])
            show(verdict, "exciting")
    assert capsys.readouterr().err.count("exciting") == 1
