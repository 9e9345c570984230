"""`convert --anonymize`: nothing private is left, and every decision is the same."""

import json
import re
import stat

import pytest
from click.testing import CliRunner

import seatrial
from seatrial.base.warnings import Warnings
from seatrial.cli.main import cli
from seatrial.kube.objects import annotated, edited
from seatrial.kube.times import SECOND, parse_time
from seatrial.kube.workloads import INJECTED
from seatrial.record.anonymize import public
from seatrial.record.anonymize.anonymizer import Anonymizer
from seatrial.record.converter import convert
from seatrial.sources.timeline import Timeline
from tests.conformance import records
from tests.support import dumps, workloads
from tests.support.paths import ROOT, data_path
from tests.support.recorded_cluster import make
from tests.support.scenes import REQUIRED, add, delete, node, pod, stored, timed
from tests.support.sources import json_lines, written

SHOP = ROOT / "examples" / "shop.jsonl.gz"
MARKER = "qzqz"
TIMES = ("created", "scheduled", "started", "finished", "outcome")
ONE_OF_EACH_FAMILY = {record["name"].rpartition("-")[0]: record for record in records.corpus()}


def invoke(*arguments, status=0):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def objects_of(*sources):
    timeline = Timeline(sources, Warnings())
    return [event.obj for events in iter(timeline.take, []) for event in events]


def anonymized(objects, config=None):
    anonymizer = Anonymizer(Warnings())
    for obj in objects:
        anonymizer.survey(obj)
    config = anonymizer.settle(config)
    return [new for obj in objects if (new := anonymizer.object(obj))], config, anonymizer.names


def marked(value, field=""):
    """A marker in every text but a container's amounts, and an unknown field in every map."""
    if field in ("requests", "limits", "overhead") and isinstance(value, dict):
        return {f"{name}{MARKER}": amount for name, amount in value.items()}
    if isinstance(value, dict):
        return {name: marked(each, name) for name, each in value.items()} | {f"{MARKER}.kubernetes.io/x": MARKER}
    if isinstance(value, list):
        return [marked(each) for each in value]
    return f"{value}{MARKER}" if isinstance(value, str) else value


def assert_no_marker_survives(objects):
    planted = [marked(obj) | {"apiVersion": obj["apiVersion"], "kind": obj["kind"]} for obj in objects]
    new, _, _ = anonymized(planted)
    assert len(new) > len(objects) * 0.9
    assert not [obj for obj in new if MARKER in json.dumps(obj)][:1]


def assert_replays_alike(sources, folder, until=None, config=None):
    anonymizer, path = Anonymizer(Warnings()), folder / "anonymous.jsonl"
    convert(sources, path, Warnings(), anonymizer=anonymizer, scheduler_config=config)
    before = seatrial.Simulation(sources, scheduler_config=config).run(until)
    after = seatrial.Simulation(path).run(until)
    expected = [(row["node"] and anonymizer.names.node(row["node"]), *map(row.get, TIMES)) for row in before.pods]
    assert [(row["node"], *map(row.get, TIMES)) for row in after.pods] == expected
    assert any(row["node"] for row in before.pods)
    return after


def test_no_marker_survives_in_the_corpus_the_shop_or_the_examples():
    corpus = [obj for record in ONE_OF_EACH_FAMILY.values() for obj in record["objects"][-40:]]
    probes = [probe["pod"] for record in ONE_OF_EACH_FAMILY.values() for probe in records.probes_of(record)]
    examples = [obj for path in sorted((ROOT / "examples" / "autoscale").glob("*.yaml")) for obj in objects_of(path)]
    assert_no_marker_survives([*corpus, *probes, *objects_of(SHOP)[:400], *examples])


@pytest.mark.parametrize("folder", ["twins/dump", "dumps"])
def test_no_marker_survives_in_dumps(folder):
    assert_no_marker_survives(objects_of(data_path(folder)))


def test_the_shop_replays_alike_and_names_nothing_of_itself(tmp_path):
    assert_replays_alike([SHOP], tmp_path)
    text = (tmp_path / "anonymous.jsonl").read_text()
    assert not [word for word in ("shop", 'batch"', "general", "train-", "example.test", "cache") if word in text]


def test_simulated_workloads_and_autoscalers_replay_alike(tmp_path):
    sources = [ROOT / "examples" / "autoscale"]
    assert len(assert_replays_alike(sources, tmp_path, until="40m").pods) > 2


