"""Questions for Karmada's FederatedHPA and CronFederatedHPA, and a real Karmada's answers to them.

`python -m tests.support.karmada_autoscalers` asks again, and rewrites the recorded answers.
A question's pods never change, so each sync of its autoscaler differs from the last only by what that one did.
"""

import json
import random
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from zoneinfo import ZoneInfo

from tests.support.autoscalers import WEB, container, deployment, hpa, made, metric, node, policy, rules
from tests.support.federation_planes import namespace, until
from tests.support.history import History
from tests.support.karmada import KarmadaHub, cluster
from tests.support.metrics_server import CUSTOM, RESOURCE, RUNNING_STATUS, MetricsServer
from tests.support.paths import ROOT
from tests.support.plane import Plane, Refused, object_url

ANSWERS = ROOT / "tests" / "multicluster" / "cases" / "karmada-autoscalers.jsonl"
MEMBERS = ("east", "west")
SECONDS = 100
"""How long the autoscalers run."""
_API = "autoscaling.karmada.io/v1alpha1"
_RANGE = {"apiVersion": _API, "kind": "FederatedHPA", "name": "web"}
_QUICK = {"scaleDown": rules(0)}
_NEVER_READY = [{**RUNNING_STATUS["conditions"][0], "status": "False"}]
_STATUSES = {
    "ready": RUNNING_STATUS,
    "unready": {**RUNNING_STATUS, "conditions": _NEVER_READY},
    "pending": {"phase": "Pending"},
    "failed": {"phase": "Failed"},
}


def _question(name, usages, *metrics, replicas=None, scheduling="Divided", spec=None, value=None, **autoscaler):
    """A usage is a ready pod's millicores, which are also its MiB, or a state with them. None is no sample."""
    pods = [each if isinstance(each, tuple) else ("ready", each) for each in usages]
    if replicas is None:
        replicas = len(pods) // (2 if scheduling == "Duplicated" else 1)
    question = {"name": name, "replicas": replicas, "scheduling": scheduling, "pods": pods, "podSpec": spec or {}}
    return question | {"value": value, "autoscaler": hpa(*metrics, **autoscaler)["spec"]}


def _chosen():
    sidecar = {"initContainers": [{**container("proxy"), "restartPolicy": "Always"}]}
    two = {"containers": [container(), container("proxy")]}
    no_request = {"containers": [container(), {"name": "proxy", "image": "proxy"}]}
    by_pods, by_percent = ("Pods", 3, 600), ("Percent", 25, 600)
    yield _question("up", [900] * 4)
    yield _question("down", [100] * 6, behavior=_QUICK)
    yield _question("down-stabilized", [100] * 6)
    for usage in (440, 450, 540, 550):
        yield _question(f"tolerance-{usage}", [usage] * 10, behavior=_QUICK)
    yield _question("tolerance-average", [550] * 4, metric(averageValue="500m"))
    yield _question("memory", [900] * 4, metric(name="memory", averageValue="512Mi"))
    yield _question("doubling", [9000] * 2, most=12)
    yield _question("above-range", [500] * 6, most=4)
    yield _question("below-range", [500] * 2, least=5)
    yield _question("too-few", [10] * 4, least=3, behavior=_QUICK)
    yield _question("up-by-policy", [2000] * 4, behavior={"scaleUp": rules(0, by_pods, by_percent)})
    yield _question("up-by-least-policy", [2000] * 4, behavior={"scaleUp": rules(0, by_pods, by_percent, select="Min")})
    yield _question("up-stabilized", [900] * 4, behavior={"scaleUp": rules(600)})
    yield _question("down-by-policy", [50] * 8, behavior={"scaleDown": rules(0, by_percent)})
    yield _question("down-disabled", [50] * 4, behavior={"scaleDown": rules(0, select="Disabled")})
    yield _question("up-with-unready", [900, 900, 900, ("unready", 900)])
    yield _question("down-with-missing", [100, 100, 100, 100, 100, None], behavior=_QUICK)
    yield _question("all-unready", [("unready", 900)] * 2)
    yield _question("no-samples", [None] * 2)
    yield _question("no-pods", [], replicas=2)
    yield _question("no-replicas", [], replicas=0)
    yield _question("no-replicas-duplicated", [], replicas=0, scheduling="Duplicated")
    yield _question("no-policy", [], replicas=2, scheduling=None)
    yield _question("duplicated", [900] * 4, scheduling="Duplicated")
    yield _question("sidecar", [900] * 4, spec=sidecar)
    yield _question("pod-level-request", [900] * 4, spec={"resources": {"requests": {"cpu": "2"}}})
    yield _question("container", [900] * 4, metric("ContainerResource"), spec=two)
    yield _question("no-request", [900] * 2, spec=no_request)
    yield _question("up-with-a-failed-metric", [900] * 4, metric(), metric("Pods", "absent", averageValue="1"))
    yield _question("external", [], metric("External", "queue", value="1"), replicas=2)
    for scheduling in ("Divided", "Duplicated"):
        for name, kind, goal in (
            ("pods", "Pods", "averageValue"),
            *((g, "Object", g) for g in ("value", "averageValue")),
        ):
            name = f"{name}-{scheduling}".lower()
            wanted = metric(kind, name, **{goal: "8" if goal == "value" else "2"})
            yield _question(name, [None] * 4, wanted, scheduling=scheduling, value=12)


