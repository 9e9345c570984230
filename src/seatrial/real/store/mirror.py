"""Keeps on an API server a copy of each object of the simulation."""

import time
from collections import defaultdict
from collections.abc import Callable

from seatrial.base.errors import InputError
from seatrial.base.warnings import Lenient, Warnings
from seatrial.client.client import ApiClient, ApiError
from seatrial.client.discovery import BUILT_IN, APIResource
from seatrial.kube.kinds import QUOTA, WORKLOADS
from seatrial.kube.objects import EMPTY, Obj, is_terminating, key_of
from seatrial.kube.patches import difference
from seatrial.real.store.outgoing import OURS, outgoing, referred_uids, with_bare_containers, without_label_keys
from seatrial.real.store.target import TargetCluster
from seatrial.real.store.writer import ObjectWriter

# These would have the server call production's services, or change whom and how it serves.
_NEVER_SENT = (
    "admissionregistration.k8s.io",
    "apiregistration.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "rbac.authorization.k8s.io",
)
_FIRST_TO_MERGE_LABEL_KEYS = 31
_REASON_LENGTH = 300
_REFUSED = (400, 403, 404, 405, 409, 413, 422)
_SIMULATION_ONLY = (".seatrial.io", ".kwok.x-k8s.io")
# Others refer to these, or would see them go, so they are not made anew to change a field that is fixed.
_NEVER_REPLACED = ("CustomResourceDefinition", "Namespace", "Node", "PersistentVolume", "PersistentVolumeClaim", "Pod")
_GROUP = "scheduling.x-k8s.io"
_SCHEMA = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
_POD_GROUP = f"PodGroup.{_GROUP}"
_POD_GROUP_VERSION = f"{_GROUP}/v1alpha1"
_POD_GROUP_DEFINITION = {
    "metadata": {"name": f"podgroups.{_GROUP}", "annotations": {OURS: "true"}},
    "spec": {
        "group": _GROUP,
        "names": {"kind": "PodGroup", "plural": "podgroups"},
        "scope": "Namespaced",
        "versions": [
            {"name": "v1alpha1", "served": True, "storage": True, "schema": _SCHEMA, "subresources": {"status": {}}}
        ],
    },
}
"""Coscheduling's PodGroup, at its least. Clusters get it from an installer, so manifests rarely have it."""


class ServedResources:
    """Where on the server an object belongs, if anywhere."""

    def __init__(self, client: ApiClient) -> None:
        self._client = client
        self._found: dict[tuple[str, str], APIResource | None] = {}

    def of(self, kind: str, obj: Obj) -> APIResource | None:
        if kind in BUILT_IN and obj["apiVersion"] == BUILT_IN[kind].api_version:
            return BUILT_IN[kind]
        name = (kind, obj["apiVersion"])
        if name not in self._found:
            self._found[name] = self._discover(*name)
        return self._found[name]

    def define(self, definition: Obj) -> None:
        """Discovery learns of a new custom resource only some time after it can be used."""
        spec = definition["spec"]
        kind = f"{spec['names']['kind']}.{spec['group']}"
        for version in (each["name"] for each in spec["versions"] if each.get("served")):
            api_version, namespaced = f"{spec['group']}/{version}", spec["scope"] != "Cluster"
            self._found[kind, api_version] = APIResource(kind, api_version, spec["names"]["plural"], namespaced)

    def _discover(self, kind: str, api_version: str) -> APIResource | None:
        group = api_version.rpartition("/")[0]
        if group in _NEVER_SENT:
            return None
        try:
            served = self._client.request("GET", f"/apis/{api_version}" if group else f"/api/{api_version}")
        except ApiError:
            return None
        for entry in served.get("resources") or ():
            if entry["kind"] == kind.partition(".")[0] and "/" not in entry["name"] and "create" in entry["verbs"]:
                return APIResource(kind, api_version, entry["name"], entry["namespaced"])
        return None


