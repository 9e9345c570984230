"""`make bench-scale`: how time and memory grow, up to a day of a large cluster and two million jobs."""

import tempfile
from pathlib import Path

import click

from benchmarks import workloads
from benchmarks.job_table import write_tables
from benchmarks.printing import machine, print_header, print_row
from benchmarks.production_day import Scale, write_day
from benchmarks.replay_time import replay_once, time_replay

_GROWING = ("basic", "varied", "spread", "affinity")
_NODES, _PODS = 5_000, 10_000


def day(folder, seed, shrink):
    """A production day, beside `affinity`."""
    affinity = workloads.build("affinity", _NODES // shrink, _PODS // shrink, seed)
    events = write_day(folder / "day.jsonl.zst", Scale().shrunk(shrink), seed)
    runs = []
    beside = time_replay(affinity, lambda: runs.append(replay_once([folder / "day.jsonl.zst"], folder / "out")))
    usual = beside.cpu_seconds / (len(affinity.opening) + len(affinity.arriving))
    run, summary = runs[0]
    print_header(["events", "pods", "pending", "CPU time", "peak memory", "an event", "times affinity's", "report"])
    counts = [f"{count:,}" for count in (events, summary["pods"]["total"], summary["pods"]["pending"])]
    cost = run.cpu_seconds / events
    print_row([*counts, *_cells(run), f"{cost * 1e6:.0f} µs", f"{cost / usual:.2f}", _report_size(folder)])


def longer(folder, seed, shrink):
    """10,000 pods alive, for one day and for ten."""
    print_header(["days", "events", "pods", "CPU time", "peak memory", "times the memory"])
    short, peaks = Scale().shrunk(15 * shrink), []
    for scale in (short, short.longer(10)):
        events = write_day(folder / "days.jsonl.zst", scale, seed)
        run, summary = replay_once([folder / "days.jsonl.zst"], folder / "out")
        peaks.append(run.peak_bytes)
        counts = [f"{count:,}" for count in (scale.days, events, summary["pods"]["total"])]
        print_row([*counts, *_cells(run), f"{peaks[-1] / peaks[0]:.2f}"])


def more_pods(folder, seed, shrink):
    """Ten times the pods on the same nodes."""
    print_header(["workload", f"{_PODS // shrink:,} pods", f"{10 * _PODS // shrink:,} pods", "times as long"])
    for name in _GROWING:
        seconds = []
        for pods in (_PODS, 10 * _PODS):
            workloads.build(name, _NODES // shrink, pods // shrink, seed).write_recording(folder / "pods.jsonl")
            seconds.append(replay_once([folder / "pods.jsonl"], folder / "out")[0].cpu_seconds)
        print_row([name, *(f"{each:.1f} s" for each in seconds), f"{seconds[1] / seconds[0]:.1f}"])


def jobs(folder, seed, shrink):
    """A table of jobs with a long queue."""
    print_header(["jobs", "longest wait", "CPU time", "peak memory", "a job", "times the cost", "report"])
    costs = []
    for count in (200_000 // shrink, 2_000_000 // shrink):
        run, summary = replay_once(write_tables(folder, count, seed), folder / "out")
        if summary["pods"]["scheduled"] != count:
            raise RuntimeError(f"all {count} jobs should have run, but seatrial reports {summary['pods']}")
        costs.append(run.cpu_seconds / count)
        cells = [f"{count:,}", f"{summary['wait_seconds']['max'] / 3600:.1f} h", *_cells(run)]
        print_row([*cells, f"{costs[-1] * 1e6:.0f} µs", f"{costs[-1] / costs[0]:.2f}", _report_size(folder)])


CASES = {case.__name__.replace("_", "-"): case for case in (day, longer, more_pods, jobs)}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--seed", default=1, show_default=True)
@click.option("--shrink", type=click.IntRange(1, 10), default=1, help="Divide every size by this, for a quick look.")
def main(names, seed, shrink):
    """Run the cases in NAMES, or all of them."""
    for name in names or CASES:
        click.echo(f"{CASES[name].__doc__}\n")
        with tempfile.TemporaryDirectory() as folder:
            CASES[name](Path(folder), seed, shrink)
        click.echo()
    click.echo(f"CPU times of whole processes; seed {seed}. {machine()}")


def _cells(run):
    return f"{run.cpu_seconds:.0f} s", f"{run.peak_bytes / 2**20:,.0f} MiB"


def _report_size(folder):
    return f"{(folder / 'out' / 'report.html').stat().st_size / 1e6:.1f} MB"


if __name__ == "__main__":
    main()
