"""The undecoded events of a recording, a batch at a time, from a position that pickles."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, Protocol

import msgspec

from seatrial.base import limits
from seatrial.base.errors import InputError, LimitError
from seatrial.base.warnings import Unknown, Warnings
from seatrial.kube.objects import Obj
from seatrial.kube.times import format_time_exact
from seatrial.sources.event import Action
from seatrial.sources.formats.recording.lines import has_record_keys
from seatrial.sources.formats.recording.notes import VERSION, Notes
from seatrial.sources.text.content import BrokenOff, Content
from seatrial.sources.text.files import File
from seatrial.sources.text.json_text import too_large

Batch = tuple[Sequence[int], list[bytes]]
"""Line numbers, and the text at each."""

_LINES_SNIFFED = 100
_ROWS_AT_ONCE = 256
_ONE_VALUE_OVER_MANY_LINES = re.compile(rb"\s*(\[\s*\{|\{\s*\n\s+\")")


class EventRows(Protocol):
    name: str
    size: int

    def read(self, warnings: Warnings) -> Batch | None:
        """None at the end."""

    def rewound(self) -> "EventRows": ...

    def progress(self) -> float: ...


class FileRows:
    """JSON Lines, streamed."""

    def __init__(self, file: File) -> None:
        self.name, self.size = file.name, file.size
        self._file = file
        self._offset = self._lines = self._consumed = 0
        self._unfinished = bytearray()
        self._ended = False
        self._reading: tuple[Content, Iterator[bytes]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_reading": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if not self._ended:
            self._file.verify()

    def rewound(self) -> "FileRows":
        return FileRows(self._file)

    def progress(self) -> float:
        return self._consumed / self.size

    def read(self, warnings: Warnings) -> Batch | None:
        if self._ended:
            return None
        try:
            lines = self._whole_lines()
        except BrokenOff as error:
            warnings.add(Unknown(f"{error} after line {self._lines}; the events up to there are used"))
            self._ended, lines = True, [bytes(self._unfinished)] if _is_json(self._unfinished) else []
        else:
            if self._ended and lines[0].strip() and not _is_json(lines[0]):
                warnings.add(
                    Unknown(f"{self.name}, line {self._lines + 1}: the last line is cut off; the rest is used")
                )
                lines = []
        first, self._lines = self._lines + 1, self._lines + len(lines)
        return range(first, self._lines + 1), lines

    def _whole_lines(self) -> list[bytes]:
        if self._reading is None:
            content = Content(self._file, self._offset)
            self._reading = content, iter(content)
        content, blocks = self._reading
        for block in blocks:
            self._offset, self._consumed = self._offset + len(block), content.consumed
            *lines, rest = block.split(b"\n")
            if lines:
                lines[0], self._unfinished = bytes(self._unfinished + lines[0]), bytearray(rest)
                self._refuse_long(lines[0])
                return lines
            self._unfinished += rest
            self._refuse_long(self._unfinished)
        self._ended, self._reading = True, None
        return [bytes(self._unfinished)]

    def _refuse_long(self, line: bytes | bytearray) -> None:
        if len(line) > limits.OBJECT_SIZE.most:
            excess = f"{self.name}, line {self._lines + 1}: it is longer than {limits.OBJECT_SIZE}"
            raise LineTooLong(str(limits.OBJECT_SIZE.refusal(excess, "remove that line")))


class LineTooLong(LimitError):
    pass


class HeldRows:
    """Events that came as documents, array items or Python objects, kept as compact text."""

    def __init__(self, name: str, lines: list[int], texts: list[bytes]) -> None:
        self.name, self.size = name, sum(map(len, texts))
        self._lines, self._texts = lines, texts
        self._position = 0

    def rewound(self) -> "HeldRows":
        return HeldRows(self.name, self._lines, self._texts)

    def progress(self) -> float:
        return min(1.0, self._position / len(self._texts))

    def read(self, warnings: Warnings) -> Batch | None:
        if self._position >= len(self._texts):
            return None
        span = slice(self._position, self._position + _ROWS_AT_ONCE)
        self._position = span.stop
        return self._lines[span], self._texts[span]


def is_json_lines_recording(file: File) -> bool:
    """Whether one of the first lines is an event all by itself. The very first may be damaged."""
    lines = list(islice(_lines_of(file), _LINES_SNIFFED))
    return not _ONE_VALUE_OVER_MANY_LINES.match(b"\n".join(lines[:2])) and any(
        _is_event(line) for line in lines if line.startswith(b"{") or line is lines[0]
    )


def _lines_of(file: File) -> Iterator[bytes]:
    rows, quiet = FileRows(file), Warnings()
    try:
        while batch := rows.read(quiet):
            yield from filter(bytes.strip, batch[1])
    except LineTooLong:
        return


def _is_event(line: bytes) -> bool:
    try:
        return has_record_keys(msgspec.json.decode(line, type=dict[str, msgspec.Raw]))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return False


def _is_json(line: bytes | bytearray) -> bool:
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


class TranslatedEvent(NamedTuple):
    line: int
    time: int
    action: Action
    obj: Obj


def as_rows(name: str, start: int, changes: Iterable[TranslatedEvent]) -> HeldRows:
    """The times are exact, so the notes say that no opening snapshot is to be guessed."""
    notes = {"seatrial": Notes(version=VERSION, start=format_time_exact(start))}
    lines: list[int] = []
    texts = []
    for line, time, action, obj in changes:
        event = {"time": format_time_exact(time), "event": action, "resource": obj}
        try:
            texts.append(msgspec.json.encode(event if lines else event | notes))
        except (TypeError, RecursionError):
            raise InputError(f"{name}, line {line}: this is not a Kubernetes object; export the file again") from None
        if len(texts[-1]) > limits.OBJECT_SIZE.most:
            raise LimitError(f"{name}, line {line}: {too_large()}")
        lines.append(line)
    return HeldRows(name, lines, texts)
