"""Finds the one scheduler configuration in a file or an object, whatever it is wrapped in."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from seatrial.base.errors import InputError
from seatrial.base.limits import in_memory
from seatrial.kube.objects import Obj
from seatrial.scheduler.config.fields import CONFIGURATION
from seatrial.scheduler.config.versions import KIND, is_of_group
from seatrial.scheduler.validation import Misconfigured
from seatrial.sources.text.content import whole_text
from seatrial.sources.text.documents import documents_in
from seatrial.sources.text.files import File
from seatrial.sources.text.json_text import Document, Text, decoded
from seatrial.sources.text.lines import line_of, repeated_keys_in, steps_of

_LITERAL_BLOCK = re.compile(rb":\s+\|[-+\d]*\s*(#.*)?$")


@dataclass(frozen=True)
class _ConfigLocation:
    """Where a value is written: `path` leads to it from the map on line `start` of the text."""

    text: Text | None = None
    start: int = 1
    path: tuple[str | int, ...] = ()
    holder: "_ConfigLocation | None" = None
    """The key of a ConfigMap that the text is the value of."""

    def under(self, *steps: str | int) -> "_ConfigLocation":
        return replace(self, path=(*self.path, *steps))

    def line(self) -> int | None:
        return None if self.text is None else self.in_file(line_of(self.text, self.path, self.start))

    def in_file(self, line: int) -> int | None:
        if self.holder is None:
            return line
        if (key_line := self.holder.line()) is None or self.holder.text is None or self.holder.holder:
            return key_line
        # Only in a literal block is a line of the value a line of the file.
        is_literal = _LITERAL_BLOCK.search(self.holder.text.split(b"\n", key_line)[key_line - 1])
        return key_line + line if is_literal else key_line


@dataclass(frozen=True)
class FoundConfig:
    name: str
    document: Obj
    place: _ConfigLocation

    def located(self, error: InputError) -> Misconfigured:
        """The error with the file's name, and with the line if it is about a field."""
        path = _written_path(self.document, error.field) if isinstance(error, Misconfigured) else []
        line = self.place.under(*path).line() if isinstance(error, Misconfigured) else None
        return Misconfigured(f"{_where(self.name, line)}: {error}", *self.place.path, *path)


def find_in_file(path: str | os.PathLike[str]) -> FoundConfig:
    file = File(path)
    with in_memory(file.name):
        text = whole_text(file)
        found = _only(_in_documents(documents_in(file.name, text), file.name, _ConfigLocation(text)), file.name)
    return replace(found, name=os.fspath(path))


def find_in_object(obj: Obj, name: str) -> FoundConfig:
    return _only(_in_value(obj, name, _ConfigLocation()), name) if obj else FoundConfig(name, obj, _ConfigLocation())


def _written_path(value: Any, field: str) -> list[str | int]:
    """The field's keys and indexes, as far as the document has them."""
    path: list[str | int] = []
    for step in steps_of(field):
        keys = dict(enumerate(value)) if isinstance(value, list) else value if isinstance(value, dict) else {}
        if isinstance(value, list) and isinstance(step, str):
            found = [key for key, each in keys.items() if isinstance(each, dict) and each.get("name", "") == step]
        else:
            found = [step] if step in keys else []
        if not found:
            break
        path.append(found[-1])
        value = keys[found[-1]]
    return path


def _where(name: str, line: int | None) -> str:
    return f"{name}, line {line}" if line else name


def _only(configurations: Iterable[FoundConfig], name: str) -> FoundConfig:
    found = list(configurations)
    if not found:
        raise InputError(f"{name} holds no {KIND}; give a file with `kind: {KIND}`, or a ConfigMap that contains one")
    if len(found) > 1:
        raise InputError(f"{name} holds {len(found)} scheduler configurations; put the one to use in a file of its own")
    return found[0]


def _in_documents(documents: Iterable[Document], name: str, place: _ConfigLocation) -> Iterator[FoundConfig]:
    for document in documents:
        try:
            value = decoded(document.text, one_object=not _is_collection(document))
        except InputError as error:
            raise InputError(f"{_where(name, place.in_file(document.line))}: {error}") from None
        if isinstance(value, list):
            for item, (line, _) in zip(value, document.items(None, msgspec.Raw(document.text)), strict=True):
                yield from _in_value(item, name, replace(place, start=line))
            continue
        for found in _in_value(value, name, replace(place, start=document.line)):
            # kubectl lets the last of two equal keys win, but kube-scheduler refuses them.
            for line, key in repeated_keys_in(document) if found.document is value else ():
                raise InputError(f"{_where(name, place.in_file(line))}: {key} is written twice; merge the two")
            yield found


def _is_collection(document: Document) -> bool:
    with suppress(ValueError, msgspec.DecodeError):
        fields = document.fields()
        return fields is None or "items" in fields or "schedulerConfig" in fields
    return False


def _in_value(value: Any, name: str, place: _ConfigLocation) -> Iterator[FoundConfig]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _in_value(item, name, place.under(index))
    if not isinstance(value, dict):
        return
    kind = value.get("kind")
    if kind == KIND:
        yield FoundConfig(name, value, place)
    elif kind in ("ConfigMap", None) and isinstance(value.get("data"), dict):
        yield from _in_config_map(value["data"], name, place.under("data"))
    elif "items" in value:
        yield from _in_value(value["items"], name, place.under("items"))
    elif kind is None and isinstance(value.get("schedulerConfig"), dict):
        # An export of kube-scheduler-simulator.
        yield FoundConfig(name, value["schedulerConfig"], place.under("schedulerConfig"))
    elif kind is None and value.keys() & (CONFIGURATION.keys() - {"apiVersion"}):
        yield FoundConfig(name, value, place)
    elif kind and is_of_group(value) and not str(kind).endswith("Args"):
        raise FoundConfig(name, value, place).located(Misconfigured(f"kind is {str(kind)[:60]!r}; use {KIND}", "kind"))


def _in_config_map(data: Obj, name: str, place: _ConfigLocation) -> Iterator[FoundConfig]:
    from seatrial.sources.text.yaml_text import yaml_documents

    for key, text in data.items():
        if isinstance(text, str) and KIND in text:
            documents = yaml_documents(f"{name}, ConfigMap key {key}", text.encode())
            yield from _in_documents(documents, name, _ConfigLocation(text.encode(), holder=place.under(key)))