def _seeded(count, seed):
    draw = random.Random(seed)
    for number in range(count):
        level = draw.choice([100, 300, 500, 700, 1500])
        states = draw.choices([*_STATUSES, "missing"], [12, 1, 1, 1, 1], k=draw.choice([2, 4, 6, 8]))
        usages = [
            None if state == "missing" else (state, level + draw.randint(-90, 90) if "ready" in state else None)
            for state in states
        ]
        wanted = [metric(), metric(averageValue="400m"), metric(name="memory", averageUtilization=60)]
        limit = draw.choice([("Pods", 2, 600), ("Percent", 50, 600)])
        behavior = draw.choice([None, _QUICK, {"scaleUp": rules(0, limit), "scaleDown": rules(0, limit)}])
        yield _question(
            f"seeded-{number}",
            usages,
            *draw.sample(wanted, draw.randint(1, 2)),
            scheduling=draw.choice(["Divided", "Divided", "Duplicated"]),
            least=draw.randint(1, 3),
            most=draw.choice([6, 10, 20]),
            **({"behavior": behavior} if behavior else {}),
        )


def _crons(due):
    """Those that are to fire do so once, at `due`."""

    def rule(zone=None, **more):
        local = due.astimezone(ZoneInfo(zone or "UTC"))
        return {"schedule": f"{local.minute} {local.hour} * * *", **({"timeZone": zone} if zone else {}), **more}

    later = [
        ("30 2 28 3 *", "Europe/Oslo"),
        ("30 2 31 10 *", "Europe/Oslo"),
        ("0 9 13 * 5", "America/New_York"),
        ("0 0 29 2 *", "UTC"),
        ("15 */5 * JUN MON-WED", "Australia/Lord_Howe"),
        ("@monthly", "Asia/Tokyo"),
    ]
    asked = {
        "workload": (WEB, rule(targetReplicas=7)),
        "to-zero": (WEB, rule(targetReplicas=0)),
        "unchanged": (WEB, rule(targetReplicas=2)),
        "zone": (WEB, rule("Asia/Kathmandu", targetReplicas=5)),
        "other-zone": (WEB, rule(timeZone="Asia/Tokyo", targetReplicas=5)),
        "suspended": (WEB, rule(targetReplicas=5, suspend=True)),
        "no-target": ({**WEB, "name": "absent"}, rule(targetReplicas=5)),
        "later": (WEB, *({"schedule": text, "timeZone": zone, "targetReplicas": 3} for text, zone in later)),
        "range": (_RANGE, rule(targetMinReplicas=4, targetMaxReplicas=9)),
        "maximum": (_RANGE, rule(targetMaxReplicas=1)),
        "past-maximum": (_RANGE, rule(targetMinReplicas=50)),
    }
    for name, (target, *listed) in asked.items():
        question = _question(f"cron-{name}", [500] * 2)
        named = [{"name": f"rule-{at}", **each} for at, each in enumerate(listed)]
        question["cron"] = {"scaleTargetRef": target, "rules": named}
        yield question if target is _RANGE else question | {"autoscaler": None}


def workload_of(question):
    """The Deployment, and its policy if it has one."""
    workload = deployment(question["replicas"])
    workload["spec"]["template"]["spec"] |= question["podSpec"]
    placed = [policy(question["scheduling"])] if question["scheduling"] else []
    return [_in(question, each) for each in (workload, *placed)]


def autoscalers_of(question):
    kinds = {"autoscaler": "FederatedHPA", "cron": "CronFederatedHPA"}
    return [_in(question, made(_API, kind, spec=question[part])) for part, kind in kinds.items() if question.get(part)]


