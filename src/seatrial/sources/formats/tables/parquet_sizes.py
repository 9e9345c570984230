"""What a Parquet file says of its own size. The library does not tell, and ends the process if memory runs out."""

from contextlib import suppress
from typing import Any

from seatrial.base import limits
from seatrial.sources.formats.tables.grid import refuse_many_columns
from seatrial.sources.text.content import refuse_expansion
from seatrial.sources.text.files import File

# Field numbers of parquet.thrift.
_SCHEMA, _CHILDREN = 2, 5
_ROW_GROUPS, _COLUMNS, _METADATA = 4, 1, 3
_VALUES, _UNPACKED, _DICTIONARY_OFFSET, _STATISTICS, _NULLS = 5, 6, 11, 12, 3
_ROWS, _PAGE_UNPACKED, _DICTIONARY, _ENTRIES = 3, 2, 7, 1
# Types of Thrift's compact protocol.
_FLAGS, _BYTE, _INTEGERS, _DOUBLE, _BINARY, _LISTS, _STRUCT = (1, 2), 3, (4, 5, 6), 7, 8, (9, 10), 12


def checked_row_count(file: File, data: bytearray) -> int:
    """Refuses a file that is past a limit. 0 if its footer cannot be read."""
    with suppress(LookupError, TypeError, AttributeError, RecursionError):  # The library says what is wrong with it.
        start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
        # The rest of the footer grows with the columns, and may take longer to read than anyone would wait.
        opening = _Thrift(data, start).struct(last=_ROWS)
        refuse_many_columns(file.name, opening[_SCHEMA][0][_CHILDREN])
        if opening[_ROWS] > limits.TABLE_PODS.most:
            raise limits.TABLE_PODS.refusal(f"{file.name} has over {limits.TABLE_PODS} rows", "split it")
        groups = _Thrift(data, start).struct()[_ROW_GROUPS]
        chunks = [(column[_METADATA], group[_ROWS]) for group in groups for column in group[_COLUMNS]]
        refuse_expansion(file.name, sum(_size_when_read(chunk) for chunk, _ in chunks), file.size)
        for chunk, rows in chunks:
            _refuse_long_cells(file, _size(chunk), rows)
            if chunk.get(_DICTIONARY_OFFSET):
                page = _Thrift(data, chunk[_DICTIONARY_OFFSET]).struct()
                _refuse_long_cells(file, page[_PAGE_UNPACKED], page[_DICTIONARY][_ENTRIES])
        return int(opening[_ROWS])
    return 0


def _size(chunk: dict[int, Any]) -> int:
    """Repeated values may be stored in next to no room."""
    return int(max(chunk[_UNPACKED], chunk[_VALUES]))


def _size_when_read(chunk: dict[int, Any]) -> int:
    """A number, or the offset of a text, takes four bytes however well it packs."""
    nulls = chunk.get(_STATISTICS, {}).get(_NULLS, 0)
    return int(max(_size(chunk), 4 * (chunk[_VALUES] - nulls)))


def _refuse_long_cells(file: File, size: int, count: int) -> None:
    if size > limits.TABLE_CELL_SIZE.most * max(count, 1):
        excess = f"{file.name} has cells that are longer than {limits.TABLE_CELL_SIZE}"
        raise limits.TABLE_CELL_SIZE.refusal(excess, "leave their column out")


class _Thrift:
    """Reads integers, lists and structs, and passes over the rest."""

    def __init__(self, data: bytearray, position: int) -> None:
        self._data = data
        self._position = position

    def struct(self, last: int | None = None) -> dict[int, Any]:
        fields, number = {}, 0
        while number != last and (head := self._byte()):
            number = number + (head >> 4) if head >> 4 else self._value(_INTEGERS[0])
            fields[number] = None if head & 15 in _FLAGS else self._value(head & 15)
        return fields

    def _value(self, kind: int) -> Any:
        if kind in _INTEGERS:
            zigzag = self._unsigned()
            return zigzag >> 1 ^ -(zigzag & 1)
        if kind == _STRUCT:
            return self.struct()
        if kind in _LISTS:
            head = self._byte()
            return [self._value(head & 15) for _ in range(self._unsigned() if head >> 4 == 15 else head >> 4)]
        if kind not in (*_FLAGS, _BYTE, _DOUBLE, _BINARY):
            raise LookupError
        length = self._unsigned() if kind == _BINARY else 8 if kind == _DOUBLE else 1
        self._position += length
        return self._data[self._position - 1]  # So that a list cannot go on past the end.

    def _unsigned(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            byte = self._byte()
            number |= (byte & 127) << shift
            if byte < 128:
                return number
        raise LookupError

    def _byte(self) -> int:
        self._position += 1
        return self._data[self._position - 1]
