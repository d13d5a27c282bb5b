"""`cartpole-mpc identify`."""

from argparse import Namespace
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from cartpole_mpc.cli.common import aligned, load
from cartpole_mpc.cli.result import Result
from cartpole_mpc.console import log
from cartpole_mpc.errors import InputError, unknown
from cartpole_mpc.identify.grade import Grade
from cartpole_mpc.identify.identification import Identified, PoorFitError
from cartpole_mpc.identify.parts import identify
from cartpole_mpc.identify.sources import held_joints, read_logs
from cartpole_mpc.identify.values import surprises
from cartpole_mpc.identify.windows import split
from cartpole_mpc.recording.log import Log
from cartpole_mpc.task.drives import NoDriveError
from cartpole_mpc.task.export import export
from cartpole_mpc.task.file import TASK_FILE, URDF_FILE
from cartpole_mpc.task.load import load_task, parse_overrides
from cartpole_mpc.task.task import Task
from cartpole_mpc.task.unknowns import Unknowns
from cartpole_mpc.view.fit_report import NO_VALUES, value_table, write_fit_report
from cartpole_mpc.view.page import REPORT_FILE

MAX_NAMED = 10  # stretches


def command(arguments: Namespace) -> Result:
    folder = arguments.out
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out: {folder} is not a folder")
    for name in (TASK_FILE, URDF_FILE, REPORT_FILE):
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists already, and is not overwritten")
    task, stand_ins = _load(arguments)
    renamed = parse_overrides(arguments.column)
    logs = [
        each
        for path in arguments.recordings
        for each in read_logs(path, task, renamed, arguments.namespace)
    ]
    task, undriven = _with_logged_drives(task, stand_ins, logs)
    kept = _kept(task, arguments.keep, logs)
    for name in dict.fromkeys(each.name for each in logs if not each.commands):
        log.info(
            "note: %s has no commands, so it is taken as a free swing."
            " If the motor was on, record effort_command, or a column <joint>.command.",
            name,
        )
    held = held_joints(logs, task.rig)
    for joint in held:
        log.info("note: '%s' never moves, so it is taken as held", joint)
    log.info("fitting %.1f s of motion", _seconds(task, logs))
    try:
        identified = identify(task, logs, kept, held)
    except PoorFitError as error:
        raise (InputError(error.cause) if error.cause else error) from None
    remarks = list(_remarks(task, logs, identified))

    figures: dict[str, Any] = {
        "verdict": str(identified.grade),
        "reason": identified.reason,
        "remarks": remarks,
    }
    figures |= _figures(task, logs, identified)
    lines = [f"The fit is {identified.grade}. {identified.reason}", *remarks, ""]
    lines += _lines(task, identified, figures)
    files = {"report": REPORT_FILE}
    poor = identified.grade is Grade.POOR
    folder.mkdir(parents=True, exist_ok=True)
    if not poor:
        unknowns, theta, _ = identified.estimate
        values = {value.name: value.after for value in identified.values}
        export(folder, task, unknowns.model(theta), values, undriven)
        files = {"task": TASK_FILE, "urdf": URDF_FILE} | files
    write_fit_report(folder, task, logs, identified, remarks)
    figures |= {key: str((folder / name).absolute()) for key, name in files.items()}
    lines += [
        "No task was written." if poor else f"Task: {figures['task']}",
        f"Report: {figures['report']}",
    ]
    if set(task.actuated) <= set(undriven) and not poor:
        lines.append("The task has no drive yet. To run it, give a joint its max_effort.")
    return Result(figures, lines, poor)


def _seconds(task: Task, logs: list[Log]) -> float:
    return sum(piece.times[-1] - piece.times[0] for each in logs for piece in split(each, task.rig))


def _remarks(task: Task, logs: list[Log], identified: Identified) -> Iterator[str]:
    commanded = {joint for each in logs for joint in each.commands}
    for joint in (joint for joint in identified.given if joint not in commanded):
        yield (
            f"'{joint}' moved with no command, as by hand. Its motion was taken as given, so"
            " nothing was learnt of its own mass, friction or drive."
        )
    if not commanded:
        yield "With no commands, the log cannot show the scale of the masses. It stays as stated."
    for joint in task.model.tree.followers:
        yield f"'{joint}' mimics another joint, so its link stays as stated."
    if axle := task.model.tree.axle:
        yield (
            f"The wheels' radius of {axle.radius:g} m and their track of {axle.track:g} m are not"
            " fitted, as a ruler tells them better. Every value rests on them."
        )
        yield f"Only the {_seconds(task, logs):.1f} s in which it stood by itself were used."
    stretches = identified.left_out
    for k, start, end, i in stretches[:MAX_NAMED]:
        yield (
            f"Left out {start:.2f} to {end:.2f} s of {logs[k].name}: the commands do not explain"
            f" '{list(task.joints)[i]}' there, as in a push, a hand or an end stop."
        )
    if len(stretches) > MAX_NAMED:
        yield f"Left out {len(stretches) - MAX_NAMED} more such stretches, which --json lists."
    if identified.grade is not Grade.POOR:
        yield from surprises(identified.values, task.rig)


