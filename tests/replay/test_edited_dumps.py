import pytest

from seatrial import Simulation
from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.kube.objects import annotated, edited
from seatrial.record.converter import convert
from seatrial.record.storing import Detail
from tests.support import quotas
from tests.support.dumps import (
    Files,
    applied_as,
    asking,
    dumped,
    refused,
    served,
    served_node,
    with_container,
    write_files,
)
from tests.support.scenes import add, node, pod, timed, update
from tests.support.workloads import Trial, cron_job, job, later, reporting, workload

NODES = [served_node(name, 16) for name in "ab"]
KINDS = ["Deployment", "StatefulSet", "DaemonSet"]
DRAIN = {"key": "drain", "effect": "NoExecute"}


@pytest.fixture
def files(tmp_path):
    return lambda *lists, **options: Files(write_files(tmp_path, *lists), **options)


@pytest.fixture(params=["inside", "later", "first", "timed"])
def editing(request, files):
    """Runs a dump in which one object is changed, in each way that a user may give the change."""

    def run(dump, changed):
        rest = [each for each in dump if each["metadata"]["uid"] != changed["metadata"]["uid"]]
        lists = {
            "inside": [[changed, *rest]],
            "later": [dump, [changed]],
            "first": [[changed], dump],
            "timed": [dump, [later(60, changed)]],
        }
        return files(*lists[request.param])

    return run


def renamed(obj, name):
    return edited(obj, "metadata", name=name)


def manifest_of(kind):
    return workload(kind, **{} if kind == "DaemonSet" else {"replicas": 2})


@pytest.mark.parametrize("kind", [*KINDS, "ReplicaSet", "Job"])
def test_an_unedited_dump_changes_nothing_however_often_it_is_given(files, kind):
    dump = NODES + dumped(kind)
    run = files(dump, dump[::-1], until="1h")
    assert (run.column("outcome"), run.result.warnings, run.summary["verdict"]) == (["Running"] * 2, [], "fits")


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "ReplicaSet"])
@pytest.mark.parametrize("replicas", [0, 1, 5])
def test_a_workload_is_scaled(editing, kind, replicas):
    dump = dumped(kind)
    run = editing(NODES + dump, edited(dump[0], "spec", replicas=replicas))
    assert (len(run.living()), run.counts["total"]) == (replicas, max(replicas, 2))


@pytest.mark.parametrize("kind", KINDS)
def test_a_changed_request_is_rolled_out(editing, kind):
    dump = dumped(kind)
    assert editing(NODES + dump, asking(dump[0], 3)).cores() == [3, 3]


def test_a_deployment_is_rolled_out_in_a_dump_without_its_replica_set(editing):
    deployment, _, *pods = dumped("Deployment")
    assert editing([*NODES, deployment, *pods], asking(deployment, 3)).cores() == [3, 3]


def test_a_controller_revision_shows_an_edit_that_the_pods_cannot(files):
    pinned = workload("StatefulSet", replicas=2, pods={"nodeSelector": {"kubernetes.io/hostname": "a"}})
    owner, *pods = dumped("StatefulSet", "aa", pinned)
    patch = {"spec": {"template": owner["spec"]["template"]}}
    revision = {"apiVersion": "apps/v1", "kind": "ControllerRevision", "data": patch}
    revision = served({**revision, "metadata": {"name": "web-h", "namespace": "default"}}, owner)
    freed = edited(owner, "spec", template=manifest_of("StatefulSet")["spec"]["template"])
    assert files([*NODES, owner, revision, *pods]).counts["total"] == 2
    assert files([*NODES, freed, revision, *pods]).counts["total"] == 4
    assert files([*NODES, applied_as(freed, pinned), *pods]).counts["total"] == 4


