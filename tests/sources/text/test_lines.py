"""The line of a field, however the file is laid out."""

import json

import pytest
import yaml

from seatrial.base.warnings import Warnings
from seatrial.sources.formats.manifests.unpacking import unpacked
from seatrial.sources.intake import Intake
from seatrial.sources.interning import PodInterner
from seatrial.sources.text import lines
from seatrial.sources.text.documents import documents_in
from seatrial.sources.text.lines import Lines, line_of, repeated_json_keys

PATH = "spec.containers[1].resources.limits['nvidia.com/gpu']"


def pod(name, gpus):
    containers = [
        {"name": "a", "args": ["}", "😀\n---\n"]},
        {"name": "b", "resources": {"limits": {"nvidia.com/gpu": gpus}}},
    ]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {"containers": containers}}


PODS = [pod("a", 701), pod("b", 702), pod("c", 703)]
LIST = {"apiVersion": "v1", "items": PODS, "kind": "List"}
LAYOUTS = {
    "documents": "# A comment.\n---\n" + yaml.safe_dump_all(PODS),
    "windows": yaml.safe_dump_all(PODS).replace("\n", "\r\n"),
    "list": yaml.safe_dump(LIST),
    "indented list": "kind: List\nitems:\n" + "".join(f"  {each}\n" for each in yaml.safe_dump(PODS).splitlines()),
    "flow": yaml.safe_dump_all(PODS, default_flow_style=True, width=30),
    "json list": json.dumps(LIST, indent=4),
    "json with tabs": json.dumps(PODS, indent="\t"),
    "json values": "\n".join(json.dumps(each, indent=1) for each in PODS),
    "json lines": "\n".join(map(json.dumps, PODS)),
    "json on one line": json.dumps(LIST),
    "json with joined braces": '{"kind": "List", "items": [' + ", ".join(json.dumps(e, indent=1) for e in PODS) + "]}",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_field_is_found_in_each_object(layout):
    text = LAYOUTS[layout].encode()
    events = unpacked("f", documents_in("f", bytearray(text)), Intake(0, Warnings(), PodInterner()), Warnings()).adds
    rows = text.split(b"\n")
    expected = [next(at for at, line in enumerate(rows, 1) if b"70%d" % number in line) for number in (1, 2, 3)]
    assert [line_of(text, PATH, event.line) for event in events] == expected


def test_a_missing_field_is_at_what_should_hold_it():
    assert line_of(b"kind: Pod\nspec:\n  containers:\n  - name: a\n  - name: b\n", "spec.containers[1].image") == 5


def test_aliases_lead_to_where_the_value_is_written():
    text = b"a: &a\n  x: 1\nb: *a\nc:\n  <<: *a\n  z: 2\n"
    assert [line_of(text, path) for path in ("b.x", ["c", "x"], "c.z")] == [2, 2, 6]


def test_repeated_keys_of_json():
    assert repeated_json_keys(b'{"a": [{"b": 1},\n{"b": 1,\n"b": 2}]}', 5) == [(7, "b")]


@pytest.mark.parametrize("end", ["", "\n"])
def test_objects_that_share_a_line_do_not_each_have_it_parsed(end, monkeypatch):
    text = (json.dumps(LIST)[:-1] + end + "}").encode()
    parsed, parse = [], lines._json_map
    monkeypatch.setattr(lines, "_json_map", lambda *where: parsed.append(where) or parse(*where))
    finder = Lines(lambda: text)
    assert ([finder.of(PATH, 1) for _ in PODS], len(parsed)) == ([1, 1, 1], len(end))