@pytest.mark.parametrize("family", ONE_OF_EACH_FAMILY)
def test_the_corpus_gets_the_same_answers(family):
    assert_same_answers(ONE_OF_EACH_FAMILY[family])


def assert_same_answers(record):
    objects, probes = objects_of(*record["objects"]), objects_of(*(each["pod"] for each in records.probes_of(record)))
    new, config, names = anonymized([*objects, *probes], record["config"])
    before = seatrial.explain_new(seatrial.Simulation(objects, scheduler_config=record["config"]), probes)
    after = seatrial.explain_new(seatrial.Simulation(new[: -len(probes)], scheduler_config=config), new[-len(probes) :])
    for old, answer in zip(before, after, strict=True):
        assert answer["node"] == (old["node"] and names.node(old["node"]))
        assert answer["scores"] == {names.node(name): scores for name, scores in old["scores"].items()}
        refusals = {names.node(name): (it["plugin"], len(it["reasons"])) for name, it in old["filters"].items()}
        assert {name: (it["plugin"], len(it["reasons"])) for name, it in answer["filters"].items()} == refusals
        assert answer["victims"] == sorted(map(names.pod_key, old["victims"]))


def test_numbers_keep_their_order_and_not_their_values(tmp_path):
    def comparing(name, operator, value):
        term = {"matchExpressions": [{"key": "rack", "operator": operator, "values": [value]}]}
        return pod(name, 0, affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}})

    nodes = [node(f"n{rack}", labels={"rack": rack}) for rack in ("9", "1077", "31337", "01077")]
    pods = [comparing("above", "Gt", "2000"), comparing("below", "Lt", "1077"), comparing("is", "In", "01077")]
    assert len({row["node"] for row in assert_replays_alike([*nodes, *pods], tmp_path).pods}) == 3
    assert "31337" not in (tmp_path / "anonymous.jsonl").read_text()


