"""Rewrites the parts of the reference that come from the code. `make docs` runs it."""

import ast
import inspect
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

import click

from seatrial.base import limits
from seatrial.cli.main import cli

REFERENCE = Path(__file__).parent / "reference"
RANGE = re.compile(r"\[[\d<=]*x[<>=\d.]+\]")
GENERATED = re.compile(r"(?<=<!-- begin: written by `make docs` -->\n).*(?=<!-- end -->)", re.DOTALL)


def commands() -> str:
    """A section for each command. An option that several have is described once, after them."""
    found = {name: cli.get_command(None, name) for name in cli.list_commands(None)}
    options = {name: _options_of(command) for name, command in found.items()}
    shared = {}
    for line, count in Counter(line for own in options.values() for line in own).most_common():
        if count > 1:
            shared.setdefault(_flag(line), line)
    sections = [_command(name, command, options[name], shared) for name, command in found.items()]
    return "\n\n".join([*sections, "## Shared options", "\n".join(shared[flag] for flag in sorted(shared))])


def _options_of(command: click.Command) -> list[str]:
    """A line for each, without click's notation for a range of numbers."""
    context = click.Context(command)
    records = (each.get_help_record(context) for each in command.params if isinstance(each, click.Option))
    return [f"- `{usage}`: {' '.join(RANGE.sub('', text).split())}" for usage, text in filter(None, records)]


def _command(name: str, command: click.Command, options: list[str], shared: dict[str, str]) -> str:
    about, _, _examples = command.help.partition("\b")
    own = [line for line in options if line not in shared.values()]
    others = ", ".join(f"`{_flag(line)}`" for line in options if line not in own)
    parts = [
        f"## {name}",
        " ".join(about.split()),
        "\n".join(own),
        f"[Shared options](#shared-options): {others}.",
    ]
    return "\n\n".join(filter(None, parts))


def _flag(line: str) -> str:
    return re.search(r"--[\w-]+", line)[0]


def table_of_limits() -> str:
    """What a limit bounds is the docstring under its definition."""
    statements = ast.parse(inspect.getsource(limits)).body
    rows = ["| Variable | Default | What it bounds |", "|---|---|---|"]
    for definition, following in pairwise(statements):
        limit = isinstance(definition, ast.Assign) and getattr(limits, definition.targets[0].id)
        if isinstance(limit, limits.Limit):
            text = " ".join(ast.literal_eval(following.value).split())
            rows.append(f"| `{limit.variable}` | {limit.spelt(limit.default)} | {text} |")
    return "\n".join(rows)


def pages() -> dict[Path, str]:
    """Each page as it should be."""
    parts = {REFERENCE / "commands.md": commands(), REFERENCE / "limits.md": table_of_limits()}
    return {path: _filled(path.read_text(encoding="utf-8"), part) for path, part in parts.items()}


def _filled(page: str, part: str) -> str:
    place = GENERATED.search(page)
    return f"{page[: place.start()]}\n{part}\n\n{page[place.end() :]}"


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
