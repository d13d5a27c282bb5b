"""Calling services without waiting, and without rclpy's executor."""

from collections.abc import Callable
from time import monotonic
from typing import Any, NamedTuple

from rclpy.node import Node

TIMEOUT = 3.0  # s


class _Call(NamedTuple):
    on_answer: Callable[[Any], None]
    deadline: float


class Caller:
    """Each call's `on_answer` gets the response during a later `poll`, or None if none came."""

    def __init__(self, node: Node, kind: Any, name: str, timeout: float = TIMEOUT) -> None:
        self._timeout = timeout
        self._client = node.create_client(kind, name)
        self._open: dict[int, _Call] = {}

    def call(self, request: Any, on_answer: Callable[[Any], None]) -> None:
        if not self._client.service_is_ready():
            return on_answer(None)
        number = self._client.handle.send_request(request)
        self._open[number] = _Call(on_answer, monotonic() + self._timeout)

    def poll(self) -> None:
        while self._open:
            header, response = self._client.handle.take_response(self._client.srv_type.Response)
            if header is None:
                break
            if call := self._open.pop(header.request_id.sequence_number, None):
                call.on_answer(response)
        for number, call in list(self._open.items()):
            if monotonic() > call.deadline:
                self._open.pop(number).on_answer(None)
