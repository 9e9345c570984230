import pytest

from seatrial.base.errors import InputError
from seatrial.kube.objects import annotated, edited
from seatrial.kube.taints import taints_of
from seatrial.kube.workloads import reference_to
from tests.support.scenes import add, bound, delete, node, pod, stored, timed, update
from tests.support.workloads import NODES, Trial, job, later, reporting, workload

DRAIN = {"key": "drain", "effect": "NoExecute"}
FROM_A_CLUSTER = [stored(each) for each in NODES]


def owned(obj, owner, **labels):
    return edited(stored(obj), "metadata", ownerReferences=[reference_to(owner)], labels={"app": "web", **labels})


def as_returned(obj, **labels):
    """With defaults that an API server adds to a template."""
    template = edited(obj["spec"]["template"], "metadata", labels={"app": "web", **labels})
    main = {**template["spec"]["containers"][0], "imagePullPolicy": "IfNotPresent", "terminationMessagePolicy": "File"}
    template = edited(template, "spec", containers=[main], dnsPolicy="ClusterFirst", securityContext={})
    return edited(edited(stored(obj), "spec", template=template), "status", replicas=2)


HASH = {"pod-template-hash": "abc"}
WEB = workload("Deployment", replicas=2)
DEPLOYMENT = as_returned(WEB)
SET = owned(as_returned(edited(workload("ReplicaSet", replicas=2), "metadata", name="web-abc"), **HASH), DEPLOYMENT)
PODS = [bound(owned(pod(f"web-abc-{name}"), SET, **HASH), name) for name in "ab"]


def test_a_recorded_workload_makes_no_pods_and_its_pods_leave_when_recorded():
    ending = [*delete(10, DEPLOYMENT), *delete(10, SET), *delete(50, PODS[0])]
    trial = Trial(add(0, *FROM_A_CLUSTER, DEPLOYMENT, SET, *PODS), ending, [job()])
    assert trial.column("finished") == [50, None, 10]


def test_a_recording_whose_pods_come_later_gets_no_second_set():
    empty = edited(DEPLOYMENT, "status", replicas=0)
    assert Trial(add(0, *FROM_A_CLUSTER), add(5, empty), add(6, SET, *PODS)).counts["total"] == 2


@pytest.mark.parametrize("workloads", [[DEPLOYMENT], [SET, DEPLOYMENT], [SET]])
def test_a_dump_without_pods_gets_them_once(workloads):
    trial = Trial(FROM_A_CLUSTER, workloads)
    assert trial.column("outcome") == ["Running"] * 2
    assert trial.warning("their pods are simulated")


def test_a_recording_without_pods_scales_its_simulated_ones():
    grown = [each for obj in (DEPLOYMENT, SET) for each in update(10, edited(obj, "spec", replicas=3))]
    trial = Trial(add(0, *FROM_A_CLUSTER, DEPLOYMENT, SET), grown, delete(20, SET), delete(60, DEPLOYMENT))
    assert trial.column("created", "finished") == [(0, 90), (0, 90), (10, 90)]


