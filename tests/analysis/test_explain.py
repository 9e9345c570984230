import pytest

from seatrial import InputError, Simulation, explain, explain_new
from tests.support.scenes import add, bound, delete, node, pod, stored, timed, update

HOG = pod("hog", cpu=4, on="a")
WEB = stored(pod("web"))


def refused(obj, message):
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}
    return {**obj, "status": {"phase": "Pending", "conditions": [condition]}}


WAIT = [
    *add(0, node("a"), HOG),
    *add(10, WEB),
    *update(10.02, refused(WEB, "production's reason")),
    *add(20, node("b", unschedulable=True)),
    *delete(50, HOG),
    *update(50.1, bound(WEB, "a")),
]


def test_every_pod_of_a_recording_is_explained_as_it_was_replayed(shop):
    rows = [row for row in Simulation(shop, seed=2).run().pods if row["scheduled"] is not None][::15]
    for row in rows:
        entries = explain(Simulation(shop, seed=2), f"{row['namespace']}/{row['name']}")
        assert row["node"] in [entry["node"] for entry in entries]
        assert all(entry["node"] in entry["best"] for entry in entries if entry["attempts"] and entry["node"])


def test_a_wait_is_told_whole_with_productions_reason_beside_ours():
    (entry,) = explain(Simulation(WAIT), "default/web")
    assert (entry["time"], entry["node"], entry["message"]) == (50, "a", None)
    assert [(each["time"], each["trigger"], each["recorded_message"]) for each in entry["attempts"]] == [
        (10, "the pod was created", "production's reason"),
        (20, "node b was added", "production's reason"),
        (50, "pod default/hog left a", None),
    ]
    assert "1 Insufficient cpu, 1 node(s) were unschedulable" in entry["attempts"][1]["message"]


def test_at_a_moment_within_the_wait_the_answer_is_that_moments():
    (entry,) = explain(Simulation(WAIT), "default/web", at="15s")
    assert (entry["time"], entry["node"]) == (15, None)
    assert entry["filters"] == {"a": {"plugin": "NodeResourcesFit", "reasons": ["Insufficient cpu"]}}


def test_a_pod_that_waits_behind_its_twin_hears_of_each_new_reason():
    sources = [*add(0, node("a"), HOG, pod("twin"), pod("web")), *add(20, node("b", unschedulable=True))]
    (entry,) = explain(Simulation(sources), "web")
    assert [each["time"] for each in entry["attempts"]] == [0, 20]


def test_as_recorded_asks_the_plugins_about_productions_own_choice():
    sources = [*add(0, node("small", cpu=2), node("big", cpu=64)), *add(5, WEB), *update(6, bound(WEB, "small"))]
    (entry,) = explain(Simulation(sources, as_recorded=True), "default/web")
    assert (entry["time"], entry["node"], entry["best"], entry["mode"]) == (6, "small", ["big"], "as-recorded")
    assert entry["scores"]["small"]["NodeResourcesFit"] == 74


def test_as_recorded_tells_productions_wait():
    (entry,) = explain(Simulation(WAIT, as_recorded=True), "default/web")
    assert [(each["time"], each["node"], each["recorded_message"]) for each in entry["attempts"]] == [
        (10.02, None, "production's reason"),
        (50.1, "a", None),
    ]


def test_a_preemptor_is_shown_with_its_victims():
    (entry,) = explain(Simulation([node("a"), HOG, pod("urgent", priority=9)]), "default/urgent")
    assert (entry["time"], entry["node"], entry["nominated"], entry["victims"]) == (30, "a", "a", ["default/hog"])


def test_a_pod_that_came_bound_is_not_in_its_own_way():
    (entry,) = explain(Simulation([node("a"), HOG]), "default/hog")
    assert (entry["node"], entry["feasible"]) == ("a", ["a"])
    assert "already bound" in entry["notes"][0]


def test_a_gated_pod_says_so():
    (entry,) = explain(Simulation([node("a"), pod("web", schedulingGates=[{"name": "quota"}])]), "default/web")
    assert (entry["node"], entry["message"]) == (None, "waiting for scheduling gates: [quota]")


def test_a_finished_simulation_can_be_explained_and_is_left_alone():
    simulation = Simulation(WAIT)
    before = simulation.run().pods
    assert explain(simulation, "default/web", at=15)[0]["node"] is None
    assert simulation.result().pods == before


def test_an_unknown_pod_is_refused_with_a_suggestion():
    with pytest.raises(InputError, match=r"no pod shop/web.*default/web"):
        explain(Simulation(WAIT), "shop/web")


def test_new_pods_are_each_asked_alone_at_the_last_input_event():
    simulation = Simulation([node("a"), timed(pod("job", cpu=1), create_at=10, run_for=60)])
    entries = explain_new(simulation, [pod("one", cpu=3), pod("two", cpu=3), pod("big", cpu=4)])
    assert [(entry["time"], entry["node"]) for entry in entries] == [(10, "a"), (10, "a"), (10, None)]


def test_a_workload_stands_for_one_of_its_pods():
    template = {"metadata": {"labels": {"app": "web"}}, "spec": pod("web")["spec"]}
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template}
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}
    (entry,) = explain_new(Simulation([node("a")]), deployment)
    assert (entry["pod"], entry["node"]) == ("default/web", "a")


def test_a_new_pod_does_not_disturb_a_nominated_one_of_the_same_name():
    nominated = {**pod("urgent", cpu=3, priority=9), "status": {"nominatedNodeName": "a"}}
    simulation = Simulation([node("a"), pod("victim", cpu=3, on="a"), pod("urgent", cpu=3, priority=9)])
    _, other = explain_new(simulation, [nominated, pod("other", cpu=1)])
    assert other["node"] is None


def test_a_displaced_pod_names_its_preemptor():
    victim = bound(stored(pod("web", cpu=4), owner="ReplicaSet"), "a")
    sources = [*add(0, node("a"), victim), *add(10, pod("urgent", priority=9)), *add(99, node("b"))]
    (during,), (after,) = (explain(Simulation(sources), "default/web", at=moment) for moment in (20, None))
    assert "default/urgent" in during["notes"][-1]
    assert (after["node"], after["attempts"][0]["trigger"]) == ("b", "the pod was queued again")
    assert ["default/urgent" in note for note in after["notes"]] == [True]


def test_a_job_of_a_table_is_found_by_its_row_s_name_and_by_its_object_s(tmp_path):
    (tmp_path / "jobs.csv").write_text("name,submit_time,duration,cpu\nTrain_A,0s,5s,1\netl,1s,5s,1\netl,2s,5s,1\n")
    for name, times in {"Train_A": [0], "train-a.r1": [0], "etl": [1, 2], "etl.r3": [2]}.items():
        entries = explain(Simulation([node("a"), tmp_path / "jobs.csv"]), name)
        assert [(entry["time"], entry["node"]) for entry in entries] == [(time, "a") for time in times]
