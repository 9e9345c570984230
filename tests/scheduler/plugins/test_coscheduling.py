import random

import pytest

import seatrial
from seatrial import InputError, Simulation
from seatrial.run.simulation import engine_of
from tests.scheduler.test_reconfigure import swap
from tests.support.gangs import LABEL, config, gang, group
from tests.support.plugins import enabling, priority_class
from tests.support.scenes import Run, node, pod, timed


def run(*parts, until=None, **args):
    return Run(*parts, until=until, scheduler_config=config(**args))


def times(result, name, size):
    return [result.pod(f"{name}{n}", "scheduled") for n in range(size)]


def test_a_gang_is_bound_when_its_last_member_comes():
    members = [timed(each, 10 * n) for n, each in enumerate(gang("g", 3))]
    assert times(run([node("a"), group("g", 3)], members), "g", 3) == [20, 20, 20]
    assert run([node("a"), group("g", 3)], members, until=15).pod("g1", "message") == (
        "0/1 nodes are available: pre-filter pod g1 cannot find enough sibling pods, current pods number: 2, "
        "minMember of group: 3. no new claims to deallocate, preemption: 0/1 nodes are available: 1 Preemption is "
        "not helpful for scheduling., PodGroup default/g gets rejected due to Pod g1 is unschedulable even after "
        "PostFilter"
    )


@pytest.mark.parametrize("size", [5, 9, 60])
def test_a_gang_that_does_not_fit_holds_no_room_and_lets_the_run_end(size):
    result = run([node("a"), group("g", size), timed(pod("other", 4), 1)], gang("g", size))
    assert times(result, "g", size) == [None] * size
    assert result.pod("other", "scheduled") == 1
    assert "1 optimistic rejection in PostFilter." in {
        row["message"][-37:] for row in result.result.pods if row["message"]
    }


@pytest.mark.parametrize(("backoff", "start"), [(0, 5), (30, 40), (50, 340)])
def test_a_gang_starts_when_there_is_room_and_the_end_of_its_backoff_is_noticed(backoff, start):
    others = [timed(pod("busy", 2, on="a"), run_for=5), timed(pod("bystander", 0), 40)]
    result = run([node("a"), *others, group("g", 3)], gang("g", 3), podGroupBackoffSeconds=backoff)
    assert times(result, "g", 3) == [start] * 3


def test_two_gangs_take_turns_where_plain_pods_would_deadlock():
    mixed = [each for pair in zip(gang("g", 3, run_for=10), gang("h", 3, run_for=10), strict=True) for each in pair]
    result = run([node("a"), group("g", 3), group("h", 3)], mixed)
    assert (times(result, "g", 3), times(result, "h", 3)) == ([0] * 3, [10] * 3)


def test_waiting_members_hold_their_room_until_the_timeout():
    objects = [node("a", cpu=2), group("g", 3, scheduleTimeoutSeconds=90), *gang("g", 3), timed(pod("other", 2), 1)]
    simulation = Simulation(objects, scheduler_config=config(podGroupRejectPercentage=50))
    messages = {row["name"]: row["message"] for row in simulation.run(89).pods}
    assert messages["g0"] == "waiting on a for a permit from Coscheduling"
    assert "Insufficient cpu" in messages["other"]
    restored = Simulation.restore(simulation.checkpoint())
    assert [row["scheduled"] for row in restored.run().pods] == [None, None, None, 90]
    attempts = [each["message"] for name in ("g0", "g1") for each in seatrial.explain(restored, name)[0]["attempts"]]
    assert "0/1 nodes are available: 1 rejected due to timeout after waiting 1m30s at plugin Coscheduling." in attempts
    assert "0/1 nodes are available: 1 rejection in Unreserve." in attempts


def test_a_gang_that_only_ever_times_out_lets_the_run_end():
    result = run([node("a", cpu=2), group("g", 3)], gang("g", 3), podGroupRejectPercentage=100)
    assert times(result, "g", 3) == [None] * 3


def test_a_preemptor_turns_a_waiting_pod_away_and_does_not_delete_it():
    urgent = timed(pod("urgent", 2, priorityClassName="high"), 5)
    objects = [node("a", cpu=2), priority_class("high", 9), group("g", 3), urgent]
    result = run(objects, gang("g", 3), podGroupRejectPercentage=100)
    assert result.pod("urgent", "scheduled") == 5
    assert [result.pod(f"g{n}", "outcome") for n in range(3)] == ["Pending"] * 3


def test_min_resources_are_checked_before_any_room_is_taken():
    objects = [node("a"), timed(node("b"), 7), group("g", 2, minResources={"cpu": "6"}), *gang("g", 2)]
    assert "resource gap: map[cpu:2000m]" in run(objects, until=1).pod("g0", "message")
    assert times(run(objects), "g", 2) == [300, 300]
    assert times(run(objects, [timed(pod("bystander", 0), 9)]), "g", 2) == [9, 9]
    assert times(run(objects, [timed(group("another", 1), 8)]), "g", 2) == [8, 8]
    simulation = Simulation(objects, scheduler_config=config())
    simulation.run(100)
    assert "resource gap" in seatrial.explain(simulation, "g0", 100)[0]["message"]
    assert [row["scheduled"] for row in Simulation.restore(simulation.checkpoint()).run().pods] == [300, 300]


def test_members_that_came_bound_count_and_extra_ones_need_no_quorum():
    members = gang("g", 6)
    members[0]["spec"]["nodeName"] = "a"
    result = run([node("a", cpu=2), group("g", 2)], members)
    assert [result.pod(f"g{n}", "node") for n in range(3)] == ["a", "a", None]


