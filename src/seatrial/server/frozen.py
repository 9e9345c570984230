"""A pickled value, compressed. A large one is kept in a temporary file that has no name, and goes with its process."""

import gc
import io
import pickle
import shutil
import tempfile
import threading
import weakref
from contextlib import suppress
from itertools import count
from typing import IO, Any

from seatrial.sources.text.compression import zstd

MOST_BYTES_UNSPILLED = 2 << 20
_DISK_LEFT_FREE = 1 << 30
_THAWS_PER_COLLECTION = 32
_thaws = count(1)
_reading = threading.Lock()


class Frozen:
    """Both ways go through a stream, since `pickle.dumps` and `loads` keep all other threads waiting."""

    def __init__(self, value: object) -> None:
        buffer = io.BytesIO()
        with zstd.ZstdFile(buffer, "wb", level=1) as stream:
            pickle.dump(value, stream, pickle.HIGHEST_PROTOCOL)
        packed = buffer.getvalue()
        self.size = len(packed)
        self._file = _spilled(packed) if self.size > MOST_BYTES_UNSPILLED else None
        self._packed = b"" if self._file else packed
        if self._file:
            weakref.finalize(self, self._file.close)

    @property
    def is_on_disk(self) -> bool:
        return self._file is not None

    def thawed(self) -> Any:
        packed = _read(self._file) if self._file else self._packed
        if not next(_thaws) % _THAWS_PER_COLLECTION:
            gc.collect()  # What is moved below does not count towards a collection, so none would come by itself.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return pickle.load(zstd.ZstdFile(io.BytesIO(packed)))
        finally:
            # Straight to the oldest generation: passing through the younger two would cost more than the loading.
            gc.freeze()
            gc.unfreeze()
            if collecting:
                gc.enable()


def _read(file: IO[bytes]) -> bytes:
    with _reading:
        file.seek(0)
        return file.read()


def _spilled(packed: bytes) -> IO[bytes] | None:
    """None if the disk has no room to spare."""
    with suppress(OSError):
        if shutil.disk_usage(tempfile.gettempdir()).free > len(packed) + _DISK_LEFT_FREE:
            file = tempfile.TemporaryFile(buffering=0, prefix="seatrial-")  # noqa: SIM115 (it is the caller's to close)
            with suppress(OSError):
                if file.write(packed) == len(packed):
                    return file
            file.close()
    return None
