import json

import pytest

from seatrial.record.writer import RecordingWriter
from tests.server.simulator.comparing import as_go_reads
from tests.support.recorded_cluster import make
from tests.support.sources import START, Reading, node, pod
from tests.support.workloads import workload

STORED = {"uid": "1"}
WAITING = {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}
RUNTIME_CLASS = make("node.k8s.io/v1", "RuntimeClass", "sandbox", metadata=STORED, handler="sandbox")
WEB = workload("Deployment")


def written(path, action, obj):
    with RecordingWriter(path, overwrite=False) as writer:
        writer.write(START, action, json.dumps(obj, separators=(",", ":")).encode())
        writer.publish(ended=True)
    return path.read_text()


@pytest.mark.parametrize(
    ("action", "obj", "is_applied"),
    [
        ("Update", node("a"), True),
        ("Add", make("longhorn.io/v1", "Node", "a", metadata=STORED), False),
        ("Add", {**pod("a"), "status": WAITING}, True),
        ("Update", {**pod("a"), "status": WAITING}, False),
        ("Update", pod("a"), True),
        ("Delete", pod("a"), True),
        ("Add", RUNTIME_CLASS, True),
        ("Update", RUNTIME_CLASS, False),
        ("Add", WEB, True),
        ("Add", {**WEB, "metadata": WEB["metadata"] | STORED}, False),
        ("Delete", make("v1", "Service", "web", "shop", metadata=STORED), False),
        ("Add", make("seatrial.io/v1alpha1", "Load", "web", "shop"), False),
    ],
)
def test_what_the_simulators_replayer_sees_of_a_line(tmp_path, action, obj, is_applied):
    text = written(tmp_path / "a.jsonl", action, obj)
    assert (json.loads(text)["event"], json.loads(text)["resource"]) == (action, obj)
    seen = as_go_reads(text)
    if is_applied:
        assert (seen["event"], seen["resource"]) == (action, as_go_reads(json.dumps(obj)))
    else:
        assert (seen["event"], seen["resource"]["kind"]) == ("Update", "Pod") and seen["resource"]["spec"]["nodename"]


@pytest.mark.parametrize("ending", ["\n", ",\n"])
def test_seatrial_reads_the_object_of_such_a_line_also_the_slow_way(tmp_path, ending):
    text = written(tmp_path / "a.jsonl", "Add", make("v1", "Service", "web", "shop", metadata=STORED))
    (tmp_path / "b.jsonl").write_text(written(tmp_path / "node.jsonl", "Add", node("a")) + text.rstrip() + ending)
    reading = Reading(tmp_path / "b.jsonl")
    assert (reading.names, reading.warnings) == (["a", "web"], [])
