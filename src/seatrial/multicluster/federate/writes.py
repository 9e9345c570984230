"""What an actor's create, update or delete means to an API server."""

from typing import Literal, NamedTuple

from seatrial.client.client import Request
from seatrial.client.discovery import APIResource
from seatrial.kube.objects import EMPTY, Obj, edited, key_of
from seatrial.kube.patches import difference
from seatrial.multicluster.hub.karmada import SCALABLE
from seatrial.multicluster.hub.ports import FIELD_MANAGER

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


class ApiWrite(NamedTuple):
    verb: Literal["create", "patch", "delete"]
    resource: APIResource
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


def creation(resource: APIResource, obj: Obj) -> list[ApiWrite]:
    body = {**edited(obj, "metadata", **_SET_BY_SERVER), **resource.type_fields}
    status = body.pop("status", None)
    return [ApiWrite("create", resource, key_of(obj), body), *_of_status(resource, key_of(obj), status)]


def change(resource: APIResource, old: Obj, new: Obj) -> list[ApiWrite]:
    key = key_of(old)
    patch = difference(edited(old, "metadata", **_SET_BY_SERVER), edited(new, "metadata", **_SET_BY_SERVER))
    status = patch.pop("status", None)
    spec = patch.get("spec") or EMPTY
    scales = resource.kind in SCALABLE and [*patch, *spec] == ["spec", "replicas"] and spec["replicas"] is not None
    writes = [ApiWrite("patch", resource, key, patch, "scale" if scales else "")] if patch else []
    return writes + _of_status(resource, key, status)


def _of_status(resource: APIResource, key: str, status: Obj | None) -> list[ApiWrite]:
    return [ApiWrite("patch", resource, key, {"status": status}, "status")] if status else []
