"""viser's server on loopback, for our own pages only, and with a page and a socket of ours on it.

viser takes a WebSocket from any origin, and has no hook for requests. So while it starts, the
function that it serves with is wrapped.
"""

import logging
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

import rich
import viser
from websockets.asyncio import server as websockets
from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from cartpole_mpc.errors import RunError

LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # any port, for an SSH tunnel
STARTING = '<!doctype html><meta http-equiv="refresh" content="1"><p>Starting.'
Talk = Callable[[ServerConnection], Awaitable[None]]


class Server:
    """`page` is at /, and viser's own at /scene. `talk` has the socket /panel."""

    def __init__(self, port: int, talk: Talk | None = None) -> None:
        self.page = STARTING  # the port opens before the page can be made
        self._talk = talk
        self._wrapped = False
        logging.getLogger("websockets").setLevel(logging.CRITICAL)  # it logs each refusal
        vars(websockets)["serve"] = self._serve
        try:
            with _quiet():
                self.viser = viser.ViserServer("127.0.0.1", port, verbose=False)
        finally:
            vars(websockets)["serve"] = serve
        if not self._wrapped:
            self.close()
            raise RunError(f"viser {viser.__version__} cannot be closed to other sites; use 1.1")

    def close(self) -> None:
        with _quiet():
            self.viser.stop()

    def _serve(self, handler: Talk, *address: Any, process_request: Any, **options: Any) -> Any:
        self._wrapped = True

        async def route(connection: ServerConnection) -> None:
            ours = connection.request is not None and connection.request.path == "/panel"
            await (self._talk if self._talk and ours else handler)(connection)

        def answer(connection: ServerConnection, request: Request) -> Response | None:
            if not _is_ours(request):
                return connection.respond(HTTPStatus.FORBIDDEN, "Open it at 127.0.0.1.\n")
            if "Upgrade" in request.headers:
                return None
            path = request.path.partition("?")[0]
            if path == "/":
                return _html(connection, self.page)
            theirs = Request(path.replace("/scene", "/"), request.headers)
            return process_request(connection, theirs)

        return serve(route, *address, process_request=answer, **options)


@contextmanager
def _quiet() -> Iterator[None]:
    """viser prints its banners with rich, which in a notebook does not use standard output."""
    console = rich.get_console()
    was_quiet, console.quiet = console.quiet, True
    try:
        yield
    finally:
        console.quiet = was_quiet


def _is_ours(request: Request) -> bool:
    """Another site's page sends its own origin, or with DNS rebinding its own host."""
    hosts = request.headers.get_all("Host")
    origins = request.headers.get_all("Origin")
    if len(hosts) != 1 or not LOOPBACK.fullmatch(hosts[0].lower()):
        return False
    return origins == [f"http://{hosts[0]}"] or not (origins or "Upgrade" in request.headers)


def _html(connection: ServerConnection, page: str) -> Response:
    response = connection.respond(HTTPStatus.OK, page)
    del response.headers["Content-Type"]
    response.headers["Content-Type"] = "text/html; charset=utf-8"
    response.headers["X-Frame-Options"] = "DENY"  # or another site could lure a click onto it
    return response
