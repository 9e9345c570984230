"""What leaves the verdict unknown, each beside the nearest input that still fits."""

import gzip
import pickle

import pytest

from seatrial import Simulation
from seatrial.base.warnings import IfBuiltIn, Unknown, Warnings
from seatrial.kube.objects import edited
from seatrial.kube.workloads import reference_to
from seatrial.run.simulation import engine_of
from tests.support import fleets
from tests.support.recordings import gap, snapshot
from tests.support.scenes import Run, add, bound, delete, node, pod, stored, timed, update
from tests.support.sources import json_lines, written
from tests.support.workloads import cron_job, job, workload

A = stored(node("a"))
RUNNING = stored(bound(pod("running"), "a"))
NEW = stored(pod("new"))


def assert_unknown(result, fragment):
    assert result.summary["verdict"] == "unknown", result.summary["shortfalls"]
    assert any(fragment in text for text in result.summary["unknowns"]), result.summary["unknowns"]
    assert result.summary["headline"] == "Part of the load could not be simulated."


def assert_fits(result):
    assert (result.summary["shortfalls"], result.summary["unknowns"]) == ([], [])


def custom(kind="Prometheus", group="monitoring.coreos.com", **spec):
    return {"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": "p", "namespace": "default"}, "spec": spec}


def owned(obj, owner):
    return edited(obj, "metadata", ownerReferences=[reference_to(stored(owner))])


