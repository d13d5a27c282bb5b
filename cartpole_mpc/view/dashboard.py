"""The browser page, on viser. It knows nothing of ROS: state comes in, and requests go out."""

import math
from collections import deque
from contextlib import redirect_stdout
from html import escape
from queue import SimpleQueue
from typing import Any

import numpy as np
import trimesh
import viser
from viser.transforms import SO3

from cartpole_mpc.console import log
from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array
from cartpole_mpc.model.shapes import Shape, shapes
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.stage import stage, travel
from cartpole_mpc.task.task import Task
from cartpole_mpc.view.joints import aimed_joints
from cartpole_mpc.view.overlay import COLORS, Overlay

HISTORY = 200  # points in a live plot
WEIGHTS = ("position_weight", "velocity_weight", "effort_weight")
_LINES = ("#2168bf", "#f2801f", "#33a666", "#8c4dd9")
_LEVEL_COLORS = ("#16794a", "#b06a00", "#b3261e", "#b3261e")


class Dashboard:
    """viser calls back on its own threads, so the user's wishes are queued in `requests`:

    ("target", joint, position), ("tune", key, value), ("push",) and ("reset",).
    """

    def __init__(self, task: Task) -> None:
        self.requests: SimpleQueue[tuple[Any, ...]] = SimpleQueue()
        self._task = task
        self._rig = Rig.from_task(task)
        self._aimed = aimed_joints(task, self._rig)
        self._overlay = Overlay(task)
        self._history: deque[list[float]] = deque(maxlen=HISTORY)
        port = task.values["dashboard.port"]
        with redirect_stdout(None):  # its banner
            self._server = viser.ViserServer("127.0.0.1", port, label="cartpole_mpc", verbose=False)
        self.address = f"http://127.0.0.1:{self._server.get_port()}"
        self._build_scene()
        self._build_panel()

    @property
    def watched(self) -> bool:
        return bool(self._server.get_clients())

    def close(self) -> None:
        with redirect_stdout(None):
            self._server.stop()

    def show_mode(self, level: int, text: str) -> None:
        color = _LEVEL_COLORS[min(level, 3)]
        self._mode.content = (
            f'<p style="margin:0 12px 8px;font-weight:600;color:{color}">{escape(text)}</p>'
        )

    def show_settings(self, settings: Settings) -> None:
        """Move the sliders to what is in force, whoever changed it."""
        self._task = settings.task
        for i, slider in self._targets.items():
            position = settings.target.states[-1, i].clip(slider.min, slider.max)
            slider.value = round(float(position), 3)
        for key, slider in self._weights.items():
            exponent = math.log10(max(settings.task.values[key], 1e-15))
            slider.value = round(min(max(exponent, slider.min), slider.max), 2)

    def show(self, t: float, q: Array, effort: Array, goal: Array, policy: Policy | None) -> None:
        task, overlay = self._task, self._overlay
        lines = {"target": overlay.target(goal), "limits": overlay.limits(task, q)}
        lines["plan"] = np.zeros((0, 2, 3)) if policy is None else overlay.plan(policy)
        lines["effort"] = overlay.effort(task, q, effort)
        if self._history and t < self._history[-1][0]:
            self._history.clear()
        positions = (goal + self._rig.difference(q, goal))[self._aimed]
        self._history.append([t, *positions, *effort])
        times, *series = np.array(self._history).T
        with self._server.atomic():
            for link, pose in task.model.link_poses(q).items():
                self._links[link].wxyz, self._links[link].position = _placement(pose).values()
            for name, segments in lines.items():
                self._lines[name].visible = bool(len(segments))
                if len(segments):
                    self._lines[name].points = segments.astype(np.float32)
            since = times - times[-1]
            self._plots[0].data = (since, *series[: len(positions)])
            self._plots[1].data = (since, *series[len(positions) :])

    def _build_scene(self) -> None:
        scene, view, model = self._server.scene, stage(self._task), self._task.model
        self._server.initial_camera.position = view.centre + view.size * view.toward
        self._server.initial_camera.look_at = view.centre
        cell = 10 ** round(math.log10(view.size / 10))
        floor = (*view.centre[:2], view.low[2])
        scene.add_grid(
            "/floor",
            2 * view.size,
            2 * view.size,
            position=floor,
            cell_size=cell,
            section_size=5 * cell,
            cell_color=(225, 225, 225),
            section_color=(190, 190, 190),
        )
        # Numbered, since a link's name may hold a slash.
        self._links = {
            link: scene.add_frame(f"/link{i}", False) for i, link in enumerate(model.link_names)
        }
        for i, shape in enumerate(shapes(model, meshes=True)):
            self._add_shape(f"{self._links[shape.link].name}/shape{i}", shape)
        widths = {"plan": 0.003, "target": 0.004, "limits": 0.007, "effort": 0.014}
        self._lines = {
            name: scene.add_line_segments(
                f"/{name}", np.zeros((1, 2, 3)), np.array(COLORS[name]), thickness=width * view.size
            )
            for name, width in widths.items()
        }

    def _add_shape(self, name: str, shape: Shape) -> None:
        scene, (width, _, height) = self._server.scene, shape.size
        look: dict[str, Any] = {"color": shape.rgba[:3], **_placement(shape.pose)}
        if shape.kind == "box":
            scene.add_box(name, dimensions=shape.size, **look)
        elif shape.kind == "cylinder":
            scene.add_cylinder(name, radius=width / 2, height=height, **look)
        elif shape.kind == "sphere":
            scene.add_icosphere(name, radius=width / 2, **look)
        else:
            try:
                mesh = trimesh.load_mesh(shape.kind)
                scene.add_mesh_simple(name, mesh.vertices * shape.size, mesh.faces, **look)
            except Exception as error:  # each format's loader has its own
                log.warning("mesh %s is not drawn: %s", shape.kind, error)

    def _build_panel(self) -> None:
        gui, task = self._server.gui, self._task
        gui.configure_theme(
            control_layout="fixed", control_width="large", show_logo=False, show_share_button=False
        )
        self._mode = gui.add_html("")
        self.show_mode(1, "waiting for the MRT")
        self._targets: dict[int, Any] = {}
        position_units = ["rad" if angle else "m" for angle in self._rig.angles]
        for i, (joint, low, high) in enumerate(zip(task.joints, *travel(task), strict=True)):
            if i not in self._aimed:
                continue
            if not self._rig.scales.swinging[i] or (
                joint in task.actuated and len(task.joints) == 1
            ):
                start = float(np.clip(task.joints[joint].target_position, low, high))
                ends = math.floor(low * 1e3) / 1e3, math.ceil(high * 1e3) / 1e3
                slider = gui.add_slider(
                    f"{joint} target ({position_units[i]})", *ends, 0.001, start
                )
                self._on(slider.on_update, lambda value, joint=joint: ("target", joint, value))
                self._targets[i] = slider
        simulated = task.plant.backend != "external"
        self._on(gui.add_button("Push", disabled=not simulated).on_click, lambda _: ("push",))
        self._on(gui.add_button("Reset", color="gray").on_click, lambda _: ("reset",))
        reach = np.abs(travel(task)).max()
        usual = self._rig.gross(2 * self._rig.command_scale)
        strength = np.minimum(usual, self._rig.command_limits.upper).max()
        units = dict(zip(task.actuated, self._rig.units, strict=True))
        commands = [f"{joint} ({unit})" for joint, unit in units.items()]
        positions = [f"{task.model.joint_names[i]} ({position_units[i]})" for i in self._aimed]
        self._plots = [
            self._add_plot("Position", positions, reach),
            self._add_plot("Command", commands, strength),
        ]
        self._weights: dict[str, Any] = {}
        with gui.add_folder("Weights, as powers of ten"):
            for key in (f"joints.{joint}.{leaf}" for joint in task.joints for leaf in WEIGHTS):
                if key in task.values:
                    middle = round(math.log10(task.values[key] or 1e-3), 2)
                    label = key.removeprefix("joints.").removesuffix("_weight").replace(".", " ")
                    joint = key.removeprefix("joints.").rpartition(".")[0]
                    if key.endswith("effort_weight"):
                        label = f"{joint} command ({units[joint]})"
                    ends = math.floor(middle) - 2, math.ceil(middle) + 2
                    slider = gui.add_slider(label, *ends, 0.01, middle)
                    self._on(slider.on_update, lambda value, key=key: ("tune", key, 10.0**value))
                    self._weights[key] = slider

    def _add_plot(self, title: str, names: list[str], reach: float) -> Any:
        series: Any = [{"label": "s"}]
        series += [
            {"label": name, "stroke": _LINES[i % len(_LINES)], "width": 2}
            for i, name in enumerate(names)
        ]
        scales: Any = {
            "x": {"time": False},
            "y": {"auto": False, "range": (-1.1 * reach, 1.1 * reach)},
        }
        data = tuple(np.zeros(1) for _ in series)
        return self._server.gui.add_uplot(
            data, tuple(series), title=title, scales=scales, aspect=2.2
        )

    def _on(self, register: Any, request: Any) -> None:
        async def queue(event: Any) -> None:  # async callbacks keep their order
            if event.client is not None:  # a person, and not show_settings
                self.requests.put(request(event.target.value))

        register(queue)


def _placement(pose: Array) -> dict[str, Any]:
    return {"wxyz": SO3.from_matrix(pose[:3, :3]).wxyz, "position": pose[:3, 3]}
