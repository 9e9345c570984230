"""Nodes and pods by a part of their name, or by `label=value`."""

import heapq
from typing import Any

from seatrial.kube.objects import labels_of
from seatrial.kube.pods import is_finished, node_of
from seatrial.results.ledger_columns import PodColumns
from seatrial.results.units import seconds
from seatrial.server.views.statuses import node_status, pod_status
from seatrial.site import Site

_NODES = 6
_PODS = 14


def search(site: Site, query: str, whole: PodColumns) -> dict[str, Any]:
    """By name, pods that are gone are found too, and so are those in `whole`, the entire run, that are to come."""
    nodes, pods = site.cluster.all("Node"), site.cluster.all("Pod")
    past = site.observer.ledger.pods
    text = query.strip().lower()
    elsewhen: dict[str, dict[str, Any]] = {}
    if "=" in text:
        label, _, value = (part.strip() for part in query.partition("="))
        node_names, keys = (
            [
                key
                for key, obj in each.items()
                if (found := labels_of(obj).get(label)) is not None and value in ("", found)
            ]
            for each in (nodes, pods)
        )
    else:
        node_names, keys = ([key for key in each if text in key.lower()] for each in (nodes, pods))
        for row, key in _named(whole, text, len(past.name)):
            if key not in pods:
                elsewhen.setdefault(key, {"arrives": seconds(whole.created[row])})
        for row, key in _named(past, text, 0):
            if key not in pods:
                elsewhen[key] = {"status": past.outcome[row], "node": past.node[row]}

    def closeness(key: str) -> tuple[bool, bool]:
        return text not in (key.lower(), key.partition("/")[2].lower()), key in elsewhen

    def described(key: str) -> dict[str, Any]:
        return {"pod": key} | (elsewhen.get(key) or {"status": pod_status(pods[key]), "node": node_of(pods[key])})

    holders = {node_of(pod) for key in keys if not is_finished(pod := pods[key])}
    return {
        "query": query,
        "nodes": {
            "total": len(node_names),
            "items": [
                {"node": name, "status": node_status(nodes[name])}
                for name in heapq.nsmallest(_NODES, node_names, closeness)
            ],
        },
        "pods": {
            "total": len(keys) + len(elsewhen),
            "items": [described(key) for key in heapq.nsmallest(_PODS, [*keys, *elsewhen], closeness)],
        },
        "on_nodes": sorted((holders - {""}).union(node_names)),
    }


def _named(columns: PodColumns, text: str, first: int) -> list[tuple[int, str]]:
    keys = map("/".join, zip(columns.namespace[first:], columns.name[first:], strict=True))
    return [(row, key) for row, key in enumerate(keys, first) if text in key.lower()]
