"""Whether a pod was made from a template, where nothing but the pod shows what it was made from.

Admission and webhooks add to a pod, so it need only have all that the template says.
"""

from collections.abc import Iterator
from typing import Any

from seatrial.kube.objects import EMPTY, Obj, annotations_of
from seatrial.kube.quantity import nanos
from seatrial.kube.validation import REQUIRED

Fact = tuple[Any, ...]
"""The path to a value, and the value."""

_PLACEMENT = (
    "affinity",
    "hostNetwork",
    "nodeSelector",
    "priorityClassName",
    "runtimeClassName",
    "schedulerName",
    "topologySpreadConstraints",
)
_OWN_LABELS = ("pod-template-hash", "controller-revision-hash")
_RESIZED_BY_AUTOSCALER = "vpaUpdates"


def is_made_from(pod: Obj, template: Obj, applied: Obj | None = None, *, thorough: bool = False) -> bool:
    """`applied` is a template that the cluster is known to have been given, whatever admission made of it.

    `thorough` also compares what webhooks often rewrite, such as commands.
    """
    has = facts_of(pod, thorough=thorough)
    wants = facts_of(template, thorough=thorough)
    given = facts_of(applied, thorough=thorough) if applied else set()
    differences = (wants - has - given) | ((given - wants) & has)
    if _RESIZED_BY_AUTOSCALER in annotations_of(pod) or pod["metadata"].get("generation", 1) != 1:
        differences = {fact for fact in differences if "resources" not in fact[:3]}
    if any(each.get("kind") == "DaemonSet" for each in pod["metadata"].get("ownerReferences", ())):
        differences = {fact for fact in differences if fact[:3] != ("affinity", "nodeAffinity", REQUIRED)}
    return not differences


def facts_of(pod: Obj, *, thorough: bool) -> set[Fact]:
    meta, spec = pod.get("metadata", EMPTY), pod.get("spec", EMPTY)
    facts = {fact for name in _PLACEMENT for fact in leaves(spec.get(name), (name,))}
    facts |= {("labels", *label) for label in meta.get("labels", EMPTY).items() if label[0] not in _OWN_LABELS}
    facts |= {("tolerations", each.get("key", ""), each.get("value", "")) for each in spec.get("tolerations", ())}
    for container in (*spec.get("containers", ()), *spec.get("initContainers", ())):
        path = "containers", container["name"]
        # Mirrors and pinning change an image's registry and digest.
        facts.add((*path, "image", str(container.get("image", "")).partition("@")[0].rpartition("/")[2]))
        facts |= {(*path, "hostPort", each["hostPort"]) for each in container.get("ports", ()) if each.get("hostPort")}
        for side in ("requests", "limits"):
            amounts = container.get("resources", EMPTY).get(side, EMPTY).items()
            facts |= {(*path, "resources", side, name, nanos(str(amount))) for name, amount in amounts}
        if thorough:
            facts |= {
                fact for name in ("command", "args", "env") for fact in leaves(container.get(name), (*path, name))
            }
    if thorough:
        annotations = meta.get("annotations", EMPTY).items()
        facts |= {("annotations", *each) for each in annotations if not each[0].startswith("prometheus.io/")}
    return facts


def leaves(value: Any, path: Fact = ()) -> Iterator[Fact]:
    """Places in a list do not count, and neither do values that a server leaves out."""
    if isinstance(value, dict):
        for name, part in value.items():
            yield from leaves(part, (*path, name))
    elif isinstance(value, list):
        for item in value:
            name = item.get("name", item.get("key")) if isinstance(item, dict) else None
            yield from leaves(item, (*path, name) if isinstance(name, str) else path)
    elif value:
        yield *path, value
