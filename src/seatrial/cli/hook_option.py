"""`--hook`, for every command that takes objects in."""

import click

from seatrial.cli.options import not_empty

hook_option = click.option(
    "--hook",
    "hook_paths",
    metavar="FILE.py",
    multiple=True,
    callback=not_empty,
    help="Run this file's hook(obj) on each object, to change it or, by returning None, leave it out. Repeatable.",
)
"""Adds `hook_paths`, a tuple to give to `transfer.hooks.load_hooks`."""
