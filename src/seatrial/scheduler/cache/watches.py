"""The plugins' watchers, which, unlike a cluster's own, can be replaced while it runs."""

from functools import partial

from seatrial.cluster.ports import Cluster, Watcher
from seatrial.kube.kinds import apply_rank
from seatrial.kube.objects import Obj


class Watches:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._watchers: dict[str, list[Watcher]] = {}

    def add(self, kind: str, watcher: Watcher) -> None:
        if kind not in self._watchers:
            self._watchers[kind] = []
            self._cluster.watch(kind, partial(self._tell, kind))
        self._watchers[kind].append(watcher)

    def clear(self) -> None:
        self._watchers = {kind: [] for kind in self._watchers}

    def catch_up(self) -> None:
        """Tell new watchers of the objects that were there before them."""
        for kind in sorted(self._watchers, key=apply_rank):
            for key, obj in self._cluster.all(kind).items():
                self._tell(kind, key, None, obj)

    def _tell(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        for watcher in self._watchers[kind]:
            watcher(key, old, new)