@pytest.mark.parametrize(
    "rewritten",
    [
        lambda each: with_container(each, image="mirror.example/app:1@sha256:abc"),
        lambda each: annotated(asking(each, 2), {"vpaUpdates": "Pod resources updated"}),
        lambda each: edited(each, "spec", nodeSelector={"kubernetes.io/os": "linux"}, priorityClassName="usual"),
    ],
)
def test_what_admission_did_to_pods_is_no_edit(files, rewritten):
    owner, *pods = dumped("StatefulSet")
    assert files([*NODES, owner, *map(rewritten, pods)]).counts["total"] == 2


def test_a_jobs_new_pods_keep_running_as_its_dumped_ones_do(editing):
    dump = dumped("Job")
    run = editing(NODES + dump, edited(dump[0], "spec", parallelism=5, activeDeadlineSeconds=900))
    assert (run.column("outcome"), run.result.warnings) == (["Running"] * 5, [])


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "Job"])
@pytest.mark.parametrize("uid", ["same", None, "other"])
@pytest.mark.parametrize("inside", [True, False])
def test_a_copy_under_a_new_name_gets_pods_of_its_own(files, kind, uid, inside):
    dump = dumped(kind, manifest=job("web", 3600, parallelism=2, completions=2) if kind == "Job" else None)
    copy = renamed(dump[0] if uid == "same" else edited(dump[0], "metadata", uid=uid), "copy")
    run = files(*[[copy, *NODES, *dump]] if inside else [NODES + dump, [copy]], until="1m")
    assert sorted(name.partition("-")[0] for name in run.names()) == ["copy", "copy", "web", "web"]


def test_a_copy_of_a_finished_job_runs(files):
    over = served(job("web", 10), succeeded=1, conditions=[{"type": "Complete", "status": "True"}])
    dump = [*NODES, over, served(pod("other", on="a"))]
    assert files([*dump, renamed(over, "again")]).column("outcome") == ["Running", "Succeeded"]


def test_a_copied_node_has_its_own_hostname_and_gets_the_daemons(files):
    run = files([renamed(NODES[0], "c"), *NODES, *dumped("DaemonSet")])
    assert run.cluster.get("Node", "c")["metadata"]["labels"]["kubernetes.io/hostname"] == "c"
    assert run.column("node") == ["a", "b", "c"]


@pytest.mark.parametrize("with_owner", [True, False])
def test_a_new_node_gets_the_pods_of_recorded_daemon_sets(with_owner):
    state = NODES + dumped("DaemonSet")[1 - with_owner :]
    run = Trial(add(0, *state), update(5, state[-1]), [later(10, node("new"))])
    assert (run.column("node", "outcome"), run.summary["verdict"]) == (
        [(name, "Running") for name in ("a", "b", "new")],
        "fits",
    )


def test_a_daemon_set_that_is_known_only_by_pods_on_some_nodes_leaves_a_new_node_unknown(files):
    run = files(NODES + dumped("DaemonSet", "a")[1:], [node("new")])
    assert (run.summary["verdict"], run.column("node")) == ("unknown", ["a"])


def test_a_new_taint_evicts_and_the_controller_replaces(editing):
    run = editing(NODES + dumped("Deployment"), edited(NODES[0], "spec", taints=[DRAIN]))
    assert (run.column("node", "outcome"), run.counts["displaced"]) == (
        [("a", "Deleted"), ("b", "Running"), ("b", "Running")],
        0,
    )


def test_a_node_that_is_edited_to_be_down_loses_its_pods(editing):
    run = editing(NODES + dumped("Deployment"), reporting(NODES[0], Ready="Unknown"))
    assert [each["spec"]["nodeName"] for each in run.living()] == ["b", "b"]


def test_a_node_is_uncordoned_although_its_taint_is_left_in(editing):
    cordoned = served_node(
        "a", unschedulable=True, taints=[{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}]
    )
    run = editing([cordoned, *dumped("Deployment", " ")], edited(cordoned, "spec", unschedulable=None))
    assert run.column("node") == ["a"]


