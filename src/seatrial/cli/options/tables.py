"""The options that say how tables are read and written."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

import seatrial

if TYPE_CHECKING:
    from seatrial.cli.options.setup import Setup

Columns = Sequence[tuple[str, str]]


def _pairs(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> Columns:
    for value in values:
        if "=" not in value:
            raise click.BadParameter(f"{value!r} is not FIELD=HEADER, such as duration=walltime or memory=mem:MiB.")
    return [(field, header) for field, _, header in (value.partition("=") for value in values)]


column_option = click.option(
    "--column",
    "columns",
    metavar="FIELD=HEADER",
    multiple=True,
    callback=_pairs,
    help="Read FIELD from this column of a dataset; a unit may follow, as in memory=mem:MiB. Repeatable.",
)

format_option = click.option(
    "--format",
    "table_format",
    type=click.Choice(["csv", "parquet"], case_sensitive=False),
    help="The file format of the tables that --out writes. [default: csv]",
)


def with_columns(setup: "Setup", columns: Columns) -> "Setup":
    """The setup, with the tables among its sources read with these columns. A hub has no tables; its members do."""
    if columns and setup.get("members"):
        members = tuple((name, seatrial.Table(source, columns)) for name, source in setup["members"])
        return {**setup, "members": members}
    return {**setup, "sources": tuple(source_of(source, columns) for source in setup["sources"])}


def source_of(path: str, columns: Columns) -> "str | seatrial.Table":
    return seatrial.Table(path, columns) if columns else path
