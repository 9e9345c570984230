"""Has `parquet_worker` decode a file."""

import pickle
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any

from seatrial.base import system
from seatrial.base.errors import InputError
from seatrial.base.scripts import start_worker
from seatrial.sources.formats.parquet import MAGIC, PANIC


def decoded(name: str, data: bytearray) -> Generator[Any]:
    """The column names, and then each batch's row count and columns. Close it to end the program."""
    if not data.endswith(MAGIC):
        raise _unreadable(name, "it is cut off")
    with start_worker(Path(__file__).with_name("parquet_worker.py")) as worker:
        assert worker.stdin
        assert worker.stdout
        try:
            with suppress(OSError), worker.stdin:
                worker.stdin.write(data)
            while (part := pickle.load(worker.stdout)) is not None:
                if isinstance(part, str):
                    raise _unreadable(name, part.removeprefix(PANIC))
                yield part
        except (EOFError, pickle.UnpicklingError):
            raise _unreadable(name, "it is damaged, or takes more memory than there is") from None
        finally:
            system.end_group(worker)


def _unreadable(name: str, why: str) -> InputError:
    return InputError(f"{name} cannot be read as Parquet ({why}); write it again")
