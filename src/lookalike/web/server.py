"""Listening on a port until the user stops it."""

import secrets
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass

import uvicorn
from threadpoolctl import threadpool_limits

from lookalike.collection import Collection
from lookalike.errors import LookalikeError
from lookalike.web.app import create_app
from lookalike.web.browser import opening
from lookalike.web.guard import is_loopback
from lookalike.web.served import Served

USUAL_PORT = 8765
# Requests that are under way get this long to finish when the server stops.
GRACE_SECONDS = 2


@dataclass(frozen=True)
class Address:
    origin: str
    token: str

    @property
    def page(self) -> str:
        return f"{self.origin}/?token={self.token}"


def serve(
    collection: Collection,
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    browser: bool = True,
    update: bool = True,
    announce: Callable[[str], None] = lambda _: None,
) -> None:
    """Serve until Ctrl-C. Without a ``port``, take the usual one, or any that is free."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        running(collection, host=host, port=port, update=update) as address,
    ):
        announce(f"Lookalike is at {address.page}")
        if not is_loopback(host):
            announce("Other machines can reach it, and the connection is not encrypted.")
        announce("Press Ctrl-C to stop.")
        with opening(address.page) if browser else nullcontext():
            while True:
                time.sleep(60)


@contextmanager
def running(
    collection: Collection, *, host: str = "127.0.0.1", port: int | None = 0, update: bool = True
) -> Iterator[Address]:
    """Serve from another thread for as long as the block lasts."""
    token = secrets.token_urlsafe(24)
    with (
        _listen(host, port) as listener,
        closing(Served(collection)) as served,
        # BLAS's threads wait for each other by spinning. Beside other requests and the indexing
        # workers, that costs far more than a lone search gains from them.
        threadpool_limits(1, "blas"),
    ):
        config = uvicorn.Config(
            create_app(served, token=token, host=host),
            log_level="error",
            access_log=False,  # Addresses carry the token.
            ws="none",
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        if update:
            served.indexer.start()
        thread.start()
        try:
            yield Address(_origin(listener), token)
        finally:
            served.stopping.set()
            server.should_exit = True
            thread.join()


def _listen(host: str, port: int | None) -> socket.socket:
    if port is None:
        with suppress(LookalikeError):
            return _listen(host, USUAL_PORT)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port or 0), family=family)
    except OSError as error:
        raise LookalikeError(
            f"Cannot listen on {host}, port {port or 0}: {error.strerror}. "
            "Choose another --host or --port."
        ) from error
    # Otherwise a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _origin(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
