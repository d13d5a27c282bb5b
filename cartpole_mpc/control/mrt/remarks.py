"""What the MRT sees that differs from the task, in words."""

from collections.abc import Iterator

import numpy as np

from cartpole_mpc.control.modes import Cause, Stop
from cartpole_mpc.control.mrt.guard import Alarm, Guard
from cartpole_mpc.control.mrt.state import State
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.task.rig import Rig

# The differences that are worth a word.
SHARE = 0.1  # of a rate, of a motor's strength, or of its natural effort
ZERO = 0.02  # rad
DRIFT = 0.004  # rad/s


def stop_of(guard: Guard, rig: Rig) -> Stop:
    """A rig may pass its limit before the fault that sent it there is proven."""

    def worded(alarm: Alarm) -> Stop:
        name, unit = rig.model.joint_names[int(alarm.joint)], rig.position_units[int(alarm.joint)]
        return Stop.of(Cause(int(alarm.cause)), name, float(alarm.value), unit)

    stop = worded(guard.alarm)
    if stop.cause is Cause.PASSED_LIMIT and (suspect := worded(guard.suspect)):
        return stop._replace(words=f"{stop.words}, perhaps because {suspect.words}")
    return stop


def remarks(settings: Settings, state: State) -> dict[str, str]:
    """While it keeps going. Each is by a name that stays the same while its figures change."""
    topics = _on_timing, _on_drives, _on_zeros, _on_misfits
    return dict(remark for topic in topics for remark in topic(settings, state))


def _on_timing(settings: Settings, state: State) -> Iterator[tuple[str, str]]:
    timing = state.timing
    stated = settings.task.mrt.rate
    if timing.count < 5 / SHARE:
        return
    if timing.bunched:
        yield "bunched", "the stamps come in bunches, so stamp each reading when it is taken"
    if abs(timing.period * stated - 1) > SHARE:
        yield "rate", f"measurements come at {1 / timing.period:.3g} Hz, but mrt.rate is {stated:g}"


def _on_drives(settings: Settings, state: State) -> Iterator[tuple[str, str]]:
    rig = settings.rig
    for joint, strength in zip(rig.driven, state.guard.strength, strict=True):
        name = rig.model.joint_names[joint]
        # The strength is judged by the model of the time, and mrt.adapt has learnt better since.
        if abs(strength - 1) > SHARE and not settings.task.mrt.adapt:
            how, load = ("weaker", "heavier") if strength < 1 else ("stronger", "lighter")
            words = f"the motor of '{name}' seems {abs(strength - 1):.0%} {how} than stated"
            yield f"{name} {how}", f"{words}, or its load {load}"
        pull = state.filter.mean_disturbance[joint]
        if abs(pull) > SHARE / 2 * rig.scales.effort[joint] + rig.parameters.static_friction[joint]:
            words = f"a spring, a cable or a slope pulls on '{name}'"
            yield f"{name} pull", f"{words} with {pull:.2g} {'N m' if rig.angles[joint] else 'N'}"


def _on_zeros(settings: Settings, state: State) -> Iterator[tuple[str, str]]:
    names = settings.rig.model.joint_names
    errors = state.seen.estimate.zero_error
    for joint in np.flatnonzero(abs(errors) > ZERO):
        name = names[joint]
        rate = state.filter.zero_rate[joint]
        if abs(rate) > DRIFT:
            yield f"{name} drift", f"the zero of '{name}' drifts by {rate:.2g} rad/s"
        else:
            yield (
                f"{name} zero",
                f"the zero of '{name}' is {errors[joint]:.2g} rad off, or the base leans",
            )


def _on_misfits(settings: Settings, state: State) -> Iterator[tuple[str, str]]:
    for joint in np.flatnonzero(state.guard.misfit > 2 * SHARE):
        name = settings.rig.model.joint_names[joint]
        yield (
            f"{name} misfit",
            f"'{name}' does not move as modelled: check its encoder and its link",
        )
