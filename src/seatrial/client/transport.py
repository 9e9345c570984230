"""Requests to an API server, on an event loop. `ApiClient` is the synchronous face."""

import re
import ssl
import time
from asyncio import Lock, sleep
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, Self

import aiohttp
import msgspec

from seatrial.base.errors import InputError, SeatrialError
from seatrial.base.limits import OBJECT_SIZE
from seatrial.client.connection import Connection, Credentials, KeyPair, advice_on_name
from seatrial.kube.kinds import KINDS
from seatrial.kube.objects import Obj
from seatrial.sim.ports import UnavailableError

CONNECT_SECONDS = 15
ANSWER_SECONDS = 75
"""An API server gives up on a request after 60 s."""
MAX_ATTEMPTS = 20
"""How often one request is sent while the server asks for it to be sent later."""
MAX_RETRY_AFTER_SECONDS = 60
CUT_RETRIES = 4
"""How often a GET is sent again when its connection is cut. A write may have been made, so it never is."""
CUT_WAIT_SECONDS = 0.5
_MESSAGE_LENGTH = 2000
_RESOURCE_PATH = re.compile(
    r"/(?:api|apis/(?P<group>[^/]+))/[^/]+/(?:namespaces/[^/]+/)?(?P<plural>[^/]+)(?P<name>/.+)?"
)
_KINDS = {(kind.group, kind.plural): name for name, kind in KINDS.items()}
_VERBS = {"GET": "read", "POST": "create", "DELETE": "delete"}


class Request(NamedTuple):
    method: str
    path: str
    params: Mapping[str, Any] | None = None
    body: Any = None
    content_type: str | None = None
    """JSON by default, and a merge patch for PATCH."""

    @property
    def purpose(self) -> str:
        """Such as `list Pod at /api/v1/pods`."""
        found = _RESOURCE_PATH.fullmatch(self.path)
        verb = _VERBS.get(self.method, "update")
        if found is None:
            return f"{verb} {self.path}"
        if self.method == "GET" and not found["name"]:
            verb = "watch" if (self.params or {}).get("watch") else "list"
        group, plural = found["group"] or "", found["plural"]
        return f"{verb} {_KINDS.get((group, plural)) or f'{plural}.{group}'.rstrip('.')} at {self.path}"


class ApiError(SeatrialError):
    """The server answered with an error. `message` is its own text."""

    def __init__(self, status: int, reason: str, message: str) -> None:
        super().__init__(status, reason, message)
        self.status = status
        self.reason = reason
        self.message = message
        self.purpose = ""
        self.retries = 0

    def of(self, request: Request, retries: int = 0) -> Self:
        self.purpose, self.retries = request.purpose, retries
        return self

    def __str__(self) -> str:
        if not self.purpose:
            return self.message
        answer = f"HTTP {self.status} {self.reason}".rstrip()
        return f"cannot {self.purpose} ({answer}, {_retried(self.retries)}): {self.message}"


class SilenceError(UnavailableError):
    """The server said nothing for too long, and may have been out of reach for all that time."""


class CutError(UnavailableError):
    """The connection was made, and ended before the answer did."""


