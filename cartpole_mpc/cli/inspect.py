"""`cartpole-mpc inspect`."""

import os
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from cartpole_mpc.cli.common import load
from cartpole_mpc.cli.result import Result
from cartpole_mpc.control.mrt.driving_limits import driving_limits
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import InputError
from cartpole_mpc.model.equilibrium import extreme_pose
from cartpole_mpc.model.tree import UNLIMITED, WHEELS
from cartpole_mpc.model.two_wheeler import PITCH
from cartpole_mpc.paths import replace_text
from cartpole_mpc.simulation.mujoco_model import build
from cartpole_mpc.task.file import task_file_text
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

FROZEN = "# These values no longer follow the URDF. Delete a key to have it derived again.\n"


def command(arguments: Namespace) -> Result:
    if arguments.write_task and arguments.write_task == arguments.write_mjcf:
        raise InputError("--write-task and --write-mjcf need different files")
    task = load(arguments)
    spec, _ = build(task, task.model, visible=True)
    figures = _figures(task)
    lines = _lines(task, figures)
    files = {
        arguments.write_task: lambda: _task_file(task, arguments.write_task),
        arguments.write_mjcf: spec.to_xml,
    }
    for path in filter(None, files):
        if path.exists():
            raise InputError(f"{path} exists already, and is not overwritten")
    for path in filter(None, files):
        replace_text(path, files[path]())
        lines.append(f"Wrote {path}")
    if arguments.write_mjcf and any("triangle" in note for note in task.notes):
        lines.append(
            "MJCF cannot hold moments that break the triangle inequality, so there they are raised."
        )
    return Result(figures, lines)


def _task_file(task: Task, path: Path) -> str:
    """A URDF moves along with it, if both are under the folder above it or the working folder."""
    keys = task.stated()
    urdf = Path(keys["model.urdf"])
    folder = path.resolve().parent
    project = Path.cwd() if Path.cwd() in folder.parents else folder.parent
    if urdf.is_absolute() and urdf.resolve().is_relative_to(project):
        keys["model.urdf"] = os.path.relpath(urdf.resolve(), folder)
    return FROZEN + task_file_text(keys)


def _figures(task: Task) -> dict[str, Any]:
    model = task.model
    settings = Settings.initial(task)
    rig = settings.rig
    linear = settings.goal.linear_model()
    lower, upper = (bound[: rig.n] for bound in rig.state_limits)
    links = [joint.link for joint in model.tree.joints]
    return {
        "joints": model.joint_names,
        "actuated": task.actuated,
        "units": dict(zip(task.actuated, rig.units, strict=True)),
        "state_size": rig.nx,
        "input_size": len(task.actuated),
        "masses": dict(zip(links, model.parameters.mass.tolist(), strict=True)),
        "highest_equilibrium": extreme_pose(model, lower, upper, highest=True).tolist(),
        "lowest_equilibrium": extreme_pose(model, lower, upper, highest=False).tolist(),
        "equilibria": {name: pose.tolist() for name, pose in task.equilibria().items()},
        "poles": [[pole.real, pole.imag] for pole in linear.poles.round(6).tolist()],
        "controllable": linear.controllable,
        "locked": model.tree.locked,
        "followers": {
            name: {"leader": model.joint_names[each.leader], "multiplier": each.ratio}
            for name, each in model.tree.followers.items()
        },
        "two_wheeler": _two_wheeler(settings),
        "imu": _imu(task),
        "notes": task.notes,
        "derived": {k: v for k, v in task.stated().items() if k in task.derived},
    }


def _two_wheeler(settings: Settings) -> dict[str, Any] | None:
    model, limits = settings.rig.model, driving_limits(settings.rig, settings.goal)
    axle, p = model.tree.axle, model.parameters
    if not (axle and limits):
        return None
    wheel_speeds = abs(limits.wheel_speeds).max(axis=0)
    return {
        "body": axle.body,
        "wheel_radius": axle.radius,
        "track": axle.track,
        "centre_of_mass": (p.first_moment[0] / p.mass[0]).tolist(),
        "ahead": dict(
            zip(model.joint_names[1:3], np.sign(axle.rolling[0, WHEELS]).tolist(), strict=True)
        ),
        "top_speed": limits.top_speed * axle.radius if limits.top_speed < UNLIMITED / 2 else None,
        "top_turn_rate": min(limits.top_turn, limits.top_speed / wheel_speeds[1]),
        "acceleration": limits.acceleration * axle.radius,
    }


def _imu(task: Task) -> dict[str, Any] | None:
    """What it should read at the target tells how it must be mounted."""
    if not (task.imu and task.reads_imu):
        return None
    model, q = task.model, task.column("target_position")
    up = model.link_poses(q)[task.imu.link][2, :3]
    return {
        "link": task.imu.link,
        "joint": model.joint_names[task.imu.joint],
        "accelerometer": (model.gravity * up).tolist(),
        "gyro": model.jacobian(q, task.imu.link)[3:, task.imu.joint].tolist(),
    }


