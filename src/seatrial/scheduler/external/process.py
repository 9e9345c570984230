"""A running scheduler, and the thread that reads its log."""

import re
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec

from seatrial.cluster.plane.processes import Processes, ending, quoted_log
from seatrial.errors import SeatrialError
from seatrial.scheduler.external.attempts import MESSAGES, Attempts

MAX_LOG_BYTES = 32 * 2**20
"""The log's file is then renamed, in place of the one before."""
MAX_LINE_BYTES = 2**20
_NAME = "scheduler"
_TAIL_LINES = 20
_PANIC_LINES = 30
_MESSAGE = re.compile(rb'"msg":"([^"]*)"')
_WANTED = frozenset(message.encode() for message in MESSAGES)
# client-go's account of each request, bodies included, is most of the log and tells nothing of scheduling.
_TRAFFIC = re.compile(rb'"caller":"transport/round_trippers\.go|"msg":"(Request|Response) Body"')


class SchedulerError(SeatrialError):
    """The scheduler crashed or hung. `status` is None if it still runs. `panic` has the first lines of a Go panic."""

    def __init__(self, text: str, status: int | None = None, panic: Sequence[str] = ()) -> None:
        super().__init__(text)
        self.status = status
        self.panic = panic


class SchedulerProcess:
    def __init__(
        self, processes: Processes, command: Sequence[str | Path], attempts: Attempts, patience_seconds: float
    ) -> None:
        self.changed = threading.Condition()
        """Guards `attempts`."""
        self._name = Path(command[0]).name
        self._attempts = attempts
        self._patience = patience_seconds
        self._tail: deque[bytes] = deque(maxlen=_TAIL_LINES)
        self._panic: list[bytes] = []
        self._process = processes.start(_NAME, command, piped=True)
        self._reader = threading.Thread(
            target=self._read, args=(self._process.stdout, processes.log(_NAME)), name="seatrial-log", daemon=True
        )
        self._reader.start()

    def wait(self, condition: Callable[[], object], seconds: float) -> bool:
        with self.changed:
            if self.changed.wait_for(condition, seconds):
                return True
        self.check()
        return False

    def wait_or_fail(self, condition: Callable[[], object], awaited: str) -> None:
        since = time.monotonic()
        while not self.wait(condition, 0.05):
            self.check_patience(since, awaited)

    def check(self) -> None:
        if (status := self._process.poll()) is not None:
            self._reader.join(2)
            with self.changed:
                panic = [line.decode(errors="replace").strip() for line in self._panic]
            raise SchedulerError(f"the scheduler {self._name} {ending(status)}. {self._end_of_log()}", status, panic)

    def check_patience(self, since: float, awaited: str) -> None:
        if time.monotonic() - since > self._patience:
            raise SchedulerError(
                f"the scheduler {self._name} seems to hang: for {self._patience:g} s it has not {awaited}. If it is "
                f"only slow, raise --scheduler-timeout. {self._end_of_log()}"
            )

    def _end_of_log(self) -> str:
        """A Go panic says first what matters, so its start is shown rather than its end."""
        with self.changed:
            return quoted_log([*self._tail, *self._panic])

    def _read(self, output: IO[bytes], path: Path) -> None:
        with output, suppress(FileNotFoundError):  # The folder goes when the run is closed.
            while self._read_into(output, path):
                path.replace(path.with_suffix(".old.log"))

    def _read_into(self, output: IO[bytes], path: Path) -> bool:
        """True once the file is full, False at the end of the output."""
        with path.open("wb", buffering=0) as file:
            size, unwanted = 0, False
            while size < MAX_LOG_BYTES:
                line = output.readline(MAX_LINE_BYTES)
                if not line:
                    return False
                unwanted = unwanted or _TRAFFIC.search(line, 0, 300) is not None
                if not unwanted:
                    self._note(line)
                    with suppress(OSError):  # The run does not depend on this copy.
                        size += file.write(line)
                unwanted = unwanted and not line.endswith(b"\n")
        return True

    def _note(self, line: bytes) -> None:
        found = _MESSAGE.search(line)
        with self.changed:
            if self._panic or line.startswith((b"panic: ", b"fatal error: ")):
                self._panic += [line][: _PANIC_LINES - len(self._panic)]
            elif not (found and found[1].startswith(b"FLAG: ")):  # They would bury why it did not start.
                self._tail.append(line)
            if found and found[1] in _WANTED:
                # A plugin may log anything, the same words included.
                with suppress(msgspec.DecodeError, UnicodeDecodeError, KeyError, TypeError):
                    self._attempts.note(msgspec.json.decode(line))
                self.changed.notify()
