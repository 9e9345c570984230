"""Follows the real HPA controller from reconcile to reconcile.

Each reconcile asks the metrics server, which first notes what the previous one left and then serves the next values.
Windows and periods are too long to run out or too short to last from one reconcile to the next, so speed is no matter.
"""

import threading
import time
from collections import defaultdict
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from seatrial.base.warnings import Warnings
from seatrial.controllers.hpa.controller import HorizontalController
from seatrial.controllers.hpa.demand import LoadDemand
from seatrial.controllers.hpa.syncs import PERIOD
from seatrial.kube.kinds import HPA, LOAD, POD_METRICS
from seatrial.kube.objects import key_of
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore
from tests.support.autoscalers import container, deployment, hpa, load, made, metric, points, rules
from tests.support.metrics_server import CUSTOM, EXTERNAL, HPA_CONTROLLER, RESOURCE, RUNNING_STATUS, MetricsServer
from tests.support.plane import Plane

pytestmark = [pytest.mark.real, pytest.mark.long]

READY, HOUR, HALF_HOUR = 4, 3600, 1800
AT_ONCE = rules(0, ("Pods", 100, 1))
FREE = {"scaleUp": AT_ONCE, "scaleDown": AT_ONCE}


class Case(NamedTuple):
    metric: dict
    values: list
    """For each reconcile: what each ready pod reports, or the Object or External value. None is no value."""
    behavior: dict | None = None
    pending: int = 0
    silent: int = 0
    """Running pods with no sample."""
    strangers: int = 0
    """Running pods whose container has another name."""
    pause: float = 0


CASES = {
    "plain": Case(metric(), ["4", "4", "4", "0.52", "0.1", None, "9", "9", "0.2"]),
    "defaults": Case(metric(), ["4", "0.5"], {}),
    "free": Case(metric(), ["0.7", "0.2", "0.9", None, "0.05", "0.5"], FREE),
    "up-policies": Case(
        metric(),
        ["0.7", "0.9", "3", "3", "0.3", "3", "0.1", "0.1"],
        {
            "scaleUp": rules(0, ("Pods", 3, HALF_HOUR), ("Percent", 110, HALF_HOUR)),
            "scaleDown": rules(0, ("Pods", 1, HALF_HOUR), ("Percent", 60, HALF_HOUR), select="Min"),
        },
    ),
    "short-periods": Case(
        metric(),
        ["4", "4", "4", "0.1", "0.1"],
        {"scaleUp": rules(0, ("Percent", 50, 1)), "scaleDown": rules(0, ("Percent", 30, 1), ("Pods", 4, 1))},
        pause=1.05,
    ),
    "forgotten-changes": Case(
        metric(),
        ["4", "4", "4", "0.1", "0.1"],
        {"scaleUp": rules(0, ("Pods", 3, 1)), "scaleDown": rules(0, ("Pods", 1, HALF_HOUR))},
        pause=1.05,
    ),
    "windows": Case(metric(), ["2", "0.3", "0.1", "2"], {"scaleUp": rules(HOUR), "scaleDown": AT_ONCE}),
    "no-way-down": Case(metric(), ["0.8", "0.1", "0.9"], {**FREE, "scaleDown": rules(0, select="Disabled")}),
    "stragglers": Case(metric(), ["0.6", "0.8", "1.3", "0.4", "0.1", "0.5"], FREE, 2, 1),
    "memory": Case(metric(name="memory", averageValue="300Mi"), ["500Mi", "310Mi", "77Mi"], FREE),
    "container": Case(metric("ContainerResource"), ["0.9", "0.2"], FREE),
    "renamed": Case(metric("ContainerResource"), ["0.9", "0.1"], FREE, strangers=1),
    "pods": Case(metric("Pods", "pods", averageValue="10"), [11, 12, 19, None, 3, 0], FREE, 1),
    "object": Case(metric("Object", "object", value="100"), [105, 180, 180, None, 20], FREE, 1),
    "object-each": Case(metric("Object", "object-each", averageValue="10"), [70, 42, 5], FREE),
    "external": Case(metric("External", "external", value="1k"), [1500, 4000, 4000, 950, 100], None, 1),
    "external-each": Case(metric("External", "external-each", averageValue="30"), [200, None, 125, 31, 0], FREE),
}


def objects_of(name):
    case, pods = CASES[name], []
    for role, count in ("ready", READY), ("pending", case.pending), ("silent", case.silent), ("other", case.strangers):
        for number in range(count):
            spec = {"containers": [container("other" if role == "other" else "app")]}
            pod = made("v1", "Pod", f"{role}-{number}", name, spec=spec)
            pod["metadata"]["labels"] = {"app": "web"}
            pods.append(pod if role == "pending" else {**pod, "status": RUNNING_STATUS})
    workload = {**deployment(READY, namespace=name), "status": {"replicas": len(pods)}}
    behavior = {"behavior": case.behavior} if case.behavior is not None else {}
    return workload, pods, hpa(case.metric, most=14, namespace=name, **behavior)