def _load(arguments: Namespace) -> tuple[Task, list[str]]:
    """A free swing needs no drive, but a task does, so one may stand in. Gives its joint too."""
    try:
        return load(arguments), []
    except NoDriveError as error:
        stand_in = {f"joints.{error.joint}.max_effort": 1.0}
        return load_task(arguments.task, arguments.overrides | stand_in), [error.joint]


def _with_logged_drives(
    task: Task, stand_ins: list[str], logs: list[Log]
) -> tuple[Task, list[str]]:
    """Commands that were logged for a joint with no drive are taken as efforts.

    Also gives the joints that have a drive for the fit alone. A task that had none keeps these.
    """
    own = [joint for joint in task.actuated if joint not in stand_ins]
    limits: dict[str, float] = {}
    for each in logs:
        for joint, commands in each.commands.items():
            if joint not in own:
                limits[joint] = max(limits.get(joint, 0.0), float(abs(commands.values).max()))
    if not limits:
        return task, stand_ins
    keys = dict(task.given)
    for joint in stand_ins:
        del keys[f"joints.{joint}.max_effort"]
    for joint, limit in limits.items():
        log.info("note: the commands of '%s' are taken as efforts, of up to %.3g", joint, limit)
    # A drive that came from the URDF would give way to those that are stated.
    limits_in_urdf = {j: task.joints[j].max_effort for j in own if task.joints[j].max_effort}
    keys |= {f"joints.{j}.max_effort": limit for j, limit in (limits_in_urdf | limits).items()}
    return Task(task.model, keys), list(limits) if own else []


def _kept(task: Task, patterns: list[str], logs: list[Log]) -> frozenset[str]:
    """A pattern is a whole name, either half of one, or a glob."""
    names = [quantity.name for quantity in Unknowns(task, task.rig).quantities]
    kept = set()
    for pattern in (part.strip() for text in patterns for part in text.split(",")):
        short = pattern.removeprefix("joints.").removeprefix("links.").removeprefix("mrt.")
        matches = [n for n in names if fnmatchcase(n, short) or short in n.rpartition(".")[::2]]
        if not matches:
            raise InputError(f"--keep: {unknown('value', pattern, names)}")
        kept.update(matches)
    # With no commands there is nothing to learn of a drive.
    commanded = {joint for each in logs for joint in each.commands}
    for joint in set(task.actuated) - commanded:
        kept.update(f"{joint}.{leaf}" for leaf in ("gain", "dead_band", "lag"))
    return frozenset(kept if commanded else {*kept, "delay"})


def _figures(task: Task, logs: list[Log], identified: Identified) -> dict[str, Any]:
    check = identified.check
    errors = zip(check.rms(check.before).tolist(), check.rms(check.after).tolist(), strict=True)
    return {
        "left_out": [
            {"log": logs[s.log].name, "start": s.start, "end": s.end} for s in identified.left_out
        ],
        "noise": dict(zip(task.joints, check.noise.tolist(), strict=True)),
        "values": {value.name: value._asdict() for value in identified.values},
        "held_out_error": {
            joint: {"before": before, "after": after}
            for joint, (before, after) in zip(task.joints, errors, strict=True)
            if joint not in identified.given
        },
    }


def _lines(task: Task, identified: Identified, figures: dict[str, Any]) -> list[str]:
    poor = identified.grade is Grade.POOR
    lines = [NO_VALUES] if poor else aligned(value_table(identified.values))
    times = identified.check.windows.times
    seconds = (times[:, -1] - times[:, 0]).mean()
    lines += ["", f"RMS error over {len(times)} windows of {seconds:.2g} s that were not fitted:"]
    units = dict(zip(task.joints, task.rig.position_units, strict=True))
    for joint, errors in figures["held_out_error"].items():
        before, after = (1e3 * error for error in errors.values())
        unit = f"m{units[joint]}"
        lines.append(f"  {joint}: {before:.3g} {unit} before, {after:.3g} {unit} after")
    return lines
