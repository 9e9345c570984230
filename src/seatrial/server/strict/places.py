"""A value together with its path, so that a rule can say where it is broken."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from seatrial.base.errors import InputError


class FieldError(NamedTuple):
    field: str
    text: str


Faults = Iterator[FieldError]


class FieldValue:
    """It is false if its value is absent, empty or zero. So is any place below an absent one."""

    __slots__ = ("path", "value")

    def __init__(self, value: Any, path: str = "") -> None:
        self.value, self.path = value, path

    def __bool__(self) -> bool:
        return bool(self.value)

    def __getitem__(self, path: str) -> "FieldValue":
        value = self.value
        for name in path.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        return FieldValue(value, f"{self.path}.{path}" if self.path else path)

    def __iter__(self) -> Iterator["FieldValue"]:
        items = self.value if isinstance(self.value, list) else ()
        return (FieldValue(item, f"{self.path}[{index}]") for index, item in enumerate(items))

    @property
    def is_set(self) -> bool:
        return self.value not in (None, "", [])

    def entry(self, key: str) -> "FieldValue":
        return FieldValue((self.value or {}).get(key), f"{self.path}[{key[:320]!r}]")

    def entries(self) -> Iterator[tuple[str, "FieldValue"]]:
        return ((key, self.entry(key)) for key in (self.value if isinstance(self.value, dict) else ()))

    def fault(self, text: str) -> FieldError:
        return FieldError(self.path, f"{self.path} {text}")

    def refused(self, text: str) -> Faults:
        """For a field that must not be set."""
        if self.is_set:
            yield self.fault(text)

    def required(self, fix: str = "add it") -> Faults:
        if not self.is_set:
            yield self.fault(f"is missing or empty; {fix}")

    def within(self, least: int, most: int) -> Faults:
        if self.is_set and not least <= self.value <= most:
            yield self.fault(f"must be from {least} to {most}, not {self.value}")

    def among(self, choices: Iterable[str]) -> Faults:
        if self.is_set and self.value not in choices:
            yield self.fault(f"must be one of {', '.join(choices)}, not {str(self.value)[:60]!r}")

    def passes(self, check: Callable[[Any], object]) -> Faults:
        """For one of admission's checks."""
        try:
            check(self.value)
        except InputError as error:
            yield FieldError(error.at(self.path).field, str(error))


def distinct(places: Iterable[FieldValue], key: Callable[[FieldValue], object] = lambda place: place.value) -> Faults:
    """Those that are not set, or whose key is None, may repeat."""
    first: dict[object, FieldValue] = {}
    for place in places:
        if place.is_set and (each := key(place)) is not None and first.setdefault(each, place) is not place:
            what = "" if isinstance(place.value, dict) else f" {str(place.value)[:80]!r},"
            yield place.fault(f"is{what} the same as {first[each].path}; change or remove one")
