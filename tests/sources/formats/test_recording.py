import gzip
import json
import sys
import zlib

import pytest

from seatrial import Simulation
from seatrial.base import limits
from seatrial.base.errors import InputError
from seatrial.sources.text.files import BLOCK
from tests.support.sources import START, Reading, at, event, json_lines, node, pod, written

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MANY = json_lines(*(event(second, pod(f"p{second}")) for second in range(3000)))


def recorded(tmp_path, *lines):
    return Reading(written(tmp_path / "r.jsonl", json_lines(*lines)))


def old(name):
    return pod(name, creationTimestamp=at(-60))


def test_the_example_opens_with_a_snapshot_that_ends_before_the_first_new_pod(shop):
    reading = Reading(shop)
    assert reading.seconds.count(0) == 82
    assert (reading.names[82], reading.seconds[82]) == ("etl-0-p54p2", 0.239286)
    assert (len(reading.events), reading.warnings) == (len(gzip.decompress(shop.read_bytes()).splitlines()), [])


@pytest.mark.parametrize(
    ("second_event", "seconds"),
    [
        (event(1.5, old("b")), [0, 0, 0]),
        (event(1.5, pod("b", creationTimestamp=at(1))), [0, 0, 0]),
        (event(0.75, pod("b", creationTimestamp=at(0))), [0, 0.25, 1.5]),
        (event(0.75, pod("b", {"nodeName": "n"}, creationTimestamp=at(0))), [0, 0, 0]),
        (event(1.5, pod("b")), [0, 1, 1.5]),
        (event(0.5, pod("b")), [0, 0, 0]),
        (event(1.5, old("a"), "Update"), [0, 1, 1.5]),
        (event(1.5, old("a"), "Delete"), [0, 1, 1.5]),
    ],
    ids=["old", "new amid old", "new", "bound", "undated", "undated at the start", "update", "delete"],
)
def test_the_snapshot_is_the_leading_adds_of_old_objects(tmp_path, second_event, seconds):
    assert recorded(tmp_path, event(0.5, old("a")), second_event, event(2, old("c"))).seconds == seconds


def test_a_new_object_at_the_very_end_keeps_its_time(tmp_path):
    assert recorded(tmp_path, event(0, old("a")), event(3, pod("b", creationTimestamp=at(3)))).seconds == [0, 3]


def test_time_never_goes_back_and_only_a_long_step_is_warned_of(tmp_path):
    reading = recorded(tmp_path, *(event(second, pod()) for second in (0, 10, 9.9, 4, 11)))
    assert reading.seconds == [0, 10, 10, 10, 11]
    assert "(1 event: " in reading.warnings[0]
    assert "line 4, by 6s" in reading.warnings[0]


@pytest.mark.parametrize("position", [0, 1, 2])
@pytest.mark.parametrize(
    "damaged",
    [
        '{"time": "2026-03-01T10:00:00Z", "event": "Add", "resou',
        "\0\0\0 noise",
        "17",
        event(0, pod(), "Create"),
        event(0, None),
        event(0, pod()) | {"time": "yesterday"},
        event(0, pod()) | {"time": "0001-01-01T00:00:00Z"},
        event(0, pod(spec={"containers": "main"})),
        event(0, node(["a"]), "Delete"),
    ],
    ids=lambda damaged: str(damaged)[:20].encode().hex(),
)
def test_a_damaged_event_is_skipped_and_counted_with_its_line(tmp_path, damaged, position):
    lines = [event(0, pod("a")), event(0, pod("b"))]
    lines.insert(position, damaged)
    reading = recorded(tmp_path, *lines)
    assert reading.names == ["a", "b"]
    assert f"Damaged events were skipped (1 event: {tmp_path / 'r.jsonl'}, line {position + 1}: " in reading.warnings[0]


def test_a_recording_with_no_usable_event_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no usable event.*line 1: .*RFC 3339"):
        recorded(tmp_path, event(0, pod()) | {"time": "noon"})


def test_notes_blank_lines_and_other_letter_cases_are_tolerated(tmp_path):
    capitals = {"Time": at(1), "Event": "ADD", "Resource": pod("b")}
    reading = recorded(tmp_path, {"seatrial": {}}, event(0, pod("a")) | {"seatrial": {"version": 1}}, "", capitals)
    assert (reading.names, reading.lines, reading.warnings) == (["a", "b"], [2, 4], [])


