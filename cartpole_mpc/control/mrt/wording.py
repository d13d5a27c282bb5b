"""The mode that each of the MRT's phases is shown as, and the reason for it in words."""

from cartpole_mpc.control.modes import (
    ASSISTED_PHASES,
    ON_ITS_SIDE,
    PHASES,
    ROLLING_PHASES,
    Mode,
    Phase,
    Stop,
)
from cartpole_mpc.control.mrt.state import State
from cartpole_mpc.task.task import Task


class Wording:
    def __init__(self, task: Task, law: str) -> None:
        """`law` is the name of the one in the MPC's place, if any."""
        self.law = law
        self.released_for = ""
        self._rolls = bool(task.model.tree.axle)
        self._no_swing = (
            f"the law '{law}' only balances" if task.mrt.swing_up else "mrt.swing_up is off"
        )
        self._phases = ASSISTED_PHASES if law and task.mrt.assist else PHASES
        if self._rolls:
            self._phases = self._phases | ROLLING_PHASES

    def mode(self, phase: Phase) -> Mode:
        return self._phases[phase][0]

    def reason(self, phase: Phase, state: State, stop: Stop, has_policy: bool, swings: bool) -> str:
        """A policy that `swings` the poles round is not followed where that is forbidden."""
        no_policy = "the last policy is too old" if has_policy else "no policy from the MPC"
        if swings:
            no_policy = "the MPC plans a swing, and mrt.swing_up is off"
            if self._rolls:
                no_policy = "the MPC finds no way to keep it up"
        return self._phases[phase][1].format(
            stop=stop.words,
            no_policy=no_policy,
            release=self.released_for,
            law=self.law,
            side=ON_ITS_SIDE if state.attitude and abs(state.attitude.aside) > 1 / 2 else "",
            no_swing=self._no_swing,
        )
