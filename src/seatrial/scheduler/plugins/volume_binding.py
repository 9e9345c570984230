"""A node must reach the pod's bound volumes, and have a volume to bind or provision for each waiting claim.

Mirrors pkg/scheduler/framework/plugins/volumebinding/volume_binding.go.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from seatrial.kube.in_tree import in_tree_type, migrated_affinity, migrated_plugins, translation_fault
from seatrial.kube.objects import EMPTY, Obj, is_terminating, key_of, labels_of
from seatrial.kube.volumes import (
    CLAIM,
    VOLUME,
    affinity_of,
    claim_key_of,
    class_of,
    is_available,
    is_bound,
    is_owned_by,
    mounted_claims,
    storage_phase,
    volume_name_of,
    waits_for_consumer,
)
from seatrial.scheduler.arrays import Mask
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.views import NodeView
from seatrial.scheduler.framework.interface import (
    FilterStatus,
    FrameworkPlugin,
    QueueingHint,
    Reason,
    UnschedulableError,
)
from seatrial.scheduler.plugins.volumes.available import largest_volume
from seatrial.scheduler.plugins.volumes.binder import BindingPlan, SchedulerVolumeBinder
from seatrial.scheduler.plugins.volumes.claims import existing_claims, is_claim_of, required_claim
from seatrial.scheduler.plugins.volumes.topology import Migrations, beyond_reach

_OUT_OF_REACH = Reason("node(s) didn't match PersistentVolume's node affinity", resolvable=False)
_NO_VOLUME = Reason("node(s) didn't find available persistent volumes to bind", resolvable=False)
_NO_SPACE = Reason("node(s) did not have enough free storage", resolvable=False)
_VOLUME_MISSING = Reason("node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)", resolvable=False)


class _BindingState(NamedTuple):
    statuses: Sequence[FilterStatus]
    plan: BindingPlan | None


class VolumeBinding(FrameworkPlugin):
    """Its score needs the StorageCapacityScoring feature gate, which is off in 1.34."""

    reports_all_reasons = True
    events_to_register = ("StorageClass", "CSINode", "CSIDriver", "CSIStorageCapacity", CLAIM, VOLUME)

    def __init__(self, cache: Cache, args: Obj) -> None:
        super().__init__(cache, args)
        self._binder = SchedulerVolumeBinder(cache)
        self._migrations = Migrations(cache)

    def pre_filter(self, pod: PodInfo) -> _BindingState | None:
        if not pod.signature.claims:
            return None
        claims = [self._usable_claim(pod, key, template is not None) for key, template in mounted_claims(pod.obj)]
        unbound = [claim for claim in claims if not is_bound(claim)]
        if not all(map(self._waits_for_pod, unbound)):
            raise UnschedulableError("pod has unbound immediate PersistentVolumeClaims")
        statuses = self._check_bound([claim for claim in claims if is_bound(claim)])
        if not unbound:
            return _BindingState(statuses, None)
        plan = self._binder.plan(unbound)
        statuses += [(plan.no_volume, _NO_VOLUME), (plan.no_space, _NO_SPACE)]
        return _BindingState(sorted(statuses, key=lambda status: status[1] == _VOLUME_MISSING), plan)

    def filter(self, state: _BindingState, view: NodeView) -> Sequence[FilterStatus]:
        return [(view.pick(mask), reason) for mask, reason in state.statuses]

    def pre_bind(self, state: _BindingState, pod: PodInfo, row: int) -> None:
        if state.plan:
            self._binder.carry_out(state.plan, row)

    def queueing_hint(self, pod: PodInfo, kind: str, old: Obj | None, new: Obj | None) -> QueueingHint:
        if kind == CLAIM:
            return QueueingHint.RETRY if is_claim_of(pod.signature, new) else QueueingHint.IRRELEVANT
        if kind == VOLUME and old and new and _stays_taken(old, new):
            return QueueingHint.IRRELEVANT
        claims = existing_claims(self.cache.cluster, pod.signature)
        return (
            QueueingHint.RETRY if any(_may_help(claim, kind, old, new) for claim in claims) else QueueingHint.IRRELEVANT
        )

    def _usable_claim(self, pod: PodInfo, key: str, ephemeral: bool) -> Obj:
        namespace, _, name = key.partition("/")
        if ephemeral and self.cache.cluster.get(CLAIM, key) is None:
            raise UnschedulableError(
                f'waiting for ephemeral volume controller to create the persistentvolumeclaim "{name}"'
            )
        claim = required_claim(self.cache, namespace, name)
        if storage_phase(claim) == "Lost":
            raise UnschedulableError(
                f'persistentvolumeclaim "{name}" bound to non-existent persistentvolume "{volume_name_of(claim)}"'
            )
        if is_terminating(claim):
            raise UnschedulableError(f'persistentvolumeclaim "{name}" is being deleted')
        if ephemeral and not is_owned_by(claim, pod.obj):
            raise UnschedulableError(f"PVC {key} was not created for pod {key_of(pod.obj)} (pod is not owner)")
        return claim

    def _waits_for_pod(self, claim: Obj) -> bool:
        if volume_name_of(claim) or not class_of(claim):
            return False
        storage_class = self.cache.cluster.get("StorageClass", class_of(claim))
        if storage_class is None:
            self.cache.warnings.add(
                f"The StorageClass {class_of(claim)} was missing when a pod needed it, so its claims could not be "
                "provisioned; if the sources left it out, add `kubectl get storageclass -o yaml`"
            )
        return waits_for_consumer(storage_class)

    def _check_bound(self, claims: Sequence[Obj]) -> list[FilterStatus]:
        """The first volume that fails a node gives it its reason."""
        refused: dict[Reason, Mask] = {}
        for claim in claims:
            for mask, reason in self._check_volume(self.cache.cluster.get(VOLUME, volume_name_of(claim))):
                fresh = mask > np.logical_or.reduce(list(refused.values())) if refused else mask
                refused[reason] = refused[reason] | fresh if reason in refused else fresh
        return [(mask, reason) for reason, mask in refused.items()]

    def _check_volume(self, volume: Obj | None) -> Iterator[FilterStatus]:
        if volume is None:
            yield self.nodes.present, _VOLUME_MISSING
            return
        beyond = beyond_reach(self.nodes, affinity_of(volume))
        in_tree = in_tree_type(volume["spec"])
        if in_tree is not None:
            migrated = self._migrations.of(in_tree.plugin)
            beyond = None if beyond is None else beyond > migrated
            if fault := translation_fault(in_tree, volume["spec"], labels_of(volume)):
                yield migrated, Reason(f'running "{self.name}" filter plugin: could not translate pv: {fault}', False)
            elif (once_migrated := beyond_reach(self.nodes, migrated_affinity(in_tree, volume))) is not None:
                yield once_migrated & migrated, _OUT_OF_REACH
        if beyond is not None:
            yield beyond, _OUT_OF_REACH


def _stays_taken(old: Obj, new: Obj) -> bool:
    """A quick way out for the commonest change to a volume, which is the binder completing a binding."""
    return "claimRef" in old["spec"] and old["spec"] == new["spec"] and labels_of(old) == labels_of(new)


def _may_help(claim: Obj, kind: str, old: Obj | None, new: Obj | None) -> bool:
    if kind == "CSINode":
        return is_bound(claim) and migrated_plugins(old) != migrated_plugins(new)
    if volume_name_of(claim):
        return kind == VOLUME and new is not None and key_of(new) == volume_name_of(claim)
    if kind == "CSIDriver":
        return old is not None and old.get("spec") != (new or EMPTY).get("spec")
    if kind == VOLUME and key_of(claim) in (claim_key_of(old), claim_key_of(new)):
        return True
    if new is None:
        return False
    if kind == VOLUME:
        return is_available(new) and class_of(new) == class_of(claim)
    if kind == "StorageClass":
        return key_of(new) == class_of(claim)
    grew = (
        old is None or largest_volume(new) > largest_volume(old) or new.get("nodeTopology") != old.get("nodeTopology")
    )
    return grew and new.get("storageClassName") == class_of(claim)
