"""Label selectors and node selectors, parsed into hashable values.

It follows k8s.io/apimachinery/pkg/labels/selector.go.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from seatrial.kube.objects import EMPTY, Obj

_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def accepts(self, value: str | None) -> bool:
        """Whether a label's value, or None for its absence, meets the requirement."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        if value is None or len(self.values) != 1 or not all(map(is_int64, (value, *self.values))):
            return False
        return int(value) > int(self.values[0]) if self.operator == "Gt" else int(value) < int(self.values[0])


def is_int64(text: str) -> bool:
    return _INTEGER.fullmatch(text) is not None and -(2**63) <= int(text) < 2**63


Selector = tuple[Requirement, ...]
"""Every requirement must hold, so the empty selector matches everything."""

NOTHING: Selector = (Requirement("", "In"),)


def matches(selector: Selector, labels: Mapping[str, str]) -> bool:
    return all(requirement.accepts(labels.get(requirement.key)) for requirement in selector)


def equality_selector(labels: Mapping[str, str]) -> Selector:
    return tuple(Requirement(key, "In", (value,)) for key, value in sorted(labels.items()))


def label_selector(selector: Obj | None) -> Selector:
    """A `LabelSelector`. An absent one matches nothing, an empty one everything."""
    if selector is None:
        return NOTHING
    return equality_selector(selector.get("matchLabels", EMPTY)) + _requirements(selector.get("matchExpressions", []))


class NodeTerm(NamedTuple):
    """A `NodeSelectorTerm`: requirements on a node's labels, and on its name."""

    labels: Selector
    fields: Selector = ()

    def accepts(self, node: Obj) -> bool:
        meta = node["metadata"]
        return matches(self.labels, meta.get("labels", EMPTY)) and matches(self.fields, {"metadata.name": meta["name"]})


def node_term(term: Obj) -> NodeTerm:
    """A term with no requirement matches no node."""
    labels, fields = _requirements(term.get("matchExpressions", [])), _requirements(term.get("matchFields", []))
    return NodeTerm(labels, fields) if labels or fields else NodeTerm(NOTHING)


def node_terms(selector: Obj) -> tuple[NodeTerm, ...]:
    """The terms of a `NodeSelector`, any one of which must hold."""
    return tuple(node_term(term) for term in selector.get("nodeSelectorTerms", ()))


def _requirements(expressions: list[Obj]) -> Selector:
    return tuple(Requirement(each["key"], each["operator"], tuple(each.get("values", ()))) for each in expressions)
