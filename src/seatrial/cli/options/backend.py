"""The flags of the real backend, for the commands that can use it."""

import sys
import time
from collections.abc import Collection
from contextlib import suppress

import click

from seatrial.cli.options.common import stacked, text_option

backend_options = stacked(
    click.option(
        "--backend",
        type=click.Choice(["memory", "real"], case_sensitive=False),
        help="real runs etcd, kube-apiserver and kube-scheduler on loopback. [default: memory]",
    ),
    text_option("--scheduler-binary", "PATH", "Your own scheduler. Implies --backend real."),
    click.option(
        "--scheduler-arg",
        "scheduler_args",
        metavar="ARG",
        multiple=True,
        help="One argument for the real scheduler, as in --scheduler-arg=--feature-gates=X=true. Repeatable.",
    ),
    click.option(
        "--scheduler-timeout",
        type=float,
        metavar="SECONDS",
        help="Give up on a real scheduler that gets nothing done for this long. [default: 60]",
    ),
    text_option("--kubernetes-version", "X.Y", "The control plane's version, such as 1.33."),
    text_option("--target-kubeconfig", "FILE", "Replay onto this existing fake cluster. Implies --backend real."),
    click.option("--force", is_flag=True, help="Use a target even if it is the source or has nodes of its own."),
    click.option(
        "--speed",
        type=float,
        metavar="X",
        help="With the real backend, run X times as fast as recorded, without waiting for the scheduler.",
    ),
)

pause_option = click.option(
    "--pause",
    type=click.Choice(["start", "end"], case_sensitive=False),
    multiple=True,
    help="Keep the control plane up before the first event, or after the last, until Enter. Repeatable.",
)


def pause_at(point: str, wanted: Collection[str]) -> None:
    if point not in wanted:
        return
    if point == "start":
        click.echo("Paused before the first event. Press Enter to begin.", err=True)
        _read_line()
        return
    with suppress(KeyboardInterrupt):
        click.echo("The control plane is still up. Press Enter or Ctrl-C to end it.", err=True)
        # With no input to wait for, as in the background, only a signal ends it.
        while not _read_line():
            time.sleep(3600)


def _read_line() -> str:
    return sys.stdin.readline() if sys.stdin else ""
