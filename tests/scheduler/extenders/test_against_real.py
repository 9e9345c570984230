"""One extender, asked by the built-in scheduler and by kube-scheduler."""

import json
import subprocess
import zlib

import pytest

from seatrial import RealBackend, Simulation
from tests.support.config_cases import configuration
from tests.support.plugins import extender, offered, passing, priority_class
from tests.support.programs import program
from tests.support.scenes import node, pod, timed

pytestmark = pytest.mark.real
NODES = [f"n{number}" for number in range(6)]


def rank(request):
    """An order of the nodes that differs from pod to pod."""
    name = request["Pod"]["metadata"]["name"]
    return sorted(NODES, key=lambda each: zlib.crc32(f"{each}{name * 3}{each}".encode()) % 1009)


def filter_(request):
    name, order = request["Pod"]["metadata"]["name"], rank(request)
    if name == "unwanted":
        first, second, *_ = sorted(offered(request))
        return passing(request, (), FailedNodes={first: "busy"}, FailedAndUnresolvableNodes={second: "never"})
    allowed = order if name.startswith("urgent") else order[:4]
    return passing(request, allowed, FailedNodes={each: "unlucky" for each in offered(request) if each not in allowed})


def prioritize(request):
    return [{"Host": name, "Score": rank(request).index(name)} for name in offered(request)]


def preempt(request):
    nodes = request["NodeNameToMetaVictims"] or {
        name: {"Pods": [{"UID": each["metadata"]["uid"]} for each in victims["Pods"]]}
        for name, victims in request["NodeNameToVictims"].items()
    }
    chosen = [] if request["Pod"]["metadata"]["name"] == "urgent-in-vain" else [min(nodes, key=rank(request).index)]
    return {"NodeNameToMetaVictims": {name: nodes[name] for name in chosen}}


def history():
    classes = [priority_class(f"level-{level}", level) for level in range(1, 21)]
    quick = {"terminationGracePeriodSeconds": 0}
    plain = [timed(pod(f"p{n}", 1, priorityClassName=f"level-{n + 1}", **quick), n + 2) for n in range(14)]
    urgent = [
        timed(pod(name, 4, priorityClassName="level-20"), 30 + 10 * n)
        for n, name in enumerate(("urgent-1", "urgent-2", "urgent-in-vain"))
    ]
    residents = [pod(f"on-{name}", 1, on=name, **quick) for name in NODES]
    return [*map(node, NODES), *classes, *residents, timed(pod("unwanted"), 1, delete_at=2), *plain, *urgent]


def outcome(simulation):
    early = {row["name"]: row["message"] for row in simulation.run(1).pods}
    rows = list(simulation.run(60).pods)
    table = {row["name"]: (row["node"], row["outcome"], row["scheduled"]) for row in rows}
    return table, early["unwanted"], next(row["message"] for row in rows if row["name"] == "urgent-in-vain")


@pytest.mark.parametrize("caches_nodes", [False, True])
def test_both_schedulers_place_and_preempt_alike(caches_nodes):
    kubectl, real = program("kubectl"), None

    def bind(request):
        if real:
            target = {"metadata": {"name": request["PodName"]}, "target": {"kind": "Node", "name": request["Node"]}}
            path = f"/api/v1/namespaces/{request['PodNamespace']}/pods/{request['PodName']}/binding"
            words = [kubectl, "--kubeconfig", real.kubeconfig, "create", "--raw", path, "-f", "-"]
            subprocess.run(words, input=json.dumps(target).encode(), check=True, capture_output=True)
        return {}

    verbs = {"filter": filter_, "prioritize": prioritize, "preempt": preempt}
    with extender(**verbs, **({"bind": bind} if caches_nodes else {})) as server:
        entry = server.entry | {"weight": 50, "nodeCacheCapable": caches_nodes, "httpTimeout": "60s"}
        options = {"scheduler_config": configuration(extenders=[entry]), "allow_extenders": True}
        ours = outcome(Simulation(history(), **options))
        our_requests, server.requests = server.requests, []
        with Simulation(history(), backend=RealBackend(), **options) as real:
            theirs = outcome(real)
    assert ours == theirs
    assert {(verb, *request) for verb, request in our_requests} == {
        (verb, *request) for verb, request in server.requests
    }
    assert sum(row[1] == "Preempted" for row in ours[0].values()) >= 2
    assert "1 busy, 1 never" in ours[1]
    assert "no candidate node" in ours[2]
