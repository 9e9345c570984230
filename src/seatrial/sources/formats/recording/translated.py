"""Other tools' traces are put in the form of a recording, and then read as one."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from seatrial.base import limits
from seatrial.base.errors import InputError, LimitError
from seatrial.kube.objects import Obj
from seatrial.kube.times import format_time_exact
from seatrial.sources.event import Action
from seatrial.sources.formats.recording.notes import VERSION, Notes
from seatrial.sources.formats.recording.rows import HeldRows
from seatrial.sources.text.json_text import too_large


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
