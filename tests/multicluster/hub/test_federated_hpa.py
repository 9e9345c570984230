import pytest

from seatrial import Simulation
from seatrial.kube.objects import edited
from seatrial.multicluster.hub.karmada import HPA
from seatrial.run.simulation import engine_of
from tests.support import fleets
from tests.support.federations import WEB, WEB_HPA, Federation, deployment, hpa, load, policy
from tests.support.fleets import node, outage

FOUR_TO_ONE = policy({"east": 4, "west": 1})
SPLIT = {"east": (1, 8), "west": (1, 2)}


def federation(east, west, /, *more, **options):
    return Federation([deployment(), FOUR_TO_ONE, hpa(), load("east", east), load("west", west), *more], **options)


@pytest.mark.parametrize(("replicas", "placed"), [(1, (1, 1)), (5, (4, 1)), (50, (8, 2))])
def test_every_weighted_member_gets_the_workload_within_its_share(replicas, placed):
    run = Federation([deployment(replicas), FOUR_TO_ONE, hpa()]).wait()
    assert run.ranges == SPLIT
    assert tuple(run.replicas.values()) == placed
    assert run.condition("Distributed") == "True RangeSplit east: 1 to 8; west: 1 to 2"


@pytest.mark.parametrize(
    ("how", "ranges"),
    [
        ("Duplicated", {"a": (8, 24), "b": (8, 24), "c": (8, 24)}),
        ("Dynamic", {"a": (1, 3), "b": (5, 15), "c": (2, 6)}),
        ("Aggregated", {"b": (8, 24)}),
    ],
)
def test_other_placements(how, ranges):
    assert Federation([deployment(1), policy(how), hpa(8, 24)], a=3, b=15, c=6).wait().ranges == ranges


def test_shares_follow_the_hpa_the_policy_and_the_members():
    run = Federation([deployment(5), FOUR_TO_ONE, hpa()], east=16, north=16, west=16)
    assert run.apply(hpa(5, 20)).wait(60).ranges == {"east": (4, 16), "west": (1, 4)}
    assert run.apply(hpa()).apply(policy({"east": 1, "west": 4})).wait(60).ranges == {"east": (1, 2), "west": (1, 8)}
    assert run.apply(policy({"east": 1, "north": 1})).wait(60).ranges == {"east": (1, 5), "north": (1, 5)}
    assert set(run.replicas) == {"east", "north"}


def test_replicas_never_pass_the_total_while_shares_change_hands():
    run = federation({0: 20}, {0: 20}).until(307)
    totals = []
    for member in run.members.values():
        member.watch("Deployment", lambda *_: totals.append(sum(run.replicas.values())))
    assert run.apply(policy({"east": 1, "west": 4})).wait(120).replicas == {"east": 2, "west": 8}
    assert max(totals) == 10


def test_aggregated_turns_to_another_member_when_its_own_fails_it():
    hub = [deployment(), policy("Aggregated"), hpa(), fleets.load({0: "500m", 120: "2"})]
    run = Federation(hub, east=6, west=5).wait()
    assert run.ranges == {"east": (2, 10)}
    assert run.apply(fleets.pod("big", cpu=4), "east").until(1200).replicas == {"east": 4, "west": 4}

    run = Federation([*hub, outage("cluster/east", "1m", "1h")], failover_after="2m", east=6, west=5)
    assert run.until(900).replicas["west"] == 8


def test_a_maximum_below_the_number_of_members_changes_nothing():
    run = federation({0: 5}, {0: 2}).until(300)
    run.apply(hpa(1, 1)).wait(300)
    assert (run.ranges, run.replicas) == (SPLIT, {"east": 5, "west": 2})
    assert run.condition("Distributed").startswith("False MaxReplicasBelowMembers")
    assert run.apply(hpa(1, 2)).wait(60).ranges == {"east": (1, 1), "west": (1, 1)}

    run = Federation([deployment(5), FOUR_TO_ONE, hpa(1, 1)]).wait(60)
    assert (run.ranges, run.replicas) == ({}, {"east": 4, "west": 1})
    assert "maxReplicas is 1, too few for 2 members" in run.warnings


def test_replicas_are_retained_collected_and_outlast_the_hpa():
    run = federation({0: 3}, {0: 2}).until(300)
    assert run.template["spec"]["replicas"] == run.status["currentReplicas"] == run.status["desiredReplicas"] == 5
    run.apply(deployment(1, "v2")).wait()
    assert run.replicas == {"east": 3, "west": 2}
    assert run.members["west"].get("Deployment", WEB)["spec"]["template"] == run.template["spec"]["template"]
    run.delete(HPA, WEB_HPA).wait(600)
    assert (run.ranges, run.hub.get(HPA, WEB_HPA)) == ({}, None)
    assert (run.replicas, run.template["spec"]["replicas"]) == ({"east": 3, "west": 2}, 5)
    assert run.apply(deployment(10)).wait().replicas == {"east": 8, "west": 2}


