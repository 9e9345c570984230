"""`seatrial federate` on a hub that Karmada runs. East is a member in push mode, and west in pull mode."""

from typing import NamedTuple

import pytest

from seatrial.kube.objects import condition_of, edited, labels_of
from seatrial.multicluster.hub.karmada import OBSERVED_GROUP, RECORD, RETAIN
from seatrial.multicluster.hub.ports import FIELD_MANAGER
from tests.support.federation_planes import (
    AuditedPlane,
    Federation,
    Running,
    binding,
    deployment,
    hpa,
    namespace,
    policy,
    run,
    until,
)
from tests.support.fleets import node
from tests.support.history import History
from tests.support.karmada import CHECKOUT, KarmadaHub, cluster, needs_karmada
from tests.support.paths import ROOT
from tests.support.plane import MERGE_PATCH, body_of, object_url

pytestmark = [pytest.mark.real, pytest.mark.long, needs_karmada]

OPTIONAL = ("deploymentReplicasSyncer", "hpaScaleTargetMarker")
KARMADA, MEMBERS_OWN = "karmada-controller-manager", "kube-controller-manager"
DEPLOYMENTS, HPAS = "/apis/apps/v1/deployments", "/apis/autoscaling/v2/horizontalpodautoscalers"
RESTRICTED = ROOT / "tests" / "multicluster" / "hub" / "cases" / "restricted.yaml"


class Watched(NamedTuple):
    workloads: list[History]
    shares: list[History]
    templates: History
    hpas: History
    bindings: History


@pytest.fixture(scope="module")
def planes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("karmada")
    with Federation(folder, KarmadaHub(folder / "hub")) as running:
        hub = running.hub
        hub.controllers(["namespace", "garbagecollector"], ["--use-service-account-credentials"])
        for member in running.members:
            member.create(node(cpu=16))
        hub.start_controllers("*")
        hub.push_to("east", running.east)
        hub.pull_from("west", running.west)
        until(lambda: [is_ready(hub.find(cluster(name))) for name in ("east", "west")], [True, True])
        yield running


@pytest.fixture(scope="module")
def watched(planes):
    of_members = ([History(member, path) for member in planes.members] for path in (DEPLOYMENTS, HPAS))
    of_hub = (
        History(planes.hub, path) for path in (DEPLOYMENTS, HPAS, "/apis/work.karmada.io/v1alpha2/resourcebindings")
    )
    return Watched(*of_members, *of_hub)


def is_ready(member):
    return bool(member and member.get("status", {}).get("resourceSummary") and not member["spec"].get("taints"))


def divided(name, scheduling):
    plain = policy(name, east=1, west=1)
    return edited(plain, "spec", placement={**plain["spec"]["placement"], "replicaScheduling": scheduling})


def place(planes, its_policy, replicas):
    name = its_policy["metadata"]["namespace"]
    for obj in (namespace(name), its_policy, deployment(name, replicas)):
        planes.hub.create(obj)


def distributed(planes, name):
    return (condition_of(planes.hub.get(hpa(name)), "Distributed") or {}).get("reason")


def scale(planes, names, east, west):
    """Returns once Karmada has seen it."""
    for name in names:
        planes.east.load(name, east)
        planes.west.load(name, west)
    for name in names:
        until(lambda name=name: planes.replicas(name), [east, west])
        until(lambda name=name: replicas_seen(planes.hub, name), east + west)


def replicas_seen(hub, name):
    """After a restart Karmada may leave a Work marked as failed, and its member uncounted, until the Work changes."""
    applied = condition_of(hub.get(binding(name)), "FullyApplied")
    if applied and applied["status"] == "False":
        hub.patch(deployment(name), {"metadata": {"annotations": {"failed-at": applied["lastTransitionTime"]}}})
    return hub.read(deployment(name), "status.replicas")


def roll_out(planes, names, image):
    """It also shows that Karmada has sent all that came before."""
    for name in names:
        planes.hub.patch(deployment(name), {"spec": {"template": deployment(name, image=image)["spec"]["template"]}})
    for name in names:
        for member in planes.members:
            until(lambda name=name, member=member: running_image(member.get(deployment(name))), image)


def running_image(workload):
    status = workload["status"]
    is_done = status.get("observedGeneration") == workload["metadata"]["generation"]
    is_done &= status.get("updatedReplicas") == status.get("replicas") == workload["spec"]["replicas"]
    return is_done and workload["spec"]["template"]["spec"]["containers"][0]["image"]


def label_on_hub(planes, name, value, manager):
    patch, url = {"metadata": {"labels": {RETAIN: value}}}, object_url(deployment(name))
    body_of(planes.hub.api.patch(url, json=patch, params={"fieldManager": manager}, headers=MERGE_PATCH))


