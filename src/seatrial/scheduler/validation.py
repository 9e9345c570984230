"""Checks a document's fields as kube-scheduler's decoder does, and says which field a mistake is in."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from seatrial.base.errors import InputError, nearest
from seatrial.kube.objects import Obj
from seatrial.kube.times import parse_duration
from seatrial.kube.validation import INT32_MAX, check_range

Step = str | int
"""A key or an index. In a list, text stands for the last entry of that name, which holds if others were dropped."""
DURATION = "a duration"
_TYPE_NAMES = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "a map",
}


class Misconfigured(InputError):
    """A mistake in a scheduler configuration, whose `field` is found from the configuration's top."""

    def __init__(self, text: str, *path: Step) -> None:
        super().__init__(text)
        self.field = _spelt(path)


@contextmanager
def at(*steps: Step, saying: str = "") -> Iterator[None]:
    """A mistake that is found inside is in, or under, this field. `saying` goes before its text."""
    try:
        yield
    except InputError as error:
        below = error.field if isinstance(error, Misconfigured) else ""
        raise Misconfigured(f"{saying}{error}").at(below).at(_spelt(steps)) from None


def check_field(owner: Obj, key: str, least: int, most: int = INT32_MAX, *, prefix: str = "") -> None:
    with at(key):
        check_range(prefix + key, owner.get(key), least, most)


def checked(value: Any, schema: Any, *path: Step, is_open: bool = False) -> Any:
    """A copy of the value without its null fields, or Misconfigured if it does not have the schema.

    A schema is a type, DURATION, a list of one schema, or a dict of schemas; `dict` is a map that is checked elsewhere.
    If it `is_open`, fields that the schema lacks are kept, and only types are checked.
    """
    wanted = schema if isinstance(schema, type) else type(schema)
    if wanted is int and type(value) is float and value.is_integer():
        value = int(value)
    if type(value) is not wanted and (wanted, type(value)) != (float, int):
        found = _TYPE_NAMES[type(value)] if type(value) in (list, dict) else repr(value)[:60]
        expected = "a duration, like 10s" if schema is DURATION else _TYPE_NAMES[wanted]
        raise Misconfigured(f"{_spelt(path)} must be {expected}, not {'empty' if value is None else found}", *path)
    if wanted is int and abs(value) > INT32_MAX and not is_open:
        raise Misconfigured(f"{_spelt(path)} is too large; use at most {INT32_MAX}", *path)
    if schema is DURATION and not is_open:
        with at(*path, saying=f"{_spelt(path)}: "):
            parse_duration(value)
    if isinstance(schema, list):
        return [checked(each, schema[0], *path, index, is_open=is_open) for index, each in enumerate(value)]
    if not isinstance(schema, dict):
        return value
    for key in value:
        if key not in schema and not is_open:
            near = nearest(str(key), schema, cutoff=0.85)
            advice = f"did you mean {near}?" if near else f"the fields here are {', '.join(schema)}"
            raise Misconfigured(f"{_spelt((*path, key))} is not a field; {advice}", *path, key)
    # Any field of a profile's plugins is an extension point.
    schemas = {key: schema.get(key, schema.get("multiPoint", type(each))) for key, each in value.items()}
    return {
        key: checked(each, schemas[key], *path, key, is_open=is_open) for key, each in value.items() if each is not None
    }


def _spelt(path: tuple[Step, ...]) -> str:
    parts = (f".{step}" if isinstance(step, str) and re.fullmatch(r"[^.\[]+", step) else f"[{step!r}]" for step in path)
    return "".join(parts).removeprefix(".")