def test_under_duplicated_the_hub_holds_the_largest_members_replicas():
    run = Federation([deployment(), policy("Duplicated"), hpa(), load("east", {0: 9}), load("west", {0: 4})]).until(300)
    assert (run.template["spec"]["replicas"], run.status["currentReplicas"]) == (9, 13)
    assert run.delete(HPA, WEB_HPA).wait(60).replicas == {"east": 9, "west": 4}


def test_metrics_are_weighted_by_pods_and_conditions_name_the_member():
    run = federation({0: 8}, {0: 4}, outage("metrics/west", "10m", "20m")).until(500)
    assert run.status["currentMetrics"][0]["resource"]["current"] == {"averageUtilization": 60, "averageValue": "300m"}
    assert run.condition("ScalingLimited").startswith("True TooManyReplicas west:")
    run.until(700)
    assert run.condition("ScalingActive").startswith("False FailedGetResourceMetric west:")
    assert run.status["desiredReplicas"] == run.template["spec"]["replicas"] == 10


def test_headroom_is_lent_and_comes_back():
    run = federation({0: 2}, {0: 7, 600: 1}).until(500)
    assert (run.ranges, run.replicas) == ({"east": (1, 3), "west": (1, 7)}, {"east": 2, "west": 7})
    assert run.condition("Distributed").startswith("True HeadroomMoved")
    assert run.until(1200).ranges == SPLIT


def test_a_busier_lender_takes_its_share_back():
    assert federation({0: 1, 600: 40}, {0: 9}).until(1200).replicas == {"east": 8, "west": 2}


def test_a_member_without_room_gives_up_its_headroom_until_it_has_some():
    run = federation({0: 8}, {0: 5}, east=1.5, west=16).until(600)
    assert run.ranges == {"east": (1, 3), "west": (1, 7)}
    assert "east: 1 to 3, as it has room for only 3" in run.condition("Distributed")
    pods = len(run.simulation.result().pods)
    assert len(run.until(7200).simulation.result().pods) == pods
    assert run.apply(node("more"), "east").wait(300).replicas["east"] >= 5


def test_an_unreachable_member_keeps_its_share_through_a_restart():
    down = outage("member/east", "5m", "30m"), outage("controller", "10m", "11m")
    run = federation({0: 3, 400: 6}, {0: 1, 400: 9}, *down).until(1500)
    assert (run.ranges, run.replicas) == (SPLIT, {"east": 6, "west": 2})
    assert run.template["spec"]["replicas"] == run.status["currentReplicas"] == 5
    assert run.condition("MembersReachable").startswith("False MemberUnreachable east:")
    assert run.until(2000).replicas == {"east": 6, "west": 4}


def test_failover_gives_the_share_away_and_says_so():
    down = outage("member/east", "5m", "30m"), outage("controller", "6m", "9m")
    run = federation({0: 3}, {0: 1, 400: 9}, *down, failover_after="5m")
    assert run.until(599).ranges == SPLIT
    assert run.until(601).ranges == {"east": (1, 8), "west": (2, 10)}
    assert "may exceed maxReplicas by 8" in run.condition("MembersReachable")
    assert "may exceed maxReplicas" in run.warnings
    assert run.until(2000).replicas == {"east": 3, "west": 7}


@pytest.mark.parametrize("failover_after", [None, "2m"])
def test_deletion_reaches_a_member_that_was_away(failover_after):
    run = federation({0: 3}, {0: 2}, outage("member/west", "5m", "20m"), failover_after=failover_after).until(310)
    run.delete(HPA, WEB_HPA).wait(300)
    assert set(run.ranges) == {"west"}
    assert (run.hub.get(HPA, WEB_HPA) is None) == bool(failover_after)
    run.until(1300)
    assert (run.ranges, run.hub.get(HPA, WEB_HPA), run.replicas) == ({}, None, {"east": 3, "west": 2})


def test_migration_of_the_members_own_hpas_and_back():
    own = [node(), deployment(), hpa(1, 6, labelled=False, name="own")]
    hub = [deployment(), FOUR_TO_ONE, hpa(6, 10, labelled=False), load("east", {0: 2}), load("west", {0: 5})]
    run = Federation(hub, east=own, west=own).until(600)
    uids = [member.get(HPA, "shop/own")["metadata"]["uid"] for member in run.members.values()]
    pods = len(run.simulation.result().pods)
    assert run.apply(hpa(6, 10)).wait(600).ranges == {"east": (2, 5), "west": (4, 5)}
    assert run.template["spec"]["replicas"] == 7
    assert run.apply(hpa(6, 10, labelled=False)).wait(600).ranges == {"east": (1, 6), "west": (1, 6)}
    assert run.replicas == {"east": 2, "west": 5}
    assert len(run.simulation.result().pods) == pods
    assert uids == [member.get(HPA, "shop/own")["metadata"]["uid"] for member in run.members.values()]
    assert run.condition("Distributed") is None
    assert "finalizers" not in run.hub.get(HPA, WEB_HPA)["metadata"]


