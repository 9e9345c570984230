"""What only real API servers do: refuse writes, lose answers, and have other writers."""

import pytest

from seatrial.base.errors import InputError
from seatrial.multicluster.hub.karmada import HPA
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.ports import UnavailableError
from tests.support.federations import WEB, WEB_HPA, Bench, deployment, hpa, policy

SPLIT = {"east": (1, 8), "west": (1, 2)}


def bench():
    return Bench([deployment(), policy({"east": 4, "west": 1}), hpa()]).wait()


def test_a_refused_lowering_holds_back_the_raise_and_is_named():
    run = bench()
    run.links["east"].failing, run.links["east"].error = HPA, InputError("a webhook said no")
    assert run.apply(policy({"east": 1, "west": 4})).wait(600).ranges == SPLIT
    assert run.condition("Distributed") == "False WriteFailed east: a webhook said no"
    run.links["east"].failing = None
    assert run.wait(30).ranges == {"east": (1, 2), "west": (1, 8)}


def test_a_raise_whose_answer_was_lost_counts_as_given():
    run = bench()
    west = run.links["west"]
    west.failing, west.error = HPA, UnavailableError("no answer")
    run.apply(policy({"east": 1, "west": 4})).wait()
    west.set_reachable(False)
    run.change("west", HPA, WEB_HPA, maxReplicas=8)
    assert run.restart().apply(policy({"east": 4, "west": 1})).wait(600).ranges == {"east": (1, 2), "west": (1, 8)}
    west.failing = None
    west.set_reachable(True)
    assert run.wait(60).ranges == SPLIT


def adoption():
    run = Bench([deployment(), policy({"east": 4, "west": 1}), hpa()])
    return run.apply(deployment(3), "east").apply(hpa(1, 8, labelled=False), "east").apply(deployment(5), "west")


def test_adoption_cuts_no_member_for_one_that_is_out_of_reach():
    run = adoption()
    run.links["east"].set_reachable(False)
    assert "west" not in run.restart().wait(1).ranges
    assert run.wait(60).ranges["west"] == (1, 5)
    run.links["east"].set_reachable(True)
    assert run.wait().ranges == {"east": (1, 5), "west": (1, 5)}


def test_adoption_cuts_no_member_for_one_that_refuses():
    run = adoption()
    run.links["east"].failing, run.links["east"].error = HPA, InputError("forbidden")
    assert run.wait(60).ranges == {"east": (1, 8)}
    run.links["east"].failing = None
    assert run.wait(30).ranges == {"east": (1, 5), "west": (1, 5)}


@pytest.mark.parametrize("spec", [{}, {"spec": {"resource": "web"}}, {"spec": {"clusters": [{"replicas": 1}]}}])
def test_a_malformed_binding_is_named(spec):
    metadata = {"namespace": "shop", "name": "web-deployment"}
    binding = {"apiVersion": "work.karmada.io/v1alpha2", "kind": "ResourceBinding", "metadata": metadata, **spec}
    assert "web-deployment lacks a valid resource" in Bench([deployment(), policy(), hpa(), binding]).wait().warnings


def test_a_restart_writes_nothing():
    run = bench().change("east", "Deployment", WEB, replicas=6)
    writes = run.writes
    assert run.restart().wait(600).writes == writes


def test_an_empty_hub_takes_nothing_from_the_members():
    run = bench().change("west", "Deployment", WEB, replicas=2)
    run.hub = MemoryStore(run.clock)
    run.hub_link = type(run.hub_link)(run.hub)
    run.restart().wait(60)
    for restored in (policy({"east": 4, "west": 1}), deployment(), hpa()):
        run.apply(restored).wait(60)
        assert (run.ranges, run.replicas) == (SPLIT, {"east": 1, "west": 2})
    assert run.template["spec"]["replicas"] == 3


def test_another_manager_is_named_for_a_while():
    run = bench().change("east", "Deployment", WEB, managed_by="kube-controller-manager", replicas=6)
    assert run.condition("SoleManager").startswith("True")
    run.change(None, "Deployment", WEB, managed_by="argocd-controller", replicas=2)
    run.change("west", HPA, WEB_HPA, managed_by="kustomize-controller", maxReplicas=50)
    assert (run.ranges, run.replicas, run.template["spec"]["replicas"]) == (SPLIT, {"east": 6, "west": 1}, 7)
    named = run.restart().wait(60).condition("SoleManager")
    assert named.startswith("False OtherManager the hub: argocd-controller writes spec.replicas")
    assert "west: kustomize-controller writes HPA shop/web-hpa" in named
    assert run.wait(600).condition("SoleManager").startswith("True")
