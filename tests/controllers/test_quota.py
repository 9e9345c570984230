"""ResourceQuotas in a run: whom they hold back, and when they let go."""

import csv
import json
import pickle
import random
from itertools import permutations

import pytest

from seatrial import InputError, RealBackend, Simulation, explain, explain_new
from seatrial.kube.objects import annotations_of, condition_of, edited
from seatrial.kube.workloads import FAILED_CREATE
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.quotas.waiting import QuotaWaiters
from tests.support import fleets
from tests.support.commands import run
from tests.support.paths import ROOT
from tests.support.quotas import claim_spec, core, dumped, quota
from tests.support.scenes import add, bound, delete, node, pod, stored, terminating, timed, update
from tests.support.workloads import NODES, Trial, cron_job, job, later, workload

CASE = ROOT / "tests" / "cases" / "answers" / "quota"
FULL = "exceeded quota: q, requested: pods=1, used: pods=2, limited: pods=2"
DISKS = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {"name": "fast"},
    "provisioner": "disk.example.com",
}
WANTING_THREE = {
    "Deployment": workload("Deployment", replicas=3),
    "ReplicaSet": workload("ReplicaSet", replicas=3),
    "StatefulSet": workload("StatefulSet", replicas=3),
    "parallel StatefulSet": workload("StatefulSet", replicas=3, podManagementPolicy="Parallel"),
    "DaemonSet": workload("DaemonSet"),
    "Job": job(run_for=900, parallelism=3),
    "indexed Job": job(run_for=900, parallelism=3, completions=3, completionMode="Indexed"),
}


def marks(trial):
    objects = (each for kind in trial.cluster.kinds() for each in trial.cluster.all(kind).values())
    return [annotations_of(each)[FAILED_CREATE] for each in objects if FAILED_CREATE in annotations_of(each)]


def shortfalls(trial):
    return [(each["object"], each["wanted"], each["have"], each["reason"]) for each in trial.summary["shortfalls"]]


def used(trial):
    return trial.status("ResourceQuota", "q")["used"]


def running(*names):
    return [bound(stored(pod(name)), "a") for name in names]


def test_a_scale_up_of_a_dump_stops_at_the_quota():
    summary = Simulation([CASE / "dump.yaml", CASE / "scale.yaml"]).run().summary
    assert (summary["pods"]["total"], summary["verdict"], summary["pods_short"]) == (2, "short", 8)
    assert summary["shortfalls"] == [{"object": "Deployment default/web", "wanted": 10, "have": 2, "reason": FULL}]


@pytest.mark.parametrize("kind", WANTING_THREE)
@pytest.mark.parametrize("relief", ["raised", "deleted", "freed"])
def test_a_workload_is_held_back_until_there_is_quota(kind, relief):
    others = {
        "raised": [quota({"pods": 2}), later(60, quota({"pods": 3}))],
        "deleted": [timed(quota({"pods": 2}), delete_at=60)],
        "freed": [quota({"pods": 3}), timed(pod("other"), run_for=60)],
    }[relief]
    trial = Trial(NODES, others, [WANTING_THREE[kind]], until="30s")
    ((_, wanted, have, reason),) = shortfalls(trial)
    assert (wanted, have, marks(trial)) == (3, 2, [reason])
    assert reason.startswith("exceeded quota: q, requested: pods=1")
    trial.to("90s")
    assert (len(trial.living()), marks(trial), trial.summary["verdict"]) == (3, [], "fits")
    assert max(trial.column("created")) == 60


def test_replica_failure_shows_on_the_set_and_its_deployment_while_it_holds():
    trial = Trial(NODES, [quota({"pods": 2}), later(60, quota({"pods": 3})), WANTING_THREE["Deployment"]], until="1s")

    def failures():
        owners = (each for kind in ("ReplicaSet", "Deployment") for each in trial.cluster.all(kind).values())
        return [condition_of(each, "ReplicaFailure") for each in owners]

    of_set, of_deployment = failures()
    assert of_set == of_deployment
    assert of_set["reason"] == "FailedCreate"
    assert of_set["message"].endswith(f'" is forbidden: {FULL}')
    trial.to(None)
    assert failures() == [None, None]


