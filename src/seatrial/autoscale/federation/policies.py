"""What a PropagationPolicy says: which objects go to which members, and how replicas are divided."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from seatrial.autoscale.federation.bindings import Ref
from seatrial.autoscale.federation.karmada import HPA, POLICY, SCALABLE
from seatrial.kube.kinds import KINDS
from seatrial.kube.objects import Obj, labels_of
from seatrial.kube.selectors import Requirement, equality_selector, matches

Strategy = Literal["Duplicated", "StaticWeight", "DynamicWeight", "Aggregated"]
MemberLabels = Mapping[str, Mapping[str, str]]

_AS_IF_ABSENT: tuple[Any, ...] = (None, False, "", [], {}, "default-scheduler")


class _Part(Struct, rename="camel"):
    pass


class _Expression(_Part):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: tuple[str, ...] = ()


class _LabelSelector(_Part):
    match_labels: dict[str, str] = {}
    match_expressions: list[_Expression] = []

    def accepts(self, labels: Mapping[str, str]) -> bool:
        more = tuple(Requirement(each.key, each.operator, each.values) for each in self.match_expressions)
        return matches(equality_selector(self.match_labels) + more, labels)


class _Affinity(_Part):
    cluster_names: list[str] = []
    exclude: list[str] = []
    label_selector: _LabelSelector | None = None

    def accepts(self, name: str, labels: Mapping[str, str]) -> bool:
        if name in self.exclude or (self.cluster_names and name not in self.cluster_names):
            return False
        return self.label_selector is None or self.label_selector.accepts(labels)


class _StaticWeight(_Part):
    target_cluster: _Affinity
    weight: Annotated[int, Meta(ge=0)]


class _Preference(_Part):
    static_weight_list: list[_StaticWeight] = []
    dynamic_weight: Literal["", "AvailableReplicas"] = ""


class _Scheduling(_Part):
    replica_scheduling_type: Literal["Duplicated", "Divided"] = "Divided"
    replica_division_preference: Literal["Weighted", "Aggregated"] = "Weighted"
    weight_preference: _Preference = field(default_factory=_Preference)


class Placement(_Part):
    cluster_affinity: _Affinity = field(default_factory=_Affinity)
    replica_scheduling: _Scheduling | None = None

    @property
    def strategy(self) -> Strategy:
        scheduling = self.replica_scheduling
        if scheduling is None or scheduling.replica_scheduling_type == "Duplicated":
            return "Duplicated"
        if scheduling.replica_division_preference == "Aggregated":
            return "Aggregated"
        return "DynamicWeight" if scheduling.weight_preference.dynamic_weight else "StaticWeight"

    def candidates(self, members: MemberLabels) -> list[str]:
        return sorted(name for name, labels in members.items() if self.cluster_affinity.accepts(name, labels))

    def static_weights(self, names: Iterable[str], members: MemberLabels) -> dict[str, int]:
        """Of those that have one. If none has, all weigh the same."""
        entries = self._entries()
        weights = {
            name: max((e.weight for e in entries if e.target_cluster.accepts(name, members.get(name, {}))), default=0)
            for name in names
        }
        return {name: weight for name, weight in weights.items() if weight} or dict.fromkeys(weights, 1)

    def named_members(self) -> list[str]:
        affinities = (self.cluster_affinity, *(entry.target_cluster for entry in self._entries()))
        return sorted({name for affinity in affinities for name in affinity.cluster_names})

    def _entries(self) -> list[_StaticWeight]:
        return self.replica_scheduling.weight_preference.static_weight_list if self.replica_scheduling else []


class _ResourceSelector(_Part):
    api_version: str
    kind: str
    namespace: str = ""
    name: str = ""
    label_selector: _LabelSelector | None = None

    def closeness(self, obj: Obj) -> int:
        """0 for no match. A match by name beats one by labels, which beats one by kind alone."""
        meta = obj["metadata"]
        if self.kind != obj["kind"] or self.namespace not in ("", meta["namespace"]):
            return 0
        if self.api_version.partition("/")[0] != obj["apiVersion"].partition("/")[0]:
            return 0
        if self.name:
            return 3 if self.name == meta["name"] else 0
        return 1 if self.label_selector is None else 2 * self.label_selector.accepts(labels_of(obj))


class Policy(_Part):
    resource_selectors: list[_ResourceSelector]
    placement: Placement = field(default_factory=Placement)
    priority: int = 0
    preemption: Literal["Always", "Never"] = "Never"
    conflict_resolution: Literal["Abort", "Overwrite"] = "Abort"
    preserve_resources_on_deletion: bool = False

    def closeness(self, obj: Obj) -> int:
        return max((selector.closeness(obj) for selector in self.resource_selectors), default=0)


def read_policy(obj: Obj) -> Policy:
    """Raises msgspec.ValidationError."""
    return msgspec.convert(_without_nulls(obj.get("spec", {})), Policy)


def read_placement(written: Obj) -> Placement:
    return msgspec.convert(_without_nulls(written), Placement)


def choose(policies: Mapping[Ref, Policy], obj: Obj, claimant: Ref | None) -> Ref | None:
    """The object's policy. The one that has it keeps it, unless one that outranks it may preempt.

    Any policy of the object's namespace outranks a cluster-wide one, whatever their priorities.
    """

    def rank(ref: Ref) -> tuple[bool, int]:
        return ref.kind != POLICY, -policies[ref].priority

    ranked = sorted((rank(ref), -policy.closeness(obj), ref) for ref, policy in policies.items())
    refs = [ref for _, closeness, ref in ranked if closeness]
    if claimant is not None and claimant in refs:
        refs = [ref for ref in refs if policies[ref].preemption == "Always" and rank(ref) < rank(claimant)] + [claimant]
    return refs[0] if refs else None


def caveats(obj: Obj, policy: Policy, members: Iterable[str]) -> Iterator[str]:
    """What the policy asks for that will not happen."""
    if ignored := list(_unread(obj["spec"], policy, "spec")):
        yield f"has fields that are not modelled and have no effect: {', '.join(ignored)}"
    known = sorted(members)
    if unknown := [name for name in policy.placement.named_members() if name not in known]:
        yield f"names members that do not exist: {', '.join(unknown)}; the members are {', '.join(known) or 'none'}"
    carried = {(KINDS[kind].api_version.partition("/")[0], kind) for kind in (*SCALABLE, HPA)}
    selected = [(each.api_version, each.kind) for each in policy.resource_selectors]
    if others := sorted({f"{kind} ({v})" for v, kind in selected if (v.partition("/")[0], kind) not in carried}):
        yield f"selects kinds that are not propagated: {', '.join(others)}; put those objects in the members themselves"


def _unread(written: Any, read: Any, path: str) -> Iterator[str]:
    if isinstance(read, list):
        for index, (each, parsed) in enumerate(zip(written or (), read, strict=True)):
            yield from _unread(each, parsed, f"{path}[{index}]")
    elif isinstance(read, Struct):
        attributes = dict(zip(read.__struct_encode_fields__, read.__struct_fields__, strict=True))
        for name, value in (written or {}).items():
            if name in attributes:
                yield from _unread(value, getattr(read, attributes[name]), f"{path}.{name}")
            elif value not in _AS_IF_ABSENT:
                yield f"{path}.{name}"


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nulls(part) for name, part in value.items() if part is not None}
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value
