"""The equations of learning, on symbols.

Each joint's equation of motion is linear in some physical numbers, the vector c:

    features(q, v, a) . c(theta) = gain * command(t - delay)

An error in a dead band is one more feature: the command's direction. A sample gives each joint a
row, of its features and of the command at each of many delays. So all samples so far fit in one
small matrix for each joint, the sum of its rows' outer products. Each equation is divided by its
joint's own inertia, which makes its error an acceleration; otherwise a lighter pole would always
seem to fit better.

Here theta is without the delay, which is given by its index. CasADi's MX evaluates whole matrices
at once, several times as fast as NumPy does for such small ones.
"""

from dataclasses import replace

import casadi as ca
import numpy as np

from cartpole_mpc.control.learning.learnt import MAX_DEVIATIONS
from cartpole_mpc.control.mrt.motion import SLIP, Motion
from cartpole_mpc.errors import Array
from cartpole_mpc.model.parameters import Parameters
from cartpole_mpc.model.symbolic import Expr, beyond, clip, function
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.unknowns import Unknowns

LINEAR = ("mass", "first_moment", "inertia", "armature", "stiffness", "damping", "friction")
ONSET = 0.1  # of its natural command: a usual dead band
# The error of a sample's equations, beyond the encoders' noise.
FLOOR = 0.01  # of the joint's natural acceleration
ROUGHNESS = 0.05  # of the acceleration itself
LIVELY = 0.1  # of its natural acceleration: a rig that does less is standing still
STRAINING = 0.5  # of its natural command: unless a joint moves with more than this
LARGEST_STEP = 1.0  # prior deviations


class Regression:
    """Each method gives a CasADi function."""

    def __init__(self, rig: Rig, unknowns: Unknowns, delays: Array) -> None:
        self.rig, self.unknowns, self.delays = rig, unknowns, delays
        self.features, coefficients = _linear_form(rig, unknowns)
        self.count = count = self.features.size2_out(0) + 1  # and the command's direction
        self.width = width = count + len(delays)
        self.theta = ca.MX.sym("theta", unknowns.size - 1)
        self.covariance = ca.MX.sym("covariance", unknowns.size - 1, unknowns.size - 1)
        self.sums = ca.MX.sym("sums", width, rig.n * width)  # each joint's, side by side
        self.index = ca.MX.sym("index")
        self.chosen = self.index == ca.DM(range(len(delays)))
        self.E = ca.diagcat(ca.MX.eye(count), self.chosen)  # picks that delay's part of a row
        # For each joint, c [count + 1] ends with the gain, and J is its derivative by theta.
        self.c, self.J = (ca.vertsplit(each, count + 1) for each in coefficients(self.theta))

    def sample(self, slots: int) -> ca.Function:
        """[width + 1, n] each joint's row, and then whether that joint is moving."""
        rig, n = self.rig, self.rig.n
        motion = Motion(*map(ca.MX.sym, Motion._fields, (1, 1, 1, n, n, n, n, n, rig.nu)))
        history = ca.MX.sym("commands", slots, rig.nu), ca.MX.sym("durations", slots)
        uncertainty = ca.MX.sym("uncertainty")
        net, direction = _outputs(rig, motion, history, self.delays)
        p = self.unknowns.p.function(ca.vertcat(self.theta, 0))
        friction = p[Parameters.places(n).static_friction.tolist()] / rig.scales.inertia
        natural = rig.scales.velocity * rig.scales.frequency

        lively = ca.fabs(motion.a) >= LIVELY * natural + 3 * motion.a_noise + 3 * friction
        # A rig that is far heavier than stated accelerates little, even at its full command.
        hard = ca.fabs(net @ self.chosen) > STRAINING * rig.selection @ rig.command_scale
        moving = ca.logic_or(lively, ca.logic_and(motion.sliding, hard))
        deviation = motion.a_noise + FLOOR * natural + ROUGHNESS * ca.fabs(motion.a)
        deviation += (1 - motion.sliding) * (2 * friction + uncertainty * natural)  # it may stick
        features = self.features(motion.q, motion.v, motion.a)
        rows = ca.horzcat(features, direction @ self.chosen, -net) / deviation
        inputs = [*motion, *history, self.theta, self.index, uncertainty]
        return function(inputs, ca.horzcat(rows, moving).T)

    def miss(self) -> ca.Function:
        """[n, 2] each row's squared error, and the variance that theta's gives it.

        If the delay is `in_doubt`, the error is that of the one which suits the sample best.
        """
        k = self.count
        rows, in_doubt = ca.MX.sym("rows", self.width, self.rig.n), ca.MX.sym("in_doubt")
        squares, variances, worst = [], [], 0
        for row, c, J in zip(ca.horzsplit(rows), self.c, self.J, strict=True):
            squares.append((ca.dot(row[:k], c[:k]) + row[k:] * c[k]) ** 2)  # [delays]
            variances.append(ca.bilin(self.covariance, J.T @ (self.E.T @ row)))
            worst = ca.fmax(worst, squares[-1] / (1 + variances[-1]))
        index = ca.if_else(in_doubt, ca.find(worst == ca.mmin(worst)), self.index)
        misses = ca.horzcat(ca.vertcat(*(each[index] for each in squares)), ca.vertcat(*variances))
        return function([rows, self.theta, self.covariance, self.index, in_doubt], misses)

    def delay_costs(self) -> ca.Function:
        """[delays, 1] the sum of all squared errors, less what is the same at every delay."""
        k = self.count
        costs = 0
        for S, c in zip(ca.horzsplit(self.sums, self.width), self.c, strict=True):
            costs += 2 * c[k] * (S[k:, :k] @ c[:k]) + c[k] ** 2 * ca.diag(S)[k:]
        return function([self.sums, self.theta], costs)

    def step(self) -> ca.Function:
        """Theta after a Gauss-Newton step on the sums and the prior, beside its covariance."""
        theta = self.theta
        mean, confidence = ca.MX.sym("mean", theta.numel()), ca.MX.sym("confidence")
        information = confidence**2 * ca.MX.eye(theta.numel())
        gradient = confidence**2 * (theta - mean)
        for S, c, J in zip(ca.horzsplit(self.sums, self.width), self.c, self.J, strict=True):
            weighted = J.T @ (self.E.T @ S @ self.E)
            information += weighted @ J
            gradient += weighted @ c
        lower = np.maximum(self.unknowns.lower, -MAX_DEVIATIONS)[:-1]
        free = ca.logic_or(theta > lower, gradient < 0)  # what is pushed against its bound stays
        step = -ca.solve(information * (free @ free.T) + ca.diag(1 - free), free * gradient, "ldl")
        step /= ca.fmax(ca.norm_inf(step) / LARGEST_STEP, 1)
        found = ca.horzcat(clip(theta + step, lower, MAX_DEVIATIONS), ca.inv(information, "ldl"))
        return function([self.sums, theta, self.index, mean, confidence], found)

    def uncertainty(self) -> ca.Function:
        """The largest relative error of a drive's response."""
        slopes = (self.J[j][-1, :].T / self.c[j][-1] for j in self.rig.driven)
        variances = ca.vertcat(*(ca.bilin(self.covariance, slope) for slope in slopes))
        return function([self.theta, self.covariance], ca.sqrt(ca.mmax(variances)))


