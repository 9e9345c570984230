"""`seatrial replay`."""

from typing import Unpack

import click

import seatrial
from seatrial.cli.options.backend import backend_options, pause_at, pause_option
from seatrial.cli.options.common import SOURCES_HELP, output_option, text_option
from seatrial.cli.options.plans import until_option
from seatrial.cli.options.setup import Setup, is_real, member_options, pause_collection, setup_options, simulation
from seatrial.cli.options.tables import Columns, column_option, format_option, with_columns
from seatrial.cli.terminal import print_json, warn


@click.command(epilog=SOURCES_HELP, short_help="Replay a cluster: did everything fit, who waited, and how full was it?")
@text_option("--out", "DIR", "Write the tables, summary.json and report.html here.")
@until_option
@click.option("--every", metavar="D", help="Give allocation.csv rows at this step, such as 5m, not at each change.")
@click.option("--check", is_flag=True, help="Exit with status 1 unless the verdict is `fits`.")
@format_option
@setup_options
@member_options
@column_option
@backend_options
@pause_option
@output_option
def replay(
    out: str | None,
    until: str | None,
    every: str | None,
    check: bool,
    table_format: str | None,
    columns: Columns,
    pause: tuple[str, ...],
    output: str,
    **setup: Unpack[Setup],
) -> None:
    """Replay the sources through the scheduler in virtual time, and print a summary.

    \b
    Examples:
      seatrial replay cluster.jsonl.gz --out results
      seatrial replay dump.yaml release.yaml --check
      seatrial replay nodes.yaml pods/ --scheduler-config binpack.yaml
      seatrial replay cluster.jsonl.gz --scheduler-binary ./my-scheduler
      kubectl get nodes,pods -A -o json | seatrial replay -
    """
    pause_collection(setup)
    from seatrial.cli.progress import progress_bar
    from seatrial.cli.text.replay import print_summary

    if out is not None:
        seatrial.Result.check_write(out, every, table_format or "csv")
    elif every is not None:
        raise click.UsageError("--every sets the step of allocation.csv, so it needs --out DIR.")
    elif table_format:
        raise click.UsageError(
            "--format is that of the tables, so it needs --out DIR; -o is the form of what is printed."
        )
    if pause and not is_real(setup):
        raise click.UsageError("--pause keeps a real control plane up, so it needs --backend real.")
    setup = with_columns(setup, columns)
    run = simulation(setup)
    pause_at("start", pause)
    failure = None
    try:
        with progress_bar() as progress:
            result = run.run(until=until, progress=progress)
    except seatrial.SeatrialError as error:
        if isinstance(error, seatrial.InputError) or not is_real(setup):
            raise
        failure, result = error, run.result()
    warn(result.warnings)
    if out is not None:
        result.write(out, every, table_format or "csv")
    if output == "json":
        print_json(result.summary)
    else:
        print_summary(result.summary, setup, out, until)
    if failure:
        raise failure
    pause_at("end", pause)
    if check and result.verdict != "fits":
        raise click.exceptions.Exit(1)
