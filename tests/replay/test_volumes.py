import pytest

from seatrial.kube.objects import edited
from seatrial.kube.volumes import BIND_COMPLETED, BOUND_BY_CONTROLLER, PROVISIONED_BY, SELECTED_NODE
from tests.conformance.cases.case import ZONE
from tests.conformance.cases.volumes import DRIVER, bound_pair, claim, local_volume, reachable_from
from tests.support.sources import at, event
from tests.support.storage import IMMEDIATE, LOCAL, ZONAL, Run, ephemeral, marked, node, pod, with_spec


def stored(obj, uid=None):
    """As a cluster returns it."""
    return edited(obj, "metadata", uid=uid or f"uid-{obj['metadata']['name']}", creationTimestamp=at(0))


def replay(*events, until=None):
    cluster = [node("a", "east"), node("b", "west"), LOCAL, ZONAL, IMMEDIATE]
    return Run(*(event(0, stored(each)) for each in cluster), *events, until=until)


def taken(volume, by):
    reference = {field: by["metadata"][field] for field in ("namespace", "name", "uid")}
    return with_spec(volume, claimRef=reference) | {"status": {"phase": "Bound"}}


def bound(waiting, volume):
    named = with_spec(marked(waiting, {BIND_COMPLETED: "yes"}), volumeName=volume["metadata"]["name"])
    return named | {"status": {"phase": "Bound"}}


def provisioned(waiting, zone):
    volume = stored(marked(bound_pair(f"pvc-{waiting['metadata']['uid']}")[0], {PROVISIONED_BY: DRIVER}))
    return taken(with_spec(volume, nodeAffinity=reachable_from(ZONE, zone)), waiting)


def provisioning(seconds, waiting, node_name, zone):
    selected, volume = marked(waiting, {SELECTED_NODE: node_name}), provisioned(waiting, zone)
    return [
        event(seconds, selected, "Update"),
        event(seconds + 1, volume),
        event(seconds + 2, bound(selected, volume), "Update"),
    ]


def owned(waiting, owner):
    reference = {"apiVersion": "v1", "kind": "Pod", "controller": True}
    return edited(waiting, "metadata", ownerReferences=[reference | {f: owner["metadata"][f] for f in ("name", "uid")}])


def job(name, *volumes, bound_at, ended_at):
    """A pod that production ran on node a, and that waits in the simulation until `blocker` leaves."""
    made = stored(pod(name, *volumes, cpu="3", only_on="a"))
    running = with_spec(made, nodeName="a") | {"status": {"phase": "Running"}}
    done = running | {"status": {"phase": "Succeeded"}}
    later = [(bound_at, running, "Update"), (ended_at, done, "Update"), (ended_at + 1, done, "Delete")]
    return made, [event(*each) for each in later]


BLOCKER = stored(pod("blocker", cpu="3", nodeName="a"))
WAITING = stored(claim("data", "zonal"))


def test_a_waiting_claim_keeps_the_simulations_volume_and_productions_is_dropped():
    user = stored(pod("p", "data", only_on="a"))
    run = replay(event(1, WAITING), event(2, user), *provisioning(3, WAITING, "b", "west"))
    assert run.reach("data") == {ZONE: ["east"]}
    assert run.claims["data"]["metadata"]["annotations"][SELECTED_NODE] == "a"
    assert len(run.volumes) == 1
    assert "skipped" not in run.warnings


def test_productions_binding_does_not_tie_down_a_pod_that_is_scheduled_later():
    user = stored(pod("p", "data", only_on="a"))
    assert replay(event(1, WAITING), *provisioning(3, WAITING, "b", "west"), event(9, user)).placed == {"p": ("a", 9)}


def test_other_edits_of_a_claim_are_applied_over_the_simulations_binding():
    relabelled = edited(bound(WAITING, provisioned(WAITING, "west")), "metadata", labels={"tier": "gold"})
    run = replay(event(1, WAITING), event(2, stored(pod("p", "data", only_on="a"))), event(5, relabelled, "Update"))
    assert (run.claims["data"]["metadata"]["labels"], run.reach("data")) == ({"tier": "gold"}, {ZONE: ["east"]})


def test_a_static_volume_is_neither_taken_away_nor_withheld_by_productions_choice():
    on_a, on_b = (stored(local_volume(f"on-{host}", "local", "5Gi", host)) for host in "ab")
    one, two = stored(claim("one", "local")), stored(claim("two", "local"))
    run = replay(
        *(event(0, each) for each in (on_a, on_b, one, two)),
        event(1, stored(pod("p", "one", only_on="a"))),
        event(2, marked(taken(on_b, one), {BOUND_BY_CONTROLLER: "yes"}), "Update"),
        event(2, bound(one, on_b), "Update"),
        event(3, marked(taken(on_a, two), {BOUND_BY_CONTROLLER: "yes"}), "Update"),
        event(4, on_a, "Delete"),
        event(5, stored(pod("q", "two"))),
    )
    assert run.bound == {"one": "on-a", "two": "on-b"}
    assert run.volumes["on-a"]["spec"]["claimRef"]["name"] == "one"


@pytest.mark.parametrize(("annotations", "feasible"), [({}, ["b"]), ({BOUND_BY_CONTROLLER: "yes"}, ["a", "b"])])
def test_a_users_reservation_holds_and_a_schedulers_unfinished_choice_does_not(annotations, feasible):
    waiting = stored(claim("data", "local"))
    on_a, on_b = (stored(local_volume(f"on-{host}", "local", "5Gi", host)) for host in "ab")
    run = replay(event(0, waiting), event(0, on_a), event(0, marked(taken(on_b, waiting), annotations)))
    assert sorted(run.ask(pod("p", "data"))["feasible"]) == feasible


