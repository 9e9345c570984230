"""A table's resources and counts."""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from functools import partial

import numpy as np

from seatrial.base.errors import InputError
from seatrial.base.warnings import counted
from seatrial.kube.quantity import LARGEST, amount
from seatrial.sources.formats.tables import units
from seatrial.sources.formats.tables.grid import CellColumn
from seatrial.sources.formats.tables.layout import UNITS
from seatrial.sources.formats.tables.numbers import NUMBER, Ambiguous, Number, is_missing, is_number
from seatrial.sources.formats.tables.sheet import Ints, Sheet
from seatrial.sources.formats.tables.units import Unit

GPU = "nvidia.com/gpu"
_CELL = re.compile(rf"({NUMBER})\s*([A-Za-z]*)")
_EXAMPLES = {"cpu": "2, 0.5 or 500m", "memory": "512Mi or 16GiB", "gpu": "1"}
_MANY_CORES = 1000
_FLOAT_NOISE = Fraction(1, 10**6)
"""A program that computes 3 * 0.1 writes 0.30000000000000004, which must not round up to 301 millicores."""


def read_resources(sheet: Sheet, *, of_jobs: bool) -> dict[str, Ints]:
    """For each resource, every row's amount in millicores, bytes or whole units."""
    resources = {}
    if "cpu" in sheet.uses:
        resources["cpu"] = _cpu(sheet)
    if "memory" in sheet.uses:
        resources["memory"] = _memory(sheet, resources.get("cpu"), of_jobs=of_jobs)
    if "gpu" in sheet.uses:
        resources[GPU] = _gpus(sheet)
    for field, name in sheet.keyed("resource"):
        resources[name] = sheet.integers(field, sheet.column(field), partial(_quantity, name), 0)
        sheet.understood(field, f"the resource {name}")
    if lacking := [field for field in ("cpu", "memory") if field not in resources]:
        effect = "the jobs request none" if of_jobs else "the nodes offer none"
        sheet.warn(f"no column gives {' or '.join(lacking)}, so {effect}; name one with --column {lacking[0]}=HEADER")
    return resources


