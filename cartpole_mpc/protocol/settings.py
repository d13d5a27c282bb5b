"""Settings as the JSON on `mpc_settings`.

The MPC and the MRT each keep a copy and pass it to the other, so either can restart without losing
it. The higher revision wins.
"""

import json
from dataclasses import replace
from typing import Annotated, Any

import msgspec

from cartpole_mpc.control.settings import Settings
from cartpole_mpc.control.target import Target
from cartpole_mpc.errors import InputError
from cartpole_mpc.model.memo import per_object
from cartpole_mpc.protocol.fields import from_json
from cartpole_mpc.protocol.wire import checksum


class _Waypoints(msgspec.Struct):
    times: list[float]
    states: list[list[float]]
    events: tuple[float, ...] = ()


class _Sent(msgspec.Struct):
    robot: int
    revision: Annotated[int, msgspec.Meta(ge=0, lt=2**50)]
    changes: dict[str, Any]
    target: _Waypoints


@per_object  # it is sent again and again, and a long target takes a tenth of a second
def encode(settings: Settings) -> str:
    target = {key: getattr(settings.target, key).tolist() for key in ("times", "states", "events")}
    head = {"robot": checksum(settings.base), "revision": settings.revision}
    return json.dumps(head | {"changes": settings.changes, "target": target})


class Decoder:
    """Applies another node's copies to our base task. Nearly every text repeats the one before."""

    def __init__(self, check_robot: bool = True) -> None:
        self._check_robot = check_robot
        self._last: tuple[str, Settings] | None = None

    def __call__(self, ours: Settings, text: str) -> Settings:
        if self._last is None or text != self._last[0]:
            self._last = text, self._applied(ours, from_json(text, _Sent))
        return self._last[1]

    def _applied(self, ours: Settings, sent: _Sent) -> Settings:
        if self._check_robot and sent.robot != checksum(ours.base):
            raise InputError("it is for another robot")
        task = ours.task if sent.changes == ours.changes else ours.base.tuned(sent.changes)
        aimed = ours.following(Target(**msgspec.structs.asdict(sent.target)))
        return replace(aimed, task=task, changes=sent.changes, revision=sent.revision)
