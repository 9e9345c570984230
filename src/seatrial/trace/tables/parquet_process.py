"""Has `parquet_worker` decode a file."""

import os
import pickle
import subprocess
import sys
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any

from seatrial.errors import InputError
from seatrial.trace.parquet import MAGIC, PANIC


def decoded(name: str, data: bytearray) -> Generator[Any]:
    """The column names, and then each batch's row count and columns. Close it to end the program."""
    if not data.endswith(MAGIC):
        raise _unreadable(name, "it is cut off")
    command = [
        sys.executable,
        "-I",
        "-S",
        str(Path(__file__).with_name("parquet_worker.py")),
        *map(os.fspath, sys.path),
    ]
    # In a session of its own, Ctrl-C does not reach it, and cannot look like the file's fault.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
    ) as worker:
        assert worker.stdin
        assert worker.stdout
        try:
            with suppress(BrokenPipeError), worker.stdin:
                worker.stdin.write(data)
            while (part := pickle.load(worker.stdout)) is not None:
                if isinstance(part, str):
                    raise _unreadable(name, part.removeprefix(PANIC))
                yield part
        except (EOFError, pickle.UnpicklingError):
            raise _unreadable(name, "it is damaged, or takes more memory than there is") from None
        finally:
            worker.kill()


def _unreadable(name: str, why: str) -> InputError:
    return InputError(f"{name} cannot be read as Parquet ({why}); write it again")
