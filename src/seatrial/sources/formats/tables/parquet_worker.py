"""The program that decodes a Parquet file, since on some kinds of damage the library ends its process.

It reads the file from standard input, and writes pickles: the column names, each batch of rows, and None; or, at any
point, the text of an error. It is run by its path, and imports little, so that it starts at once.
"""

import io
import pickle
import sys
from typing import Any


def main() -> None:
    sys.path[:] = sys.argv[1:]
    from arro3.io import read_parquet

    from seatrial.base import system

    system.crash_quietly()
    with open(sys.stdout.fileno(), "wb") as out:  # noqa: PTH123
        try:
            reader = read_parquet(io.BytesIO(sys.stdin.buffer.read()))
            pickle.dump(reader.schema.names, out)
            for batch in reader:
                out.write(pickle.dumps((batch.num_rows, [_values(column) for column in batch.columns])))
        except BaseException as error:  # A panic is no Exception.
            pickle.dump(str(error) or type(error).__name__, out)
        else:
            pickle.dump(None, out)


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
