"""An object of the simulation as an API server will take it."""

from collections.abc import Callable, Collection

from seatrial.kube import validation
from seatrial.kube.defaults.pods import LABEL_KEYS
from seatrial.kube.kinds import WORKLOADS
from seatrial.kube.objects import EMPTY, Obj, annotations_of, edited, labels_of

OURS = "seatrial.io/replayed"
"""An annotation on all that a replay creates, by which the next one knows what it may remove."""
CONTAINER_LISTS = ("containers", "initContainers")

_ALLOCATED = ("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "healthCheckNodePort")
_CONTAINER_ESSENTIALS = ("name", "image", "resources", "ports", "restartPolicy", "resizePolicy")


def outgoing(kind: str, obj: Obj, server_uid: Callable[[str], str]) -> Obj:
    """Without what a server sets for itself, and with the server's UIDs in its references."""
    meta = obj["metadata"]
    kept = {name: meta[name] for name in ("name", "namespace", "labels", "finalizers") if meta.get(name)}
    kept["annotations"] = {**annotations_of(obj), OURS: "true"}
    if owners := meta.get("ownerReferences"):
        kept["ownerReferences"] = [{**each, "uid": server_uid(each.get("uid") or "unknown")} for each in owners]
    obj = {**obj, "metadata": kept}
    if kind in WORKLOADS and "collisionCount" in obj.get("status", EMPTY):
        obj = edited(obj, "status", collisionCount=None)  # The simulated controllers drop it, which a server refuses.
    if kind == "PersistentVolume" and (claim := obj.get("spec", EMPTY).get("claimRef")) and claim.get("uid"):
        return edited(obj, "spec", claimRef={**claim, "uid": server_uid(claim["uid"])})
    return _BY_KIND[kind](obj) if kind in _BY_KIND and "spec" in obj else obj


def referred_uids(obj: Obj) -> list[str]:
    references = [*obj["metadata"].get("ownerReferences", ()), obj.get("spec", EMPTY).get("claimRef") or EMPTY]
    return [each["uid"] for each in references if each.get("uid")]


def without_label_keys(pod: Obj) -> Obj:
    """For a server that neither knows nor merges the label keys of affinity terms: their selectors then stand."""
    fields = [field for field, _ in LABEL_KEYS]
    return _with_affinity_terms(pod, lambda term: _without(term, fields))


def with_bare_containers(obj: Obj) -> Obj:
    """A pod or workload whose containers have only what scheduling reads. Redaction can leave the rest invalid."""
    spec = obj.get("spec", EMPTY)
    if inner := next((name for name in ("jobTemplate", "template") if isinstance(spec.get(name), dict)), None):
        return edited(obj, "spec", **{inner: with_bare_containers(spec[inner])})
    lists = {name: [_only(each, _CONTAINER_ESSENTIALS) for each in spec.get(name, ())] for name in CONTAINER_LISTS}
    return edited(obj, "spec", **{name: each for name, each in lists.items() if each}) if any(lists.values()) else obj


def _pod(pod: Obj) -> Obj:
    labels = labels_of(pod)
    pod = _with_affinity_terms(pod, lambda term: _unmerged(term, labels))
    spec = _with_images(_without(pod["spec"], ["ephemeralContainers"]))
    if "topologySpreadConstraints" in spec:
        spec["topologySpreadConstraints"] = [_unmerged(each, labels) for each in spec["topologySpreadConstraints"]]
    return {**pod, "spec": spec, "status": _without(pod.get("status", EMPTY), ["qosClass", "observedGeneration"])}


def _with_images(spec: Obj) -> Obj:
    """A server insists on names and images, which a table of jobs does not have."""
    filled = dict(spec)
    for section in CONTAINER_LISTS:
        if section in spec:
            filled[section] = [
                {**each, "name": each.get("name") or f"{section.lower()}-{index}", "image": each.get("image") or "none"}
                for index, each in enumerate(spec[section])
            ]
    return filled


def _with_affinity_terms(pod: Obj, change: Callable[[Obj], Obj]) -> Obj:
    affinity = dict(pod["spec"].get("affinity", EMPTY))
    for side in affinity.keys() - {"nodeAffinity"}:
        terms = affinity[side] = dict(affinity[side])
        if validation.REQUIRED in terms:
            terms[validation.REQUIRED] = [change(term) for term in terms[validation.REQUIRED]]
        if validation.PREFERRED in terms:
            terms[validation.PREFERRED] = [
                {**each, "podAffinityTerm": change(each["podAffinityTerm"])} for each in terms[validation.PREFERRED]
            ]
    return edited(pod, "spec", affinity=affinity) if affinity else pod


def _unmerged(term: Obj, labels: dict[str, str]) -> Obj:
    """A server merges label keys into the selector whatever its admission plugins, and refuses them twice."""
    for field, operator in LABEL_KEYS:
        for key in term.get(field, ()):
            selector = term.get("labelSelector") or EMPTY
            merged = {"key": key, "operator": operator, "values": [labels.get(key)]}
            others = [each for each in selector.get("matchExpressions", ()) if each != merged]
            if key in selector.get("matchLabels", EMPTY) or any(each["key"] == key for each in others):
                # The pod's label has changed since, so the stored selector must stand as it is.
                term = {**term, field: [each for each in term[field] if each != key]}
            elif "matchExpressions" in selector:
                term = {**term, "labelSelector": {**selector, "matchExpressions": others}}
    return term


def _service(service: Obj) -> Obj:
    spec = _without(service["spec"], _ALLOCATED)
    if service["spec"].get("clusterIP") == "None":
        spec["clusterIP"] = "None"
    if "ports" in spec:
        spec["ports"] = [_without(port, ["nodePort"]) for port in spec["ports"]]
    return {**service, "spec": spec}


def _job(job: Obj) -> Obj:
    """Its selector names its old UID, as do the labels of its pods."""
    return edited(job, "spec", manualSelector=True) if job["spec"].get("selector") else job


def _definition(definition: Obj) -> Obj:
    """A conversion webhook is production's, and the status is the server's to fill in."""
    return _without(edited(definition, "spec", conversion=None), ["status"])


def _without(fields: Obj, names: Collection[str]) -> Obj:
    return {name: value for name, value in fields.items() if name not in names}


def _only(fields: Obj, names: Collection[str]) -> Obj:
    return {name: value for name, value in fields.items() if name in names}


_BY_KIND = {"Pod": _pod, "Service": _service, "Job": _job, "CustomResourceDefinition": _definition}
