"""Import reads what the command line reads, and an export brings back what was there."""

import gzip
import json
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import pytest

from seatrial import Simulation
from seatrial.base.compression import zstd
from seatrial.kube.objects import edited
from seatrial.kube.times import SECOND
from seatrial.run.plan import Plan
from seatrial.server.opening import Opener
from seatrial.server.session import Session
from seatrial.server.settings import Settings
from seatrial.server.snapshots import export
from tests.support import past_limits
from tests.support.dumps import dumped, pod_of, served, served_node
from tests.support.exchanges import (
    advance,
    as_file,
    cluster_of,
    differences,
    exported,
    objects_in,
    send_files,
    without_reasons,
)
from tests.support.paths import ROOT
from tests.support.scenes import add, bound, timed, update
from tests.support.serving import api_of, sized_node, sized_pod
from tests.support.sources import json_lines
from tests.support.workloads import job, workload

EXAMPLES, ANSWERS = ROOT / "examples", ROOT / "tests/cases/answers"
FIRST_RELEASE = ROOT / "tests/cases/exports/first-release.json"
URGENT = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 9}
UNRELATED = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "unrelated"}}
STAGE = {"apiVersion": "kwok.x-k8s.io/v1alpha1", "kind": "Stage", "metadata": {"name": "s"}, "spec": {}}
KWOK = b"""apiVersion: v1
kind: Pod
metadata: {name: old, namespace: ns, uid: o, creationTimestamp: "$(time-offset-nanosecond -5000000000)"}
spec: {nodeName: a, containers: [{name: one, resources: {requests: {cpu: "1"}}}]}
status: {phase: Running}
---
apiVersion: action.kwok.x-k8s.io/v1alpha1
kind: ResourcePatch
resource: {version: v1, resource: pods}
target: {name: old, namespace: ns}
durationNanosecond: 50000000000
method: delete
"""


def dump():
    """With what an import used to get wrong: a finished pod, a ReplicaSet and the namespace default."""
    namespace = served({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}})
    done = served(job("done"), succeeded=1, conditions=[{"type": "Complete", "status": "True"}])
    ended = bound(pod_of(done, "done-1", "a"), "a", "Succeeded")
    items = [namespace, served_node("a"), served_node("b"), *dumped("Deployment"), done, ended]
    return as_file({"apiVersion": "v1", "kind": "List", "items": items}, "dump.json")


def simkube():
    events = [
        {"ts": 1_700_000_000 + at, "applied_objs": [workload("Deployment", replicas=size)], "deleted_objs": []}
        for at, size in ((0, 1), (40, 3))
    ]
    trace = {"version": 2, "config": {"trackedObjects": {}}, "events": events, "index": {}, "pod_lifecycles": {}}
    return "trace.sktrace", msgspec.msgpack.encode(trace)


def parquet():
    return "jobs.parquet", past_limits.parquet(6, headers=("cpu", "duration"))


def made(name, packed):
    return f"dump.{name}", packed(dump()[1])


NODE = as_file([sized_node("a")], "node.json")
SAMPLES = {
    "shop": lambda: [EXAMPLES / "shop.jsonl.gz"],
    "shop-binpack": lambda: [EXAMPLES / "shop.jsonl.gz", EXAMPLES / "binpack.yaml"],
    "dataset": lambda: [EXAMPLES / "dataset/nodes.csv", EXAMPLES / "dataset/jobs.csv"],
    "parquet": lambda: [EXAMPLES / "dataset/nodes.csv", parquet()],
    "autoscale": lambda: [EXAMPLES / f"autoscale/{each}" for each in ("nodes.yaml", "checkout.yaml", "requests.csv")],
    "gang": lambda: [EXAMPLES / "plugins/gang.yaml", EXAMPLES / "plugins/coscheduling.yaml"],
    "late-hpa": lambda: [EXAMPLES / "autoscale/nodes.yaml", ROOT / "tests/cases/late-hpa.yaml"],
    "first-release": lambda: [FIRST_RELEASE],
    "dump": lambda: [dump()],
    "gzip": lambda: [made("gz", gzip.compress)],
    "zstd": lambda: [made("zst", zstd.compress)],
    "utf-16": lambda: [made("json", lambda text: text.decode().encode("utf-16"))],
    "simkube": lambda: [NODE, simkube()],
    "kwok": lambda: [NODE, ("kwok.yaml", KWOK)],
    **{
        folder.name: lambda folder=folder: sorted(path for path in folder.rglob("*") if path.is_file())
        for folder in sorted(ANSWERS.iterdir())
        if folder.is_dir() and not folder.name.startswith(("kustomize", "two-dumps"))
    },
}


