"""`python -m benchmarks.federation`: two weeks of a load balancer's requests drive three members, under each design."""

import json
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import click

from benchmarks.replay_time import RUNS, SEATRIAL

EXAMPLE = Path(__file__).parents[1] / "examples" / "federation"
SERIES = Path(__file__).parents[2] / "shared" / "data" / "load" / "elb_request_count_8c0756.csv"
DESIGNS = ("distributed", "central")
MEMBERS = ("east", "west", "north")
COLUMNS = ("design", "simulated", "pods", "rescales", "whole command", "CPU time", "times real time")
GOAL = 20_000


@click.command()
@click.option(
    "--series",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    default=SERIES,
    help="A CSV series, such as the Numenta Anomaly Benchmark's elb_request_count_8c0756.csv.",
)
@click.option("--scale", default="100m", show_default=True, help="The CPU that one unit of the series stands for.")
@click.option("--runs", type=click.IntRange(1), default=RUNS, show_default=True)
def main(series, scale, runs):
    """Time `seatrial replay --out` with the files of examples/federation. Fails if a design misses the goal."""
    click.echo(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    speeds = []
    with tempfile.TemporaryDirectory() as folder:
        load = Path(folder) / "load.json"
        load.write_text(json.dumps(_load(series, scale)))
        for design in DESIGNS:
            walls, cpus, summaries = zip(*(_run(design, load) for _ in range(runs)), strict=True)
            summary, wall = summaries[0], statistics.median(walls)
            speeds.append(summary["simulated_seconds"] / wall)
            cells = (
                design,
                f"{summary['simulated_seconds'] / 86400:.1f} days",
                f"{summary['pods']['total']:,}",
                f"{summary['autoscaling'][0]['rescales']:,}",
                f"{wall:.1f} s",
                f"{statistics.median(cpus):.1f} s",
                f"{speeds[-1]:,.0f}",
            )
            click.echo(f"| {' | '.join(cells)} |")
    if min(speeds) < GOAL:
        raise click.ClickException(f"the goal is {GOAL:,} times real time")


def _load(series, scale):
    return {
        "apiVersion": "seatrial.io/v1alpha1",
        "kind": "Load",
        "metadata": {"name": "checkout", "namespace": "shop"},
        "spec": {
            "target": {"kind": "Deployment", "name": "checkout"},
            "cpu": {"csv": str(series.resolve()), "scale": scale},
        },
    }


def _run(design, load):
    members = [f"--member={name}={EXAMPLE / 'nodes.yaml'}" for name in MEMBERS]
    sources = [EXAMPLE / "workload.yaml", EXAMPLE / f"{design}.yaml", load]
    command = [SEATRIAL, "replay", *sources, *members, "--out", load.with_name("out"), "-o", "json"]
    began, used = time.perf_counter(), _cpu_time()
    done = subprocess.run(command, capture_output=True, text=True)
    wall, cpu = time.perf_counter() - began, _cpu_time() - used
    if done.returncode:
        raise click.ClickException(f"seatrial replay failed:\n{done.stderr}")
    summary = json.loads(done.stdout)
    clusters = summary["autoscaling"][0]["clusters"] if "autoscaling" in summary else {}
    if not all(clusters.get(name, {}).get("rescales") for name in MEMBERS):
        raise click.ClickException(f"every member should have scaled, but the summary has {clusters}")
    return wall, cpu, summary


def _cpu_time():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    main()
