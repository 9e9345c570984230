"""The kinds and API versions that Kubernetes 1.34 serves by default."""

from seatrial.base.errors import InputError, nearest
from seatrial.kube.kinds import ADDED_KINDS, HPA, KINDS
from seatrial.kube.objects import Obj

# Beside `KINDS`: for each version the kinds that have a namespace, and those that have none.
_OTHERS = {
    "v1": ("Binding ConfigMap Endpoints Event PodTemplate Secret ServiceAccount", "ComponentStatus"),
    "admissionregistration.k8s.io/v1": (
        "",
        """MutatingWebhookConfiguration ValidatingWebhookConfiguration ValidatingAdmissionPolicy
        ValidatingAdmissionPolicyBinding""",
    ),
    "apiregistration.k8s.io/v1": ("", "APIService"),
    "apps/v1": ("ControllerRevision", ""),
    "authentication.k8s.io/v1": ("", "SelfSubjectReview TokenReview"),
    "authorization.k8s.io/v1": (
        "LocalSubjectAccessReview",
        "SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview",
    ),
    "autoscaling/v1": (HPA, ""),
    "certificates.k8s.io/v1": ("", "CertificateSigningRequest"),
    "coordination.k8s.io/v1": ("Lease", ""),
    "discovery.k8s.io/v1": ("EndpointSlice", ""),
    "events.k8s.io/v1": ("Event", ""),
    "flowcontrol.apiserver.k8s.io/v1": ("", "FlowSchema PriorityLevelConfiguration"),
    "networking.k8s.io/v1": ("Ingress NetworkPolicy", "IPAddress IngressClass ServiceCIDR"),
    "rbac.authorization.k8s.io/v1": ("Role RoleBinding", "ClusterRole ClusterRoleBinding"),
    "resource.k8s.io/v1": ("ResourceClaim ResourceClaimTemplate", "DeviceClass ResourceSlice"),
    "storage.k8s.io/v1": ("", "VolumeAttributesClass"),
}
SERVED = {(each.api_version, each.name): each.namespaced for each in KINDS.values()} | {
    (version, kind): names is lists[0]
    for version, lists in _OTHERS.items()
    for names in lists
    for kind in names.split()
}
"""Whether each has a namespace."""

_KNOWN = [*SERVED, *((each.api_version, each.name) for each in ADDED_KINDS.values())]
_WHOLE_GROUPS = {version.rpartition("/")[0] for version, _ in SERVED} | {"seatrial.io"}


def check_served(obj: Obj) -> None:
    """A kind of any other group passes as a custom resource. So does an object that lacks a kind, for now."""
    version, kind = obj.get("apiVersion"), obj.get("kind")
    if not (kind and isinstance(kind, str)) or (version, kind) in _KNOWN:
        return
    group = version.rpartition("/")[0] if isinstance(version, str) else ""
    if "." in group and group not in _WHOLE_GROUPS:
        return
    if right := next((each for each, name in _KNOWN if name == kind), None):
        wrong = f"there is no {kind} in {str(version)[:60]}" if version else f"this {kind} has no apiVersion"
        raise InputError(f"{wrong}; write `apiVersion: {right}`").at("apiVersion")
    meant = nearest(kind, (name for _, name in _KNOWN), cutoff=0.7)
    hint = f"did you mean {meant}?" if meant else "a custom resource needs an apiVersion like example.com/v1"
    raise InputError(f"the kind {kind[:60]} is not known; {hint}").at("kind")
