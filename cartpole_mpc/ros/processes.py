"""The processes that `cartpole-mpc up` and the launch file both start. This imports no ROS."""

import ctypes
import importlib.util
import os
import signal
from collections.abc import Mapping
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from cartpole_mpc.board.numbers import check_baud, homing_numbers
from cartpole_mpc.control.laws.law import load_law, located
from cartpole_mpc.control.laws.scope import TERMS_NEED_MPC
from cartpole_mpc.errors import InputError
from cartpole_mpc.task.load import locate
from cartpole_mpc.task.task import Task

# The matrices are tiny, and idle BLAS threads spin on the cores that the loop needs.
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}
# If this is set, a node waits for a byte on its standard input before it joins the graph, and for
# another before it begins. So all can load at once, and still start in order.
GATED = "CARTPOLE_MPC_GATED"
LAUNCHER = "CARTPOLE_MPC_LAUNCHER"  # the id of the process that started a node, which ends with it
RESTARTED = "CARTPOLE_MPC_RESTARTED"  # set for a node that takes the place of one that died
DISCOVERY_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
FATAL = "error: "  # begins the line in which a node says why it cannot start
BRAKING_TIME = 4.0  # s at most, once told to quit; `ros2 launch` grows impatient after 5
_PR_SET_PDEATHSIG = 1
SHORT_LIFE = 30.0  # s
MAX_FAILURES = 3


class Process(NamedTuple):
    name: str  # of the node
    respawn: bool  # start it again if it dies; if not, its death ends the run
    arguments: tuple[str, ...] = ()  # before ROS's own

    @property
    def executable(self) -> str:
        """And its module."""
        return self.name.removeprefix("second_")


class Restarts:
    """A node that keeps failing soon after its start is given up. Being killed is no failure."""

    def __init__(self) -> None:
        self.has_run = False  # at least once, it did not fail like that
        self._failures = 0
        self._started_at = monotonic()

    def allows(self, status: int) -> bool:
        """Whether to start it again, now that it has ended with `status`."""
        ended = status in (0, -signal.SIGKILL, -signal.SIGTERM)
        failed = not ended and monotonic() - self._started_at < SHORT_LIFE
        self._failures = self._failures + 1 if failed else 0
        self.has_run |= not failed
        self._started_at = monotonic()
        return self._failures < MAX_FAILURES


def discovery(network: bool) -> dict[str, str]:
    """The environment that says who can find the nodes. A sourced ROS has opened it to all."""
    if network:
        return {DISCOVERY_RANGE: "SUBNET"}
    return {DISCOVERY_RANGE: "OFF" if os.environ.get(DISCOVERY_RANGE) == "OFF" else "LOCALHOST"}


def launcher_environment(restarted: bool) -> dict[str, str]:
    """The environment that tells a node how it came to be started."""
    return {LAUNCHER: str(os.getpid())} | ({RESTARTED: "1"} if restarted else {})


def end_with_parent(number: signal.Signals) -> None:
    """Have Linux send this signal when the parent ends, even if that is killed."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, number)


def processes(
    task: Task, dashboard: bool, terms: Path | None = None, law: str | None = None
) -> list[Process]:
    if load_law(law, task) and terms and not task.mrt.assist:
        raise InputError(TERMS_NEED_MPC)
    with_law = ("--law", located(law)) if law else ()
    with_terms = () if terms is None else ("--terms", str(terms.absolute()))
    wanted = [Process("mpc_node", True, with_terms), Process("mrt_node", True, with_law)]
    if task.mrt.standby:
        wanted.append(Process("second_mrt_node", True, with_law))
    if task.board.port:
        check_baud(task)
        homing_numbers(task)  # what it refuses is refused before anything starts
        wanted.append(Process("board_node", True))
    elif task.plant.backend != "external":
        wanted.append(Process("simulator_node", False))
    if dashboard:
        if lacking := [name for name in ("viser", "plotly") if not importlib.util.find_spec(name)]:
            names = " ".join(lacking)
            raise InputError(f"the dashboard needs more packages: run `pip install {names}`")
        wanted.append(Process("dashboard_node", True))
    return wanted


def parameters(source: str, overrides: Mapping[str, str]) -> dict[str, str]:
    """What each node is given. All is text, so that no other parser reads a value its own way."""
    return {"task": str(locate(source)), **overrides}
