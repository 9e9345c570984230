"""`seatrial allocation`."""

from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from seatrial.base import limits
from seatrial.cli.options.common import SOURCES_HELP, repeatable_option, text_option
from seatrial.cli.options.setup import Setup, member_options, setup_options, simulation
from seatrial.cli.options.tables import Columns, column_option, format_option, with_columns
from seatrial.cli.terminal import print_csv, print_json, tell, warn

if TYPE_CHECKING:
    from seatrial import Result
    from seatrial.results.allocation_table import AllocationTable


@click.command(epilog=SOURCES_HELP, short_help="Show what is requested and allocatable at any moments.")
@repeatable_option("--at", "moments", "T", "A moment to show. Repeatable.")
@click.option("--every", metavar="D", help="Show the run at this step, such as 1h.")
@text_option("--until", "T", "With --every, stop at T.")
@click.option(
    "--by", metavar="GROUP", default="node", help="node, namespace, cluster, or label:KEY of nodes. [default: node]"
)
@click.option("--resource", "resources", metavar="NAME", multiple=True, help="Show only this resource. Repeatable.")
@text_option("--out", "FILE", "Write the rows to this CSV or Parquet file.")
@format_option
@column_option
@setup_options
@member_options
@click.option(
    "-o",
    "--output",
    type=click.Choice(["text", "json", "csv"], case_sensitive=False),
    help="The form of what is printed. [default: text]",
)
def allocation(
    moments: tuple[str, ...],
    every: str | None,
    until: str | None,
    by: str,
    resources: tuple[str, ...],
    out: str | None,
    table_format: str | None,
    columns: Columns,
    output: str | None,
    **setup: Unpack[Setup],
) -> None:
    """Replay the sources, and show the allocation once each moment has settled.

    \b
    Examples:
      seatrial allocation nodes.csv jobs.csv --at 90m --at 2h
      seatrial allocation cluster.jsonl.gz --every 1h --by namespace -o csv
      seatrial allocation nodes.csv jobs.csv --every 5m --by label:zone --out zones.parquet
    """
    from seatrial.results.allocation_table import parse_step
    from seatrial.results.folder import check_table_file, write_table_file
    from seatrial.results.grouping import parse_grouping

    if bool(moments) == (every is not None):
        raise click.UsageError("Give either --at T (once or more) or --every D.")
    if moments and until:
        raise click.UsageError("--until goes with --every; with --at, the run ends at the last moment.")
    if table_format and not out:
        raise click.UsageError("--format is that of the file that --out names; -o is the form of what is printed.")
    if out and (output in ("text", "json") or (out.lower().endswith(".json") and not table_format)):
        raise click.UsageError("--out writes CSV or Parquet. For text or JSON, use -o and redirect the output.")
    parse_grouping(by)
    if every is not None:
        parse_step(every)
    if out:
        table_format = table_format or ("parquet" if out.lower().endswith((".parquet", ".pq")) else "csv")
        check_table_file(Path(out), table_format)

    result = _run(with_columns(setup, columns), moments, until)
    warn(result.warnings)
    table = result._allocation_table(result._moments(moments) if every is None else result._steps(every), by, resources)
    if out and table_format:
        write_table_file(Path(out), table.refuse_over(limits.ROWS), table_format)
        tell(f"Wrote {out}")
    else:
        _print(result, table, output)


def _run(setup: Setup, moments: tuple[str, ...], until: str | None) -> "Result":
    from seatrial.cli.progress import progress_bar
    from seatrial.results.allocation_table import offset_of

    with progress_bar() as progress:
        made = simulation(setup)
        if moments:
            start = made.result()._facts.start
            until = max(moments, key=lambda moment: offset_of(moment, start))
        return made.run(until=until, progress=progress)


def _print(result: "Result", table: "AllocationTable", output: str | None) -> None:
    from seatrial.cli.text.allocation import print_allocation
    from seatrial.results import wording

    summary = result.summary
    title = f"{wording.mode(summary['mode'])}; {wording.configuration(summary)}"
    if output in ("csv", "json"):
        tell(title)
    if output == "csv":
        print_csv(table.refuse_over(limits.ROWS).csv())
        return
    rows = table.refuse_over(limits.ROWS_IN_MEMORY).rows()
    if output == "json":
        print_json(list(rows))
    else:
        print_allocation(rows, list(table.groups), title)
