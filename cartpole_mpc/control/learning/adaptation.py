"""Learning the rig while it runs: which samples count, and when the model has changed."""

import math
from collections import deque
from statistics import median

import numpy as np

from cartpole_mpc.control.learning.regression import Regression
from cartpole_mpc.control.mrt.history import History
from cartpole_mpc.control.mrt.motion import Motion
from cartpole_mpc.control.mrt.noise import OUTLIER
from cartpole_mpc.control.mrt.numbers import longest_delay
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Evaluator

MAX_DELAYS = 40
REST_TIME = 1.0  # s of standing still, after which it is at rest
PUSH_TIME = 0.5  # s: what ends a rest may be a push, which an unsettled model could not tell
ODD = 3.0  # times the usual error: a sample so far off counts half, as a lighter push may be in it
USUAL_SAMPLES = 100  # of which that is the median
STUBBORN = 1.5  # s of such samples, after which it is the rig that has changed
MEMORY = 3000  # samples
SETTLED = 0.04  # of uncertainty: the model is then as good as one that was stated with care
NEWS = 0.03  # a model is handed on once an entry of theta has moved by this much
DELAY_EVIDENCE = 4.0  # by which another delay must lower the cost to be taken


class Adaptation:
    """For each sample: `take` it, `add` it, `iterate`, and `review` the result."""

    def __init__(self, settings: Settings, slots: int) -> None:
        assert settings.unknowns is not None
        rig = settings.nominal
        self._unknowns = unknowns = settings.unknowns
        period = 1 / settings.task.mrt.rate
        _, _, (delay,) = unknowns.numbers(np.zeros(unknowns.size))
        self._stated_delay, self._delay_spread = delay[[0, -1]].tolist()
        longest = longest_delay(settings.task, rig)
        self._delay_step = step = period * math.ceil(longest / period / MAX_DELAYS)
        self._delays = np.arange(self._stated_delay % step, longest + step / 2, step)
        fit = Regression(rig, unknowns, self._delays)
        functions = fit.sample(slots), fit.miss(), fit.delay_costs(), fit.step(), fit.uncertainty()
        self._sample, self._miss, self._costs, self._step, self._uncertainty_of = (
            Evaluator(f, matrix=True) for f in functions
        )
        self._sums = np.zeros((rig.n, fit.width, fit.width))
        self._still_for = 0.0  # s
        self._wait = 0.0  # s until samples count again
        self.restore(np.zeros(unknowns.size), confidence=1.0)

    @property
    def resting(self) -> bool:
        """The rig has stood still for a while, so there is nothing to learn from."""
        return self._still_for >= REST_TIME

    @property
    def unsettled(self) -> bool:
        return self._uncertainty > SETTLED

    @property
    def learning(self) -> bool:
        """At rest a model may stay unsettled for ever, and steady offsets must still be found."""
        return self.unsettled and not self.resting

    @property
    def deviations(self) -> dict[str, float]:
        """The standard deviation of each value that is learnt, by name."""
        likelihoods = np.exp((self._delay_costs.min() - self._delay_costs) / 2)
        scatter = np.average((self._delays - self.delay) ** 2, weights=likelihoods)
        covariance = NEWS**2 * np.eye(len(self.theta))  # theta trails the estimate
        covariance[:-1, :-1] += self._covariance
        covariance[-1, -1] = (scatter + self._delay_step**2) / self._delay_spread**2
        unknowns = self._unknowns
        pairs = zip(unknowns.quantities, unknowns.deviations(self.theta, covariance), strict=True)
        return {quantity.name: float(size) for quantity, size in pairs if quantity.entries}

    def restore(self, theta: Array, confidence: float = 5.0) -> None:
        """Start from `theta`, whose errors are so many times smaller than the prior's."""
        self.theta = theta.copy()  # as last handed on
        self.delay = max(self._stated_delay + self._delay_spread * theta.item(-1), 0.0)
        self._uncertainty = 1 / confidence  # the relative error of a drive's response
        self._prior = theta.copy()
        self._confidence = confidence
        self._estimate = theta[:-1].copy()
        self._covariance = np.eye(len(self._estimate)) / confidence**2
        self._delay_index = int(abs(self._delays - self.delay).argmin())
        self._delay_prior = (confidence * (self._delays - self.delay) / self._delay_spread) ** 2
        self._delay_costs = self._delay_prior
        self._sums[:] = 0.0
        self._outliers = 0.0  # s
        self._recent: list[deque[float]] = [deque(maxlen=USUAL_SAMPLES) for _ in self._sums]

    def retract(self) -> None:
        """Drop an unsettled model. A settled one has passed over a fault's samples by itself."""
        if self.unsettled:
            self.restore(self._prior, self._confidence)

    def take(self, motion: Motion, history: History) -> bool:
        """True if the sample may count, as the rig is moving of its own accord."""
        commands = history.commands.ravel(), history.durations
        known = self._estimate, self._delay_index, self._uncertainty
        sample = self._sample(*motion, *commands, *known)
        self._rows = sample[:-1].T
        self._elapsed = float(motion.after)
        self._wait = PUSH_TIME if self.resting else self._wait - self._elapsed
        moving = any(sample[-1].tolist())
        self._still_for = 0.0 if moving else self._still_for + self._elapsed
        return moving and self._wait <= 0

    def add(self) -> bool:
        """False if the sample came from a push: no model that is still plausible explains it."""
        rows = self._rows
        known = self._estimate, self._covariance.ravel(), self._delay_index, self.unsettled
        misses = self._miss(rows.ravel(), *known).tolist()
        if not all(square < OUTLIER**2 * (1 + variance) for square, variance in misses):
            self._outliers += self._elapsed
            if self._outliers > STUBBORN:
                self.restore(self.theta, confidence=1.0)
            return False
        self._outliers = max(self._outliers - self._elapsed, 0.0)
        oddness = 0.0
        for recent, (square, variance) in zip(self._recent, misses, strict=True):
            recent.append(square)
            oddness = max(oddness, square / (median(recent) + 1e-6 + variance) / ODD**2)
        self._sums *= 1 - 1 / MEMORY
        self._sums += rows[:, :, None] @ (rows[:, None, :] / (1 + oddness**2))
        return True

    def iterate(self) -> None:
        sums = self._sums.ravel()
        costs = self._costs(sums, self._estimate)[:, 0] + self._delay_prior
        self._delay_costs = costs
        if costs[best := costs.argmin()] < costs[self._delay_index] - DELAY_EVIDENCE:
            self._delay_index = int(best)
        prior = self._prior[:-1], self._confidence
        found = self._step(sums, self._estimate, self._delay_index, *prior)
        self._estimate, self._covariance = found[:, 0], found[:, 1:]

    def review(self) -> bool:
        """True if `theta` has changed."""
        estimate = self._estimate
        self._uncertainty = self._uncertainty_of(estimate, self._covariance.ravel()).item()
        delay = self._delays.item(self._delay_index)
        theta = np.array([*estimate.tolist(), (delay - self._stated_delay) / self._delay_spread])
        if abs(theta - self.theta).max() < NEWS:
            return False
        self.theta = theta
        self.delay = delay
        return True
