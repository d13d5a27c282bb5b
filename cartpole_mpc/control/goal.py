"""The nearest state to a target that the rig can hold, and the LQR that holds it."""

from typing import NamedTuple

import numpy as np

from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.equilibrium import gravity_loads, stiffness
from cartpole_mpc.model.linear import LinearSystem
from cartpole_mpc.model.model import UNLIMITED
from cartpole_mpc.task.task import Task


class Weights(NamedTuple):
    Q: Array  # [nx, nx]
    R: Array  # [nu, nu]
    Q_f: Array  # [nx, nx]


class Offsets(NamedTuple):
    """How an equilibrium moves under a steady disturbance d."""

    lean: Array  # [nx, n] the state moves by lean @ d
    push: Array  # [nu, n] and the effort by push @ d


def task_weights(task: Task) -> Weights:
    return Weights(
        Q=np.diag(task._state("", "_weight")),
        R=np.diag(task._column("effort_weight") @ task._S),
        Q_f=np.diag(task._state("final_", "_weight")),
    )


def target_state(task: Task) -> Array:
    return np.concatenate([task._column("target_position"), np.zeros(len(task.joints))])


def margin(task: Task) -> Array:
    """[nx] how far inside its limits the plan stays, as limits hold only at nodes."""
    half = (task._max_state - task._min_state) / 2
    return task.mpc.limit_margin * np.where(half < UNLIMITED / 4, half, task._scales.state)


def within_limits(task: Task, states: Array) -> Array:
    return states.clip(task._min_state + margin(task), task._max_state - margin(task))


def holding_effort(task: Task, state: Array) -> Array:
    """[nu] the effort that balances gravity on the actuated joints."""
    effort = task.model.gravity_effort(state[: len(task.joints)]) @ task._S
    return effort.clip(task._min_effort, task._max_effort)


def lacking_effort(task: Task, state: Array) -> float:
    """The most effort that any joint is short of, to rest at `state`; 0 if that is slight."""
    load = task.model.gravity_effort(state[: len(task.joints)])
    lacking = abs(load - task._S @ holding_effort(task, state))
    return float((lacking * (lacking > 0.02 * gravity_loads(task.model) + 1e-9)).max())


def shortfall(task: Task, states: Array) -> float:
    """How far any of `states` is past the limits or margin, or the last is short of effort."""
    outside = abs(states - states.clip(task._min_state, task._max_state)).max()
    reserved = abs(states - within_limits(task, states)).max()
    return float(outside or round(reserved, 9) or lacking_effort(task, states[-1]))


def linear_model(task: Task, state: Array) -> LinearSystem:
    """About `state`, held still. Coulomb friction has no linear part, so it is softened away."""
    system = task.model.system(task.actuated, dt=1e12)
    return system.linearize(state, holding_effort(task, state))


def balancing_gain(task: Task, state: Array, dt: float) -> Array:
    """K [nu, nx] of u = u* + K (x - x*), or zeros if the state cannot be stabilised.

    The weights come from the rig's scales, not the task's, so no tuning can spoil it.
    """
    scales, linear = task._scales, linear_model(task, state).discretize(dt)
    Q, R = np.diag(scales.state**-2.0), np.diag((scales.effort @ task._S) ** -2.0) / 4
    try:
        return -linear.lqr(Q, R).gain
    except InputError:
        return np.zeros_like(linear.B.T)


def offset_gains(task: Task, state: Array) -> Offsets:
    """Passive joints lean, and actuated ones push back, so that dg/dq dq = S du + d."""
    n, passive = len(task.joints), np.diag(1 - task._S.sum(axis=1))
    shift = np.linalg.pinv(np.hstack([stiffness(task.model, state[:n]) @ passive, -task._S]), 1e-7)
    return Offsets(np.vstack([shift[:n], np.zeros((n, n))]), shift[n:])
