"""`seatrial federate` between a real hub and two real members, whose own HPA controllers do the scaling."""

import json
import re
import signal
from contextlib import ExitStack, suppress

import pytest

from seatrial.multicluster.federate.lease import PATH as LEASE
from seatrial.multicluster.hub.karmada import RECORD, RETAIN, RETAINED
from tests.support.federation_planes import (
    ENABLED,
    Federation,
    binding,
    deployment,
    hpa,
    namespace,
    policy,
    run,
    until,
)
from tests.support.plane import MERGE_PATCH, Refused

pytestmark = [pytest.mark.real, pytest.mark.long]


@pytest.fixture(scope="module")
def planes(tmp_path_factory):
    with Federation(tmp_path_factory.mktemp("federation")) as running:
        yield running


@pytest.fixture
def name(planes, request):
    """A namespace on the hub. Whatever the test does there, the controller's rights must have been enough."""
    name = request.node.name.replace("_", "-")[5:45].strip("-")
    planes.hub.create(namespace(name))
    yield name
    planes.clear(name)
    for plane in (planes.hub, *planes.members):
        # A server that is starting forbids everything, lists and watches included, until it has read its roles.
        forbidden = [each for each in plane.requests() if each["responseStatus"]["code"] == 403]
        assert [each["requestURI"] for each in forbidden if each["objectRef"].get("namespace") == name] == []


def federate(planes, name, most=10, **weights):
    for obj in (hpa(name, 2, most), deployment(name), policy(name, **weights or {"east": 1, "west": 1})):
        planes.hub.create(obj)


def scale(planes, name, east, west):
    planes.east.load(name, east)
    planes.west.load(name, west)
    until(lambda: planes.replicas(name), [east, west])


def condition(planes, name, kind):
    conditions = planes.hub.read(hpa(name), "status.conditions") or ()
    return next((each for each in conditions if each["type"] == kind), {})


def complaints(planes, name):
    return " ".join(each.get("message", "") for each in planes.hub.read(hpa(name), "status.conditions") or ())


def images(planes, name):
    found = (member.read(deployment(name), "spec.template.spec.containers") for member in planes.members)
    return [containers[0]["image"] for containers in found]


def set_image(planes, name, image):
    """As `kubectl apply` would, with the replicas that the file has always had."""
    planes.hub.patch(deployment(name), {"spec": deployment(name, image=image)["spec"]})


def replicas_with_no_wait_to_borrow(planes, name):
    """Backdates the controller's note of when a member reached its maximum."""
    meta = planes.hub.read(binding(name), "metadata")
    note = re.sub(r'(?<="pressedAt":)\d+', "0", meta["annotations"][RECORD])
    with suppress(Refused):
        change = {"resourceVersion": meta["resourceVersion"], "annotations": {RECORD: note}}
        planes.hub.patch(binding(name), {"metadata": change})
    return planes.replicas(name)


def test_distribution_scale_up_total_status_image_change_and_clean_up(planes, name):
    hub = planes.hub
    with planes.controller() as controller:
        federate(planes, name, east=4, west=1)
        until(lambda: planes.ranges(name), [(1, 8), (1, 2)])

        scale(planes, name, 5, 1)
        until(lambda: planes.total(name), 6)
        until(lambda: hub.read(deployment(name), "status.readyReplicas"), 6)
        until(lambda: [hub.read(hpa(name), f"status.{each}Replicas") for each in ("current", "desired")], [6, 6])
        until(lambda: hub.read(hpa(name), "status.currentMetrics")[0]["resource"]["current"]["averageUtilization"], 50)
        assert condition(planes, name, "ScalingActive")["status"] == "True"
        assert planes.ranges(name) == [(1, 8), (1, 2)]

        set_image(planes, name, "web:2")
        until(lambda: images(planes, name), ["web:2", "web:2"])
        until(lambda: (planes.total(name), planes.replicas(name)), (6, [5, 1]))

        planes.west.load(name, 4)  # More than its share, so headroom must move.
        until(lambda: replicas_with_no_wait_to_borrow(planes, name), [5, 4])
        assert sum(most for _, most in planes.ranges(name)) <= 10
        until(lambda: planes.total(name), 9)
        assert planes.overwrites(name) == []

        sample = f'hpa_replicas{{cluster="west",namespace="{name}",name="web",type="current"}} 4\n'
        until(lambda: sample in controller.get("/metrics").text)
        metrics = controller.get("/metrics").text
        assert "seatrial_federate_leader 1\n" in metrics and 'cluster_reachable{cluster="west"} 1\n' in metrics
        assert 'writes_total{cluster="east",verb="create",result="ok"}' in metrics
        assert [controller.get(path).status_code for path in ("/healthz", "/readyz", "/other")] == [200, 200, 404]

        hub.delete(hpa(name))
        until(lambda: (hub.find(hpa(name)), planes.ranges(name)), (None, [None, None]))
        assert planes.total(name) == 9
        until(lambda: sum(planes.replicas(name)), 9)
        hub.delete(deployment(name))
        until(lambda: (hub.find(binding(name)), planes.replicas(name)), (None, [None, None]))
    logged = [each for each in controller.writes if each["cluster"] == "east" and each["namespace"] == name]
    assert [each["verb"] for each in logged] == [each["verb"] for each in planes.east.writes(name)]
    assert not any(plane.secret in controller.said + str(controller.writes) for plane in (hub, *planes.members))


