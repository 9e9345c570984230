"""Our own inputs, taken through kube-scheduler-simulator's real programs.

`python -m tests.server.simulator.scenes` writes its answers to tests/cases/simulator anew.
"""

import gzip
import json
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

from seatrial.sources.text.lists import EXPORT_LISTS
from tests.support import recorded_cluster
from tests.support.network_namespace import isolated
from tests.support.paths import ROOT
from tests.support.plane import Plane, body_of
from tests.support.recorded_cluster import make
from tests.support.serving import BINPACK, eventually, results_of, sized_node, sized_pod
from tests.support.simulator import Simulator, SimulatorPlane, simulator_program

ANSWERS = ROOT / "tests" / "cases" / "simulator"
HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
STORAGE = "storage.k8s.io/v1"
SHOP = make("v1", "Namespace", "shop")
HIGH = make("scheduling.k8s.io/v1", "PriorityClass", "high", value=1000)
LOCAL = make(
    STORAGE, "StorageClass", "local", provisioner="example.test/none", volumeBindingMode="WaitForFirstConsumer"
)
_DISK = {"accessModes": ["ReadWriteOnce"], "storageClassName": "local"}
CLAIM = make(
    "v1", "PersistentVolumeClaim", "data", "shop", spec={**_DISK, "resources": {"requests": {"storage": "1Gi"}}}
)
_WEB = {"matchLabels": {"app": "web"}}
DATA = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}


def _only(key, value):
    return {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]}


VOLUME = make(
    "v1",
    "PersistentVolume",
    "disk",
    spec={
        **_DISK,
        "capacity": {"storage": "1Gi"},
        "local": {"path": "/disk"},
        "nodeAffinity": {"required": _only(HOST, "b")},
    },
)


def node(name, cpu, memory, zone, **spec):
    made = sized_node(name, cpu, memory, labels={HOST: name, ZONE: zone})
    made["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
    return {**made, "spec": spec}


def pod(name, cpu="1", memory="1Gi", app="other", **spec):
    return sized_pod(
        name, cpu, memory, {"terminationGracePeriodSeconds": 0, **spec}, namespace="shop", labels={"app": app}
    )


def _tainted(effect):
    return {"taints": [{"key": "team", "value": "data", "effect": effect}]}


CLUSTER = [
    *(SHOP, HIGH, LOCAL, CLAIM, VOLUME),
    node("a", "4", "8Gi", "east"),
    node("b", "7", "30Gi", "west"),
    node("c", "12", "20Gi", "west", **_tainted("PreferNoSchedule")),
    node("d", "16", "64Gi", "east", **_tainted("NoSchedule")),
    node("e", "2", "4Gi", "east", unschedulable=True),
]


def arrivals():
    """They are created one at a time, and no two nodes tie for any of them."""
    spread = [{"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": _WEB}]
    apart = {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": HOST, "labelSelector": _WEB}]}
    near = [{"weight": 30, "podAffinityTerm": {"topologyKey": ZONE, "labelSelector": _WEB}}]
    east = [{"weight": 20, "preference": _only(ZONE, "east")["nodeSelectorTerms"][0]}]
    named = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["c"]}]}]}
    ported = pod("ported", "200m")
    ported["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    return [
        pod("plain", app="web"),
        pod("spread", "500m", app="web", topologySpreadConstraints=spread),
        pod("apart", "300m", affinity={"podAntiAffinity": apart}),
        pod("near", "700m", affinity={"podAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": near}}),
        pod("eastern", "400m", affinity={"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": east}}),
        pod("named", affinity={"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": named}}),
        pod("tolerant", "2", tolerations=[{"key": "team", "operator": "Exists"}]),
        pod("stored", **DATA),
        ported,
        pod("filler", "9", nodeSelector={HOST: "c"}),
        pod("urgent", "8", priorityClassName="high"),
        pod("huge", "15", "70Gi"),
        pod("misnamed", "99", affinity={"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": named}}),
        pod("unclaimed", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "absent"}}]),
    ]


@contextmanager
def started(recording=None):
    with SimulatorPlane() as plane, Simulator(plane) as simulator:
        simulator.serve(recording)
        yield plane, simulator


