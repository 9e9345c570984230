from collections import Counter

import pytest

from seatrial import Simulation
from seatrial.base.errors import InputError
from seatrial.controllers.workloads import scale_down_order
from seatrial.kube.objects import annotated, controller_of, edited
from seatrial.kube.pods import node_of
from tests.support.scenes import node, pod, timed
from tests.support.workloads import NODES, Trial, later, workload


def web(image="app:1", **spec):
    return workload("Deployment", image=image, **{"replicas": 4, **spec})


def test_a_rolling_update_keeps_within_its_bounds_and_waits_for_min_ready_seconds():
    spec = {"minReadySeconds": 10, "strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}
    trial = Trial(NODES, [web(**spec), later(100, web("app:2", **spec))], until=100)
    assert Counter(trial.images()) == {"app:1": 4, "app:2": 1}
    assert Counter(trial.to(110).images()) == {"app:1": 3, "app:2": 2}
    assert trial.to(None).column("created")[4:] == [100, 110, 120, 130]
    assert trial.images() == ["app:2"] * 4
    assert trial.status("Deployment", "web")["availableReplicas"] == 4


@pytest.mark.parametrize("leftover", [{}, {"rollingUpdate": {}}])
def test_recreate_waits_for_the_grace_period(leftover):
    spec = {"replicas": 1, "strategy": {"type": "Recreate", **leftover}}
    trial = Trial(NODES, [web(**spec), later(100, web("app:2", **spec))])
    assert trial.column("created", "finished") == [(0, 130), (130, None)]


def test_a_paused_deployment_scales_but_does_not_roll():
    trial = Trial(NODES, [web(), later(10, web("app:2", paused=True, replicas=6)), later(20, web("app:2"))], until=19)
    assert trial.images() == ["app:1"] * 6
    assert trial.to(None).images() == ["app:2"] * 4


def test_scaling_in_mid_rollout_is_shared_in_proportion():
    spec = {"replicas": 10, "strategy": {"rollingUpdate": {"maxSurge": 3, "maxUnavailable": 2}}}
    stuck = web("app:2", pods={"cpu": 99}, **spec)
    trial = Trial(NODES, [web(**spec), later(10, stuck), later(20, stuck, replicas=15)], until=10)
    assert Counter(trial.images()) == {"app:1": 8, "app:2": 5}
    assert Counter(trial.to(20).images()) == {"app:1": 11, "app:2": 7}
    assert "Deployment default/web" in trial.to(700).warning("no progress")


def test_old_sets_are_reused_and_pruned():
    versions = [later(10 * at, web(f"app:{image}", revisionHistoryLimit=1)) for at, image in enumerate("1213")]
    trial = Trial(NODES, versions, until=20)
    sets = trial.names("ReplicaSet")
    assert len(sets) == 2
    assert [name for name in trial.to(None).names("ReplicaSet") if name in sets] == sets[:1]


def test_deleting_a_deployment_collects_its_sets_and_pods():
    trial = Trial(NODES, [timed(web(), delete_at=60)])
    assert (trial.names("ReplicaSet"), trial.column("finished", "outcome")) == ([], [(90, "Deleted")] * 4)


def test_scaling_down_takes_pending_pods_and_then_those_of_crowded_nodes():
    nodes = [node("a", cpu=3), timed(node("b", cpu=1), create_at=5)]
    trial = Trial(nodes, [web(replicas=5), later(10, web(replicas=4)), later(20, web(replicas=2))], until=10)
    assert sorted(map(node_of, trial.living())) == ["a", "a", "a", "b"]
    assert sorted(map(node_of, trial.to(20).living())) == ["a", "b"]


@pytest.mark.parametrize(("cost", "left"), [("0", "old"), ("-5", "young")])
def test_a_set_adopts_matching_pods_and_drops_the_cheapest_or_else_the_youngest(cost, left):
    old = annotated(pod("old", labels={"app": "web"}), {"controller.kubernetes.io/pod-deletion-cost": cost})
    young = timed(pod("young", labels={"app": "web"}), create_at=50)
    trial = Trial(NODES, [old, young, pod("other"), later(60, workload("ReplicaSet", replicas=1))])
    assert trial.names() == ([left, "other"] if left == "old" else ["other", left])
    assert controller_of(trial.cluster.get("Pod", f"default/{left}"))["name"] == "web"


def test_a_pod_that_is_relabelled_is_let_go_and_replaced():
    trial = Trial(NODES, [pod("p", labels={"app": "web"}), workload("ReplicaSet"), timed(pod("p"), create_at=9)])
    assert trial.column("created", "outcome") == [(0, "Running"), (9, "Running")]


def test_a_replication_controller_takes_its_selector_from_its_template():
    legacy = {**edited(workload("ReplicationController", replicas=2), "spec", selector=None), "apiVersion": "v1"}
    assert Trial(NODES, [legacy]).status("ReplicationController", "web")["readyReplicas"] == 2


def test_a_preempted_pod_is_replaced_at_once():
    urgent = timed(pod("urgent", priority=9), create_at=5, run_for=10)
    trial = Trial([node("a", cpu=1)], [web(replicas=1), urgent])
    assert trial.column("created", "started", "outcome")[::2] == [(0, 0, "Preempted"), (5, 45, "Running")]


def test_pods_that_end_are_replaced_only_for_as_long_as_the_run_is_asked_to_last():
    trial = Trial(NODES, [web(replicas=1, pods={"run_for": 10})])
    assert trial.counts["total"] <= 2
    assert trial.to(3000).counts["total"] == 301


def test_pods_that_end_at_once_do_not_hang_the_run():
    trial = Trial(NODES, [web(replicas=2, pods={"run_for": "0"})])
    assert "Deployment default/web" in trial.warning("might never end")


def test_an_endless_round_of_evictions_is_stopped():
    brief = {"key": "k", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5}
    tainted = node("a", taints=[{"key": "k", "effect": "NoExecute"}])
    trial = Trial([tainted], [web(replicas=1, pods={"tolerations": [brief]})])
    assert trial.counts["total"] == 101
    assert trial.warning("might never end")


def test_names_depend_on_neither_the_seed_nor_other_workloads():
    names = Trial(NODES, [web()]).names()
    assert len(set(names)) == 4
    assert Trial(NODES, [workload("Deployment", "other"), web()], seed=7).names()[1:] == names


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"replicas": 10**6}, "more than 150,000, which is the limit"),
        ({"selector": {}}, "selector is missing or empty"),
        ({"selector": {"matchLabels": {"app": "else"}}}, "does not match"),
        ({"strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": "0%"}}}, "raise one of them"),
        ({"minReadySeconds": "5"}, "remove the quotes"),
    ],
)
def test_what_an_api_server_would_refuse_is_refused(spec, message):
    with pytest.raises(InputError, match=f"Deployment default/web: .*{message}"):
        Trial(NODES, [web(**spec)])


