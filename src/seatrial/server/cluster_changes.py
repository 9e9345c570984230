"""What the server notes of one cluster as it runs: each change to a streamed kind, and the scheduler's attempts."""

import zlib
from functools import partial
from typing import Any, NamedTuple

import msgspec

from seatrial.analysis.decisions import Entry, describe, trace
from seatrial.kube.objects import Obj
from seatrial.run.cluster import SimulatedCluster
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.framework.runtime import ScheduleResult

MAX_ATTEMPTS_PER_POD = 10
MAX_KEPT_BYTES = 32 << 20
ALLOWANCE = 100_000
"""How many nodes' verdicts may be traced in one go. Tracing a node costs far more than deciding on it."""
ALLOWANCE_PER_SECOND = 10_000
"""What a running clock adds to that."""
_COST_OF_AN_ATTEMPT = 25
STREAMED = ("Namespace", "PriorityClass", "StorageClass", "PersistentVolumeClaim", "Node", "PersistentVolume", "Pod")
MAX_BACKLOG = 20_000
"""Changes that are kept one by one. A reader that is further behind gets each object's latest version."""


class AttemptResult(NamedTuple):
    time: int
    message: str | None
    packed: bytes

    def unpacked(self) -> Entry:
        """`steps` as `decisions.trace` gives them, `answer` as `decisions.describe` does, and `trigger`."""
        entry: Entry = msgspec.msgpack.decode(zlib.decompress(self.packed))
        return entry


def packed(time: int, steps: Entry, answer: Entry, trigger: str) -> AttemptResult:
    text = msgspec.msgpack.encode({"steps": steps, "answer": answer, "trigger": trigger})
    return AttemptResult(time, answer["message"], zlib.compress(text, 1))


class LatestAttempts:
    """The scheduler's latest attempts at each pod, kept as far as that is cheap."""

    def __init__(self, cluster: SimulatedCluster) -> None:
        self.by_pod: dict[str, tuple[AttemptResult, ...]] = {}
        """The latest last. Empty for a pod that was tried, but whose attempts were not kept."""
        self.allowance: float = ALLOWANCE
        self._only: str | None = None
        self._cluster = cluster
        self._sizes: dict[str, int] = {}
        self._size = 0
        cluster.scheduler.subscribe(self._on_attempt)
        cluster.store.watch("Pod", self._on_pod)

    def trace_only(self, key: str) -> None:
        """Trace this one pod from now on, whatever that costs."""
        self._only = key

    def allow(self, nodes: float) -> None:
        self.allowance = min(ALLOWANCE, self.allowance + nodes)

    def affords(self, key: str, nodes: int) -> bool:
        """Pays for tracing an attempt, or else notes that the pod's attempts are not kept."""
        if self._only is not None:
            return key == self._only
        if self.allowance <= 0:
            self._drop(key)
            self.by_pod[key] = ()
            return False
        self.allowance -= nodes + _COST_OF_AN_ATTEMPT
        return True

    def keep(self, key: str, attempt: AttemptResult) -> None:
        earlier = self._drop(key)
        if earlier and earlier[-1].message and earlier[-1].message == attempt.message:
            earlier = earlier[:-1]
        kept = self.by_pod[key] = (*earlier, attempt)[-MAX_ATTEMPTS_PER_POD:]
        self._sizes[key] = sum(len(each.packed) for each in kept)
        self._size += self._sizes[key]
        while self._size > MAX_KEPT_BYTES:
            oldest = next(iter(self._sizes))
            self._drop(oldest)
            self.by_pod[oldest] = ()

    def _drop(self, key: str) -> tuple[AttemptResult, ...]:
        self._size -= self._sizes.pop(key, 0)
        return self.by_pod.pop(key, ())

    def _on_attempt(self, pod: PodInfo, decision: ScheduleResult, trigger: str) -> None:
        if self.affords(pod.key, len(decision.looked_at)):
            nodes = self._cluster.scheduler.cache.nodes
            steps, answer = trace(decision, nodes), describe(decision, nodes)
            self.keep(pod.key, packed(self._cluster.clock.now, steps, answer, trigger))

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None:
            self._drop(key)


class StreamedWrite(NamedTuple):
    kind: str
    key: str
    obj: Obj | None
    attempts: tuple[AttemptResult, ...] | None


class ClusterChanges:
    def __init__(self, cluster: SimulatedCluster) -> None:
        self.cluster = cluster
        self.attempts = LatestAttempts(cluster)
        self.count = 0
        self._writes: list[StreamedWrite] | None = None
        cluster.observer.replicas.follow_unscaled()
        for kind in STREAMED:
            cluster.store.watch(kind, partial(self.note, kind))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_writes": None}

    def take(self) -> list[StreamedWrite] | None:
        """The writes since the last call, or None if they are not all known."""
        writes, self._writes = self._writes, []
        return writes

    def note(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        self.count += 1
        if self._writes is not None:
            self._writes.append(StreamedWrite(kind, key, new, self.attempts_at(kind, key)))
            if len(self._writes) > MAX_BACKLOG:
                self._writes = None

    def attempts_at(self, kind: str, key: str) -> tuple[AttemptResult, ...] | None:
        return self.attempts.by_pod.get(key) if kind == "Pod" else None
