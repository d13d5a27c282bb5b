"""Reading a run back from a bag, ours or one made by `ros2 bag record`."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader

from cartpole_mpc.analysis.log import MAX_SAMPLES
from cartpole_mpc.analysis.recording import ERROR, STORE, TOPICS
from cartpole_mpc.analysis.verdict import Verdict
from cartpole_mpc.control.policy import Policy, Status
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.angles import short_way
from cartpole_mpc.protocol import mrt_state, wire
from cartpole_mpc.protocol.fields import bounded, pick, seconds, topic_prefix
from cartpole_mpc.protocol.settings import Decoder
from cartpole_mpc.task.task import Task

_START_UP = re.compile("waiting|no policy from")


@dataclass
class Run:
    """The last run in a bag. Each row of a series begins with its time."""

    settings: Settings  # as they were at the end
    verdict: Verdict
    policy_format: wire.PolicyFormat
    decode_settings: Decoder
    states: list[list[float]] = field(default_factory=list)  # t, q, v (NaN if not measured), q*
    efforts: list[list[float]] = field(default_factory=list)  # t, u
    reported_efforts: list[list[float]] = field(default_factory=list)  # t, as joint_states has them
    learnt: list[list[float]] = field(default_factory=list)  # t, theta
    solves: list[list[float]] = field(default_factory=list)  # t, seconds, cost
    plans: list[Policy] = field(default_factory=list)  # one every so often
    events: dict[str, float] = field(default_factory=dict)  # what went wrong -> when it first did
    tasks: dict[float, Task] = field(default_factory=dict)  # from when -> the keys in force

    def positions(self) -> Array:
        """[len(states), n], with the jumps taken out of angles that a driver wrapped."""
        rig = self.settings.rig
        q = np.array(self.states)[:, 1 : 1 + rig.n]
        wrapped = (np.ptp(q, axis=0) < 1.01 * math.tau) & rig.angles
        return short_way(q, wrapped)


def read_run(folder: Path, task: Task, namespace: str | None, motion_only: bool = False) -> Run:
    # The joints' names tell the robot. Its checksum would change if a mass were corrected.
    policies = wire.PolicyFormat(task, check_robot=False)
    run = Run(Settings.initial(task), Verdict(task), policies, Decoder(check_robot=False))
    problem = ""
    topics = ["joint_states", "effort_command"] if motion_only else list(_READERS)
    for topic, message in _messages(folder, namespace, topics):
        try:
            _READERS[topic](run, message)
        except InputError as error:  # the nodes ignored that message too
            problem = problem or f"{topic}: {error}"
    if len(run.states) < 2:
        raise InputError(
            f"{folder}: no run of this task's robot is recorded"
            f" ({problem or 'no joint_states'}). See --task."
        )
    if run.solves:  # so the MPC did come, and waiting for it was only the start-up
        run.events = {text: t for text, t in run.events.items() if not _START_UP.search(text)}
    return run


def _messages(folder: Path, namespace: str | None, topics: list[str]) -> Iterator[tuple[str, Any]]:
    try:
        with AnyReader([folder], default_typestore=STORE) as reader:
            rigs = [
                t.removesuffix("joint_states") for t in reader.topics if t.endswith("/joint_states")
            ]
            if namespace is None and len(rigs) > 1:
                raise InputError(
                    f"it holds several rigs; give --namespace, one of {', '.join(rigs)}"
                )
            prefix = next(iter(rigs), "/") if namespace is None else topic_prefix(namespace)
            names = {topic if topic[0] == "/" else prefix + topic: topic for topic in topics}
            if any(c.msgcount > MAX_SAMPLES for c in reader.connections if c.topic in names):
                raise InputError(f"a topic has more than the limit of {MAX_SAMPLES:,} messages")
            for connection, _, raw in reader.messages():
                if (topic := names.get(connection.topic)) and connection.msgtype == TOPICS[topic]:
                    message: Any = reader.deserialize(raw, connection.msgtype)
                    if topic == "/diagnostics":  # which all rigs share
                        message.status = [s for s in message.status if s.name.startswith(prefix)]
                    yield topic, message
    except Exception as error:  # a damaged bag fails in each of the layers that read it
        raise InputError(f"{folder}: cannot read the recording: {error}") from None


def _state(run: Run, message: Any) -> None:
    names, t = list(run.settings.task.joints), seconds(message.header.stamp)
    q = bounded("position", pick(message, "position", names)).tolist()
    v = [np.nan] * len(names)
    with suppress(InputError):
        v = bounded("velocity", pick(message, "velocity", names)).tolist()
    if run.verdict.measure(t, q):
        if run.verdict.duration == 0 and run.states and run.states[-1][0] != t:
            run.events = {"Time jumped, as at a reset. Only the run after it is shown": t}
            run.states, run.efforts, run.solves, run.plans, run.tasks = [], [], [], [], {}
            run.reported_efforts = []
            run.learnt = []
            run.verdict.fault = ""
        if run.settings.task is not next(reversed(run.tasks.values()), None):
            run.tasks[t] = run.settings.task
        q = (q - run.settings.rig.zero).tolist()
        run.states.append([t, *q, *v, *run.settings.target.state_at(t)[: len(names)]])
        if len(message.effort):
            with suppress(InputError):
                effort = pick(message, "effort", run.settings.task.actuated)
                run.reported_efforts.append([t, *bounded("effort", effort)])


def _command(run: Run, message: Any) -> None:
    effort = bounded("effort", pick(message, "effort", run.settings.task.actuated)).tolist()
    run.verdict.command(effort)
    run.efforts.append([seconds(message.header.stamp), *effort])


def _policy(run: Run, message: Any) -> None:
    task = run.settings.task
    policy = run.policy_format.decode(message.data).policy
    t = policy.times.item(0)
    run.solves.append([t, policy.solve_time, policy.cost])
    if not run.plans or not 0 <= t - run.plans[-1].times[0] < task.mpc.horizon / 50:
        run.plans.append(policy)
    if policy.status not in (Status.CONVERGED, Status.IMPROVING):
        run.events.setdefault(f"MPC: {policy.status}", t)


def _settings(run: Run, message: Any) -> None:
    run.settings = run.decode_settings(run.settings, message.data)
    run.verdict.follow(run.settings)


def _mrt_state(run: Run, message: Any) -> None:
    state = mrt_state.decode(message.data, robot=None)
    unknowns = run.settings.unknowns
    if state and unknowns and run.states and len(state.learnt) == unknowns.size:
        run.learnt.append([run.states[-1][0], *state.learnt])


def _diagnostics(run: Run, message: Any) -> None:
    for status in message.status:
        if status.name.endswith("mrt_node"):
            run.verdict.hear_mrt(status.message)
        if status.level == ERROR and status.name.endswith("simulator_node"):
            run.verdict.fault = status.message
        elif (
            status.level
            and run.verdict.duration
            and not run.verdict.excited
            and not status.name.endswith("mpc_node")
        ):
            run.events.setdefault(f"{status.name}: {status.message}", run.states[-1][0])


_READERS = {
    "joint_states": _state,
    "effort_command": _command,
    "mpc_policy": _policy,
    "mpc_settings": _settings,
    "mrt_state": _mrt_state,
    "/diagnostics": _diagnostics,
}
