"""Kinds that are not checked as they are read: their own readers do that, or nothing reads them."""

from seatrial.kube.field_schema import Record
from seatrial.kube.kinds.common import ANY_KIND, INT32, RESOURCE_LIST, Kind, object_of


def _unchecked(
    name: str, api_version: str, plural: str, namespaced: bool, schema: Record = ANY_KIND, renamed: str | None = None
) -> Kind:
    return Kind(name, api_version, plural, namespaced, schema, renamed=renamed, is_checked=False)


def _unread(name: str, plural: str, fields: str) -> Kind:
    return _unchecked(name, "v1", plural, True, object_of("", fields))


_OUTAGE = object_of(spec=Record("", "from=plain to=plain of=outage-part"))
OUTAGE = _unchecked("Outage", "seatrial.io/v1alpha1", "outages", False, _OUTAGE, "outage")
KARMADA = (
    _unchecked("PropagationPolicy", "policy.karmada.io/v1alpha1", "propagationpolicies", True),
    _unchecked("ClusterPropagationPolicy", "policy.karmada.io/v1alpha1", "clusterpropagationpolicies", False),
    _unchecked("ResourceBinding", "work.karmada.io/v1alpha2", "resourcebindings", True),
    _unchecked("Cluster", "cluster.karmada.io/v1alpha1", "clusters", False),
)

_REVISION = object_of("", "revision:long=plain data:any").rewritten("revision")
REVISION = _unchecked("ControllerRevision", "apps/v1", "controllerrevisions", True, _REVISION, "revision")
_GROUP_SPEC = Record(minMember=INT32.kept, scheduleTimeoutSeconds=INT32.kept, minResources=RESOURCE_LIST)
POD_GROUP = _unchecked(
    "PodGroup", "scheduling.x-k8s.io/v1alpha1", "podgroups", True, object_of(spec=_GROUP_SPEC), "group"
)

IN_RELEASES = (
    _unread("ConfigMap", "configmaps", "data:{text} binaryData:{base64} immutable:flag"),
    _unread("Secret", "secrets", "data:{base64} stringData:{text} type immutable:flag"),
    _unread(
        "ServiceAccount",
        "serviceaccounts",
        "automountServiceAccountToken:flag imagePullSecrets:[Name] secrets:[Reference]",
    ),
)
"""They come with most releases, so a strict check knows their fields."""
