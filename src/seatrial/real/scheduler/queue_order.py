"""Keeps a held scheduler's queue in the order that it would have if its backoff ran in virtual time."""

from collections.abc import Callable, Collection, Iterable
from itertools import pairwise

from seatrial.client.discovery import BUILT_IN
from seatrial.kube.objects import Obj
from seatrial.kube.pods import is_waiting, nomination_of
from seatrial.real.scheduler.attempts import Attempts
from seatrial.real.store.api_server import ApiServerStore
from seatrial.scheduler.queue.backlog import Backoff
from seatrial.sim.ports import Clock


class QueueOrder:
    def __init__(self, cluster: ApiServerStore, clock: Clock) -> None:
        self.hidden: set[str] = set()
        """Pods that are kept from the scheduler until their turn."""
        self._cluster = cluster
        self._clock = clock
        self._failures: dict[str, tuple[int, int, int]] = {}
        """How often each waiting pod has failed, when it last did, and its rank by that."""
        self._rank = 0
        cluster.watch("Pod", self._on_pod)

    def note_failure(self, key: str) -> None:
        self._rank += 1
        self._failures[key] = self._failures.get(key, (0,))[0] + 1, self._clock.now, self._rank

    def priority(self, key: str) -> int:
        return int(self._cluster.all("Pod")[key]["spec"].get("priority", 0))

    def queued(self, attempts: Attempts, waiting: Collection[str]) -> list[str]:
        """In the order that they have once none is backing off in real time."""
        keys = filter(waiting.__contains__, attempts.queued)
        return sorted(keys, key=lambda key: (-self.priority(key), attempts.turns[key]))

    def too_early(self, attempts: Attempts, waiting: Collection[str], backoff: Backoff) -> list[str]:
        """Those to hide. A nominated pod stays, or it would lose its room."""
        if self._failures.keys().isdisjoint(attempts.queued.keys()):
            return []
        pods, place = self._cluster.all("Pod"), self._place(backoff)
        queued = [key for key in self.queued(attempts, waiting) if not nomination_of(pods[key])]
        places = [*map(place, queued), *map(place, self._cluster.new_pods), *sorted(map(place, self.hidden))]
        is_right = all(first <= second for first, second in pairwise(places))
        return [] if is_right else [key for key in queued if place(key)[0]]

    def hide(self, keys: Iterable[str]) -> None:
        """A scheduler does not watch pods that have ended."""
        for key in keys:
            self.hidden.add(key)
            self._cluster.mirror.writer.set_status(BUILT_IN["Pod"], key, {"phase": "Failed"})

    def show_next(self, backoff: Backoff) -> None:
        """Those whose backoff ends first. The scheduler takes them for new pods."""
        place = self._place(backoff)
        keys = sorted(self.hidden, key=lambda key: (place(key), self._failures[key][2]))
        for key in (key for key in keys if place(key)[0] == place(keys[0])[0]):
            self.hidden.remove(key)
            self._cluster.mirror.writer.set_status(BUILT_IN["Pod"], key, {"phase": "Pending"})

    def _place(self, backoff: Backoff) -> Callable[[str], tuple[int, ...]]:
        def place(key: str) -> tuple[int, ...]:
            failures, since, rank = self._failures.get(key, (0, 0, 0))
            end = backoff.end(failures, since, self._clock.now)
            return (end, -self.priority(key), rank) if end else (0,)

        return place

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None or not is_waiting(new):
            self._failures.pop(key, None)
            self.hidden.discard(key)
