"""Calls a function in other processes. One that dies fails its own call only, and none outlives this process."""

import gc
import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from seatrial.errors import SeatrialError, reworded

Answer = TypeVar("Answer")
# Not multiprocessing, which a Dask worker may not use, and whose children outlive a parent that is killed.
_SERVE = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(int(sys.argv[1]))"
_LOOK_UP_SECONDS = 0.5
_SECONDS_TO_END = 10


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def peak_memory() -> int:
    """Of this process, in bytes."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def fitting_in_memory(memory_each: int) -> int:
    """How many processes of that size take half of the machine's or the container's memory; at least one."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return max(memory // 2 // memory_each, 1)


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
    try:
        while (waiting or any(each.call is not None for each in workers)) and is_wanted():
            room = min(jobs, fitting_in_memory(measured or memory_each)) if memory_each else jobs
            for worker in [each for each in workers if each.call is None]:
                if len(workers) > room or worker.process.poll() is not None:
                    worker.end()
                    workers.remove(worker)
                elif waiting:
                    worker.begin(function, *waiting.popleft())
            while waiting and len(workers) < room:
                workers.append(_Worker())
                workers[-1].begin(function, *waiting.popleft())
            ready = wait([each.pipe for each in workers if each.call is not None], _LOOK_UP_SECONDS)
            for worker in workers:
                if (call := worker.call) is not None and (worker.pipe in ready or worker.process.poll() is not None):
                    answer, memory = worker.answer()
                    measured = max(measured, memory)
                    yield call, answer
    finally:
        for worker in workers:
            worker.process.terminate()
        for worker in workers:
            worker.end()


class _Worker:
    def __init__(self) -> None:
        self.call: int | None = None
        self.pipe, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", _SERVE, str(theirs.fileno()), *sys.path],
                stdin=subprocess.DEVNULL,
                stdout=2,  # What a plugin prints is no result.
                pass_fds=[theirs.fileno()],
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
                start_new_session=True,
            )

    def begin(self, function: Callable[..., Any], call: int, arguments: tuple[Any, ...]) -> None:
        self.call = call
        with suppress(OSError):  # It has died, as `answer` will say.
            self.pipe.send((function, arguments))

    def answer(self) -> tuple[Any, int]:
        self.call = None
        with suppress(EOFError, OSError):
            if self.pipe.poll():
                answer, memory = self.pipe.recv()
                return answer, memory
        status = self._status()
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        hint = ", perhaps for lack of memory" if status == -signal.SIGKILL else ""
        return SeatrialError(f"the process of the run {how}{hint}"), 0

    def end(self) -> None:
        """It gets a moment to stop a control plane. Whatever else it started goes with it."""
        try:
            self._status(after=signal.SIGTERM)
        finally:
            self.pipe.close()
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def _status(self, after: int = 0) -> int:
        self.process.send_signal(after)
        try:
            return self.process.wait(_SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()


def serve(descriptor: int) -> None:
    """The other end of a `_Worker`."""
    os.set_inheritable(descriptor, False)
    pipe, calls = Connection(descriptor), SimpleQueue[bytes]()
    sys.unraisablehook = _unraisable
    threading.Thread(target=_listen, args=(pipe, calls), daemon=True).start()
    with suppress(KeyboardInterrupt, OSError):
        while True:
            call = calls.get()
            signal.signal(signal.SIGTERM, _unwind)
            answer = _answer_to(call)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            sys.stdout.flush()
            pipe.send((answer, peak_memory()))
            gc.collect()
    os._exit(128 + signal.SIGTERM)


def _unwind(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt  # SystemExit would be taken for a plugin's fault.


def _unraisable(details: "sys.UnraisableHookArgs") -> None:
    if details.exc_type is KeyboardInterrupt:  # The signal came during a finalizer, which cannot unwind.
        os._exit(128 + signal.SIGTERM)
    sys.__unraisablehook__(details)


def _listen(pipe: Connection, calls: SimpleQueue[bytes]) -> None:
    """The system closes the pipe however the parent ends."""
    with suppress(EOFError, OSError):
        while True:
            calls.put(pipe.recv_bytes())
    os.killpg(0, signal.SIGKILL)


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
