"""What a replay takes from the sources' claims and volumes, and what it leaves to the simulation.

A claim that waits for its first consumer is bound where the simulated pod goes. Every other claim from a cluster
does not depend on placement, and follows the recording.
"""

from seatrial.kube.objects import RECORDED, Obj, annotated, annotations_of, edited, key_of, without_annotations
from seatrial.kube.pods import RUN_FOR
from seatrial.kube.volumes import (
    BIND_COMPLETED,
    BOUND_BY_CONTROLLER,
    CLAIM,
    DELETE_WHEN_UNUSED,
    PROVISIONED_BY,
    SELECTED_NODE,
    VOLUME,
    claim_key_of,
    claim_uid_of,
    class_of,
    is_owned_by,
    storage_phase,
    volume_name_of,
    waits_for_consumer,
)
from seatrial.sim.claim_users import ClaimUsers
from seatrial.sim.ports import ClusterStore

_BINDING_MARKS = (BIND_COMPLETED, BOUND_BY_CONTROLLER, SELECTED_NODE)


class RecordedVolumes:
    def __init__(self, cluster: ClusterStore) -> None:
        self._cluster = cluster
        self._users = ClaimUsers(cluster)
        self._seen: set[str] = set()
        self._simulated: set[str] = set()
        """The recorded uids of the claims that the simulation binds."""

    def saved(self) -> dict[str, bool]:
        """By the uid of each recorded claim, whether the simulation binds it."""
        return {uid: uid in self._simulated for uid in sorted(self._seen)}

    def restore(self, saved: dict[str, bool]) -> None:
        self._seen.update(saved)
        self._simulated.update(uid for uid, is_simulated in saved.items() if is_simulated)

    def forget(self, claim: Obj) -> None:
        """Sources that join the run may have it again."""
        self._seen.discard(claim["metadata"].get("uid", ""))

    def adapt(self, kind: str, source: Obj, current: Obj | None) -> Obj | None:
        """What to write for the source's version of an object, or None for nothing."""
        return self._claim(source, current) if kind == CLAIM else self._volume(source, current)

    def may_delete(self, kind: str, key: str) -> bool:
        """Whether the object goes now. A claim that must wait for a pod is left for the volume binder to delete."""
        current = self._cluster.get(kind, key)
        if current is None:
            return True
        if kind == VOLUME:
            return not _is_in_simulated_use(current)
        if not self._is_still_needed(current):
            return True
        self._cluster.update(current, annotated(current, {DELETE_WHEN_UNUSED: "true"}))
        if volume := self._cluster.get(VOLUME, volume_name_of(current)):
            self._cluster.update(volume, without_annotations(volume, RECORDED))
        return False

    def _claim(self, source: Obj, current: Obj | None) -> Obj | None:
        uid = source["metadata"].get("uid")
        if uid is None:
            return _with_binding_of(current, source) if current and volume_name_of(current) else source
        is_new = uid not in self._seen
        self._seen.add(uid)
        if current is None:
            # One that has been here before went with its simulated pod.
            return self._recorded_claim(source, None) if is_new else None
        if current["metadata"]["uid"] == uid:
            return self._recorded_claim(source, current)
        if any(is_owned_by(current, pod) for pod in self._users.of(key_of(current))):
            self._simulated.add(uid)  # The simulation has made its own claim for this ephemeral volume.
            return None
        if is_new and DELETE_WHEN_UNUSED in annotations_of(current):
            self._cluster.delete(CLAIM, key_of(current))
            self._cluster.create(edited(self._recorded_claim(source, None), "metadata", finalizers=None), stored=True)
            return None
        return self._recorded_claim(source, current)

    def _recorded_claim(self, source: Obj, current: Obj | None) -> Obj:
        uid = source["metadata"]["uid"]
        waits = waits_for_consumer(self._cluster.get("StorageClass", class_of(source)))
        if not volume_name_of(current or source) and (waits or self._is_taken(volume_name_of(source))):
            self._simulated.add(uid)
        claim = source
        if current and uid in self._simulated:
            claim = _with_binding_of(current, claim)
        if current and "deletionTimestamp" in claim["metadata"] and self._is_still_needed(current):
            claim = edited(claim, "metadata", deletionTimestamp=None, deletionGracePeriodSeconds=None)
        if uid in self._simulated and not waits:
            return without_annotations(claim, RECORDED)  # Its recorded volume is taken, so the binder finds another.
        return annotated(claim, {RECORDED: "true"})

    def _volume(self, source: Obj, current: Obj | None) -> Obj | None:
        if current and _is_in_simulated_use(current):
            return None
        if "uid" not in source["metadata"]:
            return source
        uid = self._claim_uid(source)
        if uid in self._simulated:
            if current:
                return _with_binding_of(current, source)
            if BOUND_BY_CONTROLLER in annotations_of(source) and key_of(source) != f"pvc-{uid}":
                source = without_annotations(edited(source, "spec", claimRef=None), BOUND_BY_CONTROLLER)
                source = edited(source, "status", phase="Available")
            elif PROVISIONED_BY in annotations_of(source) or key_of(source) == f"pvc-{uid}":
                return None
        return annotated(source, {RECORDED: "true"})

    def _claim_uid(self, volume: Obj) -> str:
        if claim_uid_of(volume) or storage_phase(volume) != "Bound":
            return claim_uid_of(volume)
        claim = self._cluster.get(CLAIM, claim_key_of(volume))
        return claim["metadata"]["uid"] if claim else ""

    def _is_taken(self, name: str) -> bool:
        volume = self._cluster.get(VOLUME, name)
        return volume is not None and _is_in_simulated_use(volume)

    def _is_still_needed(self, claim: Obj) -> bool:
        """Whether it belongs to a pod that is still here, or serves one that has yet to use up its run time."""
        return any(is_owned_by(claim, pod) or RUN_FOR in annotations_of(pod) for pod in self._users.of(key_of(claim)))


def _is_in_simulated_use(volume: Obj) -> bool:
    return RECORDED not in annotations_of(volume) and storage_phase(volume) == "Bound"


def _with_binding_of(current: Obj, source: Obj) -> Obj:
    """The source's version of a claim or volume, bound as the simulation has it."""
    marks = {name: value for name, value in annotations_of(current).items() if name in (*_BINDING_MARKS, RECORDED)}
    merged = annotated(without_annotations(source, *_BINDING_MARKS), marks)
    binding = {field: current["spec"].get(field) for field in ("volumeName", "claimRef")}
    return {**edited(merged, "spec", **binding), "status": current.get("status", {})}
