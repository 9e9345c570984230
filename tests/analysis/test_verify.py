"""Each allowance is tested both ways: what a recording cannot show passes, and a real fault beside it is found."""

import random

import pytest

from seatrial import SeatrialError, Simulation
from seatrial.analysis.verify.verification import verify
from seatrial.kube.objects import annotated, edited
from seatrial.kube.times import parse_time
from seatrial.run.plan import Plan
from tests.support.config_cases import configuration
from tests.support.plugins import extender
from tests.support.recordings import gap, snapshot
from tests.support.scenes import ZONE, add, bound, delete, node, pod, spreading, stored, update
from tests.support.sources import written

TAINT = {"key": "dedicated", "effect": "NoSchedule"}


def checked(*parts, **options):
    events = sorted((each for part in parts for each in part), key=lambda each: parse_time(each["time"]))
    report = verify(Plan(sources=tuple(events), **options))
    assert report["checked"] == report["best"] + report["lower"] + report["infeasible"]
    assert len(report["findings"]) == report["lower"] + report["infeasible"]
    return report


def grades(report):
    return report["best"], report["lower"], report["infeasible"]


def faults(report):
    return [(each["pod"].removeprefix("default/"), each["verdict"]) for each in report["findings"]]


def cluster(*objects):
    return add(0, *map(stored, objects))


def placed(obj, on, created, landed):
    return add(created, stored(obj)) + update(landed, bound(stored(obj), on, "Pending"))


def refused(obj, **status):
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/1 nodes"}
    return edited(stored(obj), "status", conditions=[condition], **status)


def decided(nodes, pods):
    """Each pod with the node that the built-in scheduler gives it."""
    rows = Simulation([*nodes, *pods]).run().pods
    return [(each, row["node"]) for each, row in zip(pods, rows, strict=True)]


def burst(decisions, shuffle=0, step=0.002):
    """Bindings that land up to `shuffle` places from where they were decided."""
    draw = random.Random(1)
    return [
        event
        for index, (each, on) in enumerate(decisions)
        for event in placed(each, on, 10 + index * step, 10.05 + (index + draw.uniform(0, shuffle)) * step)
    ]


def varied(count, **spec):
    draw = random.Random(0)
    return [pod(f"p{index}", draw.choice((0.5, 1, 2)), {"app": "web"}, **spec) for index in range(count)]


def packing():
    strategy = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    return {**header, "profiles": [{"pluginConfig": [strategy]}]}


def test_the_shop_recording_agrees_with_its_configuration_and_not_with_another(shop):
    report = verify(Plan(sources=(shop,)))
    assert (*grades(report), report["unchecked"]["already_bound"], report["trust"]["level"]) == (159, 0, 0, 49, "high")
    assert report["waited_while_fitting"] == []
    for config in (packing(), shop.parent / "binpack.yaml"):
        wrong = verify(Plan(sources=(shop,), scheduler_config=config))
        assert wrong["best"] < 0.7 * wrong["checked"]
        assert (wrong["infeasible"], wrong["trust"]["level"]) == (0, "low")
        assert "NodeResourcesFit" in wrong["trust"]["text"]


def test_a_finding_says_where_when_by_how_much_and_why():
    nodes = cluster(node("small", 4), node("large", 16), node("tainted", taints=[TAINT]))
    report = checked(
        nodes, placed(pod("a", 2), "small", 5, 6), placed(pod("b"), "tainted", 7, 8), placed(pod("c"), "x", 9, 9)
    )
    lower, tainted, absent = report["findings"]
    assert [lower[key] for key in ("pod", "time", "line", "node", "best")] == ["default/a", 6, 5, "small", ["large"]]
    assert lower["behind_by_plugin"] == {"NodeResourcesFit": 18, "NodeResourcesBalancedAllocation": 19}
    assert (lower["behind"], lower["plugin"]) == (37, "NodeResourcesBalancedAllocation")
    assert (tainted["plugin"], tainted["reasons"]) == ("TaintToleration", ["node(s) had untolerated taint(s)"])
    assert absent["reasons"] == ["there is no such node at that time"]


@pytest.mark.parametrize(("shuffle", "step"), [(3, 0.002), (40, 0.002), (0, 0)])
def test_bindings_that_land_out_of_order_or_in_one_instant_are_best(shuffle, step):
    nodes = [node(f"n{index}", 8 + 4 * (index % 4), {ZONE: f"z{index % 3}"}) for index in range(12)]
    decisions = decided(nodes, varied(90, topologySpreadConstraints=spreading({"app": "web"})))
    events = burst(decisions, shuffle, step)
    if not step:
        events = events[::2] + events[::-2]
    report = checked(cluster(*nodes), events)
    assert grades(report) == (90, 0, 0)
    assert report["allowances"]["reordered"]
    wrong = checked(cluster(*nodes), events, scheduler_config=packing())
    assert wrong["lower"] > 30
    assert wrong["infeasible"] == 0