def test_a_manifest_for_a_dumped_node_keeps_the_taints_that_it_does_not_mention(files):
    dump = [served_node("a", taints=[{"key": "gpu", "effect": "NoSchedule"}]), *dumped("Deployment", " ")]
    stub = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a", "labels": {"pool": "x"}}}
    assert files(dump, [stub]).column("node") == [None]
    assert files(dump, [edited(stub, "spec", taints=[])]).column("node") == ["a"]


def test_a_node_that_is_cut_out_with_its_pods_leaves_them_to_be_replaced(files):
    assert files([NODES[1], *dumped("Deployment")[:2], dumped("Deployment")[3]]).column("node") == ["b", "b"]


def test_a_dumped_workload_that_is_given_a_time_to_go_takes_its_pods_along(files):
    deployment, *rest = dumped("Deployment")
    doomed = annotated(deployment, {"seatrial.io/delete-at": "1m"})
    assert files([*NODES, doomed, *rest]).column("finished") == [90, 90]


def test_a_stateful_set_goes_on_once_its_pending_pod_has_a_node(files):
    owner, *pods = dumped("StatefulSet", "a ")
    dump = [served_node("a", 1), edited(owner, "spec", replicas=4), *pods]
    assert files(dump).counts["total"] == 2
    assert files(dump, [node("new")]).column("node") == ["a", "new", "new", "new"]


def test_a_stateful_pod_waits_for_its_node_even_where_its_set_was_not_dumped(files):
    down, back = later(10, reporting(node("a"), Ready="Unknown")), later(1000, node("a"))
    dump = NODES + dumped("StatefulSet")[1:]
    assert (files(dump, [down]).summary["verdict"], files(dump, [down]).counts["scheduled"]) == ("short", 0)
    assert files(dump, [down, back]).counts["scheduled"] == 1


@pytest.mark.parametrize(("kind", "left_out"), [*((kind, 1) for kind in KINDS), ("Deployment", 2)])
def test_a_release_adopts_pods_whose_workload_was_not_dumped(files, kind, left_out):
    dump = NODES + dumped(kind)[left_out:]
    assert files(dump, [manifest_of(kind)]).counts["total"] == 2
    assert files(dump, [asking(manifest_of(kind), 3)]).cores() == [3, 3]
    assert files(dump, [with_container(manifest_of(kind), args=["--new"])]).counts["total"] == 4


def test_a_replica_set_adopts_dumped_pods_that_have_no_controller(files):
    dump = [*NODES, served(pod("lone", labels={"app": "web"}, on="a"))]
    assert files(dump, [manifest_of("ReplicaSet")]).counts["total"] == 2


@pytest.mark.parametrize("kind", KINDS)
def test_a_dump_without_uids_is_not_twice_the_load(files, kind):
    def stripped(obj):
        owners = [{**each, "uid": None} for each in obj["metadata"].get("ownerReferences", ())]
        return edited(obj, "metadata", uid=None, ownerReferences=owners or None)

    assert files(list(map(stripped, NODES + dumped(kind)))).column("outcome") == ["Running"] * 2


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("with_owner", [True, False])
def test_redaction_forces_no_rollout_and_hides_no_later_one(tmp_path, kind, with_owner):
    def holding(secret):
        return with_container(manifest_of(kind), args=[secret], env=[{"name": "TOKEN", "value": secret}])

    dump, first, second = write_files(
        tmp_path,
        NODES + dumped(kind, manifest=holding("1"))[1 - with_owner :],
        [holding("1")],
        [later(9, holding("2"))],
    )
    convert([dump], tmp_path / "redacted.jsonl", Warnings(), detail=Detail.REDACTED)
    assert Files([tmp_path / "redacted.jsonl", first]).counts["total"] == 2
    assert Files([tmp_path / "redacted.jsonl", first, second]).counts["total"] == 4


def test_values_that_a_server_leaves_out_or_spells_otherwise_force_no_rollout(files):
    def mounting(mount, size):
        volumes = [{"name": "tmp", "emptyDir": {"sizeLimit": size}}]
        written = workload("Deployment", replicas=2, pods={"volumes": volumes})
        return with_container(written, volumeMounts=[{"name": "tmp", "mountPath": "/tmp", **mount}])

    dump = NODES + dumped("Deployment", manifest=mounting({}, "1Gi"))
    assert files(dump, [mounting({"readOnly": False}, "1024Mi")]).counts["total"] == 2
    assert files(dump, [mounting({"readOnly": True}, "1024Mi")]).counts["total"] == 4


