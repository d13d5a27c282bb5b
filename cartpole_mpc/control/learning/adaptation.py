"""Learning the rig while it runs.

Each joint's equation of motion is linear in some physical numbers, the vector c:

    features(q, v, a) . c(theta) = gain * command(t - delay)

An error in a dead band is one more feature: the command's direction.
So all samples so far fit in one small matrix for each joint, the sum of the outer products of the
features and of the command at each of many delays. At each sample, theta takes a Gauss-Newton step
on those sums and its prior. Each equation is divided by its joint's own inertia, which makes its
error an acceleration; otherwise a lighter pole would always seem to fit better.
"""

import math
from collections import deque
from dataclasses import replace

import casadi as ca
import numpy as np

from cartpole_mpc.control.learning.learnt import MAX_DEVIATIONS
from cartpole_mpc.control.learning.outputs import outputs_during
from cartpole_mpc.control.mrt.history import History
from cartpole_mpc.control.mrt.motion import SLIP, Motion
from cartpole_mpc.control.mrt.numbers import longest_delay
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array
from cartpole_mpc.model.parameters import Parameters
from cartpole_mpc.model.symbolic import Evaluator, function
from cartpole_mpc.task.rig import Rig

LINEAR = ("mass", "first_moment", "inertia", "armature", "stiffness", "damping", "friction")
MAX_DELAYS = 40
# The error of a sample's equations, beyond the encoders' noise.
FLOOR = 0.01  # of the joint's natural acceleration
ROUGHNESS = 0.05  # of the acceleration itself
LIVELY = 0.1  # of its natural acceleration: a rig that does less is standing still
STRAINING = 0.5  # of its natural command: unless a joint moves with more than this
REST_TIME = 1.0  # s of standing still, after which it is at rest
PUSH_TIME = 0.5  # s: what ends a rest may be a push, which an unsettled model could not tell
OUTLIER = 4.0  # deviations: a sample that is further from the prediction comes from a push
ODD = 3.0  # times the usual error: a sample so far off counts half, as a lighter push may be in it
USUAL_SAMPLES = 100  # of which that is the median
STUBBORN = 1.5  # s of such samples, after which it is the rig that has changed
MEMORY = 3000  # samples
LARGEST_STEP = 1.0  # prior deviations
SETTLED = 0.04  # of uncertainty: the model is then as good as one that was stated with care
NEWS = 0.03  # a model is handed on once an entry of theta has moved by this much
DELAY_EVIDENCE = 4.0  # by which another delay must lower the cost to be taken