def stored_budget(healthy):
    spec = {"selector": {"matchLabels": {"app": "web"}}, "maxUnavailable": 1}
    status = {
        "disruptionsAllowed": 1,
        "currentHealthy": healthy,
        "desiredHealthy": healthy - 1,
        "expectedPods": healthy,
    }
    meta = {"name": "web", "namespace": "default", "uid": "budget"}
    return {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": meta, "spec": spec, "status": status}


@pytest.mark.parametrize(
    ("pods", "edits", "replicas"),
    [
        ([], [], 2),
        (PODS, [later(0, WEB, replicas=6)], 6),
        (PODS, [later(10, WEB, replicas=6)], 6),
        (PODS, [later(10, WEB, replicas=1)], 1),
    ],
)
def test_a_stored_budget_follows_its_spec_once_its_workload_is_simulated(pods, edits, replicas):
    trial = Trial(
        add(0, *FROM_A_CLUSTER, DEPLOYMENT, SET, stored_budget(2), *pods), edits, update(50, stored_budget(9))
    )
    assert trial.status("PodDisruptionBudget", "web") == stored_budget(replicas)["status"]


WANTED = {"accessModes": ["ReadWriteOnce"], "storageClassName": "disk", "resources": {"requests": {"storage": "1Gi"}}}
DISK = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {"name": "disk"},
    "provisioner": "a.test",
}
STORE = workload("StatefulSet", replicas=1, volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": WANTED}])


def recorded_storage(ordinal):
    meta = {"name": f"data-web-{ordinal}", "namespace": "default", "uid": f"claim-{ordinal}"}
    claim = {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {**meta, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
        "spec": {**WANTED, "volumeName": f"disk-{ordinal}"},
        "status": {"phase": "Bound"},
    }
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Gi"},
        "claimRef": meta,
        "hostPath": {"path": "/a"},
    }
    volume = {**claim, "kind": "PersistentVolume", "metadata": {"name": f"disk-{ordinal}"}, "spec": spec}
    return claim, stored(volume)


def test_a_taken_over_stateful_set_keeps_its_claims_whatever_production_did_with_them():
    recorded, first, second = as_returned(STORE), recorded_storage(0), recorded_storage(1)
    events = add(0, *FROM_A_CLUSTER, stored(DISK), recorded, *first, bound(owned(pod("web-0"), recorded), "a"))
    events += add(50, *second) + [each for obj in (*first, *second) for each in delete(100, obj)]
    trial = Trial(events, [later(10, STORE, replicas=2)], until=20)
    storage = {kind: dict(trial.cluster.all(kind)) for kind in ("PersistentVolumeClaim", "PersistentVolume")}
    assert [len(each) for each in storage.values()] == [2, 2]
    for moment in (60, 200):
        assert {kind: trial.to(moment).cluster.all(kind) for kind in storage} == storage


def test_a_finished_job_of_a_dump_stays_finished():
    assert Trial(FROM_A_CLUSTER, [reporting(stored(job()), Complete="True")]).counts["total"] == 0


@pytest.mark.parametrize("captured", [[DEPLOYMENT, SET], [DEPLOYMENT]])
def test_an_edit_adopts_the_pods_and_the_sources_later_events_are_dropped(captured):
    productions = [*delete(20, PODS[0]), *add(21, owned(pod("web-abc-c"), SET, **HASH)), *update(22, DEPLOYMENT)]
    trial = Trial(add(0, *FROM_A_CLUSTER, *captured, *PODS), productions, [later(10, WEB, replicas=3)])
    assert trial.column("created", "outcome") == [(0, "Running"), (0, "Running"), (10, "Running")]
    assert trial.names("ReplicaSet") == ["web-abc"]
    assert "(3 events: " in trial.warning("Deployment default/web was taken over")


def test_an_edit_of_a_dump_rolls_its_pods_whichever_source_comes_first():
    edit, dump = [workload("Deployment", image="app:2")], [*FROM_A_CLUSTER, DEPLOYMENT, SET, *PODS]
    assert Trial(edit, dump).images() == Trial(dump, edit).images() == ["app:2"] * 2


@pytest.mark.parametrize("kind", ["StatefulSet", "DaemonSet"])
def test_taking_over_does_not_restart_pods_that_are_up_to_date(kind):
    written = workload(kind, **{"replicas": 3} if kind == "StatefulSet" else {})
    recorded = as_returned(written)
    pods = [bound(owned(pod(f"web-{at}"), recorded, **{"controller-revision-hash": "x"}), "ab"[at]) for at in (0, 1)]
    trial = Trial(add(0, *FROM_A_CLUSTER, recorded, *pods), update(5, recorded), [later(10, written)])
    assert trial.column("created", "outcome") == [(0, "Running"), (0, "Running"), (10, "Running")]


def test_an_adopted_pod_that_is_preempted_is_replaced_once():
    nodes = [stored(node(name, cpu=1)) for name in "ab"]
    trial = Trial([*nodes, DEPLOYMENT, SET, *PODS, WEB, timed(pod("urgent", priority=9), create_at=5, run_for=9)])
    assert (trial.counts["total"], trial.counts["displaced"], len(trial.living())) == (4, 0, 2)


def test_a_selector_cannot_change():
    other = edited(workload("Deployment", "other"), "metadata", name="web")
    with pytest.raises(InputError, match=r"spec\.selector cannot change"):
        Trial(NODES, [WEB, later(5, other)])


def test_as_recorded_says_that_hand_written_workloads_do_nothing():
    assert "Deployment default/web" in Trial(NODES, [WEB], as_recorded=True).warning("no controller runs")


def test_a_recorded_node_gets_no_taints_and_evicts_only_pods_that_the_recording_cannot_show():
    sick = reporting(stored(node("a", unschedulable=True, taints=[DRAIN])), Ready="False")
    trial = Trial(add(0, sick, PODS[0]), update(1, sick), [pod("written", on="a")])
    assert [each.key for each in taints_of(trial.cluster.get("Node", "a"))] == ["drain"]
    assert (trial.pod("web-abc-a", "outcome"), trial.pod("written", "outcome")) == ("Running", "Deleted")


def test_a_pod_that_only_the_simulation_put_on_a_node_is_displaced_by_its_recorded_taint():
    nodes, waiting = [stored(node("a", cpu=64)), stored(node("b", cpu=1))], owned(pod("p"), SET)
    opening = [*add(0, *nodes), *add(1, waiting), *update(2, bound(waiting, "b"))]
    trial = Trial(opening, update(10, edited(nodes[0], "spec", taints=[DRAIN])))
    assert (trial.column("node", "outcome"), trial.counts["displaced"]) == ([("b", "Running")], 1)
    assert trial.cpu("a") == [(0, 0), (1, 1000), (40, 0)]


def test_a_recorded_node_that_an_edit_fails_displaces_its_pods_whatever_the_recording_says_of_it():
    failure = later(10, reporting(NODES[0], Ready="Unknown"))
    tolerant = edited(
        PODS[0], "spec", tolerations=[{"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 60}]
    )
    trial = Trial(add(0, *FROM_A_CLUSTER, tolerant), update(20, FROM_A_CLUSTER[0]), [failure])
    assert (trial.cpu("a")[-1], trial.counts["displaced"], trial.column("outcome")) == ((70, 0), 1, ["Running"])
    assert trial.warning("Node a was edited")


def test_pods_that_come_long_after_their_workload_are_its_only_ones():
    trial = Trial(add(0, *FROM_A_CLUSTER, DEPLOYMENT, SET), add(9, *PODS))
    assert trial.column("created") == [9, 9]


def test_an_edit_also_takes_over_from_a_recording_without_pods():
    trial = Trial(add(0, *FROM_A_CLUSTER, DEPLOYMENT), update(20, DEPLOYMENT), [later(10, WEB, replicas=3)])
    assert len(trial.living()) == 3


@pytest.mark.parametrize(
    "productions", [[], update(20, DEPLOYMENT), [delete(20, each)[0] for each in (DEPLOYMENT, SET, *PODS)]]
)
def test_an_edit_from_before_the_run_begins_still_takes_over(productions):
    recording = add(0, *FROM_A_CLUSTER, DEPLOYMENT, SET, *PODS) + productions
    trial = Trial(recording, [later(10, WEB, replicas=3)], start_from=30)
    assert (trial.counts["total"], len(trial.living()), len(trial.names("ReplicaSet"))) == (3, 3, 1)


def test_a_node_s_edit_from_before_the_run_begins_outlasts_its_recorded_updates():
    recording = add(0, *FROM_A_CLUSTER) + update(20, FROM_A_CLUSTER[0]) + delete(20, FROM_A_CLUSTER[1])
    trial = Trial(recording, [later(10, each, unschedulable=True) for each in NODES[:2]], start_from=30)
    assert trial.cluster.get("Node", "a")["spec"]["unschedulable"] and trial.cluster.get("Node", "b") is None


def test_a_later_version_from_before_the_run_begins_keeps_the_replicas():
    trial = Trial(NODES, [WEB, later(10, workload("Deployment", image="app:2"))], start_from=30)
    assert trial.images() == ["app:2"] * 2


@pytest.mark.parametrize("first", [NODES[0], FROM_A_CLUSTER[0]])
def test_later_versions_of_a_node_from_before_the_run_begins_keep_its_size(first):
    bare = {name: part for name, part in NODES[0].items() if name != "status"}
    grown = later(10, node("a", cpu=32))
    assert Trial([first, grown, later(20, bare), pod("big", 20)], start_from=30).pod("big", "node") == "a"


def test_an_edit_of_a_pod_from_before_the_run_begins_keeps_its_node_and_its_end():
    recorded = bound(stored(pod("old")), "c")
    recording = add(0, *FROM_A_CLUSTER, recorded) + update(100, bound(recorded, "c", "Succeeded"))
    edits = [later(10, pod(name, labels={"edited": "yes"})) for name in ("old", "new", "over")]
    written = [timed(pod("new", on="c"), run_for=80), timed(pod("over"), run_for=20)]
    trial = Trial(recording, written, edits, start_from=30, until=50)
    assert trial.cluster.get("Pod", "default/old")["metadata"]["labels"] == {"edited": "yes"}
    assert sorted(trial.to(200).column("name", "node", "finished")) == [("new", "c", 80), ("old", "c", 100)]


def test_a_job_from_before_the_run_begins_is_said_to_start_afresh():
    trial = Trial(NODES, [job("early"), later(30, job("on-time"))], start_from=30)
    assert trial.column("finished") == [40, 40]
    assert trial.warning("start afresh").endswith("(1 Job: default/early)")


@pytest.mark.parametrize("made", ["2026-01-01T00:00:00Z", "2026-02-20T00:00:00Z"])
def test_taking_over_does_not_roll_to_an_old_set_that_redaction_has_made_equal(made):
    def revised(obj, number, **metadata):
        return edited(annotated(obj, {"deployment.kubernetes.io/revision": number}), "metadata", **metadata)

    old = revised(edited(SET, "spec", replicas=0), "9", name="web-old", uid="old", creationTimestamp=made)
    present = revised(SET, "10", creationTimestamp="2026-02-01T00:00:00Z")
    trial = Trial(add(0, *FROM_A_CLUSTER, DEPLOYMENT, old, present, *PODS), [later(10, WEB, replicas=3)])
    assert trial.column("created", "outcome") == [(0, "Running"), (0, "Running"), (10, "Running")]


def test_as_recorded_a_later_version_of_a_node_keeps_its_size():
    failed = later(10, reporting({**NODES[0], "status": {}}, Ready="Unknown"))
    rows = Trial(FROM_A_CLUSTER[:1], [failed], as_recorded=True).result.allocation
    assert [row["allocatable"] for row in rows if row["resource"] == "cpu"] == [16000]


def test_a_workload_that_is_taken_over_and_deleted_before_the_run_begins_takes_its_pods_along():
    recording = add(0, *FROM_A_CLUSTER, DEPLOYMENT, SET, *PODS) + add(70, owned(pod("web-abc-c"), SET, **HASH))
    trial = Trial(recording, [timed(WEB, create_at=10, delete_at=30)], start_from=60)
    assert (trial.column("outcome"), trial.names("ReplicaSet")) == (["Deleted"] * 2, [])
