"""The options that say which live cluster is read, and how much of it."""

from typing import TypedDict

import click

from seatrial.cli.options.common import a_namespace, not_empty, stacked


class LiveSourceOptions(TypedDict):
    kubeconfig: str | None
    context: str | None
    namespaces: tuple[str, ...]
    selector: str | None


def comma_separated(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    """`-n a,b` is `-n a -n b`."""
    words = [word.strip() for value in values for word in value.split(",")]
    if "" in words:
        raise click.BadParameter("it has an empty name.")
    return tuple(dict.fromkeys(words))


def _namespaces(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    names = comma_separated(context, parameter, values)
    for name in names:
        a_namespace(context, parameter, name)
    return tuple(sorted(names))


source_options = stacked(
    click.option(
        "--kubeconfig",
        metavar="FILE",
        callback=not_empty,
        help="The cluster to read. [default: as kubectl; in a pod, its service account]",
    ),
    click.option("--context", metavar="NAME", callback=not_empty, help="The kubeconfig's context to use."),
    click.option(
        "-n",
        "--namespace",
        "namespaces",
        metavar="NAME",
        multiple=True,
        callback=_namespaces,
        help="Only this namespace. Nodes and other cluster-wide objects are still read. Repeatable. [default: all]",
    ),
    click.option(
        "-l",
        "--selector",
        metavar="LABELS",
        callback=not_empty,
        help="Only pods with these labels, such as app=web. Other kinds are still read whole.",
    ),
)
"""Adds the keys of `LiveSourceOptions` to a command's arguments."""
