"""replicas.csv: the size of each autoscaled workload in each cluster, at each change."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from seatrial.results.ledger import Ledger
from seatrial.results.tables import REPLICA_COLUMNS, Row, text_cells
from seatrial.results.units import exact_seconds, seconds


@dataclass(frozen=True)
class ReplicaTable:
    ledgers: Mapping[str, Ledger]
    """By cluster. A single cluster's name is empty."""
    columns = REPLICA_COLUMNS

    def rows(self) -> Iterator[Row]:
        for batch in self.batches():
            yield from (dict(zip(self.columns, row, strict=True)) for row in zip(*batch, strict=True))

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
            for workload, track in sorted(ledger.replicas.items()):
                shown = None
                for time, current, desired, _, reason in track:
                    if shown != (current, desired, reason):
                        shown = current, desired, reason
                        changes.append((time, cluster, workload.namespace, workload.name, *shown))
        return sorted(changes, key=itemgetter(0))
