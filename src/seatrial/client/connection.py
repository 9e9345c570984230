"""Where an API server is, how it is recognised, and who we are to it."""

import ssl
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn, Protocol

from seatrial.base import system
from seatrial.base.errors import InputError
from seatrial.base.limits import CREDENTIAL_SIZE
from seatrial.sources.text.content import as_utf8

_NAME_MISMATCHES = (62, 64)
"""OpenSSL's codes for a certificate that lacks the host's name, or its IP address."""


@dataclass(frozen=True)
class KeyPair:
    certificate: bytes = field(repr=False)
    key: bytes = field(repr=False)


@dataclass(frozen=True)
class Credentials:
    """What one request presents. Credentials that never change are their own `Login`."""

    authorization: str | None = field(default=None, repr=False)
    key_pair: KeyPair | None = None

    async def current(self) -> "Credentials":
        return self

    def refused(self, credentials: "Credentials") -> None:
        pass


class Login(Protocol):
    async def current(self) -> Credentials: ...

    def refused(self, credentials: Credentials) -> None:
        """The server answered these with 401."""


class FileLogin:
    """Reads its files for every request, since they are rotated. While one is unreadable, the last reading holds."""

    def __init__(self, origin: str, authorization: str | Path | None, key_pair: tuple[bytes | Path, ...]) -> None:
        """`authorization` is a header's value or a token file. `key_pair` is empty, or a certificate and a key."""
        self._origin = origin
        self._authorization = authorization
        self._key_pair = key_pair
        self._latest = self._read()

    async def current(self) -> Credentials:
        with suppress(InputError):
            self._latest = self._read()
        return self._latest

    def refused(self, credentials: Credentials) -> None:
        pass

    def _read(self) -> Credentials:
        authorization = self._authorization
        if isinstance(authorization, Path):
            token = content_of(authorization, self._origin).decode(errors="replace")
            authorization = bearer(token, f"{self._origin}: {authorization}")
        parts = [content_of(part, self._origin) for part in self._key_pair]
        return Credentials(authorization, KeyPair(*parts) if parts else None)


def bearer(token: str, origin: str) -> str:
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise InputError(f"{origin}: the token must be one line of ASCII text")
    return f"Bearer {token}"


def content_of(source: bytes | Path, origin: str) -> bytes:
    if isinstance(source, bytes):
        return source
    try:
        with source.open("rb") as file:
            content = file.read(CREDENTIAL_SIZE.most + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"{origin}: {source} cannot be read: {getattr(error, 'strerror', error)}") from None
    if len(content) > CREDENTIAL_SIZE.most:
        excess = f"{origin}: {source} is too large to be a token, key or certificate: over {CREDENTIAL_SIZE}"
        raise CREDENTIAL_SIZE.refusal(excess, "check the path")
    return as_utf8(f"{origin}: {source}", content)


@dataclass(frozen=True)
class Connection:
    server: str
    """The URL, with any path prefix and no trailing slash."""
    origin: str = "the connection"
    """Where these settings came from, for messages."""
    authority: bytes | None = field(default=None, repr=False)
    insecure: bool = False
    server_name: str | None = None
    proxy: str | None = field(default=None, repr=False)
    login: Login = field(default_factory=Credentials, repr=False)
    impersonation: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    def tls(self, key_pair: KeyPair | None) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # Like kubectl, trust any certificate that is given as an authority, whether or not it is a root.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.hostname_checks_common_name = False  # Go's clients read only the subject alternative names.
        if self.insecure:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        elif self.authority is None:
            context.load_default_certs()
        else:
            self._trust(context, self.authority)
        if key_pair:
            self._present(context, key_pair)
        return context

    def _trust(self, context: ssl.SSLContext, authority: bytes) -> None:
        try:
            context.load_verify_locations(cadata=authority.decode("ascii", "ignore"))
        except (ssl.SSLError, ValueError):
            raise InputError(f"{self.origin}: the certificate authority is not a PEM certificate") from None

    def _present(self, context: ssl.SSLContext, key_pair: KeyPair) -> None:
        def refuse_to_prompt() -> NoReturn:
            raise InputError(f"{self.origin}: the client key is encrypted; give one that needs no passphrase")

        try:
            with system.path_to(key_pair.certificate) as certificate, system.path_to(key_pair.key) as key:
                context.load_cert_chain(certificate, key, password=refuse_to_prompt)
        except OSError:
            text = "the client certificate and key are not PEM, or do not belong together"
            raise InputError(f"{self.origin}: {text}") from None


def advice_on_name(error: Exception, setting: str) -> str:
    """Empty unless a certificate was refused for its names. `setting` is the one that gives the expected name."""
    if getattr(error, "verify_code", None) not in _NAME_MISMATCHES:
        return ""
    return (
        "only its subject alternative names count, not its Common Name, so reissue it with that name among them, or "
        f"set {setting} to one of them"
    )
