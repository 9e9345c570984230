"""A run's state as one compressed pickle, in memory or in a file."""

import io
import pickle
import shutil
import tempfile
import threading
import weakref
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self

from seatrial.base.compression import zstd

_DISK_LEFT_FREE = 1 << 30
_OPTIONS: dict[int, int] = {zstd.CompressionParameter.compression_level: 1, zstd.CompressionParameter.checksum_flag: 1}
_reading = threading.Lock()


class PackedState:
    """Both ways go through a stream, since `pickle.dumps` and `loads` keep all other threads waiting."""

    def __init__(self, packed: bytes | Path) -> None:
        self._packed: bytes | Path | IO[bytes] = packed
        self.size = len(packed) if isinstance(packed, bytes) else packed.stat().st_size

    @classmethod
    def of(cls, value: object, pickler: type[pickle.Pickler] = pickle.Pickler) -> Self:
        buffer = io.BytesIO()
        with zstd.ZstdFile(buffer, "wb", options=_OPTIONS) as stream:
            pickler(stream, pickle.HIGHEST_PROTOCOL).dump(value)
        return cls(buffer.getvalue())

    @property
    def is_on_disk(self) -> bool:
        return not isinstance(self._packed, bytes)

    def unpack(self) -> Any:
        with zstd.ZstdFile(io.BytesIO(self.read())) as stream:
            value = pickle.load(stream)
            stream.read()  # The checksum is at the end.
        return value

    def read(self) -> bytes:
        packed = self._packed
        if isinstance(packed, bytes):
            return packed
        if isinstance(packed, Path):
            packed.touch()  # A folder drops the least recently used first.
            return packed.read_bytes()
        with _reading:
            packed.seek(0)
            return packed.read()

    def spill(self) -> None:
        """Move it to a file that has no name and goes with its process, if the disk has space to spare."""
        with suppress(OSError):
            if shutil.disk_usage(tempfile.gettempdir()).free > self.size + _DISK_LEFT_FREE:
                file = tempfile.TemporaryFile(buffering=0, prefix="seatrial-")  # noqa: SIM115 (closed with self)
                weakref.finalize(self, file.close)
                if file.write(self.read()) == self.size:
                    self._packed = file
