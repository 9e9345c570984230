import pytest

from seatrial.base.errors import InputError
from seatrial.kube.objects import RECORDED, condition_of, edited
from seatrial.multicluster.hub.karmada import HPA, POLICY, RETAIN
from tests.support.federations import WEB, WEB_HPA, Bench, Federation, deployment, hpa, load, policy
from tests.support.fleets import meta, node, pod


@pytest.mark.parametrize(
    ("how", "replicas"),
    [
        ("Duplicated", {"a": 12, "b": 12, "c": 12}),
        (None, {"a": 4, "b": 4, "c": 4}),
        ({"a": 3, "b": 2, "c": 1}, {"a": 6, "b": 4, "c": 2}),
        ({"a": 2, "c": 1}, {"a": 8, "c": 4}),
        ("Dynamic", {"a": 3, "b": 4, "c": 5}),
        ("Aggregated", {"b": 5, "c": 7}),
    ],
)
def test_strategies(how, replicas):
    run = Federation([deployment(12), policy(how)], a=3, b=[node(cpu=6), pod("other", cpu=2)], c=5).wait(60)
    assert run.replicas == replicas
    assert run.template["status"]["replicas"] == sum(replicas.values())
    assert {each["name"]: each["replicas"] for each in run.binding["spec"]["clusters"]} == replicas


@pytest.mark.parametrize("kind", ["StatefulSet", "ReplicaSet"])
def test_other_kinds_of_workload(kind):
    hub = [deployment(kind=kind), policy({"east": 4, "west": 1}, [kind]), hpa(kind=kind)]
    run = Federation([*hub, edited(load("east", {0: 6}), "spec", target={"kind": kind, "name": "web"})]).wait(600)
    run.kind = kind
    assert run.replicas == {"east": 6, "west": 1}
    assert run.template["spec"]["replicas"] == run.template["status"]["readyReplicas"] == 7


def test_too_little_room_places_nothing_until_there_is_more():
    run = Federation([deployment(12), policy("Dynamic")], a=1, b=1).wait()
    assert run.replicas == {}
    assert "room for 4" in condition_of(run.binding, "Scheduled")["message"]
    assert "too little room" in run.warnings
    assert run.apply(node("more", cpu=4), "a").wait(60).replicas == {"a": 10, "b": 2}


def test_copies_follow_the_hub_and_leave_with_it():
    run = Bench([edited(deployment(5), "metadata", labels={"old": "1"}), policy({"east": 4, "west": 1})]).wait()
    run.apply(edited(deployment(10, "v2"), "metadata", labels={"new": "1"})).wait()
    copy = run.members["west"].get("Deployment", WEB)
    assert run.replicas == {"east": 8, "west": 2}
    assert copy["metadata"]["labels"] == {"new": "1"}
    assert copy["spec"]["template"] == run.template["spec"]["template"]
    assert run.change("west", "Deployment", WEB, replicas=7).replicas["west"] == 2
    assert run.apply(policy({"west": 1})).wait().replicas == {"west": 10}
    run.links["west"].set_reachable(False)
    run.delete("Deployment", WEB).wait().restart().wait()
    assert run.replicas == {"west": 10}
    run.links["west"].set_reachable(True)
    assert (run.wait().replicas, run.binding) == ({}, None)


def test_what_belongs_to_the_hub_stays_there():
    marks = {RECORDED: "true", "deployment.kubernetes.io/revision": "7", "team": "shop"}
    template = edited(deployment(), "metadata", uid="of-the-hub", resourceVersion="9", annotations=marks)
    member = Bench([{**template, "status": {"replicas": 9}}, policy()]).wait().members["east"]
    copy = member.get("Deployment", WEB)
    assert copy["metadata"]["uid"] != "of-the-hub"
    assert "resourceVersion" not in copy["metadata"]
    assert "status" not in copy
    assert set(copy["metadata"]["annotations"]) == {"team", "seatrial.io/copy"}
    assert member.get("Namespace", "shop")


def test_a_server_that_alters_what_it_is_sent_is_not_fought():
    run = Bench([deployment(), policy(), hpa()])
    run.links["east"].alter = lambda obj: (
        edited(obj, "spec", template=deployment(image="mirror/app")["spec"]["template"])
        if obj["kind"] == "Deployment"
        else obj
    )
    writes = run.wait(60).writes
    assert run.change("east", "Deployment", WEB, replicas=1).wait(600).writes == writes
    assert run.restart().wait(600).writes == writes + 1


def test_a_refusal_holds_up_no_other_member_and_is_retried():
    run = Bench([deployment(), policy()])
    run.links["east"].failing, run.links["east"].error = "Deployment", InputError("over quota")
    assert run.wait(100).replicas == {"west": 1}
    assert condition_of(run.binding, "FullyApplied")["message"] == "east: over quota"
    assert not run.clock.has_work
    run.links["east"].failing = None
    assert run.wait(30).replicas == {"east": 1, "west": 1}
    assert condition_of(run.binding, "FullyApplied")["status"] == "True"


