"""The arguments that every command that schedules has in common."""

import gc
from dataclasses import fields
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

import click

import seatrial
from seatrial.base import system
from seatrial.cli.options.common import (
    hook_option,
    namespace_option,
    repeatable_option,
    sources_argument,
    stacked,
    text_option,
)

if TYPE_CHECKING:
    from seatrial import RealBackend, Simulation


class Setup(TypedDict):
    sources: tuple[Any, ...]
    """Paths, or after `with_columns` Tables."""
    scheduler_config: str | None
    seed: int
    as_recorded: bool
    start_from: str | None
    skip_unknown_plugins: bool
    namespace: NotRequired[str | None]
    repack: NotRequired[bool]
    plugin_paths: NotRequired[tuple[str, ...]]
    hook_paths: NotRequired[tuple[str, ...]]
    backend: NotRequired[str | None]
    scheduler_binary: NotRequired[str | None]
    scheduler_args: NotRequired[tuple[str, ...]]
    scheduler_timeout: NotRequired[float | None]
    allow_extenders: NotRequired[bool]
    kubernetes_version: NotRequired[str | None]
    target_kubeconfig: NotRequired[str | None]
    force: NotRequired[bool]
    speed: NotRequired[float | None]
    members: NotRequired[tuple[tuple[str, Any], ...]]
    """A name and a source for each --member."""
    failover_after: NotRequired[str | None]


_FLAGS = {
    "start_from": "--from",
    "namespace": "-n",
    "plugin_paths": "--plugin",
    "hook_paths": "--hook",
    "scheduler_args": "--scheduler-arg",
}
"""Those that are not named after their key in Setup."""


repack_option = click.option("--repack", is_flag=True, help="Place afresh the pods that have a node when first seen.")
seed_option = click.option(
    "--seed", type=int, default=0, metavar="N", help="Seed for breaking ties between nodes. [default: 0]"
)
extension_options = stacked(
    click.option(
        "--skip-unknown-plugins", is_flag=True, help="Run without the configured plugins that are not built in."
    ),
    repeatable_option(
        "--plugin",
        "plugin_paths",
        "FILE.py",
        "Load this file's scheduler plugins, for the configuration to enable. Repeatable.",
    ),
    click.option("--allow-extenders", is_flag=True, help="Call the extenders that the scheduler configuration names."),
)
setup_options = stacked(
    sources_argument(),
    text_option(
        "--scheduler-config",
        "FILE",
        "A KubeSchedulerConfiguration. [default: the one in the sources, else the stock one]",
    ),
    namespace_option,
    repack_option,
    seed_option,
    click.option("--as-recorded", is_flag=True, help="Show what happened: pods keep their recorded nodes and times."),
    text_option("--from", "T", "Start from the recorded state at T.", name="start_from"),
    extension_options,
    hook_option,
)


def _members(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    pairs = tuple((name.strip(), source) for name, _, source in (value.partition("=") for value in values))
    for value, pair in zip(values, pairs, strict=True):
        if not all(pair):
            raise click.BadParameter(f"{value!r} is not NAME=SOURCE, such as east=east.yaml.")
    return pairs


member_options = stacked(
    click.option(
        "--member",
        "members",
        metavar="NAME=SOURCE",
        multiple=True,
        callback=_members,
        help="A source of the member cluster NAME; the other sources are then the hub's. "
        "Repeatable, also for one name.",
    ),
    text_option(
        "--failover-after",
        "D",
        "Once a member has been unreachable for D, give its replicas to the others. [default: never]",
    ),
)


def simulation(setup: Setup) -> "Simulation":
    pause_collection(setup)
    from seatrial.sources.hooks import load_hooks

    backend = _backend(setup)
    members: dict[str, list[Any]] = {}
    for name, source in setup.get("members", ()):
        members.setdefault(name, []).append(source)
    made = seatrial.Simulation(
        list(setup["sources"]),
        scheduler_config=setup["scheduler_config"],
        seed=setup["seed"],
        as_recorded=setup["as_recorded"],
        start_from=setup["start_from"],
        skip_unknown_plugins=setup["skip_unknown_plugins"],
        hooks=load_hooks(setup.get("hook_paths", ())),
        backend=backend,
        plugins=setup.get("plugin_paths", ()),
        allow_extenders=setup.get("allow_extenders", False),
        members=members,
        failover_after=setup.get("failover_after"),
        namespace=setup.get("namespace") or "default",
        repack=setup.get("repack", False),
    )
    click.get_current_context().with_resource(made)
    if made.kubeconfig:
        click.echo(
            f"The control plane is up: kubectl --kubeconfig {system.quoted(made.kubeconfig)} get pods -A", err=True
        )
    return made


def is_real(setup: Setup) -> bool:
    return bool(setup.get("backend") == "real" or setup.get("scheduler_binary") or setup.get("target_kubeconfig"))


def _backend(setup: Setup) -> "RealBackend | None":
    values = {field.name: setup.get(field.name) for field in fields(seatrial.RealBackend)}
    del values["allow_extenders"]
    given: dict[str, Any] = {name: value for name, value in values.items() if value or type(value) is float}
    if given and (setup.get("backend") == "memory" or not is_real(setup)):
        raise click.UsageError(f"{flag_of(next(iter(given)))} needs --backend real.")
    return seatrial.RealBackend(**given) if is_real(setup) else None


def flag_of(name: str) -> str:
    return _FLAGS.get(name, f"--{name.replace('_', '-')}")


def pause_collection(setup: Setup) -> None:
    """The modules and a command's one simulation live until the process ends, so searching for garbage is time lost."""
    if gc.isenabled() and not is_real(setup):
        gc.disable()
        click.get_current_context().call_on_close(gc.enable)
        click.get_current_context().call_on_close(gc.freeze)


def command_line(command: str, setup: Setup, *more: str) -> str:
    """What to type to ask another question about the same run."""
    paths = map(_path_of, setup["sources"])
    words = ["seatrial", command, *(f"./{path}" if path != "-" and path[0] == "-" else path for path in paths)]
    members = setup.get("members", ())
    for member, source in members:
        words += ["--member", f"{member}={_path_of(source)}"]
    for field, header in getattr(members[0][1] if members else setup["sources"][0], "columns", ()):  # All are alike.
        words += ["--column", f"{field}={header}"]
    for name in Setup.__annotations__:
        given = setup.get(name)
        if given is True:
            words.append(flag_of(name))
        elif given and name not in ("sources", "members"):
            for value in given if isinstance(given, tuple) else [given]:
                words += [flag_of(name), str(value)]
    return system.quoted(*words, *more)


def _path_of(source: Any) -> str:
    return source if isinstance(source, str) else str(source.source)
