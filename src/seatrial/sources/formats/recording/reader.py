"""A recording, read as a stream."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from seatrial.base import limits
from seatrial.base.errors import InputError, LimitError
from seatrial.base.warnings import Unknown, Warnings
from seatrial.kube.kinds import kind_of
from seatrial.kube.times import parse_time
from seatrial.sources.event import Event, Origin
from seatrial.sources.formats.recording.event_times import EventTimes
from seatrial.sources.formats.recording.lines import RecordingLine, decode_outline, decode_record, lenient_record
from seatrial.sources.formats.recording.notes import NewerFormat, Notes, SnapshotNote, refuse_newer, repeat
from seatrial.sources.formats.recording.rows import Batch, EventRows
from seatrial.sources.formats.recording.segments import Segment, needed_from
from seatrial.sources.intake import Intake
from seatrial.sources.interning import PodInterner
from seatrial.sources.text.json_text import refuse_deep

_ONLY_MANIFEST = Notes(manifest=True)


class OpenSnapshot:
    """One whose Adds are still being read. Only a whole one may say that what it lacks has been deleted."""

    def __init__(self, snapshot: SnapshotNote, first: Event) -> None:
        self._snapshot = snapshot
        self._time, self._origin, self._line = first.time, first.origin, first.line
        self._seen = 0

    def takes(self, event: Event) -> bool:
        if event.action != "Add" or event.time != self._time:
            return False
        self._seen += 1
        return True

    def closing_event(self) -> Event | None:
        if self._seen < self._snapshot.objects:
            return None
        return Event(self._time, "Snapshot", {"kinds": self._snapshot.kinds}, self._origin, self._line)

    def abandon(self, warnings: Warnings) -> None:
        text = "A snapshot lacks some of its objects; those that it has are used, and none is taken as deleted"
        where = f"{self._origin.name}, line {self._line}: {self._seen:,} of {self._snapshot.objects:,}"
        warnings.count(Unknown(text), "snapshot", where)


class Recording:
    """The feed of one recording, whose `parts` continue one another."""

    def __init__(
        self, parts: Sequence[EventRows], number: int, warnings: Warnings, interner: PodInterner, namespace: str
    ) -> None:
        self._namespace = namespace
        self.size = sum(part.size for part in parts)
        self._parts = parts
        self._number = number
        self._reader = _Reader(parts, warnings, EventTimes(warnings), outlines=False)
        self._intake = Intake(number, warnings, interner, namespace)
        self._pending: deque[Event] = deque()
        self._refill()
        if not self._pending or self._reader.event_times.start is None:
            raise InputError(f"{parts[0].name} has no usable event. {self._reader.first_problem}".strip())
        self.start = self._reader.event_times.start
        self.name = parts[0].name
        self.notes = self._reader.notes
        """Those that have been read so far, each with its line's time."""
        self.first_uid: str | None = self._pending[0].obj.get("metadata", {}).get("uid")

    def next_time(self) -> int | None:
        return self._pending[0].time if self._pending else None

    def is_next_recorded(self) -> bool:
        """False at its end, and for an event that was converted from a manifest."""
        return bool(self._pending) and self._pending[0].origin.recorded

    def take(self) -> list[Event]:
        pending = self._pending
        time = pending[0].time
        events = []
        while pending and pending[0].time == time:
            events.append(pending.popleft())
            if not pending:
                self._refill()
        return events

    def skim(self) -> Iterator[Event]:
        quiet = Warnings()
        reader = _Reader([part.rewound() for part in self._parts], quiet, EventTimes(quiet, self.start), outlines=True)
        intake = Intake(self._number, quiet, PodInterner(), self._namespace)
        while (events := reader.read()) is not None:
            for event in events:
                kind = event.obj.get("kind")
                if event.action == "Snapshot":
                    yield event
                if kind != "Pod" and str(kind).lower() != "pod":
                    continue
                try:
                    if type(event.obj) is _Unusual:
                        event.obj = dict(event.obj)
                        intake.prepare(event)
                    else:
                        intake.identify(event)
                except InputError:
                    continue
                if event.obj["apiVersion"] == "v1" or kind_of(event.obj) == "Pod":
                    yield event

    def progress(self) -> float:
        return sum(part.size * part.progress() for part in self._parts) / self.size

    def _refill(self) -> None:
        prepare, keep = self._intake.prepare, self._pending.append
        while not self._pending and (events := self._reader.read()) is not None:
            for event in events:
                try:
                    if event.action != "Snapshot":
                        prepare(event)
                except InputError as error:
                    self._reader.skip(event.where, error)
                else:
                    keep(event)


class SegmentFolder:
    """A recording that is opened only once it is known from which moment it is needed."""

    def __init__(
        self, segments: list[Segment], number: int, warnings: Warnings, interner: PodInterner, namespace: str
    ) -> None:
        self.start = segments[0].start
        self._segments = segments
        self._rest = number, warnings, interner, namespace

    def opened(self, moment: int) -> Recording:
        segments = needed_from(self._segments, moment)
        segments[-1].file()  # It may be growing, and is read as far as it goes now.
        recording = Recording(segments, *self._rest)
        if recording.start < self.start:
            raise InputError(f"{recording.name} begins before the time in its name; give it another kind of name")
        return recording


