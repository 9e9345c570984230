"""Keeps a binding for each hub object that a policy selects, and a copy in each member that the binding names.

Mirrors Karmada's pkg/detector/detector.go and pkg/controllers/binding/binding_controller.go.
"""

from collections.abc import Mapping
from functools import partial

from seatrial.base.errors import InputError
from seatrial.base.warnings import AboutUnselected, Unknown, Warnings
from seatrial.kube.defaults.workloads import selector_of
from seatrial.kube.objects import (
    EMPTY,
    Obj,
    annotated,
    annotations_of,
    controller_of,
    edited,
    is_terminating,
    labels_of,
    without_annotations,
)
from seatrial.kube.times import SECOND
from seatrial.multicluster.hub.bindings import (
    SUSPENDED,
    Ref,
    binding_of,
    bound_ref,
    clusters_of,
    new_binding,
    replicas_of,
    suspended,
)
from seatrial.multicluster.hub.copies import Original, is_copy
from seatrial.multicluster.hub.hub_actor import UNREACHABLE, Condition, HubActor, by_member, is_edit, stamped
from seatrial.multicluster.hub.karmada import (
    BINDING,
    CLUSTER,
    ENABLED,
    HPA,
    LEFTOVERS,
    OBSERVED_GROUP,
    OVERRIDE_KINDS,
    POLICY_NAMES,
    RECORD,
    RETAIN,
    SCALABLE,
    SHARE,
    WEIGHTS,
)
from seatrial.multicluster.hub.placement import Placer, can_share
from seatrial.multicluster.hub.policies import PolicyIndex, PropagationPolicy, RefusedPolicy, title_of
from seatrial.multicluster.hub.ports import Link
from seatrial.multicluster.hub.spread import SpreadError
from seatrial.multicluster.hub.targets import Targets, is_federated, range_of, target_of
from seatrial.sim.ports import Clock

CAPACITY_RECHECK = 30 * SECOND

_KINDS = (*SCALABLE, HPA)
_UNSELECTED = AboutUnselected("no PropagationPolicy selects these workloads of the hub, so they reach no member")
_UNLABELLED = f'an HPA on the hub scales nothing until it has the label {ENABLED}: "true", or a policy selects it'


