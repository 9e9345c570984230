"""Writes any sources as one recording that replays as they do."""

import os
import pickle
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from hashlib import blake2b
from itertools import chain, takewhile
from pathlib import Path
from typing import IO, TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from seatrial.base.errors import InputError
from seatrial.base.warnings import AboutGaps, Unknown, Warnings
from seatrial.kube.kinds import apply_rank, kind_of
from seatrial.kube.objects import Obj, key_of
from seatrial.kube.times import Moment, format_time_exact, parse_time, resolve_moment
from seatrial.record.conversion_redactor import ConversionRedactor
from seatrial.record.dating import dated
from seatrial.record.redaction.kept_keys import KeptKeys
from seatrial.record.storing import Detail, Written
from seatrial.record.writer import RecordingWriter, check_target
from seatrial.sources.event import Event
from seatrial.sources.formats.recording.notes import VERSION, Notes, SnapshotNote
from seatrial.sources.hooks import Hook, Hooks
from seatrial.sources.state import SourceState, state_at
from seatrial.sources.table import Table
from seatrial.sources.timeline import Source, Timeline

if TYPE_CHECKING:
    from seatrial.record.anonymize.anonymizer import Anonymizer

_Instant = tuple[int, list[Event]]
_NO_NOTES = Notes()


def convert(
    sources: Sequence[Source],
    path: Path,
    warnings: Warnings,
    *,
    start_from: Moment | None = None,
    until: Moment | None = None,
    detail: Detail = Detail.WHOLE,
    hooks: Sequence[Hook] = (),
    overwrite: bool = False,
    scheduler_config: Obj | None = None,
    anonymizer: "Anonymizer | None" = None,
    keeping: KeptKeys | None = None,
    spares_whole: bool = False,
) -> Written:
    """The file appears whole or not at all. A `scheduler_config` takes the place of the sources' own."""
    refuse_own_input(sources, path, warnings)
    check_target(path, overwrite=overwrite)
    timeline = Timeline(sources, warnings, start_from)
    begin, end = _span(timeline.start, start_from, until)
    applied = Hooks(hooks)
    config = timeline.scheduler_config if scheduler_config is None else scheduler_config
    cutter = ConversionRedactor(
        detail, keeping or KeptKeys(), warnings, spares_whole=spares_whole, anonymize=bool(anonymizer)
    )
    cutter.prepare(timeline.written_ahead(), config)
    instants = _in_order(changes(timeline, begin, end, applied, warnings, cutter))
    with ExitStack() as stack:
        if anonymizer:
            spool = stack.enter_context(tempfile.TemporaryFile())
            count = _survey(instants, anonymizer, spool)
            config = anonymizer.settle(config)
            instants = _anonymous(spool, count, anonymizer)
        shift = anonymizer.time(0) if anonymizer else 0
        first = next(instants, None)
        if first is None:
            raise InputError("there is no event to write; check the span that you asked for, and any hooks")
        objects = sum(1 for _ in takewhile(lambda event: event.action == "Add", first[1])) if first[0] == begin else 0
        notes = _CarriedNotes(timeline, begin, anonymizer, cutter)
        notes.open(first[0], objects, applied.names, cutter.config(config))
        writer = stack.enter_context(RecordingWriter(path, overwrite=overwrite))
        # The last line is held back, since only at the end is it known whether a source was whole.
        line = None
        for time, events in chain([first], instants):
            notes.gather(time)
            for event in events:
                if line:
                    writer.write(*line)
                line = time + shift, event.action, msgspec.json.encode(event.obj), notes.of(event)
        assert line
        is_whole = not warnings.texts(Unknown, without=[AboutGaps])  # Those have notes of their own.
        writer.write(*line[:3], line[3] if is_whole else replace(line[3] or _NO_NOTES, incomplete=True))
        writer.publish(ended=True)
    return Written(str(path), objects, writer.events, writer.size, begin + shift, time + shift)


