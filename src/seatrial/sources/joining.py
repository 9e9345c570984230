"""Sources that come into a run which is under way. Their start becomes the present, and their UIDs its own."""

from collections.abc import Iterator, Mapping

import msgspec
from msgspec.structs import replace

from seatrial.kube.uids import MINTED, minted, number_of
from seatrial.sources.event import Event, Origin
from seatrial.sources.shifting import shifted, with_dates
from seatrial.sources.timeline import Timeline


class JoiningSources:
    """A feed. Any simulation counts its UIDs from 1, so those of an export are taken to count from `last_uid`."""

    size = 1

    def __init__(self, timeline: Timeline, now: int, last_uid: int, known_uids: Mapping[str, str]) -> None:
        """`known_uids` has those that the run has given to the same objects."""
        self._timeline = timeline
        self._offset = now - timeline.start
        self._last_uid = last_uid
        self._known_uids = known_uids
        self._origins: dict[Origin, Origin] = {}
        self._suffix = f" at {now}, after {last_uid}"
        self.saved = [each._replace(state=self._with_own_uids(each.state)) for each in timeline.saved]

    def next_time(self) -> int | None:
        time = self._timeline.next_time()
        return None if time is None else time + self._offset

    def take(self) -> list[Event]:
        return self.moved(self._timeline.take())

    def moved(self, events: list[Event]) -> list[Event]:
        return [self._with_own_object(self._in_own_time(event)) for event in events]

    def skim(self) -> Iterator[Event]:
        return map(self._in_own_time, self._timeline.skim())

    def is_recording_left(self) -> bool:
        return self._timeline.is_recording_left()

    def progress(self) -> float:
        return self._timeline.progress()

    def _in_own_time(self, event: Event) -> Event:
        """Its stream is its own too, or its snapshots would delete the objects of an earlier file of that name."""
        origin = event.origin
        if origin not in self._origins:
            self._origins[origin] = replace(origin, stream=origin.stream + self._suffix)
        return replace(event, time=event.time + self._offset, origin=self._origins[origin])

    def _with_own_object(self, event: Event) -> Event:
        if event.action == "Snapshot":
            return event
        obj = event.obj
        if number_of(obj["metadata"].get("uid", "")):
            obj = msgspec.json.decode(self._with_own_uids(msgspec.json.encode(obj)))
        return replace(event, obj=shifted(with_dates(obj, self._timeline.start, self._offset), self._offset))

    def _with_own_uids(self, text: bytes) -> bytes:
        """They are also in references, in a Job's labels and in the names of volumes."""
        known, last = self._known_uids, self._last_uid
        return MINTED.sub(lambda uid: known.get(uid[0]) or minted(number_of(uid[0]) + last), text.decode()).encode()