def pods_of(question, member):
    """Each with its usage."""
    template = workload_of(question)[0]["spec"]["template"]
    for number, (state, usage) in list(enumerate(question["pods"]))[MEMBERS.index(member) :: 2]:
        pod = _in(question, made("v1", "Pod", f"web-{number}", spec=template["spec"], status=_STATUSES[state]))
        pod["metadata"]["labels"] = template["metadata"]["labels"]
        yield pod, usage and {"cpu": f"{usage}m", "memory": f"{usage}Mi"}


def metric_name(question):
    source = question["autoscaler"]["metrics"][0]
    return source[source["type"].lower()]["metric"]["name"]


def syncs(versions):
    """What each sync that changed it left in a FederatedHPA's status."""
    found = [
        {
            "replicas": [status.get("currentReplicas", 0), status["desiredReplicas"]],
            "conditions": {each["type"]: f"{each['status']} {each['reason']}" for each in status["conditions"]},
            "metrics": [
                next((part["current"] for part in each.values() if isinstance(part, dict)), None)
                for each in status.get("currentMetrics") or ()
            ],
        }
        for version in versions
        if (status := version.get("status"))
    ]
    return [each for each, _ in groupby(found)]


def executions(cron):
    """Without the messages, and the moments that the rules took to run."""
    return [
        {
            name: [{key: each[key] for key in each.keys() - {"executionTime", "message"}} for each in part]
            if isinstance(part, list)
            else part
            for name, part in history.items()
        }
        for history in cron["status"]["executionHistories"]
    ]


def saved():
    return [json.loads(line) for line in ANSWERS.read_text().splitlines()]


def _in(question, obj):
    return {**obj, "metadata": {**obj["metadata"], "namespace": question["name"]}}


def _lay_out(hub, members, servers, asked):
    """No controller runs in a member, so its pods are written here."""
    usages, values = {}, {}
    for question in asked:
        for plane in (hub, *members.values()):
            plane.create(namespace(question["name"]))
        for each in workload_of(question):
            hub.create(each)
        for name, member in members.items():
            for pod, usage in pods_of(question, name):
                usages[member.create(pod)["metadata"]["uid"]] = usage
                member.patch(pod, {"status": pod["status"]}, "status")
        if question["value"]:
            values[metric_name(question)] = question["value"] / len(question["pods"])
            for server in servers:
                server.values[metric_name(question)] = str(question["value"] / len(servers))
    for server in servers:
        server.usage = lambda pod: usages[pod["metadata"]["uid"]]
        server.pod_metric = lambda _, name: str(values[name]) if name in values else None
    for question in asked:
        workload = workload_of(question)[0]
        for member in members.values() if question["pods"] else ():
            until(lambda member=member, each=workload: member.api.get(object_url(each)).is_success)
            member.patch(workload, {"status": {"replicas": len(question["pods"]) // 2}}, "status")


def ask(hub, members, servers):
    asked = [*_chosen(), *_seeded(16, seed=1)]
    _lay_out(hub, members, servers, [*asked, *_crons(datetime.now(UTC))])
    history = History(hub, f"/apis/{_API}/federatedhpas")
    asked += _crons((datetime.now(UTC) + timedelta(seconds=SECONDS - 15)).replace(second=0))
    for question in asked:
        try:
            for each in autoscalers_of(question):
                question["began"] = hub.create(each)["metadata"]["creationTimestamp"]
        except Refused as refusal:
            question["refusal"] = json.loads(str(refusal))["message"]
    time.sleep(SECONDS)
    for question in asked:
        answer = {"replicas": hub.get(workload_of(question)[0])["spec"]["replicas"]}
        answer["syncs"] = syncs(history.versions(question["name"]))
        if "cron" in question:
            answer["executions"] = executions(hub.get(autoscalers_of(question)[-1]))
        yield question | {"answer": answer}


def record(folder):
    with ExitStack() as stack:
        hub = stack.enter_context(KarmadaHub(folder))
        members = {name: stack.enter_context(Plane()) for name in MEMBERS}
        servers = [stack.enter_context(MetricsServer(each, (RESOURCE, CUSTOM))) for each in members.values()]
        autoscalers = "federatedHorizontalPodAutoscaler", "cronFederatedHorizontalPodAutoscaler"
        hub.start_controllers("cluster", "clusterStatus", "binding", "execution", *autoscalers)
        for name, member in members.items():
            member.create({**node(), "metadata": {"name": "node"}})
            hub.push_to(name, member)
        until(lambda: all(hub.read(cluster(name), "status.resourceSummary") for name in MEMBERS))
        hub.serve_metrics(RESOURCE, CUSTOM)
        lines = [json.dumps(each, separators=(",", ":"), sort_keys=True) for each in ask(hub, members, servers)]
    ANSWERS.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        record(Path(temporary))
