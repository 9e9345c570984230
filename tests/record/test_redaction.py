import copy

import pytest

from seatrial.record.storing import Detail, Packed
from tests.support.recorded_cluster import MARKER, make, secretive_container, secretive_objects, secretive_status

POD, *OTHERS = secretive_objects("shop")


@pytest.mark.parametrize("detail", [Detail.REDACTED, Detail.MINIMAL])
@pytest.mark.parametrize("obj", [{**POD, "status": secretive_status()}, *OTHERS], ids=lambda obj: obj["kind"])
def test_the_marker_goes_and_labels_stay_and_the_original_is_untouched(obj, detail):
    before = copy.deepcopy(obj)
    kept = detail.applied(obj)
    assert MARKER not in str(kept) and obj == before
    assert kept["metadata"]["labels"] == obj["metadata"]["labels"]


def test_names_references_and_other_annotations_stay():
    kept = Detail.REDACTED.applied(POD)
    assert kept["metadata"]["annotations"] == {"team": "kept"}
    assert kept["spec"]["containers"][0]["env"] == [{"name": "KEY"}, POD["spec"]["containers"][0]["env"][1]]


def test_in_a_custom_resource_a_field_that_its_schema_may_require_keeps_its_type():
    spec = {
        "driver": secretive_container("a"),
        "steps": [[{"env": [f"A={MARKER}"]}]],
        "env": {"A": MARKER},
        "args": [1],
    }
    kept = Detail.MINIMAL.applied(make("example.test/v1", "Job", "a", spec=spec))["spec"]
    assert MARKER not in str(kept)
    assert (kept["driver"]["command"], kept["env"], kept["args"]) == (["redacted"], {"A": "redacted"}, [1])


def test_renewing_a_lease_is_a_heartbeat_and_taking_it_over_is_not():
    def digest(version, holder):
        spec = {"holderIdentity": holder, "renewTime": version}
        lease = make("coordination.k8s.io/v1", "Lease", "a", spec=spec, metadata={"resourceVersion": version})
        return Packed(lease).digest

    assert digest("1", "a") == digest("2", "a") != digest("2", "b")


def test_a_custom_resources_command_is_redacted_as_one_string_and_with_numbers_too():
    spec = {"command": "run --password hunter2", "worker": {"args": ["--pin", 4321]}}
    custom = {"apiVersion": "example.test/v1", "kind": "Task", "metadata": {"name": "a"}, "spec": spec}
    assert Detail.REDACTED.applied(custom)["spec"] == {"command": "redacted", "worker": {"args": ["redacted"]}}
