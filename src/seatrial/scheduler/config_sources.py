"""Finds the one scheduler configuration in a file or an object, whatever it is wrapped in."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from seatrial.errors import InputError
from seatrial.kube.objects import Obj
from seatrial.scheduler.config_fields import CONFIGURATION
from seatrial.scheduler.config_versions import KIND


def find_in_file(path: str | os.PathLike[str]) -> Obj:
    from seatrial.trace.documents import read_documents

    return _only((value for _, value in read_documents(Path(path))), os.fspath(path))


def find_in_object(obj: Obj, name: str) -> Obj:
    return _only([obj], name) if obj else obj


def _only(values: Iterable[Any], name: str) -> Obj:
    found = [each for value in values for each in _configurations(value, name)]
    if not found:
        raise InputError(f"{name} holds no {KIND}; give a file with `kind: {KIND}`, or a ConfigMap that contains one")
    if len(found) > 1:
        raise InputError(f"{name} holds {len(found)} scheduler configurations; put the one to use in a file of its own")
    return found[0]


def _configurations(value: Any, name: str) -> Iterator[Obj]:
    if isinstance(value, list):
        for item in value:
            yield from _configurations(item, name)
    if not isinstance(value, dict):
        return
    kind = value.get("kind")
    if kind == KIND:
        yield value
    elif kind in ("ConfigMap", None) and isinstance(value.get("data"), dict):
        for key, text in value["data"].items():
            if isinstance(text, str) and KIND in text:
                yield from _embedded(text, f"{name}, ConfigMap key {key}")
    elif "items" in value:
        yield from _configurations(value["items"], name)
    elif kind is None and isinstance(value.get("schedulerConfig"), dict):
        # An export of kube-scheduler-simulator.
        yield value["schedulerConfig"]
    elif kind is None and value.keys() & (CONFIGURATION.keys() - {"apiVersion"}):
        yield value


def _embedded(text: str, name: str) -> Iterator[Obj]:
    from seatrial.trace.yaml_reader import parse_yaml

    for _, value in parse_yaml(text, name):
        if isinstance(value, dict) and value.get("kind") == KIND:
            yield value
