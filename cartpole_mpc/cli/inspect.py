"""`cartpole-mpc inspect`."""

import os
from argparse import Namespace
from pathlib import Path
from typing import Any

from cartpole_mpc.cli.common import load
from cartpole_mpc.cli.result import Result
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import InputError
from cartpole_mpc.model.equilibrium import extreme_pose
from cartpole_mpc.model.tree import UNLIMITED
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
        "notes": task.notes,
        "derived": {k: v for k, v in task.stated().items() if k in task.derived},
    }


def _lines(task: Task, figures: dict[str, Any]) -> list[str]:
    def numbers(values: list[float]) -> str:
        return ", ".join(
            f"{joint} {round(q, 4) + 0:g}" for joint, q in zip(task.joints, values, strict=True)
        )

    lines = [
        f"Model: {task.values['model.urdf']}, with {figures['state_size']} states"
        f" and {figures['input_size']} input(s)"
    ]
    rig = task.rig
    drives = {name: _describe_drive(task, rig, i) for i, name in enumerate(task.actuated)}
    for joint, limited in zip(task.model.tree.joints, rig.limited, strict=True):
        keys = task.joints[joint.name]
        span = f"{keys.min_position:g} to {keys.max_position:g}" if limited else "unlimited"
        drive = drives.get(joint.name, "passive")
        mass = figures["masses"][joint.link]
        lines.append(
            f"  {joint.name}: {joint.kind}, {span}, {drive}; moves '{joint.link}' of {mass:g} kg"
        )
    poles = (f"{re + 0:.3g}" + (f"{im:+.3g}j" if im else "") for re, im in figures["poles"])
    lines += [
        f"Highest equilibrium: {numbers(figures['highest_equilibrium'])}",
        f"Lowest equilibrium: {numbers(figures['lowest_equilibrium'])}",
        *(["Names for mpc.equilibrium:"] if figures["equilibria"] else []),
        *(f"  {name}: {numbers(pose)}" for name, pose in figures["equilibria"].items()),
        f"Open-loop poles at the target (1/s): {', '.join(poles)}",
        f"Controllable there: {'yes' if figures['controllable'] else 'NO'}",
        "MuJoCo's model agrees with the controller's.",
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