def test_a_missing_pod_group_is_waited_for_and_named():
    late = timed(group("g", 2), 4)
    result = run([node("a"), late], gang("g", 2), until=1)
    assert result.pod("g0", "message") == "0/1 nodes are available: 1 PodGroup not found."
    assert "default/g" in result.warning("name a PodGroup")
    assert times(run([node("a"), late], gang("g", 2)), "g", 2) == [4, 4]


def test_gated_members_do_not_count():
    members = [*gang("g", 1), pod("gated", 1, {LABEL: "g"}, schedulingGates=[{"name": "x"}])]
    assert "due to gated pods in the same PodGroup" in run([node("a"), group("g", 2)], members).pod("g0", "message")


def test_explain_gives_the_scores_of_the_cycle_and_the_end_of_the_wait():
    simulation = Simulation([node("a"), node("b", cpu=8), group("g", 2), *gang("g", 2)], scheduler_config=config())
    (entry,) = seatrial.explain(simulation, "g0")
    assert (entry["node"], entry["message"], sorted(entry["scores"])) == ("b", None, ["a", "b"])
    assert [each["trigger"] for each in entry["attempts"]] == ["the pod was created", "Coscheduling allowed it"]


def test_explain_says_why_a_gang_still_waits():
    simulation = Simulation([node("a", cpu=2), group("g", 3), *gang("g", 3)], scheduler_config=config())
    messages = [seatrial.explain(simulation, f"g{n}")[0]["message"] for n in range(3)]
    assert all("optimistic rejection" in each or "Insufficient cpu" in each for each in messages)


def test_a_new_configuration_frees_the_room_of_waiting_pods():
    objects = [node("a", cpu=2), group("g", 3), *gang("g", 3)]
    simulation = Simulation(objects, scheduler_config=config(podGroupRejectPercentage=100))
    simulation.advance(1)
    swap(simulation, None)
    assert [row["scheduled"] for row in simulation.run().pods] == [1, 1, None]
    assert simulation.now == 1


def test_faults_are_named():
    with pytest.raises(InputError, match="PrioritySort and Coscheduling would"):
        Run([node("a")], scheduler_config=enabling("Coscheduling"))
    with pytest.raises(InputError, match="did you mean permitWaitingTimeSeconds"):
        run([node("a")], permitWaitingTimeSecond=1)
    with pytest.raises(InputError, match=r"PodGroup default/g: spec.minMember must be a whole number"):
        run([node("a"), group("g", "two")])


@pytest.mark.parametrize("seed", range(12))
def test_every_gang_that_can_fit_runs_all_at_once(seed):
    draw = random.Random(seed)
    objects, sizes = [node(f"n{n}") for n in range(3)], {}
    for name in "ghijklmo":
        cpu = draw.choice([1, 2, 4])
        sizes[name] = size = draw.randint(2, 12 // cpu)
        objects += [group(name, size), *gang(name, size, cpu, draw.randrange(20), draw.randint(1, 30))]
    objects += [timed(pod(f"p{n}"), draw.randrange(40), run_for=9) for n in range(10)]
    result = run(objects, podGroupBackoffSeconds=draw.choice([0, 0, 7]))
    for name, size in sizes.items():
        (start,) = set(times(result, name, size))
        assert start is not None
    assert max(used for n in range(3) for _, used in result.cpu(f"n{n}")) <= 4000


@pytest.mark.parametrize("seed", range(6))
def test_no_gang_waits_while_it_would_fit(seed):
    draw = random.Random(seed)
    objects, shapes = [node(f"n{n}") for n in range(4)], {}
    for name in "ghijklmo":
        cpu = draw.choice([1, 2])
        shapes[name] = size, _ = draw.randint(2, 14 // cpu), cpu
        objects += [group(name, size), *gang(name, size, cpu, draw.randrange(30), draw.randint(20, 90))]
    rows = list(run(objects, podGroupRejectPercentage=0).result.pods)
    for now in {row[moment] for row in rows for moment in ("created", "finished")}:
        free = dict.fromkeys((f"n{n}" for n in range(4)), 4)
        for row in rows:
            free[row["node"]] -= shapes[row["name"][0]][1] * (row["scheduled"] <= now < row["finished"])
        for size, cpu in (shapes[row["name"][0]] for row in rows if row["created"] <= now < row["scheduled"]):
            assert sum(room // cpu for room in free.values()) < size


def test_a_gang_with_too_little_room_is_not_reserved_at_each_departure():
    objects = [node("a", cpu=9), group("g", 9), *(timed(pod(f"p{n}", on="a"), run_for=n + 1) for n in range(8))]
    simulation = Simulation([*objects, *gang("g", 9)], scheduler_config=config())
    tried = set()
    engine_of(simulation).cluster.scheduler.subscribe(lambda *_: tried.add(simulation.now))
    assert {row["scheduled"] for row in simulation.run().pods if row["name"][0] == "g"} == {8}
    assert tried == {0, 8}


def test_a_waiting_gang_preempts_once_that_would_do():
    busy = [timed(pod("peer", 4, on="a", priorityClassName="high"), run_for=5), pod("low", 2, on="a")]
    members = gang("g", 2, 3, priorityClassName="high")
    result = run([node("a", cpu=6), priority_class("high", 9), *busy, group("g", 2)], members)
    assert result.pod("low", "outcome") == "Preempted"
    assert times(result, "g", 2) == [35, 35]
