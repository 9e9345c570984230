"""What a hub asks for and its members lack, beside what each member lacks of its own."""

from collections.abc import Mapping

from seatrial.kube.kinds import HPA, SCALABLE
from seatrial.kube.objects import EMPTY, Obj, condition_of, controller_of, is_terminating
from seatrial.multicluster.hub.bindings import Ref, binding_of, clusters_of, replicas_of
from seatrial.multicluster.hub.karmada import RECORD, UNSUPPORTED_POLICY
from seatrial.multicluster.hub.records import SharingRecord, read_note
from seatrial.multicluster.hub.targets import target_of
from seatrial.results.survey import Shortfall
from seatrial.run.plan import HUB
from seatrial.sim.ports import ClusterStore


def undelivered(hub: ClusterStore, members: Mapping[str, ClusterStore], *, is_idle: bool) -> list[Shortfall]:
    """The hub's workloads of which the members were given too few replicas. `is_idle`: it or its controller is down."""
    autoscaled = {target_of(hpa) for member in members.values() for hpa in member.all(HPA).values()}
    shortfalls = []
    for kind in SCALABLE:
        for key, template in hub.all(kind).items():
            if controller_of(template) or is_terminating(template):
                continue
            ref, binding = Ref(kind, key), binding_of(hub, Ref(kind, key))
            given = sum(replicas_of(copy) for member in members.values() if (copy := member.get(*ref)))
            wanted = max(replicas_of(template), sum(clusters_of(binding).values()) if binding else 0)
            reason = "the hub or its controller is down" if is_idle else _fault(binding)
            if reason and given < wanted and not (given and ref in autoscaled):
                shortfalls.append(Shortfall(str(ref), wanted, given, reason, wanted - given, HUB))
    return shortfalls


def moved_from(hub: ClusterStore, name: str) -> set[str]:
    """The hub's workloads that it no longer counts on this member for, though it cannot tell it so."""
    moved = set()
    for kind in SCALABLE:
        for key in hub.all(kind):
            if binding := binding_of(hub, Ref(kind, key)):
                record = read_note(binding, RECORD, SharingRecord)
                if record.full.get(name) == 0 if record else name not in clusters_of(binding):
                    moved.add(str(Ref(kind, key)))
    return moved


def _fault(binding: Obj | None) -> str:
    if binding is None:
        return "no PropagationPolicy selects it, so it reaches no member"
    conditions = (condition_of(binding, kind) or EMPTY for kind in ("Scheduled", "FullyApplied"))
    fault = next((each for each in conditions if each.get("status") == "False"), EMPTY)
    # Karmada might well place it, so that is an unknown and no shortfall.
    return "" if fault.get("reason") == UNSUPPORTED_POLICY else str(fault.get("message", ""))
