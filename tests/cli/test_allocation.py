import json

import pytest


@pytest.fixture
def dataset(shop):
    return shop.parent / "dataset"


def test_the_guides_example_prints_a_table_and_says_how_the_columns_were_read(seatrial, dataset):
    done = seatrial("allocation", dataset, "--at", "90m", "--at", "25m", "--by", "label:zone", "--resource", "gpu")
    assert [line.split() for line in done.stdout.splitlines()[-5:]] == [
        ["TIME", "ZONE", "NVIDIA.COM/GPU"],
        ["25m", "east", "100%", "2/2"],
        ["25m", "west", "100%", "4/4"],
        ["1h30m", "east", "50%", "1/2"],
        ["1h30m", "west", "50%", "2/4"],
    ]
    assert "  memory_gib: memory, in GiB\n" in done.stderr
    assert "warning" not in done.stderr


def test_csv_at_a_step_is_what_replay_writes(seatrial, dataset, tmp_path):
    seatrial("replay", dataset, "--every", "10m", "--out", "out")
    assert (
        seatrial("allocation", dataset, "--every", "10m", "-o", "csv").stdout
        == (tmp_path / "out/allocation.csv").read_text()
    )


def test_columns_are_named_and_a_moment_may_lie_past_the_end(seatrial, tmp_path):
    (tmp_path / "a.csv").write_text("node,cpu\nn,4\n")
    (tmp_path / "b.csv").write_text("job,slots,span\nj,3,2\n")
    options = ("--column", "cpu=slots", "--column", "duration=span:h", "--by", "namespace", "--resource", "cpu")
    done = seatrial(
        "allocation", "a.csv", "b.csv", *options, "--at", "2026-01-01T01:59:59Z", "--at", "3d", "-o", "json"
    )
    assert json.loads(done.stdout) == [
        {"time": time, "namespace": "default", "resource": "cpu", "requested": requested, "allocatable": 4000}
        for time, requested in ((7199, 3000), (259200, 0))
    ]


def test_asking_for_csv_both_ways_writes_the_file(seatrial, cluster, tmp_path):
    seatrial("allocation", cluster, "--at", "0", "-o", "csv", "--out", "rows.csv")
    assert "0,small,cpu,1500,2000" in (tmp_path / "rows.csv").read_text()


def test_out_replaces_an_earlier_table_but_no_other_file(seatrial, cluster, tmp_path):
    parquet = pytest.importorskip("arro3.io")
    for moment in ("10s", "70s"):
        seatrial("allocation", cluster, "--at", moment, "--resource", "cpu", "--out", "t.parquet")
    (row,) = parquet.read_parquet(str(tmp_path / "t.parquet")).read_all().to_struct_array().to_pylist()
    assert (row["time"], row["requested"]) == (70, 1000)
    assert "is kept" in seatrial("allocation", cluster, "--at", "0", "--out", cluster, status=2).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "either --at"),
        (("--at", "0", "--every", "1m"), "either --at"),
        (("--at", "soon"), "is not a moment"),
        (("--every", "1us"), "try a step of about"),
        (("--at", "0", "--format", "parquet"), "--out"),
        (("--at", "0", "--out", "rows.json"), "writes CSV or Parquet"),
        (("--at", "0", "--column", "cpu"), "FIELD=HEADER"),
        (("--at", "0", "--column", "cpu=k"), "no source is a table"),
    ],
)
def test_a_mistake_is_named(options, message, seatrial, cluster):
    assert message in seatrial("allocation", cluster, *options, status=2).stderr
