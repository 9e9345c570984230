"""Writes objects to an API server, and tells its own changes from those of other programs."""

import time
from contextlib import suppress
from typing import NamedTuple

from seatrial.client.client import ApiClient, ApiError
from seatrial.client.discovery import APIResource
from seatrial.kube.objects import EMPTY, Obj, key_of
from seatrial.kube.patches import difference, merge_patch
from seatrial.kube.pods import is_finished, node_of
from seatrial.real.store.outgoing import CONTAINER_LISTS

WATCHED = ("Node", "PersistentVolume", "PersistentVolumeClaim", "Pod")
"""The kinds in which other programs' changes reach the simulation."""
HOLD = "seatrial.io/hold"
ESTABLISH_SECONDS = 30
_CONFLICTS_IN_A_ROW = 20
_STATUS_THAT_SCHEDULERS_READ = (
    "phase",
    "startTime",
    "conditions",
    "nominatedNodeName",
    "containerStatuses",
    "initContainerStatuses",
    "resourceClaimStatuses",
)
_DEFINITION = "CustomResourceDefinition"


class OutsideChange(NamedTuple):
    """Another program's change, between two versions as the server has them."""

    kind: str
    key: str
    old: Obj | None
    new: Obj | None


class ObjectWriter:
    """Each write names the version that it knows, so no other program's change can hide behind it."""

    def __init__(self, client: ApiClient) -> None:
        self.outside: list[OutsideChange] = []
        self.node_writes = 0
        self._client = client
        self._known: dict[tuple[str, str], Obj] = {}
        self._removed: set[str] = set()
        """UIDs whose last changes are still to come from a watch."""

    def known(self, kind: str, key: str) -> Obj | None:
        return self._known.get((kind, key))

    def hear(self, kind: str, obj: Obj, *, deleted: bool = False) -> None:
        """Take note of a version that was watched or read."""
        key, uid = key_of(obj), obj["metadata"]["uid"]
        known = self.known(kind, key)
        same = known is not None and known["metadata"]["uid"] == uid
        if deleted:
            self._removed.discard(uid)
            if same:
                self.outside.append(OutsideChange(kind, key, self._known.pop((kind, key)), None))
        elif uid not in self._removed and (known is None or _version(obj) > _version(known)):
            if known and not same:
                self.outside.append(OutsideChange(kind, key, known, None))
            self.outside.append(OutsideChange(kind, key, known if same else None, obj))
            self._known[kind, key] = obj

    def adopt(self, resource: APIResource, obj: Obj) -> Obj:
        """Go on from the object of this name that the server has."""
        return self._keep(resource, self._client.request("GET", _path(resource, key_of(obj))))

    def create(self, resource: APIResource, obj: Obj) -> Obj:
        body = {**obj, **resource.type_fields}
        made = self._client.request("POST", resource.path(obj["metadata"].get("namespace")), body=body)
        self._keep(resource, made)
        if resource.kind == _DEFINITION:
            self._await_established(resource, made)
        return made

    def update(self, resource: APIResource, key: str, old: Obj, new: Obj) -> None:
        uid = self._uid(resource, key)
        patch = difference(old, new)
        status = patch.pop("status", None)
        patch.pop("apiVersion", None)
        spec = patch.get("spec") or {}
        node = None
        if resource.kind == "Pod":
            node = spec.pop("nodeName", None)
            _drop_selectors(spec)
            if _sizes(old) != _sizes(new):
                sized = {name: spec[name] for name in (*CONTAINER_LISTS, "resources") if name in spec}
                self.patch(resource, key, {"spec": sized}, "/resize")
        if any(part != {} for part in patch.values()) and self._uid(resource, key) == uid:
            self.patch(resource, key, patch)
        if self._uid(resource, key) != uid:
            return
        if node:
            meta = {"name": new["metadata"]["name"], "uid": uid}
            binding = {"metadata": meta, "target": {"kind": "Node", "name": node}}
            self._client.request("POST", f"{_path(resource, key)}/binding", body=binding)
            self.adopt(resource, new)
        if status:
            self.set_status(resource, key, status)

    def set_status(self, resource: APIResource, key: str, patch: Obj) -> None:
        current = (self.known(resource.kind, key) or EMPTY).get("status", EMPTY)
        if merge_patch(current, patch) == current:
            return
        try:
            self.patch(resource, key, {"status": patch}, "/status")
        except ApiError as error:
            if error.status != 422 or resource.kind != "Pod":
                raise
            # Dumps often have their addresses blanked out, and a scheduler must still learn that a pod has ended.
            read = {name: value for name, value in patch.items() if name in _STATUS_THAT_SCHEDULERS_READ}
            self.patch(resource, key, {"status": read}, "/status")

    def patch(self, resource: APIResource, key: str, patch: Obj, subresource: str = "") -> None:
        """Does nothing to an object that another program has removed, nor to one that it made in its place."""
        path, uid = _path(resource, key), self._uid(resource, key)
        for attempts_left in reversed(range(_CONFLICTS_IN_A_ROW)):
            known = self.known(resource.kind, key)
            if known is None or known["metadata"]["uid"] != uid:
                return
            meta = {**patch.get("metadata", EMPTY), "resourceVersion": known["metadata"]["resourceVersion"]}
            try:
                self._keep(resource, self._client.request("PATCH", path + subresource, body=patch | {"metadata": meta}))
                return
            except ApiError as error:
                if error.status not in (404, 409) or not attempts_left:
                    raise
                if error.status == 404:
                    subresource = ""  # A custom resource may keep its status in the main object.
                self._read_again(resource, key, known)

    def terminate(self, resource: APIResource, key: str, grace_seconds: int) -> None:
        """Mark the object as being deleted, and see that it stays until `remove`."""
        known = self.known(resource.kind, key)
        if known is None:
            return
        waits_for_kubelet = resource.kind == "Pod" and grace_seconds and node_of(known) and not is_finished(known)
        if not (waits_for_kubelet or known["metadata"].get("finalizers") or "deletionTimestamp" in known["metadata"]):
            self.patch(resource, key, {"metadata": {"finalizers": [HOLD]}})
        self._delete(resource, known, grace_seconds)
        self._read_again(resource, key, known)

    def remove(self, resource: APIResource, key: str) -> None:
        known = self.known(resource.kind, key)
        if known is None:
            return
        if known["metadata"].get("finalizers"):
            self.patch(resource, key, {"metadata": {"finalizers": None}})
        if self._uid(resource, key) != known["metadata"]["uid"]:
            return
        del self._known[resource.kind, key]
        if resource.kind in WATCHED:
            self._removed.add(known["metadata"]["uid"])
        self._delete(resource, known, 0)
        self.node_writes += resource.kind == "Node"
        if resource.kind == "Namespace":
            emptied = {**resource.type_fields, "metadata": {"name": key}, "spec": {"finalizers": []}}
            with suppress(ApiError):  # A namespace controller may have been first.
                self._client.request("PUT", f"{_path(resource, key)}/finalize", body=emptied)
            self._delete(resource, known, 0)

    def _uid(self, resource: APIResource, key: str) -> str | None:
        known = self.known(resource.kind, key)
        return known["metadata"]["uid"] if known else None

    def _delete(self, resource: APIResource, known: Obj, grace_seconds: int) -> None:
        """By UID, since another program may have made a new object of that name."""
        only = {"uid": known["metadata"]["uid"]}
        options = {"gracePeriodSeconds": grace_seconds, "propagationPolicy": "Background", "preconditions": only}
        try:
            self._client.request("DELETE", _path(resource, key_of(known)), body=options)
        except ApiError as error:
            if error.status not in (404, 409):
                raise

    def _read_again(self, resource: APIResource, key: str, known: Obj) -> None:
        try:
            self.hear(resource.kind, _trimmed(self._client.request("GET", _path(resource, key))))
        except ApiError as error:
            if error.status != 404:
                raise
            self.hear(resource.kind, known, deleted=True)
            if resource.kind in WATCHED:
                self._removed.add(known["metadata"]["uid"])

    def _keep(self, resource: APIResource, obj: Obj) -> Obj:
        before = self.known(resource.kind, key_of(obj))
        self.node_writes += resource.kind == "Node" and (before is None or _version(before) != _version(obj))
        self._known[resource.kind, key_of(obj)] = _trimmed(obj)
        return obj

    def _await_established(self, resource: APIResource, definition: Obj) -> None:
        deadline = time.monotonic() + ESTABLISH_SECONDS
        while not _is_established(definition):
            if time.monotonic() > deadline:
                raise ApiError(422, "Invalid", f"it was not established within {ESTABLISH_SECONDS} s")
            time.sleep(0.02)
            definition = self.adopt(resource, definition)


def _path(resource: APIResource, key: str) -> str:
    namespace, _, name = key.rpartition("/")
    return resource.path(namespace, name)


def _is_established(definition: Obj) -> bool:
    conditions = definition["status"].get("conditions") or ()
    return any((each["type"], each["status"]) == ("Established", "True") for each in conditions)


def _version(obj: Obj) -> int:
    return int(obj["metadata"]["resourceVersion"])


def _trimmed(obj: Obj) -> Obj:
    obj["metadata"].pop("managedFields", None)
    return obj


def _drop_selectors(spec_patch: Obj) -> None:
    """They are fixed, and only seem to change when a label does that one of them was merged from."""
    spec_patch.pop("topologySpreadConstraints", None)
    for side in ("podAffinity", "podAntiAffinity"):
        (spec_patch.get("affinity") or {}).pop(side, None)


def _sizes(pod: Obj) -> list[object]:
    containers = (each for name in CONTAINER_LISTS for each in pod["spec"].get(name, ()))
    return [pod["spec"].get("resources"), *(each.get("resources") for each in containers)]
