"""The browser page. It knows nothing of ROS: state comes in, and requests go out.

viser draws only the scene. Its own widgets drop a message that another follows within 50 ms, such
as the last key before Enter, so the controls are plain forms on a socket of ours.
"""

import json
import uuid
from collections.abc import Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NamedTuple

from websockets.asyncio.server import ServerConnection, broadcast
from websockets.exceptions import ConnectionClosed

from cartpole_mpc.analysis.metrics import aimed_joints
from cartpole_mpc.control.goal import FALLEN
from cartpole_mpc.control.laws.scope import Scope
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.model.angles import nearest_turn
from cartpole_mpc.protocol.health import OK, WARN, Health
from cartpole_mpc.view.controls import Pusher, controls_html, in_force, is_rolling
from cartpole_mpc.view.page import STATIC, chart_place, items, page, scene_place
from cartpole_mpc.view.scene import Frame, Scene
from cartpole_mpc.view.server import Server

STYLES = ("first", "second", "third", "fourth")
WARNINGS = ("bad_input", "remarks")  # among the values of the MRT's status
WALL_CLOCK = 1e6  # s: a later stamp counts from some epoch, and not from the start of the run
AT_REST = "0 0"  # the speeds of a drive
LEAST_RANGE = 0.05  # of a natural size: the finest scale of a plot


class Request(NamedTuple):
    action: str  # set, enable, stop, reset, drive, push_left or push_right
    key: str
    text: str
    sender: str  # the element of the page that shows the answer
    connection: ServerConnection


class Dashboard:
    """The server has a thread of its own, so the user's wishes are queued in `requests`."""

    def __init__(self, settings: Settings) -> None:
        self.requests: SimpleQueue[Request] = SimpleQueue()
        self.pusher = Pusher(settings)
        self._connections: set[ServerConnection] = set()
        self._origin = 0.0  # s, of the time axis
        self._initial = settings
        self._keys = list(in_force(settings))
        self._shown: Settings | None = None
        self._values: dict[str, str] = {}
        self._plotted: list[float] | None = None  # the last positions
        self._server = Server(settings.task.values["dashboard.port"], self._talk)
        self.address = f"http://127.0.0.1:{self._server.viser.get_port()}"
        self._scene = Scene(self._server.viser, settings.task)
        charts = _charts(settings)
        body = f"""<style>{(STATIC / "dashboard.css").read_text("utf-8")}</style>
<header><button id="stop" data-action="stop">Stop</button>
<button data-action="enable">Enable</button><div id="mode">Connecting</div>
</header><main class="dashboard"><div><output id="answer"></output><div id="warnings"></div>
<p id="unmeasured" class="note">No measurement has come yet.</p>
{scene_place(self._scene.aspect)}{items(self._scene.notes)}</div>
{controls_html(settings, self.pusher.gentle)}
<div id="plots">{"".join(chart_place(chart["title"], chart["unit"]) for chart in charts)}</div>
</main>"""
        if settings.rig.model.tree.axle:  # a module runs after the page's own script
            body += f'<script type="module">{(STATIC / "driving.js").read_text("utf-8")}</script>'
        self._identity = uuid.uuid4().hex
        data = {"charts": charts, "page": self._identity}
        self._server.page = page("cartpole_mpc", body, "dashboard.js", data)

    @property
    def watched(self) -> bool:
        return bool(self._connections)

    def close(self) -> None:
        self._server.close()

    def show(
        self,
        mrt: Health,
        warnings: list[str],
        scope: Scope,
        settings: Settings | None,
        frame: Frame | None,
        speeds: Sequence[float] = (),
    ) -> None:
        """`settings` are those in force, if they are known, and `frame` is any new measurement.

        `speeds` are a two-wheeler's, ahead and to the left.
        """
        if settings is not self._shown:
            self._shown = settings
            self._values = in_force(settings) if settings else {}
        state: dict[str, Any] = {"page": self._identity, "values": self._values}
        state |= {"status": mrt.values} | _headline(mrt, warnings)
        idle = [key for key in self._keys if not scope.acts(self._initial, key)]
        state |= {"plans": scope.plans, "idle": idle}
        if frame is not None:
            self._scene.show(frame)
            if frame.time - self._origin > WALL_CLOCK or frame.time < self._origin:
                self._origin = frame.time * (frame.time > WALL_CLOCK)
            values = [*self._sample(frame), *speeds]
            state["sample"] = {"time": frame.time - self._origin, "values": values}
        self._send(list(self._connections), state)

    def answer(self, request: Request, text: str, level: int = OK) -> None:
        self._send([request.connection], {"sender": request.sender, "text": text, "level": level})

    def _sample(self, frame: Frame) -> list[float]:
        """The positions, the targets and the commands.

        An angle near its target is in the target's turn. Elsewhere it goes on from the last, as a
        hanging pole is half a turn from the target either way.
        """
        rig = frame.settings.rig
        goal = frame.settings.target.state_at(frame.time)[: rig.n].tolist()
        errors = rig.difference(frame.position, goal)
        sides = zip(errors, goal, self._plotted or goal, strict=True)
        near = [target if abs(error) < FALLEN else last for error, target, last in sides]
        self._plotted = nearest_turn(frame.position.tolist(), near, rig.wraps)
        return [*self._plotted, *goal, *frame.command]

    def _send(self, connections: list[ServerConnection], message: dict[str, Any]) -> None:
        loop = self._server.viser.get_event_loop()
        loop.call_soon_threadsafe(broadcast, connections, json.dumps(message))

    async def _talk(self, connection: ServerConnection) -> None:
        self._connections.add(connection)
        drive: Request | None = None  # its last
        try:
            with suppress(ConnectionClosed, ValueError, AttributeError):  # or it is not our page's
                async for text in connection:
                    sent = json.loads(text)
                    parts = [str(sent.get(name, "")) for name in Request._fields[:-1]]
                    request = Request._make([*parts, connection])
                    drive = request if request.action == "drive" else drive
                    self.requests.put(request)
        finally:
            if drive and drive.text != AT_REST:
                self.requests.put(drive._replace(text=AT_REST))
            self._connections.discard(connection)


