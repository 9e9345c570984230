"""One reconcile of one workload's federated HPA: share the range out, collect the replicas, or let go."""

from collections.abc import Collection
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from seatrial.kube.objects import EMPTY, Obj, condition_of, edited, key_of, without_annotations
from seatrial.kube.times import SECOND, format_duration
from seatrial.multicluster.hub import hpa_status, member_hpas
from seatrial.multicluster.hub.bindings import SUSPENDED, Ref, as_clusters, clusters_of, replicas_of
from seatrial.multicluster.hub.copies import Original
from seatrial.multicluster.hub.division import ties_descend
from seatrial.multicluster.hub.hub_actor import HUB, Condition, HubActor, by_member
from seatrial.multicluster.hub.karmada import LEFT_OUT, LEFTOVERS, RECORD, WEIGHTS
from seatrial.multicluster.hub.karmada_hub import retention_key
from seatrial.multicluster.hub.member_state import FULL_FOR, MemberState
from seatrial.multicluster.hub.placement_spec import Placement, read_members
from seatrial.multicluster.hub.ports import FederationOptions, managers_of
from seatrial.multicluster.hub.records import MemberRecord, SharingRecord, read_note, with_note
from seatrial.multicluster.hub.shares import maxima, minima, split_range
from seatrial.multicluster.hub.specs import read_spec
from seatrial.multicluster.hub.targets import Targets, range_of
from seatrial.multicluster.hub.waiting_pods import WaitingPods
from seatrial.sim.ports import ClusterStore

RIVAL_SHOWN_FOR = 600 * SECOND
CAPACITY_RECHECK = 60 * SECOND
_LEFT_OUT = "none, as it had no replica to adopt; it joins when the placement or maxReplicas next changes"

Ranges = dict[str, tuple[int, int]]


class ShareWeights(NamedTuple):
    weights: dict[str, int]
    duplicated: bool
    descending: bool
    by_replicas: bool
    """The weights are only the binding's replicas at some moment."""


def layout_of(binding: Obj, hub: ClusterStore, earlier: dict[str, int]) -> ShareWeights:
    """`earlier` are weights that were taken from the binding's replicas before. They last while its members do."""
    spec, clusters = binding["spec"], clusters_of(binding)
    try:
        placement = read_spec(spec.get("placement"), Placement)
    except msgspec.ValidationError:
        placement = Placement()
    duplicated = placement.strategy == "Duplicated"
    weights = read_note(binding, WEIGHTS, dict[str, int])
    if not weights and (duplicated or placement.strategy == "StaticWeight"):
        static = placement.static_weights(read_members(hub, clusters))
        weights = static if static.keys() == clusters.keys() and not duplicated else dict.fromkeys(clusters, 1)
    by_replicas = not weights
    if not weights:
        weights = earlier if earlier.keys() == clusters.keys() else {name: max(1, n) for name, n in clusters.items()}
    return ShareWeights(weights, duplicated, ties_descend(spec.get("resource", EMPTY).get("uid", "")), by_replicas)


class SharingActor(HubActor):
    """What a reconcile needs of the controller."""

    options: FederationOptions
    member_hpas: dict[str, Targets]
    waiting_pods: dict[str, WaitingPods]


