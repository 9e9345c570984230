"""The functions that every Go template has. `and` and `or` are compiled, and sprig has its own `slice`.

Mirrors Go's text/template/funcs.go.
"""

import re
from itertools import pairwise
from typing import Any
from urllib.parse import quote_plus

from seatrial.controllers.stages.go_template.formatting import printf, shown
from seatrial.controllers.stages.go_template.values import (
    Byte,
    Functions,
    Nil,
    Number,
    StringMap,
    as_bytes,
    joined,
    type_name,
)

_HTML = str.maketrans({"\0": "\ufffd", '"': "&#34;", "'": "&#39;", "&": "&amp;", "<": "&lt;", ">": "&gt;"})
_KINDS = (str, bool, int, float, complex, list, dict, object)


def _kind(first: Any, second: Any) -> type:
    kind, other = (next(kind for kind in _KINDS if isinstance(each, kind)) for each in (first, second))
    if kind is not other:
        hint = "; an object's numbers compare as text" if Number in (type(first), type(second)) else ""
        raise TypeError(f"incompatible types for comparison, {type_name(first)} and {type_name(second)}{hint}")
    return kind


def _equal(first: Any, second: Any) -> bool:
    if type(first) is str and type(second) is str:
        return first == second
    if first is None or second is None:
        return all(each is None or isinstance(each, Nil) for each in (first, second))
    if _kind(first, second) in (list, dict):
        raise TypeError("lists and maps cannot be compared")
    return bool(first == second)


def _less(first: Any, second: Any) -> bool:
    if _kind(first, second) not in (str, int, float):
        raise TypeError(f"{type_name(first)} has no order")
    return bool(first < second)


def _length(value: Any) -> int:
    if not isinstance(value, str | list | dict):
        raise TypeError(f"{type_name(value)} has no length")
    return len(as_bytes(value) if isinstance(value, str) else value)


def _index(value: Any, *keys: Any) -> Any:
    if value is None:
        raise TypeError("the value is missing")
    for key in keys:
        if isinstance(value, dict) and isinstance(key, str):
            value = value.get(key, "" if isinstance(value, StringMap) else None)
        elif isinstance(value, list | str) and isinstance(key, int) and not isinstance(key, bool):
            if not 0 <= key < _length(value):
                raise IndexError(f"{key} is out of range")
            value = Byte(as_bytes(value)[key]) if isinstance(value, str) else value[key]
        else:
            raise TypeError(f"cannot index {type_name(value)} with {type_name(key)}")
    return value


def _print(*values: Any) -> str:
    spaced = [False] + [not (isinstance(a, str) or isinstance(b, str)) for a, b in pairwise(values)]
    return joined("", (" " * space + shown(value) for space, value in zip(spaced, values, strict=False)))


def _to_escape(values: tuple[Any, ...]) -> str:
    return _print(*("<no value>" if each is None else each for each in values))


def _for_javascript(match: re.Match[str]) -> str:
    character = match[0]
    if character in "\\'\"":
        return "\\" + character
    return character if character > "\x7f" and character.isprintable() else f"\\u{ord(character):04X}"


def _call(*_: Any) -> None:
    raise TypeError("no value is a function")


BUILTINS: Functions = {
    "not": ("a", lambda value: not value),
    "eq": ("aaa*", lambda first, *others: any(_equal(first, each) for each in others)),
    "ne": ("aa", lambda first, second: not _equal(first, second)),
    "lt": ("aa", _less),
    "le": ("aa", lambda first, second: _less(first, second) or first == second),
    "gt": ("aa", lambda first, second: not (_less(first, second) or first == second)),
    "ge": ("aa", lambda first, second: not _less(first, second)),
    "len": ("a", _length),
    "index": ("aa*", _index),
    "call": ("aa*", _call),
    "print": ("a*", _print),
    "println": ("a*", lambda *values: joined(" ", map(shown, values)) + "\n"),
    "printf": ("sa*", printf),
    "html": ("a*", lambda *values: _to_escape(values).translate(_HTML)),
    "js": ("a*", lambda *values: re.sub(r"""[\\'"<>&=]|[^ -\x7f]""", _for_javascript, _to_escape(values))),
    "urlquery": ("a*", lambda *values: quote_plus(as_bytes(_to_escape(values)))),
}
