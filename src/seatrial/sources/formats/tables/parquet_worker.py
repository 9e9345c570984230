"""The program that decodes a Parquet file, since on some kinds of damage the library ends its process.

It reads a pickle from standard input: the file, the most rows, and the most bytes that it may unpack to, which also
bounds this process's memory. It writes pickles: the column names, the rows and least size, each batch's row count and
columns, and None; or, at any point, the text of an error. It is run by its path and imports little, to start at once.
"""

import io
import pickle
import sys
from typing import Any

_OWN_BYTES = 512 << 20
_COPIES = 4
"""Of a batch: as a page, as an array, as Python's values and as their pickle."""


def main() -> None:
    sys.path[:] = sys.argv[1:]
    from arro3.io import read_parquet

    from seatrial.base import system

    system.crash_quietly()
    with open(sys.stdout.fileno(), "wb") as out:  # noqa: PTH123
        try:
            data, most_rows, most_bytes = pickle.load(sys.stdin.buffer)
            system.cap_own_memory(min(_OWN_BYTES + len(data) + _COPIES * most_bytes, system.memory_cap()))
            reader = read_parquet(io.BytesIO(data))
            pickle.dump(reader.schema.names, out)
            out.flush()
            pickle.dump(_extent(reader, most_rows, most_bytes), out)
            out.flush()
            for batch in read_parquet(io.BytesIO(data)):
                out.write(pickle.dumps((batch.num_rows, [_values(column) for column in batch.columns])))
        except BaseException as error:  # A panic is no Exception.
            pickle.dump(str(error) or type(error).__name__, out)
        else:
            pickle.dump(None, out)


def _extent(batches: Any, most_rows: int, most_bytes: int) -> tuple[int, int]:
    """The rows and their least size, until either is too much. That is quick, as no value becomes Python's."""
    rows = size = 0
    for batch in batches:
        rows += batch.num_rows
        # A number, or the offset of a text, takes four bytes however well it packs.
        size += 4 * sum(len(column) - column.null_count for column in batch.columns)
        if rows > most_rows or size > most_bytes:
            break
    return rows, size


def _values(column: Any) -> list[Any]:
    from arro3.core import DataType

    values: list[Any] = column.to_pylist()
    if not DataType.is_float32(column.type):
        return values
    # Widened to a Python float, a 32-bit 0.1 would be a little more than 0.1, and round up to 101 millicores.
    shortest = column.cast(DataType.string()).to_pylist()
    return [float(text) if value and value % 1 else value for value, text in zip(values, shortest, strict=True)]


if __name__ == "__main__":
    main()
