"""What an actor's create, update or delete means to an API server."""

from typing import Literal, NamedTuple

from seatrial.autoscale.federation.karmada import SCALABLE
from seatrial.autoscale.federation.ports import FIELD_MANAGER
from seatrial.cluster.api.client import Request
from seatrial.cluster.api.discovery import Resource
from seatrial.cluster.api_cluster.merge_patch import difference
from seatrial.kube.objects import EMPTY, Obj, edited, key_of

_SET_BY_SERVER = dict.fromkeys(
    (
        "uid",
        "resourceVersion",
        "generation",
        "creationTimestamp",
        "deletionTimestamp",
        "deletionGracePeriodSeconds",
        "managedFields",
    )
)


class Write(NamedTuple):
    verb: Literal["create", "patch", "delete"]
    resource: Resource
    key: str
    body: Obj = EMPTY
    subresource: str = ""

    @property
    def path(self) -> str:
        namespace, _, name = self.key.rpartition("/")
        return self.resource.path(namespace, name)

    def request(self, known: Obj | None) -> Request:
        """It fails unless the server's object is the one that is `known`."""
        manager = {"fieldManager": FIELD_MANAGER}
        if known is None:
            return Request("POST", self.resource.path(self.key.rpartition("/")[0]), manager, self.body)
        unchanged = {name: known["metadata"][name] for name in ("uid", "resourceVersion")}
        if self.verb == "delete":
            return Request("DELETE", self.path, body={"preconditions": unchanged, "propagationPolicy": "Background"})
        body = edited(self.body, "metadata", resourceVersion=unchanged["resourceVersion"])
        return Request("PATCH", f"{self.path}/{self.subresource}".rstrip("/"), manager, body)


def creation(resource: Resource, obj: Obj) -> list[Write]:
    body = {**edited(obj, "metadata", **_SET_BY_SERVER), **resource.type_fields}
    status = body.pop("status", None)
    return [Write("create", resource, key_of(obj), body), *_of_status(resource, key_of(obj), status)]


def change(resource: Resource, old: Obj, new: Obj) -> list[Write]:
    key = key_of(old)
    patch = difference(edited(old, "metadata", **_SET_BY_SERVER), edited(new, "metadata", **_SET_BY_SERVER))
    status = patch.pop("status", None)
    spec = patch.get("spec") or EMPTY
    scales = resource.kind in SCALABLE and [*patch, *spec] == ["spec", "replicas"] and spec["replicas"] is not None
    writes = [Write("patch", resource, key, patch, "scale" if scales else "")] if patch else []
    return writes + _of_status(resource, key, status)


def _of_status(resource: Resource, key: str, status: Obj | None) -> list[Write]:
    return [Write("patch", resource, key, {"status": status}, "status")] if status else []