class Adaptation:
    def __init__(self, settings: Settings) -> None:
        assert settings.unknowns is not None
        self._rig = rig = settings.rig
        self._unknowns = unknowns = settings.unknowns
        period = 1 / settings.task.mrt.rate
        self._lower = np.maximum(unknowns.lower, -MAX_DEVIATIONS)[:-1]
        self._natural = rig.scales.velocity * rig.scales.frequency
        _, _, (delay,) = unknowns.numbers(np.zeros(unknowns.size))
        self._stated_delay, self._delay_spread = delay[[0, -1]]
        longest = longest_delay(settings.task, rig)
        self._delay_step = step = period * math.ceil(longest / period / MAX_DELAYS)
        self._delays = np.arange(self._stated_delay % step, longest + step / 2, step)
        self._features, self._coefficients_of = _equations(rig)
        self._count = self._features.function.size2_out(0) + 1  # and the command's direction
        self._friction_places = Parameters.places(rig.n).static_friction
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
        self._mean = theta[:-1].copy()
        self._confidence = confidence
        self._estimate = theta[:-1].copy()
        self._covariance = np.eye(len(self._mean)) / confidence**2
        self._delay_index = int(abs(self._delays - self.delay).argmin())
        self._delay_prior = (confidence * (self._delays - self.delay) / self._delay_spread) ** 2
        self._delay_costs = self._delay_prior
        size = self._count + len(self._delays)
        self._sums = np.zeros((self._rig.n, size, size))
        self._outliers = 0.0  # s
        self._recent_errors: deque[Array] = deque(maxlen=USUAL_SAMPLES)
        self._linearize()

    def retract(self) -> None:
        """Drop an unsettled model. A settled one has passed over a fault's samples by itself."""
        if self.unsettled:
            self.restore(self._prior, self._confidence)

    def add(self, motion: Motion, history: History) -> bool:
        """Take a sample. True if it counts, and `iterate` has something to do."""
        rig = self._rig
        friction = self._friction / rig.scales.inertia
        elapsed = float(motion.after)
        self._wait = PUSH_TIME if self.resting else self._wait - elapsed
        lively = abs(motion.a) >= LIVELY * self._natural + 3 * motion.a_noise + 3 * friction
        if not (lively.any() or self._strains(motion, history)):
            self._still_for += elapsed
            return False
        self._still_for = 0.0
        if self._wait > 0:
            return False
        acting = outputs_during(rig, motion, history, self._delays)
        commands = rig.selection @ acting.net.T  # [n, delays]
        direction = rig.selection @ acting.direction[self._delay_index]
        features = self._features(motion.q, motion.v, motion.a)
        rows = np.column_stack([features, direction, -commands])
        deviation = motion.a_noise + FLOOR * self._natural + ROUGHNESS * abs(motion.a)
        may_stick = 1 - motion.sliding
        deviation += may_stick * (2 * friction + self._uncertainty * self._natural)
        rows /= deviation[:, None]
        error, variance = self._miss(rows)
        if self._is_push(error, variance, elapsed):
            return False
        self._sums *= 1 - 1 / MEMORY
        self._sums += self._weigh(error, variance) * rows[:, :, None] * rows[:, None, :]
        return True

    def iterate(self) -> None:
        self._choose_delay()
        self._step()

    def _strains(self, motion: Motion, history: History) -> bool:
        """A rig that is far heavier than stated accelerates little, even at its full command."""
        sliding = motion.sliding[self._rig.driven] > 0
        if not sliding.any():
            return False
        command = outputs_during(self._rig, motion, history, np.array([self.delay])).net[0]
        return bool((sliding & (abs(command) > STRAINING * self._rig.command_scale)).any())

    def _miss(self, rows: Array) -> tuple[Array, Array]:
        """Each equation's error [n], and the variance [n] that the uncertainty of theta gives it.

        Until the model has settled, the error is that of the delay which suits the sample best.
        """
        count = self._count
        c, c_theta = self._coefficients[..., 0], self._coefficients[..., 1:]
        efforts = np.einsum("jk,jk->j", rows[:, :count], c[:, :count])
        errors = efforts[:, None] + rows[:, count:] * c[:, count:]  # [n, delays]
        J = np.einsum("jk,jkt->jt", rows[:, self._columns()], c_theta)
        variance = np.einsum("jt,ts,js->j", J, self._covariance, J)
        best = (errors**2 / (1 + variance[:, None])).max(axis=0).argmin()
        return errors[:, best if self.unsettled else self._delay_index], variance

    def _weigh(self, error: Array, variance: Array) -> float:
        """A sample's weight, from 0 to 1, by how its error compares with the recent ones."""
        self._recent_errors.append(error)
        usual = np.median(np.square(self._recent_errors), axis=0) + 1e-6
        oddness = (error**2 / (usual + variance)).max() / ODD**2
        return float(1 / (1 + oddness**2))

    def _is_push(self, error: Array, variance: Array, elapsed: float) -> bool:
        """Whether no model that is still plausible could explain the sample."""
        if (error**2 / (1 + variance)).max() < OUTLIER**2:
            self._outliers = max(self._outliers - elapsed, 0.0)
            return False
        self._outliers += elapsed
        if self._outliers > STUBBORN:
            self.restore(self.theta, confidence=1.0)
        return True

    def _choose_delay(self) -> None:
        count = self._count
        c = self._coefficients[:, :count, 0]
        gain = self._coefficients[:, count, 0]
        cross = np.einsum("j,jk,jkd->d", gain, c, self._sums[:, :count, count:])
        square = gain**2 @ self._sums.diagonal(axis1=1, axis2=2)[:, count:]
        self._delay_costs = costs = 2 * cross + square + self._delay_prior
        if costs.min() < costs[self._delay_index] - DELAY_EVIDENCE:
            self._delay_index = int(costs.argmin())

    def _step(self) -> None:
        columns = self._columns()
        sums = self._sums[:, columns][:, :, columns]
        c, c_theta = self._coefficients[..., 0], self._coefficients[..., 1:]
        weighted = c_theta.transpose(0, 2, 1) @ sums
        information = (weighted @ c_theta).sum(axis=0)
        information += self._confidence**2 * np.eye(len(self._mean))
        gradient = self._confidence**2 * (self._estimate - self._mean)
        gradient += np.einsum("jtk,jk->t", weighted, c)

        # An entry at its bound, and pushed against it, stays there.
        free = (self._estimate > self._lower) | (gradient < 0)
        step = np.zeros(len(free))
        step[free] = -np.linalg.solve(information[np.ix_(free, free)], gradient[free])
        step /= max(abs(step).max() / LARGEST_STEP, 1)
        self._estimate = (self._estimate + step).clip(self._lower, MAX_DEVIATIONS)
        self._covariance = np.linalg.inv(information)
        self._linearize()

    def review(self) -> bool:
        """True if `theta` has changed."""
        c, c_theta = self._coefficients[..., 0], self._coefficients[..., 1:]
        relative = c_theta[self._rig.driven, -1] / c[self._rig.driven, -1:]
        self._uncertainty = float(
            np.sqrt(np.einsum("jt,ts,js->j", relative, self._covariance, relative)).max()
        )
        delay = self._delays.item(self._delay_index)
        theta = np.append(self._estimate, (delay - self._stated_delay) / self._delay_spread)
        if abs(theta - self.theta).max() < NEWS:
            return False
        self.theta = theta
        self.delay = delay
        return True

    def _columns(self) -> list[int]:
        """Of the sums: the features, and the command at the chosen delay."""
        return [*range(self._count), self._count + self._delay_index]

    def _linearize(self) -> None:
        """Each equation's coefficients [n, features + 1], with their derivatives by theta."""
        p = self._unknowns.numbers(np.append(self._estimate, 0.0))[0][:, :-1]
        result = self._coefficients_of(p[:, 0])
        by_theta = result[:, 1:] @ p[:, 1:]
        self._coefficients = np.column_stack([result[:, 0], by_theta]).reshape(
            self._rig.n, self._count + 1, -1
        )
        self._friction = p[self._friction_places, 0]


