"""All sources as one stream of events, an instant at a time."""

import heapq
from collections.abc import Iterator, Sequence
from operator import attrgetter

from seatrial.kube.objects import Obj
from seatrial.kube.times import parse_time
from seatrial.notices import Notices
from seatrial.trace.event import Event
from seatrial.trace.feed import Feed
from seatrial.trace.manifest import Manifest
from seatrial.trace.sources import Source, Sources

__all__ = ["EPOCH", "Source", "Timeline"]

EPOCH = parse_time("2026-01-01T00:00:00Z")
"""The start when nothing in the sources has a date."""


class Timeline:
    """Merges sources by time, and in input order within an instant. It pickles at any point."""

    def __init__(self, sources: Sequence[Source], notices: Notices) -> None:
        opened = Sources(sources, notices)
        self.names = tuple(opened.names)
        self.scheduler_config = _chosen(opened.scheduler_configs, notices)
        manifests = [feed for feed in opened.feeds if isinstance(feed, Manifest)]
        starts = [feed.start for feed in opened.feeds if not isinstance(feed, Manifest)]
        self.start = min(starts) if starts else _latest_creation(manifests)
        for manifest in manifests:
            manifest.begin_at(self.start)
        self._feeds: Sequence[Feed] = opened.feeds
        self._due = sorted((time, at) for at, feed in enumerate(self._feeds) if (time := feed.next_time()) is not None)

    def next_time(self) -> int | None:
        return self._due[0][0] if self._due else None

    def take(self) -> list[Event]:
        """All events of the next instant; none at the end."""
        due = self._due
        events: list[Event] = []
        while due and (not events or due[0][0] == events[0].time):
            position = due[0][1]
            feed = self._feeds[position]
            events += feed.take()
            time = feed.next_time()
            if time is None:
                heapq.heappop(due)
            else:
                heapq.heapreplace(due, (time, position))
        return events

    def skim(self) -> Iterator[Event]:
        """A cheap pass over all pod events, independent of `take` and with the same times, origins and lines.

        A pod may carry no more than its identity, deletionTimestamp, nodeName and phase. The rest is not checked,
        so an event that `take` skips as damaged may still be here.
        """
        return iter(heapq.merge(*(feed.skim() for feed in self._feeds), key=attrgetter("time")))

    def progress(self) -> float:
        """The share of the input that has been read."""
        if not self._due:
            return 1.0
        return sum(feed.size * feed.progress() for feed in self._feeds) / sum(feed.size for feed in self._feeds)


def _latest_creation(manifests: list[Manifest]) -> int:
    return max((time for manifest in manifests if (time := manifest.latest_creation()) is not None), default=EPOCH)


def _chosen(configs: list[tuple[str, Obj]], notices: Notices) -> Obj | None:
    if not configs:
        return None
    first_where, first = configs[0]
    for where, config in configs:
        if config != first:
            text = (
                f"The sources hold different scheduler configurations; all but that of {first_where} were passed over"
            )
            notices.count(text, "configuration", where)
    return first
