"""The federated HPA controller. Its unit of work is a workload, whose binding holds its state."""

from collections.abc import Mapping
from functools import partial

from seatrial.base.warnings import Warnings, counted
from seatrial.kube.objects import (
    EMPTY,
    Obj,
    annotations_of,
    condition_of,
    edited,
    is_terminating,
    key_of,
    labels_of,
    without_annotations,
)
from seatrial.multicluster.hub import hpa_status, karmada_hub, member_hpas
from seatrial.multicluster.hub.bindings import Ref, binding_of, bound_ref, clusters_of, suspended
from seatrial.multicluster.hub.copies import Original
from seatrial.multicluster.hub.hub_actor import HUB, Condition, by_member, is_edit, stamped
from seatrial.multicluster.hub.karmada import (
    BINDING,
    ENABLED,
    FINALIZER,
    HPA,
    INVALID_POLICY,
    LEFTOVERS,
    OVERRIDE,
    RECORD,
    RETAIN,
    SCALABLE,
    UNSUPPORTED_POLICY,
    WEIGHTS,
)
from seatrial.multicluster.hub.member_state import MemberState
from seatrial.multicluster.hub.ports import FederationOptions, Link
from seatrial.multicluster.hub.records import MemberRecord, SharingRecord, read_note, with_note
from seatrial.multicluster.hub.sharing import ShareWeights, SharingActor, SharingReconcile, layout_of
from seatrial.multicluster.hub.targets import Targets, is_federated, range_of, target_of
from seatrial.multicluster.hub.waiting_pods import WaitingPods
from seatrial.sim.ports import Clock


