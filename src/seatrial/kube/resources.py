"""What a pod requests and a node offers, as the scheduler counts it: CPU in millicores, the rest in whole units.

It follows k8s.io/component-helpers/resource/helpers.go.
"""

from functools import lru_cache
from typing import Any

from seatrial.kube.objects import EMPTY, Obj, condition_of
from seatrial.kube.pods import is_sidecar
from seatrial.kube.quantity import Quantity, amount, from_nanos, nanos

Amounts = dict[str, int]
NATIVE = ("cpu", "memory", "ephemeral-storage")
_NOMINAL = {"cpu": nanos("100m"), "memory": nanos("200Mi")}


@lru_cache(maxsize=1024)
def is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource and not resource.startswith("requests.")


@lru_cache(maxsize=1024)
def is_counted(resource: str) -> bool:
    """Whether the scheduler tracks the resource at all."""
    if resource in NATIVE or resource == "pods" or is_extended(resource):
        return True
    return "kubernetes.io/" in resource or resource.startswith(("hugepages-", "attachable-volumes-"))


def allocatable_of(node: Obj) -> Amounts:
    """Nodes may share the dict."""
    return _allocatable(*node.get("status", EMPTY).get("allocatable", EMPTY).items())


@lru_cache(maxsize=256)
def _allocatable(*quantities: tuple[str, Quantity]) -> Amounts:
    return _rounded(_parsed(dict(quantities)))


def requests_of(pod: Obj) -> Amounts:
    """All that the pod holds on its node, its place in `pods` included, and no zeros. Pods may share the dict."""
    spec = pod["spec"]
    containers = spec["containers"]
    if "overhead" in spec or "resources" in spec or ("containerStatuses" in pod.get("status", EMPTY) and _resizes(pod)):
        return _held(_total(pod, EMPTY, pod_level=True))
    if len(containers) == 1 and "initContainers" not in spec:
        return _requests_of_one(*_written(containers[0]).items())
    steps = [(is_sidecar(each), *_written(each).items()) for each in spec.get("initContainers", ())]
    return _requests_of_many(tuple([tuple(_written(each).items()) for each in containers]), *steps)


@lru_cache(maxsize=1 << 14)
def _requests_of_one(*quantities: tuple[str, Quantity]) -> Amounts:
    held = {}
    for name, quantity in quantities:
        if size := _counted_amount(name, quantity):
            held[name] = size
    held["pods"] = 1
    return held


@lru_cache(maxsize=1 << 14)
def _counted_amount(resource: str, quantity: Quantity) -> int:
    return amount(resource, quantity) if is_counted(resource) else 0


@lru_cache(maxsize=1 << 14)
def _requests_of_many(containers: tuple[Any, ...], *steps: tuple[Any, ...]) -> Amounts:
    def container(quantities: Any, is_kept: bool = False) -> Obj:
        return {"name": "", "resources": {"requests": dict(quantities)}, "restartPolicy": is_kept and "Always"}

    spec = {"containers": map(container, containers), "initContainers": [container(s[1:], s[0]) for s in steps]}
    return _held(_peak(spec, "requests", EMPTY, EMPTY))


def _written(container: Obj, section: str = "requests") -> Obj:
    quantities: Obj = container.get("resources", EMPTY).get(section, EMPTY)
    return quantities


def _resizes(pod: Obj) -> bool:
    """False if each container is known to have just what it asks for."""
    spec, status = pod["spec"], pod["status"]
    wanted = {each["name"]: _written(each) for each in (*spec["containers"], *spec.get("initContainers", ()))}
    for state in (*status["containerStatuses"], *status.get("initContainerStatuses", ())):
        if "resources" in state:
            requests = wanted.get(state.get("name"))
            if _written(state) != requests or state.get("allocatedResources", requests) != requests:
                return True
    return False


def _held(sizes: Amounts) -> Amounts:
    return {name: size for name, size in _rounded(sizes).items() if size} | {"pods": 1}


def nominal_requests(pod: Obj, *, incoming: bool) -> Amounts:
    """Requests for scoring, where a container that names no CPU or memory counts as 100m and 200Mi.

    kube-scheduler 1.34 leaves pod-level resources out when it scores the incoming pod, and counts them
    once the pod is on a node.
    """
    stand_ins = _NOMINAL
    if not incoming and _pod_level(pod):
        named = _total(pod, EMPTY, pod_level=True)
        stand_ins = {name: size for name, size in _NOMINAL.items() if name not in named}
    return _rounded(_total(pod, stand_ins, pod_level=not incoming))


