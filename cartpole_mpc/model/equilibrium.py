"""Where a mechanism can rest, and how fast it leaves."""

import itertools
import math

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.model.memo import per_object
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.tree import UNLIMITED

TIE = 0.006  # rad: of two peaks half a turn either side of rest, this picks the positive one


def unsprung(model: Model) -> Model:
    return model.changed(stiffness=0 * model.parameters.stiffness)


@per_object
def gravity_loads(model: Model) -> Array:
    """[n] the most that gravity asks of each joint, over sampled poses. 0 for a level rail."""
    poses = np.random.default_rng(0).uniform(-math.pi, math.pi, (64, len(model.joint_names)))
    return abs(np.array(list(map(unsprung(model).gravity_effort, poses)))).max(axis=0)


def swinging(model: Model) -> np.ndarray:
    """[n] bool: the joints that gravity turns, such as a pole's, unlike a cart's."""
    loads = gravity_loads(model) * [not joint.slides for joint in model.tree.joints]
    return loads > max(1e-4 * loads.max(), 1e-12)


def balanced_leaves(model: Model, tolerance: float) -> np.ndarray:
    """[n] bool: the joints that carry no other, and whose centre of mass is on their axis.

    `tolerance` is a share of the radius of gyration.
    """
    p = model.parameters
    gyration = np.sqrt(p.mass * p.inertia[:, :3].max(axis=1))
    balanced = np.linalg.norm(np.cross(p.first_moment, p.axis), axis=1) <= tolerance * gyration
    return balanced & ~np.isin(range(len(p.mass)), model.tree.parents)


def rolls(model: Model) -> np.ndarray:
    """[n] bool: a two-wheeler's wheels."""
    return model.tree.rolling[1] != 0


def wheels(model: Model) -> np.ndarray:
    """[n] bool: reaction wheels, which ride on another joint."""
    riding = [joint.parent >= 0 and not joint.slides for joint in model.tree.joints]
    return balanced_leaves(model, 1e-3) & riding & ~swinging(model) & ~rolls(model)


def periodic(model: Model) -> np.ndarray:
    """[n] bool: a whole turn of the joint leaves the mechanism as it was, followers and all."""
    n, tree = len(model.joint_names), model.tree
    found = np.array([not joint.slides for joint in tree.joints])
    q = np.random.default_rng(0).uniform(-1, 1, n)
    for body, (i, _, _) in zip(tree.bodies[n:], tree.followers.values(), strict=True):
        turned = q + math.tau * np.eye(n)[i]
        terms = (model.mass_matrix, unsprung(model).gravity_effort)
        same = all(np.allclose(f(q), f(turned), 0, 1e-3 * abs(f(q)).max() + 1e-12) for f in terms)
        found[i] &= same and not body.slides
    return found


def stiffness(model: Model, q: Array) -> Array:
    """dg/dq [n, n], by central differences."""
    g = model.gravity_effort
    return np.array([(g(q + step) - g(q - step)) / 2e-5 for step in 1e-5 * np.eye(len(q))]).T


def extreme_pose(model: Model, lower: Array, upper: Array, highest: bool) -> Array:
    """The pose of most or least gravitational energy within the limits.

    Joints that don't swing stay at 0, or at the middle of their travel if 0 isn't well inside it.
    """
    model = unsprung(model)
    n = len(lower)
    sign = 1 if highest else -1
    turning = np.flatnonzero(swinging(model)).tolist()
    rest = np.where(np.minimum(-lower, upper) > (upper - lower) / 10, 0.0, (lower + upper) / 2)
    rest = np.where(upper - lower > 1e5, np.clip(0, lower + 1, upper - 1), rest)
    followers = model.tree.followers.values()
    ratios = [[abs(each.ratio) for each in followers if each.leader == i] for i in range(n)]

    def height(q: Array) -> float:
        return sign * model.energy(q, np.zeros(n))

    def moved(q: Array, i: int, angle: float) -> Array:
        return np.where(np.arange(n) == i, angle, q)

    def sinusoid_peak(q: Array, i: int) -> float:
        """In one angle the energy is a cos + b sin + c, whose peak is known."""
        at0, at90, at180 = (height(moved(q, i, k * math.pi / 2)) for k in range(3))
        peak = math.atan2(2 * at90 - at0 - at180, at0 - at180)
        return rest[i] + TIE - wrap(rest[i] + TIE - peak, True)

    def searched_peak(q: Array, i: int) -> float:
        """Unless it has followers. This is the highest in a turn of the slowest of them."""
        from scipy.optimize import brentq

        def slope(angle: float) -> float:
            return sign * model.gravity_effort(moved(q, i, angle)).item(i)

        half = math.pi / max(min(1, *ratios[i]), 0.1)
        angles = (rest[i] + TIE + np.linspace(-half, half, 100)).clip(lower[i], upper[i])
        steps = itertools.pairwise(angles)
        peaks = [brentq(slope, a, b, xtol=1e-14) for a, b in steps if slope(a) > 0 >= slope(b)]
        stops = [stop for stop in (lower[i], upper[i]) if stop in angles]
        return max(peaks + stops or [rest[i]], key=lambda angle: rank(moved(q, i, angle)))

    def climb(q: Array) -> Array:
        for _ in range(300):
            before = q
            for i in turning:
                peak = searched_peak(q, i) if ratios[i] else sinusoid_peak(q, i)
                stops = [peak] if lower[i] <= peak <= upper[i] else [lower[i], upper[i]]
                q = max((moved(q, i, angle) for angle in stops), key=height)
            if abs(q - before).max() < 1e-12:
                break
        return q

    def rank(q: Array) -> tuple[float, float]:
        """Two hinges at right angles reach the same height in two poses."""
        return round(height(q), 9), -round(abs(q - rest).sum(), 3)

    rng = np.random.default_rng(0)
    starts = np.tile(rest, (1 if len(turning) < 2 else 6, 1))
    starts[:, turning] += rng.uniform(-3, 3, (len(starts), len(turning)))
    best = max((climb(q) for q in starts.clip(lower, upper)), key=rank)
    quarters = np.round(best / (math.pi / 2)) * (math.pi / 2)
    return np.where(abs(best - quarters) < 1e-8, quarters, best) + 0.0


def equilibria(model: Model, lower: Array, upper: Array) -> dict[str, Array]:
    """The poses [n] within the limits in which each swinging link stands or hangs, by name.

    A name has "up" or "down" for each swinging joint, in the URDF's order, as in "up-down".
    """
    model = unsprung(model)
    n = len(lower)
    swings = swinging(model)
    turning = np.flatnonzero(swings).tolist()
    top = extreme_pose(
        model, np.where(swings, -UNLIMITED, lower), np.where(swings, UNLIMITED, upper), True
    )
    middle = np.clip(0.0, lower, upper) + TIE
    parents = [joint.parent for joint in model.tree.joints]
    found = {}
    for words in itertools.product(("up", "down"), repeat=len(turning)) if turning else ():
        hangs = dict(zip(turning, (word == "down" for word in words), strict=True))
        q = top.copy()
        for i in range(n):  # a link turns with what carries it, and parents come first
            carried = hangs.get(parents[i], False)
            q[i] += math.pi * (hangs.setdefault(i, carried) != carried)
        q = np.where(swings, middle - wrap(middle - q, True), q).round(15) + 0.0
        at_rest = abs(model.gravity_effort(q)) <= 1e-6 * gravity_loads(model)
        if (at_rest | ~swings).all() and (q == q.clip(lower, upper)).all():
            found["-".join(words)] = q
    return found
