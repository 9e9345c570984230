"""A hub that Karmada runs. A stand-in follows the rules that its source has for a Deployment with static weights."""

from pathlib import Path

import pytest
import yaml

from seatrial.autoscale.federation.bindings import as_clusters, clusters_of
from seatrial.autoscale.federation.division import by_weight
from seatrial.autoscale.federation.karmada import BINDING, HPA, MANAGED, RECORD, RETAIN
from seatrial.kube.objects import annotated, annotations_of, edited, labels_of
from tests.support.federations import WEB, WEB_HPA, Bench, deployment, hpa, policy

EVEN, UNEVEN = {"east": 1, "west": 1}, {"east": 4, "west": 1}
SPLIT = {"east": (1, 8), "west": (1, 2)}
BOUND = f"{WEB}-deployment"
OF_HPA = {"apiVersion": "work.karmada.io/v1alpha2", "kind": "ResourceBinding", "spec": {}}
OF_HPA["metadata"] = {"namespace": "shop", "name": "web-hpa-horizontalpodautoscaler"}


def placed(how, *more, kind="Deployment", vouched=False, affinity=None, **replicas):
    """Karmada has placed the workload, and `federate` has yet to act."""
    spec = {
        "resource": {"apiVersion": "apps/v1", "kind": kind, "namespace": "shop", "name": "web"},
        "replicas": sum(replicas.values()),
        "placement": policy(how, affinity=affinity)["spec"]["placement"],
        "clusters": as_clusters(replicas),
    }
    binding = {**OF_HPA, "metadata": {"namespace": "shop", "name": f"web-{kind.lower()}"}, "spec": spec}
    hub = [deployment(spec["replicas"], kind=kind), hpa(kind=kind), binding, *more]
    run = Bench(hub, places_workloads=False, no_replicas_syncer=vouched)
    run.kind = kind
    for name in replicas.keys() & run.members.keys():
        run.apply(deployment(replicas[name], kind=kind), name)
    return run


def dispatch(run):
    clusters, labels = clusters_of(run.binding), labels_of(run.template)
    for name, member in run.members.items():
        if (copy := member.get("Deployment", WEB)) and name not in clusters:
            member.delete("Deployment", WEB)
        elif copy:
            replicas = copy["spec"]["replicas"] if RETAIN in labels else clusters[name]
            member.update(copy, edited(edited(copy, "metadata", labels=labels), "spec", replicas=replicas))
    return run.wait()


def play_karmada(run, weights, *, syncer, surge=0):
    """Until it is at rest. Gives the totals that the hub's workload had on the way."""
    totals = []
    for _ in range(3):
        totals.append(run.wait().template["spec"]["replicas"])
        if syncer and RETAIN in labels_of(run.template):
            pods = sum(max(1, count + surge) for count in run.replicas.values())
            run.hub.update(run.template, edited(run.template, "spec", replicas=pods))
        total = run.template["spec"]["replicas"]
        counts = {name: count for name, count in by_weight(total, weights).items() if count}
        run.hub.update(run.binding, edited(run.binding, "spec", replicas=total, clusters=as_clusters(counts)))
        dispatch(run)
    return totals


def scale(run, **replicas):
    for name, count in replicas.items():
        run.change(name, "Deployment", WEB, replicas=count)


@pytest.mark.parametrize(("weights", "syncer"), [(EVEN, True), (EVEN, False), (UNEVEN, False)])
def test_no_member_is_harmed_through_a_trough_a_peak_a_rollout_a_restart_and_the_end(weights, syncer):
    run = placed(weights, vouched=weights is UNEVEN, **by_weight(5, weights))
    play_karmada(run, weights, syncer=syncer)
    assert run.condition("Distributed").startswith("True")
    for replicas, surge in (({"east": 1, "west": 1}, 0), ({"east": 5, "west": 2}, 1), ({"east": 5, "west": 2}, -9)):
        scale(run, **replicas)
        totals = play_karmada(run.restart(), weights, syncer=syncer, surge=surge)
        assert run.replicas == replicas
        assert run.status["currentReplicas"] == sum(replicas.values())
        assert totals[1] == totals[2] == run.template["spec"]["replicas"]
        assert syncer or totals == [5, 5, 5]
    play_karmada(run.delete(HPA, WEB_HPA), weights, syncer=syncer)
    assert (run.ranges, run.replicas) == ({}, replicas)
    assert "keeps the label" in run.warnings


def test_the_stand_in_drops_a_member_if_the_syncer_is_wrongly_said_to_be_off():
    run = placed(UNEVEN, vouched=True, east=4, west=1)
    play_karmada(run, UNEVEN, syncer=True)
    scale(run, east=1)
    play_karmada(run, UNEVEN, syncer=True)
    assert run.replicas == {"east": 1}


