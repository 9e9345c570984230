"""After random changes, an export goes on in another server, and on the command line, as it does in its own.

Every field of every object is compared, with names, UIDs and times, but for resourceVersion and the result annotations.
After the first moment, the text and time of why a pod waits are left out: a hopeless attempt may come at another time.
`SEATRIAL_ROUND_TRIPS=200` tries more seeds.
"""

import os
import socket
import threading
from contextlib import closing, contextmanager
from random import Random

import pytest
import uvicorn

from seatrial import Simulation
from seatrial.kube.objects import annotated, edited
from seatrial.run.plan import Plan
from seatrial.server.app import application
from seatrial.server.opening import Opener
from seatrial.server.session import Session
from seatrial.server.settings import Settings
from tests.support.exchanges import advance, as_file, cluster_of, differences, exported, send_files, without_reasons
from tests.support.scenes import timed
from tests.support.serving import BINPACK, Api, api_of, sized_node, sized_pod
from tests.support.workloads import cron_job, job, workload

ZONE = "topology.kubernetes.io/zone"
PLURALS = ("pods", "pods", "nodes", "deployments", "statefulsets", "daemonsets", "jobs", "cronjobs", "resourcequotas")
CLAIM_SPEC = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
CLASSES = [
    {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 9},
    *(
        {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": mode.lower()}}
        | {"provisioner": "disk.example.com", "volumeBindingMode": mode}
        | {"allowedTopologies": [{"matchLabelExpressions": [{"key": ZONE, "values": ["a", "b"]}]}]}
        for mode in ("Immediate", "WaitForFirstConsumer")
    ),
]


@pytest.fixture(scope="module")
def other_server():
    with api_of("--paused") as api:
        yield api


@pytest.fixture
def other(other_server):
    other_server.expect(202, "PUT", "/reset")
    return other_server


class User:
    """Whatever the server refuses, such as a pod over its quota, is simply not done."""

    def __init__(self, api, seed):
        self.api, self.random, self.count = api, Random(seed), 0
        later = [timed(self.pod(), create_at=self.random.randrange(1, 400), delete_at=450) for _ in range(4)]
        send_files(api, as_file([*CLASSES, *(self.node() for _ in range(4)), *later]))

    def act(self):
        actions = [self.create] * 5 + [self.edit] * 4 + [self.delete, self.seek, self.seek, self.seek, self.trouble]
        self.random.choice(actions)()

    def name(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def node(self):
        return sized_node(self.name("node"), "5", "64Gi", labels={ZONE: self.random.choice("ab")})

    def pod(self):
        spec = self.random.choice([{}, {"priorityClassName": "urgent"}, {"activeDeadlineSeconds": 70}])
        pod = sized_pod(self.name("pod"), str(self.random.randint(1, 5)), spec=spec)
        return self.random.choice([pod, timed(pod, run_for=self.random.randint(5, 200))])

    def serving(self, kind, **spec):
        made = workload(kind, self.name(kind.lower()), minReadySeconds=self.random.choice([0, 7, 40]), **spec)
        slow = annotated(made["spec"]["template"], {"pod-ready.stage.kwok.x-k8s.io/delay": "11s"})
        return self.random.choice([made, edited(made, "spec", template=slow)])

    def stateful_set(self):
        spec = {**CLAIM_SPEC, "storageClassName": self.random.choice(["immediate", "waitforfirstconsumer"])}
        return [
            self.serving("StatefulSet", replicas=3, volumeClaimTemplates=[{"metadata": {"name": "d"}, "spec": spec}])
        ]

    def job(self):
        indexed = {"completionMode": "Indexed", "backoffLimitPerIndex": 2}
        spec = self.random.choice([{}, indexed, {"activeDeadlineSeconds": 95}, {"ttlSecondsAfterFinished": 50}])
        run_for, code = self.random.randint(3, 40), self.random.choice([None, 1])
        return [job(self.name("job"), run_for, code, completions=5, parallelism=2, **spec)]

    def cron_job(self):
        policy = self.random.choice(["Allow", "Forbid", "Replace"])
        made = cron_job(run_for=self.random.choice([20, 100]), concurrencyPolicy=policy)
        return [edited(made, "metadata", name=self.name("cron"))]

    def autoscaled(self):
        deployment = self.serving("Deployment", replicas=1)
        meta = {"name": deployment["metadata"]["name"]}
        target = {"apiVersion": "apps/v1", "kind": "Deployment", **meta}
        points = [{"at": f"{at}s", "value": str(self.random.randint(1, 4))} for at in range(0, 900, 110)]
        spec = {"scaleTargetRef": target, "maxReplicas": 5}
        hpa = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": meta, "spec": spec}
        load = {"apiVersion": "seatrial.io/v1alpha1", "kind": "Load", "metadata": meta}
        return [deployment, hpa, {**load, "spec": {"target": {"kind": "Deployment", **meta}, "cpu": points}}]

    def quota(self):
        spec = {"hard": {"pods": str(self.random.randint(6, 16))}}
        return [{"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": self.name("quota")}, "spec": spec}]

    def create(self):
        makers = [
            *(self.stateful_set, self.job, self.job, self.cron_job, self.autoscaled, self.quota),
            lambda: [self.node()],
            lambda: [self.pod()],
            lambda: [sized_pod(self.name("urgent"), "5", spec={"priorityClassName": "urgent"})],
            lambda: [self.serving("Deployment", replicas=4, progressDeadlineSeconds=120)],
            lambda: [self.serving("ReplicaSet", replicas=2)],
            lambda: [self.serving("DaemonSet")],
        ]
        assert self.api.post("/objects", json=self.random.choice(makers)()).status_code in (201, 403)

    def pick(self, *plurals):
        found = [(plural, obj) for plural in plurals for obj in self.api.read(f"/objects/{plural}")["items"]]
        plural, obj = self.random.choice(found) if found else ("", None)
        return obj and f"/objects/{plural}/{obj['metadata']['name']}", obj

    def edit(self):
        path, obj = self.pick("deployments", "statefulsets", "daemonsets", "cronjobs")
        if obj and obj["kind"] == "CronJob":
            obj["spec"]["suspend"] = not obj["spec"]["suspend"]
        elif obj and "replicas" in obj["spec"] and self.random.random() < 0.4:
            obj["spec"]["replicas"] = self.random.randint(1, 6)
        elif obj:
            obj["spec"]["template"]["spec"]["containers"][0]["image"] = self.name("app:")
        else:
            return self.api.expect(202, "POST", "/schedulerconfiguration", json=BINPACK)
        return self.api.expect(200, "PUT", path, json=obj)

    def trouble(self):
        path, node = self.pick("nodes")
        if node:
            spec, taint = node.get("spec", {}), {"key": "node.kubernetes.io/not-ready", "effect": "NoExecute"}
            choices = [
                edited(node, "spec", unschedulable=not spec.get("unschedulable")),
                edited(node, "spec", taints=[taint]),
                edited(
                    node, "status", conditions=[{"type": "Ready", "status": self.random.choice(["Unknown", "True"])}]
                ),
            ]
            assert self.api.put(path, json=self.random.choice(choices)).status_code < 500

    def delete(self):
        path, obj = self.pick(self.random.choice(PLURALS))
        if obj:
            self.api.expect(200, "DELETE", path)

    def seek(self):
        advance(self.api, self.random.choice([0.5, 3, 8.25, 20, 45]))


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEATRIAL_ROUND_TRIPS", "6"))))
def test_an_export_goes_on_as_the_original_does(sandbox, other, tmp_path, seed):
    user = User(sandbox, seed)
    for _ in range(45):
        user.act()
    name, content = exported(sandbox)
    (tmp_path / name).write_bytes(content)
    send_files(other, tmp_path / name)
    simulation, elapsed = Simulation(tmp_path / name), 0
    for seconds in (0, 4, 9.5, 25, 70, 240, 400):
        elapsed += seconds
        ours, theirs = (advance(each, seconds) and cluster_of(each) for each in (sandbox, other))
        if elapsed:
            ours, theirs = without_reasons(ours), without_reasons(theirs)
        assert not (found := differences(ours, theirs)), found
        assert other.read("/schedulerconfiguration") == sandbox.read("/schedulerconfiguration")
        live = {row["name"]: row["node"] or None for row in simulation.run(elapsed).pods if row["finished"] is None}
        pods = [
            obj for obj in ours.values() if obj["kind"] == "Pod" and obj["status"]["phase"] in ("Pending", "Running")
        ]
        assert live == {pod["metadata"]["name"]: pod["spec"].get("nodeName") for pod in pods}


class InProcess(Api):
    """A server whose run can be asked for its tables."""

    def __init__(self, session, url):
        super().__init__(url)
        self.session = session

    def tables(self, since, offsets):
        """Allocation at these seconds after `since`, and what became of each pod after it, timed from there."""
        with self.session.reading() as run:
            result = run.engine.result()
        rows = result.allocation_at(*(f"{since + each:.6f}s" for each in offsets))
        allocation = {
            (round(row["time"] - since, 6), row["node"], row["resource"]): (row["requested"], row["allocatable"])
            for row in rows
            if row["requested"] or row["allocatable"]
        }
        pods = []
        for row in (row for row in result.pods if row["finished"] is None or row["finished"] > since):
            times = (row[name] for name in ("created", "scheduled", "started", "finished"))
            later = [round(time - since, 6) if time is not None and time > since else None for time in times]
            pods.append((row["name"], row["node"], row["outcome"], *later))
        return allocation, sorted(pods, key=repr)


@contextmanager
def in_process():
    settings = Settings(playing=False)
    with (
        closing(Opener(Plan(sources=()), settings)) as opener,
        closing(Session(opener)) as session,
        socket.create_server(("127.0.0.1", 0)) as listener,
        InProcess(session, f"http://127.0.0.1:{listener.getsockname()[1]}") as api,
    ):
        server = uvicorn.Server(uvicorn.Config(application(session, settings), log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield api
        finally:
            server.should_exit = True
            thread.join()


@pytest.mark.parametrize("seed", range(9, 9 + int(os.environ.get("SEATRIAL_ROUND_TRIPS", "3"))))
def test_from_then_on_both_servers_give_the_same_tables(seed):
    with in_process() as original, in_process() as fresh:
        user = User(original, seed)
        for _ in range(45):
            user.act()
        send_files(fresh, exported(original))
        tables = []
        for api in (original, fresh):
            since = api.read("/state")["time"]
            advance(api, 700)
            tables.append(api.tables(since, range(0, 700, 5)))
    assert all(tables[0])
    (allocation, pods), (its_allocation, its_pods) = tables
    assert allocation == its_allocation
    assert pods == its_pods, set(pods) ^ set(its_pods)
