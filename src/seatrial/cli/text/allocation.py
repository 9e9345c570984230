"""An allocation table, for reading in a terminal: a line for each moment and group, and a column for each resource."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter

from seatrial.cli.terminal import Page, plain
from seatrial.results.summary import usual_order
from seatrial.results.tables import Row
from seatrial.results.units import percent

_BYTES = ("memory", "ephemeral-storage", "hugepages-")
_SIZES = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")


def print_allocation(rows: Iterable[Row], group_columns: Sequence[str], title: str) -> None:
    group_column = group_columns[-1]
    lines = [
        (_moment(time), list(map(plain, group)), {row["resource"]: _cell(row) for row in same})
        for (time, *group), same in groupby(rows, itemgetter("time", *group_columns))
    ]
    resources = usual_order(sorted({name for *_, cells in lines for name in cells}))
    table = [[plain(name.removeprefix("label:")).upper() for name in ("time", *group_columns, *resources)]]
    table += [[time, *group, *(cells.get(name, "-") for name in resources)] for time, group, cells in lines]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    page = Page()
    page.heading(title)
    if lines:
        whose = "the whole cluster's " if group_column == "namespace" else ""
        page.note(f"Requested / {whose}allocatable")
        page.line()
        for cells in table:
            page.line("   ".join(map(str.ljust, cells, widths)))
    else:
        page.text(f"There is no {'pod or ' * (group_column == 'namespace')}node at these moments.")
    page.print()


def _moment(seconds: float) -> str:
    """Exact, and as --at takes it."""
    parts = []
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        count, seconds = divmod(seconds, size)
        parts += [f"{count:.0f}{unit}"] if count else []
    return "".join(parts) + (f"{seconds:.6f}".rstrip("0").rstrip(".") + "s" if seconds or not parts else "")


def _cell(row: Row) -> str:
    requested, allocatable = row["requested"], row["allocatable"]
    amounts = "/".join(_amount(row["resource"], size) for size in (requested, allocatable))
    return f"{percent(requested / allocatable) if allocatable else '':>4} {amounts}"


def _amount(resource: str, size: int) -> str:
    if resource == "cpu":
        return f"{size / 1000:.3f}".rstrip("0").rstrip(".")
    if not resource.startswith(_BYTES):
        return str(size)
    power = min(max(size.bit_length() - 1, 0) // 10, len(_SIZES) - 1)
    return f"{size / 1024**power:.1f}".removesuffix(".0") + _SIZES[power]
