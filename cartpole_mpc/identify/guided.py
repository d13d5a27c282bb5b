"""A cart or an arm that its commands do not explain. Its own motion then drives the fit."""

from collections.abc import Sequence

import numpy as np

from cartpole_mpc.identify.windows import split, unwrapped
from cartpole_mpc.recording.log import Commands, Log
from cartpole_mpc.task.drives import foreign_keys
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.schema import JointKeys
from cartpole_mpc.task.task import Task


def carriers(rig: Rig, held: Sequence[str]) -> list[str]:
    """The carts and arms that moved."""
    swinging = rig.scales.swinging
    names = np.compress(~(swinging | rig.scales.wheels) & swinging.any(), rig.model.joint_names)
    return [joint for joint in names.tolist() if joint not in held]


def guided(task: Task, logs: list[Log], joints: list[str]) -> tuple[Task, list[Log]]:
    """Each of `joints` becomes a stepper, whose command is the acceleration that was measured."""
    rig = task.rig
    drive_keys = foreign_keys(JointKeys())
    dropped = {f"joints.{joint}.{leaf}" for joint in joints for leaf in drive_keys}
    keys = {key: value for key, value in task.given.items() if key not in dropped}
    keys["mrt.delay"] = 0.0
    for joint in joints:
        i = rig.model.joint_names.index(joint)
        keys[f"joints.{joint}.max_acceleration"] = rig.scales.velocity[i] * rig.scales.frequency

    def with_accelerations(log: Log) -> Log:
        middles = (log.times[1:] + log.times[:-1]) / 2
        velocities = np.diff(unwrapped(log, rig), axis=0) / np.diff(log.times)[:, None]
        accelerations = np.diff(velocities, axis=0) / np.diff(middles)[:, None]
        columns = dict(zip(rig.model.joint_names, accelerations.T, strict=True))
        commands = {joint: Commands(middles[:-1], columns[joint]) for joint in joints}
        return log._replace(commands=log.commands | commands)

    pieces = (piece for log in logs for piece in split(log, rig) if len(piece.times) > 2)
    return Task(task.model, keys), list(map(with_accelerations, pieces))
