"""Which fields of a pod an update may change."""

import pytest

from seatrial.kube.pods import allowed_edits

GATES = {"schedulingGates": [{"name": "wait"}]}
TERM = {"matchExpressions": [{"key": "disk", "operator": "Exists"}]}
NODES = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [TERM]}}}
PODS = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]}}
UPDATES = {
    "toleration": ({}, {"tolerations": [{"operator": "Exists"}]}, True),
    "deadline": ({}, {"activeDeadlineSeconds": 5}, True),
    "grace-period": ({}, {"terminationGracePeriodSeconds": 1}, False),
    "selector": ({}, {"nodeSelector": {"disk": "ssd"}}, False),
    "node-affinity": ({}, {"affinity": NODES}, False),
    "gate-removed": (GATES, {"schedulingGates": None}, True),
    "gated-selector": (GATES, {"nodeSelector": {"disk": "ssd"}}, True),
    "gated-node-affinity": (GATES, {"affinity": NODES}, True),
    "gated-pod-affinity": (GATES, {"affinity": PODS}, False),
}


@pytest.mark.parametrize("name", UPDATES)
def test_an_edit_is_taken_or_left(name):
    spec, change, is_allowed = UPDATES[name]
    assert allowed_edits(spec, spec | change) == (change if is_allowed else {})


def test_a_gated_pod_takes_only_the_node_affinity_of_an_edit_to_both():
    assert allowed_edits(GATES, GATES | {"affinity": NODES | PODS}) == {"affinity": NODES}


@pytest.mark.real
def test_the_api_server_allows_the_same_edits(plane):
    path, allowed = "/api/v1/namespaces/default/pods", {}
    for name, (spec, change, _) in UPDATES.items():
        spec = spec | {"containers": [{"name": "main", "image": "app"}]}
        pod = plane.api.post(path, json={"metadata": {"name": name}, "spec": spec}).raise_for_status().json()
        pod["spec"] |= change | {"tolerations": pod["spec"].get("tolerations", []) + change.get("tolerations", [])}
        allowed[name] = plane.api.put(f"{path}/{name}", json=pod).status_code
    assert allowed == {name: 200 if is_allowed else 422 for name, (_, _, is_allowed) in UPDATES.items()}
