"""A recording, read as a stream."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from seatrial import limits
from seatrial.errors import InputError
from seatrial.kube.kinds import kind_of
from seatrial.kube.times import parse_time
from seatrial.notices import Notices
from seatrial.trace.event import Event, Origin
from seatrial.trace.intake import Intake
from seatrial.trace.json_text import refuse_deep
from seatrial.trace.pace import Pace
from seatrial.trace.records import Record, decode_outline, decode_record, lenient_record
from seatrial.trace.rows import Batch, Rows
from seatrial.trace.sharing import Sharing

_TOO_SHORT_TO_BE_DEEP = 2 * limits.MAX_NESTING


class Recording:
    """The feed of one recording, whose `parts` continue one another."""

    def __init__(self, parts: Sequence[Rows], number: int, notices: Notices, sharing: Sharing) -> None:
        self.size = sum(part.size for part in parts)
        self._parts = parts
        self._number = number
        self._reader = _Reader(parts, notices, Pace(notices), outlines=False)
        self._intake = Intake(number, notices, sharing)
        self._pending: deque[Event] = deque()
        self._refill()
        if not self._pending or self._reader.pace.start is None:
            raise InputError(f"{parts[0].name} has no usable event. {self._reader.first_problem}".strip())
        self.start = self._reader.pace.start

    def next_time(self) -> int | None:
        return self._pending[0].time if self._pending else None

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
        quiet = Notices()
        reader = _Reader([part.rewound() for part in self._parts], quiet, Pace(quiet, self.start), outlines=True)
        intake = Intake(self._number, quiet, Sharing())
        while (events := reader.read()) is not None:
            for event in events:
                kind = event.obj.get("kind")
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
                    prepare(event)
                except InputError as error:
                    self._reader.skip(event.where, error)
                else:
                    keep(event)


class _Unusual(dict[str, Any]):
    """A whole object, where an outline was asked for but did not fit. Nothing in it has been checked."""


class _Reader:
    """Turns rows into events at their final times. Both passes use it, so they agree on those."""

    def __init__(self, parts: Sequence[Rows], notices: Notices, pace: Pace, *, outlines: bool) -> None:
        self.pace = pace
        self._outlines = outlines
        self.first_problem = ""
        self._stream = parts[0].name
        self._unread = deque(parts)
        self._notices = notices

    def read(self) -> list[Event] | None:
        if not self._unread:
            return None
        part = self._unread[0]
        batch = part.read(self._notices)
        if batch is None:
            self._unread.popleft()
        events = self._decoded(batch, Origin(part.name, self._stream, True)) if batch else []
        return self.pace.retimed(events, last=not self._unread)

    def skip(self, where: str, error: InputError) -> None:
        self.first_problem = self.first_problem or f"{where}: {error}"
        self._notices.count("Damaged events were skipped", "event", f"{where}: {error}")

    def _decoded(self, batch: Batch, origin: Origin) -> list[Event]:
        decode = decode_outline if self._outlines else decode_record
        events = []
        for line, text in zip(*batch, strict=True):
            try:
                try:
                    record: Any = decode(text)
                except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                    record = self._lenient(text)
                    if record is None:
                        continue
                if len(text) > _TOO_SHORT_TO_BE_DEEP and not self._outlines:
                    refuse_deep(record.resource, text)
                events.append(Event(parse_time(record.time), record.event, record.resource, origin, line))
            except InputError as error:
                self.skip(f"{origin.name}, line {line}", error)
        return events

    def _lenient(self, text: bytes) -> Record | None:
        record = lenient_record(text)
        if record and self._outlines:
            record.resource = _Unusual(record.resource)
        return record
