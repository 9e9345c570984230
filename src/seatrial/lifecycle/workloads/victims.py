"""Which pods go first when a workload has too many."""

from collections.abc import Mapping
from heapq import nsmallest

from seatrial.kube.objects import EMPTY, Obj, annotations_of
from seatrial.kube.pods import node_of, phase_of
from seatrial.kube.times import parse_time
from seatrial.lifecycle.workloads.brood import Brood

_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
_PHASES = {"Pending": 0, "Unknown": 1, "Running": 2}


def job_victims(brood: Brood, count: int) -> list[str]:
    """Those that have got least far."""

    def rank(key: str) -> tuple[object, ...]:
        pod = brood.active[key]
        return *_progress(brood, key), -brood.ready.get(key, 0), -_restarts(pod), -_created(pod)

    return nsmallest(count, reversed(brood.active), key=rank)


def replica_victims(brood: Brood, count: int, crowds: Mapping[str, int], now: int) -> list[str]:
    """`crowds` has the number of related pods on each node.

    Ages count by their power of two. Upstream settles what is then level by uid, in effect at random; here the pod
    that was made last goes first.
    """

    def rank(key: str) -> tuple[object, ...]:
        pod = brood.active[key]
        ready_for = max(now - brood.ready.get(key, now), 0).bit_length()
        age = max(now - _created(pod), 0).bit_length()
        return *_progress(brood, key), _cost(pod), -crowds.get(node_of(pod), 0), ready_for, -_restarts(pod), age

    return list(brood.active) if count >= len(brood.active) else nsmallest(count, reversed(brood.active), key=rank)


def _progress(brood: Brood, key: str) -> tuple[bool, int, bool]:
    pod = brood.active[key]
    return "nodeName" in pod["spec"], _PHASES[phase_of(pod)], key in brood.ready


def _created(pod: Obj) -> int:
    return parse_time(pod["metadata"]["creationTimestamp"])


def _restarts(pod: Obj) -> int:
    states = pod.get("status", EMPTY).get("containerStatuses")
    return max(state.get("restartCount", 0) for state in states) if states else 0


def _cost(pod: Obj) -> int:
    text = annotations_of(pod).get(_DELETION_COST, "")
    return int(text) if text.removeprefix("-").isdecimal() and len(text) < 12 else 0
