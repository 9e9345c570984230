"""`seatrial compare`."""

from dataclasses import replace
from typing import Any

import click

from seatrial.base import limits
from seatrial.cli.options.common import SOURCES_HELP, output_option, refuse_second_stdin, repeatable_option, text_option
from seatrial.cli.options.plans import plan_options, until_option
from seatrial.cli.terminal import complain, print_json, warn


def _few_enough(_: click.Context, __: click.Parameter, seeds: int) -> int:
    if seeds > limits.SEEDS.most:
        raise limits.SEEDS.refusal(f"--seeds is over {limits.SEEDS}", "use fewer")
    return seeds


@click.command(epilog=SOURCES_HELP, short_help="Compare two configurations, node sets or schedulers on one input.")
@repeatable_option("--scheduler-config", "configs", "FILE", "A's configuration, then B's; `default` is the stock one.")
@repeatable_option("--nodes", "node_sets", "FILE", "A's nodes, then B's; `recorded` is the sources' own.")
@repeatable_option("--scheduler-binary", "binaries", "PATH", "A's scheduler, then B's; or `built-in`, or `stock`.")
@click.option(
    "--seeds",
    type=click.IntRange(1),
    callback=_few_enough,
    default=5,
    metavar="N",
    help="Run each side N times, with seeds from --seed on. [default: 5]",
)
@click.option(
    "--fail-if",
    "conditions",
    metavar="CONDITION",
    multiple=True,
    help="Exit with 1 if B meets it, as 'verdict != fits', less_load or 'wait_seconds.p95 > 1.1x' (of A). Repeatable.",
)
@text_option("--out", "PATH", "Write the report to this .html file, or this folder.")
@until_option
@click.option("--as-recorded", is_flag=True, help="Make A what happened, and B a replay.")
@click.option("--all", "every_figure", is_flag=True, help="List every figure.")
@plan_options("scheduler_config", "scheduler_binary", "as_recorded")
@output_option
def compare(
    seeds: int,
    conditions: tuple[str, ...],
    out: str | None,
    until: str | None,
    every_figure: bool,
    output: str,
    **options: Any,
) -> None:
    """Replay the sources under A and under B, over several seeds, and say in what B is better or worse.

    An option given twice is A's and then B's; given once beside that, it holds for both.

    \b
    Examples:
      seatrial compare cluster.jsonl.gz --scheduler-config default --scheduler-config binpack.yaml
      seatrial compare jobs.csv --nodes small.yaml --nodes large.yaml --out report.html
      seatrial compare cluster.jsonl.gz --scheduler-binary ./old --scheduler-binary ./new \\
          --fail-if 'wait_seconds.p95 > 1.1x'
    """
    from seatrial.analysis.compare import comparison, report, wording
    from seatrial.analysis.compare.gates import parse_gate
    from seatrial.analysis.pipes import copies_of_pipes
    from seatrial.cli.options.compare_sides import sides_of
    from seatrial.cli.progress import progress_bar
    from seatrial.cli.text.compare import print_comparison

    gates = [parse_gate(text) for text in conditions]
    refuse_second_stdin(*options["sources"], *options["configs"], *options["node_sets"])
    if out is not None:
        report.report_path(out)
    with copies_of_pipes() as copies, progress_bar() as progress:
        chosen = range(options["seed"], options["seed"] + seeds)
        compared = comparison.compare(sides_of(options, copies), chosen, until=until, gates=gates, progress=progress)
        summary = copies.renamed(compared.summary)
    warn(summary["warnings"])
    written = None if out is None else report.write_report(out, replace(compared, summary=summary))
    if output == "json":
        print_json(summary)
    else:
        print_comparison(summary, written, every_figure=every_figure)
    for gate in summary["fail_if"]:
        if gate["failed"]:
            complain(f"--fail-if {wording.gate(gate)}")
    if summary["failed"]:
        click.get_current_context().exit(1)
