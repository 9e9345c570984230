"""What a run produced: the tables, the figures and the report."""

import json
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

from seatrial import limits
from seatrial.errors import InputError, SeatrialError
from seatrial.notices import counted
from seatrial.results import tables
from seatrial.results.allocation import Allocation
from seatrial.results.folder import check_folder, write_folder
from seatrial.results.ledger import Ledger
from seatrial.results.pod_figures import PodFigures
from seatrial.results.report import report_page
from seatrial.results.run_facts import RunFacts
from seatrial.results.summary import summarise
from seatrial.results.units import span


class Result:
    """Times are seconds from the start, CPU is in millicores and memory in bytes. None means "did not happen"."""

    def __init__(self, ledger: Ledger, facts: RunFacts) -> None:
        self._ledger = ledger
        self._facts = facts

    @property
    def summary(self) -> dict[str, Any]:
        """summary.json as a dict."""
        summary: dict[str, Any] = json.loads(self._summary_json)
        return summary

    @property
    def warnings(self) -> list[str]:
        return list(self._facts.warnings)

    @cached_property
    def pods(self) -> list[dict[str, Any]]:
        """The rows of pods.csv: one for each pod, in order of arrival."""
        return tables.pod_rows(self._ledger.pods)

    @cached_property
    def allocation(self) -> list[dict[str, Any]]:
        """The rows of allocation.csv: one for a node and resource whenever either amount changes."""
        return tables.allocation_rows(self._allocation)

    def allocation_every(self, step: str | float) -> list[dict[str, Any]]:
        """Allocation rows for every node present, at each step (`"5m"`, or seconds) of the run."""
        moments = tables.steps(self._allocation, step, limits.ALLOCATION_ROWS_IN_MEMORY)
        return tables.allocation_rows(self._allocation, moments)

    def to_pandas(self, table: str) -> Any:
        """The table `"pods"` or `"allocation"` as a pandas DataFrame."""
        if table not in ("pods", "allocation"):
            raise InputError(f"there is no table {table!r}; ask for 'pods' or 'allocation'")
        try:
            import pandas
        except ImportError:
            raise SeatrialError("to_pandas needs pandas; install it with: pip install pandas") from None
        if table == "pods":
            return pandas.DataFrame(self.pods, columns=tables.POD_COLUMNS).astype(
                dict.fromkeys(tables.POD_TIMES, float)
            )
        return pandas.DataFrame(self.allocation, columns=tables.ALLOCATION_COLUMNS).astype({"time": float})

    def report_html(self) -> str:
        """report.html: one page that needs no network."""
        return report_page(self.summary, self._ledger.pods, self._pod_figures, self._allocation)

    def write(self, directory: str | PathLike[str], every: str | float | None = None) -> None:
        """Write the tables, the summary and the report. With `every`, allocation.csv has rows at that step."""
        moments = None if every is None else tables.steps(self._allocation, every, limits.ALLOCATION_ROWS_IN_FILE)
        files = {
            "pods.csv": tables.pods_csv(self._ledger.pods),
            "allocation.csv": tables.allocation_csv(self._allocation, moments),
            "report.html": [self.report_html()],
            "summary.json": [self._summary_json],
        }
        write_folder(_path(directory), files)

    @staticmethod
    def check_write(directory: str | PathLike[str], every: str | float | None = None) -> None:
        """Raise, before a long run, the InputError that `write` would raise for this folder or a malformed step."""
        check_folder(_path(directory))
        if every is not None:
            tables.parse_step(every)

    def __repr__(self) -> str:
        summary = self.summary
        pods = summary["pods"]
        return (
            f"<Result ({summary['mode']}): {counted(pods['total'], 'pod')} on {counted(summary['nodes'], 'node')} "
            f"over {span(summary['simulated_seconds'])}, {pods['scheduled']:,} scheduled, {pods['pending']:,} pending, "
            f"{counted(len(summary['warnings']), 'warning')}>"
        )

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and script apart from the notebook's.
        return (
            '<iframe title="seatrial report" sandbox="allow-scripts" style="width:100%;height:720px;border:0" '
            f'srcdoc="{escape(self.report_html())}"></iframe>'
        )

    @cached_property
    def _allocation(self) -> Allocation:
        return Allocation(self._ledger, self._facts.begin, self._facts.end)

    @cached_property
    def _pod_figures(self) -> PodFigures:
        return PodFigures(self._ledger.pods, self._facts.end)

    @cached_property
    def _summary_json(self) -> str:
        return json.dumps(summarise(self._ledger, self._facts, self._allocation, self._pod_figures), indent=2) + "\n"


def _path(directory: str | PathLike[str]) -> Path:
    try:
        return Path(directory).expanduser()
    except RuntimeError:
        raise InputError(f"cannot write results to {directory}: there is no such home folder") from None