def test_an_immediate_claim_is_bound_when_and_where_the_recording_says():
    waiting = stored(claim("data", "disk"))
    volume = provisioned(waiting, "west")
    events = [event(1, waiting), event(2, stored(pod("p", "data")))]
    assert "unbound immediate" in replay(*events).pods["p"]["message"]
    assert replay(*events, event(40, volume), event(41, bound(waiting, volume), "Update")).placed == {"p": ("b", 41)}


def test_an_immediate_claim_gets_another_volume_if_the_simulation_has_given_its_own_away():
    free, waiting = stored(local_volume("free", "disk", "5Gi", "a")), stored(claim("data", "disk"))
    recorded = [event(5, waiting), event(6, taken(free, waiting), "Update"), event(6, bound(waiting, free), "Update")]
    run = replay(event(0, free), event(1, claim("added", "disk")), *recorded)
    assert run.bound == {"added": "free", "data": "seatrial-uid-data"}


def test_a_volume_that_came_bound_is_reclaimed_only_when_recorded():
    volume = with_spec(provisioned(WAITING, "west"), persistentVolumeReclaimPolicy="Delete")
    events = [
        event(0, volume),
        event(0, bound(WAITING, volume)),
        event(5, WAITING, "Delete"),
        event(9, volume, "Delete"),
    ]
    assert list(replay(*events, until=8).volumes) == ["pvc-uid-data"]
    assert not replay(*events).volumes


@pytest.mark.parametrize("class_name", ["zonal", "disk"])
def test_a_recorded_ephemeral_claim_does_not_replace_the_simulations_own(class_name):
    user = stored(pod("p", ephemeral(class_name), only_on="a"))
    recorded = owned(stored(claim("p-v0", class_name)), user)
    events = [event(1, user), event(1.1, recorded), *provisioning(2, recorded, "b", "west")]
    run = replay(*events)
    assert run.placed == {"p": ("a", 1)}
    assert list(run.volumes) == [run.bound["p-v0"]] != ["pvc-uid-p-v0"]
    ending = [event(9, user, "Delete"), event(10, recorded, "Update"), event(11, recorded, "Delete")]
    assert not replay(*events, *ending, until=10).claims


def test_an_ephemeral_claim_outlives_its_recorded_deletion_while_the_pod_still_waits():
    user, later_events = job("p", ephemeral("zonal"), bound_at=2, ended_at=12)
    recorded = owned(stored(claim("p-v0", "zonal")), user)
    events = [event(0, BLOCKER), event(1, user), event(1, recorded), *later_events, event(14, recorded, "Delete")]
    run = replay(*events, event(60, BLOCKER, "Delete"))
    assert (run.placed["p"], run.pods["p"]["finished"]) == (("a", 60), 70)
    assert not run.claims


def test_a_claim_and_its_volume_are_deleted_only_after_a_delayed_job_has_run():
    volume = with_spec(provisioned(WAITING, "east"), persistentVolumeReclaimPolicy="Delete")
    kept = bound(WAITING, volume)
    user, later_events = job("p", "data", bound_at=2, ended_at=12)
    run = replay(
        *(event(0, each) for each in (BLOCKER, volume, kept)),
        event(1, user),
        *later_events,
        event(20, edited(kept, "metadata", deletionTimestamp=at(20)), "Update"),
        event(21, kept, "Delete"),
        event(22, volume, "Delete"),
        event(60, BLOCKER, "Delete"),
    )
    assert (run.placed["p"], run.pods["p"]["outcome"]) == (("a", 60), "Succeeded")
    assert not run.claims
    assert not run.volumes


def test_a_new_claim_takes_the_name_of_one_whose_deletion_was_put_off():
    user, later_events = job("p", "data", bound_at=2, ended_at=12)
    events = [event(0, BLOCKER), event(0, WAITING), event(1, user), *later_events, event(20, WAITING, "Delete")]
    run = replay(*events, event(30, stored(claim("data", "zonal"), "second")), event(60, BLOCKER, "Delete"))
    assert run.bound == {"data": "seatrial-second"}


def test_a_displaced_pod_gets_a_fresh_ephemeral_volume():
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "uid-web", "controller": True}
    user = edited(stored(pod("p", ephemeral("zonal"), cpu="3")), "metadata", ownerReferences=[owner])
    on_b = with_spec(BLOCKER, nodeName="b")
    events = [event(0, on_b), event(1, user), event(2, with_spec(user, nodeName="b"), "Update")]
    run = replay(*events, event(5, on_b, "Delete"), event(9, stored(node("a")), "Delete"))
    assert run.reach("p-v0") == {ZONE: ["west"]}
    assert len(run.volumes) == 1


def test_a_warning_counts_the_claims_of_pods_that_another_scheduler_placed():
    user = stored(pod("p", "data", schedulerName="volcano"))
    run = replay(event(1, WAITING), event(2, user), event(3, with_spec(user, nodeName="b"), "Update"))
    assert "scheduler that is not simulated (1 claim: default/data)" in run.warnings
    assert "not simulated" not in replay(event(1, WAITING), event(2, with_spec(user, schedulerName=None))).warnings


@pytest.mark.parametrize("field", ["resources", "accessModes"])
def test_a_recorded_claim_that_lacks_a_required_field_is_named_and_the_run_goes_on(field):
    run = replay(event(1, with_spec(WAITING, **{field: None})), event(2, stored(pod("p", "data"))))
    assert run.bound == {"data": None}
    assert "default/data" in run.warnings


def test_a_provisioned_volume_does_not_take_the_name_of_another():
    namesake = stored(local_volume("seatrial-uid-data", "local", "5Gi", "a"))
    run = replay(event(0, namesake), event(1, WAITING), event(2, stored(pod("p", "data"))))
    assert run.bound == {"data": "seatrial-uid-data-again"}
