"""Defaults and rules for the resources and ports of containers, and for pod-level resources.

It follows pkg/apis/core/v1/defaults.go.
"""

from functools import lru_cache

from seatrial.base.errors import InputError
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.quantity import NANO, Quantity, nanos
from seatrial.kube.resources import NATIVE, container_peak, is_extended
from seatrial.kube.validation import check_choice, check_range

_MILLI = NANO // 1000


def admit_container(container: Obj, host_network: bool) -> Obj:
    """The container itself, unless it needs a change."""
    try:
        resources = container.get("resources")
        if resources and (settled := _settled(resources)) is not resources:
            container = {**container, "resources": settled}
        if "ports" in container:
            container = {**container, "ports": [_port(*each, host_network) for each in enumerate(container["ports"])]}
    except InputError as error:
        raise InputError(f"container {container.get('name')}: {error}").at(error.field) from None
    return container


def pod_level_resources(spec: Obj) -> Obj:
    """`spec.resources`, with what it lacks taken from the containers, or else from its own limits."""
    requests, limits = (_stored(spec["resources"], section) for section in ("requests", "limits"))
    if not requests and not limits:
        return {**spec["resources"]}
    for name in (*requests, *limits):
        if name not in ("cpu", "memory") and not name.startswith("hugepages-"):
            text = f"spec.resources takes only cpu, memory and hugepages; move {name} to a container"
            raise InputError(text).at(f"resources.{'requests' if name in requests else 'limits'}[{name!r}]")
    for name, size in container_peak(spec, "limits").items():
        if name.startswith("hugepages-") and name not in requests:
            limits = {name: _written(size), **limits}
    needed = container_peak(spec, "requests")
    if limits:
        requests = limits | {name: _written(needed[name]) for name in ("cpu", "memory") if name in needed} | requests
    _check_within(requests, limits)
    for name, quantity in requests.items():
        if nanos(quantity) < needed.get(name, 0):
            text = f"spec.resources requests {quantity} of {name}, less than the containers do; raise it"
            raise InputError(text).at(f"resources.requests[{name!r}]")
    return {**spec["resources"], "requests": requests} | ({"limits": limits} if limits else EMPTY)


def _settled(resources: Obj) -> Obj:
    written = resources.get("requests", EMPTY)
    requests = _stored(resources, "requests")
    if not resources.get("limits"):
        return resources if requests is written else {**resources, "requests": requests}
    limits = _stored(resources, "limits")
    _check_within(requests, limits)
    if requests is written and limits is resources["limits"] and limits.keys() <= requests.keys():
        return resources
    return {**resources, "limits": limits, "requests": limits | requests}


def _check_within(requests: Obj, limits: Obj) -> None:
    for name, limit in limits.items():
        request = requests.get(name, limit)
        if request == limit:
            continue
        if nanos(request) > nanos(limit):
            text = f"the {name} request {request} is above its limit {limit}; lower it or raise the limit"
            raise InputError(text).at(f"resources.limits[{name!r}]")
        if name not in NATIVE and nanos(request) != nanos(limit) and "kubernetes.io/" not in name:
            text = f"{name} cannot be overcommitted; make its request {request} and limit {limit} equal"
            raise InputError(text).at(f"resources.limits[{name!r}]")


def _stored(resources: Obj, section: str) -> Obj:
    """The API server rounds each quantity up to thousandths, before anything is added up."""
    stored: Obj = resources.get(section, EMPTY)
    for name, quantity in resources.get(section, EMPTY).items():
        try:
            if rounded := _rounded(name, quantity):
                stored = {**stored, name: rounded}
        except InputError as error:
            raise error.at(f"resources.{section}[{name!r}]") from None
    return stored


@lru_cache(maxsize=1 << 14)
def _rounded(name: str, quantity: Quantity) -> str | None:
    """Check one request or limit. None if it needs no rounding."""
    size = nanos(quantity)
    if name not in NATIVE and "/" not in name and not name.startswith("hugepages-"):
        known = ", ".join(NATIVE)
        raise InputError(f"{name!r} is not a resource; use {known}, or a name with a domain, like nvidia.com/gpu")
    if size < 0:
        raise InputError(f"{name} is {quantity}; use 0 or more")
    if size % NANO and is_extended(name):
        raise InputError(f"{name} is {quantity}, but an extended resource comes in whole units; count smaller ones")
    return _written(size) if size % _MILLI else None


def _written(size: int) -> str:
    return f"{-(-size // _MILLI)}m" if size % NANO else str(size // NANO)


def _port(index: int, port: Obj, host_network: bool) -> Obj:
    port = {**port, "protocol": port.get("protocol") or "TCP"}
    check_choice("a port's protocol", port["protocol"], ("TCP", "UDP", "SCTP"))
    if host_network:
        check_range("containerPort", port.get("containerPort"), 1, 65535, f"ports[{index}].containerPort")
        if port.get("hostPort") not in (None, 0, port["containerPort"]):
            text = f"with hostNetwork, hostPort {port['hostPort']} must equal containerPort; remove it"
            raise InputError(text).at(f"ports[{index}].hostPort")
        port["hostPort"] = port["containerPort"]
    elif port.get("hostPort"):
        check_range("hostPort", port["hostPort"], 1, 65535)
    return port
