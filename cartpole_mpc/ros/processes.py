"""The processes that `cartpole-mpc up` and the launch file both start. This imports no ROS."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cartpole_mpc.task.load import locate
from cartpole_mpc.task.task import Task

# The matrices are tiny, and idle BLAS threads spin on the cores that the loop needs.
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}
# If this is set, a node waits for a byte on its standard input before it joins the graph, and for
# another before it begins. So all can load at once, and still start in order.
GATED = "CARTPOLE_MPC_GATED"


class Process(NamedTuple):
    name: str  # of the executable, the node and the module
    respawn: bool  # start it again if it dies; if not, its death ends the run
    arguments: tuple[str, ...] = ()  # before ROS's own


def processes(task: Task, dashboard: bool, terms: Path | None = None) -> list[Process]:
    with_terms = () if terms is None else ("--terms", str(terms.absolute()))
    wanted = [Process("mpc_node", True, with_terms), Process("mrt_node", True)]
    if task.plant.backend != "external":
        wanted.append(Process("simulator_node", False))
    if dashboard:
        wanted.append(Process("dashboard_node", True))
    return wanted


def parameters(source: str, overrides: Mapping[str, str]) -> dict[str, str]:
    """What each node is given. All is text, so that no other parser reads a value its own way."""
    return {"task": str(locate(source)), **overrides}
