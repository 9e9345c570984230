"""No credential survives a default recording, wherever it sits, and no answer changes for that."""

import importlib
import json
import random
import string

import pytest

import seatrial
from seatrial.kube.applying import LAST_APPLIED
from seatrial.kube.objects import annotated, edited
from seatrial.kube.workloads import reference_to
from seatrial.record.redaction.kept_keys import MOST_KEYS
from seatrial.record.redaction.plain_values import is_plain, suggests_secret
from seatrial.record.storing import Detail
from tests.conformance import records
from tests.record.test_anonymize import invoke
from tests.support import scenes, stages, workloads
from tests.support.paths import ROOT
from tests.support.recorded_cluster import lines_of, make, text_of
from tests.support.recordings import snapshot
from tests.support.sources import json_lines, written

CASES = ROOT / "tests" / "cases" / "answers"
CREDENTIALS = CASES / "credentials" / "objects.json"
CANARY = "zq7canary"
SECRET_KEYS = ("password", "DB_PASS", "apiKey", "access-token", "restuserkey", "client_secret", "basicAuth", "pw")


@pytest.fixture
def convert(tmp_path):
    def converted(*sources, flags=()):
        out = tmp_path / f"out-{len(list(tmp_path.iterdir()))}.jsonl"
        objects = [each for each in sources if isinstance(each, dict)]
        paths = [each for each in sources if not isinstance(each, dict)]
        if objects:
            paths.append(written(out.with_suffix(".json"), json.dumps({"kind": "List", "items": objects})))
        converted.said = invoke("convert", *paths, "--out", out, *flags).stdout
        return out

    return converted


def answer(*sources, **options):
    result = seatrial.Simulation(sources, **options).run()
    lives = sorted(str([row[each] for each in ("node", "created", "finished", "outcome")]) for row in result.pods)
    return lives, result.summary["verdict"]


@pytest.mark.parametrize("flags", [(), ("--redact",), ("--minimal",), ("--anonymize",)])
def test_no_canary_of_the_case_survives(convert, flags):
    assert "CANARY" not in text_of(convert(CREDENTIALS, flags=flags))


def test_what_was_taken_out_is_named_and_can_be_kept(convert):
    notes = lines_of(convert(CREDENTIALS))[0]["seatrial"]["removedKeys"]
    for place, key in (("annotations", "workflows.argoproj.io/template"), ("fields", "restuserkey")):
        assert key in notes[place] and key in convert.said
    kept = text_of(convert(CREDENTIALS, flags=["--keep-annotation", "ad.*", "--keep-field", "mountOptions"]))
    assert kept.count("CANARY") == 2 and "CANARY-datadog" in kept and "CANARY-mountopt" in kept
    assert text_of(convert(CREDENTIALS, flags=["--no-redact"])).count("CANARY") == 13


def test_the_list_of_keys_is_bounded(convert):
    path = convert(*(annotated(scenes.pod(f"p{at}"), {f"key-{at}": "{}"}) for at in range(3 * MOST_KEYS)))
    listed = [key for line in lines_of(path) for key in line["seatrial"].get("removedKeys", {}).get("annotations", ())]
    assert len(listed) == MOST_KEYS + 1 and len(convert.said) < 500


def test_what_was_recorded_whole_stays_whole_and_other_sources_do_not(convert, tmp_path):
    whole = scenes.stored(annotated(scenes.node("a"), {"password": "recorded"}))
    recording = written(tmp_path / "whole.jsonl", json_lines(*snapshot(0, whole, server="v1.34.0")))
    again = convert(convert(recording))
    assert '"recorded"' in text_of(again) and "redacted" not in lines_of(again)[0]["seatrial"]
    mixed = text_of(convert(recording, CREDENTIALS))
    assert '"recorded"' in mixed and "CANARY" not in mixed
    assert '"recorded"' not in text_of(convert(recording, flags=["--redact"]))


def credential(rng):
    """A key and a value, of which at least one gives it away."""
    noise = "".join(rng.choices(string.ascii_letters + string.digits, k=24))
    forms = (
        f"postgres://app:{CANARY}@db/shop",
        f"https://hooks.example/{CANARY}",
        json.dumps({"a": CANARY}),
        f"{noise}{CANARY}",
        f"Bearer {CANARY}",
        f"admin:{CANARY}",
        f"user=a,word={CANARY}",
        f"run -p {CANARY}",
        f"-----BEGIN\n{CANARY}",
    )
    return (rng.choice(SECRET_KEYS), CANARY) if rng.random() < 0.5 else ("note", rng.choice(forms))


