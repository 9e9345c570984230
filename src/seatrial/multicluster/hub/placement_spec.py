"""A policy's `placement`: which members may hold an object, and how its replicas are divided.

Mirrors Karmada's pkg/apis/policy/v1alpha1/propagation_types.go.
"""

from collections.abc import Iterable
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct, field

from seatrial.kube.objects import EMPTY, Obj, labels_of
from seatrial.kube.taints import Taint, Toleration, untolerated
from seatrial.multicluster.hub.karmada import CLUSTER
from seatrial.multicluster.hub.specs import LabelSelector, SpecStruct, problem_in, read_spec
from seatrial.sim.ports import ClusterStore

Strategy = Literal["Duplicated", "StaticWeight", "DynamicWeight", "Aggregated"]
_Count = Annotated[int, Meta(ge=0)]


class _ClusterTaint(Struct):
    key: str
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]
    value: str = ""


class _ClusterSpec(Struct):
    provider: str = ""
    region: str = ""
    zone: str = ""
    zones: list[str] = []
    taints: list[_ClusterTaint] = []


class Member(NamedTuple):
    name: str
    labels: dict[str, str] = EMPTY
    topology: dict[str, list[str]] = EMPTY
    """Its values for `provider`, `region` and `zone`, where it has any."""
    taints: tuple[Taint, ...] = ()
    problem: str = ""
    """Why its spec cannot be read. A hub may have no schema to keep such out."""


def read_members(hub: ClusterStore, names: Iterable[str]) -> list[Member]:
    return [_member(name, obj) if (obj := hub.get(CLUSTER, name)) else Member(name) for name in sorted(names)]


def _member(name: str, obj: Obj) -> Member:
    try:
        spec = read_spec(obj.get("spec"), _ClusterSpec)
    except msgspec.ValidationError as error:
        return Member(name, labels_of(obj), problem=problem_in(error))
    found = {"provider": [spec.provider], "region": [spec.region], "zone": spec.zones or [spec.zone]}
    taints = tuple(Taint(each.key, each.value, each.effect) for each in spec.taints)
    return Member(name, labels_of(obj), {field: values for field, values in found.items() if any(values)}, taints)


class _FieldExpression(SpecStruct):
    key: Literal["provider", "region", "zone"]
    operator: Literal["In", "NotIn"]
    values: tuple[str, ...] = ()

    def accepts(self, member: Member) -> bool:
        return any(each in self.values for each in member.topology.get(self.key, ())) == (self.operator == "In")


class _FieldSelector(SpecStruct):
    match_expressions: list[_FieldExpression] = field(default_factory=list)


class Affinity(SpecStruct):
    cluster_names: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    label_selector: LabelSelector | None = None
    field_selector: _FieldSelector | None = None

    def accepts(self, member: Member) -> bool:
        if member.name in self.exclude or (self.cluster_names and member.name not in self.cluster_names):
            return False
        if self.field_selector and not all(each.accepts(member) for each in self.field_selector.match_expressions):
            return False
        return self.label_selector is None or self.label_selector.accepts(member.labels)


class _ClusterAffinityTerm(Affinity, kw_only=True):
    affinity_name: Annotated[str, Meta(min_length=1)]


class _ClusterToleration(SpecStruct):
    key: str = ""
    operator: Literal["", "Equal", "Exists"] = ""
    value: str = ""
    effect: Literal["", "NoSchedule", "PreferNoSchedule", "NoExecute"] = ""
    toleration_seconds: int | None = None
    """It only delays eviction, which Karmada has off by default."""


class Spread(SpecStruct):
    spread_by_field: Literal["", "cluster", "region", "zone", "provider"] = ""
    min_groups: _Count = 0
    max_groups: _Count = 0

    def __post_init__(self) -> None:
        self.spread_by_field = self.spread_by_field or "cluster"
        self.min_groups = self.min_groups or 1
        if 0 < self.max_groups < self.min_groups:
            raise ValueError("maxGroups is below minGroups")