def container_peak(spec: Obj, section: str) -> Amounts:
    """The most that the containers' `requests` or `limits` come to at one time, in billionths."""
    return _peak(spec, section, EMPTY, EMPTY)


def requests_and_limits(pod: Obj) -> tuple[Amounts, Amounts]:
    """Of the whole pod, in billionths. Overhead raises only the limits that there are."""
    spec = pod["spec"]
    limits = _peak(spec, "limits", EMPTY, _held_in_resize(pod, "limits")) | _pod_level(pod, "limits")
    _add(limits, {name: size for name, size in _parsed(spec.get("overhead", EMPTY)).items() if limits.get(name)})
    return _total(pod, EMPTY, pod_level=True), limits


def has_pod_level_resources(pod: Obj) -> bool:
    return bool(_pod_level(pod) or _pod_level(pod, "limits"))


def _total(pod: Obj, stand_ins: Amounts, *, pod_level: bool) -> Amounts:
    spec = pod["spec"]
    total = _peak(spec, "requests", stand_ins, _held_in_resize(pod, "requests"))
    if pod_level and "resources" in spec:
        total.update(_pod_level(pod))
    if "overhead" in spec:
        _add(total, _parsed(spec["overhead"]))
    return total


def _peak(spec: Obj, section: str, stand_ins: Amounts, overrides: dict[str, Amounts]) -> Amounts:
    def wanted(container: Obj) -> Amounts:
        if container["name"] in overrides:
            return stand_ins | overrides[container["name"]]
        return stand_ins | (_parsed(container.get("resources", EMPTY).get(section, EMPTY)))

    total: Amounts = {}
    for container in spec.get("containers", ()):
        _add(total, wanted(container))
    sidecars: Amounts = {}
    starting: Amounts = {}
    for container in spec.get("initContainers", ()):
        step = wanted(container)
        if is_sidecar(container):
            _add(total, step)
            _add(sidecars, step)
        else:
            _add(step, sidecars)
            _raise_to(starting, step)
    _raise_to(total, starting)
    return total


def _held_in_resize(pod: Obj, section: str) -> dict[str, Amounts]:
    """While a resize is under way, a running container holds the larger of what it has and what it wants."""
    status = pod.get("status", EMPTY)
    if "containerStatuses" not in status:
        return EMPTY
    states = {each.get("name"): each for each in status["containerStatuses"] + status.get("initContainerStatuses", [])}
    pending = condition_of(pod, "PodResizePending")
    refused = pending is not None and pending.get("reason") == "Infeasible"
    held = {}
    for container in (*pod["spec"]["containers"], *filter(is_sidecar, pod["spec"].get("initContainers", ()))):
        state = states.get(container["name"], EMPTY)
        if "resources" in state:
            sizes = {} if refused else _parsed(_written(container, section))
            _raise_to(sizes, _parsed(_written(state, section)))
            if section == "requests":
                _raise_to(sizes, _parsed(state.get("allocatedResources", EMPTY)))
            held[container["name"]] = sizes
    return held


def _pod_level(pod: Obj, section: str = "requests") -> Amounts:
    sizes = _parsed(_written(pod["spec"], section))
    return {name: size for name, size in sizes.items() if name in _NOMINAL or name.startswith("hugepages-")}


def _parsed(quantities: Obj) -> Amounts:
    return {name: nanos(quantity) for name, quantity in quantities.items()}


def _rounded(sizes: Amounts) -> Amounts:
    return {name: from_nanos(name, size) for name, size in sizes.items() if is_counted(name)}


def _add(total: Amounts, more: Amounts) -> None:
    for name, size in more.items():
        total[name] = total.get(name, 0) + size


def _raise_to(total: Amounts, floor: Amounts) -> None:
    for name, size in floor.items():
        total[name] = max(total.get(name, 0), size)


def qos_class(spec: Obj) -> str:
    """Pod-level resources, where there are any, stand for the containers'."""
    holders = [spec] if spec.get("resources") else [*spec["containers"], *spec.get("initContainers", ())]
    sizes = [
        [nanos(each.get("resources", EMPTY).get(section, EMPTY).get(name, 0)) for section in ("requests", "limits")]
        for each in holders
        for name in ("cpu", "memory")
    ]
    if not any(map(any, sizes)):
        return "BestEffort"
    return "Guaranteed" if all(request == limit != 0 for request, limit in sizes) else "Burstable"