class Transport:
    def __init__(self, connection: Connection, *, read_only: bool) -> None:
        self._connection = connection
        self._read_only = read_only
        self._session: aiohttp.ClientSession | None = None
        self._signing_in = Lock()
        self._tls: tuple[KeyPair | None, ssl.SSLContext] | None = None

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def sign_in(self) -> Credentials:
        """Every request does this. Done beforehand, it keeps a slow exec plugin out of a request's time limit."""
        async with self._signing_in:
            return await self._connection.login.current()

    async def ask(self, request: Request) -> Obj:
        retries = 0
        while True:
            try:
                async with self.open(request, ANSWER_SECONDS) as response:
                    return self._decoded(await response.read() or b"{}")
            except ApiError as error:
                error.retries += retries
                raise
            except UnavailableError as error:
                if not (isinstance(error, CutError) and request.method == "GET" and retries < CUT_RETRIES):
                    raise type(error)(f"{error} (asked to {request.purpose}, {_retried(retries)})") from None
            retries += 1
            await sleep(CUT_WAIT_SECONDS)

    async def lines(self, response: aiohttp.ClientResponse) -> AsyncGenerator[Obj, None]:
        """The JSON lines of a stream. aiohttp's own line reader refuses long ones."""
        pending = bytearray()
        async for chunk in response.content.iter_any():
            pending += chunk
            if b"\n" in chunk:
                *lines, pending = pending.split(b"\n")
                for line in filter(bytearray.strip, lines):
                    yield self._decoded(line)
            if len(pending) > OBJECT_SIZE.most:
                excess = f"{self._connection.server} sent an event of over {OBJECT_SIZE}"
                raise UnavailableError(str(OBJECT_SIZE.refusal(excess)))
        if pending.strip():
            yield self._decoded(pending)

    @asynccontextmanager
    async def open(self, request: Request, silence_seconds: float) -> AsyncIterator[aiohttp.ClientResponse]:
        """A successful response. The connection counts as dead once it has been silent for that long."""
        if self._read_only and request.method != "GET":
            raise SeatrialError(f"refused to {request.method} {request.path}: {self._connection.server} is only read")
        with self._reaching():
            async with await self._successful(request, silence_seconds) as response:
                yield response

    async def _successful(self, request: Request, silence_seconds: float) -> aiohttp.ClientResponse:
        attempts, renewed = 0, False
        while True:
            attempts += 1
            credentials = await self.sign_in()
            response = await self._send(request, credentials, silence_seconds)
            if response.status < 300:
                return response
            async with response:
                error = self._error(response, await response.read(), credentials)
            if response.status == 401 and not renewed:
                self._connection.login.refused(credentials)
                renewed = await self.sign_in() != credentials
                if renewed:
                    continue
            wait = _retry_after(response)
            if wait is None or attempts >= MAX_ATTEMPTS:
                raise error.of(request, attempts - 1)
            await sleep(wait)

    async def _send(self, request: Request, credentials: Credentials, silence: float) -> aiohttp.ClientResponse:
        connection = self._connection
        headers = [("Accept", "application/json, */*"), ("User-Agent", "seatrial")]
        headers += connection.impersonation
        if credentials.authorization:
            headers.append(("Authorization", credentials.authorization))
        if request.body is not None:
            usual = "application/merge-patch+json" if request.method == "PATCH" else "application/json"
            headers.append(("Content-Type", request.content_type or usual))
        if self._session is None:
            connector = aiohttp.TCPConnector(limit=0)
            self._session = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
        secure = connection.server.startswith("https:")
        return await self._session.request(
            request.method,
            f"{connection.server}/{request.path.lstrip('/')}",
            params={name: _text(value) for name, value in (request.params or {}).items() if value is not None},
            data=None if request.body is None else msgspec.json.encode(request.body),
            headers=headers,
            allow_redirects=False,
            proxy=connection.proxy,
            ssl=self._context(credentials.key_pair) if secure else True,
            server_hostname=connection.server_name if secure else None,
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=silence),
        )

    def _context(self, key_pair: KeyPair | None) -> ssl.SSLContext:
        """Connections are pooled by context, so a new certificate gets new ones."""
        if self._tls is None:
            self._tls = key_pair, self._connection.tls(key_pair)
        elif self._tls[0] != key_pair:
            with suppress(InputError):  # Half way through a rotation, certificate and key do not match.
                self._tls = key_pair, self._connection.tls(key_pair)
        return self._tls[1]

    def _decoded(self, text: bytes | bytearray) -> Obj:
        try:
            return _OBJECT.decode(text)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            cause = "did not answer in JSON; check that it is a Kubernetes API server"
            raise UnavailableError(f"{self._connection.server} {cause}") from None

    def _error(self, response: aiohttp.ClientResponse, body: bytes, credentials: Credentials) -> ApiError:
        server, status = self._connection.server, response.status
        if status == 401:
            text = f"{server} does not accept the credentials of {self._connection.origin}; sign in again or renew them"
            return ApiError(status, "Unauthorized", text)
        if status < 400:
            return ApiError(status, "Redirect", f"{server} answered with a redirect; name the API server itself")
        if secret := (credentials.authorization or "").partition(" ")[2]:
            body = body.replace(secret.encode(), b"***") if len(secret) >= 8 else body
        with suppress(UnavailableError):
            if (answer := self._decoded(body)).get("message"):
                return ApiError(status, str(answer.get("reason", "")), str(answer["message"]))
        text = " ".join(body[:_MESSAGE_LENGTH].decode(errors="replace").split())
        return ApiError(
            status, (response.reason or "").replace(" ", ""), f"{server} answered {status}: {text}".removesuffix(": ")
        )

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (aiohttp.ClientError, OSError, UnicodeError) as error:
            through = " through the proxy" if self._connection.proxy else ""
            raise _failure(error)(f"cannot reach {self._connection.server}{through}: {_cause(error)}") from None


_OBJECT = msgspec.json.Decoder(Obj)
_CUTS = (aiohttp.ServerDisconnectedError, aiohttp.ClientPayloadError, aiohttp.ClientOSError, ConnectionResetError)


def _retried(count: int) -> str:
    return "no retries" if not count else "after 1 retry" if count == 1 else f"after {count} retries"


def _failure(error: Exception) -> type[UnavailableError]:
    if isinstance(error, TimeoutError):
        return SilenceError
    is_cut = isinstance(error, _CUTS) and not isinstance(error, aiohttp.ClientConnectorError)
    return CutError if is_cut else UnavailableError


def _cause(error: Exception) -> str:
    """In our own words, since aiohttp's may hold a proxy's password."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        reason = getattr(error.certificate_error, "verify_message", "").rstrip(".")
        usual = "check certificate-authority and tls-server-name"
        advice = advice_on_name(error.certificate_error, "tls-server-name") or usual
        return f"its certificate is not trusted ({reason}); {advice}"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status}"
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, aiohttp.ClientConnectorError) and isinstance(error.os_error, ConnectionRefusedError):
        return "the connection was refused"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, aiohttp.InvalidURL | UnicodeError):
        return "that is not a valid address"
    return "the connection was cut"


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _retry_after(response: aiohttp.ClientResponse) -> float | None:
    """How long to wait before sending the request again, or None if the answer is final."""
    header = response.headers.get("Retry-After")
    if response.status != 429 and (response.status < 500 or header is None):
        return None
    seconds = 1.0
    with suppress(ValueError):
        text = (header or "").strip()
        seconds = int(text) if text.isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
    return min(max(seconds, 0), MAX_RETRY_AFTER_SECONDS)
