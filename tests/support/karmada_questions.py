"""Seeded placement questions, and a real Karmada's answers to them.

`python -m tests.support.karmada_questions` asks again, and rewrites the recorded answers.
"""

import json
import operator
import random
import tempfile
import time
from itertools import accumulate, pairwise
from pathlib import Path

from tests.support.federation_planes import deployment, namespace, until
from tests.support.karmada import KarmadaHub, cluster
from tests.support.paths import ROOT
from tests.support.plane import body_of, object_url

ANSWERS = ROOT / "tests" / "multicluster" / "hub" / "cases" / "karmada-answers.jsonl"
MAINTENANCE = {"key": "maint", "value": "disk", "effect": "NoSchedule"}
CLUSTERS = [
    cluster("a", {"tier": "gold"}, provider="aws", region="eu", zones=["eu-1"]),
    cluster("b", {"tier": "silver"}, provider="gcp", region="eu", zones=["eu-1", "eu-2"]),
    cluster("c", {"tier": "gold"}, provider="aws", region="us", zones=["us-1"], taints=[MAINTENANCE]),
    cluster("d", provider="gcp", region="us"),
    cluster("e", {"tier": "silver"}, region="asia", zones=["asia-1"]),
    cluster("f", {"tier": "gold"}, taints=[{"key": "gone", "effect": "NoExecute"}]),
    cluster("g", provider="aws", region="us", zone="us-2"),
    cluster("h"),
]
ROOM = {"a": 12, "b": 7, "c": 20, "d": 7, "e": 3, "f": 30, "g": 5, "h": 0}
"""How many more pods each has room for, whatever is placed."""
_JSON_PATCH = {"Content-Type": "application/json-patch+json"}
_VALUES = {"provider": ["aws", "gcp"], "region": ["eu", "us", "asia"], "zone": ["eu-1", "eu-2", "us-1", "us-2"]}
_TOLERATIONS = [
    {"operator": "Exists"},
    {"key": "maint", "operator": "Exists"},
    {"key": "maint", "value": "disk"},
    {"key": "maint", "value": "net"},
    {"key": "maint", "operator": "Exists", "effect": "NoExecute"},
    {"key": "gone", "operator": "Exists", "effect": "NoExecute"},
]


def questions(count, seed):
    """Each is a workload's life: the spec of its policy and its replicas, and then two changes of either."""
    draw = random.Random(seed)
    for _ in range(count):
        steps = [{"policy": _policy(draw), "replicas": _replicas(draw)}]
        for _ in range(2):
            change = {"policy": _policy(draw)} if draw.random() < 0.3 else {"replicas": _replicas(draw)}
            steps.append(steps[-1] | change)
        yield steps


def save(lives):
    """A line for each. A step has no policy if it keeps the last."""
    with ANSWERS.open("w") as file:
        for life in lives:
            steps = [life[0]]
            for last, step in pairwise(life):
                steps.append({name: part for name, part in step.items() if name != "policy" or part != last[name]})
            print(json.dumps(steps, separators=(",", ":")), file=file)


def saved():
    return [list(accumulate(json.loads(line), operator.or_)) for line in ANSWERS.read_text().splitlines()]


def policy_of(name, step):
    head = {"apiVersion": "policy.karmada.io/v1alpha1", "kind": "PropagationPolicy"}
    spec = {"resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Deployment", "name": name}], **step["policy"]}
    return {**head, "metadata": {"namespace": "shop", "name": name}, "spec": spec}


def workload_of(name, step):
    return {**deployment("shop", step["replicas"]), "metadata": {"namespace": "shop", "name": name}}


def outcome(binding):
    scheduled = next(each for each in binding["status"]["conditions"] if each["type"] == "Scheduled")
    return {
        "clusters": {each["name"]: each.get("replicas", 0) for each in binding["spec"].get("clusters") or ()},
        "reason": scheduled["reason"],
        "group": binding["status"].get("schedulerObservingAffinityName", ""),
    }


def _replicas(draw):
    return draw.choice([0, 1, 2, 3, 5, 6, 7, 9, 10, 13, 16, 21, 30, 45])


def _some(draw, values, most):
    return sorted(draw.sample(list(values), draw.randint(1, most)))


def _affinity(draw):
    field = draw.choice(list(_VALUES))
    by_field = {"key": field, "operator": draw.choice(["In", "NotIn"]), "values": _some(draw, _VALUES[field], 2)}
    by_label = {"key": "tier", "operator": draw.choice(["In", "NotIn"]), "values": [draw.choice(["gold", "silver"])]}
    parts = {
        "clusterNames": _some(draw, ROOM, 6),
        "exclude": _some(draw, ROOM, 2),
        "labelSelector": {"matchExpressions": [by_label]},
        "fieldSelector": {"matchExpressions": [by_field]},
    }
    return {name: parts[name] for name in _some(draw, parts, draw.choice([1, 1, 2]))}


