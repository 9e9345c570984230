"""Topology spread constraints, parsed, and the domains that each counts pods in."""

import numpy as np
from msgspec import Struct

from seatrial.kube.objects import Obj
from seatrial.kube.selectors import NOTHING, Selector, equality_selector, label_selector, matches
from seatrial.kube.taints import Toleration
from seatrial.scheduler.arrays import Mask, Rows
from seatrial.scheduler.cache.columns import ABSENT, BLANK
from seatrial.scheduler.cache.nodes import NodeArrays
from seatrial.scheduler.cache.queries import MatchingSelector
from seatrial.scheduler.cache.signature import NodeRule, PodSignature
from seatrial.scheduler.plugins.node_affinity import breaking
from seatrial.scheduler.plugins.taint_toleration import untolerated_nodes


class Domains(Struct, frozen=True, cache_hash=True):
    """A topology key, and which nodes' pods count."""

    key: str
    required_keys: tuple[str, ...]
    """Empty for the system defaults, which put nodes without the key into the domain of the empty value."""
    node_rule: NodeRule | None
    tolerations: tuple[Toleration, ...] | None


class Constraint(Struct, frozen=True):
    domains: Domains
    max_skew: int
    min_domains: int
    counted: MatchingSelector
    selected: MatchingSelector
    """Upstream adjusts counts by this wider rule when it tries a node with pods added or removed."""
    selects_self: bool


def parse_constraints(
    entries: list[Obj], signature: PodSignature, default_selector: Selector | None, *, need_all_keys: bool
) -> list[Constraint]:
    required_keys = tuple(entry["topologyKey"] for entry in entries) if need_all_keys else ()
    namespaces = frozenset((signature.namespace,))
    constraints = []
    for entry in entries:
        selector = _own_selector(entry, signature) if default_selector is None else default_selector
        domains = Domains(
            entry["topologyKey"],
            required_keys,
            None if entry.get("nodeAffinityPolicy") == "Ignore" else signature.node_rule,
            signature.tolerations if entry.get("nodeTaintsPolicy") == "Honor" else None,
        )
        counted = MatchingSelector(selector or NOTHING, namespaces, with_terminating=False)
        selected = MatchingSelector(selector, namespaces)
        min_domains = entry.get("minDomains", 1)
        constraints.append(
            Constraint(domains, entry["maxSkew"], min_domains, counted, selected, matches(selector, signature.labels))
        )
    return constraints


def counted_codes(nodes: NodeArrays, domains: Domains, rows: Rows) -> Rows:
    """Each node's domain, or ABSENT if its pods do not count."""
    codes = np.maximum(nodes.label(domains.key).codes.take(rows), BLANK)
    codes[missing_any(nodes, domains.required_keys, rows)] = ABSENT
    if domains.node_rule is not None:
        codes[breaking(nodes, domains.node_rule, rows)] = ABSENT
    if domains.tolerations is not None:
        codes[untolerated_nodes(nodes, domains.tolerations, rows)] = ABSENT
    return codes


def missing_any(nodes: NodeArrays, keys: tuple[str, ...], rows: Rows) -> Mask:
    missing = np.zeros(len(rows), np.bool_)
    for key in keys:
        missing |= nodes.label(key).codes.take(rows) == ABSENT
    return missing


def _own_selector(entry: Obj, signature: PodSignature) -> Selector:
    same = {key: signature.labels[key] for key in entry.get("matchLabelKeys", ()) if key in signature.labels}
    return label_selector(entry.get("labelSelector")) + equality_selector(same)
