"""What the server notes of one cluster as it runs: each change to a streamed kind, and the scheduler's attempts."""

from functools import partial
from typing import Any, NamedTuple

from seatrial.kube.objects import Obj
from seatrial.run.cluster import SimulatedCluster
from seatrial.server.attempts import AttemptResult, LatestAttempts

STREAMED = ("Namespace", "PriorityClass", "StorageClass", "PersistentVolumeClaim", "Node", "PersistentVolume", "Pod")
MAX_BACKLOG = 20_000
"""Changes that are kept one by one. A reader that is further behind gets each object's latest version."""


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
