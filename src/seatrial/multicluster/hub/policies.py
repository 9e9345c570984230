"""What a PropagationPolicy says: which objects go to which members, and how replicas are divided.

Mirrors Karmada's pkg/apis/policy/v1alpha1/propagation_types.go and pkg/util/selector.go.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

import msgspec
from msgspec import field

from seatrial.kube.kinds import KINDS
from seatrial.kube.objects import Obj, labels_of
from seatrial.multicluster.hub.bindings import Ref, Suspension
from seatrial.multicluster.hub.karmada import HPA, INVALID_POLICY, POLICY, SCALABLE, UNSUPPORTED_POLICY
from seatrial.multicluster.hub.placement_spec import Placement
from seatrial.multicluster.hub.specs import LabelSelector, SpecStruct, problem_in, read_spec, unread


class _ResourceSelector(SpecStruct):
    api_version: str
    kind: str
    namespace: str = ""
    name: str = ""
    label_selector: LabelSelector | None = None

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


class PolicySelection(SpecStruct):
    """The part of a policy that says which objects are its own."""

    resource_selectors: list[_ResourceSelector]
    priority: int = 0
    preemption: Literal["Always", "Never"] = "Never"
    preserve_resources_on_deletion: bool = False

    def closeness(self, obj: Obj) -> int:
        return max((selector.closeness(obj) for selector in self.resource_selectors), default=0)


class PropagationPolicy(PolicySelection):
    placement: Placement = field(default_factory=Placement)
    conflict_resolution: Literal["Abort", "Overwrite"] = "Abort"
    suspension: Suspension | None = None


class _Override(SpecStruct):
    resource_selectors: list[_ResourceSelector] = field(default_factory=list)


def reach_of(override: Obj) -> PolicySelection | None:
    """The objects that an override policy would change. None stands for all, and for selectors that cannot be read."""
    try:
        selectors = read_spec(override.get("spec"), _Override).resource_selectors
    except msgspec.ValidationError:
        return None
    return PolicySelection(selectors) if selectors else None


class RefusedPolicy(NamedTuple):
    """A policy that cannot be followed. It still has its objects, or a laxer one would place them."""

    claim: PolicySelection
    reason: str
    why: str


def read_policy(obj: Obj) -> PropagationPolicy | RefusedPolicy:
    written = obj.get("spec")
    try:
        policy = read_spec(written, PropagationPolicy)
    except msgspec.ValidationError as error:
        return RefusedPolicy(
            _claim(written), INVALID_POLICY, f"places nothing until it is corrected: {problem_in(error)}"
        )
    if fields := ", ".join(unread(written, policy, "spec")):
        return RefusedPolicy(
            policy, UNSUPPORTED_POLICY, f"places nothing, as these fields are not implemented: {fields}"
        )
    by = [each.spread_by_field for each in policy.placement.spread_constraints]
    if by and ("cluster" not in by or len(set(by)) < len(by)):
        need = "spec.placement.spreadConstraints needs one entry by cluster, and at most one by each other field"
        return RefusedPolicy(policy, INVALID_POLICY, f"places nothing until it is corrected: {need}")
    return policy


def _claim(written: object) -> PolicySelection:
    """What can be read of it."""
    selectors = written.get("resourceSelectors") if isinstance(written, dict) else None
    for part in (written, {"resourceSelectors": selectors}):
        with suppress(msgspec.ValidationError):
            return read_spec(part, PolicySelection)
    return PolicySelection([])


def choose(policies: Mapping[Ref, PolicySelection], obj: Obj, claimant: Ref | None) -> Ref | None:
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


def caveats(policy: PropagationPolicy, members: Iterable[str]) -> Iterator[str]:
    """What the policy asks for that will not happen."""
    if policy.placement.spread_constraints and not policy.placement.spreads:
        yield "divides by static weights, so its minGroups and maxGroups have no effect, as in Karmada"
    known = sorted(members)
    if unknown := [name for name in policy.placement.named_members() if name not in known]:
        yield f"names members that do not exist: {', '.join(unknown)}; the members are {', '.join(known) or 'none'}"
    carried = {(KINDS[kind].api_version.partition("/")[0], kind) for kind in (*SCALABLE, HPA)}
    selected = [(each.api_version, each.kind) for each in policy.resource_selectors]
    if others := sorted({f"{kind} ({v})" for v, kind in selected if (v.partition("/")[0], kind) not in carried}):
        yield f"selects kinds that are not propagated: {', '.join(others)}; put those objects in the members themselves"
