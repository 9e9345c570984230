"""What keeps a workload from a member."""

from pathlib import Path

import pytest

from seatrial import Simulation
from seatrial.kube.objects import condition_of, edited
from seatrial.multicluster.hub.karmada import HPA, OBSERVED_GROUP, OVERRIDE
from seatrial.multicluster.hub.placement_spec import Spread
from seatrial.multicluster.hub.spread import CandidateCluster, select
from seatrial.record.redaction.redactor import redacted
from seatrial.run.simulation import engine_of
from tests.support.federations import WEB, WEB_HPA, Bench, Federation, deployment, hpa, policy
from tests.support.fleets import node
from tests.support.karmada import cluster

CASES = Path(__file__).parent / "cases"
MAINTENANCE = {"key": "maint", "value": "disk", "effect": "NoSchedule"}
GROUPS = [{"affinityName": "first", "clusterNames": ["east"]}, {"affinityName": "second", "clusterNames": ["west"]}]


def placing(how=None, kinds=("Deployment",), **placement):
    plain = policy(how, kinds)
    return edited(plain, "spec", placement=plain["spec"]["placement"] | placement)


def by(field, least, most):
    return {"spreadByField": field, "minGroups": least, "maxGroups": most}


def scheduled(run):
    found = condition_of(run.binding, "Scheduled")
    return f"{found['status']} {found['reason']} {found['message']}"


def in_members(run):
    return {name: [dict(member.all(kind)) for kind in ("Deployment", HPA)] for name, member in run.members.items()}


def replayed(name):
    simulation = Simulation([CASES / name], members=dict.fromkeys(("east", "west"), CASES / "nodes.csv"))
    summary = simulation.run().summary
    clusters = engine_of(simulation).clusters
    found = {name: cluster.store.all("Deployment").items() for name, cluster in clusters.items()}
    return summary, {name: {key: obj["spec"]["replicas"] for key, obj in each} for name, each in found.items()}


def test_the_restricted_case():
    summary, replicas = replayed("restricted.yaml")
    assert replicas == {"east": {"r/eu-only": 2}, "west": {}}
    assert [(each["object"], each["reason"]) for each in summary["shortfalls"]] == [
        ("Deployment r/held", "west: its policy suspends dispatching there")
    ]


def test_the_tainted_case():
    summary, replicas = replayed("tainted.yaml")
    assert (summary["verdict"], replicas) == ("fits", {"east": {}, "west": {"default/web": 6}})


UNFOLLOWED = [
    (policy(propagateDeps=True), "UnsupportedPolicy", "spec.propagateDeps"),
    (policy(schedulerName="other"), "UnsupportedPolicy", "spec.schedulerName"),
    (placing(clusterAfinity={"clusterNames": ["east"]}), "UnsupportedPolicy", "spec.placement.clusterAfinity"),
    (placing(spreadConstraints=[{"spreadByLabel": "rack"}]), "UnsupportedPolicy", "[0].spreadByLabel"),
    (placing(clusterAffinities=[{**GROUPS[0], "overflowAffinities": GROUPS}]), "UnsupportedPolicy", "overflowAff"),
    (policy({"east": "heavy"}), "InvalidPolicy", "staticWeightList[0].weight"),
    (policy(priority="high"), "InvalidPolicy", "spec.priority"),
    (placing(clusterAffinity={}, clusterAffinities=GROUPS), "InvalidPolicy", "both"),
    (placing(clusterAffinities=GROUPS * 2), "InvalidPolicy", "one affinityName"),
    (placing(spreadConstraints=[by("region", 1, 2)]), "InvalidPolicy", "one entry by cluster"),
    (placing(spreadConstraints=[by("cluster", 2, 1)]), "InvalidPolicy", "below minGroups"),
]


