"""Replays on a control plane of seatrial's own."""

import csv
import json
import subprocess
import time
from pathlib import Path

import pytest

import seatrial
from seatrial import InputError, RealBackend, Simulation
from seatrial.kube.objects import edited
from tests.conformance.cases.volumes import claim
from tests.support import storage
from tests.support.commands import run
from tests.support.dumps import dumped, served_node
from tests.support.programs import program
from tests.support.scenes import HOST, REQUIRED, add, bound, delete, node, pod, stored, terminating, timed, update
from tests.support.workloads import job, workload

pytestmark = pytest.mark.real
HOUR = 3600


def thing(api_version, kind, name, namespace=None, **fields):
    meta = {"name": name, **({"namespace": namespace} if namespace else {})}
    return stored({"apiVersion": api_version, "kind": kind, "metadata": meta, **fields})


def only_on(name, node_name, cpu=1, **spec):
    return pod(name, cpu, nodeSelector={HOST: node_name}, **spec)


def stored_things():
    """Objects as a cluster holds them, each of which a server would change or refuse if it were sent as it is."""
    labels = {"app": "db"}
    term = {
        "topologyKey": HOST,
        "matchLabelKeys": ["app"],
        "labelSelector": {"matchExpressions": [{"key": "app", "operator": "In", "values": ["db"]}]},
    }
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    spec = {"priority": 77, "priorityClassName": "since-changed", "overhead": {"cpu": "10m"}, "volumes": volumes}
    database = pod("db", labels=labels, affinity={"podAntiAffinity": {REQUIRED: [term]}}, **spec)
    template = {"metadata": {"labels": labels}, "spec": pod("any")["spec"]}
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    reference = {"namespace": "default", "name": "data", "uid": "uid-data"}
    disk = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}}
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    definition = {
        "group": "example.test",
        "scope": "Namespaced",
        "names": {"kind": "Gang", "plural": "gangs"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    service = {"clusterIP": "172.20.0.9", "clusterIPs": ["172.20.0.9"], "ports": [{"port": 80}], "selector": labels}
    owner = thing("apps/v1", "ReplicaSet", "owner", "default", spec={"selector": {"matchLabels": labels}})
    return [
        thing("scheduling.k8s.io/v1", "PriorityClass", "since-changed", value=5),
        stored(edited(owner, "spec", template=template), uid="owner"),
        thing("v1", "PersistentVolume", "disk", spec={**disk, "claimRef": reference}, status={"phase": "Bound"}),
        thing(
            "v1",
            "PersistentVolumeClaim",
            "data",
            "default",
            spec={**size, "volumeName": "disk"},
            status={"phase": "Bound"},
        ),
        thing("v1", "Service", "db", "default", spec=service),
        thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", "gangs.example.test", spec=definition),
        thing("example.test/v1", "Gang", "crew", "default", spec={"size": 3}, status={"ready": 2}),
        thing("unknown.test/v1", "Mystery", "box", "default"),
        stored(bound(database, "store"), owner="ReplicaSet"),
        stored(bound(pod("done", 8), "store", "Succeeded", podIP="***HIDDEN***")),
        stored(terminating(bound(pod("leaving"), "store"), 24 * HOUR)),
    ]


def events():
    """Each pod has one node that it can take, so that every scheduler must agree."""
    nodes = [node(name, cpu=2) for name in ("order", "preempt", "gates", "resize", "doomed")]
    gated = stored(only_on("gated", "gates", schedulingGates=[{"name": "example.test/wait"}]))
    big, small = (stored(bound(pod("shrinks", cpu), "resize")) for cpu in (2, 1))
    things = stored_things()
    database = next(each for each in things if each["kind"] == "Pod")
    return [
        *add(0, node("store", cpu=8), *nodes, *things, gated, big, pod("rider", on="doomed")),
        *add(0, stored(only_on("victim", "preempt", 2, priority=1), owner="ReplicaSet")),
        *add(HOUR, only_on("low", "order", 2), only_on("high", "order", 2, priority=9)),
        *add(2 * HOUR, timed(only_on("urgent", "preempt", 2, priority=9), run_for=HOUR)),
        *update(3 * HOUR, edited(gated, "spec", schedulingGates=None)),
        *add(4 * HOUR, only_on("squeezed", "resize"), only_on("early", "late")),
        *update(5 * HOUR, small),
        *update(5 * HOUR, edited(database, "metadata", labels={"app": "renamed"})),
        *add(6 * HOUR, node("late")),
        *delete(7 * HOUR, nodes[-1]),
        *delete(8 * HOUR, only_on("high", "order")),
        *add(9 * HOUR, pod("huge", 64), storage.ZONAL, claim("fresh", "zonal")),
        *add(9 * HOUR, storage.pod("mounts", "fresh", storage.ephemeral("zonal"), only_on="store")),
    ]


@pytest.fixture(scope="module")
def replayed():
    with Simulation(events(), backend=RealBackend()) as simulation:
        yield simulation, simulation.run()


def kubectl(simulation, *words, stdin=None):
    cache = Path(simulation.kubeconfig).with_name("cache")
    command = [program("kubectl"), "--kubeconfig", simulation.kubeconfig, f"--cache-dir={cache}", *words, "-o", "json"]
    return json.loads(subprocess.run(command, input=stdin, capture_output=True, text=True, check=True).stdout)


def test_hours_of_waiting_preemption_and_volumes_end_as_in_memory(replayed):
    _, real = replayed
    memory = Simulation(events()).run()
    rows = {row["name"]: row for row in real.pods}
    waits = {name: rows[name]["scheduled"] / HOUR for name in ("high", "gated", "squeezed", "early", "low", "mounts")}
    assert waits == {"high": 1, "gated": 3, "squeezed": 5, "early": 6, "low": 8, "mounts": 9}
    assert (rows["urgent"]["scheduled"], rows["victim"]["started"]) == (2 * HOUR + 30, 0)
    assert list(real.pods) == list(memory.pods)
    assert list(real.allocation) == list(memory.allocation)
    assert real.summary["pods"] == memory.summary["pods"]
    assert (real.verdict, real.summary["shortfalls"]) == ("short", memory.summary["shortfalls"])
    assert [text for text in real.warnings if "refuse" in text] == []


def test_stored_priorities_owners_and_bound_volumes_survive(replayed):
    simulation, result = replayed
    names = ["pod/db", "rs/owner", "pvc/data", "pv/disk", "gang/crew", "pod/leaving"]
    database, owner, data, disk, gang, leaving = kubectl(simulation, "get", *names)["items"]
    assert (database["spec"]["priority"], database["spec"]["overhead"]) == (77, {"cpu": "10m"})
    assert "tolerations" not in database["spec"]
    assert len(database["spec"]["affinity"]["podAntiAffinity"][REQUIRED][0]["labelSelector"]["matchExpressions"]) == 1
    assert database["metadata"]["ownerReferences"][0]["uid"] == owner["metadata"]["uid"] != "owner"
    assert disk["spec"]["claimRef"]["uid"] == data["metadata"]["uid"]
    assert (data["spec"]["volumeName"], data["status"]["phase"], disk["status"]["phase"]) == ("disk", "Bound", "Bound")
    assert (gang["spec"], gang["status"]) == ({"size": 3}, {"ready": 2})
    assert "deletionTimestamp" in leaving["metadata"]
    assert any("Mystery.unknown.test" in text for text in result.warnings)


def test_the_scheduler_sees_start_times_in_virtual_time(replayed):
    assert kubectl(replayed[0], "get", "pod/low")["status"]["startTime"] == "2026-03-01T18:00:00Z"


def test_explain_tells_of_preemption_and_of_what_the_log_leaves_out(replayed):
    simulation, _ = replayed
    (urgent,) = seatrial.explain(simulation, "urgent")
    assert (urgent["node"], urgent["nominated"], urgent["victims"]) == ("preempt", "preempt", ["default/victim"])
    assert any("no filter's reason" in note for note in urgent["notes"])
    (huge,), (expected,) = (seatrial.explain(each, "huge") for each in (simulation, Simulation(events())))
    assert (huge["message"], huge["filters"]) == (expected["message"], expected["filters"])
    (low,) = seatrial.explain(simulation, "low", at=2 * HOUR)
    assert (low["node"], low["time"]) == (None, HOUR)


def test_checkpoints_are_refused(replayed):
    with pytest.raises(InputError, match="no checkpoints"):
        replayed[0].checkpoint()


def test_a_charts_objects_need_name_no_namespace():
    names = {"kind": "Dashboard", "plural": "dashboards"}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]}
    definition = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
    chart = [
        definition | {"metadata": {"name": "dashboards.example.com"}},
        {"apiVersion": "example.com/v1", "kind": "Dashboard", "metadata": {"name": "web"}},
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "web"}},
    ]
    with Simulation([node("a"), *chart, pod("p")], backend=RealBackend()) as simulation:
        result = simulation.run()
    assert result.verdict == "fits"
    assert [text for text in result.warnings if "Dashboard.example.com web" in text]


