"""Objects are plain dicts, as the API server sends them, and are never changed in place."""

import re
from collections.abc import Sequence
from typing import Any, NoReturn

Obj = dict[str, Any]


class _HashableValue(dict[str, Any]):
    def __setitem__(self, key: str, value: Any) -> NoReturn:
        raise TypeError("EMPTY is shared; copy it first")


EMPTY: Obj = _HashableValue()
"""The default for an absent map, as in `pod.get("status", EMPTY)`."""
HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"
BETA_REGION = "failure-domain.beta.kubernetes.io/region"
NEWER = "seatrial.io/newer"
"""Lists the fields and values of a stored object that are not modelled, and may bear on placement."""
RECORDED = "seatrial.io/recorded"
"""An annotation: the object's state is a real cluster's doing, which the simulated controllers do not redo."""


def is_namespace_name(name: object) -> bool:
    return isinstance(name, str) and re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", name) is not None


def key_of(obj: Obj) -> str:
    """`namespace/name`, or `name` for a cluster-wide object."""
    meta = obj["metadata"]
    namespace = meta.get("namespace")
    name: str = meta["name"]
    return f"{namespace}/{name}" if namespace else name


def labels_of(obj: Obj) -> dict[str, str]:
    labels: dict[str, str] = obj["metadata"].get("labels", EMPTY)
    return labels


def annotations_of(obj: Obj) -> dict[str, str]:
    annotations: dict[str, str] = obj["metadata"].get("annotations", EMPTY)
    return annotations


def controller_of(obj: Obj) -> Obj | None:
    """The owner reference that is marked as the controller."""
    references: Sequence[Obj] = obj["metadata"].get("ownerReferences", ())
    for reference in references:
        if reference.get("controller"):
            return reference
    return None


def owner_key(obj: Obj, reference: Obj) -> str:
    """The key of the namespaced owner that one of the object's references names."""
    return f"{obj['metadata'].get('namespace')}/{reference['name']}"


def is_terminating(obj: Obj) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def edited(obj: Obj, section: str, **fields: Any) -> Obj:
    """A copy with these fields of `metadata`, `spec` or `status` replaced. None removes a field."""
    part = {**obj.get(section, EMPTY), **fields}
    for name, value in fields.items():
        if value is None:
            del part[name]
    return {**obj, section: part}


def annotated(obj: Obj, annotations: dict[str, str]) -> Obj:
    return edited(obj, "metadata", annotations={**annotations_of(obj), **annotations})


def without_annotations(obj: Obj, *names: str) -> Obj:
    kept = {name: value for name, value in annotations_of(obj).items() if name not in names}
    return obj if len(kept) == len(annotations_of(obj)) else edited(obj, "metadata", annotations=kept or None)


def condition_of(obj: Obj, condition_type: str) -> Obj | None:
    conditions: Sequence[Obj] = obj.get("status", EMPTY).get("conditions", ())
    for condition in conditions:
        if condition.get("type") == condition_type:
            return condition
    return None


def conditions_with(obj: Obj, condition: Obj) -> list[Obj]:
    """The object's conditions, with this one in place of any of its type."""
    others = obj.get("status", EMPTY).get("conditions")
    if not others:
        return [condition]
    return [other for other in others if other.get("type") != condition["type"]] + [condition]
