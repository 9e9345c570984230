"""`seatrial sync`."""

import math
import time
from typing import TYPE_CHECKING, Unpack

import click

import seatrial
from seatrial.cli.hook_option import hook_option
from seatrial.cli.options import not_empty, output_option
from seatrial.cli.recording_options import on_signals
from seatrial.cli.source_options import LiveSource, source_options
from seatrial.cli.terminal import plain, warn

if TYPE_CHECKING:
    from seatrial.following.follower import Follower

_STEP_SECONDS = 0.2


@click.command(short_help="Follow a live cluster, and print where our placements differ.")
@source_options
@click.option(
    "--scheduler-config",
    metavar="FILE",
    callback=not_empty,
    help="A KubeSchedulerConfiguration. Without one, the default is assumed.",
)
@click.option("--skip-unknown-plugins", is_flag=True, help="Run without the configured plugins that are not built in.")
@click.option("--seed", type=int, default=0, metavar="N", help="Seed for breaking ties between nodes. [default: 0]")
@hook_option
@click.option("--duration", metavar="D", callback=not_empty, help="Stop after this long. [default: at Ctrl-C]")
@click.option("--out", metavar="DIR", callback=not_empty, help="Write the tables, summary.json and report.html here.")
@output_option
def sync(
    scheduler_config: str | None,
    skip_unknown_plugins: bool,
    seed: int,
    hook_paths: tuple[str, ...],
    duration: str | None,
    out: str | None,
    output: str,
    **source: Unpack[LiveSource],
) -> None:
    """Keep a simulation following a live cluster, while our scheduler places the new pods. The cluster is only read.

    \b
    Examples:
      seatrial sync --context production
      seatrial sync --scheduler-config binpack.yaml --duration 1h --out results
    """
    from seatrial.cli.sync_text import print_summary
    from seatrial.cluster.api.kubeconfig import load_connection
    from seatrial.following.follower import Follower
    from seatrial.transfer.hooks import load_hooks

    seconds = _seconds(duration)
    if out is not None:
        seatrial.Result.check_write(out)
    with Follower(
        load_connection(source["kubeconfig"], source["context"]),
        namespaces=source["namespaces"],
        selector=source["selector"],
        scheduler_config=scheduler_config,
        skip_unknown_plugins=skip_unknown_plugins,
        seed=seed,
        hooks=load_hooks(hook_paths),
    ) as follower:
        _follow(follower, seconds, output)
    result = follower.result()
    if out is not None:
        result.write(out)
    print_summary(result.summary, follower.verdicts, out, output)


def _seconds(duration: str | None) -> float:
    from seatrial.kube.times import SECOND, parse_span

    seconds = math.inf if duration is None else parse_span(duration) / SECOND
    if seconds <= 0:
        raise click.BadParameter(
            "it must be longer than 0; leave it out to go on until Ctrl-C.", param_hint="--duration"
        )
    return seconds


def _follow(follower: "Follower", seconds: float, output: str) -> None:
    from seatrial.cli.sync_text import print_difference

    end = time.monotonic() + seconds
    signals: list[int] = []
    with on_signals(lambda number, _: signals.append(number)):
        click.echo(plain(f"Following {follower.site.timeline.names[0]}; Ctrl-C ends it."), err=True)
        told: list[str] = []
        final = False
        while not final:
            left = end - time.monotonic()
            final = bool(signals) or left <= 0
            for difference in follower.step(0 if final else min(left, _STEP_SECONDS), final=final):
                print_difference(difference, output)
            # A warning is given when it first arises, and again at the end if its count has grown.
            warnings = follower.warnings
            news = [text for text in warnings if text not in told] if final else warnings[len(told) :]
            warn(news)
            told += news
