"""Karmada's kinds on a hub: which it serves, and minimal definitions for those that it lacks."""

import time

from seatrial.base.errors import InputError, SeatrialError
from seatrial.client.client import ApiClient, ApiError
from seatrial.client.discovery import BUILT_IN, APIResource
from seatrial.kube.kinds import ADDED_KINDS, CLUSTER_PROPAGATION_POLICY, PROPAGATION_POLICY, RESOURCE_BINDING
from seatrial.kube.objects import Obj
from seatrial.multicluster.federate.writes import ApiWrite
from seatrial.multicluster.hub.karmada import CLUSTER_OVERRIDE, OVERRIDE

CATEGORY = "seatrial"
"""Our definitions are in it, which shows in discovery."""
ESTABLISH_SECONDS = 30
OVERRIDES = {
    each.kind: each
    for each in (
        APIResource(OVERRIDE, "policy.karmada.io/v1alpha1", "overridepolicies", True),
        APIResource(CLUSTER_OVERRIDE, "policy.karmada.io/v1alpha1", "clusteroverridepolicies", False),
    )
}
_SHORT_NAMES = {"propagationpolicies": ["pp"], "clusterpropagationpolicies": ["cpp"], "resourcebindings": ["rb"]}


def _open(*required: str, **properties: Obj) -> Obj:
    """An object that keeps the fields that it does not know."""
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    return schema | ({"required": required, "properties": properties} if properties else {})


def _list(items: Obj) -> Obj:
    return {"type": "array", "items": items}


_TEXT, _COUNT = {"type": "string"}, {"type": "integer", "minimum": 0}
_REFERENCE = {"apiVersion": _TEXT, "kind": _TEXT, "name": _TEXT}
_SELECTORS = _list(_open("apiVersion", "kind", **_REFERENCE))
_POLICY = _open("spec", spec=_open("resourceSelectors", resourceSelectors=_SELECTORS, placement=_open()))
_SCHEMAS = {
    PROPAGATION_POLICY: _POLICY,
    CLUSTER_PROPAGATION_POLICY: _POLICY,
    RESOURCE_BINDING: _open(
        "spec",
        spec=_open(
            "resource",
            resource=_open(*_REFERENCE, **_REFERENCE),
            replicas=_COUNT,
            clusters=_list(_open("name", name=_TEXT, replicas=_COUNT)),
            placement=_open(),
        ),
        status=_open(conditions=_list(_open())),
    ),
}
"""Only what the actors take for granted. They check the rest as they read it."""


def resource_of(kind: str) -> APIResource:
    if added := ADDED_KINDS.get(kind):
        return APIResource(kind, added.api_version, added.plural, added.namespaced)
    return BUILT_IN.get(kind) or OVERRIDES[kind]


def discovered(client: ApiClient, resource: APIResource) -> Obj | None:
    """The resource's entry in the server's discovery, if it is served."""
    try:
        entries = client.request("GET", f"/apis/{resource.api_version}").get("resources") or ()
    except ApiError as error:
        if error.status != 404:
            raise
        return None
    return next((entry for entry in entries if entry["name"] == resource.plural), None)


def full_name(resource: APIResource) -> str:
    return f"{resource.plural}.{resource.api_version.partition('/')[0]}"


def definition(resource: APIResource) -> ApiWrite:
    group, _, version = resource.api_version.partition("/")
    names = {"kind": resource.type_fields["kind"], "plural": resource.plural, "categories": [CATEGORY]}
    schema = {"openAPIV3Schema": _SCHEMAS.get(resource.kind) or _open()}
    spec = {
        "group": group,
        "names": {**names, "shortNames": _SHORT_NAMES.get(resource.plural, [])},
        "scope": "Namespaced" if resource.namespaced else "Cluster",
        "versions": [
            {"name": version, "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
        ],
    }
    definitions, name = BUILT_IN["CustomResourceDefinition"], full_name(resource)
    return ApiWrite("create", definitions, name, {**definitions.type_fields, "metadata": {"name": name}, "spec": spec})


def install(client: ApiClient, resource: APIResource) -> bool:
    """Returns once it is served. False if it had a definition, which is left alone."""
    made = True
    try:
        client.run(client.transport.ask(definition(resource).request(None)))
    except ApiError as error:
        if error.status == 403:
            raise InputError(f"--install-crds needs more rights; run it once as an administrator: {error}") from None
        if error.status != 409:
            raise
        made = False
    deadline = time.monotonic() + ESTABLISH_SECONDS
    while not discovered(client, resource):
        if time.monotonic() > deadline:
            raise SeatrialError(
                f"the hub has a definition of {full_name(resource)}, but does not serve {resource.api_version}. "
                "Definitions are never replaced; upgrade or delete it"
            )
        time.sleep(0.1)
    return made