def test_a_manifest_is_merged_as_kubectl_apply_would(files):
    manifest = manifest_of("Deployment")
    tuned = with_container(manifest, env=[{"name": "SET_BY_HAND", "value": "1"}])
    deployment, *rest = dumped("Deployment", manifest=tuned)
    assert files([*NODES, applied_as(deployment, manifest), *rest], [manifest]).counts["total"] == 2
    assert files([*NODES, applied_as(deployment, tuned), *rest], [manifest]).counts["total"] == 4
    unsized = edited(manifest, "spec", replicas=None)
    assert len(files([*NODES, applied_as(deployment, manifest), *rest], [unsized]).living()) == 1
    assert len(files([*NODES, applied_as(deployment, unsized), *rest], [unsized]).living()) == 2


def test_a_restart_is_not_undone_by_the_same_release(files):
    manifest = manifest_of("Deployment")
    template = annotated(manifest["spec"]["template"], {"kubectl.kubernetes.io/restartedAt": "2026-02-01T00:00:00Z"})
    dump = NODES + dumped("Deployment", manifest=edited(manifest, "spec", template=template))
    assert files(dump, [manifest]).counts["total"] == 2


@pytest.mark.parametrize("kind", KINDS)
def test_new_pods_get_the_sidecars_that_a_webhook_added(files, kind):
    def meshed(obj):
        main = obj["spec"]["containers"][0] if obj["kind"] == "Pod" else None
        return edited(obj, "spec", containers=[main, {**main, "name": "proxy"}]) if main else obj

    assert files(NODES + list(map(meshed, dumped(kind))), [asking(manifest_of(kind), 3)]).cores() == [4, 4]


def test_an_edited_minimum_of_an_autoscaler_needs_no_metrics(editing):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 9}
    meta = {"name": "web", "namespace": "default"}
    autoscaler = served(
        {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": meta, "spec": spec}
    )
    dump = [*NODES, *dumped("Deployment"), autoscaler]
    assert editing(dump, autoscaler).counts["total"] == 2
    assert editing(dump, edited(autoscaler, "spec", minReplicas=7)).counts["total"] == 7


def test_an_edited_budget_decides_who_is_preempted(editing):
    spec = {"selector": {"matchLabels": {"app": "web"}}, "minAvailable": 0}
    budget = {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "web", "namespace": "default"},
    }
    counts = {"disruptionsAllowed": 1, "currentHealthy": 1, "desiredHealthy": 0, "expectedPods": 1}
    budget = served({**budget, "spec": spec}, observedGeneration=1, **counts)
    pods = [served(pod("web", labels={"app": "web"}, on="a")), served(pod("other", on="b", priority=1))]
    urgent = served(timed(pod("urgent", priority=9), create_at=100))
    dump = [served_node("a", 1), served_node("b", 1), *pods, budget, urgent]
    assert editing(dump, budget).pod("urgent", "node") == "a"
    assert editing(dump, edited(budget, "spec", minAvailable=1)).pod("urgent", "node") == "b"


def test_a_workload_that_production_refused_pods_for_an_unseen_reason_is_not_said_to_fit(files):
    deployment, replica_set, *pods = dumped("Deployment")
    refusal = {"type": "ReplicaFailure", "status": "True", "message": "denied by the webhook"}
    refused = [*NODES, edited(replica_set, "status", conditions=[refusal]), pods[0]]
    assert files([edited(deployment, "status", replicas=1, updatedReplicas=1), *refused]).counts["total"] == 1
    assert files([edited(deployment, "spec", replicas=5), *refused]).summary["verdict"] == "unknown"
    assert files([deployment, *refused], [manifest_of("Deployment")]).summary["verdict"] == "unknown"


