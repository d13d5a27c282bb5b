"""What a person who watched a run would say of it."""

from typing import Any

from cartpole_mpc.analysis import advice
from cartpole_mpc.analysis.journey import off_place
from cartpole_mpc.analysis.metrics import Metrics
from cartpole_mpc.analysis.tracking import JointTracking
from cartpole_mpc.control.modes import Cause
from cartpole_mpc.task.task import Task

SHORT_RUN = 20  # time constants


class Verdict(Metrics):
    """With `advises` off, as for a controller that is not ours, it gives facts alone."""

    def __init__(self, task: Task, advises: bool = True) -> None:
        super().__init__(task)
        self.advises = advises
        self.mismatches: list[str] | None = None  # of the rig and its model, if a recording told
        self.lost_recording = ""  # why the run is not all on the disk

    @property
    def broken(self) -> bool:
        """Whether it has failed, however it may go on."""
        failed_law = self.law_error or self.disabled.cause is Cause.FAILED_LAW
        return bool(self.fault or self.overruns or self.broken_limits or failed_law)

    @property
    def lagging(self) -> bool:
        """Whether its reference still moves, and has not been followed. Or a drive has not."""
        if self.journey and self.journey.missed:
            return True
        return self.is_underway and any(i in self.tolerances for i in self.tracking.misses)

    @property
    def toppled(self) -> bool:
        """Whether a two-wheeler has stopped balancing, and has not been stood up again."""
        return bool(self.journey and self.journey.interruptions and not self.journey.stands)

    @property
    def settled(self) -> bool:
        return self.at_target and not (self.broken or self.idle or self.lagging)

    @property
    def idle(self) -> bool:
        """Whether the rig has no pole, and has never been asked or pushed away from its start."""
        stayed = self.poles_since == 0 and not (
            self.retargeted_at or self.pushes or self.tracking.moved
        )
        if not stayed or self.rig.scales.swinging.any() or self.task.mrt.excite:
            return False
        return self.targets == self.task.initial_state.tolist()

    @property
    def settled_since(self) -> float:
        """When the last joint came to stay, in a run that settled."""
        return max(self.poles_since or 0.0, self.arrived_since or 0.0)

    @property
    def over(self) -> bool:
        """Whether there is no use in going on."""
        ended = self.disabled.cause not in (Cause.NONE, Cause.STARTS_DISABLED)
        return bool(self.fault or (self.task.mrt.excite and ended))

    @property
    def excited(self) -> bool:
        return self.disabled.cause is Cause.EXCITED

    @property
    def failed(self) -> bool:
        """A short run is not called a failure for not settling."""
        if self.task.mrt.excite:
            return self.over and not self.excited
        if self.toppled and self.disabled.cause is not Cause.USER:
            return True
        return self.broken or self.idle or (not self.settled and self.duration > self._short_run)

    @property
    def _short_run(self) -> float:
        """In s."""
        if "mpc.horizon" in self.task.derived:
            return max(self.task.mpc.horizon, SHORT_RUN / self.rig.scales.frequency)
        return self.task.mpc.horizon

    @property
    def marked(self) -> dict[int, JointTracking]:
        """The joints that have a target, if the poles have come up."""
        joints = () if self.task.mrt.excite else self.tracking.joints
        return {i: joint for i, joint in enumerate(joints) if i in self.tolerances}

    def figures(self) -> dict[str, Any]:
        names = list(self.task.joints)
        marks = {names[i]: joint for i, joint in self.marked.items()}
        unmarked = dict.fromkeys(names)
        return {
            "settled": self.settled,
            "settle_time": self.poles_since if self.settled else None,
            "duration": self.duration,
            "final_error": dict(zip(names, self.errors, strict=True)) if self.duration else {},
            "limit_excess": dict(zip(names, self.excess, strict=True)),
            "peak_effort": dict(zip(self.task.actuated, self.peaks, strict=True)),
            "tracking_error": unmarked | {name: joint.rms_error for name, joint in marks.items()},
            "overshoot": unmarked | {name: joint.overshoot for name, joint in marks.items()},
            "rms_effort": dict(zip(self.task.actuated, self.rms_efforts, strict=True)),
            "rescues": self.rescues,
            "saturated": self.saturated,
            "findings": self.findings(),
            "remarks": self.remarks,
            "law": self.law or None,
        } | self._floor_figures()

    def _floor_figures(self) -> dict[str, Any]:
        if not (journey := self.journey):
            return {}
        floor: dict[str, Any] = journey.pose._asdict()
        floor["off_place"] = off_place(self.rig, self.errors).tolist()
        floor |= {"asked": journey.way_expected.tolist(), "driven": journey.way_gone.tolist()}
        floor["interruptions"] = [t - self.start for t, _ in journey.interruptions]
        return {"floor": floor}

    def headline(self) -> str:
        if not self.duration:
            return "Nothing ran"
        if self.task.mrt.excite:
            what = "Stopped exciting the rig after" if self.failed else "Excited the rig for"
            return f"{what} {self.duration:.2f} s"
        if self.idle and not self.broken:
            return f"Had nothing to do for {self.duration:.2f} s"
        if self.settled:
            sooner = self.poles_since != self.settled_since
            what = "its lean" if self.journey else "the poles"
            poles = f"{what} in {self.poles_since:.2f} s; " if sooner else ""
            drove = ", and drove as it was asked" * bool(self.journey and self.journey.has_driven)
            lasted = f"the run lasted {self.duration:.2f} s"
            return f"Settled in {self.settled_since:.2f} s{drove} ({poles}{lasted})"
        if self.overruns and not self.fault:
            joints = " and ".join(f"'{self.rig.model.joint_names[i]}'" for i in self.overruns)
            return (
                f"Failed: {joints} passed a position limit (the run lasted {self.duration:.2f} s)"
            )
        if self.broken_limits and not self.fault:
            return f"Failed: it passed a limit of its terms (the run lasted {self.duration:.2f} s)"
        if self.journey and not self.journey.stands:
            if not self.toppled:
                return f"Did not stand in {self.duration:.2f} s"
            end = self.journey.interruptions[-1].time - self.start
            return f"Stopped balancing at {end:.2f} s (the run lasted {self.duration:.2f} s)"
        if self.journey and self.journey.missed and not self.broken:
            return f"Did not drive as it was asked in {self.duration:.2f} s"
        if self.lagging and not self.broken:
            return f"Did not follow its reference in {self.duration:.2f} s"
        return f"Did not settle in {self.duration:.2f} s"

    def findings(self) -> list[str]:
        """What went wrong, and the likely causes, in words."""
        found = [text for text in (self.fault, self.lost_recording) if text]
        if not self.duration:
            return found or ["No joint_states came with the task's joints and advancing stamps."]
        unsettled = not (self.settled or self.task.mrt.excite)
        found += [*advice.lateness(self), *advice.interruptions(self)]
        if self.disabled and not self.excited:
            asked = self.disabled.cause in (Cause.STARTS_DISABLED, Cause.USER, Cause.FAILED_LAW)
            if self.advises and not (asked or self.task.mrt.excite):
                found += advice.evident_causes(self, self.mismatches) or advice.last_push(self)
            else:
                found += self.mismatches or ()
            found.append(f"At the end the controller was disabled: {self.disabled.words}.")
        elif self.idle:
            found.append(advice.nothing_to_do(self))
        elif unsettled and self.advises and not self.law:
            found += advice.causes(self, self.mismatches)
        elif self.advises:
            found += self.mismatches or advice.unstated_delay(self)
        if unsettled and not self.fault:
            found += advice.joints_astray(self)
        found += [
            *advice.missed_references(self),
            *advice.missed_drives(self),
            *advice.rescues(self),
        ]
        return [*found, *advice.passed_limits(self), *advice.unreachable_targets(self)]
