"""What the PV controller, external provisioners and the ephemeral-volume controller do, without their delays.

Mirrors pkg/controller/volume/persistentvolume/pv_controller.go and index.go.
"""

from collections.abc import Iterator

from seatrial.base.warnings import Warnings
from seatrial.controllers.volumes.pod_claims import PodClaims, remove
from seatrial.controllers.volumes.provisioner import Provisioner
from seatrial.kube.admission import admit
from seatrial.kube.objects import (
    RECORDED,
    Obj,
    annotated,
    annotations_of,
    edited,
    is_terminating,
    key_of,
    labels_of,
    without_annotations,
)
from seatrial.kube.pods import is_finished, node_of
from seatrial.kube.selectors import matches
from seatrial.kube.volumes import (
    BIND_COMPLETED,
    BOUND_BY_CONTROLLER,
    CLAIM,
    PROVISIONED_BY,
    SELECTED_NODE,
    VOLUME,
    VolumesByClaim,
    VolumeTraits,
    can_provision,
    capacity_of,
    claim_key_of,
    claim_uid_of,
    class_of,
    grade_of,
    honours_reservation,
    is_available,
    is_bound,
    mounted_claims,
    refers_to,
    request_of,
    reserved_for,
    selector_of,
    storage_phase,
    volume_name_of,
    waits_for_consumer,
)
from seatrial.sim.claim_users import ClaimUsers
from seatrial.sim.ports import Clock, ClusterStore
from seatrial.sim.reconciler import Reconciler

_Bucket = tuple[str, tuple[str, str] | None]
"""A storage class, and one label or None for all its volumes."""


class VolumeBinder:
    """Should settle before the scheduler does, so that a pod is not refused for a claim of the same instant."""

    def __init__(self, cluster: ClusterStore, clock: Clock, warnings: Warnings) -> None:
        reservations = VolumesByClaim()
        cluster.watch(VOLUME, reservations.note)
        self._pod_claims = PodClaims(cluster, clock, warnings, ClaimUsers(cluster))
        self._claims = _Claims(cluster, clock, warnings, reservations)
        self.provisioner = self._claims.provisioner
        self._steps = (self._pod_claims, _Volumes(cluster, clock, reservations), self._claims)
        self._is_needed = False
        cluster.watch("Pod", self._on_pod)
        for kind in (CLAIM, VOLUME):
            cluster.watch(kind, self._on_storage)

    def settle(self) -> bool:
        if not self._is_needed:
            return False
        worked = False
        # Each step runs only when those before it are done, so that a claim chooses among all volumes.
        first, second, third = self._steps
        while first.settle() or second.settle() or third.settle():
            worked = True
        return worked

    def wake(self, key: str) -> None:
        """The binder sets no timers."""

    def _on_storage(self, *_: object) -> None:
        self._is_needed = True

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if not ((new and "volumes" in new["spec"]) or (old and "volumes" in old["spec"])):
            return
        self._is_needed = True
        if old and new and old["metadata"]["uid"] == new["metadata"]["uid"]:
            if is_finished(new):
                self._pod_claims.note_pod(old, new)
            elif node_of(new) != node_of(old):
                self._claims.note_binding(new)
        else:
            self._pod_claims.note_pod(old, new)
            self._claims.note_pod(old, new)


