"""All nodes in columns, for the tiles, and one node in detail."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from string import digits
from typing import Any

import numpy as np

from seatrial.kube.objects import EMPTY, ZONE, Obj, annotations_of, labels_of
from seatrial.kube.taints import taints_of
from seatrial.results.curves import resource_rank
from seatrial.scheduler.arrays import Rows
from seatrial.scheduler.nodes import Nodes
from seatrial.server.views.statuses import node_status, pod_status
from seatrial.site import Site

UNGROUPED = "none"
_MOST_GROUPS = 48
_MOST_LABELS = 200
_MOST_RESOURCES = 8
_MOST_PODS = 300


def overview(site: Site, group: str | None) -> dict[str, Any]:
    """Nodes come group by group. Without `group`, that is by zone if any node has one."""
    cache, objects = site.scheduler.cache, site.cluster.all("Node")
    label_counts = Counter(key for node in objects.values() for key in labels_of(node))
    label = ZONE if group is None else group
    if label not in label_counts:
        label = UNGROUPED
    groups = _groups(objects.items(), label)
    names = [name for _, members in groups for name in members]
    rows = np.array([cache.nodes.rows[name] for name in names], np.int64)
    amounts = {name: _amounts(cache.nodes, name, rows) for name in _resources(cache.nodes, rows)}
    placed = cache.residents.count
    return {
        "group": label,
        "labels": sorted({key for key, _ in label_counts.most_common(_MOST_LABELS)} | ({label} - {UNGROUPED})),
        "groups": [{"name": name, "size": len(members)} for name, members in groups],
        "nodes": {
            "name": names,
            "status": [node_status(objects[name]) for name in names],
            "pods": [len(cache.residents.on_row.get(row, ())) for row in rows.tolist()],
        },
        "resources": amounts,
        "totals": [{"name": name} | {key: sum(each[key]) for key in each} for name, each in amounts.items()],
        "pods": {"placed": placed, "pending": len(site.scheduler.pods) - placed},
    }


def node_detail(site: Site, name: str) -> dict[str, Any] | None:
    node, cache = site.cluster.get("Node", name), site.scheduler.cache
    if node is None:
        return None
    row = cache.nodes.rows[name]
    rows = np.array([row])
    pods = sorted(cache.residents.on_row.get(row, EMPTY).values(), key=lambda pod: -pod.requests.get("cpu", 0))
    return {
        "name": name,
        "status": node_status(node),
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
                {"pod": pod.key, "status": pod_status(pod.obj), "requests": pod.requests} for pod in pods[:_MOST_PODS]
            ],
        },
    }


def shortened(annotations: dict[str, str], length: int = 200) -> dict[str, str]:
    return {key: text if len(text) <= length else f"{text[:length]}…" for key, text in annotations.items()}


def _resources(nodes: Nodes, rows: Rows) -> list[str]:
    """Those that are in use, and devices even when idle."""
    offered = [name for name, amounts in nodes.allocatable.items() if amounts[rows].any()]
    used = [name for name in offered if "/" in name or (nodes.allocatable[name][rows] != nodes.free[name][rows]).any()]
    return sorted({"cpu", "memory", "pods", *used}, key=resource_rank)[:_MOST_RESOURCES]


def _amounts(nodes: Nodes, resource: str, rows: Rows) -> dict[str, list[int]]:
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
        groups.append(("All nodes" if label == UNGROUPED else "Without the label", unlabelled))
    return [(title, sorted(members, key=_natural)) for title, members in groups]


def _natural(name: str) -> tuple[str, int, str]:
    return name.rstrip(digits), len(name), name
