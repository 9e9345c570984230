"""Go's values in Python. A subclass stands for a Go type that some function tells from the plain one."""

from collections.abc import Callable, Iterable
from typing import Any

from seatrial.base.limits import EXPRESSION_ITEMS, EXPRESSION_MEMORY
from seatrial.controllers.stages.bounds import OutOfMemory, Overrun

Functions = dict[str, tuple[str, Callable[..., Any]]]
"""By name: a letter of `PARAMETERS` for each parameter, with `*` after one that repeats, and the function."""
SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


class TemplateError(Exception):
    """A template cannot be compiled, or fails as it runs."""


class Number(str):
    """KWOK decodes an object's numbers as Go's `json.Number`, which is text to a template."""

    __slots__ = ()
    go_type = "json.Number"


class Int64(int):
    go_type = "int64"


class Byte(int):
    go_type = "uint8"


class Strings(list[str]):
    go_type = "[]string"


class Ints(list[int]):
    go_type = "[]int"


class Lists(list[list[Any]]):
    go_type = "[][]interface {}"


class Nil:
    """Empty, but null in JSON."""


class NilMap(Nil, dict[str, Any]):
    go_type = "map[string]interface {}"


class NilList(Nil, list[Any]):
    go_type = "[]interface {}"


class NilStrings(NilList):
    go_type = "[]string"


class StringMap(dict[str, str]):
    go_type = "map[string]string"


class Opaque:
    """A value that prints as text and whose fields and methods are not offered."""

    go_type: str

    def json_text(self) -> str:
        return str(self)


PARAMETERS: dict[str, tuple[str, tuple[type, ...]]] = {
    "a": ("anything", (object,)),
    "b": ("a boolean", (bool,)),
    "f": ("a float", (float, int)),
    "i": ("an integer", (int,)),
    "l": ("a list", (list,)),
    "m": ("a map", (dict,)),
    "s": ("a string", (str,)),
}
_TYPES = {type(None): "<nil>", str: "string", bool: "bool", int: "int", float: "float64", complex: "complex128"}
_TYPES |= {list: "[]interface {}", dict: "map[string]interface {}"}


def type_name(value: Any) -> str:
    return _TYPES.get(type(value)) or value.go_type


def as_bytes(text: str) -> bytes:
    """Go measures and cuts strings in bytes. Those of a character that was cut are kept as surrogates."""
    return text.encode(errors="surrogateescape")


def as_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def counted(count: int) -> int:
    if abs(count) > EXPRESSION_ITEMS.most:
        raise Overrun
    return count


def reserve(size: int) -> None:
    """For a call that could fill the memory before the watchdog has its turn."""
    if size > EXPRESSION_MEMORY.most:
        raise OutOfMemory


def joined(separator: str, texts: Iterable[str]) -> str:
    parts = list(texts)
    reserve(sum(map(len, parts)) + len(separator) * (len(parts) - 1))
    return separator.join(parts)
