"""Follows a live cluster into one file, or into a folder of segments."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from seatrial.client.reflector import Interruption
from seatrial.kube.kinds import apply_rank, kind_of
from seatrial.kube.objects import key_of
from seatrial.kube.times import SECOND, format_time_exact
from seatrial.record.capture import Capture, write_snapshot
from seatrial.record.rotation import RotatedFolder
from seatrial.record.scoped_reflector import Warn
from seatrial.record.storing import Packed, Written
from seatrial.record.writer import RecordingWriter
from seatrial.sources.formats.recording.notes import GapNote, Notes
from seatrial.sources.formats.recording.segments import NAME_PRECISION

FLUSH_SECONDS = 0.2
SHORTEST_ROTATION = SECOND


@dataclass(frozen=True)
class Rotation:
    folder: RotatedFolder
    every: int
    keep: int | None


class Recorder:
    """Making one lists the cluster; `run` writes it and what follows.

    It holds the text of every object, so that a new segment needs no new list and misses no change.
    """

    def __init__(
        self, capture: Capture, path: Path, warn: Warn, *, overwrite: bool = False, rotation: Rotation | None = None
    ) -> None:
        self._capture, self._path, self._warn = capture, path, warn
        self._overwrite, self._rotation = overwrite, rotation
        self._start, objects = capture.listed()
        self.objects = len(objects)
        self._state = {(kind_of(obj), key_of(obj)): obj for obj in objects}
        self._latest = 0
        self._events = self._size = 0
        self._unreadable = capture.unreadable
        self._told: Interruption | None = None

    def run(self, duration: int | None, is_stopped: Callable[[], bool], begun: Callable[[], None]) -> Written:
        gap = self._resumed(self._rotation.folder) if self._rotation else None
        writer = self._opened(self._start, gap)
        self._start = self._latest - 1
        ends = time.monotonic_ns() + duration if duration else None
        try:
            begun()
            while self._follow(writer, ends, is_stopped):
                self._close(writer)
                writer = self._opened(time.time_ns(), None)
            self._close(writer)
        finally:
            writer.close()
        return Written(str(self._path), self.objects, self._events, self._size, self._start, time.time_ns())

    def _follow(self, writer: RecordingWriter, ends: int | None, is_stopped: Callable[[], bool]) -> bool:
        """True when it is time for the next segment, False at the end."""
        flushed = time.monotonic()
        rotates = time.monotonic_ns() + self._rotation.every if self._rotation else None
        while True:
            now = time.monotonic_ns()
            over = is_stopped() or (ends is not None and now >= ends)
            due = over or (rotates is not None and now >= rotates and bool(self._state))
            for change in self._capture.changes(0 if due else FLUSH_SECONDS):
                self._write(writer, *change)
            self._note_gaps(writer, closing=due)
            self._note_unreadable(writer)
            if keys := self._capture.keeping.newly_removed():
                self._note(writer, Notes(removed_keys=keys))
            if due:
                return not over
            if time.monotonic() - flushed >= FLUSH_SECONDS:
                writer.flush()
                flushed = time.monotonic()

    def _write(self, writer: RecordingWriter, moment: int, action: str, obj: Packed) -> None:
        identity = kind_of(obj), key_of(obj)
        if action == "Delete":
            self._state.pop(identity, None)
            writer.write(self._timed(moment), action, msgspec.json.encode(dict(obj)))
            return
        before, self._state[identity] = self._state.get(identity), obj
        if action == "Add" or before is None or before.digest != obj.digest:
            writer.write(self._timed(moment), action, obj.text)

    def _timed(self, moment: int) -> int:
        self._latest = max(self._latest, moment)
        return self._latest

    def _opened(self, moment: int, gap: GapNote | None) -> RecordingWriter:
        start = -(-max(moment, self._latest + 1) // NAME_PRECISION) * NAME_PRECISION
        self._drop_old_segments()  # First too, for this may be what makes room.
        if self._rotation:
            writer = self._rotation.folder.new_segment(start)
        else:
            writer = RecordingWriter(self._path, overwrite=self._overwrite)
        try:
            objects = [self._state[each] for each in sorted(self._state, key=lambda each: apply_rank(each[0]))]
            self._capture.keeping.newly_removed()  # The snapshot's notes list them all.
            write_snapshot(writer, start, objects, replace(self._capture.snapshot_notes(len(objects)), gap=gap))
            writer.publish(ended=False)
            self._drop_old_segments()
        except BaseException:
            writer.close()
            raise
        self._latest = start + 1  # No change may share the snapshot's instant.
        return writer

    def _close(self, writer: RecordingWriter) -> None:
        writer.close()
        self._events += writer.events
        self._size += writer.size

    def _drop_old_segments(self) -> None:
        if self._rotation and self._rotation.keep is not None:
            self._rotation.folder.drop_before(time.time_ns() - self._rotation.keep)

    def _resumed(self, folder: RotatedFolder) -> GapNote | None:
        newest = folder.newest()
        if newest is None:
            return None
        notes, self._latest = newest.opening_notes(), newest.last_time()
        if notes and notes.stream != self._capture.snapshot_notes(0).stream:
            self._warn(f"{self._path} holds segments of another cluster, or with other filters; a replay joins them")
        gap = _gap(self._latest, max(self._start, self._latest), "the recorder was not running")
        self._warn(f"resuming after a gap from {gap.since} to {gap.until}")
        return gap

    def _note_gaps(self, writer: RecordingWriter, *, closing: bool) -> None:
        """A file that is closing notes its own part of a gap that goes on, since no later one may be read."""
        interruptions = self._capture.reflector.interruptions
        while interruptions:
            oldest = interruptions[0]
            if oldest is not self._told:
                self._told = oldest
                self._warn(f"the watch was interrupted, and is being tried again: {oldest.reason}")
            end = oldest.end
            if end is None and not closing:
                return
            until = end or time.time_ns()
            gap = _gap(oldest.start, max(oldest.start, until), oldest.reason)
            self._warn(f"the recording has a gap from {gap.since} to {gap.until}")
            self._note(writer, Notes(gap=gap))
            if end is None:
                oldest.start = until
                return
            del interruptions[0]

    def _note_unreadable(self, writer: RecordingWriter) -> None:
        before, self._unreadable = self._unreadable, self._capture.unreadable
        for kind in sorted(before.keys() - self._unreadable.keys()):
            self._warn(f"{kind} is recorded from now on")
        if lost := {kind: why for kind, why in self._unreadable.items() if kind not in before}:
            self._note(writer, Notes(unreadable=lost))
            for kind, reason in lost.items():
                self._warn(f"{kind} is no longer recorded: {reason}")

    def _note(self, writer: RecordingWriter, notes: Notes) -> None:
        """Notes need an event to ride on, and none may come: an Update that changes nothing carries them."""
        namespaces = (obj for (kind, _), obj in self._state.items() if kind == "Namespace")
        if carrier := next(namespaces, None) or next(iter(self._state.values()), None):
            writer.write(self._latest, "Update", carrier.text, notes)


def _gap(since: int, until: int, reason: str) -> GapNote:
    return GapNote(format_time_exact(since), format_time_exact(until), reason)
