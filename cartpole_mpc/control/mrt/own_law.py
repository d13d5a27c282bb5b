"""A law in the policy's place: what it is shown, and whether its command is taken."""

from cartpole_mpc.control.laws.law import Law
from cartpole_mpc.control.modes import Cause, Stop
from cartpole_mpc.control.mrt.assist import Assist
from cartpole_mpc.control.mrt.core import Core
from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import InputError
from cartpole_mpc.model.angles import nearest_turn


class OwnLaw:
    def __init__(self, law: Law, core: Core, settings: Settings) -> None:
        self.is_assisted = settings.task.mrt.assist
        self.error = ""  # the law's last
        self._law = law
        self._core = core
        self._assist = Assist(core, settings) if self.is_assisted else None
        core.state.request.only_balances[()] = law.only_balances and not self.is_assisted

    @property
    def has_rig(self) -> bool:
        return self._assist is None or self._assist.law_has_rig

    @property
    def stop(self) -> Stop:
        """A law that fails stops the rig, unless the MPC takes over."""
        return Stop(Cause.FAILED_LAW, self.error) if self.error and not self._assist else Stop()

    def configure(self, believed: Settings) -> None:
        if self._assist:
            self._assist.configure(believed)

    def review(self, policy: Policy) -> None:
        if self._assist:
            self._assist.review(policy)

    def restart(self) -> None:
        self.error = ""
        if self._assist:
            self._assist.take_back()

    def commands(self, t: float, settings: Settings) -> bool:
        """Whether the law has the rig for this step. If so, its command is the core's request."""
        rig, waypoints = settings.rig, settings.target
        state, assist = self._core.state, self._assist
        target = waypoints.state_at(t) if len(waypoints.times) > 1 else waypoints.states[0].copy()
        x = state.seen.observation[: 2 * rig.n].copy()  # when the command takes effect
        x[: rig.n] = nearest_turn(x[: rig.n].tolist(), target[: rig.n].tolist(), rig.wraps)
        if assist and not assist.offers(t, (x - target)[: rig.n]):
            return assist.backs_up()
        try:
            command = self._law.command(t, x, target, rig.nu)
        except InputError as error:
            self.error = f"the law '{self._law.name}' failed: {error}"
            if assist:
                assist.take_back()
            return False
        state.request.command[:] = command
        return assist is None or assist.allows(t, command)
