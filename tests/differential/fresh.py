"""`make differential`: edits fresh clusters, for real and in seatrial, and reports where the pods differ."""

import random
import shutil
import traceback
from pathlib import Path

import click

from tests.differential import cases
from tests.differential.cluster import Cluster
from tests.differential.ways import disagreements

KEPT = Path("out/differential")
FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("recorded", nargs=-1, type=FILE)
@click.option("--seed", type=int, help="The first seed.  [default: a random one]")
@click.option("--seeds", type=click.IntRange(1), default=5, show_default=True, help="How many clusters to start.")
@click.option("--rounds", type=click.IntRange(1), default=6, show_default=True, help="Cases for each cluster.")
@click.option("--ways", type=click.IntRange(0), default=6, show_default=True, help="Ways to give each case's edits.")
@click.option("--save", type=FILE, help="Keep every case in this .json.xz.")
def main(recorded, seed, seeds, rounds, ways, save):
    """Compare fresh cases, or with no control plane those in the RECORDED files."""
    first = random.randrange(1000, 10**6) if seed is None else seed
    stored = (case for path in recorded for case in cases.read(path))
    seen, failed = [], 0
    for case in stored if recorded else _fresh(range(first, first + seeds), rounds):
        seen.append(case)
        if not all([_agrees(case, way) for way in range(ways + 1)]):  # noqa: C419 (every way is reported)
            failed += 1
            cases.write(kept := KEPT / case["name"] / "case.json.xz", [case])
            click.echo(f"To repeat: python -m tests.differential.fresh --ways {ways} {kept}\n")
    if save:
        cases.write(save, seen)
    edits = sum(len(case["edits"]) for case in seen)
    click.echo(f"{len(seen) - failed} of {len(seen)} cases agree ({edits} edits, each given in {ways} ways).")
    raise SystemExit(bool(failed))


def _fresh(seeds, rounds):
    for seed in seeds:
        click.echo(f"Seed {seed}", err=True)
        with Cluster() as cluster:
            yield from cases.real_cases(cluster, seed, rounds)


def _agrees(case, way):
    folder = KEPT / case["name"] / str(way)
    shutil.rmtree(folder, ignore_errors=True)
    try:
        found = disagreements(case, way, folder)
    except Exception:
        found = [traceback.format_exc()]
    if found:
        click.echo("\n  ".join([f"seatrial replay {folder} --until 1h --seed {way}", *found]))
    else:
        shutil.rmtree(folder)
    return not found


if __name__ == "__main__":
    main()
