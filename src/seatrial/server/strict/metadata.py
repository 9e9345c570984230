"""Rules for names, labels, annotations and selectors. Sources may break them: tables name jobs freely."""

from seatrial.kube.kinds import KINDS
from seatrial.server.annotations import MAX_ANNOTATION_BYTES, size_of
from seatrial.server.strict.formats import DOMAIN, HOST, KEY, LABEL, VALUE, domain_of, text_like
from seatrial.server.strict.places import Faults, FieldValue

_FREE = text_like(r"[^%/]*", "without '%' and '/'")
_NAMES = {
    "Namespace": LABEL,
    "StatefulSet": LABEL,
    "Service": HOST,
    "Job": domain_of(63),
    "CronJob": domain_of(52),
    "CSIDriver": _FREE,
    "PodDisruptionBudget": _FREE,
    "PersistentVolume": DOMAIN,
}


def of_object(kind: str, meta: FieldValue) -> Faults:
    is_free = kind.endswith(".rbac.authorization.k8s.io") or (kind not in KINDS and "Event" in kind)
    yield from (_FREE if is_free else _NAMES.get(kind, DOMAIN)).faults(meta["name"])
    yield from LABEL.faults(meta["namespace"])
    yield from of_template(meta)
    for finalizer in meta["finalizers"]:
        yield from KEY.faults(finalizer)
    for owner in meta["ownerReferences"]:
        yield from owner["apiVersion"].required()
        yield from owner["uid"].required()
    for owner in [each for each in meta["ownerReferences"] if each["controller"]][1:]:
        yield owner["controller"].fault("is true for a second owner; keep one")


def of_template(meta: FieldValue) -> Faults:
    yield from of_labels(meta["labels"])
    for key, annotation in meta["annotations"].entries():
        yield from KEY.faults(annotation, key.lower())
    if size_of(meta["annotations"].value or {}) > MAX_ANNOTATION_BYTES:
        yield meta["annotations"].fault(f"may take {MAX_ANNOTATION_BYTES:,} bytes together")


def of_labels(labels: FieldValue) -> Faults:
    for key, label in labels.entries():
        yield from KEY.faults(label, key)
        yield from VALUE.faults(label)


def of_selector(selector: FieldValue) -> Faults:
    """A label selector, or a node selector's term."""
    yield from of_labels(selector["matchLabels"])
    for expression in selector["matchExpressions"]:
        yield from KEY.faults(expression["key"])
        for value in expression["values"]:
            yield from VALUE.faults(value)
