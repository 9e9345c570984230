"""Nodes and pods by a part of their name, by `label=value`, or by a pod's state."""

import heapq
from typing import Any

from seatrial.kube.objects import labels_of
from seatrial.kube.pods import is_finished, node_of
from seatrial.results.ledger import Ledger, PodColumns
from seatrial.results.pod_states import STATES
from seatrial.results.units import seconds
from seatrial.server.views.cluster import PodRows
from seatrial.server.views.nodes import joining_times

_NODES = 6
_PODS = 14

Matches = dict[str, dict[str, Any] | None]
"""By name, what to say of one that is not in the cluster, or the `row` of a pod that is gone. None for one that is."""


def search(view: PodRows, query: str, whole: Ledger, now: int) -> dict[str, Any]:
    """By name, what is gone is found too, and so is what `whole`, the entire run, has after the time `now`."""
    nodes, pods = view.cluster.store.all("Node"), view.cluster.store.all("Pod")
    text = query.strip().lower()
    state, _, rest = text.partition(" ")
    if "=" in text:
        found_nodes, found_pods = _labelled(view, "Node", query), _labelled(view, "Pod", query)
    else:
        found_nodes, found_pods = _named_nodes(view, text, whole, now), _named_pods(view, text, whole.pods)
    if state in STATES:
        found_pods = found_pods | _in_state(view, state, rest.strip())

    def closest(matches: Matches, count: int) -> list[str]:
        def distance(key: str) -> tuple[bool, bool]:
            return text not in (key.lower(), key.partition("/")[2].lower()), matches[key] is not None

        return heapq.nsmallest(count, matches, distance)

    def of_pod(key: str) -> dict[str, Any]:
        said = found_pods[key]
        if said is None:
            return {"status": view.statuses.of_pod(pods[key]), "node": node_of(pods[key])}
        if (row := said.get("row")) is None:
            return said
        return view.link(row) | {"status": view.status(row), "node": view.pods.node[row]}

    holders = {node_of(pods[key]) for key, gone in found_pods.items() if not (gone or is_finished(pods[key]))}
    return {
        "query": query,
        "state": state if state in STATES else None,
        "nodes": {
            "total": len(found_nodes),
            "items": [
                {"node": name} | (found_nodes[name] or {"status": view.statuses.of_node(nodes[name])})
                for name in closest(found_nodes, _NODES)
            ],
        },
        "pods": {"total": len(found_pods), "items": [{"pod": key} | of_pod(key) for key in closest(found_pods, _PODS)]},
        "on_nodes": sorted((holders - {""}).union(name for name in found_nodes if name in nodes)),
    }


def _labelled(view: PodRows, kind: str, query: str) -> Matches:
    label, _, value = (part.strip() for part in query.partition("="))
    return {
        key: None
        for key, obj in view.cluster.store.all(kind).items()
        if (found := labels_of(obj).get(label)) is not None and value in ("", found)
    }


def _named_nodes(view: PodRows, text: str, whole: Ledger, now: int) -> Matches:
    matches: Matches = dict.fromkeys(view.cluster.store.all("Node"))
    for name, time in joining_times(whole, now).items():
        matches.setdefault(name, {"arrives": seconds(time)})
    for name in joining_times(view.cluster.observer.ledger, -1):
        matches.setdefault(name, {"status": "Deleted"})
    return {name: said for name, said in matches.items() if text in name.lower()}


def _named_pods(view: PodRows, text: str, whole: PodColumns) -> Matches:
    """A name stands for the pod that has it, else for the last that had it, else for the next."""
    present, past = view.cluster.store.all("Pod"), view.pods
    matches: Matches = {key: None for key in present if text in key.lower()}
    for row, key in _named(past, text, 0):
        if key not in present:
            matches[key] = {"row": row}
    for row, key in _named(whole, text, len(past.name)):
        matches.setdefault(key, {"arrives": seconds(whole.created[row])})
    return matches


def _in_state(view: PodRows, state: str, text: str) -> Matches:
    rows = (row for row in view.rows(state) if text in view.key(row).lower())
    return {view.key(row): None if view.present_key(row) else {"row": row} for row in rows}


def _named(columns: PodColumns, text: str, first: int) -> list[tuple[int, str]]:
    keys = map("/".join, zip(columns.namespace[first:], columns.name[first:], strict=True))
    return [(row, key) for row, key in enumerate(keys, first) if text in key.lower()]
