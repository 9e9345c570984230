"""A live cluster as a recording stores it: the objects at one moment, then their changes, and notes on both."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Self

import msgspec

from seatrial.base.errors import InputError, SeatrialError
from seatrial.client.client import ApiClient, ApiError
from seatrial.client.discovery import BUILT_IN, APIResource, resolve
from seatrial.client.reflector import WatchEvent
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import Obj
from seatrial.record.redaction.kept_keys import KeptKeys
from seatrial.record.redaction.read_annotations import READERS, read_by
from seatrial.record.scoped_reflector import ScopedReflector, Warn
from seatrial.record.storing import Detail, Packed, Written
from seatrial.record.writer import RecordingWriter
from seatrial.sources.event import Event, Origin
from seatrial.sources.formats.recording.notes import VERSION, Notes, SnapshotNote
from seatrial.sources.hooks import Hook, Hooks

_DEFINITIONS = BUILT_IN["CustomResourceDefinition"]
_ORIGIN = Origin("the cluster", "the cluster", True)


@dataclass(frozen=True)
class Scope:
    """What is taken from the cluster."""

    extra_kinds: Sequence[str] = ()
    namespaces: tuple[str, ...] = ()
    selector: str | None = None
    detail: Detail = Detail.REDACTED
    hooks: Sequence[Hook] = ()
    keeping: KeptKeys = field(default_factory=KeptKeys)


class Capture:
    """Every object that it hands out is `Packed`. Hooks see objects before they are redacted."""

    def __init__(self, client: ApiClient, scope: Scope, warn: Warn) -> None:
        self._client, self._scope, self._warn = client, scope, warn
        self._hooks = Hooks(scope.hooks)
        self._server = _server_version(client)
        self._missing: dict[str, str] = {}
        self._stream: str | None = None
        self.keeping = scope.keeping
        self._cut = scope.detail.cutting(scope.keeping)
        more_kinds, transform = self._more_kinds(), None if scope.hooks else self._packed
        self._heed_readers(more_kinds)
        self.reflector = ScopedReflector(client, warn, scope.namespaces, scope.selector, more_kinds, transform)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.reflector.close()

    @property
    def unreadable(self) -> dict[str, str]:
        return self._missing | self.reflector.unreadable

    def listed(self) -> tuple[int, list[Packed]]:
        """The time of the snapshot, and its objects, each kind after those that it depends on."""
        definitions = self._definitions()
        now = time.time_ns()
        objects = definitions + self.reflector.snapshot()
        self._stream = self._stream_of(objects)
        for kind, reason in self.unreadable.items():
            self._warn(f"{kind} is not recorded: {reason}")
        kept = self._through_hooks(WatchEvent(now, "Add", obj) for obj in objects)
        if not kept:
            raise SeatrialError("there is no object to record; check the identity's permissions, filters and hooks")
        return now, [self._packed(change.obj) for change in kept]

    def changes(self, timeout: float) -> list[tuple[int, str, Packed]]:
        changes = self._through_hooks(self.reflector.changes(timeout))
        return [(change.time, change.action, self._packed(change.obj)) for change in changes]

    def snapshot_notes(self, objects: int) -> Notes:
        unreadable = self.unreadable
        kinds = tuple(each.kind for each in self.reflector.resources if each.kind not in unreadable)
        return Notes(
            version=VERSION,
            stream=self._stream,
            snapshot=SnapshotNote(objects, kinds),
            server=self._server,
            namespaces=self._scope.namespaces,
            pod_selector=self._scope.selector,
            hooks=self._hooks.names,
            unreadable=unreadable,
            redacted=self._scope.detail.value,
            removed_keys=self.keeping.removed(),
        )

    def _heed_readers(self, resources: list[APIResource]) -> None:
        """Stages are listed first, so that the annotations which they read are kept from the start."""
        for resource in (each for each in resources if kind_of(each.type_fields) in READERS):
            with suppress(ApiError):  # The reflector says so.
                for obj in self._client.request("GET", resource.path()).get("items") or ():
                    self.keeping.keep_annotations(read_by(resource.type_fields | obj))

    def _more_kinds(self) -> list[APIResource]:
        wanted = []
        for name in self._scope.extra_kinds:
            resource = resolve(self._client, name)
            if resource is None:
                self._missing[name] = "the server has no such kind; `kubectl api-resources` lists those it has"
            elif resource.kind == "Secret" and self._scope.detail is not Detail.WHOLE:
                raise InputError("Secrets are recorded only with --no-redact, which also keeps all else that is secret")
            else:
                wanted.append(resource)
        return wanted

    def _definitions(self) -> list[Obj]:
        """Asked for by name, since all of a cluster's definitions may outweigh everything else in it."""
        definitions, resources = [], self.reflector.resources
        for resource in () if _DEFINITIONS in resources else resources:
            group = resource.api_version.rpartition("/")[0]
            if resource.kind in BUILT_IN or "." not in group:
                continue
            try:
                definition = self._client.request("GET", _DEFINITIONS.path(name=f"{resource.plural}.{group}"))
            except ApiError as error:
                if error.status != 404:
                    self._missing[f"The definition of {resource.kind}"] = str(error)
            else:
                definition["metadata"].pop("managedFields", None)
                definitions.append(definition)
        return definitions

    def _stream_of(self, objects: list[Obj]) -> str | None:
        """A cluster has no name of its own, but its kube-system namespace lasts as long as it does."""
        namespaces = (obj["metadata"] for obj in objects if kind_of(obj) == "Namespace")
        uid = next((meta.get("uid") for meta in namespaces if meta["name"] == "kube-system"), None)
        filters = self._scope.namespaces, self._scope.selector, self._hooks.names
        return sha256(msgspec.json.encode([uid, *filters])).hexdigest()[:16] if uid else None

    def _through_hooks(self, changes: Iterable[WatchEvent]) -> list[WatchEvent]:
        if not self._scope.hooks:
            return list(changes)
        events = self._hooks.apply(Event(change.time, change.action, change.obj, _ORIGIN) for change in changes)
        return [WatchEvent(event.time, event.action, event.obj) for event in events if event.action != "Snapshot"]

    def _packed(self, obj: Obj) -> Packed:
        if isinstance(obj, Packed):
            return obj
        self.keeping.keep_annotations(read_by(obj))
        return Packed(self._cut(obj))


def _server_version(client: ApiClient) -> str | None:
    try:
        version: str | None = client.version().get("gitVersion")
    except ApiError as error:
        if error.status not in (403, 404):
            raise
        return None
    return version


def import_cluster(capture: Capture, path: Path, *, overwrite: bool) -> Written:
    """Writes one snapshot as a recording. The file appears whole or not at all."""
    now, objects = capture.listed()
    with RecordingWriter(path, overwrite=overwrite) as writer:
        write_snapshot(writer, now, objects, capture.snapshot_notes(len(objects)))
        writer.publish(ended=True)
    return Written(str(path), len(objects), writer.events, writer.size, now, now)


def write_snapshot(writer: RecordingWriter, time: int, objects: Iterable[Packed], notes: Notes) -> None:
    for position, obj in enumerate(objects):
        writer.write(time, "Add", obj.text, None if position else notes)
