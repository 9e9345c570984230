"""A run that begins late keeps what its pods went through before."""

import pytest

import seatrial
from seatrial import Simulation
from seatrial.base.warnings import Warnings
from seatrial.kube.objects import edited
from seatrial.record.converter import convert
from tests.support.recordings import segment, snapshot
from tests.support.scenes import Run, add, bound, delete, node, pod, stored, terminating, timed, update
from tests.support.sources import at, json_lines, written

BOTH_MODES = pytest.mark.parametrize("as_recorded", [False, True])
TIMES = ("created", "scheduled", "recorded_scheduled", "started", "finished")
NO_CPU = "0/1 nodes are available: 1 Insufficient cpu."
BIG = stored(pod("big", cpu=2))
SMALL_NODE = stored(node("a", cpu=1))


def refused(obj, message=NO_CPU, **more):
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message, **more}
    return {**obj, "status": {"phase": "Pending", "conditions": [condition]}}


def created(obj, seconds):
    return edited(obj, "metadata", creationTimestamp=at(seconds))


def recording(*parts):
    return [each for part in parts for each in (part if isinstance(part, list) else [part])]


def explained(source, name="big", **options):
    (entry,) = seatrial.explain(Simulation(source, **options), name)
    return entry


def attempts(entry):
    return [(each["time"], each["trigger"]) for each in entry["attempts"]]


RELIEF = recording(add(600, stored(node("b"))), update(600, bound(BIG, "b")))
LONG_WAIT = recording(add(0, SMALL_NODE), add(60, BIG), update(61, refused(BIG)), RELIEF)


@BOTH_MODES
@pytest.mark.parametrize("start_from", [60, 61, 480, 599])
def test_a_waiting_pod_has_the_row_and_the_wait_of_the_whole_run(as_recorded, start_from):
    whole, late = (Run(LONG_WAIT, as_recorded=as_recorded, start_from=each) for each in (None, start_from))
    assert late.pod("big", *TIMES) == whole.pod("big", *TIMES) == (60, 600, 600, 600, None)
    assert late.summary["wait_seconds"]["max"] == 540
    assert late.summary["longest_waits"] == whole.summary["longest_waits"]


@BOTH_MODES
def test_explain_has_productions_attempts_at_their_own_times(as_recorded):
    entry = explained(LONG_WAIT, as_recorded=as_recorded, start_from=480)
    last = "the recorded binding" if as_recorded else "node b was added"
    assert attempts(entry) == [(61, "production tried the pod"), (600, last)]
    assert [each["clock"] for each in entry["attempts"]] == [at(61), at(600)]
    assert (entry["created"], entry["waited"], entry["clock"]) == ({"time": 60, "clock": at(60)}, 540, at(600))


def test_a_replay_that_answers_otherwise_as_it_begins_says_so():
    events = recording(add(0, stored(node("a"))), add(60, refused(BIG)), RELIEF)
    entry = explained(events, start_from=480)
    assert attempts(entry) == [(60, "production tried the pod"), (480, "the run began")]
    assert (entry["node"], entry["waited"]) == ("a", 420)


@BOTH_MODES
@pytest.mark.parametrize("start_from", [100, 480])
def test_a_wait_begins_when_the_gates_go(as_recorded, start_from):
    gated = edited(BIG, "spec", schedulingGates=[{"name": "quota"}])
    run = Run(
        add(0, SMALL_NODE), add(60, gated), update(200, BIG), RELIEF, as_recorded=as_recorded, start_from=start_from
    )
    assert (run.pod("big", "created", "scheduled"), run.summary["wait_seconds"]["max"]) == ((60, 600), 400)


@BOTH_MODES
@pytest.mark.parametrize("start_from", [None, 480])
def test_a_pod_that_waited_before_the_recording_counts_from_its_start(as_recorded, start_from):
    events = recording(add(0, SMALL_NODE, refused(created(BIG, -3600))), RELIEF)
    entry = explained(events, as_recorded=as_recorded, start_from=start_from)
    assert (entry["created"]["time"], entry["waited"]) == (0, 600)
    assert f"The pod was created at {at(-3600)}, before the sources begin." in entry["notes"]
    first = "production had tried the pod by then" if as_recorded or start_from else "the run began"
    assert attempts(entry)[0] == (0, first)


@BOTH_MODES
def test_pods_that_were_bound_earlier_keep_their_times_and_add_no_wait(as_recorded):
    done = stored(pod("done"))
    earlier = add(610, done), update(611, bound(done, "b", "Pending")), update(615, bound(done, "b"))
    events = recording(LONG_WAIT, *earlier, update(650, bound(done, "b", "Succeeded")), delete(900, done))
    run = Run(events, as_recorded=as_recorded, start_from=700)
    assert run.pod("big", *TIMES) == (60, None, 600, 600, None)
    assert run.pod("done", *TIMES) == (610, None, 611, 615, 650)
    assert run.summary["wait_seconds"]["max"] == 0
    entry = explained(events, as_recorded=as_recorded, start_from=700)
    assert (entry["time"], entry["node"]) == (600, "b")
    assert attempts(entry) == [(61, "production tried the pod"), (600, "the recorded binding")]


