"""`make bench`: times seatrial beside the real control plane, and prints a Markdown table."""

import statistics
from functools import partial
from pathlib import Path

import click

from benchmarks import workloads
from benchmarks.printing import machine, print_header, print_row
from benchmarks.real_baseline import time_real
from benchmarks.replay_time import RUNS, time_replay

COLUMNS = ["workload", "nodes", "arriving pods", "seatrial", "peak memory"]
REAL_COLUMNS = ["real: load + schedule", "times faster"]
KWOK_STAGES = Path(__file__).parents[2] / "shared" / "data" / "kwok" / "stage"


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(workloads.NAMES + workloads.LIFECYCLES))
@click.option("--seed", default=1, show_default=True)
@click.option("--nodes", type=click.IntRange(5), default=5000, show_default=True, help="preemption uses a fifth.")
@click.option("--pods", type=click.IntRange(1), default=10000, show_default=True, help="preemption has one per node.")
@click.option("--skip-real", is_flag=True, help="Time only seatrial.")
@click.option("--kwok-stages", type=click.Path(path_type=Path), default=KWOK_STAGES, help="KWOK's kustomize/stage.")
def main(names, seed, nodes, pods, skip_real, kwok_stages):
    """Time the workloads in NAMES, or all of them. Use an otherwise idle machine."""
    names = names or workloads.NAMES + workloads.LIFECYCLES
    if scheduling := [name for name in names if name in workloads.NAMES]:
        _print_scheduling(scheduling, seed, nodes, pods, skip_real)
    if lifecycles := [name for name in names if name in workloads.LIFECYCLES]:
        _print_lifecycles(lifecycles, seed, nodes, pods, kwok_stages)
    click.echo(f"seatrial's time is the median of {RUNS} whole processes; seed {seed}. {machine()}")


def _print_scheduling(names, seed, nodes, pods, skip_real):
    columns = COLUMNS if skip_real else COLUMNS + REAL_COLUMNS
    print_header(columns)
    ratios = []
    for name in names:
        workload = workloads.build(name, nodes, pods, seed)
        reals = []
        ours = time_replay(workload, meanwhile=None if skip_real else partial(_keep_real_time, workload, reals))
        row = [name, f"{workload.nodes:,}", f"{len(workload.arriving):,}"]
        row += [f"{ours.seconds:.2f} s", f"{ours.peak_bytes / 2**20:.0f} MiB"]
        for real in reals:
            ratios.append((real.load + real.schedule) / ours.seconds)
            row += [f"{real.load:.1f} + {real.schedule:.1f} s", f"{ratios[-1]:.1f}"]
        print_row(row)
    if ratios:
        print_row(["geometric mean", *[""] * (len(columns) - 2), f"{statistics.geometric_mean(ratios):.1f}"])
    click.echo()


def _keep_real_time(workload, times):
    times.append(time_real(workload))


def _print_lifecycles(names, seed, nodes, pods, kwok_stages):
    print_header([*COLUMNS, "times basic"])
    general = sorted((kwok_stages / "pod" / "general").glob("pod-*.yaml"))
    seconds = {}
    for name in ["basic", *(name for name in names if name != "stages" or general)]:
        workload = workloads.build(name, nodes, pods, seed)
        workload.more_sources = general if name == "stages" else ()
        ours = time_replay(workload)
        seconds[name] = ours.seconds
        row = [name, f"{nodes:,}", f"{pods:,}", f"{ours.seconds:.2f} s", f"{ours.peak_bytes / 2**20:.0f} MiB"]
        print_row([*row, f"{ours.seconds / seconds['basic']:.1f}"])
    if "stages" in names and not general:
        click.echo(f"\nstages was skipped: {kwok_stages} has no pod/general; give --kwok-stages KWOK/kustomize/stage.")
    click.echo()


if __name__ == "__main__":
    main()
