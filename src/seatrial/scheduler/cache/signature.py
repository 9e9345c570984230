"""A pod's signature is all that plugins read of it but its name and requests. Pods of one template share one."""

from collections.abc import Hashable, Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from seatrial.kube.objects import EMPTY, Obj, controller_of, is_terminating, labels_of
from seatrial.kube.pods import claims_of, is_sidecar, scheduler_of
from seatrial.kube.selectors import NodeTerm, Selector, equality_selector, label_selector, node_term, node_terms
from seatrial.kube.taints import toleration
from seatrial.kube.validation import PREFERRED, REQUIRED

ANY_ADDRESS = "0.0.0.0"
OWN_FIELDS = 3
_LOCAL_VOLUMES = frozenset(("projected", "secret", "configMap", "emptyDir", "hostPath", "downwardAPI"))


class NodeRule(Struct, frozen=True, cache_hash=True):
    """A node must match the selector and, unless there are no terms at all (None), one of the terms."""

    selector: Selector
    terms: tuple[NodeTerm, ...] | None


class NodePreferences(Struct, frozen=True, cache_hash=True):
    weighted: tuple[tuple[int, NodeTerm], ...]


class PodTerm(Struct, frozen=True, cache_hash=True):
    """One term of pod affinity or anti-affinity."""

    attracts: bool
    weight: int | None
    """None for a required term."""
    selector: Selector
    namespaces: frozenset[str]
    namespace_selector: Selector | None
    topology_key: str
    repeat: int = 0
    """How many equal terms the pod has before this one. Each scores, and a pod is counted once per term."""


class HostPort(Struct, frozen=True):
    protocol: str
    port: int
    address: str | None
    """None stands for every use of the port, whatever its address."""


class PodSignature:
    def __init__(self, pod: Obj, identity: bytes, number: int) -> None:
        self._identify(pod, identity, number)
        spec = pod["spec"]
        affinity = spec.get("affinity", EMPTY)
        self.namespace: str = pod["metadata"]["namespace"]
        self.scheduler = scheduler_of(pod)
        self.priority: int = spec.get("priority", 0)
        self.may_preempt: bool = spec.get("preemptionPolicy") != "Never"
        self.gates: list[str] = [gate["name"] for gate in spec.get("schedulingGates", ())]
        self.tolerations = tuple(map(toleration, spec.get("tolerations", ())))
        self.node_rule = node_rule(affinity.get("nodeAffinity", EMPTY), spec.get("nodeSelector", EMPTY))
        self.node_preferences = node_preferences(affinity.get("nodeAffinity", EMPTY))
        self.pod_terms = tuple(_told_apart(_pod_terms(affinity, self.namespace)))
        self.spread_constraints: list[Obj] = spec.get("topologySpreadConstraints", [])
        self.images: list[str] = [each.get("image", "") for each in _containers(spec)]
        self.ports = tuple(_host_ports(spec))
        self.volumes = _attached_volumes(spec)
        self.claims = claims_of(pod)

    def _identify(self, pod: Obj, identity: bytes, number: int) -> None:
        self.identity = identity
        self.number = number
        self.labels = labels_of(pod)
        self.controller = controller_of(pod)
        self.terminating = is_terminating(pod)
        self.memo: dict[Hashable, object] = {}
        """Where plugins keep what they derive from the signature."""
        self._features: frozenset[Hashable] | None = None

    def for_sibling(self, pod: Obj, identity: bytes, number: int) -> "PodSignature":
        """For a pod that differs only in the first `OWN_FIELDS` of `signature_fields`, as those of a run of Jobs do."""
        sibling = PodSignature.__new__(PodSignature)
        sibling.__dict__ = self.__dict__.copy()
        sibling._identify(pod, identity, number)
        return sibling

    @property
    def features(self) -> frozenset[Hashable]:
        """What pods can be looked up by: label pairs, affinity terms, host ports and claims."""
        if self._features is None:
            ports = (*self.ports, *(HostPort(each.protocol, each.port, None) for each in self.ports))
            claims = (("claim", self.namespace, claim) for claim in self.claims)
            self._features = frozenset((*self.labels.items(), *self.pod_terms, *ports, *claims))
        return self._features


def signature_fields(pod: Obj) -> list[object]:
    """Every field that `PodSignature` reads, so that pods with equal fields can share one."""
    meta, spec = pod["metadata"], pod["spec"]
    fields = [
        meta.get("labels"),
        meta.get("ownerReferences"),
        "deletionTimestamp" in meta,
        meta["namespace"],
        spec.get("schedulerName"),
        spec.get("priority"),
        spec.get("preemptionPolicy"),
        spec.get("schedulingGates"),
        spec.get("tolerations"),
        spec.get("nodeSelector"),
        spec.get("affinity"),
        spec.get("topologySpreadConstraints"),
        len(spec["containers"]),
    ]
    for container in _containers(spec):
        fields += (container.get("image"), container.get("ports"), container.get("restartPolicy"))
    if "volumes" in spec:
        fields += (_attached_volumes(spec), claims_of(pod))
    return fields


def node_rule(node_affinity: Obj, node_selector: dict[str, str]) -> NodeRule | None:
    if not node_selector and REQUIRED not in node_affinity:
        return None
    terms = node_terms(node_affinity[REQUIRED]) if REQUIRED in node_affinity else None
    return NodeRule(equality_selector(node_selector), terms)


def node_preferences(node_affinity: Obj) -> NodePreferences | None:
    terms = node_affinity.get(PREFERRED)
    if not terms:
        return None
    return NodePreferences(tuple((each.get("weight", 0), node_term(each.get("preference", EMPTY))) for each in terms))


def _containers(spec: Obj) -> list[Obj]:
    containers: list[Obj] = spec["containers"]
    return [*containers, *spec["initContainers"]] if "initContainers" in spec else containers


def _attached_volumes(spec: Obj) -> list[Obj]:
    return [volume for volume in spec.get("volumes", ()) if _LOCAL_VOLUMES.isdisjoint(volume)]


def _host_ports(spec: Obj) -> Iterator[HostPort]:
    for container in (*filter(is_sidecar, spec.get("initContainers", ())), *spec["containers"]):
        for port in container.get("ports", ()):
            if port.get("hostPort", 0) > 0:
                yield HostPort(port.get("protocol") or "TCP", port["hostPort"], port.get("hostIP") or ANY_ADDRESS)


def _pod_terms(affinity: Obj, namespace: str) -> Iterator[PodTerm]:
    for attracts, section in ((True, "podAffinity"), (False, "podAntiAffinity")):
        terms = affinity.get(section, EMPTY)
        for term in terms.get(REQUIRED, ()):
            yield _pod_term(term, namespace, attracts, None)
        for weighted in terms.get(PREFERRED, ()):
            yield _pod_term(weighted["podAffinityTerm"], namespace, attracts, weighted.get("weight", 0))


def _told_apart(terms: Iterable[PodTerm]) -> Iterator[PodTerm]:
    seen: dict[PodTerm, int] = {}
    for term in terms:
        repeat = seen[term] = seen.get(term, -1) + 1
        yield replace(term, repeat=repeat) if repeat else term


def _pod_term(term: Obj, own_namespace: str, attracts: bool, weight: int | None) -> PodTerm:
    namespace_selector = label_selector(term["namespaceSelector"]) if "namespaceSelector" in term else None
    namespaces = term.get("namespaces") or ([own_namespace] if namespace_selector is None else [])
    selector = label_selector(term.get("labelSelector"))
    return PodTerm(attracts, weight, selector, frozenset(namespaces), namespace_selector, term["topologyKey"])
