"""Which hubs `seatrial federate` takes, and what it says of the others."""

import json
from contextlib import contextmanager

import pytest

from seatrial.base.errors import InputError
from seatrial.client.client import ApiClient
from seatrial.client.kubeconfig import load_connection
from seatrial.kube.kinds import FEDERATED_HPA, MEMBER_CLUSTER, PROPAGATION_POLICY
from seatrial.multicluster.federate.definitions import definition, resource_of
from seatrial.multicluster.federate.preflight import HubCheck
from tests.support.api_stubs import kubeconfig
from tests.support.federation_planes import DEPLOY, AuditedPlane, Running, deployment, hpa, run, until
from tests.support.metrics_server import HPA_CONTROLLER
from tests.support.plane import MERGE_PATCH, free_ports, object_url

pytestmark = pytest.mark.real


def evidence(plane, karmada=False):
    with ApiClient(load_connection(plane.limited), read_only=True) as client:
        try:
            HubCheck(client, pytest.fail).refuse_controllers(karmada=karmada)
        except InputError as error:
            return str(error).partition(": ")[2].partition(". A hub")[0]
    return None


@contextmanager
def holding(plane, *objects):
    for obj in objects:
        plane.create(obj)
    try:
        yield
    finally:
        for obj in objects:
            plane.delete(obj)


def account(name, namespace="kube-system"):
    return {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": namespace, "name": name}}


MANAGERS_LEASE = {
    "apiVersion": "coordination.k8s.io/v1",
    "kind": "Lease",
    "metadata": {"namespace": "kube-system", "name": "kube-controller-manager"},
    "spec": {"holderIdentity": "somewhere"},
}


@pytest.mark.parametrize(
    ("controller", "kind"), [("deployment-controller", "ReplicaSet"), (HPA_CONTROLLER, "HorizontalPodAutoscaler")]
)
def test_a_controller_with_no_lease_and_no_work_is_found(bare, controller, kind):
    bare.kubectl("delete", "deployments", "--all", "--all-namespaces")
    until(lambda: evidence(bare), None)
    bare.controllers([controller])
    try:
        until(lambda: evidence(bare), f"some program watches its pods and its {kind}s, as their controller does")
    finally:
        bare.stop("kube-controller-manager")


def test_a_controller_manager_is_judged_by_its_accounts(bare):
    until(lambda: evidence(bare), None)
    with holding(bare, MANAGERS_LEASE):
        assert "holds its Lease" in evidence(bare)
        assert evidence(bare, karmada=True) is None
        with holding(bare, account("namespace-controller")):
            assert evidence(bare) is None
            with holding(bare, account("horizontal-pod-autoscaler")):
                assert "kube-system/horizontal-pod-autoscaler" in evidence(bare, karmada=True)
    with holding(bare, account("default", "kube-public")):
        assert "default service accounts" in evidence(bare)


def test_from_a_bare_hub_to_one_that_turns_out_to_have_controllers(tmp_path):
    dead = kubeconfig(tmp_path / "dead", f"https://127.0.0.1:{free_ports(1)[0]}")
    with AuditedPlane(tmp_path / "hub", "hub") as hub:
        limited = ["federate", "--kubeconfig", hub.limited, f"--member=east={dead}"]
        admin = ["federate", "--kubeconfig", hub.kubeconfig, f"--member=east={dead}", "--install-crds"]
        briefly = ["--duration=0", "--listen=0"]

        def defined():
            return hub.kubectl("get", "crds", "-o", "jsonpath={.items[*].spec.names.kind}").split()

        assert "resourcebindings.work.karmada.io; give --install-crds" in run(*limited, *briefly, status=2).stderr
        assert "as an administrator" in run(*limited, *briefly, "--install-crds", status=2).stderr
        assert run(*admin, "--dry-run").stdout.count("hub: would create CustomResourceDefinition") == 4
        assert defined() == [] and hub.writes() == []

        theirs = [hub.create(definition(resource_of(kind)).body) for kind in (PROPAGATION_POLICY, FEDERATED_HPA)]
        said = run(*admin, *briefly, "-o", "json")
        assert "member east is out of reach" in said.stderr and "Karmada runs" not in said.stderr
        assert sorted(json.loads(line)["name"] for line in said.stdout.splitlines()) == [
            "clusterpropagationpolicies.policy.karmada.io",
            "clusters.cluster.karmada.io",
            "resourcebindings.work.karmada.io",
        ]
        assert hub.get(theirs[0])["metadata"]["generation"] == 1

        hub.create(hpa("default") | {"apiVersion": "autoscaling.karmada.io/v1alpha1", "kind": "FederatedHPA"})
        with Running(tmp_path, *limited) as controller:
            controller.says("the hub has FederatedHPA default/web, but federate does not run it")
            template = hub.create(deployment("default"))
            url = f"{object_url(template)}/status?fieldManager=kube-controller-manager"
            hub.api.patch(url, json={"status": {"replicas": 1}}, headers=MERGE_PATCH)
            until(controller.process.poll, 2)
            assert "kube-controller-manager wrote the status of Deployment default/web" in controller.said
        assert "Karmada runs" not in run(*limited, "--dry-run", "--force").stderr

        assert "does not serve overridepolicies" in run(*limited, "--dry-run", "--force", "--karmada", status=2).stderr
        run(*admin, *briefly, "--force", "--karmada")
        hub.patch(definition(resource_of(MEMBER_CLUSTER)).body, {"spec": {"names": {"categories": None}}})
        until(lambda: "Karmada runs" in run(*limited, "--dry-run", "--force").stderr)


def test_the_deployment_is_valid_and_meets_the_restricted_policy(bare):
    bare.kubectl("apply", "--validate=strict", "--warnings-as-errors", "-f", DEPLOY / "federate.yaml")
