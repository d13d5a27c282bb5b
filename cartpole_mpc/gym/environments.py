"""One environment, or many. Both are a `Batch` under Gymnasium's rules.

An action takes the same way as a law's command: through the drives' compensation and the limit
keeper. An observation comes the same way as a law's state: through the encoders and the filter.
"""

import os
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from cartpole_mpc.errors import Array, InputError, as_array, as_dict, unknown
from cartpole_mpc.gym.batch import Batch
from cartpole_mpc.gym.draws import Randomize
from cartpole_mpc.gym.registration import Registered, RigSpec, episode_length
from cartpole_mpc.model.odometry import Odometry
from cartpole_mpc.simulation.camera import Camera
from cartpole_mpc.simulation.floor import free_joint
from cartpole_mpc.simulation.mujoco_model import build
from cartpole_mpc.task.load import as_task
from cartpole_mpc.task.schema import Key
from cartpole_mpc.task.task import Task

BOUND = 1e9  # on each entry of an observation: a simulation ends long before
ENDLESS = -1  # as max_episode_steps
COUNT = Key(int, 1, "", 1, 1e9)

TaskLike = Task | str | os.PathLike[str]
Info = dict[str, Any]


class _Rigs:
    """What the two kinds of environment share."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(
        self,
        count: int,
        task: TaskLike,
        randomize: Randomize,
        action_repeat: int,
        render_mode: str | None,
        duration: float | None,
    ) -> None:
        self.task = task = as_task(task).simulated()
        self.render_mode = render_mode
        repeat = Key(int, 1, "", 1, 1000).parse("action_repeat", action_repeat)
        self.metadata = self.metadata | {"render_fps": round(task.mrt.rate / repeat)}
        self._length = episode_length(task, repeat, duration)
        self._batch = Batch(task, count, randomize, repeat)
        self._camera: Camera | None = None
        self._odometries: dict[int, Odometry] = {}  # of two-wheelers, from picture to picture
        self._has_begun = False

    def _spaces(self) -> tuple[gymnasium.spaces.Box, gymnasium.spaces.Box]:
        """Of one member's observations and actions."""
        turn = self._batch.turn
        return (
            gymnasium.spaces.Box(-BOUND, BOUND, turn.observation.shape[1:], np.float32),
            gymnasium.spaces.Box(-1.0, 1.0, turn.action.shape[1:], np.float32),
        )

    def _begun(self) -> Batch:
        if not self._has_begun:
            raise gymnasium.error.ResetNeeded("call reset first")
        return self._batch

    def _picture(self, i: int) -> np.ndarray:
        self._camera = self._camera or Camera(build(self.task, self.task.model, True)[1])
        model = self._camera.model
        places = [model.joint(name).qposadr[0] for name in self.task.joints]
        q, qpos = self._batch.state[i, : len(places)], np.zeros(model.nq)
        qpos[places] = q
        if axle := self.task.model.tree.axle:
            pose = self._odometries.setdefault(i, Odometry(axle)).take(q)
            qpos[:7] = free_joint(pose, axle.radius, q[0])
        return self._camera.render(qpos).copy()

    def _close_camera(self) -> None:
        if self._camera is not None:
            self._camera.close()
        self._camera = None


class RigEnv(_Rigs, gymnasium.Env):
    def __init__(
        self,
        task: TaskLike = "cartpole",
        randomize: Randomize = 0.0,
        action_repeat: int = 1,
        render_mode: str | None = None,
        duration: float | None = None,
    ) -> None:
        super().__init__(1, task, randomize, action_repeat, render_mode, duration)
        self.observation_space, self.action_space = self._spaces()
        RigSpec.newest = self._length

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, Info]:
        """The option "state" is the [q, v] to start from."""
        start = _checked(options, "state").get("state")
        if start is not None:
            start = as_array("the start state", start, self._batch.state.shape[1])
        super().reset(seed=seed)
        RigSpec.newest = None
        self._batch.reset(0, self.np_random, start)
        self._has_begun = True
        return self._batch.turn.observation[0].astype(np.float32), self._info()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, Info]:
        batch = self._begun()
        turn = batch.turn
        turn.action[0] = as_array("action", action, turn.action.shape[1], finite=False)
        batch.step()
        seen = turn.observation[0].astype(np.float32)
        # One from `make` has a spec, and leaves this to its TimeLimit.
        truncated = self.spec is None and turn.steps.item() >= self._length
        return seen, turn.reward.item(), bool(turn.terminated.item()), truncated, self._info()

    def mpc_action(self) -> np.ndarray:
        """What the MPC would do at the last observation."""
        return self._begun().mpc_action(0).astype(np.float32)

    def render(self) -> Any:
        return self._picture(0) if self.render_mode else None

    def close(self) -> None:
        self._close_camera()

    def _info(self) -> Info:
        batch = self._batch
        drawn = dict(zip(batch.names, batch.drawn[0].tolist(), strict=True))
        return {"state": batch.state[0].copy(), "drawn": drawn}


