import re

import pandas
import pytest

from seatrial import InputError
from tests.support.sources import Reading
from tests.support.tables import Read, saved

JOBS = "name,submit,duration,cpu,memory,user\na,0s,5m,500m,1Gi,u\nb,1m,5m,2,512Mi,u\n"
NODES = "node,count,cpu,memory_gib\na,1,4,16\nb,2,8,32\n"
BARE = "job,duration,cpu\na,10,1\nb,20,2\n"


def names(read):
    return [
        each["metadata"].get("annotations", {}).get("seatrial.io/source-name", each["metadata"]["name"])
        for each in read.objects
    ]


@pytest.mark.parametrize("name", ["total", "Total", "summe", "Grand Total", "subtotal", "sum", "mean", "Average"])
@pytest.mark.parametrize("cells", ["2m,5m,1,1Gi,u", "2m,5m,1,1Gi,", "2m,5m,2500m,1536Mi,u", "2m,5m,1"])
def test_a_valid_job_is_kept_whatever_its_name(name, cells, tmp_path):
    read = Read(saved(tmp_path, JOBS + f"{name},{cells}\n"))
    assert names(read) == ["a", "b", name]
    assert re.search(rf"were read as jobs \(1 row: .*, line 4: {name}\)", read.said)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("job,submit,cpu\na,0,1\ntotal,0,1\nsumme,0,1\nmean,0,1\n", ["a", "total", "summe", "mean"]),
        ("node,cpu\na,4\nb,4\ntotal,4\n", ["a", "b", "total"]),
        ("namespace,job,cpu\nx,a,1\ntotal,b,3\n", ["a", "b"]),
        ("job,submit,cpu\na,2026-01-01,1\nb,2026-01-01,1\ntotal,2026-01-02,2\n", ["a", "b", "total"]),
        (BARE + ",5,1\n", ["a", "b", "job-3"]),
    ],
)
def test_rows_that_do_not_add_up_are_kept(text, wanted, tmp_path):
    assert names(Read(saved(tmp_path, text))) == wanted


@pytest.mark.parametrize(
    ("table", "row"),
    [
        (JOBS, "Total,,10m,2.5,1536Mi,"),
        (JOBS, "Total,,1,1,1Gi,u"),
        (JOBS, "Total (2 jobs),1m,10m,2.5,1.5Gi,"),
        (JOBS, ",Total,10m,2.5,1.5Gi,"),
        (JOBS, "Average,,5m,1.25,768Mi,"),
        (BARE, "total,,3"),
        (BARE, ",30,3"),
        (NODES, "Total,3,12,48"),
        (NODES, "Summe:,3,20,80"),
        (NODES, "total,,20,80"),
        (NODES, "Mean,1.5,6,24"),
        (NODES, ",3,20,80"),
    ],
)
def test_a_total_is_passed_over_aloud(table, row, tmp_path):
    clean, read = Read(saved(tmp_path, table)), Read(saved(tmp_path, f"{table}{row}\n"))
    assert read.objects == clean.objects
    assert "hold a total or a remark were passed over (1 row: " in read.warnings[0]
    assert f"line 4: {row.strip(',').split(',')[0] if row[1].isalpha() else 'a total'}" in read.warnings[0]


def test_subtotals_and_a_total_above_the_rows_are_passed_over(tmp_path):
    text = "node,cpu\na,1\nb,2\neast Total,3\nc,4\nwest Total,4\nGrand Total,7\n"
    reading = Reading(saved(tmp_path, text))
    assert (reading.names, reading.lines) == (["a", "b", "c"], [2, 3, 5])
    assert names(Read(saved(tmp_path, "node,cpu\nTotal,3\na,1\nb,2\n"))) == ["a", "b"]


@pytest.mark.parametrize("text", [BARE + "Total,30,3\n", JOBS + "sum,1m,10m,2.5,1.5Gi,u\n", NODES + "total,3,12,48\n"])
def test_a_row_that_could_be_either_is_refused_by_name(text, tmp_path):
    with pytest.raises(InputError, match=r"line 4: the row '\w+' holds the total of other rows, but is also a valid"):
        Read(saved(tmp_path, text))


def test_a_data_frames_total_is_no_node():
    frame = pandas.DataFrame({"node": ["a", "b"], "cpu": [4, 8]}).set_index("node")
    frame.loc["Total"] = frame.sum()
    assert names(Read(frame)) == ["a", "b"]


def test_a_total_that_is_out_of_date_adds_no_capacity(tmp_path):
    with pytest.raises(InputError, match="line 4: the row 'Total' is named like a total, but does not add up"):
        Read(saved(tmp_path, NODES + "Total,3,64,256\n"))