class _StaticWeight(SpecStruct):
    target_cluster: Affinity
    weight: _Count


class _Preference(SpecStruct):
    static_weight_list: list[_StaticWeight] = field(default_factory=list)
    dynamic_weight: Literal["", "AvailableReplicas"] = ""


class _Scheduling(SpecStruct):
    replica_scheduling_type: Literal["Duplicated", "Divided"] = "Divided"
    replica_division_preference: Literal["Weighted", "Aggregated"] = "Weighted"
    weight_preference: _Preference | None = None


class Placement(SpecStruct):
    cluster_affinity: Affinity | None = None
    cluster_affinities: list[_ClusterAffinityTerm] = field(default_factory=list)
    cluster_tolerations: list[_ClusterToleration] = field(default_factory=list)
    spread_constraints: list[Spread] = field(default_factory=list)
    replica_scheduling: _Scheduling | None = None

    def __post_init__(self) -> None:
        if self.cluster_affinity and self.cluster_affinities:
            raise ValueError("it has both clusterAffinity and clusterAffinities")
        if len(self.groups()) < len(self.cluster_affinities):
            raise ValueError("two of its clusterAffinities have one affinityName")

    @property
    def strategy(self) -> Strategy:
        scheduling = self.replica_scheduling
        if scheduling is None or scheduling.replica_scheduling_type == "Duplicated":
            return "Duplicated"
        if scheduling.replica_division_preference == "Aggregated":
            return "Aggregated"
        return "DynamicWeight" if self._preference and self._preference.dynamic_weight else "StaticWeight"

    @property
    def spreads(self) -> dict[str, Spread]:
        """By field, the constraints that limit how many members are chosen. Static weights override them."""
        if self.strategy == "StaticWeight" and (self._preference is None or self.weight_list):
            return {}
        return {each.spread_by_field: each for each in self.spread_constraints}

    @property
    def reads_capacity(self) -> bool:
        return self.strategy in ("DynamicWeight", "Aggregated") or bool(self.spreads)

    @property
    def weight_list(self) -> list[_StaticWeight]:
        return self._preference.static_weight_list if self._preference else []

    def groups(self) -> dict[str, Affinity]:
        """In the order in which they are tried. The one group of a `clusterAffinity` has no name."""
        named: dict[str, Affinity] = {term.affinity_name: term for term in self.cluster_affinities}
        return named or {"": self.cluster_affinity or Affinity()}

    def objection(self, member: Member, *, holds: bool) -> str:
        """Why a member of the group cannot be chosen. No taint bars one that `holds` the object already."""
        for each in self.spread_constraints:
            if each.spread_by_field != "cluster" and each.spread_by_field not in member.topology:
                return f"its Cluster has no {each.spread_by_field} to spread by"
        if holds or not member.taints:
            return ""
        given = tuple(Toleration(t.key, t.operator, t.value, t.effect) for t in self.cluster_tolerations)
        taints = untolerated(member.taints, given, "NoSchedule", "NoExecute")
        return f"its taint {taints[0].key}:{taints[0].effect} is not tolerated" if taints else ""

    def static_weights(self, members: Iterable[Member]) -> dict[str, int]:
        """Of those that have one. If none has, all weigh the same."""
        weights = {
            member.name: max((e.weight for e in self.weight_list if e.target_cluster.accepts(member)), default=0)
            for member in members
        }
        return {name: weight for name, weight in weights.items() if weight} or dict.fromkeys(weights, 1)

    def named_members(self) -> list[str]:
        affinities = (*self.groups().values(), *(entry.target_cluster for entry in self.weight_list))
        return sorted({name for affinity in affinities for name in affinity.cluster_names})

    @property
    def _preference(self) -> _Preference | None:
        return self.replica_scheduling.weight_preference if self.replica_scheduling else None
