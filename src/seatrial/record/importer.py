"""One snapshot of a live cluster, as a recording."""

from collections.abc import Iterable
from pathlib import Path

from seatrial.record.capture import Capture
from seatrial.record.storing import Packed, Written
from seatrial.record.writer import RecordingWriter
from seatrial.sources.formats.recording.notes import Notes


def import_cluster(capture: Capture, path: Path, *, overwrite: bool) -> Written:
    """The file appears whole or not at all."""
    now, objects = capture.listed()
    with RecordingWriter(path, overwrite=overwrite) as writer:
        write_snapshot(writer, now, objects, capture.snapshot_notes(len(objects)))
        writer.publish(ended=True)
    return Written(str(path), len(objects), writer.events, writer.size, now, now)


def write_snapshot(writer: RecordingWriter, time: int, objects: Iterable[Packed], notes: Notes) -> None:
    for position, obj in enumerate(objects):
        writer.write(time, "Add", obj.text, None if position else notes)
