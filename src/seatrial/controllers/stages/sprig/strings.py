"""Cutting, joining and quoting strings, their letter case, and the words of a name.

As in Go, lengths and positions count bytes. Mirrors sprig's strings.go.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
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
_CONNECTORS = "-_" + SPACES
_BYTE_SPACES = "\t\n\v\f\r \x85\xa0"
# These two read a name's shape, which has a letter of `_shape` for each character.
_WORD = re.compile(r"_+|\.[._]*|A+(?=Aa)|Aa+|A+|a+|0+|\?+")
_NUMBERED = re.compile(r"0[0a]*")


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


def _each(change: Callable[[str], str], text: str) -> str:
    """Go changes one character to one, so that ß has no capital."""
    return change(text) if text.isascii() else "".join(new if len(new := change(old)) == 1 else old for old in text)


_upper, _lower = partial(_each, str.upper), partial(_each, str.lower)


def _title(text: str) -> str:
    return re.sub(rf"(?<![^\0-/:-@\[-^`{{-\x7f{SPACES}])\w", lambda match: _each(str.title, match[0]), text)


def _without_spaces(text: str) -> str:
    """Sprig takes each byte for a character here, and in `initials`."""
    characters = as_bytes(text).decode("latin-1")
    kept = re.sub(f"[{_BYTE_SPACES}]", "", characters)
    return text if kept == characters else kept


def _initials(text: str) -> str:
    return "".join(word[0] for word in re.findall(f"[^{_BYTE_SPACES}]+", as_bytes(text).decode("latin-1")))


def _pascal_case(text: str) -> str:
    if not text.strip(_CONNECTORS):
        return text + text[-1:]

    def word(match: re.Match[str]) -> str:
        before, letters = match.groups()
        capitals = next((at for at, each in enumerate(letters) if not each.isupper()), len(letters))
        rest = _lower(letters[1:capitals]) + letters[max(capitals, 1) :]
        return (before[:-1] if match.start() else before) + _upper(letters[0]) + rest

    body = text.rstrip(_CONNECTORS)
    return re.sub(f"([{_CONNECTORS}]*)([^{_CONNECTORS}]+)", word, body) + text[len(body) :]


def _shape(character: str) -> str:
    if character in _CONNECTORS:
        return "_"
    category = unicodedata.category(character)
    if "\u3400" <= character <= "\u9fcc":
        return "?"
    return "A" if category == "Lu" else {"L": "a", "N": "0", "P": "."}.get(category[0], "?")


def _connected(connector: str, text: str) -> str:
    """Lower case with a connector between words. A number stays with the word before, unless letters follow it."""
    shape, at, last, result = "".join(map(_shape, text)), 0, "_", []
    while match := _WORD.match(shape, at):
        kind, end = shape[at], match.end()
        trails = kind == "0" and last in "Aa?" and shape[end : end + 1] != "a"
        if not trails and (number := _NUMBERED.match(shape, at)):
            end = number.end()
        if kind == ".":
            end = next((each for each in range(at, end) if unicodedata.category(text[each])[0] != "P"), end)
        if not trails and last not in "_." and kind not in "_.":
            result.append(connector)
        result.append(connector * (end - at) if kind == "_" else _lower(text[at:end]))
        at, last = end, kind
    return "".join(result)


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
    "upper": ("s", _upper),
    "lower": ("s", _lower),
    "swapcase": ("s", partial(_each, str.swapcase)),
    "title": ("s", _title),
    "untitle": ("s", lambda text: re.sub(f"(?<![^{SPACES}]).", lambda match: _lower(match[0]), text)),
    "nospace": ("s", _without_spaces),
    "initials": ("s", _initials),
    "camelcase": ("s", _pascal_case),
    "snakecase": ("s", partial(_connected, "_")),
    "kebabcase": ("s", partial(_connected, "-")),
}
