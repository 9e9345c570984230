"""Finds the one scheduler configuration in a file or an object, whatever it is wrapped in."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from seatrial.errors import InputError
from seatrial.kube.objects import Obj
from seatrial.scheduler.config_fields import CONFIGURATION
from seatrial.scheduler.config_versions import KIND
from seatrial.trace.documents import documents_of
from seatrial.trace.files import File
from seatrial.trace.json_text import Document, decoded
from seatrial.trace.room import in_memory


def find_in_file(path: str | os.PathLike[str]) -> Obj:
    file = File(path)
    with in_memory(file.name):
        return _only(_in_documents(documents_of(file), file.name), file.name)


def find_in_object(obj: Obj, name: str) -> Obj:
    return _only(_in_value(obj, name), name) if obj else obj


def _only(configurations: Iterable[Obj], name: str) -> Obj:
    found = list(configurations)
    if not found:
        raise InputError(f"{name} holds no {KIND}; give a file with `kind: {KIND}`, or a ConfigMap that contains one")
    if len(found) > 1:
        raise InputError(f"{name} holds {len(found)} scheduler configurations; put the one to use in a file of its own")
    return found[0]


def _in_documents(documents: Iterable[Document], name: str) -> Iterator[Obj]:
    for document in documents:
        try:
            value = decoded(document.text, one_object=not _is_collection(document))
        except InputError as error:
            raise InputError(f"{name}, line {document.line}: {error}") from None
        for found in _in_value(value, name):
            # kubectl lets the last of two equal keys win, but kube-scheduler refuses them.
            if found is value and document.repeated_keys:
                line, key = document.repeated_keys[0]
                raise InputError(f"{name}, line {line}: {key} is written twice; merge the two")
            yield found


def _is_collection(document: Document) -> bool:
    with suppress(ValueError, msgspec.DecodeError):
        fields = document.fields()
        return fields is None or "items" in fields or "schedulerConfig" in fields
    return False


def _in_value(value: Any, name: str) -> Iterator[Obj]:
    if isinstance(value, list):
        for item in value:
            yield from _in_value(item, name)
    if not isinstance(value, dict):
        return
    kind = value.get("kind")
    if kind == KIND:
        yield value
    elif kind in ("ConfigMap", None) and isinstance(value.get("data"), dict):
        yield from _in_config_map(value["data"], name)
    elif "items" in value:
        yield from _in_value(value["items"], name)
    elif kind is None and isinstance(value.get("schedulerConfig"), dict):
        # An export of kube-scheduler-simulator.
        yield value["schedulerConfig"]
    elif kind is None and value.keys() & (CONFIGURATION.keys() - {"apiVersion"}):
        yield value


def _in_config_map(data: Obj, name: str) -> Iterator[Obj]:
    from seatrial.trace.yaml_text import yaml_documents

    for key, text in data.items():
        if isinstance(text, str) and KIND in text:
            where = f"{name}, ConfigMap key {key}"
            yield from _in_documents(yaml_documents(where, text.encode()), where)
