"""report.html: one page that needs no network."""

import json
from html import escape
from typing import Any

from seatrial.results.allocation import Allocation
from seatrial.results.ledger_columns import PodColumns
from seatrial.results.pod_figures import PodFigures


def report_page(summary: dict[str, Any], pods: PodColumns, figures: PodFigures, allocation: Allocation) -> str:
    return f"<!doctype html>\n<!-- seatrial report -->\n<pre>{escape(json.dumps(summary, indent=2))}</pre>\n"
