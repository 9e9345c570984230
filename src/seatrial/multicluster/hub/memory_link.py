"""A simulated cluster as the hub's actors see it: over a connection that can be cut."""

from collections.abc import Callable, Mapping

from seatrial.kube.kinds import KINDS
from seatrial.kube.objects import EMPTY, Obj
from seatrial.sim.ports import ClusterStore, UnavailableError, Watcher


class MemoryLink:
    def __init__(self, cluster: ClusterStore) -> None:
        self._cluster = cluster
        self._relays: dict[str, _Relay] = {}
        self._reachability_watchers: list[Callable[[], None]] = []
        self._last_seen: dict[str, dict[str, Obj]] | None = None
        """Set while the link is cut."""

    @property
    def reachable(self) -> bool:
        return self._last_seen is None

    def set_reachable(self, reachable: bool) -> None:
        if reachable == self.reachable:
            return
        missed = self._last_seen or {}
        self._last_seen = None if reachable else {kind: dict(self.all(kind)) for kind in (*KINDS, *self._relays)}
        for kind, relay in self._relays.items():
            relay.open = reachable
            if reachable:
                relay.catch_up(missed.get(kind, EMPTY), self._cluster.all(kind))
        for watcher in self._reachability_watchers:
            watcher()

    def forget_watchers(self) -> None:
        """The controller has stopped. One that starts while the link is cut has seen nothing of the cluster."""
        for relay in self._relays.values():
            relay.watchers.clear()
        self._reachability_watchers.clear()
        if self._last_seen:
            self._last_seen.clear()

    def watch_reachability(self, watcher: Callable[[], None]) -> None:
        self._reachability_watchers.append(watcher)

    def watch(self, kind: str, watcher: Watcher) -> None:
        if kind not in self._relays:
            self._relays[kind] = _Relay(self.reachable)
            self._cluster.watch(kind, self._relays[kind].tell)
        self._relays[kind].watchers.append(watcher)

    def get(self, kind: str, key: str) -> Obj | None:
        if self._last_seen is None:
            return self._cluster.get(kind, key)
        return self._last_seen.get(kind, EMPTY).get(key)

    def all(self, kind: str) -> Mapping[str, Obj]:
        """Ask anew each time: a view does not outlast a change of `reachable`."""
        return self._cluster.all(kind) if self._last_seen is None else self._last_seen.get(kind, EMPTY)

    def create(self, obj: Obj, *, stored: bool = False) -> Obj:
        return self._reached().create(obj, stored=stored)

    def update(self, old: Obj, new: Obj) -> Obj:
        return self._reached().update(old, new)

    def bind(self, pod: Obj, node: str) -> None:
        self._reached().bind(pod, node)

    def delete(self, kind: str, key: str, grace_seconds: int | None = None) -> None:
        self._reached().delete(kind, key, grace_seconds)

    def _reached(self) -> ClusterStore:
        if self._last_seen is not None:
            raise UnavailableError("the cluster is out of reach")
        return self._cluster


class _Relay:
    """Passes the changes of one kind on while the link is up."""

    def __init__(self, is_open: bool) -> None:
        self.open = is_open
        self.watchers: list[Watcher] = []

    def tell(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if self.open:
            for watcher in self.watchers:
                watcher(key, old, new)

    def catch_up(self, before: Mapping[str, Obj], now: Mapping[str, Obj]) -> None:
        for key, old in before.items():
            if key not in now:
                self.tell(key, old, None)
        for key, new in now.items():
            if before.get(key) is not new:
                self.tell(key, before.get(key), new)
