"""The rig in 3D, on viser, for the dashboard and the report."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import trimesh
import viser
from viser.transforms import SO3

from cartpole_mpc.analysis.samples import Push
from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array
from cartpole_mpc.model.odometry import FloorPose
from cartpole_mpc.model.sanitize import SHAPES
from cartpole_mpc.model.shapes import Shape, part_of, sampled_poses, shapes, stick_figure, tip_path
from cartpole_mpc.task.rig import Bounds
from cartpole_mpc.task.stage import stage, travel
from cartpole_mpc.task.task import Task
from cartpole_mpc.view.floor import LEASH, Floor, add_grid
from cartpole_mpc.view.overlay import COLORS, Overlay

FIELD_OF_VIEW = math.radians(25)  # from top to bottom
WIDTHS = {"plan": 0.003, "target": 0.004, "limits": 0.006, "effort": 0.007, "push": 0.007}
PUSH_SHOWN = 0.5  # s, at least
OVERRUN = 0.25  # of its travel: a cart that goes further is followed, and not made room for
NO_LINES = np.zeros((0, 2, 3))
CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


class Frame(NamedTuple):
    time: float  # s
    position: Array  # [n]
    command: Array  # [nu]
    settings: Settings
    policy: Policy | None
    pushes: Sequence[Push]  # those that are over are not drawn
    pose: FloorPose = FloorPose()  # a two-wheeler's
    driven: Sequence[float] = (0.0, 0.0)  # the speed and the turn at which it is being driven


class Scene:
    """The camera has room for the task's travel, and for any `visited` positions [k, n]."""

    def __init__(self, server: viser.ViserServer, task: Task, visited: Array | None = None) -> None:
        self.notes: list[str] = []  # of what cannot be drawn
        self._server = server
        self._model = model = task.model
        self._overlay = Overlay(task)
        self._view = stage(task)
        self._room = _room(task)
        self._planned: tuple[Policy, Array] | None = None
        server.gui.configure_theme(show_logo=False, show_share_button=False)
        scene = server.scene
        self._root = scene.add_frame("/rig", False)
        # Numbered, since a link's name may hold a slash.
        self._links = {
            link: scene.add_frame(f"/rig/link{i}", False) for i, link in enumerate(model.link_names)
        }
        self._outlines: list[tuple[str, Array]] = []  # the corners of each shape, in its link
        for shape in shapes(model, meshes=True):
            self._add_shape(shape)
        drawn = {part_of(model, link) for link, _ in self._outlines}
        for shape in shapes(model):
            if part_of(model, shape.link) not in drawn:
                self._add_shape(shape)
        size = self._view.size
        self._lines = {
            name: scene.add_line_segments(
                f"/rig/{name}", np.zeros((1, 2, 3)), np.array(COLORS[name]), thickness=width * size
            )
            for name, width in WIDTHS.items()
        }
        self._floor = Floor(scene, size) if model.tree.axle else None
        points = self._roamed(task) if self._floor else self._reached(task, visited)
        self.aspect = self._aim_camera(points)  # any picture at least this wide shows all of it
        if not self._floor:
            below = np.append(self._view.centre[:2], points[:, 2].min())
            add_grid(scene, "/rig/floor", size, 1.2 * size, below)

    def show(self, frame: Frame) -> None:
        t, q, command, settings, _, pushes, pose, _ = frame
        task = settings.task
        overlay = self._overlay
        lasting = max(task.plant.push_duration, PUSH_SHOWN)
        acting = [push for push in pushes if 0 <= t - push.time < lasting]
        lines = {
            "target": self._target(frame),
            "limits": overlay.limits(task, q),
            "plan": self._plan(frame),
            "effort": self._with_heads(overlay.effort(task, q, command)),
            "push": self._with_heads(overlay.pushes(acting, q)),
        }
        with self._server.atomic():
            if self._floor:
                _place(self._root, self._floor.carry(pose))
            else:
                inside, really = tip_path(self._model, np.array([self._room.clip(q), q]))
                self._root.position = inside - really
            for link, placed in self._model.link_poses(q).items():
                _place(self._links[link], placed)
            for name, segments in lines.items():
                self._lines[name].visible = bool(len(segments))
                if len(segments):
                    self._lines[name].points = segments.astype(np.float32)

    def _target(self, frame: Frame) -> Array:
        target = frame.settings.target.state_at(frame.time)[: len(frame.position)]
        if not self._floor:
            return stick_figure(self._model, target)
        return (
            NO_LINES
            if frame.policy is None
            else self._overlay.place(frame.policy, frame.time, target)
        )

    def _plan(self, frame: Frame) -> Array:
        t, policy = frame.time, frame.policy
        if policy is None:
            return NO_LINES
        if self._floor:
            return self._overlay.way_ahead(policy, t, frame.driven)
        if self._planned is None or self._planned[0] is not policy:
            self._planned = policy, self._overlay.plan(policy)
        return self._planned[1][policy.times[1:] > t]

    def _with_heads(self, arrows: Array) -> Array:
        arrows = arrows[np.linalg.norm(arrows[:, 1] - arrows[:, 0], axis=1) > self._view.size / 300]
        tail, tip = arrows[:, 0], arrows[:, 1]
        length = np.linalg.norm(tip - tail, axis=1, keepdims=True)
        back = (tail - tip) * np.minimum(self._view.size / 35 / length, 0.7)
        across = 0.6 * np.cross(back, self._view.toward)
        barbs = [np.stack([tip, tip + back + side * across], axis=1) for side in (-1, 1)]
        return np.concatenate([arrows, *barbs])

    def _add_shape(self, shape: Shape) -> None:
        scene = self._server.scene
        name = f"{self._links[shape.link].name}/shape{len(self._outlines)}"
        look: dict[str, Any] = {"color": shape.rgba[:3], **_placement(shape.pose)}
        width, _, height = shape.size
        corners = CORNERS * shape.size
        if shape.kind not in SHAPES:
            if (mesh := self._read_mesh(shape.kind)) is None:
                return
            scene.add_mesh_simple(
                name, mesh.vertices * shape.size, mesh.faces, flat_shading=True, **look
            )
            corners = (mesh.bounds.mean(axis=0) + CORNERS * mesh.extents) * shape.size
        elif shape.kind == "box":
            scene.add_box(name, dimensions=shape.size, **look)
        elif shape.kind == "cylinder":
            scene.add_cylinder(name, radius=width / 2, height=height, **look)
        else:
            scene.add_icosphere(name, radius=width / 2, **look)
        self._outlines.append((shape.link, _moved(shape.pose, corners)))

    def _read_mesh(self, path: str) -> trimesh.Trimesh | None:
        try:
            mesh = trimesh.load_mesh(path)
            if len(mesh.faces):
                return mesh
            cause = "it has no faces"
        except Exception as error:  # each format's loader has its own
            cause = str(error)
        self.notes.append(f"The mesh {Path(path).name} is not drawn: {cause:.200}")
        return None

    def _reached(self, task: Task, visited: Array | None) -> Array:
        """[k, 3] where the shapes go. A base that is far larger than the rig may be cut off."""
        poses = sampled_poses(*travel(task))
        if visited is not None:
            poses = np.vstack([poses, self._room.clip(visited)])
        points = [stick_figure(self._model, q).reshape(-1, 3) for q in poses]
        for placed in map(self._model.link_poses, poses):
            points += (_moved(placed[link], corners) for link, corners in self._outlines)
        every = np.concatenate(points)
        return every[np.linalg.norm(every - self._view.centre, axis=1) < 1.5 * self._view.size]

    def _roamed(self, task: Task) -> Array:
        """[k, 3] where a two-wheeler goes in the picture, standing or lying."""
        placed = self._model.link_poses(task.column("target_position"))
        corners = np.concatenate([_moved(placed[link], each) for link, each in self._outlines])
        leash, height = LEASH * self._view.size, corners[:, 2].max()
        width = np.hypot(*corners[:, :2].T).max()
        rings = (leash + max(width, 0.8 * height), 0.0), (leash + width / 2, height)
        turns = np.linspace(0, math.tau, 24)
        return np.array([[r * np.cos(a), r * np.sin(a), z] for r, z in rings for a in turns])

    def _aim_camera(self, points: Array) -> float:
        axes = self._view.axes
        seen = points @ axes
        middle = (seen.min(axis=0) + seen.max(axis=0)) / 2
        right, up, near = (seen - middle).T
        aspect = float(np.clip(np.ptp(right) / max(np.ptp(up), 1e-9), 1.0, 2.0))
        spread = 1.08 * np.maximum(abs(up), abs(right) / aspect)
        distance = (near + spread / math.tan(FIELD_OF_VIEW / 2)).max()
        camera = self._server.initial_camera
        camera.fov = FIELD_OF_VIEW
        camera.position = axes @ middle + distance * self._view.toward
        camera.look_at = axes @ middle
        return aspect


def _room(task: Task) -> Bounds:
    """[n] each: the positions that stay in the picture while it stands still."""
    lower, upper = travel(task)
    spare = np.where([j.slides for j in task.model.tree.joints], OVERRUN * (upper - lower), np.inf)
    return Bounds(lower - spare, upper + spare)


def _moved(pose: Array, points: Array) -> Array:
    return points @ pose[:3, :3].T + pose[:3, 3]


def _place(frame: viser.FrameHandle, pose: Array) -> None:
    frame.wxyz, frame.position = _placement(pose).values()


def _placement(pose: Array) -> dict[str, Any]:
    return {"wxyz": SO3.from_matrix(pose[:3, :3]).wxyz, "position": pose[:3, 3]}
