"""Learning in short stages, spread over the control steps, so that no step takes long."""

import math
from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np

from cartpole_mpc.control.learning.adaptation import Adaptation
from cartpole_mpc.control.mrt.history import History, first_history
from cartpole_mpc.control.mrt.motion import Motion, first_motion
from cartpole_mpc.control.mrt.numbers import Numbers, balancing_gain, numbers_of
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError

STAGES = 8  # from taking a sample to the gain for its new model


class Learner:
    """`numbers` are replaced as it learns, and `believed` are the settings with their model."""

    def __init__(self, settings: Settings) -> None:
        numbers = numbers_of(settings)
        self._adaptation = Adaptation(settings, numbers.structure.slots)
        # A stage's first run takes twice as long. So the longest have one that changes nothing,
        # after the first steps, which are slow too, and just before the first sample comes.
        at_rest = partial(self._begin, first_motion(numbers), first_history(numbers))
        self._stages: deque[Callable[[], None]] = deque([_make_room] * STAGES)
        for stage in self._take_offsets, at_rest, self._adaptation.iterate, self._take_gain:
            self._stages += stage, _make_room
        # So many stages at a time finish a sample before the next, if every other step is busy.
        self._pace = math.ceil(STAGES / max(round(numbers.spacing / numbers.period) // 2, 1))
        self._paused = False  # in the last step
        self.believed = settings
        self.numbers = self._flagged(numbers)

    @property
    def deviations(self) -> dict[str, float]:
        return self._adaptation.deviations

    def configure(self, settings: Settings) -> None:
        self.believed = settings.believing(self.believed.learnt)
        trusted_p = self.numbers.trusted_p
        self.numbers = self._flagged(numbers_of(self.believed)._replace(trusted_p=trusted_p))

    def restore(self, theta: Array) -> None:
        if theta.shape != self._adaptation.theta.shape:
            raise InputError("what was learnt is for another task")
        self._adaptation.restore(theta)
        self._rebuild()
        self._run(STAGES)

    def retract(self) -> None:
        """Forget what may have been learnt from a fault."""
        self._adaptation.retract()
        self._rebuild()
        self._run(1)  # the model, so that this very step brakes by it

    def take(self, motion: Motion, history: History, busy: bool = False) -> None:
        """And `work`. A sample that comes while the last is under way is passed over."""
        if not self._stages:
            copies = Motion(*map(np.array, motion)), History(*map(np.array, history))
            self._stages.append(partial(self._begin, *copies))
        self.work(busy)

    def work(self, busy: bool = False) -> None:
        """A step that is `busy` with the MPC's update is left out, but never two in a row."""
        self._paused = busy and not self._paused
        if not self._paused:
            self._run(self._pace)

    def _run(self, count: int) -> None:
        while self._stages and count:
            self._stages.popleft()()
            count -= 1

    def _begin(self, motion: Motion, history: History) -> None:
        if self._adaptation.take(motion, history):
            self._stages.append(self._add)
        self._follow_flags()

    def _add(self) -> None:
        adaptation = self._adaptation
        if adaptation.add():
            self._stages += adaptation.iterate, self._review
        self._follow_flags()

    def _review(self) -> None:
        self._adaptation.iterate()
        if self._adaptation.review():
            self._rebuild()
        else:
            self._follow_flags()

    def _rebuild(self) -> None:
        self._stages = deque([self._take_model, _make_room, self._take_offsets, self._take_gain])

    def _take_model(self) -> None:
        self.believed = self.believed.believing(self._adaptation.theta)
        p = self.believed.p
        self.numbers = self._flagged(self.numbers._replace(p=p.real, smoothed_p=p.smoothed))

    def _take_offsets(self) -> None:
        self.numbers = self.numbers._replace(offsets=self.believed.goal.offsets)

    def _take_gain(self) -> None:
        gain = balancing_gain(self.believed.goal, self.numbers.period, self.numbers.longest_step)
        self.numbers = self.numbers._replace(balancing_gain=gain)

    def _follow_flags(self) -> None:
        adaptation, numbers = self._adaptation, self.numbers
        if adaptation.unsettled != numbers.unsettled or adaptation.learning != numbers.learning:
            self.numbers = self._flagged(numbers)

    def _flagged(self, numbers: Numbers) -> Numbers:
        adaptation = self._adaptation
        return numbers._replace(
            trusted_p=numbers.trusted_p if adaptation.unsettled else numbers.p,
            unsettled=adaptation.unsettled,
            learning=adaptation.learning,
            delay=adaptation.delay,
        )


def _make_room() -> None:
    """For a slow stage, or for an MPC in the same process, which takes up a new model at once."""
