"""KWOK's exported snapshots, whose times are offsets, and its recordings, which go on with patches."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec

from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.kube.kinds.common import plural_of
from seatrial.kube.objects import Obj
from seatrial.kube.patches import strategic_patch
from seatrial.kube.times import format_time, parse_time
from seatrial.sources.formats.recording.rows import HeldRows, TranslatedEvent, as_rows
from seatrial.sources.text.content import whole_text
from seatrial.sources.text.files import File
from seatrial.sources.text.json_text import Document, decoded
from seatrial.sources.text.yaml_text import yaml_documents

_EXPORT_START = parse_time("2026-01-01T00:00:00Z")
"""An export does not say when it began."""
_OFFSET = re.compile(rb"\$\(time-offset-nanosecond (-?\d{1,19})\)")
_Key = tuple[str, str, str, str]
"""An API group, a plural, a namespace and a name."""


class _PatchedResource(msgspec.Struct):
    resource: str
    group: str = ""


class _PatchTarget(msgspec.Struct):
    name: str
    namespace: str = ""


class _Patch(msgspec.Struct, rename="camel"):
    resource: _PatchedResource
    target: _PatchTarget
    method: Literal["create", "patch", "delete"]
    duration_nanosecond: Annotated[int, msgspec.Meta(ge=0, le=2**62)] = 0
    template: dict[str, Any] = {}


def read_kwok(file: File, warnings: Warnings) -> list[Document] | HeldRows:
    """The documents of a snapshot, or the events of a recording."""
    text, offsets = _OFFSET.subn(lambda match: _time_at(int(match[1])), whole_text(file))
    documents = [each for each in yaml_documents(file.name, text, 1) if each.text != b"null"]
    snapshot, patches = [], []
    for document in documents:
        try:
            value = decoded(document.text)
            if _is_patch(value):
                patches.append((document.line, msgspec.convert(value, _Patch)))
            else:
                snapshot.append((document.line, value))
        except (InputError, msgspec.ValidationError) as error:
            raise InputError(f"{file.name}, line {document.line}: {error}; export the file again") from None
    if not patches:
        return documents
    objects = {_key(obj, f"{file.name}, line {line}"): obj for line, obj in snapshot}
    start = _EXPORT_START if offsets else _latest_creation(list(objects.values()))
    opening = [TranslatedEvent(line, start, "Add", obj) for line, obj in snapshot]
    patches.sort(key=lambda entry: entry[1].duration_nanosecond)
    return as_rows(file.name, start, [*opening, *_changes(file.name, patches, objects, start, warnings)])


def _is_patch(value: Any) -> bool:
    """Other projects have a kind of this name too."""
    is_named_so = isinstance(value, dict) and value.get("kind") == "ResourcePatch"
    return is_named_so and str(value.get("apiVersion")).startswith("action.kwok.x-k8s.io/")


def _time_at(offset: int) -> bytes:
    return format_time(max(_EXPORT_START + offset, 0)).encode()


def _latest_creation(objects: list[Obj]) -> int:
    stamps = (obj["metadata"].get("creationTimestamp") for obj in objects)
    return max((parse_time(str(stamp)) for stamp in stamps if stamp), default=_EXPORT_START)


def _changes(
    name: str, patches: list[tuple[int, _Patch]], objects: dict[_Key, Obj], start: int, warnings: Warnings
) -> Iterator[TranslatedEvent]:
    # `kwokctl snapshot record` takes its differences from the last object of a name, of whatever kind.
    namesakes = {key[2:]: obj for key, obj in objects.items()}
    # kectl names a resource by its kind and an s, as in `storageclasss`.
    plurals = {f"{str(obj['kind']).lower()}s": key[1] for key, obj in objects.items()}
    for line, patch in patches:
        plural = plurals.get(patch.resource.resource, patch.resource.resource)
        key = (patch.resource.group, plural, patch.target.namespace, patch.target.name)
        time = start + patch.duration_nanosecond
        before = namesakes.get(key[2:]) if "kind" in patch.template else objects.get(key)
        try:
            if patch.method == "create":
                after = patch.template
            elif before is None:
                raise InputError(f"{key[1]} {key[3]} is not there")
            elif patch.method == "delete":
                yield TranslatedEvent(line, time, "Delete", objects.pop(key, before))
                continue
            else:
                after = strategic_patch(before, patch.template)
            yield TranslatedEvent(line, time, "Update" if key in objects else "Add", after)
            objects[key] = namesakes[key[2:]] = after
        except InputError as error:
            warnings.count("KWOK patches that do not apply were skipped", "event", f"{name}, line {line}: {error}")


def _key(obj: Any, where: str) -> _Key:
    try:
        plural, meta = plural_of(obj["kind"]), obj["metadata"]
        return obj["apiVersion"].rpartition("/")[0], plural, str(meta.get("namespace") or ""), str(meta["name"])
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{where}: this is not an object; it needs apiVersion, kind and metadata.name") from None