@pytest.mark.parametrize(("unavailable", "image", "verdict"), [(0, "app:1", "short"), (1, "app:2", "fits")])
def test_a_rollout_with_no_quota_for_its_surge_needs_to_remove_a_pod_first(unavailable, image, verdict):
    strategy = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": unavailable}}
    versions = [workload("Deployment", image=each, replicas=3, strategy=strategy) for each in ("app:1", "app:2")]
    trial = Trial(NODES, [quota({"pods": 3}), versions[0], later(10, versions[1])])
    assert (trial.images(), trial.summary["verdict"]) == ([image] * 3, verdict)


def test_a_deployment_waits_for_quota_for_its_replica_set():
    hard = {"count/replicasets.apps": 0}
    trial = Trial(NODES, [timed(quota(hard), delete_at=60), workload("Deployment")], until="1s")
    assert (
        condition_of(trial.cluster.get("Deployment", "default/web"), "Progressing")["reason"] == "ReplicaSetCreateError"
    )
    assert "count/replicasets.apps=0" in shortfalls(trial)[0][3]
    assert trial.to(None).column("created") == [60]


def test_a_cron_jobs_run_stays_owed_until_there_is_quota():
    trial = Trial(NODES, [timed(quota({"count/jobs.batch": 0}), delete_at=150), cron_job()], until="130s")
    assert (trial.names("Job"), trial.summary["verdict"]) == ([], "short")
    assert (trial.to("170s").column("created"), marks(trial)) == ([150], [])


def test_waiting_for_quota_does_not_keep_a_run_going():
    trial = Trial(NODES, [quota({"pods": 2}), WANTING_THREE["Deployment"], cron_job()])
    assert trial.simulation._engine.clock.now == trial.simulation._engine.start


def test_freed_quota_wakes_only_the_longest_waiter_that_fits(monkeypatch):
    tried, create = [], MemoryStore.create
    monkeypatch.setattr(MemoryStore, "create", lambda *a, **k: tried.append(a[1]["kind"]) or create(*a, **k))
    trial = Trial(NODES, [quota({"pods": 1}), *(job(f"j{n}") for n in range(50))])
    assert [name.partition("-")[0] for name in trial.column("name")] == [f"j{n}" for n in range(50)]
    assert tried.count("Pod") == 50 + 49


def test_the_waiting_list_agrees_with_a_scan():
    draw, waiting, plain = random.Random(1), QuotaWaiters({"a": 9, "b": 9}), {}
    for _ in range(3000):
        if draw.random() < 0.55:
            waiter, needs = (None, str(draw.randrange(300))), {each: draw.randint(1, 9) for each in "ab"}
            waiting.add(waiter, needs)
            plain[waiter] = needs
        else:
            room = {each: draw.randint(0, 8) for each in "ab"}
            first = next((each for each, needs in plain.items() if all(needs[r] <= room[r] for r in "ab")), None)
            assert waiting.take(room.__getitem__) == first
            plain.pop(first, None)


def test_containers_must_name_what_is_limited_unless_a_limit_range_does():
    limits = core("LimitRange", "l", spec={"limits": [{"type": "Container", "default": {"cpu": "2"}}]})
    trial = Trial(NODES, [quota({"limits.cpu": 4}), later(60, limits), WANTING_THREE["Deployment"]], until="1s")
    assert marks(trial) == ["failed quota: q: must specify limits.cpu for: main"]
    assert (len(trial.to(None).living()), used(trial)) == (2, {"limits.cpu": "4"})


def test_any_other_refusal_is_marked_too():
    trial = Trial(NODES, [workload("StatefulSet", pods={"priorityClassName": "high"})])
    assert marks(trial) == ["there is no PriorityClass high; add it to the sources, or set spec.priority"]


def test_a_lowered_quota_removes_nothing():
    trial = Trial(NODES, [quota({"pods": 3}), later(10, quota({"pods": 1})), WANTING_THREE["Deployment"]])
    assert (trial.status("ResourceQuota", "q"), trial.summary["verdict"]) == (
        {"hard": {"pods": "1"}, "used": {"pods": "3"}},
        "fits",
    )


def test_a_pod_that_is_stuck_terminating_counts_until_a_grace_period_past_its_deadline():
    stuck = terminating(running("old")[0], 0)
    events = add(0, stored(node("a")), stored(quota({"pods": 1})), stuck) + delete(500, stuck)
    trial = Trial(events, [workload("Deployment")])
    assert trial.column("created") == [0, 61]


