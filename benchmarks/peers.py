"""`make bench-peers`: times seatrial, KWOK and kube-scheduler-simulator on one recording, and prints a table."""

import os
from functools import partial

import click

from benchmarks import workloads
from benchmarks.kwok_cluster import KWOK, KWOKCTL, PROGRAMS
from benchmarks.peer_times import time_kwok, time_replayer, time_simulator
from benchmarks.printing import machine, print_header, print_row
from benchmarks.replay_time import RUNS, time_replay
from tests.support.network_namespace import isolated
from tests.support.programs import program
from tests.support.simulator import VARIABLE

REPLAYER = "kube-scheduler-simulator, with its replayer"
PEERS = {
    "KWOK with kube-scheduler": (time_kwok, (KWOK, KWOKCTL)),
    "kube-scheduler-simulator, loaded directly": (time_simulator, (KWOK, KWOKCTL, VARIABLE)),
    REPLAYER: (time_replayer, (KWOK, KWOKCTL, VARIABLE)),
}
MOST_FOR_REPLAYER = 500
"""Objects. It sends five a second."""


@click.command()
@click.option("--workload", "name", type=click.Choice(list(workloads.ARRIVALS)), default="varied", show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option(
    "--size",
    "sizes",
    type=(click.IntRange(workloads.POOLS), click.IntRange(1)),
    multiple=True,
    default=[(50, 200), (500, 2000)],
    metavar="NODES PODS",
    help="Repeatable. By default 50 200 and 500 2000. The pods must all fit.",
)
def main(name, seed, sizes):
    """Use an otherwise idle machine. A peer whose variables are not set is skipped."""
    present = {}
    for peer, (timer, variables) in PEERS.items():
        if unset := [each for each in variables if not os.environ.get(each)]:
            click.echo(f"Skipped: {peer}. Set {', '.join(unset)}.")
        else:
            present[peer] = timer
    for each in PROGRAMS if present else ():
        program(each)  # Installed now, since the peers run with no network.
    print_header(["program", "nodes", "pods", "start-up, not counted", "time", "times seatrial's"])
    for nodes, pods in sizes:
        workload, times = workloads.build(name, nodes, pods, seed), {}
        timers = {
            peer: timer for peer, timer in present.items() if peer != REPLAYER or nodes + pods <= MOST_FOR_REPLAYER
        }
        ours = time_replay(workload, meanwhile=partial(_time_each, timers, workload, times)).seconds
        size = f"{nodes:,}", f"{pods:,}"
        print_row(["seatrial", *size, "counted", f"{ours:.2f} s", "1"])
        for peer, (start_up, seconds) in times.items():
            print_row([peer, *size, f"{start_up:.1f} s", f"{seconds:.1f} s", f"{seconds / ours:.1f}"])
    click.echo(f"\nseatrial's time is the median of {RUNS} whole processes; `{name}`, seed {seed}. {machine()}")


def _time_each(timers, workload, times):
    for peer, timer in timers.items():
        times[peer] = isolated(timer, workload)


if __name__ == "__main__":
    main()
