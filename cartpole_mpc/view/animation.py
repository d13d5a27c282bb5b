"""A run as a GIF, painted back to front with no OpenGL."""

import io
import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cartpole_mpc.analysis.playback import Run
from cartpole_mpc.errors import Array
from cartpole_mpc.model.shapes import Shape, shapes
from cartpole_mpc.task.stage import stage, travel
from cartpole_mpc.view.overlay import COLORS, Overlay

WIDTH, HEIGHT, OVERSAMPLING = 480, 320, 2
FRAME_RATE, MAX_FRAMES = 20, 300  # a longer run is sped up


def animation(run: Run) -> bytes:
    task, states = run.settings.task, np.array(run.states)
    n, (start, end) = len(task.joints), states[[0, -1], 0]
    efforts = np.array(run.efforts or [[start] + [0.0] * len(task.actuated)])
    painter, overlay, frames = _Painter(run), Overlay(task), []
    for t in np.linspace(start, end, min(math.ceil((end - start) * FRAME_RATE) + 1, MAX_FRAMES)):
        row, effort = (
            rows[max(rows[:, 0].searchsorted(t, "right") - 1, 0), 1:] for rows in (states, efforts)
        )
        q = row[:n]
        lines = {"target": overlay.target(row[-n:]), "limits": overlay.limits(task, q)}
        if plans := [plan for plan in run.plans if plan.times[0] <= t]:
            lines["plan"] = overlay.plan(plans[-1])
        frames.append(
            painter.frame(q, lines, overlay.effort(task, q, effort), f"{t - start:4.1f} s")
        )
    palette = _palette(frames[len(frames) // 5])
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    gif = io.BytesIO()
    first.save(gif, "GIF", save_all=True, append_images=rest, duration=1000 // FRAME_RATE, loop=0)
    return gif.getvalue()


def _palette(frame: Image.Image) -> Image.Image:
    """One for all frames, so that only what moves is stored. This frame may lack some overlays."""
    colors = frame.quantize(96).getpalette() or []
    colors += [part for rgb in COLORS.values() for part in _color(rgb)]
    palette = Image.new("P", (1, 1))
    palette.putpalette(colors)
    return palette


class _Painter:
    def __init__(self, run: Run) -> None:
        self._model, view = run.settings.task.model, stage(run.settings.task)
        self._axes, self._centre = view.axes, view.centre
        span = abs(self._axes.T[:2]) @ (view.high - view.low)
        self._scale = OVERSAMPLING * 1.05 * min(WIDTH / span[0], HEIGHT / span[1])
        self._faces = [(shape, _faces(shape, 3 * view.size)) for shape in shapes(self._model)]
        self._font = ImageFont.load_default(16 * OVERSAMPLING)
        positions = run.positions()
        on_stage = travel(run.settings.task).clip(positions)  # a runaway cart is not followed
        self._make_room(np.where(run.settings.rig.angles, positions, on_stage))

    def _make_room(self, positions: Array) -> None:
        """The stage is sized for stick figures, and a wheel reaches beyond those."""
        links = self._model.tree.links
        corners = [
            (shape, np.concatenate(faces))
            for shape, faces in self._faces
            if links[shape.link].joint >= 0
        ]
        for q in positions[:: len(positions) // 100 + 1]:
            poses = self._model.link_poses(q)
            for shape, points in corners:
                pose = poses[shape.link] @ shape.pose
                seen = (points @ pose[:3, :3].T + pose[:3, 3] - self._centre) @ self._axes[:, :2]
                needed = (abs(seen) / [WIDTH, HEIGHT]).max() * 2 / OVERSAMPLING
                self._scale = min(self._scale, 0.96 / needed)

    def frame(self, q: Array, lines: dict[str, Array], arrows: Array, caption: str) -> Image.Image:
        image = Image.new("RGB", (WIDTH * OVERSAMPLING, HEIGHT * OVERSAMPLING), "white")
        draw = ImageDraw.Draw(image)
        for name, segments in lines.items():
            for segment in segments:
                draw.line(self._pixels(segment), _color(COLORS[name]), 3 if name == "plan" else 5)
        for face, color in self._visible(q):
            draw.polygon(self._pixels(face), color)
        for arrow in arrows:
            tail, head = np.array(self._pixels(arrow))
            if (length := np.linalg.norm(head - tail)) > 8:
                along = (head - tail) / length * 16
                across = np.array([-along[1], along[0]]) * 0.7
                draw.line([*tail, *head], _color(COLORS["effort"]), 8)
                draw.polygon(
                    [*(head + along), *(head + across), *(head - across)], _color(COLORS["effort"])
                )
        draw.text((24, 16), caption, (70, 70, 70), self._font)
        return image.reduce(OVERSAMPLING)

    def _visible(self, q: Array) -> Iterator[tuple[Array, tuple[int, ...]]]:
        """The faces that look at the viewer. The base is behind; the rest is ordered by depth."""
        poses, toward = self._model.link_poses(q), self._axes[:, 2]
        placed = [(poses[shape.link] @ shape.pose, shape, faces) for shape, faces in self._faces]
        placed.sort(
            key=lambda p: (self._model.tree.links[p[1].link].joint >= 0, p[0][:2, 3] @ toward[:2])
        )
        light = self._axes @ [-0.3, 0.6, 0.74]
        for pose, shape, faces in placed:
            for face in faces:
                corners = face @ pose[:3, :3].T + pose[:3, 3]
                normal = np.cross(corners[1] - corners[0], corners[2] - corners[1])
                if normal @ toward > 0:
                    shade = 0.72 + 0.33 * normal @ light / np.linalg.norm(normal)
                    yield corners, _color(np.multiply(shape.rgba[:3], shade))

    def _pixels(self, points: Array) -> list[tuple[float, float]]:
        seen = ((points - self._centre) @ self._axes[:, :2] * self._scale).clip(-1e5, 1e5)
        return [
            (WIDTH * OVERSAMPLING / 2 + x, HEIGHT * OVERSAMPLING / 2 - y) for x, y in seen.tolist()
        ]


def _faces(shape: Shape, longest: float) -> list[Array]:
    """Each shape is a stack of rings: a box has square ones. Corners go anticlockwise."""
    sides = 4 if shape.kind == "box" else 12
    angles = (np.arange(sides) + 0.5) * math.tau / sides
    levels = [(-1.0, 1.0), (1.0, 1.0)]  # height and radius
    if shape.kind == "sphere":
        levels = [(math.sin(a), math.cos(a)) for a in np.linspace(-1.3, 1.3, 6)]
    outline = np.column_stack([np.cos(angles), np.sin(angles)]) * (
        math.sqrt(2) if sides == 4 else 1
    )
    half = shape.size.clip(max=longest) / 2
    rings = [np.column_stack([outline * radius, np.full(sides, z)]) * half for z, radius in levels]
    walls = [
        np.array([low[i - 1], low[i], high[i], high[i - 1]])
        for low, high in pairwise(rings)
        for i in range(sides)
    ]
    return [rings[0][::-1], rings[-1], *walls]


def _color(rgb: Array | tuple[float, ...]) -> tuple[int, ...]:
    return tuple(min(round(255 * part), 255) for part in rgb)
