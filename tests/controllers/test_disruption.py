import pickle
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.controllers.disruption import DisruptionBudgets
from seatrial.kube.objects import edited
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore

KIND = "PodDisruptionBudget"
COUNTS = ("disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods")
TEMPLATE = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "image": "web"}]}}


def running(ready):
    return {"phase": "Running", "conditions": [{"type": "Ready", "status": str(ready)}]}


def owned_by(owner):
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"]}
    return {"ownerReferences": [{**reference, "controller": True, "uid": owner["metadata"].get("uid", "1")}]}


def pod(name, *, ready=True, app="web", namespace="shop", owner=None):
    meta = {"name": name, "namespace": namespace, "labels": {"app": app}, **(owned_by(owner) if owner else {})}
    spec = {**TEMPLATE["spec"], "nodeName": "node"}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": meta, "spec": spec, "status": running(ready)}


def workload(kind, name, replicas, *, owner=None, namespace="shop"):
    meta = {"name": name, "namespace": namespace, **(owned_by(owner) if owner else {})}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": TEMPLATE}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": meta, "spec": spec}


def budget(status=None, *, name="web", namespace="shop", **spec):
    return {
        "apiVersion": "policy/v1",
        "kind": KIND,
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"selector": {"matchLabels": {"app": "web"}}, **spec},
        **({"status": dict(zip(COUNTS, status, strict=True))} if status else {}),
    }


class World:
    def __init__(self, *objects):
        clock = VirtualClock(0)
        self.cluster = MemoryStore(clock)
        self.actor = DisruptionBudgets(self.cluster, clock)
        self.add(*objects)

    def add(self, *objects):
        for obj in objects:
            self.cluster.create(obj)
        return self.counts()

    def edit(self, kind, name, section, **fields):
        old = self.cluster.get(kind, f"shop/{name}")
        self.cluster.update(old, edited(old, section, **fields))
        return self.counts()

    def record(self, *status):
        return self.edit(KIND, "web", "status", **dict(zip(COUNTS, status, strict=True)))

    def delete(self, name, grace_seconds=0):
        self.cluster.delete("Pod", f"shop/{name}", grace_seconds)
        return self.counts()

    def counts(self, name="web"):
        """Allowed, healthy, desired and expected, once settled."""
        while self.actor.settle():
            pass
        found = self.cluster.get(KIND, f"shop/{name}")
        return found and tuple(found["status"][count] for count in COUNTS)


def test_a_budget_follows_pods_as_they_come_become_ready_terminate_and_go():
    world = World(budget(minAvailable=1), pod("a"))
    assert world.counts() == (0, 1, 1, 1)
    assert world.add(pod("b", ready=False)) == (0, 1, 1, 2)
    assert world.edit("Pod", "b", "status", **running(True)) == (1, 2, 1, 2)
    assert world.delete("a", 30) == (0, 1, 1, 2)
    assert world.delete("a") == (0, 1, 1, 1)
    assert world.edit("Pod", "b", "metadata", labels={"app": "other"}) == (0, 0, 1, 0)


def test_other_pods_make_no_work():
    world = World(budget(minAvailable=1), pod("a"))
    world.cluster.create(pod("b", namespace="other"))
    world.cluster.create(pod("c", app="db"))
    assert not world.actor.settle()


def test_an_empty_selector_covers_the_namespace_and_an_absent_one_nothing():
    absent = edited(budget(name="absent", minAvailable=1), "spec", selector=None)
    world = World(budget(minAvailable=1, selector={}), absent, pod("a"), pod("b", app="db"), pod("c", namespace="x"))
    assert (world.counts(), world.counts("absent")) == ((1, 2, 1, 2), (0, 0, 1, 0))


def test_pods_whose_owner_is_absent_count_for_themselves_until_it_comes():
    owner = workload("StatefulSet", "web", 5)
    world = World(budget(maxUnavailable="30%"), *(pod(name, owner=owner) for name in "abcd"))
    assert world.counts() == (2, 4, 2, 4)
    assert world.add(owner) == (1, 4, 3, 5)
    assert world.edit("StatefulSet", "web", "spec", replicas=8) == (0, 4, 5, 8)


@pytest.mark.parametrize("kind", [None, "Job", "DaemonSet"])
@pytest.mark.parametrize(
    ("spec", "allowed"), [({"maxUnavailable": 1}, 0), ({"minAvailable": "50%"}, 0), ({"minAvailable": 2}, 1)]
)
def test_pods_with_no_replicas_to_count_from_need_a_plain_minimum(kind, spec, allowed):
    owner = kind and workload(kind, "web", 3)
    world = World(budget(minAvailable=0), budget(name="tried", **spec))
    world.add(*(pod(name, owner=owner) for name in "abc"))
    assert world.cluster.get(KIND, "shop/tried")["status"]["disruptionsAllowed"] == allowed


def test_a_stored_status_stands_until_the_pods_change_even_if_they_contradict_it():
    world = World(budget((1, 1, 1, 1), maxUnavailable=1), pod("a"), pod("b"), pod("c"), pod("d", ready=False))
    assert world.counts() == (1, 1, 1, 1)
    assert world.edit(KIND, "web", "metadata", labels={"team": "a"}) == (1, 1, 1, 1)
    assert world.delete("a", 30) == (0, 0, 1, 1)
    assert world.delete("b") == (0, 0, 1, 1)
    assert world.add(pod("e"), pod("f"), pod("g")) == (2, 2, 1, 1)


