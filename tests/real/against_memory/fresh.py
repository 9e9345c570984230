"""`make backends`: replays fresh scenes in memory and on the real backend, and reports where they part."""

import random
from collections import Counter
from pathlib import Path

import click

from tests.conformance import records
from tests.real.against_memory.compare import compare, real_record
from tests.real.against_memory.scenes import scene

KEPT = Path("out/backends")
KINDS = ("differ by a fault", "differ only by draws", "are equal")
FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("recorded", nargs=-1, type=FILE)
@click.option("--seed", type=int, help="The first seed.  [default: a random one]")
@click.option("--seeds", type=click.IntRange(1), default=16, show_default=True, help="How many scenes.")
@click.option("--save", type=FILE, help="Keep every scene with its real answers in this .jsonl.gz.")
def main(recorded, seed, seeds, save):
    """Compare fresh scenes, or with no control plane those in the RECORDED files."""
    first = random.randrange(1000, 10**6) if seed is None else seed
    stored = (record for path in recorded for record in records.read(path))
    fresh = (real_record(f"seed-{each}", scene(each)) for each in range(first, first + seeds))
    seen, counts = [], Counter()
    for record in stored if recorded else fresh:
        seen.append(record)
        outcome = compare(record)
        counts[_kind(outcome)] += 1
        click.echo(f"{record['name']}: {outcome.decisions} decisions, {len(outcome.draws)} ties broken differently")
        if outcome.fault:
            records.write(kept := KEPT / f"{record['name']}.jsonl.gz", [record])
            click.echo(f"  {outcome.fault}\n  To repeat: python -m tests.real.against_memory.fresh {kept}")
        if save:
            records.write(save, seen)
    click.echo(", ".join(f"{counts[kind]} {kind}" for kind in KINDS) + ".")
    raise SystemExit(bool(counts[KINDS[0]]))


def _kind(outcome):
    signs = (outcome.fault, outcome.draws, True)
    return next(kind for kind, sign in zip(KINDS, signs, strict=True) if sign)


if __name__ == "__main__":
    main()
