"""Standard output and error that never raise, so that a reader who leaves cannot end the work or hide its outcome."""

import io
import os
import sys
import time
from typing import Any

from seatrial.base import system


class OutputStream(io.RawIOBase):
    """After a write has failed, all else is dropped."""

    def __init__(self, raw: Any) -> None:
        self.is_gone = False
        self.failure: OSError | None = None
        """Set if output was lost that someone wanted, as on a full disk."""
        self._raw = raw
        self._is_terminal: bool = raw.isatty()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        descriptor: int = self._raw.fileno()
        return descriptor

    def isatty(self) -> bool:
        return self._is_terminal

    def write(self, data: Any) -> int:
        try:
            while not self.is_gone:
                written: int | None = self._raw.write(data)
                if written is not None:
                    return written
                time.sleep(0.01)  # Another program has made the pipe non-blocking.
        except OSError as error:
            self.is_gone = True
            self.failure = None if self._is_terminal or system.is_reader_gone(error) else error
            lead_nowhere(self.fileno())  # For the programs that inherit it.
        return len(data)


_outlets: dict[str, OutputStream] = {}


def guard() -> None:
    """Call it before any file is opened: one would be given the number of a standard descriptor that is closed."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        stream = getattr(sys, name)
        if stream is None:
            lead_nowhere(descriptor)
        if name == "stdin" or not isinstance(stream, io.TextIOWrapper | None):
            continue
        raw = getattr(stream.buffer, "raw", stream.buffer) if stream else io.FileIO(descriptor, "w", closefd=False)
        _outlets[name] = OutputStream(raw)
        by_line = stream is not None and (stream.line_buffering or stream.write_through)
        encoding = stream.encoding if stream else "utf-8"
        guarded = io.TextIOWrapper(io.BufferedWriter(_outlets[name]), encoding, "backslashreplace", "\n", by_line)
        setattr(sys, name, guarded)


def is_output_gone() -> bool:
    return "stdout" in _outlets and _outlets["stdout"].is_gone


def lost_output() -> OSError | None:
    """Why some of standard output could not be written, unless that is because its reader left."""
    sys.stdout.flush()
    return _outlets["stdout"].failure if "stdout" in _outlets else None


def lead_nowhere(descriptor: int) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)  # noqa: TID251 (nothing is kept)
    if nowhere == descriptor:
        os.set_inheritable(descriptor, True)
    else:
        os.dup2(nowhere, descriptor)
        os.close(nowhere)
