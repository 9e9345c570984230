"""The hub's policies of both kinds, read once each, with a warning for whatever on the hub has no effect."""

from collections.abc import Iterable
from functools import partial

from seatrial.base.warnings import Unknown, Warnings
from seatrial.kube.kinds import WORKLOADS
from seatrial.kube.objects import EMPTY, Obj, annotations_of
from seatrial.multicluster.hub.bindings import Ref
from seatrial.multicluster.hub.karmada import (
    OVERRIDE,
    OVERRIDE_KINDS,
    POLICY,
    POLICY_NAMES,
    SCALABLE,
    UNSUPPORTED_POLICY,
)
from seatrial.multicluster.hub.karmada_hub import retained_by
from seatrial.multicluster.hub.policies import (
    PolicySelection,
    PropagationPolicy,
    RefusedPolicy,
    caveats,
    choose,
    reach_of,
    read_policy,
)
from seatrial.sim.ports import ClusterStore

_WITHOUT_EFFECT = [kind for kind in WORKLOADS if kind not in SCALABLE]
_RESERVED_NAMESPACES = ("kube-", "karmada-system", "karmada-cluster", "karmada-es-")
"""As in Karmada, a cluster-wide policy selects nothing in a namespace that begins so."""


class PolicyIndex:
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
