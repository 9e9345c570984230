"""Finds what documents hold: objects, lists of them, simulator exports, events and scheduler configurations."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Raw, Struct, field
from msgspec.structs import replace

from seatrial.base import limits
from seatrial.base.errors import InputError, nearest
from seatrial.base.warnings import Note, Unknown, Warnings
from seatrial.kube.kinds import KINDS, apply_rank
from seatrial.kube.objects import Obj
from seatrial.kube.times import parse_written_duration
from seatrial.sources.event import ConfigPlace, Event, NotASource, Origin
from seatrial.sources.formats.exports import (
    LATER_EVENTS,
    OTHER_OBJECTS,
    OWN_KEYS,
    SIMULATION,
    ExportInfo,
    LaterEvent,
    drop_hiding_keys,
    saved_in,
)
from seatrial.sources.formats.kustomize.fields import KUSTOMIZATION_LISTS, KUSTOMIZE_KINDS, is_kustomization
from seatrial.sources.formats.recording.lines import has_record_keys
from seatrial.sources.intake import Intake
from seatrial.sources.missing_kinds import DISTINCTIVE_KEYS, certain_type
from seatrial.sources.text.json_text import Document, Text, decoded, problem_of, too_large
from seatrial.sources.text.lines import Lines
from seatrial.sources.text.lists import CUT_OFF, EXPORT_LISTS, lacks_its_end

_EXPORT_KEYS = (*EXPORT_LISTS, "schedulerConfig", *OWN_KEYS)
_CONFIG_KIND = "KubeSchedulerConfiguration"
_KNOWN_KINDS = {name.lower() for name in KINDS}
_LIST_KEYS = {"apiVersion", "kind", "metadata", "items"}
_UNRENDERED = (
    "this is a kustomization, which needs the files beside it; name its folder, in which it must be called "
    "kustomization.yaml, or give the output of `kubectl kustomize FOLDER`"
)


class DocumentContents(Struct):
    adds: list[Event] = field(default_factory=list)
    """An Add for each object, ready but for its time."""
    event_lines: list[int] = field(default_factory=list)
    event_texts: list[bytes] = field(default_factory=list)
    scheduler_configs: list[tuple[str, Obj]] = field(default_factory=list)
    later: list[Event] = field(default_factory=list)
    """What was still to come when an export was taken, timed from then."""
    saved: list[ExportInfo] = field(default_factory=list)


def unpacked(
    name: str, documents: Iterable[Document], intake: Intake, warnings: Warnings, lines: Lines | None = None
) -> DocumentContents:
    unpacker = _Unpacker(Origin(name, name, False, lines=lines), intake, warnings)
    repeated = []
    for document in documents:
        unpacker.add(document)
        repeated += document.repeated_keys
    unpacker.judge_leftovers()
    for line, key in repeated:
        text = "A YAML key is repeated, and as in kubectl only its last value counts; is a `---` or `-` missing?"
        warnings.count(text, "key", f"{name}, line {line}: {key[:60]}")
    return unpacker.contents


class _Unpacker:
    def __init__(self, origin: Origin, intake: Intake, warnings: Warnings) -> None:
        self._warnings = warnings
        self.contents = DocumentContents()
        self._origin = origin
        self._intake = intake
        self._is_source = False
        self._line = 0
        self._strange_lines: list[int] = []
        self._settings: list[tuple[int, str]] = []

    def add(self, document: Document) -> None:
        try:
            self._document(document)
        except (InputError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            lines, path = self._origin.lines, error.field if isinstance(error, InputError) else ""
            line = lines.of(path, self._line) if lines else self._line
            raise InputError(f"{self._where(line)}: {problem_of(error)}") from None

    def judge_leftovers(self) -> None:
        if not self._is_source:
            raise NotASource(self._why_no_source())
        for line in self._strange_lines:
            if not self.contents.event_texts:
                raise InputError(f"{self._where(line)}: this is not an object; it needs apiVersion, kind and metadata")
            text = Unknown("Damaged events were skipped")
            self._warnings.count(text, "event", f"{self._where(line)}: it is not an event")
        for line, kind in self._settings:
            self._warnings.count(
                "Documents that are not cluster objects were passed over", "document", f"{self._where(line)}: {kind}"
            )

    def _why_no_source(self) -> str:
        name = self._origin.name
        if self._settings:
            return f"{name} holds a {self._settings[0][1]} with no metadata, and no cluster objects or events"
        if not self._strange_lines:
            return f"{name} is empty; if a command wrote it, check that the command succeeded"
        return f"{name} is not a source; give a recording, or objects as from `kubectl get nodes,pods -A -o yaml`"

    def _where(self, line: int) -> str:
        return f"{self._origin.name}, line {line}"

    def _document(self, document: Document) -> None:
        self._line = document.line
        fields = document.fields()
        if document.text.startswith(b"["):
            for line, item in document.items(None, Raw(document.text)):
                self._document(Document(line, bytes(item)))
        elif fields is None:
            self._strange_lines.append(document.line)
        elif has_record_keys(fields):
            if len(document.text) > limits.OBJECT_SIZE.most:
                raise too_large()
            self._is_source = True
            self.contents.event_lines.append(document.line)
            self.contents.event_texts.append(msgspec.json.format(document.text, indent=-1))
        elif document.item_lines is not None and lacks_its_end(fields, _text(fields, "kind")):
            raise InputError(CUT_OFF)
        elif _may_be_kustomization(fields) and is_kustomization(decoded(document.text)):
            raise InputError(_UNRENDERED)
        elif "kind" not in fields and _is_export(fields):
            self._export(document, fields)
        elif _is_list(fields):
            self._list(document, fields)
        elif _is_object(fields):
            self._object(document.line, document.text, {})
        else:
            self._strange_lines.append(document.line)

    def _list(self, document: Document, fields: dict[str, Raw]) -> None:
        self._is_source = True
        kind = _text(fields, "kind")[: -len("List")]
        version = _text(fields, "apiVersion")
        for line, item in _items(document, "items", fields):
            self._object(line, item, {"apiVersion": version, "kind": kind} if kind else {}, listed=True)

    def _export(self, document: Document, fields: dict[str, Raw]) -> None:
        self._is_source = True
        for key in fields:  # A list under a misspelt key would be lost without a word.
            if key not in _EXPORT_KEYS and (meant := nearest(key, _EXPORT_KEYS)):
                raise InputError(f"an export has no key {key}; did you mean {meant}?")
        origin = self._origin
        if SIMULATION in fields:
            self.contents.saved.append(saved_in(origin.name, fields[SIMULATION]))
            self._origin = replace(origin, is_saved=True)
        for line, item in _items(document, OTHER_OBJECTS, fields):
            self._object(line, item, {}, listed=True)
        for key, kind in sorted(EXPORT_LISTS.items(), key=lambda each: apply_rank(each[1])):
            for line, item in _items(document, key, fields):
                self._object(line, item, {"apiVersion": KINDS[kind].api_version, "kind": kind}, listed=True)
        self._origin = origin
        for self._line, item in _items(document, LATER_EVENTS, fields):
            self._later_event(msgspec.convert(decoded(item), LaterEvent))
        config = decoded(fields.get("schedulerConfig", b"null"))
        if config and isinstance(config, dict):
            place = ConfigPlace.of(origin.name, origin, document.line, "schedulerConfig")
            self.contents.scheduler_configs.append((place, {"kind": _CONFIG_KIND, **config}))

    def _later_event(self, later: LaterEvent) -> None:
        after = parse_written_duration(later.after)
        if after <= 0:
            raise InputError("`after` counts from the moment of the export, so it must be positive")
        origin = replace(self._origin, recorded=later.recorded, is_last_word=later.is_last_word)
        event = Event(after, later.action, later.object, origin, self._line, later.recorded_wait)
        self._intake.prepare(event)
        self.contents.later.append(event)

    def _object(self, line: int, text: Text | Raw, implied: Obj, *, listed: bool = False) -> None:
        self._line = line
        obj = decoded(text)
        if not isinstance(obj, dict):
            raise InputError("this item is not an object; it needs apiVersion, kind and metadata")
        if implied:
            drop_hiding_keys(obj)
        obj.update({key: value for key, value in implied.items() if not obj.get(key)})
        if not (obj.get("kind") or self._intake.is_strict) and (found := certain_type(obj)):
            obj.update(found)
            note = Note("objects with no kind were told by their fields")
            self._warnings.count(note, "object", f"{self._where(line)}: {found['kind']}")
        kind = obj.get("kind")
        if isinstance(kind, str) and kind.lower() == _CONFIG_KIND.lower():
            self._is_source = True
            self.contents.scheduler_configs.append((ConfigPlace.of(self._where(line), self._origin, line), obj))
        elif listed and isinstance(obj.get("items"), list) and str(kind).endswith("List"):
            self._document(Document(line, bytes(text)))
        elif not KUSTOMIZATION_LISTS.isdisjoint(obj) and str(kind) in KINDS and is_kustomization(_strays_of(obj)):
            raise InputError(f"{_UNRENDERED}. Here it has been joined to a {kind}")
        elif _is_settings(obj) and not self._intake.is_strict:
            self._settings.append((line, obj["kind"][:60]))
        else:
            self._is_source = True
            event = Event(0, "Add", obj, self._origin, line)
            self._intake.prepare(event)
            self.contents.adds.append(event)


def _items(document: Document, key: str, fields: dict[str, Raw]) -> Iterator[tuple[int, Raw]]:
    if key not in fields or _starts(fields[key], b"null"):
        return iter(())
    if not _starts(fields[key], b"["):
        raise InputError(f"`{key}` must be a list")
    return document.items(key, fields[key])


def _starts(value: Raw, prefix: bytes) -> bool:
    return memoryview(value)[: len(prefix)] == prefix


def _text(fields: dict[str, Raw], key: str) -> str:
    return str(decoded(fields[key])) if key in fields and _starts(fields[key], b'"') else ""


def _may_be_kustomization(fields: dict[str, Raw]) -> bool:
    return _text(fields, "kind") in KUSTOMIZE_KINDS if "kind" in fields else not KUSTOMIZATION_LISTS.isdisjoint(fields)


def _strays_of(obj: Obj) -> Obj:
    """`cat *.yaml` joins files with no `---` between them."""
    return {key: obj[key] for key in KUSTOMIZATION_LISTS & obj.keys()}


def _is_object(fields: dict[str, Raw]) -> bool:
    if len(fields.keys() & {"kind", "apiVersion", "metadata", "spec"}) > 1 or _text(fields, "kind") == _CONFIG_KIND:
        return True
    has_metadata = "metadata" in fields and _starts(fields["metadata"], b"{")
    return has_metadata and not fields.keys().isdisjoint(DISTINCTIVE_KEYS) and "name" in decoded(fields["metadata"])


def _is_list(fields: dict[str, Raw]) -> bool:
    kind = _text(fields, "kind")
    if "items" not in fields:
        return kind.endswith("List") and kind[: -len("List")] in ("", *KINDS) and fields.keys() <= _LIST_KEYS
    return kind.lower().endswith("list") or (not kind and fields.keys() <= _LIST_KEYS)


def _is_export(fields: dict[str, Raw]) -> bool:
    lists = [fields[key] for key in EXPORT_LISTS if key in fields]
    only_export_keys = fields.keys() <= set(_EXPORT_KEYS)
    if "schedulerConfig" in fields and (lists or only_export_keys):
        return True
    return bool(lists) and only_export_keys and all(_starts(each, b"[") or _starts(each, b"null") for each in lists)


def _is_settings(obj: dict[str, Any]) -> bool:
    """A kubeconfig and the like have a kind, but do not live in a cluster."""
    kind = obj.get("kind")
    return isinstance(kind, str) and kind.lower() not in _KNOWN_KINDS and not obj.get("metadata") and "spec" not in obj
