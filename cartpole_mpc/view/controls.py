"""What can be set on the dashboard: each box, what it shows, and what typing in it means."""

from html import escape
from typing import NamedTuple

import numpy as np

from cartpole_mpc.analysis.metrics import aimed_joints
from cartpole_mpc.analysis.samples import Push
from cartpole_mpc.control.learning.learnt import learnt_values
from cartpole_mpc.control.mrt.numbers import numbers_of
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.shapes import far_ends
from cartpole_mpc.model.tree import UNLIMITED, WHEELS
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.schema import SPEED, TERMS, Key
from cartpole_mpc.task.stage import stage
from cartpole_mpc.task.unknowns import Unknowns

EQUILIBRIUM = "mpc.equilibrium"
NO_LIMIT = "none"
GENTLE_PUSH = 0.1  # the speed that it gives the last pole, in the rig's own scale
HARDEST_PUSH = 100  # times that
GENTLE_DRIVE = (0.5, 1.5)  # m/s and rad/s, at most, until the user types more


class Box(NamedTuple):
    key: str
    label: str
    unit: str = ""


def is_rolling(rig: Rig, joint: int) -> bool:
    """Whether it is a two-wheeler's pitch or wheel, whose position is a matter of driving."""
    return rig.model.tree.axle is not None and joint in (0, *WHEELS)


def boxes(settings: Settings) -> dict[str, list[Box]]:
    """By the title of their group."""
    task = settings.task
    rig = settings.rig
    goal, limits, weights = [], [], []
    for i, (joint, unit) in enumerate(zip(task.joints, rig.position_units, strict=True)):
        key = f"joints.{joint}."
        steered = not rig.scales.swinging[i] or rig.nu == rig.n
        if steered and i in aimed_joints(task, rig) and not is_rolling(rig, i):
            goal.append(Box(key + "target_position", f"{joint} target", unit))
        weights.append(Box(key + "position_weight", f"{joint} position", f"1/{unit}²"))
        weights.append(Box(key + "velocity_weight", f"{joint} velocity", f"s²/{unit}²"))
        if i in rig.driven:
            kind = rig.drives[rig.driven.index(i)].kind
            command = rig.units[rig.driven.index(i)]
            limits.append(Box(f"{key}max_{kind}", f"{joint} max {kind}", command))
            square = f"{command}²" if len(command) == 1 else f"({command})²"
            weights.append(Box(key + "effort_weight", f"{joint} command", f"1/{square}"))
        if not (rig.wraps[i] or is_rolling(rig, i)):
            limits.append(Box(key + "min_position", f"{joint} min position", unit))
            limits.append(Box(key + "max_position", f"{joint} max position", unit))
        if i in rig.driven or not is_rolling(rig, i):
            limits.append(Box(key + "max_velocity", f"{joint} max velocity", f"{unit}/s"))
    if rig.scales.swinging.any() and not rig.model.tree.axle:
        goal.append(Box(EQUILIBRIUM, "equilibrium"))
    goal.append(Box("mpc.urgency", "urgency", "0 to 1"))
    goal += (Box(key, key) for key in task.values if key.startswith(TERMS))
    return {"Goal": goal, "Limits": limits, "Weights": weights}


def in_force(settings: Settings) -> dict[str, str]:
    """What each box shows, by its key."""
    values = dict(settings.task.values)
    for joint, position in zip(settings.task.joints, settings.target.states[-1], strict=False):
        values[f"joints.{joint}.target_position"] = position
    keys = [box.key for group in boxes(settings).values() for box in group]
    shown = {key: _text(key, values[key]) for key in keys if key != EQUILIBRIUM}
    return shown | {EQUILIBRIUM: settings.equilibrium}


def read_entry(settings: Settings, key: str, text: str) -> float | str:
    """The value that was typed. Raises InputError if it is none; the MPC judges the rest."""
    task = settings.task
    if key not in in_force(settings):
        raise InputError(f"{key:.80} is not on this page")
    if text.strip().lower() == NO_LIMIT and _may_be_unlimited(key):
        text = str(-UNLIMITED if key.endswith("min_position") else UNLIMITED)
    return task.key(key).parse(key, text)


def read_speeds(text: str) -> list[float]:
    """The speed and the turn that the page sends, with a space between."""
    speed, _, turn = text.partition(" ")
    return [SPEED.parse("the speed", speed), SPEED.parse("the turn", turn)]


