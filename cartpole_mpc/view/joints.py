"""How a joint's error and its marks are written."""

from collections.abc import Sequence

from cartpole_mpc.analysis.journey import UNITS, off_place
from cartpole_mpc.analysis.metrics import aimed_joints
from cartpole_mpc.analysis.tracking import JointTracking
from cartpole_mpc.analysis.verdict import Verdict
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task


def mark_titles(task: Task) -> dict[str, str]:
    """By their columns in a sweep: the marks of the joints that are sent somewhere."""
    rig = task.rig
    aimed = aimed_joints(task, rig)
    titles = {}
    for i in [i for i in aimed if not rig.scales.swinging[i]] or aimed:
        joint, unit = rig.model.joint_names[i], rig.position_units[i]
        titles[f"{joint}.tracking_error"] = f"tracking error of {joint} ({unit})"
        if not rig.scales.rolls[i]:
            titles[f"{joint}.overshoot"] = f"overshoot of {joint} ({unit})"
    for joint, unit in zip(task.actuated, rig.units, strict=True):
        titles[f"{joint}.rms_effort"] = f"RMS effort of {joint} ({unit})"
    return titles


def error_texts(task: Task, rig: Rig, errors: Sequence[float]) -> dict[str, str]:
    """By the name of each joint that has a target, with its unit.

    A two-wheeler has its place and its heading for its wheels.
    """
    names = list(task.joints)
    aimed = [i for i in aimed_joints(task, rig) if not rig.scales.rolls[i]]
    texts = {names[i]: f"{errors[i]:+z.4f} {rig.position_units[i]}" for i in aimed}
    if rig.model.tree.axle:
        ahead, turn = off_place(rig, errors)
        texts |= {"place": f"{ahead:+z.4f} m", "heading": f"{turn:+z.4f} rad"}
    return texts


def final_errors(verdict: Verdict) -> dict[str, str]:
    """None for an excitation, or for a two-wheeler that is down, as neither has a target."""
    if verdict.task.mrt.excite or (verdict.journey and not verdict.journey.stands):
        return {}
    return error_texts(verdict.task, verdict.rig, verdict.errors)


def way_texts(verdict: Verdict) -> dict[str, str]:
    """By the same two names, how far a two-wheeler was driven."""
    if not (verdict.journey and verdict.journey.has_driven):
        return {}
    ways = zip(verdict.journey.way_gone, verdict.journey.way_expected, UNITS, strict=True)
    texts = (f"{gone:z.2f} {unit} of the {asked:.2f} asked" for gone, asked, unit in ways)
    return dict(zip(("place", "heading"), texts, strict=True))


def shown_marks(verdict: Verdict) -> dict[int, JointTracking]:
    """Not a two-wheeler's wheels', which say little in radians."""
    return {i: marks for i, marks in verdict.marked.items() if not verdict.rig.scales.rolls[i]}
