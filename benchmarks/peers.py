"""The reference problem, set up in other solvers as their own users would."""

import casadi as ca
import numpy as np

STEPS, DT, FORCE, R = 100, 0.05, 5.0, 0.1
Q_F, START = np.array([1.0, 5.0, 1.0, 1.0]), np.array([0.0, 3.14, 0.0, 0.0])


def step():
    """One RK4 step of the closed-form cart-pole."""
    M, m, l, I, g = 2.0, 0.2, 0.5, 0.2 / 12, 9.81

    def f(x, u):
        sin, cos = ca.sin(x[1]), ca.cos(x[1])
        a, b, c = M + m, m * l * cos, I + m * l * l
        push, turn = u + m * l * sin * x[3] ** 2, m * g * l * sin
        return ca.vertcat(
            x[2:], ca.vertcat(c * push - b * turn, a * turn - b * push) / (a * c - b * b)
        )

    x, u = ca.SX.sym("x", 4), ca.SX.sym("u")
    k1 = f(x, u)
    k2 = f(x + DT / 2 * k1, u)
    k3 = f(x + DT / 2 * k2, u)
    k4 = f(x + DT * k3, u)
    return ca.Function("F", [x, u], [x + DT / 6 * (k1 + 2 * k2 + 2 * k3 + k4)], {"cse": True})


def nlp(name):
    """Multiple shooting in FATROP (compiled) or IPOPT. Returns a cold solve that gives the cost."""
    F = step()
    X = [ca.MX.sym(f"x{k}", 4) for k in range(STEPS + 1)]
    U = [ca.MX.sym(f"u{k}") for k in range(STEPS)]
    gaps = [X[k + 1] - F(X[k], U[k]) for k in range(STEPS)]
    problem = {
        "x": ca.vertcat(*(part for k in range(STEPS) for part in (X[k], U[k])), X[-1]),
        "f": DT * R * ca.sumsqr(ca.vertcat(*U)) / 2 + ca.dot(Q_F, X[-1] ** 2) / 2,
        "g": ca.vertcat(gaps[0], X[0] - START, *gaps[1:]),
    }
    options = {"print_time": False, "expand": True, f"{name}.print_level": 0}
    if name == "fatrop":
        options |= {"structure_detection": "auto", "equality": [True] * (4 * STEPS + 4)}
        options |= {"jit": True, "compiler": "shell", "jit_options": {"flags": ["-O1"]}}
    else:
        options |= {"ipopt.sb": "yes"}
    solver = ca.nlpsol("peer", name, problem, options)
    upper = np.tile([np.inf] * 4 + [FORCE], STEPS + 1)[:-1]
    guess = np.tile([*START, 0.0], STEPS + 1)[:-1]
    arguments = {"x0": ca.DM(guess), "lbx": ca.DM(-upper), "ubx": ca.DM(upper), "lbg": 0, "ubg": 0}
    return lambda: float(solver(**arguments)["f"])


def box_ddp(urdf):
    """Crocoddyl's BoxFDDP on its C++ models. The hinge has an input, limited to nearly zero."""
    import crocoddyl as cr
    import pinocchio

    xml = urdf.replace('type="continuous">', 'type="revolute"><limit effort="1" velocity="1"/>')
    state = cr.StateMultibody(pinocchio.buildModelFromXML(xml))
    running, final = cr.CostModelSum(state, 2), cr.CostModelSum(state, 2)
    running.addCost("u", cr.CostModelResidual(state, cr.ResidualModelControl(state, 2)), R)
    error = cr.ResidualModelState(state, np.zeros(4), 2)
    final.addCost("x", cr.CostModelResidual(state, cr.ActivationModelWeightedQuad(Q_F), error), 1)
    models = []
    for costs, dt in (running, DT), (final, 0.0):
        dynamics = cr.DifferentialActionModelFreeFwdDynamics(
            state, cr.ActuationModelFull(state), costs
        )
        models.append(cr.IntegratedActionModelRK(dynamics, cr.RKType.four, dt))
    models[0].u_lb, models[0].u_ub = np.array([-FORCE, -1e-9]), np.array([FORCE, 1e-9])
    solver = cr.SolverBoxFDDP(cr.ShootingProblem(START, [models[0]] * STEPS, models[1]))
    solver.th_stop = 1e-6

    # From rest it ends in a far worse minimum, so it is given a shake at resonance to start from.
    inputs = [np.array([0.9 * FORCE * np.cos(3.9 * DT * k), 0.0]) for k in range(STEPS)]
    states = solver.problem.rollout(inputs)

    def solve():
        solver.solve(states, inputs, 500, True)
        return solver.cost

    return solve
