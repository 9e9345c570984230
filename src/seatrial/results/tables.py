"""The result tables' columns and cells, and the tables of pods and of replicas."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from seatrial.results.allocation import Ints, distinct
from seatrial.results.ledger import NEVER, Ledger, PodColumns
from seatrial.results.units import exact_seconds, seconds

POD_TIMES = ("created", "scheduled", "recorded_scheduled", "started", "finished")
POD_COLUMNS = ("namespace", "name", "node", "recorded_node", *POD_TIMES, "outcome", "message")
ALLOCATION_COLUMNS = ("time", "node", "resource", "requested", "allocatable")
REPLICA_COLUMNS = ("time", "cluster", "namespace", "name", "current", "desired", "reason")

Row = dict[str, Any]
CHUNK = 1 << 16
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
# A spreadsheet set to split at semicolons or tabs would begin a new cell there.
_FORMULA_AFTER_SEPARATOR = re.compile(r'([;\t])(?=[ "]*[=+\-@])')
_PLAIN_WORDS = re.compile(r"[A-Za-z0-9./,-]*")


class ResultTable(Protocol):
    @property
    def columns(self) -> tuple[str, ...]: ...

    def csv(self) -> Iterator[str]: ...

    def batches(self) -> Iterator[list[Any]]:
        """The columns, a stretch of rows at a time."""


def rows_of(table: ResultTable) -> list[Row]:
    columns = table.columns
    return [dict(zip(columns, row, strict=True)) for batch in table.batches() for row in zip(*batch, strict=True)]


class PodResultTable(NamedTuple):
    pods: PodColumns
    has_clusters: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        return ("cluster", *POD_COLUMNS) if self.has_clusters else POD_COLUMNS

    def csv(self) -> Iterator[str]:
        yield ",".join(self.columns) + "\n"
        for chunk in self._chunks():
            columns = [(_time_cells if name in POD_TIMES else text_cells)(cells) for name, cells in chunk]
            yield "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"

    def batches(self) -> Iterator[list[Any]]:
        for chunk in self._chunks():
            yield [
                [None if time == NEVER else seconds(time) for time in cells]
                if name in POD_TIMES
                else [text or None for text in cells]
                for name, cells in chunk
            ]

    def _chunks(self) -> Iterator[list[tuple[str, Any]]]:
        for low in range(0, len(self.pods.name), CHUNK):
            yield [(name, getattr(self.pods, name)[low : low + CHUNK]) for name in self.columns]


class ReplicaTable(NamedTuple):
    """The size of each autoscaled workload in each cluster, at each change."""

    ledgers: Mapping[str, Ledger]
    """By cluster. A single cluster's name is empty."""

    @property
    def columns(self) -> tuple[str, ...]:
        return REPLICA_COLUMNS

    def csv(self) -> Iterator[str]:
        yield ",".join(self.columns) + "\n"
        if changes := self._changes():
            times, *others = zip(*changes, strict=True)
            cells = [map(exact_seconds, times), *(text_cells(list(map(str, column))) for column in others)]
            yield "\n".join(map(",".join, zip(*cells, strict=True))) + "\n"

    def batches(self) -> Iterator[list[Any]]:
        if changes := self._changes():
            times, *others = zip(*changes, strict=True)
            yield [list(map(seconds, times)), *([None if cell == "" else cell for cell in each] for each in others)]

    def _changes(self) -> list[tuple[Any, ...]]:
        changes = []
        for cluster, ledger in self.ledgers.items():
            for workload, history in sorted(ledger.replicas.items()):
                shown = None
                for time, current, desired, _, reason in history:
                    if shown != (current, desired, reason):
                        shown = current, desired, reason
                        changes.append((time, cluster, workload.namespace, workload.name, *shown))
        return sorted(changes, key=itemgetter(0))


def number_cells(numbers: Ints, text: Callable[[int], str]) -> NDArray[np.object_]:
    """Each distinct number is written once."""
    values = distinct(numbers)
    return np.array(list(map(text, values.tolist())), object)[np.searchsorted(values, numbers)]


def _time_cells(times: Sequence[int]) -> list[str]:
    column = np.array(times, np.int64)
    cells: list[str] = np.where(column == NEVER, "", number_cells(column, exact_seconds)).tolist()
    return cells


def text_cells(texts: list[str]) -> list[str]:
    joined = "," + ",".join(texts)
    if joined.count(",") == len(texts) and ",-" not in joined and _PLAIN_WORDS.fullmatch(joined):
        return texts
    cells = {text: _text_cell(text) for text in set(texts)}
    return [cells[text] for text in texts]


def _text_cell(text: str) -> str:
    text = "'" + text if _FORMULA.match(text) else text
    if ";" in text or "\t" in text:
        text = _FORMULA_AFTER_SEPARATOR.sub(r"\1'", text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
