import gzip
import json

import pytest
from click.testing import CliRunner

from seatrial import InputError, Table
from seatrial.cli.main import cli
from tests.support.sources import Reading, event, json_lines, pod, written

JOBS = "job,submit,duration,cpu,cores_used\na,0,10,1,2\nb,5,10,1,2\n"
CONTENTS = {
    "jobs.csv": JOBS.encode(),
    "pods.json": json_lines(pod(None, generateName="a-"), pod(None, generateName="b-")),
    "day.jsonl": json_lines(event(0, pod("a")), event(1, pod("b"))),
}


@pytest.mark.parametrize("name", CONTENTS)
def test_a_file_counts_once_however_often_it_is_given(name, tmp_path):
    path = written(tmp_path / name, CONTENTS[name])
    once = Reading(path).names
    written(tmp_path / f"copy of {name}", CONTENTS[name])
    written(tmp_path / f"{name}.gz", gzip.compress(CONTENTS[name]))
    for sources in ([path, path], [tmp_path], [path, tmp_path]):
        reading = Reading(*sources)
        assert (reading.names, len(once)) == (once, 2)
        assert any(each.startswith("note: files that repeat an earlier one count once") for each in reading.warnings)


def test_files_that_differ_only_at_their_ends_or_in_their_columns_both_count(tmp_path):
    long = JOBS + "c,9,10,1,2\n" * 1000
    first, second = written(tmp_path / "a.csv", long), written(tmp_path / "b.csv", long + "d,9,10,1,2\n")
    assert len(Reading(first, second).names) == 2005
    assert len(Reading(first, Table(first, {"cpu": "cores_used"})).names) == 2004


def test_a_manifest_that_is_named_again_has_the_last_word_and_the_same_names(tmp_path):
    first = written(tmp_path / "a.json", json_lines(pod(labels={"v": "a"}), pod(None, generateName="x-")))
    written(tmp_path / "b.json", json.dumps(pod(labels={"v": "b"})))
    last = {each["metadata"]["name"]: each["metadata"].get("labels") for each in Reading(tmp_path, first).objects}
    assert list(last.values()) == [{"v": "a"}, None]


def test_a_table_beside_its_own_conversion_is_refused_by_name(tmp_path):
    jobs, other = written(tmp_path / "in" / "jobs.csv", JOBS), written(tmp_path / "other.csv", JOBS + "c,6,1,1,1\n")
    first, second = tmp_path / "in" / "day.jsonl", tmp_path / "again.jsonl"
    for source, out in ((jobs, first), (first, second)):
        assert CliRunner().invoke(cli, ["convert", str(source), "--out", str(out)]).exit_code == 0
    for sources in ([tmp_path / "in"], [jobs, second]):
        with pytest.raises(InputError, match=r"\.jsonl was converted from .*jobs\.csv, so its jobs would count twice"):
            Reading(*sources)
    assert len(Reading(first, other).names) == 5


def test_so_is_a_manifest_with_generated_names(tmp_path):
    pods, out = written(tmp_path / "pods.json", CONTENTS["pods.json"]), tmp_path / "pods.jsonl"
    named = written(tmp_path / "named.json", json_lines(pod("a")))
    assert CliRunner().invoke(cli, ["convert", str(named), str(pods), "--out", str(out)]).exit_code == 0
    with pytest.raises(InputError, match=r"was converted from .*pods\.json"):
        Reading(pods, out)
    assert len(set(Reading(named, out).names)) == 3
