"""Puts an analysis on one offline page, in the style and with the chart script of a replay's report."""

from collections.abc import Iterable
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from seatrial.results.report_markup import script_json


def page_of(own: Path, summary: dict[str, Any], data: dict[str, Any], sections: Iterable[str], **markup: str) -> str:
    """`own` with .html is the template, and with .css and .js what follows the report's. The script gets `data`."""

    def text(suffix: str) -> str:
        return own.with_suffix(suffix).read_text(encoding="utf-8")

    def shared(name: str) -> str:
        return (files("seatrial.results") / "page" / name).read_text(encoding="utf-8")

    return Template(text(".html")).substitute(
        style=shared("report.css") + text(".css"),
        script=shared("report.js") + text(".js"),
        data=script_json({"resources": [], "pods": None, **data}),
        sources=escape(", ".join(summary["sources"][:3]) + ", ..." * (len(summary["sources"]) > 3)),
        sections="\n".join(filter(None, sections)),
        version=summary["seatrial"],
        **markup,
    )
