"""A decision of the built-in scheduler, as an entry of `explain -o json`."""

from typing import Any

import numpy as np

from seatrial.scheduler.nodes import Nodes
from seatrial.scheduler.pod_info import NOWHERE
from seatrial.scheduler.profile import Decision

Entry = dict[str, Any]


def describe(decision: Decision, nodes: Nodes) -> Entry:
    """Must be called before the cluster changes again."""
    names = nodes.names
    feasible = [names[row] for row in decision.feasible.tolist()]
    filters = _filters(decision, nodes)
    return {
        "node": None if decision.row == NOWHERE else names[decision.row],
        "feasible": sorted(feasible),
        "best": sorted(names[row] for row in decision.best.tolist()),
        "filters": filters,
        "scores": _scores(decision, feasible),
        "message": decision.message or None,
        **preemption_of(decision),
        "nodes": len(nodes.order),
        "unchecked": len(nodes.order) - len(feasible) - len(filters) if decision.filtering else 0,
    }


def preemption_of(decision: Decision) -> Entry:
    victims = sorted(victim.key for victim in decision.remedy.victims)
    return {"nominated": decision.remedy.node or None, "victims": victims}


def _filters(decision: Decision, nodes: Nodes) -> dict[str, Entry]:
    if decision.filtering is None:
        return {}
    shown = nodes.present
    if len(decision.feasible) and decision.filtering.named is None:
        shown = np.zeros(nodes.size, np.bool_)
        shown[decision.looked_at] = True
    filters: dict[str, Entry] = {}
    for plugin, reason, refused in decision.filtering.refusals:
        for row in (refused & shown).nonzero()[0].tolist():
            filters.setdefault(nodes.names[row], {"plugin": plugin, "reasons": []})["reasons"].append(reason.text)
    return dict(sorted(filters.items()))


def _scores(decision: Decision, feasible: list[str]) -> dict[str, dict[str, int]]:
    plugins = [name for name, _, _ in decision.scores]
    columns = [np.broadcast_to(weight * scores, len(feasible)).tolist() for _, weight, scores in decision.scores]
    by_node = zip(feasible, zip(*columns, strict=True), strict=False)
    return {node: dict(zip(plugins, scores, strict=True)) for node, scores in sorted(by_node)}
