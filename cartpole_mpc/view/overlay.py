"""What is drawn over the rig, as points in the root link's frame, for any viewer."""

from collections.abc import Iterable, Sequence

import numpy as np

from cartpole_mpc.analysis.samples import Push
from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.target import interpolate
from cartpole_mpc.errors import Array
from cartpole_mpc.model.odometry import FloorPose, Odometry
from cartpole_mpc.model.shapes import far_ends, stick_figure, tip_path
from cartpole_mpc.model.tree import UNLIMITED, WHEELS
from cartpole_mpc.task.drives import max_command
from cartpole_mpc.task.stage import stage
from cartpole_mpc.task.task import Task

COLORS = {
    "plan": (0.6, 0.38, 0.9),
    "target": (0.1, 0.7, 0.35),
    "limits": (0.9, 0.2, 0.2),
    "effort": (0.95, 0.72, 0.05),
    "push": (0.95, 0.35, 0.7),
}
UP = np.array([0.0, 0.0, 1.0])


class Overlay:
    """Each method gives line segments, [segments, 2, 3] in m."""

    def __init__(self, task: Task) -> None:
        self._model = task.model
        self._ends = far_ends(task.model)
        view = stage(task)
        self._toward = view.toward
        self.size = view.size  # m, for line widths and arrow lengths

    def plan(self, policy: Policy) -> Array:
        """The predicted path of the tip, for each interval of the policy."""
        if self._model.tree.axle:
            return self.way_ahead(policy, policy.times[0])
        return _segments(tip_path(self._model, policy.states[:, : len(self._ends)]))

    def way_ahead(self, policy: Policy, t: float, driven: Sequence[float] = (0.0, 0.0)) -> Array:
        """The path of a two-wheeler's top, from where it is at `t`.

        Its plan is seen from a place that moves at the `driven` speed and turn.
        """
        axle = self._model.tree.axle
        assert axle
        times = np.append(t, policy.times[policy.times > t])
        q = self._planned(policy, times)
        wheels = list(WHEELS)
        q[:, wheels] += np.outer(times - t, np.linalg.solve(axle.rolling[:, wheels], driven))
        x, y, heading = np.transpose(list(map(Odometry(axle).take, q)))
        forward, _, up = self._ends[self._model.tree.joints[0].link]
        ahead = forward * np.cos(q[:, 0]) + up * np.sin(q[:, 0])
        height = axle.radius + up * np.cos(q[:, 0]) - forward * np.sin(q[:, 0])
        path = [x + ahead * np.cos(heading), y + ahead * np.sin(heading), height]
        return _segments(np.column_stack(path))

    def place(self, policy: Policy, t: float, target: Array) -> Array:
        """An arrow on the floor, where and how a two-wheeler is to stand. `target` is [n]."""
        axle = self._model.tree.axle
        assert axle
        ahead, turn = axle.rolling @ (target - self._planned(policy, np.array([t]))[0])
        pose = FloorPose(ahead, 0.0, turn).matrix
        outline = np.array([[0, 1, 0], [1, 0, 0], [0, -1, 0], [0, 1, 0]]) * axle.track / 3
        return _segments(outline @ pose[:3, :3].T + pose[:3, 3] + UP * self.size / 500)

    def limits(self, task: Task, position: Array) -> Array:
        """A post at each end of a rail, and a spoke at each stop of a hinge."""
        segments = []
        post = UP * self.size / 15
        for i, keys in enumerate(task.joints.values()):
            slides = self._model.tree.joints[i].slides
            for limit in (keys.min_position, keys.max_position):
                if abs(limit) < UNLIMITED:
                    at_limit = np.where(np.arange(len(position)) == i, limit, position)
                    root, end = stick_figure(self._model, at_limit)[i]
                    segments.append([root - post, root + post] if slides else [root, end])
        return np.array(segments).reshape(-1, 2, 3)

    def effort(self, task: Task, position: Array, effort: Array) -> Array:
        """For each drive, an arrow the way that it pushes, whose length is the share of its limit.

        It is drawn below a cart, and across a link that turns, so that the rig does not hide it.
        """
        poses = self._model.link_poses(position)
        segments = []
        for name, u in zip(task.actuated, effort, strict=True):
            i = self._model.joint_names.index(name)
            joint = self._model.tree.joints[i]
            turn, origin = poses[joint.link][:3, :3], poses[joint.link][:3, 3]
            slide, spin = self._model.jacobian(position, joint.link)[:, i].reshape(2, 3) @ turn.T
            lever = -UP * self.size / 20
            way = slide
            aside = self._toward * self.size / 20
            if (axle := self._model.tree.axle) and i in WHEELS:  # beside it, the way that it rolls
                lever, way = np.zeros(3), np.cross(spin, UP)
                aside = np.array([0, np.sign(origin[1]) * axle.radius * 0.6, 0])
            elif not joint.slides:
                lever = self._lever(spin, turn @ self._ends[joint.link] / 2)
                way = np.cross(spin, lever) / np.linalg.norm(lever)
            root = origin + lever + aside
            share = np.clip(u / max_command(task.joints[name]), -1, 1)
            segments.append([root, root + way * share * self.size / 5])
        return np.array(segments)

    def pushes(self, pushes: Iterable[Push], position: Array) -> Array:
        """An arrow toward where each force acts."""
        poses = self._model.link_poses(position)
        segments = []
        for _, link, wrench in pushes:
            force, torque = wrench.reshape(2, 3)
            if size := np.linalg.norm(force):
                point = (poses[link] @ [*np.cross(force, torque) / size**2, 1])[:3]
                way = poses[link][:3, :3] @ force / size
                segments.append([point - way * self.size / 6, point])
        return np.array(segments).reshape(-1, 2, 3)

    def _planned(self, policy: Policy, times: Array) -> Array:
        """[len(times), n]."""
        return interpolate(times, policy.times, policy.states[:, : len(self._ends)]).T

    def _lever(self, axis: Array, along_link: Array) -> Array:
        """At right angles to the axis. A wheel has no length, so any direction does for it."""
        for lever in along_link, UP * self.size / 8, self._toward * self.size / 8:
            lever = lever - axis * (axis @ lever)
            if np.linalg.norm(lever) > self.size / 30:
                break
        return lever


def _segments(path: Array) -> Array:
    return np.stack([path[:-1], path[1:]], axis=1)
