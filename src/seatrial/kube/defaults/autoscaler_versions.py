"""Reads a HorizontalPodAutoscaler of an older API version as the API server converts it to autoscaling/v2.

It follows pkg/apis/autoscaling/v1/conversion.go.
"""

from typing import Any

import msgspec

from seatrial.base.errors import InputError
from seatrial.kube.objects import Obj, without_annotations

V2 = "autoscaling/v2"

_PREFIX = "autoscaling.alpha.kubernetes.io/"
_ANNOTATIONS = tuple(_PREFIX + name for name in ("metrics", "behavior", "conditions", "current-metrics"))
_OLD_TARGETS = (
    ("targetAverageUtilization", "Utilization", "averageUtilization"),
    ("targetAverageValue", "AverageValue", "averageValue"),
    ("averageValue", "AverageValue", "averageValue"),
    ("targetValue", "Value", "value"),
)


def as_v2(hpa: Obj) -> Obj:
    """Its fields need not have been checked: what has the wrong type is left for that check to name."""
    version, spec = hpa["apiVersion"].rpartition("/")[2], hpa.get("spec")
    if version == "v2" or not isinstance(spec, dict):
        return hpa
    if version not in ("v1", "v2beta1", "v2beta2"):
        text = f"there is no HorizontalPodAutoscaler in {hpa['apiVersion'][:60]}; write `apiVersion: {V2}`"
        raise InputError(text).at("apiVersion")
    if version == "v2beta2":
        return {**hpa, "apiVersion": V2}
    if version == "v1" and (newer := [name for name in ("metrics", "behavior") if name in spec]):
        raise InputError(f"autoscaling/v1 has no spec.{newer[0]}; write `apiVersion: {V2}`").at(f"spec.{newer[0]}")
    spec = dict(spec)
    old = _annotation(hpa, "metrics") if version == "v1" else spec.get("metrics")
    metrics = [_metric(each) for each in old] if isinstance(old, list) else old or []
    if isinstance(metrics, list) and (percent := spec.pop("targetCPUUtilizationPercentage", None)) is not None:
        metrics.append(cpu_metric(percent))
    if metrics:
        spec["metrics"] = metrics
    if behavior := _annotation(hpa, "behavior"):
        spec["behavior"] = _in_camel_case(behavior)
    converted = {**hpa, "apiVersion": V2, "spec": spec}
    has_annotations = isinstance(hpa["metadata"].get("annotations"), dict)
    return without_annotations(converted, *_ANNOTATIONS) if has_annotations else converted


def cpu_metric(percent: int) -> Obj:
    target = {"type": "Utilization", "averageUtilization": percent}
    return {"type": "Resource", "resource": {"name": "cpu", "target": target}}


def _annotation(hpa: Obj, name: str) -> Any:
    annotations = hpa["metadata"].get("annotations")
    text = annotations.get(_PREFIX + name) if isinstance(annotations, dict) else None
    try:
        return msgspec.json.decode(text) if isinstance(text, str) else None
    except (msgspec.DecodeError, RecursionError):
        raise InputError(f"the annotation {_PREFIX}{name} is not JSON; write the HPA in {V2} instead") from None


def _in_camel_case(value: Any) -> Any:
    """The behavior annotation has Go's field names, and null for what is absent."""
    if isinstance(value, dict):
        return {name[:1].lower() + name[1:]: _in_camel_case(each) for name, each in value.items() if each is not None}
    return [_in_camel_case(each) for each in value] if isinstance(value, list) else value


def _metric(metric: Any) -> Any:
    if not isinstance(metric, dict):
        return metric
    return {name: _source(each) if isinstance(each, dict) else each for name, each in metric.items()}


def _source(old: Obj) -> Obj:
    new: Obj = {name: old[name] for name in ("name", "container") if name in old}
    if "target" in old:
        new["describedObject"] = old["target"]
    if "metricName" in old:
        selector = old.get("selector") or old.get("metricSelector")
        new["metric"] = {"name": old["metricName"], **({"selector": selector} if selector else {})}
    for old_name, kind, name in _OLD_TARGETS:
        if old.get(old_name) is not None:
            return {**new, "target": {"type": kind, name: old[old_name]}}
    return new
