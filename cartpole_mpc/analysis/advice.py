"""Why a run went wrong, and what to try. Each line rests on something that was seen."""

import math
from collections.abc import Iterator

import numpy as np

from cartpole_mpc.analysis.journey import UNITS, Journey, off_place
from cartpole_mpc.analysis.metrics import Metrics
from cartpole_mpc.control.goal import Goal
from cartpole_mpc.control.mrt.driving_limits import GRIP
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.model.equilibrium import extreme_pose
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.task.drives import max_command
from cartpole_mpc.task.notes import doubled_hinges, too_quick
from cartpole_mpc.task.task import Task

LATE = 0.1  # s of late policies that are worth a word
PATIENCE = 40  # time constants in which a healthy rig settles
SATURATED = 0.3  # the share of commands at a limit that points to the motor
LATENESS = 0.05  # of the fastest time constant: an unstated delay that is worth a word
WEAK_LEAN = 0.1  # rad: a motor that holds less needs very many swings
FAIR_LEAN = 0.25  # rad
MAX_TOLD = 3  # of a two-wheeler's interruptions, the last


def lateness(run: Metrics) -> Iterator[str]:
    if run.late_time > LATE:
        yield (
            f"Policies came late for {run.late_time:.2g} s: the MPC was stopped, or the machine"
            " was too busy. Close other programs, or try"
            f" mpc.steps={max(run.task.mpc.steps // 2, 2)}."
        )


def nothing_to_do(run: Metrics) -> str:
    key = f"joints.{run.task.actuated[0]}.target_position"
    return (
        "The rig has nothing to balance and nowhere to move: gravity turns none of its joints, and"
        " it began at its target. If a pole or a ball is missing from its file, add that with its"
        f" <inertial>. To move it, set {key}."
    )


def passed_limits(run: Metrics) -> Iterator[str]:
    names = list(run.task.joints)
    for i, name in enumerate(names):
        for leaf, excess in ("min_position", run.below[i]), ("max_position", run.above[i]):
            if excess:
                yield (
                    f"'{name}' passed its position limit, joints.{name}.{leaf},"
                    f" by {excess:.3g} {run.rig.position_units[i]}."
                )
    for name, (_, excess, t) in run.breaches.items():
        yield f"The rig passed your limit, {name}, by {excess:.3g} at {t - run.start:.2f} s."
    for (i, leaf), (_, velocity, limit) in sorted(run.too_fast.items()):
        key = f"joints.{names[i]}.{leaf}"
        if not math.isclose(velocity, limit, rel_tol=1e-3):
            yield (
                f"'{names[i]}' reached {velocity:.3g} {run.rig.position_units[i]}/s,"
                f" past its speed limit: {key} was {limit:g}."
            )


def missed_references(run: Metrics) -> Iterator[str]:
    for i, (error, amplitude) in run.tracking.misses.items():
        unit = run.rig.position_units[i]
        if i in run.tolerances:
            yield (
                f"'{run.rig.model.joint_names[i]}' did not follow its moving reference: in the"
                f" later half, its tracking error was {error:.2g} {unit} RMS, for an amplitude of"
                f" {amplitude:.3g} {unit}."
            )


def interruptions(run: Metrics) -> Iterator[str]:
    if not (journey := run.journey):
        return
    for t, reason in list(journey.interruptions)[-MAX_TOLD:]:
        if not (run.disabled and run.disabled.words in reason):  # which has a line of its own
            yield f"At {t - run.start:.2f} s it stopped balancing: {reason}."
    if not (journey.stands or journey.interruptions or run.disabled):
        yield f"It never stood: {journey.paused or 'it lies down'}."


def missed_drives(run: Metrics) -> Iterator[str]:
    if not (journey := run.journey):
        return
    for k in journey.missed:
        gone, asked = (
            f"{way[k]:.2f} {UNITS[k]}" for way in (journey.way_gone, journey.way_expected)
        )
        yield f"It {('drove', 'turned')[k]} {gone}, where it was asked for {asked}."
    if journey.refused:
        asked, allowed = (f"{v:z.2g} m/s and {w:z.2g} rad/s" for v, w in journey.refused)
        yield f"It was asked for {asked}. Its limits allow {allowed}, to keep a reserve to balance."


