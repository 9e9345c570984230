"""What makes a run short, for each kind of load. test_unknowns.py has what leaves it in doubt."""

import pytest

from seatrial import Simulation
from seatrial.kube.objects import edited
from seatrial.kube.workloads import reference_to
from seatrial.results.verdict import LISTED
from seatrial.run.simulation import engine_of
from tests.support import fleets, sweeps
from tests.support.scenes import Run, add, bound, delete, node, pod, stored, timed
from tests.support.sources import json_lines, written
from tests.support.workloads import Trial, cron_job, job, later, reporting, workload

NO_CPU = "Insufficient cpu"


def lacks(run):
    return [tuple(each.values()) for each in run.summary["shortfalls"]]


def down(name, seconds):
    return timed(reporting(node(name), Ready="Unknown"), create_at=seconds)


def pod_of(owner, name, on="a"):
    labels = owner["spec"]["template"]["metadata"]["labels"]
    return edited(stored(bound(pod(name, labels=labels), on)), "metadata", ownerReferences=[reference_to(owner)])


def test_a_wait_that_ended_fits():
    run = Run([node("a", 1), timed(pod("first"), run_for=5), pod("second")])
    assert (run.result.verdict, run.summary["headline"]) == ("fits", "Every pod got a node.")
    assert (run.summary["shortfalls"], run.summary["unknowns"], run.summary["pods_short"]) == ([], [], 0)
    assert run.summary["wait_seconds"]["max"] == 5


def test_pods_are_counted_under_their_top_level_workload_and_the_largest_comes_first():
    run = Run([node("a", 2), pod("huge", 9), workload("Deployment", replicas=5)])
    assert lacks(run) == [("Deployment default/web", 5, 2, NO_CPU), ("Pod default/huge", 1, 0, NO_CPU)]
    assert (run.result.verdict, run.summary["headline"]) == ("short", "4 of 6 pods never got a node.")
    examples = ["Deployment default/web (2 of 5)", "default/huge"]
    assert run.summary["short_reasons"] == [{"reason": NO_CPU, "count": 4, "objects": 2, "examples": examples}]


def test_a_pod_that_was_deleted_without_a_node_is_short():
    web = workload("Deployment", replicas=5)
    run = Run([node("a", 2), web, later(10, web, replicas=1), timed(pod("huge", 9), delete_at=5)])
    gone = f"removed while still without a node: {NO_CPU}"
    assert lacks(run) == [("Deployment default/web", 4, 1, gone), ("Pod default/huge", 1, 0, NO_CPU)]
    assert run.counts["pending"] == run.summary["pods_short"] == 4


def test_a_pod_that_comes_and_goes_in_one_instant_is_not_pending_and_has_no_wait():
    brief = stored(pod("brief", 9))
    waits = [timed(pod("first"), run_for=8), pod("second")]
    run = Run(add(0, node("a", 1)), waits, add(1, brief), delete(1, brief))
    assert (run.result.verdict, run.counts["total"], run.counts["pending"]) == ("fits", 3, 0)
    assert run.summary["wait_seconds"]["mean"] == 4


def test_a_displaced_pod_with_no_other_node_is_pending():
    run = Run([stored(node("a")), stored(bound(pod("db"), "a"), owner="ReplicaSet"), timed(node("a"), delete_at=60)])
    assert run.counts["pending"] == 1
    assert [each[:3] for each in lacks(run)] == [("ReplicaSet default/owner", 1, 0)]


def test_a_stuck_rollout_is_short_although_the_old_pods_run():
    web = workload("Deployment", replicas=3)
    run = Run([node("a", 3), web, later(10, workload("Deployment", image="app:2", replicas=3))])
    assert lacks(run) == [("Deployment default/web", 3, 0, f"the rollout cannot go on: {NO_CPU}")]


def test_a_rollout_that_is_under_way_lacks_nothing():
    slow = {"replicas": 3, "minReadySeconds": 60}
    run = Run(
        [node("a"), workload("Deployment", **slow), later(100, workload("Deployment", image="b", **slow))], until=110
    )
    assert (run.result.verdict, run.counts["total"]) == ("fits", 4)


def test_a_stateful_set_lacks_the_pods_that_wait_their_turn_too():
    assert lacks(Run([node("a", 1), workload("StatefulSet", replicas=4)])) == [
        ("StatefulSet default/web", 4, 1, NO_CPU)
    ]


def test_a_workload_that_admission_refuses_is_short_with_no_pod_pending():
    run = Run([node("a"), workload("Deployment", replicas=2, pods={"priorityClassName": "gold"})])
    ((name, wanted, have, reason),) = lacks(run)
    assert (name, wanted, have, run.counts["pending"]) == ("Deployment default/web", 2, 0, 0)
    assert "gold" in reason
    assert run.summary["headline"] == "Deployment default/web has 0 of 2 pods."


