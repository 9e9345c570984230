"""JSON, split into documents and list items without decoding them."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from seatrial.base import limits
from seatrial.base.errors import InputError, LimitError

Text = bytes | bytearray

_VALUE = msgspec.json.Decoder(Raw)
_FIELDS = msgspec.json.Decoder(dict[str, Raw])
_ITEMS = msgspec.json.Decoder(list[Raw])
_BETWEEN_ITEMS = re.compile(rb"[\s,]*")
_BYTE = re.compile(r" \(byte (\d+)\)")


class Document(Struct):
    """One well-formed JSON value, or a YAML document that has been turned into one."""

    line: int
    text: Text
    item_lines: dict[str | None, list[int]] | None = None
    """From YAML: where the items of each top-level list were. The key None is the document itself."""
    repeated_keys: list[tuple[int, str]] = field(default_factory=list)

    def fields(self) -> dict[str, Raw] | None:
        return _FIELDS.decode(self.text) if self.text.startswith(b"{") else None

    def items(self, key: str | None, array: Raw) -> Iterator[tuple[int, Raw]]:
        """The items of a top-level list, each with its line."""
        items = _ITEMS.decode(array)
        if self.item_lines is None:
            return zip(self._lines_of(array, items), items, strict=True)
        lines = self.item_lines.get(key, [])
        return zip(lines if len(lines) == len(items) else [self.line] * len(items), items, strict=True)

    def _lines_of(self, array: Raw, items: list[Raw]) -> Iterator[int]:
        line, counted = self.line, 0
        position = self.text.find(memoryview(array)[:4096]) + 1
        for item in items:
            gap = _BETWEEN_ITEMS.match(self.text, position)
            position = gap.end() if gap else position
            line += self.text.count(b"\n", counted, position)
            counted, position = position, position + len(item)
            yield line


class MalformedJson(Exception):
    def __init__(self, problem: str, position: int) -> None:
        super().__init__(problem)
        self.position = position


def end_of_value(text: Text, start: int) -> int:
    """Where the next value begins after the one at `start`, or the text's length."""
    try:
        _VALUE.decode(memoryview(text)[start:])
    except RecursionError:
        raise too_deep() from None
    except msgspec.DecodeError as error:
        byte = _BYTE.search(str(error))
        if byte is None:
            raise MalformedJson("the JSON is cut off", len(text)) from None
        if "trailing characters" not in str(error):
            raise MalformedJson(_BYTE.sub("", str(error)), start + int(byte[1])) from None
        return start + int(byte[1]) - 1
    return len(text)


def too_deep() -> LimitError:
    return limits.NESTING.refusal(f"it is nested more than {limits.NESTING} levels deep", "flatten it")


def too_large() -> LimitError:
    return limits.OBJECT_SIZE.refusal(f"the object is larger than {limits.OBJECT_SIZE}", "shorten or remove it")


def decoded(text: Text | Raw, *, one_object: bool = True) -> Any:
    if one_object and len(text) > limits.OBJECT_SIZE.most:
        raise too_large()
    try:
        value = msgspec.json.decode(text)
    except RecursionError:
        raise too_deep() from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(problem_of(error)) from None
    refuse_deep(value, bytes(text))
    return value


def problem_of(error: Exception) -> str:
    if isinstance(error, UnicodeDecodeError) or "Invalid UTF-8" in str(error):
        return "the text is not UTF-8; save it as UTF-8"
    return str(too_deep()) if isinstance(error, RecursionError) else _BYTE.sub("", str(error))


def refuse_deep(value: Any, text: bytes) -> None:
    """`text` is the value's JSON, whose brackets settle most cases without a walk."""
    opened = text.count(b"{") + text.count(b"[")
    # Empty maps, which managedFields is full of, add one level at most.
    if opened <= limits.NESTING.most or opened - text.count(b"{}") < limits.NESTING.most:
        return
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.NESTING.most):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return
    raise too_deep()
