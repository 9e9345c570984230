"""For commands that make their own runs from a `Plan`, and take only some of the usual options."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import seatrial
from seatrial.cli.options.backend import backend_options
from seatrial.cli.options.common import Command, text_option
from seatrial.cli.options.setup import flag_of, setup_options
from seatrial.cli.options.tables import column_option, source_of

if TYPE_CHECKING:
    from seatrial import RealBackend
    from seatrial.analysis.pipes import PipeCopies
    from seatrial.run.plan import Plan

_OF_ONE_LIVE_RUN = ("target_kubeconfig", "force", "speed")
_OF_THE_PLANE = ("scheduler_args", "scheduler_timeout", "kubernetes_version")

until_option = text_option("--until", "T", "Stop at T. [default: when nothing more is due]")


def plan_options(*without: str) -> Callable[[Command], Command]:
    """The options of `replay` that say what runs, apart from those named."""

    def decorate(command: Command) -> Command:
        own = len(vars(command).get("__click_params__", ()))
        command = setup_options(column_option(backend_options(command)))
        params = vars(command)["__click_params__"]
        params[own:] = [each for each in params[own:] if each.name not in (*without, *_OF_ONE_LIVE_RUN)]
        return command

    return decorate


def plan_of(options: dict[str, Any], copies: "PipeCopies") -> "Plan":
    """Without a scheduler configuration or a backend."""
    from seatrial.run.plan import Plan
    from seatrial.sources.hooks import load_hooks

    return Plan(
        sources=tuple(source_of(copies.rereadable(path), options["columns"]) for path in options["sources"]),
        seed=options["seed"],
        start_from=options["start_from"],
        skip_unknown_plugins=options["skip_unknown_plugins"],
        hooks=tuple(load_hooks(options["hook_paths"])),
        plugins=options["plugin_paths"],
        allow_extenders=options["allow_extenders"],
        namespace=options["namespace"] or "default",
        repack=options.get("repack", False),
    )


def backend_of(options: dict[str, Any]) -> "RealBackend | None":
    if options["scheduler_binary"] or options["backend"] == "real":
        return real_backend(options, options["scheduler_binary"])
    refuse_plane_options(options)
    return None


def real_backend(options: dict[str, Any], binary: str | None) -> "RealBackend":
    if options["backend"] == "memory":
        raise click.UsageError("--scheduler-binary needs --backend real.")
    given = {name: options[name] for name in _OF_THE_PLANE if options[name] is not None}
    return seatrial.RealBackend(scheduler_binary=binary, allow_extenders=options["allow_extenders"], **given)


def refuse_plane_options(options: dict[str, Any]) -> None:
    """For a command that turns out to start no control plane."""
    for name in _OF_THE_PLANE:
        if options[name] not in (None, ()):
            raise click.UsageError(f"{flag_of(name)} needs --backend real.")
