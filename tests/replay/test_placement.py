"""What a replay takes from the recording, and what it decides afresh."""

import pytest

from seatrial import InputError
from seatrial.kube.objects import edited
from tests.support.scenes import Run, add, avoiding, bound, delete, node, pod, stored, timed, update

WEB = stored(pod("web"))
SMALL_AND_BIG = add(0, node("small", cpu=2), node("big", cpu=64))


def test_a_pod_that_is_bound_when_first_seen_stays_on_its_node():
    run = Run(SMALL_AND_BIG, add(5, bound(WEB, "small")))
    assert run.pod("web", "node", "recorded_node", "scheduled") == ("small", "small", None)
    assert (run.counts["scheduled"], run.counts["moved"]) == (0, 0)


def test_any_other_pod_is_scheduled_afresh():
    run = Run(SMALL_AND_BIG, add(5, WEB), update(8, bound(WEB, "small")))
    assert run.pod("web", "node", "scheduled", "recorded_node", "recorded_scheduled") == ("big", 5, "small", 8)
    assert (run.counts["scheduled"], run.counts["moved"]) == (1, 1)


def test_as_recorded_keeps_the_recorded_node_and_times():
    events = add(5, WEB), update(8, bound(WEB, "small", "Pending")), update(11, bound(WEB, "small"))
    run = Run(SMALL_AND_BIG, *events, update(20, bound(WEB, "small", "Failed")), as_recorded=True)
    assert run.pod("web", "node", "scheduled", "started", "finished", "outcome") == ("small", 8, 11, 20, "Failed")
    assert run.cpu("small") == [(0, 0), (8, 1000), (20, 0)]


def test_pods_of_another_scheduler_follow_their_recorded_binding():
    theirs, never = (stored(pod(name, schedulerName="volcano")) for name in ("theirs", "never"))
    run = Run(SMALL_AND_BIG, add(5, theirs, never), update(8, bound(theirs, "small")))
    assert run.pod("theirs", "node", "scheduled", "outcome") == ("small", 8, "Running")
    assert "volcano" in run.pod("never", "message")
    assert "2 pods" in run.warning("schedulerName has no profile")


def test_a_toleration_is_applied_when_recorded():
    tainted = node("a", taints=[{"key": "gpu", "effect": "NoSchedule"}])
    tolerant = edited(WEB, "spec", tolerations=[{"key": "gpu", "operator": "Exists"}])
    assert Run(add(0, tainted, WEB), update(30, tolerant)).pod("web", "scheduled") == 30


def test_a_label_is_applied_when_recorded():
    rival = bound(stored(pod("rival", labels={"app": "x"})), "a")
    opening = add(0, node("a"), rival, pod("shy", affinity=avoiding({"app": "x"})))
    assert Run(opening, update(30, edited(rival, "metadata", labels={"app": "y"}))).pod("shy", "scheduled") == 30


def test_a_resize_is_applied_when_recorded():
    run = Run(add(0, node("a"), stored(pod("web", cpu=4)), pod("next")), update(30, bound(WEB, "x")))
    assert run.pod("next", "scheduled") == 30
    assert run.cpu("a") == [(0, 4000), (30, 2000)]


def test_a_pod_that_came_bound_frees_room_once_its_kubelet_has_shrunk_it():
    def sized(wanted, actual):
        states = [{"name": "main", "resources": {"requests": {"cpu": str(actual)}}}]
        return bound(stored(pod("web", cpu=wanted)), "a", containerStatuses=states)

    run = Run(add(0, node("a"), sized(4, 4), pod("next")), update(30, sized(1, 4)), update(45, sized(1, 1)))
    assert run.pod("next", "scheduled") == 45


def test_all_events_of_an_instant_are_applied_before_anything_is_scheduled():
    high = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 9}
    run = Run(add(0, pod("low"), pod("high", priorityClassName="high"), node("a", cpu=1), high))
    assert (run.pod("high", "node"), run.pod("low", "node"), run.counts["preempted"]) == ("a", None, 0)


def test_objects_from_a_cluster_keep_their_stored_priority_and_overhead():
    kept = stored(pod("kept", priorityClassName="gone", priority=9, runtimeClassName="gone", overhead={"cpu": "1"}))
    run = Run(add(0, node("a", cpu=2), pod("low"), kept))
    assert (run.pod("kept", "node"), run.pod("low", "node"), run.cpu("a")) == ("a", None, [(0, 2000)])


def test_a_refused_object_is_an_error_in_a_manifest_and_a_warning_in_a_recording():
    refused = pod("web", priorityClassName="missing")
    with pytest.raises(InputError, match=r"line 2.*missing"):
        Run([node("a"), refused])
    run = Run(add(0, node("a"), refused, pod("fine")))
    assert "line 2" in run.warning("would refuse")
    assert [row["name"] for row in run.result.pods] == ["fine"]


@pytest.mark.parametrize("start_from", [None, 3])
def test_dangling_events_are_skipped_and_counted_with_their_lines(start_from):
    run = Run(add(0, node("a")), update(1, pod("ghost")), delete(2, node("b")), add(4, WEB), start_from=start_from)
    warning = run.warning("dangling")
    assert "2 events" in warning
    assert "line 2: Update of Pod default/ghost" in warning
    assert run.counts["total"] == 1