@pytest.mark.parametrize(("unfollowed", "reason", "words"), UNFOLLOWED)
def test_a_policy_that_cannot_be_followed_places_nothing_and_lets_no_other(unfollowed, reason, words):
    run = Federation([deployment(), unfollowed, policy(name="wider"), hpa()]).wait()
    assert (run.replicas, run.ranges) == ({}, {})
    assert scheduled(run).startswith(f"False {reason} PropagationPolicy shop/web places nothing")
    assert words in scheduled(run)
    assert words in run.condition("Distributed")
    assert run.simulation.run().summary["verdict"] == ("short" if reason == "InvalidPolicy" else "unknown")


@pytest.mark.parametrize("more", [[], [hpa()]])
@pytest.mark.parametrize("unfollowed", [UNFOLLOWED[2][0], UNFOLLOWED[5][0], policy(resourceSelectors="all")])
def test_a_policy_that_can_no_longer_be_followed_leaves_what_runs(unfollowed, more):
    run = Bench([deployment(4), policy(), policy({"east": 1}, name="wider"), *more]).wait()
    before = in_members(run)
    run.apply(unfollowed).apply(deployment(1, "v2"))
    if more:
        run.apply(hpa(2, 4))
    assert in_members(run.wait(60).restart().wait(60)) == before
    assert scheduled(run).startswith("False")
    copy = run.apply(policy({"west": 1})).wait(120).members["west"].get("Deployment", WEB)
    assert (list(run.replicas), copy["spec"]["template"]) == (["west"], run.template["spec"]["template"])


def override(kind="OverridePolicy", namespace="shop", **spec):
    meta = {"name": "mirror"} | ({"namespace": namespace} if kind == "OverridePolicy" else {})
    return {**policy(), "kind": kind, "metadata": meta, "spec": spec}


WORKLOADS = {"apiVersion": "apps/v1", "kind": "Deployment"}


@pytest.mark.parametrize(
    ("its_override", "is_placed"),
    [
        (override(resourceSelectors=[{**WORKLOADS, "name": "web"}]), False),
        (override(), False),
        ({**override(), "spec": ["text"]}, False),
        (override(resourceSelectors="all"), False),
        (override("ClusterOverridePolicy", resourceSelectors=[WORKLOADS]), False),
        (override("ClusterOverridePolicy", resourceSelectors=[{**WORKLOADS, "namespace": "other"}]), True),
        (override(resourceSelectors=[{**WORKLOADS, "name": "other"}]), True),
        (override(namespace="other"), True),
    ],
)
def test_a_workload_is_not_placed_without_its_overrides(its_override, is_placed):
    run = Federation([deployment(), policy(), hpa(), its_override]).wait()
    assert bool(run.replicas) == bool(run.ranges) == is_placed
    assert is_placed or f"{its_override['kind']} " in scheduled(run)
    assert run.simulation.run().summary["verdict"] == ("fits" if is_placed else "unknown")


def test_an_override_leaves_what_runs_as_it_is_until_it_is_deleted():
    run = Bench([deployment(4), policy()]).wait()
    before = in_members(run)
    assert in_members(run.apply(override()).apply(deployment(2, "v2")).wait().restart().wait()) == before
    assert run.delete(OVERRIDE, "shop/mirror").wait().replicas == {"east": 1, "west": 1}


@pytest.mark.parametrize(
    ("effect", "toleration", "admitted"),
    [
        ("NoExecute", {"key": "other", "operator": "Exists"}, False),
        ("NoSchedule", {"key": "maint", "value": "net"}, False),
        ("NoSchedule", {"key": "maint", "operator": "Exists", "effect": "NoExecute"}, False),
        ("NoSchedule", {"key": "maint", "value": "disk"}, True),
        ("NoExecute", {"operator": "Exists", "tolerationSeconds": 300}, True),
        ("PreferNoSchedule", {"key": "other"}, True),
    ],
)
def test_tolerations(effect, toleration, admitted):
    east = cluster("east", taints=[{**MAINTENANCE, "effect": effect}])
    run = Bench([deployment(), east, placing(clusterTolerations=[toleration]), hpa()]).wait()
    assert list(run.replicas) == list(run.ranges) == (["east", "west"] if admitted else ["west"])


