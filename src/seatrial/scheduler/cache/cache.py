"""The cluster as every plugin reads it. Mirrors pkg/scheduler/backend/cache/cache.go."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Protocol

from seatrial.base.warnings import Warnings
from seatrial.kube.kinds import apply_rank
from seatrial.kube.objects import Obj
from seatrial.scheduler.cache.nodes import NodeArrays
from seatrial.scheduler.cache.plugin_requests import PluginRequests
from seatrial.scheduler.cache.pod_counts import PodCountIndex, TermsInUse
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo
from seatrial.scheduler.cache.pod_matrix import PodMatrix
from seatrial.scheduler.cache.queries import Query
from seatrial.sim.ports import Clock, ClusterStore, Watcher


class ObjectSource(Protocol):
    """Where plugins read and write objects: the store, or a snapshot while one is open."""

    def get(self, kind: str, key: str) -> Obj | None: ...
    def all(self, kind: str) -> Mapping[str, Obj]: ...
    def update(self, old: Obj, new: Obj) -> Obj: ...


class Watches:
    """The plugins' watchers. Unlike the store's own, they can be replaced, and are told of a snapshot's changes."""

    def __init__(self, cluster: ClusterStore) -> None:
        self._cluster = cluster
        self._watchers: dict[str, list[Watcher]] = {}
        self.of_snapshots: dict[str, list[Watcher]] = {}

    def add(self, kind: str, watcher: Watcher, *, in_snapshots: bool = True) -> None:
        """A watcher that only decides when, or in which order, pods are tried must not run `in_snapshots`."""
        if kind not in self._watchers:
            self._watchers[kind] = []
            self._cluster.watch(kind, partial(self._tell, kind))
        self._watchers[kind].append(watcher)
        if in_snapshots:
            self.of_snapshots.setdefault(kind, []).append(watcher)

    def clear(self) -> None:
        self._watchers, self.of_snapshots = {kind: [] for kind in self._watchers}, {}

    def catch_up(self) -> None:
        """Tell new watchers of the objects that were there before them."""
        for kind in sorted(self._watchers, key=apply_rank):
            for key, obj in self._cluster.all(kind).items():
                self._tell(kind, key, None, obj)

    def _tell(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        for watcher in self._watchers[kind]:
            watcher(key, old, new)


class Cache:
    def __init__(self, cluster: ClusterStore, clock: Clock, warnings: Warnings, seed: int) -> None:
        self.cluster: ObjectSource = cluster
        """Plugins must read this attribute each time, since a snapshot takes its place."""
        self.undo: list[Callable[[], object]] | None = None
        """While a snapshot is open, its log. Reverting tells plugins of the opposite changes; a plugin with state that
        those do not restore adds a step here, which runs after them."""
        self.clock = clock
        self.began = clock.now
        self.plugin_requests = PluginRequests()
        self.warnings = warnings
        self.seed = seed
        self.earlier_arrivals: list[int] = []
        """The numbers that its first pods had in the simulation from which they were exported."""
        self.arrivals_skipped = 0
        self.watches = Watches(cluster)
        self.nodes = NodeArrays()
        self.pod_counts = PodCountIndex(self.nodes)
        self.terms = TermsInUse()
        self.assigned_pods = PodMatrix()
        """Bound pods that have not finished, and those that wait on their node for a permit."""
        self.nominated_pods = PodMatrix()
        """Pods that wait for their victims to leave a node."""
        self.volume_listeners: list[Callable[[PodInfo, int], None]] = []
        """Told of each pod with volumes that comes to its row (1) or leaves it (-1)."""
        self.pod_listeners: list[Callable[[PodInfo, int], None]] = []
        """The same for every pod."""

    def draw_number(self, arrival: int) -> int:
        """What seeds a pod's draws, so that ties fall after an export as they would have without it."""
        earlier = self.earlier_arrivals
        return earlier[arrival] if arrival < len(earlier) else arrival + self.arrivals_skipped

    def forget_plugins(self) -> None:
        self.watches.clear()
        self.volume_listeners, self.pod_listeners = [], []

    def catch_up(self) -> None:
        """Tell new plugins of all that was there before them."""
        self.watches.catch_up()
        for pods in self.assigned_pods.on_row.values():
            for pod in pods.values():
                for listener in (*(self.volume_listeners if pod.signature.volumes else ()), *self.pod_listeners):
                    listener(pod, 1)

    def open_snapshot(self, snapshot: ObjectSource, undo: list[Callable[[], object]]) -> None:
        assert self.undo is None, "a snapshot is open already; fork that one"
        self.cluster, self.undo, self.plugin_requests.asking = snapshot, undo, True

    def close_snapshot(self, cluster: ObjectSource) -> None:
        self.cluster, self.undo, self.plugin_requests.asking = cluster, None, False

    def set_node(self, name: str, node: Obj | None) -> bool:
        """False if nothing that a filter reads has changed."""
        row = self._row_for(name)
        changed = self.nodes.set(row, node)
        self._release_if_unused(row)
        return changed

    def place(self, pod: PodInfo, node: str) -> None:
        pod.row = self._row_for(node)
        self.assigned_pods.add(pod.row, pod)
        self._count(pod, 1)

    def unplace(self, pod: PodInfo) -> None:
        try:
            self._count(pod, -1)
        finally:  # A snapshot outlives the failure of a Python plugin that is told of it.
            self.assigned_pods.remove(pod.row, pod)
            self._release_if_unused(pod.row)
            pod.row = NOWHERE

    def nominate(self, pod: PodInfo, node: str) -> None:
        pod.nominated_row = self._row_for(node)
        self.nominated_pods.add(pod.nominated_row, pod)
        self.terms.add(pod.signature, 1)

    def withdraw_nomination(self, pod: PodInfo) -> None:
        self.terms.add(pod.signature, -1)
        self.nominated_pods.remove(pod.nominated_row, pod)
        self._release_if_unused(pod.nominated_row)
        pod.nominated_row = NOWHERE

    def assigned_signatures(self, query: Query) -> set[int]:
        """The numbers of the assigned pods' signatures that match."""
        return self.pod_counts.matching(query).signature_numbers

    def nominated_signatures(self, query: Query) -> set[int]:
        signatures = {pod.signature for pods in self.nominated_pods.on_row.values() for pod in pods.values()}
        return {signature.number for signature in signatures if query.matches(signature)}

    def _count(self, pod: PodInfo, sign: int) -> None:
        self.nodes.occupy(pod.row, pod.requests, pod.nominal, sign)
        self.pod_counts.add(pod.signature, pod.row, sign)
        if pod.signature.pod_terms:
            self.terms.add(pod.signature, sign)
        if pod.signature.volumes:
            for listener in self.volume_listeners:
                listener(pod, sign)
        if self.pod_listeners:
            for listener in self.pod_listeners:
                listener(pod, sign)

    def _row_for(self, name: str) -> int:
        row = self.nodes.rows.get(name)
        if row is None:
            row = self.nodes.row_for(name)
            self.pod_counts.follow_growth()
        return row

    def _release_if_unused(self, row: int) -> None:
        if (
            self.nodes.objects[row] is None
            and row not in self.assigned_pods.on_row
            and row not in self.nominated_pods.on_row
        ):
            self.nodes.release(row)
