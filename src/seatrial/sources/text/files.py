"""Input files. None is held open: each read opens the file, and finds it as it first was or longer."""

import atexit
import os
import stat
import sys
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from seatrial.base import system
from seatrial.base.errors import InputError

BLOCK = 1 << 16


class File:
    """The bytes that a file held when it was first opened. Whatever is appended later is not part of it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        given = os.fspath(path)
        self.name = "standard input" if given == "-" else given
        with self._reporting():
            self._path = _rereadable(given)
            self.folder = Path(given).parent if self._path == Path(given).absolute() else None
            """None for a pipe."""
            with self._path.open("rb") as stream:
                self._stamp = _stamp(stream)
                self.size = self._stamp[0]
                self._whole, self._ends = self._checksum(stream), self._checksum_of_ends(stream)

    def beside(self, name: str) -> "File | None":
        """The file that this one names. None if it has no folder to look in."""
        if self.folder is None:
            return None
        path = self.folder / name
        if "\0" in name or not path.is_file():
            raise InputError(f"there is no file {path}; a relative path starts from this file's folder")
        return File(path)

    def blocks(self, offset: int = 0) -> Iterator[bytes]:
        self.verify()
        for position in range(offset, self.size, BLOCK):
            with self._reporting(), self._path.open("rb") as stream:
                self._verify_while_reading(stream)
                stream.seek(position)
                block = stream.read(min(BLOCK, self.size - position))
            yield block

    def verify(self) -> None:
        with self._reporting(), self._path.open("rb") as stream:
            self._verify(stream)

    def _verify(self, stream: BinaryIO) -> None:
        stamp = _stamp(stream)
        if stamp != self._stamp and (stamp[0] < self.size or self._checksum(stream) != self._whole):
            raise InputError(f"{self.name} has changed since this run first read it; run again, or work on a copy")
        self._stamp = stamp

    def _verify_while_reading(self, stream: BinaryIO) -> None:
        # A recording that is still being written grows between any two blocks: too often to read it all again.
        stamp = _stamp(stream)
        if stamp[0] > self._stamp[0] and self._checksum_of_ends(stream) == self._ends:
            self._stamp = stamp
        else:
            self._verify(stream)

    def _checksum(self, stream: BinaryIO) -> int:
        stream.seek(0)
        checksum = 0
        for position in range(0, self.size, BLOCK):
            checksum = zlib.crc32(stream.read(min(BLOCK, self.size - position)), checksum)
        return checksum

    def _checksum_of_ends(self, stream: BinaryIO) -> int:
        length = min(BLOCK, self.size)
        stream.seek(0)
        head = stream.read(length)
        stream.seek(self.size - length)
        return zlib.crc32(head + stream.read(length))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise InputError(f"{self.name}: no such file or folder; check the path") from None
        except IsADirectoryError:
            raise InputError(f"{self.name} is a folder; name a file in it") from None
        except OSError as error:
            raise InputError(f"{self.name} cannot be read: {error.strerror or error}") from None


class Upload(File):
    """A file that was sent over HTTP, kept at `path`. It can name only those that were sent with it."""

    def __init__(self, path: Path, name: str, sent: Mapping[str, File]) -> None:
        super().__init__(path)
        self.name, self.folder = name, None
        self._sent = sent

    def beside(self, name: str) -> File:
        if found := self._sent.get(PurePosixPath(name).name):
            return found
        raise InputError(f"the server reads none of its own files; import {name[:200]} together with this one")


def _stamp(stream: BinaryIO) -> tuple[int, int, int]:
    status = os.fstat(stream.fileno())
    return status.st_size, status.st_mtime_ns, status.st_ino


def _rereadable(given: str) -> Path:
    if given == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("`-` reads standard input, but nothing is piped in; pipe a file in, or name one")
        return _spooled(sys.stdin.buffer)
    if not given or "\0" in given:
        raise FileNotFoundError
    path = Path(given)
    with path.open("rb") as stream:
        if stat.S_ISREG(os.fstat(stream.fileno()).st_mode) and not system.names_descriptor(given):
            return path.absolute()
        return _spooled(stream)


def _spooled(stream: BinaryIO) -> Path:
    import tempfile

    descriptor, name = tempfile.mkstemp(prefix="seatrial-input-")
    atexit.register(Path(name).unlink, missing_ok=True)
    with os.fdopen(descriptor, "wb") as spool:
        while block := stream.read(BLOCK):
            spool.write(block)
            if not block.strip(b"\0") and spool.tell() == BLOCK:
                break  # No source begins like this, and a device such as /dev/zero has no end.
    return Path(name)
