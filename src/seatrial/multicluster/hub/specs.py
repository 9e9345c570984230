"""Reads the specs of Karmada's kinds into structs, and finds the fields that this leaves unread."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from seatrial.kube.selectors import Requirement, equality_selector, matches

T = TypeVar("T")

_AS_IF_ABSENT: tuple[Any, ...] = (None, False, "", [], {}, "default-scheduler")


class SpecStruct(Struct, rename="camel"):
    pass


class _Expression(SpecStruct):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: tuple[str, ...] = ()


class LabelSelector(SpecStruct):
    match_labels: dict[str, str] = {}
    match_expressions: list[_Expression] = []

    def accepts(self, labels: Mapping[str, str]) -> bool:
        more = tuple(Requirement(each.key, each.operator, each.values) for each in self.match_expressions)
        return matches(equality_selector(self.match_labels) + more, labels)


def read_spec(written: Any, shape: type[T]) -> T:
    """Raises msgspec.ValidationError."""
    return msgspec.convert(_without_nulls(written or {}), shape)


def problem_in(error: msgspec.ValidationError) -> str:
    return str(error).replace("`$", "`spec")


def unread(written: Any, read: Any, path: str) -> Iterator[str]:
    if isinstance(read, list):
        for index, (each, parsed) in enumerate(zip(written or (), read, strict=True)):
            yield from unread(each, parsed, f"{path}[{index}]")
    elif isinstance(read, Struct):
        attributes = dict(zip(read.__struct_encode_fields__, read.__struct_fields__, strict=True))
        for name, value in (written or {}).items():
            if name in attributes:
                yield from unread(value, getattr(read, attributes[name]), f"{path}.{name}")
            elif value not in _AS_IF_ABSENT:
                yield f"{path}.{name}"


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nulls(part) for name, part in value.items() if part is not None}
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value
