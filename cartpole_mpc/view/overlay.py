"""What is drawn over the rig, as points in the root link's frame, for any viewer."""

import numpy as np

from cartpole_mpc.control.policy import Policy
from cartpole_mpc.errors import Array
from cartpole_mpc.model.shapes import far_ends, tip_path
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.task.drives import max_command
from cartpole_mpc.task.stage import stage
from cartpole_mpc.task.task import Task

COLORS = {
    "plan": (0.55, 0.3, 0.85),
    "target": (0.1, 0.7, 0.35),
    "limits": (0.9, 0.2, 0.2),
    "effort": (0.95, 0.72, 0.05),
}


class Overlay:
    """Each method gives line segments, [segments, 2, 3] in m."""

    def __init__(self, task: Task) -> None:
        self._model, self._ends = task.model, far_ends(task.model)
        self.size = stage(task).size  # m, for line widths and arrow lengths

    def plan(self, policy: Policy) -> Array:
        """The predicted path of the tip."""
        every = max(len(policy.times) // 100, 1)
        path = tip_path(self._model, policy.states[::every, : len(self._ends)])
        return np.stack([path[:-1], path[1:]], axis=1)

    def target(self, position: Array) -> Array:
        """The moving links, as a stick figure."""
        poses = self._model.link_poses(position)
        ends = self._ends.items()
        return np.array([[poses[link][:3, 3], (poses[link] @ [*end, 1])[:3]] for link, end in ends])

    def limits(self, task: Task, position: Array) -> Array:
        """A post at each end of a rail, and a spoke at each stop of a hinge."""
        segments, post = [], np.array([0, 0, self.size / 15])
        for i, keys in enumerate(task.joints.values()):
            slides = self._model.tree.joints[i].slides
            for limit in (keys.min_position, keys.max_position):
                if abs(limit) < UNLIMITED:
                    at_limit = np.where(np.arange(len(position)) == i, limit, position)
                    root, end = self.target(at_limit)[i]
                    segments.append([root - post, root + post] if slides else [root, end])
        return np.array(segments).reshape(-1, 2, 3)

    def effort(self, task: Task, position: Array, effort: Array) -> Array:
        """For each actuator, an arrow along its axis, whose length is the share of its limit."""
        poses, segments = self._model.link_poses(position), []
        for name, u in zip(task.actuated, effort, strict=True):
            i = self._model.joint_names.index(name)
            link = self._model.tree.joints[i].link
            slide, spin = self._model.jacobian(position, link)[:, i].reshape(2, 3)
            axis = poses[link][:3, :3] @ (slide + spin)
            root = poses[link][:3, 3]
            segments.append(
                [root, root + axis * u / max_command(task.joints[name]) * self.size / 5]
            )
        return np.array(segments)
