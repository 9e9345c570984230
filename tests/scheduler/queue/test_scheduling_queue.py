import pytest

from seatrial import Simulation, explain
from seatrial.kube.objects import edited
from seatrial.scheduler.framework.runtime import Framework
from tests.support.scenes import ZONE, Run, add, avoiding, delete, node, pod, spreading, timed, update, wanting
from tests.support.workloads import workload

APP = {"app": "x"}
RIVAL = pod("rival", labels=APP, on="a")
TAINTED = node("a", taints=[{"key": "k", "effect": "NoSchedule"}])
ZONES = [node("a", labels={ZONE: "1"}), node("b", labels={ZONE: "2"}, unschedulable=True)]


def with_port(obj):
    return edited(obj, "spec", containers=[{"name": "main", "ports": [{"containerPort": 80, "hostPort": 80}]}])


def namespace(**labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default", "labels": labels}}


def avoiding_in_blue():
    affinity = avoiding(APP)
    next(iter(affinity["podAntiAffinity"].values()))[0]["namespaceSelector"] = {"matchLabels": {"colour": "blue"}}
    return affinity


CURES = {
    "a first node": ([], pod("p"), add(60, node("a"))),
    "a larger node": ([node("a")], pod("p", cpu=8), update(60, node("a", cpu=8))),
    "an uncordoning": ([node("a", unschedulable=True)], pod("p"), update(60, node("a"))),
    "a lifted taint": ([TAINTED], pod("p"), update(60, node("a"))),
    "a node label": ([node("a")], pod("p", nodeSelector=APP), update(60, node("a", labels=APP))),
    "freed room": ([node("a", cpu=1), RIVAL], pod("p"), delete(60, RIVAL)),
    "a freed port": ([node("a"), with_port(RIVAL)], with_port(pod("p")), delete(60, RIVAL)),
    "company arriving": ([node("a")], pod("p", affinity=wanting(APP)), add(60, pod("friend", labels=APP))),
    "an avoided pod leaving": ([node("a"), RIVAL], pod("p", affinity=avoiding(APP)), delete(60, RIVAL)),
    "a peer in the emptiest zone": (
        [*ZONES, RIVAL],
        pod("p", labels=APP, topologySpreadConstraints=spreading(APP)),
        add(60, pod("peer", labels=APP, on="b")),
    ),
    "the emptiest zone going": (
        [*ZONES, RIVAL],
        pod("p", labels=APP, topologySpreadConstraints=spreading(APP)),
        delete(60, ZONES[1]),
    ),
}

OBJECTOR = pod("rival", on="a", affinity=avoiding(APP))
MISSED = {
    "an objector leaving": ([node("a"), OBJECTOR], pod("p", labels=APP), delete(60, OBJECTOR)),
    "a node with no objector": ([node("a"), OBJECTOR], pod("p", labels=APP), add(60, node("b"))),
    "a namespace label": (
        [node("a"), namespace(colour="blue"), RIVAL],
        pod("p", affinity=avoiding_in_blue()),
        update(60, namespace(colour="red")),
    ),
}


@pytest.mark.parametrize(("opening", "waiting", "cure"), CURES.values(), ids=CURES)
def test_a_waiting_pod_is_bound_at_the_event_that_helps_it(opening, waiting, cure):
    assert Run(add(0, *opening, waiting), cure).pod("p", "scheduled") == 60


@pytest.mark.parametrize(("opening", "waiting", "cure"), MISSED.values(), ids=MISSED)
def test_after_an_event_that_upstreams_hints_miss_the_run_goes_on_to_the_periodic_retry(opening, waiting, cure):
    assert Run(add(0, *opening, waiting), cure).pod("p", "scheduled") == 300


def objected(leaves_at, *created):
    waiting = (timed(pod(f"p{at}", labels=APP), create_at=at) for at in created)
    return [node("a"), timed(OBJECTOR, delete_at=leaves_at), *waiting]


def test_each_pod_has_its_own_period_and_no_cycle_while_nothing_changes(monkeypatch):
    cycles = []
    decide = Framework.schedule_pod
    monkeypatch.setattr(Framework, "schedule_pod", lambda *args: cycles.append(args[1].key) or decide(*args))
    run = Run(objected(30_010, 0, 20))
    assert (run.pod("p0", "scheduled"), run.pod("p20", "scheduled"), len(cycles)) == (30_300, 30_020, 4)


def test_a_run_does_not_wait_for_the_retry_of_a_pod_that_has_gone():
    run = Run([node("a"), timed(OBJECTOR, delete_at=60), timed(pod("p", labels=APP), delete_at=90)])
    assert run.summary["simulated_seconds"] == 90


def test_any_change_of_taints_spares_the_wait_for_the_periodic_retry():
    opening = add(0, node("a"), node("b", unschedulable=True), OBJECTOR, pod("p", labels=APP))
    tainted = node("b", unschedulable=True, taints=[{"key": "k", "effect": "NoSchedule"}])
    assert Run(opening, delete(60, OBJECTOR), update(90, tainted)).pod("p", "scheduled") == 90


def test_explain_says_that_a_pod_waited_for_the_periodic_retry():
    attempts = explain(Simulation(objected(60, 0)), "default/p0")[0]["attempts"]
    assert attempts[-1]["trigger"] == "it had not been tried for 5 minutes"


@pytest.mark.parametrize("late_cpu", [3, "2900m"], ids=["identical", "different"])
def test_a_pod_that_once_failed_ahead_of_an_older_one_stays_ahead(late_cpu):
    failures = [timed(pod(f"tiny-{i}", cpu="1m", on="a"), delete_at=46 + i) for i in range(7)]
    hog, late = timed(pod("hog", cpu=3, on="a"), delete_at=100), timed(pod("late", cpu=late_cpu), create_at=51.5)
    run = Run([node("a"), *failures, hog, pod("old", cpu=3), late])
    assert (run.pod("late", "scheduled"), run.pod("old", "scheduled")) == (100, None)


def test_a_gated_pod_has_waited_since_it_was_created():
    gated = pod("gated", cpu=4, schedulingGates=[{"name": "example.test/wait"}])
    hog = pod("hog", cpu=4, on="a")
    opening = add(0, node("a"), hog, gated) + add(10, pod("other", cpu=4))
    run = Run(opening, delete(60, hog), update(60, edited(gated, "spec", schedulingGates=[])))
    assert (run.pod("gated", "scheduled"), run.pod("other", "scheduled")) == (60, None)


def test_a_victims_replacement_does_not_take_its_place_before_the_preemptor():
    agents = workload("DaemonSet", "agent", pods={"cpu": 1, "terminationGracePeriodSeconds": 0})
    labels = agents["spec"]["template"]["metadata"]["labels"]
    run = Run(add(0, node("a"), agents), add(10, pod("p", labels=APP, priority=9, affinity=avoiding(labels))))
    assert (run.pod("p", "scheduled"), run.counts["preempted"]) == (10, 1)


def test_pods_go_by_priority_and_then_in_the_order_of_the_input():
    pods = [timed(pod(name, priority=priority), run_for=100) for name, priority in [("z", 0), ("y", 0), ("x", 5)]]
    run = Run([node("a", cpu=1), *pods])
    assert [run.pod(name, "scheduled") for name in "xzy"] == [0, 100, 200]


@pytest.mark.parametrize(("freed_at", "winner"), [(55, "new"), (70, "old")])
def test_a_pod_that_is_backing_off_yields_to_one_that_is_not(freed_at, winner):
    failures = [timed(pod(f"tiny-{i}", cpu="1m", on="a"), delete_at=46 + i) for i in range(5)]
    hog = timed(pod("hog", cpu=3, on="a"), delete_at=freed_at)
    old, new = pod("old", cpu=3, priority=9, preemptionPolicy="Never"), timed(pod("new", cpu=3), create_at=51)
    run = Run([node("a"), *failures, hog, old, new])
    assert run.pod(winner, "scheduled") == freed_at


def test_a_backlog_is_not_retried_pod_by_pod(monkeypatch):
    cycles = []
    decide = Framework.schedule_pod
    monkeypatch.setattr(Framework, "schedule_pod", lambda *args: cycles.append(args[1].key) or decide(*args))
    run = Run([node("a", cpu=1), *(timed(pod(f"job-{i}"), run_for=60) for i in range(200))])
    assert run.summary["simulated_seconds"] == 200 * 60
    assert len(cycles) <= 3 * 200


def test_the_message_of_a_waiting_pod_is_the_present_one():
    small = pod("small", on="a")
    crowded = edited(node("a"), "status", allocatable={"cpu": "4", "memory": "64Gi", "pods": "1"})
    run = Run(add(0, crowded, small, pod("huge", cpu=9), pod("twin", cpu=9)), delete(60, small))
    for name in ("huge", "twin"):
        assert run.pod(name, "message").startswith("0/1 nodes are available: 1 Insufficient cpu. ")


def test_a_nominated_pod_keeps_its_room_from_pods_of_lower_priority():
    victims = [pod(f"victim-{grace}", on="a", terminationGracePeriodSeconds=grace) for grace in (5, 30)]
    run = Run(add(0, node("a", cpu=2), *victims), add(10, pod("big", cpu=2, priority=9)), add(11, pod("small")))
    assert (run.pod("big", "scheduled"), run.pod("small", "scheduled")) == (40, None)


def test_room_that_was_kept_for_a_deleted_nominee_goes_to_others():
    victims = [pod(f"victim-{grace}", on="a", terminationGracePeriodSeconds=grace) for grace in (5, 30)]
    big = pod("big", cpu=2, priority=9)
    run = Run(add(0, node("a", cpu=2), *victims), add(10, big), add(11, pod("small")), delete(25, big))
    assert run.pod("small", "scheduled") == 25


def test_a_more_important_pod_takes_a_nomination_and_the_loser_preempts_elsewhere():
    opening = add(0, node("a", cpu=1), node("b", cpu=1), pod("low", on="a"), pod("mid", on="b", priority=1))
    run = Run(opening, add(10, pod("high", priority=5)), add(20, pod("highest", priority=9)))
    assert (run.pod("highest", "node", "scheduled"), run.pod("high", "node", "scheduled")) == (("a", 40), ("b", 50))
    assert run.counts["preempted"] == 2
