"""`seatrial explain`."""

from typing import Unpack

import click

import seatrial
from seatrial.cli.backend_options import backend_options
from seatrial.cli.member_options import member_options
from seatrial.cli.options import SOURCES_HELP, Setup, not_empty, output_option, setup_options, simulation
from seatrial.cli.table_options import Columns, column_option, with_columns
from seatrial.cli.terminal import print_json, warn


@click.command(epilog=SOURCES_HELP, short_help="Say why a pod went where it did, or where a new pod would go.")
@click.option("--pod", metavar="NS/NAME", callback=not_empty, help="A pod of the sources.")
@click.option(
    "-f",
    "--filename",
    "files",
    metavar="FILE",
    multiple=True,
    callback=not_empty,
    help="New pods, each asked about alone. May be repeated.",
)
@click.option(
    "--at",
    metavar="T",
    callback=not_empty,
    help="Run only until T. [default: the end; with -f, the last input event]",
)
@click.option("--cluster", metavar="NAME", callback=not_empty, help="Ask only this member. [default: all of them]")
@click.option("--all", "every_node", is_flag=True, help="List every node and attempt, not only the first few.")
@setup_options
@member_options
@column_option
@backend_options
@output_option
def explain(
    pod: str | None,
    files: tuple[str, ...],
    at: str | None,
    cluster: str | None,
    every_node: bool,
    columns: Columns,
    output: str,
    **setup: Unpack[Setup],
) -> None:
    """Say why a pod went where it did or is pending (--pod), or where new pods would go (-f).

    \b
    Examples:
      seatrial explain cluster.jsonl.gz --pod shop/web-1
      seatrial explain cluster.jsonl.gz --pod shop/web-1 --as-recorded
      seatrial explain dump/ -f new-pods.yaml
    """
    from seatrial.cli.explain_text import print_explanations

    if (pod is not None) == bool(files):
        raise click.UsageError("Give either --pod NS/NAME for a pod of the sources, or -f FILE for new pods.")
    if [
        *setup["sources"],
        *(source for _, source in setup.get("members", ())),
        *files,
        setup["scheduler_config"],
    ].count("-") > 1:
        raise click.UsageError("Standard input (-) can be read only once; put the rest in files.")
    run = simulation(with_columns(setup, columns))
    try:
        if pod is None:
            entries = seatrial.explain_new(run, list(files), at=at, cluster=cluster)
        else:
            entries = seatrial.explain(run, pod, at=at, cluster=cluster)
    finally:
        # A warning about skipped input may be the reason that the pod was not found.
        warn(run.warnings)
    if output == "json":
        print_json(entries)
    else:
        named = [
            each | {"pod": f"{each['pod']} in {each['cluster']}"} if "cluster" in each else each for each in entries
        ]
        print_explanations(named, new=pod is None, every_node=every_node)
