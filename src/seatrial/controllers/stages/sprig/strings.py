"""Cutting, joining and quoting strings. As in Go, lengths and positions count bytes. Mirrors sprig's strings.go."""

from collections.abc import Sequence
from typing import Any

from seatrial.controllers.stages.go_template.formatting import quoted, shown
from seatrial.controllers.stages.go_template.values import (
    SPACES,
    Functions,
    StringMap,
    Strings,
    as_bytes,
    as_text,
    counted,
    joined,
    reserve,
)

_BYTES_PER_PIECE = 64


def cut(values: Sequence[Any], start: int, end: int) -> Any:
    if not 0 <= start <= end <= len(values):
        raise IndexError(f"[{start}:{end}] is out of range for a length of {len(values)}")
    return values[start:end]


def _texts(values: Any) -> Strings:
    """Without the missing ones."""
    return Strings(
        shown(each) for each in (values if isinstance(values, list | tuple) else [values]) if each is not None
    )


def _substring(start: int, end: int, text: str) -> str:
    data = as_bytes(text)
    return as_text(cut(data, max(start, 0), len(data) if start >= 0 and not 0 <= end <= len(data) else end))


def _repeat(count: int, text: str) -> str:
    if count < 0:
        raise ValueError("the count is negative")
    reserve(counted(count) * len(text))
    return text * count


def _replace(old: str, new: str, text: str) -> str:
    reserve(text.count(old) * len(new))
    return text.replace(old, new)


def _indent(count: int, text: str) -> str:
    margin = _repeat(count, " ")
    return margin + _replace("\n", "\n" + margin, text)


def _split(separator: str, most: int, text: str) -> Strings:
    pieces = text.count(separator) + 1
    reserve(_BYTES_PER_PIECE * (pieces if most < 0 else min(pieces, most)))
    if separator:
        return Strings(text.split(separator, most - 1) if most else ())
    return Strings([*text[: most - 1], text[most - 1 :]] if 0 < most < len(text) else text if most else ())


def _numbered(separator: str, most: int, text: str) -> StringMap:
    return StringMap((f"_{number}", part) for number, part in enumerate(_split(separator, most, text)))


def _abbreviated(offset: int, width: int, text: str) -> str:
    data = as_bytes(text)
    if width < (7 if offset > 0 else 4) or len(data) <= width:
        return text
    last = len(data) - (width - 3)
    if min(offset, last) <= 4:
        return as_text(data[: width - 3]) + "..."
    return "..." + _abbreviated(0, width - 3, as_text(data[min(offset, last) :]))


def _wrapped(width: int, separator: str, text: str, breaks_words: bool = True) -> str:
    data, width, at, lines = as_bytes(text), max(width, 1), 0, []
    while len(data) - at > width:
        space = data.rfind(b" ", at, at + width + 1)
        if data.startswith(b" ", at):
            at += 1
        elif space < 0 and breaks_words:
            lines.append(data[at : at + width])
            at += width
        elif space >= 0 or (space := data.find(b" ", at + width)) >= 0:
            lines.append(data[at:space])
            at = space + 1
        else:
            break
    return joined(separator or "\n", map(as_text, [*lines, data[at:]]))


FUNCTIONS: Functions = {
    "hello": ("", lambda: "Hello!"),
    "toString": ("a", shown),
    "toStrings": ("a", _texts),
    "sortAlpha": ("a", lambda value: Strings(sorted(_texts(value)) if isinstance(value, list) else [shown(value)])),
    "join": ("sa", lambda separator, values: joined(separator, _texts(values))),
    "cat": ("a*", lambda *values: joined(" ", _texts(values))),
    "quote": ("a*", lambda *values: joined(" ", map(quoted, _texts(values)))),
    "squote": ("a*", lambda *values: joined(" ", (f"'{each}'" for each in _texts(values)))),
    "trim": ("s", lambda text: text.strip(SPACES)),
    "trimAll": ("ss", lambda characters, text: text.strip("".join(set(characters)))),
    "trimPrefix": ("ss", lambda prefix, text: text.removeprefix(prefix)),
    "trimSuffix": ("ss", lambda suffix, text: text.removesuffix(suffix)),
    "contains": ("ss", lambda part, text: part in text),
    "hasPrefix": ("ss", lambda prefix, text: text.startswith(prefix)),
    "hasSuffix": ("ss", lambda suffix, text: text.endswith(suffix)),
    "trunc": ("is", lambda count, text: as_text(as_bytes(text)[count:] if count < 0 else as_bytes(text)[:count])),
    "substr": ("iis", _substring),
    "repeat": ("is", _repeat),
    "replace": ("sss", _replace),
    "indent": ("is", _indent),
    "nindent": ("is", lambda count, text: "\n" + _indent(count, text)),
    "plural": ("ssi", lambda one, many, count: one if count == 1 else many),
    "splitList": ("ss", lambda separator, text: _split(separator, -1, text)),
    "split": ("ss", lambda separator, text: _numbered(separator, -1, text)),
    "splitn": ("sis", _numbered),
    "abbrev": ("is", lambda width, text: _abbreviated(0, width, text)),
    "abbrevboth": ("iis", _abbreviated),
    "wrap": ("is", lambda width, text: _wrapped(width, "\n", text, breaks_words=False)),
    "wrapWith": ("iss", _wrapped),
}