@contextmanager
def started_with(paths):
    """What `seatrial serve` has, without its socket."""
    with (
        closing(Opener(Plan(sources=tuple(paths)), Settings(playing=False))) as opener,
        closing(Session(opener)) as session,
    ):
        yield session


def pods_in(objects):
    pods = (obj for obj in objects.values() if obj["kind"] == "Pod")
    return {
        f"{pod['metadata']['namespace']}/{pod['metadata']['name']}": (
            pod["spec"].get("nodeName"),
            pod["status"]["phase"],
        )
        for pod in pods
    }


@pytest.mark.parametrize("name", SAMPLES)
def test_a_source_gives_the_same_cluster_through_import(sandbox, tmp_path, name):
    """Into an empty sandbox, by way of an export on the way, and into a sandbox that is an hour old."""
    paths = [each if isinstance(each, Path) else tmp_path / each[0] for each in SAMPLES[name]()]
    for path, each in zip(paths, SAMPLES[name](), strict=True):
        if not path.exists():
            path.write_bytes(each[1])
    moments, expected = (0, 45, 700), []
    with started_with(path for path in paths if path.name != "requests.csv") as session:
        for moment in moments:
            session.seek(session.start + moment * SECOND)
            expected.append(json.loads(msgspec.json.encode(export(session, None))))
        mode, warnings = session.mode, len(session.state()["warnings"])
    assert send_files(sandbox, *paths)["started_afresh"]
    for moment, theirs in zip(moments, expected, strict=True):
        state, ours = sandbox.clock(time=moment), sandbox.read("/export")
        assert not (found := differences(objects_in(ours), objects_in(theirs))), found
        assert (ours["schedulerConfig"], state["mode"]) == (theirs["schedulerConfig"], mode)
    assert len(state["warnings"]) >= warnings

    for moment, saved in zip(moments[:-1], expected, strict=False):
        sandbox.expect(202, "PUT", "/reset")
        send_files(sandbox, as_file(saved))
        sandbox.clock(time=moments[-1] - moment)
        ours, theirs = map(without_reasons, (cluster_of(sandbox), objects_in(expected[-1])))
        assert not (found := differences(ours, theirs)), found

    sandbox.expect(202, "PUT", "/reset")
    sandbox.create(UNRELATED)
    sandbox.clock(time=3600)
    assert not send_files(sandbox, *paths)["started_afresh"]
    for moment, theirs in zip(moments, expected, strict=True):
        sandbox.clock(time=3600 + moment)
        assert not (found := differences(pods_in(cluster_of(sandbox)), pods_in(objects_in(theirs)))), found


def test_a_dump_keeps_its_pods_and_gets_no_others(sandbox):
    answer = send_files(sandbox, dump())
    assert (answer["files"], answer["objects"]["Pod"], answer["later_events"]) == (["dump.json"], 3, 0)
    before = pods_in(cluster_of(sandbox))
    send_files(sandbox, dump())
    advance(sandbox, 600)
    assert pods_in(cluster_of(sandbox)) == before
    assert sorted(phase for _, phase in before.values()) == ["Running", "Running", "Succeeded"]