class Propagator(HubActor):
    def __init__(self, hub: Link, members: Mapping[str, Link], clock: Clock, warnings: Warnings) -> None:
        super().__init__(hub, members, clock, warnings)
        self._policies = PolicyIndex(hub, members, warnings)
        self._hub_hpas = Targets(hub)
        self._member_hpas = {name: Targets(member) for name, member in members.items()}
        self._originals: dict[Ref, Original] = {}
        self._short_of_capacity: dict[Ref, None] = {}
        self._unselected: set[Ref] = set()
        self._counted_before = AboutUnselected in warnings.kinds_given
        for link in (hub, *members.values()):
            for kind in _KINDS:
                link.watch(kind, partial(self._on_object, kind))
        for member in members.values():
            member.watch("Node", self._on_node)
        hub.watch(BINDING, self._on_binding)
        for kind in (*POLICY_NAMES, *OVERRIDE_KINDS, CLUSTER):
            hub.watch(kind, self._on_policy)
        self.wake_all()

    def wake_all(self) -> None:
        for kind in _KINDS:
            for key in self.hub.all(kind):
                self.wake(f"{kind} {key}")
        for binding in self.hub.all(BINDING).values():
            self._on_binding("", None, binding)

    def _on_object(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        if (kind == "ReplicaSet" and self.hub.get(kind, key) is None and new) or not is_edit(old, new):
            return
        self.wake(f"{kind} {key}")
        if kind == HPA:
            for hpa in (old, new):
                if hpa and (target := target_of(hpa)).kind in SCALABLE:
                    self.wake(str(target))

    def _on_binding(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if (binding := new or old) and is_edit(old, new) and (ref := bound_ref(binding)) and ref.kind in _KINDS:
            self.wake(str(ref))

    def _on_policy(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if is_edit(old, new):
            self.wake_all()

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        for ref in self._short_of_capacity:
            self.wake(str(ref))

    def reconcile(self, ref: Ref) -> None:
        self._short_of_capacity.pop(ref, None)
        template, binding = self.hub.get(*ref), binding_of(self.hub, ref)
        if template is None or is_terminating(template):
            self._originals.pop(ref, None)
            if binding:
                self._withdraw(ref, binding)
        elif controller_of(template) is None and not (ref.kind == HPA and is_federated(template)):
            if chosen := self._policies.policy_for(template, binding):
                source, policy = chosen
                if isinstance(policy, RefusedPolicy):
                    self._hold(ref, template, binding, source, policy)
                else:
                    self._propagate(ref, template, binding, source, policy)
            elif binding and ref.kind != HPA:
                self.warnings.add(
                    f"{ref} has lost its PropagationPolicy; its copies stay, and no longer follow the hub"
                )
            elif ref.kind != HPA and ref not in self._unselected:
                self._unselected.add(ref)
                if not (self._counted_before and self.clock.now == self.started):
                    self.warnings.count(_UNSELECTED, "workload", str(ref))

    def _hold(self, ref: Ref, template: Obj, stored: Obj | None, source: Ref, policy: RefusedPolicy) -> None:
        """Say why on the binding, and leave the members as they are."""
        text = f"{title_of(source)} {policy.why}"
        self.warnings.add(Unknown(text))
        binding = _claimed(stored or new_binding(template), template, source)
        if policy.claim.preserve_resources_on_deletion:
            binding = edited(binding, "spec", preserveResourcesOnDeletion=True)
        binding = self._stored(ref, stored, binding)
        self._report(ref, binding, _group_of(binding), Condition("Scheduled", False, policy.reason, text))

    def _stored(self, ref: Ref, stored: Obj | None, binding: Obj) -> Obj:
        if stored is not None:
            return stored if binding == stored else self.hub.update(stored, binding)
        if self.hub.get(BINDING, ref.binding_key):
            raise InputError(f"ResourceBinding {ref.binding_key} lacks a valid resource or clusters; delete it")
        return self.hub.create(binding)

    def _report(self, ref: Ref, binding: Obj, group: str, *conditions: Condition) -> None:
        status = {"conditions": stamped(conditions, binding, self.clock.now)}
        self.report(ref, binding, {**status, OBSERVED_GROUP: group} if group else status)

    def _propagate(self, ref: Ref, template: Obj, stored: Obj | None, source: Ref, policy: PropagationPolicy) -> None:
        placer = Placer(template, policy.placement, self.hub, self.members, self.estimators)
        by_available_replicas = ref.kind != HPA and policy.placement.reads_capacity
        federated_hpa = self._hub_hpas.federated_hpa(ref)
        is_taken_over = federated_hpa and stored and WEIGHTS not in annotations_of(stored)
        if (by_available_replicas or is_taken_over) and self.awaits_first_contact(placer.considered):
            return
        written = self.hub.all(source.kind)[source.key]["spec"]
        binding = edited(
            _claimed(stored or new_binding(template), template, source),
            "spec",
            placement=written.get("placement") or {},
            suspension=written.get("suspension") or None,
            conflictResolution=policy.conflict_resolution,
            preserveResourcesOnDeletion=policy.preserve_resources_on_deletion,
        )
        group = _group_of(binding)
        scheduled = Condition("Scheduled", True, "Success", "its members are chosen")
        migrating = any(hpas.has(ref) for hpas in self._member_hpas.values())
        try:
            binding, group = placer.placed(binding, federated_hpa, migrating=migrating)
        except SpreadError as error:
            scheduled = Condition("Scheduled", False, error.reason, str(error))
            self.warnings.add(f"{ref} could not be placed as its policy asks ({error.reason}): {_cause(error)}")
            if by_available_replicas:
                self._short_of_capacity[ref] = None
                self.look_again(self.clock.now + CAPACITY_RECHECK)
        binding = self._stored(ref, stored, binding)
        shared = RECORD in annotations_of(binding) or bool(
            federated_hpa and can_share(policy.placement, binding, federated_hpa)
        )
        self._copy_to_members(ref, template, binding, shared=shared)
        if self._hub_hpas.has(ref) and not federated_hpa and not migrating:
            self.warnings.add_provisional(_UNLABELLED, "workload", str(ref))
        else:
            self.warnings.withdraw(_UNLABELLED, str(ref))
        applied = Condition("FullyApplied", True, "FullyAppliedSuccess", "every member has its copy")
        if self.faults:
            applied = Condition("FullyApplied", False, "FullyAppliedFailed", by_member(self.faults))
        self._report(ref, binding, group, scheduled, applied)

    def _copy_to_members(self, ref: Ref, template: Obj, binding: Obj, *, shared: bool) -> None:
        original = self._originals.get(ref)
        if original is None or not original.is_of(template):
            original = self._originals[ref] = Original(template, "replicas")
        clusters = clusters_of(binding)
        adopts = shared or binding["spec"].get("conflictResolution") == "Overwrite"
        retains = shared or labels_of(template).get(RETAIN) == "true"
        paused = suspended(binding, self.members)
        # Copies go before others come, so that a move never has more replicas than the whole.
        for name in sorted(self.members, key=clusters.__contains__):
            member = self.members[name]
            copy = member.get(*ref)
            if name in paused or not member.reachable:
                if name in clusters:
                    self.faults[name] = SUSPENDED if name in paused else UNREACHABLE
                continue
            if name not in clusters:
                # A share that this hub has no record of was given by an earlier one, whose HPA may yet be restored.
                if shared or not self._shares(ref, name):
                    self._remove(ref, name)
            elif copy is None:
                self.attempt(name, self._create, ref, name, original, clusters[name], shared)
            elif not is_copy(copy) and not adopts:
                self.faults[name] = (
                    f"it has a {ref.kind} of that name already, which is left alone; to adopt it, use a federated HPA"
                    " or set conflictResolution: Overwrite in the policy"
                )
            elif SHARE not in annotations_of(copy):
                keeps = retains or ref.kind == HPA or self._member_hpas[name].scaling(ref)
                self.attempt(name, self._update, name, original, copy, None if keeps else clusters[name])
            if name in self.faults:
                self.warnings.add(f"{ref} could not be written to {name}: {self.faults[name]}")

    def _create(self, ref: Ref, name: str, original: Original, replicas: int, shared: bool) -> None:
        if shared:
            # The member's share comes first, and so the workload begins within it.
            hpas = self._shares(ref, name)
            if not hpas:
                return
            least, most = range_of(hpas[0])
            replicas = min(max(replicas, least), most)
        original.create(name, self.members[name], {} if ref.kind == HPA else {"replicas": replicas})

    def _shares(self, ref: Ref, name: str) -> list[Obj]:
        return [hpa for hpa in self._member_hpas[name].scaling(ref) if SHARE in annotations_of(hpa)]

    def _update(self, name: str, original: Original, copy: Obj, replicas: int | None) -> None:
        new = copy
        if not original.is_current(name, copy):
            new = original.conformed(copy)
            if copy["kind"] != HPA and selector_of(new) != selector_of(copy):
                raise InputError("its spec.selector is not the hub's, and cannot change; delete it there, or match it")
        if replicas is not None and replicas != replicas_of(copy):
            new = edited(new, "spec", replicas=replicas)
        if new is not copy:
            original.accept(name, self.members[name].update(copy, new))

    def _remove(self, ref: Ref, name: str) -> None:
        copy = self.members[name].get(*ref)
        if copy and is_copy(copy) and not is_terminating(copy) and SHARE not in annotations_of(copy):
            self.attempt(name, self.members[name].delete, *ref)

    def _withdraw(self, ref: Ref, binding: Obj) -> None:
        """The binding goes last: it is what remembers that an unreachable member still has a copy."""
        if not binding["spec"].get("preserveResourcesOnDeletion"):
            for name, member in self.members.items():
                if member.reachable:
                    self._remove(ref, name)
            for member in self.members.values():
                if not member.reachable or ((copy := member.get(*ref)) and is_copy(copy)):
                    return
        if RECORD not in annotations_of(binding) and LEFTOVERS not in annotations_of(binding):
            self.hub.delete(BINDING, ref.binding_key)
            self.forget(ref)


def _claimed(binding: Obj, template: Obj, source: Ref) -> Obj:
    meta = template["metadata"]
    resource = {part: template[part] for part in ("apiVersion", "kind")}
    resource |= {part: meta[part] for part in ("namespace", "name", "uid") if part in meta}
    binding = edited(binding, "spec", resource=resource)
    others = (annotation for kind, annotation in POLICY_NAMES.items() if kind != source.kind)
    return annotated(without_annotations(binding, *others), {POLICY_NAMES[source.kind]: source.key.rpartition("/")[2]})


def _group_of(binding: Obj) -> str:
    return str(binding.get("status", EMPTY).get(OBSERVED_GROUP, ""))


def _cause(error: SpreadError) -> str:
    """Without figures, which would make a new warning of each try."""
    return "its members have too little room" if error.lacks_capacity else str(error)
