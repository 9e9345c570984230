import gzip
import json
import stat
from pathlib import Path

import pytest

from seatrial import InputError, SeatrialError
from seatrial.base import limits
from seatrial.kube.times import SECOND
from seatrial.record.rotation import RotatedFolder
from seatrial.record.writer import RecordingWriter
from seatrial.sources.formats.recording.segments import UNFINISHED_NAME, segment_name, segment_start
from tests.support.sources import START, Reading, node


def add(writer, name, time=START):
    writer.write(time, "Add", json.dumps(node(name)).encode())


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.GZ", "a.zst"])
def test_what_is_flushed_can_be_read_at_once_and_a_closed_file_is_whole(tmp_path, name):
    path = tmp_path / name
    with RecordingWriter(path, overwrite=False) as writer:
        add(writer, "a")
        writer.flush()
        assert not path.exists()
        writer.publish(ended=False)
        add(writer, "b")
        writer.flush()
        assert Reading(path).names == ["a", "b"]
        add(writer, "c")
    reading = Reading(path)
    assert (reading.names, reading.warnings) == (["a", "b", "c"], [])
    assert path.read_bytes().startswith(b"{") == (name == "a.jsonl")
    assert list(tmp_path.iterdir()) == [path] and stat.S_IMODE(path.stat().st_mode) == 0o600


def test_gzip_is_what_other_tools_read(tmp_path):
    with RecordingWriter(tmp_path / "a.gz", overwrite=False) as writer:
        add(writer, "a")
        writer.publish(ended=True)
    assert json.loads(gzip.decompress((tmp_path / "a.gz").read_bytes()))["resource"] == node("a")


@pytest.mark.parametrize("name", ["a.gz", "a.zst"])
def test_a_file_never_packs_so_well_that_it_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 8 << 20)
    large = json.dumps(node(annotations={f"key-{number}": "value" for number in range(1000)})).encode()
    with RecordingWriter(tmp_path / name, overwrite=False) as writer:
        for second in range(1000):
            writer.write(START + second * SECOND, "Add", large)
        writer.publish(ended=True)
    reading = Reading(tmp_path / name)
    assert (len(reading.events), reading.warnings) == (1000, [])


def test_a_failure_before_publishing_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), RecordingWriter(path, overwrite=True) as writer:
        add(writer, "a")
        writer.flush()
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_a_file_that_appears_meanwhile_is_not_overwritten(tmp_path):
    path = tmp_path / "a.jsonl"
    with RecordingWriter(path, overwrite=False) as writer:
        path.write_text("theirs")
        with pytest.raises(InputError, match="--force"):
            writer.publish(ended=True)
    assert path.read_text() == "theirs"


def test_force_does_not_take_a_file_from_a_running_recorder(tmp_path):
    with RecordingWriter(tmp_path / "a", overwrite=False) as writer:
        writer.publish(ended=False)
        with pytest.raises(InputError, match="another recorder"):
            RecordingWriter(tmp_path / "a", overwrite=True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_named():
    with (
        pytest.raises(SeatrialError, match="disk is full"),
        RecordingWriter(Path("/dev/full"), overwrite=False) as full,
    ):
        add(full, "a")
        full.flush()


def test_a_segments_name_gives_its_start_back():
    assert segment_start(Path(segment_name(START + 12_345_000))) == START + 12_345_000


@pytest.mark.parametrize(("moment", "left"), [(-5, [0, 10, 20]), (9, [0, 10, 20]), (10, [10, 20]), (999, [20])])
def test_expiry_keeps_the_segment_that_holds_the_moment_and_all_other_files(tmp_path, moment, left):
    others = {"notes.md", segment_name(START).removesuffix(".zst"), segment_name(START) + ".bak"}
    for name in (*others, UNFINISHED_NAME, *(segment_name(START + each * SECOND) for each in (0, 10, 20))):
        (tmp_path / name).touch()
    tmp_path.chmod(0o755)
    with RotatedFolder(tmp_path) as folder:
        folder.drop_before(START + moment * SECOND)
    assert {path.name for path in tmp_path.iterdir()} == others | {segment_name(START + each * SECOND) for each in left}
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o755