class RigVectorEnv(_Rigs, gymnasium.vector.VectorEnv):
    """It gives what Gymnasium's SyncVectorEnv would give with as many of `RigEnv`."""

    def __init__(
        self,
        num_envs: int = 1,
        task: TaskLike = "cartpole",
        randomize: Randomize = 0.0,
        action_repeat: int = 1,
        render_mode: str | None = None,
        duration: float | None = None,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        self.num_envs = count = COUNT.parse("num_envs", num_envs)
        self._mode = AutoresetMode(autoreset_mode)
        super().__init__(count, task, randomize, action_repeat, render_mode, duration)
        if max_episode_steps == ENDLESS:
            self._length = ENDLESS
        elif not isinstance(max_episode_steps, Registered | None):
            self._length = COUNT.parse("max_episode_steps", max_episode_steps)
        self._spec: EnvSpec | None = None
        self.metadata |= {"autoreset_mode": self._mode}
        self.single_observation_space, self.single_action_space = self._spaces()
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)
        self._generators = [seeding.np_random()[0] for _ in range(count)]
        self._ended = np.zeros(count, bool)

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: Any) -> None:
        """`make_vec` gives the registry's, whose length may be another."""
        self._spec = EnvSpec(**{f.name: getattr(spec, f.name) for f in fields(spec) if f.init})
        self._spec.max_episode_steps = None if self._length == ENDLESS else self._length
        self._spec.kwargs = spec.kwargs | {"max_episode_steps": self._length}

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[np.ndarray, Info]:
        """Member i gets `seed` + i, or its own from a list.

        The option "state" is one start for all, or one for each. "reset_mask" says who is reset.
        """
        count, batch = self.num_envs, self._batch
        options = _checked(options, "state", "reset_mask")
        mask = np.ones(count, bool)
        if "reset_mask" in options:
            mask = np.array(options["reset_mask"])
            if mask.shape != (count,) or mask.dtype != bool:
                raise InputError(f"reset_mask must have True or False for each of {count}")
        starts: Any = [None] * count
        if options.get("state") is not None:
            starts = as_array("the start state", options["state"], None, batch.state.shape[1])
            if len(starts) not in (1, count):
                raise InputError(f"there are {len(starts)} start states for {count} environments")
        if not mask.all():
            self._begun()

        seeds = self._seeds(seed)
        for i in np.flatnonzero(mask).tolist():
            if seeds[i] is not None:
                self._generators[i] = seeding.np_random(seeds[i])[0]
            batch.reset(i, self._generators[i], starts[i % len(starts)])
        self._ended &= ~mask
        self._has_begun = True
        return batch.turn.observation.astype(np.float32), self._info(mask)

    def step(self, actions: Any) -> tuple[np.ndarray, Array, np.ndarray, np.ndarray, Info]:
        batch = self._begun()
        turn = batch.turn
        actions = as_array("actions", actions, *turn.action.shape, finite=False)
        if self._ended.any():
            if self._mode is AutoresetMode.DISABLED:
                raise gymnasium.error.ResetNeeded("an episode has ended, and autoreset is disabled")
            turn.sits_out[self._reset_ended()] = True
        turn.action[:] = actions
        batch.step()
        rewards, terminated = turn.reward.copy(), turn.terminated > 0
        truncated = (turn.steps >= self._length) & (self._length != ENDLESS)
        self._ended = terminated | truncated
        final = {}
        if self._mode is AutoresetMode.SAME_STEP and self._ended.any():
            final = self._final()
            self._reset_ended()
        info = self._info(np.ones(self.num_envs, bool)) | final
        return turn.observation.astype(np.float32), rewards, terminated, truncated, info

    def mpc_action(self) -> np.ndarray:
        """[num_envs, nu] what the MPC would do at each last observation."""
        return np.array(list(map(self._begun().mpc_action, range(self.num_envs))), np.float32)

    def render(self) -> Any:
        return tuple(map(self._picture, range(self.num_envs))) if self.render_mode else None

    def close_extras(self, **_: Any) -> None:
        self._close_camera()

    def _seeds(self, seed: int | Sequence[int | None] | None) -> Sequence[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if isinstance(seed, int):
            super().reset(seed=seed)
            return range(seed, seed + self.num_envs)
        if np.shape(np.array(seed)) != (self.num_envs,):
            raise InputError(f"seed must be one int, or a list of {self.num_envs}")
        return seed

    def _reset_ended(self) -> list[int]:
        ended = np.flatnonzero(self._ended).tolist()
        for i in ended:
            self._batch.reset(i, self._generators[i])
        self._ended[:] = False
        return ended

    def _final(self) -> Info:
        """What is about to be reset, in the same step."""
        seen = np.full(self.num_envs, None)
        for i in np.flatnonzero(self._ended):
            seen[i] = self._batch.turn.observation[i].astype(np.float32)
        return _masked({"final_obs": seen, "final_info": self._info(self._ended)}, self._ended)

    def _info(self, mask: np.ndarray) -> Info:
        batch = self._batch
        drawn = dict(zip(batch.names, batch.drawn.T.copy(), strict=True))
        return _masked({"state": batch.state.copy(), "drawn": _masked(drawn, mask)}, mask)


def _checked(options: dict[str, Any] | None, *known: str) -> dict[str, Any]:
    options = as_dict("options", options)
    for name in options:
        if name not in known:
            raise unknown("option", name, known)
    return options


def _masked(info: Info, mask: np.ndarray) -> Info:
    """Gymnasium says beside each entry for which environments it holds."""
    return info | {f"_{key}": mask.copy() for key in info}
