"""Deletes an object, and has the controllers do what follows from that."""

from dataclasses import dataclass

from seatrial.kube.defaults import SYSTEM_PRIORITIES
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
        if hold := _hold(place.cluster, obj):
            return "terminating", [hold]
        owner = controller_of(obj) if self.kind == "Pod" and not is_finished(obj) else None
        if owner and owner["kind"] != "Node" and not place.cluster.get(owner["kind"], owner_key(obj, owner)):
            return "deleted", [f"its {owner['kind']} {owner['name']} is not simulated, so nothing replaces the pod"]
        return "deleted", []

    def apply(self, run: EditedRun) -> None:
        site = run.place(self.cluster)
        if isinstance(site, Hub):
            existing(site, self.kind, self.key)
            site.apply([_deletion(self.kind, self.key, site.cluster.all(self.kind)[self.key], run.now)])
            site.cluster.delete(self.kind, self.key)
            return
        obj = site.cluster.get(self.kind, self.key)
        if obj and _hold(site.cluster, obj):
            _delete_later(site, obj)
            return
        if obj and (owner := controller_of(obj)) and owner["kind"] in WORKLOADS and not is_finished(obj):
            site.applier.take_over(owner["kind"], owner_key(obj, owner))  # So that it makes another.
        for kind in dict.fromkeys((*KINDS, *site.cluster.kinds())) if self.kind == "Namespace" else ():
            for key in [key for key in site.cluster.all(kind) if key.startswith(f"{self.key}/")]:
                forget(site, kind, key, run.now)
        forget(site, self.kind, self.key, run.now)


def existing(site: SimulatedCluster | Hub, kind: str, key: str) -> Obj:
    obj = site.cluster.get(kind, key)
    if obj is None:
        raise HttpError(404, f"there is no {kind} {key[:320]} at this moment")
    return obj


def forget(site: SimulatedCluster, kind: str, key: str, now: int) -> None:
    """Remove the object at once. The applier also forgets one that only the simulation has removed."""
    if kind in WORKLOADS:
        site.applier.take_over(kind, key)
    if kind == "Pod":
        site.pods.forget_run_time(key)
    current = site.cluster.get(kind, key)
    if current and kind == CLAIM:
        _leave_volume_to_binder(site, current)
    if site.applier.knows(kind, key) and kind != "Namespace" and (current or kind == "Pod"):
        site.applier.apply([_deletion(kind, key, current, now)])
    site.cluster.delete(kind, key, 0)
    if kind in _FINALIZERS and (held := site.cluster.get(kind, key)):
        site.cluster.update(held, edited(held, "metadata", finalizers=None))


def stop_following(site: SimulatedCluster, obj: Obj) -> None:
    """The source's later versions of a claim or volume would undo what the user did."""
    if is_recorded(obj) and site.applier.workloads:
        text = f"{obj['kind']} {key_of(obj)} was changed, so the source's later events for it were dropped"
        site.applier.workloads.drop_from_now(obj["kind"], key_of(obj), obj, text)


def _hold(cluster: MemoryStore, obj: Obj) -> str:
    kind, key = kind_of(obj), key_of(obj)
    if kind == VOLUME and storage_phase(obj) == "Bound" and cluster.get(CLAIM, claim_key_of(obj)):
        return f"{kind} {key} is bound, so it stays Terminating until its claim {claim_key_of(obj)} is deleted"
    for name, pod in cluster.all("Pod").items() if kind == CLAIM else ():
        if node_of(pod) and not is_finished(pod) and key in dict(mounted_claims(pod)):
            return f"{kind} {key} is in use, so it stays Terminating until no pod on a node has it, as {name} does"
    return ""


def _delete_later(site: SimulatedCluster, obj: Obj) -> None:
    """The volume binder removes the finalizer."""
    kind = kind_of(obj)
    stop_following(site, obj)
    held = edited(without_annotations(obj, RECORDED), "metadata", finalizers=[_FINALIZERS[kind]])
    site.cluster.update(obj, annotated(held, {DELETE_WHEN_UNUSED: "true"}))
    site.cluster.delete(kind, key_of(obj))
    if kind == CLAIM:
        _leave_volume_to_binder(site, obj)


def _leave_volume_to_binder(site: SimulatedCluster, claim: Obj) -> None:
    if (volume := site.cluster.get(VOLUME, volume_name_of(claim))) and is_recorded(volume):
        site.cluster.update(volume, without_annotations(volume, RECORDED))


def _deletion(kind: str, key: str, obj: Obj | None, now: int) -> Event:
    namespace, _, name = key.rpartition("/")
    types = {name: obj[name] for name in ("apiVersion", "kind")} if obj else {"apiVersion": "v1", "kind": kind}
    gone = edited(types, "metadata", name=name, namespace=namespace or None)
    return Event(now, "Delete", gone, Origin(BODY, BODY, False))