def test_a_taint_moves_nothing_when_it_comes_or_goes():
    run = Bench([deployment(4), policy()]).wait()
    assert run.apply(cluster("east", taints=[MAINTENANCE])).apply(deployment(6)).wait().replicas == {
        "east": 3,
        "west": 3,
    }
    run = Bench([deployment(4), policy(), cluster("east", taints=[MAINTENANCE])]).wait()
    assert run.apply(cluster("east")).wait().replicas == {"west": 4}
    assert run.apply(deployment(6)).wait().replicas == {"east": 3, "west": 3}


@pytest.mark.parametrize("objects", [[policy("Duplicated")], [policy(), hpa()]])
def test_a_member_whose_taint_goes_joins_a_duplicated_or_autoscaled_workload(objects):
    run = Bench([deployment(), cluster("east", taints=[MAINTENANCE]), *objects]).wait()
    assert list(run.replicas) == ["west"]
    assert list(run.apply(cluster("east")).wait(120).replicas) == ["east", "west"]


@pytest.mark.parametrize(
    ("taints", "words"), [([MAINTENANCE], "east: its taint maint:NoSchedule is not tolerated"), ("x", "spec.taints")]
)
def test_the_condition_names_what_bars_the_only_member(taints, words):
    run = Bench([deployment(), policy(), cluster("east", taints=taints)], names=["east"]).wait()
    assert run.replicas == {}
    assert words in scheduled(run)


def test_redaction_keeps_what_placement_reads_of_a_cluster():
    east = cluster("east", provider="aws", region="eu-west-1", zones=["eu-west-1a"], taints=[MAINTENANCE])
    assert redacted(east) == east


@pytest.mark.parametrize(
    ("key", "operator", "value", "chosen"),
    [("region", "In", "eu", "east"), ("region", "NotIn", "eu", "west"), ("zone", "In", "b", "east")],
)
def test_field_selectors(key, operator, value, chosen):
    affinity = {"fieldSelector": {"matchExpressions": [{"key": key, "operator": operator, "values": [value]}]}}
    run = Bench([deployment(), cluster("east", region="eu", zones=["a", "b"]), policy(affinity=affinity)]).wait()
    assert run.replicas == {chosen: 2}


def test_groups_are_tried_in_order_and_never_gone_back_to():
    run = Federation([deployment(2), placing("Dynamic", clusterAffinities=GROUPS)], east=2, west=8).wait()
    assert (run.replicas, run.binding["status"][OBSERVED_GROUP]) == ({"east": 2}, "first")
    assert run.apply(deployment(6)).wait().replicas == {"west": 6}
    assert run.apply(deployment(1)).wait(60).replicas == {"west": 1}
    assert run.apply(deployment(99)).wait().replicas == {"west": 1}
    assert run.binding["status"][OBSERVED_GROUP] == "second"


def test_a_tainted_group_is_passed_over_by_a_federated_hpa_too():
    run = Bench([deployment(), cluster("east", taints=[MAINTENANCE]), placing(clusterAffinities=GROUPS), hpa()]).wait()
    assert run.apply(cluster("east")).restart().wait(60).ranges == {"west": (2, 10)}


def test_a_group_that_cannot_be_reached_keeps_its_workload():
    run = Bench([deployment(2), placing("Dynamic", clusterAffinities=GROUPS)])
    run.apply(node(cpu=8), "east").apply(node(cpu=8), "west").wait(10).links["east"].set_reachable(False)
    assert run.apply(deployment(3)).wait(60).replicas == {"east": 2}
    run.links["east"].set_reachable(True)
    assert run.wait().replicas == {"east": 3}


def test_a_suspended_member_is_not_written_to_until_it_is_resumed():
    run = Bench([deployment(4), policy(), hpa()]).wait()
    before = in_members(run)["west"]
    run.apply(policy(suspension={"dispatchingOnClusters": {"clusterNames": ["west"]}}))
    run.apply(deployment(4, "v2")).apply(hpa(2, 20)).wait(60)
    assert in_members(run)["west"] == before
    assert run.members["east"].get("Deployment", WEB)["spec"]["template"] == run.template["spec"]["template"]
    assert run.change("west", "Deployment", WEB, replicas=4).template["spec"]["replicas"] == 6
    assert run.condition("MembersReachable").startswith("True")
    assert "suspends dispatching" in run.condition("Distributed")
    assert run.apply(policy()).wait(120).ranges == {"east": (1, 10), "west": (1, 10)}


