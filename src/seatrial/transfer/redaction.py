"""Takes out what may be secret and that no scheduler reads. What is left is still valid for an API server."""

import re
from typing import Any

from seatrial.kube.kinds import KINDS, WORKLOADS, kind_of
from seatrial.kube.objects import Obj

REDACTED = ("secrets", "env", "commands", "headers", "messages", "last-applied")
"""As a recording's notes name it."""
PLACEHOLDER = "redacted"
"""Stands where a value is, or may be, required."""

_CONTAINER_LISTS = ("containers", "initContainers", "ephemeralContainers")
_WITHOUT_CONTAINERS = KINDS.keys() - {"Pod", *WORKLOADS}
# Besides kubectl, several deployment tools keep a copy of the whole object, or their command line, in an annotation.
_COPY = re.compile(r"last-?applied|/(original|applied|change-cause)$", re.IGNORECASE)


def is_secret(obj: Obj) -> bool:
    return kind_of(obj) == "Secret"


def redacted(obj: Obj) -> Obj:
    """Fields are found by their names at any depth, so templates inside custom resources are covered."""
    if kind_of(obj) in _WITHOUT_CONTAINERS:
        return {**obj, "metadata": _map(obj["metadata"], "metadata")}
    return _map(obj, "")


def _map(fields: Obj, parent: str) -> Obj:
    kept: Obj = {}
    for name, value in fields.items():
        if type(value) is dict:
            kept[name] = _inner_map(value, name)
        elif type(value) is list:
            if name not in ("command", "args") or parent not in _CONTAINER_LISTS:
                kept[name] = _list(value, name, parent)
        elif name in ("command", "args") and type(value) is str and parent in ("spec", *_CONTAINER_LISTS):
            kept[name] = PLACEHOLDER  # Elsewhere it may be a label.
        elif name == "path" and parent == "httpGet" and type(value) is str:
            kept[name] = value.partition("?")[0]
        elif name != "message" or parent not in ("terminated", "waiting"):
            kept[name] = value
    return kept


def _inner_map(fields: Obj, name: str) -> Obj:
    if name == "annotations":
        return {key: value for key, value in fields.items() if not _COPY.search(key)}
    if name == "env":
        return {key: PLACEHOLDER if type(value) is str else value for key, value in _map(fields, name).items()}
    return _map(fields, name)


def _list(items: list[Any], name: str, parent: str) -> list[Any]:
    if name in ("command", "args") and str in map(type, items) and dict not in map(type, items):
        return [PLACEHOLDER]
    if name in ("env", "httpHeaders"):
        return [_without_value(item, optional=parent in _CONTAINER_LISTS) for item in items]
    return [
        _map(item, name) if type(item) is dict else _list(item, name, parent) if type(item) is list else item
        for item in items
    ]


def _without_value(item: Any, *, optional: bool) -> Any:
    if type(item) is not dict:
        return PLACEHOLDER if type(item) is str else item
    kept = {name: value for name, value in item.items() if name != "value"}
    return kept if optional or "value" not in item else {**kept, "value": PLACEHOLDER}
