"""The folder of an always-on recorder: segments that each open with a snapshot, named after its time."""

import copy
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.kube.times import SECOND, format_time, parse_time
from seatrial.sources.formats.recording.lines import RecordingLine, lenient_record
from seatrial.sources.formats.recording.notes import Notes
from seatrial.sources.formats.recording.rows import Batch, FileRows
from seatrial.sources.text.files import File

NAME_PRECISION = 1000
"""A name has microseconds, so the time of a segment's snapshot must be a multiple of this."""
UNFINISHED_NAME = ".seatrial-unfinished"
"""A new segment has this name until its snapshot is whole."""
_NAME = re.compile(r"seatrial-(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d\.\d{6})Z\.jsonl(?:\.zst|\.gz)?", re.ASCII)


def segment_name(start: int) -> str:
    whole = re.sub("[-:Z]", "", format_time(start))
    return f"seatrial-{whole}.{start % SECOND // NAME_PRECISION:06}Z.jsonl.zst"


def segment_start(path: Path) -> int | None:
    """None if this is not a segment's name."""
    match = _NAME.fullmatch(path.name)
    try:
        return parse_time("{}-{}-{}T{}:{}:{}Z".format(*match.groups())) if match else None
    except InputError:
        return None


class Segment:
    """Rows whose file is not touched until they are read."""

    def __init__(self, path: Path, start: int) -> None:
        self.name, self.start = str(path), start
        try:
            self.size = max(1, path.stat().st_size)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}") from None
        self._path = path.absolute()
        self._file: File | None = None
        self._original = self
        self._rows: FileRows | None = None

    def file(self) -> File:
        """Every pass gets the same one, and so the same events from a segment that is still growing."""
        original = self._original
        if original._file is None:
            original._file = File(self._path)
            original._file.name = self.name
        return original._file

    def read(self, warnings: Warnings) -> Batch | None:
        self._rows = self._rows or FileRows(self.file())
        return self._rows.read(warnings)

    def rewound(self) -> "Segment":
        again = copy.copy(self)
        again._rows = None
        return again

    def progress(self) -> float:
        return self._rows.progress() if self._rows and self._rows.size else 0.0

    def opening_notes(self) -> Notes | None:
        record = _record(next(self._lines(), b""))
        return record.seatrial if record else None

    def opens_whole(self) -> bool:
        """Whether its snapshot has all its lines. A copy taken while it was written may not."""
        notes = self.opening_notes()
        wanted = notes.snapshot.objects if notes and notes.snapshot else 0
        return wanted > 0 and sum(1 for _ in islice(self._lines(), wanted)) == wanted

    def last_time(self) -> int:
        """That of its last event, or its start if that cannot be read."""
        record = _record(b"".join(deque(self._lines(), 1)))
        with suppress(InputError):
            return max(self.start, parse_time(record.time if record else ""))
        return self.start

    def _lines(self) -> Iterator[bytes]:
        rows, quiet = FileRows(self.file()), Warnings()
        while batch := rows.read(quiet):
            yield from filter(bytes.strip, batch[1])


def segments_of(paths: Iterable[Path]) -> list[Segment]:
    """In order of time. Of a segment and its unpacked copy, one is enough."""
    starts = {start: path for path in sorted(paths) if (start := segment_start(path)) is not None}
    return [Segment(path, start) for start, path in sorted(starts.items())]


def needed_from(segments: list[Segment], moment: int) -> list[Segment]:
    """Those from the last whole snapshot at or before that moment."""
    for position in range(len(segments) - 1, 0, -1):
        if segments[position].start <= moment and segments[position].opens_whole():
            return segments[position:]
    return segments


def _record(line: bytes) -> RecordingLine | None:
    try:
        return lenient_record(line)
    except InputError:
        return None
