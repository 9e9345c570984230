import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import seatrial
from tests.conformance.cases.volumes import DRIVER, bound_pair, claim, csi_node
from tests.support.storage import ZONAL, Run, attachment, created_at, deleted_at, marked, node, pod

EXCEEDED = "1 node(s) exceed max volume count"


def limited(count, names="xyz"):
    return [node("a"), csi_node("a", {DRIVER: count}), *(each for name in names for each in bound_pair(name))]


def test_a_volume_that_pods_share_counts_once():
    run = Run(*limited(2), pod("p", "x"), pod("q", "x", "y"), pod("r", "y"), pod("s", "z"))
    assert list(run.placed) == ["p", "q", "r"]
    assert EXCEEDED in run.pods["s"]["message"]


def test_claims_count_before_and_after_they_are_provisioned():
    claims = [claim(name, "zonal") for name in ("c0", "c1", "c2", "c3")]
    pods = [
        pod("p", "c0"),
        pod("q", "c1"),
        pod("r", "c2"),
        created_at(9, pod("s", "c3")),
        created_at(9, pod("t", "c0")),
    ]
    assert list(Run(*limited(2), ZONAL, *claims, *pods).placed) == ["p", "q", "t"]


def test_an_in_tree_disk_is_the_same_as_its_csi_form():
    pair = bound_pair("data", source={"csi": {"driver": "ebs.csi.aws.com", "volumeHandle": "vol-1"}})
    same, other = ({"awsElasticBlockStore": {"volumeID": f"aws://east/{disk}"}} for disk in ("vol-1", "vol-2"))
    run = Run(
        node("a"), csi_node("a", {"ebs.csi.aws.com": 1}), *pair, pod("p", "data"), pod("q", same), pod("r", other)
    )
    assert list(run.placed) == ["p", "q"]


def test_a_portworx_disk_counts_only_on_nodes_that_have_migrated_it():
    migrated = {"storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/portworx-volume"}
    limits = [csi_node("a", {"pxd.portworx.com": 1}), marked(csi_node("b", {"pxd.portworx.com": 1}), migrated)]
    two_disks = pod("p", *({"portworxVolume": {"volumeID": disk}} for disk in "12"))
    assert Run(node("a"), node("b"), *limits).ask(two_disks)["feasible"] == ["a"]


HOLDER = pod("holder", "x", nodeName="a", terminationGracePeriodSeconds=0)
CURES = {
    "pod leaves": [deleted_at(60, HOLDER)],
    "limit rises": [HOLDER, created_at(60, csi_node("a", {DRIVER: 2}))],
    "limit goes": [HOLDER, created_at(60, csi_node("a", {}))],
    "attachment goes": [deleted_at(60, attachment("x", "a"))],
    "another pod brings the volume": [HOLDER, created_at(60, pod("bringer", "y", nodeName="a"))],
    "the holder's claim goes": [ZONAL, deleted_at(60, claim("c", "zonal")), pod("holder", "c", nodeName="a")],
}


@pytest.mark.parametrize("cure", CURES)
def test_a_pod_over_the_limit_is_placed_as_soon_as_it_is_not(cure):
    assert Run(*limited(1), *CURES[cure], pod("p", "y")).placed["p"] == ("a", 60)


def test_a_nominated_pod_keeps_its_place_under_the_limit():
    victim = pod("victim", nodeName="a", cpu="3")
    run = Run(*limited(1), victim, pod("high", "x", cpu="3", priority=10), created_at(5, pod("low", "y")))
    assert run.placed["high"] == ("a", 30)
    assert EXCEEDED in run.pods["low"]["message"]


def test_explaining_a_pod_on_a_full_node_does_not_count_it_against_itself():
    simulation = seatrial.Simulation([*limited(1), pod("p", "x")])
    assert seatrial.explain(simulation, "p")[0]["feasible"] == ["a"]


def test_unknown_limits_and_fixed_attachments_are_warned_of():
    assert "had no CSINodes" in Run(node("a"), *bound_pair("x"), pod("p", "x")).warnings
    assert "VolumeAttachments stay" in Run(*limited(9), attachment("y", "a"), pod("p", "x")).warnings
    assert not Run(*limited(9), pod("p", "x")).warnings


DISKS = st.sets(st.sampled_from("uvwxyz"), min_size=1, max_size=2)


@settings(max_examples=80)
@given(st.integers(1, 4), st.lists(DISKS, min_size=2, max_size=5), st.sets(st.sampled_from("uvw"), max_size=1), DISKS)
def test_preemption_takes_the_victims_that_a_plain_count_would(limit, residents, attached, wanted):
    def fits(staying):
        mounted = set().union(*staying)
        return wanted <= mounted or len(mounted | attached) + len(wanted - mounted) <= limit

    staying, victims = [], []
    if not fits(residents) and fits([]):
        for index, disks in enumerate(residents):
            if fits([*staying, disks]):
                staying.append(disks)
            else:
                victims.append(f"default/r{index}")
    pods = [pod(f"r{index}", *sorted(each), nodeName="a", priority=-index) for index, each in enumerate(residents)]
    run = Run(*limited(limit, "uvwxyz"), *(attachment(name, "a") for name in attached), *pods)
    answer = run.ask(pod("new", *sorted(wanted), priority=10))
    assert (bool(answer["feasible"]), sorted(answer["victims"])) == (fits(residents), victims)


def test_a_class_with_a_stray_spec_may_change_while_a_pod_waits():
    run = Run(*limited(1), HOLDER, pod("p", "y"), ZONAL, created_at(60, {**ZONAL, "spec": []}))
    assert EXCEEDED in run.pods["p"]["message"]
