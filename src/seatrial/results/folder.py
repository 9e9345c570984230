"""Writing a result's files: all of them or none, and never over a file that is not an earlier result's."""

import os
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from seatrial.errors import InputError, SeatrialError
from seatrial.results.tables import ALLOCATION_COLUMNS, POD_COLUMNS

_OPENINGS = {
    "pods.csv": ",".join(POD_COLUMNS) + "\n",
    "allocation.csv": ",".join(ALLOCATION_COLUMNS) + "\n",
    "replicas.csv": "time,cluster,namespace,name,current,desired,reason\n",
    "report.html": "<!doctype html>\n<!-- seatrial report -->\n",
    "summary.json": '{\n  "seatrial": "',
}
_ALWAYS_WRITTEN = ("pods.csv", "allocation.csv", "report.html", "summary.json")


def check_folder(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"cannot write results to {folder}: {nearest} is not a folder; choose another folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"cannot write results to {folder}: {nearest} is not writable; choose another folder")
    earlier = _earlier_result(folder)
    if foreign := [name for name in _ALWAYS_WRITTEN if os.path.lexists(folder / name) and name not in earlier]:
        raise InputError(
            f"{folder} holds {' and '.join(foreign)}, which seatrial does not recognise as an earlier result "
            f"and will not overwrite; choose another folder, or move {'it' if len(foreign) == 1 else 'them'} away"
        )


def write_folder(folder: Path, files: Mapping[str, Iterable[str]]) -> None:
    check_folder(folder)
    drafts = {name: folder / f".{name}.{os.urandom(4).hex()}.partial" for name in files}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, chunks in files.items():
            with drafts[name].open("x", encoding="utf-8", errors="backslashreplace", newline="") as file:
                file.writelines(chunks)
        with _uninterrupted():
            for name in _earlier_result(folder) - files.keys():
                (folder / name).unlink()
            for name, draft in drafts.items():
                draft.replace(folder / name)
    except OSError as error:
        raise SeatrialError(f"cannot write results to {folder}: {error.strerror or error}") from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _earlier_result(folder: Path) -> set[str]:
    """A table's header alone proves nothing: a user's own file may have the same columns."""
    names = {name for name, opening in _OPENINGS.items() if _opens_with(folder / name, opening)}
    return names if names & {"summary.json", "report.html"} else set()


def _opens_with(path: Path, opening: str) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(len(opening)) == opening


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back, so that it cannot leave the files of two runs side by side."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield
        return
    held: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if held:
            signal.raise_signal(signal.SIGINT)
