"""`seatrial shrink`: the result is small, shows the symptom, and shows it for the same reason."""

import gzip
import itertools
import json
import shlex
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import seatrial
from seatrial.analysis.shrink.crash import of_process
from seatrial.analysis.shrink.runs import Runs
from seatrial.cli.main import cli
from seatrial.kube.objects import edited
from seatrial.kube.times import parse_time
from seatrial.kube.validation import REQUIRED
from seatrial.real.scheduler.process import SchedulerError
from tests.conformance.cases.volumes import bound_pair, claim, local_volume, reachable_from
from tests.support import storage
from tests.support.paths import ROOT
from tests.support.plugins import enabling, priority_class
from tests.support.scenes import (
    ZONE,
    add,
    avoiding,
    bound,
    delete,
    node,
    pod,
    stored,
    terminating,
    timed,
    update,
    wanting,
)
from tests.support.sources import json_lines, written

SHOP = ROOT / "examples" / "shop.jsonl.gz"
STUCK = "--pending", "stuck"
FAULTY = """
from seatrial.plugin import filter_plugin

@filter_plugin
def Faulty(pod, node):
    print("a plugin may print")
    owner = pod.labels["team"]
    int(pod.labels.get("shard", "0"))
"""
WRAPS_AROUND = """
from seatrial.plugin import score_plugin

def limit(pod):
    return int(pod.object["spec"]["containers"][0].get("resources", {}).get("limits", {}).get("cpu", "0m")[:-1])

@score_plugin
def Unclaimed(pod, node):
    return (node.allocatable("cpu") - sum(map(limit, node.pods))) // 1000 % 100
"""
ERRATIC = """
import sys
from seatrial.plugin import score_plugin

@score_plugin
def Erratic(pod, node):
    return 30 + next(sys.erratic_calls) % 67 if node.name == "n1" else 0
"""


def invoke(*arguments, status=0):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


class Shrinker:
    def __init__(self, folder):
        self.folder, self.out = folder, folder / "small one.jsonl"

    def __call__(self, events, *flags, status=0):
        self.source = events if isinstance(events, Path) else written(self.folder / "in.jsonl", json_lines(*events))
        result = invoke("shrink", self.source, *flags, "--out", self.out, "-o", "json", status=status)
        self.errors = result.stderr
        self.report = json.loads(result.stdout) if result.stdout else None
        return self.report and sorted(each["name"].removeprefix("default/") for each in self.report["kept"])

    def reproduced(self, *more, status=0):
        return invoke(*shlex.split(self.report["reproduce"])[1:], *more, status=status)

    def explained(self):
        return json.loads(self.reproduced("-o", "json").stdout)[-1]

    def object(self, name):
        objects = (json.loads(line)["resource"] for line in self.out.read_text().splitlines())
        return next(obj for obj in objects if obj["metadata"]["name"] == name)


@pytest.fixture
def shrink(tmp_path):
    return Shrinker(tmp_path)


def taint(key):
    return {"key": key, "effect": "NoSchedule"}


def busy(count, planted=(), nodes=10):
    """Pods that come, run and go, with other events among them."""
    events = add(0, *(stored(node(f"n{at}", 16, {ZONE: f"z{at % 3}"})) for at in range(nodes)))
    for at in range(count):
        each = stored(pod(f"p{at}", "100m", {"team": f"t{at % 7}"}))
        events += add(at + 1, each) + update(at + 1.5, bound(each, f"n{at % nodes}")) + delete(at + 60, each)
    return sorted([*events, *planted], key=lambda event: parse_time(event["time"]))


def test_ten_thousand_events_become_the_planted_cause(shrink):
    planted = add(5, node("edge", labels={"pool": "edge"})) + add(900, pod("rival", 0, {"app": "db"}, on="edge"))
    planted += add(3000, pod("stuck", nodeSelector={"pool": "edge"}, affinity=avoiding({"app": "db"})))
    left = shrink(busy(3400, planted), "--pending", "stuck")
    assert shrink.report["original"]["events"] > 10_000
    assert len(left) == 4
    assert {"edge", "rival", "stuck"} < set(left)
    assert shrink.report["runs"] < 100
    assert shrink.explained()["filters"]["edge"]["plugin"] == "InterPodAffinity"
    assert shrink.object("rival")["metadata"]["labels"] == {"app": "db"}
    assert "resources" not in shrink.object("stuck")["spec"]["containers"][0]


