import json

import pytest


def test_convert_prints_its_result_and_overwrites_only_by_force(seatrial, cluster, tmp_path):
    result = json.loads(seatrial("convert", cluster, "--out", "a.jsonl", "-o", "json").stdout)
    assert (result["objects"], result["events"], result["bytes"]) == (2, 5, (tmp_path / "a.jsonl").stat().st_size)
    assert "--force" in seatrial("convert", cluster, "--out", "a.jsonl", status=2).stderr
    assert "3 events over 10s" in seatrial("convert", cluster, "--out", "a.jsonl", "--force", "--until", "15").stdout


def test_convert_reads_a_table_by_the_given_columns_and_never_overwrites_it(seatrial, tmp_path):
    (tmp_path / "jobs.csv").write_text("name,cpu,odd\na,1,5\nb,1,65\n")
    words = "convert", "jobs.csv", "--column", "submit=odd", "--out"
    assert "over 1m" in seatrial(*words, "a.jsonl").stdout
    assert "one of the sources" in seatrial(*words, "jobs.csv", "--force", status=2).stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("record --path new.yaml", "--force"),
        ("import --path new.yaml", "--force"),
        ("import --path absent/a", "no folder"),
        ("record --path .", "--rotate"),
        ("record --path new.yaml --rotate 1h", "not a folder"),
        ("record --path a --keep 1d", "needs --rotate"),
        ("record --path a --rotate 1h --keep 14", "bare number"),
        ("record --path a --rotate 0", "1s or more"),
        ("record --path a --duration soon", "not a duration"),
        ("record --path a -n Shop/x", "not a namespace"),
        ("import --path a --minimal --no-redact", "--minimal"),
    ],
)
def test_a_mistake_is_named_before_any_cluster_is_asked(seatrial, cluster, words, said):
    assert said in seatrial(*words.split(), "--kubeconfig", "absent", status=2).stderr


def test_a_span_that_is_backwards_writes_nothing(seatrial, cluster, tmp_path):
    assert "--until" in seatrial("convert", cluster, "--out", "a", "--from", "30s", "--until", "10s", status=2).stderr
    assert not (tmp_path / "a").exists()