class _Volumes(Reconciler):
    """Makes new volumes available, and reclaims those whose claim has gone."""

    def __init__(self, cluster: ClusterStore, clock: Clock, reservations: VolumesByClaim) -> None:
        super().__init__(cluster, clock)
        self._reservations = reservations
        self._former_claims: dict[str, Obj] = {}
        cluster.watch(VOLUME, self._on_volume)
        cluster.watch(CLAIM, self._on_claim)

    def reconcile(self, key: str) -> None:
        volume, former = self.cluster.get(VOLUME, key), self._former_claims.get(key)
        if volume and RECORDED not in annotations_of(volume):
            if former and refers_to(volume, former):
                self._reclaim(volume)
            elif storage_phase(volume) == "Pending" and not claim_uid_of(volume):
                self.cluster.update(volume, edited(volume, "status", phase="Available"))
        self._former_claims.pop(key, None)

    def _reclaim(self, volume: Obj) -> None:
        policy = volume["spec"].get("persistentVolumeReclaimPolicy")
        storage_class = self.cluster.get("StorageClass", class_of(volume))
        # The static provisioner of local disks wipes a deleted volume and offers it again.
        comes_back = PROVISIONED_BY in annotations_of(volume) and storage_class and not can_provision(storage_class)
        if (policy == "Recycle" or (policy == "Delete" and comes_back)) and not is_terminating(volume):
            freed = without_annotations(edited(volume, "spec", claimRef=None), BOUND_BY_CONTROLLER)
            self.cluster.update(volume, edited(freed, "status", phase="Available"))
        elif policy == "Delete" or is_terminating(volume):
            remove(self.cluster, volume)
        else:
            self.cluster.update(volume, edited(volume, "status", phase="Released"))

    def _on_volume(self, name: str, _: Obj | None, new: Obj | None) -> None:
        if new and storage_phase(new) == "Pending":
            self.wake(name)

    def _on_claim(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if old is None or (new and new["metadata"]["uid"] == old["metadata"]["uid"]):
            return
        for volume in self._reservations.of(key):
            if claim_uid_of(volume) == old["metadata"]["uid"] or key_of(volume) == volume_name_of(old):
                self._former_claims[key_of(volume)] = old
                self.wake(key_of(volume))


class _Claims(Reconciler):
    """Finds or provisions a volume for each claim, and completes the binding."""

    def __init__(self, cluster: ClusterStore, clock: Clock, warnings: Warnings, reservations: VolumesByClaim) -> None:
        super().__init__(cluster, clock)
        self._warnings = warnings
        self._reservations = reservations
        self._free = FreeVolumes()
        self.provisioner = Provisioner(cluster, warnings)
        self._wanted: dict[str, set[str]] = {}
        """For each claim, the pods that mount it and came without a node."""
        self._stuck: dict[str, None] = {}
        """Claims that another volume or class may help."""
        self._supply_grew = False
        cluster.watch(CLAIM, self._on_claim)
        cluster.watch(VOLUME, self._on_volume)
        cluster.watch("StorageClass", self._on_class)

    def note_pod(self, old: Obj | None, new: Obj | None) -> None:
        if old:
            for key, _ in mounted_claims(old):
                self._wanted.get(key, set()).discard(key_of(old))
                if not self._wanted.get(key):
                    self._wanted.pop(key, None)
        if new and not node_of(new):
            for key, _ in mounted_claims(new):
                self._wanted.setdefault(key, set()).add(key_of(new))
                self.wake(key)

    def note_binding(self, pod: Obj) -> None:
        for key, _ in mounted_claims(pod):
            claim = self.cluster.get(CLAIM, key)
            if claim and not (
                volume_name_of(claim) or SELECTED_NODE in annotations_of(claim) or self._reservations.of(key)
            ):
                self._warnings.count(
                    "Claims stay unbound where their pod got its node from a scheduler that is not simulated",
                    "claim",
                    key,
                )

    def settle(self) -> bool:
        if self._supply_grew:
            self._supply_grew = False
            for key in self._stuck:
                self.wake(key)
        return super().settle()

    def reconcile(self, key: str) -> None:
        self._stuck.pop(key, None)
        claim = self.cluster.get(CLAIM, key)
        if claim is None or is_bound(claim) or is_terminating(claim):
            return
        if request_of(claim) <= 0 or not grade_of(claim).access_modes:
            self._warnings.add(f"The claim {key} is never bound; give it accessModes and resources.requests.storage")
            return
        storage_class = self.cluster.get("StorageClass", class_of(claim))
        waits = waits_for_consumer(storage_class) and not volume_name_of(claim)
        if RECORDED in annotations_of(claim) and not (waits and key in self._wanted):
            if storage_class is None:
                self._stuck[key] = None
        elif volume := self._existing_volume(claim, waits=waits) or self._provision(claim, storage_class):
            self._bind(claim, volume)
        elif not waits:
            self._stuck[key] = None
            self._give_default_class(claim)

    def _existing_volume(self, claim: Obj, *, waits: bool) -> Obj | None:
        if name := volume_name_of(claim):
            volume = self.cluster.get(VOLUME, name)
            return volume if volume and (refers_to(volume, claim) or _is_free_for(volume, claim)) else None
        modes = grade_of(claim).access_modes
        for volume in self._reservations.of(key_of(claim)):
            # A reference with the claim's uid is a binding that has begun, and is no longer questioned.
            begun = claim_uid_of(volume) == claim["metadata"]["uid"]
            if begun or (honours_reservation(volume, claim) and grade_of(volume).access_modes >= modes):
                return volume
        return None if waits else self._free.best_for(claim)

    def _provision(self, claim: Obj, storage_class: Obj | None) -> Obj | None:
        if volume_name_of(claim) or storage_class is None or not can_provision(storage_class):
            return None
        selected = annotations_of(claim).get(SELECTED_NODE)
        if selected is None and (waits_for_consumer(storage_class) or claim["spec"].get("selector")):
            return None
        node = self.cluster.get("Node", selected) if selected else None
        if selected is not None and node is None:
            # This asks the scheduler for another node.
            self.cluster.update(claim, without_annotations(claim, SELECTED_NODE))
            return None
        if claim["spec"].get("selector"):
            self._warnings.count(
                "Volumes were provisioned for claims with a selector, which real CSI provisioners refuse",
                "claim",
                key_of(claim),
            )
        return self.cluster.create(self.provisioner.volume_for(claim, storage_class, node))

    def _bind(self, claim: Obj, volume: Obj) -> None:
        taken = without_annotations(reserved_for(volume, claim), RECORDED)
        self.cluster.update(volume, edited(taken, "status", phase="Bound"))
        marks = [BIND_COMPLETED] if volume_name_of(claim) else [BIND_COMPLETED, BOUND_BY_CONTROLLER]
        bound = edited(annotated(claim, dict.fromkeys(marks, "yes")), "spec", volumeName=key_of(volume))
        granted = {field: volume["spec"].get(field) for field in ("accessModes", "capacity")}
        self.cluster.update(claim, edited(bound, "status", phase="Bound", **granted))

    def _give_default_class(self, claim: Obj) -> None:
        """To a claim that came before the class did."""
        if not volume_name_of(claim) and class_of(admitted := admit(claim, self.cluster)) != class_of(claim):
            self.cluster.update(claim, admitted)

    def _on_claim(self, key: str, _: Obj | None, new: Obj | None) -> None:
        if new and not is_bound(new):
            self.wake(key)

    def _on_volume(self, name: str, old: Obj | None, new: Obj | None) -> None:
        self._free.note(name, old, new)
        if key := claim_key_of(new):
            self._on_claim(key, None, self.cluster.get(CLAIM, key))
        elif new and is_available(new):
            self._supply_grew = True

    def _on_class(self, *_: object) -> None:
        self._supply_grew = True


def _is_free_for(volume: Obj, claim: Obj) -> bool:
    return (
        is_available(volume) and capacity_of(volume) >= request_of(claim) and grade_of(volume).serves(grade_of(claim))
    )


class FreeVolumes:
    """The available volumes, indexed for claims that bind without waiting for a pod."""

    def __init__(self) -> None:
        self._buckets: dict[_Bucket, dict[tuple[VolumeTraits, int], dict[str, Obj]]] = {}

    def note(self, name: str, old: Obj | None, new: Obj | None) -> None:
        if old and is_available(old):
            sort = grade_of(old), capacity_of(old)
            for bucket in _buckets_of(old):
                del self._buckets[bucket][sort][name]
                if not self._buckets[bucket][sort]:
                    del self._buckets[bucket][sort]
        if new and is_available(new):
            sort = grade_of(new), capacity_of(new)
            for bucket in _buckets_of(new):
                self._buckets.setdefault(bucket, {}).setdefault(sort, {})[name] = new

    def best_for(self, claim: Obj) -> Obj | None:
        """As the PV controller chooses: the fewest access modes that will do, and then the smallest size."""
        wanted, request, selector = grade_of(claim), request_of(claim), selector_of(claim)
        labels = [(each.key, each.values[0]) for each in selector if each.operator == "In" and len(each.values) == 1]
        sorts = self._buckets.get((wanted.storage_class, labels[0] if labels else None), {})
        suitable = [(grade, size) for grade, size in sorts if size >= request and grade.serves(wanted)]
        for sort in sorted(suitable, key=lambda each: (len(each[0].access_modes), each[1])):
            for volume in sorts[sort].values():
                if matches(selector, labels_of(volume)):
                    return volume
        return None


def _buckets_of(volume: Obj) -> Iterator[_Bucket]:
    name = class_of(volume)
    return ((name, label) for label in (None, *labels_of(volume).items()))
