"""Reading a run back from a bag."""

import math
import re
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import Any

from cartpole_mpc.analysis import own_limits
from cartpole_mpc.control.policy import Status
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.protocol import mrt_state, wire
from cartpole_mpc.protocol.fields import (
    bounded,
    pick,
    read_drive,
    read_encoders,
    read_imu,
    read_wrench,
    seconds,
)
from cartpole_mpc.protocol.health import OK, Health
from cartpole_mpc.protocol.settings import Decoder
from cartpole_mpc.recording.bag import is_cut_short, messages
from cartpole_mpc.recording.run import Mark, Run
from cartpole_mpc.task.file import TASK_FILE
from cartpole_mpc.task.task import Task

PLAN_SPACING = 0.1  # s, or this share of the run so far if that is more:
PLAN_SHARE = 1e-3
START_UP = 1.0  # s in which nodes that wait for each other are no news


def read_run(path: Path, task: Task, namespace: str | None, motion_only: bool = False) -> Run:
    """The last run in a bag."""
    player = _Player(task)
    topics = ["joint_states", "effort_command", "imu"] if motion_only else list(player.readers)
    problem = ""
    for topic, message in messages(path, namespace, topics):
        try:
            player.readers[topic](message)
        except InputError as error:  # the nodes ignored that message too
            problem = problem or f"{topic}: {error}"
    if len(player.run.readings) < 2:
        raise InputError(
            f"{path}: no run of this task's robot is recorded"
            f" ({problem or 'no joint_states'}). See --task."
        )
    if is_cut_short(path):
        player.run.verdict.lost_recording = "The recording was cut short, so the run's end is lost."
    return player.run


def saved_task(bag: Path) -> Path | None:
    """The task file beside a bag, which is a folder or a file in it. Our own bags have one."""
    path = (bag.parent if bag.is_file() else bag) / TASK_FILE
    return path if path.is_file() else None


