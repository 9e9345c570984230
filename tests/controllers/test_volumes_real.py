import time

import pytest

from seatrial.base.warnings import Warnings
from seatrial.controllers.volumes.binder import VolumeBinder
from seatrial.kube.objects import annotations_of
from seatrial.kube.volumes import CLAIM, SELECTED_NODE, VOLUME
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore
from tests.conformance.cases.volumes import claim, local_volume, storage_class
from tests.support.plane import Plane, body_of, object_url
from tests.support.storage import LOCAL, ZONAL, Run, ephemeral, node, pod, with_spec

PATIENCE_SECONDS = 60


@pytest.fixture(scope="module")
def own_plane():
    """Not the shared one, since a scheduler and a controller act on all that it holds."""
    with Plane() as running:
        yield running


def once(plane, obj, condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition(current := plane.get(obj)):
        assert time.monotonic() < deadline, current
        time.sleep(0.1)
    return current


def binders_writes(objects):
    clock = VirtualClock(0)
    cluster, writes = MemoryStore(clock), {}
    binder = VolumeBinder(cluster, clock, Warnings())
    for obj in objects:
        cluster.create(obj, stored=True)
    for kind in (VOLUME, CLAIM):
        cluster.watch(kind, lambda key, _, new: writes.update({key: new}))
    binder.settle()
    return list(writes.values())


def send(plane, obj):
    if "resourceVersion" in obj["metadata"]:
        stored = body_of(plane.api.put(object_url(obj), json=obj))
    else:
        stored = plane.create(obj)
    return plane.patch(stored, {"status": obj["status"]}, "status")


def test_the_real_scheduler_accepts_the_binders_writes_and_binds_the_pod(own_plane):
    plane = own_plane
    by_path = storage_class("path", "rancher.io/local-path")
    fixed = [plane.create(each) for each in (node("a", "east"), LOCAL, ZONAL, by_path)]
    disk = send(plane, local_volume("disk", "local", "5Gi", "a"))
    claims = [plane.create(claim(name, name)) for name in ("local", "zonal", "path")]
    user = plane.create(pod("p", "local", "zonal", "path", ephemeral("zonal")))
    claims += [send(plane, each) for each in binders_writes([*fixed, user])]
    plane.scheduler()
    begun = [once(plane, each, lambda now: SELECTED_NODE in annotations_of(now)) for each in claims[1:]]
    for write in binders_writes([*fixed, plane.get(disk), claims[0], *begun, user]):
        send(plane, write)
    assert once(plane, user, lambda now: "nodeName" in now["spec"])["spec"]["nodeName"] == "a"


def test_immediate_claims_get_the_volumes_that_the_real_controller_gives_them(own_plane):
    shared = ["ReadWriteOnce", "ReadWriteMany"]
    offers = [
        ("small", "2Gi", {}),
        ("large", "50Gi", {}),
        ("medium", "10Gi", {}),
        ("shared", "6Gi", {"accessModes": shared}),
        ("block", "5Gi", {"volumeMode": "Block"}),
        ("reserved", "90Gi", {"claimRef": {"namespace": "default", "name": "c3"}}),
    ]
    volumes = [with_spec(local_volume(name, "static", size, "a"), **spec) for name, size, spec in offers]
    wishes = [{}, {}, {"volumeMode": "Block"}, {}, {}]
    claims = [with_spec(claim(f"c{index}", "static"), **spec) for index, spec in enumerate(wishes)]
    own_plane.controllers(["persistentvolume-binder-controller"])
    for volume in volumes:
        once(own_plane, own_plane.create(volume), lambda now: now["status"]["phase"] == "Available")
    real = [once(own_plane, own_plane.create(each), lambda now: now["status"]["phase"] == "Bound") for each in claims]
    assert Run(*volumes, *claims).bound == {each["metadata"]["name"]: each["spec"]["volumeName"] for each in real}