def test_a_delete_needs_only_an_identity(tmp_path):
    gone = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"}}
    reading = recorded(tmp_path, event(0, node(namespace=""), "Delete"), event(1, gone, "Delete"))
    assert (reading.objects, reading.warnings) == ([node(), gone], [])


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text[:-1],
        lambda text: text.replace(b"\n", b"\r\n").decode().encode("utf-16"),
        lambda text: text.decode().encode("utf-8-sig"),
        lambda text: gzip.compress(text[:999]) + gzip.compress(text[999:]),
        lambda text: zstd.compress(text[:999]) + zstd.compress(text[999:]),
        lambda text: b"[\n" + b",\n".join(text.splitlines()) + b"\n]",
        lambda text: "\n".join(json.dumps(json.loads(line), indent=2) for line in text.splitlines()),
    ],
    ids=["no last newline", "windows", "bom", "gzip members", "zstd frames", "array", "indented"],
)
def test_however_it_is_saved_a_recording_reads_the_same(tmp_path, saved):
    reading = Reading(written(tmp_path / "r", saved(MANY)))
    assert (reading.seconds, reading.warnings) == (list(range(3000)), [])
    assert reading.objects[-1] == pod("p2999", namespace="default")


def test_a_cut_off_last_line_loses_only_itself(tmp_path):
    reading = Reading(written(tmp_path / "r", MANY[:-20]))
    assert len(reading.events) == 2999
    assert "line 3000: the last line is cut off" in reading.warnings[0]


@pytest.mark.parametrize(
    ("pack", "unpacker"), [(gzip.compress, lambda: zlib.decompressobj(31)), (zstd.compress, zstd.ZstdDecompressor)]
)
def test_a_cut_off_compressed_stream_keeps_what_it_has(tmp_path, pack, unpacker):
    cut = pack(MANY)[:-200]
    reading = Reading(written(tmp_path / "r", cut))
    assert len(reading.events) == unpacker().decompress(cut).count(b"\n") > 1000
    assert "compressed data is cut off" in reading.warnings[0]


def test_a_corrupt_compressed_stream_keeps_everything_before_the_damaged_block(tmp_path):
    packer = zlib.compressobj(wbits=31)
    reading = Reading(written(tmp_path / "r", packer.compress(MANY) + packer.flush(zlib.Z_FULL_FLUSH) + b"\xff" * 50))
    assert len(reading.events) >= MANY[:-BLOCK].count(b"\n")
    assert f"corrupt after line {len(reading.events)}" in reading.warnings[0]


def test_a_line_beyond_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits.OBJECT_SIZE, "most", 1 << 16)
    with pytest.raises(InputError, match="line 2: it is longer than"):
        recorded(tmp_path, event(0, pod()), "x" * (1 << 18))


def test_the_batch_files_of_the_first_recorder_are_one_recording(tmp_path):
    batches = [[event(0, old("a"))], [event(1, old("b")), event(2, old("a"), "Update")], [event(3, old("c"))]]
    for number, batch in enumerate(batches):
        written(tmp_path / f"record-{number:018}.json", json.dumps(batch))
    reading = Reading(tmp_path)
    assert (reading.timeline.start, reading.seconds) == (START, [0, 0, 2, 3])
    assert len({each.origin.stream for each in reading.events}) == 1


@pytest.mark.parametrize("meta", [{"name": 0}, {"name": []}, {"name": "a", "namespace": False}])
def test_a_deletion_whose_name_is_no_text_is_skipped(meta):
    spec = {"containers": [{"name": "a"}]}
    events = [
        {"time": "2026-01-01T00:00:00Z", "event": action, "resource": {"apiVersion": "v1", "kind": "Pod", **fields}}
        for action, fields in [("Add", {"metadata": {"name": "a"}, "spec": spec}), ("Delete", {"metadata": meta})]
    ]
    result = Simulation(events).run()
    assert [pod["outcome"] for pod in result.pods] == ["Pending"]
    assert any("must be text" in text for text in result.warnings)
