"""The folder of a sweep: a journal with a line for each finished run, and the table and page made from it."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

from seatrial.analysis.sweep.run import Outcome
from seatrial.base import system
from seatrial.base.errors import InputError, SeatrialError
from seatrial.results.folder import check_writable, is_plain_file, opens_with, refuse_foreign, write_files

JOURNAL, TABLE, PAGE = "sweep-journal.jsonl", "sweep.csv", "report.html"
_HEADER = '{"seatrial": "sweep journal"}\n'
_PAGE_OPENING = "<!doctype html>\n<!-- seatrial sweep -->\n"
_TABLE_OPENING = "scheduler_config,"


class Folder:
    def __init__(self, path: Path, journal: BinaryIO) -> None:
        self.path = path
        self._journal = journal

    def finished(self, keys: set[str]) -> dict[str, Outcome]:
        """A line that is cut off or damaged is passed over, so its run is made again."""
        found = {}
        with (self.path / JOURNAL).open("rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError, KeyError, RecursionError):
                    entry = json.loads(line)
                    outcome = Outcome(entry["figures"], entry["warnings"], verdict=entry["verdict"])
                    if entry["run"] in keys and entry["check"] == _check_of(entry["run"], outcome):
                        found[entry["run"]] = outcome
        return found

    def keep(self, key: str, outcome: Outcome) -> None:
        entry = {"run": key, "figures": outcome.figures, "warnings": outcome.warnings, "verdict": outcome.verdict}
        self.append(json.dumps(entry | {"check": _check_of(key, outcome)}) + "\n")

    def append(self, text: str) -> None:
        try:
            rest = text.encode()
            while rest:
                rest = rest[self._journal.write(rest) :]
            os.fsync(self._journal.fileno())
        except OSError as error:
            raise SeatrialError(f"cannot write results to {self.path}: {error.strerror or error}") from None

    def write(self, table: list[str], page: str) -> None:
        check_folder(self.path)
        write_files(self.path, {TABLE: table, PAGE: [page]})


def check_folder(path: Path) -> None:
    check_writable(path)
    journal = path / JOURNAL
    has_journal, has_page = opens_with(journal, _HEADER), opens_with(path / PAGE, _PAGE_OPENING)
    is_just_begun = is_plain_file(journal) and journal.stat().st_size < len(_HEADER)
    ours = {
        JOURNAL: has_journal or (is_just_begun and _HEADER.encode().startswith(journal.read_bytes())),
        TABLE: (has_journal or has_page) and opens_with(path / TABLE, _TABLE_OPENING),
        PAGE: has_page,
    }
    refuse_foreign(path, (name for name, is_ours in ours.items() if not is_ours), "sweep's")


@contextmanager
def opened_folder(path: Path) -> Iterator[Folder]:
    """The system lifts the lock however this process ends."""
    check_folder(path)
    path.mkdir(parents=True, exist_ok=True)
    with (path / JOURNAL).open("a+b", buffering=0) as journal:
        if not system.try_lock(journal.fileno()):
            raise InputError(f"another sweep is writing to {path}; wait for it, or choose another folder")
        folder, size = Folder(path, journal), journal.seek(0, os.SEEK_END)
        journal.seek(max(size - 1, 0))
        if size < len(_HEADER):
            folder.append(_HEADER[size:])
        elif journal.read(1) != b"\n":
            folder.append("\n")
        yield folder


def _check_of(key: str, outcome: Outcome) -> str:
    return sha256(json.dumps([key, *outcome]).encode()).hexdigest()[:16]
