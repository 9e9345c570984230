"""`make conformance`: asks the real scheduler about fresh cases, and reports where seatrial answers otherwise."""

import random
import traceback
from pathlib import Path

import click

from tests.conformance import records
from tests.conformance.cases.families import EXACT, FAMILIES
from tests.conformance.compare import disagreements
from tests.conformance.oracle import Oracle
from tests.support.plane import Plane

DISAGREEING = Path("out/disagreements.jsonl.gz")


@click.command()
@click.argument("families", nargs=-1, type=click.Choice(list(FAMILIES)))
@click.option("--seed", type=int, help="The first seed.  [default: a random one]")
@click.option("--cases", type=click.IntRange(1), default=10, show_default=True, help="Cases per family.")
@click.option("--save", type=click.Path(dir_okay=False, path_type=Path), help="Keep every record in this .jsonl.gz.")
def main(families, seed, cases, save):
    """Compare cases of the FAMILIES named, or of all but the known gaps."""
    first = random.randrange(1000, 10**6) if seed is None else seed
    recorded, disagreeing = [], []
    with Plane() as plane:
        oracle = Oracle(plane)
        for each_seed in range(first, first + cases):
            click.echo(f"Seed {each_seed}", err=True)
            for family in families or EXACT:
                recorded.append(oracle.record(family, each_seed))
                if found := _disagreements_or_crash(recorded[-1]):
                    disagreeing.append(recorded[-1])
                    click.echo("\n".join(found))
    if save:
        records.write(save, recorded)
    probes = sum(len(records.probes_of(record)) for record in recorded)
    click.echo(f"{len(recorded) - len(disagreeing)} of {len(recorded)} cases agree ({probes:,} probes asked).")
    if disagreeing:
        records.write(DISAGREEING, disagreeing)
        click.echo(f"The others are in {DISAGREEING}. Copy it into tests/conformance/corpus to make them tests.")
        raise SystemExit(1)


def _disagreements_or_crash(record):
    try:
        return disagreements(record)
    except Exception:
        return [f"{record['name']} crashed\n{traceback.format_exc()}"]


if __name__ == "__main__":
    main()
