"""All sources as one stream of events, an instant at a time."""

import heapq
from collections.abc import Iterator, Sequence
from operator import attrgetter

from seatrial.base.warnings import Warnings
from seatrial.kube.objects import Obj
from seatrial.kube.times import Moment, parse_time, resolve_moment
from seatrial.sources.dumps import as_one_state
from seatrial.sources.event import Event, Feed, Undated
from seatrial.sources.formats.exports import ExportInfo
from seatrial.sources.formats.manifests.reader import Manifest
from seatrial.sources.formats.manifests.release_hooks import with_hooks_renewed
from seatrial.sources.formats.recording.notes import Notes
from seatrial.sources.formats.recording.reader import Recording, SegmentFolder
from seatrial.sources.opening import Source, Sources

__all__ = ["EPOCH", "Source", "Timeline"]

EPOCH = parse_time("2026-01-01T00:00:00Z")
"""The start when nothing in the sources has a date."""


class Timeline:
    """Merges sources by time, and in input order within an instant. It pickles at any point."""

    is_live = False
    """Whether more may yet happen than `skim` can show."""
    is_scaled = False
    """Whether objects are copied, changed or left out on their way."""
    is_thinned = False
    """Whether pods are left out on purpose, so that a recorded workload may have fewer than it counts."""

    def __init__(
        self,
        sources: Sequence[Source],
        warnings: Warnings,
        start_from: Moment | None = None,
        namespace: str = "default",
        first_number: int = 0,
    ) -> None:
        """With `start_from`, events may be left out that the state at that moment does not depend on.

        `namespace` is that of the objects that name none. Generated names differ by `first_number`.
        """
        opened = Sources(sources, warnings, namespace, first_number)
        self._begin(opened, _start_of([opened]), warnings, start_from)
        self.is_dated = self.is_live or _is_dated([opened])
        """Whether the sources say what the clock showed, or `start` only stands in for that."""

    @classmethod
    def with_one_start(
        cls,
        groups: Sequence[tuple[Sequence[Source], Warnings]],
        start_from: Moment | None = None,
        namespace: str = "default",
    ) -> list["Timeline"]:
        """A timeline for each group of sources. All count from the start that the sources would have together."""
        opened = [Sources(sources, warnings, namespace) for sources, warnings in groups]
        start = _start_of(opened)
        timelines = [cls.__new__(cls) for _ in groups]
        for timeline, sources, (_, warnings) in zip(timelines, opened, groups, strict=True):
            timeline._begin(sources, start, warnings, start_from)
            timeline.is_dated = _is_dated(opened)
        return timelines

    def _begin(self, opened: Sources, start: int, warnings: Warnings, start_from: Moment | None) -> None:
        self.names = tuple(opened.names)
        self.job_tables = opened.job_tables
        self.start = start
        self.saved: list[ExportInfo] = opened.saved
        """Of each export among the sources."""
        for feed in opened.feeds:
            if not isinstance(feed, Recording | SegmentFolder):
                feed.begin_at(start)
        self.begin = start if start_from is None else resolve_moment(start_from, start)
        self._feeds: Sequence[Feed] = [
            feed.opened(self.begin) if isinstance(feed, SegmentFolder) else feed for feed in opened.feeds
        ]
        self.resumed_at = {
            feed.next_time()
            for feed, whole in zip(self._feeds, opened.feeds, strict=True)
            if isinstance(feed, Recording) and isinstance(whole, SegmentFolder) and feed.start > whole.start
        }
        """The times of the snapshots that stand for the events which were left out."""
        self._recordings = [feed for feed in self._feeds if isinstance(feed, Recording)]
        configs = opened.scheduler_configs + _noted_configs(self._recordings)
        self.scheduler_config = _chosen(configs, warnings)
        self.config_place = configs[0][0] if configs else None
        self.is_config_noted = not opened.scheduler_configs
        """It is only what a recording says of its cluster."""
        _warn_of_unknown_deletions(self._recordings, warnings)
        self._due = sorted((time, at) for at, feed in enumerate(self._feeds) if (time := feed.next_time()) is not None)

    def join(self, feed: Feed) -> None:
        """Take in one more source, whose events are all still to come."""
        if (time := feed.next_time()) is not None:
            heapq.heappush(self._due, (time, len(self._feeds)))
            self._feeds = [*self._feeds, feed]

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
        if events and events[0].time == self.start:
            # There is nothing yet for a Snapshot to delete.
            return with_hooks_renewed(as_one_state([event for event in events if event.action != "Snapshot"]))
        return events

    def is_recording_left(self) -> bool:
        return any(each.is_next_recorded() for each in self._recordings)

    def take_notes(self, time: int) -> list[Notes]:
        """What the recordings say of themselves on lines up to that time, which `take` has reached. Each comes once."""
        taken = []
        for recording in self._recordings:
            while recording.notes and recording.notes[0][0] <= time:
                taken.append(recording.notes.popleft()[1])
        return taken

    def skim(self) -> Iterator[Event]:
        """A cheap pass over pod events and Snapshots, independent of `take`, with the same times, origins and lines.

        A pod may carry no more than its identity, deletionTimestamp, nodeName and phase. The rest is not checked,
        so an event that `take` skips as damaged may still be here.
        """
        return iter(heapq.merge(*(feed.skim() for feed in self._feeds), key=attrgetter("time")))

    def written_ahead(self) -> Iterator[Event]:
        """The manifests' events that are still to be taken. Use it up before the next `take`."""
        manifests = (feed.ahead() for feed in self._feeds if isinstance(feed, Manifest))
        return iter(heapq.merge(*manifests, key=attrgetter("time")))

    def progress(self) -> float:
        """The share of the input that has been read."""
        if not self._due:
            return 1.0
        return sum(feed.size * feed.progress() for feed in self._feeds) / sum(feed.size for feed in self._feeds)


