"""States of a run on disk. They are a cache, not a format: any change of input, flag or code makes them unfindable."""

import os
import pickle
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import fields
from enum import IntEnum
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

import msgspec
import numpy as np

import seatrial
from seatrial.analysis.explain.resuming.activity_index import PodActivityIndex
from seatrial.base import system
from seatrial.run.engine import Engine
from seatrial.run.plan import Plan
from seatrial.sources.folders import entries_of, kustomized_files
from seatrial.sources.table import Table
from seatrial.sources.text.compression import zstd

BYTES_KEPT = 4 << 30
SECONDS_KEPT = 7 * 86400


class RunExtent(IntEnum):
    """How far a run may go. Beyond its own end, timers that only repeat go on."""

    LAST_INPUT = 0
    OWN_END = 1
    ANY_MOMENT = 2


class CachedCheckpoint(msgspec.Struct):
    name: str
    start: int
    time: int
    reach: RunExtent
    """The least at which a run passes through this state."""
    work: float
    """Seconds that it takes to get here from the start."""
    cost: float
    """Seconds that it took to save."""
    told: str
    """The pod whose story it holds."""
    active: int | None = None
    """When the pod that is asked about last had a part in a story."""


class _CacheIndex(msgspec.Struct):
    waypoint: CachedCheckpoint
    last_active: dict[str, int]


class CachedCheckpoints:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._root = system.cache_folder() / "runs"
        # Taken before the run reads them, so that a file which changes meanwhile does not pass for unchanged.
        self._inputs = _input_stamps(plan)

    def found(self, pod: str) -> list[CachedCheckpoint]:
        """In order of time."""
        found = []
        for path in self._folder.glob("*.index") if self._is_private() else ():
            with suppress(OSError, msgspec.DecodeError):
                index = msgspec.msgpack.decode(path.read_bytes(), type=_CacheIndex)
                found.append(msgspec.structs.replace(index.waypoint, active=index.last_active.get(pod)))
        return sorted(found, key=lambda waypoint: waypoint.time)

    def load(self, waypoint: CachedCheckpoint) -> tuple[Engine, PodActivityIndex] | None:
        """None if it has gone or is damaged."""
        path = self._folder / f"{waypoint.name}.state"
        try:
            with zstd.open(path, "rb") as stream:
                state: tuple[Engine, PodActivityIndex] = pickle.load(stream)
                stream.read()  # The checksum is at the end.
            path.touch()
        except Exception:  # Unpickling damaged data can raise anything.
            _remove(path)
            return None
        return state

    def save(self, engine: Engine, scout: PodActivityIndex, reach: RunExtent, work: float) -> float:
        """Gives the seconds that it took. Raises OSError, and then leaves nothing behind."""
        began = time.perf_counter()
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self._is_private():
            raise PermissionError(f"others can write to or read {self._root}")
        self._folder.mkdir(mode=0o700, exist_ok=True)
        name = f"{engine.clock.now}-{reach}-{_digest(scout.wanted)}"
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            state, index = Path(scratch, f"{name}.state"), Path(scratch, f"{name}.index")
            parameter = zstd.CompressionParameter
            options: dict[int, int] = {parameter.compression_level: 1, parameter.checksum_flag: 1}
            with zstd.open(state, "wb", options=options) as stream:
                pickle.dump((engine, scout), stream, pickle.HIGHEST_PROTOCOL)
            waypoint = CachedCheckpoint(
                name, engine.start, engine.clock.now, reach, work, time.perf_counter() - began, scout.wanted
            )
            index.write_bytes(msgspec.msgpack.encode(_CacheIndex(waypoint, scout.last_active())))
            for path in (state, index):
                path.replace(self._folder / path.name)
        self._prune()
        return time.perf_counter() - began

    @cached_property
    def _folder(self) -> Path:
        plan = self._plan
        settings = [getattr(plan, field.name) for field in fields(plan) if field.name != "sources"]
        variables = sorted(item for item in os.environ.items() if item[0].startswith("SEATRIAL_"))
        code = [_stamp(path) for path in sorted(Path(seatrial.__file__).parent.rglob("*.py"))]
        return self._root / _digest((self._inputs, settings, variables, code, sys.version, np.__version__))

    def _is_private(self) -> bool:
        """Loading a state runs code, and the states hold a cluster's objects."""
        try:
            status = self._root.stat()
        except OSError:
            return False
        return system.is_private(status)

    def _prune(self) -> None:
        """The least recently used go first."""
        with suppress(OSError):  # Another process may be at it too.
            size, oldest = 0, time.time() - SECONDS_KEPT
            for path in sorted(self._root.glob("*/*.state"), key=lambda each: -each.stat().st_mtime):
                size += path.stat().st_size
                if size > BYTES_KEPT or path.stat().st_mtime < oldest:
                    _remove(path)
            for folder in self._root.iterdir():
                if folder.stat().st_mtime < oldest and not any(folder.glob("*.state")):
                    shutil.rmtree(folder)


def is_repeatable(plan: Plan) -> bool:
    """Whether files alone decide the run, so that their stamps tell if a state still holds."""
    if plan.backend or plan.members or plan.hooks or plan.plugins or plan.allow_extenders:
        return False
    return all(_is_stored(each) for each in _paths(plan))


def _is_stored(path: object) -> bool:
    if not isinstance(path, str) or path == "-" or path.startswith(("/dev/", "/proc/")):
        return False
    return os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113 (these never raise)


def _paths(plan: Plan) -> list[object]:
    sources: list[object] = [each.source if isinstance(each, Table) else each for each in plan.sources]
    is_stock = plan.scheduler_config is None or (plan.scheduler_config == "default" and not Path("default").exists())
    return sources if is_stock else [*sources, plan.scheduler_config]


def _input_stamps(plan: Plan) -> list[object]:
    stamps: list[object] = [each.columns for each in plan.sources if isinstance(each, Table)]
    paths = list(map(str, _paths(plan)))
    for given in paths:
        stamps += [given, *map(_stamp, entries_of(given))]
    return stamps + list(map(_stamp, kustomized_files(paths)))


def _stamp(path: Path) -> tuple[object, ...]:
    try:
        status = path.stat()
    except OSError:
        return (str(path.absolute()),)
    return str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _digest(value: object) -> str:
    return blake2b(repr(value).encode(), digest_size=12).hexdigest()


def _remove(state: Path) -> None:
    with suppress(OSError):
        state.with_suffix(".index").unlink(missing_ok=True)
        state.unlink(missing_ok=True)