def test_migration_in_and_out_changes_no_replicas(planes, name):
    hub = planes.hub
    for member, replicas in zip(planes.members, (4, 2), strict=True):
        member.load(name, replicas)
        for obj in (namespace(name), deployment(name, replicas), hpa(name, 1, 20, federated=False)):
            member.create(obj)

    def identities():
        objects = [member.get(obj) for member in planes.members for obj in (deployment(name), hpa(name))]
        return [(obj["metadata"]["uid"], obj["spec"].get("template")) for obj in objects]

    before = identities()
    for obj in (hpa(name, 2, 12, federated=False), deployment(name), policy(name, east=1, west=1)):
        hub.create(obj)
    with planes.controller():
        until(lambda: bool(hub.read(binding(name), "status.conditions")))
        assert [member.writes(name) for member in planes.members] == [[], []]

        hub.patch(hpa(name), {"metadata": {"labels": {ENABLED: "true"}}})
        until(lambda: planes.ranges(name), [(1, 6), (1, 6)])
        until(lambda: planes.total(name), 6)
        assert planes.replicas(name) == [4, 2] and identities() == before

        hub.patch(hpa(name), {"metadata": {"labels": {ENABLED: None}}})
        until(lambda: hub.read(hpa(name), "metadata.finalizers"), None)
        assert planes.replicas(name) == [4, 2] and identities() == before
        scale(planes, name, 5, 3)
    assert planes.overwrites(name) == []


def test_with_the_hub_killed_and_then_the_controller_members_scale_and_nothing_is_overwritten(planes, name):
    federate(planes, name, 12)
    with planes.controller() as controller:
        scale(planes, name, 2, 2)
        until(lambda: planes.total(name), 4)
        with planes.hub.killed():
            scale(planes, name, 4, 3)
            controller.says("the Lease was not renewed")
            until(lambda: [controller.get(path).status_code for path in ("/healthz", "/readyz")], [200, 503])
        until(lambda: (planes.total(name), planes.hub.read(hpa(name), "status.currentReplicas")), (7, 7))
        assert planes.replicas(name) == [4, 3] and planes.ranges(name) == [(1, 6), (1, 6)]
        controller.kill()

    scale(planes, name, 3, 5)
    set_image(planes, name, "web:2")
    planes.hub.api.patch(LEASE, json={"spec": {"leaseDurationSeconds": 1}}, headers=MERGE_PATCH)  # To wait less.
    with planes.controller():
        until(lambda: images(planes, name), ["web:2", "web:2"])
        until(lambda: (planes.total(name), planes.replicas(name)), (8, [3, 5]))
        assert planes.ranges(name) == [(1, 6), (1, 6)]
    assert planes.overwrites(name) == []


def test_standby_writes_nothing_until_the_leader_lets_go(planes, name):
    def holder():
        return planes.hub.api.get(LEASE).json()["spec"].get("holderIdentity")

    with planes.controller("--lease-duration=1h") as first:
        first.says("Leading")
        with planes.controller() as second:
            second.says(f"Standing by: {holder()}")
            federate(planes, name)
            until(lambda: planes.ranges(name), [(1, 5), (1, 5)])
            assert second.writes == [] and "seatrial_federate_leader 0\n" in second.get("/metrics").text
            assert second.get("/readyz").status_code == 200

            first.stop(signal.SIGINT)
            planes.hub.patch(hpa(name), {"spec": {"maxReplicas": 14}})
            until(lambda: planes.ranges(name), [(1, 7), (1, 7)])
    assert holder() is None


def test_hanging_member_holds_nobody_up_and_keeps_its_share(planes, name):
    def east_image():
        return planes.east.read(deployment(name), "spec.template.spec.containers")[0]["image"]

    def east_maximum():
        return planes.east.read(hpa(name), "spec.maxReplicas")

    federate(planes, name)
    with ExitStack() as controllers:
        controller = controllers.enter_context(planes.controller())
        scale(planes, name, 2, 3)
        until(lambda: planes.total(name), 5)
        with planes.west.frozen():
            set_image(planes, name, "web:2")
            until(east_image, "web:2")
            controller.says("member west is out of reach")
            planes.east.load(name, 4)
            until(lambda: (planes.total(name), "west" in complaints(planes, name)), (7, True))
            assert east_maximum() == 5
            assert 'cluster_reachable{cluster="west"} 0\n' in controller.get("/metrics").text
            controller.stop()

            controller = controllers.enter_context(planes.controller("--failover-after=1s"))
            until(east_maximum, 10)
            controller.says("may exceed")
            assert planes.total(name) == 7
        until(lambda: (images(planes, name), planes.ranges(name)), (["web:2", "web:2"], [(1, 5), (1, 5)]))
    assert planes.overwrites(name) == []