def test_a_members_own_workload_is_left_alone_unless_the_policy_overwrites():
    run = Bench([deployment(), policy()]).apply(deployment(7), "east").wait()
    assert run.replicas == {"east": 7, "west": 1}
    assert "conflictResolution: Overwrite" in run.warnings
    assert run.apply(policy(conflictResolution="Overwrite")).wait().replicas == {"east": 1, "west": 1}


def test_another_selector_is_not_overwritten():
    own = deployment(7)
    own["spec"]["selector"]["matchLabels"] = own["spec"]["template"]["metadata"]["labels"] = {"app": "older"}
    run = Bench([deployment(), policy(conflictResolution="Overwrite")]).apply(own, "east").wait()
    assert run.replicas["east"] == 7
    assert "spec.selector" in run.warnings


def test_the_retain_label_keeps_a_members_replicas():
    run = Bench([edited(deployment(), "metadata", labels={RETAIN: "true"}), policy()]).wait()
    assert run.change("east", "Deployment", WEB, replicas=5).replicas == {"east": 5, "west": 1}


def test_an_unlabelled_hpa_is_copied_whole_or_left_alone():
    run = Bench([deployment(), policy(), hpa(labelled=False)]).wait()
    assert run.ranges == {}
    assert not {"status", "finalizers"} & {*run.hub.get(HPA, WEB_HPA), *run.hub.get(HPA, WEB_HPA)["metadata"]}
    assert run.apply(policy(kinds=["Deployment", HPA])).wait().ranges == {"east": (2, 10), "west": (2, 10)}
    assert run.delete(HPA, WEB_HPA).wait().ranges == {}


def test_members_are_chosen_by_the_labels_of_their_cluster_objects():
    cluster = {"apiVersion": "cluster.karmada.io/v1alpha1", "kind": "Cluster"}
    cluster["metadata"] = {"name": "west", "labels": {"tier": "gold"}}
    run = Bench([deployment(), policy(affinity={"labelSelector": {"matchLabels": {"tier": "gold"}}})]).wait()
    assert "matches no member" in run.warnings
    assert run.apply(cluster).wait().replicas == {"west": 2}
    assert run.apply(policy(affinity={"exclude": ["west"]})).wait().replicas == {"east": 2}


def test_a_policy_keeps_its_workload_unless_preempted():
    run = Bench([deployment(), policy({"east": 1}, name="b", priority=1), policy({"west": 1}, name="a")]).wait()
    assert run.replicas == {"east": 2}
    assert run.apply(policy({"west": 1}, name="a", priority=2)).wait().replicas == {"east": 2}
    assert run.apply(policy({"west": 1}, name="a", priority=2, preemption="Always")).wait().replicas == {"west": 2}
    assert run.delete(POLICY, "shop/a").delete(POLICY, "shop/b").wait().replicas == {"west": 2}
    assert "has lost its PropagationPolicy" in run.warnings


@pytest.mark.parametrize(
    ("objects", "warning"),
    [
        ([], "no PropagationPolicy selects these workloads of the hub, so they reach no member (1 workload:"),
        ([policy({"east": 1, "wset": 1})], "names members that do not exist: wset; the members are east, west"),
        ([policy(propagateDeps=True)], "these fields are not implemented: spec.propagateDeps"),
        ([policy(affinity={"fieldSelector": {"x": 1}})], "spec.placement.clusterAffinity.fieldSelector"),
        ([policy(kinds=["DaemonSet"])], "selects kinds that are not propagated: DaemonSet"),
        ([policy(), {**policy(), "kind": "OverridePolicy"}], "places nothing that OverridePolicy shop/web selects"),
        ([policy({"east": "heavy"})], "places nothing until it is corrected"),
        ([{**policy(), "metadata": meta("web"), "spec": {}}], "resourceSelectors"),
    ],
)
def test_warnings(objects, warning):
    assert warning in Bench([deployment(), *objects]).wait().restart().wait().warnings


def cluster_policy(*arguments, **spec):
    return {**policy(*arguments, **spec), "kind": "ClusterPropagationPolicy", "metadata": {"name": "all"}}


def test_a_cluster_wide_policy_places_and_shares_like_any_other():
    run = Federation([deployment(5), cluster_policy({"east": 4, "west": 1}), hpa()]).wait()
    assert (run.replicas, run.ranges) == ({"east": 4, "west": 1}, {"east": (1, 8), "west": (1, 2)})
    assert run.apply(cluster_policy(None)).wait(60).ranges == {"east": (1, 5), "west": (1, 5)}


def test_a_namespaces_own_policy_outranks_a_cluster_wide_one():
    wide = cluster_policy({"east": 1}, priority=9, preemption="Always")
    assert Bench([deployment(), wide, policy({"west": 1})]).wait().restart().wait().replicas == {"west": 2}
    run = Bench([deployment(), wide]).wait()
    assert run.apply(policy({"west": 1})).restart().wait().replicas == {"east": 2}
    assert run.apply(policy({"west": 1}, preemption="Always")).wait().replicas == {"west": 2}
    assert run.delete(POLICY, WEB).wait().replicas == {"east": 2}


def test_a_cluster_wide_policy_leaves_the_system_namespaces_alone():
    run = Bench([edited(deployment(), "metadata", namespace="kube-system"), cluster_policy()]).wait()
    assert not run.members["east"].all("Deployment")
