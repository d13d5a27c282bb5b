"""The model that the MRT goes by: the task's own, or the one that mrt.adapt is learning."""

from cartpole_mpc.control.learning.learner import Learner
from cartpole_mpc.control.learning.learnt import learnt_values
from cartpole_mpc.control.mrt.core import Core
from cartpole_mpc.control.mrt.numbers import Numbers, numbers_of
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError


class Belief:
    """It keeps the numbers of its `core` up to date."""

    def __init__(self, settings: Settings) -> None:
        self._stated = settings
        self._learner = Learner(settings) if settings.task.mrt.adapt else None
        self.core = Core(self._numbers())

    @property
    def settings(self) -> Settings:
        """Those in force, with the model as far as it is learnt."""
        return self._learner.believed if self._learner else self._stated

    @property
    def values(self) -> dict[str, float]:
        """What is learnt, by names such as "cart.mass"."""
        unknowns, theta = self.settings.unknowns, self.settings.learnt
        return {} if unknowns is None or theta is None else learnt_values(unknowns, theta)

    @property
    def deviations(self) -> dict[str, float]:
        return self._learner.deviations if self._learner else {}

    def configure(self, settings: Settings) -> None:
        self._stated = settings
        if self._learner:
            self._learner.configure(settings)
        self.core.load(self._numbers())

    def restore(self, theta: Array) -> None:
        if self._learner is None:
            raise InputError("what was learnt is for another task")
        self._learner.restore(theta)
        self.core.load(self._learner.numbers)

    def retract(self) -> None:
        if self._learner:
            self._learner.retract()

    def learn(self, in_charge: bool, busy: bool) -> bool:
        """One step's share of the work. Gives whether the core has new numbers."""
        learner, core = self._learner, self.core
        if learner is None:
            return False
        if core.state.motion.fresh and in_charge:
            learner.take(core.state.motion, core.state.history, busy)
        else:
            learner.work(busy)
        if is_new := learner.numbers is not core.numbers:
            core.load(learner.numbers)
        return is_new

    def _numbers(self) -> Numbers:
        return self._learner.numbers if self._learner else numbers_of(self._stated)
