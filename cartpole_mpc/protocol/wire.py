"""A policy as the flat array on `mpc_policy`: a header, then a row for each node."""

import zlib
from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.policy import Policy, Status
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.task.schema import KEYS
from cartpole_mpc.task.task import Task

VERSION = 1
_STATUSES = list(Status)


class Header(NamedTuple):
    version: float
    robot: float
    revision: float
    status: float
    cost: float
    violation: float
    iterations: float
    solve_time: float


HEADER_SIZE = len(Header._fields)


class Dimension(NamedTuple):
    label: str
    size: int
    stride: int


class Received(NamedTuple):
    policy: Policy
    revision: int  # of the settings that it was solved for


def checksum(task: Task) -> int:
    """A number that tells this robot from others, the same on every machine."""
    M = task.model.mass_matrix(np.ones(len(task.joints)))
    return zlib.crc32(f"{list(task.joints)} {task.actuated} {M.trace():.5g}".encode())


class PolicyFormat:
    """Only live nodes `check_robot`: a recording stays valid when its URDF is corrected."""

    def __init__(self, task: Task, check_robot: bool = True) -> None:
        self._rig = rig = task.rig
        self._robot = checksum(task)
        self._check_robot = check_robot
        self._nodes = min(task.mpc.steps + 1, task.mpc.policy_nodes)
        self._width = 1 + rig.nx + rig.nu + rig.nu * rig.nx

    def dimensions(self, data: Array | None = None) -> list[Dimension]:
        """The layout of a std_msgs/Float64MultiArray with `data`, or else with a whole policy."""
        rig = self._rig
        width = self._width
        nodes = self._nodes if data is None else (len(data) - HEADER_SIZE) // width
        row = f"time, states[{rig.nx}], inputs[{rig.nu}], gains[{rig.nu}x{rig.nx}]"
        return [
            Dimension(f"cartpole_mpc policy v{VERSION}: node", nodes, nodes * width),
            Dimension(row, width, width),
        ]

    def first_nodes(self, data: Array, count: int) -> Array:
        return data[: HEADER_SIZE + count * self._width]

    def encode(self, policy: Policy, revision: int = 0) -> Array:
        header = Header(
            version=VERSION,
            robot=self._robot,
            revision=revision,
            status=_STATUSES.index(policy.status),
            cost=policy.cost,
            violation=policy.violation,
            iterations=policy.iterations,
            solve_time=policy.solve_time,
        )
        return np.concatenate([header, policy.nodes[: self._nodes].ravel()])

    def decode(self, data: Array) -> Received:
        if len(data) < HEADER_SIZE or data[0] != VERSION:
            raise InputError(f"it is not a policy of version {VERSION}")
        header = Header(*data[:HEADER_SIZE].tolist())
        if self._check_robot and header.robot != self._robot:
            raise InputError("it is for another robot")
        nodes, spare = divmod(len(data) - HEADER_SIZE, self._width)
        if spare or not 2 <= nodes <= KEYS["mpc.policy_nodes"].high:
            raise InputError(f"its length, {len(data)}, is wrong")
        if not abs(data).max() < 1e100 or header.status not in range(len(_STATUSES)):
            raise InputError("it has NaN, infinite or absurd numbers")
        rows = data[HEADER_SIZE:].reshape(nodes, -1)
        times = rows[:, 0]
        if (times[1:] <= times[:-1]).any():
            raise InputError("its times do not increase")
        nx = self._rig.nx
        nu = self._rig.nu
        policy = Policy(
            times=times,
            states=rows[:, 1 : 1 + nx],
            inputs=rows[:, 1 + nx : 1 + nx + nu],
            gains=rows[:, 1 + nx + nu :].reshape(nodes, nu, nx),
            multipliers=rows[:, :0],
            cost=header.cost,
            status=_STATUSES[int(header.status)],
            violation=header.violation,
            iterations=int(header.iterations),
            solve_time=header.solve_time,
            wraps=self._rig.wraps,
        )
        return Received(policy, int(header.revision))
