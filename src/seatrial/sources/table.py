"""A dataset, with what the user says about its columns."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Protocol

from seatrial.base.errors import InputError
from seatrial.sources.text.files import Upload

Pairs = Sequence[tuple[str, str]]
"""Fields, each with the header that the user gives for it."""


class Frame(Protocol):
    """A DataFrame."""

    @property
    def columns(self) -> Any: ...

    @property
    def shape(self) -> tuple[int, int]: ...


class Table:
    """A source of nodes or jobs: the path of a CSV or Parquet file, or a DataFrame.

    `columns` names the columns whose headers are not the usual ones, as `{"duration": "walltime"}`. A unit may
    follow a header, as in `{"memory": "mem:MiB"}`. With a folder's path, it applies to each table in the folder.
    """

    def __init__(
        self,
        source: str | PathLike[str] | Frame | Upload,
        columns: Mapping[str, str] | Iterable[tuple[str, str]] | None = None,
    ) -> None:
        self.source = source
        pairs = list(columns.items() if isinstance(columns, Mapping) else columns or ())
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            raise InputError('columns maps each field to a header, like {"duration": "walltime"}')
        self.columns = tuple((str(field).strip(), str(header).strip()) for field, header in pairs)


def is_frame(source: object) -> bool:
    return hasattr(source, "columns") and hasattr(source, "shape")
