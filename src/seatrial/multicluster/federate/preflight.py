"""All that is checked and prepared before the first actor runs."""

from collections.abc import Mapping
from concurrent.futures import wait
from dataclasses import dataclass

from seatrial.base.errors import InputError, SeatrialError
from seatrial.client.client import ApiError
from seatrial.client.discovery import BUILT_IN, APIResource
from seatrial.kube.kinds import CRON_FEDERATED_HPA, FEDERATED_HPA
from seatrial.multicluster.federate.definitions import (
    OVERRIDES,
    definition,
    discovered,
    full_name,
    install,
    resource_of,
)
from seatrial.multicluster.federate.hub_check import HubCheck
from seatrial.multicluster.federate.log import ControllerLog
from seatrial.multicluster.federate.remote import HUB, PROBE_SECONDS, MixUpError, Remote
from seatrial.multicluster.hub.actors import HUB_KINDS, OPTIONAL_KINDS
from seatrial.multicluster.hub.karmada import ENABLED, OVERRIDE

FIRST_ANSWER_SECONDS = 3.0
"""How long a silent member holds up the start. A dry run has only one look, so it waits for the verdict."""
WHERE_THE_RULES_ARE = "deploy/federate-hub.yaml has the rules that federate needs"
NOT_RUN = {
    FEDERATED_HPA: f"federate does not run it; use an ordinary HPA with the label {ENABLED}",
    CRON_FEDERATED_HPA: "federate does not run it",
}


@dataclass(frozen=True, kw_only=True)
class FederateSettings:
    dry_run: bool = False
    install_crds: bool = False
    force: bool = False
    karmada: bool | None = None
    """None finds out."""
    failover_after: int | None = None
    lease_seconds: int = 15


@dataclass(frozen=True)
class HubPlan:
    karmada: bool
    followed: list[APIResource]
    absent: list[APIResource]
    """Those that a dry run takes to be empty, as they would be once defined."""


def prepare(hub: Remote, members: Mapping[str, Remote], settings: FederateSettings, journal: ControllerLog) -> HubPlan:
    _identify(hub, members, journal, PROBE_SECONDS if settings.dry_run else FIRST_ANSWER_SECONDS)
    check = HubCheck(hub.client, journal.add)
    karmada = check.is_karmada() if settings.karmada is None else settings.karmada
    if not settings.force:
        check.refuse_controllers(karmada=karmada)
    # Karmada selects the clusters itself, and the server that has them may be down without harm to us.
    wanted = [resource_of(kind) for kind in HUB_KINDS if not (karmada and kind in OPTIONAL_KINDS)]
    if karmada:
        wanted.append(resource_of(OVERRIDE))
    else:
        wanted += [each for each in OVERRIDES.values() if discovered(hub.client, each)]
    absent = [each for each in wanted if each.kind not in BUILT_IN and not discovered(hub.client, each)]
    present = [each for each in wanted if each not in absent]
    for resource in present:
        if refusal := _refusal_to_list(hub, resource):
            raise InputError(f"{refusal}. {WHERE_THE_RULES_ARE}")
    if not settings.install_crds:
        _require([each for each in absent if each.kind not in OPTIONAL_KINDS])
        absent = []
    for resource in absent:
        if settings.dry_run or install(hub.client, resource):
            journal.wrote(HUB, definition(resource))
    others = [] if karmada else [resource_of(kind) for kind in NOT_RUN]
    present += [each for each in others if discovered(hub.client, each) and not _refusal_to_list(hub, each)]
    return HubPlan(karmada, present, absent) if settings.dry_run else HubPlan(karmada, present + absent, [])


def _identify(hub: Remote, members: Mapping[str, Remote], journal: ControllerLog, seconds: float) -> None:
    """A member that does not answer now is identified when it does, before it is written to."""
    for remote in (hub, *members.values()):
        remote.claim(remote.address)
    try:
        hub.client.run(hub.probe())
    except SeatrialError as error:
        hint = f". {WHERE_THE_RULES_ARE}" if getattr(error, "status", 0) == 403 else ""
        raise SeatrialError(f"the hub: {error}{hint}") from None
    probes = {member: member.client.start(member.probe()) for member in members.values()}
    wait(probes.values(), seconds)
    for member, probe in probes.items():
        failure = probe.exception() if probe.done() else SeatrialError(f"{member.server} has not answered yet")
        if isinstance(failure, MixUpError):
            raise failure
        if failure:
            member.problem = str(failure)
            journal.warn_now(f"{member.title} is out of reach: {failure}")


def _refusal_to_list(hub: Remote, resource: APIResource) -> str | None:
    try:
        hub.client.request("GET", resource.path(), params={"limit": 1})
    except ApiError as error:
        if error.status != 403:
            raise
        return str(error)
    return None


def _require(absent: list[APIResource]) -> None:
    if absent:
        raise InputError(
            f"the hub does not serve {' or '.join(map(full_name, absent))}; give --install-crds, or apply "
            "Karmada's own definitions"
        )
