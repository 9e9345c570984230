"""What seatrial writes, given to kube-scheduler-simulator's real programs."""

import json
import os

import pytest

from tests.server.simulator import scenes
from tests.server.simulator.comparing import check_answers, nodes_of, our_answers, replayed_placements
from tests.support.commands import run
from tests.support.network_namespace import isolated
from tests.support.serving import BINPACK, api_of
from tests.support.simulator import VARIABLE

pytestmark = [pytest.mark.real, pytest.mark.skipif(not os.environ.get(VARIABLE), reason=f"{VARIABLE} is not set")]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    placements = scenes.record(folder)
    run("convert", folder / "whole.jsonl", "--redact", "--out", folder / "converted.jsonl")
    return folder, placements


@pytest.mark.parametrize("name", ["redacted", "whole", "minimal", "converted"])
def test_its_replayer_makes_the_pods_of_our_recording_and_no_others(recorded, name):
    folder, placements = recorded
    theirs = nodes_of(isolated(scenes.after_replay, folder / f"{name}.jsonl", len(placements) - 1))
    assert {pod: bool(node) for pod, node in theirs.items()} == {pod: bool(node) for pod, node in placements.items()}
    assert (theirs["stored"], theirs["late"], theirs["db-0"]) == ("b", "f", placements["db-0"])


def test_its_replayer_takes_converted_manifests_in_any_order(tmp_path):
    web = next(each for each in scenes.every_other_kind() if each["kind"] == "Deployment")
    objects = [scenes.pod("stored", **scenes.DATA), web, *reversed(scenes.CLUSTER)]
    (tmp_path / "objects.json").write_text(json.dumps(objects))
    run("convert", tmp_path / "objects.json", "--out", tmp_path / "converted.jsonl")
    theirs = nodes_of(isolated(scenes.after_replay, tmp_path / "converted.jsonl", 2))
    assert theirs.pop("stored") == "b" and [name[:4] for name in theirs] == ["web-"]


def test_we_replay_what_its_recorder_writes(recorded):
    folder, placements = recorded
    assert replayed_placements(folder / "theirs.jsonl") == placements


def test_our_export_loads_with_every_object_and_its_configuration():
    with api_of("--paused") as api:
        api.expect(202, "POST", "/schedulerconfiguration", json=BINPACK)
        others = [each for each in scenes.every_other_kind() if each["kind"] != "VolumeAttachment"]
        pods = (
            scenes.pod("stored", **scenes.DATA),
            scenes.pod("own", serviceAccountName="own"),
            scenes.pod("huge", "99"),
        )
        api.create(*scenes.CLUSTER, *others, *pods)
        ours = api.read("/export")
        newcomer = scenes.pod("newcomer")
        api.create(newcomer)
        placed = api.placements()
    theirs = isolated(scenes.after_import, ours, newcomer)
    assert nodes_of(theirs) == placed and len(placed) > 10
    assert scenes.names_in(theirs) == scenes.names_in(ours) | {"pods": sorted(placed)}


def test_its_answers_are_ours():
    with api_of("--paused") as api:
        check_answers(our_answers(api), isolated(scenes.answers))