class SharingReconcile:
    def __init__(
        self,
        actor: SharingActor,
        ref: Ref,
        binding: Obj,
        record: SharingRecord,
        layout: ShareWeights,
        paused: Collection[str] = (),
    ) -> None:
        self._actor = actor
        self._ref = ref
        self._binding = binding
        self._record = record
        self._layout = layout
        self._now = now = actor.clock.now
        self._holders = clusters_of(binding)
        self._spec: Obj = {}
        """What is to change in the binding's spec."""
        self._members: dict[str, MemberState] = {}
        for name in sorted({*actor.members, *self._holders}):
            link, held = actor.members.get(name), record.members.get(name)
            member = MemberState(
                name, ref, link, actor.member_hpas.get(name), held or MemberRecord(), now, suspended=name in paused
            )
            if not member.reachable and member.record.replicas is None:
                replicas = replicas_of(member.workload) if member.workload else self._holders.get(name)
                member.record = replace(member.record, replicas=replicas)
            if name in self._holders or (held and link) or (member.reachable and member.is_managed):
                self._members[name] = member
        self._written_off = [name for name, member in self._members.items() if self._is_written_off(member)]
        self._rivals = {name: rival for name, rival in record.rivals.items() if now < rival[1] + RIVAL_SHOWN_FOR}

    @property
    def members(self) -> list[MemberState]:
        return list(self._members.values())

    def distribute(self, hpa: Obj, original: Original) -> Condition:
        """Lower first, note the raises on the hub, and only then make them."""
        actor, members = self._actor, self._members
        own = self._own_ranges(hpa)
        given = own if self._layout.duplicated else self._moved(hpa, own)
        for name, member in list(members.items()):
            if name not in self._holders and member.reachable and actor.attempt(name, member_hpas.remove, member):
                member.leave()
                if not member.occupied:
                    del members[name]
        reached = [members[name] for name in own if members[name].reachable]
        for member in reached:
            self._note_rival_of_share(member, original)
        if self._record.hpa != key_of(hpa) or not self._record.members:
            self._record = replace(self._record, hpa=key_of(hpa))
            self.save()
        raising = [member for member in reached if given[member.name][1] > member.record.most]
        for member in reached:
            if member not in raising:
                actor.attempt(
                    member.name, member_hpas.give, member, key_of(hpa), original, own[member.name], given[member.name]
                )
        if raising:
            self._grant(raising, given, range_of(hpa)[1])
            self.save()
        for member in raising:
            if most := member.record.most:
                allowed = (min(given[member.name][0], most), most)
                actor.attempt(member.name, member_hpas.give, member, key_of(hpa), original, own[member.name], allowed)
        return self._distributed(hpa, own, given)

    def collect(self) -> None:
        """Write the members' replicas to the hub's workload, and to the binding so that they are not divided anew."""
        if not self._actor.options.places_workloads:
            return  # Karmada would divide the total anew, and delete the workload where that leaves none.
        hub, template = self._actor.hub, self._actor.hub.get(*self._ref)
        counts = dict(self._holders)
        for name in counts:
            if (replicas := self._members[name].record.replicas) is not None:
                counts[name] = replicas
        if template is None or not counts:
            return
        # Under Duplicated the hub's figure is for each member, so a sum would multiply the workload.
        total = max(counts.values()) if self._layout.duplicated else sum(counts.values())
        undone = self._record.collected not in (None, replicas_of(template)) and replicas_of(template) != total
        if names := managers_of(template, "replicas", applying=not undone):
            self._note_rival(HUB, f"{', '.join(names)} writes spec.replicas of {self._ref}; leave that field out")
        if replicas_of(template) != total:
            self.save()
            hub.update(template, edited(template, "spec", replicas=total))
        self._record = replace(self._record, collected=total)
        self._spec = {"replicas": total or None, "clusters": as_clusters(counts)}

    def release(self, *, hand_back: bool) -> list[str]:
        """Take the shares back. Gives the members that this still waits for."""
        actor, waited_for = self._actor, []
        for name, member in self._members.items():
            if member.reachable:
                if not actor.attempt(name, member_hpas.hand_back if hand_back else member_hpas.remove, member):
                    waited_for.append(name)
            elif member.link and name not in self._written_off:
                waited_for.append(name)
        self.collect()
        if waited_for:
            self.save()
            return waited_for
        if not actor.options.places_workloads and not hand_back and actor.hub.get(*self._ref):
            actor.warnings.add(
                f"the members of {self._ref} keep their size; for Karmada to size them again, set its spec.replicas"
                f" and then delete OverridePolicy {retention_key(self._ref)}"
            )
        binding = without_annotations(edited(self._binding, "spec", **self._spec), RECORD)
        if self._written_off:
            binding = with_note(binding, LEFTOVERS, (self._record.hpa, self._written_off))
        actor.hub.update(self._binding, binding)
        return []

    def save(self) -> None:
        members = {name: member.record for name, member in self._members.items()}
        weights = self._layout.weights if self._layout.by_replicas else {}
        full = {name: member.fits for name, member in self._members.items() if member.fits is not None}
        full |= dict.fromkeys(self._written_off, 0)
        self._record = replace(self._record, members=members, rivals=self._rivals, weights=weights, full=full)
        binding = with_note(without_annotations(self._binding, LEFTOVERS), RECORD, self._record)
        if any(binding["spec"].get(name) != value for name, value in self._spec.items()):
            binding = edited(binding, "spec", **self._spec)
        if binding is not self._binding:
            self._binding = self._actor.hub.update(self._binding, binding)

    def conditions(self) -> list[Condition]:
        for _, since in self._rivals.values():
            self._actor.look_again(since + RIVAL_SHOWN_FOR)
        return [
            *hpa_status.scaling_conditions(self.members),
            hpa_status.reachability(self.members, self._written_off, self._actor.options.failover_after),
            hpa_status.sole_manager({name: text for name, (text, _) in self._rivals.items()}),
        ]

    def _is_written_off(self, member: MemberState) -> bool:
        wait, lost_at = self._actor.options.failover_after, member.record.lost_at
        if lost_at is None or wait is None or member.link is None:
            return False
        if self._now < lost_at + wait:
            self._actor.look_again(lost_at + wait)
            return False
        if not self._layout.duplicated:
            self._actor.warnings.add(
                f"{member.name} was unreachable for {format_duration(wait)}, so its share of {self._ref} went to the"
                " other members; the total may exceed maxReplicas until it is back"
            )
        return True

    def _own_ranges(self, hpa: Obj) -> Ranges:
        weights = {
            name: weight
            for name, weight in self._layout.weights.items()
            if name in self._holders and name not in self._written_off
        }
        if self._layout.duplicated:
            return dict.fromkeys(weights, range_of(hpa))
        return split_range(*range_of(hpa), weights, descending=self._layout.descending)

    def _moved(self, hpa: Obj, own: Ranges) -> Ranges:
        """The ranges once headroom has gone to where it is needed."""
        members = {name: self._members[name] for name in own}
        for name, member in members.items():
            if member.reachable:
                member.note_capacity(self._actor.waiting_pods[name], self._actor.estimators[name])
                if member.full_at is not None:
                    self._actor.look_again(max(member.full_at + FULL_FOR, self._now + CAPACITY_RECHECK))
                if member.borrows_from is not None:
                    self._actor.look_again(member.borrows_from)
        least = {name: each[0] for name, each in own.items()}
        settled = {name: member.settled_at(least[name]) for name, member in members.items()}
        if any(settled[name] < least[name] for name in own):
            least = minima(least, settled)
        # A member that has left the placement but cannot be told so still has its share.
        absent = [member for name, member in self._members.items() if name not in own and name not in self._written_off]
        total = range_of(hpa)[1] - sum(member.record.most for member in absent if not member.reachable)
        claims = {name: member.claim(own[name][1], least[name]) for name, member in members.items()}
        # A share that is only set aside, for a member that has not been reached yet, displaces no running replica.
        for name, claim in claims.items():
            if claim.fixed and not members[name].record.most:
                claim.keeps = max(1, claim.keeps - max(0, sum(each.keeps for each in claims.values()) - total))
        most = maxima(total, claims)
        return {name: (min(least[name], most[name]), most[name]) for name in own}

    def _grant(self, raising: list[MemberState], given: Ranges, total: int) -> None:
        counted = [member for name, member in self._members.items() if name not in self._written_off]
        unseen = [
            member.name for member in counted if not member.reachable and not member.occupied and member.name in given
        ]
        free = total - sum(member.occupied for member in counted) - sum(given[name][1] for name in unseen)
        for member in raising:
            most = given[member.name][1]
            if not self._layout.duplicated:
                most = min(most, member.occupied + max(0, free))
                if member.hpa is None and most < min(given[member.name][1], member.record.replicas or 0):
                    continue  # No HPA yet is better than one that would stop replicas which are to stay.
                free -= max(0, most - member.occupied)
            if most > member.record.most:
                member.record = replace(member.record, most=most, grant=member.record.grant + 1)
        for member in counted:
            if (time := member.drained_by) is not None:
                self._actor.look_again(time)

    def _distributed(self, hpa: Obj, own: Ranges, given: Ranges) -> Condition:
        if self._actor.faults:
            return Condition("Distributed", False, "WriteFailed", by_member(self._actor.faults))
        if not self._layout.duplicated and (excess := self._excess(hpa)):
            self._actor.warnings.add(f"HPA {key_of(hpa)} was lowered further than its members could follow: {excess}")
            return Condition("Distributed", False, "MaxReplicasExceeded", excess)
        applied = condition_of(self._binding, "FullyApplied")
        if applied and applied.get("status") == "False" and all(member.reachable for member in self.members):
            return Condition("Distributed", False, "WorkloadNotApplied", applied.get("message", ""))
        texts = dict.fromkeys(read_note(self._binding, LEFT_OUT, list[str]) or (), _LEFT_OUT)
        for name in own:
            member = self._members[name]
            text = (
                "{} to {}".format(*member.share.given)
                if member.share
                else f"up to {member.record.most or own[name][1]}"
            )
            if member.suspended:
                text += f", and {SUSPENDED}"
            elif member.fits is not None:
                text += f", as it has room for only {member.fits}"
            elif member.reachable and member.most < given[name][1]:
                text += f", and {given[name][1]} once others have come down"
            texts[name] = text
        reason = "RangeDuplicated" if self._layout.duplicated else "RangeSplit" if given == own else "HeadroomMoved"
        return Condition("Distributed", True, reason, by_member(texts))

    def _excess(self, hpa: Obj) -> str:
        """Only members that cannot be told to come down keep the maxima above the hub's."""
        counted = [member for name, member in self._members.items() if name not in self._written_off]
        total, most = sum(member.record.most for member in counted), range_of(hpa)[1]
        away = {member.name: member.record.most for member in counted if not member.reachable and member.record.most}
        if total <= most or not away:
            return ""
        texts = {name: f"it keeps a maximum of {held} until it can be reached" for name, held in away.items()}
        return f"the members' maxima sum to {total}, above maxReplicas {most}; {by_member(texts)}"

    def _note_rival_of_share(self, member: MemberState, original: Original) -> None:
        if member.hpa and member.share:
            undone = range_of(member.hpa) != member.share.given
            fields = ["minReplicas", "maxReplicas"]
            if original.was_sent(member.hpa) and not original.is_current(member.name, member.hpa):
                undone, fields = True, [*fields, *original.spec]
            if names := managers_of(member.hpa, *fields, applying=not undone):
                self._note_rival(
                    member.name, f"{', '.join(names)} writes HPA {key_of(member.hpa)}; take it out of there"
                )

    def _note_rival(self, cluster: str, text: str) -> None:
        earlier = self._rivals.get(cluster)
        if earlier is None or earlier[0] != text or self._now >= earlier[1] + RIVAL_SHOWN_FOR // 2:
            self._rivals[cluster] = (text, self._now)
