"""The server as a process: its socket, its start and its end."""

import errno
import gc
import os
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from types import FrameType
from typing import Any
from urllib.parse import quote

import uvicorn
from msgspec.structs import replace

from seatrial.base import system
from seatrial.base.errors import InputError, SeatrialError
from seatrial.run.plan import Plan
from seatrial.server.app import application
from seatrial.server.guard import is_loopback
from seatrial.server.opening import Opener
from seatrial.server.session import Session
from seatrial.server.settings import Settings

_IDLE_SECONDS = 75
"""Longer than clients keep a connection, so that none is closed under a request."""
_PATIENCE_SECONDS = 2
"""How long requests that are under way may hold up the end."""
_COLLECTIONS_PER_FULL_ONE = 1000
"""A full collection stops every thread, for seconds in a large cluster, and finds next to nothing."""


def serve(plan: Plan, settings: Settings, on_ready: Callable[[str, dict[str, Any]], None]) -> None:
    """Until SIGINT or SIGTERM. `on_ready` is given the link and the state; no connection is taken before."""
    settings = with_token(settings)
    gc.set_threshold(*gc.get_threshold()[:2], _COLLECTIONS_PER_FULL_ONE)
    with ExitStack() as stack:
        listener = stack.enter_context(_bound(settings.host, settings.port))
        opener = stack.enter_context(closing(Opener(plan, settings)))
        session = stack.enter_context(closing(Session(opener)))
        config = uvicorn.Config(
            application(session, settings),
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_IDLE_SECONDS,
        )
        link = _link(listener, settings.token)
        server = _Server(config, session, lambda: on_ready(link, session.state()), stack.close)
        try:
            listener.listen(config.backlog)
        except OSError as error:
            raise _cannot_listen(settings.host, settings.port, error) from None
        server.run([listener])
    gc.freeze()  # Or Python takes a large cluster apart, object by object, before it exits.


def with_token(settings: Settings) -> Settings:
    if settings.token or is_loopback(settings.host):
        return settings
    return replace(settings, token=secrets.token_urlsafe(24))


class _Server(uvicorn.Server):
    def __init__(
        self, config: uvicorn.Config, session: Session, on_ready: Callable[[], None], clean_up: Callable[[], None]
    ) -> None:
        super().__init__(config)
        self._session = session
        self._on_ready = on_ready
        self._clean_up = clean_up

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if not self.should_exit:
            timer = threading.Timer(_PATIENCE_SECONDS, self._abandon)
            timer.daemon = True
            timer.start()
        self._session.closing.set()
        self.should_exit = True

    def _abandon(self) -> None:
        """A thread in the middle of a long instant cannot be interrupted, nor can a client be made to read."""
        if self.server_state.connections or self.server_state.tasks:
            try:
                self._clean_up()
            finally:
                os._exit(0)


def _bound(host: str, port: int) -> socket.socket:
    """Before the run is opened, so that a port in use is told at once."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise InputError(f"{host[:80]!r} is not an address of this machine; give one such as 127.0.0.1") from None
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, system.REUSE_ADDRESS)
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise _cannot_listen(host, port, error) from None
    return listener


def _cannot_listen(host: str, port: int, error: OSError) -> SeatrialError:
    if error.errno == errno.EADDRINUSE:
        return SeatrialError(f"port {port} of {host} is in use; stop what uses it, or choose another with --port")
    return SeatrialError(f"cannot listen on port {port} of {host}: {error.strerror}; see --host and --port")


def _link(listener: socket.socket, token: str) -> str:
    host, port = listener.getsockname()[:2]
    host = "127.0.0.1" if host == "0.0.0.0" else "[::1]" if host == "::" else f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}/" + (f"#token={quote(token, safe='')}" if token else "")
