"""The CSIStorageCapacity objects of one storage class: how large a volume can be made for each node."""

import numpy as np

from seatrial.kube.objects import Obj
from seatrial.kube.quantity import amount
from seatrial.kube.selectors import NodeTerm, label_selector
from seatrial.scheduler.arrays import Ints, Mask, grown
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.plugins.volumes.topology import VolumeTopology


def largest_volume(capacity: Obj) -> int:
    field = "maximumVolumeSize" if "maximumVolumeSize" in capacity else "capacity"
    return amount("storage", capacity.get(field, 0))


class StorageCapacity:
    def __init__(self, cache: Cache) -> None:
        self._topologies = VolumeTopology(cache)
        self._offers: dict[int, dict[str, int]] = {}
        self._largest: Ints = np.zeros(1, np.int64)

    def set(self, key: str, capacity: Obj, *, present: bool) -> None:
        topology = self._topologies.number((NodeTerm(label_selector(capacity.get("nodeTopology"))),))
        offers = self._offers.setdefault(topology, {})
        offers[key] = largest_volume(capacity)
        if not present:
            del offers[key]
        if topology >= len(self._largest):
            self._largest = grown(self._largest, (2 * topology,))
        self._largest[topology] = max(offers.values(), default=0)

    def too_small_for(self, size: int) -> Mask:
        short: Mask = self._largest.take(self._topologies.of_nodes()).max(axis=0) < size
        return short
