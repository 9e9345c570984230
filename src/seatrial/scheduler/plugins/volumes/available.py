"""What one storage class has to offer, as arrays: its available volumes, and its CSIStorageCapacity objects."""

from collections.abc import Sequence

import numpy as np

from seatrial.kube.objects import Obj, labels_of
from seatrial.kube.quantity import amount
from seatrial.kube.selectors import NodeTerm, label_selector
from seatrial.kube.volumes import affinity_of, capacity_of, grade_of, request_of, selector_of
from seatrial.scheduler.arrays import Ints, Mask, Rows, grown
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.nodes import CodedColumn
from seatrial.scheduler.plugins.volumes.topology import VolumeTopology

NO_VOLUME = np.iinfo(np.intp).max
_TAKEN = -1


class AvailableVolumes:
    """A volume has a slot. Its rank, which holds until a volume is added, orders it by size and then by arrival."""

    def __init__(self, cache: Cache) -> None:
        self._topologies = VolumeTopology(cache)
        self._slots: dict[str, int] = {}
        self._volumes: list[Obj] = []
        self._size: Ints = np.zeros(0, np.int64)
        self._topology: Rows = np.zeros(0, np.intp)
        self._grades = CodedColumn(0)
        self._labels: dict[str, CodedColumn] = {}
        self._ranked: Rows | None = None

    def add(self, name: str, volume: Obj) -> None:
        slot = self._slots.setdefault(name, len(self._volumes))
        if slot == len(self._size):
            self._grow(2 * slot + 16)
        self._volumes[slot : slot + 1] = [volume]
        self._size[slot] = capacity_of(volume)
        self._topology[slot] = self._topologies.number(affinity_of(volume))
        self._grades.set(slot, grade_of(volume))
        for key, column in self._labels.items():
            column.set(slot, labels_of(volume).get(key))
        self._ranked = None

    def remove(self, name: str) -> None:
        self._size[self._slots[name]] = _TAKEN

    def volume(self, rank: int) -> Obj:
        return self._volumes[self._by_rank().item(rank)]

    def pick(self, claim: Obj, earlier_picks: Sequence[Rows]) -> Rows:
        """Per node, the rank of the smallest volume that suits the claim and was not picked there before."""
        of_nodes = self._topologies.of_nodes()
        ranks = self._suitable(claim)
        topologies = self._topology.take(self._by_rank().take(ranks))
        picks = np.full(of_nodes.shape[1], NO_VOLUME)
        # Each earlier pick rules out one volume, so only the best few of a topology can matter.
        for remaining in reversed(range(len(earlier_picks) + 1)):
            best = np.full(len(self._topologies), NO_VOLUME)
            np.minimum.at(best, topologies, ranks)
            offers = best.take(of_nodes)
            for earlier in earlier_picks:
                offers[offers == earlier] = NO_VOLUME
            np.minimum(picks, offers.min(axis=0), out=picks)
            if remaining:
                rest = best.take(topologies) != ranks
                ranks, topologies = ranks[rest], topologies[rest]
        return picks

    def _suitable(self, claim: Obj) -> Rows:
        slots, wanted = self._by_rank(), grade_of(claim)
        suits = self._size.take(slots) >= request_of(claim)
        suits &= self._grades.mapped(lambda grade: bool(grade) and grade.serves(wanted), slots)
        for requirement in selector_of(claim):
            suits &= self._label(requirement.key).meets(requirement, slots)
        return suits.nonzero()[0]

    def _by_rank(self) -> Rows:
        if self._ranked is None:
            sizes = self._size[: len(self._volumes)]
            self._ranked = np.argsort(sizes, kind="stable")[np.count_nonzero(sizes == _TAKEN) :]
        return self._ranked

    def _label(self, key: str) -> CodedColumn:
        if key not in self._labels:
            column = self._labels[key] = CodedColumn(len(self._size))
            for slot, volume in enumerate(self._volumes):
                column.set(slot, labels_of(volume).get(key))
        return self._labels[key]

    def _grow(self, size: int) -> None:
        self._size = grown(self._size, (size,))
        self._topology = grown(self._topology, (size,))
        for column in (self._grades, *self._labels.values()):
            column.grow(size)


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
        return self._largest.take(self._topologies.of_nodes()).max(axis=0) < size
