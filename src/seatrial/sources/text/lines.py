"""The line on which a field is written, in YAML or JSON. It is looked up only once there is something to report."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct, field

from seatrial.sources.text.json_text import Document, Text

Path = Sequence[str | int]

_STEP = re.compile(r"""\[(\d+)\]|\[(['"])(.*?)\2\]|([^.\[]+)""")
_JSON_TOKEN = re.compile(rb'[ \t\r,:]*(\n|[{}\[\]]|"(?:[^"\\\n]|\\.)*"|true|false|null|[-0-9][-+.0-9eE]*)')


class _SyntaxNode(Struct):
    line: int
    children: dict[str | int, "_SyntaxNode"] = field(default_factory=dict)


def line_of(text: Text, path: str | Path, start: int = 1) -> int:
    """The line of a field of the map that begins on line `start`, or of the nearest thing above it that is written.

    `path` is like `spec.containers[0].resources.limits['nvidia.com/gpu']`, or a list of keys and indexes.
    `start` is a `Document`'s or an `Event`'s line.
    """
    return Lines(lambda: text).of(path, start)


def repeated_keys_in(document: Document) -> list[tuple[int, str]]:
    """In JSON too, where reading a source does not look for them."""
    is_json = document.item_lines is None
    return repeated_json_keys(document.text, document.line) if is_json else document.repeated_keys


def repeated_json_keys(text: Text, first_line: int) -> list[tuple[int, str]]:
    """The line and name of each key that a map of this JSON value has had before."""
    repeated: list[tuple[int, str]] = []
    tokens = _json_tokens(text, 0, first_line)
    _json_node(tokens, *next(tokens), repeated)
    return repeated


class Lines:
    """Looks up many fields in one text, which is not read until the first is asked for."""

    def __init__(self, read: Callable[[], Text]) -> None:
        self._read = read
        self._text: Text | None = None
        self._line, self._offset = 1, 0
        self._last = [_SyntaxNode(0)]
        """The values that begin on the line that was last asked for. A list and its first item may share one."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Lines, (self._read,)

    def __eq__(self, other: object) -> bool:
        """An `Origin` is told from another by its name, and is the same each time that its file is read."""
        return isinstance(other, Lines)

    def __hash__(self) -> int:
        return 0

    def of(self, path: str | Path, start: int) -> int:
        steps = steps_of(path) if isinstance(path, str) else path
        if not steps:
            return start
        if (roots := self._last)[0].line != start:
            roots = self._last = list(_beginning_on(self._parsed(start), start))
        return max((_follow(each, steps) for each in roots), key=lambda each: each[0])[1]

    def _parsed(self, line: int) -> _SyntaxNode:
        text = self._text = self._read() if self._text is None else self._text
        offset = self._offset_of(text, line)
        if _is_json_on_one_line(text, offset):
            return _SyntaxNode(line)
        return _json_map(text, offset, line) or _yaml_map(text, offset, line)

    def _offset_of(self, text: Text, line: int) -> int:
        if line < self._line:
            self._line, self._offset = 1, 0
        while self._line < line and (end := text.find(b"\n", self._offset)) >= 0:
            self._line, self._offset = self._line + 1, end + 1
        return self._offset


def steps_of(path: str) -> Path:
    return [int(index) if index else key or name for index, _, key, name in _STEP.findall(path)]


def _beginning_on(node: _SyntaxNode, line: int) -> Iterator[_SyntaxNode]:
    yield node
    for key, child in node.children.items():
        if child.line == line and (isinstance(key, int) or 0 in child.children):
            yield from _beginning_on(child, line)


def _follow(node: _SyntaxNode, steps: Path) -> tuple[int, int]:
    """How many of the steps are written, and the line of the last of those."""
    for taken, step in enumerate(steps):
        if step not in node.children:
            return taken, node.line
        node = node.children[step]
    return len(steps), node.line


def _is_json_on_one_line(text: Text, offset: int) -> bool:
    end = text.find(b"\n", offset)
    try:
        msgspec.json.decode(memoryview(text)[offset : end if end >= 0 else None], type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def _json_map(text: Text, offset: int, line: int) -> _SyntaxNode | None:
    if not (opening := re.compile(rb'(?:[\]},\[ \t]|"\w+"\s*:)*(?=\{)').match(text, offset)):
        return None
    tokens = _json_tokens(text, opening.end(), line)
    try:
        return _json_node(tokens, *next(tokens), [])
    except (StopIteration, ValueError):
        return None


def _json_tokens(text: Text, offset: int, line: int) -> Iterator[tuple[int, bytes]]:
    while token := _JSON_TOKEN.match(text, offset):
        offset = token.end()
        if token[1] == b"\n":
            line += 1
        else:
            yield line, token[1]


def _json_node(
    tokens: Iterator[tuple[int, bytes]], line: int, token: bytes, repeated: list[tuple[int, str]]
) -> _SyntaxNode:
    node = _SyntaxNode(line)
    while token in (b"{", b"[") and (first := next(tokens))[1] not in (b"}", b"]"):
        if token == b"[":
            node.children[len(node.children)] = _json_node(tokens, *first, repeated)
            continue
        key = str(json.loads(first[1]))
        if key in node.children:
            repeated.append((first[0], key))
        node.children[key] = _json_node(tokens, first[0], next(tokens)[1], repeated)
    return node


def _yaml_map(text: Text, offset: int, line: int) -> _SyntaxNode:
    import yaml

    parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(_Rest(text, offset))
    anchors: dict[str, _SyntaxNode] = {}

    def fill(node: _SyntaxNode, event: Any) -> None:
        if isinstance(event, yaml.AliasEvent):
            node.children = anchors.get(event.anchor or "", node).children
            return
        while isinstance(event, yaml.CollectionStartEvent):
            first = parser.get_event()
            if isinstance(first, yaml.CollectionEndEvent):
                break
            child = _SyntaxNode(line + first.start_mark.line)
            if isinstance(event, yaml.SequenceStartEvent):
                node.children[len(node.children)] = child
                fill(child, first)
                continue
            node.children[key := getattr(first, "value", "")] = child
            fill(child, parser.get_event())
            if key == "<<":
                for merged in child.children.values() if 0 in child.children else (child,):
                    node.children.update(merged.children)
        if event.anchor:
            anchors[event.anchor] = node

    root = _SyntaxNode(line)
    # Begun in the middle of a document, the parser may stumble over what follows the map.
    with suppress(yaml.YAMLError):
        while (event := parser.get_event()) and not isinstance(event, yaml.MappingStartEvent):
            pass
        if event:
            fill(root, event)
    return root


class _Rest:
    """A text from an offset on, without a copy of it."""

    def __init__(self, text: Text, offset: int) -> None:
        self._text, self._offset = text, offset

    def read(self, size: int = 1 << 14, /) -> bytes:
        self._offset += size
        return bytes(self._text[self._offset - size : self._offset])