def test_a_pod_of_higher_priority_may_have_overtaken_one_that_landed_first():
    nodes = cluster(node("a", 8), node("b", 6))
    urgent, usual = pod("urgent", 4, priority=10), pod("usual", 1)
    assert grades(checked(nodes, placed(usual, "b", 5, 5.1), placed(urgent, "a", 5.01, 5.11))) == (2, 0, 0)
    assert faults(checked(nodes, placed(usual, "b", 5, 5.1), placed(urgent, "a", 5.2, 5.3))) == [("usual", "lower")]


@pytest.mark.parametrize("step", [0, 0.002])
def test_a_burst_onto_one_node_is_not_excused_by_each_pod_having_been_first(step):
    report = checked(cluster(node("a"), node("b")), burst([(pod(f"p{index}"), "a") for index in range(5)], step=step))
    assert faults(report) == [("p1", "lower"), ("p2", "lower"), ("p3", "lower"), ("p4", "infeasible")]


def test_one_bad_binding_is_found_in_a_shuffled_burst():
    nodes = [node(f"n{index}", 16) for index in range(10)] + [node("tiny", 2), node("tainted", taints=[TAINT])]
    decisions = decided(nodes, varied(40))
    decisions[15:15] = [(pod("low", 2), "tiny"), (pod("wrong"), "tainted")]
    assert sorted(faults(checked(cluster(*nodes), burst(decisions, 10)))) == [("low", "lower"), ("wrong", "infeasible")]


@pytest.mark.parametrize(("changed", "expected"), [(9.9, (1, 0, 0)), (8, (0, 0, 1))])
def test_a_taint_may_not_yet_have_reached_the_scheduler(changed, expected):
    tainted = update(changed, stored(node("a", taints=[TAINT])))
    assert grades(checked(cluster(node("a")), tainted, placed(pod("p"), "a", 5, 10))) == expected


@pytest.mark.parametrize(("changed", "expected"), [(10.1, (1, 0, 0)), (12, (0, 0, 1))])
def test_a_node_may_reach_the_recorder_after_the_binding(changed, expected):
    assert (
        grades(checked(cluster(node("a")), add(changed, stored(node("b"))), placed(pod("p"), "b", 5, 10))) == expected
    )


def test_room_that_is_freed_just_after_the_binding_is_no_excuse():
    full = pod("full", 4, on="a")
    assert grades(checked(cluster(node("a"), full), placed(pod("p"), "a", 5, 10), delete(10.1, full))) == (0, 0, 1)


def test_bindings_held_up_by_the_request_rate_were_decided_before_later_departures():
    big = pod("big", 60, on="large")
    nodes = [node("a", 32), node("b", 32), node("large", 60)]
    decisions = decided(nodes[:2], varied(30))
    slow = [each for at, (new, on) in enumerate(decisions) for each in placed(new, on, 10 + at / 1000, 10.1 + at / 10)]
    assert grades(checked(cluster(*nodes, big), slow, delete(10.5, big))) == (30, 0, 0)
    assert checked(cluster(*nodes, big), slow, delete(8, big))["lower"] > 25


def test_a_nominated_pod_goes_to_its_node_unscored_but_must_fit_there():
    def report(nominated, cpu):
        new = pod("p", cpu)
        events = add(1, stored(new)), update(2, refused(new, nominatedNodeName=nominated))
        return checked(cluster(node("small"), node("large", 16)), *events, update(4, bound(stored(new), "small")))

    assert report("small", 2)["allowances"]["nominated"] == 1
    assert [grades(report(*each)) for each in (("large", 2), ("small", 5))] == [(0, 1, 0), (0, 0, 1)]


def test_room_is_kept_for_a_nominated_pod():
    nominee = add(1, refused(pod("urgent", 16, priority=10), nominatedNodeName="large"))
    assert grades(checked(cluster(node("small"), node("large", 16)), nominee, placed(pod("p"), "small", 3, 4))) == (
        1,
        0,
        0,
    )


