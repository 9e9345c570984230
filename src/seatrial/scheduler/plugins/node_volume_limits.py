"""A node takes no more volumes of a CSI driver than its CSINode allows.

Mirrors pkg/scheduler/framework/plugins/nodevolumelimits/csi.go.
"""

from collections.abc import Sequence
from typing import NamedTuple

from seatrial.kube.in_tree import PORTWORX, migrated_plugins
from seatrial.kube.objects import Obj, key_of
from seatrial.kube.volumes import CLAIM, VOLUME, volume_name_of
from seatrial.scheduler.arrays import Mask
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.views import NodeView
from seatrial.scheduler.framework.interface import FilterStatus, FrameworkPlugin, PodChange, QueueingHint, Reason
from seatrial.scheduler.plugins.volumes.attachments import AttachmentDemand, Attachments, Disk, disks_of, limits_of
from seatrial.scheduler.plugins.volumes.claims import existing_claims, is_claim_of, not_found
from seatrial.scheduler.plugins.volumes.topology import Migrations

_EXCEEDED = Reason("node(s) exceed max volume count", resolvable=True)
_IDENTIFYING = ("volumeName", "storageClassName", "csi")


class _LimitCheck(NamedTuple):
    demand: AttachmentDemand
    only_on: Mask | None


class NodeVolumeLimits(FrameworkPlugin):
    events_to_register = ("Pod", "CSINode", "VolumeAttachment", "StorageClass", CLAIM, VOLUME)

    def __init__(self, cache: Cache, args: Obj) -> None:
        super().__init__(cache, args)
        self._attachments = Attachments(cache)
        self._migrations = Migrations(cache)

    def pre_filter(self, pod: PodInfo) -> list[_LimitCheck] | Reason | None:
        signature = pod.signature
        if not signature.volumes:
            return None
        for name in signature.claims:
            key = f"{signature.namespace}/{name}"
            if self.cache.cluster.get(CLAIM, key) is None:
                return Reason(f"looking up PVC {key}: {not_found('persistentvolumeclaim', name)}", resolvable=False)
        disks = self._disks(pod)
        self._warn_of_unknown_limits(disks)
        if not any(disk.driver in self._attachments.drivers for disk in disks):
            return None
        self._attachments.refresh()
        if all(disk.driver != PORTWORX.driver for disk in disks):
            return self._checks(disks, None)
        migrated = self._migrations.of(PORTWORX.plugin)
        return self._checks(disks, migrated) + self._checks(self._disks(pod, with_portworx=False), ~migrated)

    def filter(self, state: list[_LimitCheck] | Reason, view: NodeView) -> Sequence[FilterStatus]:
        if isinstance(state, Reason):
            return [(view.pick(self.nodes.present), state)]
        return [
            (demand.exceeds(view) if only_on is None else demand.exceeds(view) & view.pick(only_on), _EXCEEDED)
            for demand, only_on in state
        ]

    def pod_queueing_hint(self, pod: PodInfo, change: PodChange) -> QueueingHint:
        if change.old and not change.new:
            return QueueingHint.RETRY if change.old.signature.volumes else QueueingHint.IRRELEVANT
        # A newcomer may bring the very volumes that the pod needs.
        if (
            change.new
            and not change.old
            and change.new.signature.volumes
            and self._disks(pod) & self._disks(change.new)
        ):
            return QueueingHint.RETRY
        return QueueingHint.IRRELEVANT

    def queueing_hint(self, pod: PodInfo, kind: str, old: Obj | None, new: Obj | None) -> QueueingHint:
        return QueueingHint.RETRY if self._may_help(pod, kind, old, new) else QueueingHint.IRRELEVANT

    def _may_help(self, pod: PodInfo, kind: str, old: Obj | None, new: Obj | None) -> bool:
        if kind == "CSINode":
            return old is None or (limits_of(old), migrated_plugins(old)) != (limits_of(new), migrated_plugins(new))
        if kind == "VolumeAttachment":
            return old is not None and (new is None or old.get("spec") != new.get("spec"))
        changed = new or old
        if changed is None or (old and new and _identity(old) == _identity(new)):
            return False
        key = key_of(changed)
        if kind == "StorageClass" or self._attachments.was_read(kind, key):
            return True
        if kind == CLAIM:
            return is_claim_of(pod.signature, changed)
        return any(volume_name_of(claim) == key for claim in existing_claims(self.cache.cluster, pod.signature))

    def _disks(self, pod: PodInfo, *, with_portworx: bool = True) -> frozenset[Disk]:
        return disks_of(pod.signature, self.cache.cluster.get, with_portworx=with_portworx)

    def _checks(self, disks: frozenset[Disk], only_on: Mask | None) -> list[_LimitCheck]:
        checks = []
        for driver in self._attachments.drivers:
            if own := frozenset(disk for disk in disks if disk.driver == driver):
                checks.append(
                    _LimitCheck(AttachmentDemand(self._attachments, self.cache.cluster.get, driver, own), only_on)
                )
        return checks

    def _warn_of_unknown_limits(self, disks: frozenset[Disk]) -> None:
        cluster = self.cache.cluster
        # A provisioner with a slash in its name is no CSI driver, and has no limit.
        if not cluster.all("CSINode") and any("/" not in disk.driver for disk in disks):
            self.cache.warnings.add(
                "Pods with CSI volumes were scheduled with no limit on volumes per node, as the cluster had no "
                "CSINodes; add `kubectl get csinodes -o yaml` to the sources"
            )
        elif cluster.all("VolumeAttachment") and any(disk.driver in self._attachments.drivers for disk in disks):
            self.cache.warnings.add(
                "VolumeAttachments stay as the sources give them: they count against a node's volume limit "
                "even where this run moved or preempted the pod"
            )


def _identity(obj: Obj) -> tuple[object, ...]:
    """All that decides which disk a claim, volume or class stands for."""
    meta = obj["metadata"]
    parts = [obj["provisioner"]] if obj["kind"] == "StorageClass" else map(obj["spec"].get, _IDENTIFYING)
    return meta.get("uid"), meta.get("labels"), *parts
