"""The objects of one kind as a table, much as kubectl lists them, and the sizes of an autoscaled workload."""

from collections.abc import Callable
from typing import Any

from seatrial.base.errors import InputError
from seatrial.kube.kinds import FEDERATED_HPA, HPA, LOAD, OUTAGE, PROPAGATION_POLICY
from seatrial.kube.objects import EMPTY, ZONE, Obj, labels_of
from seatrial.kube.pods import node_of
from seatrial.results.curves import loads_at
from seatrial.results.ledger import ScaledWorkload
from seatrial.results.pod_states import STATES
from seatrial.results.reasons import gist
from seatrial.results.result import Result
from seatrial.server.resources import kinds_in, resource_of
from seatrial.server.run import EditedRun
from seatrial.server.views.cluster import PodRows, Statuses
from seatrial.sim.memory_store import MemoryStore

_ALWAYS = (
    *("Pod", "Node", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob"),
    *("PersistentVolumeClaim", "PersistentVolume", "StorageClass", "PriorityClass", "Namespace"),
)
_ALWAYS_ON_A_HUB = ("Deployment", PROPAGATION_POLICY)
_AUTOSCALER = {
    "Target": "spec.scaleTargetRef.name",
    "Min": "spec.minReplicas",
    "Max": "spec.maxReplicas",
    "Replicas": "status.currentReplicas",
}
_WANTED_AND_READY = {"Replicas": "spec.replicas", "Ready": "status.readyReplicas"}
_COLUMNS: dict[str, dict[str, str | Callable[[Obj], object]]] = {
    "Pod": {"Node": node_of, "Priority": "spec.priority"},
    "Node": {
        "Zone": lambda node: labels_of(node).get(ZONE),
        "CPU": "status.allocatable.cpu",
        "Memory": "status.allocatable.memory",
    },
    "Deployment": {**_WANTED_AND_READY, "Up to date": "status.updatedReplicas"},
    "ReplicaSet": {**_WANTED_AND_READY},
    "StatefulSet": {**_WANTED_AND_READY},
    "DaemonSet": {"Desired": "status.desiredNumberScheduled", "Ready": "status.numberReady"},
    "Job": {"Completions": "spec.completions", "Active": "status.active", "Succeeded": "status.succeeded"},
    "CronJob": {"Schedule": "spec.schedule", "Last run": "status.lastScheduleTime"},
    "PersistentVolumeClaim": {
        "Status": "status.phase",
        "Request": "spec.resources.requests.storage",
        "Class": "spec.storageClassName",
        "Volume": "spec.volumeName",
    },
    "PersistentVolume": {
        "Status": "status.phase",
        "Capacity": "spec.capacity.storage",
        "Class": "spec.storageClassName",
        "Claim": "spec.claimRef.name",
    },
    "StorageClass": {"Provisioner": "provisioner", "Binding": "volumeBindingMode"},
    "PriorityClass": {"Value": "value", "Preemption": "preemptionPolicy"},
    "PodDisruptionBudget": {"Allowed disruptions": "status.disruptionsAllowed"},
    HPA: {**_AUTOSCALER},
    FEDERATED_HPA: {**_AUTOSCALER},
    LOAD: {"Target": "spec.target.name", "Cluster": "spec.cluster"},
    OUTAGE: {"Of": "spec.of", "From": "spec.from", "To": "spec.to"},
}


def kinds(cluster: MemoryStore, *, is_hub: bool) -> list[dict[str, Any]]:
    """The kinds that people make by hand, and any other of which there are objects."""
    always = _ALWAYS_ON_A_HUB if is_hub else _ALWAYS
    counts = {kind: len(cluster.all(kind)) for kind in (*always, *kinds_in(cluster))}
    return [{"kind": kind, "count": count} for kind, count in counts.items() if count or kind in always]


def table(cluster: MemoryStore, statuses: Statuses | None, kind: str, text: str, page: slice) -> dict[str, Any]:
    """The hub has no `statuses`."""
    if (traits := kinds_in(cluster).get(kind)) is None:
        raise InputError(f"there is no table of {kind[:80]}; choose a kind from the list")
    objects, columns, text = cluster.all(kind), _columns(kind, statuses), text.lower()
    keys = sorted(key for key in objects if text in key.lower())
    return {
        "resource": resource_of(kind, traits),
        "total": len(keys),
        "columns": [*columns, "Created"],
        "items": [
            {
                "namespace": obj["metadata"].get("namespace"),
                "name": obj["metadata"]["name"],
                "cells": [_cell(obj, column) for column in (*columns.values(), "metadata.creationTimestamp")],
            }
            for obj in map(objects.__getitem__, keys[page])
        ],
    }


def pods_in_state(view: PodRows, state: str, text: str, page: slice) -> dict[str, Any]:
    """Those that are gone are listed too, unless the state is pending."""
    if state not in STATES:
        raise InputError(f"there is no state {state[:80]}; choose one of {', '.join(STATES)}")
    rows = [row for row in view.rows(state) if text.lower() in view.key(row).lower()]
    messages = view.cluster.scheduler.waiting_messages() if rows and state != "preempted" else {}

    def item(row: int) -> dict[str, Any]:
        link, last = view.link(row), view.states.by_victim.get(row, ())[-1:]
        message = messages.get(view.present_key(row) or "")
        return link | {
            "status": view.status(row),
            "node": view.pods.node[row],
            "reason": gist(message) if message else view.states.reason(row, state),
            "preempted": [view.preemption(each) for each in last],
        }

    return {"state": state, "total": len(rows), "items": [item(row) for row in rows[page]]}


def in_reading_order(obj: Obj) -> Obj:
    """As people write manifests: what it is and what it is called come first."""
    meta = obj["metadata"]
    identity = {name: meta[name] for name in ("name", "namespace", "labels") if name in meta}
    first = {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": None}
    return first | obj | {"metadata": identity | meta}


def _columns(kind: str, statuses: Statuses | None) -> dict[str, str | Callable[[Obj], object]]:
    columns = _COLUMNS.get(kind, {})
    if statuses and kind in ("Pod", "Node"):
        return {"Status": statuses.of_pod if kind == "Pod" else statuses.of_node, **columns}
    return columns | {"Ready": lambda _: 0} if statuses and statuses.is_down and "Ready" in columns else columns


def _cell(obj: Obj, column: str | Callable[[Obj], object]) -> str:
    value: Any = obj
    if callable(column):
        value = column(obj)
    else:
        for field in column.split("."):
            value = value.get(field) if isinstance(value, dict) else None
    return "" if value is None else str(value)


def present_figures(run: EditedRun, result: Result, chart: dict[str, Any]) -> dict[str, Any]:
    """An autoscaled workload's figures now, in its chart's order. The chart is thinned, and may have lost them."""
    workload = ScaledWorkload(chart["namespace"], chart["name"], chart["kind"])
    sizes = {name: _sizes(Statuses(run, name), workload) for name in run.clusters}
    return {
        "loads": loads_at(result, workload, run.now - run.start),
        "clusters": [sizes[each["name"]] for each in chart["clusters"]],
        "total": {name: sum(each[name] for each in sizes.values()) for name in ("desired", "ready")},
    }


def _sizes(statuses: Statuses, workload: ScaledWorkload) -> dict[str, int]:
    obj = statuses.cluster.store.get(workload.kind, workload.key)
    if obj is None:
        return {"desired": 0, "ready": 0}
    ready = 0 if statuses.is_down else obj.get("status", EMPTY).get("readyReplicas", 0)
    return {"desired": obj["spec"].get("replicas", 1), "ready": ready}
