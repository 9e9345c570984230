"""What an object uses of a ResourceQuota, and which quotas' scopes it is in.

It follows pkg/quota/v1/evaluator/core/.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from seatrial.kube.defaults.quotas import COMPUTE
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.quantity import NANO, Quantity, nanos
from seatrial.kube.resources import NATIVE, Amounts, has_pod_level_resources, is_extended, requests_and_limits
from seatrial.kube.times import SECOND, parse_time
from seatrial.kube.validation import PREFERRED, REQUIRED
from seatrial.kube.volumes import CLAIM, class_of

_MILLI = 10**6
OF_CLASS = ".storageclass.storage.k8s.io/"
_ALSO_WITHOUT_PREFIX = ("configmaps", "secrets", "replicationcontrollers", "resourcequotas")
_HOLDS = ("",)


class ObjectUsage(NamedTuple):
    amounts: Amounts
    """In billionths, by the name that a quota has for each, and with no zeros."""
    scopes: dict[str, Sequence[str]]
    """The scopes that can apply to the object, with its values for each."""


def usage_of(kind: str, resource: str, obj: Obj, *, ended: bool = False) -> ObjectUsage:
    """`resource` is the kind's, like `jobs.batch`. A pod that has `ended` counts only as an object."""
    amounts = {f"count/{resource}": NANO}
    if kind == "Pod":
        return ObjectUsage(amounts if ended else amounts | _compute(obj), _pod_scopes(obj["spec"]))
    if kind == CLAIM:
        return ObjectUsage(amounts | _storage(obj), {"VolumeAttributesClass": _attributes_classes(obj)})
    if kind == "Service":
        amounts |= _service_counts(obj.get("spec", EMPTY))
    elif resource in _ALSO_WITHOUT_PREFIX:
        amounts[resource] = NANO
    return ObjectUsage(amounts, {})


def requirements_of(quota: Obj) -> list[Obj]:
    spec = quota.get("spec", EMPTY)
    plain = [{"scopeName": scope, "operator": "Exists"} for scope in spec.get("scopes", ())]
    return [*plain, *spec.get("scopeSelector", EMPTY).get("matchExpressions", ())]


def meets(usage: ObjectUsage, requirement: Obj) -> bool:
    own, operator, values = (
        usage.scopes.get(requirement["scopeName"]),
        requirement["operator"],
        requirement.get("values", ()),
    )
    if not own:
        return own is not None and operator in ("NotIn", "DoesNotExist")
    return operator == "Exists" or (
        operator in ("In", "NotIn") and any((each in values) == (operator == "In") for each in own)
    )


def unspecified(pod: Obj, limited: Amounts) -> str:
    """What the quota requires each container to name and some do not, as the API server lists it."""
    if "resources" in pod["spec"] and has_pod_level_resources(pod):
        return ""
    containers, lacks = _containers(pod["spec"]), []
    for resource in sorted(limited.keys() & COMPUTE):
        section, name = _field(resource)
        if lacking := [each["name"] for each in containers if name not in _section(each, section)]:
            lacks.append(f"{resource} for: {','.join(sorted(lacking))}")
    return "; ".join(lacks)


def notation_of(kind: str, obj: Obj, resource: str, size: int) -> Quantity:
    """The quantity whose notation the object's total has: the one of that size, or the first of a sum."""
    if kind == "Pod":
        spec, (section, name) = obj["spec"], _field(resource)
        written = [*(_section(each, section) for each in (spec, *_containers(spec))), spec.get("overhead", EMPTY)]
    elif kind == CLAIM and resource.endswith("requests.storage"):
        written, name = [_section(obj["spec"], "requests")], "storage"
    else:
        return ""
    quantities: list[Quantity] = [each[name] for each in written if nanos(each.get(name, 0))]
    return min(quantities, key=lambda each: nanos(each) != size, default="")


def uncounted_from(pod: Obj) -> int | None:
    """When a pod that is still terminating stops counting: once it is a whole grace period overdue."""
    meta = pod["metadata"]
    if "deletionTimestamp" not in meta or "deletionGracePeriodSeconds" not in meta:
        return None
    return int(parse_time(meta["deletionTimestamp"]) + (meta["deletionGracePeriodSeconds"] + 1) * SECOND)


