"""The parts that rules are made of. A rule gives the new form of a value, or None to leave its field out."""

import re
from collections.abc import Callable, Container
from typing import Any

from seatrial.record.anonymize import public
from seatrial.record.anonymize.names import Names, renamer

Rule = Callable[[Names, Any], Any]


def plain(names: Names, value: Any) -> Any:
    """Numbers, flags, amounts, shifted times and the API's choices, alone or in a list."""
    if isinstance(value, list):
        return _PLAINS(names, value)
    if isinstance(value, str) and public.TIME.fullmatch(value):
        return names.times.text(value)
    return value if isinstance(value, int | float) or (isinstance(value, str) and public.is_plain(value)) else None


def only(plain_fields: str = "", /, **rules: Rule) -> Rule:
    """A map with nothing but these fields."""
    rules |= dict.fromkeys(plain_fields.split(), plain)

    def rule(names: Names, value: Any) -> Any:
        if not isinstance(value, dict):
            return None
        changed = ((name, rules[name](names, each)) for name, each in value.items() if name in rules)
        return {name: each for name, each in changed if each is not None}

    return rule


def each(item: Rule) -> Rule:
    def rule(names: Names, value: Any) -> Any:
        return [new for old in value if (new := item(names, old)) is not None] if isinstance(value, list) else None

    return rule


def keyed(key: Callable[[Names, str], str], item: Rule) -> Rule:
    def rule(names: Names, value: Any) -> Any:
        if not isinstance(value, dict):
            return None
        changed = ((key(names, name), item(names, old)) for name, old in value.items())
        return {name: new for name, new in changed if new is not None}

    return rule


def text(rename: Callable[[Names, str], str]) -> Rule:
    return lambda names, value: rename(names, value) if isinstance(value, str) else None


def renamed(sort: str) -> Rule:
    return text(renamer(sort))


def among(words: Container[str]) -> Rule:
    return lambda _, value: value if isinstance(value, str) and value in words else None


def matching(pattern: re.Pattern[str]) -> Rule:
    return lambda _, value: value if isinstance(value, str) and pattern.fullmatch(value) else None


def fixed(replacement: Any) -> Rule:
    """For what an API server requires and nothing reads."""
    return lambda *_: replacement


_PLAINS = each(plain)
API_VERSION = matching(public.API_VERSION)
