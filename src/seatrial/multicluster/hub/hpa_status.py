"""The status of a hub HPA, from those of its members."""

from collections.abc import Iterator, Sequence

from seatrial.kube.objects import EMPTY, Obj, condition_of
from seatrial.kube.times import format_duration, format_time
from seatrial.multicluster.hub.hub_actor import Condition, by_member
from seatrial.multicluster.hub.member_metrics import mean_metrics
from seatrial.multicluster.hub.member_state import MemberState

_WELL = {
    "AbleToScale": Condition("AbleToScale", True, "ReadyForNewScale", "every member's HPA is able to scale"),
    "ScalingActive": Condition("ScalingActive", True, "ValidMetricFound", "every member's HPA has its metrics"),
    "ScalingLimited": Condition("ScalingLimited", False, "DesiredWithinRange", "no member is held at a limit"),
}
_ALL_REACHABLE = Condition("MembersReachable", True, "AllReachable", "every member can be reached")
_UNCONTESTED = Condition("SoleManager", True, "NoOtherManager", "nothing else writes the replicas or the shares")


def figures(members: Sequence[MemberState]) -> Obj:
    """Replicas are counted from the workloads, so that an HPA whose metrics fail never counts as zero."""
    replicas = sum([member.record.replicas or 0 for member in members])
    reporting = [
        (member.hpa, member.record.replicas or 0) for member in members if member.hpa and "status" in member.hpa
    ]
    status: Obj = {"currentReplicas": replicas, "desiredReplicas": replicas} if replicas else {"desiredReplicas": 0}
    if metrics := mean_metrics([(hpa, hpa["status"].get("currentReplicas") or pods) for hpa, pods in reporting]):
        status["currentMetrics"] = metrics
    if scaled := max([hpa["status"].get("lastScaleTime") or "" for hpa, _ in reporting], default=""):
        status["lastScaleTime"] = scaled
    return status


def scaling_conditions(members: Sequence[MemberState]) -> Iterator[Condition]:
    """Each of the HPA's own conditions is as bad as in the worst member, and names the members where it is so."""
    for kind, well in _WELL.items():
        found = {
            member.name: each
            for member in members
            if member.reachable and (each := condition_of(member.hpa or EMPTY, kind))
        }
        unwell = {name: each for name, each in found.items() if each.get("status") == str(not well.holds)}
        if unwell:
            reasons = [each.get("reason", "") for each in unwell.values()]
            reason = "TooManyReplicas" if "TooManyReplicas" in reasons else reasons[0]
            texts = {name: each.get("message") or each.get("reason", "") for name, each in unwell.items()}
            yield Condition(kind, not well.holds, reason, by_member(texts))
        elif found:
            yield well


def reachability(members: Sequence[MemberState], written_off: Sequence[str], failover_after: int | None) -> Condition:
    texts = {}
    for member in members:
        if member.record.lost_at is not None:
            text = "not among this controller's members"
            if member.link:
                text = f"unreachable since {format_time(member.record.lost_at)}"
            if member.name in written_off:
                texts[member.name] = (
                    f"{text}; after {format_duration(failover_after or 0)} its share went to the others, so the total"
                    f" may exceed maxReplicas by {member.record.most}"
                )
            else:
                texts[member.name] = f"{text}; it keeps its share, and counts with its last known replicas"
    if not texts:
        return _ALL_REACHABLE
    return Condition("MembersReachable", False, "FailedOver" if written_off else "MemberUnreachable", by_member(texts))


def sole_manager(rivals: dict[str, str]) -> Condition:
    return Condition("SoleManager", False, "OtherManager", by_member(rivals)) if rivals else _UNCONTESTED
