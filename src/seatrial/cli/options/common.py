"""What the options of all commands are made of."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from seatrial.base import system
from seatrial.kube.objects import is_namespace_name

Command = TypeVar("Command", bound=Callable[..., None])

SOURCES_HELP = (
    "A SOURCE is a file, a folder or - for standard input: a recording, manifests, a kubectl dump or a table of "
    "nodes or jobs, plain or compressed. D is a duration (90s, 2h, 3d). A moment T is a duration from the start, or "
    "an RFC 3339 time."
)


def not_empty(_: click.Context, __: click.Parameter, value: Any) -> Any:
    """An empty path is the current folder to Python, and nearly always an unset shell variable to the user."""
    if value == "" or (isinstance(value, tuple) and "" in value):
        raise click.BadParameter("it is empty.")
    return value


def sources_argument(*, required: bool = True) -> Callable[[Command], Command]:
    def paths(ctx: click.Context, param: click.Parameter, value: tuple[str, ...]) -> tuple[str, ...]:
        return system.expanded(not_empty(ctx, param, value))

    metavar = "SOURCE..." if required else "[SOURCE]..."
    return click.argument("sources", metavar=metavar, nargs=-1, required=required, callback=paths)


def a_namespace(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    if name is not None and not is_namespace_name(name):
        raise click.BadParameter(f"{name[:70]!r} is not a namespace's name; use a-z, 0-9 and '-'.")
    return name


def refuse_second_stdin(*paths: str | None) -> None:
    if paths.count("-") > 1:
        raise click.UsageError("Standard input (-) can be read only once; put the rest in files.")


def stacked(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """One decorator for several, which the help lists in this order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def text_option(flag: str, metavar: str, text: str, name: str = "", **more: Any) -> Callable[[Command], Command]:
    """An option whose value may not be empty. `name` is its argument's, if that is not named after the flag."""
    return click.option(*filter(None, (flag, name)), metavar=metavar, callback=not_empty, help=text, **more)


def repeatable_option(flag: str, name: str, metavar: str, text: str) -> Callable[[Command], Command]:
    return text_option(flag, metavar, text, name, multiple=True)


output_option = click.option(
    "-o",
    "--output",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
    help="The form of what is printed. [default: text]",
)
namespace_option = click.option(
    "-n",
    "--namespace",
    metavar="NAMESPACE",
    callback=a_namespace,
    help="The namespace of objects and pod names that have none. It filters nothing. [default: default]",
)
hook_option = repeatable_option(
    "--hook",
    "hook_paths",
    "FILE.py",
    "Run this file's hook(obj) on each object, to change it or, by returning None, leave it out. Repeatable.",
)
"""Adds `hook_paths`, a tuple to give to `load_hooks`."""
