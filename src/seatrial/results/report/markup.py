"""The frame of every offline page, and the pieces that their sections share."""

import json
import re
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from seatrial.base.warnings import counted
from seatrial.sources.readings import NOTE

_PAGE = Path(__file__).parent / "assets"
KIT = _PAGE / "kit"
"""The charts' scripts and style, which the web page loads too."""
_SCRIPTS = ("kit/format.js", "kit/colours.js", "kit/tip.js", "kit/canvas.js", "page.js")


def whole_page(
    data: dict[str, Any], sections: Iterable[str], *, style: str, script: str, figures: str = "", **markup: str
) -> str:
    """`markup` fills the other places of page/report.html. The script gets `data`."""
    return Template(page_file("report.html")).substitute(
        data=_script_json(data),
        style=page_file("kit/kit.css") + page_file("report.css") + style,
        script=re.sub(r"(?m)^(import .*\n|export )", "", "".join(map(page_file, _SCRIPTS)) + script),
        sections="\n".join(filter(None, sections)),
        figures=figures and f'<div class="figures">{figures}</div>\n',
        **markup,
    )


def page_file(name: str) -> str:
    return (_PAGE / name).read_text(encoding="utf-8")


def section(title: str, lead: str, body: str) -> str:
    return f'<section><h2>{title}</h2><p class="lead">{escape(lead)}</p>{body}</section>'


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def warnings_box(texts: Iterable[str]) -> str:
    """Notes on how the input was read are no warnings, and are left out."""
    warnings = [text for text in texts if not text.startswith(NOTE)]
    if not warnings:
        return ""
    items = "".join(f"<li>{escape(text)}</li>" for text in warnings)
    title = counted(len(warnings), "warning")
    return f'<details class="warnings" open><summary>{title}</summary><ul>{items}</ul></details>'


def _script_json(data: dict[str, Any]) -> str:
    """For a script element, which no name in it can then end."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
