"""Why nodes refuse a pod, and when two runs refuse it for the same reasons."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from seatrial.analysis.decisions import Entry
from seatrial.base.warnings import counted
from seatrial.kube.objects import EMPTY, Obj, labels_of
from seatrial.kube.pods import is_finished, node_of
from seatrial.kube.resources import allocatable_of
from seatrial.kube.selectors import label_selector, matches, node_terms
from seatrial.kube.taints import taints_of, untolerated
from seatrial.kube.validation import REQUIRED
from seatrial.kube.volumes import CLAIM, VOLUME, class_of, is_available, is_bound, mounted_claims
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.sim.ports import ClusterStore

_NUMBER = re.compile(r"\b(?:0x[0-9a-f]+|\d+(?:\.\d+)?)\b")
_TAINT = re.compile(r"\{.*\}")
_TOTALS = re.compile(r"0/\d+ nodes are available: (.*?)\.(?: |$)")
_INSUFFICIENT = "Insufficient "
_TOO_MANY_PODS = "Too many pods"
_TOO_SMALL = "too small even when empty"
_UNSUITED = "it would not suit the pod anyway"
_SUPPLIES = {"available persistent volumes": VOLUME, "enough free storage": "CSIStorageCapacity"}
_FIRST_FILTERS = ("NodeUnschedulable", "TaintToleration")
"""They hide whatever else is wrong with a node."""


class Cause(NamedTuple):
    plugin: str
    text: str
    remark: str = ""
    """Tells apart causes for which the scheduler has the same words."""
    taint: str = ""

    def exact(self) -> "Cause":
        return self._replace(text=without_numbers(self.text))

    def sort(self, node: str = "") -> "Cause":
        """One taint is as good as another, and so is a reason that names its own node."""
        text = re.sub(rf"\b{re.escape(node)}\b", "", self.text) if node and node in self.text else self.text
        return self._replace(text=without_numbers(_TAINT.sub("{}", text)), taint="")

    def __str__(self) -> str:
        notes = "; ".join(filter(None, (self.plugin, self.taint, self.remark)))
        return f"{self.text} ({notes})" if notes else self.text


@dataclass
class Refusals:
    by_node: dict[str, list[Cause]] = field(default_factory=dict)
    overall: list[Cause] = field(default_factory=list)
    """Those that are not known node by node."""
    has_affinity_peers: bool = False
    """Its required pod affinity refuses some node although pods that it wants are running."""
    supplies: frozenset[str] = frozenset()
    """The kinds of storage that there is of its claims' classes, where some node has none that will do."""

    def sorts(self) -> set[Cause]:
        by_node = {cause.sort(node) for node, causes in self.by_node.items() for cause in causes}
        return by_node | {cause.sort() for cause in self.overall}

    def are_repeated_by(self, other: "Refusals") -> bool:
        """Every sort of reason is still there, and no node has a reason that it did not have."""
        for node, causes in other.by_node.items():
            before = {cause.exact() for cause in self.by_node.get(node, ())}
            if not before.issuperset(cause.exact() for cause in causes):
                return False
        same_peers = self.has_affinity_peers == other.has_affinity_peers
        return same_peers and self.supplies == other.supplies and self.sorts() == other.sorts()

    def example_nodes(self, pods_on: Counter[str]) -> set[str]:
        """A node for each sort of reason, with as few pods as possible."""
        wanted, chosen = self.sorts(), set()
        for node in sorted(self.by_node, key=lambda node: (-len(self.by_node[node]), pods_on[node])):
            if shown := wanted.intersection(cause.sort(node) for cause in self.by_node[node]):
                wanted -= shown
                chosen.add(node)
        return chosen

    def described(self) -> list[str]:
        nodes: dict[Cause, list[str]] = {}
        for node, causes in self.by_node.items():
            for cause in causes:
                nodes.setdefault(cause, []).append(node)
        told = [
            f"{names[0] if len(names) == 1 else counted(len(names), 'node')}: {cause}" for cause, names in nodes.items()
        ]
        texts = {cause.text for cause in nodes}
        return told + [str(cause) for cause in self.overall if cause.text not in texts]

    def gist(self) -> object:
        plugins = [[(cause.plugin, cause.remark) for cause in causes] for causes in self.by_node.values()]
        return sorted(map(sorted, plugins)), len(self.overall), self.has_affinity_peers, self.supplies