def test_a_pod_that_waits_for_its_volume_holds_its_node_from_when_it_was_decided():
    storage = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "disk"}}
    storage |= {"provisioner": "disk.example.com", "volumeBindingMode": "WaitForFirstConsumer"}
    spec = {"storageClassName": "disk", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "spec": spec}
    claim["metadata"] = {"name": "data", "namespace": "default"}
    db = pod("db", 4, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    selected = update(5.1, annotated(stored(claim), {"volume.kubernetes.io/selected-node": "a"}))
    opening, other = cluster(node("a", 8), node("b", 6), storage, claim), placed(pod("p"), "b", 10, 10.1)
    assert grades(checked(opening, placed(db, "a", 5, 40), selected, other)) == (2, 0, 0)
    assert faults(checked(opening, add(5, stored(db)), selected, other)) == [("p", "lower")]


def test_a_sample_of_a_large_cluster_explains_lower_nodes_but_not_the_worst():
    nodes = [node(f"n{index:03}", 64 if index < 80 else 16, {ZONE: f"z{index % 3}"}) for index in range(400)]
    nodes += [node("tiny", 2, {ZONE: "z0"})]
    decisions = decided(nodes, varied(300))
    assert all(on != "tiny" for _, on in decisions)
    report = checked(cluster(*nodes), burst([*decisions, (pod("low", 2), "tiny"), (pod("amid", 2), "n040")], 5))
    assert faults(report)[:1] == [("low", "lower")]
    assert report["allowances"]["sampled"] > 50
    assert report["best"] >= 300
    assert checked(cluster(*nodes), burst(decisions), scheduler_config=packing())["best"] < 150
    everywhere = {**packing(), "profiles": [{}], "percentageOfNodesToScore": 100}
    assert checked(cluster(*nodes), burst(decisions), scheduler_config=everywhere)["lower"] > 50


def test_pods_that_this_scheduler_was_not_seen_to_place_are_counted_apart_and_take_room():
    late = pod("late")
    nodes = [stored(node("a")), stored(node("b", 2))]
    report = checked(
        cluster(*nodes, pod("static", 2, on="a")),
        placed(pod("foreign", 2, schedulerName="batch"), "a", 1, 2),
        placed(pod("p"), "a", 5, 6),
        add(7, stored(late)),
        snapshot(100, *nodes, bound(stored(late), "b")),
    )
    assert report["unchecked"] == {"already_bound": 1, "other_scheduler": 1, "during_gap": 1}
    assert faults(report) == [("p", "infeasible")]
    assert "1 binding by batch" in report["trust"]["text"]


def test_what_shows_only_at_the_end_of_a_gap_is_not_judged():
    noted = {**update(100.2, stored(node("a")))[0], "seatrial": {"gap": gap(10, 100.1)}}
    report = checked(cluster(node("a"), node("b", 16)), placed(pod("p"), "a", 5, 100), [noted])
    assert (report["checked"], report["unchecked"]["during_gap"], report["waited_while_fitting"]) == (0, 1, [])


def test_a_pod_that_is_made_again_under_its_name_is_judged_again():
    first, second = stored(pod("db-0", 3), "one"), stored(pod("db-0", 3), "two")
    lives = add(1, first), update(2, bound(first, "a")), delete(5, first), add(5.01, second)
    report = checked(cluster(node("a", 8), node("b", 3), node("c", 4)), *lives, update(5.02, bound(second, "b")))
    assert grades(report) == (1, 1, 0)


def test_a_pod_that_production_never_saw_has_not_waited():
    events = *cluster(node("a")), *add(1, stored(pod("idle"))), *add(100, stored(node("b")))
    report = verify(Plan(sources=(*events, pod("written"))))
    assert [each["pod"] for each in report["waited_while_fitting"]] == ["default/idle"]


def test_pods_that_waited_while_a_node_fitted_are_listed():
    full = pod("full", 4, on="a")
    report = checked(
        cluster(node("a"), full),
        add(1, refused(pod("idle")), stored(pod("huge", 9)), stored(pod("gated", schedulingGates=[{"name": "g"}]))),
        add(1, stored(pod("foreign", schedulerName="batch"))),
        delete(30, full),
        placed(pod("prompt"), "a", 2, 38),
        update(100, bound(stored(pod("idle")), "a")),
        add(200, stored(pod("end", 9))),
    )
    expected = {"pod": "default/idle", "time": 30, "seconds": 70, "nodes": ["a"], "recorded_message": "0/1 nodes"}
    assert report["waited_while_fitting"] == [expected]


def test_a_python_plugin_has_its_say(tmp_path):
    lines = (
        "from seatrial.plugin import score_plugin",
        "@score_plugin",
        "def Last(pod, node):",
        "    return 100 * (node.name == 'b')",
    )
    plugin = written(tmp_path / "last.py", "\n".join(lines))
    config = {**packing(), "profiles": [{"plugins": {"score": {"enabled": [{"name": "Last"}]}}}]}
    events = cluster(node("a", 8), node("b")), placed(pod("p"), "b", 1, 2), placed(pod("q"), "a", 5, 6)
    assert faults(checked(*events)) == [("p", "lower")]
    (finding,) = checked(*events, scheduler_config=config, plugins=(plugin,))["findings"]
    assert (finding["pod"], finding["plugin"]) == ("default/q", "Last")


def test_a_gang_is_counted_with_its_waiting_members(shop):
    group = {"apiVersion": "scheduling.x-k8s.io/v1alpha1", "kind": "PodGroup", "spec": {"minMember": 3}}
    group["metadata"] = {"name": "train", "namespace": "default"}
    members = [(pod(f"p{index}", 1, {"scheduling.x-k8s.io/pod-group": "train"}), "a") for index in range(3)]
    config = shop.parent / "plugins" / "coscheduling.yaml"
    assert grades(checked(cluster(node("a"), group), burst(members), scheduler_config=config)) == (3, 0, 0)
    assert grades(checked(cluster(node("a"), group), burst(members[:2]), scheduler_config=config)) == (0, 0, 2)


def test_a_binding_that_the_api_server_holds_up_is_not_infeasible():
    nodes = [node(name, labels={ZONE: name}) for name in "ab"]
    first, second, third = (
        pod(name, 1, {"app": "web"}, topologySpreadConstraints=spreading({"app": "web"})) for name in "pqr"
    )
    events = placed(first, "a", 5, 5.1), placed(third, "a", 5.02, 5.12)
    assert grades(checked(cluster(*nodes), *events, placed(second, "b", 5.01, 7))) == (3, 0, 0)
    assert faults(checked(cluster(*nodes), *events, placed(second, "b", 5.03, 7))) == [("r", "infeasible")]


def test_from_checks_only_the_later_bindings():
    events = placed(pod("a", 4), "a", 1, 2), placed(pod("b"), "a", 8, 20)
    report = checked(cluster(node("a")), *events, start_from="10s")
    assert (faults(report), report["checked"], report["findings"][0]["time"]) == ([("b", "infeasible")], 1, 20)


def test_a_few_bindings_without_a_choice_earn_no_trust():
    assert checked(cluster(node("a")), placed(pod("p"), "a", 1, 2))["trust"]["level"] == "unknown"


def test_warnings_about_a_replay_are_left_out_and_others_kept(shop):
    assert any("nodes came and went" in text for text in Simulation(shop).run().warnings)
    config = configuration(extenders=[{"urlPrefix": "http://127.0.0.1:1", "filterVerb": "filter"}])
    (warning,) = verify(Plan(sources=(shop,), scheduler_config=config))["warnings"]
    assert "--allow-extenders" in warning


def passing(allowed):
    def answer(request):
        failed = {name: "no licence" for name in request["NodeNames"] if not allowed(name)}
        return {"NodeNames": [name for name in request["NodeNames"] if allowed(name)], "FailedNodes": failed}

    return answer


def asking(server, **settings):
    config = configuration(extenders=[{**server.entry, "nodeCacheCapable": True}], **settings)
    return {"scheduler_config": config, "allow_extenders": True}


def test_an_extender_filters_and_scores_but_is_never_told_to_bind():
    nodes = cluster(node("liked"), node("plain"), node("barred"))
    pods = [placed(pod(on), on, at, at + 1) for at, on in ((5, "liked"), (10, "plain"), (15, "barred"))]
    verbs = {"filter": passing(lambda name: name != "barred"), "prioritize": lambda _: [{"Host": "liked", "Score": 9}]}
    binds = []
    with extender(**verbs, bind=binds.append) as server:
        report = checked(nodes, *pods, **asking(server))
    lower, barred = report["findings"]
    assert (grades(report), binds) == ((1, 1, 1), [])
    assert (lower["plugin"], lower["behind_by_plugin"][server.url]) == (server.url, 90)
    assert (barred["plugin"], barred["reasons"]) == (server.url, ["no licence"])


def test_an_extender_that_fails_does_not_make_a_binding_infeasible():
    with extender(filter=lambda _: {"Error": "down"}) as server, pytest.raises(SeatrialError, match="down"):
        checked(cluster(node("a")), placed(pod("p"), "a", 5, 6), **asking(server))


def test_a_sample_is_taken_before_an_extender_filters():
    nodes = cluster(*(node(f"n{index:03}", 64 if index == 200 else 4) for index in range(300)))
    with extender(filter=passing(lambda name: name.endswith("0"))) as server:
        sampled = checked(nodes, placed(pod("p"), "n010", 5, 6), **asking(server))
        whole = checked(nodes, placed(pod("p"), "n010", 5, 6), **asking(server, percentageOfNodesToScore=100))
    assert (grades(sampled), sampled["allowances"]["sampled"], grades(whole)) == ((1, 0, 0), 1, (0, 1, 0))