class Pusher:
    """Pushes at the end of the last pole, across it, toward the viewer's left or right.

    A two-wheeler turns, so it is pushed back or ahead.
    """

    def __init__(self, settings: Settings) -> None:
        task = settings.task
        self._model = model = task.model
        self._right = np.eye(3)[0] if model.tree.axle else stage(task).axes[:, 0]
        poles = np.flatnonzero(settings.rig.scales.swinging)
        self._joint = i = int(poles[-1]) if len(poles) else settings.rig.n - 1
        self._link = model.tree.joints[i].link
        self._end = far_ends(model)[self._link]
        q = task.column("target_position")
        mobility = np.linalg.inv(model.mass_matrix(q))[i, i] * np.linalg.norm(self._motion(q))
        impulse = GENTLE_PUSH * settings.rig.scales.velocity[i] / mobility
        self.gentle = float(f"{impulse / task.plant.push_duration:.2g}")  # N

    def push(self, t: float, q: Array, text: str, side: int) -> Push:
        size = Key(float, None, "", 0, HARDEST_PUSH * self.gentle).parse("the push", text)
        way = self._motion(q) / np.linalg.norm(self._motion(q))
        rightward = self._right @ self._model.link_poses(q)[self._link][:3, :3] @ way >= 0
        force = size * way * (side if rightward else -side)
        return Push(t, self._link, np.append(force, np.cross(self._end, force)))

    def _motion(self, q: Array) -> Array:
        """[3] how that end moves with its joint, in its link's frame."""
        slide, spin = self._model.jacobian(q, self._link)[:, self._joint].reshape(2, 3)
        motion = slide + np.cross(spin, self._end)
        return motion if motion.any() else np.array([1.0, 0.0, 0.0])


def controls_html(settings: Settings, gentle_push: float) -> str:
    groups = []
    for title, group in boxes(settings).items():
        forms = "".join(_form(settings, box, f"{title}{i}") for i, box in enumerate(group))
        groups.append(_group(title, forms))
    simulated = settings.task.plant.backend != "external"
    axle = settings.rig.model.tree.axle
    where, left, right = ("top", "back", "ahead") if axle else ("tip", "left", "right")
    push = f"""<form><label for="push">push on the {where}</label>
<input id="push" name="box" value="{_text("", gentle_push)}" autocomplete="off">
<span class="unit">N</span><div class="buttons">
<button type="button" data-action="push_left">Push {left}</button>
<button type="button" data-action="push_right">Push {right}</button>
<button type="button" data-action="reset">Reset</button></div>
<output id="pushed"></output></form>"""
    reset = """<form id="reset-mpc">
<button type="button" data-action="reset">Reset the MPC</button><output id="was-reset"></output>
</form>"""
    groups.insert(1, _group("Simulator", push) if simulated else reset)
    if settings.unknowns is not None:
        groups.insert(2, _group("Learnt", _learnt_table(settings.unknowns)))
    if axle:
        groups.insert(0, _group("Drive", _drive_form(settings, axle.radius)))
    return f'<fieldset id="controls" disabled>{"".join(groups)}</fieldset>'


def _drive_form(settings: Settings, radius: float) -> str:
    limits = numbers_of(settings).driving
    assert limits
    speed, turn = np.minimum([limits.top_speed * radius / 2, limits.top_turn / 2], GENTLE_DRIVE)
    number = 'type="number" min="0" step="any" required autocomplete="off"'
    return f"""<form id="drive"><div id="pad" role="img" aria-label="Touch pad"></div><div>
<label>speed<br><input id="speed" {number} value="{speed:.2g}"> <small>m/s</small></label>
<label>turn<br><input id="turn" {number} value="{turn:.2g}"> <small>rad/s</small></label></div>
<p class="note">Hold the pad, the arrow keys, or W, A, S and D.</p><output id="driven"></output>
</form>"""


def _learnt_table(unknowns: Unknowns) -> str:
    """The page fills in the last column."""
    units = {quantity.name: quantity.unit for quantity in unknowns.quantities}
    rows = "".join(
        f"<tr><td>{escape(name)} <small>{units[name]}</small></td><td>{stated:.4g}</td>"
        f'<td data-learnt="{escape(name)}"></td></tr>'
        for name, stated in learnt_values(unknowns, np.zeros(unknowns.size)).items()
    )
    return f'<table id="learnt"><tr><th></th><th>stated</th><th>estimate</th></tr>{rows}</table>'


def _group(title: str, content: str) -> str:
    return f"<details open><summary>{title}</summary>{content}</details>"


def _form(settings: Settings, box: Box, name: str) -> str:
    entry = f'<input id="{name}" name="box" autocomplete="off" enterkeyhint="send">'
    entry += f'<span class="unit">{escape(box.unit)}</span>'
    if box.key == EQUILIBRIUM:
        options = "".join(f"<option>{escape(each)}</option>" for each in settings.task.equilibria())
        options += '<option value="" disabled>another pose</option>'
        entry = f'<select id="{name}" name="box">{options}</select>'
    return (
        f'<form data-key="{escape(box.key)}"><label for="{name}">{escape(box.label)}</label>'
        f'{entry}<output id="{name}-answer"></output></form>'
    )


def _may_be_unlimited(key: str) -> bool:
    return key.endswith((".min_position", ".max_position", ".max_velocity"))


def _text(key: str, value: float) -> str:
    if _may_be_unlimited(key) and abs(value) >= UNLIMITED:
        return NO_LIMIT
    return np.format_float_positional(value + 0.0, precision=8, fractional=False, trim="-")