def test_each_reason_keeps_one_node_with_what_makes_it_fail(shrink):
    nodes = [node(f"tainted-{at}", 8, taints=[taint("fine"), taint(f"own-{at}")]) for at in range(100)]
    nodes += [node(f"{size}-{at}", cpu) for at in range(100) for size, cpu in (("small", 2), ("full", 8))]
    fillers = [pod(f"filler-{at}-{each}", "500m", on=f"full-{at}") for at in range(100) for each in range(10)]
    stuck = pod("stuck", 4, tolerations=[{"key": "fine", "operator": "Exists"}])
    left = shrink(add(0, *nodes, *fillers, stuck), "--pending", "default/stuck")
    assert [name for name in left if not name.startswith("filler")] == ["full-0", "small-0", "stuck", "tainted-0"]
    assert sum(each["stands_for"] for each in shrink.report["kept"] if "filler" in each["name"]) == 9
    assert shrink.object("tainted-0")["spec"]["taints"] == [taint("own-0")]
    assert shrink.object("small-0")["status"]["allocatable"]["cpu"] == "2"


@pytest.mark.parametrize("symptom", [STUCK, ("--on-node", "stuck=b")])
def test_a_node_with_too_many_pods_gets_a_lower_limit(shrink, symptom):
    crowd = [edited(pod(f"p{at}", on="a"), "spec", containers=[{"name": "main", "image": "app"}]) for at in range(110)]
    scene = node("a"), node("b", 1 if symptom == STUCK else 4), *crowd, pod("stuck", 2)
    assert len(shrink(add(0, *scene), *symptom, "--anonymize")) == 5
    assert shrink.report["runs"] < 60
    assert shrink.explained()["filters"]["node-1"]["reasons"] == ["Too many pods"]
    assert shrink.object("node-1")["status"]["allocatable"]["pods"] == "2"
    assert [each["pod_limit_was"] for each in shrink.report["kept"] if each["kind"] == "Node"] == [110, None]


def test_the_tainted_node_that_would_suit_the_pod_is_kept(shrink):
    others = [node(f"gpu-{at}", taints=[taint("gpu")]) for at in range(5)]
    meant = node("meant", labels={"pool": "a"}, taints=[taint("repair")])
    assert "meant" in shrink(add(0, *others, meant, pod("stuck", nodeSelector={"pool": "a"})), "--pending", "stuck")


def test_the_pod_that_an_affinity_wants_is_kept(shrink):
    scene = node("a", 2), node("b"), pod("db", 0, {"app": "db"}, on="a"), pod("hog", 2, on="a")
    left = shrink(add(0, *scene, pod("stuck", affinity=wanting({"app": "db"}))), "--pending", "stuck")
    assert left == ["a", "b", "db", "hog", "stuck"]


