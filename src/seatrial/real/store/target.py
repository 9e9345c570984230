"""A fake cluster that someone else runs, with its own admission and perhaps its own controllers."""

import time
from collections.abc import Collection, Iterator
from contextlib import suppress

from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings, counted
from seatrial.client.client import ApiClient, ApiError
from seatrial.client.discovery import BUILT_IN, APIResource
from seatrial.kube.kinds import QUOTA, WORKLOADS
from seatrial.kube.objects import EMPTY, Obj, annotations_of, condition_of, edited, key_of
from seatrial.kube.resources import requests_of
from seatrial.real.store.outgoing import OURS
from seatrial.real.store.writer import ObjectWriter

PROBE_SECONDS = 3
NEW_CLASS_SECONDS = 10
_ADMITTED = ("priority", "priorityClassName", "preemptionPolicy", "overhead")
_CONTROLLED = (*WORKLOADS, "HorizontalPodAutoscaler")
_PODS, _CLASSES = BUILT_IN["Pod"], BUILT_IN["PriorityClass"]
_PREEMPTS = "PreemptLowerPriority"


class TargetCluster:
    def __init__(self, client: ApiClient, warnings: Warnings, name: str, *, forced: bool) -> None:
        self.name = name
        self._client = client
        self._warnings = warnings
        self._forced = forced
        self._identity = client.request("GET", "/api/v1/namespaces/kube-system")["metadata"]["uid"]
        self._nodes = list(self._listed(BUILT_IN["Node"]))
        self._accounts: set[tuple[str, str]] = set()
        # Only kube-controller-manager makes this account.
        self._has_controllers = bool(self._read("/api/v1/namespaces/kube-public/serviceaccounts/default"))

    def refuse_if_source(self, uids: Collection[str]) -> None:
        """`uids` are those of objects in the sources."""
        own = [self._identity, *(node["metadata"]["uid"] for node in self._nodes if OURS not in annotations_of(node))]
        if not self._forced and any(uid in uids for uid in own):
            raise InputError(
                f"{self.name} is the cluster that the sources came from, and a replay would write to it. Name a fake "
                "cluster, or leave out --target-kubeconfig; --force overrides this"
            )

    def prepare(self) -> None:
        """Refuse a cluster that is in use, and clear away what an earlier replay left."""
        others = [key_of(node) for node in self._nodes if OURS not in annotations_of(node)]
        if others and not self._forced:
            raise InputError(
                f"{self.name} has {counted(len(others), 'node')} that no replay made, such as {others[0]}, so it may "
                "be in use. Name an empty fake cluster, or give --force to replay beside them"
            )
        writer = ObjectWriter(self._client)
        for resource in reversed(BUILT_IN.values()):
            if resource.kind != "Namespace":
                for obj in (each for each in self._listed(resource) if OURS in annotations_of(each)):
                    writer.hear(resource.kind, obj)
                    writer.remove(resource, key_of(obj))
        if self._has_controllers:
            self._warnings.add(
                f"{self.name} runs controllers, which would make and collect pods, so it got no workloads or owner "
                "references and default spreading is lost. Its controllers act in real time, beside the simulated ones"
            )

    def schedules(self, probe: Obj) -> bool:
        """Whether a scheduler of its own answers this pod, which must fit no node."""
        writer, deadline = ObjectWriter(self._client), time.monotonic() + PROBE_SECONDS
        self.create(writer, _PODS, probe)
        try:
            while time.monotonic() < deadline:
                if condition_of(writer.adopt(_PODS, probe), "PodScheduled"):
                    return True
                time.sleep(0.05)
            return False
        finally:
            writer.remove(_PODS, key_of(probe))

    def takes(self, kind: str) -> bool:
        """No quota: the simulation has admitted each object, and the target would charge for it again."""
        return kind != QUOTA and not (self._has_controllers and kind in _CONTROLLED)

    def adapted(self, kind: str, obj: Obj) -> Obj:
        if self._has_controllers:
            owners = [each for each in obj["metadata"].get("ownerReferences", ()) if each.get("kind") == "Pod"]
            obj = edited(obj, "metadata", ownerReferences=owners or None)
        return edited(obj, "spec", automountServiceAccountToken=False) if kind == "Pod" else obj

    def create(self, writer: ObjectWriter, resource: APIResource, obj: Obj) -> Obj:
        if resource.kind == "Pod":
            return self._create_pod(writer, obj)
        made = writer.create(resource, obj)
        taints = obj.get("spec", EMPTY).get("taints") if resource.kind == "Node" else None
        if resource.kind == "Node" and made["spec"].get("taints") != taints:
            writer.patch(resource, key_of(obj), {"spec": {"taints": taints}})
        return made

    def _create_pod(self, writer: ObjectWriter, pod: Obj) -> Obj:
        self._provide_account(pod["metadata"]["namespace"], pod["spec"].get("serviceAccountName") or "default")
        try:
            made = writer.create(_PODS, pod)
        except ApiError as error:
            if error.status != 403:
                raise
            made = _create_once_class_is_known(writer, self._for_admission(pod))
        changed = [name for name in _ADMITTED if name in pod["spec"] and made["spec"].get(name) != pod["spec"][name]]
        changed += ["requests"] * (requests_of(made) != requests_of(pod))
        if "tolerations" in pod["spec"] and len(made["spec"].get("tolerations", ())) != len(pod["spec"]["tolerations"]):
            changed.append("tolerations")
        for name in changed:
            self._warnings.count(f"the admission of {self.name} changed the stored {name} of pods", "pod", key_of(pod))
        return made

    def _for_admission(self, pod: Obj) -> Obj:
        """Without the values that admission insists on working out, or the classes that it would not find."""
        spec = pod["spec"]
        fields: Obj = dict.fromkeys(_ADMITTED) | {"priorityClassName": self._class_for(spec)}
        if (name := spec.get("runtimeClassName")) and self._read(BUILT_IN["RuntimeClass"].path(name=name)) is None:
            fields["runtimeClassName"] = None
        return edited(pod, "spec", **fields)

    def _class_for(self, spec: Obj) -> str | None:
        """The pod's own PriorityClass if that gives its stored priority, or else one that is made to."""
        wanted = {"value": spec.get("priority", 0), "preemptionPolicy": spec.get("preemptionPolicy", _PREEMPTS)}
        name: str | None = spec.get("priorityClassName")
        own = self._read(_CLASSES.path(name=name)) if name else None
        if own and all(own.get(field) == value for field, value in wanted.items()):
            return name
        name = f"seatrial-{wanted['value']}-{wanted['preemptionPolicy'].lower()}"
        meta = {"name": name, "annotations": {OURS: "true"}}
        try:
            self._client.request("POST", _CLASSES.path(), body={"metadata": meta, **wanted})
        except ApiError as error:
            return name if error.reason == "AlreadyExists" else None
        return name

    def _provide_account(self, namespace: str, name: str) -> None:
        if (namespace, name) not in self._accounts:
            self._accounts.add((namespace, name))
            accounts = APIResource("ServiceAccount", "v1", "serviceaccounts", namespaced=True)
            with suppress(ApiError):  # It exists, or else the pod's own refusal will tell.
                self._client.request("POST", accounts.path(namespace), body={"metadata": {"name": name}})

    def _read(self, path: str) -> Obj | None:
        try:
            return self._client.request("GET", path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def _listed(self, resource: APIResource) -> Iterator[Obj]:
        token = None
        while True:
            page = self._client.request("GET", resource.path(), params={"limit": 500, "continue": token})
            yield from page["items"] or ()
            if not (token := page["metadata"].get("continue")):
                return


def _create_once_class_is_known(writer: ObjectWriter, pod: Obj) -> Obj:
    """The pod's PriorityClass exists, but admission reads a cache that may not have it yet."""
    unknown = f"no PriorityClass with name {pod['spec'].get('priorityClassName')} was found"
    deadline = time.monotonic() + NEW_CLASS_SECONDS
    while True:
        try:
            return writer.create(_PODS, pod)
        except ApiError as error:
            if unknown not in str(error) or time.monotonic() > deadline:
                raise
        time.sleep(0.02)
