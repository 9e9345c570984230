from collections import Counter

from tests.support.scenes import node, timed
from tests.support.workloads import NODES, Trial, later, workload


def agent(image="app:1", **spec):
    return workload("DaemonSet", "agent", image, **spec)


def test_each_node_that_it_selects_and_tolerates_gets_a_pod_even_if_cordoned_or_late():
    gpu = {"gpu": "yes"}
    nodes = [
        node("plain"),
        node("cordoned", labels=gpu, unschedulable=True),
        node("tainted", labels=gpu, taints=[{"key": "k", "effect": "NoSchedule"}]),
        timed(node("late", labels=gpu), create_at=60),
    ]
    trial = Trial(nodes, [agent(pods={"nodeSelector": gpu})])
    assert trial.column("node", "created") == [("cordoned", 0), ("late", 60)]
    assert trial.status("DaemonSet", "agent")["desiredNumberScheduled"] == 2


def test_a_pod_waits_for_its_own_node_and_goes_with_it():
    trial = Trial([node("a"), timed(node("full", cpu=0), delete_at=50)], [agent()])
    assert trial.column("outcome", "finished") == [("Running", None), ("Deleted", 50)]


def test_a_pod_goes_when_its_node_stops_matching_but_stays_through_no_schedule():
    nodes = [node(name, labels={"gpu": "yes"}) for name in "ab"]
    changes = [later(10, node("a")), later(10, nodes[1], taints=[{"key": "k", "effect": "NoSchedule"}])]
    trial = Trial(nodes, changes, [agent(pods={"nodeSelector": {"gpu": "yes"}})])
    assert trial.column("node", "finished") == [("a", 40), ("b", None)]
    assert trial.status("DaemonSet", "agent")["numberMisscheduled"] == 1


def test_an_update_takes_one_node_at_a_time():
    trial = Trial(NODES, [agent(), later(100, agent("app:2"))])
    assert trial.column("node", "created")[3:] == [("a", 130), ("b", 160), ("c", 190)]


def test_a_surge_starts_the_new_pod_before_the_old_one_goes():
    spec = {"minReadySeconds": 10, "updateStrategy": {"rollingUpdate": {"maxSurge": 2, "maxUnavailable": 0}}}
    trial = Trial(NODES, [agent(**spec), later(100, agent("app:2", **spec))], until=100)
    assert Counter(trial.images()) == {"app:1": 3, "app:2": 2}
    assert trial.to(None).column("finished")[:3] == [140, 140, 150]


def test_an_update_takes_the_pod_of_a_node_that_will_get_no_new_one_unless_it_surges():
    tainted = later(10, NODES[0], taints=[{"key": "k", "effect": "NoSchedule"}])
    trial = Trial(NODES, [tainted, agent(), later(100, agent("app:2"))])
    assert (trial.images(), trial.column("finished")[:3]) == (["app:2"] * 2, [130, 160, 190])
    spec = {"updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}
    trial = Trial(NODES, [tainted, agent(**spec), later(100, agent("app:2", **spec))])
    assert trial.images() == ["app:1", "app:2", "app:2"]