class _Player:
    def __init__(self, task: Task) -> None:
        self.run = Run(task)
        self.readers = {
            "joint_states": self._state,
            "effort_command": self._command,
            "imu": self._imu,
            "cmd_vel": self._drive,
            "mpc_policy": self._policy,
            "mpc_settings": self._settings,
            "mrt_state": self._mrt_state,
            "external_wrench": self._push,
            "/diagnostics": self._diagnostics,
        }
        self._task = task
        self._encoders = task.column("encoder") > 0
        self._felt: Array | None = None  # the IMU's last readings
        self._actuated = task.actuated
        # The joints' names tell the robot. Its checksum would change if a mass were corrected.
        self._policy_format = wire.PolicyFormat(task, check_robot=False)
        self._decode_settings = Decoder(check_robot=False)
        self._mode = ""
        self._warnings: set[str] = set()

    def _state(self, message: Any) -> None:
        run = self.run
        t = seconds(message.header.stamp)
        q = read_encoders(message, "position", self._task)
        bounded("position", list(compress(q, self._encoders)))
        if self._felt is None and not self._encoders.all():
            raise InputError("a joint has no encoder, and no message came on imu")
        v = None
        if len(message.velocity):
            with suppress(InputError):
                v = read_encoders(message, "velocity", self._task)
        start = run.verdict.start
        if not run.verdict.measure(t, q, v, self._felt):
            return
        if run.verdict.start != start and len(run.readings):
            run.clear()
            run.verdict.fault = ""
            self._warnings.clear()
            self._warn("Time jumped, as at a reset. Only the run after it is shown")
        if not run.history:
            run.history[t] = run.settings
        run.readings.add(t, run.verdict.readings)
        if journey := run.verdict.journey:
            run.poses.add(t, journey.pose)
            run.speeds.add(t, journey.speeds)
            run.asked_speeds.add(t, journey.asked)
            run.expected_speeds.add(t, journey.expected)
        run.references.add(t, run.verdict.reference)
        run.velocities.add(t, v or [math.nan] * len(q))
        if len(message.effort):
            with suppress(InputError):
                effort = bounded("effort", pick(message, "effort", self._actuated))
                run.reported_efforts.add(t, effort)

    def _imu(self, message: Any) -> None:
        if self._task.imu:
            self._felt = read_imu(message)
            self.run.imu.add(seconds(message.header.stamp), self._felt)

    def _drive(self, message: Any) -> None:
        self.run.verdict.drive(read_drive(message))

    def _command(self, message: Any) -> None:
        effort = bounded("effort", pick(message, "effort", self._actuated)).tolist()
        t = seconds(message.header.stamp)
        self.run.verdict.command(effort, t)
        self.run.commands.add(t, effort)

    def _policy(self, message: Any) -> None:
        run = self.run
        policy = self._policy_format.decode(message.data).policy
        t = policy.times.item(0)
        run.solves.add(t, (policy.solve_time, policy.cost))
        spacing = max(PLAN_SPACING, PLAN_SHARE * run.verdict.duration)
        recent = run.plans and 0 <= t - run.plans[-1].times[0] < spacing
        if len(policy.times) > 2 and not recent:
            run.plans.append(policy)
        if policy.status not in (Status.CONVERGED, Status.IMPROVING):
            self._warn(f"MPC: {policy.status}")

    def _settings(self, message: Any) -> None:
        run = self.run
        old = run.settings
        new = self._decode_settings(old, message.data)
        if new.revision == old.revision:
            return
        run.settings = new
        run.verdict.follow(new)
        if run.history:
            run.history[run.now] = new
            run.marks += (Mark(run.now, *change) for change in _changes(old, new).items())

    def _mrt_state(self, message: Any) -> None:
        run = self.run
        state = mrt_state.decode(message.data, robot=None)
        unknowns = run.settings.unknowns
        if state and unknowns and run.history and len(state.learnt) == unknowns.size:
            run.learnt.add(run.now, state.learnt)

    def _push(self, message: Any) -> None:
        self.run.verdict.push(message.header.frame_id, read_wrench(message))

    def _diagnostics(self, message: Any) -> None:
        run = self.run
        for status in message.status:
            health = _with_cause(Health.of(status))
            in_control = run.verdict.in_control
            run.verdict.hear(health)
            if run.verdict.in_control is not in_control:
                run.control.append((run.now, run.verdict.in_control))
            if health.from_mrt:
                run.deviations = health.deviations or run.deviations
            starting = health.is_unready and run.verdict.duration < START_UP
            if not run.history or starting or health.message == run.verdict.fault:
                continue
            if health.from_mrt and health.message != self._mode:
                self._mode = health.message
                run.marks.append(Mark(run.now, "mode", f"The MRT is {health.message}"))
            told_otherwise = health.from_mrt or health.node in ("mpc_node", own_limits.NODE)
            if "bad_input" in health.values:
                self._warn(f"{health.node}: {health.values['bad_input']}")
            elif health.level and not told_otherwise:
                self._warn(f"{health.node}: {health.message}")

    def _warn(self, text: str) -> None:
        """Once for each kind, whatever its numbers."""
        kind = re.sub(r"\d+", "", text)
        if kind not in self._warnings and self.run.verdict.start > -math.inf:
            self._warnings.add(kind)
            self.run.marks.append(Mark(self.run.now, "warning", text))


def _with_cause(health: Health) -> Health:
    """The first recordings have no `cause`, and keep a stop only at the end of the message."""
    words = health.message.partition("disabled: ")[2]
    if "cause" in health.values or not words:
        return health
    stop = {"cause": "excited" if health.level == OK else "user", "disabled": words}
    return health._replace(values=health.values | stop)


def _changes(old: Settings, new: Settings) -> dict[str, str]:
    """What differs, in words, by the kind of mark."""
    found: dict[str, list[str]] = {}
    if old.target.states.tolist() != new.target.states.tolist():
        ends = zip(new.task.joints, new.target.states[-1], new.rig.position_units, strict=False)
        found["target"] = ["The target is " + ", ".join(f"{j} {q:.3g} {u}" for j, q, u in ends)]
    for key, value in new.changes.items():
        if value != old.task.values.get(key) and not key.endswith("target_position"):
            kind = "limits" if re.search(r"\.(min|max)_\w+$", key) else "tuning"
            found.setdefault(kind, []).append(f"{key} is {value}")
    return {kind: "; ".join(texts) for kind, texts in found.items()}
