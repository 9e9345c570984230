"""The pods that wait, those placed last, and one pod in detail."""

from collections import defaultdict
from typing import Any

import numpy as np

from seatrial.analysis.decisions import Entry, describe
from seatrial.kube.objects import annotations_of, controller_of, labels_of
from seatrial.kube.pods import node_of, scheduler_of, unschedulable_message
from seatrial.kube.resources import requests_of
from seatrial.results.ledger import NEVER, PodColumns
from seatrial.results.reasons import reasons
from seatrial.results.units import seconds
from seatrial.run.cluster import SimulatedCluster
from seatrial.scheduler.cache.pod_info import NOWHERE
from seatrial.server.explaining import rows_named
from seatrial.server.run import EditedRun
from seatrial.server.views.cluster import PodRows
from seatrial.server.views.nodes import shortened

_MOST_REASONS = 12
_EXAMPLES = 60
_LATEST = 20
_MOST_PREEMPTIONS = 120
_NOT_TRIED = "The scheduler has not tried it yet"


def queue(view: PodRows) -> dict[str, Any]:
    scheduler = view.cluster.scheduler
    waiting = len(scheduler.pods) - scheduler.cache.assigned_pods.count
    return {
        "pending": waiting,
        "reasons": _by_reason(view.cluster) if waiting else [],
        "removed": {state: len(view.rows(state)) for state in ("preempted", "displaced")},
        "latest": _latest(view),
    }


def pod_detail(view: PodRows, key: str) -> dict[str, Any] | None:
    """The pod that has this name now, or else the last one that had it. `story` changes when its explanation does."""
    columns, pod = view.pods, view.cluster.store.get("Pod", key)
    row = view.cluster.arrivals.number(key) if pod else max(rows_named(columns, key), default=None)
    if row is None:
        return None
    suffered, caused = view.states.by_victim.get(row, []), view.states.by_preemptor.get(row, [])
    told = columns.node, columns.scheduled, columns.recorded_node, columns.message, columns.finished
    detail = {
        "pod": key,
        "present": pod is not None,
        "status": view.statuses.of_pod(pod) if pod else view.states.outcome(row),
        "created": seconds(columns.created[row]),
        "node": columns.node[row],
        "preempted": [view.preemption(each) for each in suffered[-_MOST_PREEMPTIONS:]],
        "victims": [view.preemption(each) for each in caused[-_MOST_PREEMPTIONS:]],
        "story": [row, *(column[row] for column in told)],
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


def next_arrival(view: PodRows, whole: PodColumns, key: str) -> dict[str, float]:
    """When the next pod of this name comes in `whole`, the entire run, if one does."""
    later = [row for row in rows_named(whole, key) if row >= len(view.pods.name)]
    return {"arrives": seconds(whole.created[later[0]])} if later else {}


def glimpse(run: EditedRun, cluster: str | None, key: str) -> list[Entry]:
    """The pod's last decision, where that needs no replay: asked again if it waits, else as it was kept."""
    changes = run.changes_of(cluster)
    scheduler = changes.cluster.scheduler
    pod, kept = scheduler.pods.get(key), changes.attempts.by_pod.get(key)
    if pod and pod.row == NOWHERE and run.is_repeatable:
        answer = describe(scheduler.ask(pod), scheduler.cache.nodes) | {"node": None}
        return [{"pod": key, "time": run.seconds(run.now), **answer}]
    return [{"pod": key, "time": run.seconds(kept[-1].time), **kept[-1].unpacked()["answer"]}] if kept else []


def _by_reason(cluster: SimulatedCluster) -> list[dict[str, Any]]:
    messages = cluster.scheduler.waiting_messages()
    by_message: defaultdict[str, list[str]] = defaultdict(list)
    for key, pod in cluster.scheduler.pods.items():
        if pod.row == NOWHERE:
            by_message[messages.get(key) or unschedulable_message(pod.obj) or _NOT_TRIED].append(key)
    groups: dict[frozenset[str], tuple[str, list[str]]] = {}
    for message, keys in by_message.items():
        groups.setdefault(frozenset(reasons(message)), (message, []))[1].extend(keys)
    return [
        {"reasons": reasons(message), "message": message, "count": len(keys), "examples": keys[:_EXAMPLES]}
        for message, keys in sorted(groups.values(), key=lambda group: -len(group[1]))[:_MOST_REASONS]
    ]


def _latest(view: PodRows) -> list[dict[str, Any]]:
    """A pod that came with a node counts as placed when it came."""
    columns = view.pods
    scheduled, created = np.array(columns.scheduled, np.int64), np.array(columns.created, np.int64)
    times = np.where(scheduled == NEVER, created, scheduled)
    placed = np.flatnonzero(np.array(columns.ever_placed, bool))
    rows = placed[np.argsort(times[placed], kind="stable")[: -_LATEST - 1 : -1]].tolist()
    return [
        view.link(row, int(times[row])) | {"node": node, "time": seconds(int(times[row]))}
        for row in rows
        if (node := columns.node[row])
    ]
