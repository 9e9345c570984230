"""Writes a recording: private to its owner, under its name only once it is worth having, and in whole lines."""

import errno
import os
import struct
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec

from seatrial.base import limits, system
from seatrial.base.errors import InputError, SeatrialError
from seatrial.kube.times import END_OF_TIME, SECOND, format_time_exact
from seatrial.record.replayer_keys import replayer_keys
from seatrial.sources.formats.recording.notes import Notes

_CHUNK_BYTES = 1 << 20
_ZSTD_LEVEL = 6
_SKIPPABLE_FRAME = 0x184D2A50
_FULL = (errno.ENOSPC, errno.EDQUOT)


class RecordingWriter:
    """Lines go to a hidden draft until `publish`, and to the file itself after it. The name decides on compression."""

    def __init__(self, path: Path, *, overwrite: bool, draft_name: str = "") -> None:
        check_target(path, overwrite=overwrite)
        self.events = 0
        self.size = 0
        self._name = str(path)
        self._path = Path(os.path.realpath(path))
        self._overwrite = overwrite
        self._packer = _PACKERS.get(path.suffix.lower(), _Plain)()
        self._lines = bytearray()
        self._failed = False
        self._is_device = _is_device(path)
        name = draft_name or f".seatrial-{os.urandom(4).hex()}.partial"
        self._draft = None if self._is_device else self._path.with_name(name)
        try:
            self._descriptor = _created(self._draft) if self._draft else system.open_device(path)
        except OSError as error:
            raise self._failure(error) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def write(self, time: int, action: str, resource: bytes, notes: Notes | None = None) -> None:
        if time >= END_OF_TIME * SECOND:
            raise InputError("a recording cannot hold events after the year 2199; give the sources earlier times")
        self._lines += f'{{"time":"{format_time_exact(time)}","event":"{action}",'.encode()
        if notes is not None:
            self._lines += b'"seatrial":%b,' % msgspec.json.encode(notes)
        self._lines += b'"resource":%b%b}\n' % (resource, replayer_keys(action, resource))
        self.events += 1
        if len(self._lines) >= _CHUNK_BYTES:
            self.flush()

    def flush(self) -> None:
        """All lines so far can then be read, whatever becomes of this process."""
        if self._lines:
            lines, self._lines = bytes(self._lines), bytearray()
            self._store(self._packer.packed(lines))

    def publish(self, *, ended: bool) -> None:
        """Give the file its name. Unless it has `ended`, more may be written."""
        self.flush()
        if ended:
            self._end()
        if self._draft is None:
            return
        try:
            os.fsync(self._descriptor)
            self._move(self._draft)
        except OSError as error:
            raise self._failure(error) from None
        self._draft = None

    def close(self) -> None:
        """A draft that was never published is removed."""
        if self._descriptor < 0:
            return
        try:
            if self._draft:
                self._draft.unlink(missing_ok=True)
            elif not self._failed:
                self.flush()
                self._end()
        finally:
            os.close(self._descriptor)
            self._descriptor = -1

    def _end(self) -> None:
        self._store(self._packer.ending())
        self._packer = _Plain()

    def _store(self, data: bytes) -> None:
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
        except OSError as error:
            self._failed = True
            with suppress(OSError):
                os.ftruncate(self._descriptor, self.size)
            raise self._failure(error) from None
        self.size += len(data)

    def _move(self, draft: Path) -> None:
        if not self._overwrite:
            # A link fails if the name has been taken meanwhile. Not every file system has links.
            with suppress(OSError):
                os.link(draft, self._path)
                draft.unlink()
                return
        check_target(Path(self._name), overwrite=self._overwrite)
        draft.replace(self._path)

    def _failure(self, error: OSError) -> SeatrialError:
        cause = "the disk is full" if error.errno in _FULL else (error.strerror or str(error)).lower()
        kept = "" if self._draft or self._is_device else "; the events written until now can be replayed"
        return SeatrialError(f"cannot write {self._name}: {cause}{kept}")


def check_target(path: Path, *, overwrite: bool) -> None:
    """Refuse now what could not be written later."""
    if str(path) == "-":
        raise InputError("a recording is not written to standard output; name a file")
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if _is_device(path):
        return
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path} exists; choose another name, or overwrite it with --force")
    if _is_being_written(path):
        raise InputError(f"another recorder is writing {path}; stop it, or choose another name")
    folder = Path(os.path.realpath(path)).parent
    if not folder.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}; make it first")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"cannot write {path}: its folder is not writable; choose another")


def _is_being_written(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return not system.try_lock(file.fileno())
    return False


def _is_device(path: Path) -> bool:
    """Such as a named pipe, which is written to and never replaced."""
    return path.exists() and not path.is_file()


def _created(path: Path) -> int:
    descriptor = system.create_private(path)
    system.try_lock(descriptor)
    return descriptor


class _Plain:
    def packed(self, lines: bytes) -> bytes:
        return lines

    def ending(self) -> bytes:
        return b""


class _Gzip(_Plain):
    def __init__(self) -> None:
        self._stream = zlib.compressobj(wbits=31)

    def packed(self, lines: bytes) -> bytes:
        return self._stream.compress(lines) + self._stream.flush(zlib.Z_SYNC_FLUSH)

    def ending(self) -> bytes:
        return self._stream.flush()


class _Zstd(_Plain):
    def __init__(self) -> None:
        from seatrial.base.compression import zstd

        self._taken = self._given = 0
        parameter = zstd.CompressionParameter
        self._stream = zstd.ZstdCompressor(
            options={parameter.compression_level: _ZSTD_LEVEL, parameter.checksum_flag: 1}
        )

    def packed(self, lines: bytes) -> bytes:
        data = self._stream.compress(lines, self._stream.FLUSH_BLOCK)
        self._taken += len(lines)
        self._given += len(data)
        # Large objects that hardly change can pack so well that a reader would take the file for a bomb.
        if 2 * self._taken > max(limits.FREE_EXPANSION_BYTES, limits.EXPANSION.default * self._given):
            padding = 3 * self._taken // limits.EXPANSION.default - self._given
            self._given += padding
            return data + self._stream.flush() + struct.pack("<II", _SKIPPABLE_FRAME, padding) + bytes(padding)
        return data

    def ending(self) -> bytes:
        return self._stream.flush()


_PACKERS: dict[str, type[_Plain]] = {".gz": _Gzip, ".zst": _Zstd, ".zstd": _Zstd}
