"""Keeps a sweep's finished runs in its folder, and makes those that are not there yet."""

import json
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from importlib.metadata import entry_points
from pathlib import Path
from typing import BinaryIO

from seatrial.analysis.processes import in_processes
from seatrial.analysis.sweep.inputs import BUILD, Inputs
from seatrial.analysis.sweep.run import Outcome, SweepRun, make_run, outcome_of
from seatrial.base import system
from seatrial.base.errors import InputError, SeatrialError
from seatrial.base.system import cores, peak_memory
from seatrial.results.folder import check_writable, is_plain_file, opens_with, refuse_foreign, write_files
from seatrial.scheduler.python.registry import ENTRY_POINTS
from seatrial.sources.table import Table

JOURNAL, TABLE, PAGE = "sweep-journal.jsonl", "sweep.csv", "report.html"
_HEADER = '{"seatrial": "sweep journal"}\n'
_PAGE_OPENING = "<!doctype html>\n<!-- seatrial sweep -->\n"
_TABLE_OPENING = "scheduler_config,"
_MEMORY_PER_INPUT_BYTE = 20
_CORES_OF_A_CONTROL_PLANE = 4


class Folder:
    """A journal with a line for each finished run, and the table and page made from it."""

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


class SweepRunner:
    """Runs that are alike in all but their place in the grid are made once."""

    def __init__(self, inputs: Inputs, copies: Path, runs: Sequence[SweepRun], folder: Folder | None) -> None:
        self._inputs = inputs
        self._copies = copies
        self._folder = folder
        common = _identity(inputs)
        self._keys = [_key(common, run) for run in runs]
        self._runs = dict(zip(self._keys, runs, strict=True))
        self._outcomes = folder.finished(set(self._keys)) if folder else {}
        self.reused = sum(key in self._outcomes for key in self._keys)

    @property
    def kept(self) -> int:
        return sum(key in self._outcomes and self._outcomes[key].error is None for key in self._keys)

    def finish(
        self, jobs: int | None, dask: str | None, progress: Callable[[int, int], None], tell: Callable[[str], None]
    ) -> list[Outcome]:
        """The outcomes in the order of the runs."""
        if keys := [key for key in self._runs if key not in self._outcomes]:
            progress(len(self._outcomes), len(self._runs))
            with closing(self._made([self._runs[key] for key in keys], jobs, dask, tell)) as outcomes:
                for number, outcome in outcomes:
                    if self._folder and outcome.error is None:
                        self._folder.keep(keys[number], outcome)
                    self._outcomes[keys[number]] = outcome
                    progress(len(self._outcomes), len(self._runs))
        return [self._outcomes[key] for key in self._keys]

    def _made(
        self, runs: list[SweepRun], jobs: int | None, dask: str | None, tell: Callable[[str], None]
    ) -> Generator[tuple[int, Outcome], None, None]:
        if dask:
            from seatrial.analysis.sweep.on_dask import runs_on_dask

            yield from runs_on_dask(dask, self._inputs, self._copies, runs, tell)
            return
        memory = None if jobs else self._memory_guess(runs)
        jobs = jobs or max(cores() // (_CORES_OF_A_CONTROL_PLANE if self._inputs.plan.backend else 1), 1)
        calls = [(self._inputs, self._copies, run) for run in runs]
        with closing(in_processes(make_run, calls, jobs, memory_each=memory)) as answers:
            for number, answer in answers:
                yield number, outcome_of(answer)

    def _memory_guess(self, runs: list[SweepRun]) -> int:
        size = sum(path.stat().st_size for path in self._copies.rglob("*"))
        return peak_memory() + int(size * _MEMORY_PER_INPUT_BYTE * max([1.0, *(float(run.load) for run in runs)]))


def _identity(inputs: Inputs) -> str:
    """All that runs have in common and that a result depends on."""
    plan = inputs.plan
    columns = [each.columns for each in plan.sources if isinstance(each, Table)]
    installed = sorted((each.value, each.dist and each.dist.version) for each in entry_points(group=ENTRY_POINTS))
    options = plan.start_from, plan.skip_unknown_plugins, plan.allow_extenders, len(plan.hooks), plan.backend
    return ascii((BUILD, inputs.digest, columns, installed, options, plan.namespace, plan.repack))


def _key(common: str, run: SweepRun) -> str:
    own = [run.config, str(run.nodes), str(run.load), run.seed, run.until]
    return sha256(json.dumps([common, *own], sort_keys=True).encode()).hexdigest()[:32]