def test_starting_later_takes_the_recorded_state_at_that_moment():
    gone, late = stored(pod("gone")), stored(pod("late"))
    events = add(5, WEB, gone), update(8, bound(WEB, "small")), delete(9, gone), add(19, late)
    run = Run(SMALL_AND_BIG, *events, update(50, bound(WEB, "small", "Succeeded")), start_from="20s")
    assert [row["name"] for row in run.result.pods] == ["web", "late"]
    assert run.pod("web", "node", "finished") == ("small", 50)
    assert run.pod("late", "node", "scheduled") == ("big", 20)
    assert run.summary["simulated_seconds"] == 30


def test_what_is_not_modelled_is_named_with_its_count():
    old = edited(node("a"), "status", nodeInfo={"kubeletVersion": "v1.29.3-eks"})
    run = Run([old, pod("dra", resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}])])
    assert "1 pod: default/dra" in run.warning("DynamicResources")
    assert "1 node: a" in run.warning("Kubernetes 1.29")


def test_pods_that_come_bound_to_a_full_or_unknown_node_are_pointed_out():
    run = Run([node("a", cpu=1), pod("big", cpu=2, on="a"), pod("lost", on="nowhere")])
    assert "default/big" in run.warning("exceed")
    assert "default/lost" in run.warning("not in the sources")


def test_a_missing_owners_selector_is_inferred_for_default_spreading():
    replicas = [stored(pod(f"web-{i}", cpu="1m", labels={"app": "web"}), owner="ReplicaSet") for i in range(4)]
    run = Run(add(0, node("a", cpu=64), node("b"), pod("filler", cpu=0.2, on="b"), *replicas))
    assert sorted(run.pod(f"web-{i}", "node") for i in range(4)) == ["a", "a", "b", "b"]
    assert "1 owner: ReplicaSet default/owner" in run.warning("inferred")


def test_a_resize_that_production_refused_is_not_applied():
    refusal = [{"type": "PodResizePending", "status": "True", "reason": "Infeasible"}]
    run = Run(add(0, node("a"), WEB), update(30, bound(stored(pod("web", cpu=100)), "x", conditions=refusal)))
    assert run.cpu("a") == [(0, 1000)]


def test_enormous_requests_do_not_wrap_round_into_room():
    def wanting_memory(name, memory, **where):
        return pod(name, containers=[{"name": "main", "resources": {"requests": {"memory": memory}}}], **where)

    hogs = [wanting_memory(name, "7Ei", on="a") for name in ("one", "two")]
    assert Run([node("a"), *hogs, wanting_memory("web", "1Ei")]).pod("web", "node") is None


def high_class():
    return {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 9}


def test_what_a_server_always_stores_is_filled_in_for_an_object_with_a_uid():
    only_capacity = {**stored(node("a")), "status": {"capacity": {"cpu": "4", "pods": "9"}}}
    only_limits = [{"name": "main", "resources": {"limits": {"cpu": "4"}}}]
    first, urgent = (stored(pod(name, containers=only_limits)) for name in ("first", "urgent"))
    urgent = edited(urgent, "spec", priorityClassName="high")
    run = Run(add(0, high_class(), only_capacity, first, urgent), update(5, urgent))
    assert (run.pod("urgent", "node"), run.pod("first", "node"), run.cpu("a")) == ("a", None, [(0, 4000)])


def test_a_hand_written_pod_is_admitted_only_once():
    limits = [{"type": "Container", "defaultRequest": {"cpu": "3"}}]
    late = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "late"}, "spec": {"limits": limits}}
    web = pod("web", containers=[{"name": "main"}], priorityClassName="high")
    gated = edited(web, "spec", schedulingGates=[{"name": "quota"}])
    run = Run(add(0, node("a"), high_class(), gated), add(5, late), delete(5, high_class()), update(9, web))
    assert (run.pod("web", "scheduled"), run.cpu("a"), run.result.warnings) == (9, [(0, 0)], [])


def test_a_change_to_a_field_that_cannot_change_is_pointed_out():
    run = Run([node("a"), pod("web"), pod("web", nodeSelector={"disk": "ssd"})])
    assert "default/web (nodeSelector)" in run.warning("cannot change")


def test_a_recorded_workload_makes_no_pods_however_late_its_own_come():
    template = {"metadata": {"labels": {"app": "web"}}, "spec": pod("web")["spec"]}
    spec = {"replicas": 5, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": "owner", "uid": "owner"}, "spec": spec}
    run = Run(add(0, node("a"), owner), add(60, stored(pod("web", labels={"app": "web"}), owner="ReplicaSet")))
    assert [row["name"] for row in run.result.pods] == ["web"]


def job(**pod_spec):
    template = {"spec": {**pod("x")["spec"], "restartPolicy": "Never", **pod_spec}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "train"}, "spec": {"template": template}}


@pytest.mark.parametrize(
    ("objects", "warning"),
    [
        ([{**job(), "apiVersion": "batch.volcano.sh/v1alpha1"}], "Job.batch.volcano.sh train"),
        ([job(schedulerName="volcano")], "no profile stay pending"),
        ([timed(pod("web"), run_for=5), timed(pod("web"), create_at=60, run_for=5)], "does not run again"),
    ],
)
def test_what_would_silently_run_nothing_is_pointed_out(objects, warning):
    assert Run([node("a"), *objects]).warning(warning)
