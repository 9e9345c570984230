"""Code may trust only the fields that are checked. Here every other field that it could ask for holds a number."""

import re
from functools import cache
from pathlib import Path

import pytest

import seatrial
from seatrial.kube import field_schema
from seatrial.kube.kinds import SCHEMAS, kind_of
from tests.fuzz import scenes
from tests.fuzz.checks import as_lines, command, saved
from tests.fuzz.mutations import add_unchecked_fields
from tests.fuzz.scenes import SCENES, UNTIL


@cache
def words_in_the_source():
    text = "".join(path.read_text() for path in Path(seatrial.__file__).parent.rglob("*.py"))
    asked_for = re.findall(r'(?:\[|\.get\(|\.pop\()"([a-z]\w+)"|"([a-z]\w+)" (?:not )?in |\b([a-z]+[A-Z]\w+)', text)
    return sorted({"".join(groups) for groups in asked_for} - {"items"})  # An object with items is a list.


@pytest.fixture
def spoiled(monkeypatch):
    monkeypatch.setattr(
        field_schema, "nearest", lambda *_: None
    )  # A hint for each of so many fields would take minutes.

    def spoil(objects):
        for obj in objects:
            if shape := SCHEMAS.get(kind_of(obj)):
                add_unchecked_fields(obj, shape, words_in_the_source(), 7)

    return spoil


def outcome(source):
    return command("replay", source, "--until", UNTIL, "-o", "json")["pods"]


def use_in_other_commands(source, folder):
    command("lint", source)
    command("allocation", source, "--at", "40s")
    for flag in ("--minimal", "--redact"):
        command("convert", source, "--out", folder / f"{flag[2:]}.jsonl", flag)


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.long
def test_in_manifests(scene, spoiled, tmp_path):
    objects = scenes.seed("nodes", scene)
    expected = outcome(saved(tmp_path, "clean.json", objects))
    spoiled(objects)
    source = saved(tmp_path, "spoiled.json", objects)
    assert outcome(source) == expected
    command("lint", source)
    command("convert", source, "--out", tmp_path / "redacted.jsonl")


@pytest.mark.parametrize("scene", SCENES)
def test_in_recordings(scene, spoiled, tmp_path):
    events = scenes.recording(scene)
    expected = outcome(saved(tmp_path, "clean.jsonl", as_lines(events)))
    spoiled([event["resource"] for event in events])
    source = saved(tmp_path, "spoiled.jsonl", as_lines(events))
    assert outcome(source) == expected
    use_in_other_commands(source, tmp_path)


@pytest.mark.parametrize("scene", SCENES)
def test_in_updates_while_pods_wait(scene, spoiled, tmp_path):
    objects = scenes.seed("nodes", scene)

    def updated():
        return as_lines(
            [scenes.event(at, action, obj) for at, action in ((0, "Add"), (20, "Update")) for obj in objects]
        )

    expected = outcome(saved(tmp_path, "clean.jsonl", updated()))
    spoiled(objects)
    assert outcome(saved(tmp_path, "spoiled.jsonl", updated())) == expected
