"""What a run produced: the tables, the figures and the report."""

import json
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

from seatrial.base import limits
from seatrial.base.errors import InputError, SeatrialError
from seatrial.base.warnings import counted
from seatrial.kube.times import Moment, format_duration
from seatrial.results import tables
from seatrial.results.allocation import Allocation, Moments
from seatrial.results.allocation_table import AllocationTable, chosen_resources, offset_of, parse_step
from seatrial.results.folder import Content, check_folder, result_names, table_content, write_folder
from seatrial.results.ledger import Ledger
from seatrial.results.merging import merged
from seatrial.results.pod_figures import PodFigures
from seatrial.results.pod_states import PodStates
from seatrial.results.run_facts import RunFacts
from seatrial.results.scaling_charts import scaling_charts
from seatrial.results.summary import summarise
from seatrial.results.units import span


class Result:
    """Times are seconds from the start, CPU is in millicores and memory in bytes. None means "did not happen"."""

    def __init__(self, ledger: Ledger | Mapping[str, Ledger], facts: RunFacts) -> None:
        """A run with members has a ledger for each."""
        self._members = {} if isinstance(ledger, Ledger) else ledger
        self._ledger = ledger if isinstance(ledger, Ledger) else merged(ledger)
        self._by_cluster = self._members or {"": self._ledger}
        self._facts = facts

    @property
    def summary(self) -> dict[str, Any]:
        """summary.json as a dict."""
        summary: dict[str, Any] = json.loads(self._summary_json)
        return summary

    @property
    def verdict(self) -> str:
        """`"fits"`, `"short"` or `"unknown"`. The summary's `shortfalls` and `unknowns` say why."""
        return self._facts.verdict.name

    @property
    def warnings(self) -> list[str]:
        return list(self._facts.warnings)

    @cached_property
    def pods(self) -> list[dict[str, Any]]:
        """The rows of pods.csv: one for each pod, in order of arrival."""
        return tables.rows_of(self._pod_table)

    @cached_property
    def allocation(self) -> list[dict[str, Any]]:
        """The rows of allocation.csv: one for a node and resource whenever either amount changes."""
        return list(AllocationTable(self._allocation).rows())

    @cached_property
    def replicas(self) -> list[dict[str, Any]]:
        """The rows of replicas.csv: one for an autoscaled workload and its cluster at each change."""
        return tables.rows_of(tables.ReplicaTable(self._by_cluster))

    def allocation_at(
        self, *moments: Moment, by: str = "node", resources: str | Iterable[str] = ()
    ) -> list[dict[str, Any]]:
        """Allocation rows at these moments, in order of time.

        `by` is `"node"`, `"namespace"`, `"cluster"` or `"label:KEY"`, and names the rows' second key. With members,
        `cluster` comes before that.
        """
        table = self._allocation_table(self._moments(moments), by, resources)
        return list(table.refuse_over(limits.ROWS_IN_MEMORY).rows())

    def allocation_every(
        self, step: str | float, *, by: str = "node", resources: str | Iterable[str] = ()
    ) -> list[dict[str, Any]]:
        """Like `allocation_at`, at each step (`"5m"`, or seconds) of the run."""
        table = self._allocation_table(self._steps(step), by, resources)
        return list(table.refuse_over(limits.ROWS_IN_MEMORY).rows())

    def to_pandas(self, table: str) -> Any:
        """The table `"pods"`, `"allocation"` or `"replicas"` as a pandas DataFrame."""
        if table not in ("pods", "allocation", "replicas"):
            raise InputError(f"there is no table {table!r}; ask for 'pods', 'allocation' or 'replicas'")
        try:
            import pandas
        except ImportError:
            raise SeatrialError("to_pandas needs pandas; install it with: pip install pandas") from None
        if table == "pods":
            frame = pandas.DataFrame(self.pods, columns=self._pod_table.columns)
            return frame.astype(dict.fromkeys(tables.POD_TIMES, float))
        if table == "replicas":
            return pandas.DataFrame(self.replicas, columns=tables.REPLICA_COLUMNS).astype({"time": float})
        columns = AllocationTable(self._allocation).columns
        return pandas.DataFrame(self.allocation, columns=columns).astype({"time": float})

    def report_html(self) -> str:
        """report.html: one page that needs no network."""
        from seatrial.results.report.page import report_page  # Only a run that wants a report imports Jinja2.

        facts = self._facts
        charts = scaling_charts(self._by_cluster, facts)
        states = {
            name: PodStates(ledger, partial(facts.verdict.shortfalls_in, name), as_recorded=facts.as_recorded)
            for name, ledger in self._by_cluster.items()
        }
        return report_page(self.summary, self._ledger.pods, self._pod_figures, self._allocation, charts, states)

    def write(self, directory: str | PathLike[str], every: str | float | None = None, format: str = "csv") -> None:
        """Write the tables, as `"csv"` or `"parquet"`, the summary and the report.

        With `every`, the allocation table has rows at that step.
        """
        allocation = AllocationTable(self._allocation, None if every is None else self._steps(every))
        contents: list[Content] = [
            table_content(self._pod_table, format),
            table_content(allocation.refuse_over(limits.ROWS), format),
            [self.report_html()],
            [self._summary_json],
        ]
        files = dict(zip(result_names(format), contents, strict=True))
        if any(ledger.replicas for ledger in self._by_cluster.values()):
            files[f"replicas.{format}"] = table_content(tables.ReplicaTable(self._by_cluster), format)
        write_folder(_path(directory), files)

    @staticmethod
    def check_write(directory: str | PathLike[str], every: str | float | None = None, format: str = "csv") -> None:
        """Raise, before a long run, the error that `write` would raise for this folder, step or format."""
        check_folder(_path(directory), result_names(format))
        if every is not None:
            parse_step(every)

    def __repr__(self) -> str:
        summary = self.summary
        pods = summary["pods"]
        return (
            f"<Result ({summary['mode']}): {counted(pods['total'], 'pod')} on {counted(summary['nodes'], 'node')} "
            f"over {span(summary['simulated_seconds'])}, {pods['scheduled']:,} scheduled, {pods['pending']:,} pending, "
            f"{counted(len(summary['warnings']), 'warning')}>"
        )

    def _repr_html_(self) -> str:
        from seatrial.results.report.page import notebook_frame

        return notebook_frame(self.report_html())

    def _steps(self, step: str | float) -> Moments:
        return range(self._facts.begin, self._facts.end + 1, parse_step(step))

    def _moments(self, moments: Iterable[Moment]) -> Moments:
        facts = self._facts
        offsets = {offset_of(moment, facts.start): moment for moment in moments}
        for offset, moment in offsets.items():
            if offset < facts.begin:
                raise InputError(f"the moment {moment} is before {format_duration(facts.begin)}, where the run began")
            if offset > facts.end:
                ended = f"{format_duration(facts.end)}, where the run ended"
                raise InputError(f"the moment {moment} is after {ended}; run on with run(until=...)")
        return sorted(offsets)

    def _allocation_table(self, moments: Moments, by: str, resources: str | Iterable[str]) -> AllocationTable:
        from seatrial.results.grouping import grouped, parse_grouping

        grouping = parse_grouping(by)
        series = grouped(self._ledger, self._allocation, grouping, moments)
        if chosen := chosen_resources([resources] if isinstance(resources, str) else resources, series.resources):
            series = series.only(chosen)
        return AllocationTable(series, moments, grouping.column)

    @property
    def _pod_table(self) -> tables.PodResultTable:
        return tables.PodResultTable(self._ledger.pods, has_clusters=bool(self._members))

    @cached_property
    def _allocation(self) -> Allocation:
        return Allocation(self._ledger, self._facts.begin, self._facts.end)

    @cached_property
    def _pod_figures(self) -> PodFigures:
        return PodFigures(self._ledger.pods, self._facts.end)

    @cached_property
    def _summary_json(self) -> str:
        summary = summarise(self._ledger, self._facts, self._allocation, self._pod_figures, self._members)
        return json.dumps(summary, indent=2) + "\n"


def _path(directory: str | PathLike[str]) -> Path:
    try:
        return Path(directory).expanduser()
    except RuntimeError:
        raise InputError(f"cannot write results to {directory}: there is no such home folder") from None
