"""Deletes an object, and has the controllers do what follows from that."""

from collections.abc import Sequence
from dataclasses import dataclass

from seatrial.kube.defaults.core import SYSTEM_PRIORITIES
from seatrial.kube.kinds import KINDS, WORKLOADS, kind_of
from seatrial.kube.objects import (
    RECORDED,
    Obj,
    annotated,
    controller_of,
    edited,
    key_of,
    owner_key,
    without_annotations,
)
from seatrial.kube.pods import is_finished, node_of
from seatrial.kube.uids import number_of
from seatrial.kube.volumes import (
    CLAIM,
    DELETE_WHEN_UNUSED,
    VOLUME,
    claim_key_of,
    mounted_claims,
    storage_phase,
    volume_name_of,
)
from seatrial.kube.workloads import is_recorded
from seatrial.replay.source_pods import without_finalizers
from seatrial.run.cluster import SimulatedCluster
from seatrial.run.fleet.hub import Hub
from seatrial.server.bodies import BODY
from seatrial.server.http_error import HttpError
from seatrial.server.run import EditedRun
from seatrial.sim.memory_store import MemoryStore
from seatrial.sources.event import Event, Origin

_PROTECTED = {"Namespace": ("default", "kube-system", "kube-public"), "PriorityClass": tuple(SYSTEM_PRIORITIES)}
_FINALIZERS = {CLAIM: "kubernetes.io/pvc-protection", VOLUME: "kubernetes.io/pv-protection"}


@dataclass(frozen=True)
class Delete:
    """There is no grace period. A namespace takes along what is in it."""

    cluster: str | None
    kind: str
    key: str

    def check(self, run: EditedRun) -> tuple[str, list[str]]:
        """What will become of the object, and warnings about that."""
        place = run.editable(self.cluster)
        obj = existing(place, self.kind, self.key)
        if self.key in _PROTECTED.get(self.kind, ()):
            raise HttpError(403, f"the {self.kind} {self.key} is built in, and cannot be deleted")
        if hold := _hold(place.store, obj):
            return "terminating", [hold]
        owner = controller_of(obj) if self.kind == "Pod" and not is_finished(obj) else None
        if owner and owner["kind"] != "Node" and not place.store.get(owner["kind"], owner_key(obj, owner)):
            return "deleted", [f"its {owner['kind']} {owner['name']} is not simulated, so nothing replaces the pod"]
        return "deleted", []

    def apply(self, run: EditedRun) -> None:
        cluster = run.place(self.cluster)
        if isinstance(cluster, Hub):
            existing(cluster, self.kind, self.key)
            cluster.apply([_deletion(self.kind, self.key, cluster.store.all(self.kind)[self.key], run.now)])
            cluster.store.delete(self.kind, self.key)
            return
        obj = cluster.store.get(self.kind, self.key)
        if obj and _hold(cluster.store, obj):
            _delete_later(cluster, obj)
            return
        if obj and (owner := controller_of(obj)) and owner["kind"] in WORKLOADS and not is_finished(obj):
            cluster.applier.take_over(owner["kind"], owner_key(obj, owner))  # So that it makes another.
        for kind in dict.fromkeys((*KINDS, *cluster.store.kinds())) if self.kind == "Namespace" else ():
            for key in [key for key in cluster.store.all(kind) if key.startswith(f"{self.key}/")]:
                forget(cluster, kind, key, run.now)
        forget(cluster, self.kind, self.key, run.now)


def existing(cluster: SimulatedCluster | Hub, kind: str, key: str) -> Obj:
    obj = cluster.store.get(kind, key)
    if obj is None:
        raise HttpError(404, f"there is no {kind} {key[:320]} at this moment")
    return obj


def forget(cluster: SimulatedCluster, kind: str, key: str, now: int) -> None:
    """Remove the object at once. The applier also forgets one that only the simulation has removed."""
    if kind in WORKLOADS:
        cluster.applier.take_over(kind, key)
    if kind == "Pod":
        cluster.pods.forget_run_time(key)
    current = cluster.store.get(kind, key)
    if current and kind == CLAIM:
        _leave_volume_to_binder(cluster, current)
    if cluster.applier.knows(kind, key) and kind != "Namespace" and (current or kind == "Pod"):
        cluster.applier.apply([_deletion(kind, key, current, now)])
    cluster.store.delete(kind, key, 0)
    if kind in _FINALIZERS and (held := cluster.store.get(kind, key)):
        cluster.store.update(held, edited(held, "metadata", finalizers=None))


