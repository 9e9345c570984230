"""Which pods go first when a workload has too many. Mirrors pkg/controller/controller_utils.go."""

from collections.abc import Sequence
from dataclasses import dataclass
from heapq import heappop, heappush, nsmallest

from seatrial.controllers.workloads.owned_pods import OwnedPods
from seatrial.kube.objects import EMPTY, Obj, annotations_of
from seatrial.kube.pods import node_of, phase_of
from seatrial.kube.times import parse_time

_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
_PHASES = {"Pending": 0, "Unknown": 1, "Running": 2}

_Rank = tuple[int, ...]


@dataclass(slots=True)
class _RankedPod:
    owned: OwnedPods
    number: int
    node: str = ""
    rank: _Rank | None = None
    """As it is in the heap, where any other rank of this pod is out of date."""


def job_victims(owned: OwnedPods, count: int) -> list[str]:
    """Those that have got least far."""

    def rank(key: str) -> _Rank:
        pod = owned.active[key]
        return *_progress(owned, key), -owned.ready.get(key, 0), -_restarts(pod), -_created(pod)

    return nsmallest(count, reversed(owned.active), key=rank)


class ScaleDownOrder:
    """Keeps the pods of related ReplicaSets in order, so that a long rollout need not rank them all at each step.

    Ages count by their power of two. Upstream settles what is then level by uid, in effect at random; here the pod
    that was made last goes first.

    Time and the leaving of neighbours only move a pod back, so those are found out when it comes to the front.
    """

    def __init__(self, owned_pods: Sequence[OwnedPods], *, spreads: bool) -> None:
        """With `spreads`, pods on nodes with more of these workloads' pods go sooner."""
        self.owned_pods = owned_pods
        self._spreads = spreads
        self._entries: dict[str, _RankedPod] = {}
        self._crowds: dict[str, dict[str, None]] = {}
        self._heaps: dict[OwnedPods, list[tuple[_Rank, str]]] = {owned: [] for owned in owned_pods}
        self._changed: dict[str, None] = {}
        self._grown: dict[str, None] = {}
        """Nodes that have gained pods."""
        self._count = 0
        for owned in owned_pods:
            for key in owned.active:
                self.note(owned, key)

    def note(self, owned: OwnedPods, key: str) -> None:
        pod, entry = owned.active.get(key), self._entries.get(key)
        if pod is None:
            self._changed.pop(key, None)
            if self._entries.pop(key, None) and entry and entry.node:
                del self._crowds[entry.node][key]
            return
        if entry is None:
            self._count += 1
            entry = self._entries[key] = _RankedPod(owned, self._count)
        if self._spreads and not entry.node and (node := node_of(pod)):
            entry.node = node
            self._crowds.setdefault(node, {})[key] = self._grown[node] = None
        self._changed[key] = None

    def victims(self, owned: OwnedPods, count: int, now: int) -> list[str]:
        while self._grown:
            self._changed |= self._crowds[self._grown.popitem()[0]]
        while self._changed:
            self._rerank(self._changed.popitem()[0], now)
        chosen: list[str] = []
        while len(chosen) < count:
            rank, key = heappop(self._heaps[owned])
            entry = self._entries.get(key)
            if entry and entry.rank == rank and not self._rerank(key, now):
                chosen.append(key)
                entry.rank = self._changed[key] = None  # It is ranked again if its deletion fails.
        return chosen

    def _rerank(self, key: str, now: int) -> bool:
        """Whether the pod has moved."""
        entry = self._entries[key]
        owned, pod = entry.owned, entry.owned.active[key]
        ready_for = max(now - owned.ready.get(key, now), 0).bit_length()
        age = max(now - _created(pod), 0).bit_length()
        crowd = len(self._crowds.get(entry.node, ()))
        rank = *_progress(owned, key), _cost(pod), -crowd, ready_for, -_restarts(pod), age, -entry.number
        if rank == entry.rank:
            return False
        entry.rank = rank
        heappush(self._heaps[owned], (rank, key))
        return True


def _progress(owned: OwnedPods, key: str) -> tuple[bool, int, bool]:
    pod = owned.active[key]
    return "nodeName" in pod["spec"], _PHASES[phase_of(pod)], key in owned.ready


def _created(pod: Obj) -> int:
    return parse_time(pod["metadata"]["creationTimestamp"])


def _restarts(pod: Obj) -> int:
    states = pod.get("status", EMPTY).get("containerStatuses")
    return max(state.get("restartCount", 0) for state in states) if states else 0


def _cost(pod: Obj) -> int:
    text = annotations_of(pod).get(_DELETION_COST, "")
    return int(text) if text.removeprefix("-").isdecimal() and len(text) < 12 else 0
