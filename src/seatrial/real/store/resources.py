"""Where on the server an object belongs, if anywhere."""

from seatrial.client.client import ApiClient, ApiError
from seatrial.client.discovery import BUILT_IN, APIResource
from seatrial.kube.objects import Obj

# These would have the server call production's services, or change whom and how it serves.
_NEVER_SENT = (
    "admissionregistration.k8s.io",
    "apiregistration.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "rbac.authorization.k8s.io",
)


class ServedResources:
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
            resource = APIResource(
                kind, f"{spec['group']}/{version}", spec["names"]["plural"], spec["scope"] != "Cluster"
            )
            self._found[kind, resource.api_version] = resource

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
