"""The check after which all other code may trust an object's fields."""

from functools import lru_cache
from typing import Any

from msgspec import ValidationError, convert

from seatrial.base.errors import InputError
from seatrial.kube.field_schema import Record, Stored, Strays
from seatrial.kube.kinds import SCHEMAS, kind_of
from seatrial.kube.kinds.common import ANY_KIND
from seatrial.kube.objects import NEWER, Obj, annotated, annotations_of

_FIELDS_NAMED = 5
"""Unlike the values, the fields stay in the object, so a few examples do."""


def checked(obj: Obj, strays: Strays = None, *, may_be_newer: bool = False) -> Obj:
    """The object itself if it is sound, or a copy without the nulls and empty texts that stand for absence.

    It must have an apiVersion and a kind. Every field in `kinds.SCHEMAS` then has its type, the required ones are
    there, and quantities and times parse; otherwise an InputError names the object, the field and the fix.
    If it is hand-written (it has no UID), a warning is added to `strays` for each misspelt or misplaced field.

    One that has a UID `may_be_newer` than the API that is modelled. A value that is not known is then taken out, and
    the annotation NEWER keeps it, along with the names of unknown fields that may bear on placement.
    """
    meta = obj.get("metadata")
    is_stored = type(meta) is dict and meta.get("uid")
    if is_stored:
        strays = None
    schema, fast_type = _schema_of(obj["apiVersion"], obj["kind"], strays is not None)
    try:
        convert(obj, fast_type)
    except ValidationError:
        stored = Stored(may_be_newer=may_be_newer)
        try:
            repaired: Obj = schema.repaired(obj, "", stored if is_stored else strays)
        except InputError as error:
            raise InputError(f"{described(obj)}: {error}").at(error.field) from None
        if may_be_newer and stored.newer:
            noted = {*stored.newer, *annotations_of(repaired).get(NEWER, "").split()}
            values = {each for each in noted if "=" in each}
            return annotated(repaired, {NEWER: " ".join(sorted(values) + sorted(noted - values)[:_FIELDS_NAMED])})
        return repaired
    return obj


def described(obj: Obj) -> str:
    """`Pod shop/web-1`, as far as an unchecked object allows."""
    meta = obj.get("metadata")
    parts = [meta.get("namespace"), meta.get("name")] if isinstance(meta, dict) else []
    return f"{obj['kind'][:60]} {'/'.join(str(part)[:253] for part in parts if part)}".strip()


@lru_cache(maxsize=1024)
def _schema_of(api_version: str, kind: str, strict: bool) -> tuple[Record, Any]:
    schema = SCHEMAS.get(kind_of({"apiVersion": api_version, "kind": kind}), ANY_KIND)
    return schema, schema.fast_type(strict)