def test_a_dumped_stateful_set_can_be_scaled():
    stateful_set, *pods = dumped("StatefulSet", "a")
    dump = [served_node("a"), edited(stateful_set, "status", collisionCount=0), *pods]
    with Simulation([*dump, workload("StatefulSet", replicas=2)], backend=RealBackend()) as simulation:
        result = simulation.run()
    assert (result.verdict, result.summary["pods"]["total"]) == ("fits", 2), result.warnings


def test_warnings_are_those_of_a_real_scheduler():
    old = edited(node("a"), "status", nodeInfo={"kubeletVersion": "v1.30.1"})
    sources = [old, stored(pod("orphan"), owner="ReplicaSet")]
    in_memory = Simulation([*sources, node("b")]).run().warnings
    assert [any(words in text for text in in_memory) for words in ("used here", "inferred")] == [True, True]
    with Simulation(sources, backend=RealBackend()) as simulation:
        said = " ".join(simulation.run().warnings)
    assert [words in said for words in ("used here", "inferred", "cannot spread")] == [False, False, True]


def test_a_real_scheduler_is_not_said_to_ignore_the_resource_claims_of_a_job():
    claims = [{"name": "gpu", "resourceClaimName": "gpu"}]
    with Simulation([node("a"), job(pods={"resourceClaims": claims})], backend=RealBackend()) as simulation:
        result = simulation.run()
    assert result.summary["pods"]["pending"] == 1 and "as if they had no" not in " ".join(result.warnings)


