"""The options that make a run one of several clusters. `setup.simulation` finds their values in the Setup."""

import click

from seatrial.cli.options.common import not_empty, stacked


def _pairs(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    pairs = tuple((name.strip(), source) for name, _, source in (value.partition("=") for value in values))
    for value, pair in zip(values, pairs, strict=True):
        if not all(pair):
            raise click.BadParameter(f"{value!r} is not NAME=SOURCE, such as east=east.yaml.")
    return pairs


_member = click.option(
    "--member",
    "members",
    metavar="NAME=SOURCE",
    multiple=True,
    callback=_pairs,
    help="A source of the member cluster NAME; the other sources are then the hub's. Repeatable, also for one name.",
)
_failover = click.option(
    "--failover-after",
    metavar="D",
    callback=not_empty,
    help="Once a member has been unreachable for D, give its replicas to the others. [default: never]",
)


member_options = stacked(_member, _failover)
