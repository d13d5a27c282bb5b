"""With mrt.assist: when a law has the rig, and when the MPC has.

A law's command is sent if a backup could still catch the poles after it; see catch.py. If not, the
backup overrules the law, until that pushes the same way. A brisk law that is right does so at once.
One that does not is losing the poles, so the MPC takes the rig, and hands it over once it has been
steady at its target for a while. A wrong model may make the MPC give up poles that have not fallen.
Then the backup goes on for it.
"""

import math

import numpy as np

from cartpole_mpc.control.goal import FALLEN, WIDEST_LEAN
from cartpole_mpc.control.mrt import step
from cartpole_mpc.control.mrt.catch import backups_of, catch_program
from cartpole_mpc.control.mrt.core import Core
from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.control.target import interpolate
from cartpole_mpc.errors import Array
from cartpole_mpc.solver.cache import load_library
from cartpole_mpc.solver.vector import Vector

GRACE = 0.25  # time constants for which a law may be overruled, until a dwell passes without that


class Assist:
    """At each step, ask `offers`, and then whether it `allows` the law to go on."""

    def __init__(self, core: Core, settings: Settings) -> None:
        self.law_has_rig = False
        self._core = core
        self._steady_since = math.inf
        self._is_rescue = False  # the poles have not fallen since the law had them
        self._mpc_gives_up = False
        self._catcher = 0  # the backup that could last catch
        self._is_overruled = False
        self._overruled_for = 0.0  # s in all, of late
        self._overruled_at = -math.inf
        self._library = load_library(catch_program(core.numbers))
        self.configure(settings)

    def __reduce__(self) -> tuple:
        kept = {k: value for k, value in vars(self).items() if isinstance(value, int | float)}
        return Assist, (self._core, self._settings), kept

    def configure(self, settings: Settings) -> None:
        self._settings = settings
        self._backups = Vector(backups_of(settings, self._core.numbers))

    def take_back(self) -> None:
        self._is_rescue = self.law_has_rig
        self.law_has_rig = self._is_overruled = self._mpc_gives_up = False
        self._steady_since = math.inf
        self._overruled_at = -math.inf

    def review(self, policy: Policy) -> None:
        """In a rescue, the MPC may find that it is too late, and plan a swing."""
        if self._is_rescue:
            self._mpc_gives_up = self._tilt(policy.states) > FALLEN

    def backs_up(self) -> bool:
        """Whether a backup goes on trying instead. If so, its command is the core's request."""
        state = self._core.state
        if self._is_rescue and self._tilt(state.seen.observation) > WIDEST_LEAN:
            self._is_rescue = False
        if not (self._is_rescue and self._mpc_gives_up):
            return False
        state.request.command[:] = self._backup_command()
        return True

    def offers(self, t: float, error: Array) -> bool:
        """Whether the law is to be asked for a command. `error` [n] is from the target."""
        if self.law_has_rig:
            return True
        state = self._core.state
        is_near = state.sent.driving_for > 0 and (abs(error) <= self._tolerance(t)).all()
        is_steady = is_near and self._can_catch(state.demand.net)
        self._steady_since = min(self._steady_since, t) if is_steady else math.inf
        return t - self._steady_since >= self._dwell

    def allows(self, t: float, command: Array) -> bool:
        """If so, the core's request is `command`, or a backup's. If not, the MPC has the rig."""
        core = self._core
        opposes = self._is_overruled and command @ self._backup_command() <= 0
        self._is_overruled = bool(opposes or not self._can_catch(command))
        self.law_has_rig, self._is_rescue = True, False
        if self._is_overruled:
            core.state.request.command[:] = self._backup_command()
            self._overruled_for *= t - self._overruled_at < self._dwell
            self._overruled_for += core.state.timing.period.item()
            self._overruled_at = t
            if self._overruled_for * core.numbers.frequency > GRACE:
                self.take_back()
        return self.law_has_rig

    @property
    def _dwell(self) -> float:
        return step.DWELL / self._core.numbers.frequency

    def _tolerance(self, t: float) -> Array:
        """[n] a rig may trail a moving target by as far as that moves, and its poles must lean."""
        numbers, target = self._core.numbers, self._settings.target
        if len(target.times) == 1:
            return numbers.tolerance
        around = t + self._dwell * np.linspace(-1, 1, 5)
        moved = np.ptp(interpolate(around, target.times, target.states), axis=1)
        lean = WIDEST_LEAN * moved.any() * np.array(numbers.structure.swinging)
        return numbers.tolerance + moved[: numbers.structure.n] + lean

    def _tilt(self, states: Array) -> float:
        """rad: the furthest that a pole is from its goal, in any of these."""
        rig = self._settings.rig
        error = rig.difference(states[..., : rig.n], self._backups.parts.goal)
        return float(abs(error * rig.scales.swinging).max())

    def _backup_command(self) -> Array:
        core = self._core
        self._library.assist_overrule(*core.addresses, self._backups.address, self._catcher)
        return core.state.request.command.copy()

    def _can_catch(self, command: Array) -> bool:
        self._core.state.request.command[:] = command
        catcher = self._library.assist_catcher(*self._core.addresses, self._backups.address)
        if catcher >= 0:
            self._catcher = catcher
        return catcher >= 0