def config(**fields):
    return {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration", **fields}


def test_marks_add_up_and_survive_a_checkpoint():
    warnings = Warnings()
    warnings.count("plain", "pod", "a")
    warnings.count(Unknown(IfBuiltIn("marked")), "pod", "b")
    warnings = pickle.loads(pickle.dumps(warnings))
    assert warnings.texts(Unknown) == ["marked (1 pod: b)"]
    warnings.mute(IfBuiltIn, True)
    assert (warnings.texts(Unknown), warnings.texts()) == ([], ["plain (1 pod: a)"])


def test_what_is_short_comes_before_what_is_unknown():
    run = Run([A, pod("huge", 9), custom(replicas=1)])
    assert (run.result.verdict, len(run.summary["unknowns"])) == ("short", 1)


class TestCustomResources:
    @pytest.mark.parametrize(
        "obj",
        [
            custom(replicas=2),
            custom(retention="1d"),
            custom("Cluster", "postgresql.cnpg.io", instances=3),
            custom("Nginx", "charts.example.com", replicaCount=3),
            custom("HelmRelease", "helm.toolkit.fluxcd.io", chart={}),
            stored(custom(resources={})),
            custom("RayCluster", "ray.io", head={"template": {"spec": {"containers": []}}}),
            custom("SparkApplication", "sparkoperator.k8s.io", replicas=1),
            {**workload("Deploymnet"), "apiVersion": "apps/v1"},
            timed(custom(replicas=2), delete_at=5),
        ],
    )
    def test_one_that_may_make_pods_is_named(self, obj):
        assert_unknown(Run([A, obj]), f"{obj['kind']}.")

    @pytest.mark.parametrize(
        "obj",
        [
            custom("Dashboard", retention="1d"),
            stored(custom("Application", "argoproj.io", source={})),
            custom(replicas=0),
            custom("ClusterPolicy", "kyverno.io", rules=[{"match": {"resources": {}}}]),
            custom("K8sLimits", "constraints.gatekeeper.sh", parameters={"resources": []}),
            custom("ScaledObject", "keda.sh", fallback={"replicas": 2}),
            custom("Workflow", "argoproj.io", container={}) | {"status": {"phase": "Succeeded"}},
            custom(replicas=1) | {"status": {"conditions": [7, {"type": "Complete", "status": "True"}]}},
            {**custom("Role", "rbac.authorization.k8s.io"), "rules": [{"resources": ["pods"]}]},
        ],
    )
    def test_others_are_not(self, obj):
        assert_fits(Run([A, obj]))

    def test_one_that_owns_a_workload_is_accounted_for(self):
        assert_fits(Run([A, custom(replicas=1), owned(workload("StatefulSet"), custom())]))

    def test_so_is_one_that_owned_a_pod_through_another(self):
        kafka, pod_set = custom("Kafka", "strimzi.io", replicas=1), custom("PodSet", "strimzi.io", resources={})
        made = owned(RUNNING, pod_set)
        assert_fits(Run(add(0, A, stored(kafka)), add(1, owned(stored(pod_set), kafka)), add(2, made), delete(3, made)))

    def test_an_edit_of_it_is_not(self):
        dump = [A, stored(custom(replicas=1, retention="1d")), owned(RUNNING, custom())]
        assert_fits(Run(dump, [timed(custom(replicas=1), 5)]))
        assert_unknown(Run(dump, [custom(replicas=9)]), "their edits change no pods")
        assert_unknown(Run(dump, [edited(custom(replicas=9), "metadata", namespace=None)]), "their edits")

    @pytest.mark.parametrize("namespace", ["default", None])
    def test_nor_is_a_manifest_for_one_that_runs_and_was_not_dumped(self, namespace):
        dump, manifest = [A, owned(RUNNING, custom())], edited(custom(replicas=9), "metadata", namespace=namespace)
        assert_unknown(Run(dump, [manifest]), "add the cluster's objects of these kinds")
        assert_fits(Run(dump, [manifest], [stored(custom(replicas=9))]))

    def test_what_installs_a_chart_fits_only_as_the_cluster_has_it(self):
        release = custom("HelmRelease", "helm.toolkit.fluxcd.io", chart={"version": "1"})
        assert_fits(Run([A, stored(release)], [release]))
        assert_unknown(Run([A, stored(release)], [edited(release, "spec", chart={"version": "2"})]), "HelmRelease")

    def test_a_keda_minimum_above_the_replicas(self):
        scaler = custom("ScaledObject", "keda.sh", scaleTargetRef={"name": "web"}, minReplicaCount=3)
        scaler = edited(scaler, "metadata", namespace=None)
        assert_unknown(Run([A, workload("Deployment"), scaler]), "Deployment default/web, by ScaledObject default/p")
        assert_fits(Run([A, workload("Deployment", replicas=3), scaler]))


def test_a_pod_on_a_node_that_is_in_no_source():
    elsewhere = stored(pod("p"))
    assert_unknown(Run([A, bound(elsewhere, "b")]), "--repack (1 pod: default/p)")
    assert_fits(Run([A, bound(elsewhere, "b")], repack=True))
    assert_fits(Run([A, bound(elsewhere, "b", "Succeeded")]))


def test_a_job_of_another_controller():
    assert_unknown(Run([A, job(managedBy="example.com/queue")]), "spec.managedBy")


def test_a_cron_job_that_was_not_yet_due():
    nightly = cron_job("0 3 * * *")
    assert_fits(run := Run([A, nightly]))
    assert run.counts["total"] == 0
    assert_unknown(Run([A, pod("p", 4), nightly]), "--until (1 workload: CronJob default/tick: Insufficient cpu)")
    assert_fits(Run([A, timed(pod("p", 4), run_for=60), nightly], until="1d"))
    assert_fits(Run([A, stored(bound(pod("p", 4), "a")), stored(nightly)]))


@pytest.mark.parametrize(
    ("made", "hard", "doubt"),
    [
        (job(parallelism=2), {}, "several pods at a time"),
        (job(suspend=True), {}, "another controller"),
        (job(pods={"nodeName": "a"}), {}, "names a node"),
        (job(pods={"priorityClassName": "none"}), {}, "tick: there is no PriorityClass none"),
        (job(), {"pods": "0"}, "tick: exceeded quota"),
        (job(), {"count/jobs.batch": "0"}, "tick: exceeded quota"),
    ],
)
def test_a_cron_job_whose_first_job_may_not_run(made, hard, doubt):
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": hard}}
    assert_unknown(Run([A, quota, cron_job("0 3 * * *", jobTemplate={"spec": made["spec"]})]), doubt)


def test_a_pod_that_is_bound_to_a_full_node():
    assert_unknown(Run([A, pod("p", 5, on="a")]), "exceed their node's allocatable")


def test_device_claims_only_of_a_pod_that_had_to_be_placed():
    claims = {"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]}
    assert_unknown(Run([A, pod("p", **claims)]), "DynamicResources is not modelled")
    assert_unknown(Run([A, workload("Deployment", pods=claims)]), "DynamicResources is not modelled")
    assert_fits(Run([A, stored(bound(pod("p", **claims), "a")), pod("plain")]))


def test_a_misspelt_field_only_in_what_was_written_by_hand():
    assert_unknown(Run([A, pod("p", nodeSelecter={"disk": "ssd"})]), "did you mean nodeSelector?")
    assert_fits(Run([A, edited(stored(pod("p")), "status", fieldOfTomorrow=True)]))


def test_a_newer_field_of_a_pods_spec_once_a_pod_is_placed():
    assert_unknown(Run([A, stored(pod("p", fieldOfTomorrow=True))]), "spec.fieldOfTomorrow")
    assert_fits(Run([A, stored(bound(pod("p", fieldOfTomorrow=True), "a"))]))


def test_an_edit_of_a_pod_that_has_no_effect():
    assert_unknown(Run([A, pod("p"), timed(pod("p", nodeSelector={"disk": "ssd"}), 5)]), "fields that cannot change")
    assert_unknown(Run([A, timed(pod("p"), run_for=1), timed(pod("p"), 5)]), "does not run again")


def test_a_load_whose_target_never_existed():
    assert_unknown(Run([A, fleets.load({0: 1})]), "their target never existed")


def test_hand_written_workloads_as_recorded():
    assert_unknown(Run([A, workload("Deployment")], as_recorded=True), "no controller runs with --as-recorded")


class TestSchedulerConfigurations:
    def run(self, *objects, **fields):
        return Run([A, *objects], scheduler_config=config(**fields), skip_unknown_plugins=True)

    def test_a_skipped_plugin_that_could_refuse_a_node(self):
        def at(point):
            return [{"plugins": {point: {"enabled": [{"name": "Mine"}]}}}]

        assert_unknown(self.run(NEW, profiles=at("multiPoint")), "were left out")
        assert_fits(self.run(NEW, profiles=at("score")))
        assert_fits(self.run(RUNNING, profiles=at("filter")))

    def test_only_the_configuration_in_force_counts(self):
        mine = config(profiles=[{"plugins": {"filter": {"enabled": [{"name": "Mine"}]}}}])
        simulation = Simulation([A, NEW], skip_unknown_plugins=True)
        engine = engine_of(simulation)
        stock = engine.cluster.config
        engine.cluster.reconfigure(engine.plan.load_config(mine, Warnings()))
        assert_unknown(simulation.run(), "were left out")
        engine.cluster.reconfigure(stock)
        assert_fits(simulation.run())

    def test_an_extender_that_was_not_asked(self):
        address = {"urlPrefix": "http://127.0.0.1:1", "weight": 1}
        assert_unknown(self.run(NEW, extenders=[address | {"filterVerb": "filter"}]), "--allow-extenders")
        assert_fits(self.run(NEW, extenders=[address | {"prioritizeVerb": "rank"}]))


class TestLimits:
    def test_the_horizon(self, monkeypatch):
        monkeypatch.setenv("SEATRIAL_MAX_IDLE_STEPS", "100")
        assert_unknown(Run([A, job(exit_code=1, backoffLimit=10**6)]), "stopped at its horizon")

    def test_a_victim_that_is_not_queued_again(self, monkeypatch):
        monkeypatch.setenv("SEATRIAL_MAX_REQUEUES", "1")
        victim = stored(bound(pod("victim", 4, priority=0), "a"), owner="ReplicaSet")
        urgent = {"cpu": 4, "priorityClassName": "system-cluster-critical"}
        jobs = [timed(job(f"urgent-{at}", pods=urgent), at) for at in (10, 200)]
        assert_unknown(Run(add(0, A, victim), jobs), "were not queued again")


class TestRecordings:
    def run(self, tmp_path, *lines, **options):
        return Simulation(written(tmp_path / "r.jsonl", json_lines(*lines)), **options).run()

    @pytest.mark.parametrize(
        ("notes", "said"),
        [
            ({"namespaces": ["default"]}, "Only the namespaces"),
            ({"podSelector": "app=web"}, "Only pods that match"),
            ({"unreadable": {"CSINode": "forbidden"}}, "CSINode could not be recorded"),
        ],
    )
    def test_a_partial_one_once_a_pod_is_placed(self, tmp_path, notes, said):
        opening = snapshot(0, A, RUNNING, **notes)
        assert_unknown(self.run(tmp_path, *opening, *add(1, NEW)), said)
        assert_fits(self.run(tmp_path, *opening))
        assert_fits(self.run(tmp_path, *opening, *add(1, NEW), *update(2, bound(NEW, "a")), as_recorded=True))

    def test_a_kind_that_restricts_no_pod_may_be_missing(self, tmp_path):
        assert_fits(self.run(tmp_path, *snapshot(0, A, unreadable={"Service": "forbidden"}), *add(1, NEW)))

    def test_a_gap_of_over_a_minute(self, tmp_path):
        assert_unknown(self.run(tmp_path, *snapshot(0, A), *snapshot(90, A, gap=gap(10, 90))), "has gaps")
        assert_fits(self.run(tmp_path, *snapshot(0, A), *snapshot(90, A, gap=gap(80, 90))))

    def test_a_damaged_event(self, tmp_path):
        assert_unknown(self.run(tmp_path, *add(0, A), '{"time": "20', *add(1, NEW)), "Damaged events")

    def test_a_snapshot_that_lacks_objects(self, tmp_path):
        assert_unknown(self.run(tmp_path, *snapshot(0, A, RUNNING)[:1], *add(1, NEW)), "A snapshot lacks")

    def test_an_update_of_a_pod_that_was_never_added(self, tmp_path):
        assert_unknown(self.run(tmp_path, *add(0, A), *update(1, NEW)), "dangling")
        assert_fits(self.run(tmp_path, *add(0, A), *delete(1, NEW)))

    def test_an_event_that_an_api_server_would_refuse(self, tmp_path):
        assert_unknown(self.run(tmp_path, *add(0, A, pod("p", priorityClassName="gold"))), "would refuse")

    def test_one_that_is_cut_off(self, tmp_path):
        whole = json_lines(*add(0, A), *add(1, NEW))
        assert_unknown(Simulation(written(tmp_path / "r.jsonl", whole[:-20])).run(), "cut off")
        assert_unknown(Simulation(written(tmp_path / "r.jsonl.gz", gzip.compress(whole)[:-12])).run(), "up to there")


class TestHubs:
    @pytest.mark.parametrize(
        ("obj", "said"),
        [
            (job(), "any Job on the hub has no effect"),
            (pod("p"), "a hub runs nothing"),
            (custom(replicas=1), "hub: no controller is simulated"),
        ],
    )
    def test_what_reaches_no_member(self, obj, said):
        assert_unknown(fleets.fleet([obj]).run(), said)

    def test_a_workload_that_an_override_selects(self):
        hub = [fleets.deployment(), fleets.policy(), {**fleets.policy(), "kind": "OverridePolicy"}]
        assert_unknown(fleets.fleet(hub).run(), "overrides are not implemented")

    def test_events_that_still_wait_for_a_cluster(self):
        simulation = fleets.fleet([fleets.outage("cluster/east", "1m", "9m")], [fleets.pod("late", at="2m")])
        assert_unknown(simulation.run("5m"), "east: events that came while it was down")
        assert_fits(simulation.run())

    def test_its_workloads_as_recorded(self):
        assert_unknown(fleets.fleet([fleets.deployment(), fleets.policy()], as_recorded=True).run(), "places nothing")
