"""Some disks cannot be shared on a node, and a ReadWriteOncePod claim cannot be shared at all.

Mirrors pkg/scheduler/framework/plugins/volumerestrictions/volume_restrictions.go.
"""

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

_DISK_IN_USE = Reason("node(s) had no available disk", resolvable=True)
_CLAIM_IN_USE = Reason(
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod",
    resolvable=True,
)


class _DiskUse(Struct, frozen=True):
    """One way of mounting one disk, and the query for the pods that do so."""

    disk: tuple[str, ...]
    read_only: bool

    def matches(self, signature: PodSignature) -> bool:
        return self in _disk_uses(signature)

    def anchors(self) -> Sequence[Collection[Hashable]]:
        return ()


class _ClaimName(Struct, frozen=True):
    """Pods that mount a claim of this name more often than this. In a dry run upstream compares no namespaces."""

    name: str
    more_than: int

    def matches(self, signature: PodSignature) -> bool:
        return self.name in signature.claims and named_claims(signature).count(self.name) > self.more_than

    def anchors(self) -> Sequence[Collection[Hashable]]:
        return ()


class _RestrictionState(NamedTuple):
    rivals: Collection[_DiskUse]
    rivals_per_node: Ints
    exclusive_claims: Collection[str]
    claims_in_use: int


class VolumeRestrictions(FrameworkPlugin):
    events_to_register = ("Pod", CLAIM)

    def __init__(self, cache: Cache, args: Obj) -> None:
        super().__init__(cache, args)
        # Most disks and claims have one user, so an array for each, as in `PodCountIndex`, would be nearly all zeros.
        self._rows: dict[_DiskUse | tuple[str, str], Counter[int]] = {}
        self._most_mounts = 1
        """Of one claim by one pod. In a dry run upstream counts each."""
        cache.volume_listeners.append(self._note_pod)

    def pre_filter(self, pod: PodInfo) -> _RestrictionState | None:
        signature = pod.signature
        if not signature.volumes:
            return None
        exclusive = {name for name in named_claims(signature) if self._is_exclusive(signature.namespace, name)}
        present = self.nodes.present
        in_use = sum(any(present[row] for row in self._rows.get((signature.namespace, name), ())) for name in exclusive)
        rivals = _rivals(signature)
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

    def pod_queueing_hint(self, pod: PodInfo, change: PodChange) -> QueueingHint:
        if change.new or not change.old or not change.old.signature.volumes:
            return QueueingHint.IRRELEVANT
        own, gone = pod.signature, change.old.signature
        shared = _rivals(own).intersection(_disk_uses(gone)) or set(own.claims).intersection(gone.claims)
        return QueueingHint.RETRY if shared else QueueingHint.IRRELEVANT

    def queueing_hint(self, pod: PodInfo, kind: str, old: Obj | None, new: Obj | None) -> QueueingHint:
        same_modes = old and new and old["spec"].get("accessModes") == new["spec"].get("accessModes")
        return QueueingHint.RETRY if is_claim_of(pod.signature, new) and not same_modes else QueueingHint.IRRELEVANT

    def _is_exclusive(self, namespace: str, name: str) -> bool:
        return "ReadWriteOncePod" in required_claim(self.cache, namespace, name)["spec"].get("accessModes", ())

    def _note_pod(self, pod: PodInfo, sign: int) -> None:
        signature = pod.signature
        claims = named_claims(signature)
        uses: set[_DiskUse | tuple[str, str]] = {(signature.namespace, name) for name in claims}
        if len(uses) < len(claims):
            self._most_mounts = max(self._most_mounts, *Counter(claims).values())
        for use in uses.union(_disk_uses(signature)):
            rows = self._rows.setdefault(use, Counter())
            rows[pod.row] += sign
            if not rows[pod.row]:
                del rows[pod.row]
                if not rows:
                    del self._rows[use]


def _disk_uses(signature: PodSignature) -> Iterator[_DiskUse]:
    for volume in signature.volumes:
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


def _rivals(signature: PodSignature) -> set[_DiskUse]:
    """Only readers can share a disk."""
    writers = {_DiskUse(use.disk, read_only=False) for use in _disk_uses(signature)}
    return writers | {_DiskUse(use.disk, read_only=True) for use in _disk_uses(signature) if not use.read_only}
