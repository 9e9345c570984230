"""Walks an object along the fields that seatrial reads and those that it does not."""

from functools import cache

from seatrial.base.errors import InputError, nearest
from seatrial.kube.field_schema import FieldSchema, ListOf, MapOf, Record
from seatrial.kube.kinds import ALL_KINDS, kind_of
from seatrial.kube.kinds.common import ANY_KIND
from seatrial.kube.kinds.unread import UNREAD, fields_of
from seatrial.kube.objects import Obj
from seatrial.server.strict.formats import SCALARS, Format
from seatrial.server.strict.places import Faults, FieldError, FieldValue

_ANY = FieldSchema()
_NO_ITEMS = {"[": ListOf(_ANY), "{": MapOf(_ANY)}


def schema_of(kind: str) -> Record:
    """The table has every field only for the kinds that are known without their group."""
    return ALL_KINDS[kind].schema if kind in ALL_KINDS and "." not in kind else ANY_KIND


def undecodable(obj: Obj) -> Faults:
    """Unknown fields and wrong types, in an object that has not been checked in any way."""
    return _walk(FieldValue(obj), schema_of(kind_of(obj)), values=False)


def wrong_values(obj: Obj) -> Faults:
    """Of the fields that are not read: what is missing, out of range or misspelt. The types must be right."""
    return _walk(FieldValue({**obj, "status": None}), schema_of(kind_of(obj)), values=True)


def _walk(place: FieldValue, kind: FieldSchema | str, *, values: bool) -> Faults:
    if isinstance(kind, ListOf | MapOf):
        yield from _in_items(place, kind.item, values=values)
    elif isinstance(kind, Record) or kind in UNREAD:
        if isinstance(place.value, dict) or (place.value is None and values):
            yield from _in_map(place, kind, values=values)
        elif isinstance(kind, str):
            yield from _of_type(place, _NO_ITEMS["{"])
    elif isinstance(kind, FieldSchema) or kind == "any":
        return
    elif kind[0] not in _NO_ITEMS:
        scalar = SCALARS.get(kind) or _choice(kind)
        yield from scalar.faults(place) if values else _of_type(place, scalar.schema)
    elif isinstance(place.value, list if kind[0] == "[" else dict):
        yield from _in_items(place, kind[1:-1], values=values)
    else:
        yield from _of_type(place, _NO_ITEMS[kind[0]])


def _in_items(place: FieldValue, kind: FieldSchema | str, *, values: bool) -> Faults:
    if isinstance(kind, str | Record):
        for item in (*place, *(entry for _, entry in place.entries())):
            yield from _walk(item, kind, values=values)


def _in_map(place: FieldValue, record: Record | str, *, values: bool) -> Faults:
    fields = fields_of(record)
    for name, value in (place.value or {}).items():
        if name in fields:
            if value is not None and (value != "" or not values):
                yield from _walk(place[name], fields[name].type, values=values)
        elif not values and record is not ANY_KIND:
            meant = nearest(name, fields)
            hint = f"did you mean {meant}?" if meant else "check its spelling and indentation"
            field = place[name] if name.isidentifier() else place.entry(name)
            yield FieldError(field.path, f"{field.path[:300]} is not a known field there; {hint}")
    if not values:
        return
    for name, each in fields.items():
        if each.is_required:
            yield from place[name].required()
    if alternatives := [name for name, each in fields.items() if each.is_alternative]:
        yield from exactly_one(place, alternatives)


def exactly_one(place: FieldValue, names: list[str]) -> Faults:
    given = [name for name in place.value or () if name in names and place[name].is_set]
    if not given:
        yield place.fault(f"needs one of {', '.join(names)}")
    for name in given[1:]:
        yield place[name].fault(f"cannot stand beside {given[0]}; keep one")


def _of_type(place: FieldValue, schema: FieldSchema) -> Faults:
    try:
        if place.value is not None:
            schema.repaired(place.value, place.path, None)
    except InputError as error:
        yield WrongType(place.path, str(error))


class WrongType(FieldError):
    """No rule can be tried on an object that has one."""


@cache
def _choice(notation: str) -> Format:
    choices = list(filter(None, notation.split("|")))
    return Format(SCALARS["text"].schema, choices.__contains__, f"one of {', '.join(choices)}")
