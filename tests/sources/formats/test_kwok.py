import gzip

import pytest

from seatrial import InputError, Simulation
from tests.support.tables import saved

SNAPSHOT = """apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "$(time-offset-nanosecond -60000000000)"
  name: a
  uid: node
status:
  allocatable: {cpu: "4", pods: "10"}
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: $(time-offset-nanosecond -5000000000)
  name: old
  namespace: ns
  uid: o
spec:
  nodeName: a
  containers:
  - {name: one, resources: {requests: {cpu: "1"}}}
  - {name: two, resources: {requests: {cpu: "1"}}}
status: {phase: Running}
"""


def patch(seconds, method, name, template="{}"):
    return f"""---
apiVersion: action.kwok.x-k8s.io/v1alpha1
kind: ResourcePatch
resource: {{version: v1, resource: pods}}
target: {{name: {name}, namespace: ns}}
durationNanosecond: {int(seconds * 10**9)}
method: {method}
template: {template}
"""


def test_an_exported_snapshot_loads_with_its_time_offsets(tmp_path):
    result = Simulation(saved(tmp_path, gzip.compress(SNAPSHOT.encode()), "snapshot.yaml.gz")).run()
    assert [(pod["name"], pod["node"], pod["outcome"]) for pod in result.pods] == [("old", "a", "Running")]
    assert result.warnings == []


def test_a_recordings_patches_are_applied_in_order_of_time(tmp_path):
    new = "{apiVersion: v1, kind: Pod, metadata: {name: new, namespace: ns, uid: u}, spec: {containers: [{name: c}]}}"
    second = '{name: two, resources: {requests: {cpu: "2"}}}'
    resize = "{spec: {$setElementOrder/containers: [{name: one}, {name: two}], containers: [" + second + "]}}"
    patches = [
        patch(30, "patch", "new", "{status: {phase: Succeeded}}"),
        patch(10, "create", "new", new),
        patch(12, "patch", "new", "{spec: {nodeName: a}}"),
        patch(20, "patch", "old", resize),
        patch(40, "delete", "old"),
        patch(41, "delete", "stranger"),
    ]
    result = Simulation(saved(tmp_path, SNAPSHOT + "".join(patches), "recording.yaml")).run()
    assert [(pod["created"], pod["finished"], pod["outcome"]) for pod in result.pods] == [
        (0, 40, "Deleted"),
        (10, 28, "Succeeded"),
    ]
    assert [row["requested"] for row in result.allocation_at(19, 20, resources="cpu")] == [2000, 3000]
    assert "pods stranger is not there" in result.warnings[0]


def test_a_pod_created_in_the_first_second_is_not_part_of_the_snapshot(tmp_path):
    meta = "{name: new, namespace: ns, uid: u, creationTimestamp: $(time-offset-nanosecond -400000000)}"
    new = f"{{apiVersion: v1, kind: Pod, metadata: {meta}, spec: {{containers: [{{name: c}}]}}}}"
    result = Simulation(saved(tmp_path, SNAPSHOT + patch(0.5, "create", "new", new), "recording.yaml")).run()
    assert [pod["created"] for pod in result.pods] == [0, 0.5]


def test_a_patch_taken_against_a_namesake_of_another_kind_applies_to_that(tmp_path):
    service = (
        "---\napiVersion: v1\nkind: Service\nmetadata: {name: web, namespace: ns, uid: s}\nspec: {type: ClusterIP}\n"
    )
    to_pod = "{kind: Pod, metadata: {uid: p}, spec: {type: null, containers: [{name: c}]}}"
    patches = patch(5, "patch", "web", to_pod) + patch(9, "delete", "web")
    result = Simulation(saved(tmp_path, SNAPSHOT + service + patches, "recording.yaml")).run()
    assert [(pod["name"], pod["created"], pod["finished"]) for pod in result.pods][1:] == [("web", 5, 9)]
    assert result.warnings == []


def test_another_projects_resource_patch_is_an_ordinary_object(tmp_path):
    other = "---\napiVersion: example.com/v1\nkind: ResourcePatch\nmetadata: {name: x, uid: x}\n"
    assert len(Simulation(saved(tmp_path, SNAPSHOT + other, "snapshot.yaml")).run().pods) == 1


def test_a_patch_of_an_unknown_shape_is_refused_with_its_line(tmp_path):
    with pytest.raises(InputError, match=r"line 2\d: .*method"):
        Simulation(saved(tmp_path, SNAPSHOT + patch(1, "upsert", "old"), "recording.yaml"))