def test_new_pods_are_each_asked_about_alone_and_leave_no_trace():
    tainted = edited(node("tainted"), "spec", taints=[{"key": "only", "effect": "NoSchedule"}])
    victim = stored(pod("victim", 3, on="a", terminationGracePeriodSeconds=0))
    sources = [node("a"), node("b", cpu=2), tainted, victim, pod("waits", 3), timed(pod("later", 2), create_at=60)]
    asked = [pod("small"), pod("urgent", 4, priority=9), pod("victim", 2), pod("same-again", 2), pod("wide", 4)]
    with Simulation(sources, backend=RealBackend()) as simulation:
        real = seatrial.explain_new(simulation, asked, at=0)
        (waits,) = seatrial.explain(simulation, "waits")
        rows = list(simulation.run().pods)
    built_in = seatrial.explain_new(Simulation(sources), asked, at=0)
    for key in ("node", "feasible", "scores", "filters", "message", "nominated", "victims"):
        assert [entry[key] for entry in real] == [entry[key] for entry in built_in]
    assert (real[1]["victims"], real[3]["node"]) == (["default/victim"], "b")
    assert waits["filters"] == seatrial.explain(Simulation(sources), "waits", at=0)[0]["filters"]
    assert rows == list(Simulation(sources).run().pods)


def test_real_backoff_does_not_reorder_pods_that_have_waited_for_hours():
    waiting = [timed(pod(f"job-{hour}", 4), create_at=hour * HOUR, run_for=HOUR) for hour in (1, 2, 3, 4)]
    polite = pod("polite", 4, priority=9, preemptionPolicy="Never")
    sources = [node("a"), timed(pod("first", 4), run_for=9 * HOUR), *waiting]
    sources += [timed(polite, create_at=8 * HOUR, run_for=HOUR)]
    with Simulation(sources, backend=RealBackend()) as simulation:
        simulation.advance(4 * HOUR)
        time.sleep(2)  # The backoff of the others ends, as it would on a slow machine.
        rows = {row["name"]: row["scheduled"] / HOUR for row in simulation.run().pods}
    assert rows == {"first": 0, "polite": 9, "job-1": 10, "job-2": 11, "job-3": 12, "job-4": 13}


def test_pods_that_wait_while_there_is_no_node_are_bound_when_one_joins():
    sources = [
        *add(0, timed(pod("first"), run_for=HOUR)),
        *add(HOUR, timed(pod("second"), run_for=HOUR)),
        *add(2 * HOUR, node("a")),
        *delete(4 * HOUR, node("a")),
        *add(5 * HOUR, pod("third")),
        *add(6 * HOUR, node("b")),
    ]
    with Simulation(sources, backend=RealBackend()) as simulation:
        rows = {row["name"]: (row["node"], row["scheduled"]) for row in simulation.run().pods}
    assert rows == {"first": ("a", 2 * HOUR), "second": ("a", 2 * HOUR), "third": ("b", 6 * HOUR)}


def test_scaled_time_places_a_pod_that_another_program_creates():
    with Simulation([node("a"), timed(pod("later"), create_at=60)], backend=RealBackend(speed=60)) as simulation:
        simulation.advance(0)
        kubectl(simulation, "create", "-f", "-", stdin=json.dumps(pod("guest")))
        rows = {row["name"]: row for row in simulation.run().pods}
    assert {name: (row["node"], row["outcome"]) for name, row in rows.items()} == dict.fromkeys(
        ("guest", "later"), ("a", "Running")
    )
    assert rows["later"]["created"] == 60
    assert not Path(simulation.kubeconfig).parent.exists()


@pytest.mark.long
def test_the_shop_gives_the_same_files_and_columns_as_in_memory(shop, tmp_path):
    def written(backend):
        folder = tmp_path / backend
        done = run("replay", shop, "--backend", backend, "--out", folder, "-o", "json")
        tables = {path.name: list(csv.reader(path.read_text().splitlines())) for path in folder.glob("*.csv")}
        return sorted(path.name for path in folder.iterdir()), tables, json.loads(done.stdout)

    (files, tables, summary), (memory_files, memory_tables, memory_summary) = written("real"), written("memory")
    assert files == memory_files
    assert {name: rows[0] for name, rows in tables.items()} == {name: rows[0] for name, rows in memory_tables.items()}
    assert [row[:2] for row in tables["pods.csv"]] == [row[:2] for row in memory_tables["pods.csv"]]
    assert summary.keys() == memory_summary.keys()
    assert summary["pods"]["scheduled"] > 140
    assert [text for text in summary["warnings"] if "refuse" in text] == []
