import pytest

from seatrial.kube.defaults.pod_security import ENFORCE, violations
from seatrial.kube.objects import edited
from tests.support.dumps import with_container
from tests.support.plane import collection_url
from tests.support.scenes import Run, node, pod, stored, terminating, timed
from tests.support.workloads import workload

SHARED = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
OWN = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}


def hardened(own=None, shared=None, **spec):
    made = pod("p", securityContext=SHARED | (shared or {}), **spec)
    return with_container(made, securityContext=OWN | (own or {}))


def namespace(name, level):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {ENFORCE: level}}}


PODS = [
    pod("p"),
    hardened(),
    *(hardened(**{name: True}) for name in ("hostNetwork", "hostPID", "hostIPC")),
    hardened(initContainers=[{"name": "init", "image": "x"}]),
    hardened(volumes=[{"name": "v", "hostPath": {"path": "/"}}]),
    hardened(volumes=[{"name": "v", "nfs": {"server": "files.invalid", "path": "/"}}]),
    hardened(volumes=[{"name": "v", "emptyDir": {}}]),
    with_container(hardened(), ports=[{"containerPort": 80, "hostPort": 80}]),
    hardened({"privileged": True, "allowPrivilegeEscalation": True}),
    *(hardened({"capabilities": {"drop": ["ALL"], "add": [each]}}) for each in ("NET_BIND_SERVICE", "KILL", "NET_RAW")),
    hardened({"capabilities": {"drop": ["all"]}}),
    hardened({"runAsNonRoot": False}),
    hardened({"runAsNonRoot": True}, {"runAsNonRoot": None}),
    hardened({"runAsNonRoot": True}, {"runAsNonRoot": False}),
    *(hardened({"runAsUser": each}) for each in (0, 1)),
    hardened(shared={"seccompProfile": None}),
    hardened({"seccompProfile": {"type": "RuntimeDefault"}}, {"seccompProfile": None}),
    *(hardened({name: {"type": "Unconfined"}}) for name in ("seccompProfile", "appArmorProfile")),
    *(hardened({"seLinuxOptions": each}) for each in ({}, {"type": "container_t"}, {"type": "spc_t"}, {"user": "u"})),
    *(hardened(shared={"sysctls": [{"name": each, "value": "1"}]}) for each in ("net.ipv4.tcp_rmem", "kernel.msgmax")),
    pod("p", os={"name": "windows"}, securityContext={"runAsNonRoot": True}),
]


@pytest.mark.parametrize("level", ["privileged", "baseline", "restricted"])
def test_the_same_pods_are_refused_as_by_an_api_server(plane, level):
    home = plane.create(namespace(f"security-{level}", level))
    for each in (edited(each, "metadata", namespace=f"security-{level}") for each in PODS):
        answer = plane.api.post(collection_url(each), json=each, params={"dryRun": "All"})
        assert answer.is_success or "violates PodSecurity" in answer.text, answer.text
        assert bool(violations(home, each)) == answer.is_error, (each["spec"], answer.text)


def test_a_release_that_breaks_its_namespaces_level_is_unknown():
    cluster = [node("a"), namespace("default", "baseline")]
    (doubt,) = Run([*cluster, workload("Deployment", pods={"hostPID": True})]).summary["unknowns"]
    assert doubt.endswith("(1 object: Deployment default/web: hostPID)")
    for allowed in (workload("Deployment"), stored(pod("p", hostPID=True)), timed(pod("p", hostPID=True), run_for=5)):
        assert Run([*cluster, allowed]).result.verdict == "fits"


def test_so_is_one_for_a_namespace_that_is_being_deleted():
    leaving = terminating(stored(namespace("default", "privileged")), 0)
    assert "being deleted" in Run([node("a"), leaving, workload("Deployment")]).summary["unknowns"][0]
