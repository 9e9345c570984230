"""One line of a recording: `{"time": ..., "event": ..., "resource": ...}`, and perhaps notes."""

import codecs
from collections.abc import Iterable
from typing import Annotated, Any, Literal, TypedDict

import msgspec

from seatrial.base.errors import InputError
from seatrial.kube.field_schema import UsualTime
from seatrial.sources.formats.recording.notes import Notes, refuse_newer
from seatrial.sources.text.json_text import decoded

_Action = Literal["Add", "Update", "Delete"]
_Text = Annotated[str, msgspec.Meta(min_length=1)]
_ACTIONS: dict[str, _Action] = {"add": "Add", "update": "Update", "delete": "Delete"}
_ACTIONS |= {"added": "Add", "modified": "Update", "deleted": "Delete"}


class RecordingLine(msgspec.Struct, gc=False):
    time: str
    event: _Action
    resource: dict[str, Any]
    seatrial: Notes | None = None


class _OutlineMetadata(TypedDict, total=False):
    name: _Text
    generateName: _Text
    namespace: str
    uid: _Text
    creationTimestamp: str | None
    deletionTimestamp: UsualTime


class _OutlineSpec(TypedDict, total=False):
    nodeName: _Text


class _OutlineStatus(TypedDict, total=False):
    phase: _Text


class _Outline(TypedDict, total=False):
    """The little of an object that a first pass needs."""

    apiVersion: str
    kind: str
    metadata: _OutlineMetadata
    spec: _OutlineSpec
    status: _OutlineStatus


class _OutlineRecord(msgspec.Struct, gc=False):
    time: str
    event: _Action
    resource: _Outline
    seatrial: Notes | None = None


decode_record = msgspec.json.Decoder(RecordingLine).decode
decode_outline = msgspec.json.Decoder(_OutlineRecord).decode


def has_record_keys(keys: Iterable[str]) -> bool:
    lowered = {key.lower() for key in keys}
    return "kind" not in lowered and {"event", "resource"} <= lowered


def lenient_record(text: bytes) -> RecordingLine | None:
    """The slow way, for a line that is spelt unusually or damaged. None if it is blank or only holds notes."""
    text = text.strip().removeprefix(codecs.BOM_UTF8).removesuffix(b",")
    if not text:
        return None
    value = decoded(text)
    if not isinstance(value, dict):
        raise InputError("it is not an event")
    if value.keys() == {"seatrial"}:
        return None
    notes = _lenient_notes(value.get("seatrial"))
    # Go, which reads and writes the format, matches keys in any letter case.
    # Where a line has both spellings, the capitalised keys are for kube-scheduler-simulator's replayer alone.
    fields = {key.lower(): each for key, each in value.items()} | value
    time, action, obj = fields.get("time"), _ACTIONS.get(str(fields.get("event")).lower()), fields.get("resource")
    if not isinstance(time, str):
        raise InputError('it has no "time" such as "2026-01-31T09:30:00Z"')
    if action is None:
        raise InputError(f'its "event" is {str(fields.get("event"))[:30]!r}, not Add, Update or Delete')
    if not isinstance(obj, dict):
        raise InputError('it has no object under "resource"')
    return RecordingLine(time, action, obj, notes)


def _lenient_notes(value: Any) -> Notes | None:
    refuse_newer(value.get("version") if isinstance(value, dict) else None)
    try:
        return None if value is None else msgspec.convert(value, Notes)
    except msgspec.ValidationError as error:
        raise InputError(f'its notes under "seatrial" are damaged: {error}') from None