def test_a_stateful_set_finds_its_claims_and_a_rollout_is_not_lost(tmp_path):
    def of(kind, name, version="v1", **fields):
        return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}

    def workload(kind, env, **spec):
        template = pod("x", labels={"app": kind})
        template["spec"]["containers"][0]["env"] = [{"name": "VERSION", "value": env}]
        template = {"metadata": {"labels": {"app": kind}}, "spec": template["spec"]}
        return of(
            kind, "db", "apps/v1", spec={"selector": {"matchLabels": {"app": kind}}, "template": template, **spec}
        )

    claim = {"accessModes": ["ReadWriteOnce"], "storageClassName": "", "resources": {"requests": {"storage": "1Gi"}}}
    only_there = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["small"]}]}
    volume = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "local": {"path": "/secret"}}
    volume["nodeAffinity"] = {"required": {"nodeSelectorTerms": [only_there]}}
    sources = [
        *(node("large", 64), node("small", 2), of("PersistentVolume", "disk", spec=volume)),
        of("PersistentVolumeClaim", "data-db-0", spec={**claim, "volumeName": "disk"}),
        workload("StatefulSet", "1", volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": claim}]),
        *(workload("Deployment", "1"), timed(workload("Deployment", "2"), create_at=60)),
    ]
    after = assert_replays_alike(sources, tmp_path)
    assert sorted(row["node"] for row in after.pods) == ["node-1", "node-1", "node-2"]


def test_names_do_not_depend_on_the_old_ones():
    assert anonymized([node("alpha"), pod("beta")])[0] == anonymized([node("gamma"), pod("delta")])[0]


def test_the_command_translates_the_configuration_and_the_notes(tmp_path):
    term = {"matchExpressions": [{"key": "acme.example/pool", "operator": "In", "values": ["acme-gold"]}]}
    added = {"name": "NodeAffinity", "args": {"addedAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}}
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": "/etc/acme"},
        "profiles": [{"schedulerName": "acme", "pluginConfig": [added]}],
    }
    secret = {"apiVersion": "acme.example/v1", "kind": "Acme", "metadata": {"name": "acme"}}
    nodes = node("acme-a", 64), node("acme-b", labels={"acme.example/pool": "acme-gold"})
    events = add(0, *nodes, secret, annotated(pod("acme", schedulerName="acme"), {"acme": "acme"}))
    events[0]["seatrial"] = {
        "version": 1,
        "stream": "acme",
        "server": "v1.30.2-acme",
        "namespaces": ["acme"],
        "podSelector": "acme",
        "hooks": ["acme.py"],
        "unreadable": {"Service": "acme"},
        "redacted": ["acme"],
        "snapshot": {"objects": 4, "kinds": ["Node", "Acme.acme.example"]},
    }
    source, out, mapping = written(tmp_path / "in.jsonl", json_lines(*events)), tmp_path / "out.jsonl", tmp_path / "map"
    flags = ["--anonymize", "--scheduler-config", written(tmp_path / "config.json", json.dumps(config))]
    result = invoke("convert", source, *flags, "--mapping", mapping, "--out", out)
    assert "left out the kind Acme.acme.example" in result.stderr
    assert "acme" not in out.read_text().lower()
    replayed = seatrial.Simulation(out).run()
    assert json.loads(mapping.read_text())["node"][replayed.pods[0]["node"]] == "acme-b"
    assert stat.S_IMODE(mapping.stat().st_mode) == 0o600
    assert any("Kubernetes 1.30" in text for text in replayed.warnings)
    assert not any("snapshot lacks" in text for text in replayed.warnings)


@pytest.mark.parametrize(
    ("mapping", "problem"), [("out.jsonl", "of its own"), ("in.json", "sources"), ("old", "exists")]
)
def test_the_mapping_overwrites_nothing(tmp_path, mapping, problem):
    source = written(tmp_path / "in.json", json.dumps(edited(node("a"), "spec")))
    (tmp_path / "old").write_text("kept")
    flags = ["--anonymize", "--mapping", tmp_path / mapping, "--out", tmp_path / "out.jsonl"]
    assert problem in invoke("convert", source, *flags, status=2).stderr
    assert not (tmp_path / "out.jsonl").exists()


@pytest.mark.parametrize("text", ["10.1.2.3", "acme", "5 acme", "2026-01-01T00:00:00Z acme", "s"])
def test_other_texts_do_not_pass_for_amounts(text):
    assert not public.is_plain(text)


def test_a_plugins_arguments_follow_what_they_name():
    offering = edited(node("a", labels={"acme/tier": "x"}), "status", allocatable={"acme.example/fpga": "1"})
    args = {"resource": "acme.example/fpga", "label": "acme/tier", "weights": {"cpu": 2}, "url": "http://acme"}
    (new,), config, _ = anonymized([offering], {"profiles": [{"pluginConfig": [{"name": "Own", "args": args}]}]})
    renamed = config["profiles"][0]["pluginConfig"][0]["args"]
    assert renamed["resource"] in new["status"]["allocatable"]
    assert renamed["label"] in new["metadata"]["labels"]
    assert renamed["weights"] == {"cpu": 2}
    assert "acme" not in json.dumps(config)


def test_every_time_moves_by_one_secret_offset(tmp_path):
    def times(path):
        return set(map(parse_time, re.findall(r"\d{4}-\d\d-\d\dT[0-9:.]+Z", path.read_text())))

    invoke("convert", SHOP, "--until", "30s", "--no-redact", "--out", tmp_path / "whole")
    offsets = set()
    for name in "ab":
        out, mapping = tmp_path / name, tmp_path / f"{name}.json"
        invoke("convert", tmp_path / "whole", "--anonymize", "--mapping", mapping, "--out", out)
        ((new, old),) = json.loads(mapping.read_text())["time"].items()
        offsets.add(offset := parse_time(new) - parse_time(old))
        assert len(times(out)) > 50 and {time - offset for time in times(out)} <= times(tmp_path / "whole")
    assert len(offsets) == 2 and min(offsets) > 365 * 86400 * SECOND


@pytest.mark.parametrize(
    ("schedule", "zone", "until"),
    [
        ("17 * * * *", "Asia/Kolkata", "5h"),
        ("30 2 * * sun", "Europe/Berlin", "320d"),
        ("0 0 29-31 * *", "America/New_York", "200d"),
        ("TZ=Australia/Lord_Howe 0 9 1 * mon", None, "120d"),
    ],
)
def test_cron_jobs_come_due_at_the_same_moments(tmp_path, schedule, zone, until):
    cron_job = edited(workloads.cron_job(schedule), "spec", timeZone=zone)
    assert len(assert_replays_alike([node("a"), cron_job], tmp_path, until).pods) > 3


def test_the_time_in_a_jobs_name_moves_with_the_others():
    cron_job = workloads.cron_job()
    jobs = [workloads.job(f"{cron_job['metadata']['name']}-{end}") for end in ("29453760", "20260101")]
    (_, scheduled, manual), _, names = anonymized([cron_job, *jobs])
    assert scheduled["metadata"]["name"].endswith(f"-{29453760 + names.times.offset // SECOND // 60}")
    assert re.fullmatch(r"workload-\d", manual["metadata"]["name"])


def test_image_sizes_are_rounded_and_score_alike_while_nodes_come_and_go(tmp_path):
    sizes = {"a:1": 734_561_237, "b:1": 212_345_671, "unused:1": 55_555_551}

    def holding(name, *images):
        listed = [{"names": [image], "sizeBytes": sizes[image]} for image in images]
        return stored(edited(node(name, 64), "status", images=listed))

    def using(name, *images):
        return stored(pod(name, containers=[{"name": image[0], "image": image} for image in images]))

    nodes = holding("m", *sizes), holding("n", "b:1"), holding("o"), holding("p", "a:1")
    events = [*add(0, *nodes[:3], using("x", "a:1", "b:1")), *add(10, nodes[3], using("y", "a:1"))]
    events += [*delete(20, nodes[2]), *add(20, using("z", "b:1"))]
    anonymizer, path = Anonymizer(Warnings()), tmp_path / "anonymous.jsonl"
    convert(events, path, Warnings(), anonymizer=anonymizer)
    new = {int(size) for size in re.findall(r'"sizeBytes":(\d+)', path.read_text())}
    assert len(new) == 2 and all(size % 10**6 == 0 for size in new)
    for name in "xyz":
        key, names = f"default/{name}", anonymizer.names
        before = seatrial.explain(seatrial.Simulation(events), key)[0]["scores"]
        after = seatrial.explain(seatrial.Simulation(path), names.pod_key(key))[0]["scores"]
        assert after == {names.node(each): scores for each, scores in before.items()}


def test_a_quota_follows_the_names_of_what_it_limits():
    hard = {"requests.acme.example/fpga": "1", "acme.storageclass.storage.k8s.io/requests.storage": "1Gi", "pods": "2"}
    scope = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["acme"]}]}
    quota = make("v1", "ResourceQuota", "acme", spec={"hard": hard | {"count/a.acme": "1"}, "scopeSelector": scope})
    offering = edited(node("a"), "status", allocatable={"acme.example/fpga": "1"})
    others = make("storage.k8s.io/v1", "StorageClass", "acme"), pod("a", priorityClassName="acme"), offering
    (new, storage, user, host), _, _ = anonymized([quota, *others])
    of_class = f"{storage['metadata']['name']}.storageclass.storage.k8s.io/requests.storage"
    assert {"pods", of_class, f"requests.{next(iter(host['status']['allocatable']))}"} < new["spec"]["hard"].keys()
    assert new["spec"]["scopeSelector"]["matchExpressions"][0]["values"] == [user["spec"]["priorityClassName"]]
    assert "acme" not in json.dumps(new)


