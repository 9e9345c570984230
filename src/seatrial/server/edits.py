"""A user's changes to objects. Each is checked when it is made, and applied again whenever the clock passes it."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from seatrial.fleet.hub import Hub
from seatrial.kube.kinds import KINDS, WORKLOADS, apply_rank, kind_of
from seatrial.kube.kubelet_labels import with_kubelet_labels
from seatrial.kube.objects import (
    EMPTY,
    RECORDED,
    Obj,
    annotated,
    annotations_of,
    edited,
    key_of,
    labels_of,
    without_annotations,
)
from seatrial.kube.pods import RUN_FOR, node_of, phase_of, unschedulable_message
from seatrial.kube.volumes import storage_phase
from seatrial.kube.workloads import REPLACES
from seatrial.plan import HUB
from seatrial.server.admission import check_admission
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

NOT_EXPORTED = (RECORDED, CREATE_AT, DELETE_AT)
"""An import marks objects again, by their uid. The moments count from the start of this run, not of the next."""
_SET_BY_SERVER = ("uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "finalizers")
_STORAGE = ("PersistentVolume", "PersistentVolumeClaim")


@dataclass(frozen=True)
class Put:
    """Creates objects, or updates those that exist. One with a uid comes from an export, and is taken as it is."""

    cluster: str | None
    events: Sequence[Event]
    warnings: Sequence[str] = ()
    """Those from reading the request."""

    def check(self, run: Run) -> "Put":
        check_admission(run, _editable(run, self.cluster).cluster, self._in_order())
        return self

    def apply(self, run: Run) -> None:
        for text in self.warnings:
            run.notices.say(text)
        if run.fleet and self.cluster == HUB:
            run.fleet.hub.apply([replace(event, time=run.now) for event in self.events])
            return
        site = run.tap(self.cluster).site
        batch: list[Event] = []
        for event in self._in_order():
            obj, kind, key = event.obj, kind_of(event.obj), key_of(event.obj)
            current, uid = site.cluster.get(kind, key), obj["metadata"].get("uid")
            if uid and current and _bare(current) == _bare(obj):
                continue
            if not uid and annotations_of(obj).keys() & {CREATE_AT, DELETE_AT}:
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
        for event in () if run.plan.hooks else self.events:
            _as_given(site, event.obj)

    def _in_order(self) -> list[Event]:
        return sorted(self.events, key=lambda event: apply_rank(kind_of(event.obj)))


@dataclass(frozen=True)
class Delete:
    """Removes an object at once, with no grace period. A namespace takes along what is in it."""

    cluster: str | None
    kind: str
    key: str

    def check(self, run: Run) -> "Delete":
        existing(_editable(run, self.cluster), self.kind, self.key)
        if (self.kind, self.key) == ("Namespace", "default"):
            raise Refusal(403, "the namespace default cannot be deleted")
        return self

    def apply(self, run: Run) -> None:
        if run.fleet and self.cluster == HUB:
            hub = run.fleet.hub
            hub.apply([_deletion(existing(hub, self.kind, self.key), run.now)])
            hub.cluster.delete(self.kind, self.key)
            return
        site = run.tap(self.cluster).site
        for kind in (name for name, each in KINDS.items() if each.namespaced and self.kind == "Namespace"):
            for key in [key for key in site.cluster.all(kind) if key.startswith(f"{self.key}/")]:
                _delete(site, kind, key, run.now)
        _delete(site, self.kind, self.key, run.now)


def existing(site: Site | Hub, kind: str, key: str) -> Obj:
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
    if kind_of(obj) == "Node" or kind_of(obj) in WORKLOADS:
        written = annotated(written, {REPLACES: "true"})
    return replace(event, obj=written)


def _editable(run: Run, cluster: str | None) -> Site | Hub:
    if run.plan.as_recorded:
        raise Refusal(409, "with --as-recorded nothing is simulated, so objects cannot be changed")
    return run.place(cluster)


def _bare(obj: Obj) -> Obj:
    if kind_of(obj) == "Pod" and phase_of(obj) == "Running":
        obj = without_annotations(obj, RUN_FOR)  # An export has only the rest of it.
    annotations = own_annotations(without_annotations(obj, *NOT_EXPORTED))
    return edited(obj, "metadata", annotations=annotations, resourceVersion=None)


def _deletion(obj: Obj, now: int) -> Event:
    return Event(now, "Delete", edited(identity_of(obj), "metadata", uid=None), Origin(BODY, BODY, False))


def _apply(site: Site, batch: list[Event], now: int) -> None:
    if batch:
        site.applier.apply([replace(event, time=now) for event in batch])
        batch.clear()


def _as_given(site: Site, obj: Obj) -> None:
    """Undo what the applier does to a source's objects, and should not to these."""
    kind = kind_of(obj)
    current = site.cluster.get(kind, key_of(obj))
    if current and kind == "Node" and labels_of(current).keys() - labels_of(obj).keys():
        # A source's edit of a recorded node only adds labels.
        labels = labels_of(with_kubelet_labels(obj, current))
        if labels != labels_of(current):
            site.cluster.update(current, edited(current, "metadata", labels=labels))
    elif current and kind == "Pod" and "uid" in obj["metadata"] and unschedulable_message(obj) and not node_of(current):
        # It is tried again, and if the reason still holds, it has waited since the same time.
        site.cluster.update(current, edited(current, "status", conditions=obj["status"]["conditions"]))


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
        site.applier.apply([_deletion(gone, now)])
    site.cluster.delete(kind, key, 0)
