"""Questions about claims and persistent volumes that the scheduler, the binder and the applier share."""

from collections.abc import Iterator
from typing import NamedTuple

from seatrial.kube.objects import EMPTY, Obj, annotated, annotations_of, controller_of, edited, is_terminating, key_of
from seatrial.kube.quantity import amount
from seatrial.kube.selectors import NodeTerm, Selector, label_selector, node_term, node_terms

CLAIM = "PersistentVolumeClaim"
VOLUME = "PersistentVolume"

BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"
PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"
NO_PROVISIONER = "kubernetes.io/no-provisioner"
_DEFAULT_CLASS_ANNOTATIONS = (
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
)

DELETE_WHEN_UNUSED = "seatrial.io/delete-when-unused"
"""On a claim that the source has deleted, but that a pod which runs later in the simulation still needs."""


class VolumeTraits(NamedTuple):
    """What a volume offers or a claim asks for, apart from size and labels."""

    storage_class: str
    volume_mode: str
    attributes_class: str
    access_modes: frozenset[str]

    def serves(self, wanted: "VolumeTraits") -> bool:
        return self[:3] == wanted[:3] and self.access_modes >= wanted.access_modes


def grade_of(obj: Obj) -> VolumeTraits:
    spec = obj["spec"]
    mode, attributes = spec.get("volumeMode") or "Filesystem", spec.get("volumeAttributesClassName") or ""
    return VolumeTraits(class_of(obj), mode, attributes, frozenset(spec.get("accessModes", ())))


def class_of(obj: Obj) -> str:
    return annotations_of(obj).get(CLASS_ANNOTATION, obj["spec"].get("storageClassName") or "")


def request_of(claim: Obj) -> int:
    return amount("storage", claim["spec"].get("resources", EMPTY).get("requests", EMPTY).get("storage", 0))


def capacity_of(volume: Obj) -> int:
    return amount("storage", volume["spec"].get("capacity", EMPTY).get("storage", 0))


def selector_of(claim: Obj) -> Selector:
    return label_selector(claim["spec"].get("selector") or EMPTY)


def volume_name_of(claim: Obj) -> str:
    return claim["spec"].get("volumeName") or ""


def storage_phase(obj: Obj) -> str:
    return obj.get("status", EMPTY).get("phase") or "Pending"


def is_bound(claim: Obj) -> bool:
    return bool(claim["spec"].get("volumeName")) and BIND_COMPLETED in annotations_of(claim)


def is_available(volume: Obj) -> bool:
    return not volume["spec"].get("claimRef") and storage_phase(volume) == "Available" and not is_terminating(volume)


def is_default_class(storage_class: Obj) -> bool:
    return any(annotations_of(storage_class).get(mark) == "true" for mark in _DEFAULT_CLASS_ANNOTATIONS)


def waits_for_consumer(storage_class: Obj | None) -> bool:
    return storage_class is not None and storage_class.get("volumeBindingMode") == "WaitForFirstConsumer"


def can_provision(storage_class: Obj) -> bool:
    return storage_class.get("provisioner", "") not in ("", NO_PROVISIONER)


def claim_key_of(volume: Obj | None) -> str:
    """The key of the claim that the volume is bound to or reserved for; empty if there is none."""
    reference = volume and volume["spec"].get("claimRef")
    return f"{reference.get('namespace', '')}/{reference.get('name', '')}" if reference else ""


def claim_uid_of(volume: Obj) -> str:
    """Empty also where a user has reserved the volume by the claim's name alone."""
    return (volume["spec"].get("claimRef") or EMPTY).get("uid") or ""


def refers_to(volume: Obj, claim: Obj) -> bool:
    return claim_key_of(volume) == key_of(claim) and claim_uid_of(volume) in ("", claim["metadata"].get("uid"))


def honours_reservation(volume: Obj, claim: Obj) -> bool:
    """Whether the volume is reserved for the claim, and passes the few checks that a reservation does not waive."""
    offered, wanted = grade_of(volume), grade_of(claim)
    alike = (offered.volume_mode, offered.attributes_class) == (wanted.volume_mode, wanted.attributes_class)
    large_enough = capacity_of(volume) >= request_of(claim)
    return refers_to(volume, claim) and alike and large_enough and not is_terminating(volume)


def reserved_for(volume: Obj, claim: Obj) -> Obj:
    """The volume with a full reference to the claim, which is the first half of a binding."""
    if not refers_to(volume, claim):
        volume = annotated(volume, {BOUND_BY_CONTROLLER: "yes"})
    return edited(volume, "spec", claimRef=reference_to(claim))


def reference_to(claim: Obj) -> Obj:
    meta = claim["metadata"]
    return {"apiVersion": "v1", "kind": CLAIM, "namespace": meta["namespace"], "name": meta["name"], "uid": meta["uid"]}


def affinity_of(volume: Obj) -> tuple[NodeTerm, ...] | None:
    """The nodes that can reach the volume, or None for all. Upstream shows these terms a node's labels only."""
    required = volume["spec"].get("nodeAffinity", EMPTY).get("required")
    return None if required is None else tuple(NodeTerm(term.labels) for term in node_terms(required))


def allowed_topologies(storage_class: Obj) -> list[Obj]:
    """Where the class may provision, as node selector terms. None at all means anywhere."""
    return [
        {"matchExpressions": [{**each, "operator": "In"} for each in term.get("matchLabelExpressions", ())]}
        for term in storage_class.get("allowedTopologies") or ()
    ]


def allowed_terms(storage_class: Obj) -> tuple[NodeTerm, ...] | None:
    return tuple(map(node_term, allowed_topologies(storage_class))) or None


def mounted_claims(pod: Obj) -> Iterator[tuple[str, Obj | None]]:
    """The key of each claim of the pod, with the template if it belongs to an ephemeral volume."""
    meta = pod["metadata"]
    for volume in pod["spec"].get("volumes", ()):
        if "persistentVolumeClaim" in volume:
            yield f"{meta['namespace']}/{volume['persistentVolumeClaim']['claimName']}", None
        elif "ephemeral" in volume:
            template = volume["ephemeral"].get("volumeClaimTemplate", EMPTY)
            yield f"{meta['namespace']}/{meta['name']}-{volume['name']}", template


def is_owned_by(claim: Obj, pod: Obj) -> bool:
    owner = controller_of(claim)
    return owner is not None and owner.get("uid", "") == pod["metadata"].get("uid")


class VolumesByClaim:
    """The volumes that name each claim. `note` is a watcher of volumes."""

    def __init__(self) -> None:
        self._by_claim: dict[str, dict[str, Obj]] = {}

    def note(self, name: str, old: Obj | None, new: Obj | None) -> None:
        if key := claim_key_of(old):
            del self._by_claim[key][name]
            if not self._by_claim[key]:
                del self._by_claim[key]
        if new and (key := claim_key_of(new)):
            self._by_claim.setdefault(key, {})[name] = new

    def of(self, claim_key: str) -> list[Obj]:
        return list(self._by_claim.get(claim_key, EMPTY).values())