def test_suspension_holds_up_a_move_but_not_a_deletion():
    run = Bench([deployment(), policy({"east": 1})]).wait()
    assert run.apply(policy({"west": 1}, suspension={"dispatching": True})).wait().replicas == {"east": 2}
    assert run.delete("Deployment", WEB).wait().replicas == {}


def test_a_suspended_federated_hpa_reaches_no_member():
    run = Bench([deployment(), policy(suspension={"dispatching": True}), hpa()]).wait(60)
    assert (run.replicas, run.ranges) == ({}, {})
    assert run.delete(HPA, WEB_HPA).wait().hub.get(HPA, WEB_HPA) is None


@pytest.mark.parametrize(
    ("how", "constraints", "outcome"),
    [
        ("Duplicated", [by("cluster", 1, 2)], {"b": 6, "c": 6}),
        ("Dynamic", [{"maxGroups": 1}], {"c": 6}),
        (None, [by("cluster", 1, 1)], {"a": 2, "b": 2, "c": 2}),
        ("Duplicated", [by("region", 2, 2), by("cluster", 2, 2)], {"a": 6, "c": 6}),
        ("Duplicated", [by("region", 1, 1), by("cluster", 1, 3)], {"b": 6, "c": 6}),
        ("Duplicated", [by("zone", 1, 1), by("cluster", 1, 3)], {"a": 6}),
        ("Duplicated", [by("cluster", 4, 4)], "over 4 members, and only 3"),
        ("Duplicated", [by("region", 3, 3), by("cluster", 1, 3)], "over 3 regions, and only 2"),
        ("Duplicated", [by("region", 1, 1), by("cluster", 3, 3)], "no 1 region can give it 3 members"),
        ("Duplicated", [{"minGroups": 2}], "has no maxGroups"),
    ],
)
def test_spread_constraints(how, constraints, outcome):
    clusters = [cluster("a", region="eu", zones=["z"]), cluster("b", region="us"), cluster("c", region="us")]
    run = Federation([deployment(6), *clusters, placing(how, spreadConstraints=constraints)], a=3, b=4, c=5).wait()
    assert run.replicas == (outcome if isinstance(outcome, dict) else {})
    assert isinstance(outcome, dict) or outcome in scheduled(run)


def test_a_spread_workload_stays_where_it_is_until_that_lacks_room():
    run = Federation([deployment(2), placing("Dynamic", spreadConstraints=[by("cluster", 1, 1)])], a=2, b=1).wait()
    assert run.apply(node("more", cpu=8), "b").apply(deployment(4)).wait().replicas == {"a": 4}
    assert run.apply(deployment(5)).wait().replicas == {"b": 5}
    assert run.apply(deployment(19)).wait().replicas == {"b": 5}
    assert "the largest have room for 18" in scheduled(run)


def test_a_federated_hpa_is_shared_among_the_chosen_members():
    run = Federation([deployment(), placing("Dynamic", spreadConstraints=[by("cluster", 2, 2)]), hpa()], a=1, b=4, c=4)
    assert run.wait(60).ranges == {"b": (1, 5), "c": (1, 5)}


def test_a_region_that_the_best_ones_do_not_need_is_left_out():
    sizes = {"a1": 9, "a2": 9, "a3": 1, "b1": 5, "c1": 2}
    candidates = [CandidateCluster(name, name[0], False, size) for name, size in sizes.items()]

    def chosen(regions, members):
        spreads = {"region": Spread("region", *regions), "cluster": Spread("cluster", *members)}
        return select(candidates, spreads, 20, duplicated=False)

    assert chosen((1, 3), (3, 5)) == ["a1", "a2", "a3"]
    assert chosen((1, 3), (4, 5)) == ["a1", "a2", "a3", "b1"]
    assert chosen((3, 3), (3, 4)) == ["a1", "a2", "b1", "c1"]
