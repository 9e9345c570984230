"""Follows one pod's history, and notes when each other pod last had a part in one."""

from seatrial.analysis.explain.pod_history import PodHistory, PodHistoryListener, source_key
from seatrial.kube.objects import Obj, key_of
from seatrial.kube.pods import node_of
from seatrial.run.cluster import SimulatedCluster
from seatrial.scheduler.cache.pod_info import NOWHERE


class PodActivityIndex(PodHistoryListener):
    """A stretch of the run in which a pod neither came, waited nor was bound adds nothing to its history."""

    def __init__(self, cluster: SimulatedCluster, wanted: str) -> None:
        self._last_active: dict[str, int] = {}
        self._source_keys: dict[str, str] = {}
        """Of the pods that have another key in the cluster."""
        self._unbound_in_source: set[int] = set()
        super().__init__(cluster, wanted)

    def turn_to(self, wanted: str, histories: dict[int, PodHistory]) -> None:
        self.wanted, self.histories = wanted, histories

    def last_active(self) -> dict[str, int]:
        """By each name that a pod can be asked for."""
        waiting = (source_key(key, pod.obj) for key, pod in self._scheduler.pods.items() if pod.row == NOWHERE)
        active = self._last_active | dict.fromkeys(waiting, self._clock.now)
        return active | {key: max(active[name], active.get(key, 0)) for key, name in self._source_keys.items()}

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if old is None or not node_of(old):
            name = source_key(key, new or old or {})
            self._last_active[name] = self._clock.now
            if name != key:
                self._source_keys[key] = name
        super()._on_pod(key, old, new)

    def _on_recorded(self, arrival: int, recorded: Obj) -> None:
        if not node_of(recorded) or arrival in self._unbound_in_source:
            self._last_active[source_key(key_of(recorded), recorded)] = self._clock.now
            (self._unbound_in_source.discard if node_of(recorded) else self._unbound_in_source.add)(arrival)
        super()._on_recorded(arrival, recorded)
