from contextlib import suppress
from queue import Empty, SimpleQueue
from uuid import uuid4

import pytest

from seatrial.base.errors import InputError
from seatrial.client.discovery import BUILT_IN
from seatrial.client.kubeconfig import load_connection
from seatrial.kube.objects import edited, key_of
from seatrial.multicluster.federate import link as link_module
from seatrial.multicluster.federate.link import ApiLink
from seatrial.multicluster.federate.remote import Remote
from seatrial.multicluster.hub.ports import FIELD_MANAGER
from seatrial.multicluster.hub.replica_estimator import ReplicaEstimator
from seatrial.sim.clock import VirtualClock
from seatrial.sim.ports import ConflictError, UnavailableError
from tests.support.federation_planes import deployment, namespace, until

pytestmark = pytest.mark.real
KIND = "Deployment"


class Harness:
    def __init__(self, plane, name, kinds=(KIND,), identities=None):
        self.template, self.key = deployment(name), f"{name}/web"
        self.allowed, self.written, self.told, self.problem = 60, [], [], None
        self._inbox = SimpleQueue()
        self.remote = Remote("east", load_connection(str(plane.kubeconfig)), identities or {}, read_only=False)
        self.link = ApiLink(self.remote, [BUILT_IN[kind] for kind in kinds], self._inbox.put, self)
        self.link.watch(KIND, lambda key, old, new: key == self.key and self.told.append(new))

    def seconds_allowed(self):
        return self.allowed

    def wrote(self, remote, write, error):
        self.written.append((write.verb, write.subresource, type(error) if error else None))

    def reached(self, remote, problem):
        self.problem = problem

    def listen_until(self, read, expected=True):
        def heard():
            with suppress(Empty):
                while True:
                    self.link.receive(self._inbox.get_nowait()[1])
            return read()

        until(heard, expected)

    def replicas_told(self):
        return [obj and obj["spec"]["replicas"] for obj in self.told]


@pytest.fixture
def here(bare, monkeypatch):
    monkeypatch.setattr(link_module, "WAIT_SECONDS", 60)
    name = uuid4().hex
    bare.create(namespace(name))
    harness = Harness(bare, name)
    with harness.remote.client:
        assert not harness.link.reachable
        harness.listen_until(lambda: harness.link.reachable)
        yield harness


def test_each_change_goes_to_its_own_subresource_under_our_name(here, bare):
    made = here.link.create(here.template)
    scaled = here.link.update(made, edited(made, "spec", replicas=5))
    final = here.link.update(scaled, edited(edited(scaled, "spec", paused=True), "status", replicas=5))
    assert here.link.update(final, dict(final)) is final is here.link.get(KIND, here.key)
    assert final == bare.get(made) and (final["spec"]["replicas"], final["status"]) == (5, {"replicas": 5})
    managers = {(each["manager"], each.get("subresource")) for each in final["metadata"]["managedFields"]}
    assert managers == {(FIELD_MANAGER, part) for part in (None, "scale", "status")}


@pytest.mark.parametrize("change", [{"replicas": 3}, {"paused": True}, None])
def test_stale_writes_conflict_and_refresh(here, bare, change):
    made = here.link.create(here.template)
    bare.patch(made, {"spec": {"replicas": 9}})
    with pytest.raises(ConflictError):
        here.link.update(made, edited(made, "spec", **change)) if change else here.link.delete(KIND, here.key)
    assert here.link.get(KIND, here.key) == bare.get(made) and here.replicas_told() == [2, 9]


def test_an_object_that_came_or_went_unseen_is_a_conflict(here, bare):
    theirs = bare.create(here.template)
    with pytest.raises(ConflictError):
        here.link.create(here.template)
    bare.delete(theirs)
    with pytest.raises(ConflictError):
        here.link.update(here.link.get(KIND, here.key), edited(theirs, "spec", replicas=4))
    assert here.replicas_told() == [2, None]


def test_a_late_watch_never_takes_the_cache_back(here, bare):
    made = here.link.create(here.template)
    here.link.update(made, edited(made, "spec", replicas=3))
    here.link.delete(KIND, here.key)
    again = here.link.create(edited(here.template, "spec", replicas=4))
    bare.patch(again, {"spec": {"replicas": 5}})
    here.listen_until(here.replicas_told, [2, 3, None, 4, 5])


def test_a_finalizer_holds_an_object_until_it_is_removed(here, bare):
    made = here.link.create(edited(here.template, "metadata", finalizers=["seatrial.io/test"]))
    here.link.delete(KIND, here.key)
    held = here.link.get(KIND, here.key)
    assert "deletionTimestamp" in held["metadata"]
    here.link.update(held, edited(held, "metadata", finalizers=None))
    assert here.link.get(KIND, here.key) is None and bare.find(made) is None


def test_a_refusal_is_bad_input_and_the_cluster_stays_reachable(here):
    with pytest.raises(InputError, match="greater than or equal to 0"):
        here.link.create(edited(here.template, "spec", replicas=-1))
    with pytest.raises(InputError, match='namespaces "absent" not found'):
        here.link.create(deployment("absent"))
    assert key_of(here.link.create(here.template)) == here.key


def test_without_the_lease_nothing_is_sent(here, bare):
    here.allowed = 0
    with pytest.raises(UnavailableError):
        here.link.create(here.template)
    assert bare.find(here.template) is None


def test_a_write_that_hangs_is_left_behind_and_its_result_is_read_later(here, bare, monkeypatch):
    made = here.link.create(here.template)
    monkeypatch.setattr(link_module, "WAIT_SECONDS", 0.1)
    with bare.frozen():
        for replicas in (7, 8):
            with pytest.raises(UnavailableError):
                here.link.update(made, edited(made, "spec", replicas=replicas))
        assert not here.link.reachable and here.link.get(KIND, here.key) is made
    here.listen_until(lambda: here.link.reachable)
    assert here.written[1:] == [("patch", "scale", None)]
    assert here.replicas_told() == [2, 7]


def test_trimmed_pods_and_nodes_still_tell_the_room(bare):
    name = uuid4().hex
    template = deployment(name)
    template["spec"]["template"]["spec"]["nodeSelector"] = {"pool": name}
    offered = {"allocatable": {"cpu": "1", "pods": "110"}, "images": [{"names": ["big"]}]}
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {"pool": name}}, "status": offered}
    spec = {**template["spec"]["template"]["spec"], "nodeName": name}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": name, "name": "one"}, "spec": spec}
    for obj in (namespace(name), node, pod):
        bare.create(obj)
    here = Harness(bare, name, ("Node", "Pod"))
    with here.remote.client:
        here.listen_until(lambda: here.link.reachable)
        estimator = ReplicaEstimator(here.link, VirtualClock(0))
        assert estimator.available_replicas(template) == 9 and "images" not in here.link.get("Node", name)["status"]
        bare.patch(pod, {"status": {"phase": "Succeeded"}}, "status")
        here.listen_until(lambda: estimator.available_replicas(template), 10)


def test_a_member_that_turns_out_to_be_another_is_never_reached(here, bare):
    identities = {bare.get(namespace("kube-system"))["metadata"]["uid"]: here.remote}
    twin = Harness(bare, "twin", identities=identities)
    with twin.remote.client:
        twin.listen_until(lambda: "is the same cluster as member east" in str(twin.problem))
        with pytest.raises(UnavailableError):
            twin.link.create(here.template)
