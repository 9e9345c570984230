"""Finds out, by reading alone, who else acts on a hub."""

import re
from collections import Counter
from collections.abc import Callable

from seatrial.base.errors import InputError
from seatrial.client.client import ApiClient, ApiError, Request
from seatrial.client.discovery import BUILT_IN
from seatrial.client.transport import ANSWER_SECONDS
from seatrial.kube.kinds import HPA, MEMBER_CLUSTER, PROPAGATION_POLICY, kind_of
from seatrial.kube.objects import EMPTY, Obj, key_of
from seatrial.multicluster.federate.definitions import CATEGORY, discovered, resource_of
from seatrial.multicluster.hub.karmada import SCALABLE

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
