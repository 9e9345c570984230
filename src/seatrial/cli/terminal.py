"""Text for a terminal. All of it passes through `plain`, so that a user's text cannot carry escape codes."""

import io
import json
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import click

from seatrial.base import streams
from seatrial.base.warnings import note_in

VERDICT_COLOURS = {"fits": "green", "short": "red", "unknown": "yellow"}
_WIDEST = 120
_EXAMPLES = 6
_FLAG = re.compile(r"`[^`]*`|(?<![\w-])(--[a-z][a-z-]*)")
"""What stands in backticks is another command, and is passed over."""
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]"


def plain(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def width() -> int:
    return max(min(shutil.get_terminal_size().columns, _WIDEST), 40)


def can_draw(characters: str) -> bool:
    return characters.encode(getattr(sys.stdout, "encoding", None) or "ascii", "ignore").count(b"") > len(characters)


def warn(warnings: Iterable[str]) -> None:
    for text in map(_for_this_command, warnings):
        if note_in(text):
            _echo("\n  ".join(map(plain, text.split("\n"))), err=True)
            continue
        _echo(f"{click.style('warning:', fg='yellow')} {plain(text)}", err=True)


def tell(text: str) -> None:
    """A line of progress."""
    click.echo(plain(text), err=True)


def complain(text: str) -> None:
    lines = "\n  ".join(map(plain, _for_this_command(text).split("\n")))
    _echo(f"{click.style('error:', fg='red')} {lines}", err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def print_csv(pieces: Iterable[str]) -> None:
    """In UTF-8 whatever the locale, as in a file."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    for piece in pieces:
        if streams.is_output_gone():
            return
        sys.stdout.write(re.sub(_CONTROLS, lambda match: plain(match[0]), piece))


def some(names: Sequence[str], shown: int, total: int | None = None) -> str:
    """`a, b, c and 12 more`."""
    rest = (len(names) if total is None else total) - len(names[:shown])
    return ", ".join(names[:shown]) + (f" and {rest:,} more" if rest else "")


class Page:
    """Lines that fit the terminal, gathered and then printed at once."""

    def __init__(self) -> None:
        self.width = width()
        self._lines: list[str] = []

    def text(self, text: str, lead: str = "", **style: Any) -> None:
        """A paragraph whose first line starts with `lead`, and whose other lines are indented as far."""
        lead = plain(lead)
        lines = textwrap.wrap(
            plain(text), max(self.width - len(lead), 20), break_on_hyphens=False, break_long_words=False
        )
        for number, line in enumerate(lines):
            self._lines.append((" " * len(lead) if number else lead) + _styled(line, style))

    def note(self, text: str, lead: str = "") -> None:
        self.text(text, lead, dim=True)

    def examples(self, names: Sequence[str], total: int, lead: str) -> None:
        """As many of the names as one line holds."""
        texts = [some(names, shown, total) for shown in range(_EXAMPLES, 0, -1)]
        self.note(next((text for text in texts if len(lead + text) <= self.width), texts[-1]), lead)

    def line(self, text: str = "", **style: Any) -> None:
        """Never wrapped: a table's row, or a command to copy."""
        self._lines.append(_styled(plain(text).rstrip(), style))

    def heading(self, text: str, **style: Any) -> None:
        if self._lines:
            self.line()
        self.text(text, bold=True, **style)

    def print(self) -> None:
        _echo("\n".join(self._lines))


def _styled(text: str, style: dict[str, Any]) -> str:
    return click.style(text, **style) if style else text


def _echo(text: str, *, err: bool = False) -> None:
    unwanted = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    stream = sys.stderr if err else sys.stdout
    # Left to choose the stream, click would write UTF-8 to one that is declared ASCII.
    click.echo(text, file=stream, color=False if unwanted else None)


def _for_this_command(text: str) -> str:
    """A message is written once for all commands, so it may advise a flag of `replay` that this command lacks."""
    context = click.get_current_context(silent=True) if "--" in text else None
    root = context and context.find_root()
    if not (root and root.invoked_subcommand):
        return text
    own = _flags(root, root.invoked_subcommand)
    if "--at" in own and "--until" not in own and "--from" in own:
        text = _FLAG.sub(lambda found: "--at" if found[1] == "--until" else found[0], text)
    lacking = [flag for flag in dict.fromkeys(_FLAG.findall(text)) if flag and flag not in own]
    if foreign := [flag for flag in lacking if flag in _flags(root, "replay")]:
        return f"{text} [{root.invoked_subcommand} has no {' or '.join(foreign)}; `seatrial replay` does]"
    return text


def _flags(root: click.Context, name: str) -> set[str]:
    assert isinstance(root.command, click.Group)
    command = root.command.get_command(root, name)
    return {flag for param in (command.params if command else ()) for flag in (*param.opts, *param.secondary_opts)}