@pytest.mark.parametrize("syncer", [True, False])
def test_the_case_of_four_to_one_is_refused_with_no_write_but_its_condition(syncer):
    written = yaml.safe_load((Path(__file__).parent / "cases" / "pp.yaml").read_text())
    run = placed(None, east=4, west=1)
    run.hub.update(run.binding, edited(run.binding, "spec", placement=written["spec"]["placement"]))
    play_karmada(run, UNEVEN, syncer=syncer)
    assert (run.ranges, run.replicas, run.writes) == ({}, UNEVEN, 1)
    assert run.condition("Distributed").startswith("False MemberCouldBeDropped")


@pytest.mark.parametrize(
    ("how", "affinity", "cause"),
    [
        ("Dynamic", None, "divided by room"),
        ("Aggregated", None, "divided by room"),
        (None, None, "could take a member's place"),
        ({**EVEN, "north": 1}, None, "could take a member's place"),
        ({"east": "heavy"}, None, "not understood"),
        ({**EVEN, "north": 1}, {"clusterNames": ["east", "west"]}, "True RangeSplit"),
        (None, {"clusterNames": ["east", "west"]}, "True RangeSplit"),
        ("Duplicated", None, "True RangeDuplicated"),
    ],
)
def test_which_placements_are_safe_from_the_syncer(how, affinity, cause):
    run = dispatch(placed(how, affinity=affinity, east=2, west=2).wait())
    assert cause in run.condition("Distributed")
    assert bool(run.ranges) == bool(labels_of(run.template)) == cause.startswith("True")


def test_the_users_word_does_not_hold_against_a_trace_of_the_syncer():
    run = placed(UNEVEN, vouched=True, east=4, west=1)
    run.change(None, "Deployment", WEB, managed_by="karmada-controller-manager", replicas=5)
    assert "was the last to write it" in run.condition("Distributed")
    assert dispatch(run.change(None, "Deployment", WEB, managed_by="kubectl", replicas=6)).ranges == SPLIT


def test_shares_wait_for_the_label_and_keep_the_weights_first_seen():
    run = placed("Dynamic", vouched=True, east=4, west=1).wait(60)
    spec = run.binding["spec"]
    assert (labels_of(run.template), run.ranges) == ({RETAIN: "true"}, {})
    assert run.condition("Distributed").endswith(f"{RETAIN} to east, west")
    assert (dispatch(run).ranges, run.binding["spec"]) == (SPLIT, spec)
    assert run.change(None, BINDING, BOUND, clusters=as_clusters({"east": 4, "west": 2})).ranges == SPLIT


def test_a_record_of_an_earlier_release_is_read_and_its_label_stays():
    run = dispatch(placed(EVEN, east=2, west=2).wait())
    record = annotations_of(run.binding)[RECORD].replace("{", '{"collected":4,"labelled":true,', 1)
    run.hub.update(run.binding, annotated(run.binding, {RECORD: record}))
    run.delete(HPA, WEB_HPA).restart().wait()
    assert (run.ranges, labels_of(run.template)) == ({}, {RETAIN: "true"})


def test_a_cluster_that_is_no_member_keeps_its_share():
    run = dispatch(placed({"east": 4, "far": 1}, vouched=True, east=4, far=1).wait())
    assert (run.ranges, run.status["currentReplicas"]) == ({"east": (1, 8)}, 5)
    assert "far: not among this controller's members" in run.condition("MembersReachable")


def test_a_suspended_member_gets_no_share():
    run = placed(EVEN, east=2, west=2)
    run.change(None, BINDING, BOUND, suspension={"dispatchingOnClusters": {"clusterNames": ["west"]}})
    assert dispatch(run).ranges == {"east": (1, 5)}


def test_what_karmada_would_undo_is_refused():
    unretained = placed(EVEN, kind="StatefulSet", east=1, west=1).wait()
    too_old = placed(EVEN, east=1, west=1).change(None, BINDING, BOUND, placement=None)
    for run in (unretained, too_old):
        assert (run.ranges, labels_of(run.template)) == ({}, {})
        assert run.condition("Distributed").startswith("False ReplicasNotRetained")
    theirs = edited(hpa(1, 3, name="other"), "metadata", labels={MANAGED: "true"})
    run = placed(EVEN, east=1, west=1).apply(theirs, "east").wait()
    assert run.ranges == {"east": (1, 3)}
    assert run.condition("Distributed").startswith("False PropagatedByKarmada Karmada propagates HPA shop/other")


def test_the_status_of_an_hpa_that_karmada_propagates_is_not_fought_over():
    run = placed(EVEN, OF_HPA, east=1, west=1).wait()
    assert run.condition("Distributed").startswith("False PropagatedByKarmada")
    stored, summed = run.hub.get(HPA, WEB_HPA), {"currentReplicas": 2, "desiredReplicas": 2}
    run.hub.update(stored, {**stored, "status": summed})
    scale(run, east=2)
    assert (run.wait(600).status, run.writes) == (summed, 1)
