"""`seatrial serve`."""

import os
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from seatrial.base import system
from seatrial.cli.options.common import (
    SOURCES_HELP,
    hook_option,
    namespace_option,
    output_option,
    repeatable_option,
    sources_argument,
    text_option,
)
from seatrial.cli.options.recording import keep_options, on_signals
from seatrial.cli.options.setup import flag_of, member_options, repack_option
from seatrial.cli.options.tables import Columns, column_option, source_of
from seatrial.cli.terminal import print_json, tell, warn

if TYPE_CHECKING:
    from seatrial.run.plan import Plan
    from seatrial.server.settings import Settings


@click.command(epilog=SOURCES_HELP, short_help="Run the web UI and the HTTP API on a simulated cluster.")
@sources_argument(required=False)
@text_option("--config", "FILE", "A SimulatorConfiguration. [default: ./config.yaml, if it is one]")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="0 takes any free port. [default: 1212]")
@text_option("--host", "ADDRESS", "Listen here. Off loopback, clients need the printed token. [default: 127.0.0.1]")
@repeatable_option("--allow-host", "allowed_hosts", "NAME", "Another name of this server. Repeatable.")
@click.option(
    "--play/--paused",
    "playing",
    default=None,
    help="Start with the clock running, or paused. [default: a replay is paused]",
)
@text_option("--scheduler-config", "FILE", "A KubeSchedulerConfiguration.", name="kube_scheduler_config_path")
@namespace_option
@repack_option
@click.option("--seed", type=int, metavar="N", help="Seed for breaking ties between nodes. [default: 0]")
@click.option("--as-recorded", is_flag=True, help="Show what happened: pods keep their recorded nodes and times.")
@text_option("--from", "T", "Start from the recorded state at T.", name="start_from")
@click.option("--skip-unknown-plugins", is_flag=True, help="Run without the configured plugins that are not built in.")
@repeatable_option("--plugin", "plugins", "FILE.py", "Load this file's scheduler plugins. Repeatable.")
@click.option("--allow-extenders", is_flag=True, help="Call the services that the start-up configuration names.")
@repeatable_option(
    "--allow-extender",
    "allowed_extenders",
    "URL",
    "Call extenders under this address, also those of a posted configuration. Repeatable.",
)
@hook_option
@column_option
@member_options
@click.option("--import", "external_import_enabled", is_flag=True, help="Start from a copy of a live cluster.")
@click.option("--sync", "resource_sync_enabled", is_flag=True, help="Keep following a live cluster.")
@text_option("--kubeconfig", "FILE", "The cluster of --import or --sync. [default: as kubectl]", name="kube_config")
@text_option("--context", "NAME", "The kubeconfig's context to use.")
@keep_options
@click.option(
    "--backend",
    type=click.Choice(["memory", "real"], case_sensitive=False),
    help="real runs etcd, kube-apiserver and kube-scheduler on loopback, for kubectl. [default: memory]",
)
@text_option("--scheduler-binary", "PATH", "Your own scheduler. Implies --backend real.")
@click.option(
    "--scheduler-arg",
    "scheduler_args",
    metavar="ARG",
    multiple=True,
    help="One argument for the real scheduler. Repeatable.",
)
@text_option("--kubernetes-version", "X.Y", "The control plane's version, such as 1.33.")
@output_option
def serve(
    config: str | None,
    columns: Columns,
    members: tuple[tuple[str, str], ...],
    failover_after: str | None,
    output: str,
    **flags: Any,
) -> None:
    """Serve the web UI and the HTTP API, including kube-scheduler-simulator's, until Ctrl-C.

    \b
    Examples:
      seatrial serve
      seatrial serve cluster.jsonl.gz --scheduler-config binpack.yaml
      seatrial serve --import --context production
      seatrial serve --config config.yaml --backend real
    """
    from seatrial.server import process
    from seatrial.server.settings import find_file, load_settings

    origin_of = click.get_current_context().get_parameter_source
    given = {name: value for name, value in flags.items() if origin_of(name) is ParameterSource.COMMANDLINE}
    given = {"hooks" if name == "hook_paths" else name: value for name, value in given.items() if value != ()}
    path = config or find_file()
    if path and not config:
        click.echo(f"Using the settings in ./{path}.", err=True)
    settings = load_settings(path, os.environ, given)
    if given.keys() & {"kube_config", "context"} and not settings.reads_a_cluster:
        flag = "--context" if "context" in given else "--kubeconfig"
        raise click.UsageError(f"{flag} names a live cluster, so it needs --import or --sync.")
    if given.keys() & {"keep_annotations", "keep_fields"} and not settings.reads_a_cluster:
        raise click.UsageError("Only the objects of --import or --sync are redacted, so there is nothing more to keep.")
    with on_signals():
        plan = _plan(settings, columns, members, failover_after)
        process.serve(plan, settings, lambda link, state: _announce(link, state, output))


def _plan(settings: "Settings", columns: Columns, pairs: tuple[tuple[str, str], ...], failover: str | None) -> "Plan":
    from seatrial import RealBackend
    from seatrial.run.plan import Plan, as_failover_delay, as_members
    from seatrial.sources.hooks import load_hooks

    is_real = settings.backend == "real" or (settings.backend is None and bool(settings.scheduler_binary))
    for name in ("scheduler_binary", "scheduler_args", "kubernetes_version"):
        if not is_real and getattr(settings, name):
            raise click.UsageError(f"{flag_of(name)} needs --backend real.")
    if pairs and settings.reads_a_cluster:
        raise click.UsageError("--member cannot go with a live cluster; import each member to a file first.")
    backend = RealBackend(
        scheduler_binary=settings.scheduler_binary or None,
        scheduler_args=settings.scheduler_args,
        allow_extenders=settings.allow_extenders,
        kubernetes_version=settings.kubernetes_version or None,
    )
    recording = [settings.record_file_path] if settings.replay_enabled else []
    return Plan(
        sources=tuple(source_of(path, columns) for path in (*recording, *settings.sources)),
        scheduler_config=settings.kube_scheduler_config_path or None,
        seed=settings.seed,
        as_recorded=settings.as_recorded,
        start_from=settings.start_from or None,
        skip_unknown_plugins=settings.skip_unknown_plugins,
        hooks=tuple(load_hooks(settings.hooks)),
        backend=backend if is_real else None,
        plugins=settings.plugins,
        allow_extenders=settings.allow_extenders or settings.allowed_extenders or False,
        members=as_members(
            {name: [source_of(path, columns) for other, path in pairs if other == name] for name, _ in pairs}
        ),
        failover_after=as_failover_delay(failover),
        namespace=settings.namespace,
        repack=settings.repack,
    )


def _announce(link: str, state: dict[str, Any], output: str) -> None:
    warn(state["warnings"])
    if state["kubeconfig"]:
        kubectl = f"kubectl --kubeconfig {system.quoted(state['kubeconfig'])} get pods -A"
        tell(f"The control plane is up: {kubectl}")
    if output == "json":
        print_json({"url": link, "mode": state["mode"], "kubeconfig": state["kubeconfig"]})
    else:
        click.echo(f"Serving on {link}")
