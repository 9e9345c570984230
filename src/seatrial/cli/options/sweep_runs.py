"""From the options of `sweep` to its finished runs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from seatrial.analysis.pipes import PipeCopies, copies_of_pipes
from seatrial.analysis.sweep.grid import Grid
from seatrial.analysis.sweep.inputs import Inputs, copy_inputs, scratch_folder
from seatrial.analysis.sweep.points import Point, check_sizes, points_of
from seatrial.analysis.sweep.runner import JOURNAL, PAGE, TABLE, Folder, SweepRunner
from seatrial.analysis.sweep.survey import save_survey, survey_of
from seatrial.analysis.sweep.table import Summary, summary_of
from seatrial.base.warnings import Warnings, counted
from seatrial.cli.options.plans import backend_of, plan_of
from seatrial.cli.options.setup import is_real
from seatrial.cli.progress import run_counter
from seatrial.cli.terminal import tell, warn
from seatrial.run.plan import Plan


class PreparedSweep(NamedTuple):
    inputs: Inputs
    scratch: Path
    points: list[Point]
    sources: list[str]
    warnings: list[str]


@contextmanager
def prepared(grid: Grid, options: dict[str, Any], out: Path | None) -> Iterator[PreparedSweep]:
    """Whatever is wrong with the input is found here, before anything is written."""
    with scratch_folder() as scratch:
        with copies_of_pipes() as copies, redirect_stdout(sys.stderr):  # What a plugin prints is no result.
            plan, warnings = _plan(options, copies), Warnings()
            hooks = tuple(map(copies.rereadable, options["hook_paths"]))
            ours = [(out / name).resolve() for name in (JOURNAL, TABLE, PAGE)] if out else []
            inputs = copy_inputs(plan, hooks, scratch, copies.renamed, ours)
            grid = replace(grid, configs=[each and copies.rereadable(each) for each in grid.configs])
            with inputs.renaming_errors(scratch):
                plan = inputs.plan_in(scratch)
                points = points_of(plan, grid, options["until"], copies.renamed, warnings)
                if any(point.run.is_scaled for point in points):
                    survey = survey_of(plan)
                    check_sizes(survey, grid)
                    save_survey(survey, scratch)
            sources = [copies.renamed(copies.rereadable(path)) for path in options["sources"]]
        yield PreparedSweep(inputs, scratch, points, sources, copies.renamed(warnings.texts()))


def swept(sweep: PreparedSweep, folder: Folder | None, options: dict[str, Any]) -> tuple[Summary, int]:
    """Also gives the exit status."""
    runner = SweepRunner(sweep.inputs, sweep.scratch, [point.run for point in sweep.points], folder)
    if folder and runner.reused:
        tell(f"{runner.reused:,} of {counted(len(sweep.points), 'run')} found finished in {folder.path}")
    try:
        with run_counter() as progress:
            outcomes = runner.finish(options["jobs"], options["dask"], progress, lambda text: warn([text]))
    except BaseException:
        if folder and runner.kept:
            tell(f"{counted(runner.kept, 'finished run')} kept in {folder.path}; the same command makes the rest")
        raise
    summary = {**summary_of(sweep.sources, sweep.points, outcomes, sweep.warnings), "reused": runner.reused}
    return summary, 2 if any(outcome.is_past_limit for outcome in outcomes) else 1 if summary["failed"] else 0


def _plan(options: Any, copies: PipeCopies) -> Plan:
    plugins = tuple(map(copies.rereadable, options["plugin_paths"]))
    plan = plan_of(options | {"hook_paths": (), "plugin_paths": plugins}, copies)
    if is_real(options):
        from seatrial.real.scheduler.launch import check_args

        check_args(options["scheduler_args"])
    return replace(plan, backend=backend_of(options))
