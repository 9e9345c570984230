"""Where an API server is, how it is recognised, and who we are to it."""

import ssl
from dataclasses import dataclass, field
from typing import NoReturn

from seatrial.base import system
from seatrial.base.errors import InputError
from seatrial.client.credentials import Credentials, KeyPair, Login

_NAME_MISMATCHES = (62, 64)
"""OpenSSL's codes for a certificate that lacks the host's name, or its IP address."""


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
