"""Cuts objects down to what a replay reads, as the table of kinds marks it. An API server still accepts them."""

from collections.abc import Callable
from functools import cache
from typing import Any

from seatrial.kube.field_schema import FieldSchema, ListOf, Record
from seatrial.kube.kinds import ALL_KINDS, KINDS, kind_of
from seatrial.kube.kinds.common import TRIMMED_METADATA
from seatrial.kube.kinds.workloads import TEMPLATE
from seatrial.kube.objects import Obj
from seatrial.kube.templates.revisions import revision_template, with_revision_template

UNREAD_FIELDS = "unread-fields"
"""As a recording's notes name what this takes out."""

_Cut = Callable[[Any], Any]


def minimal(obj: Obj) -> Obj:
    """Annotations are left to redaction. A kind that is not in the table stays whole, for its own plugin to read."""
    if template := revision_template(obj):
        return with_revision_template(obj, _applied(TEMPLATE, template))
    kind = kind_of(obj)
    return _applied(_schema_of(kind), obj) if kind in ALL_KINDS else obj


def _applied(schema: Record, fields: Obj) -> Obj:
    cut = _cut_of(schema)
    return cut(fields) if cut else fields


@cache
def _schema_of(kind: str) -> Record:
    schema = ALL_KINDS[kind].schema
    return schema.remarked(metadata=TRIMMED_METADATA) if kind in KINDS else schema


@cache
def _cut_of(schema: FieldSchema) -> _Cut | None:
    """None if it stays whole. An object that is being recorded has not been checked, so a field may hold anything."""
    trim = schema.trim or (lambda value: value)
    if isinstance(schema, ListOf):
        item = _cut_of(schema.item)
        if item is None:
            return schema.trim
        return lambda items: trim([item(each) for each in items]) if isinstance(items, list) else items
    if not isinstance(schema, Record):
        return schema.trim
    cuts = {name: cut for name, each in schema.fields.items() if (cut := _cut_of(each))}
    names = schema.in_minimal

    def of_record(fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        kept = fields if names is None else {name: value for name, value in fields.items() if name in names}
        return trim(kept | {name: cut(kept[name]) for name, cut in cuts.items() if kept.get(name)})

    return of_record if cuts or names is not None or schema.trim else None