def test_a_deployment_that_begins_paused_has_no_pods():
    run = Run([node("a"), workload("Deployment", paused=True)])
    assert lacks(run) == [("Deployment default/web", 1, 0, "the Deployment is paused")]


def test_a_refused_object_is_short_until_it_is_accepted():
    simulation = Simulation([node("a")])
    refusals = engine_of(simulation).cluster.applier.quota_gate.refusals
    refusals["Service default/web"] = "exceeded quota: q"
    assert simulation.run().summary["headline"] == "Service default/web was refused."
    assert lacks(simulation.run()) == [("Service default/web", 1, 0, "exceeded quota: q")]
    refusals.clear()
    assert simulation.run().verdict == "fits"


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ({"schedulingGates": [{"name": "example.com/wait"}]}, "held by the scheduling gate example.com/wait"),
        ({"schedulerName": "volcano"}, "no profile of the scheduler configuration is named volcano"),
    ],
)
def test_a_pod_that_is_never_tried_says_why(spec, reason):
    assert lacks(Run([node("a"), pod("p", **spec)])) == [("Pod default/p", 1, 0, reason)]


class TestNodesThatFail:
    def test_pods_on_a_node_that_is_down_are_short_until_they_are_replaced(self):
        trial = Trial(
            [node("a"), workload("Deployment", replicas=2), down("a", 10), timed(node("b"), 20), node("c", 0)], until=30
        )
        assert lacks(trial) == [("Deployment default/web", 2, 0, "node a is down")]
        assert trial.to(None).result.verdict == "fits"

    def test_a_stateful_pod_is_not_replaced_there(self):
        run = Run([node("a"), workload("StatefulSet", replicas=1), down("a", 10), timed(node("b"), 5)])
        assert lacks(run) == [("StatefulSet default/web", 1, 0, "its pod is still terminating, and node a is down")]

    def test_a_daemon_set_wants_no_pod_there(self):
        assert Run([node("a"), node("b"), workload("DaemonSet"), down("a", 10)]).result.verdict == "fits"

    def test_a_daemon_set_wants_one_on_each_other_node(self):
        run = Run(
            [node("a"), node("b", 0), node("c", taints=[{"key": "k", "effect": "NoSchedule"}]), workload("DaemonSet")]
        )
        assert [each[:3] for each in lacks(run)] == [("DaemonSet default/web", 2, 1)]

    @pytest.mark.parametrize("bare", [pod("p", on="a"), stored(bound(pod("p"), "a"))])
    @pytest.mark.parametrize("failure", [timed(node("a"), delete_at=10), down("a", 10)])
    def test_a_bare_pod_is_lost_with_its_node(self, bare, failure):
        run = Run([stored(node("a")), stored(node("b")), bare, failure])
        assert [each[:3] for each in lacks(run)] == [("Pod default/p", 1, 0)]

    def test_a_pod_that_its_source_deletes_with_the_node_is_not(self):
        a, bare = stored(node("a")), stored(bound(pod("p"), "a"))
        assert Run(add(0, a, bare), delete(10, a), delete(50, bare)).result.verdict == "fits"


class TestJobs:
    def test_a_suspended_one_is_short(self):
        run = Run([node("a"), job(suspend=True, parallelism=3, completions=2)])
        assert lacks(run) == [("Job default/work", 2, 0, "the Job is suspended")]

    @pytest.mark.parametrize("until", [None, 15])
    @pytest.mark.parametrize("exit_code", [None, 1])
    def test_one_that_has_finished_or_is_between_tries_wants_nothing(self, exit_code, until):
        assert Run([node("a"), job(exit_code=exit_code, backoffLimit=1)], until=until).result.verdict == "fits"

    def test_one_that_ran_out_of_time_without_a_node_is_short(self):
        run = Run([node("a", 0), job(activeDeadlineSeconds=30)])
        assert lacks(run) == [("Job default/work", 1, 0, f"removed while still without a node: {NO_CPU}")]

    def test_a_cron_job_answers_for_its_jobs(self):
        assert Run([node("a"), cron_job()], until=150).result.verdict == "fits"
        assert lacks(Run([node("a", 0), cron_job()], until=150)) == [("CronJob default/tick", 2, 0, NO_CPU)]

    def test_a_suspended_cron_job_wants_nothing(self):
        assert Run([node("a"), cron_job(suspend=True)]).result.verdict == "fits"


