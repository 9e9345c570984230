"""The available volumes, indexed for claims that bind without waiting for a pod.

Mirrors pkg/controller/volume/persistentvolume/index.go.
"""

from collections.abc import Iterator

from seatrial.kube.objects import Obj, labels_of
from seatrial.kube.selectors import matches
from seatrial.kube.volumes import VolumeTraits, capacity_of, class_of, grade_of, is_available, request_of, selector_of

_Bucket = tuple[str, tuple[str, str] | None]
"""A storage class, and one label or None for all its volumes."""


class FreeVolumes:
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