def answers():
    """What it says of CLUSTER and the arrivals."""
    with started() as (plane, simulator):
        for obj in CLUSTER:
            plane.create(obj)
        _wait_for_nodes(plane, simulator)
        simulator.wait(lambda: plane.api.get("/api/v1/namespaces/shop/serviceaccounts/default").is_success)
        pods = {}
        for each in arrivals():
            name = plane.create(each)["metadata"]["name"]
            pods[name] = simulator.wait(lambda each=each: _last_word(plane.get(each)))
        simulator.serve(with_defaults=True)
        said = read_routes(simulator.api)
        simulator.serve()
        return {"pods": pods, **said, "statuses": change_routes(simulator.api, said["export"])}


def _wait_for_nodes(plane, simulator):
    simulator.wait(lambda: "not-ready" not in plane.api.get("/api/v1/nodes").text)


def _last_word(pod):
    """Its annotations, unless the scheduler has yet to try it or it is to preempt."""
    chosen = results_of(pod).get("selected-node")
    if chosen or (chosen == "" and not pod["spec"].get("priorityClassName")):
        return pod["metadata"]["annotations"]
    return None


def read_routes(api):
    export, configuration = api.read("/export"), api.read("/schedulerconfiguration")
    with api.watching() as lines:
        named = ({**line, "Obj": line["Obj"]["metadata"]["name"]} for line in lines)
        own = (line for line in named if not line["Obj"].startswith(("default", "kube-", "system-")))
        stream = sorted(map(json.dumps, islice(own, len(CLUSTER) + len(export["pods"]))))
    return {"export": export, "configuration": configuration, "stream": stream}


def change_routes(api, export):
    one_node = {"nodes": [sized_node("z")], "schedulerConfig": export["schedulerConfig"]}
    return {
        "configure": api.post("/schedulerconfiguration", json=BINPACK).status_code,
        "reset": api.put("/reset").status_code,
        "import": api.post("/import", json=one_node).status_code,
    }


def names_in(export):
    return {key: sorted(each["metadata"]["name"] for each in export[key]) for key in EXPORT_LISTS}


def after_import(export, newcomer):
    """Its own export, once it has imported ours and then placed one more pod with the configuration in that."""
    with started() as (plane, simulator):
        answer = simulator.api.post("/import", json=export)
        assert answer.status_code == 200, simulator.processes.end_of_log("simulator")
        _wait_for_nodes(plane, simulator)
        plane.create(newcomer)
        simulator.wait(lambda: results_of(plane.get(newcomer)).get("selected-node"))
        return simulator.api.read("/export")


def after_replay(recording, bound):
    """Its export, once it has replayed the recording and so many pods are bound."""

    def once_bound(export):
        return sum("nodeName" in each["spec"] for each in export["pods"]) >= bound and export

    with started(recording) as (_, simulator):
        return simulator.wait(lambda: once_bound(simulator.api.read("/export")))


def every_other_kind():
    """One of each default kind that its recorder lacks. Their controllers make the ReplicaSet."""

    def workload(api_version, kind, app, restart="Always", **spec):
        pods = pod(app, "100m", "64Mi", restartPolicy=restart)["spec"]
        pods["containers"][0] |= {"env": [{"name": "KEY", "value": "secret"}], "args": ["--key=secret"]}
        return make(
            api_version,
            kind,
            app,
            "shop",
            spec={"template": {"metadata": {"labels": {"app": app}}, "spec": pods}, **spec},
        )

    def steady(kind, app, **spec):
        return workload("apps/v1", kind, app, selector={"matchLabels": {"app": app}}, **spec)

    job, driver = workload("batch/v1", "Job", "once", "Never"), "example.test"
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    attached = {"attacher": driver, "nodeName": "b", "source": {"persistentVolumeName": "disk"}}
    return [
        make("node.k8s.io/v1", "RuntimeClass", "sandbox", handler="sandbox", overhead={"podFixed": {"cpu": "100m"}}),
        make("v1", "LimitRange", "limits", "shop", spec={"limits": [{"type": "Container", "min": {"cpu": "10m"}}]}),
        make("v1", "ResourceQuota", "quota", "shop", spec={"hard": {"pods": "50"}}),
        make(STORAGE, "CSIDriver", driver, spec={}),
        make(STORAGE, "CSINode", "b", spec={"drivers": [{"name": driver, "nodeID": "b"}]}),
        make(STORAGE, "CSIStorageCapacity", "room", "shop", storageClassName="local", capacity="9Gi"),
        make(STORAGE, "VolumeAttachment", "disk", spec=attached),
        make("v1", "Service", "web", "shop", spec={"selector": {"app": "web"}, "ports": [{"port": 80}]}),
        make("policy/v1", "PodDisruptionBudget", "web", "shop", spec={"selector": _WEB, "minAvailable": 1}),
        make(
            "autoscaling/v2",
            "HorizontalPodAutoscaler",
            "web",
            "shop",
            spec={"scaleTargetRef": target, "maxReplicas": 9},
        ),
        make(
            "batch/v1",
            "CronJob",
            "never",
            "shop",
            spec={"schedule": "0 0 1 1 *", "suspend": True, "jobTemplate": {"spec": job["spec"]}},
        ),
        steady("Deployment", "web"),
        steady("StatefulSet", "db"),
        steady("DaemonSet", "agent"),
        workload("v1", "ReplicationController", "old"),
        job,
    ]


