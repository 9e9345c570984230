"""The scheduler's periodic retry of waiting pods, moved from real time to virtual time.

Its queueing hints miss some events that help a pod, and the pod then waits for that retry. The built-in scheduler tells
which pods those are, so that no retry is made in vain.
"""

from seatrial.kube.objects import Obj
from seatrial.kube.pods import is_waiting, node_of
from seatrial.real.scheduler.lockstep import LockStep
from seatrial.scheduler.builtin import BuiltinScheduler
from seatrial.scheduler.cache.pod_info import NOWHERE
from seatrial.scheduler.queue.periodic_retry import next_periodic_retry
from seatrial.sim.ports import Clock, ClusterStore

_NEVER_MISS = frozenset(("NodeAffinity", "NodeName", "NodeResourcesFit", "NodeUnschedulable", "TaintToleration"))


class Retries:
    def __init__(self, cluster: ClusterStore, clock: Clock, external: LockStep, built_in: BuiltinScheduler) -> None:
        self._clock = clock
        self._external = external
        self._built_in = built_in
        self._refused_at: dict[str, int] = {}
        self._due: list[str] = []
        self._has_changed = False
        cluster.watch("Node", self._on_node)
        cluster.watch("Pod", self._on_pod)

    def settle(self) -> bool:
        for key, attempt in self._external.take_refusals().items():
            self._forget(key)
            if self._external.follows_virtual_time and not _NEVER_MISS.issuperset(attempt.plugins):
                self._refused_at[key] = self._clock.now
        if due := [key for key in self._due if key in self._refused_at]:
            self._due = []
            self._external.requeue(due)
            return True
        for key in filter(self._would_be_placed, self._refused_at) if self._has_changed else ():
            self._clock.set_timer(self, key, next_periodic_retry(self._refused_at[key], self._clock.now))
        self._due, self._has_changed = [], False
        return False

    def wake(self, key: str) -> None:
        self._due.append(key)

    def _would_be_placed(self, key: str) -> bool:
        result = self._built_in.ask(self._built_in.pods[key])
        return result.row != NOWHERE or bool(result.post_filter.victims)

    def _forget(self, key: str) -> None:
        if self._refused_at.pop(key, None) is not None:
            self._clock.cancel_timer(self, key)

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        self._has_changed = True

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None or not is_waiting(new):
            self._forget(key)
        if any(pod and node_of(pod) for pod in (old, new)):
            self._has_changed = True