def planted(rng):
    key, value = credential(rng)
    pair, meta = {key: value}, {"annotations": {f"example.com/{key}": value}}
    volume = rng.choice(
        [
            {"csi": {"driver": "d", "volumeAttributes": {"a": CANARY}}},
            {"flexVolume": {"driver": "d", "options": {"a": CANARY}}},
            {"gitRepo": {"repository": f"https://me:{CANARY}@git.example/a"}},
            {"ephemeral": {"volumeClaimTemplate": {"metadata": meta, "spec": {}}}},
        ]
    )
    main = {"name": "main", "image": "app", "env": [{"name": "A", "value": CANARY}], "args": [CANARY]}
    template = {"metadata": meta, "spec": {"containers": [main], "volumes": [{"name": "v", **volume}]}}
    nested = rng.choice(
        [pair, [{"name": key, "value": value}], {"credentials": {"a": CANARY}}, {"extraEnv": {"A": CANARY}}, template]
    )
    for _ in range(rng.randrange(4)):
        field = rng.choice(["worker", "resources", "requests", "spec", "config"])
        nested = {field: rng.choice([nested, [nested]])}
    web = workloads.workload(rng.choice(["Deployment", "StatefulSet", "DaemonSet"]))
    web = edited(web, "spec", template=template)
    refused = {"type": "ReplicaFailure", "status": "True", "message": f"a webhook denied the request: {CANARY}"}
    return [
        make("v1", "Pod", "a", **template),
        annotated(web, {LAST_APPLIED: json.dumps(web)}) | {"status": {"conditions": [refused]}},
        make("batch/v1", "CronJob", "a", spec={"jobTemplate": {"metadata": meta, "spec": {"template": template}}}),
        make("apps/v1", "ControllerRevision", "a", data={"spec": {"template": template}}),
        make("v1", "ConfigMap", "a", data=pair, binaryData={"a": CANARY}),
        make("example.com/v1", "Database", "a", metadata=meta, **{rng.choice(["spec", "status"]): {"a": nested}}),
        make("storage.k8s.io/v1", "StorageClass", "a", parameters={"a": CANARY}, mountOptions=[CANARY]),
        make("storage.k8s.io/v1", "VolumeAttributesClass", "a", parameters={"a": CANARY}),
        make("storage.k8s.io/v1", "VolumeAttachment", "a", status={"attachmentMetadata": {"a": CANARY}}),
        make("v1", "Node", "a", metadata=meta),
    ]


@pytest.mark.parametrize("detail", [Detail.REDACTED, Detail.MINIMAL])
def test_no_generated_credential_survives_and_a_second_pass_changes_nothing(detail):
    for seed in range(300):
        for obj in planted(random.Random(seed)):
            kept = detail.applied(obj)
            assert CANARY in json.dumps(obj) and CANARY not in json.dumps(kept), (seed, kept)
            assert detail.applied(kept) == kept, seed


@pytest.mark.parametrize(
    "text",
    ["0,1", "460", "1h30m15s", "2026-01-31T09:00:00+01:00", "Tesla T4", "p4d.24xlarge", "nginx:1.25", "V100M32|A10"],
)
def test_what_plugins_read_is_plain(text):
    assert is_plain(text)


@pytest.mark.parametrize(
    "text", ["AKIAIOSFODNN7EXAMPLE", "Tr0ub4dor3", "ghp_abc", "3f2b8b6c-81e9-4d38-a5ea-3c28306a8fca"]
)
def test_a_token_is_not_plain(text):
    assert not is_plain(text)


@pytest.mark.parametrize("key", ["gpu_milli", "example.com/author", "bypass", "keyboard", "rack", "compass/spin"])
def test_an_ordinary_key_suggests_no_secret(key):
    assert not suggests_secret(key)


def test_a_custom_resource_keeps_what_places_its_pods():
    term = {"key": "example.com/secret-store", "operator": "In", "values": ["5f0c1d7e9b2a4c68a1"]}
    pod = scenes.pod(
        "a", nodeSelector={"token-pool": "a"}, tolerations=[{"key": "auth", "value": "5f0c1d7e9b2a4c68a1"}]
    )
    pod["spec"]["containers"][0]["image"] = "registry.example:5000/a/b@sha256:" + "0f" * 32
    spec = {"replicas": 2, "template": {"spec": pod["spec"]}, "selector": {"matchExpressions": [term]}}
    assert Detail.REDACTED.applied(make("example.com/v1", "Queue", "a", spec=spec))["spec"] == spec


