"""The pods that wait, those placed last, and one pod in detail."""

from collections import defaultdict
from typing import Any

import numpy as np

from seatrial.analysis.decisions import Entry, describe
from seatrial.kube.objects import annotations_of, controller_of, labels_of
from seatrial.kube.pods import node_of, scheduler_of, unschedulable_message
from seatrial.kube.resources import requests_of
from seatrial.results.ledger_columns import NEVER, PodColumns
from seatrial.results.reasons import reasons
from seatrial.results.units import seconds
from seatrial.scheduler.pod_info import NOWHERE
from seatrial.server.explaining import rows_named
from seatrial.server.run import Run
from seatrial.server.views.nodes import shortened
from seatrial.server.views.statuses import pod_status
from seatrial.site import Site

_MOST_REASONS = 12
_EXAMPLES = 60
_LATEST = 20
_NOT_TRIED = "The scheduler has not tried it yet"


def queue(site: Site) -> dict[str, Any]:
    scheduler = site.scheduler
    waiting = len(scheduler.pods) - scheduler.cache.residents.count
    return {"pending": waiting, "reasons": _by_reason(site) if waiting else [], "latest": _latest(site)}


def pod_detail(site: Site, key: str) -> dict[str, Any] | None:
    """The pod that has this name now, or else the last one that had it. `story` changes when its explanation does."""
    columns, pod = site.observer.ledger.pods, site.cluster.get("Pod", key)
    row = site.arrivals.number(key) if pod else last_row(columns, key)
    if row is None:
        return None
    status = pod_status(pod) if pod else columns.outcome[row]
    detail = {"pod": key, "present": pod is not None, "status": status, "created": seconds(columns.created[row])}
    detail |= {
        "node": columns.node[row],
        "story": [row, columns.node[row], columns.scheduled[row], columns.message[row]],
    }
    if pod is None:
        return detail
    owner = controller_of(pod)
    return detail | {
        "node": node_of(pod),
        "requests": requests_of(pod),
        "priority": pod["spec"].get("priority", 0),
        "scheduler": scheduler_of(pod),
        "owner": owner and f"{owner['kind']} {owner['name']}",
        "labels": labels_of(pod),
        "annotations": shortened(annotations_of(pod)),
    }


def glimpse(run: Run, cluster: str | None, key: str) -> list[Entry]:
    """The pod's last decision, where that needs no replay: asked again if it waits, else as it was kept."""
    tap = run.tap(cluster)
    scheduler = tap.site.scheduler
    pod, kept = scheduler.pods.get(key), tap.attempts.by_pod.get(key)
    if pod and pod.row == NOWHERE and run.is_repeatable:
        answer = describe(scheduler.ask(pod), scheduler.cache.nodes) | {"node": None}
        return [{"pod": key, "time": run.seconds(run.now), **answer}]
    return [{"pod": key, "time": run.seconds(kept[-1].time), **kept[-1].unpacked()["answer"]}] if kept else []


def last_row(columns: PodColumns, key: str) -> int | None:
    return max(rows_named(columns, key), default=None)


def _by_reason(site: Site) -> list[dict[str, Any]]:
    messages = site.scheduler.waiting_messages()
    by_message: defaultdict[str, list[str]] = defaultdict(list)
    for key, pod in site.scheduler.pods.items():
        if pod.row == NOWHERE:
            by_message[messages.get(key) or unschedulable_message(pod.obj) or _NOT_TRIED].append(key)
    groups: dict[frozenset[str], tuple[str, list[str]]] = {}
    for message, keys in by_message.items():
        groups.setdefault(frozenset(reasons(message)), (message, []))[1].extend(keys)
    return [
        {"reasons": reasons(message), "message": message, "count": len(keys), "examples": keys[:_EXAMPLES]}
        for message, keys in sorted(groups.values(), key=lambda group: -len(group[1]))[:_MOST_REASONS]
    ]


def _latest(site: Site) -> list[dict[str, Any]]:
    """A pod that came with a node counts as placed when it came."""
    columns = site.observer.ledger.pods
    scheduled, created = np.array(columns.scheduled, np.int64), np.array(columns.created, np.int64)
    times = np.where(scheduled == NEVER, created, scheduled)
    placed = np.flatnonzero(np.array(columns.ever_placed, bool))
    rows = placed[np.argsort(times[placed], kind="stable")[: -_LATEST - 1 : -1]].tolist()
    return [
        {"pod": f"{columns.namespace[row]}/{columns.name[row]}", "node": node, "time": seconds(int(times[row]))}
        for row in rows
        if (node := columns.node[row])
    ]
