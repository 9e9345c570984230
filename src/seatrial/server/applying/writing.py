"""Creates and updates objects. It is done again, and checked again, whenever the clock passes the moment."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from seatrial.base.errors import InputError
from seatrial.kube.kinds import WORKLOADS, kind_of
from seatrial.kube.objects import RECORDED, Obj, annotated, annotations_of, edited, key_of, without_annotations
from seatrial.kube.volumes import CLAIM, VOLUME, capacity_of, request_of, storage_phase, volume_name_of
from seatrial.kube.workloads import REPLACES, is_recorded
from seatrial.run.cluster import SimulatedCluster
from seatrial.run.fleet.hub import Hub
from seatrial.server.annotations import own_annotations
from seatrial.server.applying.deleting import forget, stop_following
from seatrial.server.applying.merging import with_record, writable
from seatrial.server.applying.planning import ApplyRequest, ApplyStep, planned
from seatrial.server.http_error import HttpError
from seatrial.server.run import EditedRun
from seatrial.sim.memory_store import MemoryStore


@dataclass
class ApplyChange:
    cluster: str | None
    requests: Sequence[ApplyRequest]
    _checked: list[ApplyStep] | None = None
    """Good only for the first time that it is applied."""

    def check(self, run: EditedRun) -> list[ApplyStep]:
        store = run.editable(self.cluster).store
        self._checked = steps = planned(self.requests, store, run.clock)
        for step in (step for step in steps if step.result == "created"):
            try:
                store.dry_run(step.obj)
            except InputError as error:
                raise HttpError(400, f"{step.request.pasted.event.where}: {error}") from None
        return steps

    def apply(self, run: EditedRun) -> None:
        place, requests = run.place(self.cluster), []
        for request in self.requests:
            kind, key = kind_of(request.pasted.obj), key_of(request.pasted.obj)
            if request.is_edit and place.store.get(kind, key) is None:
                run.note_skipped(f"there is no {kind} {key} at this moment")
            else:
                requests.append(request)
        events, updates = [], []
        steps, self._checked = self._checked or planned(requests, place.store, run.clock), None
        for step in steps:
            event, obj = step.request.pasted.event, step.obj
            kind, key = kind_of(obj), key_of(obj)
            current = place.store.get(kind, key)
            if step.request.keeps_record:
                obj = with_record(obj, writable(event.obj))
            if current and step.result == "unchanged":
                if not is_recorded(current) and annotations_of(obj) != annotations_of(step.obj):
                    place.store.update(current, annotated(current, annotations_of(obj)))
            elif current and kind in ("Pod", CLAIM, VOLUME) and isinstance(place, SimulatedCluster):
                updates.append(obj)
            else:
                if current is None and isinstance(place, SimulatedCluster):
                    forget(place, kind, key, run.now)
                events.append(replace(event, time=run.now, obj=_for_the_applier(obj)))
        if events:
            (place if isinstance(place, Hub) else place.applier).apply(events)
        for obj in updates:
            assert isinstance(place, SimulatedCluster)
            _update(place, obj)


def _for_the_applier(obj: Obj) -> Obj:
    kind = kind_of(obj)
    if kind in (*WORKLOADS, "PodDisruptionBudget"):
        obj = {name: part for name, part in obj.items() if name != "status"}
    obj = edited(obj, "metadata", finalizers=None)
    return annotated(obj, {REPLACES: "true"}) if kind == "Node" or kind in WORKLOADS else obj


def _update(cluster: SimulatedCluster, obj: Obj) -> None:
    """Not by the applier, which leaves what the simulation has placed or bound as it is."""
    kind, store = kind_of(obj), cluster.store
    current = store.all(kind)[key_of(obj)]
    hidden = annotations_of(current).keys() - own_annotations(without_annotations(current, RECORDED)).keys()
    annotations = {name: annotations_of(current)[name] for name in sorted(hidden)} | annotations_of(obj)
    written = {name: obj["metadata"].get(name) for name in ("labels", "ownerReferences", "finalizers")}
    new = {**edited(current, "metadata", annotations=annotations or None, **written), "spec": obj["spec"]}
    if kind == "Pod":
        new = _resized(current, new)
    else:
        stop_following(cluster, current)
        new = without_annotations(new, RECORDED)
    if kind == VOLUME and storage_phase(new) == "Released" and "uid" not in new["spec"].get("claimRef", ()):
        new = edited(new, "status", phase="Pending")
    if kind == CLAIM and request_of(new) > request_of(current):
        new = _expanded(store, new)
    store.update(current, new)


def _resized(current: Obj, pod: Obj) -> Obj:
    """The sizes in a recorded pod's status would go on counting as what it holds."""
    for section, states in (("containers", "containerStatuses"), ("initContainers", "initContainerStatuses")):
        before, after = ([each.get("resources") for each in one["spec"].get(section, ())] for one in (current, pod))
        if before != after and states in pod["status"]:
            stale = ("resources", "allocatedResources")
            kept = [{name: part for name, part in each.items() if name not in stale} for each in pod["status"][states]]
            pod = edited(pod, "status", **{states: kept})
    return pod


def _expanded(store: MemoryStore, claim: Obj) -> Obj:
    """What a CSI resizer does."""
    size = {"storage": claim["spec"]["resources"]["requests"]["storage"]}
    volume = store.get(VOLUME, volume_name_of(claim))
    if volume and capacity_of(volume) >= request_of(claim):
        return claim
    if volume:
        store.update(volume, edited(volume, "spec", capacity=size))
    return edited(claim, "status", capacity=size)
