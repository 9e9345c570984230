import json

import pytest

from seatrial import InputError
from tests.support.sources import Reading, pod, written

ROOM = {"cpu": "4"}
TEMPLATE = {
    "selector": {"matchLabels": {"a": "b"}},
    "template": {"metadata": {"labels": {"a": "b"}}, "spec": pod()["spec"]},
}
ROLLING = {"spec": TEMPLATE | {"strategy": {}}}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def read(tmp_path, fields):
    written(tmp_path / "other.json", json.dumps(pod("other")))
    written(tmp_path / "a.json", json.dumps(fields | {"metadata": {"name": "a", **fields.get("metadata", {})}}))
    return Reading(tmp_path)


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"spec": pod()["spec"]}, "Pod"),
        ({"kind": None, "apiVersion": "", "spec": pod()["spec"]}, "Pod"),
        ({"status": {"allocatable": ROOM}}, "Node"),
        ({"spec": {"podCIDR": "10.0.0.0/24"}, "status": {"capacity": ROOM}}, "Node"),
        ({"spec": CLAIM, "status": {"capacity": {"storage": "1Gi"}}}, "PersistentVolumeClaim"),
        ({"provisioner": "x"}, "StorageClass"),
        ({"apiVersion": "apps/v1", **ROLLING}, "Deployment"),
        ({"metadata": {"managedFields": [{"apiVersion": "apps/v1"}]}, **ROLLING}, "Deployment"),
    ],
)
def test_a_kind_that_is_certain_is_read(fields, kind, tmp_path):
    reading = read(tmp_path, fields)
    assert [each["kind"] for each in reading.objects] == [kind, "Pod"]
    assert reading.warnings == [
        f"note: objects with no kind were told by their fields (1 object: {tmp_path / 'a.json'}, line 1: {kind})"
    ]


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        (ROLLING, "if it is a Deployment, add `apiVersion: apps/v1` and `kind: Deployment`"),
        ({"apiVersion": "argoproj.io/v1alpha1", **ROLLING}, "add its kind"),
        ({"spec": TEMPLATE}, "the kind of workload that it is"),
        ({"Kind": "Node", "status": {"capacity": ROOM}}, "write the key `Kind` as `kind`"),
        ({"spec": {"hubAcceptsClient": True}, "status": {"allocatable": ROOM}}, "add its apiVersion and kind"),
        ({"metadata": {"namespace": "x"}, "status": {"capacity": ROOM}}, "add its apiVersion and kind"),
    ],
)
def test_any_other_gets_advice_that_fits(fields, advice, tmp_path):
    with pytest.raises(InputError, match=f"a.json, line 1: this object has no kind; .*{advice}"):
        read(tmp_path, fields)
