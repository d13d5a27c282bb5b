"""Judging a run from its measurements and commands, in constant memory."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cartpole_mpc.control.excitation import DONE
from cartpole_mpc.control.goal import Goal
from cartpole_mpc.control.mrt import STARTS_DISABLED
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.protocol.stamps import Stamps
from cartpole_mpc.task.task import Task

SETTLED = 0.05  # rad; or m, on a rig with nothing that swings


class Verdict:
    """A run has settled once every swinging joint stays within SETTLED of its target."""

    def __init__(self, task: Task) -> None:
        self.follow(Settings.initial(task))
        self._stamps = Stamps(task)
        swinging = self._rig.scales.swinging.tolist()
        self._judged = [i for i, swings in enumerate(swinging) if swings or not any(swinging)]
        self.fault = ""  # what ended the run early
        self.disabled = ""  # why the MRT is disabled, if it is
        self.mismatches: list[str] | None = None  # of the rig and its model, if a recording told
        self.restart()

    def follow(self, settings: Settings) -> None:
        """Judge by this target and these limits from now on."""
        self._task = settings.task
        self._rig = settings.rig
        self._keys = list(settings.task.joints.values())
        self._command_limits = np.transpose(settings.rig.command_limits).tolist()
        self._targets = settings.target.states[-1].tolist()

    def restart(self) -> None:
        self._start = self._time = -math.inf
        self._since: float | None = None
        self.errors = [0.0] * len(self._keys)
        self._excess = [0.0] * len(self._keys)
        self._peaks = [0.0] * len(self._task.actuated)
        self._commands = self._saturated = 0

    def measure(self, t: float, position: Sequence[float]) -> bool:
        """False for a stray stamp. If time has really jumped, the verdict begins again."""
        if not self._stamps.follows(t, self._time):
            if not self._stamps.confirms_jump(t):
                return False
            self.restart()
        self._time = t
        if self._start == -math.inf:
            self._start = t
        position = [reading - keys.zero for reading, keys in zip(position, self._keys, strict=True)]
        self.errors = wrap([q - self._targets[i] for i, q in enumerate(position)], self._rig.wraps)
        for i, (q, keys) in enumerate(zip(position, self._keys, strict=True)):
            self._excess[i] = max(self._excess[i], q - keys.max_position, keys.min_position - q)
        if any(abs(self.errors[i]) > SETTLED for i in self._judged):
            self._since = None
        elif self._since is None:
            self._since = self.duration
        return True

    def hear_mrt(self, message: str) -> None:
        """Take the MRT's reason for its mode."""
        self.disabled = message.partition("disabled: ")[2]

    def command(self, effort: Sequence[float]) -> None:
        self._peaks = [max(peak, abs(u)) for peak, u in zip(self._peaks, effort, strict=True)]
        limits = zip(effort, self._command_limits, strict=True)
        self._saturated += any(u and not 0.99 * low < u < 0.99 * high for u, (low, high) in limits)
        self._commands += 1

    @property
    def duration(self) -> float:
        return 0.0 if self._start == -math.inf else round(self._time - self._start, 6)

    @property
    def settled(self) -> bool:
        """Passing through the goal just as the run ends does not count."""
        if self._since is None or self.fault or not self.duration:
            return False
        time_constant = 1 / self._rig.scales.pace
        return self._since == 0 or self.duration - self._since >= 1.5 * time_constant

    @property
    def over(self) -> bool:
        """Whether there is no use in going on."""
        return bool(
            self.fault or (self._task.mrt.excite and self.disabled not in ("", STARTS_DISABLED))
        )

    @property
    def excited(self) -> bool:
        return self.disabled == DONE

    @property
    def failed(self) -> bool:
        """A run no longer than the horizon is too short to be called a failure for not settling."""
        if self._task.mrt.excite:
            return self.over and not self.excited
        return bool(self.fault) or (not self.settled and self.duration > self._task.mpc.horizon)

    def figures(self) -> dict[str, Any]:
        names = list(self._task.joints)
        return {
            "settled": self.settled,
            "settle_time": self._since if self.settled else None,
            "duration": self.duration,
            "final_error": dict(zip(names, self.errors, strict=True)) if self.duration else {},
            "limit_excess": dict(zip(names, self._excess, strict=True)),
            "peak_effort": dict(zip(self._task.actuated, self._peaks, strict=True)),
            "saturated": self._saturated / max(self._commands, 1),
            "findings": self.findings(),
        }

    def headline(self) -> str:
        if self._task.mrt.excite and self.duration:
            what = "Stopped exciting the rig after" if self.failed else "Excited the rig for"
            return f"{what} {self.duration:.2f} s"
        if self.settled:
            return f"Settled in {self._since:.2f} s (the run lasted {self.duration:.2f} s)"
        return f"Did not settle in {self.duration:.2f} s" if self.duration else "Nothing ran"

    def findings(self) -> list[str]:
        """What went wrong, and the likely causes, in words."""
        found = [self.fault] if self.fault else []
        if not self.duration:
            return found or ["No joint_states came with the task's joints and advancing stamps."]
        if self.disabled and not self.excited:
            found.append(f"At the end the controller was disabled: {self.disabled}.")
        elif not (self.settled or self._task.mrt.excite):
            found += self._causes()
        allowed = Goal(self._rig, np.array(self._targets)).state
        for i, (name, keys) in enumerate(self._task.joints.items()):
            target = self._targets[i]
            if self._excess[i] > 0:
                found.append(f"'{name}' passed its position limit by {self._excess[i]:.3g}.")
            if not keys.min_position <= target <= keys.max_position:
                found.append(f"The target of '{name}', {target:g}, is outside its limits.")
            elif abs(target - allowed[i]) > 1e-9:
                found.append(f"mpc.limit_margin keeps '{name}' at {allowed[i]:g}, off its target.")
        return found

    def _causes(self) -> list[str]:
        task = self._task
        if not (task.mrt.swing_up or any(self._peaks)):
            return ["mrt.swing_up is off, and nobody lifted the pole to the top."]
        goal = Goal(self._rig, np.array(self._targets))
        found = list(_simulated_mismatches(task) if self.mismatches is None else self.mismatches)
        if goal.lacking_effort:
            key = f"max_{self._rig.drives[0].kind}"
            found.append(f"The rig cannot rest at its target: check its units, and {key}.")
        elif not goal.linear_model().controllable:
            found.append("The motors cannot control the rig at its target: check each <axis>.")
        if self.mismatches or self.fault:
            return found
        if not (self.failed or found):
            found.append("The run was no longer than the horizon; it may only need more time.")
        if (share := self._saturated / max(self._commands, 1)) > 0.3:
            key = f"max_{self._rig.drives[0].kind}"
            cause = f"{key} may be too low, but rule out a wrong model or delay first"
            if self.mismatches is not None:
                cause = f"the rig moves as its model says, so {key} may be too low"
            found.append(f"The effort was at its limit {share:.0%} of the time: {cause}.")
        return found or ["If `solve` ends off target too, give it more effort, travel or horizon."]


def _simulated_mismatches(task: Task) -> Iterator[str]:
    if task.plant.backend == "external":
        return
    real, stated = task.plant.delay, task.mrt.delay
    if abs(real - stated) > 1 / task.mrt.rate:
        yield f"plant.delay is {real:g} s, but mrt.delay is {stated:g} s."
    wrong = max(abs(keys.mass_scale - 1) + task.plant.mass_error for keys in task.plant_joints)
    if wrong > 0.15:
        yield f"The plant's masses differ from the model's by up to {wrong:.0%}."
