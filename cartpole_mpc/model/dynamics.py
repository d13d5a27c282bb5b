"""The equations of motion, assembled once for every use.

    (M(q) + armature) a + C(q, v) v + g(q) + stiffness q + friction(v) = drives + disturbance

The state is x = [q, v, the drives' own states], and u has one command for each drive. Where a
drive prescribes its joint's acceleration, that takes the place of the joint's equation.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.model import rigid_body
from cartpole_mpc.model.drives import Drive, Response
from cartpole_mpc.model.friction import smooth_friction, sticking_friction
from cartpole_mpc.model.integrators import INTEGRATORS
from cartpole_mpc.model.parameters import Parameters
from cartpole_mpc.model.symbolic import Evaluator, Expr, function, solve_positive

# Operations. A larger stage is generated once and called, and not written out for each use: a
# compiler's time grows faster than the length of a function.
MAX_INLINE = 2000


@dataclass(frozen=True)
class Structure:
    """What shapes the equations. Rigs with the same structure share their generated code."""

    parents: tuple[int, ...]  # for each joint, and then for each follower
    slides: tuple[bool, ...]  # likewise, whether it is prismatic
    drives: tuple[Drive, ...]
    sticks: bool  # Coulomb friction really sticks, and is not smoothed
    constants: tuple[float | None, ...]  # for each entry of p, its value, or None for an input
    followers: tuple[rigid_body.Follower, ...]


def structural_constants(p: Parameters) -> tuple[float | None, ...]:
    """The zeros of `p`, and the ones in its directions. Terms with those then drop out."""
    n = len(p.mass)
    values = p.vector()
    places = Parameters.places(n)
    constant = values == 0
    for directions in (places.rotation, places.axis):
        constant[directions] |= abs(values[directions]) == 1
    for inputs in (places.mass, places.inertia[:, :3], places.gravity, places.disturbance):
        constant[inputs] = False
    return tuple(np.where(constant, values, None).tolist())  # type: ignore[call-overload]


class Terms(NamedTuple):
    """The parts of the equations at one state."""

    mass_matrix: Expr  # [n, n] with the armatures
    coriolis: Expr  # [n]
    gravity: Expr  # [n]
    spring: Expr  # [n]
    friction: Expr  # [n] viscous; and Coulomb, if that is smoothed
    gravitational_energy: Expr


class Dynamics:
    """The methods take and give CasADi expressions. The properties are CasADi functions."""

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        self.n = len(structure.parents) - len(structure.followers)
        self.nu = len(structure.drives)
        self.nx = 2 * self.n + sum(drive.state_size for drive in structure.drives)

        q = ca.SX.sym("q", self.n)
        v = ca.SX.sym("v", self.n)
        p = ca.SX.sym("p", len(structure.constants))
        self._terms = ca.Function("terms", [q, v, p], list(self._assemble(q, v, p)))

    def __reduce__(self) -> tuple[object, tuple[Structure]]:
        return dynamics_of, (self.structure,)

    def symbols(self) -> tuple[Expr, Expr, Expr, Expr]:
        """New symbols for the arguments of `step`: x, u, p and h."""
        sizes = {"x": self.nx, "u": self.nu, "p": len(self.structure.constants), "h": 1}
        return tuple(ca.SX.sym(name, size) for name, size in sizes.items())

    def step(self, x: Expr, u: Expr, p: Expr, h: Expr, integrator: str = "rk4") -> Expr:
        """The discrete map: the state after `h` seconds with the command `u` held."""
        n = self.n
        outputs, drive_states = self.respond(x[2 * n :, 0], u, p, h)
        friction = ca.SX.zeros(n)
        if self.structure.sticks:
            effort = ca.SX.sym("effort", n)
            a = self.acceleration(x[:n], x[n : 2 * n], outputs, p, effort)
            free, mobility = ca.substitute([a, ca.jacobian(a, effort)], [effort], [0 * effort])
            friction = sticking_friction(x[n : 2 * n], free, mobility, self.named(p), h)

        def rate(y: Expr) -> Expr:
            return ca.vertcat(y[n:], self.acceleration(y[:n], y[n:], outputs, p, -friction))

        return ca.vertcat(INTEGRATORS[integrator](rate, x[: 2 * n], h), *drive_states)

    def step_jacobian(self, x: Expr, u: Expr, p: Expr, h: Expr, integrator: str = "rk4") -> Expr:
        """The derivatives of `step` by [x, u, the disturbance], leaving out friction that sticks.

        Differentiating `step` as a whole gives several times the code. So each stage's acceleration
        is replaced by its own linearisation, and CasADi only chains those together.
        """
        n = self.n
        outputs, drive_states = self.respond(x[2 * n :, 0], u, p, h)
        slopes = []

        def rate(y: Expr) -> Expr:
            a, slope = self._linearized_acceleration(ca.vertcat(y, outputs, ca.SX.zeros(n)), p)
            slopes.append(slope)
            return ca.vertcat(y[n:], a)

        INTEGRATORS[integrator](rate, x[: 2 * n], h)
        effort = ca.SX.sym("effort", n)
        stand_ins = [ca.SX.sym("slope", slope.sparsity()) for slope in slopes]
        stages = iter(stand_ins)

        def linear_rate(y: Expr) -> Expr:
            return ca.vertcat(y[n:], next(stages) @ ca.vertcat(y, outputs, effort))

        after = ca.vertcat(INTEGRATORS[integrator](linear_rate, x[: 2 * n], h), *drive_states)
        return ca.substitute([ca.jacobian(after, ca.vertcat(x, u, effort))], stand_ins, slopes)[0]

    def respond(self, states: Expr, u: Expr, p: Expr, h: Expr) -> Response:
        """All the drives over one step: their outputs [nu], and their states after it."""
        named = self.named(p)
        outputs = []
        after: list[Expr] = []
        for i, drive in enumerate(self.structure.drives):
            own = [states[len(after) + k] for k in range(drive.state_size)]
            response = drive.respond(own, u[i], named, h)
            outputs.append(response.output)
            after += response.state
        return Response(ca.vertcat(ca.SX(0, 1), *outputs), after)

    def acceleration(self, q: Expr, v: Expr, outputs: Expr, p: Expr, effort: Expr = 0) -> Expr:
        """[n] given what each drive puts out, and any other effort on the joints."""
        terms = self.terms(q, v, p)
        M = terms.mass_matrix
        bias = terms.coriolis + terms.gravity + terms.spring + terms.friction
        a, tau, free = self._drive(outputs, self.named(p).disturbance + effort, ca.SX.zeros(self.n))
        if free:
            a[free] = solve_positive(M[free, free], (tau - bias - M @ a)[free])
        return a

    def terms(self, q: Expr, v: Expr, p: Expr) -> Terms:
        return Terms(*self._terms(q, v, p))

    def bodies(self, p: Expr) -> list[rigid_body.Body]:
        tree = self.structure
        return rigid_body.bodies_of(tree.parents, tree.slides, self.named(p), tree.followers)

    def named(self, p: Expr) -> Parameters:
        """`p` by name, with the structure's constants in place of their symbols."""
        entries = zip(p.elements(), self.structure.constants, strict=True)
        known = [symbol if constant is None else constant for symbol, constant in entries]
        return Parameters.from_vector(ca.SX(ca.vertcat(*known)))

    @cached_property
    def step_function(self) -> ca.Function:
        """(x, u, p, h) -> the next x, by RK4."""
        symbols = self.symbols()
        return function(symbols, self.step(*symbols))

    @cached_property
    def jacobian_function(self) -> ca.Function:
        """(x, u, p, h) -> [A, B], the derivatives of `step_function` by x and by u."""
        x, u, p, h = self.symbols()
        return function([x, u, p, h], self.step_jacobian(x, u, p, h)[:, : self.nx + self.nu])

    @cached_property
    def affine_function(self) -> ca.Function:
        """(q, v, p) -> [a0, B], where the acceleration is a0 + B outputs."""
        q, v, p = self._terms.sx_in()
        outputs = ca.SX.sym("outputs", self.nu)
        a = self.acceleration(q, v, outputs, p)
        affine = ca.horzcat(a, ca.jacobian(a, outputs))
        return function([q, v, p], ca.substitute(affine, outputs, 0 * outputs))

    @cached_property
    def term_evaluators(self) -> Terms:
        """Each is (q, v, p) -> that term."""
        symbols = self._terms.sx_in()
        terms = self.terms(*symbols)._asdict()
        return Terms(*(Evaluator(function(symbols, terms[k]), k == "mass_matrix") for k in terms))

    @cached_property
    def _linearized_acceleration(self) -> ca.Function:
        """([q, v, outputs, effort], p) -> the acceleration, and its derivatives by that vector.

        Inverse dynamics, M a + bias - tau = 0, is far shorter, so that is what is differentiated.
        """
        q, v, p = self._terms.sx_in()
        outputs = ca.SX.sym("outputs", self.nu)
        effort = ca.SX.sym("effort", self.n)
        point = ca.vertcat(q, v, outputs, effort)
        unknown = ca.SX.sym("a", self.n)
        a, tau, free = self._drive(outputs, effort, unknown)
        terms = self.terms(q, v, p)
        inertial = rigid_body.newton_euler(self.bodies(p), q, v, a)
        residual = inertial + terms.gravity + terms.spring + terms.friction - tau
        solved = self.acceleration(q, v, outputs, p, effort)
        jacobian = ca.jacobian(a, point)
        if free:
            residual += self.named(p).armature * a
            change = ca.substitute(ca.jacobian(residual[free], point), unknown, solved)
            jacobian[free, :] = -solve_positive(terms.mass_matrix[free, free], change)
        outputs = ca.cse([solved, ca.sparsify(jacobian)])
        size = ca.Function("size", [point, p], outputs).n_instructions()
        return ca.Function("acceleration", [point, p], outputs, {"never_inline": size > MAX_INLINE})

    def _drive(self, outputs: Expr, effort: Expr, a: Expr) -> tuple[Expr, Expr, list[int]]:
        """`a` with what is prescribed, `effort` with what is driven, and the joints left free."""
        a = ca.SX(a)
        tau = ca.SX(effort)
        free = list(range(self.n))
        for i, drive in enumerate(self.structure.drives):
            if drive.prescribes:
                a[drive.joint] = outputs[i]
                free.remove(drive.joint)
            else:
                tau[drive.joint] += outputs[i]
        return a, tau, free

    def _assemble(self, q: Expr, v: Expr, p: Expr) -> Terms:
        named = self.named(p)
        bodies = self.bodies(p)
        energy = rigid_body.gravitational_energy(bodies, q)
        coulomb = 0 if self.structure.sticks else smooth_friction(v, named)
        return Terms(
            mass_matrix=rigid_body.mass_matrix(bodies, q) + ca.diag(named.armature),
            coriolis=rigid_body.newton_euler(bodies, q, v, 0 * v),
            gravity=ca.gradient(energy, q),
            spring=named.stiffness * q,
            friction=named.damping * v + coulomb,
            gravitational_energy=energy,
        )


@lru_cache(maxsize=32)
def dynamics_of(structure: Structure) -> Dynamics:
    return Dynamics(structure)
