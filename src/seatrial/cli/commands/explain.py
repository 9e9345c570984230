"""`seatrial explain`."""

from typing import TYPE_CHECKING, Any, Unpack

import click

import seatrial
from seatrial.cli.options.backend import backend_options
from seatrial.cli.options.common import SOURCES_HELP, not_empty, output_option, refuse_second_stdin, text_option
from seatrial.cli.options.setup import Setup, member_options, pause_collection, setup_options, simulation
from seatrial.cli.options.tables import Columns, column_option, with_columns
from seatrial.cli.terminal import print_json, warn

if TYPE_CHECKING:
    from seatrial.run.plan import Plan

_PLAIN = ("scheduler_config", "seed", "as_recorded", "start_from", "skip_unknown_plugins", "namespace", "repack")


@click.command(epilog=SOURCES_HELP, short_help="Say why a pod went where it did, or where a new pod would go.")
@text_option("--pod", "NS/NAME", "A pod of the sources.")
@click.option(
    "-f",
    "--filename",
    "files",
    metavar="FILE",
    multiple=True,
    callback=not_empty,
    help="New pods, each asked about alone. Repeatable.",
)
@text_option("--at", "T", "Run only until T. [default: the end; with -f, the last input event]")
@text_option("--cluster", "NAME", "Ask only this member. [default: all of them]")
@click.option("--all", "every_node", is_flag=True, help="List every node and attempt, not only the first few.")
@click.option("--no-cache", is_flag=True, help="Do not use the cache of long runs, ~/.cache/seatrial/runs.")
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
    no_cache: bool,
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
    from seatrial.cli.text.explain import print_explanations

    if (pod is not None) == bool(files):
        raise click.UsageError("Give either --pod NS/NAME for a pod of the sources, or -f FILE for new pods.")
    of_members = (source for _, source in setup.get("members", ()))
    refuse_second_stdin(*setup["sources"], *of_members, *files, setup["scheduler_config"])
    setup = with_columns(setup, columns)
    pause_collection(setup)
    plan = None if no_cache or cluster else _repeatable_plan(setup)
    entries = _resumed(plan, pod, files, at) if plan else _from_the_start(setup, pod, files, at, cluster)
    if output == "json":
        print_json(entries)
    else:
        named = [
            each | {"pod": f"{each['pod']} in {each['cluster']}"} if "cluster" in each else each for each in entries
        ]
        print_explanations(named, new=pod is None, every_node=every_node)


def _repeatable_plan(setup: Setup) -> "Plan | None":
    from seatrial.analysis.explain.resuming.cache_key import is_repeatable
    from seatrial.run.plan import Plan

    given: dict[str, Any] = {name: value for name, value in setup.items() if value or type(value) is float}
    if not given.keys() <= {"sources", *_PLAIN}:
        return None
    plan = Plan(**given)
    return plan if is_repeatable(plan) else None


def _resumed(plan: "Plan", pod: str | None, files: tuple[str, ...], at: str | None) -> list[dict[str, Any]]:
    from seatrial.analysis.explain.resuming.seeker import Question
    from seatrial.cli.progress import progress_bar

    question = None
    try:
        with progress_bar() as progress:
            question = Question(plan, pod, files, progress)
            return question.answer(at)
    finally:
        warn(question.warnings if question else [])


def _from_the_start(
    setup: Setup, pod: str | None, files: tuple[str, ...], at: str | None, cluster: str | None
) -> list[dict[str, Any]]:
    run = simulation(setup)
    try:
        if pod is None:
            return seatrial.explain_new(run, list(files), at=at, cluster=cluster)
        return seatrial.explain(run, pod, at=at, cluster=cluster)
    finally:
        # A warning about skipped input may be the reason that the pod was not found.
        warn(run.warnings)
