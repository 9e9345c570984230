"""Names, labels and annotations from a table's cells."""

import json
import re
import unicodedata

import numpy as np

from seatrial.base.errors import InputError
from seatrial.base.limits import Limit
from seatrial.sources.formats.tables.amounts import whole_number
from seatrial.sources.formats.tables.grid import CellColumn, Texts
from seatrial.sources.formats.tables.numbers import is_missing
from seatrial.sources.formats.tables.sheet import ABSENT, Ints, Sheet

_LABEL_VALUE = re.compile(r"(?:[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?)?", re.ASCII)
_KEY = re.compile(r"(?:[a-z0-9][-a-z0-9.]{0,252}/)?[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?", re.ASCII)
_WRAPPING = re.compile(r"""[][{}'"]""")
_BETWEEN_PAIRS = re.compile(r"[,;|]|(?<=[^=:]) (?=[^ =:,;|]+ ?[=:])")


class Maps:
    """A map for each row, such as its labels. Rows with equal cells share one."""

    def __init__(self, sheet: Sheet, field: str) -> None:
        column = sheet.column(field)
        self._maps: list[dict[str, str]] = sheet.parsed(field, column, _pairs, {})
        self.codes = column.codes

    def __getitem__(self, row: int) -> dict[str, str]:
        return self._maps[int(self.codes[row])]


class Labels:
    def __init__(self, sheet: Sheet) -> None:
        self._listed: Maps | None = None
        self._single: dict[str, Texts] = {}
        keyed = list(sheet.keyed("label"))
        if "labels" in sheet.uses and _is_one_label(sheet.column("labels")):
            keyed.append(("labels", key_for(sheet.header("labels"), sheet.uses["labels"].place, set())))
        elif "labels" in sheet.uses:
            self._listed = Maps(sheet, "labels")
            sheet.understood("labels", "labels")
        for field, key in keyed:
            self.add(sheet, [key], sheet.column(field))
            sheet.understood(field, f"the label {key}")

    def add(self, sheet: Sheet, keys: list[str], column: CellColumn) -> None:
        values = list(map(label_value, column.values))
        self._single |= dict.fromkeys(keys, Texts(column._replace(values=values)))
        spellings: dict[str, str] = {}
        for value in filter(None, values):
            if (first := spellings.setdefault(value.casefold().rstrip("."), value)) != value:
                sheet.warn(f"{first[:63]!r} and {value[:63]!r} are two values of the label {keys[0]}; is one a slip?")
                return

    def __getitem__(self, row: int) -> dict[str, str]:
        listed = self._listed[row] if self._listed else {}
        return listed | filled(self._single, row) if self._single else listed


def fits_a_label(column: CellColumn) -> bool:
    return all(_LABEL_VALUE.fullmatch(label_value(text)) for text in column.values)


def _is_one_label(column: CellColumn) -> bool:
    return fits_a_label(column) and not all(map(is_missing, column.values))


def filled(columns: dict[str, Texts], row: int) -> dict[str, str]:
    return {key: text for key, texts in columns.items() if (text := texts[row])}


def label_value(text: str) -> str:
    """`Tesla T4` becomes `Tesla-T4`, for nodes and jobs alike."""
    return "" if text.lower() in ("", "nan") else "-".join(unicodedata.normalize("NFKC", text).split())


def key_for(header: str, place: int, taken: set[str]) -> str:
    """The header as a key of a label or annotation, which is added to those taken."""
    key = header if _KEY.fullmatch(header) else re.sub(r"[^A-Za-z0-9._-]+", "-", header)[:56].strip("._-")
    key = key if key and key not in taken else f"{key or 'column'}-{place + 1}"
    taken.add(key)
    return key


def read_counts(sheet: Sheet, limit: Limit, unit: str) -> Ints:
    if "count" not in sheet.uses:
        return np.ones(sheet.rows, np.int64)
    counts = sheet.integers("count", sheet.column("count"), whole_number(sheet, 0, 2**53))
    empty = "; 1 where it has no value" if (counts == ABSENT).any() else ""
    counts[counts == ABSENT] = 1
    if (total := counts.sum(dtype=float)) > limit.most:
        where = sheet.grid.where(int(counts.argmax())) if counts.max() > limit.most else sheet.grid.name
        raise limit.refusal(f"{where} counts {total:,.0f} {unit}s, more than {limit}", "count fewer")
    sheet.understood("count", f"how many {unit}s the row stands for{empty}")
    return counts


def _pairs(text: str) -> dict[str, str]:
    if text == "<none>":
        return {}
    if text.startswith("{"):
        try:
            found = json.loads(text if '"' in text else text.replace("'", '"'))
            return {key: value if isinstance(value, str) else json.dumps(value) for key, value in found.items()}
        except (ValueError, RecursionError):
            pass
    pairs = {}
    for pair in filter(str.strip, _BETWEEN_PAIRS.split(" ".join(_WRAPPING.sub("", text).split()))):
        key, _, value = (part.strip() for part in pair.partition("=" if "=" in pair else ":"))
        if not _KEY.fullmatch(key):
            raise InputError("is not a list like team=a,tier=web; for a single label, use --column label:KEY=HEADER")
        pairs[key] = label_value(value)
    return pairs