def test_rival_manager_and_name_clash_are_named_in_conditions(planes, name):
    other = {"spec": {"scaleTargetRef": {"name": "other"}}}
    planes.west.create(namespace(name))
    planes.west.patch(planes.west.create(hpa(name, federated=False)), other)
    federate(planes, name)
    with planes.controller():
        until(lambda: "west: its HPA" in complaints(planes, name))
        planes.west.delete(hpa(name))
        until(lambda: planes.ranges(name), [(1, 5), (1, 5)])

        applying = ("apply", "--server-side", "--force-conflicts", "--field-manager=argocd-controller", "-f", "-")
        planes.east.kubectl(*applying, stdin=json.dumps(hpa(name, 1, 30, federated=False)))
        until(lambda: "east: argocd-controller" in complaints(planes, name))
        until(lambda: planes.ranges(name), [(1, 5), (1, 5)])


def test_dry_run_prints_the_writes_and_makes_none(planes, name):
    def made():
        return [len(plane.writes()) for plane in (planes.hub, *planes.members)]

    def summary(writes):
        ours = (each for each in writes if name in (each["namespace"], each["name"]))
        return {(each["cluster"], each["verb"], each["kind"]) for each in ours if each["verb"] == "create"}

    federate(planes, name, east=4, west=1)
    before = made()
    planned = [json.loads(line) for line in run(*planes.arguments(), "--dry-run", "-o", "json").stdout.splitlines()]
    text = run(*planes.arguments(), "--dry-run").stdout
    assert made() == before and all(each["dryRun"] for each in planned)
    assert f"east: would create HorizontalPodAutoscaler {name}/web spec.minReplicas=1 spec.maxReplicas=8\n" in text
    with planes.controller() as controller:
        until(lambda: planes.replicas(name).count(None), 0)
    assert summary(planned) == summary(controller.writes) and len(summary(planned)) == 7


def test_karmadas_bindings_are_followed_and_no_workload_is_placed(planes, name):
    hub = planes.hub
    lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "spec": {"holderIdentity": "karmada"}}
    lease["metadata"] = {"namespace": "karmada-system", "name": "karmada-controller-manager"}
    for obj in (namespace("karmada-system"), lease, binding(name, east=4, west=1)):
        hub.create(obj)
    try:
        run(*planes.arguments(hub=hub.kubeconfig), "--install-crds", "--duration=0", "--listen=0")
        federate(planes, name, east=4, west=1)
        planes.east.create(namespace(name))
        planes.east.create(deployment(name, 4))
        with planes.controller() as controller:
            controller.says("Karmada runs this hub")
            controller.says("waiting for Karmada")
            labels = {RETAIN: "true", RETAINED: "true"}
            planes.east.patch(deployment(name), {"metadata": {"labels": labels}, "spec": {"replicas": 2}})
            until(lambda: planes.ranges(name), [(1, 8), (1, 2)])
            hub.patch(binding(name), {"spec": binding(name, east=1, west=1)["spec"]})
            until(lambda: planes.ranges(name), [(1, 5), (1, 5)])
        assert (planes.replicas(name), hub.read(deployment(name), "metadata.generation")) == ([2, None], 1)
        assert hub.get(binding(name))["spec"] == binding(name, east=1, west=1)["spec"]
    finally:
        hub.delete(lease)


def test_mixed_up_clusters_are_refused_before_any_write(planes, name):
    hub, east, west = planes.hub, planes.east, planes.west
    before = [len(plane.writes()) for plane in (hub, east, west)]

    def refusal(hub, *members):
        named = [f"--member=m{number}={each}" for number, each in enumerate(members)]
        return run("federate", "--kubeconfig", hub, *named, "--install-crds", "--listen=0", status=2).stderr

    def by_another_address(plane):
        return plane.kubeconfig_at("alias", plane.url.replace("127.0.0.1", "localhost"))

    assert "member m1 is the same cluster as the hub" in refusal(hub.limited, east.limited, by_another_address(hub))
    assert "is the same cluster as member m" in refusal(hub.limited, east.limited, by_another_address(east))
    assert "would run or scale the templates" in refusal(east.kubeconfig, west.limited)
    assert [len(plane.writes()) for plane in (hub, east, west)] == before
    assert east.api.get(LEASE).status_code == east.api.get("/apis/work.karmada.io").status_code == 404
