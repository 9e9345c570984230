import pickle

import pytest

from seatrial import InputError, Simulation
from seatrial.base.warnings import Warnings
from seatrial.sources.timeline import Timeline
from tests.support.recordings import gap, segment, snapshot
from tests.support.sources import START, Reading, at, drained, event, json_lines, node, pod, written

NODE = {**node(uid="n"), "status": {"allocatable": {"cpu": "8", "pods": "110"}}}


def bound(name, phase="Running"):
    return {**pod(name, {"nodeName": "node-a"}, uid=name, creationTimestamp=at(-60)), "status": {"phase": phase}}


def ends(*sources, **options):
    rows = Simulation(sources, **options).run().pods
    return {row["name"]: (row["outcome"], row["finished"]) for row in rows}


@pytest.fixture
def folder(tmp_path):
    segment(tmp_path, *snapshot(0, NODE, bound("a"), bound("b"), stream="s"), event(5, bound("c")))
    segment(tmp_path, *snapshot(100, NODE, bound("b"), bound("c"), stream="s", gap=gap(5, 100)))
    segment(tmp_path, *snapshot(200, NODE, bound("b", "Succeeded"), stream="s"), event(210, bound("d")))
    return tmp_path


ENDS = {"a": ("Deleted", 100), "b": ("Succeeded", 200), "c": ("Deleted", 200), "d": ("Running", None)}


def test_with_notes_an_old_object_after_the_snapshot_keeps_its_time():
    assert Reading(*snapshot(0, NODE), event(0.2, bound("late"))).seconds == [0, 0.2]


@pytest.mark.parametrize("as_recorded", [False, True])
def test_a_later_snapshot_deletes_what_it_lacks(folder, as_recorded):
    assert ends(folder, as_recorded=as_recorded) == ENDS


def test_segments_named_one_by_one_or_concatenated_are_still_one_stream(folder):
    paths = sorted(folder.iterdir())
    assert ends(*reversed(paths)) == ENDS
    assert ends(written(folder / "all", b"".join(path.read_bytes() for path in paths))) == ENDS


def test_a_snapshot_deletes_nothing_of_another_stream_or_kind(tmp_path):
    first = written(tmp_path / "a.jsonl", json_lines(*snapshot(0, NODE, bound("a"), stream="one")))
    other = written(tmp_path / "b.jsonl", json_lines(*snapshot(9, NODE, stream="two")))
    nodes = written(tmp_path / "c.jsonl", json_lines(*snapshot(20, NODE, kinds=["Node"], stream="one")))
    assert ends(first, other, nodes) == {"a": ("Running", None)}


@pytest.mark.parametrize("kept", [0, 10, -30])
def test_a_snapshot_that_is_cut_off_deletes_nothing(folder, kept):
    last = segment(folder, *snapshot(300, NODE, bound("d")))
    last.write_bytes(last.read_bytes()[:kept])
    assert ends(folder) == ENDS
    assert ends(folder, start_from=305)["d"] == ENDS["d"]
    timeline = Timeline([folder], Warnings(), start_from=305)
    assert timeline.next_time() == START + 200 * 10**9


def test_from_a_moment_only_the_segments_needed_are_opened(folder):
    min(folder.iterdir()).write_bytes(b"\x1f\x8b not readable")
    warnings = Warnings()
    timeline = Timeline([folder], warnings, start_from="150s")
    assert timeline.start == START
    assert {each.obj["metadata"]["name"] for each in timeline.take() if each.action == "Add"} == {"node-a", "b", "c"}
    drained(timeline)
    assert warnings.texts() == []


def test_a_folder_of_segments_pickles_midway(folder):
    timeline = Timeline([folder], Warnings())
    timeline.take()
    assert drained(pickle.loads(pickle.dumps(timeline))) == drained(timeline)


def test_a_pod_that_left_a_snapshot_and_came_back_keeps_its_run_time(tmp_path):
    waiting = {**pod("a", uid="a"), "status": {"phase": "Pending"}}
    later = [event(20, waiting), event(30, bound("a"), "Update"), event(35, bound("a", "Succeeded"), "Update")]
    rows = Simulation([*snapshot(0, NODE, waiting), *snapshot(10, NODE), *later]).run().pods
    assert [row["finished"] for row in rows] == [10, 25]


def test_what_limits_a_recording_is_repeated_as_warnings():
    notes = {"server": "v1.31.2-eks", "namespaces": ["shop"], "podSelector": "app=web", "unreadable": {"Job": "403"}}
    warnings = Reading(*snapshot(0, NODE, **notes), {**event(9, pod()), "seatrial": {"gap": gap(2, 9)}}).warnings
    for text, part in zip(warnings, ["shop", "app=web", "Job could not", "1.31", f"{at(2)} to {at(9)}"], strict=True):
        assert part in text


def test_a_whole_recording_of_the_same_release_has_no_warning():
    assert Reading(*snapshot(0, NODE, server="v1.34.3", redacted=["env"], somethingNew=1)).warnings == []


@pytest.mark.parametrize("notes", [{"version": 2}, {"version": 2, "snapshot": "of another shape"}])
def test_a_newer_format_is_refused(notes):
    with pytest.raises(InputError, match=r"line 1.*format 2.*upgrade"):
        Reading({**event(0, NODE), "seatrial": notes})


def test_successive_recordings_without_notes_are_warned_of(tmp_path):
    written(tmp_path / "monday.jsonl", json_lines(event(0, NODE), event(0, bound("a"))))
    written(tmp_path / "tuesday.jsonl", json_lines(event(86400, NODE)))
    assert "objects deleted between them stay" in Reading(tmp_path).warnings[0]