def test_a_checkpoint_in_mid_rollout_goes_on_as_the_run_does():
    kinds = ("Deployment", "StatefulSet", "DaemonSet")
    versions = [
        later(at, workload(kind, kind.lower(), f"app:{at}", minReadySeconds=9)) for kind in kinds for at in (0, 20)
    ]
    trial = Trial(NODES, versions, until=25)
    twin = Simulation.restore(trial.simulation.checkpoint())
    assert list(twin.run().pods) == list(trial.to(None).result.pods)
    assert trial.images() == ["app:20"] * 5


def test_a_rollout_of_one_pod_at_a_time_ranks_each_pod_only_a_few_times(monkeypatch):
    ranked, progress = [], scale_down_order._progress
    monkeypatch.setattr(scale_down_order, "_progress", lambda owned, key: ranked.append(key) or progress(owned, key))
    spec = {"replicas": 200, "strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}
    trial = Trial([node(f"n{each}") for each in range(200)], [web(**spec), later(100, web("app:2", **spec))])
    assert trial.images() == ["app:2"] * 200
    assert len(ranked) < 10 * 200


def test_each_scaling_down_goes_by_where_the_pods_are_by_then():
    sizes = [later(at, web(replicas=replicas)) for at, replicas in ((100, 2), (200, 6), (300, 5), (400, 4))]
    trial = Trial([node("a", cpu=10), timed(node("b", cpu=3), create_at=150)], [web(replicas=3), *sizes], until=250)
    assert Counter(map(node_of, trial.cluster.all("Pod").values())) == {"a": 4, "b": 2}
    assert Counter(map(node_of, trial.to(None).cluster.all("Pod").values())) == {"a": 2, "b": 2}


def test_a_surge_may_be_any_percentage():
    spec = {"replicas": 1, "strategy": {"rollingUpdate": {"maxSurge": "1000%"}}}
    assert Trial(NODES, [web(**spec), later(10, web("app:2", **spec))]).images() == ["app:2"]