def _refuse_deep(obj: dict[str, Any], text: bytes) -> None:
    """managedFields, which is dropped anyway, would be most of the walk."""
    if type(meta := obj.get("metadata")) is dict:
        meta.pop("managedFields", None)
    refuse_deep(obj, text)


class _Unusual(dict[str, Any]):
    """A whole object, where an outline was asked for but did not fit. Nothing in it has been checked."""


class _Reader:
    """Turns rows into events at their final times. Both passes use it, so they agree on those."""

    def __init__(
        self, parts: Sequence[EventRows], warnings: Warnings, event_times: EventTimes, *, outlines: bool
    ) -> None:
        self.event_times = event_times
        self._outlines = outlines
        self.first_problem = ""
        self.notes: deque[tuple[int, Notes]] = deque()
        self._origin = Origin(parts[0].name, parts[0].name, True)
        self._begun = False
        self._snapshot: OpenSnapshot | None = None
        self._unread = deque(parts)
        self._warnings = warnings

    def read(self) -> list[Event] | None:
        if not self._unread:
            return None
        part = self._unread[0]
        batch = part.read(self._warnings)
        if batch is None:
            self._unread.popleft()
            self._abandon_snapshot()
        events = self._decoded(batch, part.name) if batch else []
        self._begun = self._begun or bool(events)
        return self.event_times.retimed(events, last=not self._unread)

    def skip(self, where: str, error: InputError) -> None:
        self.first_problem = self.first_problem or f"{where}: {error}"
        self._warnings.count(Unknown("Damaged events were skipped"), "event", f"{where}: {error}")

    def _decoded(self, batch: Batch, name: str) -> list[Event]:
        self._origin = replace(self._origin, name=name)
        decode = decode_outline if self._outlines else decode_record
        too_short_to_be_deep = 2 * limits.NESTING.most
        events: list[Event] = []
        for line, text in zip(*batch, strict=True):
            try:
                try:
                    record: Any = decode(text)
                except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                    record = self._lenient(text)
                    if record is None:
                        continue
                if len(text) > too_short_to_be_deep and not self._outlines:
                    _refuse_deep(record.resource, text)
                event = Event(parse_time(record.time), record.event, record.resource, self._origin, line)
                if record.seatrial is not None:
                    self._heed(record.seatrial, event, is_first=not (self._begun or events))
            except (NewerFormat, LimitError) as error:
                raise type(error)(f"{name}, line {line}: {error}") from None
            except InputError as error:
                self.skip(f"{name}, line {line}", error)
                continue
            events.append(event)
            if self._snapshot:
                events += self._followed(self._snapshot, event)
        return events

    def _heed(self, notes: Notes, event: Event, *, is_first: bool) -> None:
        refuse_newer(notes.version)
        gap_ends = parse_time(notes.gap.until) if notes.gap else None
        if is_first and notes.version:
            self.event_times.begin_at(min(parse_time(notes.start), event.time) if notes.start else event.time)
            self._origin = replace(self._origin, stream=notes.stream or self._origin.stream)
            if gap_ends is not None and gap_ends <= event.time:
                notes = replace(notes, gap=None)  # It lies before all that is read.
        if notes.version:
            whole = bool(notes.server or notes.stream) and not notes.redacted  # Only a recorder notes those.
            self._origin = replace(self._origin, redacted=notes.redacted, is_kept_whole=whole)
        elif notes.redacted:
            names = tuple(dict.fromkeys(self._origin.redacted + notes.redacted))
            self._origin = replace(self._origin, redacted=names, is_kept_whole=False)
        if keys := notes.removed_keys.get("annotations"):
            self._origin = replace(self._origin, removed_annotations=self._origin.removed_annotations.union(keys))
        event.origin = replace(self._origin, recorded=False, is_kept_whole=False) if notes.manifest else self._origin
        if notes == _ONLY_MANIFEST:
            return
        repeat(notes, event.where, self._warnings)
        self.notes.append((event.time, notes))
        if notes.snapshot and notes.snapshot.objects:
            self._abandon_snapshot()
            self._snapshot = OpenSnapshot(notes.snapshot, event)

    def _followed(self, snapshot: OpenSnapshot, event: Event) -> list[Event]:
        if not snapshot.takes(event):
            self._abandon_snapshot()
        elif closing := snapshot.closing_event():
            self._snapshot = None
            return [closing]
        return []

    def _abandon_snapshot(self) -> None:
        if self._snapshot:
            self._snapshot.abandon(self._warnings)
            self._snapshot = None

    def _lenient(self, text: bytes) -> RecordingLine | None:
        record = lenient_record(text)
        if record and self._outlines:
            record.resource = _Unusual(record.resource)
        return record