def _policy(draw):
    weights = [{"targetCluster": _affinity(draw), "weight": draw.randint(1, 5)} for _ in range(draw.randint(1, 3))]
    divided = {"replicaSchedulingType": "Divided"}
    scheduling = [
        None,
        {"replicaSchedulingType": "Duplicated"},
        divided,
        divided | {"weightPreference": {"staticWeightList": weights}},
        *[divided | {"weightPreference": {"dynamicWeight": "AvailableReplicas"}}] * 2,
        *[divided | {"replicaDivisionPreference": "Aggregated"}] * 2,
    ]
    placement = {"replicaScheduling": chosen} if (chosen := draw.choice(scheduling)) else {}
    if (chance := draw.random()) < 0.35:
        placement["clusterAffinity"] = _affinity(draw)
    elif chance < 0.6:
        placement["clusterAffinities"] = [{"affinityName": name, **_affinity(draw)} for name in _some(draw, "xyz", 3)]
    if draw.random() < 0.4:
        placement["clusterTolerations"] = draw.sample(_TOLERATIONS, draw.randint(1, 2))
    if draw.random() < 0.4:
        fields = ["cluster", *draw.choice([[], [], ["region"], ["region"], ["zone"], ["provider"]])]
        placement["spreadConstraints"] = [
            {"spreadByField": field, "minGroups": least, "maxGroups": least + draw.randint(0, 2)}
            for field in fields
            for least in [draw.randint(1, 3 if field == "cluster" else 2)]
        ]
    suspension = draw.choice([{"dispatching": True}, {"dispatchingOnClusters": {"clusterNames": _some(draw, ROOM, 3)}}])
    return {"placement": placement} | ({"suspension": suspension} if draw.random() < 0.1 else {})


def ask(hub, asked):
    """The questions, with an `answer` in each step. No member exists: their room is written by hand."""
    for each in CLUSTERS:
        name = each["metadata"]["name"]
        hub.create(namespace(f"karmada-es-{name}"))
        hub.create({**each, "spec": {**each["spec"], "syncMode": "Pull"}})
        apis = [{"groupVersion": "apps/v1", "resources": [{"name": "deployments", "kind": "Deployment"}]}]
        summary = {"allocatable": {"cpu": "99", "pods": str(ROOM[name])}}
        hub.patch(each, {"status": {"apiEnablements": apis, "resourceSummary": summary}}, "status")
    hub.create(namespace("shop"))
    hub.start_controllers("binding")
    lives = {f"q{number}": [dict(step) for step in steps] for number, steps in enumerate(asked)}
    for turn in range(3):
        steps = {name: life[turn] for name, life in lives.items()}
        wanted = {name: _put(hub, name, step, is_new=not turn) for name, step in steps.items()}
        until(lambda wanted=wanted: _lagging(hub, wanted), [])
        bindings, works = _at_rest(hub)
        paused = [work["metadata"] for work in works if work["spec"].get("suspendDispatching")]
        for name, step in steps.items():
            binding = bindings[name]
            mine = [each for each in paused if binding["metadata"]["name"] in each["annotations"].values()]
            step["answer"] = outcome(binding)
            if not turn:  # With no member to finish deleting them, later steps would find earlier Works.
                step["paused"] = sorted(each["namespace"][-1] for each in mine)
                step["uid"] = binding["spec"]["resource"]["uid"]
    return list(lives.values())


def _put(hub, name, step, *, is_new):
    policy, workload = policy_of(name, step), workload_of(name, step)
    if is_new:
        stored = hub.create(policy)
        hub.create(workload)
    else:
        replacing = [{"op": "replace", "path": "/spec", "value": policy["spec"]}]
        stored = body_of(hub.api.patch(object_url(policy), json=replacing, headers=_JSON_PATCH))
        hub.patch(workload, {"spec": {"replicas": step["replicas"]}})
    return _asked_in({**stored["spec"], "replicas": step["replicas"]})


def _asked_in(spec):
    return spec.get("replicas", 0), spec.get("placement", {}), spec.get("suspension") or None


def _listed(hub, path):
    return body_of(hub.api.get(f"/apis/work.karmada.io/{path}"))["items"]


def _bindings(hub):
    return {each["spec"]["resource"]["name"]: each for each in _listed(hub, "v1alpha2/resourcebindings")}


def _lagging(hub, wanted):
    time.sleep(3)  # The list is long.
    found = {name: _asked_in(each["spec"]) for name, each in _bindings(hub).items() if "status" in each}
    return [name for name in wanted if found.get(name) != wanted[name]]


def _at_rest(hub):
    """A binding that the scheduler refuses does not show which version it looked at, so only quiet can tell."""
    before = None
    while (found := (_bindings(hub), _listed(hub, "v1alpha1/works"))) != before:
        before = found
        time.sleep(10)
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, KarmadaHub(Path(folder)) as running:
        answered = ask(running, questions(150, seed=1))
    save(answered)
