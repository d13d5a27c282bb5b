"""A task as a Gymnasium environment: `gymnasium.make("cartpole_mpc.gym:Rig-v0", task=...)`.

An action takes the same way as a law's command: through the drives' compensation and the limit
keeper. An observation comes the same way as a law's state: through the encoders and the filter.
"""

import math
import os
from typing import Any

import gymnasium
import numpy as np

from cartpole_mpc.control.laws.law import Law
from cartpole_mpc.control.laws.observation import observation
from cartpole_mpc.control.mrt.mrt import Mrt
from cartpole_mpc.errors import Array, as_array
from cartpole_mpc.simulation.camera import Camera
from cartpole_mpc.simulation.mujoco_model import build
from cartpole_mpc.simulation.simulator import Simulator
from cartpole_mpc.simulation.starts import random_starts
from cartpole_mpc.task.load import as_task
from cartpole_mpc.task.schema import Key
from cartpole_mpc.task.task import Task

__all__ = ["RigEnv", "observation"]

EPISODE = 40  # time constants
BOUND = 1e9  # on each entry of an observation: a simulation ends long before


class RigEnv(gymnasium.Env):
    """Each reset draws the masses, lengths, friction and gains within the share `randomize`."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(
        self,
        task: Task | str | os.PathLike[str] = "cartpole",
        randomize: float = 0.0,
        action_repeat: int = 1,
        render_mode: str | None = None,
    ) -> None:
        task = as_task(task).simulated()
        self._rig = rig = task.rig
        self.task = task
        self.render_mode = render_mode
        self._randomize = Key(float, 0, "", 0, 0.9).parse("randomize", randomize)
        self._repeat = Key(int, 1, "", 1, 1000).parse("action_repeat", action_repeat)
        self.metadata = self.metadata | {"render_fps": round(task.mrt.rate / self._repeat)}
        self._duration = EPISODE / rig.scales.frequency
        self._plant_task = task.changed(random_starts(task))
        self._simulator = Simulator(self._plant_task)
        self._command = [0.0] * rig.nu
        self._limits = np.transpose(rig.command_limits).tolist()
        # No hardware can break here, and the guard's probe would add to the agent's actions.
        guarded = {"mrt.guard": task.given.get("mrt.guard", False)}
        self._mrt = Mrt(task.changed(guarded), Law("the agent", self._asked))
        self._mrt.enable()
        self._camera: Camera | None = None
        self._target = task.column("target_position").tolist()
        # Of each joint's error, in the reward. A pole's is an angle.
        self._poles = rig.scales.swinging.tolist()
        self._weights = (~rig.scales.wheels / rig.scales.position**2).tolist()
        size = len(observation(task, task.initial_state))
        self.observation_space = gymnasium.spaces.Box(-BOUND, BOUND, (size,), np.float32)
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (rig.nu,), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if self._randomize:
            self._simulator = Simulator(self._plant_task.changed(self._drawn()))
        self._simulator.reset(int(self.np_random.integers(2**31)))
        self._mrt.restart()
        self._mrt.enable()
        self._mrt.observe(*self._simulator.measurement)
        return self._observation(), {"state": self._simulator.state}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        simulator = self._simulator
        mrt = self._mrt
        shares = as_array("action", action, self._rig.nu, finite=False).tolist()
        pairs = zip(shares, self._limits, strict=True)
        self._command = [share * (high if share > 0 else -low) for share, (low, high) in pairs]
        for _ in range(self._repeat):
            command = mrt.command()
            assert command is not None
            simulator.step(command)
            mrt.observe(*simulator.measurement)
        state = simulator.state
        failed = bool(mrt.disabled)  # as by an action that is NaN
        reward = 0.0 if failed else self._reward(state.tolist(), shares)
        truncated = simulator.time >= self._duration
        return self._observation(), reward, failed, truncated, {"state": state}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        model = self._camera.model if self._camera else build(self.task, self.task.model, True)[1]
        self._camera = self._camera or Camera(model)
        qpos = np.zeros(self._rig.n)
        places = [model.joint(name).qposadr[0] for name in self.task.joints]
        qpos[places] = self._simulator.plant.state[: self._rig.n]
        return self._camera.render(qpos).copy()

    def close(self) -> None:
        if self._camera is not None:
            self._camera.close()
        self._camera = None

    def _asked(self, t: float, x: Array) -> list[float]:
        return self._command

    def _observation(self) -> np.ndarray:
        return observation(self.task, self._mrt.expected)

    def _reward(self, x: list[float], action: list[float]) -> float:
        """From 0 to 1: the poles near their targets, and then the rest, with little effort."""
        reward = 1 - 0.1 * min(sum(a * a for a in action) / len(action), 1)
        n = len(self._target)
        for i, (pole, weight) in enumerate(zip(self._poles, self._weights, strict=True)):
            error = x[i] - self._target[i]
            if pole:
                spin = x[n + i] / self._rig.scales.frequency
                reward *= (1 + math.cos(error)) / 2 * (1 + math.exp(-spin * spin)) / 2
            else:
                reward *= (1 + math.exp(-2 * weight * error * error)) / 2
        return reward

    def _drawn(self) -> dict[str, float]:
        keys = {}
        for name, joint in self.task.joints.items():
            stated = {"mass_scale": 1.0, "length_scale": 1.0, "damping": joint.damping}
            stated["friction"] = joint.friction
            if name in self.task.actuated and not joint.max_acceleration:
                stated["gain"] = joint.gain
            for leaf, value in stated.items():
                key = f"plant.joints.{name}.{leaf}"
                factor = 1 + self._randomize * self.np_random.uniform(-1, 1)
                keys[key] = self.task.values.get(key, value) * factor
        return keys


gymnasium.register("Rig-v0", entry_point="cartpole_mpc.gym:RigEnv")
