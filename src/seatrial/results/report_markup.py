"""The pieces that the report's sections share."""

import json
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from seatrial.notices import counted
from seatrial.trace.readings import NOTE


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


def script_json(data: dict[str, Any]) -> str:
    """For a script element, which no name in it can then end."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
