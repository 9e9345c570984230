"""Which resources a server has, and where."""

from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote

from seatrial.client.client import ApiClient, ApiError, Request
from seatrial.kube.kinds import KINDS, kind_of
from seatrial.kube.objects import Obj


@dataclass(frozen=True)
class APIResource:
    kind: str
    """As `kinds.kind_of` spells it."""
    api_version: str
    plural: str
    namespaced: bool

    @property
    def type_fields(self) -> Obj:
        return {"apiVersion": self.api_version, "kind": self.kind.partition(".")[0]}

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        parts = ["namespaces", namespace] if namespace and self.namespaced else []
        parts += [self.plural, name] if name else [self.plural]
        return "/".join([_root(self.api_version), *(quote(part, safe="") for part in parts)])


BUILT_IN = {name: APIResource(name, kind.api_version, kind.plural, kind.namespaced) for name, kind in KINDS.items()}


def resolve(client: ApiClient, name: str) -> APIResource | None:
    """The resource that `kubectl get NAME` would list. A kind of `kinds.KINDS` is known without asking."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    wanted, _, qualifier = name.strip().lower().partition(".")
    served = list(_served(client, qualifier))
    by_name = (each for each in served if wanted in _names(each[1]))
    by_short_name = (each for each in served if wanted in (each[1].get("shortNames") or ()))
    found = next(by_name, None) or next(by_short_name, None)
    if found is None:
        return None
    api_version, entry = found
    kind = kind_of({"apiVersion": api_version, "kind": entry["kind"]})
    return BUILT_IN.get(kind) or APIResource(kind, api_version, entry["name"], entry["namespaced"])


def _names(entry: Obj) -> tuple[str, ...]:
    return entry["name"], entry["kind"].lower(), entry.get("singularName") or entry["name"]


def _served(client: ApiClient, qualifier: str) -> Iterator[tuple[str, Obj]]:
    """Resources in the server's order of preference. A group that is broken, as aggregated ones often are, has none."""
    versions = [each for each in _api_versions(client) if _qualifies(each, qualifier)]
    answers = client.request_all(Request("GET", _root(each)) for each in versions)
    for api_version, answer in zip(versions, answers, strict=True):
        if not isinstance(answer, ApiError):
            yield from ((api_version, entry) for entry in answer.get("resources") or () if "/" not in entry["name"])


def _api_versions(client: ApiClient) -> list[str]:
    versions = ["v1"]
    for group in client.request("GET", "/apis").get("groups") or ():
        listed = [group.get("preferredVersion"), *(group.get("versions") or ())]
        versions += [version["groupVersion"] for version in listed if version]
    return list(dict.fromkeys(versions))


def _qualifies(api_version: str, qualifier: str) -> bool:
    group, _, version = api_version.rpartition("/")
    return qualifier in ("", group, f"{version}.{group}") or group.startswith(f"{qualifier}.")


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