@pytest.mark.parametrize("as_recorded", [False, True])
class TestRecordedWorkloads:
    def run(self, as_recorded, status):
        web = stored(workload("ReplicaSet", replicas=3)) | {"status": status}
        return Run(add(0, stored(node("a")), web, pod_of(web, "web-1")), as_recorded=as_recorded)

    def test_one_that_production_held_back_is_short_for_its_reason(self, as_recorded):
        failure = {"type": "ReplicaFailure", "status": "True", "message": "exceeded quota: q"}
        run = self.run(as_recorded, {"replicas": 1, "conditions": [failure]})
        assert lacks(run) == [("ReplicaSet default/web", 3, 1, "exceeded quota: q")]

    def test_one_whose_pods_were_filtered_out_is_unknown(self, as_recorded):
        run = self.run(as_recorded, {"replicas": 3})
        assert run.result.verdict == "unknown"
        assert run.summary["unknowns"][0].endswith("add the pods (1 workload: ReplicaSet default/web)")


@pytest.mark.parametrize("as_recorded", [False, True])
def test_the_everyday_failures_in_a_dump_are_no_shortfall(as_recorded):
    web = stored(workload("ReplicaSet", replicas=1)) | {"status": {"replicas": 1}}
    failed = reporting(stored(job("failed")), Failed="True")
    retrying = stored(job("retrying")) | {"status": {"failed": 2}}
    ended = [
        edited(pod_of(owner, f"ended-{at}"), "status", phase="Failed")
        for at, owner in enumerate((web, failed, retrying))
    ]
    dump = [stored(node("a")), web, failed, retrying, stored(cron_job()), pod_of(web, "web-1"), *ended]
    assert Run(dump, as_recorded=as_recorded).result.verdict == "fits"


def test_a_sweep_that_thins_the_load_misses_no_pod(tmp_path):
    web = stored(workload("ReplicaSet", replicas=4)) | {"status": {"replicas": 4}}
    recording = written(
        tmp_path / "r.jsonl", json_lines(*add(0, stored(node("a")), web, *(pod_of(web, name) for name in "wxyz")))
    )
    sweeps.invoke(recording, "--load", "0.25,1,2", "--seeds", 1, "--out", tmp_path / "out")
    assert [row["verdict"] for row in sweeps.rows(tmp_path / "out")] == ["fits", "fits", "short"]


class TestSeveralClusters:
    HUB = (fleets.deployment(4), fleets.policy())

    def test_a_members_shortfall_names_it(self):
        result = fleets.fleet(self.HUB, east=[fleets.pod("big", "16")], west=[]).run()
        assert lacks(result) == [("Deployment shop/web", 2, 0, NO_CPU, "east")]
        assert fleets.fleet(self.HUB).run().verdict == "fits"

    def test_a_workload_that_reaches_no_member_is_short(self):
        reason = "no PropagationPolicy selects it, so it reaches no member"
        assert lacks(fleets.fleet([fleets.deployment(4)]).run()) == [("Deployment shop/web", 4, 0, reason, "hub")]

    def test_so_is_one_that_reaches_only_some(self):
        result = fleets.fleet(
            [fleets.deployment(4, at="1m"), fleets.policy(), fleets.outage("member/east", "10s")]
        ).run()
        assert [(*each[:3], each[4]) for each in lacks(result)] == [("Deployment shop/web", 4, 2, "hub")]

    def test_a_member_that_is_down_runs_nothing(self):
        simulation = fleets.fleet([*self.HUB, fleets.outage("cluster/east", "1m", "5m")])
        assert lacks(simulation.run("2m")) == [("Deployment shop/web", 2, 0, "the cluster is down", "east")]
        assert simulation.run().verdict == "fits"

    def test_a_member_that_is_only_out_of_reach_runs_on(self):
        assert fleets.fleet([*self.HUB, fleets.outage("member/east", "1m")]).run("2m").verdict == "fits"

    def test_a_share_that_failed_over_is_not_missed(self):
        federated = edited(fleets.hpa(), "metadata", labels={"federatedhpa.karmada.io/enabled": "true"})
        hub = [*self.HUB, federated, fleets.load({0: 1}), fleets.outage("cluster/east", "1m")]
        simulation = fleets.fleet(hub, failover_after="5m")
        assert simulation.run("2m").verdict == "short"
        assert simulation.run("20m").verdict == "fits"


def test_the_list_is_bounded_and_the_counts_are_not():
    run = Run([node("a", 0), *(pod(f"p{number}") for number in range(LISTED + 5))])
    assert (len(run.summary["shortfalls"]), run.summary["pods_short"]) == (LISTED, LISTED + 5)
    assert run.summary["short_reasons"][0]["objects"] == LISTED + 5


def test_the_report_leads_with_what_is_short():
    page = Run([node("a"), job("<b>", suspend=True)]).result.report_html()
    assert '<span class="verdict">short</span> Job default/&lt;b&gt; has 0 of 1 pod.' in page
    assert page.index("the Job is suspended") < page.index("<h2>Allocation")
    assert "Every pod got a node" not in page