def _headline(mrt: Health, warnings: list[str]) -> dict[str, Any]:
    """The header has the mode alone. What the MRT warns of goes with the other warnings."""
    own = [f"{mrt.node}: {words}." for key in WARNINGS if (words := mrt.values.get(key))]
    mode = mrt._replace(values={k: v for k, v in mrt.values.items() if k not in WARNINGS})
    level = max(mrt.level, WARN) if own else mrt.level
    return {"level": level, "mode": mode.sentence, "warnings": own + warnings}


def _charts(settings: Settings) -> list[dict[str, Any]]:
    """One for each unit. A line names its column of a sample."""
    rig = settings.rig
    names = rig.model.joint_names
    charts: dict[str, dict[str, Any]] = {}

    def add(title: str, unit: str, size: float, joint: int, line: dict[str, Any]) -> None:
        line = {"name": names[joint], "style": STYLES[joint % len(STYLES)]} | line
        empty = {"title": title, "unit": unit, "least": LEAST_RANGE * size, "lines": []}
        charts.setdefault(unit, empty)["lines"].append(line)

    if axle := rig.model.tree.axle:  # whose wheels' angles say little
        first = 2 * rig.n + rig.nu
        sizes = abs(axle.rolling) @ rig.scales.velocity
        add("Lean", "rad", rig.scales.position[0], 0, {"column": 0, "wraps": True})
        add("Speed", "m/s", sizes[0], 0, {"column": first, "name": "ahead"})
        add("Turn", "rad/s", sizes[1], 0, {"column": first + 1, "name": "to the left"})
    for i in aimed_joints(settings.task, rig):
        if not is_rolling(rig, i):
            chart = "Position, target dotted", rig.position_units[i], rig.scales.position[i]
            add(*chart, i, {"column": i, "wraps": rig.wraps[i]})
            add(*chart, i, {"column": rig.n + i, "dash": "dot"})
    for k, i in enumerate(rig.driven):
        add("Command", rig.units[k], 4 * rig.command_scale[k], i, {"column": 2 * rig.n + k})
    return list(charts.values())