def test_a_configuration_alone_changes_only_the_scheduler(sandbox):
    sandbox.create(sized_node("a"))
    answer = send_files(sandbox, EXAMPLES / "binpack.yaml")
    assert (answer["scheduler_config"], answer["objects"], sandbox.read("/objects/nodes")["total"]) == (True, {}, 1)
    assert "MostAllocated" in sandbox.get("/schedulerconfiguration").text


def test_going_back_undoes_an_import_and_reset_forgets_it(sandbox):
    start = sandbox.read("/state")["start"]
    send_files(sandbox, NODE)
    sandbox.clock(time=60)
    send_files(sandbox, as_file([sized_pod("now"), timed(sized_pod("late"), create_at=30)]))
    seen = [sandbox.clock(time=time) and sorted(sandbox.placements()) for time in (90, 59, 60, 100)]
    assert seen == [["late", "now"], [], ["now"], ["late", "now"]]
    sandbox.expect(202, "PUT", "/reset")
    assert (sandbox.read("/state")["start"], list(cluster_of(sandbox))) == (start, ["Namespace default"])


def test_a_generated_name_is_new_at_each_import(sandbox):
    for _ in range(3):
        send_files(sandbox, as_file([edited(sized_pod(""), "metadata", name=None, generateName="web-")]))
    assert len(sandbox.placements()) == 3


@pytest.fixture(params=["empty", "busy"])
def back(request, sandbox):
    """Exports, resets and imports: into a sandbox that is empty, or has its own Deployment and another time."""

    def export_and_import(edit=lambda export: None):
        edit(saved := json.loads(exported(sandbox)[1]))
        sandbox.expect(202, "PUT", "/reset")
        if request.param == "busy":
            own = workload("Deployment", "own", replicas=2, pods={"nodeSelector": {"pool": "own"}})
            sandbox.create(sized_node("own", "2", labels={"pool": "own"}), own)
            sandbox.clock(time=86_400)
        before = sandbox.placements()
        send_files(sandbox, as_file(saved))
        assert before.items() <= sandbox.placements().items()
        return lambda: {name: node for name, node in sandbox.placements().items() if name not in before}

    return export_and_import


def test_workloads_come_back_live_with_their_pods(sandbox, back):
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"ports": [{"port": 80}]}}
    sandbox.create(sized_node("a"), workload("Deployment", replicas=2), service)
    before = sandbox.placements()
    placements = back()
    advance(sandbox, 3600)
    assert (placements(), sandbox.read("/objects/services")["total"]) == (before, 1)
    uids = [obj["metadata"]["uid"] for obj in cluster_of(sandbox).values()]
    assert len(set(uids)) == len(uids)
    sandbox.expect(200, "DELETE", f"/objects/pods/{min(before)}")
    assert (len(placements()), len(placements().keys() & before)) == (2, 1)


def test_a_victim_leaves_when_its_grace_period_ends(sandbox, back):
    sandbox.create(URGENT, sized_node("a"), sized_pod("victim", "4"))
    sandbox.create(sized_pod("urgent", "4", spec={"priorityClassName": "urgent"}))
    advance(sandbox, 10)
    placements = back()
    assert advance(sandbox, 19.9) and placements() == {"victim": "a", "urgent": None}
    assert advance(sandbox, 0.1) and placements() == {"urgent": "a"}


def uncordon(api, name):
    node = api.read(f"/objects/nodes/{name}")
    api.expect(200, "PUT", f"/objects/nodes/{name}", json=edited(node, "spec", unschedulable=None))


def test_a_cordon_can_be_undone(sandbox, back):
    sandbox.create(edited(sized_node("a"), "spec", unschedulable=True), sized_pod("web"))
    placements = back()
    assert placements() == {"web": None}
    uncordon(sandbox, "a")
    assert placements() == {"web": "a"}


