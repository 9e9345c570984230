"""Keeps a held scheduler's queue in the order that it would have if its backoff ran in virtual time."""

from collections.abc import Callable, Collection, Iterable
from itertools import pairwise
from uuid import uuid4

from seatrial.client.discovery import BUILT_IN
from seatrial.kube.objects import EMPTY, Obj, edited, is_terminating, key_of
from seatrial.kube.pods import is_waiting, node_of, nomination_of
from seatrial.real.scheduler.attempts import Attempts
from seatrial.real.store.api_server import MARKER, ApiServerStore
from seatrial.scheduler.queue.backlog import Backoff
from seatrial.sim.ports import Clock


class QueueOrder:
    def __init__(self, cluster: ApiServerStore, clock: Clock) -> None:
        self.hidden: set[str] = set()
        """Pods that are kept from the scheduler until their turn."""
        self.has_gates = True
        """Whether every profile runs SchedulingGates."""
        self._cluster = cluster
        self._clock = clock
        self._failures: dict[str, tuple[int, int, int]] = {}
        """How often each waiting pod has failed, when it last did, and its rank by that."""
        self._rank = 0
        self._placeholders: dict[str, Obj] = {}
        """By the key of a hidden nominated pod, the gated copy that keeps its room."""
        self._shown: set[str] = set()
        """Nominated pods whose turn has come. To hide them again would wake other pods again."""
        self.late: dict[str, tuple[int, int]] = {}
        """Pods that were created after a preemption in their instant, with the end of its backoff and their rank."""
        self._preempted_at: int | None = None
        self._preemptors_end = 0
        cluster.watch("Pod", self._on_pod)

    def note_failure(self, key: str, backoff: Backoff, *, preempts: bool) -> None:
        self._rank += 1
        self._shown.discard(key)
        self._failures[key] = self._failures.get(key, (0,))[0] + 1, self._clock.now, self._rank
        self.late.pop(key, None)
        if preempts:
            earlier = self._preemptors_end if self._preempted_at == self._clock.now else 0
            self._preempted_at, self._preemptors_end = self._clock.now, max(earlier, self._place(backoff)(key)[0])

    def priority(self, key: str) -> int:
        return int(self._cluster.all("Pod")[key]["spec"].get("priority", 0))

    def queued(self, attempts: Attempts, waiting: Collection[str]) -> list[str]:
        """In the order that they have once none is backing off in real time."""
        keys = filter(waiting.__contains__, attempts.queued)
        return sorted(keys, key=lambda key: (-self.priority(key), attempts.turns[key]))

    def too_early(self, attempts: Attempts, waiting: Collection[str], backoff: Backoff) -> list[str]:
        """Those to hide."""
        if not self.late and self._failures.keys().isdisjoint(attempts.queued.keys()):
            return []
        place = self._place(backoff)
        queued = self._movable(self.queued(attempts, waiting))
        places = [*map(place, queued), *map(place, self._cluster.new_pods), *sorted(map(place, self.hidden))]
        # Others may have been woken when a placeholder left, and the scheduler would rank them before its pod.
        is_right = self._shown.isdisjoint(attempts.queued) and all(
            first <= second for first, second in pairwise(places)
        )
        first = max((place(key) for key in self._shown if key in attempts.queued), default=(0,))
        return [] if is_right else [key for key in queued if place(key) > first]

    def hide(self, keys: Iterable[str]) -> None:
        """A scheduler does not watch pods that have ended."""
        for key in keys:
            self.hidden.add(key)
            if self.has_gates and self._nomination(key) and key not in self._placeholders:
                placeholder = self._placeholders[key] = _placeholder(self._cluster.all("Pod")[key])
                self._cluster.mirror.create("Pod", key_of(placeholder), placeholder)
            self._cluster.mirror.writer.set_status(BUILT_IN["Pod"], key, {"phase": "Failed"})

    def show_next(self, backoff: Backoff) -> None:
        """Those whose backoff ends first. The scheduler takes them for new pods."""
        place = self._place(backoff)
        keys = sorted(self.hidden, key=lambda key: (place(key), self._failures.get(key, (0, 0, 0))[2]))
        for key in (key for key in keys if place(key)[0] == place(keys[0])[0]):
            self.hidden.remove(key)
            self._cluster.mirror.writer.set_status(BUILT_IN["Pod"], key, {"phase": "Pending"})
            if key in self._placeholders:
                self._take_over(key)

    def _movable(self, keys: list[str]) -> list[str]:
        """A nominated pod whose victims are still there stays: it will fail anyway, and to hide it wakes others."""
        pods = self._cluster.all("Pod")
        nominated = {key: node for key in keys if (node := self._nomination(key))}
        if not (nominated and self.has_gates):
            return [key for key in keys if key not in nominated]
        clearing = {node_of(pod) for pod in pods.values() if is_terminating(pod)}
        return [key for key in keys if key not in nominated or not (key in self._shown or nominated[key] in clearing)]

    def _nomination(self, key: str) -> str:
        """The scheduler may have withdrawn one that the simulation still knows."""
        return nomination_of(self._cluster.mirror.writer.known("Pod", key) or EMPTY)

    def _take_over(self, key: str) -> None:
        """A preemptor of higher priority may have taken the nomination from the placeholder."""
        if not nomination_of(self._cluster.mirror.writer.adopt(BUILT_IN["Pod"], self._placeholders[key])):
            pod = self._cluster.all("Pod")[key]
            self._cluster.update(pod, edited(pod, "status", nominatedNodeName=None))
        self._remove_placeholder(key)
        self._shown.add(key)

    def _remove_placeholder(self, key: str) -> None:
        if placeholder := self._placeholders.pop(key, None):
            self._cluster.mirror.remove("Pod", key_of(placeholder), placeholder)

    def _place(self, backoff: Backoff) -> Callable[[str], tuple[int, ...]]:
        def place(key: str) -> tuple[int, ...]:
            failures, since, rank = self._failures.get(key, (0, 0, 0))
            end, rank = self.late.get(key) or (backoff.end(failures, since, self._clock.now), rank)
            return (end, -self.priority(key), rank) if end else (0,)

        return place

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None or not is_waiting(new):
            self._failures.pop(key, None)
            self.hidden.discard(key)
            self._shown.discard(key)
            self.late.pop(key, None)
            self._remove_placeholder(key)
        elif old is None and self._preempted_at == self._clock.now:
            self._rank += 1
            self.late[key] = self._preemptors_end, self._rank


def _placeholder(pod: Obj) -> Obj:
    """A scheduler never tries a gated pod, but honours its nomination."""
    name = f"seatrial-marker-{uuid4()}"
    copy = edited(pod, "metadata", name=name, uid=name, annotations={MARKER: "0"}, ownerReferences=None)
    return edited(copy, "spec", schedulingGates=[{"name": MARKER}])
