"""Simulating windows on the rig's discrete map, with exact derivatives, as compiled code."""

from dataclasses import replace
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.identify.windows import MAX_NODES, Windows
from cartpole_mpc.model.parameters import Parameters
from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.recording.log import Commands, Log
from cartpole_mpc.solver.c_text import header, structs
from cartpole_mpc.solver.cache import load_library
from cartpole_mpc.solver.passes import Carry, Loop, Pass, Rows, Shared, blank, pass_files
from cartpole_mpc.solver.vector import LINE, Vector
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.unknowns import Unknowns

BATCH = MAX_NODES  # nodes simulated in one call


class Rollout(NamedTuple):
    """What the encoders would read in each window, at each node."""

    readings: Array  # [W, L, n]
    by_state: Array  # [W, L, n, nx] their derivatives by the window's first state
    by_theta: Array  # [W, L, n, unknowns]


class Physics(NamedTuple):
    p: Expr


class Batch(NamedTuple):
    inputs: Expr  # at each node
    outputs: Expr
    x: Expr  # carried
    S: Expr


class Shooting:
    """The dead band and the delay act on the logged commands, before those are averaged over
    each step. The slew is in them already."""

    def __init__(self, rig: Rig, unknowns: Unknowns) -> None:
        self._unknowns = unknowns
        self._driven = rig.driven
        self._names = [rig.model.joint_names[joint] for joint in rig.driven]
        self._dead_band = Parameters.places(rig.n).dead_band[rig.driven]
        generic = np.ones(unknowns.size)
        model = unknowns.model(generic).changed(dead_band=np.zeros(rig.n))
        drives = tuple(replace(drive, slews=False, lags=True) for drive in rig.drives)
        dynamics = model.dynamics(drives, sticks=True)
        self.nx = dynamics.nx

        x, _, p, _ = dynamics.symbols()
        # At the first node of a window, `starts` is 1 and x is x0.
        inputs = Rows(2 + self.nx + 3 * rig.nu)
        ends = np.cumsum([0, 1, 1, self.nx, rig.nu, rig.nu, rig.nu]).tolist()
        starts, h, x0, u, u_by_dead_band, u_by_delay = ca.vertsplit(inputs, ends)
        after = dynamics.step(x, u, p, h)
        learnt = unknowns.numbers(generic)[0][:, 1:].any(axis=1)
        self._learnt = np.flatnonzero(learnt & ca.which_depends(after, p, 1, False)).tolist()
        F = ca.jacobian(after, ca.vertcat(x, u, p[self._learnt]))
        F_x, F_u, F_p = ca.horzsplit(F, [0, self.nx, self.nx + rig.nu, F.size2()])

        # S holds the derivatives of x: by its start, by p, by each dead band and by the delay.
        direct = ca.horzcat(
            ca.SX(self.nx, self.nx), F_p, F_u @ ca.diag(u_by_dead_band), F_u @ u_by_delay
        )
        carried_x, carried_S = Shared(self.nx), Shared(*direct.shape)
        here = ca.if_else(starts, x0, carried_x)
        S = ca.if_else(starts, ca.DM(np.eye(*direct.shape)), carried_S)
        after, S_after = ca.substitute([after, F_x @ S + direct], [x], [here])
        out = Rows(rig.n, 1 + direct.size2())
        step = Pass(
            "shoot",
            writes=[(out, ca.horzcat(here, S)[: rig.n, :])],
            carries=[Carry(carried_x, after), Carry(carried_S, S_after)],
        )
        batch = Batch(inputs, out, carried_x, carried_S)
        room = BATCH + LINE  # off a power of two, for the CPU's cache
        self._batch = Vector(blank(batch, room))
        files = pass_files([Loop(step, Physics(p), batch)], "batch.h", room)
        files["batch.h"] = header(structs(Physics(rig.p), self._batch.parts))
        self._shoot = load_library(files).pass_shoot
        self._inputs = self._batch.parts.inputs
        self._outputs = self._batch.parts.outputs.reshape(-1, room)

    def first_states(self, logs: list[Log], windows: Windows, theta: Array) -> Array:
        """[W, nx] a guess from the first few readings."""
        p, zero, delay = self._unknowns.numbers(theta)
        few = max(windows.times.shape[1] // 12, 1)
        q = windows.positions
        v = (q[:, few] - q[:, 0]) / (windows.times[:, few] - windows.times[:, 0])[:, None]
        u = self._commands(logs, windows, p[self._dead_band, 0], delay.item(0))[:, 0]
        return np.hstack([q[:, 0] - zero[:, 0], v, u[:, : len(self._driven)]])

    def simulate(self, logs: list[Log], windows: Windows, theta: Array, x0: Array) -> Rollout:
        p, zero, delay = self._unknowns.numbers(theta)
        count, length, n = windows.positions.shape
        inputs: Array = np.zeros((count, length, len(self._inputs)))
        inputs[:, 0, 0] = 1.0
        inputs[..., 1] = np.diff(_with_end(windows.times))
        inputs[:, 0, 2 : 2 + self.nx] = x0
        inputs[..., 2 + self.nx :] = self._commands(
            logs, windows, p[self._dead_band, 0], delay.item(0)
        )

        inputs = inputs.reshape(count * length, -1)
        outputs: Array = np.empty((len(inputs), len(self._outputs)))
        batch = BATCH // length * length
        for first in range(0, len(inputs), batch):
            nodes = inputs[first : first + batch]
            self._inputs[:, : len(nodes)] = nodes.T
            self._shoot(p[:, 0].tobytes(), self._batch.address, len(nodes))
            outputs[first : first + batch] = self._outputs[:, : len(nodes)].T
        # A wild guess can blow a window up. That must look bad to the optimiser, but not break it.
        outputs = np.fmin(outputs, 1e6, out=outputs).clip(-1e6, out=outputs)
        outputs = outputs.reshape(count * length * n, -1)
        chain = np.vstack([p[self._learnt], p[self._dead_band], delay])[:, 1:]
        added = zero
        if (lateness := self._unknowns.lateness(theta)).any():
            moves, steps = (np.gradient(y, axis=1) for y in (windows.positions, windows.times))
            added = zero - (moves / steps[..., None])[..., None] * lateness
        return Rollout(
            readings=outputs[:, 0].reshape(count, length, n) + added[..., 0],
            by_state=outputs[:, 1 : 1 + self.nx].reshape(count, length, n, -1),
            by_theta=(outputs[:, 1 + self.nx :] @ chain).reshape(count, length, n, -1)
            + added[..., 1:],
        )

    def _commands(self, logs: list[Log], windows: Windows, dead_band: Array, delay: float) -> Array:
        """[W, L, 3 nu] the mean net commands, and their derivatives by dead band and delay."""
        result = np.zeros((*windows.times.shape, 3, len(self._names)))
        for index in np.unique(windows.log):
            own = windows.log == index
            edges = _with_end(windows.times[own]) - delay
            for i, name in enumerate(self._names):
                if name in logs[index].commands:
                    result[own, ..., i] = _means(logs[index].commands[name], edges, dead_band[i])
        return result.reshape(*windows.times.shape, -1)


def _with_end(times: Array) -> Array:
    return np.hstack([times, 2 * times[:, -1:] - times[:, -2:-1]])


def _means(commands: Commands, edges: Array, dead_band: float) -> Array:
    # Before the first command there is none, and the last is held.
    times = np.concatenate([commands.times, [max(edges.max(), commands.times[-1]) + 1]])
    net = commands.values - commands.values.clip(-dead_band, dead_band)
    integrals = [
        np.interp(edges, times, np.append(0, np.cumsum(values * np.diff(times))))
        for values in (net, -np.sign(net))
    ]
    # An edge that falls on a stamp takes the command before it, as it will when the delay grows.
    at_edges = np.append(0, net)[commands.times.searchsorted(edges - 1e-7)]
    return np.stack([np.diff(y) / np.diff(edges) for y in (*integrals, -at_edges)], axis=-1)