def _start_of(opened: Sequence[Sources]) -> int:
    feeds = [feed for sources in opened for feed in sources.feeds]
    if starts := [feed.start for feed in feeds if not isinstance(feed, Undated)]:
        return min(starts)
    undated = [feed for feed in feeds if isinstance(feed, Undated)]
    return max((time for feed in undated if (time := feed.latest_creation()) is not None), default=EPOCH)


def _is_dated(opened: Sequence[Sources]) -> bool:
    feeds = (feed for sources in opened for feed in sources.feeds)
    return any(not isinstance(feed, Undated) and not _has_made_up_start(feed) for feed in feeds)


def _has_made_up_start(feed: object) -> bool:
    """Such as a conversion of manifests, or a KWOK export."""
    if not isinstance(feed, Recording) or not feed.notes:
        return False
    notes = feed.notes[0][1]
    return feed.start == EPOCH and bool(notes.manifest or notes.start)


def _noted_configs(recordings: list[Recording]) -> list[tuple[str, Obj]]:
    return [
        (each.name, notes.scheduler_config) for each in recordings for _, notes in each.notes if notes.scheduler_config
    ]


def _warn_of_unknown_deletions(recordings: list[Recording], warnings: Warnings) -> None:
    """Without notes a snapshot's end is a guess, which is too little to delete objects by."""
    firsts: dict[str, int] = {}
    for each in sorted(recordings, key=attrgetter("start")):
        if each.first_uid and firsts.setdefault(each.first_uid, each.start) < each.start and not each.notes:
            text = "Recordings of one cluster follow one another without notes, so objects deleted between them stay"
            warnings.count(text, "recording", each.name)


def _chosen(configs: list[tuple[str, Obj]], warnings: Warnings) -> Obj | None:
    if not configs:
        return None
    first_where, first = configs[0]
    for where, config in configs:
        if config != first:
            text = (
                f"The sources hold different scheduler configurations; all but that of {first_where} were passed over"
            )
            warnings.count(text, "configuration", where)
    return first
