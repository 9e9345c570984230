"""A cluster whose every write also goes to a real API server, and that learns what other programs do there.

The cache keeps the sources' UIDs and virtual timestamps, so that actors see what they would see in memory.
"""

from collections.abc import Collection, Iterable

from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.client.client import ApiClient, ApiError
from seatrial.client.discovery import BUILT_IN
from seatrial.client.reflector import Reflector
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import EMPTY, Obj, annotations_of, conditions_with, edited, is_terminating, key_of
from seatrial.kube.patches import difference, merge_patch
from seatrial.kube.pods import node_of
from seatrial.kube.workloads import pod_template_of
from seatrial.real.store.mirror import Mirror
from seatrial.real.store.outgoing import outgoing, with_bare_containers
from seatrial.real.store.target import TargetCluster
from seatrial.real.store.writer import WATCHED, OutsideChange
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.ports import Clock, Watcher

MARKER = "seatrial.io/marker"
"""An annotation on pods that are no part of the simulation. Its value counts up."""


class ApiServerStore(MemoryStore):
    def __init__(
        self, client: ApiClient, clock: Clock, warnings: Warnings, target: TargetCluster | None = None
    ) -> None:
        super().__init__(clock)
        self.mirror = Mirror(client, warnings, target, self.get)
        self._client = client
        self._holds_new_pods = False
        self._write_watchers: list[Watcher] = []
        self._marker_seen = 0
        self._warnings = warnings
        self._reflector = Reflector(client, [BUILT_IN[kind] for kind in WATCHED])
        self._held: dict[str, bool] = {}
        """By key, whether the pod came from a cluster."""
        self._creating_stored = False
        self._absorbing = False

    def open(self) -> None:
        """Take in what the server already has, and begin to follow it."""
        for obj in self._reflector.snapshot():
            self.mirror.untouchable.add((kind_of(obj), key_of(obj)))
            self.mirror.writer.hear(kind_of(obj), obj)
        self.absorb()

    def hold_new_pods(self) -> None:
        """From now on, keep pods without a node from the server until `send_new_pods`."""
        self._holds_new_pods = True

    def watch_writes(self, watcher: Watcher) -> None:
        """It is told the kind, not the key, of each change of the simulation's that is about to reach the server."""
        self._write_watchers.append(watcher)

    def dry_run(self, obj: Obj) -> None:
        """Have the server check a new object, since its refusal later on would end the run."""
        kind = kind_of(obj)
        if (resource := BUILT_IN.get(kind)) is None:
            return
        # A StatefulSet's containers may mount claims that only its controller adds.
        if kind not in ("CronJob", "StatefulSet") and (template := pod_template_of(obj)):
            meta = template.get("metadata", {}) | {name: obj["metadata"][name] for name in ("name", "namespace")}
            self.dry_run({**BUILT_IN["Pod"].type_fields, **template, "metadata": meta})
        sent = with_bare_containers(outgoing(kind, obj, str))
        # Its own namespace may be among the objects that are yet to be created.
        sent["metadata"] = {**sent["metadata"], **({"namespace": "default"} if resource.namespaced else {})}
        try:
            self._client.request("POST", resource.path("default"), params={"dryRun": "All"}, body=sent)
        except ApiError as error:
            if error.status in (400, 413, 422):
                raise InputError(f"the API server refuses {kind} {key_of(obj)}: {error.message}") from None

    def create(self, obj: Obj, *, stored: bool = False) -> Obj:
        self._creating_stored = stored
        return super().create(obj, stored=stored)

    @property
    def new_pods(self) -> Collection[str]:
        return self._held

    def send_new_pods(self, keys: Iterable[str] | None = None) -> None:
        """These or all, the highest priority first, since a scheduler begins with the first pod that it sees."""
        pods = self.all("Pod")
        for key in sorted(self._held if keys is None else keys, key=lambda key: -pods[key]["spec"].get("priority", 0)):
            stored = self._held.pop(key)
            try:
                self.mirror.create("Pod", key, pods[key])
            except InputError as error:
                if not stored:
                    raise
                self._warnings.count("pods that the API server refuses are never scheduled", "pod", str(error))
                refused = {"type": "PodScheduled", "status": "False", "message": str(error)}
                self.update(pods[key], edited(pods[key], "status", conditions=conditions_with(pods[key], refused)))

    def is_on_server(self, kind: str, key: str) -> bool:
        return self.mirror.writer.known(kind, key) is not None

    def listen(self, timeout: float = 0) -> bool:
        """Wait for the server to tell of any change. True if there is one by another program for `absorb`."""
        self._receive(0 if self.mirror.writer.outside else timeout)
        return bool(self.mirror.writer.outside)

    def has_heard(self, marker: int, timeout: float) -> bool:
        """Whether the server has told of all changes to pods up to that of a marker."""
        self._receive(0 if self._marker_seen >= marker else timeout)
        return self._marker_seen >= marker

    def absorb(self) -> bool:
        """Make other programs' changes in the cache, at the present virtual time. True if there were any."""
        self.listen()
        changes, self.mirror.writer.outside = self.mirror.writer.outside, []
        self._absorbing = True
        try:
            for change in changes:
                if change.kind in WATCHED:
                    self._absorb(change)
        finally:
            self._absorbing = False
        return bool(changes)

    def _receive(self, timeout: float) -> None:
        for change in self._reflector.changes(timeout):
            if (marker := annotations_of(change.obj).get(MARKER, "")).isdecimal():
                self._marker_seen = max(self._marker_seen, int(marker))
            else:
                self.mirror.writer.hear(kind_of(change.obj), change.obj, deleted=change.action == "Delete")

    def _store(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        if kind == "Pod" and key in self._held:
            if new is None:
                del self._held[key]
        elif not self._absorbing:
            self._send(kind, key, old, new)
        super()._store(kind, key, old, new)

    def _send(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        if old is None and new is not None and kind == "Pod" and self._holds_new_pods and not node_of(new):
            self._held[key] = self._creating_stored
            return
        for watcher in self._write_watchers:
            watcher(kind, old, new)
        if old is not None and new is not None:
            self.mirror.update(kind, key, old, new)
        elif old is not None:
            self.mirror.remove(kind, key, old)
        elif new is not None:
            self.mirror.create(kind, key, new)

    def _absorb(self, change: OutsideChange) -> None:
        kind, key, old, new = change
        current = self.get(kind, key)
        if old is None:
            if current is None and new is not None and self.is_on_server(kind, key):
                self._absorb_new(kind, key, new)
        elif current is None or current["metadata"]["uid"] != self.mirror.own_uid(old["metadata"]["uid"]):
            return
        elif new is None:
            self._store(kind, key, current, None)
        else:
            if (merged := self._merged(current, old, new)) != current:
                self._store(kind, key, current, merged)
            if is_terminating(new) and not is_terminating(current):
                self._absorb_deletion(kind, key, new["metadata"].get("deletionGracePeriodSeconds", 0))

    def _absorb_new(self, kind: str, key: str, obj: Obj) -> None:
        if kind == "Pod" and obj["spec"].get("priorityClassName") and "priority" not in obj["spec"]:
            text = "pods that other programs created have no priority, since admission is off; have them set it"
            self._warnings.count(text, "pod", key)
        self._store(kind, key, None, edited(obj, "metadata", creationTimestamp=self._timestamp()))

    def _absorb_deletion(self, kind: str, key: str, grace_seconds: int) -> None:
        obj = self.all(kind)[key]
        self.delete(kind, key, grace_seconds)
        if self.get(kind, key) is None:
            self.mirror.remove(kind, key, obj)

    def _merged(self, current: Obj, old: Obj, new: Obj) -> Obj:
        patch = difference(shared_part(old), shared_part(new))
        if (claim := patch.get("spec", EMPTY).get("claimRef")) and claim.get("uid"):
            patch = edited(patch, "spec", claimRef={**claim, "uid": self.mirror.own_uid(claim["uid"])})
        conditions = patch.get("status", {}).pop("conditions", None) or ()
        merged = merge_patch(current, patch)
        for condition in conditions:
            if condition not in old.get("status", EMPTY).get("conditions", ()):
                dated = {**condition, "lastTransitionTime": self._timestamp()}
                merged = edited(merged, "status", conditions=conditions_with(merged, dated))
        return merged


def shared_part(obj: Obj) -> Obj:
    """Without the fields that mean something else on the server than in the cache."""
    meta = {name: obj["metadata"].get(name, EMPTY) for name in ("labels", "annotations")}
    return {"metadata": meta, "spec": obj.get("spec", EMPTY), "status": obj.get("status", EMPTY)}
