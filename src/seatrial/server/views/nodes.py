"""All nodes in columns, for the tiles, and one node in detail."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from string import digits
from typing import Any

import numpy as np

from seatrial.kube.objects import EMPTY, ZONE, Obj, annotations_of, labels_of
from seatrial.kube.taints import taints_of
from seatrial.results.curves import resource_rank
from seatrial.results.ledger import Ledger
from seatrial.results.short_names import short_forms
from seatrial.scheduler.arrays import Rows
from seatrial.scheduler.cache.nodes import NodeArrays
from seatrial.server.views.cluster import Statuses

UNGROUPED = "none"
_UNLABELLED = "Without the label"
_TITLES = {_UNLABELLED: [_UNLABELLED, "No label"]}
_MOST_GROUPS = 48
_MOST_LABELS = 200
_MOST_RESOURCES = 8
_MOST_PODS = 300
_MOST_NAMED = 600
"""More tiles than these are too small for a name on any screen."""
_short_forms = lru_cache(maxsize=2)(short_forms)


def overview(statuses: Statuses, group: str | None) -> dict[str, Any]:
    """Nodes come group by group. Without `group`, that is by zone if any node has one."""
    cluster = statuses.cluster
    cache, objects = cluster.scheduler.cache, cluster.store.all("Node")
    label_counts = Counter(key for node in objects.values() for key in labels_of(node))
    label = ZONE if group is None else group
    if label not in label_counts:
        label = UNGROUPED
    groups = _groups(objects.items(), label)
    names = [name for _, members in groups for name in members]
    rows = np.array([cache.nodes.rows[name] for name in names], np.int64)
    amounts = {name: _amounts(cache.nodes, name, rows) for name in _resources(cache.nodes, rows)}
    placed = cache.assigned_pods.count
    return {
        "group": label,
        "labels": sorted({key for key, _ in label_counts.most_common(_MOST_LABELS)} | ({label} - {UNGROUPED})),
        "groups": [{"name": name, "size": len(members)} for name, members in groups],
        "short": {
            "groups": [_TITLES.get(each[0], each) for each in _short_forms(tuple(name for name, _ in groups))],
            "nodes": _short_forms(tuple(names)) if len(names) <= _MOST_NAMED else [],
        },
        "nodes": {
            "name": names,
            "status": [statuses.of_node(objects[name]) for name in names],
            "pods": [len(cache.assigned_pods.on_row.get(row, ())) for row in rows.tolist()],
        },
        "resources": amounts,
        "totals": [{"name": name} | {key: sum(each[key]) for key in each} for name, each in amounts.items()],
        "pods": {"placed": placed, "pending": len(cluster.scheduler.pods) - placed},
    }


def node_detail(statuses: Statuses, name: str) -> dict[str, Any] | None:
    node, cache = statuses.cluster.store.get("Node", name), statuses.cluster.scheduler.cache
    if node is None:
        return None
    row = cache.nodes.rows[name]
    rows = np.array([row])
    pods = sorted(cache.assigned_pods.on_row.get(row, EMPTY).values(), key=lambda pod: -pod.requests.get("cpu", 0))
    return {
        "name": name,
        "status": statuses.of_node(node),
        "labels": labels_of(node),
        "annotations": shortened(annotations_of(node)),
        "taints": [f"{key}{value and '='}{value}:{effect}" for key, value, effect in taints_of(node)],
        "resources": [
            {"name": resource} | {key: column[0] for key, column in _amounts(cache.nodes, resource, rows).items()}
            for resource in _resources(cache.nodes, rows)
        ],
        "pods": {
            "total": len(pods),
            "items": [
                {"pod": pod.key, "status": statuses.of_pod(pod.obj), "requests": pod.requests}
                for pod in pods[:_MOST_PODS]
            ],
        },
    }


def joining_times(ledger: Ledger, after: int) -> dict[str, int]:
    """The first time after that one at which each node joins or changes size."""
    log = ledger.allocatable
    entries = zip(reversed(log.time), reversed(log.node), reversed(log.sign), strict=True)
    return {ledger.node_names[node]: time for time, node, sign in entries if time > after and sign > 0}


def shortened(annotations: dict[str, str], length: int = 200) -> dict[str, str]:
    return {key: text if len(text) <= length else f"{text[:length]}…" for key, text in annotations.items()}


def _resources(nodes: NodeArrays, rows: Rows) -> list[str]:
    """Those that are in use, and devices even when idle."""
    offered = [name for name, amounts in nodes.allocatable.items() if amounts[rows].any()]
    used = [name for name in offered if "/" in name or (nodes.allocatable[name][rows] != nodes.free[name][rows]).any()]
    return sorted({"cpu", "memory", "pods", *used}, key=resource_rank)[:_MOST_RESOURCES]


def _amounts(nodes: NodeArrays, resource: str, rows: Rows) -> dict[str, list[int]]:
    allocatable = nodes.allocatable[resource][rows]
    return {"requested": (allocatable - nodes.free[resource][rows]).tolist(), "allocatable": allocatable.tolist()}


def _groups(nodes: Iterable[tuple[str, Obj]], label: str) -> list[tuple[str, list[str]]]:
    by_value: defaultdict[str | None, list[str]] = defaultdict(list)
    for name, node in nodes:
        by_value[None if label == UNGROUPED else labels_of(node).get(label)].append(name)
    unlabelled = by_value.pop(None, [])
    values = sorted((value or "" for value in by_value), key=lambda value: (-len(by_value[value]), _natural(value)))
    groups = [(value or "(empty)", by_value[value]) for value in sorted(values[:_MOST_GROUPS], key=_natural)]
    if rest := values[_MOST_GROUPS:]:
        groups.append((f"{len(rest):,} other values", [name for value in rest for name in by_value[value]]))
    if unlabelled:
        groups.append(("All nodes" if label == UNGROUPED else _UNLABELLED, unlabelled))
    return [(title, sorted(members, key=_natural)) for title, members in groups]


def _natural(name: str) -> tuple[str, int, str]:
    return name.rstrip(digits), len(name), name
