"""A running scheduler, and the thread that reads its log."""

import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from seatrial.base.errors import SeatrialError
from seatrial.real.control_plane.processes import Processes, ending, quoted_log
from seatrial.real.scheduler import klog
from seatrial.real.scheduler.attempts import MESSAGES, Attempts

MAX_LOG_BYTES = 32 * 2**20
"""The log's file is then renamed, in place of the one before."""
_NAME = "scheduler"
_TAIL_LINES = 20
_PANIC_LINES = 30
_WANTED = frozenset(message.encode() for message in MESSAGES)
# In any words, a line from these files with one of these fields tells something that we need.
_OWN_FILE = re.compile(rb"(schedule_one\w*|(scheduling|active|backoff)_queue|preemption|executor)\.go")
_TELLING = frozenset(("queue", "score", "evaluatedNodes", "victim", "waitingPod", "numVictims"))
_HARMLESS = (b"Victim Pod is already", b"Could not add DisruptionTarget", b"Tried to preempt")
_UNSERVED = re.compile(rb"failed to list \*?([^:]+): the server could not find the requested resource")
_AWAITED = re.compile(rb"informers/factory\.go|dynamicinformer/")
"""Informers without which it never begins. A plugin may do without its own, and not every build names them."""
_GATES = {"v1.DeviceTaintRule": "DRADeviceTaintRules"}
"""Features that only read these objects, and so change nothing on a server that can hold none."""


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
        self._unserved = ""
        """A resource that it waits for, and that the API server lacks."""
        self._perhaps_awaited = ""
        self._processes = processes
        self._start(command)

    def _start(self, command: Sequence[str | Path]) -> None:
        self._command, self._unserved = command, ""
        self._process = self._processes.start(_NAME, command, piped=True)
        args = (self._process.stdout, self._processes.log(_NAME))
        self._reader = threading.Thread(target=self._read, args=args, name="seatrial-log", daemon=True)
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
        if self._unserved:
            self._start_without(self._unserved)

    def _start_without(self, resource: str) -> None:
        gate = _GATES.get(resource)
        if gate is None or any(f"{gate}=" in str(word) for word in self._command):
            raise self._waits_for(resource)
        self._processes.stop(_NAME)
        self._reader.join()
        self._start([self._command[0], f"--feature-gates={gate}=false", *self._command[1:]])

    def _waits_for(self, resource: str) -> SchedulerError:
        return SchedulerError(
            f"the scheduler {self._name} waits for {resource}, which the API server does not serve. For a custom "
            "resource, add its CustomResourceDefinition to the sources. Otherwise give the scheduler's own release "
            "with --kubernetes-version, or turn off the feature with --scheduler-arg=--feature-gates=NAME=false"
        )

    def check_patience(self, since: float, awaited: str) -> None:
        if time.monotonic() - since > self._patience:
            if self._perhaps_awaited and not self._attempts.ended:
                raise self._waits_for(self._perhaps_awaited)
            raise SchedulerError(
                f"the scheduler {self._name} seems to hang: for {self._patience:g} s it has not {awaited}. If it is "
                f"only slow, raise --scheduler-timeout. {self._end_of_log()}"
            )

    def _end_of_log(self) -> str:
        """A Go panic says first what matters, so its start is shown rather than its end."""
        with self.changed:
            return quoted_log([*self._tail, *self._panic])

    def _read(self, output: IO[bytes], path: Path) -> None:
        records = klog.records(output)
        with output, suppress(FileNotFoundError):  # The folder goes when the run is closed.
            while self._read_into(records, path):
                path.replace(path.with_suffix(".old.log"))

    def _read_into(self, records: Iterator[bytes], path: Path) -> bool:
        """True once the file is full, False at the end of the output."""
        with path.open("wb", buffering=0) as file:
            size = 0
            for record in records:
                with self.changed:
                    self._note(record)
                with suppress(OSError):  # The run does not depend on this copy.
                    size += file.write(record)
                if size >= MAX_LOG_BYTES:
                    return True
        return False

    def _note(self, record: bytes) -> None:
        header, attempts = klog.HEADER.match(record), self._attempts
        if self._panic or record.startswith((b"panic: ", b"fatal error: ")):
            self._panic += [record][: _PANIC_LINES - len(self._panic)]
        elif not (header and record.startswith(b"FLAG: ", header.end())):  # They would bury why it did not start.
            self._tail.append(record)
        if header is None:
            return
        message = header["message"] or b""
        if message in _WANTED:
            try:
                attempts.note(message.decode(), klog.fields(record[header.end() :]))
            except (KeyError, ValueError, TypeError):
                self._note_not_understood(header)
            self.changed.notify()
        elif _OWN_FILE.fullmatch(header["file"]):
            if _TELLING & klog.fields(record[header.end() :]).keys() and not message.startswith(_HARMLESS):
                self._note_not_understood(header)
        elif not attempts.ended and (unserved := _UNSERVED.search(record)):
            resource = unserved[1].decode(errors="replace")
            if resource in _GATES or _AWAITED.search(record):
                self._unserved = self._unserved or resource
            else:
                self._perhaps_awaited = resource

    def _note_not_understood(self, header: re.Match[bytes]) -> None:
        if header["message"] and _OWN_FILE.fullmatch(header["file"]):  # A plugin may log the same words.
            self._attempts.not_understood[f'"{header["message"].decode(errors="replace")}"'] = None
