"""seatrial beside what kube-scheduler-simulator really wrote for the scenes."""

import gzip
import json

import pytest

import seatrial
from tests.server.simulator import scenes
from tests.server.simulator.comparing import as_go_reads, check_answers, nodes_of, our_answers, replayed_placements
from tests.support.commands import run
from tests.support.recorded_cluster import lines_of
from tests.support.serving import api_of, results_of


@pytest.fixture(scope="module")
def theirs():
    return json.loads(gzip.decompress((scenes.ANSWERS / "answers.json.gz").read_bytes()))


@pytest.fixture(scope="module")
def server():
    with api_of("--paused") as api:
        yield api


@pytest.fixture
def api(server):
    server.expect(202, "PUT", "/reset")
    return server


def test_its_result_annotations_and_routes_are_ours(api, theirs):
    check_answers(our_answers(api), theirs)


def test_its_recording_replays_to_the_nodes_that_the_pods_had(theirs):
    assert replayed_placements(scenes.ANSWERS / "recorded.jsonl.gz") == theirs["recorded placements"]


def test_its_export_is_a_source(theirs):
    result = seatrial.Simulation([theirs["export"]]).run()
    assert {row["name"]: row["node"] or None for row in result.pods} == nodes_of(theirs["export"])


def test_its_export_is_imported_with_every_object_and_result(api, theirs):
    api.expect(200, "POST", "/import", json=theirs["export"])
    ours = api.read("/export")
    assert scenes.names_in(ours) == scenes.names_in(theirs["export"]) and nodes_of(ours) == nodes_of(theirs["export"])
    plain = [
        next(pod for pod in each["pods"] if pod["metadata"]["name"] == "plain") for each in (ours, theirs["export"])
    ]
    assert results_of(plain[0]) == results_of(plain[1]) != {}


def test_our_export_names_only_what_it_has(api, theirs):
    web = next(each for each in scenes.every_other_kind() if each["kind"] == "Deployment")
    api.create(*scenes.CLUSTER, web, scenes.pod("own", serviceAccountName="own"))
    pods, text = api.read("/objects/pods", namespace="shop")["items"], api.get("/export").text
    seen = as_go_reads(text)
    assert [
        (pod["metadata"].get("ownerreferences"), pod["spec"].get("serviceaccountname")) for pod in seen["pods"]
    ] == [(None, None)] * 2
    assert (
        seen["schedulerconfig"]["profiles"][0]["plugins"]["multipoint"]
        == (theirs["configuration"]["profiles"][0]["plugins"]["multiPoint"])
    )

    api.expect(202, "PUT", "/reset")
    api.expect(200, "POST", "/import", content=text)
    again = api.read("/objects/pods", namespace="shop")["items"]
    assert [(pod["metadata"].keys(), pod["spec"]) for pod in again] == [
        (pod["metadata"].keys(), pod["spec"]) for pod in pods
    ]
    assert any(pod["metadata"].get("ownerReferences") for pod in again)


def test_a_conversion_has_each_object_after_those_that_it_needs(tmp_path):
    (tmp_path / "objects.json").write_text(json.dumps([scenes.pod("a"), scenes.VOLUME, scenes.CLAIM, scenes.SHOP]))
    run("convert", tmp_path / "objects.json", "--out", tmp_path / "converted.jsonl")
    kinds = [line["resource"]["kind"] for line in lines_of(tmp_path / "converted.jsonl")]
    assert kinds == ["Namespace", "PersistentVolumeClaim", "PersistentVolume", "Pod"]
