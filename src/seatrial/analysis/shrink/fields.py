"""The fields that can be taken out of an object while it stays valid, and means what it meant.

The table of kinds marks what is divisible.
A selector's term or a toleration goes whole or not at all: with a part missing it would refuse every node or none.
"""

from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from seatrial.analysis.shrink.case import Case, ObjectSpan
from seatrial.base.errors import InputError
from seatrial.kube.field_schema import FieldSchema, ListOf, MapOf, Record
from seatrial.kube.kinds import ADDED_KINDS, KINDS, WORKLOADS
from seatrial.kube.kinds.common import METADATA
from seatrial.kube.objects import Obj
from seatrial.kube.schema import checked
from seatrial.kube.volumes import CLAIM, VOLUME
from seatrial.record.minimal import minimal

FieldPath = tuple[str, ...]
Field = tuple[FieldPath, ObjectSpan]

_CONTAINERS = ("containers", "initContainers")
_IDENTITY = {("apiVersion",), ("kind",), *(("metadata", name) for name in ("name", "namespace", "uid"))}
_ALWAYS_OFFERED = ("cpu", "memory", "pods")
_SELDOM_MATTER = {
    *("creationTimestamp", "generateName", "generation", "resourceVersion", "annotations", "finalizers", "limits"),
    *("conditions", "containerStatuses", "initContainerStatuses", "startTime", "phase", "nodeInfo", "capacity"),
    *("restartPolicy", "terminationGracePeriodSeconds"),
}
_ASK_FOR_A_POD = (VOLUME, CLAIM, "StorageClass", "CSIStorageCapacity", "RuntimeClass")
_GONE = object()
_WHOLE, _ANY, _CUSTOM = FieldSchema(), FieldSchema().divisible, FieldSchema().divisible
"""Of a field that is not read, of any field of a custom resource, and of the custom resource itself."""


def removable(case: Case, pod: str | None) -> list[Field]:
    """Sorted, so that the same field of several objects is tried at once.

    A node keeps what pods ask it for, and nodes and volumes keep the labels that are asked about for `pod`: without
    them they would refuse it with the same words, for another cause.
    """
    objects = [(line.span, case.store.obj(line)) for line in case.lines if line.action != "Delete"]
    requested = _texts([obj.get("spec") for span, obj in objects if span.kind in ("Pod", *WORKLOADS)])
    asked = _asked(objects, pod, case.config) if pod else set()
    fields = {
        (path, span)
        for span, obj in objects
        for path in _paths(obj, (), _schema_of(span.kind))
        if not _is_needed(path, span.kind, obj, requested, asked)
    }
    return sorted(fields, key=lambda field: (field[1].kind, field[1].key == pod, field))


def seldom_matter(fields: Collection[Field]) -> list[Field]:
    return [field for field in fields if not _SELDOM_MATTER.isdisjoint(field[0])]


def without_unread(case: Case) -> Case:
    store = case.store
    return case.with_lines(store.rewritten(line, minimal(store.obj(line))) for line in case.lines)


def without_fields(case: Case, fields: Collection[Field]) -> Case | None:
    """None if an object would not be valid."""
    paths: dict[ObjectSpan, set[FieldPath]] = {}
    for path, span in fields:
        paths.setdefault(span, set()).add(path)
    lines = []
    for line in case.lines:
        if line.span not in paths or line.action == "Delete":
            lines.append(line)
            continue
        obj = _pruned(case.store.obj(line), (), _schema_of(line.span.kind), paths[line.span])
        try:
            checked(obj)
        except InputError:
            return None
        lines.append(case.store.rewritten(line, obj))
    return case.with_lines(lines)


def _asked(objects: list[tuple[ObjectSpan, Obj]], pod: str, config: Obj | None) -> set[str]:
    """By the pod, by storage, or by the affinity that a profile adds."""
    askers = (obj for span, obj in objects if span[:2] == ("Pod", pod) or span.kind in _ASK_FOR_A_POD)
    return _texts([config, *({**obj, "metadata": None} for obj in askers)])


def _schema_of(kind: str) -> FieldSchema:
    known = KINDS.get(kind) or ADDED_KINDS.get(kind)
    return known.schema.divisible if known else _CUSTOM


def _inside(schema: FieldSchema, name: str) -> FieldSchema:
    if isinstance(schema, Record):
        return schema.fields.get(name, _WHOLE)
    if isinstance(schema, ListOf | MapOf):
        return schema.item
    return METADATA if schema is _CUSTOM and name == "metadata" else _ANY


def _parts(value: Any, schema: FieldSchema) -> list[tuple[str, Any]] | None:
    """None for what is taken out only as a whole. A list's item is known by its text, or if divisible by its name."""
    if not (value and isinstance(value, dict | list) and schema.is_divisible):
        return None
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(schema, ListOf) and schema.item.is_divisible and all("name" in item for item in value):
        return [(str(item["name"]), item) for item in value]
    return [(msgspec.json.encode(item).decode(), item) for item in value]


def _paths(value: Any, path: FieldPath, schema: FieldSchema) -> Iterator[FieldPath]:
    parts = _parts(value, schema)
    if parts is None:
        yield path
        return
    for name, part in parts:
        if path and path[-1] in _CONTAINERS and (len(parts) > 1 or path[-1] == "initContainers"):
            yield (*path, name)
        yield from _paths(part, (*path, name), _inside(schema, name))


def _is_needed(path: FieldPath, kind: str, obj: Obj, requested: set[str], asked: set[str]) -> bool:
    if path in _IDENTITY:
        return True
    if kind in ("Node", VOLUME) and path[:-1] == ("metadata", "labels"):
        return path[-1] in asked
    if kind == "Node":
        offer = "allocatable" if "allocatable" in obj.get("status", ()) else "capacity"
        return path[:-1] == ("status", offer) and (path[-1] in _ALWAYS_OFFERED or path[-1] in requested)
    if kind == "Pod" or kind in WORKLOADS:
        names_container = len(path) > 2 and path[-3] in _CONTAINERS and path[-1] in ("name", "image")
        return names_container or path in (("spec", "nodeName"), ("spec", "selector"))
    return kind in KINDS and len(path) == 1 and path[0] not in ("metadata", "status")


def _pruned(value: Any, path: FieldPath, schema: FieldSchema, gone: set[FieldPath]) -> Any:
    if path in gone:
        return _GONE
    parts = _parts(value, schema)
    if parts is None:
        return value
    pruned = ((name, _pruned(part, (*path, name), _inside(schema, name), gone)) for name, part in parts)
    kept = [(name, rest) for name, rest in pruned if rest is not _GONE]
    if not kept:
        return _GONE
    return dict(kept) if isinstance(value, dict) else [part for _, part in kept]


def _texts(value: Any) -> set[str]:
    """Every key and every string in it."""
    if isinstance(value, dict):
        return {*value, *_texts(list(value.values()))}
    if isinstance(value, list):
        return set().union(*map(_texts, value))
    return {value} if isinstance(value, str) else set()