def test_a_claim_is_not_simply_removed(shrink):
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": "", "resources": {"requests": {"storage": "1Gi"}}}
    unbound = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": spec}
    stuck = pod("stuck", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    assert len(shrink(busy(20, add(5, unbound, stuck)), "--pending", "stuck")) == 3
    assert "unbound immediate" in shrink.explained()["message"]


def test_a_pod_that_is_deleted_while_it_waits_and_one_that_is_placed_later(shrink):
    hog, gone = stored(pod("hog", 4, on="a")), stored(pod("gone", 2))
    events = add(0, node("a"), hog) + add(5, gone, pod("late", 2)) + update(8, terminating(gone, 8))
    events += delete(9, gone) + delete(20, hog)
    assert shrink(events, "--pending", "gone") == ["a", "gone", "hog"]
    assert shrink.explained()["node"] is None
    assert shrink(events, "--pending", "late", "--force", status=1) is None
    assert "placed on a at 20s" in shrink.errors
    assert shrink(events, "--pending", "late", "--until", "10s", "--force") == ["a", "hog", "late"]
    assert seatrial.Simulation(shrink.out).run().summary["pods"]["pending"] == 1


def test_a_placement_keeps_a_rival_that_loses_for_the_same_reason(shrink):
    term = {"weight": 50, "preference": {"matchExpressions": [{"key": "disk", "operator": "Exists"}]}}
    drawn = pod("drawn", affinity={"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [term]}})
    planted = add(0, node("ssd", 64, {"disk": "ssd"})) + add(30, drawn)
    assert len(shrink(busy(50, planted), "--on-node", "drawn=ssd")) == 3
    answer = shrink.explained()
    assert answer["best"] == ["ssd"]
    assert sorted(scores["NodeAffinity"] for scores in answer["scores"].values()) == [0, 200]


def with_plugin(folder, name, source):
    config = written(folder / "config.json", json.dumps(enabling(name, weight=10)).encode())
    return "--plugin", written(folder / "plugin.py", source), "--scheduler-config", config


def test_a_plugins_wrong_score_is_kept_though_the_node_would_also_win_when_empty(shrink, tmp_path):
    main = {"name": "main", "image": "app:1", "resources": {"requests": {"cpu": "100m"}, "limits": {"cpu": "2000m"}}}
    crowd = [pod(f"p{at}", on="large", containers=[main]) for at in range(20)]
    events = add(0, node("large", 32), node("small", 8), *crowd) + add(1, pod("late"))
    assert len(shrink(events, "--on-node", "late=large", *with_plugin(tmp_path, "Unclaimed", WRAPS_AROUND))) == 6
    assert {name: each["Unclaimed"] for name, each in shrink.explained()["scores"].items()} == {
        "large": 920,
        "small": 80,
    }
    assert shrink.report["reasons"][0].endswith("through Unclaimed, which gives them 920 and 80")
    assert sum(each["stands_for"] for each in shrink.report["kept"] if each["kind"] == "Pod") == 21


def test_a_plugin_whose_scores_change_from_run_to_run_need_only_decide_again(shrink, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "erratic_calls", itertools.count(), raising=False)
    events = busy(5, add(9, pod("late")), nodes=3)
    assert len(shrink(events, "--on-node", "late=n1", *with_plugin(tmp_path, "Erratic", ERRATIC))) == 3
    assert shrink.report["verified"]


@pytest.mark.parametrize("name", ["p0", "p1", "p2", "p3"])
def test_a_tie_stays_a_tie_and_falls_the_same_way(shrink, name):
    events = add(0, *(node(f"n{at}") for at in range(9)), *(pod(f"p{at}") for at in range(4)))
    chosen = next(row["node"] for row in seatrial.Simulation(events).run().pods if row["name"] == name)
    shrink(events, "--on-node", f"{name}={chosen}")
    answer = shrink.explained()
    assert (answer["node"], len(answer["feasible"])) == (chosen, 2)
    assert len(answer["best"]) == (2 if name == "p0" else 1)
    assert "--seed" not in shrink.report["reproduce"]


def test_a_preemption_keeps_its_victim(shrink):
    scene = node("a"), node("b", 1), priority_class("high", 10), pod("victim", 4, on="a")
    left = shrink(add(0, *scene) + add(5, pod("urgent", 2, priorityClassName="high")), "--on-node", "urgent=a")
    assert left == ["a", "b", "urgent", "victim"]
    assert shrink.explained()["victims"] == ["default/victim"]


def faulty(folder, source=FAULTY):
    config = written(folder / "config.json", json.dumps(enabling("Faulty")))
    return "--plugin", written(folder / "faulty.py", source), "--scheduler-config", config


def test_the_pod_that_crashes_a_plugin_is_found_with_that_crash_and_no_other(shrink, tmp_path):
    planted = add(200, pod("poison", labels={"team": "a", "shard": "seven", "other": "x"}))
    assert len(shrink(busy(300, planted), "--crash", *faulty(tmp_path))) == 2
    assert shrink.report["pod"] == "default/poison"
    assert shrink.object("poison")["metadata"]["labels"] == {"team": "a", "shard": "seven"}
    assert "--scheduler-config" not in shrink.report["reproduce"]
    assert "ValueError" in shrink.reproduced(status=1).stderr


def test_a_crash_that_needs_a_history_keeps_it(shrink, tmp_path):
    source = "from seatrial.plugin import filter_plugin\nseen = set()\n@filter_plugin\ndef Faulty(pod, node):\n"
    source += "    seen.add(pod.name)\n    assert not {'p3', 'p90'} <= seen\n"
    left = shrink(busy(100, nodes=1), "--crash", *faulty(tmp_path, source))
    assert (left, shrink.report["events"]) == (["n0", "p3", "p90"], 3)


def test_it_says_when_anonymizing_removes_what_a_plugin_needs(shrink, tmp_path):
    planted = add(5, pod("poison", labels={"team": "a", "shard": "seven"}))
    shrink(busy(10, planted), "--crash", "--anonymize", *faulty(tmp_path), status=1)
    assert not shrink.report["verified"]
    assert "did not survive --anonymize" in shrink.errors


def test_an_anonymous_result_is_verified_and_names_the_pod(shrink, tmp_path):
    shrink(SHOP, "--pending", "batch/train-24-klgcc", "--anonymize", "--mapping", tmp_path / "names.json")
    namespace, name = shrink.report["pod"].split("/")
    mapping = json.loads((tmp_path / "names.json").read_text())
    assert (mapping["namespace"][namespace], mapping["pod"][name]) == ("batch", "train-24-klgcc")
    assert "train" not in shrink.out.read_text()
    assert "Insufficient nvidia.com/gpu" in shrink.explained()["message"]


def test_a_simulated_workloads_pod_can_be_the_symptom(shrink):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": pod("web", 3)["spec"]}
    spec = {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    objects = [
        node("a"),
        timed({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}, 5),
    ]
    waiting = next(row["name"] for row in seatrial.Simulation(objects).run().pods if not row["node"])
    source = written(shrink.folder / "in.yaml", "\n---\n".join(map(json.dumps, objects)))
    assert len(shrink(source, "--pending", waiting, "--anonymize")) == 3
    assert shrink.explained()["node"] is None


def test_a_panic_is_the_same_only_at_the_same_place():
    def panic(number, line):
        trace = f"/usr/local/go/src/runtime/panic.go:{number} +0x1", f"/src/plugin.go:{line} +0x{number}"
        return of_process(SchedulerError("in any words", 2, [f"panic: index [{number}]", *trace]))

    assert panic(3, 40).is_repeated_by(panic(7, 40))
    assert not panic(3, 40).is_repeated_by(panic(3, 41))


@pytest.mark.parametrize("form", ['cat "$1"', "cat {}", 'cat "$SEATRIAL_CANDIDATE"', 'f() { cat "$@"; }; f "$1"'])
def test_a_check_gets_the_file_whatever_its_name(shrink, tmp_path, monkeypatch, form):
    (tmp_path / "a $(b) 'c").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "a $(b) 'c"))
    assert shrink(busy(20), "--check", f"{form} | grep '\"p7\"' | grep -q nodeName") == ["p7"]
    assert shrink.report["events"] == 1


def test_a_check_that_names_no_file_gets_it_last(shrink):
    assert shrink(busy(20), "--check", "grep -q '\"n3\"' ") in (["n3"], ["p3"], ["p13"])


@pytest.mark.parametrize(
    ("flags", "status", "told"),
    [
        (["--pending", "p1"], 1, "it was placed on n"),
        (["--pending", "p11111"], 2, "there is no pod"),
        (["--on-node", "p1=nowhere"], 1, "There is no node nowhere"),
        (["--on-node", "p1"], 2, "NS/NAME=NODE"),
        (["--crash"], 1, "nothing crashes"),
        (["--crash", "--pending", "p1"], 2, "one symptom"),
        (["--check", "echo why; exit 3 #"], 1, "exited with 3"),
        (["--check", f"{sys.executable} -c 'import signal; signal.pause()'", "--check-timeout", "0.2"], 1, "took more"),
        (["--pending", "p1", "--mapping", "x"], 2, "needs --anonymize"),
    ],
)
def test_without_the_symptom_it_says_what_happened_and_writes_nothing(shrink, flags, status, told):
    shrink(busy(5), *flags, status=status)
    assert told in shrink.errors
    assert not shrink.out.exists()


def test_nothing_is_overwritten(shrink):
    shrink.out.write_text("kept")
    shrink(add(0, pod("stuck")), "--pending", "stuck", status=2)
    assert shrink.out.read_text() == "kept"
    result = invoke("shrink", shrink.source, "--pending", "stuck", "--out", shrink.source, "--force", status=2)
    assert "one of the sources" in result.stderr


def test_the_budget_keeps_the_best_so_far(tmp_path):
    out = tmp_path / "small.jsonl.gz"
    result = invoke("shrink", SHOP, "--pending", "batch/train-24-klgcc", "--max-runs", 4, "--out", out)
    assert "in 4 runs" in " ".join(result.stdout.split())
    assert "ran out of runs" in result.stdout
    assert 5 < len(gzip.decompress(out.read_bytes()).splitlines()) < 100


def test_ctrl_c_keeps_the_best_so_far(shrink, monkeypatch):
    def look(self, *arguments, usual=Runs.look):
        if self.count == 3:
            raise KeyboardInterrupt
        return usual(self, *arguments)

    monkeypatch.setattr(Runs, "look", look)
    assert len(shrink(SHOP, "--pending", "batch/train-24-klgcc", status=130)) < 100
    assert shrink.report["stopped_by"] == "interrupt"
    assert shrink.explained()["node"] is None


def test_a_volume_that_does_not_suit_is_kept(shrink):
    def of(kind, name, version="v1", **fields):
        return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}

    waiting = {"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"}
    common = {"accessModes": ["ReadWriteOnce"], "storageClassName": "local"}
    supply = [
        of("StorageClass", "local", "storage.k8s.io/v1", **waiting),
        of("PersistentVolume", "tiny", spec={**common, "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/a"}}),
        of("PersistentVolumeClaim", "data", spec={**common, "resources": {"requests": {"storage": "9Gi"}}}),
    ]
    stuck = pod("stuck", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    assert shrink(add(0, node("a"), *supply, stuck), "--pending", "stuck") == ["a", "data", "local", "stuck", "tiny"]


def test_a_node_in_the_wrong_zone_for_a_volume_keeps_its_zone(shrink):
    volume, its_claim = bound_pair("data")
    volume = storage.with_spec(volume, nodeAffinity=reachable_from(ZONE, "east"))
    shrink(add(0, storage.node("a", "west", rack="r1"), volume, its_claim, storage.pod("stuck", "data")), *STUCK)
    assert shrink.object("a")["metadata"]["labels"] == {ZONE: "west"}


def test_a_volume_keeps_the_label_that_a_claim_asks_about(shrink):
    volume = edited(local_volume("slow", "local", "9Gi", "a"), "metadata", labels={"speed": "low", "other": "x"})
    choosy = storage.with_spec(claim("data", "local"), selector={"matchLabels": {"speed": "high"}})
    shrink(add(0, node("a"), storage.LOCAL, volume, choosy, storage.pod("stuck", "data")), *STUCK)
    assert shrink.object("slow")["metadata"]["labels"] == {"speed": "low"}


def test_a_node_keeps_the_label_that_a_profile_asks_about(shrink, tmp_path):
    added = {"addedAffinity": {REQUIRED: reachable_from("pool", "batch")["required"]}}
    config = {"profiles": [{"pluginConfig": [{"name": "NodeAffinity", "args": added}]}]}
    flags = "--scheduler-config", written(tmp_path / "config.json", json.dumps(config))
    shrink(add(0, node("a", labels={"pool": "web"}), pod("stuck")), *STUCK, *flags)
    assert shrink.object("a")["metadata"]["labels"] == {"pool": "web"}


def test_a_pod_that_comes_and_goes_in_one_instant_never_waited(shrink):
    shrink(add(0, node("a")) + add(5, pod("stuck", 9)) + delete(5, pod("stuck", 9)), *STUCK, status=1)
    assert "in the instant it came, 5s, so it never waited" in shrink.errors


def test_a_pod_that_waits_for_an_earlier_one_of_its_name(shrink, tmp_path):
    jobs = written(tmp_path / "jobs.csv", "name,submit_time,duration,cpu\njob,0,1h,3\njob,60,1h,3\n")
    nodes = written(tmp_path / "node.json", json.dumps(node("a")))
    assert len(shrink(jobs, nodes, "--pending", "job", "--until", "10m")) == 3
    assert shrink.object("job")["spec"]["nodeName"] == "a"


def test_a_preemption_whose_victim_is_leaving_already_keeps_what_lets_the_pod_land(shrink):
    victim, urgent = stored(pod("victim", 3, on="a")), stored(pod("urgent", 3, priority=9))
    events = add(0, node("a"), victim) + update(10, terminating(victim, 10)) + add(10, urgent) + delete(40, victim)
    shrink(events, "--on-node", "urgent=a", "--max-runs", 5)
    assert shrink.report["verified"] and shrink.explained()["node"] == "a"


@pytest.mark.parametrize("place", ["a", "b"])
def test_either_of_two_pods_of_one_name_and_instant_can_be_the_one_on_the_node(shrink, place):
    jobs = written(shrink.folder / "jobs.csv", "name,duration,cpu\netl,1m,3\netl,1m,3\n")
    shrink(add(0, node("a", 5), node("b", 4)), jobs, "--on-node", f"etl={place}")
    assert (shrink.report["verified"], shrink.report["node"]) == (True, place)


def test_containers_in_the_wrong_place_may_hold_anything(shrink):
    stuck = stored(pod("stuck", 99))
    stuck["spec"]["affinity"] = {"containers": [7]}
    assert len(shrink(add(0, node("a"), {**stuck, "containers": [7]}), "--pending", "stuck")) == 2
