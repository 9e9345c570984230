import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import seatrial
from seatrial.kube.objects import edited
from tests.conformance.cases.case import HOST, ZONE, manifest
from tests.conformance.cases.volumes import (
    DRIVER,
    STORAGE_API,
    bound_pair,
    claim,
    csi_node,
    local_volume,
    only_in_zones,
    reachable_from,
)
from tests.support.storage import LOCAL, ZONAL, Run, created_at, deleted_at, marked, node, pod, with_spec

NODES = [node("a", "east"), node("b", "west")]
TRACKING = manifest(STORAGE_API, "CSIDriver", DRIVER, spec={"storageCapacity": True})
NO_VOLUME = "didn't find available persistent volumes to bind"


def capacity(size, zone):
    topology = {"matchLabels": {ZONE: zone}}
    fields = {"storageClassName": "zonal", "capacity": size, "nodeTopology": topology}
    return manifest(STORAGE_API, "CSIStorageCapacity", zone, "default", **fields)


def test_a_claim_takes_the_smallest_volume_that_is_large_enough():
    volumes = [local_volume(size.lower(), "local", size, "a") for size in ("50Gi", "4Gi", "10Gi")]
    assert Run(*NODES, LOCAL, *volumes, claim("data", "local"), pod("p", "data")).bound == {"data": "10gi"}


def test_two_pods_of_one_instant_do_not_get_the_same_volume():
    claims = [claim("one", "local"), claim("two", "local")]
    run = Run(*NODES, LOCAL, local_volume("only", "local", "5Gi", "b"), *claims, pod("p", "one"), pod("q", "two"))
    assert run.placed == {"p": ("b", 0)}
    assert f"2 node(s) {NO_VOLUME}" in run.pods["q"]["message"]


@pytest.mark.parametrize("existing", [[], [local_volume("disk", "zonal", "5Gi", "a")]])
def test_a_pod_cannot_stray_from_a_claim_that_another_took_in_the_same_instant(existing):
    run = Run(
        *NODES, ZONAL, *existing, claim("data", "zonal"), pod("p", "data", only_on="a"), pod("q", "data", only_on="b")
    )
    assert run.placed == {"p": ("a", 0)}
    assert "didn't match PersistentVolume's node affinity" in run.pods["q"]["message"]


def test_a_pod_refused_for_the_selected_node_may_use_the_rest_of_the_zone_once_the_claim_is_bound():
    pods = [pod("p", "data", only_on="a"), pod("q", "data", only_on="c")]
    assert Run(*NODES, node("c", "east"), ZONAL, claim("data", "zonal"), *pods).placed["q"][0] == "c"


def test_a_volume_cannot_select_nodes_by_field_because_upstream_hides_their_names():
    volume, bound = bound_pair("data")
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
    volume = with_spec(volume, nodeAffinity={"required": {"nodeSelectorTerms": [term]}})
    assert Run(*NODES, volume, bound).ask(pod("p", "data"))["feasible"] == ["a", "b"]


def test_provisioning_needs_capacity_and_says_that_it_uses_none_up():
    run = Run(
        *NODES, ZONAL, TRACKING, capacity("1Gi", "east"), capacity("5Gi", "west"), claim("c", "zonal"), pod("p", "c")
    )
    assert run.placed == {"p": ("b", 0)}
    assert "do not use them up" in run.warnings
    assert run.simulation.result().verdict == "unknown"


def pinned_pair(zone):
    volume, bound = bound_pair("data")
    return with_spec(volume, nodeAffinity=reachable_from(ZONE, zone)), bound


def in_tree_pair():
    volume, bound = bound_pair("data", source={"awsElasticBlockStore": {"volumeID": "vol-1"}})
    return with_spec(volume, nodeAffinity=reachable_from(ZONE, "north")), bound


MIGRATED = {"storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/aws-ebs"}
CURES = {
    "claim": ([ZONAL], created_at(60, claim("data", "zonal"))),
    "class": ([claim("data", "zonal")], created_at(60, ZONAL)),
    "free volume": ([LOCAL, claim("data", "local")], created_at(60, local_volume("v", "local", "5Gi", "a"))),
    "bound volume": ([pinned_pair("east")[1]], created_at(60, pinned_pair("east")[0])),
    "node": ([LOCAL, claim("data", "local"), local_volume("v", "local", "5Gi", "c")], created_at(60, node("c"))),
    "node label": (
        [LOCAL, claim("data", "local"), local_volume("v", "local", "5Gi", "c")],
        created_at(60, node("a", **{HOST: "c"})),
    ),
    "topology": ([ZONAL | only_in_zones(["north"]), claim("data", "zonal")], created_at(60, ZONAL)),
    "new capacity": ([ZONAL, TRACKING, claim("data", "zonal")], created_at(60, capacity("9Gi", "east"))),
    "more capacity": (
        [ZONAL, TRACKING, claim("data", "zonal"), capacity("1Gi", "east")],
        created_at(60, capacity("9Gi", "east")),
    ),
    "driver gone": ([ZONAL, claim("data", "zonal")], deleted_at(60, TRACKING)),
    "migration": (
        [node("c", **{"topology.ebs.csi.aws.com/zone": "north"}), *in_tree_pair()],
        created_at(60, marked(csi_node("c", {}), MIGRATED)),
    ),
    "zone label": (
        [edited(bound_pair("data")[0], "metadata", labels={ZONE: "north"}), bound_pair("data")[1]],
        created_at(60, node("c", "north")),
    ),
}


