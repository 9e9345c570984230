"""A small production for examples/go-plugin: a real control plane and controllers, with a quiet spell and then a rush.

`python -m tests.support.go_plugin BINARY FOLDER` makes the example's recording anew.
"""

import sys
import time
from pathlib import Path

import yaml

from tests.support.api_stubs import eventually
from tests.support.paths import ROOT
from tests.support.plane import Plane, body_of
from tests.support.recorded_cluster import make, recording, stopped
from tests.support.scenes import HOST, ZONE

EXAMPLE = ROOT / "examples" / "go-plugin"
# The sizes differ so that no choice is a tie, which a real scheduler would break at random.
NODES = {"node-1": (8, 31, "a"), "node-2": (12, 46, "b"), "node-3": (16, 61, "a"), "node-4": (10, 38, "b")}
WEB_PODS, REPORT_PODS = 6, 30
QUIET_SECONDS = 2
SECONDS_APART = 0.6
"""`verify` lets bindings that are closer than this change places, and its counts would then vary."""
RECORD_FLAGS = ("--rotate", "1h", "--keep", "14d")


def nodes():
    for name, (cpu, gibibytes, zone) in NODES.items():
        room = {"cpu": str(cpu), "memory": f"{gibibytes}Gi", "pods": "110"}
        status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
        yield make("v1", "Node", name, metadata={"labels": {HOST: name, ZONE: zone}}, status=status)


def template(name, cpu, memory, limit, **spec):
    resources = {"requests": {"cpu": cpu, "memory": memory}, "limits": {"memory": limit}}
    containers = [{"name": name, "image": f"{name}:1", "resources": resources}]
    return {"metadata": {"labels": {"app": name}}, "spec": {"containers": containers, **spec}}


def web():
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template("web", "1", "3Gi", "4Gi")}
    return make("apps/v1", "Deployment", "web", "shop", spec={"replicas": WEB_PODS, **spec})


def report(parallelism):
    pods = template("report", "500m", "2Gi", "12Gi", restartPolicy="Never")
    spec = {"completionMode": "Indexed", "completions": REPORT_PODS, "parallelism": parallelism, "template": pods}
    return make("batch/v1", "Job", "report", "shop", spec=spec)


def record_production(binary, folder):
    """Run the scenario under that scheduler while `seatrial record` writes to the folder."""
    with Plane() as plane:
        for obj in (make("v1", "Namespace", "shop"), *nodes()):
            plane.create(obj)
        plane.controllers(["deployment", "replicaset", "job"])
        plane.scheduler(yaml.safe_load((EXAMPLE / "prod.yaml").read_text()), binary=binary)
        plane.create(web())
        _start_pods(plane, WEB_PODS)
        with recording(plane.kubeconfig, folder, *RECORD_FLAGS) as recorder:
            time.sleep(QUIET_SECONDS)
            job = plane.create(report(1))
            for count in range(1, REPORT_PODS + 1):
                plane.patch(job, {"spec": {"parallelism": count}})
                _start_pods(plane, WEB_PODS + count)
                time.sleep(SECONDS_APART)
            time.sleep(QUIET_SECONDS)
            stopped(recorder)


def _start_pods(plane, count):
    """Once that many are bound, do the kubelets' part."""

    def bound():
        pods = body_of(plane.api.get("/api/v1/namespaces/shop/pods"))["items"]
        return [{"apiVersion": "v1", "kind": "Pod", **pod} for pod in pods if "nodeName" in pod["spec"]]

    eventually(lambda: len(bound()) >= count)
    for pod in bound():
        if pod["status"]["phase"] == "Pending":
            plane.patch(pod, {"status": {"phase": "Running"}}, "status")


if __name__ == "__main__":
    record_production(Path(sys.argv[1]).absolute(), sys.argv[2])