def test_an_edit_that_a_server_would_refuse_names_its_place(files):
    deployment, *rest = dumped("Deployment")
    faulty = edited(deployment, "spec", replicas=3, selector={"matchLabels": {"app": "other"}})
    with pytest.raises(InputError, match=r"0\.json, line 1: Deployment default/web: spec\.selector does not match"):
        files([*NODES, faulty, *rest])


def test_dumps_that_divide_a_cluster_are_one_and_dumps_of_two_moments_are_refused(files):
    deployment, replica_set, first, second = dumped("Deployment")
    owners, successor = [*NODES, deployment, replica_set], served(renamed(second, "web-h-9"), replica_set)
    assert files(owners, [first], [second]).counts["total"] == 2
    assert files([*owners, first], [*owners, first, second]).counts["total"] == 2
    with pytest.raises(InputError, match="only the first has the pod default/web-h-1, and only the second has"):
        files([*owners, first, second], [*owners, first, successor])


def test_an_edited_workload_beside_a_recording_takes_effect(tmp_path):
    deployment, *rest = dumped("Deployment")
    recording = [*add(0, *NODES, *rest), *update(50, rest[-1])]
    for changed, total in ((deployment, 2), (edited(deployment, "spec", replicas=5), 5), (asking(deployment, 2), 4)):
        assert Files([*recording, *write_files(tmp_path, [changed])]).counts["total"] == total


def test_a_dumped_job_fails_when_a_lost_node_takes_it_past_its_backoff_limit(files):
    dump = dumped("Job", manifest=job("web", None, parallelism=2, completions=2, backoffLimit=0))
    run = files([annotated(NODES[0], {"seatrial.io/delete-at": "1m"}), NODES[1], *dump])
    assert (run.living(), run.status("Job", "web")["conditions"][-1]["reason"]) == ([], "BackoffLimitExceeded")


def test_a_dumped_jobs_policy_ignores_the_pods_of_a_lost_node(files):
    ignoring = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}]}
    manifest = job("web", None, parallelism=2, completions=2, backoffLimit=0, podFailurePolicy=ignoring)
    run = files([annotated(NODES[0], {"seatrial.io/delete-at": "1m"}), NODES[1], *dumped("Job", manifest=manifest)])
    assert [each["spec"]["nodeName"] for each in run.living()] == ["b", "b"]


def test_a_stateful_set_replaces_a_pod_that_was_cut_out_although_a_later_one_is_pending(files):
    owner, _, *pods = dumped("StatefulSet", "aa ")
    too_large = asking(pods.pop(), 99)
    assert files([*NODES, edited(owner, "spec", replicas=4), *pods, too_large]).names() == ["web-1", "web-2", "web-0"]


def test_a_later_release_adopts_a_replica_set_that_has_been_taken_over(files):
    lost = annotated(NODES[0], {"seatrial.io/delete-at": "1m"})
    run = files([lost, NODES[1], *dumped("Deployment")[1:]], [later(600, manifest_of("Deployment"), replicas=3)])
    assert (len(run.living()), run.counts["total"]) == (3, 4)


@pytest.mark.parametrize("replicas", [2, 3])
def test_a_pod_that_was_dumped_terminating_on_a_down_node_stays_until_the_node_is_back(files, replicas):
    taints = [{"key": "node.kubernetes.io/unreachable", "effect": each} for each in ("NoSchedule", "NoExecute")]
    down = reporting(served_node("a", taints=taints), Ready="Unknown")
    owner, first, second = dumped("StatefulSet")
    first = edited(first, "metadata", deletionTimestamp="2026-03-01T00:00:30Z", deletionGracePeriodSeconds=30)
    changes = [later(7200, reporting(node("a"), Ready="True"))]
    changes += [edited(owner, "spec", replicas=replicas)]
    run = files([down, NODES[1], owner, first, second], changes, until="1h")
    assert (run.summary["verdict"], run.counts["total"], run.column("finished")[0]) == ("short", 2, None)
    assert (run.to("3h").summary["verdict"], run.counts["total"], len(run.living())) == ("fits", replicas + 1, replicas)