def usage_of(pod, value):
    reports = value is not None and pod["metadata"]["name"].startswith(("ready", "other"))
    return {"cpu": str(value), "memory": str(value)} if reports else None


@pytest.fixture(scope="module")
def real():
    """For each case, the replicas and the HPA before the first reconcile and after each."""
    seen, serving, finished = defaultdict(list), {}, threading.Semaphore(0)

    def on_request(path):
        name = path.split("/")[5]
        values, (workload, _, autoscaler) = CASES[name].values, objects_of(name)
        step = len(seen[name])
        if step <= len(values):
            seen[name].append((plane.get(workload)["spec"]["replicas"], plane.get(autoscaler)))
        if step == len(values):
            finished.release()
        elif step < len(values):
            time.sleep(CASES[name].pause)
            serving[name] = values[step]
            if values[step] is None:
                metrics.values.pop(name, None)
            else:
                metrics.values[name] = str(values[step])

    with Plane() as plane, MetricsServer(plane, (RESOURCE, CUSTOM, EXTERNAL)) as metrics:
        metrics.on_request = on_request
        metrics.usage = lambda pod: usage_of(pod, serving[pod["metadata"]["namespace"]])
        metrics.pod_metric = lambda pod, name: (metrics.usage(pod) or {}).get("cpu")
        for name in CASES:
            workload, pods, autoscaler = objects_of(name)
            plane.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
            for obj in (workload, *pods, autoscaler):
                plane.create(obj)
                if "status" in obj:
                    plane.patch(obj, {"status": obj["status"]}, "status")
        flags = [
            "--horizontal-pod-autoscaler-sync-period=300ms",
            "--horizontal-pod-autoscaler-downscale-stabilization=1h",
        ]
        plane.controllers([HPA_CONTROLLER], flags)
        assert all(finished.acquire(timeout=180) for _ in CASES), plane.log("kube-controller-manager").read_text()[
            -3000:
        ]
    return seen


def serve(cluster, name, pods, value):
    """Resource metrics come as PodMetrics, and the others from a Load."""
    kind = CASES[name].metric["type"]
    if kind.endswith("Resource"):
        for pod in pods:
            cluster.delete(POD_METRICS, key_of(pod))
            if usage := usage_of(pod, value):
                containers = [{"name": pod["spec"]["containers"][0]["name"], "usage": usage}]
                cluster.create(
                    made("metrics.k8s.io/v1beta1", "PodMetrics", pod["metadata"]["name"], name)
                    | {"containers": containers}
                )
    else:
        cluster.delete(LOAD, f"{name}/web")
        if value is not None:
            cluster.create(load(namespace=name, metrics={name: points({0: value * (READY if kind == "Pods" else 1)})}))


def essence(status):
    conditions = [(each["type"], each["status"], each["reason"]) for each in status.get("conditions", ())]
    return {
        **status,
        "conditions": conditions,
        "lastScaleTime": "lastScaleTime" in status,
        "currentMetrics": status.get("currentMetrics") or [],
    }


@pytest.mark.parametrize("name", CASES)
def test_each_reconcile_leaves_the_real_replicas_and_status(real, name):
    clock, warnings = VirtualClock(time.time_ns()), Warnings()
    cluster, demand, key = MemoryStore(clock), LoadDemand(clock, warnings), f"{name}/web"
    demand.attach("", cluster)
    actor = HorizontalController(cluster, clock, warnings, demand, "", SimpleNamespace(is_recorded=lambda key: False))
    workload, pods, autoscaler = objects_of(name)
    for obj in (workload, *pods, autoscaler):
        cluster.create(obj)
    actor.settle()
    compared = 0
    for value, (_, before), (replicas, after) in zip(CASES[name].values, real[name], real[name][1:], strict=False):
        ours = cluster.get(HPA, key)
        cluster.update(ours, {**ours, "status": before["status"]})
        serve(cluster, name, pods, value)
        clock.now += PERIOD
        while clock.wake_due() | actor.settle():
            pass
        assert cluster.get("Deployment", key)["spec"]["replicas"] == replicas, value
        # The real controller loses its status write when its cache lags behind its last one.
        if after["status"] != before["status"]:
            assert essence(cluster.get(HPA, key)["status"]) == essence(after["status"]), value
            compared += 1
    assert compared
    assert len(real[name]) == len(CASES[name].values) + 1
