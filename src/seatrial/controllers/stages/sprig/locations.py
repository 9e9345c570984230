"""Paths and URLs, and an environment that is empty."""

import posixpath
import re
from typing import Any
from urllib.parse import quote, unquote

from seatrial.controllers.stages.eval_context import CONTROLLER_IP
from seatrial.controllers.stages.go_template.values import Functions, as_bytes

_OPEN_VARIABLE = re.compile(r"\$(?:[{*#$@!?0-9-]|\w+)", re.ASCII)
_VARIABLE = re.compile(r"\$\{[^}]*\}|" + _OPEN_VARIABLE.pattern, re.ASCII)
_URL = re.compile(r"(?:([A-Za-z][A-Za-z0-9+.-]*):)?([^?#]*)(?:\?([^#]*))?(?:#(.*))?", re.DOTALL)
_AUTHORITY = re.compile(
    r"""(?:([\w.:~!$&'()*+,;=%@-]*)@)?((?:\[([\da-fA-F.]*:[^]]*)\]|([\w.~!$&'()*+,;=<>"%\x80-\U0010ffff-]*))(?::\d*)?)""",
    re.ASCII,
)
_PARTS = ("scheme", "userinfo", "host", "path", "query", "opaque", "fragment")


def _clean(path: str) -> str:
    return posixpath.normpath(re.sub("^/+", "/", path))


def _without_variables(text: str) -> str:
    """Past the last brace no `${` is closed, and looking for its end each time would take quadratic time."""
    at = text.rfind("}") + 1
    return _VARIABLE.sub("", text[:at]) + _OPEN_VARIABLE.sub("", text[at:])


def _extension(path: str) -> str:
    _, dot, extension = posixpath.basename(path).rpartition(".")
    return dot and dot + extension


def _unescaped(text: str) -> str:
    if re.search("%(?![0-9a-fA-F]{2})", text):
        raise ValueError("the URL has a % that is no escape")
    return unquote(text, errors="surrogateescape")


def _user(text: str) -> str:
    return ":".join(quote(as_bytes(_unescaped(each)), safe="$&+,;=") for each in text.split(":", 1))


def _parse_url(text: str) -> dict[str, str]:
    match = _URL.fullmatch(text)
    if not match or re.search("[\0-\x1f\x7f]", text.partition("#")[0]):
        raise ValueError("the URL has a control character")
    scheme, rest, query, fragment = match.groups("")
    parts = dict.fromkeys((*_PARTS, "hostname"), "")
    parts |= {"scheme": scheme.lower(), "query": query, "fragment": _unescaped(fragment)}
    if scheme and not rest.startswith("/"):
        return parts | {"opaque": rest}
    if ":" in rest.partition("/")[0]:
        raise ValueError("the URL has a colon but no scheme")
    if rest.startswith("//") and (scheme or not rest.startswith("///")):
        authority, slash, path = rest[2:].partition("/")
        if not (match := _AUTHORITY.fullmatch(authority)):
            raise ValueError("the URL's host is not valid")
        user, host, address, name = match.groups("")
        parts |= {"userinfo": _user(user), "host": _unescaped(host), "hostname": _unescaped(address or name)}
        rest = slash + path
    return parts | {"path": _unescaped(rest)}


def _join_url(parts: dict[str, Any]) -> str:
    scheme, user, host, path, query, rest, fragment = texts = [parts.get(name, "") for name in _PARTS]
    if not all(isinstance(each, str) for each in texts):
        raise TypeError("the parts of a URL must be strings")
    if not rest:
        rest = path if path == "*" else quote(as_bytes(path), safe="$&+,/:;=@")
        if host and rest[:1] not in "/":
            rest = "/" + rest
        if host or user or (scheme and path):
            rest = "//" + (user and _user(user) + "@") + quote(as_bytes(host), safe="!$&'()*+,;=:[]<>\"") + rest
        elif ":" in rest.partition("/")[0]:
            rest = "./" + rest
    fragment = fragment and "#" + quote(as_bytes(fragment), safe="$&+,/:;=?@!()*")
    return f"{scheme and scheme + ':'}{rest}{query and '?' + query}{fragment}"


FUNCTIONS: Functions = {
    "base": ("s", lambda path: posixpath.basename(path.rstrip("/")) or path[:1] or "."),
    "dir": ("s", lambda path: _clean(posixpath.dirname(path))),
    "clean": ("s", _clean),
    "ext": ("s", _extension),
    "isAbs": ("s", lambda path: path.startswith("/")),
    "urlParse": ("s", _parse_url),
    "urlJoin": ("m", _join_url),
    "env": ("s", lambda _: ""),
    "expandenv": ("s", _without_variables),
    "getHostByName": ("s", lambda _: CONTROLLER_IP),
}
