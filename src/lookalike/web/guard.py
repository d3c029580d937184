"""What a request must show before it reaches the API, and what every reply tells the browser.

There are no cookies, because a browser sends them to every port of a host.
"""

import secrets
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lookalike.web.replies import problem
from lookalike.web.uploads import MAX_UPLOAD_BYTES

MAX_JSON_BYTES = 1_000_000
TAKE_LARGE_BODIES = "/api/uploads", "/api/export", "/api/dedupe"
PAGE = Path(__file__).with_name("page")
PUBLIC = "/page/"
"""The page's scripts and styles. They are the same for everyone."""
HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
]


class Guard:
    def __init__(self, app: ASGIApp, *, token: str, host: str) -> None:
        self._app, self._token = app, token.encode()
        self._is_local = is_loopback(host)
        self._own_names = {host.lower(), socket.gethostname().lower()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = [*message["headers"], *HEADERS]
                if not any(name == b"cache-control" for name, _ in headers):
                    headers.append((b"cache-control", b"no-store"))
                message = {**message, "headers": headers}
            await send(message)

        refusal = self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "")
        if not self._is_own(host):
            return problem(403, "This server has another name. Use the address that it printed.")
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return problem(403, "Other sites may not use this server.")
        if not path.startswith(PUBLIC) and not self._has_token(request):
            challenge = {"www-authenticate": "Bearer"}
            if path == "/":  # The page is public too, and asks for the new address.
                return FileResponse(PAGE / "index.html", 401, challenge)
            return problem(
                401,
                "The token is missing or out of date. Open the address that lookalike serve "
                "printed, or send its token as Authorization: Bearer TOKEN.",
                challenge,
            )
        if "transfer-encoding" in headers:
            return problem(411, "Send the body with a Content-Length.")
        limit = MAX_UPLOAD_BYTES if path in TAKE_LARGE_BODIES else MAX_JSON_BYTES
        if int(headers.get("content-length", 0)) > limit:
            return problem(413, f"The limit is {limit // 10**6} MB. Send something smaller.")
        return None

    def _is_own(self, host: str) -> bool:
        """A site can point its own name at this machine, but it cannot take a number for a name."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        is_exposed = not self._is_local and (name in self._own_names or bool(_number(name)))
        return is_loopback(name) or is_exposed

    def _has_token(self, request: Request) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer if scheme.lower() == "bearer" else request.query_params.get("token", "")
        return secrets.compare_digest(given.encode(), self._token)


def is_loopback(host: str) -> bool:
    number = _number(host)
    return number.is_loopback if number else host == "localhost"


def _number(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None
