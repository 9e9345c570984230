"""The store of a run's checkpoints, from which a moment is reached without starting over.

`serve` keeps its own for as long as it runs. `explain` gives the store a folder, so that the next command finds them.
"""

import gc
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from seatrial.base import system
from seatrial.sim.packed_state import PackedState

MAX_CHECKPOINTS = 200
MAX_BYTES_IN_MEMORY = 512 << 20
MAX_BYTES_ON_DISK = 8 << 30
MAX_BYTES_UNSPILLED = 2 << 20
MAX_BYTES_IN_FOLDERS = 4 << 30
MAX_SECONDS_IN_FOLDERS = 7 * 86400
_RESTORES_PER_COLLECTION = 32
_restores = count(1)
_F = TypeVar("_F")

Position = tuple[int, ...]
"""Orders the states of one run."""
_INDEX = msgspec.msgpack.Decoder(tuple[Position, float, float, msgspec.Raw])


class StoredCheckpoint(NamedTuple, Generic[_F]):
    position: Position
    work: float
    """Seconds that it takes to get here from the start."""
    cost: float
    """Seconds that it took to save, and about as many to restore."""
    facts: _F
    """What its user chooses it by."""
    state: PackedState

    def is_quicker_than_running(self, work: float) -> bool:
        return self.work - work > self.cost

    def restore(self) -> Any:
        if not next(_restores) % _RESTORES_PER_COLLECTION:
            gc.collect()  # What is moved below does not count towards a collection, so none would come by itself.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return self.state.unpack()
        finally:
            # Straight to the oldest generation: passing through the younger two would cost more than the loading.
            gc.freeze()
            gc.unfreeze()
            if collecting:
                gc.enable()


class CheckpointStore(Generic[_F]):
    """One is due once the work since the last is `least_work` seconds, and `work_per_cost` times what that cost."""

    def __init__(self, least_work: float, work_per_cost: float, folder: "CheckpointFolder[_F] | None" = None) -> None:
        self.kept = folder.read() if folder else []
        """In order of position. The list is replaced and never changed, so any thread may read it."""
        self._least_work, self._work_per_cost, self._folder = least_work, work_per_cost, folder
        self._lock = threading.Lock()

    def latest(self, is_usable: Callable[[StoredCheckpoint[_F]], bool]) -> StoredCheckpoint[_F] | None:
        return next(filter(is_usable, reversed(self.kept)), None)

    def is_due(self, position: Position, work: float) -> bool:
        last = self.latest(lambda each: each.position <= position)
        since, cost = (work - last.work, last.cost) if last else (work, 0)
        return since > max(self._least_work, self._work_per_cost * cost)

    def take(
        self, value: object, position: Position, work: float, facts: _F, is_wanted: Callable[[], bool] = lambda: True
    ) -> StoredCheckpoint[_F]:
        """`is_wanted` is asked last, since another thread may have changed the run's course meanwhile."""
        began = time.thread_time()
        state = PackedState.of(value)
        taken = StoredCheckpoint(position, work, time.thread_time() - began, facts, state)
        if self._folder:
            taken = self._folder.write(taken)
        elif state.size > MAX_BYTES_UNSPILLED:
            state.spill()
        with self._lock:
            if is_wanted() and all(each.position != position for each in self.kept):
                self.kept = _thinned(sorted([*self.kept, taken], key=lambda each: each.position), taken)
        return taken

    def keep_only(self, holds: Callable[[StoredCheckpoint[_F]], bool]) -> None:
        with self._lock:
            self.kept = list(filter(holds, self.kept))


def _thinned(kept: list[StoredCheckpoint[_F]], newest: StoredCheckpoint[_F]) -> list[StoredCheckpoint[_F]]:
    """Drops those that leave the shortest gap. Never the first two, nor the newest, which would be taken again."""
    while spare := [at for at in _over_budget(kept) if 2 <= at < len(kept) - 1 and kept[at] is not newest]:
        del kept[min(spare, key=lambda at: kept[at + 1].work - kept[at - 1].work)]
    return kept


def _over_budget(kept: list[StoredCheckpoint[_F]]) -> list[int]:
    for on_disk, budget in ((False, MAX_BYTES_IN_MEMORY), (True, MAX_BYTES_ON_DISK)):
        alike = [at for at, each in enumerate(kept) if each.state.is_on_disk == on_disk]
        if sum(kept[at].state.size for at in alike) > budget:
            return alike
    return list(range(len(kept))) if len(kept) > MAX_CHECKPOINTS else []


class CheckpointFolder(Generic[_F]):
    """A cache, not a format: `key` must change with any input, flag or code. `decode` makes facts of their msgpack."""

    def __init__(self, key: str, decode: Callable[[msgspec.Raw], _F]) -> None:
        self._root = system.cache_folder() / "runs"
        self._path, self._decode = self._root / key, decode

    def read(self) -> list[StoredCheckpoint[_F]]:
        found = []
        for path in self._path.glob("*.index") if self._is_private() else ():
            with suppress(OSError, msgspec.DecodeError):
                position, work, cost, facts = _INDEX.decode(path.read_bytes())
                state = PackedState(path.with_suffix(".state"))
                found.append(StoredCheckpoint(position, work, cost, self._decode(facts), state))
        return sorted(found, key=lambda each: each.position)

    def write(self, checkpoint: StoredCheckpoint[_F]) -> StoredCheckpoint[_F]:
        """Raises OSError, and then leaves nothing behind."""
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self._is_private():
            raise PermissionError(f"others can write to or read {self._root}")
        self._path.mkdir(mode=0o700, exist_ok=True)
        name = "-".join(map(str, checkpoint.position))
        files = {f"{name}.state": checkpoint.state.read(), f"{name}.index": msgspec.msgpack.encode(checkpoint[:-1])}
        with tempfile.TemporaryDirectory(dir=self._path) as scratch:
            for file, content in files.items():
                Path(scratch, file).write_bytes(content)
            for file in files:
                Path(scratch, file).replace(self._path / file)
        written = checkpoint._replace(state=PackedState(self._path / f"{name}.state"))
        self._prune()
        return written

    def _is_private(self) -> bool:
        """Loading a state runs code, and the states hold a cluster's objects."""
        return self._root.is_dir() and system.is_private(self._root.stat())

    def _prune(self) -> None:
        with suppress(OSError):  # Another process may be at it too.
            size, oldest = 0, time.time() - MAX_SECONDS_IN_FOLDERS
            for path in sorted(self._root.glob("*/*.state"), key=lambda each: -each.stat().st_mtime):
                size += path.stat().st_size
                if size > MAX_BYTES_IN_FOLDERS or path.stat().st_mtime < oldest:
                    path.with_suffix(".index").unlink(missing_ok=True)
                    path.unlink()
            for folder in self._root.iterdir():
                if folder.stat().st_mtime < oldest and not any(folder.glob("*.state")):
                    shutil.rmtree(folder)