def changes(
    timeline: Timeline, begin: int, end: int | None, hooks: Hooks, warnings: Warnings, cutter: ConversionRedactor
) -> Iterator[_Instant]:
    """The state at `begin`, and then each instant's events, with no Snapshot among them."""
    instants = _kept(_differences(_instants(timeline, begin, end, warnings), warnings), hooks, cutter)
    return _dated(instants, timeline.start) if begin > timeline.start else instants


def _in_order(instants: Iterator[_Instant]) -> Iterator[_Instant]:
    """Each kind after those that it depends on, since kube-scheduler-simulator's replayer goes line by line."""
    for time, events in instants:
        alike = all(each.action == "Add" and each.origin.recorded == events[0].origin.recorded for each in events)
        yield time, sorted(events, key=lambda event: apply_rank(kind_of(event.obj))) if alike else events


def _survey(instants: Iterator[_Instant], anonymizer: "Anonymizer", spool: IO[bytes]) -> int:
    """No name can be given before all are known, and a source or a hook may not bear a second reading."""
    count = 0
    for instant in instants:
        for event in instant[1]:
            anonymizer.survey(event.obj, instant[0], is_deleted=event.action == "Delete")
        pickle.dump(instant, spool, pickle.HIGHEST_PROTOCOL)
        count += 1
    return count


def _anonymous(spool: IO[bytes], count: int, anonymizer: "Anonymizer") -> Iterator[_Instant]:
    spool.seek(0)
    for _ in range(count):
        time, events = pickle.load(spool)
        if kept := [replace(event, obj=obj) for event in events if (obj := anonymizer.object(event.obj))]:
            yield time, kept


def _span(start: int, start_from: Moment | None, until: Moment | None) -> tuple[int, int | None]:
    begin = start if start_from is None else resolve_moment(start_from, start)
    end = None if until is None else resolve_moment(until, start)
    if begin < start:
        raise InputError(f"--from is before the sources' start, {format_time_exact(start)}")
    if end is not None and end < begin:
        raise InputError(f"--until is before {format_time_exact(begin)}; a duration counts from the sources' start")
    return begin, end


def _instants(timeline: Timeline, begin: int, end: int | None, warnings: Warnings) -> Iterator[_Instant]:
    if begin > timeline.start:
        state = state_at(timeline, begin, warnings)
        if timeline.next_time() is None:
            warnings.add("the sources have no event after --from, so only their final state is written")
        yield begin, state
    while (time := timeline.next_time()) is not None and (end is None or time <= end):
        yield time, timeline.take()


def _differences(instants: Iterator[_Instant], warnings: Warnings) -> Iterator[_Instant]:
    """A later snapshot becomes the changes that it stands for: it speaks of its own source, and they are merged."""
    state = SourceState(warnings)
    digests: dict[tuple[str, str], bytes | None] = {}
    for time, events in instants:
        listed = {event.origin.stream for event in events if event.action == "Snapshot"}
        changes: list[Event] = []
        repeats: list[Event] = []
        for event in state.with_snapshots_resolved(events):
            identity = kind_of(event.obj), key_of(event.obj)
            same = state.has(*identity) and state.uid(*identity) == event.obj["metadata"].get("uid")
            before = digests.get(identity)
            if state.expects(*identity, event):
                state.note(*identity, event)
                digests[identity] = blake2b(msgspec.json.encode(event.obj), digest_size=16).digest()
                if event.action == "Delete":
                    del digests[identity]
            if same and event.action == "Add" and event.origin.stream in listed:
                (repeats if before == digests[identity] else changes).append(replace(event, action="Update"))
            else:
                changes.append(event)
        yield time, changes or repeats[:1]  # The instant may be the last, and so decide when a replay ends.


def _kept(instants: Iterator[_Instant], hooks: Hooks, cutter: ConversionRedactor) -> Iterator[_Instant]:
    for time, events in instants:
        if kept := cutter.instant(hooks.apply(events)):
            yield time, kept


