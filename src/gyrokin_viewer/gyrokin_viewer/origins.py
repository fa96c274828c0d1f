"""Keeps other web sites off the server.

A browser lets any page open a WebSocket to any address, 127.0.0.1 included, and only tells the
server whose page it is. viser does not look, so any site could move the chain's goal.
"""

import contextlib
import http
import ipaddress
import threading
from collections.abc import Iterator
from typing import Any

from gyrokin_core.optional import require


def is_own_request(listening_on: str, host: str, origin: str | None) -> bool:
    """Whether a request with these Host and Origin headers can be from the server's own page."""
    if origin is not None and origin.partition("://")[2] != host:
        return False
    # A site can also point its own name at 127.0.0.1, and then the two headers agree.
    name = host if host.endswith("]") else host.rpartition(":")[0] or host
    return name == listening_on or is_loopback(name) or not is_loopback(listening_on)


def is_loopback(name: str) -> bool:
    """Whether only this machine can reach a host of this name."""
    try:
        return ipaddress.ip_address(name.strip("[]")).is_loopback
    except ValueError:
        return name == "localhost"


@contextlib.contextmanager
def checking_origins(listening_on: str) -> Iterator[threading.Event]:
    """Make a viser server that starts within this block refuse other sites' requests.

    viser has no such option, and shows no request's headers, so the function of websockets that it
    starts its server with is wrapped. The event is set once viser has called the wrapper.
    """
    checked = threading.Event()
    library: Any = require("websockets.asyncio.server", "the browser view")
    serve = library.serve

    def serve_checked(*arguments: Any, process_request: Any, **options: Any) -> Any:
        def check(connection: Any, request: Any) -> Any:
            headers = request.headers
            if is_own_request(listening_on, headers.get("Host", ""), headers.get("Origin")):
                return process_request(connection, request)
            return connection.respond(http.HTTPStatus.FORBIDDEN, "Not this viewer's own page.\n")

        checked.set()
        return serve(*arguments, process_request=check, **options)

    library.serve = serve_checked
    try:
        yield checked
    finally:
        library.serve = serve
