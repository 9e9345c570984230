"""`seatrial federate`."""

import json
import math
import re
import time
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from seatrial import InputError, SeatrialError
from seatrial.cli.options.common import output_option, text_option
from seatrial.cli.options.recording import as_duration, duration_option, on_signals
from seatrial.cli.terminal import plain, tell, warn
from seatrial.cli.text.federate import write_line
from seatrial.kube.times import SECOND

if TYPE_CHECKING:
    from seatrial.client.connection import Connection
    from seatrial.multicluster.federate.endpoints import Endpoints, Health

DEFAULT_ADDRESS = ("127.0.0.1", 9378)
LEASE_SECONDS = (3, 3600)
_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_ADDRESS = re.compile(r"(?:(?:\[(?P<six>[0-9a-fA-F:.]+)\]|(?P<host>[\w.-]*)):)?(?P<port>\d{1,5})", re.ASCII)


def _by_member(_: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    named: dict[str, str] = {}
    for text in values:
        name, _equals, value = text.partition("=")
        if not value:
            raise click.BadParameter(f"write {text[:70]!r} as {parameter.metavar}.")
        if not _NAME.fullmatch(name) or name == "hub":
            raise click.BadParameter(f"{name[:70]!r} cannot name a member; use a-z, 0-9 and '-', and not 'hub'.")
        if name in named:
            raise click.BadParameter(f"{name} is named twice.")
        named[name] = value
    return named


def _as_address(_: click.Context, __: click.Parameter, text: str | None) -> tuple[str, int] | None:
    if text is None:
        return None
    found = _ADDRESS.fullmatch(text.strip())
    if found is None or int(found["port"]) > 65535:
        raise click.BadParameter("write it as PORT or HOST:PORT, such as 0.0.0.0:9378.")
    if found["host"] == "":
        raise click.BadParameter(f"name the host too: 127.0.0.1{text} for this machine, 0.0.0.0{text} for all.")
    return found["six"] or found["host"] or DEFAULT_ADDRESS[0], int(found["port"])


@click.command(short_help="Run the federated HPA controller on real API servers.")
@text_option("--kubeconfig", "FILE", "The hub. [default: as kubectl; in a pod, its service account]")
@text_option("--context", "NAME", "The context to use in the hub's kubeconfig.")
@click.option(
    "--member",
    "members",
    metavar="NAME=KUBECONFIG",
    multiple=True,
    required=True,
    callback=_by_member,
    help="A member, under the name that policies use. Repeatable.",
)
@click.option(
    "--member-context",
    "contexts",
    metavar="NAME=CONTEXT",
    multiple=True,
    callback=_by_member,
    help="The context to use in that member's kubeconfig. Repeatable.",
)
@click.option("--install-crds", is_flag=True, help="Define the Karmada kinds that the hub lacks. None is replaced.")
@click.option(
    "--failover-after",
    metavar="D",
    callback=as_duration,
    help="Give an unreachable member's share to the others after D. The total may then exceed the maximum.",
)
@click.option("--dry-run", is_flag=True, help="Print the writes that are due now, make none, and exit.")
@click.option("--karmada/--no-karmada", default=None, help="Whether Karmada places the workloads. [default: find out]")
@click.option("--force", is_flag=True, help="Use a hub that seems to have workload or HPA controllers of its own.")
@click.option(
    "--listen",
    metavar="[HOST:]PORT",
    callback=_as_address,
    help="Where /healthz, /readyz and /metrics are served. [default: 127.0.0.1:9378, or a free port]",
)
@click.option(
    "--lease-duration",
    metavar="D",
    default="15s",
    callback=as_duration,
    help="How long after this copy dies another may take over. [default: 15s]",
)
@duration_option
@output_option
def federate(
    kubeconfig: str | None,
    context: str | None,
    members: dict[str, str],
    contexts: dict[str, str],
    listen: tuple[str, int] | None,
    lease_duration: int,
    duration: int | None,
    output: str,
    **flags: Any,
) -> None:
    """Place the hub's workloads in the members, and share each labelled HPA out among them. Each write is printed.

    \b
    Examples:
      seatrial federate --kubeconfig hub --member east=east --member west=west --dry-run
      seatrial federate --kubeconfig hub --member east=east --member west=west --install-crds
    """
    from seatrial.client.kubeconfig import load_connection
    from seatrial.multicluster.federate.controller import FederationController
    from seatrial.multicluster.federate.log import Logger
    from seatrial.multicluster.federate.preflight import FederateSettings

    if unknown := contexts.keys() - members:
        raise click.UsageError(f"--member-context names {min(unknown)}, which no --member does.")
    if not LEASE_SECONDS[0] <= lease_duration / SECOND <= LEASE_SECONDS[1]:
        raise click.UsageError("--lease-duration must be between 3s and 1h.")
    settings = FederateSettings(lease_seconds=lease_duration // SECOND, **flags)
    voice = Logger(
        write=lambda entry: click.echo(json.dumps(entry) if output == "json" else plain(write_line(entry))),
        progress=tell,
        warning=lambda text: warn([text]),
    )
    hub = load_connection(kubeconfig, context)
    connections = {name: _member(name, path, contexts.get(name)) for name, path in members.items()}
    with on_signals(), FederationController(hub, connections, settings, voice) as controller:
        if settings.dry_run:
            controller.prepare()
            controller.dry_run()
            return
        with closing(_endpoints(listen, controller.health)) as endpoints:
            controller.prepare()
            tell(f"Serving /healthz, /readyz and /metrics at {endpoints.url}")
            end = time.monotonic() + (math.inf if duration is None else duration / SECOND)
            signals: list[int] = []
            with on_signals(lambda number, _: signals.append(number)):
                controller.run(lambda: bool(signals) or time.monotonic() >= end)


def _member(name: str, path: str, context: str | None) -> "Connection":
    from seatrial.client.kubeconfig import load_connection

    try:
        return load_connection(path, context)
    except InputError as error:
        raise InputError(f"member {name}: {error}".replace("give --context", "give --member-context")) from None


def _endpoints(address: tuple[str, int] | None, health: "Health") -> "Endpoints":
    from seatrial.multicluster.federate.endpoints import Endpoints

    host, port = address or DEFAULT_ADDRESS
    try:
        return Endpoints(host, port, health)
    except (OSError, UnicodeError) as error:
        if address is None:  # A second copy on one machine.
            return Endpoints(host, 0, health)
        cause = getattr(error, "strerror", None) or "that is not a host's name"
        raise SeatrialError(f"cannot listen on {host}:{port}: {cause}; give another --listen") from None