@pytest.mark.parametrize("cure", CURES)
def test_a_refused_pod_is_placed_as_soon_as_its_storage_allows(cure):
    objects, change = CURES[cure]
    assert Run(*NODES, *objects, change, pod("p", "data")).placed["p"][1] == 60


def test_other_claims_and_volumes_do_not_retry_a_pod():
    others = [created_at(30, each) for each in (claim("other", "zonal"), pod("q", "other"), *bound_pair("third"))]
    simulation = seatrial.Simulation([*NODES, LOCAL, ZONAL, claim("data", "local"), pod("p", "data"), *others])
    tried = []
    simulation._engine.cluster.scheduler.subscribe(lambda info, *_: tried.append(info.key))
    simulation.run()
    assert tried == ["default/p", "default/q"]


@pytest.mark.parametrize(
    ("objects", "hint"),
    [
        ([], "get pvc,pv"),
        ([claim("data", "zonal")], "StorageClass zonal was missing"),
        ([bound_pair("data")[1]], "get pv "),
        ([ZONAL, TRACKING, claim("data", "zonal")], "get csistoragecapacities"),
    ],
)
def test_a_warning_names_the_kind_that_the_sources_may_have_left_out(objects, hint):
    run = Run(*NODES, *objects, pod("p", "data"))
    assert not run.placed
    assert hint in run.warnings


def test_a_restored_run_binds_the_same_volumes():
    objects = [*NODES, LOCAL, csi_node("a", {DRIVER: 1}), ZONAL, claim("z", "zonal"), pod("z", "z")]
    for index, host in enumerate("abab"):
        objects += [local_volume(f"v{index}", "local", "5Gi", host), claim(f"c{index}", "local")]
        objects.append(created_at(10 * index, pod(f"p{index}", f"c{index}")))
    simulation = seatrial.Simulation(objects)
    simulation.advance(15)
    restored = seatrial.Simulation.restore(simulation.checkpoint()).run().pods
    assert restored == simulation.run().pods
    assert all(row["node"] for row in restored)


HOSTS = {"a": "east", "b": "east", "c": "west", "d": "west"}
PLACES = [None, *((HOST, name) for name in HOSTS), (ZONE, "east"), (ZONE, "west")]


def greedy_match(volumes, requests, host):
    """Upstream's rule for one node: each claim, from the smallest, takes the smallest volume left."""
    free = sorted(each for each in volumes if each[2] in (None, (HOST, host), (ZONE, HOSTS[host])))
    taken = {}
    for index, (size, needs_fast) in sorted(enumerate(requests), key=lambda each: each[1][0]):
        volume = next((each for each in free if each[0] >= size and each[1] >= needs_fast), None)
        if volume is None:
            return None
        free.remove(volume)
        taken[index] = volume
    return taken


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.integers(1, 20), st.booleans(), st.sampled_from(PLACES)),
        min_size=3,
        max_size=14,
        unique_by=lambda each: each[0],
    ),
    st.lists(st.lists(st.tuples(st.integers(1, 12), st.booleans()), min_size=1, max_size=3), min_size=1, max_size=4),
)
def test_matching_on_all_nodes_at_once_equals_matching_node_by_node(volumes, pods):
    objects = [LOCAL, *(node(name, zone) for name, zone in HOSTS.items())]
    for size, fast, place in volumes:
        volume = edited(local_volume(f"v{size}", "local", f"{size}Gi", ""), "metadata", labels={"fast": str(fast)})
        objects.append(with_spec(volume, nodeAffinity=place and reachable_from(*place)))
    for number, requests in enumerate(pods):
        for index, (size, fast) in enumerate(requests):
            selector = {"matchLabels": {"fast": "True"}} if fast else None
            objects.append(with_spec(claim(f"c{number}-{index}", "local", f"{size}Gi"), selector=selector))
        made = pod(f"p{number}", *(f"c{number}-{index}" for index in range(len(requests))))
        objects.append(created_at(number, made))
    run, left = Run(*objects), set(volumes)
    for number, requests in enumerate(pods):
        if host := run.pods[f"p{number}"]["node"]:
            taken = greedy_match(left, requests, host)
            assert [run.bound[f"c{number}-{index}"] for index in taken] == [f"v{each[0]}" for each in taken.values()]
            left -= set(taken.values())
        else:
            assert not any(greedy_match(left, requests, host) for host in HOSTS)


def test_a_node_that_has_migrated_refuses_an_in_tree_volume_with_no_csi_form():
    pair = bound_pair("data", source={"azureDisk": {"diskName": "disk", "diskURI": "disk"}})
    migrated = marked(csi_node("a", {}), dict.fromkeys(MIGRATED, "kubernetes.io/azure-disk"))
    assert "kind(Shared) is not supported" in Run(NODES[0], migrated, *pair, pod("p", "data")).pods["p"]["message"]
