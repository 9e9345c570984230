"""Pods by state in the report, and how its counts add up."""

import json
import re
from html import unescape

import pytest

from seatrial import Simulation, explain
from seatrial.kube.times import parse_duration
from seatrial.results.ledger import NEVER, Ledger, Nomination, Preemption
from seatrial.results.pod_states import PodStates
from seatrial.results.report.page import LISTED
from seatrial.results.short_names import short_forms
from seatrial.results.units import moment
from tests.support.long_names import EKS, GKE, HUGE, NODES, PREEMPTOR, STUCK, VICTIM, long_names
from tests.support.scenes import node, pod, timed
from tests.support.sources import json_lines, written


def text_of(markup):
    return unescape(re.sub("<[^>]*>", "", markup))


def listed(page):
    rows = re.findall(r'<tr id="pod-[^"]*"><td>(.*?)</td><td>(.*?)</td><td>(.*?)</td>', page)
    return {name.partition("/")[2]: (states, text_of(story)) for name, states, story in rows}


def test_each_pod_is_listed_with_its_states_and_the_moment_of_its_preemption(tmp_path):
    page = Simulation([long_names(tmp_path)]).run().report_html()
    pods = listed(page)
    assert {name: states for name, (states, _) in pods.items()} == {
        VICTIM: "pending, preempted, displaced, short",
        STUCK: "short",
        HUGE: "pending, short",
        PREEMPTOR: "preemptor",
    }
    assert pods[VICTIM][1].startswith(f"Preempted at 10.25s on {GKE[0]} by default/{PREEMPTOR}. Without a node: ")
    assert pods[PREEMPTOR][1] == f"It preempted default/{VICTIM} at 10.25s on {GKE[0]}."
    assert pods[STUCK][1] == f"Short: node {EKS[-1]} is down."
    assert (
        "Of 10 pods, 7 got a node in this run, 2 came with a node and 1 never got a node. Pending also counts 1" in page
    )


def test_a_run_as_recorded_shows_productions_victims_and_who_was_nominated(shop):
    result = Simulation([shop], as_recorded=True).run()
    assert (result.summary["pods"]["preempted"], result.summary["preempted_in_recording"]) == (0, 10)
    page = result.report_html()
    assert "<span>Preempted</span><b>10</b>" in page
    victims = {name: story for name, (states, story) in listed(page).items() if states == "preempted"}
    assert len(victims) == 10
    assert victims["etl-37-cxhf7"] == "Preempted at 1m6.964299s on general-05 by shop/db-1."
    preemptors = {name for name, (states, _) in listed(page).items() if states == "preemptor"}
    assert {story.rpartition(" by shop/")[2].rstrip(".") for story in victims.values()} == preemptors
    assert len(preemptors) == 7


def test_the_counts_of_a_replay_add_up(shop):
    page = Simulation([shop]).run().report_html()
    assert "Of 209 pods, 159 got a node in this run, 49 came with a node and 1 never got a node." in page
    assert "<b>2</b><small>0 displaced; 10 in production</small>" in page


def test_explain_tells_when_a_victim_was_preempted_and_when_it_left(tmp_path):
    objects = node("a"), pod("low", 4), timed(pod("high", 4, priority=9), create_at=10.25)
    (entry,) = explain(Simulation([written(tmp_path / "pods.jsonl", json_lines(*objects))]), "low")
    assert re.fullmatch(r"The pod was preempted at 10\.25s: .*default/high\. It left at 40\.25s\.", entry["notes"][-1])


def test_a_long_list_is_cut_and_says_so(tmp_path):
    source = written(tmp_path / "pods.jsonl", json_lines(node("a"), *(pod(f"p{n}", 9) for n in range(LISTED + 5))))
    page = Simulation([source]).run().report_html()
    assert len(listed(page)) == LISTED
    assert f"{LISTED} of {LISTED + 5} pending" in page


@pytest.mark.parametrize(
    ("nominations", "preemptor"),
    [
        ([(9, 1, "a"), (10.01, 2, "a")], 2),
        ([(3, 1, "a"), (10, 2, "b"), (12, 2, "a")], 1),
        ([(10, 1, "a"), (10, 2, "a")], NEVER),
        ([(9, 3, "a")], NEVER),
    ],
    ids=["the nearest", "one that stands", "a tie", "bound before"],
)
def test_a_preemptor_that_is_not_named_is_the_pod_nominated_for_the_node(nominations, preemptor):
    ledger = Ledger()
    for number in range(4):
        ledger.pods.append("default", f"p{number}", 0)
    ledger.pods.scheduled[3] = int(9.5e9)
    ledger.preemptions = [Preemption(10**10, 0, "a")]
    ledger.nominations = [Nomination(int(time * 1e9), row, name) for time, row, name in nominations]
    assert PodStates(ledger, list, as_recorded=False).preemptions[0].preemptor == preemptor


@pytest.mark.parametrize("names", [GKE, EKS, NODES, [f"east: {name}" for name in NODES], ["a", "a-b", "", "--"]])
def test_short_forms_tell_names_apart_and_fit_a_small_tile(names):
    forms = short_forms(names)
    assert [each[0] for each in forms] == names
    every = [form for each in forms for form in each]
    assert len(set(every)) == len(every)
    assert max(len(each[-1]) for each in forms) <= 9


def test_the_heat_map_labels_nodes_by_what_differs(tmp_path):
    page = Simulation([long_names(tmp_path)]).run().report_html()
    labels = {forms[0]: forms for forms in json.loads(re.search(r'id="data">(.*?)</script>', page)[1])["labels"]}
    assert "…3f2a9c1b-x7k2" in labels[GKE[0]]
    assert "ip-10-128-101-17…" in labels[EKS[0]]


@pytest.mark.parametrize("text", ["0s", "0.000000001s", "1m", "1m15.25s", "1h0.5s", "149d23h59m59.123456789s", "-1m5s"])
def test_a_moment_is_written_exactly(text):
    assert moment(parse_duration(text)) == text