def record(folder):
    """Records one busy cluster with both recorders at once. Returns each pod's node at the end."""
    controllers = ["deployment", "replicaset", "statefulset", "daemonset", "replicationcontroller", "job"]
    with Plane() as plane, ExitStack() as stack:
        plane.controllers([*controllers, "disruption", "resourcequota", "persistentvolume-binder"])
        plane.scheduler()

        def placements():
            pods = body_of(plane.api.get("/api/v1/pods"))["items"]
            return {each["metadata"]["name"]: each["spec"].get("nodeName") for each in pods}

        def wait_for_bound(count):
            eventually(lambda: sum(map(bool, placements().values())) == count)

        others = every_other_kind()
        for obj in CLUSTER + others:
            plane.create(obj)
        wait_for_bound(8)
        ours = [
            stack.enter_context(recorded_cluster.recording(plane.kubeconfig, folder / name, *flags))
            for name, *flags in [("redacted.jsonl",), ("whole.jsonl", "--no-redact"), ("minimal.jsonl", "--minimal")]
        ]
        path = folder / "theirs.jsonl"
        command = [simulator_program("sched-recorder"), f"--kubeconfig={plane.kubeconfig}", f"--path={path}"]
        theirs = stack.enter_context(subprocess.Popen(command))
        stack.callback(theirs.kill)
        eventually(lambda: path.exists() and path.read_text().count('"kind":"Pod"') >= 8)

        late, gone = pod("late", nodeSelector={HOST: "f"}), pod("gone")
        for obj in (pod("stored", **DATA), pod("boxed", runtimeClassName="sandbox"), gone, late, pod("huge", "99")):
            plane.create(obj)
        plane.patch(next(each for each in others if each["kind"] == "Deployment"), {"spec": {"replicas": 3}})
        wait_for_bound(13)
        eventually(lambda: plane.get(late)["status"].get("conditions"))
        plane.patch(gone, {"status": {"phase": "Succeeded"}}, "status")
        plane.delete(gone)
        plane.create(node("f", "3", "9Gi", "west"))
        wait_for_bound(14)
        for obj in others:
            plane.patch(obj, {"metadata": {"labels": {"changed": "yes"}}})
        plane.delete(next(each for each in others if each["kind"] == "Service"))
        plane.create(pod("last"))
        wait_for_bound(15)
        for name in ("theirs", "redacted", "whole", "minimal"):  # Its recorder loses what it holds when it is stopped.
            eventually(lambda name=name: (folder / f"{name}.jsonl").read_text().count('"name":"last"') >= 2)
        theirs.send_signal(signal.SIGTERM)
        for recorder in ours:
            recorded_cluster.stopped(recorder)
        return placements()


def _save(name, text):
    ANSWERS.mkdir(exist_ok=True)
    (ANSWERS / name).write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    from tests.server.simulator import scenes

    with tempfile.TemporaryDirectory() as scratch:
        placed = record(Path(scratch))
        _save("recorded.jsonl.gz", (Path(scratch) / "theirs.jsonl").read_text())
    _save("answers.json.gz", json.dumps({**isolated(scenes.answers), "recorded placements": placed}))
