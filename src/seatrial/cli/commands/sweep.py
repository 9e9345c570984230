"""`seatrial sweep`."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seatrial.cli.options.common import SOURCES_HELP, output_option, refuse_second_stdin, repeatable_option, text_option
from seatrial.cli.options.plans import plan_options, until_option
from seatrial.cli.terminal import complain, print_json, warn

if TYPE_CHECKING:
    from seatrial.analysis.sweep.grid import Grid

MOST_JOBS = 1024
_ERRORS_SHOWN = 10


@click.command(epilog=SOURCES_HELP, short_help="Run a grid of configurations, node counts, loads and seeds.")
@repeatable_option("--scheduler-config", "configs", "FILE", "A configuration; `default` is the stock one. Repeatable.")
@repeatable_option(
    "--set",
    "settings",
    "PATH=LIST",
    "Values for a field such as percentageOfNodesToScore, or for PLUGIN.weight, PLUGIN.enabled or PLUGIN.ARG. "
    "Repeatable.",
)
@repeatable_option("--nodes", "node_counts", "LIST", "Node counts or factors, as 10,20 or 0.5x,2x. The mix is kept.")
@repeatable_option("--load", "loads", "LIST", "Factors for the number of pods, as 0.5,1,2.")
@click.option("--seeds", default="3", metavar="N|LIST", help="N seeds from --seed on, or these seeds. [default: 3]")
@text_option("--out", "DIR", "Keep finished runs, the table and the plot here.")
@repeatable_option("--figure", "figures", "NAME", "Print and plot this figure, in place of the usual ones. Repeatable.")
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1, MOST_JOBS),
    metavar="N",
    help="Runs at a time. [default: one per core, as memory allows]",
)
@text_option("--dask", "ADDRESS", "Run on this Dask scheduler's workers.")
@until_option
@plan_options("scheduler_config", "as_recorded")
@output_option
def sweep(out: str | None, figures: tuple[str, ...], output: str, **options: Any) -> None:
    """Replay the sources under every combination of the values given, into one table and one plot.

    A LIST has commas between its values, and may hold ranges such as 10..50:10. With --out, the same command again
    makes only the runs that are missing.

    \b
    Examples:
      seatrial sweep cluster.jsonl.gz --nodes 0.5x,0.75x,1x --load 1,1.5 --out sweep
      seatrial sweep cluster.jsonl.gz --set NodeResourcesFit.weight=1,5 \\
          --set NodeResourcesFit.scoringStrategy.type=LeastAllocated,MostAllocated
      seatrial sweep nodes.csv jobs.csv --nodes 10..50:10 --seeds 10 --dask tcp://dask:8786
    """
    from seatrial.analysis.sweep import table
    from seatrial.analysis.sweep.report import report_page
    from seatrial.analysis.sweep.runner import check_folder, opened_folder
    from seatrial.cli.options.sweep_runs import prepared, swept
    from seatrial.cli.text.sweep import print_sweep

    grid = _grid(options)
    for name in figures:
        table.check_figure(name)
    path = None if out is None else Path(os.path.expanduser(out))  # noqa: PTH111 (never raises)
    if path:
        check_folder(path)
    with prepared(grid, options, path) as ready, opened_folder(path) if path else nullcontext() as folder:
        summary, status = swept(ready, folder, options)
        if folder:
            folder.write(table.csv_lines(summary), report_page(summary, figures))
    absent = [name for name in figures if name not in table.figure_names(summary)]
    warn([*summary["warnings"], *(f"no run has the figure {name}" for name in absent)])
    if output == "json":
        print_json(summary)
    else:
        print_sweep(summary, figures, path)
    for text in table.failures(summary)[:_ERRORS_SHOWN]:
        complain(text)
    click.get_current_context().exit(status)


def _grid(options: dict[str, Any]) -> "Grid":
    from seatrial.analysis.sweep import grid

    if options["jobs"] and options["dask"]:
        raise click.UsageError("--jobs is for this machine; with --dask, each thread of a worker makes one run.")
    refuse_second_stdin(*options["sources"], *options["configs"], *options["plugin_paths"], *options["hook_paths"])
    return grid.Grid(
        list(dict.fromkeys(options["configs"])) or [None],
        grid.parse_settings(options["settings"]),
        grid.parse_nodes(options["node_counts"]),
        grid.parse_loads(options["loads"]),
        grid.parse_seeds(options["seeds"], options["seed"]),
    )