def assert_unharmed(watched, name):
    for history in watched.workloads:
        assert all(each and each["spec"]["replicas"] for each in history.versions(name))
        assert set(history.writers(name)["spec.replicas"]) == {MEMBERS_OWN}
    for history in (*watched.workloads, *watched.shares, watched.templates, watched.hpas, watched.bindings):
        for field, managers in history.writers(name).items():
            if FIELD_MANAGER in managers:
                assert set(managers[managers.index(FIELD_MANAGER) :]) == {FIELD_MANAGER}, field


@pytest.mark.parametrize("optional", [(), OPTIONAL], ids=["syncer-off", "syncer-on"])
def test_no_member_is_harmed_through_a_trough_a_peak_a_rollout_restarts_and_the_end(planes, watched, optional):
    hub = planes.hub
    hub.start_controllers("*", *optional)
    names = uneven, lazy, dynamic, duplicated, labelled = [
        f"{each}-{len(optional)}" for each in ("uneven", "lazy", "dynamic", "duplicated", "labelled")
    ]
    place(planes, policy(uneven, east=4, west=1), 5)
    place(planes, edited(policy(lazy, east=4, west=1), "spec", activationPreference="Lazy"), 5)
    place(planes, divided(dynamic, {"weightPreference": {"dynamicWeight": "AvailableReplicas"}}), 4)
    place(planes, divided(duplicated, {"replicaSchedulingType": "Duplicated"}), 2)
    place(planes, policy(labelled, east=1, west=1), 4)
    until(lambda: [planes.replicas(name) for name in names], [[4, 1], [4, 1], [2, 2], [2, 2], [2, 2]])
    label_on_hub(planes, labelled, "true", "kubectl")
    for name in names:
        hub.create(hpa(name, 1, 10))
    assert "create OverridePolicy" in run(*planes.arguments(), "--dry-run").stdout

    with planes.controller("--lease-duration=10s") as first:
        first.says("Karmada runs this hub")
        until(lambda: [planes.ranges(name) for name in (uneven, lazy)], [[(1, 8), (1, 2)]] * 2)
        scale(planes, names, 1, 1)
        scale(planes, names, 5, 2)
        roll_out(planes, names, "web:2")
        first.kill()
    scale(planes, names, 1, 1)
    with planes.controller():
        hub.start_controllers("*", *optional)
        scale(planes, names, 5, 2)
        until(lambda: [hub.read(hpa(name), "status.currentReplicas") for name in names], [7] * len(names))
        for name in names:
            assert all(RECORD in each["metadata"]["annotations"] for each in since_shared(watched, name))
            hub.delete(hpa(name))
        until(lambda: [hub.find(hpa(name)) for name in names], [None] * len(names))
        # The marker takes the label from a workload whose HPA has gone.
        until(lambda: RETAIN in labels_of(hub.get(deployment(labelled))), not optional)
        roll_out(planes, names, "web:3")

    for name in names:
        assert (planes.replicas(name), planes.ranges(name)) == ([5, 2], [None, None])
        assert_unharmed(watched, name)
        totals = watched.templates.writers(name)["spec.replicas"]
        assert set(totals) == ({KARMADA} if optional and name == labelled else set())
        assert FIELD_MANAGER in watched.bindings.writers(name)[f"metadata.annotations.{RECORD}"]
    assert [each["requestURI"] for each in hub.requests() if each["responseStatus"]["code"] == 403] == []

    hub.patch(deployment(uneven), {"spec": {"replicas": 10}})
    hub.kubectl("delete", "overridepolicy", "web-deployment-retain-replicas", "-n", uneven)
    until(lambda: planes.replicas(uneven), [8, 2])
    for name in names:
        hub.delete(deployment(name))
    until(lambda: hub.kubectl("get", "overridepolicies", "-n", lazy), "")


def since_shared(watched, name):
    versions = watched.bindings.versions(name)
    return versions[[RECORD in each["metadata"].get("annotations", {}) for each in versions].index(True) :]


def test_a_label_on_the_hub_is_removed_if_it_is_ours_and_else_stops_the_sharing(planes, watched):
    hub, managers = planes.hub, {"ours": FIELD_MANAGER, "theirs": "kubectl"}
    hub.start_controllers("*", *OPTIONAL)
    for name, manager in managers.items():
        place(planes, policy(name, east=4, west=1), 5)
        until(lambda name=name: hub.read(deployment(name), "status.replicas"), 5)
        label_on_hub(planes, name, "true", manager)
        hub.create(hpa(name))
    with planes.controller():
        until(lambda: [distributed(planes, name) for name in managers], ["RangeSplit", "MemberCouldBeDropped"])
        assert planes.ranges("theirs") == [None, None]
        label_on_hub(planes, "theirs", None, "kubectl")
        scale(planes, managers, 1, 1)
        scale(planes, managers, 2, 2)
        roll_out(planes, managers, "web:2")
    for name in managers:
        assert_unharmed(watched, name)
        assert hub.read(binding(name), "spec.replicas") == 5


