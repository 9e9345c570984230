"""A volume that is labelled with zones or regions can be used only there.

Mirrors pkg/scheduler/framework/plugins/volumezone/volume_zone.go.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from seatrial.kube.in_tree import ZONE_SEPARATOR
from seatrial.kube.objects import BETA_REGION, BETA_ZONE, REGION, ZONE, Obj, labels_of
from seatrial.kube.selectors import Requirement
from seatrial.kube.volumes import CLAIM, VOLUME, class_of, volume_name_of, waits_for_consumer
from seatrial.scheduler.arrays import Mask, Rows
from seatrial.scheduler.cache.nodes import ABSENT, NodeArrays
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.views import NodeView
from seatrial.scheduler.framework.interface import (
    FilterStatus,
    FrameworkPlugin,
    QueueingHint,
    Reason,
    UnschedulableError,
)
from seatrial.scheduler.plugins.volumes.claims import (
    existing_claims,
    is_claim_of,
    named_claims,
    not_found,
    required_claim,
)

_WRONG_ZONE = Reason("node(s) had no available volume zone", resolvable=False)
_SUCCESSORS = {BETA_ZONE: ZONE, BETA_REGION: REGION, ZONE: ZONE, REGION: REGION}


class VolumeZone(FrameworkPlugin):
    events_to_register = ("StorageClass", CLAIM, VOLUME)

    def pre_filter(self, pod: PodInfo) -> Mask | None:
        signature = pod.signature
        if not signature.claims:
            return None
        places: list[Requirement] = []
        for name in named_claims(signature):
            if volume := self._volume_of(required_claim(self.cache, signature.namespace, name)):
                places += _places(volume)
        return self.nodes.vector(_elsewhere, tuple(places)) if places else None

    def filter(self, state: Mask, view: NodeView) -> Sequence[FilterStatus]:
        return [(view.pick(state), _WRONG_ZONE)]

    def queueing_hint(self, pod: PodInfo, kind: str, old: Obj | None, new: Obj | None) -> QueueingHint:
        if new is None:
            return QueueingHint.IRRELEVANT
        if kind == CLAIM:
            return QueueingHint.RETRY if is_claim_of(pod.signature, new) else QueueingHint.IRRELEVANT
        if kind == VOLUME and old and list(_places(old)) == list(_places(new)):
            return QueueingHint.IRRELEVANT
        name_in = volume_name_of if kind == VOLUME else class_of
        needed = map(name_in, existing_claims(self.cache.cluster, pod.signature))
        return QueueingHint.RETRY if new["metadata"]["name"] in needed else QueueingHint.IRRELEVANT

    def _volume_of(self, claim: Obj) -> Obj | None:
        cluster = self.cache.cluster
        if name := volume_name_of(claim):
            if volume := cluster.get(VOLUME, name):
                return volume
            if not cluster.all(VOLUME):
                self.cache.warnings.add(
                    "A pod's claim was bound when the cluster had no PersistentVolumes; "
                    "if the sources left them out, add `kubectl get pv -o yaml`"
                )
            raise UnschedulableError(not_found("persistentvolume", name))
        if not class_of(claim):
            raise UnschedulableError("PersistentVolumeClaim had no pv name and storageClass name")
        storage_class = cluster.get("StorageClass", class_of(claim))
        if storage_class is None:
            raise UnschedulableError(not_found("storageclass.storage.k8s.io", class_of(claim)))
        if not waits_for_consumer(storage_class):
            raise UnschedulableError("PersistentVolume had no name")
        return None


def _places(volume: Obj) -> Iterator[Requirement]:
    """A label with an empty entry is ignored whole."""
    labels = labels_of(volume)
    for key in _SUCCESSORS:
        if key in labels and all(values := tuple(each.strip() for each in labels[key].split(ZONE_SEPARATOR))):
            yield Requirement(key, "In", values)


def _elsewhere(nodes: NodeArrays, places: tuple[Requirement, ...], rows: Rows) -> Mask:
    """A node with no zone or region label at all passes."""
    has = {key: nodes.label(key).codes.take(rows) != ABSENT for key in _SUCCESSORS}
    wrong = np.zeros(len(rows), np.bool_)
    for place in places:
        by_own, by_successor = (nodes.label(key).meets(place, rows) for key in (place.key, _SUCCESSORS[place.key]))
        wrong |= ~np.where(has[place.key], by_own, by_successor)
    wrong &= np.logical_or.reduce(list(has.values()))
    return wrong
