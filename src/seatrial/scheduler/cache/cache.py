"""The scheduler's picture of the cluster: what every plugin reads."""

from collections.abc import Callable

from seatrial.cluster.ports import Clock, Cluster
from seatrial.kube.objects import Obj
from seatrial.notices import Notices
from seatrial.scheduler.cache.nodes import NodeArrays
from seatrial.scheduler.cache.plugin_requests import PluginRequests
from seatrial.scheduler.cache.pod_counts import PodCountIndex, TermsInUse
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo
from seatrial.scheduler.cache.pod_matrix import PodMatrix
from seatrial.scheduler.cache.queries import Query
from seatrial.scheduler.cache.watches import Watches


class Cache:
    def __init__(self, cluster: Cluster, clock: Clock, notices: Notices, seed: int) -> None:
        self.cluster = cluster
        self.clock = clock
        self.began = clock.now
        self.plugin_requests = PluginRequests()
        self.notices = notices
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
        self._count(pod, -1)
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
        """The numbers of the residents' shapes that match."""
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
