import csv
import json
import sys

import numpy as np
import pytest

from seatrial import InputError, SeatrialError
from seatrial.results.ledger import Preemption
from tests.support.ledgers import Story

NO_CPU = "0/3 nodes are available: {} Insufficient cpu, {} node(s) had untolerated taint {{a: b}}. preemption: 0/3 ..."


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_pod_row_has_exact_times_and_empty_cells_for_what_did_not_happen(tmp_path):
    story = Story().pod("web", node="a", scheduled=12.5, started=12.500000001, outcome="Running")
    story.ledger.pods.finished[0] = 10**17 + 1
    result = story.result(10**8 + 1)
    result.write(tmp_path)
    assert (tmp_path / "pods.csv").read_bytes() == (
        b"namespace,name,node,recorded_node,created,scheduled,recorded_scheduled,started,finished,outcome,message\n"
        b"shop,web,a,,0,12.5,,12.500000001,100000000.000000001,Running,\n"
    )
    assert list(result.pods[0].values())[:7] == ["shop", "web", "a", None, 0, 12.5, None]


def test_pods_are_counted_as_pending_or_moved():
    story = Story().pod("stays", node="a", recorded_node="a").pod("new", node="a", scheduled=0)
    story.pod("moves", node="a", recorded_node="b", scheduled=0).pod("stranded", recorded_node="b", waiting_since=0)
    story.pod("gated").pod("came-finished", outcome="Succeeded").pod("gave-up", outcome="Failed", waiting_since=0)
    story.pod("displaced", ever_placed=True, scheduled=0)
    story.ledger.preemptions, story.ledger.displaced = [Preemption(0, 7, "a")] * 2, {7}
    expected = {"total": 8, "scheduled": 3, "pending": 4, "preempted": 2, "moved": 1, "displaced": 1}
    assert story.result().summary["pods"] == expected


def test_a_displaced_pod_that_found_no_other_node_is_not_hidden():
    result = Story().pod("again", node="b", scheduled=0).pod("stranded", ever_placed=True, scheduled=0).result()
    assert result.summary["displaced_without_node"] == 1
    assert [group["examples"] for group in result.summary["displaced_reasons"]] == [["shop/stranded"]]
    assert (
        '<h1 class="bad"><span class="verdict">short</span> 1 displaced pod found no other node.'
        in result.report_html()
    )
    assert "<code>shop/stranded</code>" in result.report_html()


def test_a_wait_ends_at_the_binding_or_the_deletion_or_the_end_of_the_run():
    story = Story().pod("came-bound", node="a").pod("at-once", node="a", waiting_since=3, scheduled=3)
    story.pod("late", node="a", waiting_since=2, scheduled=5, finished=50, waited_for=NO_CPU.format(1, 2))
    story.pod("deleted", waiting_since=1, finished=11).pod("stranded", waiting_since=20)
    summary, waits = story.result(100).summary, [0, 3, 10, 80]
    assert summary["wait_seconds"] == pytest.approx(
        {"mean": np.mean(waits), "p50": np.median(waits), "p95": np.percentile(waits, 95), "max": 80}
    )
    assert summary["longest_waits"] == [
        {"pod": "shop/late", "seconds": 3, "reason": "node(s) had untolerated taint {a: b}; Insufficient cpu"}
    ]


def test_pending_pods_are_grouped_by_their_reasons_whatever_the_node_counts():
    story = Story().pod("claims", message='0/3 nodes are available: persistentvolumeclaim "x" not found. not found')
    story.pod("a", message=NO_CPU.format(2, 1)).pod("b", message=NO_CPU.format(1, 2))
    first, second = story.result().summary["pending_reasons"]
    assert (first["count"], first["examples"]) == (2, ["shop/a", "shop/b"])
    assert first["reason"] == "Insufficient cpu; node(s) had untolerated taint {a: b}"
    assert second["reason"].startswith('persistentvolumeclaim "x" not found')


def test_an_empty_run_has_zero_figures_and_tables_with_only_headers(tmp_path):
    result = Story().result()
    result.write(tmp_path, every="1s")
    assert result.summary["wait_seconds"] == {"mean": 0, "p50": 0, "p95": 0, "max": 0}
    assert (result.summary["nodes"], result.summary["allocation"], result.pods, result.allocation) == (0, {}, [], [])
    assert (tmp_path / "allocation.csv").read_text() == "time,node,resource,requested,allocatable\n"


def test_the_summary_says_what_it_shows(tmp_path):
    result = Story().result(begin=10, end=22.5, as_recorded=True, scheduler_config="pack.yaml", seed=7, warnings=("w",))
    result.write(tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    said = [summary[key] for key in ("mode", "scheduler_config", "seed", "simulated_seconds", "warnings")]
    assert said == ["as-recorded", "pack.yaml", 7, 12.5, ["w"]]
    assert summary == result.summary
    assert repr(result) == "<Result (as-recorded): 0 pods on 0 nodes over 12.5s, 0 scheduled, 0 pending, 1 warning>"


@pytest.mark.parametrize("every", [None, "2.5s"])
def test_the_allocation_file_holds_the_same_rows_as_the_api(every, tmp_path):
    story = Story().offer(0, 'a,"b"', {"cpu": 9, "pods": 3}).offer(4, "c", {"cpu": 5}).request(6, "c", {"cpu": 2})
    result = story.result(10)
    result.write(tmp_path, every)
    rows = result.allocation_every(every) if every else result.allocation
    assert read(tmp_path / "allocation.csv") == [{key: str(value) for key, value in row.items()} for row in rows]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", '=HYPERLINK("a","b")'])
def test_text_that_looks_like_a_formula_stays_text_in_csv(text, tmp_path):
    result = Story().pod("fine").pod(text, message=text).offer(0, text, {text: 1}).result()
    result.write(tmp_path)
    pod, allocation = read(tmp_path / "pods.csv")[1], read(tmp_path / "allocation.csv")[0]
    cells = {pod["name"], pod["message"], allocation["node"], allocation["resource"]}
    assert [(cell[0], cell.replace("'", "")) for cell in cells] == [("'", text)]
    assert result.pods[1]["name"] == text


def test_awkward_text_survives_csv(tmp_path):
    text = 'one, "two"\r\nthree é'
    Story().pod("a", message=text).pod("b\ud800").result().write(tmp_path)
    first, second = read(tmp_path / "pods.csv")
    assert (first["message"], second["name"]) == (text, "b\\ud800")


def test_times_are_numbers_in_pandas_even_where_nothing_happened():
    frame = Story().pod("a", created=1.5).result(2).to_pandas("pods")
    assert (frame["created"][0], frame["scheduled"].dtype, frame["scheduled"].isna().all()) == (1.5, float, True)
    assert Story().offer(0, "a", {"cpu": 7}).result().to_pandas("allocation")["allocatable"].sum() == 7


def test_to_pandas_names_what_is_missing(monkeypatch):
    with pytest.raises(InputError, match="'pods', 'allocation' or 'replicas'"):
        Story().result().to_pandas("nodes")
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(SeatrialError, match="pip install pandas"):
        Story().result().to_pandas("pods")
