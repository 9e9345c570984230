"""`seatrial verify`."""

from dataclasses import replace
from typing import Any

import click

import seatrial
from seatrial.cli.options.common import SOURCES_HELP, output_option, refuse_second_stdin
from seatrial.cli.options.plans import backend_of, plan_of, plan_options
from seatrial.cli.terminal import print_json, warn


@click.command(epilog=SOURCES_HELP, short_help="Check each recorded binding: was it the best node, and did it fit?")
@click.option("--all", "every_finding", is_flag=True, help="List every finding, not only the worst few.")
@plan_options("repack")
@output_option
def verify(every_finding: bool, output: str, **options: Any) -> None:
    """Check each binding of a recording against the scheduler configuration, on the state just before it.

    A binding is among the best nodes, feasible but lower, or infeasible. Exits with 1 if any is infeasible.

    \b
    Examples:
      seatrial verify cluster.jsonl.gz
      seatrial verify cluster.jsonl.gz --scheduler-config prod.yaml
      seatrial verify cluster.jsonl.gz --scheduler-config prod.yaml --scheduler-binary ./my-scheduler
    """
    from seatrial.analysis.pipes import copies_of_pipes
    from seatrial.analysis.verify import verification
    from seatrial.cli.progress import progress_bar
    from seatrial.cli.text.verify import nothing_to_check, print_verification

    config = options["scheduler_config"]
    refuse_second_stdin(*options["sources"], config)
    backend = backend_of(options)
    with copies_of_pipes() as copies, progress_bar() as progress:
        plan = replace(plan_of(options, copies), scheduler_config=config and copies.rereadable(config), backend=backend)
        report = copies.renamed(verification.verify(plan, progress))
    warn(report["warnings"])
    if output == "json":
        print_json(report)
    elif report["checked"] or report["waited_while_fitting"]:
        print_verification(report, options, every_finding=every_finding)
    if not report["checked"]:
        raise seatrial.InputError(nothing_to_check(report, from_later=options["start_from"] is not None))
    if report["infeasible"]:
        click.get_current_context().exit(1)
