"""What every request must pass: its Host, its Origin, the token, and the size of its body."""

import hmac
import ipaddress
import socket
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seatrial.server.http_error import HttpError
from seatrial.server.settings import Settings, origin_of

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; font-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def is_loopback(host: str) -> bool:
    address = _address(host)
    return host == "localhost" if address is None else address.is_loopback


class RequestGuard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings
        self._origins = {origin_of(each) for each in settings.cors_allowed_origin_list}
        self._is_open = not is_loopback(settings.host)
        names = (settings.host, *settings.allowed_hosts, *([socket.gethostname()] if self._is_open else []))
        self._hosts = {_name_in(name) for name in names} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def receive_within_limit() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            self._check_size(size)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            self._check(scope, Headers(scope=scope))
        except HttpError as refusal:
            headers = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else {}
            await JSONResponse({"message": str(refusal)}, refusal.status, headers)(scope, receive, send_with_headers)
        else:
            await self._app(scope, receive_within_limit, send_with_headers)

    def _check(self, scope: Scope, headers: Headers) -> None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        name = _name_in(host)
        # A page on another site can point its own name at this address, but cannot make the browser send ours.
        if not (is_loopback(name) or name in self._hosts or (self._is_open and _address(name))):
            raise HttpError(403, f"this server is not called {name[:80]!r}; if it should be, give --allow-host NAME")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}", *self._origins):
            raise HttpError(403, f"the origin {origin[:80]!r} is not allowed; add it to corsAllowedOriginList")
        if scope["path"] != "/" and not scope["path"].startswith("/static/"):
            is_foreign = origin is None and headers.get("sec-fetch-site") in ("cross-site", "same-site")
            if is_foreign and headers.get("sec-fetch-dest") != "document":
                raise HttpError(403, "another site may not embed this API; add it to corsAllowedOriginList")
            if scope["method"] != "OPTIONS":
                self._check_token(headers.get("authorization", ""))
        if (length := headers.get("content-length", "")).isdecimal():
            self._check_size(int(length))

    def _check_token(self, authorization: str) -> None:
        scheme, _, given = authorization.partition(" ")
        token = self._settings.token
        if token and not (scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), token.encode())):
            raise HttpError(401, "send the token that the server printed, as `Authorization: Bearer TOKEN`")

    def _check_size(self, size: int) -> None:
        if size > (limit := self._settings.max_body_bytes):
            raise HttpError(413, f"the body is over {limit:,} bytes; split it, or raise maxBodyBytes")


def _name_in(host: str) -> str:
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