def test_without_federate_the_label_on_the_hub_lets_the_syncer_drop_a_member(planes, watched):
    """This is what the other tests would see, if it happened."""
    planes.hub.start_controllers("*", *OPTIONAL)
    place(planes, policy("dropped", east=4, west=1), 5)
    until(lambda: planes.replicas("dropped"), [4, 1])
    label_on_hub(planes, "dropped", "true", "kubectl")
    until(lambda: RETAIN in labels_of(planes.east.get(deployment("dropped"))))
    planes.east.patch(deployment("dropped"), {"spec": {"replicas": 1}})
    until(lambda: watched.workloads[1].versions("dropped")[-1], None)


def test_an_hpa_that_karmada_propagates_is_taken_over_as_the_condition_says(planes, watched):
    hub, name = planes.hub, "propagated"
    hub.start_controllers("*", *OPTIONAL)
    plain = policy(name, east=4, west=1)
    selectors = [{"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler"}]
    both = edited(plain, "spec", resourceSelectors=[*plain["spec"]["resourceSelectors"], *selectors])
    place(planes, both, 5)
    hub.create(hpa(name, 1, 10))
    until(lambda: planes.ranges(name), [(1, 10)] * 2)
    with planes.controller() as controller:
        controller.says("Karmada propagates HPA")
        assert planes.ranges(name) == [(1, 10)] * 2
        of_hpa = edited(binding(name), "metadata", name="web-horizontalpodautoscaler")
        hub.patch(plain, {"spec": {"preserveResourcesOnDeletion": True}})
        until(lambda: hub.read(of_hpa, "spec.preserveResourcesOnDeletion"))
        hub.patch(plain, {"spec": {"resourceSelectors": plain["spec"]["resourceSelectors"]}})
        until(lambda: [each for each in labels_of(hub.get(hpa(name))) if each.endswith("permanent-id")], [])
        hub.delete(of_hpa)
        until(lambda: distributed(planes, name), "MemberCouldBeDropped")
        label_on_hub(planes, name, None, "kubectl")
        until(lambda: planes.ranges(name), [(1, 8), (1, 2)])
        scale(planes, [name], 1, 1)
        scale(planes, [name], 2, 2)
        roll_out(planes, [name], "web:2")
    assert_unharmed(watched, name)
    assert all(all(history.versions(name)) for history in watched.shares)


def assert_restricted(planes, hub, name):
    """`eu-only` goes to east alone, and `held` nowhere."""
    hub.kubectl("apply", "-f-", stdin=RESTRICTED.read_text().replace(": r}", f": {name}}}"))
    held = edited(binding(name), "metadata", name="held-deployment")
    until(lambda: (condition_of(hub.find(held) or {}, "FullyApplied") or {}).get("status"), "False")
    listing = ("get", "deployments", "-n", name, "-o", "jsonpath={.items[*].metadata.name}")
    until(lambda: [member.kubectl(*listing) for member in planes.members], ["eu-only", ""])


def test_the_restricted_case_as_karmada_places_it(planes):
    assert_restricted(planes, planes.hub, "restricted-by-karmada")


def test_a_hub_with_karmadas_definitions_alone_keeps_all_that_we_write(planes, tmp_path):
    name = "defined"
    with AuditedPlane(tmp_path, "hub") as hub:
        hub.kubectl("create", "--recursive", "-f", f"{CHECKOUT}/charts/karmada/_crds/bases")
        hub.kubectl("wait", "--for=condition=Established", "--all", "crds", "--timeout=120s")
        groups = [{"affinityName": "gone", "clusterNames": ["north"]}, {"affinityName": "rest"}]
        plain = policy(name, east=4, west=1)
        placement = {"clusterAffinities": groups, "replicaScheduling": plain["spec"]["placement"]["replicaScheduling"]}
        for obj in (namespace(name), edited(plain, "spec", placement=placement), deployment(name, 5), hpa(name)):
            hub.create(obj)
        with Running(tmp_path, *planes.arguments(hub=hub.limited)) as controller:
            until(lambda: (planes.replicas(name), planes.ranges(name)), ([4, 1], [(1, 8), (1, 2)]))
            until(lambda: hub.read(binding(name), f"status.{OBSERVED_GROUP}"), "rest")
            assert_restricted(planes, hub, "restricted-by-us")
            hub.create({**plain, "kind": "OverridePolicy", "spec": {}})
            controller.says("places nothing that OverridePolicy defined/web selects")
            until(lambda: condition_of(hub.get(binding(name)), "Scheduled")["reason"], "UnsupportedPolicy")
        assert planes.replicas(name) == [4, 1]
