"""Which of a configuration's extenders may be called, and how."""

import base64
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from seatrial.base.errors import InputError
from seatrial.base.warnings import Lenient, Warnings
from seatrial.client.connection import Connection, KeyPair, content_of
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.times import SECOND, parse_duration

VERBS = ("filter", "prioritize", "preempt", "bind")
_DEFAULT_TIMEOUT = 5 * SECOND
_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class ExtenderConfig:
    name: str
    """Its urlPrefix, without any password."""
    verbs: dict[str, str]
    """The path under the prefix for each of VERBS that it serves."""
    weight: int
    timeout_seconds: float
    ignorable: bool
    caches_nodes: bool
    resources: frozenset[str]
    connection: Connection = field(repr=False)
    key_pair: KeyPair | None = field(repr=False)


class _Address(NamedTuple):
    origin: tuple[str, str, int]
    path: list[str]

    def is_under(self, prefix: "_Address") -> bool:
        return self.origin == prefix.origin and self.path[: len(prefix.path)] == prefix.path


def allowed_extenders(
    written: list[Obj], allowed: bool | Collection[str], name: str, warnings: Warnings, *, skip_others: bool
) -> tuple[ExtenderConfig, ...]:
    """In the order in which they are asked, which puts ignorable ones last."""
    listed = () if isinstance(allowed, bool) else [allowed] if isinstance(allowed, str) else allowed
    prefixes = [_address(prefix) for prefix in listed]
    called = [each for each in written if allowed is True or _is_under_any(each, prefixes)]
    if refused := ", ".join(_name_of(each) for each in written if each not in called):
        if allowed is False:
            text = "Extenders are not modelled without --allow-extenders"
        elif skip_others:
            text = "Some extenders are not at an address that was allowed"
        else:
            raise InputError(
                f"these extenders may not be called: {refused}. Name their addresses with --allow-extenders at "
                "start-up, or leave them out with --skip-unknown-plugins"
            )
        text = f"{text}, so pods are placed without asking those of {name}: {refused}"
        may_refuse = any(each.get("filterVerb") or each.get("bindVerb") for each in written if each not in called)
        warnings.add(Lenient(text) if may_refuse else text)
    return tuple(sorted(map(_settings, called), key=lambda extender: extender.ignorable))


def _name_of(extender: Obj) -> str:
    return re.sub(r"//[^/]*@", "//", extender.get("urlPrefix", "no urlPrefix"))


def _verbs(extender: Obj) -> dict[str, str]:
    return {verb: extender[f"{verb}Verb"] for verb in VERBS if extender.get(f"{verb}Verb")}


def _is_under_any(extender: Obj, prefixes: list[_Address]) -> bool:
    base = extender.get("urlPrefix", "").rstrip("/")
    try:
        addresses = [_address(f"{base}/{path}") for path in _verbs(extender).values() or [""]]
    except InputError:
        return False
    # A server may resolve these to a path outside the prefix.
    if any(".." in segment or "\\" in segment for address in addresses for segment in address.path):
        return False
    return all(any(map(address.is_under, prefixes)) for address in addresses)


def _address(url: str) -> _Address:
    try:
        parts = urlsplit(url)
        if parts.scheme in _PORTS and parts.hostname and re.fullmatch("[!-~]+", url):
            origin = (parts.scheme, parts.hostname, _PORTS[parts.scheme] if parts.port is None else parts.port)
            return _Address(origin, unquote(parts.path).rstrip("/").split("/"))
    except ValueError:
        pass
    shown = _name_of({"urlPrefix": url})[:200]
    raise InputError(f"{shown!r} is not an extender's address; write it like http://127.0.0.1:8888/scheduler")


def _settings(extender: Obj) -> ExtenderConfig:
    name, url, verbs = _name_of(extender), extender.get("urlPrefix", "").rstrip("/"), _verbs(extender)
    for path in verbs.values():
        _address(f"{url}/{path}")
    origin, tls = f"the extender {name}", extender.get("tlsConfig", EMPTY)
    try:
        timeout = parse_duration(extender.get("httpTimeout", "0"))
        authority, certificate, key = (_secret(tls, part) for part in ("ca", "cert", "key"))
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
    if authority and tls.get("insecure"):
        raise InputError(f"{origin} has both a certificate authority and tlsConfig.insecure; remove one")
    # As in kube-scheduler, enableHTTPS with no authority turns verification off.
    insecure = tls.get("insecure", False) or (extender.get("enableHTTPS", False) and not authority)
    connection = Connection(url, origin, authority, insecure, tls.get("serverName"))
    key_pair = KeyPair(certificate, key) if certificate and key else None
    if authority or key_pair:
        connection.tls(key_pair)  # So that a faulty certificate is reported before the run.
    return ExtenderConfig(
        name=name,
        verbs=verbs,
        weight=extender.get("weight", 0),
        timeout_seconds=(timeout if timeout > 0 else _DEFAULT_TIMEOUT) / SECOND,
        ignorable=extender.get("ignorable", False),
        caches_nodes=extender.get("nodeCacheCapable", False),
        resources=frozenset(each["name"] for each in extender.get("managedResources", ())),
        connection=connection,
        key_pair=key_pair,
    )


def _secret(tls: Obj, part: str) -> bytes | None:
    if not (data := tls.get(f"{part}Data")):
        return content_of(Path(path), f"tlsConfig.{part}File") if (path := tls.get(f"{part}File")) else None
    try:
        return base64.b64decode(data)
    except ValueError:
        raise InputError(f"tlsConfig.{part}Data is not base64") from None
