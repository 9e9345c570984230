"""Resource versions, and the history that list-watch streams read. They only grow, even as the clock goes back."""

import threading
from collections import OrderedDict, deque
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple

from seatrial.kube.objects import Obj, edited
from seatrial.server.annotations import with_results
from seatrial.server.cluster_changes import MAX_BACKLOG, STREAMED, AttemptResult, ClusterChanges, StreamedWrite
from seatrial.server.http_error import HttpError
from seatrial.sources.intake import identity_of

MAX_TOMBSTONES = 200_000
"""Deletions that a stream can still be told of when it resumes."""


class ResourceVersion(NamedTuple):
    number: int
    event: str
    kind: str
    obj: Obj
    attempts: tuple[AttemptResult, ...] | None
    added_at: int

    def shown(self) -> Obj:
        return edited(with_results(self.obj, self.attempts), "metadata", resourceVersion=str(self.number))


class Versions:
    """`catch_up` needs the session's lock; `since` does not."""

    def __init__(self) -> None:
        self.number = 0
        self.current: dict[str, dict[str, ResourceVersion]] = {kind: {} for kind in STREAMED}
        self._recent: deque[ResourceVersion] = deque(maxlen=MAX_BACKLOG)
        self._tombstones: OrderedDict[tuple[str, str], ResourceVersion] = OrderedDict()
        self._forgotten = dict.fromkeys(STREAMED, 0)
        self._lock = threading.Lock()

    def catch_up(self, changes: ClusterChanges) -> None:
        writes = changes.take()
        if writes is None:
            writes = list(self._differences(changes))
        with self._lock:
            for write in writes:
                self._note(write)

    def since(self, cursors: Mapping[str, int]) -> tuple[list[ResourceVersion], int]:
        """What came after each kind's version, where 0 asks for a list; and the version to go on from."""
        with self._lock:
            for kind, cursor in cursors.items():
                if cursor and not self._forgotten[kind] <= cursor <= self.number:
                    raise HttpError(
                        410, f"the resource version {cursor} is too old, or not this server's; leave it out"
                    )
            oldest = self._recent[0].number if self._recent else 1
            recent = {kind: cursor for kind, cursor in cursors.items() if cursor and cursor >= oldest - 1}
            versions = [each for kind in cursors if kind not in recent for each in self._latest(kind, cursors[kind])]
            earliest = min(recent.values(), default=self.number)
            tail = takewhile(lambda each: each.number > earliest, reversed(self._recent))
            versions += (each for each in tail if each.number > recent.get(each.kind, self.number))
            return sorted(versions, key=lambda each: each.number), self.number

    def _latest(self, kind: str, cursor: int) -> Iterator[ResourceVersion]:
        if cursor:
            yield from (each for each in self._tombstones.values() if each.kind == kind and each.number > cursor)
        for each in self.current[kind].values():
            if each.number > cursor:
                yield each._replace(event="ADDED" if each.added_at > cursor else "MODIFIED")

    def _differences(self, changes: ClusterChanges) -> Iterator[StreamedWrite]:
        for kind in reversed(STREAMED):
            objects = changes.cluster.store.all(kind)
            yield from (StreamedWrite(kind, key, None, None) for key in self.current[kind] if key not in objects)
        for kind in STREAMED:
            known = self.current[kind]
            for key, obj in changes.cluster.store.all(kind).items():
                before, attempts = known.get(key), changes.attempts_at(kind, key)
                if before is None or before.attempts != attempts or (before.obj is not obj and before.obj != obj):
                    yield StreamedWrite(kind, key, obj, attempts)

    def _note(self, write: StreamedWrite) -> None:
        kind, key, obj, attempts = write
        before = self.current[kind].get(key)
        if before and (obj is None or obj["metadata"]["uid"] != before.obj["metadata"]["uid"]):
            self._delete(key, before)
            before = None
        if obj is not None:
            self.number += 1
            event, added_at = ("MODIFIED", before.added_at) if before else ("ADDED", self.number)
            self.current[kind][key] = version = ResourceVersion(self.number, event, kind, obj, attempts, added_at)
            self._recent.append(version)

    def _delete(self, key: str, last: ResourceVersion) -> None:
        self.number += 1
        del self.current[last.kind][key]
        deletion = last._replace(number=self.number, event="DELETED")
        self._recent.append(deletion)
        identity = last.kind, last.obj["metadata"]["uid"] + key
        self._tombstones.pop(identity, None)
        self._tombstones[identity] = deletion._replace(obj=identity_of(last.obj), attempts=None)
        if len(self._tombstones) > MAX_TOMBSTONES:
            oldest = self._tombstones.popitem(last=False)[1]
            self._forgotten[oldest.kind] = oldest.number
