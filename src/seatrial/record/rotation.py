"""Looks after the folder that an always-on recorder writes to."""

import os
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Self

from seatrial.base import system
from seatrial.base.errors import InputError
from seatrial.record.writer import RecordingWriter
from seatrial.sources.formats.recording.segments import UNFINISHED_NAME, Segment, segment_name, segment_start


class RotatedFolder:
    """It is this process's alone until it is closed. Files that are not segments are never touched."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._descriptor = system.open_folder_lock(path)
        except (FileExistsError, NotADirectoryError):
            raise InputError(f"{path} is not a folder; with --rotate, --path names a folder of segments") from None
        except OSError as error:
            raise InputError(f"cannot write to {path}: {error.strerror}; choose another folder") from None
        if not system.try_lock(self._descriptor):
            self.close()
            raise InputError(f"another recorder is writing to {path}; stop it, or choose another folder")
        (path / UNFINISHED_NAME).unlink(missing_ok=True)
        if all(segment_start(each) is not None for each in path.iterdir()):
            with suppress(PermissionError):  # A mounted volume may belong to another user.
                path.chmod(0o700)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        os.close(self._descriptor)

    def newest(self) -> Segment | None:
        return next((Segment(path, start) for start, path in reversed(self._segments())), None)

    def new_segment(self, start: int) -> RecordingWriter:
        return RecordingWriter(self._path / segment_name(start), overwrite=False, draft_name=UNFINISHED_NAME)

    def drop_before(self, moment: int) -> None:
        """Delete the segments that ended by then. The one that holds that moment stays, and so does the newest."""
        for (_, path), (end, _) in pairwise(self._segments()):
            if end <= moment:
                system.remove_unless_open(path)  # If it stays, it goes with the next.

    def _segments(self) -> list[tuple[int, Path]]:
        starts = ((segment_start(path), path) for path in self._path.iterdir())
        return sorted((start, path) for start, path in starts if start and path.name == segment_name(start))
