"""A table's cells as text, whatever it came from. They are kept packed, and unpacked a column at a time."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seatrial.base import limits

ROWS_AT_ONCE = 1 << 14
_BETWEEN = "\0"


class CellColumn(NamedTuple):
    values: list[str]
    """Each distinct cell, in order of first appearance."""
    codes: NDArray[np.int32]
    """For each row, an index into `values`."""

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))


class CellGrid:
    def __init__(self, name: str, headers: Sequence[str], *, delimiter: str = "", row_word: str = "line") -> None:
        if len(headers) > limits.TABLE_COLUMNS.most:
            raise limits.TABLE_COLUMNS.refusal(f"{name} has over {limits.TABLE_COLUMNS} columns", "leave some out")
        self.name = name
        self.headers = [" ".join(header.split()) for header in headers]
        self.delimiter = delimiter
        self.row_word = row_word
        self.lines = array("q")
        self.characters = 0
        self._packed: list[list[str]] = [[] for _ in headers]

    def extend(self, lines: Iterable[int], columns: Iterable[Sequence[str]]) -> None:
        self.lines.extend(lines)
        for packed, cells in zip(self._packed, columns, strict=False):
            text = _BETWEEN.join(cells)
            if text.count(_BETWEEN) >= len(cells):
                text = _BETWEEN.join(cell.replace(_BETWEEN, "") for cell in cells)
            packed.append(text)
            self.characters += len(text)

    def column(self, index: int) -> CellColumn:
        numbers: dict[str, int] = {}
        codes = array("i")
        for text in self._packed[index]:
            codes.extend([numbers.setdefault(cell.strip(), len(numbers)) for cell in text.split(_BETWEEN)])
        return CellColumn(list(numbers), np.array(codes, np.int32))

    def cells_with(self, index: int, characters: str) -> Iterator[str]:
        """At least the cells that hold one of the characters. Stretches without any are passed over unread."""
        for text in self._packed[index]:
            if any(each in text for each in characters):
                yield from map(str.strip, set(text.split(_BETWEEN)))

    def mentions(self, index: int, words: Sequence[str]) -> bool:
        """Whether a cell of the column holds one of these lower-case words, in any case."""
        return any(word in text for text in map(str.lower, self._packed[index]) for word in words)

    def last_cell(self, index: int) -> str:
        return self._packed[index][-1].rpartition(_BETWEEN)[2].strip()

    def remove(self, rows: Iterable[int]) -> None:
        is_kept = np.ones(len(self.lines), bool)
        is_kept[list(rows)] = False
        kept = is_kept.tolist()
        self.lines = array("q", compress(self.lines, kept))
        for packed in self._packed:
            marks = iter(kept)
            stretches = (list(compress(text.split(_BETWEEN), marks)) for text in packed)
            packed[:] = [_BETWEEN.join(cells) for cells in stretches if cells]

    def where(self, row: int) -> str:
        return f"{self.name}, {self.row_word} {self.lines[row]}"


class Texts:
    """A column that is kept for the run. A string for each of millions of names would take several times the memory."""

    def __init__(self, column: CellColumn) -> None:
        self._text = "".join(column.values)
        self._edges = array("q", accumulate(map(len, column.values), initial=0))
        self._codes = array("i", column.codes.tobytes())

    def __getitem__(self, row: int) -> str:
        code = self._codes[row]
        return self._text[self._edges[code] : self._edges[code + 1]]