def test_claims_of_stateful_sets_and_ephemeral_volumes_wait_for_storage():
    spec, name = claim_spec("2Gi", storageClassName="fast"), "fast.storageclass.storage.k8s.io/requests.storage"
    database = workload("StatefulSet", replicas=2, volumeClaimTemplates=[{"metadata": {"name": "d"}, "spec": spec}])
    scratch = pod("scratch", volumes=[{"name": "v", "ephemeral": {"volumeClaimTemplate": {"spec": spec}}}])
    objects = [DISKS, quota({name: "3Gi"}), database, timed(scratch, 5), later(60, quota({name: "6Gi"}))]
    trial = Trial(NODES, objects, until="30s")
    assert (trial.names("PersistentVolumeClaim"), trial.pod("scratch", "node")) == (["d-web-0"], None)
    assert (trial.to(None).summary["verdict"], used(trial)) == ("fits", {name: "6Gi"})


class TestHandWrittenObjects:
    def test_over_quota_are_shortfalls_and_their_deletion_is_no_fault(self):
        trial = Trial(NODES, [pod("a"), pod("b"), timed(pod("c"), delete_at=9), quota({"pods": 2})])
        assert (shortfalls(trial), trial.result.warnings) == ([("Pod default/c", 1, 0, FULL)], [])

    def test_get_the_quota_of_a_pod_that_ends_in_the_same_instant(self):
        trial = Trial(NODES, [quota({"pods": 1}), timed(pod("a"), run_for=10), timed(pod("b"), 10)])
        assert (trial.column("created"), trial.summary["verdict"]) == ([0, 10], "fits")

    def test_may_not_grow_past_it(self):
        claim = core("PersistentVolumeClaim", "c", spec=claim_spec("1Gi"))
        grown = [later(5, pod("a", cpu=3)), later(5, claim, **claim_spec("3Gi"))]
        trial = Trial(NODES, [quota({"cpu": 2, "requests.storage": "2Gi"}), pod("a"), claim, *grown])
        assert sorted(each[3] for each in shortfalls(trial)) == [
            "exceeded quota: q, requested: cpu=2, used: cpu=1, limited: cpu=2",
            "exceeded quota: q, requested: requests.storage=2Gi, used: requests.storage=1Gi, "
            "limited: requests.storage=2Gi",
        ]
        assert used(trial) == {"cpu": "1", "requests.storage": "1Gi"}

    def test_are_counted_by_the_plural_of_their_definition(self):
        definition = {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": "mice.example.com"},
            "spec": {"group": "example.com", "names": {"kind": "Mouse", "plural": "mice"}, "scope": "Namespaced"},
        }
        mice = [{**core("Mouse", name), "apiVersion": "example.com/v1"} for name in "ab"]
        trial = Trial([definition, quota({"count/mice.example.com": 1}), *mice])
        assert [each[0] for each in shortfalls(trial)] == ["Mouse.example.com default/b"]

    def test_a_misspelt_resource_is_bad_input(self):
        with pytest.raises(InputError, match=r"ResourceQuota default/q: .* did you mean requests\.cpu"):
            Trial([quota({"request.cpu": 1})])