def test_a_pod_that_is_placed_afresh_has_not_waited_while_it_ran():
    def unbind(obj):
        return edited(obj, "spec", nodeName=None) if obj["kind"] == "Pod" else obj

    run = Run(LONG_WAIT, add(800, node("c")), hooks=[unbind], start_from=700)
    assert (run.pod("big", "created", "scheduled", "started"), run.summary["wait_seconds"]["max"]) == (
        (60, 700, 700),
        0,
    )


def test_a_name_that_was_used_before_has_the_past_of_its_latest_pod():
    again = stored(pod("big", cpu=2), uid="again")
    assert Run(LONG_WAIT, add(650, again), add(800, node("c")), start_from=700).pod("big", "created") == 650


@BOTH_MODES
def test_a_grace_period_goes_on_from_where_it_was(as_recorded):
    leaving = update(690, terminating(bound(BIG, "b"), 720)), delete(719, BIG)
    run = Run(LONG_WAIT, *leaving, as_recorded=as_recorded, start_from=700)
    assert run.pod("big", "created", "finished", "outcome") == (60, 719, "Deleted")


@BOTH_MODES
def test_segments_that_are_not_read_leave_the_pods_own_timestamps(tmp_path, as_recorded):
    waiting = refused(created(BIG, 60), lastTransitionTime=at(61))
    placed = [{"type": "PodScheduled", "status": "True", "lastTransitionTime": at(25)}]
    running = bound(created(stored(pod("web")), 20), "a", conditions=placed, startTime=at(26))
    segment(tmp_path, *snapshot(0, SMALL_NODE))
    segment(tmp_path, *snapshot(300, SMALL_NODE, running, waiting), *RELIEF)
    for start_from in (300, 480):
        run = Simulation(tmp_path, as_recorded=as_recorded, start_from=start_from).run()
        assert [[row[name] for name in TIMES] for row in run.pods] == [
            [20, None, 25, 26, None],
            [60, 600, 600, 600, None],
        ]
        assert attempts(explained(tmp_path, as_recorded=as_recorded, start_from=start_from))[0][0] == 61


def table_times(tmp_path, rows, **options):
    result = Simulation([node("a", cpu=1), written(tmp_path / "jobs.csv", rows)], **options).run()
    return {row["name"]: (row["created"], row["scheduled"], row["finished"]) for row in result.pods}


def test_a_job_that_finds_no_node_has_waited_and_keeps_its_run_time(tmp_path):
    rows = "name,submit,duration,cpu\nfirst,0,100,1\nsecond,10,80,1\n"
    expected = {"first": (0, 0, 100), "second": (10, 100, 180)}
    assert table_times(tmp_path, rows, start_from=60) == table_times(tmp_path, rows) == expected


def test_a_job_whose_row_says_that_it_still_waited_is_not_taken_to_be_over(tmp_path):
    rows = "name,submit,start,end,cpu\nfirst,0,20,100,1\nsecond,10,100,130,1\n"
    assert table_times(tmp_path, rows, start_from=60) == {"first": (0, 20, 100), "second": (10, 100, 130)}


def test_a_gated_pod_has_used_none_of_its_run_time():
    gated = timed(pod("gated", schedulingGates=[{"name": "quota"}]), run_for=10)
    run = Run([node("a"), gated, timed(pod("gated"), create_at=100)], start_from=60)
    assert run.pod("gated", "created", "scheduled", "finished") == (0, 100, 110)


@pytest.mark.parametrize(
    ("name", "content", "clock"),
    [
        ("jobs.csv", "name,submit,duration,cpu\nbig,2026-01-01T00:00:00Z,5,1\n", "2026-01-01T00:00:00Z"),
        ("jobs.csv", "name,submit,duration,cpu\nbig,0,5,1\n", None),
        ("pod.json", json_lines(pod("big")), None),
        ("dump.json", json_lines(created(BIG, 0)), None),
    ],
)
def test_only_dated_sources_have_clock_times(tmp_path, name, content, clock):
    entry = explained([node("a"), written(tmp_path / name, content)])
    assert entry["clock"] == entry["created"]["clock"] == entry["attempts"][0]["clock"] == clock


def test_a_conversion_of_manifests_has_no_clock_times(tmp_path):
    convert([node("a"), pod("big")], tmp_path / "all.jsonl", Warnings())
    assert explained(tmp_path / "all.jsonl")["clock"] is None
