"""The arithmetic of a Deployment: how many replicas each of its ReplicaSets should have next.

Mirrors pkg/controller/deployment/rolling.go and pkg/controller/deployment/util/deployment_util.go.
"""

from dataclasses import dataclass

from seatrial.kube.objects import Obj
from seatrial.kube.workloads import scaled


@dataclass(slots=True, eq=False)
class ReplicaSetCounts:
    """One ReplicaSet. Lists of them are ordered from the oldest to the newest."""

    obj: Obj
    replicas: int
    available: int
    most_when_scaled: int
    """The Deployment's replicas plus its surge, when this set was last scaled. 0 if that is not known."""


def bounds(spec: Obj) -> tuple[int, int]:
    """How many pods there may be above the replicas, and how many of the replicas may be unavailable."""
    if spec["strategy"]["type"] == "Recreate":
        return 0, 0
    rolling, replicas = spec["strategy"]["rollingUpdate"], spec["replicas"]
    surge = scaled(rolling["maxSurge"], replicas, round_up=True)
    unavailable = scaled(rolling["maxUnavailable"], replicas, round_up=False)
    return surge, min(unavailable if surge or unavailable else 1, replicas)


def grown(spec: Obj, replicas: int, total: int) -> int:
    """The next size of the new set, which now has `replicas` of the `total`."""
    if spec["strategy"]["type"] == "Recreate" or replicas >= spec["replicas"]:
        return int(spec["replicas"])
    return int(min(replicas + max(spec["replicas"] + bounds(spec)[0] - total, 0), spec["replicas"]))


def shrunk(spec: Obj, new: ReplicaSetCounts, old: list[ReplicaSetCounts]) -> dict[ReplicaSetCounts, int]:
    """The next sizes of the old sets in a rolling update. Their unavailable pods go first."""
    sizes = {each: each.replicas for each in old if each.replicas}
    least_available = spec["replicas"] - bounds(spec)[1]
    allowed = sum(sizes.values()) + new.available - least_available
    if allowed <= 0:
        return {}
    for each in sizes:
        step = min(allowed, max(each.replicas - each.available, 0))
        sizes[each] -= step
        allowed -= step
    spare = max(new.available + sum(each.available for each in sizes) - least_available, 0)
    for each in sizes:
        step = min(spare, sizes[each])
        sizes[each] -= step
        spare -= step
    return sizes


def in_proportion(spec: Obj, active: list[ReplicaSetCounts], pods: int) -> dict[ReplicaSetCounts, int]:
    """The sizes of the sets after the Deployment has been scaled in mid-rollout. It has that many pods."""
    most = spec["replicas"] + bounds(spec)[0] if spec["replicas"] else 0
    change = left = most - sum(each.replicas for each in active)
    sizes = {}
    for each in sorted(reversed(active) if change > 0 else active, key=lambda each: -each.replicas):
        before = each.most_when_scaled or pods
        share = (2 * each.replicas * most + before) // (2 * before) - each.replicas if before else 0
        step = (min(share, left) if change > 0 else max(share, left)) if left else 0
        sizes[each] = each.replicas + step
        left -= step
    largest = next(iter(sizes))
    sizes[largest] = max(sizes[largest] + left, 0)
    return sizes