def test_annotations_that_stages_and_the_configuration_read_stay_and_its_token_goes(convert, tmp_path):
    def noted(name, text):
        return annotated(scenes.pod(name), {"example.com/plan": text, "example.com/map": "{}", "other": "{}"})

    finish = stages.stage("finish", stages.is_in('.metadata.annotations["example.com/plan"]', "{1}"), after=5)
    finish["spec"]["next"] = {"delete": True}
    sources = scenes.node("a"), noted("a", "{1}"), noted("b", "{2}"), scenes.timed(finish, create_at=10)
    own = {"name": "Own", "args": {"annotation": "example.com/map", "provider": {"token": CANARY}}}
    config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    config = written(tmp_path / "c.json", json.dumps({**config, "profiles": [{"pluginConfig": [own]}]}))
    assert answer(convert(*sources, flags=["--minimal"])) == answer(*sources) != answer(*sources[:-1])
    late = seatrial.Simulation([convert(*sources[:-1]), sources[-1]]).run()
    assert late.summary["verdict"] == "unknown" and "--keep-annotation example.com/plan" in str(late.warnings)
    path = convert(*sources, flags=["--scheduler-config", config])
    pod = next(line["resource"] for line in lines_of(path) if line["resource"]["kind"] == "Pod")
    assert pod["metadata"]["annotations"].keys() == {"example.com/plan", "example.com/map"}
    assert CANARY not in text_of(path)


PLUGIN = """
from seatrial.plugin import filter_plugin

@filter_plugin
def planned(pod, node):
    return "it has a plan" if "example.com/plan" in pod.annotations else None
"""


@pytest.mark.parametrize("is_imported", [False, True])
def test_a_plugin_that_reads_a_lost_annotation_leaves_the_run_in_doubt(convert, tmp_path, monkeypatch, is_imported):
    plugin = written(tmp_path / "planned_plugin.py", PLUGIN)
    if is_imported:
        monkeypatch.syspath_prepend(tmp_path)
        plugin = importlib.import_module("planned_plugin").planned

    def result(key, *flags, enabled=True):
        path = convert(scenes.node("a"), annotated(scenes.pod("a"), {key: "{1}"}), flags=flags)
        profile = {"plugins": {"multiPoint": {"enabled": [{"name": "planned"}] * enabled}}}
        config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
        return seatrial.Simulation(path, plugins=[plugin], scheduler_config=config | {"profiles": [profile]}).run()

    lost = result("example.com/plan")
    assert lost.verdict == "unknown" and "--keep-annotation example.com/plan" in str(lost.summary["unknowns"])
    assert result("example.com/plan", "--keep-annotation", "example.com/plan").verdict == "short"
    assert result("example.com/other").verdict == result("example.com/plan", enabled=False).verdict == "fits"


@pytest.mark.parametrize("flags", [(), ("--minimal",), ("--anonymize",)])
@pytest.mark.parametrize(
    ("case", "names"),
    [
        ("edited-object", "dump.yaml web-30.yaml"),
        ("rollout-fits", "dump.yaml release.yaml"),
        ("release-again", "dump.yaml release.yaml"),
        ("quota", "dump.yaml scale.yaml"),
        ("stateful-node-down", "dump.yaml down.yaml"),
    ],
)
def test_converting_changes_no_answer(convert, case, names, flags):
    sources = [CASES / case / name for name in names.split()]
    (lives, verdict), expected = answer(convert(*sources, flags=flags)), answer(*sources)
    assert (len(lives), verdict) == (len(expected[0]), expected[1])
    assert "--anonymize" in flags or lives == expected[0]


def test_an_operators_pods_stay_unknown(convert, tmp_path):
    sources = [CASES / "no-pods-made" / name for name in ("node.yaml", "prometheus.yaml")]
    assert answer(convert(*sources))[1] == answer(convert(*sources, flags=["--minimal"]))[1] == "unknown"
    assert "may make pods" in invoke("convert", *sources, "--anonymize", "--out", tmp_path / "anonymous.jsonl").stderr


def dumped(kind, running, wanted, evidence):
    """A workload that asks for the environment value `wanted`, with one pod that has `running`."""

    def owned(obj, owner):
        return edited(scenes.stored(obj, obj["kind"]), "metadata", ownerReferences=[reference_to(owner)])

    def version(value):
        web = workloads.workload(kind, **({} if kind == "DaemonSet" else {"replicas": 1}))
        main = {**web["spec"]["template"]["spec"]["containers"][0], "env": [{"name": "MODE", "value": value}]}
        return edited(web, "spec", template=edited(web["spec"]["template"], "spec", containers=[main]))

    web, template = scenes.stored(version(wanted)), version(running)["spec"]["template"]
    owner, between, label = web, [], {"controller-revision-hash": "abc" if kind == "DaemonSet" else "web-abc"}
    if kind == "Deployment":
        label = {"pod-template-hash": "abc"}
        owner = make("apps/v1", "ReplicaSet", "web-abc", spec=version(running)["spec"])
        owner = owned(owner, web)
        between = [owner] if evidence == "history" else []
    elif evidence == "history":
        data = {"spec": {"template": {**template, "$patch": "replace"}}}
        between = [owned(make("apps/v1", "ControllerRevision", "web-abc", "default", data=data), web)]
    pod = make("v1", "Pod", "web-0", metadata={"labels": template["metadata"]["labels"] | label}, spec=template["spec"])
    if evidence == "applied":
        web = annotated(web, {LAST_APPLIED: json.dumps(version(running))})
    pod = scenes.bound(owned(pod, owner), "a")
    return scenes.stored(scenes.node("a")), *between, pod, version(wanted) if evidence == "release" else web