def stop_following(cluster: SimulatedCluster, obj: Obj) -> None:
    """The source's later versions of a claim or volume would undo what the user did."""
    if is_recorded(obj) and cluster.applier.workloads:
        text = f"{obj['kind']} {key_of(obj)} was changed, so the source's later events for it were dropped"
        cluster.applier.workloads.drop_from_now(obj["kind"], key_of(obj), obj, text)


def _hold(cluster: MemoryStore, obj: Obj) -> str:
    kind, key = kind_of(obj), key_of(obj)
    if kind == VOLUME and storage_phase(obj) == "Bound" and cluster.get(CLAIM, claim_key_of(obj)):
        return f"{kind} {key} is bound, so it stays Terminating until its claim {claim_key_of(obj)} is deleted"
    for name, pod in cluster.all("Pod").items() if kind == CLAIM else ():
        if node_of(pod) and not is_finished(pod) and key in dict(mounted_claims(pod)):
            return f"{kind} {key} is in use, so it stays Terminating until no pod on a node has it, as {name} does"
    return ""


def _delete_later(cluster: SimulatedCluster, obj: Obj) -> None:
    """The volume binder removes the finalizer."""
    kind = kind_of(obj)
    stop_following(cluster, obj)
    held = edited(without_annotations(obj, RECORDED), "metadata", finalizers=[_FINALIZERS[kind]])
    cluster.store.update(obj, annotated(held, {DELETE_WHEN_UNUSED: "true"}))
    cluster.store.delete(kind, key_of(obj))
    if kind == CLAIM:
        _leave_volume_to_binder(cluster, obj)


def _leave_volume_to_binder(cluster: SimulatedCluster, claim: Obj) -> None:
    if (volume := cluster.store.get(VOLUME, volume_name_of(claim))) and is_recorded(volume):
        cluster.store.update(volume, without_annotations(volume, RECORDED))


def _deletion(kind: str, key: str, obj: Obj | None, now: int) -> Event:
    namespace, _, name = key.rpartition("/")
    types = {name: obj[name] for name in ("apiVersion", "kind")} if obj else {"apiVersion": "v1", "kind": kind}
    gone = edited(types, "metadata", name=name, namespace=namespace or None)
    return Event(now, "Delete", gone, Origin(BODY, BODY, False))


def make_way(cluster: SimulatedCluster, opening: Sequence[Event]) -> dict[str, str]:
    """An imported object that has a uid takes the place of the one that has its name.

    Removes what cannot be updated in place, and gives the UIDs of the others by those that they have in the import.
    """
    store = cluster.store
    going: dict[tuple[str, str], None] = {}
    known_uids = {}
    for event in opening:
        kind, key, uid = kind_of(event.obj), key_of(event.obj), event.obj["metadata"].get("uid")
        current = store.get(kind, key)
        if (uid and _must_go(current, event)) if current else cluster.applier.knows(kind, key):
            going[kind, key] = None
        elif uid and current:
            known_uids[uid] = current["metadata"]["uid"]
    owners = {each["metadata"]["uid"] for kind, key in going if kind in WORKLOADS and (each := store.get(kind, key))}
    for kind in ("ReplicaSet", "Job", "Pod") if owners else ():
        for key, obj in store.all(kind).items():
            if (owner := controller_of(obj)) and owner.get("uid") in owners:
                going[kind, key] = None
                owners.add(obj["metadata"]["uid"])
    for kind, key in sorted(going, key=lambda each: (each[0] != "Pod", each[0] not in ("ReplicaSet", "Job"))):
        _remove(cluster, kind, key)
    return known_uids


def _must_go(current: Obj, event: Event) -> bool:
    kind, uid = kind_of(current), event.obj["metadata"]["uid"]
    is_same = uid == current["metadata"]["uid"] and is_recorded(current)
    if kind == "Pod":
        return event.origin.is_saved or not is_same
    if kind in WORKLOADS:
        return not is_same or (event.origin.is_saved and not is_recorded(event.obj))
    return kind in (CLAIM, VOLUME) and uid != current["metadata"]["uid"] and not number_of(uid)


def _remove(cluster: SimulatedCluster, kind: str, key: str) -> None:
    """At once, and so that nothing brings it back."""
    if cluster.applier.knows(kind, key):
        if kind == "Pod":
            cluster.pods.forget_run_time(key)
            cluster.pods.delete(key)
        cluster.applier.state.forget(kind, key)
    if current := cluster.store.get(kind, key):
        cluster.store.update(current, without_finalizers(current))
        cluster.store.delete(kind, key, 0)
