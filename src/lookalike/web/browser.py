"""Opening the page in the user's browser.

Anyone on the machine can read a command line, so the browser is not given the page's address, which
holds the token. It is given one that leads there for this user alone.
"""

import html
import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from tempfile import TemporaryDirectory

SOCKETS = Path("/proc/net/tcp")
"""Linux's table of IPv4 sockets, with the user who owns each."""
ESTABLISHED = "01"
# How long Ctrl-C may wait for the redirecting server. Less wakes it more often.
STOP_SECONDS = 0.2


@contextmanager
def opening(page: str) -> Iterator[None]:
    """The browser can reach the page for as long as the block lasts."""
    redirect = redirect_by_port if os.access(SOCKETS, os.R_OK) else redirect_by_file
    with redirect(page) as address:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        yield


@contextmanager
def redirect_by_file(page: str) -> Iterator[str]:
    with TemporaryDirectory(prefix="lookalike-", ignore_cleanup_errors=True) as private:
        file = Path(private, "open.html")
        file.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(page)}">')
        yield file.as_uri()


@contextmanager
def redirect_by_port(page: str) -> Iterator[str]:
    """A browser from Snap or Flatpak sees neither the temporary folder nor hidden ones.

    Other users are told apart by their sockets. The secret path keeps out web sites, whose requests
    come from this user's browser.
    """
    secret = "/" + secrets.token_urlsafe(16)

    class Redirect(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path == secret and _is_own(self.connection):
                self.send_response(HTTPStatus.SEE_OTHER)
                self.send_header("Location", page)
                self.end_headers()
            else:
                self.send_error(
                    HTTPStatus.FORBIDDEN, "Open the address that lookalike serve printed"
                )

        def log_message(self, *_: object) -> None:
            """The terminal is for the address."""

    with ThreadingTCPServer(("127.0.0.1", 0), Redirect) as server:
        server.daemon_threads = True  # Browsers hold idle connections open.
        threading.Thread(target=server.serve_forever, args=[STOP_SECONDS], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}{secret}"
        finally:
            server.shutdown()


def _is_own(connection: socket.socket) -> bool:
    """Whether this user owns the other end of a connection within the machine."""
    ends = [
        f"{int.from_bytes(socket.inet_aton(host), sys.byteorder):08X}:{port:04X}"
        for host, port in (connection.getpeername(), connection.getsockname())
    ]
    rows = map(str.split, SOCKETS.read_text().splitlines())
    return any(row[1:4] == [*ends, ESTABLISHED] and int(row[7]) == os.geteuid() for row in rows)
