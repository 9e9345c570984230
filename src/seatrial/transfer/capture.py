"""A live cluster as a recording stores it: the objects at one moment, then their changes, and notes on both."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Self

import msgspec

from seatrial.cluster.api.client import ApiClient, ApiError
from seatrial.cluster.api.discovery import BUILT_IN, Resource, resolve
from seatrial.cluster.api.reflector import Change, Reflector
from seatrial.errors import InputError, SeatrialError
from seatrial.kube.kinds import apply_rank, kind_of
from seatrial.kube.objects import Obj
from seatrial.trace.event import Event, Origin
from seatrial.trace.notes import VERSION, Notes, Snapshot
from seatrial.transfer.hooks import Hook, Hooks
from seatrial.transfer.recorded_kinds import DEFAULT_KINDS, SELECTED_KIND
from seatrial.transfer.storing import Detail, Packed

Warn = Callable[[str], None]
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


class Capture:
    """Every object that it hands out is `Packed`. Hooks see objects before they are redacted."""

    def __init__(self, client: ApiClient, scope: Scope, warn: Warn) -> None:
        self._client, self._scope, self._warn = client, scope, warn
        self._hooks = Hooks(scope.hooks)
        self._server = _server_version(client)
        self._missing: dict[str, str] = {}
        self._stream: str | None = None
        self._resources = self._wanted_resources()
        self.reflector = Reflector(
            client,
            self._resources,
            namespaces=scope.namespaces,
            label_selector={SELECTED_KIND: scope.selector} if scope.selector else None,
            transform=None if scope.hooks else self._packed,
        )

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
        objects = definitions + self._listed_objects()
        self._stream = self._stream_of(objects)
        self._warn_of_absent_namespaces(objects)
        for kind, reason in self.unreadable.items():
            self._warn(f"{kind} is not recorded: {reason}")
        kept = self._through_hooks(Change(now, "Add", obj) for obj in objects)
        if not kept:
            raise SeatrialError("there is no object to record; check the identity's permissions, filters and hooks")
        return now, [self._packed(change.obj) for change in kept]

    def changes(self, timeout: float) -> list[tuple[int, str, Packed]]:
        changes = self._through_hooks(self.reflector.changes(timeout))
        return [(change.time, change.action, self._packed(change.obj)) for change in changes]

    def snapshot_notes(self, objects: int) -> Notes:
        unreadable = self.unreadable
        return Notes(
            version=VERSION,
            stream=self._stream,
            snapshot=Snapshot(objects, tuple(each.kind for each in self._resources if each.kind not in unreadable)),
            server=self._server,
            namespaces=self._scope.namespaces,
            pod_selector=self._scope.selector,
            hooks=self._hooks.names,
            unreadable=unreadable,
            redacted=self._scope.detail.value,
        )

    def _wanted_resources(self) -> list[Resource]:
        wanted = {kind.name: BUILT_IN[kind.name] for kind in DEFAULT_KINDS}
        for name in self._scope.extra_kinds:
            resource = resolve(self._client, name)
            if resource is None:
                self._missing[name] = "the server has no such kind; `kubectl api-resources` lists those it has"
            elif resource.kind == "Secret" and self._scope.detail is not Detail.WHOLE:
                raise InputError("Secrets are recorded only with --no-redact, which also keeps all else that is secret")
            else:
                wanted.setdefault(resource.kind, resource)
        return sorted(wanted.values(), key=lambda resource: apply_rank(resource.kind))

    def _listed_objects(self) -> list[Obj]:
        try:
            return self.reflector.snapshot()
        except ApiError as error:
            if error.status == 400 and self._scope.selector:
                raise InputError(f"the server does not accept --selector {self._scope.selector}: {error}") from None
            raise

    def _definitions(self) -> list[Obj]:
        """Asked for by name, since all of a cluster's definitions may outweigh everything else in it."""
        definitions = []
        for resource in () if _DEFINITIONS in self._resources else self._resources:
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
        uid = _namespaces_among(objects).get("kube-system")
        filters = self._scope.namespaces, self._scope.selector, self._hooks.names
        return sha256(msgspec.json.encode([uid, *filters])).hexdigest()[:16] if uid else None

    def _warn_of_absent_namespaces(self, objects: list[Obj]) -> None:
        present = _namespaces_among(objects)
        for name in self._scope.namespaces:
            if present and name not in present:
                self._warn(f"the cluster has no namespace {name} at present; check its spelling")

    def _through_hooks(self, changes: Iterable[Change]) -> list[Change]:
        if not self._scope.hooks:
            return list(changes)
        events = self._hooks.apply(Event(change.time, change.action, change.obj, _ORIGIN) for change in changes)
        return [Change(event.time, event.action, event.obj) for event in events if event.action != "Snapshot"]

    def _packed(self, obj: Obj) -> Packed:
        return obj if isinstance(obj, Packed) else Packed(obj, self._scope.detail)


def _server_version(client: ApiClient) -> str | None:
    try:
        version: str | None = client.version().get("gitVersion")
    except ApiError as error:
        if error.status not in (403, 404):
            raise
        return None
    return version


def _namespaces_among(objects: list[Obj]) -> dict[str, str | None]:
    return {obj["metadata"]["name"]: obj["metadata"].get("uid") for obj in objects if kind_of(obj) == "Namespace"}
