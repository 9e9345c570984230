"""Calls a function in other processes. One that dies fails its own call only, and none outlives this process."""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from queue import Empty, SimpleQueue
from typing import IO, Any, TypeVar

from seatrial.base import streams, system
from seatrial.base.errors import SeatrialError, reworded

Answer = TypeVar("Answer")
# Not multiprocessing, which a Dask worker may not use, and whose children outlive a parent that is killed.
_SERVE = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_GREETING = b"seatrial worker\n"
_LOOK_UP_SECONDS = 0.5
_SECONDS_TO_END = 10


def fitting_in_memory(memory_each: int) -> int:
    """How many processes of that size take half of the machine's or the container's memory; at least one."""
    return max(system.machine_memory() // 2 // max(memory_each, 1), 1)


def in_processes(
    function: Callable[..., Answer],
    calls: Sequence[tuple[Any, ...]],
    jobs: int,
    *,
    memory_each: int | None = None,
    is_wanted: Callable[[], bool] = lambda: True,
) -> Generator[tuple[int, Answer | SeatrialError], None, None]:
    """Each call's number and its answer or error, as they finish. Closing the generator ends the processes.

    `memory_each` holds `jobs` down to what fits. It is a guess, which gives way to what calls really take.
    """
    waiting, measured = deque(enumerate(calls)), 0
    workers: list[_Worker] = []
    news = SimpleQueue[None]()
    try:
        while (waiting or any(each.call is not None for each in workers)) and is_wanted():
            most = min(jobs, fitting_in_memory(measured or memory_each)) if memory_each else jobs
            for worker in [each for each in workers if each.call is None]:
                if len(workers) > most or worker.process.poll() is not None:
                    worker.end()
                    workers.remove(worker)
                elif waiting:
                    worker.begin(function, *waiting.popleft())
            while waiting and len(workers) < most:
                workers.append(_Worker(news))
                workers[-1].begin(function, *waiting.popleft())
            with suppress(Empty):
                news.get(timeout=_LOOK_UP_SECONDS)
            for worker in workers:
                if (call := worker.call) is not None and worker.has_answer():
                    answer, memory = worker.answer()
                    measured = max(measured, memory)
                    yield call, answer
    finally:
        for worker in workers:
            worker.process.terminate()
        for worker in workers:
            worker.end()


class _Worker:
    """Calls go to its standard input, and answers come from its standard output."""

    def __init__(self, news: SimpleQueue[None]) -> None:
        self.call: int | None = None
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _SERVE, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
            **system.APART,
        )
        self._answers = SimpleQueue[bytes | None]()
        threading.Thread(target=self._listen, args=(news,), daemon=True).start()

    def begin(self, function: Callable[..., Any], call: int, arguments: tuple[Any, ...]) -> None:
        self.call = call
        assert self.process.stdin
        with suppress(OSError):  # It has died, as `answer` will say.
            _send(self.process.stdin, (function, arguments))

    def has_answer(self) -> bool:
        return not self._answers.empty() or self.process.poll() is not None

    def answer(self) -> tuple[Any, int]:
        self.call = None
        with suppress(Empty):  # A process that it forked may keep the pipe open.
            if message := self._answers.get(timeout=_LOOK_UP_SECONDS):
                answer, memory = pickle.loads(message)
                return answer, memory
        status = self._status()
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        hint = ", perhaps for lack of memory" if system.was_killed(status) else ""
        return SeatrialError(f"the process of the run {how}{hint}"), 0

    def end(self) -> None:
        """It gets a moment to stop a control plane. Whatever else it started goes with it."""
        assert self.process.stdin
        try:
            self.process.terminate()
            self._status()
        finally:
            system.end_group(self.process)
            with suppress(OSError):
                self.process.stdin.close()

    def _listen(self, news: SimpleQueue[None]) -> None:
        assert self.process.stdout
        with self.process.stdout as pipe:
            # Start-up code of the user's Python, such as a sitecustomize, may have printed before the greeting.
            any(line.endswith(_GREETING) for line in pipe)
            for message in chain(_messages(pipe), [None]):
                self._answers.put(message)
                news.put(None)

    def _status(self) -> int:
        try:
            return self.process.wait(_SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            system.end_group(self.process)
            return self.process.wait()


def _send(pipe: IO[bytes], value: object) -> None:
    message = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    pipe.writelines((len(message).to_bytes(8), message))
    pipe.flush()


def _messages(pipe: IO[bytes]) -> Iterator[bytes]:
    with suppress(OSError):
        while (size := int.from_bytes(pipe.read(8))) and len(message := pipe.read(size)) == size:
            yield message


def serve() -> None:
    """The other end of a `_Worker`."""
    streams.guard()
    questions, answers, calls = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"), SimpleQueue[bytes]()
    streams.lead_nowhere(0)
    os.dup2(2, 1)  # What a plugin prints is no result.
    sys.unraisablehook = _unraisable
    threading.Thread(target=_listen, args=(questions, calls), daemon=True).start()
    with suppress(KeyboardInterrupt, OSError):
        answers.write(_GREETING)
        while True:
            call = calls.get()
            signal.signal(signal.SIGTERM, _unwind)
            answer = _answer_to(call)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            sys.stdout.flush()
            _send(answers, (answer, system.peak_memory()))
            gc.collect()
    os._exit(128 + signal.SIGTERM)


def _unwind(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt  # SystemExit would be taken for a plugin's fault.


def _unraisable(details: "sys.UnraisableHookArgs") -> None:
    if details.exc_type is KeyboardInterrupt:  # The signal came during a finalizer, which cannot unwind.
        os._exit(128 + signal.SIGTERM)
    sys.__unraisablehook__(details)


def _listen(pipe: IO[bytes], calls: SimpleQueue[bytes]) -> None:
    """The system closes the pipe however the parent ends."""
    for call in _messages(pipe):
        calls.put(call)
    system.end_own_group()


def _answer_to(call: bytes) -> object:
    try:
        function, arguments = pickle.loads(call)
        return function(*arguments)
    except SeatrialError as error:
        return reworded(error, str(error))
    except MemoryError:
        return SeatrialError("the run ran out of memory")
    except Exception as error:
        return SeatrialError(f"{type(error).__name__}: {error}")
