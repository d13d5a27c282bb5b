"""A task as a Gymnasium environment: `gymnasium.make("cartpole_mpc.gym:Rig-v0", task=...)`."""

import gymnasium

from cartpole_mpc.control.laws.observation import observation
from cartpole_mpc.gym.environments import RigEnv, RigVectorEnv
from cartpole_mpc.gym.registration import RigSpec

__all__ = ["RigEnv", "RigVectorEnv", "observation"]

gymnasium.registry["Rig-v0"] = RigSpec(
    "Rig-v0",
    entry_point="cartpole_mpc.gym:RigEnv",
    vector_entry_point="cartpole_mpc.gym:RigVectorEnv",
)
