"""A minimal definition of Coscheduling's PodGroup. Clusters get it from an installer, so manifests rarely have it."""

from seatrial.real.store.outgoing import OURS

_GROUP = "scheduling.x-k8s.io"
_SCHEMA = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
KIND = f"PodGroup.{_GROUP}"
API_VERSION = f"{_GROUP}/v1alpha1"
DEFINITION = {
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
