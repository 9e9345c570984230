import json


def test_a_displaced_pod_with_no_other_node_is_named_with_its_reason(seatrial, tmp_path):
    def pod(name, meta, **spec):
        containers = [{"name": "c", "image": "i", "resources": {"requests": {"cpu": "3"}}}]
        return {
            "kind": "Pod",
            "metadata": {"name": name, "uid": name, **meta},
            "spec": {"containers": containers, **spec},
        }

    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "rs", "uid": "rs", "controller": True}
    objects = [
        {"kind": "Node", "metadata": {"name": "a", "uid": "a"}, "status": {"allocatable": {"cpu": "4", "pods": "9"}}},
        pod("low", {"ownerReferences": [owner]}, nodeName="a", priority=0),
        pod("high", {}, priority=9),
    ]
    events = (
        {"time": f"2026-03-01T10:0{minute}:00Z", "event": "Add", "resource": {"apiVersion": "v1", **obj}}
        for minute, obj in enumerate(objects)
    )
    (tmp_path / "day.jsonl").write_text("\n".join(map(json.dumps, events)))
    text = seatrial("replay", "day.jsonl").stdout
    assert (
        "\n1 displaced pod found no other node.\n      1  Insufficient cpu\n         ReplicaSet default/rs (0 of 1)\n"
        in text
    )
    assert text.endswith("--pod default/low\n")
