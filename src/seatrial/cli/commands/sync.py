"""`seatrial sync`."""

import math
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import click

import seatrial
from seatrial.base import streams
from seatrial.cli.options.common import hook_option, output_option, text_option
from seatrial.cli.options.recording import duration_option, on_signals, source_options
from seatrial.cli.options.setup import extension_options, repack_option, seed_option
from seatrial.cli.terminal import tell, warn
from seatrial.kube.times import SECOND

if TYPE_CHECKING:
    from seatrial.analysis.sync import Follower

_STEP_SECONDS = 0.2


@click.command(short_help="Follow a live cluster, and print where the simulation differs.")
@source_options
@text_option("--scheduler-config", "FILE", "A KubeSchedulerConfiguration. Without one, the default is assumed.")
@extension_options
@seed_option
@repack_option
@click.option("--as-recorded", is_flag=True, help="Only mirror the cluster: pods keep its nodes, and none is compared.")
@hook_option
@duration_option
@text_option("--out", "DIR", "Write the tables, summary.json and report.html here.")
@output_option
def sync(
    kubeconfig: str | None,
    context: str | None,
    namespaces: tuple[str, ...],
    selector: str | None,
    plugin_paths: tuple[str, ...],
    hook_paths: tuple[str, ...],
    duration: int | None,
    out: str | None,
    output: str,
    **plan_fields: Any,
) -> None:
    """Follow a live cluster, and place its new pods with the built-in scheduler. The cluster is only read.

    \b
    Examples:
      seatrial sync --context production
      seatrial sync --scheduler-config binpack.yaml --duration 1h --out results
    """
    from seatrial.analysis.sync import Follower
    from seatrial.cli.text.sync import print_summary
    from seatrial.client.kubeconfig import load_connection
    from seatrial.run.plan import Plan
    from seatrial.sources.hooks import load_hooks

    if out is not None:
        seatrial.Result.check_write(out)
    with ExitStack() as stack:
        stack.enter_context(on_signals())
        connection = load_connection(kubeconfig, context)
        plan = Plan(sources=(), hooks=tuple(load_hooks(hook_paths)), plugins=plugin_paths, **plan_fields)
        follower = Follower(connection, plan, namespaces=namespaces, selector=selector)
        stack.callback(follower.close)
        _follow(follower, duration / SECOND if duration else math.inf, output, has_files=out is not None)
    result = follower.result()
    if out is not None:
        result.write(out)
    print_summary(result.summary, follower.verdicts, out, output)


def _follow(follower: "Follower", seconds: float, output: str, *, has_files: bool) -> None:
    from seatrial.cli.text.sync import print_difference

    end = time.monotonic() + seconds
    signals: list[int] = []
    with on_signals(lambda number, _: signals.append(number)):
        tell(f"Following {follower.cluster.timeline.names[0]}; Ctrl-C ends it.")
        told: list[str] = []
        final = False
        while not final:
            left = end - time.monotonic()
            final = bool(signals) or left <= 0 or (streams.is_output_gone() and not has_files)
            for difference in follower.step(0 if final else min(left, _STEP_SECONDS), final=final):
                print_difference(difference, output)
            # A warning is given when it first arises, and again at the end if its count has grown.
            warnings = follower.warnings
            news = [text for text in warnings if text not in told] if final else warnings[len(told) :]
            warn(news)
            told += news
