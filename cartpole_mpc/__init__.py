"""Model predictive control for a cart-pole, or any small underactuated rig.

The names below are the public Python API. The modules that hold them are private.
"""

from cartpole_mpc.control.controller import Controller
from cartpole_mpc.control.mpc import Mpc
from cartpole_mpc.control.mrt import Mode
from cartpole_mpc.control.policy import Policy, Status
from cartpole_mpc.control.target import Target
from cartpole_mpc.errors import InputError
from cartpole_mpc.model.linear import LinearSystem
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.pendulum import PendulumDynamics
from cartpole_mpc.model.system import StochasticSystem, System
from cartpole_mpc.solver.problem import Cost, Limit
from cartpole_mpc.task.load import load_task
from cartpole_mpc.task.task import Task

__all__ = [
    "Controller",
    "Cost",
    "InputError",
    "Limit",
    "LinearSystem",
    "Mode",
    "Model",
    "Mpc",
    "PendulumDynamics",
    "Policy",
    "Status",
    "StochasticSystem",
    "System",
    "Target",
    "Task",
    "load_task",
]
