"""Letter case, and the words of a name."""

import re
import unicodedata
from collections.abc import Callable
from functools import partial

from seatrial.controllers.stages.go_template.values import SPACES, Functions, as_bytes

_CONNECTORS = "-_" + SPACES
_BYTE_SPACES = "\t\n\v\f\r \x85\xa0"
# These two read a name's shape, which has a letter of `_shape` for each character.
_WORD = re.compile(r"_+|\.[._]*|A+(?=Aa)|Aa+|A+|a+|0+|\?+")
_NUMBERED = re.compile(r"0[0a]*")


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
