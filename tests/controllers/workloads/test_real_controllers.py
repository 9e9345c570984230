"""Every step is done to the simulated controllers and to kube-controller-manager, which must then show the same."""

import time

import pytest

from seatrial.base.errors import InputError
from seatrial.kube.admission import admit
from seatrial.kube.objects import labels_of
from seatrial.kube.pods import node_of, target_of
from seatrial.kube.taints import taints_of
from seatrial.kube.times import format_time
from seatrial.kube.workloads import template_hash
from tests.support.plane import Plane, body_of, collection_url
from tests.support.scenes import node
from tests.support.twins import Simulated, Twins, state_of
from tests.support.workloads import cron_job, job, reporting, workload

pytestmark = [pytest.mark.real, pytest.mark.long]

WORKLOADS = [f"{name}-controller" for name in ("deployment", "replicaset", "job", "statefulset", "daemonset")]
COUNTS = """replicas readyReplicas availableReplicas updatedReplicas currentReplicas unavailableReplicas active ready
succeeded failed terminating desiredNumberScheduled currentNumberScheduled numberReady numberAvailable
updatedNumberScheduled numberUnavailable numberMisscheduled"""


@pytest.fixture(scope="module")
def plane():
    """Not the shared one, since controllers act on all that it holds."""
    with Plane() as running:
        running.controllers(WORKLOADS)
        for name in "abc":
            running.create(reporting(node(name), Ready="True"))
        yield running


def image(pod):
    return pod["spec"]["containers"][0]["image"]


def twins_of(plane, obj, identity=image, more=lambda side: None):
    def view(twins, side):
        (status,) = (each.get("status", {}) for each in side.all(obj["kind"]) if each["metadata"]["name"] == twins.app)
        counts = {name: status[name] for name in COUNTS.split() if status.get(name)}
        conditions = sorted((each["type"], each["status"], each["reason"]) for each in status.get("conditions", ()))
        return twins.states(side, identity), counts, conditions, more(side)

    twins = Twins(plane, obj["metadata"]["name"], view)
    for name in "abc":
        twins.simulated.create(node(name))
    twins.do("create", obj)
    return twins


def new_image(twins, obj, name):
    template = obj["spec"]["template"]
    containers = [{**template["spec"]["containers"][0], "image": name}]
    return twins.do(
        "change", obj, "spec", template={**template, "spec": {**template["spec"], "containers": containers}}
    )


def test_a_rollout_that_is_scaled_half_way_has_the_same_pods_at_every_step(plane):
    web = workload("Deployment", "rolling", replicas=10)
    twins = twins_of(plane, web)
    twins.start()
    new_image(twins, web, "app:2")
    twins.start(most=1)
    twins.do("change", web, "spec", replicas=15)
    twins.do("change", web, "spec", replicas=8)
    for _ in range(4):
        twins.start(lambda pod: image(pod) == "app:2", most=3)
    assert twins.remove_terminating()[0] == ["app:2 Ready"] * 8


def test_recreating_waits_for_the_old_pods_to_go(plane):
    web = workload("Deployment", "recreating", replicas=2, strategy={"type": "Recreate"})
    twins = twins_of(plane, web)
    twins.start()
    assert new_image(twins, web, "app:2")[0] == ["app:1 Terminating"] * 2
    assert twins.remove_terminating()[0] == ["app:2 Pending"] * 2


def test_a_failing_job_backs_off_and_gives_up_alike(plane):
    twins = twins_of(plane, job("failing", completions=4, parallelism=2, backoffLimit=1))
    twins.start()
    twins.end("Succeeded")
    twins.start()
    # Only the pods are compared here: the real status does not show the running pod while the Job backs off.
    assert twins.end("Failed", parts=1) == (["app:1 Failed", "app:1 Ready", "app:1 Succeeded"],)
    assert twins.wait(10)[1]["active"] == 2
    twins.start()
    twins.end("Failed")
    assert twins.remove_terminating()[1] == {"succeeded": 1, "failed": 3}


