"""YAML, turned into JSON as kubectl does it. Its scalars mean what neither YAML 1.1 nor 1.2 says.

PyYAML only parses here: its own loaders are five times slower, and read `1e3`, `y` and `12:30` differently.
"""

import base64
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec
import yaml

from seatrial.base import limits
from seatrial.base.errors import InputError
from seatrial.sources.text.content import Unreadable
from seatrial.sources.text.json_text import Document, Text, too_deep, too_large
from seatrial.sources.text.lists import EXPORT_LISTS

_CHARACTERS_PER_VALUE = 32
_BYTES_PER_VALUE = 16
"""What a value counts for in an object's size, which is not known in bytes until the object has been built."""
_LISTS_OF_OBJECTS = (None, "items", *EXPORT_LISTS)
_WORDS: dict[str, Any] = {
    spelling: value
    for value, words in ((True, "y yes true on"), (False, "n no false off"), (None, "~ null"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_NOT_FINITE = re.compile(r"[+-]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_INTEGER = re.compile(r"[+-]?(0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[+-]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][+-]?[0-9]+)?")
_LOOSE_UNDERSCORE = re.compile(r"(?<![0-9])_|_(?![0-9])")
_TAGS: dict[str, tuple[type, ...]] = {"int": (int,), "float": (int, float), "bool": (bool,), "null": (type(None),)}


def yaml_documents(name: str, text: Text, first_line: int = 1) -> Iterator[Document]:
    parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(io.BytesIO(text))
    builder = _Builder(parser, first_line)
    try:
        while (event := parser.get_event()) is not None:
            if type(event) is yaml.DocumentStartEvent:
                builder = _Builder(parser, first_line)
                yield builder.document()
    except yaml.MarkedYAMLError as error:
        line = first_line + (error.problem_mark.line if error.problem_mark else 0)
        raise Unreadable(f"{name}, line {line}: not valid YAML: {_explained(error, text, line - first_line)}") from None
    except yaml.reader.ReaderError as error:
        line = first_line + text.count(b"\n", 0, error.position)
        raise Unreadable(
            f"{name}, line {line}: this is not plain UTF-8 text ({error.reason}); save it as UTF-8"
        ) from None
    except ValueError as error:
        raise Unreadable(f"{name}, line {builder.line}: not valid YAML: {error}") from None
    except InputError as error:
        raise type(error)(f"{name}, line {builder.line}: {error}") from None


def _explained(error: yaml.MarkedYAMLError, text: Text, line_index: int) -> str:
    if "nesting depth" in str(error.problem):
        return str(too_deep())
    line = b"".join(text.split(b"\n", line_index + 1)[line_index : line_index + 1])
    if b"\t" in line[: len(line) - len(line.lstrip())]:
        return "it is indented with a tab; use spaces"
    if b":\xc2\xa0" in text or b"\xc2\xa0" in line:
        return "it has no-break spaces, as text copied from a web page does; replace them with spaces"
    if line.startswith(b"```"):
        return "it has a Markdown code fence; remove the ``` lines"
    if b"{{" in line:
        return "it has {{ }} in it; render the template first"
    return f"{error.problem} {error.context or ''}".strip()


@dataclass(slots=True)
class _Anchored:
    value: Any
    size: int
    height: int


class _Builder:
    """Builds one document. Sizes count values, with long text as several, so that aliases cannot multiply it."""

    def __init__(self, parser: Any, first_line: int) -> None:
        self._next = parser.get_event
        self._first_line = first_line
        self._event: Any = None
        self._anchors: dict[str, _Anchored] = {}
        self._written = self._aliased = self._deepest = 0
        self._allowance = self._written_at_most = limits.OBJECT_SIZE.most // _BYTES_PER_VALUE
        self._item_lines: dict[str | None, list[int]] = {}
        self._repeated: list[tuple[int, str]] = []

    @property
    def line(self) -> int:
        return self._first_line + (int(self._event.start_mark.line) if self._event else 0)

    def document(self) -> Document:
        self._event = event = self._next()
        line = self.line
        text = msgspec.json.encode(self._value(event, 0, None))
        return Document(line, text, self._item_lines, self._repeated)

    def _value(self, event: Any, depth: int, key: str | None) -> Any:
        self._event = event
        if self._written > self._written_at_most:
            raise too_large()
        if event.anchor is None:
            return self._written_value(event, depth, key)
        if type(event) is yaml.AliasEvent:
            return self._alias(event.anchor, depth)
        self._anchors.pop(event.anchor, None)
        size, deepest, self._deepest = self._written + self._aliased, self._deepest, depth
        value = self._written_value(event, depth, key)
        self._anchors[event.anchor] = _Anchored(value, self._written + self._aliased - size, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return value

    def _written_value(self, event: Any, depth: int, key: str | None) -> Any:
        if type(event) is yaml.ScalarEvent:
            text = event.value
            self._written += 1 + len(text) // _CHARACTERS_PER_VALUE
            if event.tag:
                return tagged_value(event.tag, text)
            return text if event.style else plain_value(text)
        self._written += 1
        if depth >= self._deepest:
            self._reach(depth + 1)
        if type(event) is yaml.MappingStartEvent:
            return self._mapping(depth + 1)
        if depth == 0 or (depth == 1 and key is not None):
            return self._top_sequence(depth + 1, key, packed=key == "items" and event.anchor is None)
        items = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.append(self._value(event, depth + 1, None))
        return items

    def _top_sequence(self, depth: int, key: str | None, *, packed: bool) -> list[Any]:
        """The items of a `List` are packed as they come: as JSON they take a fraction of the memory."""
        items = []
        lines = self._item_lines[key] = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            lines.append(self._first_line + event.start_mark.line)
            if type(event) is yaml.MappingStartEvent and key in _LISTS_OF_OBJECTS:
                self._written_at_most = self._written + self._allowance
            item = self._value(event, depth, None)
            items.append(msgspec.Raw(msgspec.json.encode(item)) if packed else item)
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged = False
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._value(event, depth, None)
            if type(key) is not str:
                key = key_text(key)
            elif key == "<<" and type(event) is yaml.ScalarEvent and not event.style:
                _merge(mapping, self._value(self._next(), depth, None))
                merged = True
                continue
            if key in mapping and not merged:
                self._repeated.append((self.line, key))
            mapping[key] = self._value(self._next(), depth, key)
        return mapping

    def _alias(self, anchor: str, depth: int) -> Any:
        anchored = self._anchors.get(anchor)
        if anchored is None:
            raise ValueError(f"*{anchor} has no complete &{anchor} before it in this document")
        self._aliased += anchored.size
        self._written_at_most -= 1
        if self._aliased > limits.ALIAS_VALUES.most + limits.ALIASES_PER_VALUE * self._written:
            raise limits.ALIAS_VALUES.refusal(f"its aliases stand for over {limits.ALIAS_VALUES} values", "use fewer")
        self._reach(depth + anchored.height)
        return anchored.value

    def _reach(self, depth: int) -> None:
        if depth > limits.NESTING.most:
            raise too_deep()
        self._deepest = max(self._deepest, depth)


def _merge(mapping: dict[str, Any], merged: Any) -> None:
    """As in kubectl, `<<` also overrides the keys that were written before it."""
    for other in reversed(merged) if isinstance(merged, list) else [merged]:
        if not isinstance(other, dict):
            raise ValueError("<< takes a map or a list of maps")
        mapping.update(other)


@lru_cache(maxsize=1 << 14)
def plain_value(text: str) -> Any:
    """The value of a scalar with no quotes and no tag."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789" or (text[0] == "." and _LOOSE_UNDERSCORE.search(text)):
        return text
    if _NOT_FINITE.fullmatch(text):
        raise ValueError(f"{text} is not a value that Kubernetes takes; quote it if it is text")
    digits = text.replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        whole = int(digits, 8 if integer["octal"] else 0)
        if -(2**63) <= whole < 2**64:
            return whole
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text


def tagged_value(tag: str, text: str) -> Any:
    name = tag.removeprefix("tag:yaml.org,2002:")
    if name == "binary":
        return base64.b64decode("".join(text.split()), validate=True).decode(errors="replace")
    if name not in _TAGS:
        return text
    value = plain_value(text)
    if type(value) not in _TAGS[name]:
        raise ValueError(f"{text[:60]!r} is not a !!{name}")
    return value


def key_text(key: Any) -> str:
    """JSON has only text for keys."""
    if isinstance(key, bool):
        return "true" if key else "false"
    if isinstance(key, int | float):
        return str(key)
    raise ValueError("a key must be text; quote it, and if this is a template with {{ }}, render it first")
