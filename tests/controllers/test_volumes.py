import pytest

from seatrial.kube.volumes import PROVISIONED_BY, SELECTED_NODE
from tests.conformance.cases.case import HOST, ZONE
from tests.conformance.cases.volumes import DRIVER, bound_pair, claim, csi_node, local_volume, only_in_zones
from tests.conformance.cases.volumes import storage_class as make_class
from tests.support.storage import (
    IMMEDIATE,
    LOCAL,
    ZONAL,
    Run,
    created_at,
    deleted_at,
    ephemeral,
    marked,
    node,
    pod,
    with_spec,
)

NODES = [node("a", "east", rack="r1"), node("b", "west", rack="r2")]
DATA = {"namespace": "default", "name": "data"}


def volume(name, class_name="disk", size="5Gi", **spec):
    """As a person writes one: with no status."""
    return with_spec(local_volume(name, class_name, size, "a"), **spec) | {"status": {}}


def with_topology(name, *keys):
    return with_spec(csi_node(name, {}), drivers=[{"name": DRIVER, "nodeID": name, "topologyKeys": list(keys)}])


def test_an_immediate_claim_prefers_an_existing_volume_and_its_pod_does_not_wait():
    run = Run(*NODES, IMMEDIATE, claim("data", "disk"), volume("big", size="9Gi"), volume("snug"), pod("p", "data"))
    assert (run.bound, run.placed) == ({"data": "snug"}, {"p": ("a", 0)})
    assert {name: each["status"]["phase"] for name, each in run.volumes.items()} == {
        "big": "Available",
        "snug": "Bound",
    }


@pytest.mark.parametrize("classes", [[], [make_class("disk", "kubernetes.io/no-provisioner", "Immediate")]])
def test_a_claim_that_nothing_provisions_waits_for_a_volume(classes):
    run = Run(*NODES, *classes, claim("data", "disk"), pod("p", "data"), created_at(60, volume("late")))
    assert (run.bound, run.placed) == ({"data": "late"}, {"p": ("a", 60)})


def test_a_claim_without_a_class_gets_a_default_that_comes_later():
    default = marked(IMMEDIATE, {"storageclass.kubernetes.io/is-default-class": "true"})
    classless = with_spec(claim("data", ""), storageClassName=None)
    assert Run(*NODES, classless, pod("p", "data"), created_at(60, default)).placed["p"][1] == 60


def test_immediate_volumes_go_to_each_allowed_zone_in_turn():
    in_two = IMMEDIATE | only_in_zones(["east", "west"])
    run = Run(*NODES, node("c", "north"), in_two, *(claim(name, "disk") for name in "xyz"))
    assert [run.reach(name)[ZONE] for name in "xyz"] == [["east"], ["west"], ["east"]]
    assert "in each zone in turn" in run.warnings


BY_RACK = {"allowedTopologies": [{"matchLabelExpressions": [{"key": "rack", "values": ["r1", "r2"]}]}]}


@pytest.mark.parametrize(
    ("objects", "reach"),
    [
        ([ZONAL | BY_RACK, with_topology("b", HOST, ZONE)], {HOST: ["b"], ZONE: ["west"]}),
        ([ZONAL | BY_RACK], {"rack": ["r2"]}),
        ([ZONAL], {ZONE: ["west"]}),
        ([make_class("zonal", "rancher.io/local-path")], {HOST: ["b"]}),
    ],
)
def test_a_provisioned_volume_is_tied_to_the_selected_nodes_topology(objects, reach):
    run = Run(*NODES, *objects, claim("data", "zonal"), pod("p", "data", only_on="b"))
    assert run.reach("data") == reach
    assert ("assumed to be tied" in run.warnings) == (objects == [ZONAL])


def test_a_waiting_claim_stays_unbound_until_a_pod_needs_it():
    assert Run(*NODES, ZONAL, claim("data", "zonal"), volume("free", "zonal")).bound == {"data": None}


def test_a_selected_node_that_does_not_exist_is_given_up():
    stale = marked(claim("data", "zonal"), {SELECTED_NODE: "gone"})
    assert Run(*NODES, ZONAL, stale, pod("p", "data", only_on="b")).placed == {"p": ("b", 0)}


@pytest.mark.parametrize("class_name", ["", "local"])
@pytest.mark.parametrize(("names_volume", "names_claim"), [(True, False), (False, True), (True, True)])
def test_a_hand_written_pair_is_bound_whichever_names_the_other(class_name, names_volume, names_claim):
    wanted = with_spec(claim("data", class_name), volumeName="mine" if names_volume else None)
    mine = volume("mine", class_name, "9Gi", claimRef=DATA if names_claim else None)
    run = Run(*NODES, LOCAL, volume("snug", class_name), mine, wanted, pod("p", "data"))
    assert (run.bound, run.placed) == ({"data": "mine"}, {"p": ("a", 0)})


def test_a_claim_does_not_get_a_named_volume_that_is_too_small():
    wanted = with_spec(claim("data", "disk", "9Gi"), volumeName="small")
    run = Run(*NODES, IMMEDIATE, volume("small"), wanted, pod("p", "data"))
    assert "unbound immediate" in run.pods["p"]["message"]


def test_a_pair_that_arrives_bound_is_left_alone():
    pair = bound_pair("data")
    run = Run(*NODES, IMMEDIATE, *pair, pod("p", "data"))
    assert (list(run.volumes), run.volumes["data"]["spec"]["claimRef"]) == (["data"], DATA)
    assert run.claims["data"]["metadata"]["annotations"] == pair[1]["metadata"]["annotations"]


@pytest.mark.parametrize(("policy", "phase"), [("Retain", "Released"), ("Recycle", "Available"), ("Delete", None)])
def test_a_volume_is_reclaimed_by_its_policy_when_its_claim_goes(policy, phase):
    run = Run(IMMEDIATE, volume("v", persistentVolumeReclaimPolicy=policy), deleted_at(60, claim("data", "disk")))
    assert run.volumes.get("v", {}).get("status", {}).get("phase") == phase


def test_a_local_disk_of_the_static_provisioner_serves_one_ephemeral_volume_after_another():
    disk = marked(volume("v", "local", persistentVolumeReclaimPolicy="Delete"), {PROVISIONED_BY: "local-provisioner"})
    first = deleted_at(60, pod("p", ephemeral("local"), terminationGracePeriodSeconds=0))
    run = Run(*NODES, LOCAL, disk, first, pod("q", ephemeral("local")))
    assert (run.placed, run.bound) == ({"p": ("a", 0), "q": ("a", 60)}, {"q-v0": "v"})


def test_an_ephemeral_claim_and_its_volume_come_and_go_with_the_pod():
    objects = [*NODES, ZONAL, deleted_at(60, pod("p", ephemeral("zonal")))]
    during, after = Run(*objects, until=30), Run(*objects)
    assert (during.claims["p-v0"]["status"]["phase"], during.placed["p"][1]) == ("Bound", 0)
    assert not after.claims
    assert not after.volumes


def test_a_claim_that_merely_has_an_ephemeral_volumes_name_is_neither_used_nor_removed():
    run = Run(*NODES, ZONAL, claim("p-v0", "zonal"), deleted_at(60, pod("p", ephemeral("zonal"))))
    assert "(pod is not owner)" in run.pods["p"]["message"]
    assert run.bound == {"p-v0": None}
