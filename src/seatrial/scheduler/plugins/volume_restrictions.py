"""Some disks cannot be shared on a node, and a ReadWriteOncePod claim cannot be shared at all."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from seatrial.kube.objects import Obj
from seatrial.kube.volumes import CLAIM
from seatrial.scheduler.arrays import Ints
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.signature import PodSignature
from seatrial.scheduler.cache.views import NodeView
from seatrial.scheduler.framework.interface import FilterStatus, FrameworkPlugin, PodChange, QueueingHint, Reason
from seatrial.scheduler.plugins.volumes.claims import is_claim_of, named_claims, required_claim

_DISK_IN_USE = Reason("node(s) had no available disk", curable=True)
_CLAIM_IN_USE = Reason(
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod",
    curable=True,
)


class _DiskUse(Struct, frozen=True):
    """One way of mounting one disk, and the query for the pods that do so."""

    disk: tuple[str, ...]
    read_only: bool

    def matches(self, shape: PodSignature) -> bool:
        return self in _disk_uses(shape)

    def anchors(self) -> Sequence[Collection[Hashable]]:
        return ()


class _ClaimName(Struct, frozen=True):
    """Pods that mount a claim of this name more often than this. In a trial upstream compares no namespaces."""

    name: str
    more_than: int

    def matches(self, shape: PodSignature) -> bool:
        return self.name in shape.claims and named_claims(shape).count(self.name) > self.more_than

    def anchors(self) -> Sequence[Collection[Hashable]]:
        return ()


class _RestrictionState(NamedTuple):
    rivals: Collection[_DiskUse]
    rivals_per_node: Ints
    exclusive_claims: Collection[str]
    claims_in_use: int


class VolumeRestrictions(FrameworkPlugin):
    name = "VolumeRestrictions"
    helped_by = ("Pod", CLAIM)

    def __init__(self, cache: Cache, args: Obj) -> None:
        super().__init__(cache, args)
        # Most disks and claims have one user, so an array for each, as in the census, would be nearly all zeros.
        self._rows: dict[_DiskUse | tuple[str, str], Counter[int]] = {}
        self._most_mounts = 1
        """Of one claim by one pod. In a trial upstream counts each."""
        cache.volume_listeners.append(self._note_pod)

    def pre_filter(self, pod: PodInfo) -> _RestrictionState | None:
        shape = pod.shape
        if not shape.volumes:
            return None
        exclusive = {name for name in named_claims(shape) if self._is_exclusive(shape.namespace, name)}
        present = self.nodes.present
        in_use = sum(any(present[row] for row in self._rows.get((shape.namespace, name), ())) for name in exclusive)
        rivals = _rivals(shape)
        if not rivals and not in_use:
            return None
        per_node = np.zeros(self.nodes.size, np.int64)
        for rows in filter(None, map(self._rows.get, rivals)):
            per_node[list(rows)] += list(rows.values())
        return _RestrictionState(rivals, per_node, exclusive, in_use)

    def filter(self, state: _RestrictionState, view: NodeView) -> Sequence[FilterStatus]:
        rivals = view.pick(state.rivals_per_node)
        in_use = np.full(len(rivals), state.claims_in_use)
        for use in state.rivals:
            if (change := view.change(use)) is not None:
                rivals = rivals + change
        for name, earlier in product(state.exclusive_claims, range(self._most_mounts)):
            if (change := view.change(_ClaimName(name, earlier))) is not None:
                in_use += change
        return [(rivals > 0, _DISK_IN_USE), (in_use > 0, _CLAIM_IN_USE)]

    def after_pod_change(self, pod: PodInfo, change: PodChange) -> QueueingHint:
        if change.new or not change.old or not change.old.shape.volumes:
            return QueueingHint.IRRELEVANT
        own, gone = pod.shape, change.old.shape
        shared = _rivals(own).intersection(_disk_uses(gone)) or set(own.claims).intersection(gone.claims)
        return QueueingHint.RETRY if shared else QueueingHint.IRRELEVANT

    def after_change(self, pod: PodInfo, kind: str, old: Obj | None, new: Obj | None) -> QueueingHint:
        same_modes = old and new and old["spec"].get("accessModes") == new["spec"].get("accessModes")
        return QueueingHint.RETRY if is_claim_of(pod.shape, new) and not same_modes else QueueingHint.IRRELEVANT

    def _is_exclusive(self, namespace: str, name: str) -> bool:
        return "ReadWriteOncePod" in required_claim(self.cache, namespace, name)["spec"].get("accessModes", ())

    def _note_pod(self, pod: PodInfo, sign: int) -> None:
        shape = pod.shape
        claims = named_claims(shape)
        uses: set[_DiskUse | tuple[str, str]] = {(shape.namespace, name) for name in claims}
        if len(uses) < len(claims):
            self._most_mounts = max(self._most_mounts, *Counter(claims).values())
        for use in uses.union(_disk_uses(shape)):
            rows = self._rows.setdefault(use, Counter())
            rows[pod.row] += sign
            if not rows[pod.row]:
                del rows[pod.row]
                if not rows:
                    del self._rows[use]


def _disk_uses(shape: PodSignature) -> Iterator[_DiskUse]:
    for volume in shape.volumes:
        if source := volume.get("gcePersistentDisk"):
            yield _DiskUse(("gce", source.get("pdName", "")), bool(source.get("readOnly")))
        elif source := volume.get("awsElasticBlockStore"):
            yield _DiskUse(("ebs", source.get("volumeID", "")), read_only=False)
        elif source := volume.get("iscsi"):
            yield _DiskUse(("iscsi", source.get("iqn", "")), bool(source.get("readOnly")))
        elif source := volume.get("rbd"):
            for monitor in source.get("monitors", ()):
                disk = ("rbd", monitor, source.get("pool") or "rbd", source.get("image", ""))
                yield _DiskUse(disk, bool(source.get("readOnly")))


def _rivals(shape: PodSignature) -> set[_DiskUse]:
    """Only readers can share a disk."""
    writers = {_DiskUse(use.disk, read_only=False) for use in _disk_uses(shape)}
    return writers | {_DiskUse(use.disk, read_only=True) for use in _disk_uses(shape) if not use.read_only}
