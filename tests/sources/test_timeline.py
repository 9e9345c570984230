import gzip
import pickle

import pytest

from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.kube.objects import is_terminating, key_of
from seatrial.kube.pods import node_of, phase_of
from seatrial.sources.timeline import Timeline
from tests.support.sources import START, Reading, drained, event, json_lines, node, pod, written

LONG = json_lines(*(event(number // 3, pod(None, generateName="caf\u00e9-")) for number in range(2000)))


def test_sources_merge_by_time_and_then_by_input_order(tmp_path):
    later = written(tmp_path / "later.jsonl", json_lines(event(5, pod("a")), event(9, pod("b"))))
    earlier = written(tmp_path / "earlier.jsonl", json_lines(event(0, pod("c")), event(5, pod("d"))))
    timed = pod("e", annotations={"seatrial.io/create-at": "5s"})
    timeline = Timeline([later, node(), timed, earlier], Warnings())
    assert (timeline.start, timeline.next_time()) == (START, START)
    assert timeline.names == (str(later), "objects", str(earlier))
    instants = [[each.obj["metadata"]["name"] for each in instant] for instant in iter(timeline.take, [])]
    assert instants == [["node-a", "c"], ["a", "e", "d"], ["b"]]
    assert timeline.next_time() is None


def test_python_objects_may_mix_events_and_manifests():
    reading = Reading(event(0, pod("a")), node(), event(7, pod("b")))
    assert (reading.names, reading.seconds, reading.lines) == (["node-a", "a", "b"], [0, 0, 7], [2, 1, 3])
    assert [each.origin.recorded for each in reading.events] == [False, True, True]


def outline(each):
    facts = key_of(each.obj), each.obj["metadata"].get("uid"), is_terminating(each.obj), node_of(each.obj)
    return each.time, each.action, each.origin, each.line, *facts, phase_of(each.obj)


def test_a_skim_agrees_with_the_full_read_before_and_after_it(tmp_path, shop):
    unusual = json_lines(
        "damaged",
        event(0, pod("a", {"nodeName": ""}, deletionTimestamp=None, uid="") | {"status": None}),
        event(9, pod(None, generateName="job-") | {"kind": "pod"}),
        event(1, pod(None, generateName="job-")),
        event(9, pod(17)),
        event(9, pod(deletionTimestamp="soon")),
        event(9, pod() | {"apiVersion": "example.test/v1"}),
    )
    timed = pod(None, generateName="job-", annotations={"seatrial.io/delete-at": "5s"})
    warnings = Warnings()
    timeline = Timeline(
        [shop, written(tmp_path / "r", unusual), timed, written(tmp_path / "m", json_lines(timed))], warnings
    )
    said = warnings.texts()
    before = [outline(each) for each in timeline.skim()]
    assert warnings.texts() == said
    pods = [each for each in drained(timeline) if (each.obj["apiVersion"], each.obj["kind"]) == ("v1", "Pod")]
    assert before == [outline(each) for each in pods] == [outline(each) for each in timeline.skim()]


@pytest.mark.parametrize(
    "saved", [bytes, gzip.compress, lambda text: text.decode().encode("utf-16"), lambda text: b"\xef\xbb\xbf" + text]
)
def test_a_pickled_timeline_goes_on_where_it_was(tmp_path, saved):
    sources = [written(tmp_path / "r", saved(LONG)), node(annotations={"seatrial.io/delete-at": "500s"})]
    timeline, events, shares = Timeline(sources, Warnings()), [], []
    while timeline.next_time() is not None:
        if len(shares) % 50 == 0:
            timeline = pickle.loads(pickle.dumps(timeline))
        events += timeline.take()
        shares.append(timeline.progress())
    assert events == Reading(*sources).events
    assert shares == sorted(shares)
    assert 0 < shares[0] <= shares[-1] == 1


def test_what_is_appended_during_a_run_is_not_part_of_it(tmp_path):
    path = written(tmp_path / "r", LONG)
    timeline = Timeline([path], Warnings())
    saved = pickle.dumps(timeline)
    written(path, LONG + json_lines(event(9999, pod())))
    assert len(drained(timeline)) == len(drained(pickle.loads(saved))) == 2000


@pytest.mark.parametrize("changed", [LONG[:-10], LONG[:200_000] + b"X" + LONG[200_001:], b"\n" + LONG], ids=range(3))
def test_a_file_that_changes_otherwise_is_refused(tmp_path, changed):
    path = written(tmp_path / "r", LONG)
    timeline = Timeline([path], Warnings())
    saved = pickle.dumps(timeline)
    written(tmp_path / "new", changed).replace(path)
    with pytest.raises(InputError, match="has changed"):
        pickle.loads(saved)
    with pytest.raises(InputError, match="has changed"):
        drained(timeline)


def test_pods_of_one_controller_share_their_equal_parts():
    def replica(name, node_name):
        owners = [{"kind": "ReplicaSet", "name": "web"}]
        return pod(name, {"nodeName": node_name}, namespace="shop", uid=name, ownerReferences=owners)

    given = [replica("a", "n1"), replica("b", "n2")]
    first, second = objects = Reading(*(event(0, each) for each in given)).objects
    assert objects == given
    assert second["spec"]["containers"] is first["spec"]["containers"]