def _equations(rig: Rig) -> tuple[Evaluator, Evaluator]:
    """(q, v, a) -> the features [n, count]; and p -> the coefficients with their derivatives."""
    dynamics = rig.model.dynamics(())
    q, v, a = (ca.SX.sym(name, rig.n) for name in "qva")
    p = ca.SX.sym("p", len(rig.p))
    terms = dynamics.terms(q, v, p)
    effort = terms.mass_matrix @ a + terms.coriolis + terms.gravity + terms.spring + terms.friction
    stepper = rig.selection @ rig.prescribed  # [n] 1 where the equation is a = gain * command

    places = Parameters.places(rig.n)
    linear = np.concatenate([np.ravel(getattr(places, name)) for name in LINEAR])
    linear = linear[np.array(ca.which_depends(effort, p, 1, False))[linear]].tolist()
    sharp = replace(rig.parameters, slip_speed=SLIP * rig.scales.velocity).vector()
    Y = ca.substitute(ca.jacobian(effort, p[linear]), p, ca.SX(sharp))
    features = ca.horzcat(ca.diag(ca.DM(1 - stepper)) @ Y, ca.DM(stepper) * a)

    inertia = ca.diag(ca.substitute(terms.mass_matrix, q, 0 * q))
    widened = p[places.dead_band] - rig.parameters.dead_band
    coefficients = ca.SX(0, 1)
    for j in range(rig.n):
        gain = p[places.gain[j]] / (1 if stepper[j] else inertia[j])
        coefficients = ca.vertcat(coefficients, p[linear] / inertia[j], 1, gain * widened[j], gain)
    with_derivatives = ca.horzcat(coefficients, ca.jacobian(coefficients, p))
    return (
        Evaluator(function([q, v, a], features), matrix=True),
        Evaluator(function([p], with_derivatives), matrix=True),
    )
