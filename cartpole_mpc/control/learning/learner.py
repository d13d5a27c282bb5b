"""Learning in short chores, one for each control step, so that no step takes long."""

from collections import deque
from collections.abc import Callable

from cartpole_mpc.control.learning.adaptation import Adaptation
from cartpole_mpc.control.mrt.history import History
from cartpole_mpc.control.mrt.motion import Motion
from cartpole_mpc.control.mrt.numbers import Numbers, balancing_gain, numbers_of
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError


class Learner:
    """`numbers` are replaced as it learns, and `believed` are the settings with their model."""

    def __init__(self, settings: Settings) -> None:
        self._adaptation = Adaptation(settings)
        self._chores: deque[Callable[[], None]] = deque()
        self.believed = settings
        self.numbers = self._flagged(numbers_of(settings))

    @property
    def deviations(self) -> dict[str, float]:
        return self._adaptation.deviations

    def configure(self, settings: Settings) -> None:
        self._catch_up()
        self.believed = settings.believing(self.believed.learnt)
        trusted_p = self.numbers.trusted_p
        self.numbers = self._flagged(numbers_of(self.believed)._replace(trusted_p=trusted_p))

    def restore(self, theta: Array) -> None:
        if theta.shape != self._adaptation.theta.shape:
            raise InputError("what was learnt is for another task")
        self._chores.clear()
        self._adaptation.restore(theta)
        self._rebuild()
        self._catch_up()

    def retract(self) -> None:
        """Forget what may have been learnt from a fault."""
        self._chores.clear()
        self._adaptation.retract()
        self._rebuild()

    def take(self, motion: Motion, history: History) -> None:
        self._catch_up()
        adaptation = self._adaptation
        if adaptation.add(motion, history):
            self._chores += adaptation.iterate, adaptation.iterate, self._review
        elif adaptation.learning != self.numbers.learning:
            self.numbers = self._flagged(self.numbers)

    def work(self) -> None:
        if self._chores:
            self._chores.popleft()()

    def _catch_up(self) -> None:
        while self._chores:
            self.work()

    def _review(self) -> None:
        if self._adaptation.review():
            self._rebuild()
        elif self._adaptation.unsettled != self.numbers.unsettled:
            self.numbers = self._flagged(self.numbers)

    def _rebuild(self) -> None:
        self._chores += self._take_model, self._take_offsets, self._take_gain

    def _take_model(self) -> None:
        self.believed = believed = self.believed.believing(self._adaptation.theta)
        numbers = self.numbers._replace(p=believed.rig.p, smoothed_p=believed.smoothed.p)
        self.numbers = self._flagged(numbers)

    def _take_offsets(self) -> None:
        self.numbers = self.numbers._replace(offsets=self.believed.goal.offsets)

    def _take_gain(self) -> None:
        gain = balancing_gain(self.believed.goal, self.numbers.period, self.numbers.longest_step)
        self.numbers = self.numbers._replace(balancing_gain=gain)

    def _flagged(self, numbers: Numbers) -> Numbers:
        adaptation = self._adaptation
        return numbers._replace(
            trusted_p=numbers.trusted_p if adaptation.unsettled else numbers.p,
            unsettled=adaptation.unsettled,
            learning=adaptation.learning,
            delay=adaptation.delay,
        )
