"""Works out a binding: the members that hold an object, and the replicas of each.

Mirrors Karmada's pkg/scheduler/core/generic_scheduler.go and assignment.go.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

from seatrial.base.warnings import counted
from seatrial.kube.objects import EMPTY, Obj, annotated, annotations_of, edited, key_of, without_annotations
from seatrial.multicluster.hub.bindings import as_clusters, clusters_of, digest, replicas_of
from seatrial.multicluster.hub.division import Counts, by_available_replicas, by_weight, fewest, ties_descend
from seatrial.multicluster.hub.hub_actor import by_member
from seatrial.multicluster.hub.karmada import HPA, LEFT_OUT, OBSERVED_GROUP, PLACED, RECORD, WEIGHTS
from seatrial.multicluster.hub.placement_spec import Member, Placement, read_members
from seatrial.multicluster.hub.ports import Link
from seatrial.multicluster.hub.records import SharingRecord, read_note, with_note
from seatrial.multicluster.hub.replica_estimator import ReplicaEstimator
from seatrial.multicluster.hub.spread import CandidateCluster, SpreadError, select
from seatrial.multicluster.hub.targets import range_of


class Placer:
    """For one object at one moment."""

    def __init__(
        self,
        template: Obj,
        placement: Placement,
        hub: Link,
        members: Mapping[str, Link],
        estimators: Mapping[str, ReplicaEstimator],
    ) -> None:
        self._template = template
        self._placement = placement
        self._members = members
        self._estimators = estimators
        self._known = read_members(hub, members)

    @property
    def considered(self) -> list[str]:
        groups = self._placement.groups().values()
        return [member.name for member in self._known if any(group.accepts(member) for group in groups)]

    def placed(self, binding: Obj, federated_hpa: Obj | None, *, migrating: bool) -> tuple[Obj, str]:
        """The binding as it should be, given the workload's federated HPA, and the name of the group that has it.

        `migrating` says that some member has an HPA for the workload. Raises UnschedulableError.
        """
        for member in self._known:
            if member.problem:
                raise SpreadError("SchedulerError", f"Cluster {member.name} cannot be read: {member.problem}")
        groups, errors = self._placement.groups(), []
        names, present = list(groups), binding.get("status", EMPTY).get(OBSERVED_GROUP)
        # As in Karmada, an object does not go back to an earlier group, even after a time with no groups.
        for name in names[names.index(present) if present in names else 0 :]:
            matching = [member for member in self._known if groups[name].accepts(member)]
            try:
                group = _AffinityPlacer(
                    self._template, self._placement, self._members, self._estimators, matching, clusters_of(binding)
                )
                return group.placed(binding, federated_hpa, migrating), name or str(present or "")
            except SpreadError as error:
                errors.append(error)
                is_unseen = not all(self._members[member.name].reachable for member in matching)
                if error.lacks_capacity and is_unseen and clusters_of(binding):
                    break  # Capacity that cannot be seen is no reason to take the workload from where it runs.
        raise errors[0]


def can_share(placement: Placement, binding: Obj, federated_hpa: Obj) -> bool:
    weights = read_note(binding, WEIGHTS, dict[str, int])
    if not weights:
        return False
    return placement.strategy == "Duplicated" or range_of(federated_hpa)[1] >= len(weights)


class _AffinityPlacer:
    """Places the object among the members that match one affinity."""

    def __init__(
        self,
        template: Obj,
        placement: Placement,
        members: Mapping[str, Link],
        estimators: Mapping[str, ReplicaEstimator],
        matching: Sequence[Member],
        bound: Counts,
    ) -> None:
        self._template = template
        self._placement = placement
        self._members = members
        self._estimators = estimators
        self._bound = bound
        objections = {each.name: placement.objection(each, holds=each.name in bound) for each in matching}
        self._feasible = [each for each in matching if not objections[each.name]]
        if not self._feasible:
            text = f"no member that its policy selects can have it: {by_member(objections)}"
            raise SpreadError("NoClusterFit", text if matching else "its policy's affinity matches no member")
        barred = [name for name, objection in objections.items() if objection]
        self._barred = [digest(barred)] if barred else []
        # Karmada does not divide anew when a taint goes, but it does duplicate anew.
        rules = (placement.cluster_tolerations, placement.spread_constraints)
        more = (*filter(None, rules), *(self._barred if placement.strategy == "Duplicated" else ()))
        self._basis = digest(placement.strategy, list(objections), placement.static_weights(matching), *more)

    @cached_property
    def _candidates(self) -> list[str]:
        spreads = self._placement.spreads
        if not spreads:
            return [member.name for member in self._feasible]
        is_workload, found = self._template["kind"] != HPA, []
        for name, _, topology, *_ in self._feasible:
            capacity = self._bound.get(name, 0) + self._available_replicas(name) if is_workload else 0
            found.append(CandidateCluster(name, "".join(topology.get("region", ())), name in self._bound, capacity))
        replicas = replicas_of(self._template) if is_workload else 0
        return select(found, spreads, replicas, duplicated=self._placement.strategy == "Duplicated")

    @property
    def _static(self) -> dict[str, int]:
        return self._placement.static_weights(each for each in self._feasible if each.name in self._candidates)

    def placed(self, binding: Obj, federated_hpa: Obj | None, migrating: bool) -> Obj:
        if self._template["kind"] == HPA:
            return edited(binding, "spec", clusters=as_clusters(dict.fromkeys(self._candidates, 0)))
        if federated_hpa:
            binding = self._weighed(binding, range_of(federated_hpa)[1], migrating)
            weights = read_note(binding, WEIGHTS, dict[str, int]) or {}
            if can_share(self._placement, binding, federated_hpa):
                return binding if weights.keys() == clusters_of(binding).keys() else self._spread(binding, weights)
        if RECORD in annotations_of(binding):
            return binding
        return self._divided(binding if federated_hpa else without_annotations(binding, WEIGHTS, LEFT_OUT))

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
            return dict.fromkeys(self._candidates, total)
        if strategy == "StaticWeight":
            return by_weight(total, self._static, descending=self._descending())
        extra = total - sum(present.get(name, 0) for name in self._candidates)
        available = {name: self._available_replicas(name) if extra > 0 else 0 for name in self._candidates}
        counts = by_available_replicas(
            total, present, available, aggregated=strategy == "Aggregated", descending=self._descending()
        )
        if counts is None:
            text = (
                f"it needs {counted(extra, 'more replica')}, and its members have room for {sum(available.values()):,}"
            )
            raise SpreadError("Unschedulable", text)
        return counts

    def _weighed(self, binding: Obj, most: int, migrating: bool) -> Obj:
        """Weights from capacity are fixed until the policy, its members or the HPA's maximum change.

        Aggregated also looks again when a member fails it, as it may have left out one that has capacity.
        """
        strategy = self._placement.strategy
        record = read_note(binding, RECORD, SharingRecord) if strategy == "Aggregated" else None
        full = record.full if record else {}
        basis = "/".join((self._basis, str(most), *sorted(full), *self._barred))
        earlier = read_note(binding, WEIGHTS, dict[str, int])
        if earlier and annotations_of(binding).get(PLACED) == basis:
            return binding
        if strategy in ("Duplicated", "StaticWeight"):
            weights = dict.fromkeys(self._candidates, 1) if strategy == "Duplicated" else self._static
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
        for name in self._candidates:
            member = self._members[name]
            copy = member.get(self._template["kind"], key_of(self._template))
            present[name] = max(1, replicas_of(copy)) if copy else bound.get(name, 0)
            capacity[name] = (
                present[name] + self._available_replicas(name) if member.reachable else earlier.get(name, present[name])
            )
        usable = {name: full.get(name, size) for name, size in capacity.items()}
        if not any(capacity.values()):
            raise SpreadError("Unschedulable", "none of its members has room for a replica")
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

    def _available_replicas(self, name: str) -> int:
        return self._estimators[name].available_replicas(self._template) if self._members[name].reachable else 0

    def _descending(self) -> bool:
        return ties_descend(self._template["metadata"].get("uid", ""))