def test_a_stateful_set_scales_and_updates_in_the_same_order(plane):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    db = workload("StatefulSet", "db", replicas=2, volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": claim}])
    twins = twins_of(
        plane,
        db,
        lambda pod: f"{pod['metadata']['name']} {image(pod)}",
        lambda side: [each["metadata"]["name"] for each in side.all("PersistentVolumeClaim")],
    )
    twins.start()
    twins.do("change", db, "spec", replicas=4)
    for _ in range(3):
        twins.start()
    twins.do(
        "change", db, "spec", replicas=2, updateStrategy={"type": "RollingUpdate", "rollingUpdate": {"partition": 1}}
    )
    twins.remove_terminating()
    twins.remove_terminating()
    new_image(twins, db, "app:2")
    twins.remove_terminating()
    assert twins.start()[0] == ["db-0 app:1 Ready", "db-1 app:2 Ready"]


@pytest.mark.parametrize("bounds", [{"maxUnavailable": 2}, {"maxUnavailable": 0, "maxSurge": 2}])
def test_a_daemon_set_updates_as_many_nodes_at_a_time(plane, bounds):
    agent = workload("DaemonSet", f"agent-{len(bounds)}", updateStrategy={"rollingUpdate": bounds})

    def tolerations(side):
        pods = (pod for pod in side.all("Pod") if labels_of(pod)["app"] == agent["metadata"]["name"])
        return {f"{each['key']}:{each['effect']}" for pod in pods for each in pod["spec"]["tolerations"]}

    twins = twins_of(plane, agent, more=tolerations)
    twins.start(node=target_of)
    time.sleep(1)  # The real status goes by each node's oldest pod, and within one second by their random names.
    new_image(twins, agent, "app:2")
    for _ in range(2):
        twins.remove_terminating()
        twins.start(node=target_of)
    assert twins.remove_terminating()[0] == ["app:2 Ready"] * 3


SCHEDULES = [
    "@hourly",
    "@every 90s",
    "5/10 ? * JAN-mar Sun",
    "0 0 30 2 *",
    "* * * * 7",
    "0 24 * * *",
    "* * * * * *",
    "@often",
]
PROBE = {"name": "main", "image": "app", "ports": [{"containerPort": 80}], "readinessProbe": {"httpGet": {"port": 80}}}
SUBMISSIONS = [
    *(cron_job(schedule) for schedule in SCHEDULES),
    *(cron_job(timeZone=zone) for zone in ("Asia/Tokyo", "Mars/Olympus")),
    *(workload(kind) for kind in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")),
    workload("Deployment", pods={"containers": [PROBE], "volumes": [{"name": "v", "configMap": {"name": "c"}}]}),
    workload("Deployment", pods={"cpu": 0.5}),
    workload("Deployment", pods={"restartPolicy": "Never"}),
    workload("Deployment", strategy={"type": "Recreate", "rollingUpdate": {"maxSurge": 1}}),
    workload("DaemonSet", updateStrategy={"rollingUpdate": {"maxSurge": 1}}),
    job(),
    job(parallelism=3),
    job(parallelism=3, completionMode="Indexed"),
    job(backoffLimitPerIndex=1),
    job(backoffLimitPerIndex=1, completionMode="Indexed"),
]


@pytest.mark.parametrize("obj", SUBMISSIONS)
def test_a_workload_is_refused_or_completed_as_by_the_api_server(plane, obj):
    answer = plane.api.post(collection_url(obj), json=obj, params={"dryRun": "All"})
    if answer.status_code == 422:
        with pytest.raises(InputError):
            admit(obj, Simulated().cluster)
        return
    real, ours = body_of(answer)["spec"], admit(obj, Simulated().cluster)["spec"]
    for field in ours.keys() - {"template", "jobTemplate"} | {"completions"}:
        assert ours.get(field) == real.get(field), field
    if obj["kind"] not in ("Job", "CronJob"):
        assert template_hash(real["template"]) == template_hash(ours["template"])


def test_a_lost_node_is_tainted_and_its_pods_are_replaced_alike(plane):
    brief = {
        "key": "node.kubernetes.io/unreachable",
        "operator": "Exists",
        "effect": "NoExecute",
        "tolerationSeconds": 6,
    }
    web = workload("Deployment", "survivor", replicas=3, pods={"tolerations": [brief]})
    twins = twins_of(plane, web, node_of, lambda side: [sorted(taints_of(each)) for each in side.all("Node")])
    twins.start(node="c", most=2)
    twins.start()
    alive = ["a", "b"]

    def heartbeat():
        ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": format_time(time.time_ns())}
        for name in alive:
            twins.real.change(node(name), "status", conditions=[ready])

    twins.while_waiting = heartbeat
    flags = ["--node-monitor-period=500ms", "--node-monitor-grace-period=10s"]
    plane.controllers([*WORKLOADS, "node-lifecycle-controller", "taint-eviction-controller"], flags)
    twins.simulated.change(node("c"), "status", conditions=[{"type": "Ready", "status": "Unknown"}])
    assert twins.agree()[0] == ["a Ready", "c Running", "c Running"]
    twins.wait(6)
    twins.start(node="b")
    alive.append("c")
    twins.simulated.change(node("c"), "status", conditions=[{"type": "Ready", "status": "True"}])
    twins.do("change", node("a"), "spec", unschedulable=True)
    assert sorted(map(state_of, twins.pods(twins.real))) == ["Ready"] * 3 + ["Terminating"] * 2
