"""A hub that Karmada runs. These start from what it leaves; federate/test_real_karmada.py runs it."""

from pathlib import Path

import pytest
import yaml

from seatrial.base.errors import InputError
from seatrial.kube.objects import annotated, annotations_of, edited, labels_of
from seatrial.multicluster.hub.bindings import as_clusters
from seatrial.multicluster.hub.karmada import BINDING, BINDING_ID, HPA, MANAGED, OVERRIDE, RECORD, RETAIN
from seatrial.multicluster.hub.ports import FIELD_MANAGER
from tests.support.federations import WEB, WEB_HPA, Bench, deployment, hpa, policy

EVEN, UNEVEN = {"east": 1, "west": 1}, {"east": 4, "west": 1}
SPLIT = {"east": (1, 8), "west": (1, 2)}
BOUND = f"{WEB}-deployment"
RETENTION = f"{BOUND}-retain-replicas"
OF_HPA = {"apiVersion": "work.karmada.io/v1alpha2", "kind": "ResourceBinding", "spec": {}}
OF_HPA["metadata"] = {"namespace": "shop", "name": "web-hpa-horizontalpodautoscaler"}


def placed(how, *more, kind="Deployment", affinity=None, **replicas):
    """Karmada has placed the workload, and `federate` has yet to act."""
    spec = {
        "resource": {"apiVersion": "apps/v1", "kind": kind, "namespace": "shop", "name": "web"},
        "replicas": sum(replicas.values()),
        "placement": policy(how, affinity=affinity)["spec"]["placement"],
        "clusters": as_clusters(replicas),
    }
    binding = {**OF_HPA, "metadata": {"namespace": "shop", "name": f"web-{kind.lower()}"}, "spec": spec}
    hub = [deployment(spec["replicas"], kind=kind), hpa(kind=kind), binding, *more]
    run = Bench(hub, places_workloads=False)
    run.kind = kind
    for name in replicas.keys() & run.members.keys():
        run.apply(deployment(replicas[name], kind=kind), name)
    return run


def dispatch(run):
    """The labels of our OverridePolicy reach the members."""
    (rule,) = run.wait().hub.get(OVERRIDE, RETENTION)["spec"]["overrideRules"]
    labels = rule["overriders"]["labelsOverrider"][0]["value"]
    for member in run.members.values():
        if copy := member.get("Deployment", WEB):
            member.update(copy, edited(copy, "metadata", labels=labels))
    return run.wait()


def labelled(run, manager="kubectl"):
    """The hub's workload gets the retain label."""
    owned = [{"manager": manager, "operation": "Update", "fieldsV1": {"f:metadata": {"f:labels": {f"f:{RETAIN}": {}}}}}]
    run.hub.update(run.template, edited(run.template, "metadata", labels={RETAIN: "true"}, managedFields=owned))
    return run


def scale(run, **replicas):
    for name, count in replicas.items():
        run.change(name, "Deployment", WEB, replicas=count)


def test_the_case_of_four_to_one_is_shared_with_no_write_to_the_hubs_workload():
    written = yaml.safe_load((Path(__file__).parent / "cases" / "pp.yaml").read_text())
    run = placed(None, east=4, west=1)
    run.hub.update(run.binding, edited(run.binding, "spec", placement=written["spec"]["placement"]))
    template, spec = run.template, run.binding["spec"]
    scale(dispatch(run), east=1)
    assert (run.ranges, run.status["currentReplicas"]) == (SPLIT, 2)
    run.delete(HPA, WEB_HPA).wait()
    assert (run.ranges, run.template, run.binding["spec"]) == ({}, template, spec)
    assert run.hub.get(OVERRIDE, RETENTION) and f"delete OverridePolicy {RETENTION}" in run.warnings


def test_the_override_policy_is_restored():
    run = dispatch(placed(UNEVEN, east=4, west=1))
    spec = run.hub.get(OVERRIDE, RETENTION)["spec"]
    assert run.change(None, OVERRIDE, RETENTION, overrideRules=[]).hub.get(OVERRIDE, RETENTION)["spec"] == spec
    assert run.delete(OVERRIDE, RETENTION).wait().hub.get(OVERRIDE, RETENTION)["spec"] == spec