class Mirror:
    def __init__(
        self,
        client: ApiClient,
        warnings: Warnings,
        target: TargetCluster | None,
        lookup: Callable[[str, str], Obj | None],
    ) -> None:
        """`target` is None on a control plane of our own, whose admission leaves objects as they are."""
        self.writer = ObjectWriter(client)
        self.untouchable: set[tuple[str, str]] = set()
        """What the server had before the run, and so is not ours to change."""
        self.last_other_write = 0.0
        """When a kind other than Pod, Node and ResourceQuota last changed in a way that a scheduler may read."""
        self._resources = ServedResources(client)
        self._warnings = warnings
        self._target = target
        self._lookup = lookup
        self._merges_label_keys = int(client.version()["minor"].rstrip("+")) >= _FIRST_TO_MERGE_LABEL_KEYS
        self._bare: set[tuple[str, str]] = set()
        self._made_pods: dict[str, str] = {}
        """The server's UID for each key."""
        self._server_uids: dict[str, str] = {}
        self._own_uids: dict[str, str] = {}
        self._referrers: defaultdict[str, dict[tuple[str, str], None]] = defaultdict(dict)

    def own_uid(self, server_uid: str) -> str:
        return self._own_uids.get(server_uid, server_uid)

    def define_pod_groups(self) -> None:
        """Unless the server or the sources have."""
        if self._resources.of(_POD_GROUP, {"apiVersion": _POD_GROUP_VERSION}) is None:
            self._resources.define(self.writer.create(BUILT_IN["CustomResourceDefinition"], _POD_GROUP_DEFINITION))

    def create(self, kind: str, key: str, obj: Obj) -> None:
        if kind == _POD_GROUP:
            self.define_pod_groups()
        resource = self._resources.of(kind, obj)
        if resource is None:
            if not kind.endswith(_SIMULATION_ONLY):
                text = "objects of kinds that the API server lacks, or that would reconfigure it, were not sent to it"
                self._warnings.count(text, "object", f"{kind} {key}")
        elif resource.namespaced and not obj["metadata"].get("namespace"):
            text = "custom resources that name no namespace were not sent to the API server; give them one"
            self._warnings.count(text, "object", f"{kind} {key}")
        elif not self._target or self._target.takes(kind):
            try:
                self._create(resource, key, obj)
            except ApiError as error:
                if error.status not in _REFUSED:
                    raise
                raise InputError(f"the API server refuses {kind} {key}: {error.message}") from None

    def update(self, kind: str, key: str, old: Obj, new: Obj) -> None:
        resource = self._resource_to_write(kind, key, new)
        if resource is None:
            return
        before, after = self._outgoing(kind, old), self._outgoing(kind, new)
        try:
            self.writer.update(resource, key, before, after)
        except ApiError as error:
            if error.status == 422 and kind not in _NEVER_REPLACED and "status" not in difference(before, after):
                self.remove(kind, key, old)
                self.create(kind, key, new)
            else:
                self._note_refused_change(kind, key, error)
        begins_to_end = is_terminating(new) and (not is_terminating(old) or _grace(new) != _grace(old))
        if begins_to_end and self._resource_to_write(kind, key, new):
            self.writer.terminate(resource, key, _grace(new))
        self._note_references(kind, key, new)
        old_selector, new_selector = (each.get("spec", EMPTY).get("selector") for each in (before, after))
        if kind not in WORKLOADS or old_selector != new_selector:
            self.note_write(kind)

    def remove(self, kind: str, key: str, obj: Obj) -> None:
        if resource := self._resource_to_write(kind, key, obj):
            self.writer.remove(resource, key)
            self.note_write(kind)
        self._bare.discard((kind, key))
        if kind == "Pod":
            self._made_pods.pop(key, None)
            self._own_uids.pop(self._server_uids.pop(obj["metadata"]["uid"], ""), None)

    def _resource_to_write(self, kind: str, key: str, obj: Obj) -> APIResource | None:
        known = self.writer.known(kind, key)
        if known is None or (kind, key) in self.untouchable:
            return None
        if kind == "Pod" and known["metadata"]["uid"] not in (self._made_pods.get(key), obj["metadata"]["uid"]):
            return None  # Another program has replaced it, which the simulation has yet to take in.
        return self._resources.of(kind, obj)

    def _create(self, resource: APIResource, key: str, obj: Obj) -> None:
        kind = resource.kind
        try:
            made = self._post(resource, key, obj)
        except ApiError as error:
            if error.reason != "AlreadyExists":
                raise
            made = self._adopt(resource, key, obj)
        else:
            self._finish(resource, key, obj)
        if kind == "CustomResourceDefinition":
            self._resources.define(made)
        elif kind == "Pod":
            self._made_pods[key] = made["metadata"]["uid"]
        self._pair(obj["metadata"]["uid"], made["metadata"]["uid"])
        self._note_references(kind, key, obj)
        self.note_write(kind)

    def _post(self, resource: APIResource, key: str, obj: Obj) -> Obj:
        create = self._target.create if self._target else ObjectWriter.create
        sent = self._outgoing(resource.kind, obj)
        try:
            return create(self.writer, resource, sent)
        except ApiError as error:
            if error.status != 422 or resource.kind not in ("Pod", *WORKLOADS) or with_bare_containers(sent) == sent:
                raise
            made = create(self.writer, resource, with_bare_containers(sent))
            self._bare.add((resource.kind, key))
            text = "containers that the API server refused were sent with only their image, resources and ports"
            self._warnings.count(text, "object", f"{resource.kind} {key}: {_briefly(error)}")
            return made

    def _finish(self, resource: APIResource, key: str, obj: Obj) -> None:
        """A server makes most objects with an empty status, and none terminating."""
        try:
            if resource.kind != "Node":
                self.writer.set_status(resource, key, self._outgoing(resource.kind, obj).get("status", EMPTY))
        except ApiError as error:
            self._note_refused_change(resource.kind, key, error)
        if is_terminating(obj):
            self.writer.terminate(resource, key, _grace(obj))

    def _adopt(self, resource: APIResource, key: str, obj: Obj) -> Obj:
        """Every cluster has some namespaces and priority classes, and a Service, from the start."""
        found = self.writer.adopt(resource, obj)
        self.untouchable.add((resource.kind, key))
        if resource.kind == "Namespace":
            self.writer.patch(resource, key, {"metadata": {"labels": obj["metadata"].get("labels", {})}})
        elif key not in ("default/kubernetes", "system-cluster-critical", "system-node-critical"):
            text = "objects that the cluster already had were left as they are, in place of the sources' own"
            self._warnings.count(text, "object", f"{resource.kind} {key}")
        return found

    def _outgoing(self, kind: str, obj: Obj) -> Obj:
        if kind == "Pod" and not self._merges_label_keys:
            obj = without_label_keys(obj)
        sent = outgoing(kind, obj, lambda uid: self._server_uids.get(uid, uid))
        if (kind, key_of(obj)) in self._bare:
            sent = with_bare_containers(sent)
        return self._target.adapted(kind, sent) if self._target else sent

    def _pair(self, own_uid: str, server_uid: str) -> None:
        """And correct those that came before the object that they refer to, as a pod's own claims do."""
        self._server_uids[own_uid], self._own_uids[server_uid] = server_uid, own_uid
        for kind, key in self._referrers.get(own_uid, ()):
            if (obj := self._lookup(kind, key)) and (resource := self._resource_to_write(kind, key, obj)):
                sent = self._outgoing(kind, obj)
                patch = {"metadata": {"ownerReferences": sent["metadata"].get("ownerReferences")}}
                if kind == "PersistentVolume":
                    patch["spec"] = {"claimRef": sent["spec"].get("claimRef")}
                self.writer.patch(resource, key, patch)

    def _note_references(self, kind: str, key: str, obj: Obj) -> None:
        for uid in referred_uids(obj):
            if kind != "Pod" or uid not in self._server_uids:
                self._referrers[uid][kind, key] = None

    def note_write(self, kind: str) -> None:
        if kind not in ("Pod", "Node", QUOTA):
            self.last_other_write = time.monotonic()

    def _note_refused_change(self, kind: str, key: str, error: ApiError) -> None:
        if error.status not in _REFUSED:
            raise error
        text = "the API server refused changes, so the scheduler did not see them"
        self._warnings.count(Lenient(text), "change", f"{kind} {key}: {_briefly(error)}")


def _briefly(error: ApiError) -> str:
    """A refused change comes with a diff of the whole object."""
    return error.message.partition("\n")[0][:_REASON_LENGTH]


def _grace(obj: Obj) -> int:
    seconds: int = obj["metadata"].get("deletionGracePeriodSeconds", 0)
    return seconds
