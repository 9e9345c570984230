"""Regular expressions. RE2 has the syntax and the matches of Go's. Mirrors sprig's regex.go."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice
from typing import Any

from seatrial.controllers.stages.bounds import OutOfTime
from seatrial.controllers.stages.go_template.values import Functions, NilStrings, Strings, joined
from seatrial.controllers.stages.sprig.encodings import forgiving

_MOST_STEPS = 500_000_000
_REFERENCE = re.compile(r"\$(?:\$|(\w+)|\{(\w+)\})")


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> Any:
    import re2  # Few templates need it.

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error:
        raise ValueError(f"{pattern[:60]!r} is not a valid regular expression") from None


def compiled_for(pattern: str, text: str) -> Any:
    """Nothing can interrupt RE2, so a search that could outlast the time limit is not begun."""
    expression = _compiled(pattern)
    if expression.programsize * len(text) > _MOST_STEPS:
        raise OutOfTime
    return expression


def _matches(pattern: str, text: str, most: int = -1) -> Iterator[Any]:
    """Go passes over an empty match that directly follows another match."""

    def each() -> Iterator[Any]:
        end = -1
        for match in expression.finditer(text):
            if match.end() != end:
                yield match
            end = match.end()

    expression = compiled_for(pattern, text)
    return islice(each(), most if most >= 0 else None)


def _is_match(pattern: str, text: str) -> bool:
    return compiled_for(pattern, text).search(text) is not None


def _find_all(pattern: str, text: str, most: int) -> list[str]:
    return Strings(match[0] for match in _matches(pattern, text, most)) or NilStrings()


def _expanded(replacement: str, match: Any) -> str:
    groups = {str(number): each for number, each in enumerate((match[0], *match.groups()))} | match.groupdict()
    return _REFERENCE.sub(lambda name: "$" if name[0] == "$$" else groups.get(name[1] or name[2]) or "", replacement)


def _replace(pattern: str, text: str, replacement: str, literal: bool = False) -> str:
    parts, at = [], 0
    for match in _matches(pattern, text):
        parts += [text[at : match.start()], replacement if literal else _expanded(replacement, match)]
        at = match.end()
    return joined("", [*parts, text[at:]])


def _split(pattern: str, text: str, most: int) -> list[str]:
    matches, parts, at, start = _matches(pattern, text, most), Strings(), 0, 0
    if not most or (pattern and not text):
        return Strings([""]) if most else NilStrings()
    for match in matches:
        if len(parts) == most - 1:
            break
        start = match.start()
        parts += [text[at:start]] if match.end() else []
        at = match.end()
    return parts if start == len(text) else Strings([*parts, text[at:]])


FUNCTIONS: Functions = {
    "mustRegexMatch": ("ss", _is_match),
    "regexMatch": ("ss", forgiving(_is_match, False)),
    "regexFind": ("ss", lambda pattern, text: "".join(_find_all(pattern, text, 1))),
    "regexFindAll": ("ssi", _find_all),
    "regexReplaceAll": ("sss", _replace),
    "regexReplaceAllLiteral": ("sss", partial(_replace, literal=True)),
    "regexSplit": ("ssi", _split),
    "regexQuoteMeta": ("s", lambda text: re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)),
}