def _wheel_lines(figures: dict[str, Any]) -> list[str]:
    ahead, _, above = (round(x, 4) + 0 for x in figures["centre_of_mass"])
    left, right = (
        f"'{name}', which counts {'up' if sign > 0 else 'down'}"
        for name, sign in figures["ahead"].items()
    )
    speed = f"up to {figures['top_speed']:.3g} m/s" if figures["top_speed"] else "any speed"
    return [
        "Two-wheeler: wheel radius {wheel_radius:.4g} m, track {track:.4g} m".format(**figures),
        f"  Its body's centre of mass is {above:g} m above the axle, and {ahead:g} m ahead.",
        f"  Driving ahead, the left wheel is {left}, and the right is {right}.",
        f"  It drives at {speed}, speeds up by {figures['acceleration']:.3g} m/s^2,"
        f" and turns at up to {figures['top_turn_rate']:.3g} rad/s.",
    ]


def _imu_lines(figures: dict[str, Any]) -> list[str]:
    force, rate = (
        ", ".join(f"{round(value, 2) + 0:g}" for value in figures[sensor])
        for sensor in ("accelerometer", "gyro")
    )
    return [
        f"IMU: on '{figures['link']}', for the angle of '{figures['joint']}'",
        f"  At rest at the target, its accelerometer should read {force} m/s^2.",
        f"  As that angle rises by 1 rad/s, its gyro should read {rate} rad/s.",
    ]


def _lines(task: Task, figures: dict[str, Any]) -> list[str]:
    def numbers(values: list[float]) -> str:
        return ", ".join(
            f"{joint} {round(q, 4) + 0:g}" for joint, q in zip(task.joints, values, strict=True)
        )

    lines = [
        f"Model: {task.values['model.urdf']}, with {figures['state_size']} states"
        f" and {figures['input_size']} input(s)"
    ]
    rig, axle = task.rig, task.model.tree.axle
    drives = {name: _describe_drive(task, rig, i) for i, name in enumerate(task.actuated)}
    for joint, limited in zip(task.model.tree.joints, rig.limited, strict=True):
        keys = task.joints[joint.name]
        span = f"{keys.min_position:g} to {keys.max_position:g}" if limited else "unlimited"
        drive = drives.get(joint.name, "passive")
        mass = figures["masses"][joint.link]
        link = axle.body if axle and joint.name == PITCH else joint.link
        lines.append(
            f"  {joint.name}: {joint.kind}, {span}, {drive}; moves '{link}' of {mass:g} kg"
        )
    lines += [f"  {name}: locked at {q:g}" for name, q in figures["locked"].items()]
    lines += [
        f"  {name}: mimics '{each['leader']}', times {each['multiplier']:g}"
        for name, each in figures["followers"].items()
    ]
    if figures["two_wheeler"]:
        lines += _wheel_lines(figures["two_wheeler"])
    if figures["imu"]:
        lines += _imu_lines(figures["imu"])
    poles = (f"{re + 0:.3g}" + (f"{im:+.3g}j" if im else "") for re, im in figures["poles"])
    lines.append(f"Highest equilibrium: {numbers(figures['highest_equilibrium'])}")
    if not figures["two_wheeler"]:  # whose others are under the floor
        lines += [
            f"Lowest equilibrium: {numbers(figures['lowest_equilibrium'])}",
            *(["Names for mpc.equilibrium:"] if figures["equilibria"] else []),
            *(f"  {name}: {numbers(pose)}" for name, pose in figures["equilibria"].items()),
        ]
    lines += [
        f"Open-loop poles at the target (1/s): {', '.join(poles)}",
        f"Controllable there: {'yes' if figures['controllable'] else 'NO'}",
        *([] if axle else ["MuJoCo's model agrees with the controller's."]),
        "Derived from the rig:",
    ]
    shown = {k: v for k, v in figures["derived"].items() if v not in (-UNLIMITED, UNLIMITED)}
    return lines + [
        f"  {key}: {str(value).lower() if isinstance(value, bool | str) else f'{value:g}'}"
        for key, value in shown.items()
    ]


def _describe_drive(task: Task, rig: Rig, i: int) -> str:
    drive = rig.drives[i]
    lower, upper = (bound[i] for bound in rig.command_limits)
    text = f"{drive.kind} {lower:g} to {upper:g} {rig.units[i]}"
    keys = task.joints[task.actuated[i]]
    effort, length = ("N m", "rad") if rig.angles[drive.joint] else ("N", "m")
    if drive.kind == "voltage":  # figures to check against the motor's data sheet
        volts = abs(keys.gain) * (upper - keys.dead_band)
        constant = keys.torque_constant * keys.gear_ratio
        stall = constant * volts / keys.resistance
        speed = volts / constant
        text += f" ({stall:.3g} {effort} at stall, {speed:.3g} {length}/s with no load)"
    if keys.max_velocity < UNLIMITED:
        text += f", up to {keys.max_velocity:g} {length}/s"
    return text
