"""All that is checked and prepared before the first actor runs, such as who else acts on the hub."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from dataclasses import dataclass

from seatrial.base.errors import InputError, SeatrialError
from seatrial.client.client import ApiClient, ApiError, Request
from seatrial.client.discovery import BUILT_IN, APIResource
from seatrial.client.transport import ANSWER_SECONDS
from seatrial.kube.kinds import CRON_FEDERATED_HPA, FEDERATED_HPA, HPA, MEMBER_CLUSTER, PROPAGATION_POLICY, kind_of
from seatrial.kube.objects import EMPTY, Obj, key_of
from seatrial.multicluster.federate.definitions import (
    CATEGORY,
    OVERRIDES,
    definition,
    discovered,
    full_name,
    install,
    resource_of,
)
from seatrial.multicluster.federate.log import ControllerLog
from seatrial.multicluster.federate.remote import HUB, PROBE_SECONDS, MixUpError, Remote
from seatrial.multicluster.hub.actors import HUB_KINDS, OPTIONAL_KINDS
from seatrial.multicluster.hub.karmada import ENABLED, OVERRIDE, SCALABLE

ACTED_ON = (*SCALABLE, HPA)
HARMFUL_ACCOUNTS = (
    "deployment-controller",
    "replicaset-controller",
    "statefulset-controller",
    "horizontal-pod-autoscaler",
)
HARMLESS_ACCOUNTS = ("namespace-controller", "generic-garbage-collector", "service-account-controller")
_CONTROLLER_MANAGERS = ("kube-controller-manager", "k3s", "kubelite")
_LEASES = "/apis/coordination.k8s.io/v1/namespaces/{}/leases/{}"
_WATCHES = re.compile(r'^apiserver_longrunning_requests\{.*[{,]resource="(\w+)".*verb="WATCH".*\} (\d+)$', re.MULTILINE)
_SAMPLE = 100
FIRST_ANSWER_SECONDS = 3.0
"""How long a silent member holds up the start. A dry run has only one look, so it waits for the verdict."""
WHERE_THE_RULES_ARE = "deploy/federate-hub.yaml has the rules that federate needs"
NOT_RUN = {
    FEDERATED_HPA: f"federate does not run it; use an ordinary HPA with the label {ENABLED}",
    CRON_FEDERATED_HPA: "federate does not run it",
}


def refusal(evidence: str) -> InputError:
    return InputError(
        f"the hub has controllers that would run or scale the templates: {evidence}. A hub is an API server without "
        "the workload and HPA controllers, as docs/guides/federate.md shows. If you know they are off, give --force"
    )


def controller_trace(obj: Obj) -> str | None:
    for entry in obj["metadata"].get("managedFields", ()):
        if entry.get("manager") in _CONTROLLER_MANAGERS and entry.get("subresource") in ("status", "scale"):
            return f"{entry['manager']} wrote the {entry['subresource']} of {kind_of(obj)} {key_of(obj)}"
    return None


class HubCheck:
    def __init__(self, client: ApiClient, warn: Callable[[str], None]) -> None:
        self._client = client
        self._warn = warn
        self._forbidden: dict[str, None] = {}

    def is_karmada(self) -> bool:
        """Anyone may install Karmada's definitions, but Cluster is not among them: a server of Karmada's has it."""
        try:
            clusters = discovered(self._client, resource_of(MEMBER_CLUSTER))
        except ApiError as error:
            if error.status != 503:
                raise
            return True
        if clusters and CATEGORY not in clusters.get("categories", ()):
            return True
        return self._is_held("karmada-system", "karmada-controller-manager")

    def refuse_controllers(self, *, karmada: bool) -> None:
        evidence = self._traces() or self._accounts(karmada) or (None if karmada else self._watches())
        if evidence:
            raise refusal(evidence)
        if self._forbidden:
            self._warn(
                "the hub was only partly checked for controllers of its own, since it forbids reading "
                f"{', '.join(self._forbidden)}; deploy/federate-hub.yaml has the rules"
            )

    def _traces(self) -> str | None:
        for kind in ACTED_ON:
            resource = BUILT_IN[kind]
            for obj in (self._read(resource.path(), resource.plural, limit=_SAMPLE) or EMPTY).get("items") or ():
                if trace := controller_trace({**resource.type_fields, **obj}):
                    return trace
        return None

    def _accounts(self, karmada: bool) -> str | None:
        for name in HARMFUL_ACCOUNTS:
            if self._has_account("kube-system", name):
                return f"it has the service account kube-system/{name}"
        if any(self._has_account("kube-system", name) for name in HARMLESS_ACCOUNTS):
            return None  # Each controller has an account of its own, so the harmful ones are off.
        unknown = "and without --use-service-account-credentials it does not show which controllers it runs"
        if self._has_account("kube-public", "default"):
            return f"a kube-controller-manager has made its default service accounts, {unknown}"
        if not karmada and self._is_held("kube-system", "kube-controller-manager"):
            return f"a kube-controller-manager holds its Lease, {unknown}"
        return None

    def _watches(self) -> str | None:
        """A few chosen controllers with no Lease and nothing to do yet show only in what is being watched."""
        try:
            text = self._client.run(self._metrics())
        except ApiError:
            self._forbidden["/metrics"] = None
            return None
        watches: Counter[str] = Counter()
        for plural, count in _WATCHES.findall(text):
            watches[plural] += int(count)
        # A garbage collector watches everything, PodTemplates too. The API server watches pods, and copies of
        # ourselves watch the workloads and the policies, but not the hub's pods.
        harmless = max(watches["podtemplates"], watches[resource_of(PROPAGATION_POLICY).plural])
        if watches["pods"] > 1 + watches["podtemplates"]:
            for kind in ("ReplicaSet", "StatefulSet", HPA):
                if watches[BUILT_IN[kind].plural] > harmless:
                    return f"some program watches its pods and its {kind}s, as their controller does"
        return None

    async def _metrics(self) -> str:
        async with self._client.transport.open(Request("GET", "/metrics"), ANSWER_SECONDS) as response:
            return (await response.read()).decode(errors="replace")

    def _has_account(self, namespace: str, name: str) -> bool:
        return self._read(f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}", "serviceaccounts") is not None

    def _is_held(self, namespace: str, name: str) -> bool:
        lease = self._read(_LEASES.format(namespace, name), "leases") or EMPTY
        return bool(lease.get("spec", EMPTY).get("holderIdentity"))

    def _read(self, path: str, what: str, **params: int) -> Obj | None:
        try:
            return self._client.request("GET", path, params=params)
        except ApiError as error:
            if error.status == 403:
                self._forbidden[what] = None
            elif error.status != 404:
                raise
            return None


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