def rescues(run: Metrics) -> Iterator[str]:
    if run.rescues:
        times = "once" if run.rescues == 1 else f"{run.rescues} times"
        yield f"The MPC took the rig back from the law {times}."
    if run.law_error:
        yield f"The law failed, so the MPC kept the rig: {run.law_error}."


def unreachable_targets(run: Metrics) -> Iterator[str]:
    allowed = Goal(run.rig, np.array(run.targets)).state
    for i, (name, keys) in enumerate(run.task.joints.items()):
        target = run.targets[i]
        if not keys.min_position <= target <= keys.max_position:
            yield f"The target of '{name}', {target:g}, is outside its limits."
        elif abs(target - allowed[i]) > 1e-9:
            room = math.floor(100 * _room(run, i)) / 100
            remedy = f"mpc.limit_margin={room:g}"
            if room < 0.02:
                remedy = f"joints.{name}.target_position={allowed[i]:g}"
            kept = f"mpc.limit_margin keeps '{name}' at {allowed[i]:g}"
            yield f"{kept}, off its target: try {remedy}."


def _room(run: Metrics, i: int) -> float:
    """The largest mpc.limit_margin that leaves a joint its target."""
    lower, upper = (bound.item(i) for bound in run.rig.state_limits)
    target = run.targets[i]
    return min(target - lower, upper - target) / ((upper - lower) / 2)


def joints_astray(run: Metrics) -> Iterator[str]:
    if run.journey and not run.journey.stands:
        return
    rolls = run.rig.scales.rolls
    if rolls[run.astray].any():
        ahead, turn = abs(off_place(run.rig, run.errors))
        yield f"It ended {ahead:.2f} m from its place, and turned by {turn:.2f} rad."
    for i in (i for i in run.astray if not rolls[i]):
        error = f"{abs(run.errors[i]):.3g} {run.rig.position_units[i]}"
        yield f"'{run.rig.model.joint_names[i]}' ended {error} from its target."


def causes(run: Metrics, mismatches: list[str] | None) -> list[str]:
    """For a run that did not settle. `mismatches` are of the rig and its model, if a fit told."""
    task = run.task
    if run.journey and (run.journey.missed or not run.journey.stands):
        return _upsets(run, run.journey, mismatches)
    if not (run.journey or task.mrt.swing_up or any(run.peaks)):
        return ["mrt.swing_up is off, and nobody lifted the pole to the top."]
    if found := evident_causes(run, mismatches):
        return found
    if run.fault or run.late_time > LATE or (any(unreachable_targets(run)) and not run.overruns):
        return []
    if not run.overruns and (run.broken_limits or (run.is_underway and run.tracking.misses)):
        return last_push(run)
    return [_overrun(run) if run.overruns else _slowness(run)]


def _upsets(run: Metrics, journey: Journey, mismatches: list[str] | None) -> list[str]:
    """Why a two-wheeler does not stand, or did not drive as it was asked."""
    plant = run.task.plant
    if not (journey.stands or journey.interruptions):
        return []
    found = evident_causes(run, mismatches) + last_push(run)
    if plant.backend == "mujoco" and plant.floor_friction < GRIP:
        found.append(
            f"Its wheels may have slipped: plant.floor_friction is {plant.floor_friction:g}."
        )
    if not found and run.saturated:
        key, limit = _command_limit(run)
        found.append(f"The command reached its limit, so {key}, {limit:g}, may be too low.")
    return found


def evident_causes(run: Metrics, mismatches: list[str] | None) -> list[str]:
    """Those that the task or a fit shows, whatever the controller made of them."""
    if mismatches is None and (run.disabled or run.duration > run.task.mpc.horizon):
        mismatches = [*unstated_delay(run), *_wrong_masses(run.task)]
    return [*(mismatches or ()), *_impossibilities(run), *_stops(run)]


def unstated_delay(run: Metrics) -> Iterator[str]:
    task = run.task
    real, stated = task.plant.delay, task.mrt.delay
    least = LATENESS / run.rig.scales.frequencies[-1] + 1 / task.mrt.rate
    learns = task.mrt.adapt or task.mrt.excite
    if task.plant.backend != "external" and not learns and abs(real - stated) > least:
        yield f"plant.delay is {real:g} s, but mrt.delay is {stated:g} s: try mrt.delay={real:g}."


