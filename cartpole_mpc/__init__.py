"""Model predictive control for a cart-pole, or any small underactuated rig.

The names below are the public Python API. The modules that hold them are private.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cartpole_mpc.control.controller import Controller as Controller
    from cartpole_mpc.control.laws.observation import observation as observation
    from cartpole_mpc.control.modes import Mode as Mode
    from cartpole_mpc.control.mpc.mpc import Mpc as Mpc
    from cartpole_mpc.control.policy import Policy as Policy
    from cartpole_mpc.control.policy import Status as Status
    from cartpole_mpc.control.target import Target as Target
    from cartpole_mpc.errors import InputError as InputError
    from cartpole_mpc.experiment import simulate as simulate
    from cartpole_mpc.model.linear import LinearSystem as LinearSystem
    from cartpole_mpc.model.model import Model as Model
    from cartpole_mpc.model.pendulum import PendulumDynamics as PendulumDynamics
    from cartpole_mpc.model.system import StochasticSystem as StochasticSystem
    from cartpole_mpc.model.system import System as System
    from cartpole_mpc.simulation.plant import Plant as Plant
    from cartpole_mpc.solver.problem import Cost as Cost
    from cartpole_mpc.solver.problem import Limit as Limit
    from cartpole_mpc.task.load import load_task as load_task
    from cartpole_mpc.task.task import Task as Task

_HOMES = {
    "Controller": "control.controller",
    "Cost": "solver.problem",
    "InputError": "errors",
    "Limit": "solver.problem",
    "LinearSystem": "model.linear",
    "Mode": "control.modes",
    "Model": "model.model",
    "Mpc": "control.mpc.mpc",
    "PendulumDynamics": "model.pendulum",
    "Plant": "simulation.plant",
    "Policy": "control.policy",
    "Status": "control.policy",
    "StochasticSystem": "model.system",
    "System": "model.system",
    "Target": "control.target",
    "Task": "task.task",
    "load_task": "task.load",
    "observation": "control.laws.observation",
    "simulate": "experiment",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Each name is imported on first use, so that `cartpole-mpc --help` loads no solver."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
