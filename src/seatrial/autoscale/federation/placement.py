"""Works out a binding: the members that hold an object, and the replicas of each."""

from collections.abc import Mapping

from seatrial.autoscale.federation.bindings import as_clusters, clusters_of, digest, member_labels, replicas_of
from seatrial.autoscale.federation.division import Counts, by_room, by_weight, fewest, ties_descend
from seatrial.autoscale.federation.karmada import HPA, LEFT_OUT, PLACED, RECORD, WEIGHTS
from seatrial.autoscale.federation.notes import read_note, with_note
from seatrial.autoscale.federation.policies import Placement
from seatrial.autoscale.federation.ports import Link
from seatrial.autoscale.federation.records import Record
from seatrial.autoscale.federation.room import room_for
from seatrial.autoscale.federation.targets import range_of
from seatrial.errors import SeatrialError
from seatrial.kube.objects import Obj, annotated, annotations_of, edited, key_of, without_annotations
from seatrial.notices import counted


class UnschedulableError(SeatrialError):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Placer:
    """For one object at one moment."""

    def __init__(self, template: Obj, placement: Placement, hub: Link, members: Mapping[str, Link]) -> None:
        self._template = template
        self._placement = placement
        self._members = members
        labels = member_labels(hub, members)
        self.candidates = placement.candidates(labels)
        self._static = placement.static_weights(self.candidates, labels)
        self._basis = digest(placement.strategy, self.candidates, self._static)

    def placed(self, binding: Obj, governor: Obj | None, *, migrating: bool) -> Obj:
        """The binding as it should be, given the workload's federated HPA. Raises UnschedulableError.

        `migrating` says that some member has an HPA for the workload.
        """
        if not self.candidates:
            raise UnschedulableError("NoClusterFit", "its policy's clusterAffinity matches no member")
        if self._template["kind"] == HPA:
            return edited(binding, "spec", clusters=as_clusters(dict.fromkeys(self.candidates, 0)))
        if governor:
            binding = self._weighed(binding, range_of(governor)[1], migrating)
            weights = read_note(binding, WEIGHTS, dict[str, int]) or {}
            if self.can_share(binding, governor):
                return binding if weights.keys() == clusters_of(binding).keys() else self._spread(binding, weights)
        if RECORD in annotations_of(binding):
            return binding
        return self._divided(binding if governor else without_annotations(binding, WEIGHTS, LEFT_OUT))

    def can_share(self, binding: Obj, governor: Obj) -> bool:
        weights = read_note(binding, WEIGHTS, dict[str, int])
        if not weights:
            return False
        return self._placement.strategy == "Duplicated" or range_of(governor)[1] >= len(weights)

    def _divided(self, binding: Obj) -> Obj:
        total = replicas_of(self._template)
        placed = annotations_of(binding).get(PLACED, "").partition("/")[0]
        if placed == self._basis and binding["spec"].get("replicas", 0) == total:
            return binding
        counts = self._counts(total, clusters_of(binding))
        clusters = as_clusters({name: count for name, count in counts.items() if count or not total})
        binding = edited(binding, "spec", replicas=total or None, clusters=clusters)
        return binding if placed == self._basis else annotated(binding, {PLACED: self._basis})

    def _counts(self, total: int, present: dict[str, int]) -> dict[str, int]:
        strategy = self._placement.strategy
        if strategy == "Duplicated" or not total:
            return dict.fromkeys(self.candidates, total)
        if strategy == "StaticWeight":
            return by_weight(total, self._static, descending=self._descending())
        extra = total - sum(present.get(name, 0) for name in self.candidates)
        room = {name: self._room(name) if extra > 0 else 0 for name in self.candidates}
        counts = by_room(total, present, room, aggregated=strategy == "Aggregated", descending=self._descending())
        if counts is None:
            text = f"it needs {counted(extra, 'more replica')}, and its members have room for {sum(room.values()):,}"
            raise UnschedulableError("Unschedulable", text)
        return counts

    def _weighed(self, binding: Obj, most: int, migrating: bool) -> Obj:
        """Weights from room are fixed until the policy, its members or the HPA's maximum change.

        Aggregated also looks again when a member fails it, as it may have left out one that has room.
        """
        strategy = self._placement.strategy
        record = read_note(binding, RECORD, Record) if strategy == "Aggregated" else None
        full = record.full if record else {}
        basis = "/".join((self._basis, str(most), *sorted(full)))
        earlier = read_note(binding, WEIGHTS, dict[str, int])
        if earlier and annotations_of(binding).get(PLACED) == basis:
            return binding
        if strategy in ("Duplicated", "StaticWeight"):
            weights = dict.fromkeys(self.candidates, 1) if strategy == "Duplicated" else self._static
        else:
            weights = self._capacities(clusters_of(binding), earlier or {}, full, most)
        binding = without_annotations(binding, LEFT_OUT)
        if not earlier and RECORD not in annotations_of(binding):
            if migrating and 0 < len(empty := self._without_workload(binding, weights)) < len(weights):
                weights = {name: weight for name, weight in weights.items() if name not in empty}
                binding = with_note(binding, LEFT_OUT, empty)
            if strategy != "Duplicated" and most < len(weights):
                binding = self._divided(binding)
        return annotated(with_note(binding, WEIGHTS, weights), {PLACED: basis})

    def _without_workload(self, binding: Obj, names: Counts) -> list[str]:
        """Those that an earlier placement gave no replica, and that have none of their own."""
        bound, ref = clusters_of(binding), (self._template["kind"], key_of(self._template))
        return [name for name in names if bound and name not in bound and not self._members[name].get(*ref)]

    def _capacities(self, bound: Counts, earlier: Counts, full: Counts, most: int) -> dict[str, int]:
        present, capacity = {}, {}
        for name in self.candidates:
            member = self._members[name]
            copy = member.get(self._template["kind"], key_of(self._template))
            present[name] = max(1, replicas_of(copy)) if copy else bound.get(name, 0)
            capacity[name] = present[name] + self._room(name) if member.reachable else earlier.get(name, present[name])
        usable = {name: full.get(name, size) for name, size in capacity.items()}
        if not any(capacity.values()):
            raise UnschedulableError("Unschedulable", "none of its members has room for a replica")
        # No member that runs the workload loses it, and no more are added than the maximum has replicas for.
        aggregated = self._placement.strategy == "Aggregated"
        needed = list(fewest(most if aggregated else sum(usable.values()), usable, present))[:most]
        return {name: size for name, size in capacity.items() if size and (present[name] or name in needed)}

    def _spread(self, binding: Obj, weights: dict[str, int]) -> Obj:
        """Each member that has a weight holds the workload. A newcomer begins with its part of the present size."""
        total, present = replicas_of(self._template), clusters_of(binding)
        if self._placement.strategy == "Duplicated":
            parts = dict.fromkeys(weights, max(1, total))
        else:
            parts = by_weight(total, weights, least=1, descending=self._descending())
        return edited(binding, "spec", clusters=as_clusters({name: present.get(name, parts[name]) for name in weights}))

    def _room(self, name: str) -> int:
        return room_for(self._template, self._members[name]) if self._members[name].reachable else 0

    def _descending(self) -> bool:
        return ties_descend(self._template["metadata"].get("uid", ""))
