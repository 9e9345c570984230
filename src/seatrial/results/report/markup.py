"""Renders the offline pages from Jinja2 templates. Every value is escaped, so users' text stays text."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from seatrial.base.warnings import counted, note_in
from seatrial.results.report import ASSETS
from seatrial.results.units import percent, span

_STYLES = ("kit/kit.css", "page.css")
_SCRIPTS = ("kit/format.js", "kit/colours.js", "kit/tip.js", "kit/canvas.js", "page.js")
_SOURCES_NAMED = 3


def render(template: Path, **values: Any) -> str:
    """The template may extend or include those in its own folder and those in `ASSETS`."""
    return _environment(template.parent).get_template(template.name).render(values)


def offline_page(template: Path, assets: Iterable[str], summary: dict[str, Any], **values: Any) -> str:
    """Render a template that extends page.html, with the kit and these styles and scripts of its folder inlined."""
    files = [*(ASSETS / name for name in (*_STYLES, *_SCRIPTS)), *(template.parent / name for name in assets)]
    style, script = (
        "".join(file.read_text(encoding="utf-8") for file in files if file.suffix == suffix)
        for suffix in (".css", ".js")
    )
    # A single file cannot import, so the modules become one script, in which they share their top-level names.
    script = re.sub(r"\n(?:import .*|export )", "\n", script)
    named, others = summary["sources"][:_SOURCES_NAMED], len(summary["sources"][_SOURCES_NAMED:])
    sources = ", ".join(named) + (f" and {others:,} more" if others else "")
    return render(template, summary=summary, sources=sources, style=Markup(style), script=Markup(script), **values)


def without_notes(texts: Iterable[str]) -> list[str]:
    """Notes on how the input was read are no warnings."""
    return [text for text in texts if not note_in(text)]


@cache
def _environment(folder: Path) -> Environment:
    environment = Environment(
        loader=FileSystemLoader([folder, ASSETS]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # A template is mostly rendered once, so folding its constants costs more than it saves.
    )
    environment.filters |= {"counted": counted, "number": "{:,}".format, "percent": percent, "span": span}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