def test_a_sandbox_stays_one_and_an_unknown_verdict_stays_unknown(sandbox, back):
    sandbox.create(sized_node("a"), timed(sized_pod("batch"), run_for=100))
    send_files(sandbox, ("r.jsonl", json_lines(*add(0, sized_node("b")), *update(0, sized_pod("never-added")))))
    assert sandbox.read("/verdict")["verdict"] == "unknown"
    back()
    assert (sandbox.read("/state")["mode"], sandbox.read("/verdict")["verdict"]) == ("sandbox", "unknown")


def test_an_export_may_be_edited(sandbox, back):
    sandbox.create(sized_node("a"), workload("Deployment", replicas=1), timed(sized_pod("batch"), run_for=100))

    def edit(export):
        next(obj for obj in export["otherObjects"] if obj["kind"] == "Deployment")["spec"]["replicas"] = 3
        next(obj for obj in export["pods"] if obj["metadata"]["name"] == "batch")["metadata"]["annotations"] |= {
            "seatrial.io/run-for": "5s"
        }

    placements = back(edit)
    advance(sandbox, 5)
    assert (len(placements()), sandbox.read("/objects/pods/batch")["status"]["phase"]) == (4, "Succeeded")


def test_an_earlier_export_takes_the_place_of_what_has_changed_since(sandbox):
    sandbox.create(sized_node("a", "16"), workload("Deployment", replicas=2), job(run_for=50))
    saved, before = exported(sandbox), pods_in(cluster_of(sandbox))
    advance(sandbox, 100)
    sandbox.expect(200, "PUT", "/objects/deployments/web", json=workload("Deployment", image="app:2", replicas=5))
    send_files(sandbox, saved)
    assert advance(sandbox, 49) and pods_in(cluster_of(sandbox)) == before
    assert advance(sandbox, 1) and sandbox.read("/objects/jobs/work")["status"]["succeeded"] == 1


@pytest.mark.parametrize("busy", [False, True])
def test_an_export_of_the_first_release_loads(sandbox, busy):
    if busy:
        sandbox.create(workload("Deployment", "own", replicas=0))
    send_files(sandbox, FIRST_RELEASE)
    before = sandbox.placements()
    assert (len(before), before["victim"], before["urgent"]) == (4, "a", None)
    advance(sandbox, 3600)
    assert sandbox.placements() == {name: "a" for name in before if name != "victim"}
    assert sandbox.read("/objects/pods/batch")["status"]["phase"] == "Succeeded"
    uncordon(sandbox, "b")
    sandbox.create(sized_pod("large", "4"))
    assert (sandbox.placements()["large"], "MostAllocated" in sandbox.get("/schedulerconfiguration").text) == (
        "b",
        True,
    )


def load_of(path):
    spec = {"target": {"kind": "Deployment", "name": "web"}, "cpu": {"csv": str(path), "column": "cpu"}}
    return {"apiVersion": "seatrial.io/v1alpha1", "kind": "Load", "metadata": {"name": "l"}, "spec": spec}


def damaged_export(**state):
    simulation = {"version": 1, "time": "2026-01-01T00:00:00Z", "state": {"seed": "x"}} | state
    return as_file({"nodes": [sized_node("a")], "schedulerConfig": None, "simulation": simulation})


