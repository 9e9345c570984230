"""LimitRanges: the defaults that they give to containers, and the pods that they refuse.

It follows plugin/pkg/admission/limitranger/admission.go.
"""

from seatrial.base.errors import InputError
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.quantity import NANO, nanos
from seatrial.kube.resources import Amounts, container_peak


def items_of(limit_range: Obj) -> list[Obj]:
    items: list[Obj] = limit_range.get("spec", EMPTY).get("limits", [])
    return items


def completed(item: Obj) -> Obj:
    """The default limit falls back on the maximum; the default request on that, and then on the minimum."""
    if item.get("type") != "Container":
        return item
    limits = {**item.get("max", EMPTY), **item.get("default", EMPTY)}
    requests = {**item.get("min", EMPTY), **limits, **item.get("defaultRequest", EMPTY)}
    return item | {field: sizes for field, sizes in (("default", limits), ("defaultRequest", requests)) if sizes}


def with_defaults(container: Obj, limit_range: Obj) -> Obj:
    resources = dict(container.get("resources", EMPTY))
    for item in reversed(items_of(limit_range)):
        for section, field in (("limits", "default"), ("requests", "defaultRequest")):
            if item.get("type") == "Container" and item.get(field):
                resources[section] = {**item[field], **resources.get(section, EMPTY)}
    return {**container, "resources": resources} if resources else container


def enforce(limit_range: Obj, spec: Obj) -> None:
    name = limit_range["metadata"]["name"]
    for item in items_of(limit_range):
        for path, subject, requests, limits in _subjects(item.get("type"), spec):
            if breach := _breach(item, requests, limits):
                text = f"LimitRange {name} requires {subject} to have {breach}; change one of the two"
                raise InputError(text).at(path)


def _subjects(item_type: str | None, spec: Obj) -> list[tuple[str, str, Amounts, Amounts]]:
    """Whatever an item of this type bounds, with its path, name, requests and limits."""
    if item_type == "Pod":
        requests, limits = (container_peak(spec, part) | _sizes(spec, part) for part in ("requests", "limits"))
        return [("", "the pod", requests, limits)]
    return [
        (
            f"{section}[{index}].resources",
            f"container {each.get('name')}",
            _sizes(each, "requests"),
            _sizes(each, "limits"),
        )
        for section in (("containers", "initContainers") if item_type == "Container" else ())
        for index, each in enumerate(spec.get(section, ()))
    ]


def _sizes(holder: Obj, section: str) -> Amounts:
    return {name: nanos(quantity) for name, quantity in holder.get("resources", EMPTY).get(section, EMPTY).items()}


def _breach(item: Obj, requests: Amounts, limits: Amounts) -> str | None:
    for name, least in item.get("min", EMPTY).items():
        if name not in requests or min(requests[name], limits.get(name, requests[name])) < nanos(least):
            return f"a {name} request and limit of at least {least}"
    for name, most in item.get("max", EMPTY).items():
        if name not in limits or max(limits[name], requests.get(name, 0)) > nanos(most):
            return f"a {name} request and limit of at most {most}"
    for name, ratio in item.get("maxLimitRequestRatio", EMPTY).items():
        if not requests.get(name) or not limits.get(name) or limits[name] * NANO > requests[name] * nanos(ratio):
            return f"a {name} limit of at most {ratio} times its request"
    return None