def uses_the_same(old: Obj, new: Obj) -> bool:
    """Whether a pod's change surely left its requests, limits and scopes alone."""
    before, after = old["spec"], new["spec"]
    fields = ("containers", "initContainers", "resources", "activeDeadlineSeconds")
    if before is not after and any(before.get(field) != after.get(field) for field in fields):
        return False
    return not any(
        "resources" in each for pod in (old, new) for each in pod.get("status", EMPTY).get("containerStatuses", ())
    )


def _compute(pod: Obj) -> Amounts:
    requests, limits = requests_and_limits(pod)
    amounts = {"pods": NANO}
    for section, sizes in (("requests", requests), ("limits", limits)):
        for name, size in sizes.items():
            for resource in _quota_names(section, name) if size else ():
                amounts[resource] = -(-size // _MILLI) * _MILLI
    return amounts


@lru_cache(maxsize=1024)
def _quota_names(section: str, name: str) -> tuple[str, ...]:
    if section == "limits":
        return (f"limits.{name}",) if name in NATIVE else ()
    if name in NATIVE or name.startswith("hugepages-"):
        return name, f"requests.{name}"
    return (f"requests.{name}",) if is_extended(name) else ()


def _field(resource: str) -> tuple[str, str]:
    if resource.startswith("limits."):
        return "limits", resource.removeprefix("limits.")
    return "requests", resource.removeprefix("requests.")


def _containers(spec: Obj) -> list[Obj]:
    return [*spec["containers"], *spec.get("initContainers", ())]


def _section(holder: Obj, section: str) -> Obj:
    quantities: Obj = holder.get("resources", EMPTY).get(section, EMPTY)
    return quantities


def _pod_scopes(spec: Obj) -> dict[str, Sequence[str]]:
    holders = [spec] if "resources" in spec else _containers(spec)
    sections = (_section(each, section) for each in holders for section in ("requests", "limits"))
    is_sized = any(nanos(each.get("cpu", 0)) or nanos(each.get("memory", 0)) for each in sections)
    scopes: dict[str, Sequence[str]] = {
        "NotBestEffort" if is_sized else "BestEffort": _HOLDS,
        "Terminating" if "activeDeadlineSeconds" in spec else "NotTerminating": _HOLDS,
        "PriorityClass": (spec["priorityClassName"],) if spec.get("priorityClassName") else (),
    }
    if "affinity" in spec and any(term.get("namespaces") or "namespaceSelector" in term for term in _terms(spec)):
        scopes["CrossNamespacePodAffinity"] = _HOLDS
    return scopes


def _terms(spec: Obj) -> Iterator[Obj]:
    for side in ("podAffinity", "podAntiAffinity"):
        terms = spec["affinity"].get(side, EMPTY)
        yield from terms.get(REQUIRED, ())
        yield from (each["podAffinityTerm"] for each in terms.get(PREFERRED, ()))


def _storage(claim: Obj) -> Amounts:
    sizes = _section(claim["spec"], "requests"), claim.get("status", EMPTY).get("allocatedResources", EMPTY)
    amounts = {"persistentvolumeclaims": NANO}
    if size := max(nanos(each.get("storage", 0)) for each in sizes):
        amounts["requests.storage"] = -(-size // NANO) * NANO
    if name := class_of(claim):
        amounts |= {f"{name}{OF_CLASS}{resource}": size for resource, size in amounts.items()}
    return amounts


def _attributes_classes(claim: Obj) -> list[str]:
    status = claim.get("status", EMPTY)
    names = (
        claim["spec"].get("volumeAttributesClassName"),
        status.get("currentVolumeAttributesClassName"),
        status.get("modifyVolumeStatus", EMPTY).get("targetVolumeAttributesClassName"),
    )
    return [name for name in names if name]


def _service_counts(spec: Obj) -> Amounts:
    balances = spec.get("type") == "LoadBalancer"
    ports = spec.get("ports", ()) if balances or spec.get("type") == "NodePort" else ()
    if balances and spec.get("allocateLoadBalancerNodePorts") is False:
        ports = [each for each in ports if each.get("nodePort")]
    counts = {"services": 1, "services.loadbalancers": int(balances), "services.nodeports": len(ports)}
    return {resource: count * NANO for resource, count in counts.items() if count}


def is_of_pods(resource: str) -> bool:
    """Whether it is pods that use this resource of a quota."""
    if resource.startswith(("requests.", "limits.", "hugepages-")):
        return resource != "requests.storage"
    return resource in ("pods", "count/pods", "cpu", "memory", "ephemeral-storage")