@pytest.mark.parametrize("evidence", ["history", "applied", "release"])
@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
def test_an_edit_of_a_value_that_is_taken_out_still_rolls(convert, kind, evidence):
    same, changed = (dumped(kind, CANARY, wanted, evidence) for wanted in (CANARY, "other"))
    assert [len(answer(*each)[0]) for each in (same, changed)] == [1, 2]
    for sources in (same, changed):
        path = convert(*sources)
        assert answer(path) == answer(*sources)
        assert answer(convert(path, flags=["--minimal"])) == answer(path)
        assert CANARY not in text_of(path)
        assert len(answer(convert(*sources, flags=["--anonymize"]))[0]) == len(answer(path)[0])


@pytest.mark.parametrize("flags", [(), ("--anonymize",)])
def test_a_release_does_not_roll_a_redacted_workload_when_both_are_converted(convert, flags):
    *dump, web = dumped("Deployment", CANARY, CANARY, "history")
    stored, release = convert(*dump, web), scenes.timed(dumped("Deployment", "", CANARY, "release")[-1], create_at=60)
    assert len(answer(convert(stored, release, flags=flags))[0]) == len(answer(stored, release)[0]) == 1


def test_a_release_does_not_roll_a_redacted_workload_in_what_shrink_writes(convert, tmp_path):
    *dump, web = dumped("Deployment", CANARY, CANARY, "history")
    release = written(tmp_path / "release.json", json.dumps(dumped("Deployment", "", CANARY, "release")[-1]))
    sources, out = (convert(*dump, web, flags=["--minimal"]), release), tmp_path / "out.jsonl"
    invoke("shrink", *sources, "--check", 'test -s "$1"', "--max-runs", 1, "--out", out)
    assert len(answer(out)[0]) == len(answer(*sources)[0]) == 1


def test_the_corpus_gets_the_same_answers_after_redaction():
    for record in {each["name"].rpartition("-")[0]: each for each in records.corpus()}.values():
        probes = [each["pod"] for each in records.probes_of(record)]
        whole, *cut = (
            seatrial.explain_new(
                seatrial.Simulation(list(map(detail.applied, record["objects"])), scheduler_config=record["config"]),
                list(map(detail.applied, probes)),
            )
            for detail in Detail
        )
        assert cut == [whole, whole], record["name"]


@pytest.mark.parametrize("runs", [3, 2000])
def test_shrink_redacts_the_snapshot_that_it_takes_of_a_run(tmp_path, runs):
    main = {**scenes.pod("a")["spec"]["containers"][0], "env": [{"name": "KEY", "value": CANARY}]}
    pod = annotated(edited(scenes.pod("a"), "spec", containers=[main]), {"password": CANARY})
    source = written(tmp_path / "in.json", json.dumps({"kind": "List", "items": [scenes.node("a", 0), pod]}))
    said = invoke("shrink", source, "--pending", "a", "--max-runs", runs, "--out", tmp_path / "out.jsonl")
    assert "snapshot" in said.stderr and CANARY not in text_of(tmp_path / "out.jsonl")


def test_shrink_redacts_and_says_when_the_symptom_needs_more(tmp_path):
    pod = annotated(scenes.pod("a"), {"example.com/plan": "{1}", "password": CANARY})
    source = written(tmp_path / "in.json", json.dumps({"kind": "List", "items": [scenes.node("a", 0), pod]}))
    out = tmp_path / "out.jsonl"
    invoke("shrink", source, "--pending", "a", "--max-runs", 1, "--out", out)
    assert CANARY not in text_of(out)
    check = "--check", 'grep -qF "{1}" "$1"', "--force", "--out", out
    assert "--keep-annotation" in invoke("shrink", source, *check, status=1).stderr
    invoke("shrink", source, *check, "--keep-annotation", "example.com/*")
    assert "{1}" in text_of(out) and CANARY not in text_of(out)
