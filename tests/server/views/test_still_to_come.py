"""What a sandbox says of what an import has yet to bring, and of the time before a late autoscaler."""

from seatrial.kube.objects import edited
from tests.support.exchanges import as_file, send_files
from tests.support.paths import ROOT
from tests.support.scenes import timed
from tests.support.serving import eventually, sized_node, sized_pod
from tests.support.workloads import workload

LATE_HPA = ROOT / "tests/cases/late-hpa.yaml"


def test_the_plot_has_a_workloads_sizes_from_before_its_autoscaler(sandbox):
    sandbox.create(sized_node("a", "16"))
    sandbox.clock(time=10)
    assert send_files(sandbox, LATE_HPA)["warnings"] == []
    sandbox.clock(time=60)
    deployment = sandbox.read("/objects/deployments/w")
    sandbox.expect(200, "PUT", "/objects/deployments/w", json=edited(deployment, "spec", replicas=3))
    chart = eventually(lambda: (answer := sandbox.read("/views/scaling"))["known"] and answer)["chart"]
    assert chart["scaled_from"] == 310
    assert chart["total"]["desired"][:2] == chart["total"]["ready"][:2] == [[10, 2], [60, 3]]


def test_a_load_is_called_unread_once_nothing_more_can_come(sandbox):
    spec = {"target": {"kind": "Deployment", "name": "web"}, "cpu": "1"}
    load = {"apiVersion": "seatrial.io/v1alpha1", "kind": "Load", "metadata": {"name": "web"}, "spec": spec}
    send_files(sandbox, as_file([sized_node("a"), workload("Deployment"), load, timed(sized_pod("p"), create_at=30)]))
    said = ["only autoscalers read them" in "".join(sandbox.clock(time=time)["warnings"]) for time in (29, 30)]
    assert said == [False, True]


def test_a_busy_sandbox_does_not_deny_a_pod_that_an_import_will_bring(sandbox):
    sandbox.create(sized_node("a"))
    send_files(sandbox, ROOT / "examples/shop.jsonl.gz")
    found = eventually(
        lambda: (answer := sandbox.read("/views/pod", pod="batch/train-41-chfzv")).get("known", True) and answer
    )
    assert found["arrives"] > 0
