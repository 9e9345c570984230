"""The names, labels and annotations that an API server refuses. Sources may have them: tables name jobs freely."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from seatrial.kube.kinds import KINDS, WORKLOADS, kind_of
from seatrial.kube.objects import EMPTY, Obj, annotations_of, labels_of
from seatrial.kube.pods import pod_template_of
from seatrial.server.annotations import MAX_ANNOTATION_BYTES, size_of


class _Rule(NamedTuple):
    pattern: str
    wording: str

    def faults(self, field: str, text: str) -> Iterator[str]:
        if not re.fullmatch(self.pattern, text):
            yield f"{field}: {text[:80]!r} must be {self.wording}"


_PART = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_ENDS = "with a letter or digit at each end"
_DOMAIN = _Rule(rf"(?=.{{,253}}$){_PART}(\.{_PART})*", f"up to 253 lower-case letters, digits, '-' and '.', {_ENDS}")
_DNS_LABEL = _Rule(rf"(?=.{{,63}}$){_PART}", f"up to 63 lower-case letters, digits and '-', {_ENDS}")
_VALUE = _Rule(rf"({_WORD})?", f"up to 63 letters, digits, '-', '_' and '.', {_ENDS}")
_KEY = _Rule(rf"((?=[^/]{{,253}}/){_PART}(\.{_PART})*/)?{_WORD}", f"{_VALUE.wording}, after an optional domain and '/'")
_NAMES = {
    "Namespace": _DNS_LABEL,
    "StatefulSet": _DNS_LABEL,
    "Service": _Rule(rf"(?=[a-z]){_DNS_LABEL.pattern}", f"{_DNS_LABEL.wording}, and begin with a letter"),
    "Job": _Rule(rf"(?=.{{,63}}$){_DOMAIN.pattern}", _DOMAIN.wording.replace("253", "63")),
    "CronJob": _Rule(rf"(?=.{{,52}}$){_DOMAIN.pattern}", _DOMAIN.wording.replace("253", "52")),
}
_FREELY_NAMED = ("CSIDriver", "PodDisruptionBudget", "PersistentVolume", "HorizontalPodAutoscaler")


def misspelling(obj: Obj, current: Obj | None) -> str | None:
    """The first fault that the object has, and that its present version does not."""
    tolerated = set(_faults(current)) if current else ()
    return next((fault for fault in _faults(obj) if fault not in tolerated), None)


def _faults(obj: Obj) -> Iterator[str]:
    kind, meta = kind_of(obj), obj["metadata"]
    if kind in KINDS and kind not in _FREELY_NAMED:
        yield from _NAMES.get(kind, _DOMAIN).faults("metadata.name", meta["name"])
    if meta.get("namespace"):
        yield from _DNS_LABEL.faults("metadata.namespace", meta["namespace"])
    yield from _in_metadata("metadata", obj)
    if kind == "Node":
        taints = obj.get("spec", EMPTY).get("taints", ())
        yield from _in_labels("spec.taints", {each.get("key", ""): each.get("value", "") for each in taints})
    elif kind == "Pod":
        yield from _in_pod_spec("spec", obj["spec"])
    elif kind in WORKLOADS and (template := pod_template_of(obj)):
        path = "spec.jobTemplate.spec.template" if kind == "CronJob" else "spec.template"
        yield from _in_metadata(f"{path}.metadata", {"metadata": template.get("metadata", EMPTY)})
        yield from _in_pod_spec(f"{path}.spec", template.get("spec", EMPTY))


def _in_metadata(path: str, obj: Obj) -> Iterator[str]:
    yield from _in_labels(f"{path}.labels", labels_of(obj))
    for key in annotations_of(obj):
        yield from _KEY.faults(f"{path}.annotations", key.lower())
    if size_of(annotations_of(obj)) > MAX_ANNOTATION_BYTES:
        yield f"{path}.annotations: together they may take {MAX_ANNOTATION_BYTES:,} bytes"


def _in_labels(path: str, labels: Obj) -> Iterator[str]:
    for key, value in labels.items():
        yield from _KEY.faults(path, key)
        yield from _VALUE.faults(f"{path}[{key[:80]!r}]", value)


def _in_pod_spec(path: str, spec: Obj) -> Iterator[str]:
    yield from _in_labels(f"{path}.nodeSelector", spec.get("nodeSelector", EMPTY))
    for field in ("containers", "initContainers", "volumes"):
        for index, each in enumerate(spec.get(field, ())):
            if "name" in each:
                yield from _DNS_LABEL.faults(f"{path}.{field}[{index}].name", each["name"])
