"""Puts an analysis on one offline page, in the style and with the chart script of a replay's report."""

from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Any

from seatrial.results.report.markup import whole_page


def page_of(own: Path, summary: dict[str, Any], data: dict[str, Any], sections: Iterable[str], **markup: str) -> str:
    """`own` with .css and .js is what follows the report's. The script gets `data`."""

    def text(suffix: str) -> str:
        return own.with_suffix(suffix).read_text(encoding="utf-8")

    return whole_page(
        {"resources": [], "pods": None, **data},
        sections,
        title=f"seatrial {own.name}",
        style=text(".css"),
        script=text(".js"),
        sources=escape(", ".join(summary["sources"][:3]) + ", ..." * (len(summary["sources"]) > 3)),
        version=summary["seatrial"],
        **markup,
    )