def _linear_form(rig: Rig, unknowns: Unknowns) -> tuple[ca.Function, ca.Function]:
    """(q, v, a) -> the features [n, count]; and theta -> each joint's c, and their derivatives."""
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
    sharp[linear] = 0
    followers = ca.substitute(effort, p, ca.SX(sharp))  # whose numbers are not learnt
    known = ca.DM(stepper) * a + ca.DM(1 - stepper) * followers
    features = ca.horzcat(ca.diag(ca.DM(1 - stepper)) @ Y, known)

    theta = ca.SX.sym("theta", unknowns.size - 1)
    p = unknowns.p.function(ca.vertcat(theta, 0))
    inertia = ca.diag(dynamics.terms(0 * q, 0 * v, p).mass_matrix)
    widened = p[places.dead_band] - rig.parameters.dead_band
    c = ca.SX(0, 1)
    for j in range(rig.n):
        unit = 1 if stepper[j] else inertia[j]
        gain = p[places.gain[j]] / unit
        c = ca.vertcat(c, p[linear] / inertia[j], 1 / unit, gain * widened[j], gain)
    coefficients = ca.Function("c", [theta], ca.cse([c, ca.jacobian(c, theta)]))
    return function([q, v, a], features), coefficients


def _outputs(rig: Rig, motion: Motion, history: tuple[Expr, Expr], delays: Array) -> list[Expr]:
    """The net command and its direction [n, delays], as means under the motion's triangle.

    Like the motion's acceleration, each is a second difference, here of its double integral.
    A dead band that is wider by w would leave about net - w * direction.
    """
    before, after = motion.before, motion.after
    starts, *integrals = _integrals(rig, history[1].numel())(*history)
    ages = ca.vertcat(delays, delays + after, delays + after + before)
    slot = ca.low(starts, ages)
    into = ages - starts[slot]
    means = []
    for row in range(2 * rig.nu):
        value, once, twice = (each[:, row][slot] for each in integrals)
        last, middle, first = ca.vertsplit(twice + into * (once + into * value / 2), len(delays))
        means.append(((first - middle) / before - (middle - last) / after) * 2 / (before + after))
    return [ca.DM(rig.selection) @ each.T for each in ca.horzsplit(ca.horzcat(*means), rig.nu)]


def _integrals(rig: Rig, slots: int) -> ca.Function:
    """The history -> the ages at which its slots meet; and [slots, 2 nu] each, the net commands
    beside their directions as the lag leaves them, and their two integrals from now back to there.
    """
    commands, durations = ca.SX.sym("commands", slots, rig.nu), ca.SX.sym("durations", slots)
    dead_band, onset = (np.tile(x, (slots, 1)) for x in (rig.dead_band, ONSET * rig.command_scale))
    net = beyond(commands, -dead_band, dead_band)
    values = ca.horzcat(net, clip(net / onset, -1, 1))
    for i, drive in enumerate(rig.drives):
        own = [i, rig.nu + i]
        lagging = values[-1, own]
        for slot in reversed(range(slots * drive.lags)):
            decay = ca.exp(-durations[slot] / (2 * rig.parameters.lag[drive.joint]))
            missing = (values[slot, own] - lagging) * decay  # in the middle of the slot
            lagging = values[slot, own] - missing * decay
            values[slot, own] -= missing
    earlier = ca.sparsify(ca.DM(np.eye(slots, k=-1)))
    once = earlier @ ca.cumsum(values * durations, 0)
    twice = earlier @ ca.cumsum((once + values * (durations / 2)) * durations, 0)
    outputs = [ca.vertcat(0, ca.cumsum(durations)), values, ca.densify(once), ca.densify(twice)]
    return ca.Function("integrals", [commands, durations], outputs)