def test_a_dumped_pod_with_no_controller_stays_on_a_node_that_is_down(files):
    tolerant = {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "tolerationSeconds": 5}
    lone = served(pod("lone", on="a", tolerations=[tolerant | {"effect": "NoExecute"}]), phase="Running")
    run = files([*NODES, lone], [later(10, reporting(node("a"), Ready="Unknown"))], until="1h")
    assert (run.summary["verdict"], run.names(), run.living()) == ("short", ["lone"], [])


@pytest.mark.parametrize("hard", [{"pods": "3"}, {"requests.cpu": "3"}])
def test_pods_that_are_cut_out_of_a_dump_free_their_quota(files, hard):
    quota = quotas.dumped(quotas.quota(hard), hard)  # For the two pods of web, and another.
    dump, more = NODES + dumped("Deployment")[:-1], [workload("Deployment", replicas=9)]
    assert len(files([*dump, quota], more).living()) == 3
    assert len(files(dump, [quota], more).living()) == 2


def test_a_new_size_goes_to_the_old_pods_before_a_rollout_in_a_dump_without_their_replica_set(editing):
    deployment, _, *pods = dumped("Deployment")
    run = editing([*NODES, deployment, *pods], edited(asking(deployment, 99), "spec", replicas=3))
    assert run.cores() == [1, 1, 1, 99]


def test_a_pending_pod_that_an_edit_removes_at_once_frees_its_quota(files):
    owner, *pods = dumped("ReplicaSet", "a ")
    quota = quotas.dumped(quotas.quota({"pods": 2}), {"pods": 2})
    run = files(
        [*NODES, quota, edited(owner, "spec", replicas=0), *pods],
        [later(60, workload("Deployment", "new", replicas=2))],
    )
    assert len(run.living()) == 2


def test_a_job_that_was_not_dumped_counts_its_pods_that_have_succeeded(files):
    manifest = job("web", None, parallelism=2, completions=2)
    _, first, second = dumped("Job", manifest=manifest)
    run = files([*NODES, edited(first, "status", phase="Succeeded"), second], [manifest], until="1m")
    assert (run.counts["total"], run.status("Job", "web")["succeeded"]) == (2, 1)


def test_a_quota_refuses_a_later_copy_of_a_pod_that_still_has_its_uid(files):
    lone, quota = served(pod("lone", on="a")), quotas.dumped(quotas.quota({"pods": 1}), {"pods": 1})
    run = files([*NODES, quota, lone, later(60, renamed(lone, "copy"), nodeName=None)])
    assert (run.names(), run.summary["verdict"]) == (["lone"], "short")


@pytest.mark.parametrize(
    ("reason", "verdict"),
    [
        ("exceeded quota: team, requested: pods=1", "fits"),
        ("exceeded quota: cluster-wide, requested: pods=1", "short"),
        ('serviceaccount "quota-reader" not found', "short"),
    ],
)
def test_a_raised_quota_helps_only_a_workload_that_it_had_refused(tmp_path, reason, verdict):
    dump = refused(f'pods "web-h-x" is forbidden: {reason}', quota="team")
    assert Simulation(write_files(tmp_path, dump)).run().verdict == verdict


def test_a_cron_job_is_edited_if_its_latest_job_is_not_like_it(files):
    owner = served(cron_job("0 3 * * *"))
    done = [{"type": "Complete", "status": "True"}]
    last = served(job("tick", backoffLimit=0), owner, succeeded=1, conditions=done)
    grown = edited(owner, "spec", jobTemplate={"spec": asking(last, 64)["spec"]})
    dump = [*NODES, last, served(pod("other", on="a"))]
    assert files([owner, *dump], until="4h").counts["total"] == 1
    assert files([grown, *dump], until="4h").summary["verdict"] == "short"
    assert files([grown, *dump]).summary["verdict"] == "unknown"