def test_a_release_does_not_roll_a_workload_that_was_restarted(tmp_path):
    web = workloads.workload("Deployment", replicas=2)
    template = annotated(web["spec"]["template"], {"kubectl.kubernetes.io/restartedAt": "2026-02-01T00:00:00Z"})
    dump = dumps.dumped("Deployment", "aa", edited(web, "spec", template=template))
    sources = dumps.write_files(tmp_path, [dumps.served_node("a"), *dump], [web])
    assert len(assert_replays_alike(sources, tmp_path).pods) == 2


def test_injected_sidecars_are_renamed_and_still_take_room(tmp_path):
    sidecar = {"name": MARKER, "image": MARKER, "resources": {"requests": {"cpu": "2"}}}
    web = annotated(workloads.workload("Deployment", replicas=2), {INJECTED: json.dumps({"containers": [sidecar]})})
    assert assert_replays_alike([node("a", 4), web], tmp_path).summary["pods"]["pending"] == 1
    assert MARKER not in (tmp_path / "anonymous.jsonl").read_text()


def test_a_raised_quota_frees_the_workload_that_it_had_refused(tmp_path):
    dump = dumps.refused(f'pods "web-h-x" is forbidden: exceeded quota: {MARKER}, requested: pods=1', quota=MARKER)
    assert len(assert_replays_alike(dumps.write_files(tmp_path, dump), tmp_path).pods) == 3
    assert MARKER not in (tmp_path / "anonymous.jsonl").read_text()