class DistributedHpaController(SharingActor):
    def __init__(
        self, hub: Link, members: Mapping[str, Link], clock: Clock, warnings: Warnings, options: FederationOptions
    ) -> None:
        super().__init__(hub, members, clock, warnings)
        self.options = options
        self._hub_hpas = Targets(hub)
        self.member_hpas = {name: Targets(member) for name, member in members.items()}
        self.waiting_pods = {name: WaitingPods(member, clock, self.wake_all) for name, member in members.items()}
        self._originals: dict[Ref, Original] = {}
        self._layouts: dict[Ref, tuple[object, ShareWeights]] = {}
        self._told: dict[Ref, list[str]] = {}
        """For each HPA whose status is Karmada's, the messages that were last put there."""
        hub.watch(HPA, self._on_hub_hpa)
        hub.watch(BINDING, self._on_binding)
        hub.watch(OVERRIDE, self._on_override)
        for member in members.values():
            member.watch(HPA, self._on_member_hpa)
        for link in (hub, *members.values()):
            for kind in SCALABLE:
                link.watch(kind, partial(self._on_workload, kind))
        self.wake_all()

    def wake_all(self) -> None:
        for hpa in self.hub.all(HPA).values():
            self._on_hub_hpa("", None, hpa)
        for binding in self.hub.all(BINDING).values():
            self._on_binding("", None, binding)

    def _on_hub_hpa(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if is_edit(old, new) or not (new or EMPTY).get("status"):
            for hpa in filter(None, (old, new)):
                self.wake(str(target_of(hpa)))

    def _on_member_hpa(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new and old and old["spec"] is new["spec"]:
            old = None
        for hpa in filter(None, (old, new, None if new else self.hub.get(HPA, key))):
            self.wake(str(target_of(hpa)))

    def _on_binding(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if (binding := new or old) and (ref := bound_ref(binding)):
            hpa = self.hub.get(*ref) if ref.kind == HPA else None
            self.wake(str(target_of(hpa) if hpa else ref))

    def _on_override(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if old and (ref := karmada_hub.retained_by(old)):
            self.wake(str(ref))

    def _on_workload(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        if self._hub_hpas.has(Ref(kind, key)) and is_edit(old, new):
            self.wake(f"{kind} {key}")

    def reconcile(self, ref: Ref) -> None:
        binding = binding_of(self.hub, ref) if ref.kind in SCALABLE else None
        record = read_note(binding, RECORD, SharingRecord)
        federated_hpa = self._hub_hpas.federated_hpa(ref)
        template = self.hub.get(*ref) if binding else None
        is_live = binding is not None and template is not None and not is_terminating(template)
        waited_for: list[str] = []
        if binding and federated_hpa and is_live:
            self._share(ref, federated_hpa, binding, record)
        elif binding and RECORD in annotations_of(binding):
            record = record or SharingRecord("")
            sharing = SharingReconcile(self, ref, binding, record, self._layout(ref, binding, record))
            waited_for = sharing.release(hand_back=is_live and self._is_handed_back(ref, record.hpa))
        elif binding and (leftovers := read_note(binding, LEFTOVERS, tuple[str, list[str]])):
            self._clear(ref, binding, *leftovers)
        if not (federated_hpa and is_live):
            self._originals.pop(ref, None)
            self._layouts.pop(ref, None)
        for hpa in self._hub_hpas.scaling(ref):
            if not is_federated(hpa):
                self._let_go(hpa, waited_for)
            elif federated_hpa and key_of(hpa) != key_of(federated_hpa):
                self._refuse(
                    hpa, "AmbiguousTarget", f"HPA {key_of(federated_hpa)} has {ref} already; delete one of the two"
                )
            elif not is_live:
                self._refuse(hpa, *_why_unplaced(ref, self.hub))

    def _share(self, ref: Ref, hpa: Obj, binding: Obj, record: SharingRecord | None) -> None:
        layout = self._layout(ref, binding, record or SharingRecord(""))
        obstacle = self._obstacle(ref, hpa, binding, layout)
        if not obstacle and not self.options.places_workloads:
            if self.awaits_first_contact(layout.weights):
                return
            obstacle = self._retain(ref, binding)
        if obstacle and record is None:
            self._refuse(hpa, *obstacle)
            return
        hpa = self._held(hpa)
        if not obstacle and layout.weights.keys() != clusters_of(binding).keys():
            return  # The binding is about to change.
        is_adoption = record is None and any(member.get(*ref) for member in self.members.values())
        if is_adoption and self.awaits_first_contact(layout.weights):
            return
        record = record or SharingRecord("")
        sharing = SharingReconcile(self, ref, binding, record, layout, suspended(binding, self.members))
        if obstacle:
            distributed = self._refusal(hpa, *obstacle)
        else:
            original = self._originals.get(ref)
            if original is None or not original.is_of(hpa):
                original = self._originals[ref] = Original(hpa, "minReplicas", "maxReplicas")
            distributed = sharing.distribute(hpa, original)
        if not self.attempt(HUB, sharing.collect) and self.faults:
            distributed = Condition("Distributed", False, "WriteFailed", by_member(self.faults))
        sharing.save()
        if distributed.reason == "WriteFailed":
            self.warnings.add(f"HPA {key_of(hpa)} met a write that failed, and is tried again: {distributed.message}")
        conditions = stamped([*sharing.conditions(), distributed], hpa, self.clock.now)
        self._set_status(hpa, {**hpa_status.figures(sharing.members), "conditions": conditions})

    def _layout(self, ref: Ref, binding: Obj, record: SharingRecord) -> ShareWeights:
        weights = annotations_of(binding).get(WEIGHTS)
        basis = (weights, binding["spec"].get("placement"), binding["spec"].get("resource"))
        known = self._layouts.get(ref)
        if not weights or known is None or known[0] != basis:
            known = self._layouts[ref] = (basis, layout_of(binding, self.hub, record.weights))
        return known[1]

    def _obstacle(self, ref: Ref, hpa: Obj, binding: Obj, layout: ShareWeights) -> tuple[str, str] | None:
        """The reason and message, if the HPA cannot be shared as it is."""
        most, members = range_of(hpa)[1], len(layout.weights)
        scheduled = condition_of(binding, "Scheduled") or EMPTY
        if scheduled.get("reason") in (INVALID_POLICY, UNSUPPORTED_POLICY):
            return "NotPlaced", scheduled.get("message", "")
        if not members:
            return "NotPlaced", f"{ref} is in no member: {scheduled.get('message')}"
        if most < members and not layout.duplicated:
            text = f"maxReplicas is {most}, too few for {counted(members, 'member')} ({', '.join(layout.weights)})"
            return "MaxReplicasBelowMembers", f"{text} to have one each, so nothing was changed; raise it to {members}"
        if self.options.places_workloads:
            return None
        template = self.hub.all(ref.kind)[ref.key]
        return karmada_hub.rival_hpa(self.hub, ref, hpa, self.member_hpas) or karmada_hub.unretainable(
            ref, template, binding
        )

    def _retain(self, ref: Ref, binding: Obj) -> tuple[str, str] | None:
        if not self.attempt(HUB, karmada_hub.ask_for_retention, self.hub, ref) and self.faults:
            return "WriteFailed", by_member(self.faults)
        if late := karmada_hub.retention_awaited(self.hub, ref, binding, self.members):
            return "ReplicasNotRetained", f"waiting for Karmada to bring the label {RETAIN} to {', '.join(late)}"
        return karmada_hub.threat(ref, self.hub.all(ref.kind)[ref.key], binding)

    def _set_status(self, hpa: Obj, status: Obj) -> None:
        """Karmada replaces the whole status of an HPA that it propagates, so there each thing is said only once."""
        ref = Ref(HPA, key_of(hpa))
        if self.options.places_workloads or not karmada_hub.is_propagated(self.hub, hpa):
            self._told.pop(ref, None)
            self.report(ref, hpa, status)
            return
        conditions = [each for each in status["conditions"] if each["type"] == "Distributed"]
        if self._told.get(ref) != (messages := [each["message"] for each in conditions]):
            self.report(ref, hpa, {"desiredReplicas": 0, **hpa.get("status", EMPTY), "conditions": conditions})
            self._told[ref] = messages

    def _refusal(self, hpa: Obj, reason: str, message: str) -> Condition:
        if reason != "NotPlaced":  # Placement has its own warnings.
            self.warnings.add(f"HPA {key_of(hpa)} is not distributed: {message}")
        return Condition("Distributed", False, reason, message)

    def _refuse(self, hpa: Obj, reason: str, message: str) -> None:
        conditions = stamped([self._refusal(hpa, reason, message)], hpa, self.clock.now)
        self._set_status(hpa, {"desiredReplicas": 0, "conditions": conditions})

    def _held(self, hpa: Obj) -> Obj:
        finalizers = hpa["metadata"].get("finalizers") or []
        if FINALIZER in finalizers:
            return hpa
        return self.hub.update(hpa, edited(hpa, "metadata", finalizers=[*finalizers, FINALIZER]))

    def _let_go(self, hpa: Obj, waited_for: list[str]) -> None:
        """For an HPA that is being deleted, or has no label."""
        ref, finalizers = Ref(HPA, key_of(hpa)), hpa["metadata"].get("finalizers") or []
        if labels_of(hpa).get(ENABLED, "true") not in ("true", "false"):
            self.warnings.add(f'HPA {ref.key} is left alone: its label {ENABLED} must be exactly "true"')
        if waited_for and FINALIZER in finalizers:
            text = f"waiting to take the share back from {', '.join(waited_for)}"
            conditions = stamped([Condition("Distributed", False, "Releasing", text)], hpa, self.clock.now)
            self._set_status(hpa, {"desiredReplicas": 0, **hpa.get("status", EMPTY), "conditions": conditions})
            return
        if condition_of(hpa, "Distributed") and not is_terminating(hpa):
            status = edited(hpa, "status", conditions=None, currentMetrics=None)
            hpa = self.hub.update(hpa, status)
        if FINALIZER in finalizers:
            kept = [each for each in finalizers if each != FINALIZER]
            self.hub.update(hpa, edited(hpa, "metadata", finalizers=kept or None))
        self._told.pop(ref, None)
        self.forget(ref)

    def _is_handed_back(self, ref: Ref, key: str) -> bool:
        hpa = self.hub.get(HPA, key)
        return hpa is not None and not is_terminating(hpa) and target_of(hpa) == ref

    def _clear(self, ref: Ref, binding: Obj, key: str, names: list[str]) -> None:
        """Finish the release in members that were given up on, as they come back."""
        action = member_hpas.hand_back if self._is_handed_back(ref, key) else member_hpas.remove
        left = []
        for name in filter(self.members.__contains__, names):
            member = MemberState(name, ref, self.members[name], self.member_hpas[name], MemberRecord(), self.clock.now)
            if not (member.reachable and self.attempt(name, action, member)):
                left.append(name)
        if left != names:
            new = with_note(binding, LEFTOVERS, (key, left)) if left else without_annotations(binding, LEFTOVERS)
            self.hub.update(binding, new)


def _why_unplaced(ref: Ref, hub: Link) -> tuple[str, str]:
    if ref.kind not in SCALABLE:
        return "UnsupportedTarget", f"its target is a {ref.kind}; only {', '.join(SCALABLE)} can be shared"
    if hub.get(*ref) is None:
        return "TargetNotFound", f"the hub has no {ref}"
    return "NotPlaced", f"{ref} has no ResourceBinding; select it in a PropagationPolicy"