def refusals_of(filters: dict[str, Entry], pod: PodInfo, cluster: ClusterStore) -> Refusals:
    by_node = {}
    for name, refusal in filters.items():
        causes = [_cause(refusal["plugin"], text, cluster.all("Node")[name], pod) for text in refusal["reasons"]]
        # Whatever else such a node lacks is beside the point; and it takes a hundred pods to show too many.
        decisive = [cause for cause in causes if cause.remark == _TOO_SMALL]
        by_node[name] = decisive or [cause for cause in causes if cause.text != _TOO_MANY_PODS] or causes
    texts = " ".join({cause.text for causes in by_node.values() for cause in causes})
    has_peers = "pod affinity rules" in texts and bool(nodes_of_affinity_peers(pod, cluster))
    supplies = frozenset(kind for words, kind in _SUPPLIES.items() if words in texts and _has_any(kind, pod, cluster))
    return Refusals(by_node, has_affinity_peers=has_peers, supplies=supplies)


def as_logged(message: str, built_in: Refusals, filters: dict[str, Entry]) -> Refusals:
    """An external scheduler gives only totals. The built-in one says which node is which, where the two agree."""
    totals = _TOTALS.match(message)
    texts = [re.sub(r"^\d+ ", "", part) for part in re.split(r", (?=\d+ )", totals[1])] if totals else [message]
    agreed = {node: causes for node, causes in built_in.by_node.items() if set(filters[node]["reasons"]) <= set(texts)}
    explained = {text for node in agreed for text in filters[node]["reasons"]}
    return replace(built_in, by_node=agreed, overall=[Cause("", text) for text in texts if text not in explained])


def nodes_of_affinity_peers(pod: PodInfo, cluster: ClusterStore) -> list[str]:
    """The nodes of the pods that its required pod affinity selects."""
    terms = pod.obj["spec"].get("affinity", EMPTY).get("podAffinity", EMPTY).get(REQUIRED, ())
    own = pod.obj["metadata"]["namespace"]
    wanted = [
        (
            label_selector(term.get("labelSelector")),
            None if "namespaceSelector" in term else term.get("namespaces") or [own],
        )
        for term in terms
    ]
    return [
        node_of(other)
        for other in (cluster.all("Pod").values() if wanted else ())
        if node_of(other) and not is_finished(other)
        for selector, namespaces in wanted
        if matches(selector, labels_of(other)) and (namespaces is None or other["metadata"]["namespace"] in namespaces)
    ]


def without_numbers(text: str) -> str:
    return _NUMBER.sub("#", text)


def _cause(plugin: str, text: str, node: Obj, pod: PodInfo) -> Cause:
    if text.startswith(_INSUFFICIENT):
        resource = text.removeprefix(_INSUFFICIENT)
        return Cause(plugin, text, _TOO_SMALL * (pod.requests.get(resource, 0) > allocatable_of(node).get(resource, 0)))
    if plugin not in _FIRST_FILTERS:
        return Cause(plugin, text)
    taints = untolerated(taints_of(node), pod.signature.tolerations, "NoSchedule", "NoExecute")
    taint = f"{taints[0].key}={taints[0].value}".rstrip("=") if taints and plugin == "TaintToleration" else ""
    return Cause(plugin, text, "" if _suits(node, pod) else _UNSUITED, taint)


def _has_any(kind: str, pod: PodInfo, cluster: ClusterStore) -> bool:
    claims = (cluster.get(CLAIM, key) for key, _ in mounted_claims(pod.obj))
    classes = {class_of(claim) for claim in claims if claim and not is_bound(claim)}
    if kind == VOLUME:
        return any(class_of(each) in classes and is_available(each) for each in cluster.all(kind).values())
    return any(each["storageClassName"] in classes for each in cluster.all(kind).values())


def _suits(node: Obj, pod: PodInfo) -> bool:
    spec, offered = pod.obj["spec"], allocatable_of(node)
    required = spec.get("affinity", EMPTY).get("nodeAffinity", EMPTY).get(REQUIRED)
    return (
        spec.get("nodeSelector", EMPTY).items() <= labels_of(node).items()
        and (required is None or any(term.accepts(node) for term in node_terms(required)))
        and all(size <= offered.get(resource, 0) for resource, size in pod.requests.items())
    )
