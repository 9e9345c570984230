"""Makes the runs of a grid that are not yet in the journal."""

import json
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from hashlib import sha256
from importlib.metadata import entry_points
from pathlib import Path

from seatrial.analysis.processes import in_processes
from seatrial.analysis.sweep.folder import Folder
from seatrial.analysis.sweep.inputs import BUILD, Inputs
from seatrial.analysis.sweep.run import Outcome, SweepRun, make_run, outcome_of
from seatrial.base.system import cores, peak_memory
from seatrial.scheduler.python.registry import ENTRY_POINTS
from seatrial.sources.table import Table

_MEMORY_PER_INPUT_BYTE = 20
_CORES_OF_A_CONTROL_PLANE = 4


@dataclass(frozen=True)
class Where:
    jobs: int | None
    dask: str | None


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

    def finish(self, where: Where, progress: Callable[[int, int], None], tell: Callable[[str], None]) -> list[Outcome]:
        """The outcomes in the order of the runs."""
        if keys := [key for key in self._runs if key not in self._outcomes]:
            progress(len(self._outcomes), len(self._runs))
            with closing(self._made([self._runs[key] for key in keys], where, tell)) as outcomes:
                for number, outcome in outcomes:
                    if self._folder and outcome.error is None:
                        self._folder.keep(keys[number], outcome)
                    self._outcomes[keys[number]] = outcome
                    progress(len(self._outcomes), len(self._runs))
        return [self._outcomes[key] for key in self._keys]

    def _made(
        self, runs: list[SweepRun], where: Where, tell: Callable[[str], None]
    ) -> Generator[tuple[int, Outcome], None, None]:
        if where.dask:
            from seatrial.analysis.sweep.on_dask import runs_on_dask

            yield from runs_on_dask(where.dask, self._inputs, self._copies, runs, tell)
            return
        jobs = where.jobs or max(cores() // (_CORES_OF_A_CONTROL_PLANE if self._inputs.plan.backend else 1), 1)
        calls = [(self._inputs, self._copies, run) for run in runs]
        memory = None if where.jobs else self._memory_guess(runs)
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
