"""A user's changes to objects. Each is checked when it is made, and applied again whenever the clock passes it."""

from collections import ChainMap, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from seatrial.cluster.memory import MemoryCluster
from seatrial.errors import InputError
from seatrial.kube.admission import admit
from seatrial.kube.kinds import KINDS, WORKLOADS, apply_rank, kind_of
from seatrial.kube.objects import EMPTY, RECORDED, Obj, annotations_of, edited, key_of, labels_of, without_annotations
from seatrial.kube.omissions import completed_node
from seatrial.kube.volumes import storage_phase
from seatrial.server.annotations import own_annotations
from seatrial.server.bodies import BODY
from seatrial.server.pod_updates import updated_pod
from seatrial.server.refusals import Refusal
from seatrial.server.run import Run
from seatrial.site import Site
from seatrial.trace.event import Event, Origin
from seatrial.trace.intake import identity_of
from seatrial.trace.manifest import CREATE_AT, DELETE_AT
from seatrial.transfer.source_pods import as_successor, without_finalizers

_SET_BY_SERVER = ("uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "finalizers")
_STORAGE = ("PersistentVolume", "PersistentVolumeClaim")


@dataclass(frozen=True)
class Put:
    """Creates objects, or updates those that exist. One with a uid comes from an export, and is taken as it is."""

    cluster: str | None
    events: Sequence[Event]

    def check(self, run: Run) -> "Put":
        site = _editable_site(run, self.cluster)
        draft = _Draft(site.cluster)
        for event in self._in_order():
            try:
                admitted = draft.take(event.obj)
                if run.real and admitted:
                    from seatrial.server.real import rehearse

                    rehearse(run.real, admitted)
            except InputError as error:
                raise Refusal(getattr(error, "status", 400), f"{event.where}: {error}") from None
        return self

    def apply(self, run: Run) -> None:
        site = run.tap(self.cluster).site
        batch = []
        for event in self._in_order():
            obj, kind, key = event.obj, kind_of(event.obj), key_of(event.obj)
            current, uid = site.cluster.get(kind, key), obj["metadata"].get("uid")
            if uid:
                site.cluster.reserve_uid(uid)
            elif annotations_of(obj).keys() & {CREATE_AT, DELETE_AT}:
                run.notices.count(f"{CREATE_AT} and {DELETE_AT} time only the objects of a SOURCE", "object", key)
            if kind == "Pod" and current and not uid:
                site.cluster.update(current, updated_pod(current, obj, site.cluster))
            elif uid and kind in _STORAGE:
                _apply(site, batch, run.now)
                _restore_storage(site, obj, current)
            else:
                if current is None or (kind == "Pod" and uid):
                    _delete(site, kind, key, run.now)
                batch.append(event)
        _apply(site, batch, run.now)
        for event in self.events:
            # A source's edit of a recorded node only adds labels, but this one is the whole node.
            node = site.cluster.get("Node", key_of(event.obj)) if kind_of(event.obj) == "Node" else None
            if node and not run.plan.hooks and labels_of(node).keys() - labels_of(event.obj).keys():
                labels = labels_of(admit(event.obj, site.cluster))
                site.cluster.update(node, edited(node, "metadata", labels=dict(labels) or None))

    def _in_order(self) -> list[Event]:
        return sorted(self.events, key=lambda event: apply_rank(kind_of(event.obj)))


@dataclass(frozen=True)
class Delete:
    """Removes an object at once, with no grace period. A namespace takes along what is in it."""

    cluster: str | None
    kind: str
    key: str

    def check(self, run: Run) -> "Delete":
        existing(_editable_site(run, self.cluster), self.kind, self.key)
        if (self.kind, self.key) == ("Namespace", "default"):
            raise Refusal(403, "the namespace default cannot be deleted")
        return self

    def apply(self, run: Run) -> None:
        site = run.tap(self.cluster).site
        for kind in (name for name, each in KINDS.items() if each.namespaced and self.kind == "Namespace"):
            for key in [key for key in site.cluster.all(kind) if key.startswith(f"{self.key}/")]:
                _delete(site, kind, key, run.now)
        _delete(site, self.kind, self.key, run.now)


def existing(site: Site, kind: str, key: str) -> Obj:
    obj = site.cluster.get(kind, key)
    if obj is None:
        raise Refusal(404, f"there is no {kind} {key[:320]} at this moment")
    return obj


def as_written(event: Event) -> Event:
    """Without what a server sets, so that an object that was read from one can be sent back."""
    obj = without_annotations(event.obj, RECORDED)
    cleared = dict.fromkeys((*_SET_BY_SERVER, "deletionGracePeriodSeconds"))
    written = edited(obj, "metadata", annotations=own_annotations(obj) or None, **cleared)
    if kind_of(obj) in WORKLOADS or (kind_of(obj) == "Pod" and "uid" in obj["metadata"]):
        written.pop("status", None)
    return replace(event, obj=written)


class _Draft:
    """The cluster as admission would see it, were the objects so far applied."""

    def __init__(self, cluster: MemoryCluster) -> None:
        self._cluster = cluster
        self._new: defaultdict[str, dict[str, Obj]] = defaultdict(dict)

    def get(self, kind: str, key: str) -> Obj | None:
        return self._new[kind].get(key) or self._cluster.get(kind, key)

    def all(self, kind: str) -> Mapping[str, Obj]:
        return ChainMap(self._new[kind], self._cluster.all(kind))  # type: ignore[arg-type]

    def take(self, obj: Obj) -> Obj | None:
        """The object as it would be created, or None for an update."""
        kind, key = kind_of(obj), key_of(obj)
        if key in self._new[kind]:
            raise InputError(f"{obj['kind']} {key} is there twice; keep one")
        current = self._cluster.get(kind, key)
        if "uid" not in obj["metadata"] and kind == "Pod" and current:
            obj = updated_pod(current, obj, self)
        elif "uid" not in obj["metadata"]:
            obj = admit(completed_node(obj) if kind == "Node" else obj, self)
        self._new[kind][key] = obj
        return None if current else obj


def _editable_site(run: Run, cluster: str | None) -> Site:
    if run.plan.as_recorded:
        raise Refusal(409, "with --as-recorded nothing is simulated, so objects cannot be changed")
    return run.tap(cluster).site


def _apply(site: Site, batch: list[Event], now: int) -> None:
    if batch:
        site.applier.apply([replace(event, time=now) for event in batch])
        batch.clear()


def _restore_storage(site: Site, obj: Obj, current: Obj | None) -> None:
    """Not by the applier, for which a claim from a cluster would wait for a recording to bind it."""
    obj = without_annotations(without_finalizers(obj), RECORDED)
    namespace = obj["metadata"].get("namespace")
    if namespace and site.cluster.get("Namespace", namespace) is None:
        site.cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
    reference = obj.get("spec", EMPTY).get("claimRef")
    if reference and storage_phase(obj) == "Bound":
        claim = site.cluster.get("PersistentVolumeClaim", f"{reference.get('namespace')}/{reference.get('name')}")
        obj = edited(obj, "spec", claimRef={**reference, "uid": claim["metadata"]["uid"]}) if claim else obj
    if current:
        site.cluster.update(current, as_successor(current, obj))
    else:
        site.cluster.create(obj, stored=True)


def _delete(site: Site, kind: str, key: str, now: int) -> None:
    """Also makes the applier forget an object that only the simulation has removed."""
    if kind in WORKLOADS:
        site.applier.take_over(kind, key)
    if kind == "Pod":
        site.pods.forget_run_time(key)
    current = site.cluster.get(kind, key)
    if site.applier.knows(kind, key) and kind != "Namespace" and (current or kind == "Pod"):
        namespace, _, name = key.rpartition("/")
        gone = current or {"apiVersion": "v1", "kind": kind, "metadata": {"namespace": namespace, "name": name}}
        identity = edited(identity_of(gone), "metadata", uid=None)
        site.applier.apply([Event(now, "Delete", identity, Origin(BODY, BODY, False))])
    site.cluster.delete(kind, key, 0)