def _wrong_masses(task: Task) -> Iterator[str]:
    if task.plant.backend == "external" or task.mrt.adapt:
        return
    wrong = max(abs(keys.mass_scale - 1) + task.plant.mass_error for keys in task.plant_joints)
    if wrong > 0.15:
        remedy = "`cartpole-mpc identify`" if task.model.tree.axle else "mrt.adapt=true"
        yield f"The plant's masses are up to {wrong:.0%} off the model's: try {remedy}."


def _impossibilities(run: Metrics) -> Iterator[str]:
    goal = Goal(run.rig, np.array(run.targets))
    task = run.task
    model, joints = task.model, task.joints
    if notes := [*doubled_hinges(model, joints), *too_quick(model, joints, task.mpc)]:
        yield from (f"The {note}." for note in notes)
    elif goal.lacking_effort:
        key, _ = _command_limit(run)
        yield f"The rig cannot rest at its target: check its units, and {key}."
    elif not goal.linear_model().controllable:
        yield "The motors cannot control the rig at its target: check each <axis>."


def _stops(run: Metrics) -> Iterator[str]:
    """A free pole that cannot swing through the bottom cannot be pumped up either."""
    rig = run.rig
    everywhere = np.full(rig.n, UNLIMITED)
    hanging = extreme_pose(rig.model, -everywhere, everywhere, highest=False)
    for i, (name, keys) in enumerate(run.task.joints.items()):
        middle = (keys.min_position + keys.max_position) / 2
        apart = wrap(float(hanging[i]) - middle, True)
        hangs = abs(apart) <= (keys.max_position - keys.min_position) / 2
        lean = min(0.2, rig.scales.lean / 2)
        far = abs(keys.initial_position - run.targets[i]) > lean
        if rig.scales.swinging[i] and i not in rig.driven and far and not hangs:
            yield (
                f"The stops of '{name}' keep it from hanging, so it cannot be swung up. Start it"
                f" near the top, with joints.{name}.initial_position={run.targets[i] + lean:.2g}."
                " If the real rig has no stops, make the joint continuous in the URDF."
            )


def last_push(run: Metrics) -> list[str]:
    times = [push.time - run.start for push in run.pushes]
    return [f"The rig was pushed, last at {t:.2f} s." for t in times[-1:]]


def _overrun(run: Metrics) -> str:
    if run.pushes:
        return last_push(run)[0]
    if run.at_target:
        margin = min(max(2 * run.task.mpc.limit_margin, 0.1), 0.5)
        if cramped := [i for i in run.overruns if _room(run, i) < margin]:
            name = run.rig.model.joint_names[cramped[0]]
            return f"The target of '{name}' leaves no room to stop: try one further from its limit."
        return f"For more room at the limits, try mpc.limit_margin={margin:g}."
    return _slowness(run)


def _slowness(run: Metrics) -> str:
    scales = run.rig.scales
    events = {run.retargeted_at: "the target changed", 0.0: "it began"}
    if run.pushes:
        events[run.pushes[-1].time - run.start] = "a push"
    elapsed = run.duration - max(events)
    patience = PATIENCE / scales.frequency
    strained = run.saturated > SATURATED
    weak = scales.lean < WEAK_LEAN and elapsed > run.task.mpc.horizon
    if elapsed < patience and not (strained and weak):
        return (
            f"The run ended {elapsed:.3g} s after {events[max(events)]}, so it may only need"
            f" more time: try --duration {math.ceil(max(events) + 1.5 * patience)}."
        )
    if strained:
        key, limit = _command_limit(run)
        return (
            f"The command was at its limit {run.saturated:.0%} of the time, so {key} may be too"
            f" low: try {limit * max(2, FAIR_LEAN / scales.lean):.2g}."
        )
    if not run.astray:
        return "It was near its target at the end, but had not stayed there."
    name = run.rig.model.joint_names[run.astray[-1]]
    weight = run.task.joints[name].position_weight or 1.0
    return (
        f"'{name}' stayed off its target, though the command was seldom at its limit:"
        f" try joints.{name}.position_weight={10 * weight:.3g}."
    )


def _command_limit(run: Metrics) -> tuple[str, float]:
    """The key and the value, of the drive that came nearest to its limit."""
    limits = [max_command(run.task.joints[name]) for name in run.task.actuated]
    i = int(np.argmax(np.divide(run.peaks, limits)))
    return f"joints.{run.task.actuated[i]}.max_{run.rig.drives[i].kind}", limits[i]
