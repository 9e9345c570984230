"""What a PropagationPolicy says: which objects go to which members, and how replicas are divided.

Mirrors Karmada's pkg/apis/policy/v1alpha1/propagation_types.go and pkg/util/selector.go.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Literal, NamedTuple

import msgspec
from msgspec import field

from seatrial.base.warnings import Unknown, Warnings
from seatrial.kube.kinds import KINDS, WORKLOADS
from seatrial.kube.objects import EMPTY, Obj, annotations_of, labels_of
from seatrial.multicluster.hub.bindings import Ref, Suspension
from seatrial.multicluster.hub.karmada import (
    HPA,
    INVALID_POLICY,
    OVERRIDE,
    OVERRIDE_KINDS,
    POLICY,
    POLICY_NAMES,
    SCALABLE,
    UNSUPPORTED_POLICY,
)
from seatrial.multicluster.hub.karmada_hub import retained_by
from seatrial.multicluster.hub.placement_spec import Placement
from seatrial.multicluster.hub.specs import LabelSelector, SpecStruct, problem_in, read_spec, unread
from seatrial.sim.ports import ClusterStore

_WITHOUT_EFFECT = [kind for kind in WORKLOADS if kind not in SCALABLE]
_RESERVED_NAMESPACES = ("kube-", "karmada-system", "karmada-cluster", "karmada-es-")
"""As in Karmada, a cluster-wide policy selects nothing in a namespace that begins so."""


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


class PolicyIndex:
    """The hub's policies of both kinds, read once each, with a warning for whatever on the hub has no effect."""

    def __init__(self, hub: ClusterStore, members: Iterable[str], warnings: Warnings) -> None:
        self._members = list(members)
        self._warnings = warnings
        self._by_namespace: dict[str, dict[Ref, PolicySelection]] = {}
        """The cluster-wide ones are under the empty name."""
        self._read: dict[Ref, PropagationPolicy | RefusedPolicy] = {}
        self._overrides: dict[str, dict[Ref, PolicySelection | None]] = {}
        """By namespace too."""
        for kind in (*POLICY_NAMES, *OVERRIDE_KINDS):
            watcher = partial(self._on_override if kind in OVERRIDE_KINDS else self._on_policy, kind)
            hub.watch(kind, watcher)
            for key, obj in hub.all(kind).items():
                watcher(key, None, obj)
        for kind in _WITHOUT_EFFECT:
            hub.watch(kind, partial(self._on_other, kind))
            if hub.all(kind):
                self._on_other(kind)

    def policy_for(self, obj: Obj, binding: Obj | None) -> tuple[Ref, PropagationPolicy | RefusedPolicy] | None:
        namespace = obj["metadata"]["namespace"]
        policies = self._by_namespace.get(namespace, {})
        if not namespace.startswith(_RESERVED_NAMESPACES):
            policies = policies | self._by_namespace.get("", {})
        claimant = _claimant(annotations_of(binding) if binding else EMPTY, namespace)
        ref = choose(policies, obj, claimant)
        if (
            claimant
            and isinstance(read := self._read.get(claimant), RefusedPolicy)
            and not read.claim.resource_selectors
        ):
            ref = claimant  # Its selectors cannot be read, which is no sign that it has let go.
        if ref is None:
            return None
        read = self._read[ref]
        if isinstance(read, PropagationPolicy) and (override := self._override_of(obj)):
            why = f"places nothing that {title_of(override)} selects, as overrides are not implemented"
            return ref, RefusedPolicy(read, UNSUPPORTED_POLICY, why)
        return ref, read

    def _override_of(self, obj: Obj) -> Ref | None:
        overrides = (
            each for scope in (obj["metadata"]["namespace"], "") for each in self._overrides.get(scope, {}).items()
        )
        return min((ref for ref, reach in overrides if reach is None or reach.closeness(obj)), default=None)

    def _on_override(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        overrides = self._overrides.setdefault(key.rpartition("/")[0] if kind == OVERRIDE else "", {})
        overrides.pop(Ref(kind, key), None)
        if new and not retained_by(new):
            overrides[Ref(kind, key)] = reach_of(new)

    def _on_other(self, kind: str, *_: object) -> None:
        self._warnings.add(Unknown(f"any {kind} on the hub has no effect; put it in the members themselves"))

    def _on_policy(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        ref = Ref(kind, key)
        policies = self._by_namespace.setdefault(key.rpartition("/")[0], {})
        policies.pop(ref, None)
        self._read.pop(ref, None)
        if new is None:
            return
        read = self._read[ref] = read_policy(new)
        if isinstance(read, RefusedPolicy):
            policies[ref] = read.claim
            text = f"{title_of(ref)} {read.why}"
            self._warnings.add(text if read.claim.resource_selectors else Unknown(text))
        else:
            policies[ref] = read
            for text in caveats(read, self._members):
                self._warnings.add(f"{title_of(ref)} {text}")


def title_of(policy: Ref) -> str:
    return f"{policy.kind.partition('.')[0]} {policy.key}"


def _claimant(annotations: Obj, namespace: str) -> Ref | None:
    for kind, annotation in POLICY_NAMES.items():
        if name := annotations.get(annotation):
            return Ref(kind, f"{namespace}/{name}" if kind == POLICY else name)
    return None
