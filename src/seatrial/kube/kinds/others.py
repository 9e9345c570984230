"""Kinds that are not checked as they are read: their own readers do that, or nothing reads them."""

from functools import partial

from seatrial.kube.field_schema import Record
from seatrial.kube.kinds.common import INT32, RESOURCE_LIST, Kind, object_of

_unchecked = partial(Kind, is_checked=False)

_OUTAGE = object_of(spec=Record("", "from=plain to=plain of=outage-part"))
OUTAGE = _unchecked("Outage", "seatrial.io/v1alpha1", _OUTAGE, namespaced=False, renamed="outage")
KARMADA = (
    _unchecked("PropagationPolicy", "policy.karmada.io/v1alpha1"),
    _unchecked("ClusterPropagationPolicy", "policy.karmada.io/v1alpha1", namespaced=False),
    _unchecked("ResourceBinding", "work.karmada.io/v1alpha2"),
    _unchecked("Cluster", "cluster.karmada.io/v1alpha1", namespaced=False),
)

_REVISION = object_of("", "revision:long=plain data:any").rewritten("revision")
REVISION = _unchecked("ControllerRevision", "apps/v1", _REVISION, renamed="revision")
_GROUP_SPEC = Record(minMember=INT32.kept, scheduleTimeoutSeconds=INT32.kept, minResources=RESOURCE_LIST)
POD_GROUP = _unchecked("PodGroup", "scheduling.x-k8s.io/v1alpha1", object_of(spec=_GROUP_SPEC), renamed="group")

_ACCOUNT = object_of("", "automountServiceAccountToken:flag imagePullSecrets:[Name] secrets:[Reference]")
IN_RELEASES = (
    _unchecked("ConfigMap", "v1", object_of("", "data:{text} binaryData:{base64} immutable:flag")),
    _unchecked("Secret", "v1", object_of("", "data:{base64} stringData:{text} type immutable:flag")),
    _unchecked("ServiceAccount", "v1", _ACCOUNT),
)
"""They come with most releases, so a strict check knows their fields."""
