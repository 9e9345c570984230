"""Redacts the values of kinds whose fields are not known. Each keeps its place and type, which a schema may require."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from seatrial.kube.objects import Obj
from seatrial.record.redaction.kept_keys import FIELDS, KeptKeys
from seatrial.record.redaction.plain_values import is_measure, is_plain, suggests_secret, words_of

PLACEHOLDER = "redacted"
"""Stands where a value is, or may be, required."""

_LABELS = re.compile(r"(\w*L|l)abels|(\w*S|s)elector|\w*LabelKeys|finalizers")
_TERMS = re.compile(r"tolerations|\w*[tT]aints|match(Label)?Expressions|matchFields|requirements")
_NAMING = re.compile(r"name|namespace|uid|kind|apiVersion|apiGroup|image|topologyKey|\w*(Class|Node|node|claim)Name")
_NAME = re.compile(r"([\w.-]+(:[0-9]+)?/)*[\w.-]+(:[\w.-]+)?(@sha256:[0-9a-f]+)?")
_LABEL = re.compile(r"([\w.-]+/)?[\w.-]{0,63}")
_SCHEDULE = re.compile(r"[0-9*?/, -]+|@\w+")
_SCHEME = re.compile(r"[a-z][a-z0-9+]{0,15}://")
_INPUTS = {"env", "envs", "environment", "args", "arguments", "command", "cmd", "script", "headers", "header"}
_CHOICES = ("type", "operator", "mode", "effect")
_HELD = ("value", "values", "default")


class CustomValues:
    def __init__(self, keeping: KeptKeys) -> None:
        self._keeping = keeping

    def of(self, value: Any, name: str, *, secret: bool = False) -> Any:
        """`secret` says that a field around this one suggests a secret."""
        if name == "annotations" and type(value) is dict:
            return value  # They have rules of their own.
        if self._keeping.wants(FIELDS, name):
            return value
        if type(value) is dict or type(value) is list:
            if not secret and _selects(value, name):
                return value
            secret = secret or suggests_secret(name) or _is_input(name)
            if type(value) is dict:
                return self._map(value, secret)
            return [self.of(item, name, secret=secret) for item in value]
        if type(value) is str:
            return value if _stays(value, name, secret) else self._replaced(value, name)
        return self._replaced(value, name) if type(value) is int and _is_secret_number(name) else value

    def _map(self, fields: Obj, secret: bool) -> Obj:
        """In `{name: password, value: x}` the name is the value's key."""
        secret = secret or fields.get("kind") == "Secret"
        labels = (fields.get("name"), fields.get("key")) if not fields.keys().isdisjoint(_HELD) else ()
        holds_secret = any(type(label) is str and suggests_secret(label) for label in labels)
        return {
            name: self.of(value, name, secret=secret or (holds_secret and name in _HELD))
            for name, value in fields.items()
        }

    def _replaced(self, value: str | int, name: str) -> str | int:
        scheme = _SCHEME.match(value) if isinstance(value, str) else None
        new = 0 if isinstance(value, int) else f"{scheme[0] if scheme else ''}{PLACEHOLDER}"
        if new != value:
            self._keeping.note_removed(FIELDS, name)
        return new


def _selects(value: Any, name: str) -> bool:
    """Labels, terms on them and amounts of resources are needed, however they look."""
    if _LABELS.fullmatch(name):
        return _are_labels(value.values() if type(value) is dict else value)
    if type(value) is dict and _TERMS.fullmatch(name):
        values = value.get("values") or []
        others = (each for field, each in value.items() if field not in ("values", "tolerationSeconds", "minValues"))
        return "key" in value and type(values) is list and _are_labels((*others, *values))
    if type(value) is dict and name in ("requests", "limits"):
        return all(("/" in key or not suggests_secret(key)) and is_measure(str(each)) for key, each in value.items())
    return False


def _are_labels(values: Iterable[Any]) -> bool:
    return all(type(each) is str and _LABEL.fullmatch(each) for each in values)


def _stays(text: str, name: str, secret: bool) -> bool:
    if text.lower() in ("", "true", "false") or (_NAMING.fullmatch(name) and _NAME.fullmatch(text)):
        return True
    if secret and name not in _CHOICES:
        return False
    return not suggests_secret(name) and (is_plain(text) or (name == "schedule" and bool(_SCHEDULE.fullmatch(text))))


@lru_cache(maxsize=1 << 12)
def _is_input(name: str) -> bool:
    """What a program is given, as a container's environment and arguments are."""
    return not _INPUTS.isdisjoint(words_of(name))


@lru_cache(maxsize=1 << 12)
def _is_secret_number(name: str) -> bool:
    """`pin` is one, and `tokenExpirationSeconds` and `maxKeys` are not."""
    return any(suggests_secret(word) and not word.endswith(("keys", "tokens")) for word in words_of(name)[-1:])