def test_no_share_is_given_if_the_hub_refuses_the_override_policy():
    run = placed(UNEVEN, east=4, west=1)
    run.hub_link.failing, run.hub_link.error = OVERRIDE, InputError("forbidden")
    assert run.wait(60).ranges == {}
    assert run.condition("Distributed").startswith("False WriteFailed the hub: forbidden")


@pytest.mark.parametrize(
    ("how", "affinity", "cause"),
    [
        (UNEVEN, None, "its weights differ"),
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
def test_which_placements_are_safe_from_the_syncer_with_a_users_label_on_the_hub(how, affinity, cause):
    run = dispatch(labelled(placed(how, affinity=affinity, east=2, west=2)))
    assert cause in run.condition("Distributed")
    assert (bool(run.ranges), labels_of(run.template)) == (cause.startswith("True"), {RETAIN: "true"})


def test_the_label_of_an_earlier_release_goes_only_once_the_override_has_reached_the_members():
    run = labelled(placed(UNEVEN, east=4, west=1), FIELD_MANAGER)
    for name in run.members:
        run.apply(edited(deployment(UNEVEN[name]), "metadata", labels={RETAIN: "true"}), name)
    assert labels_of(run.wait(60).template) == {RETAIN: "true"}
    assert (labels_of(dispatch(run).template), run.ranges) == ({}, SPLIT)


def test_shares_wait_for_the_label_and_keep_the_weights_first_seen():
    run = placed("Dynamic", east=4, west=1).wait(60)
    spec = run.binding["spec"]
    assert (labels_of(run.template), run.ranges) == ({}, {})
    assert run.condition("Distributed").endswith(f"{RETAIN} to east, west")
    assert (dispatch(run).ranges, run.binding["spec"]) == (SPLIT, spec)
    assert run.change(None, BINDING, BOUND, clusters=as_clusters({"east": 4, "west": 2})).ranges == SPLIT


def test_a_record_of_an_earlier_release_is_read():
    run = dispatch(placed(EVEN, east=2, west=2).wait())
    record = annotations_of(run.binding)[RECORD].replace("{", '{"collected":4,"labelled":true,', 1)
    run.hub.update(run.binding, annotated(run.binding, {RECORD: record}))
    run.delete(HPA, WEB_HPA).restart().wait()
    assert run.ranges == {} and RECORD not in annotations_of(run.binding)


def test_a_cluster_that_is_no_member_keeps_its_share():
    run = dispatch(placed({"east": 4, "far": 1}, east=4, far=1).wait())
    assert (run.ranges, run.status["currentReplicas"]) == ({"east": (1, 8)}, 5)
    assert "far: not among this controller's members" in run.condition("MembersReachable")


def test_a_suspended_member_gets_no_share():
    run = placed(EVEN, east=2, west=2)
    run.change(None, BINDING, BOUND, suspension={"dispatchingOnClusters": {"clusterNames": ["west"]}})
    assert dispatch(run).ranges == {"east": (1, 5)}


def test_what_karmada_would_undo_is_refused():
    unretained = placed(EVEN, kind="StatefulSet", east=1, west=1).wait()
    too_old = placed(EVEN, east=1, west=1).change(None, BINDING, BOUND, placement=None)
    old, labels = placed(EVEN, east=1, west=1), {"propagationpolicy.karmada.io/name": "web"}
    old.hub.update(old.binding, edited(old.binding, "metadata", labels=labels))
    for run in (unretained, too_old, old.wait()):
        assert (run.ranges, labels_of(run.template), dict(run.hub.all(OVERRIDE))) == ({}, {}, {})
        assert run.condition("Distributed").startswith("False ReplicasNotRetained")
    old.hub.update(old.binding, edited(old.binding, "metadata", labels={**labels, BINDING_ID: "1"}))
    assert dispatch(old).ranges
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