def test_a_running_pod_with_no_ready_condition_is_healthy():
    world = World(budget((1, 2, 1, 2), minAvailable=1), *({**pod(n), "status": {"phase": "Running"}} for n in "ab"))
    assert world.edit("Pod", "a", "status", **running(True)) == (1, 2, 1, 2)
    assert world.delete("b") == (0, 1, 1, 2)


def test_a_stored_shortfall_is_made_up_before_anything_is_allowed():
    world = World(budget((0, 1, 3, 4), minAvailable=3), pod("a"))
    assert world.add(pod("b"), pod("c")) == (0, 3, 3, 4)
    assert world.add(pod("d")) == (1, 4, 3, 4)


def test_a_recorded_update_gives_what_is_wanted_but_not_what_is_healthy():
    world = World(pod("a"), pod("b"), pod("c"), budget((0, 0, 0, 0), maxUnavailable=1))
    assert world.counts() == (0, 0, 0, 0)
    assert world.record(7, 9, 2, 9) == (1, 3, 2, 9)
    assert world.delete("a") == (0, 2, 2, 9)


def test_the_zeros_of_a_budget_that_no_controller_saw_give_way_to_its_spec():
    world = World(budget((0, 0, 0, 0), minAvailable=2))
    assert world.add(pod("a"), pod("b"), pod("c")) == (1, 3, 2, 3)


def test_an_edited_spec_takes_over_from_the_stored_status():
    world = World(budget((0, 2, 2, 2), minAvailable=2), pod("a"), pod("b"), pod("c", app="db"))
    assert world.edit(KIND, "web", "spec", minAvailable=0) == (2, 2, 0, 2)
    assert world.edit(KIND, "web", "spec", selector={"matchLabels": {"app": "db"}}) == (1, 1, 0, 1)


def test_a_deleted_budget_is_forgotten_and_its_successor_starts_afresh():
    world = World(budget((5, 5, 0, 5), minAvailable=0), pod("a"))
    world.cluster.delete(KIND, "shop/web")
    assert world.add(pod("b")) is None
    assert world.add(budget(minAvailable=1)) == (1, 2, 1, 2)


def test_a_restored_actor_carries_on():
    world = World(budget(minAvailable=1), pod("a"))
    world.cluster, world.actor = pickle.loads(pickle.dumps((world.cluster, world.actor)))
    assert world.add(pod("b")) == (1, 2, 1, 2)


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from(["web", "db", 0, 30]), st.booleans()), max_size=25))
def test_running_counts_equal_those_of_a_budget_made_afterwards(steps):
    world, owner = World(budget(maxUnavailable="40%")), workload("StatefulSet", "absent", 4)
    for name, change, ready in steps:
        if isinstance(change, int):
            world.delete(name, change)
        elif world.cluster.get("Pod", f"shop/{name}") is None:
            world.add(pod(name, app=change, ready=ready, owner=owner))
        else:
            world.edit("Pod", name, "metadata", labels={"app": change})
            world.edit("Pod", name, "status", **running(ready))
    world.add(budget(name="fresh", maxUnavailable="40%"))
    assert world.counts() == world.counts("fresh")


@pytest.mark.real
def test_statuses_equal_the_real_controllers(plane):
    namespace = "budgets"
    plane.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
    deployment = plane.create(workload("Deployment", "web", 5, namespace=namespace))
    owners = [
        plane.create(workload("ReplicaSet", "old", 2, owner=deployment, namespace=namespace)),
        plane.create(workload("ReplicaSet", "new", 4, owner=deployment, namespace=namespace)),
        plane.create(workload("StatefulSet", "set", 2, namespace=namespace)),
    ]
    pods = [pod(f"p{n}", ready=n > 0, owner=owners[n % 3], namespace=namespace) for n in range(9)]
    odd = {"bare": None, **{kind.lower(): workload(kind, "odd", 1) for kind in ("Job", "DaemonSet")}}
    odd["job"]["apiVersion"] = "batch/v1"
    pods += [pod(f"{app}{n}", app=app, owner=odd[app], namespace=namespace) for app in odd for n in range(3)]
    pods.append(pod("stray", namespace=namespace))
    for each in pods:
        plane.create(each)
        plane.patch(each, {"status": each["status"]}, "status")
    specs = [{field: bound} for field in ("minAvailable", "maxUnavailable") for bound in (0, 2, 20, "34%", "100%")]
    budgets = [budget(name=f"b{n}", namespace=namespace, **spec) for n, spec in enumerate([*specs, {}])]
    budgets += [
        budget(name=f"{app}{n}", namespace=namespace, selector={"matchLabels": {"app": app}}, **spec)
        for app in odd
        for n, spec in enumerate(specs)
    ]
    for each in budgets:
        plane.create(each)
    world = World(deployment, *owners, *pods, *budgets)
    ours = [[each["status"].get(count, 0) for count in COUNTS] for each in world.cluster.all(KIND).values()]

    plane.controllers(["disruption"])
    try:
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and not all(plane.get(b)["status"].get("conditions") for b in budgets):
            time.sleep(0.2)
        assert ours == [[plane.get(each)["status"][count] for count in COUNTS] for each in budgets]
    finally:
        plane.stop("kube-controller-manager")
        for each in (*budgets, *pods, *owners, deployment):
            plane.delete(each)
