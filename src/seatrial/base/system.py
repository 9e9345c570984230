"""All that differs by operating system. It imports nothing of ours and little else, so that helper programs can use it.

A POSIX call is made where Python has it, and a Windows call on Windows. Where neither holds, the safeguard is left out.
"""

import os
import re
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import subprocess

WINDOWS = sys.platform == "win32"
_os: Any = os
_signal: Any = signal
"""Untyped, since which names these have depends on the system."""


def _module(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        return None


_fcntl, _resource = _module("fcntl"), _module("resource")


def _kernel32() -> Any:
    return _module("ctypes").WinDLL("kernel32", use_last_error=True)


# Signals and processes

ENDING_SIGNALS: list[int] = [
    getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]
"""Those that ask a program to end, apart from Ctrl-C."""
HAS_PROCESS_GROUPS = hasattr(os, "killpg") and hasattr(signal, "SIGKILL")
APART: dict[str, Any] = {"creationflags": 0x200} if WINDOWS else {"start_new_session": True}
"""Options for `Popen` by which Ctrl-C does not reach the program, and `end_group` reaches all that it starts."""


def end_group(process: "subprocess.Popen[bytes]") -> None:
    """End a program that leads a process group, and all that it has started."""
    if HAS_PROCESS_GROUPS:
        with suppress(ProcessLookupError, PermissionError):
            _os.killpg(process.pid, _signal.SIGKILL)
        return
    if WINDOWS and process.poll() is None:
        import subprocess

        taskkill = Path(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
        subprocess.run([taskkill, "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
    process.terminate()


def end_own_group() -> None:
    if HAS_PROCESS_GROUPS:
        _os.killpg(0, _signal.SIGKILL)
    os._exit(1)


def was_killed(status: int) -> bool:
    """As the system does to a process that takes too much memory."""
    return HAS_PROCESS_GROUPS and status == -_signal.SIGKILL


def after_fork(reset: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):
        _os.register_at_fork(after_in_child=reset)


def bare_environment() -> dict[str, str]:
    """Only what Python may need to start."""
    return {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "SYSTEMROOT") if name in os.environ}


def program(name: str) -> str:
    """Windows finds only an .exe by a bare name, and many tools there are a .cmd."""
    import shutil

    return (WINDOWS and shutil.which(name)) or name


# Processors and memory


def cores() -> int:
    return len(_os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def peak_memory() -> int:
    """Of this process, in bytes."""
    if _resource:
        peak: int = _resource.getrusage(_resource.RUSAGE_SELF).ru_maxrss
        return peak * (1 if sys.platform == "darwin" else 1024)
    if not WINDOWS:
        return 0
    import ctypes

    counters = (ctypes.c_size_t * 9)()  # PROCESS_MEMORY_COUNTERS on 64 bits; the second word is the peak.
    _kernel32().K32GetProcessMemoryInfo(ctypes.c_void_p(-1), counters, ctypes.sizeof(counters))
    return int(counters[1])


def machine_memory() -> int:
    """Bytes, of the machine or the container."""
    sizes = [sys.maxsize, *_container_caps()]
    if hasattr(os, "sysconf"):
        sizes.append(_os.sysconf("SC_PHYS_PAGES") * _os.sysconf("SC_PAGE_SIZE"))
    elif WINDOWS:
        import ctypes

        status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX, whose words are its length and the total.
        _kernel32().GlobalMemoryStatusEx(status)
        sizes.append(status[1])
    return min(size for size in sizes if size > 0)


def memory_cap() -> int:
    """Bytes, by `ulimit -v` or the container's limit."""
    own = _resource.getrlimit(_resource.RLIMIT_AS)[0] if _resource else 0
    return min(cap for cap in (sys.maxsize, own, *_container_caps()) if cap > 0)


def _container_caps() -> Iterator[int]:
    for path in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            yield int(Path(path).read_bytes())


def cap_own_memory(size: int) -> None:
    if _resource:
        with suppress(ValueError, OSError):  # A lower cap holds already, or the system has no such caps.
            _resource.setrlimit(_resource.RLIMIT_AS, (size, _resource.getrlimit(_resource.RLIMIT_AS)[1]))
    elif WINDOWS:
        import ctypes

        kernel32, limits = _kernel32(), (ctypes.c_size_t * 18)()  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION on 64 bits.
        limits[2], limits[14] = 0x100, size  # JOB_OBJECT_LIMIT_PROCESS_MEMORY, and that limit.
        job = ctypes.c_void_p(kernel32.CreateJobObjectW(None, None))
        kernel32.SetInformationJobObject(job, 9, limits, ctypes.sizeof(limits))
        kernel32.AssignProcessToJobObject(job, ctypes.c_void_p(-1))


def crash_quietly() -> None:
    """With no core file, and no dialog."""
    if _resource:
        _resource.setrlimit(_resource.RLIMIT_CORE, (0, 0))
    elif WINDOWS:
        _kernel32().SetErrorMode(3)


_HAS_TIMERS = hasattr(signal, "setitimer") and hasattr(signal, "SIGPROF")
OUT_OF_TIME: int = -_signal.SIGPROF if _HAS_TIMERS else 1
"""The exit status of a process that `time_limit` has ended."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """End this process if the block takes longer, even within a C library. It is processor time where possible."""
    if _HAS_TIMERS:
        _signal.setitimer(_signal.ITIMER_PROF, seconds)
        yield
        return
    import faulthandler

    faulthandler.dump_traceback_later(seconds, exit=True)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


# Files

_BINARY: int = getattr(os, "O_BINARY", 0)
_LOCKED_BYTE = 1 << 40
"""Windows keeps readers from a byte that is locked, so it lies beyond the end of any file."""


def cache_folder() -> Path:
    """Where seatrial keeps what it could make again."""
    given = os.environ.get("XDG_CACHE_HOME") or (WINDOWS and os.environ.get("LOCALAPPDATA"))
    return Path(given or Path.home() / ".cache").absolute() / "seatrial"


def open_device(path: Path) -> int:
    return os.open(path, os.O_WRONLY | _BINARY)


def create_private(path: Path) -> int:
    """A new file, which can be renamed or removed while it is open. On Windows it has its folder's permissions."""
    if not WINDOWS:
        return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    ctypes, kernel32 = _module("ctypes"), _kernel32()
    kernel32.CreateFileW.restype = ctypes.c_ssize_t
    for_writing, share_all, new, normal = 0x40000000, 7, 1, 0x80
    handle = kernel32.CreateFileW(str(path), for_writing, share_all, None, new, normal, None)
    if handle == -1:
        raise ctypes.WinError(ctypes.get_last_error())
    descriptor: int = _module("msvcrt").open_osfhandle(handle, os.O_WRONLY | _os.O_NOINHERIT)
    return descriptor


def try_lock(descriptor: int) -> bool:
    """False if another process holds the lock. It ends with the process, and some file systems have none."""
    try:
        if _fcntl:
            _fcntl.flock(descriptor, _fcntl.LOCK_EX | _fcntl.LOCK_NB)
        elif WINDOWS:
            msvcrt, position = _module("msvcrt"), os.lseek(descriptor, 0, os.SEEK_CUR)
            os.lseek(descriptor, _LOCKED_BYTE, os.SEEK_SET)
            try:
                msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            finally:
                os.lseek(descriptor, position, os.SEEK_SET)
    except OSError as error:
        return not isinstance(error, PermissionError if WINDOWS else BlockingIOError)
    return True


def open_folder_lock(folder: Path) -> int:
    """A descriptor for `try_lock`. Windows opens no folders, so there it is of a file that goes when it is closed."""
    if WINDOWS:
        return os.open(folder / ".seatrial-lock", os.O_RDWR | os.O_CREAT | _os.O_TEMPORARY)
    return os.open(folder, os.O_RDONLY)


def check_replaceable(paths: Iterable[Path]) -> None:
    """Windows neither replaces nor removes a file that a program, such as a spreadsheet, has open."""
    for path in paths if WINDOWS else ():
        try:
            path.rename(path)
        except FileNotFoundError:
            continue
        except PermissionError as error:
            raise PermissionError(error.errno, f"{path.name} is open in another program; close it") from None


def remove_unless_open(path: Path) -> None:
    with suppress(*([PermissionError] if WINDOWS else [])):
        path.unlink(missing_ok=True)


def is_private(status: os.stat_result) -> bool:
    """Windows gives no owner or mode here, and keeps a user's own folders from others."""
    return not hasattr(os, "geteuid") or (status.st_uid == _os.geteuid() and not status.st_mode & 0o077)


def names_descriptor(path: str) -> bool:
    """Such a path may lead to a regular file, but not for another process or a second opening."""
    return path.startswith(("/dev/fd/", "/dev/stdin", "/proc/self/fd/"))


@contextmanager
def path_to(secret: bytes) -> Iterator[str]:
    """For a library that reads only by path. A pipe keeps the secret off the disk; on Windows pipes have no path."""
    if WINDOWS or not hasattr(os, "set_blocking"):
        import tempfile

        with tempfile.TemporaryDirectory(prefix="seatrial-") as folder:
            Path(folder, "secret").write_bytes(secret)
            yield str(Path(folder, "secret"))
        return
    reader, writer = os.pipe()
    try:
        _os.set_blocking(writer, False)
        try:
            os.write(writer, secret)
        finally:
            os.close(writer)
        yield f"/dev/fd/{reader}"
    finally:
        os.close(reader)


def is_reader_gone(error: OSError) -> bool:
    """Windows calls a write to a closed pipe an invalid argument."""
    import errno

    return isinstance(error, ConnectionError) or (WINDOWS and error.errno == errno.EINVAL)


REUSE_ADDRESS = not WINDOWS
"""Whether to set SO_REUSEADDR, which on Windows would take a port that another server is listening on."""


# The shell


def quoted(*words: str) -> str:
    """As the user would type them."""
    if not WINDOWS:
        import shlex

        return shlex.join(words)
    escaped = (re.sub(r'(\\*)("|\Z)', lambda found: found[1] * 2 + found[2] * 2, word) for word in words)
    return " ".join(
        word if re.fullmatch(r"[\w+=:./\\-]+", word) else f'"{inner}"'
        for word, inner in zip(words, escaped, strict=True)
    )


def expanded(paths: Iterable[str]) -> tuple[str, ...]:
    """The shells of Windows leave wildcards and ~ to the program."""
    if not WINDOWS:
        return tuple(paths)
    import glob

    whole = (os.path.expanduser(path) for path in paths)  # noqa: PTH111 (never raises)
    return tuple(each for path in whole for each in sorted(glob.glob(path.replace("[", "[[]"))) or [path])  # noqa: PTH207


def shell_call(script: str, argument: str, variable: str) -> dict[str, Any]:
    """Options for `Popen` that run a user's script, with the argument as "$1" and in the variable."""
    environment = os.environ | {variable: argument}
    if WINDOWS:
        return {"args": _for_cmd(script, variable, f"%{variable}%"), "shell": True, "env": environment}
    return {"args": ["/bin/sh", "-c", script, "check", argument], "env": environment}


def shell_line(script: str, argument: str, variable: str) -> str:
    """What to type to make that call."""
    if WINDOWS:
        return _for_cmd(script, variable, argument)
    setting = f"{variable}={quoted(argument)} " if variable in script else ""
    return setting + quoted("sh", "-c", script, "check", argument)


def _for_cmd(script: str, variable: str, value: str) -> str:
    mention = rf'("?)(?:\$(?:1|@|{variable})|\$\{{(?:1|@|{variable})\}}|%{variable}%)\1'
    return re.sub(mention, lambda _: f'"{value}"', script)