def test_a_recorded_member_is_adopted_with_its_pods_and_can_then_grow():
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-abc", "uid": "set", "controller": True}
    pod = edited(fleets.pod("web-abc-1"), "spec", nodeName="node-1")
    pod = edited(pod, "metadata", uid="pod", labels={"app": "web", "pod-template-hash": "abc"}, ownerReferences=[owner])
    recorded = [node(), edited(deployment(1), "metadata", uid="workload"), pod]
    run = federation({0: 1, 600: 4}, {0: 1}, east=recorded, west=recorded)
    assert [row["name"] for row in run.until(599).simulation.result().pods] == ["web-abc-1"] * 2
    assert len(run.until(900).members["east"].all("Pod")) == 4


def test_migration_of_a_propagated_hpa_and_back():
    both = policy({"east": 4, "west": 1}, ["Deployment", HPA])
    run = Federation([deployment(5), both, hpa(labelled=False), load("east", {0: 6}), load("west", {0: 2})]).until(600)
    assert run.apply(hpa()).wait(600).ranges == SPLIT
    assert run.apply(hpa(labelled=False)).wait(600).ranges == {"east": (2, 10), "west": (2, 10)}
    assert (run.replicas, run.status["currentReplicas"]) == ({"east": 6, "west": 2}, 8)


def test_migration_adds_no_replica_to_a_member_that_had_none():
    both = policy({"east": 4, "west": 1}, ["Deployment", HPA])
    run = Federation([deployment(2), both, hpa(labelled=False), load("east", {0: 2})]).until(60)
    assert run.replicas == {"east": 2}
    assert (run.apply(hpa()).wait(600).replicas, run.ranges) == ({"east": 2}, {"east": (2, 10)})
    assert "west: none, as it had no replica to adopt" in run.condition("Distributed")
    assert run.apply(hpa(2, 20)).wait(60).replicas == {"east": 2, "west": 1}
    assert run.condition("Distributed") == "True RangeSplit east: 1 to 16; west: 1 to 4"


def test_a_first_hpa_spreads_a_small_workload_to_every_weighted_member():
    assert Federation([deployment(2), FOUR_TO_ONE]).wait(60).apply(hpa()).wait().ranges == SPLIT


def test_a_maximum_that_an_unreachable_member_keeps_exceeded_is_a_condition():
    run = federation({0: 3}, {0: 2}, outage("member/east", "5m", "20m")).until(310)
    assert run.apply(hpa(2, 9)).wait(60).ranges == {"east": (1, 8), "west": (1, 1)}
    assert run.condition("Distributed").startswith("True")
    assert run.apply(hpa(2, 5)).wait(60).condition("Distributed") == (
        "False MaxReplicasExceeded the members' maxima sum to 9, above maxReplicas 5;"
        " east: it keeps a maximum of 8 until it can be reached"
    )
    assert "maxima sum to 9" in run.warnings
    assert sum(most for _, most in run.until(1300).ranges.values()) == 5
    assert run.condition("Distributed").startswith("True")


def test_the_first_member_to_see_a_rush_does_not_take_the_others_share():
    run = Federation([deployment(5), FOUR_TO_ONE, hpa(), load("east", {0: 4, 310: 16}), load("west", {0: 1, 300: 8})])
    assert run.until(314).ranges == SPLIT
    assert run.until(600).replicas == {"east": 8, "west": 2}


def test_a_forgotten_label_is_pointed_out_until_it_is_there():
    run = Federation([deployment(), FOUR_TO_ONE, hpa(labelled=False)]).wait()
    assert "scales nothing until it has the label" in run.warnings
    assert "scales nothing" not in run.apply(hpa()).wait().warnings
    assert "scales nothing" not in run.apply(hpa(labelled=False)).wait().warnings


def test_hpas_that_cannot_be_shared_say_why():
    run = Federation([hpa()]).wait()
    assert run.condition("Distributed") == "False TargetNotFound the hub has no Deployment shop/web"
    assert run.apply(deployment()).wait().condition("Distributed").startswith("False NotPlaced")
    run.apply(FOUR_TO_ONE).wait().apply(hpa(1, 50, name="another")).wait()
    assert run.condition("Distributed", "shop/another").startswith("False AmbiguousTarget")
    assert run.ranges == SPLIT


def test_an_open_ended_run_ends_and_a_checkpoint_goes_on():
    run = federation({0: 8}, {0: 1, 300: 5}, east=1.5, west=16).until(200)
    restored = Simulation.restore(run.simulation.checkpoint())
    assert list(restored.run().replicas) == list(run.simulation.run().replicas)
    assert restored.now < 1000
    assert engine_of(restored).clusters["west"].store.get("Deployment", WEB)["spec"]["replicas"] > 1