def quantity_text(resource: str, size: int) -> str:
    if resource == "cpu":
        return f"{size}m" if size % 1000 else str(size // 1000)
    for suffix, power in (("Gi", 30), ("Mi", 20)) if resource == "memory" else ():
        if size and not size % (1 << power):
            return f"{size >> power}{suffix}"
    return str(size)


def whole_number(sheet: Sheet, low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        number = sheet.numbers.read(text)
        if number.denominator != 1 or not low <= number <= high:
            raise InputError(f"is not a whole number from {low:,} to {high:,}")
        return int(number)

    return parse


def _cpu(sheet: Sheet) -> Ints:
    column, unit = sheet.column("cpu"), sheet.unit("cpu")
    bare = [] if unit else _bare_numbers(sheet, "cpu", column)
    most = max(bare, default=0)
    if most >= _MANY_CORES or (most >= 100 and not any(number % 50 for number in bare)):
        fix = sheet.option("cpu", "millicores", "cores")
        sheet.warn(
            f"{sheet.header('cpu')!r} has no unit, so {float(most):,.0f} was read as cores; say which with {fix}"
        )
    return _sizes(sheet, "cpu", column, unit or units.CPU["cores"], "cpu")


def _memory(sheet: Sheet, cpu: Ints | None, *, of_jobs: bool) -> Ints:
    column, unit = sheet.column("memory"), sheet.unit("memory")
    bare = [] if unit else _bare_numbers(sheet, "memory", column)
    if bare:
        mixed = any(text[-1:].isalpha() and not is_missing(text) for text in column.values)
        unit = _likely_memory_unit(min(bare), max(bare), of_jobs=of_jobs) or _unit_beside(bare, cpu)
        if unit is None or (mixed and unit.size > 1):
            code = next(code for code, text in enumerate(column.values) if is_number(text) and sheet.numbers.read(text))
            problem = Ambiguous("has no unit", "MiB", "GiB", "MB", "GB", "KiB", "bytes")
            raise sheet.fault("memory", column.first_row(code), problem)
        sheet.warn(
            f"{sheet.header('memory')!r} has no unit; going by its size, {float(max(bare)):,.15g} was read as "
            f"{unit.name}. Confirm or change that with {sheet.option('memory', unit.name)}"
        )
    return _sizes(sheet, "memory", column, unit or units.MEMORY["bytes"], "memory")


def _likely_memory_unit(least: Number, most: Number, *, of_jobs: bool) -> Unit | None:
    """The one usual unit in which all these sizes are plausible."""
    if least >= 1 << 24 and most >= 1 << 27 and (of_jobs or least >= 1 << 29):
        return units.MEMORY["bytes"]
    if most <= (128 if of_jobs else 1536) and (least < 64 or not of_jobs):
        return units.MEMORY["gib"]
    if (64 <= least < 1 << 19 if of_jobs else least >= 2048) and 1024 <= most <= 1 << 21:
        return units.MEMORY["mib"]
    return None


def _unit_beside(sizes: list[Number], cpu: Ints | None) -> Unit | None:
    """The unit that gives the most memory a plausible size for the most cores: 100 MiB to 32 GiB for each."""
    cores = 0 if cpu is None else int(cpu.max()) / 1000
    if not 0 < cores < 100:  # More may be millicores.
        return None
    fits = (units.MEMORY[word] for word in ("mib", "gib"))
    return next((unit for unit in fits if 100 << 20 <= max(sizes) * unit.size / cores <= 32 << 30), None)


def _gpus(sheet: Sheet) -> Ints:
    milli = _sizes(sheet, "gpu", sheet.column("gpu"), sheet.unit("gpu") or units.GPU["gpus"], GPU)
    if parts := np.count_nonzero(milli % 1000):
        sheet.warn(
            f"fractions of a GPU are rounded up to whole GPUs, as {GPU} cannot be shared ({counted(int(parts), 'row')})"
        )
    return -(-milli // 1000)


def _sizes(sheet: Sheet, field: str, column: CellColumn, usual: Unit, resource: str) -> Ints:
    seen: dict[str, None] = {}

    def parse(text: str) -> int:
        match = _CELL.fullmatch(text)
        unit = match and (UNITS[field].get(match[2].lower()) if match[2] else usual)
        if not match or not unit:
            raise InputError(f"is not an amount of {field}; write it like {_EXAMPLES[field]}")
        exact = sheet.numbers.read(match[1]) * unit.size
        size = math.ceil(exact - _FLOAT_NOISE if exact.denominator > 1 and exact > 1 else exact)
        if not 0 <= size <= LARGEST:
            raise InputError("is negative; leave it empty if it is not known" if size < 0 else "is too large")
        seen.update({unit.name: None} if size else {})
        return size

    sizes = sheet.integers(field, column, parse, 0)
    gaps = np.flatnonzero(np.array(list(map(is_missing, column.values)))[column.codes])
    if len(gaps) and field != "gpu":
        where = f"{counted(len(gaps), 'row')}, from {sheet.grid.row_word} {sheet.grid.lines[gaps[0]]}"
        sheet.warn(f"{sheet.header(field)!r} has no value in {where}, which is taken as 0")
    sheet.understood(field, f"{resource}, in {' and '.join(seen) or usual.name}")
    return sizes


def _bare_numbers(sheet: Sheet, field: str, column: CellColumn) -> list[Number]:
    numbers: list[Number] = sheet.parsed(
        field, column, lambda text: sheet.numbers.read(text) if is_number(text) else 0, 0
    )
    return [number for number in numbers if number > 0]


def _quantity(resource: str, text: str) -> int:
    try:
        size = amount(resource, text)
    except InputError:
        size = -1
    if size < 0:
        raise InputError("is not a quantity of 0 or more; write it like 2 or 1.5Gi")
    return size