@pytest.mark.parametrize("busy", [False, True])
def test_a_refused_import_changes_nothing(sandbox, tmp_path, busy):
    (private := tmp_path / "load.csv").write_text("time,cpu\n0,7654321\n")
    later = {"pods": [], "laterEvents": [{"after": "5s", "action": "Add", "object": STAGE}]}
    with_key = {"urlPrefix": "http://127.0.0.1:1/", "filterVerb": "f", "tlsConfig": {"keyFile": str(private)}}
    unknown_class = sized_pod("bad", spec={"priorityClassName": "none"})
    cases = [
        (403, "hold programs", ("r.jsonl", json_lines(*add(0, sized_node("b")), *add(5, STAGE)))),
        (403, "hold programs", as_file(later)),
        (403, "not allowed at start-up", as_file({"pods": [], "schedulerConfig": {"extenders": [with_key]}})),
        (400, "reads none of its own files", as_file([load_of(private)])),
        (400, "kustomization", ("kustomization.yaml", f"resources: [{tmp_path}]\n".encode())),
        (400, "unpacks to over", ("bomb.gz", gzip.compress(b"\n" * (130 << 20)))),
        (400, "replicas", as_file([workload("Deployment", name, replicas=100_000) for name in "xy"])),
        (400, "objects.json, line 1", as_file([sized_node("b"), unknown_class])),
        (400, "zip archive", ("dump.zip", b"PK\x03\x04" + bytes(40))),
        (400, "is empty", ("empty.yaml", b"")),
        (400, "is damaged", damaged_export()),
        (400, "another version", damaged_export(version=2)),
    ]
    if busy:
        sandbox.create(UNRELATED)
    before = sandbox.read("/export")
    for status, said, file in cases:
        file = file[0], file[1].encode() if isinstance(file[1], str) else file[1]
        message = send_files(sandbox, NODE, file, status=status)["message"]
        assert said in message and "7654321" not in message
        assert not (found := differences(cluster_of(sandbox), objects_in(before))), found


def test_columns_and_a_namespace_may_be_named(sandbox):
    table = "jobs.csv", b"name,cpu,how long\nx,1,30\n"
    send_files(sandbox, NODE, table, column="duration=how long", namespace="lab")
    advance(sandbox, 29)
    assert sandbox.placements(namespace="lab") == {"x": "a"}
    assert advance(sandbox, 1) and sandbox.placements() == {}


def test_as_recorded_takes_an_import_only_while_it_is_empty():
    with api_of("--as-recorded") as api:
        send_files(api, EXAMPLES / "shop.jsonl.gz")
        assert api.read("/state")["mode"] == "replay" and api.placements()
        assert "--as-recorded" in send_files(api, NODE, status=409)["message"]
        answer = api.expect(200, "PUT", "/schedulerconfiguration", content=(EXAMPLES / "binpack.yaml").read_bytes())
        assert "pods go where they went" in answer["warnings"][0]


def test_a_hub_and_its_members_are_exported_and_imported_one_by_one():
    members = [word for name in ("east", "west", "north") for word in ("--member", f"{name}=nodes.yaml")]
    places = "hub", "east", "west", "north"
    with api_of("workload.yaml", "distributed.yaml", *members, cwd=EXAMPLES / "federation") as api:
        api.clock(time=120)
        files = {name: exported(api, cluster=name) for name in places}
        before = {name: api.placements(cluster=name) for name in places[1:]}
    with api_of(*members, "--paused", cwd=EXAMPLES / "federation") as api:
        for name in places:
            send_files(api, files[name], cluster=name)
        assert api.read("/objects/deployments", cluster="hub")["total"] == 1
        assert {name: api.placements(cluster=name) for name in places[1:]} == before


def test_a_member_is_exported_with_its_own_configuration():
    members = ("east=federation/nodes.yaml", "west=federation/nodes.yaml", "west=binpack.yaml")
    with api_of(*(f"--member={each}" for each in members), "--paused", cwd=EXAMPLES) as api:
        for _ in ("before the import", "after it"):
            files = [exported(api, cluster=name) for name in ("east", "west")]
            assert [b"MostAllocated" in content for _, content in files] == [False, True]
            assert not send_files(api, *files)["scheduler_config"]


def test_an_export_that_cannot_go_on_exactly_is_a_sound_dump(sandbox):
    send_files(sandbox, EXAMPLES / "shop.jsonl.gz")
    sandbox.clock(time=60)
    result = Simulation(sandbox.read("/export"), repack=True).run()
    assert any("is read as a dump" in text for text in result.warnings)
    assert result.summary["unknowns"] == []
