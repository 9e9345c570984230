"""Benchmark workloads in the manner of Kubernetes' scheduler_perf: a cluster, then pods that arrive one a second."""

import json
import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

ZONE = "topology.kubernetes.io/zone"
HOST = "kubernetes.io/hostname"
START = datetime(2026, 1, 1, tzinfo=UTC)
FIRST_ARRIVAL_SECONDS = 60
APPS = 200
POOLS = 7
KWOK_RUN_TIME = {f"pod-complete.stage.kwok.x-k8s.io/{key}": "10m" for key in ("delay", "jitter-delay")}


@dataclass
class Workload:
    nodes: int
    opening: list
    arriving: list
    more_sources: tuple = ()
    """Files to replay beside the recording."""

    def write_recording(self, path):
        timed = [(0, obj) for obj in self.opening] + list(enumerate(self.arriving, FIRST_ARRIVAL_SECONDS))
        with path.open("w") as out:
            for seconds, obj in timed:
                time = f"{START + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"
                print(json.dumps({"time": time, "event": "Add", "resource": obj}, separators=(",", ":")), file=out)


def build(name, nodes, pods, seed):
    if name == "preemption":
        return _preemption(nodes // 5)
    if name in LIFECYCLES:
        notes = {"seatrial.io/run-for": "10m"} if name == "run-for" else KWOK_RUN_TIME
        return Workload(nodes, [_node(i) for i in range(nodes)], [_job(f"job-{i}", notes) for i in range(pods)])
    draw = random.Random(seed)
    arriving = [ARRIVALS[name](draw, f"pod-{i}", f"app-{draw.randrange(APPS)}") for i in range(pods)]
    return Workload(nodes, [_node(i) for i in range(nodes)], arriving)


def _node(index):
    room = {"cpu": "16", "memory": "64Gi", "pods": "110"}
    labels = {HOST: f"node-{index:05}", ZONE: f"zone-{index % 3}", "pool": f"pool-{index % POOLS}"}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": labels[HOST], "labels": labels},
        "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
    }


def _pod(name, app, cpu="100m", memory="500Mi", **spec):
    main = {"name": "main", "image": "example.test/app:1", "resources": {"requests": {"cpu": cpu, "memory": memory}}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "default", "labels": {"app": app}},
        "spec": {"containers": [main], "terminationGracePeriodSeconds": 0, **spec},
    }


def _job(name, annotations):
    """One pod, like those of `basic`."""
    pod = _pod(name, "app", restartPolicy="Never")
    template = {"metadata": {"labels": pod["metadata"]["labels"], "annotations": annotations}, "spec": pod["spec"]}
    meta = {"name": name, "namespace": "default"}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": meta, "spec": {"template": template}}


def _basic(draw, name, app):
    return _pod(name, "app")


def _varied(draw, name, app):
    """Almost every pod has a shape of its own."""
    selector = {"nodeSelector": {"pool": f"pool-{draw.randrange(POOLS)}"}} if draw.random() < 0.3 else {}
    return _pod(name, app, f"{draw.randint(50, 1500)}m", f"{draw.randint(64, 4096)}Mi", **selector)


def _spread(draw, name, app):
    constraints = [
        {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": action, "labelSelector": {"matchLabels": {"app": app}}}
        for key, action in ((ZONE, "DoNotSchedule"), (HOST, "ScheduleAnyway"))
    ]
    return _pod(name, app, topologySpreadConstraints=constraints)


def _affinity(draw, name, app):
    same_app = {"matchLabels": {"app": app}}
    apart = {"topologyKey": HOST, "labelSelector": same_app}
    near = {"weight": 50, "podAffinityTerm": {"topologyKey": ZONE, "labelSelector": same_app}}
    affinity = {
        "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]},
        "podAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [near]},
    }
    return _pod(name, app, affinity=affinity)


def _preemption(nodes):
    """Every node is full, and one pod arrives per node that must evict three of its four."""
    high = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 1000}
    low = [_pod(f"low-{i}", "low", "3900m", nodeName=f"node-{i // 4:05}") for i in range(nodes * 4)]
    arriving = [_pod(f"pod-{i}", "high", "9", priorityClassName="high") for i in range(nodes)]
    return Workload(nodes, [high, *(_node(i) for i in range(nodes)), *low], arriving)


ARRIVALS = {"basic": _basic, "varied": _varied, "spread": _spread, "affinity": _affinity}
NAMES = [*ARRIVALS, "preemption"]
LIFECYCLES = ["run-for", "stages"]
"""Timed against `basic`, not against a real control plane."""
