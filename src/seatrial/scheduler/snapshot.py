"""What-if questions: the scheduler's cache with nodes, pods and other objects added or removed.

Mirrors ClusterSnapshot in cluster-autoscaler/simulator/clustersnapshot/clustersnapshot.go of kubernetes/autoscaler.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Self

from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import EMPTY, Obj, edited, key_of
from seatrial.kube.pods import is_finished, node_of, nomination_of
from seatrial.scheduler.arrays import Rows
from seatrial.scheduler.builtin import BuiltinScheduler
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo
from seatrial.scheduler.framework.runtime import ScheduleResult
from seatrial.sim.ports import ConflictError


class ClusterSnapshot:
    """Use it in a `with` block, at whose end every change is reverted. The simulation must not run inside the block.

    Nothing is copied. A change is made in the scheduler's own cache and told to its plugins, and a log holds the step
    that undoes it. The store and the queue never learn of it. Objects must have been admitted.
    """

    def __init__(self, scheduler: BuiltinScheduler) -> None:
        self.nodes = scheduler.cache.nodes
        """The rows of an answer refer to these, and hold until the next change."""
        self._scheduler = scheduler
        self._cache = scheduler.cache
        self._live = scheduler.cache.cluster
        self._changed: defaultdict[str, dict[str, Obj | None]] = defaultdict(dict)
        self._pods: dict[str, PodInfo | None] = {}
        self._undo: list[Callable[[], object]] = []
        self._forks: list[tuple[int, int, int]] = []

    def __enter__(self) -> Self:
        self._start, self._arrival = self._scheduler.start, self._scheduler.arrivals.count
        self._cache.open_snapshot(self, self._undo)
        self.fork()
        return self

    def __exit__(self, *_: object) -> None:
        del self._forks[1:]
        try:
            self.revert()
        finally:
            self._cache.close_snapshot(self._live)

    def fork(self) -> None:
        """Mark the state to which `revert` goes back. Forks nest."""
        self._forks.append((len(self._undo), self._start, self._arrival))
        self._undo.append(self.nodes.fork_order())

    def revert(self) -> None:
        mark, self._start, self._arrival = self._forks.pop()
        try:
            with ExitStack() as steps:  # All are taken, last first, even if a Python plugin fails in one.
                for step in self._undo[mark:]:
                    steps.callback(step)
        finally:
            del self._undo[mark:]  # With all that plugins logged meanwhile.

    def commit(self) -> None:
        """Keep the changes since the last `fork`, as part of the fork around it."""
        assert len(self._forks) > 1, "commit without a fork"
        self._forks.pop()

    def get(self, kind: str, key: str) -> Obj | None:
        return self._changed[kind].get(key, self._live.get(kind, key))

    def all(self, kind: str) -> Mapping[str, Obj]:
        return _Overlay(self._live.all(kind), self._changed[kind]) if self._changed[kind] else self._live.all(kind)

    def add(self, obj: Obj) -> None:
        """Add or replace an object of any kind. A pod goes to its `nodeName`, whether or not it fits there."""
        self._change(kind_of(obj), key_of(obj), obj)

    def update(self, old: Obj, new: Obj) -> Obj:
        """Plugins write to a snapshot as they do to the store."""
        self.add(new)
        return new

    def remove(self, kind: str, key: str) -> None:
        """Remove an object if it exists. A node takes its pods with it."""
        for pod in self.pods_on(key) if kind == "Node" else ():
            self.remove("Pod", key_of(pod))
        if self.get(kind, key):
            self._change(kind, key, None)

    def pods_on(self, node: str) -> list[Obj]:
        return [pod.obj for pod in self._cache.assigned_pods.on_row.get(self.nodes.rows.get(node, -1), EMPTY).values()]

    def ask(self, pod: Obj | str, *, everywhere: bool = False, regardless: bool = False) -> ScheduleResult:
        """As `BuiltinScheduler.ask`, about a new pod, or about the one with this key as if it had no node."""
        return self._ask(pod, everywhere=everywhere, regardless=regardless)

    def feasible_rows(self, pod: Obj | str) -> Rows:
        """The nodes that pass every filter, without scores or preemption. A pod's nominated node hides the others."""
        return self._ask(pod, everywhere=True, filter_only=True).feasible

    def schedule_pod(self, pod: Obj | str) -> ScheduleResult:
        """Ask, and add the pod to its node if it has one, with the volumes that it takes there. It preempts nobody."""
        if not isinstance(pod, str) and self.get("Pod", key_of(pod)):
            raise ConflictError(f"Pod {key_of(pod)} already exists")
        result = self.ask(pod)
        if result.advance:
            self._start = (self._start + result.advance) % len(self.nodes.order)
        if result.row != NOWHERE:
            assert result.profile and result.filtering
            result.profile.pre_bind(result.filtering.pod, result)
            self.add(edited(result.filtering.pod.obj, "spec", nodeName=self.nodes.names[result.row]))
        return result

    def _ask(self, pod: Obj | str, **how: bool) -> ScheduleResult:
        self.fork()
        try:
            if isinstance(pod, str):
                if (info := self._pod(pod)) is None:
                    raise KeyError(pod)
                if info.row != NOWHERE:
                    self._take_off(info)
            else:
                # Under a key of its own, since the cluster may have a pod of the same name.
                info = PodInfo(f"{key_of(pod)} (new)", pod, self._scheduler.signatures.of(pod), self._arrival)
                self._put_on(info, "")
            return self._scheduler.ask(info, start=self._start, **how)
        finally:
            self.revert()

    def _pod(self, key: str) -> PodInfo | None:
        return self._pods.get(key, self._scheduler.pods.get(key))

    def _change(self, kind: str, key: str, new: Obj | None) -> None:
        if kind == "Pod":
            self._replace_pod(key, None if new is None or is_finished(new) else new)
        old = self.get(kind, key)
        try:
            self._write(kind, key, new)
        finally:
            self._undo.append(partial(self._write, kind, key, old))

    def _write(self, kind: str, key: str, new: Obj | None) -> None:
        old, self._changed[kind][key] = self.get(kind, key), new
        if new is self._live.get(kind, key):
            del self._changed[kind][key]
        if kind == "Node":
            self._cache.set_node(key, new)
        for watcher in self._cache.watches.of_snapshots.get(kind, ()):
            watcher(key, old, new)

    def _replace_pod(self, key: str, obj: Obj | None) -> None:
        old, arrival = self._pod(key), self._arrival
        self._undo.append(partial(self._pods.__setitem__, key, old))
        if old:
            self._take_off(old)
        elif obj:
            self._arrival += 1
        self._pods[key] = None
        if obj:
            new = self._pods[key] = PodInfo(
                key, obj, self._scheduler.signatures.of(obj), old.arrival if old else arrival
            )
            self._put_on(new, node_of(obj))

    def _put_on(self, pod: PodInfo, node: str) -> None:
        if node:
            try:
                self._cache.place(pod, node)
            finally:  # A Python plugin may fail when it is told.
                self._undo.append(partial(self._cache.unplace, pod))
        elif nominated := nomination_of(pod.obj):
            self._cache.nominate(pod, nominated)
            self._undo.append(partial(self._cache.withdraw_nomination, pod))

    def _take_off(self, pod: PodInfo) -> None:
        cache = self._cache
        for row, pods, leave, come_back in (
            (pod.row, cache.assigned_pods, cache.unplace, cache.place),
            (pod.nominated_row, cache.nominated_pods, cache.withdraw_nomination, cache.nominate),
        ):
            if row != NOWHERE:
                # Plugins see a node's pods in the order in which they came, so that is restored too.
                self._undo.append(partial(pods.on_row.__setitem__, row, dict(pods.on_row[row])))
                try:
                    leave(pod)
                finally:
                    self._undo.append(partial(come_back, pod, self.nodes.names[row]))


class _Overlay(Mapping[str, Obj]):
    """The store's objects of one kind with a snapshot's changes, among which None is a removal."""

    def __init__(self, live: Mapping[str, Obj], changed: Mapping[str, Obj | None]) -> None:
        self._live = live
        self._changed = changed

    def __getitem__(self, key: str) -> Obj:
        if (obj := self._changed.get(key, self._live.get(key))) is None:
            raise KeyError(key)
        return obj

    def __iter__(self) -> Iterator[str]:
        return (key for key, obj in {**self._live, **self._changed}.items() if obj)

    def __len__(self) -> int:
        return len(self._live) + sum(bool(obj) - (key in self._live) for key, obj in self._changed.items())
