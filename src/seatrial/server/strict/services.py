"""Rules for Services."""

from seatrial.server.strict import metadata
from seatrial.server.strict.formats import DOMAIN, IP
from seatrial.server.strict.places import Faults, FieldValue, distinct

_NODE_PORTS = (30000, 32767)


def of_service(service: FieldValue) -> Faults:
    spec = service["spec"]
    kind, ports, is_headless = spec["type"].value or "ClusterIP", spec["ports"], spec["clusterIP"].value == "None"
    is_exposed = kind in ("NodePort", "LoadBalancer")
    yield from spec["type"].among(["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"])
    yield from metadata.of_labels(spec["selector"])
    if kind == "ExternalName":
        name = spec["externalName"]
        yield from name.required()
        yield from DOMAIN.faults(FieldValue(name.value and name.value.removesuffix("."), name.path))
        for field in ("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"):
            yield from spec[field].refused("is not for type: ExternalName; remove it")
    elif not is_headless:
        yield from ports.required("list a port, or set clusterIP: None")
        yield from IP.faults(spec["clusterIP"]) if spec["clusterIP"] else ()
    elif is_exposed:
        yield spec["clusterIP"].fault(f"cannot be None with type: {kind}")
    for first in list(spec["clusterIPs"])[:1]:
        if first.value != spec["clusterIP"].value:
            yield first.fault("must be the same as clusterIP")
    yield from distinct(spec["ipFamilies"])
    yield from _of_ports(ports, is_exposed=is_exposed)
    if kind != "LoadBalancer":
        for field in ("loadBalancerSourceRanges", "loadBalancerClass", "allocateLoadBalancerNodePorts"):
            yield from spec[field].refused("needs type: LoadBalancer")
    if not (is_exposed or (kind == "ClusterIP" and spec["externalIPs"])):
        yield from spec["externalTrafficPolicy"].refused("needs type: NodePort or LoadBalancer")
    if health := spec["healthCheckNodePort"]:
        yield from health.within(*_NODE_PORTS)
        if (kind, spec["externalTrafficPolicy"].value) != ("LoadBalancer", "Local"):
            yield health.fault("needs type: LoadBalancer and externalTrafficPolicy: Local")
    if spec["sessionAffinity"].value == "ClientIP":
        yield from spec["sessionAffinityConfig.clientIP.timeoutSeconds"].within(1, 86400)


def _of_ports(ports: FieldValue, *, is_exposed: bool) -> Faults:
    for port in ports:
        if len(ports.value) > 1:
            yield from port["name"].required("each of several ports needs one")
        if node_port := port["nodePort"]:
            yield from node_port.within(*_NODE_PORTS)
            if not is_exposed:
                yield node_port.fault("needs type: NodePort or LoadBalancer")
    yield from distinct(port["name"] for port in ports)
    yield from distinct(ports, lambda port: _with_protocol(port, "port"))
    yield from distinct(ports, lambda port: _with_protocol(port, "nodePort"))


def _with_protocol(port: FieldValue, field: str) -> object:
    return (port[field].value, port["protocol"].value or "TCP") if port[field] else None
