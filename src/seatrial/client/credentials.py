"""Credentials, and the files that they are read from."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from seatrial.base.errors import InputError
from seatrial.base.limits import CREDENTIAL_SIZE
from seatrial.sources.text.content import as_utf8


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