class TestDumps:
    @pytest.mark.parametrize("order", list(permutations(range(3))))
    def test_dumped_pods_count_first_whatever_the_order(self, order):
        parts = [dumped(quota({"pods": 3}), {"pods": 2})], running("x", "y"), [pod("new"), pod("more")]
        trial = Trial(NODES, *(parts[each] for each in order))
        assert (sorted(trial.names()), used(trial)) == (["new", "x", "y"], {"pods": "3"})

    def test_dumped_pods_are_never_refused(self):
        trial = Trial(NODES, [quota({"pods": 1})], running("x", "y"))
        assert (used(trial), trial.summary["verdict"]) == ({"pods": "2"}, "fits")

    def test_the_use_by_objects_that_were_not_dumped_is_kept_through_an_edit(self):
        before = dumped(quota({"pods": 4, "secrets": 9}), {"pods": 3, "secrets": 5})
        edit = later(60, quota({"pods": 5, "secrets": 9}))
        trial = Trial(NODES, [before, *running("x")], [WANTING_THREE["Deployment"], edit], until="1s")
        assert (len(trial.living()), used(trial)) == (2, {"pods": "4", "secrets": "5"})
        assert (len(trial.to(None).living()), used(trial)) == (3, {"pods": "5", "secrets": "5"})

    @pytest.mark.parametrize("others", [[], running("x")])
    def test_the_pods_of_a_workload_that_was_dumped_without_them_count_once(self, others):
        before = edited(stored(workload("Deployment", replicas=2)), "status", replicas=2)
        limit = dumped(quota({"cpu": 5}), {"cpu": 4})
        trial = Trial(NODES, [limit, before, *others], [workload("Deployment", replicas=4)])
        assert ([each[:3] for each in shortfalls(trial)], used(trial)) == (
            [("Deployment default/web", 4, 3)],
            {"cpu": "5"},
        )
        assert "not in the sources use some" in trial.warning("waited for quota")

    def test_a_copy_of_a_pod_is_refused_though_it_has_a_uid(self):
        (original,) = running("x")
        trial = Trial(
            NODES, [dumped(quota({"pods": 1}), {"pods": 1}), original, edited(original, "metadata", name="y")]
        )
        assert (trial.names(), [each[0] for each in shortfalls(trial)]) == (["x"], ["Pod default/y"])

    def test_the_copies_of_a_sweep_are_refused(self, tmp_path):
        objects = [stored(node("a", 16)), dumped(quota({"pods": 5}), {"pods": 2}), *running("x", "y")]
        (path := tmp_path / "dump.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        run("sweep", path, "--load", "2,3", "--seeds", "1", "--jobs", "1", "--out", tmp_path / "out")
        rows = csv.DictReader((tmp_path / "out" / "sweep.csv").read_text().splitlines())
        assert [(row["verdict"], row["pods.short"]) for row in rows] == [("fits", "0"), ("short", "1")]

    @pytest.mark.parametrize("flags", [[], ["--minimal"], ["--anonymize"]])
    def test_a_converted_dump_uses_the_same_quota(self, tmp_path, flags):
        hard = {
            "requests.example.com/gpu": 2,
            "services.nodeports": 2,
            "fast.storageclass.storage.k8s.io/requests.storage": "9Gi",
        }
        scope = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["urgent"]}]}
        urgent = running("x")[0]
        urgent = edited(urgent, "spec", priorityClassName="urgent", priority=9)
        urgent["spec"]["containers"][0]["resources"]["requests"]["example.com/gpu"] = "1"
        service = core("Service", "s", spec={"type": "NodePort", "ports": [{"port": 80, "nodePort": 30080}]})
        claim = core("PersistentVolumeClaim", "c", spec=claim_spec(storageClassName="fast"))
        objects = [
            *map(stored, (node("a"), DISKS, service, claim, quota(hard), quota({"pods": 7}, "r", scopeSelector=scope))),
            urgent,
        ]
        (path := tmp_path / "dump.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        run("convert", path, "--out", tmp_path / "out.jsonl", *flags)
        quotas = Trial([tmp_path / "out.jsonl"]).cluster.all("ResourceQuota").values()
        assert sorted(size for each in quotas for size in each["status"]["used"].values()) == ["1", "1", "1", "1Gi"]

    def test_a_copy_does_not_have_the_originals_use(self):
        original = dumped(quota({"pods": 2}), {"pods": 2})
        copy, new = (edited(each, "metadata", namespace="other") for each in (original, pod("new")))
        assert Trial(NODES, [original, copy, *running("x", "y"), new]).summary["verdict"] == "fits"

    def test_an_object_that_may_be_one_of_those_not_dumped_is_unknown(self):
        trial = Trial(NODES, [dumped(quota({"configmaps": 1}), {"configmaps": 1})], [core("ConfigMap", "settings")])
        assert (trial.summary["verdict"], used(trial)) == ("unknown", {"configmaps": "1"})


class TestRecordings:
    QUOTA = quota({"pods": 2, "secrets": 9})

    def events(self):
        """As in a cluster, the quota's total rises just before the pod is there."""
        return [
            *add(0, stored(node("a")), dumped(self.QUOTA, {"pods": 1, "secrets": 1}), *running("x")),
            *update(9, dumped(self.QUOTA, {"pods": 2, "secrets": 2})),
            *add(10, stored(pod("y"))),
        ]

    def test_a_pod_is_counted_once_and_other_kinds_as_recorded(self):
        trial = Trial(self.events())
        assert (used(trial), trial.summary["verdict"]) == ({"pods": "2", "secrets": "2"}, "fits")

    @pytest.mark.parametrize("change", [pod("mine"), quota({"pods": 1}, "tighter")])
    def test_a_pod_that_a_change_by_hand_would_keep_out_comes_and_is_unknown(self, change):
        trial = Trial(self.events(), [change])
        assert (trial.pod("y", "node"), trial.summary["verdict"]) == ("a", "unknown")
        assert "Pod default/y" in trial.summary["unknowns"][0]

    def test_an_edit_by_hand_outlasts_the_recorded_versions(self):
        trial = Trial(self.events(), [quota({"pods": 1, "secrets": 9})])
        assert trial.status("ResourceQuota", "q") == {
            "hard": {"pods": "1", "secrets": "9"},
            "used": {"pods": "2", "secrets": "2"},
        }
        assert trial.summary["verdict"] == "unknown"

    @pytest.mark.parametrize(("written", "verdict"), [([], "fits"), ([pod("mine")], "unknown")])
    def test_quotas_that_could_not_be_read_matter_only_to_added_load(self, tmp_path, written, verdict):
        first, *rest = add(0, stored(node("a")), *running("x"))
        lines = [first | {"seatrial": {"version": 1, "unreadable": {"ResourceQuota": "forbidden"}}}, *rest]
        (path := tmp_path / "recording.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in lines))
        trial = Trial([path], written)
        assert "ResourceQuota could not be recorded: forbidden" in trial.result.warnings
        assert trial.summary["verdict"] == verdict


def test_an_autoscaler_in_a_member_is_held_back_by_that_members_quota():
    limited = edited(quota({"pods": 3}), "metadata", namespace="shop")
    hub = [fleets.deployment(), fleets.policy(), fleets.hpa(central=True), fleets.load({0: 2.5})]
    result = fleets.fleet(hub, [limited], []).run("10m")
    assert (len(fleets.births(result, "east")), result.summary["verdict"]) == (3, "short")
    assert len(fleets.births(result, "west")) > 3
    assert [(each["cluster"], each["have"]) for each in result.summary["shortfalls"]] == [("east", 3)]


def test_a_member_gets_its_copy_once_it_has_quota_for_it():
    none = timed(edited(quota({"count/deployments.apps": 0}), "metadata", namespace="shop"), delete_at=60)
    simulation = fleets.fleet([fleets.deployment(), fleets.policy()], [none], [])
    assert simulation.run("30s").summary["verdict"] == "short"
    assert len(fleets.births(simulation.run("30m"), "east")) == 1


@pytest.mark.real
def test_the_real_backend_is_held_back_in_the_same_way():
    objects = [
        node("a", 16),
        quota({"pods": 2}),
        timed(pod("x"), run_for=60),
        WANTING_THREE["StatefulSet"],
        timed(pod("y"), 5),
    ]
    with Simulation(objects, backend=RealBackend()) as simulation:
        real = simulation.run()
    expected = Trial(objects)
    assert [(each["name"], each["created"]) for each in real.pods] == [("x", 0), ("web-0", 0), ("web-1", 60)]
    assert (real.summary["shortfalls"], real.warnings[1:]) == (expected.summary["shortfalls"], expected.result.warnings)


def test_explain_says_that_a_pod_of_the_sources_was_refused():
    with pytest.raises(InputError, match=f"default/c was refused.*{FULL}"):
        explain(Simulation([node("a"), quota({"pods": 2}), *map(pod, "abc")]), "default/c")


def test_a_run_with_waiters_can_be_checkpointed():
    objects = [*NODES, quota({"pods": 1}), *(job(name) for name in "xyz")]
    engine = pickle.loads(pickle.dumps(Trial(objects, until="5s").simulation._engine))
    trial = Trial(NODES)
    trial.simulation._engine = engine
    assert trial.to(None).column("created") == [0, 10, 20]


def test_explain_says_that_a_new_pod_would_be_refused():
    simulation = Simulation([node("a"), quota({"pods": 2}), *running("x", "y")])
    (entry,) = explain_new(simulation, [edited(pod("new"), "metadata", labels=None)])
    assert (entry["node"], entry["refused_by"]) == (None, "default/q")
    assert (entry["message"], entry["notes"]) == (
        f'pods "new" is forbidden: {FULL}',
        ["With enough quota it would go to a."],
    )