def _dated(instants: Iterator[_Instant], start: int) -> Iterator[_Instant]:
    for time, events in instants:
        yield time, [each if each.action == "Delete" else replace(each, obj=dated(each.obj, start)) for each in events]


class _CarriedNotes:
    """What the sources say of themselves, each thing once, handed out a line at a time."""

    def __init__(
        self, timeline: Timeline, begin: int, anonymizer: "Anonymizer | None", cutter: ConversionRedactor
    ) -> None:
        self._cutter = cutter
        self._taken_out: tuple[str, ...] = ()
        self._timeline, self._begin, self._anonymizer = timeline, begin, anonymizer
        self._waiting: deque[Notes] = deque()
        self._seen: set[bytes] = set()
        self._kinds: dict[str, None] = {}

    def open(self, first_time: int, objects: int, hooks: tuple[str, ...], config: Obj | None) -> None:
        self.gather(first_time)
        redacted = tuple(dict.fromkeys(name for notes in self._waiting for name in notes.redacted))
        carried = self._waiting.popleft() if self._waiting else _NO_NOTES
        opening = replace(
            carried,
            version=VERSION,
            start=format_time_exact(self._begin) if first_time > self._begin else None,
            snapshot=SnapshotNote(objects, tuple(self._kinds)) if objects else None,
            hooks=carried.hooks + hooks,
            job_tables=(*carried.job_tables, *(table.digest for table in self._timeline.job_tables)),
            redacted=redacted,
            scheduler_config=config,
        )
        self._waiting.appendleft(opening)

    def gather(self, time: int) -> None:
        for notes in self._timeline.take_notes(time):
            self._kinds |= dict.fromkeys(notes.snapshot.kinds if notes.snapshot else ())
            gap = notes.gap if notes.gap and parse_time(notes.gap.until) > self._begin else None
            for place, keys in notes.removed_keys.items():
                self._cutter.keeping.note_removed_before(place, keys)
            lasting = replace(
                notes,
                removed_keys={},
                version=None,
                start=None,
                stream=None,
                snapshot=None,
                scheduler_config=None,
                manifest=False,
            )
            for part in (replace(lasting, gap=None), Notes(gap=gap)):
                if part != _NO_NOTES and (text := msgspec.json.encode(part)) not in self._seen:
                    self._seen.add(text)
                    self._waiting.append(part)

    def of(self, event: Event) -> Notes | None:
        notes = self._waiting.popleft() if self._waiting else None
        if self._taken_out is not self._cutter.taken_out:
            self._taken_out, notes = self._cutter.taken_out, notes or _NO_NOTES
            notes = replace(notes, redacted=tuple(dict.fromkeys(notes.redacted + self._taken_out)))
        if not self._anonymizer and (keys := self._cutter.keeping.newly_removed()):
            notes = replace(notes or _NO_NOTES, removed_keys=keys)
        if notes and self._anonymizer:
            notes = replace(self._anonymizer.notes(notes), scheduler_config=notes.scheduler_config)
        return notes if event.origin.recorded else replace(notes or _NO_NOTES, manifest=True)


def refuse_own_input(sources: Sequence[Source], path: Path, warnings: Warnings) -> None:
    given = (source.source if isinstance(source, Table) else source for source in sources)
    for name in (os.fspath(source) for source in given if isinstance(source, str | os.PathLike)):
        inside = name != "-" and Path(os.path.realpath(name)) in Path(os.path.realpath(path)).parents
        if _is_same_file(name, path) or (inside and path.exists()):
            raise InputError(f"{path} is one of the sources, and is not overwritten; choose another name")
        if inside:
            warnings.add(f"{path} is inside {name}, so from now on it is read as a part of that source")


def _is_same_file(name: str, path: Path) -> bool:
    with suppress(OSError, ValueError):
        return path.is_file() and os.path.samestat(os.fstat(0) if name == "-" else Path(name).stat(), path.stat())
    return False
