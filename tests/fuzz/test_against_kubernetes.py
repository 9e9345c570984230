"""Generated input, read by seatrial and by the real API server or kubectl."""

import json
import os
import random
import re
import subprocess
from fractions import Fraction

import pytest
import yaml

from seatrial import InputError
from seatrial.client.kubeconfig import load_connection
from seatrial.kube.cron import parse_schedule
from seatrial.kube.patches import json_patch, merge_patch, strategic_patch
from seatrial.kube.quantity import LARGEST, NANO, nanos
from seatrial.kube.selectors import label_selector, matches
from seatrial.kube.times import parse_duration
from seatrial.sources.text.documents import read_documents
from tests.fuzz.checks import saved
from tests.fuzz.files import YAML, YAML_WORDS
from tests.fuzz.mutations import mutated_text
from tests.fuzz.values import SCHEDULES
from tests.support.plane import Refused, body_of, collection_url
from tests.support.programs import program

pytestmark = pytest.mark.real

SAMPLES = "/apis/fuzz.example.test/v1/samples"
SAMPLE = {"apiVersion": "fuzz.example.test/v1", "kind": "Sample", "metadata": {"name": "sample"}}
SUFFIXES = {suffix: Fraction(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)}
SUFFIXES |= {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)}


@pytest.fixture
def rng():
    return random.Random(1)


@pytest.fixture(scope="module")
def samples(plane):
    """A kind that keeps any spec, and whose two `durations` Go must find equal."""
    text = {"type": "string", "maxLength": 100}
    rule = {"rule": "duration(self.written) == duration(self.ours)", "message": "they differ"}
    durations = {"type": "object", "properties": {"written": text, "ours": text}, "x-kubernetes-validations": [rule]}
    fields = {"spec": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}, "durations": durations}
    schema = {"openAPIV3Schema": {"type": "object", "properties": fields}}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "samples.fuzz.example.test"},
        "spec": {
            "group": "fuzz.example.test",
            "scope": "Cluster",
            "names": {"kind": "Sample", "plural": "samples"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }
    plane.create(definition)
    plane.kubectl("wait", "--for=condition=Established", "--timeout=120s", "crd/samples.fuzz.example.test")
    # For its first five seconds the API server delays each creation by two, but not an update.
    plane.create(SAMPLE)
    yield
    plane.delete(definition)


def ours(read, *arguments):
    try:
        return read(*arguments)
    except InputError:
        return None


def dry_run(plane, obj):
    try:
        return body_of(plane.api.post(collection_url(obj), json=obj, params={"dryRun": "All"}))
    except Refused:
        return None


def number(rng):
    digits = "".join(rng.choices("00123456789", k=rng.choice([1, 1, 2, 3, 10, 20])))
    point = rng.randint(0, len(digits))
    return rng.choice([digits, f"{digits[:point]}.{digits[point:]}"])


def kubectl(*words, kubeconfig=os.devnull, stdin=""):
    env = {"KUBECONFIG": kubeconfig}
    return subprocess.run([program("kubectl"), *words], input=stdin, capture_output=True, text=True, env=env)


def test_quantities(plane, rng):
    def real(text):
        meta = {"name": "fuzz", "namespace": "default"}
        head = {"apiVersion": "storage.k8s.io/v1", "kind": "CSIStorageCapacity", "metadata": meta}
        url = "/apis/storage.k8s.io/v1/namespaces/default/csistoragecapacities?dryRun=All"
        answer = plane.api.post(url, json=head | {"storageClassName": "a", "capacity": text})
        if answer.is_error:
            return None
        digits, suffix = re.fullmatch(r"([+\d.]+(?:[eE][+-]?\d+)?)(\D*)", answer.json()["capacity"]).groups()
        return min(Fraction(digits) * SUFFIXES[suffix], LARGEST) * NANO

    endings = [*SUFFIXES, "e3", "E-2", "e+0", "e-12", "e", "K", "mi", "KiB", " Gi", "e1k", "e1.5", "_0"]
    texts = [rng.choice(["", "", "+", " "]) + number(rng) + rng.choice(endings) for _ in range(200)]
    # From 10^21 on, the API server writes an amount back without its exponent.
    texts = [text for text in texts if ours(nanos, text) != LARGEST * NANO]
    assert {text: ours(nanos, text) for text in texts} == {text: real(text) for text in texts}


def test_durations(plane, samples, rng):
    units = ["ns", "us", "\u00b5s", "ms", "s", "s", "m", "m", "h", "h", "", "S", " s", "w"]
    for _ in range(150):
        text = rng.choice(["", "", "+", "-"]) + "".join(
            number(rng) + rng.choice(units) for _ in range(rng.randint(1, 2))
        )
        length = ours(parse_duration, text)
        patch = {"durations": {"written": text, "ours": text if length is None else f"{length}ns"}}
        try:
            plane.patch(SAMPLE, patch)
        except Refused as error:
            assert length is None, f"{text}: {error}"
        else:
            assert length is not None, text


def test_schedules(plane, rng):
    pod = {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a"}]}
    head = {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "fuzz", "namespace": "default"}}

    def is_valid(text):
        return bool(
            dry_run(plane, head | {"spec": {"schedule": text, "jobTemplate": {"spec": {"template": {"spec": pod}}}}})
        )

    fields = [
        "*",
        "*",
        "*",
        "?",
        "0",
        "1",
        "7",
        "12",
        "31",
        "60",
        "1-5",
        "5-1",
        "*/2",
        "*/0",
        "2/3",
        "1,2",
        "1,",
        "-1",
        "L",
    ]
    texts = [rng.choice(SCHEDULES[:3]).split() for _ in range(100)]
    for parts in texts:
        parts[rng.randrange(5)] = rng.choice([*fields, "MON", "Feb", "sun-sat/2", "1-2-3", "1/2/3", "* *", "05"])
    texts = list(map(" ".join, texts))
    assert {text: bool(ours(parse_schedule, text, None)) for text in texts} == {text: is_valid(text) for text in texts}


def test_label_selectors(plane, rng):
    def labels():
        return {key: rng.choice(["x", "y", ""]) for key in rng.sample("abc", rng.randint(0, 3))}

    namespace = plane.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "fuzz"}})
    held = {f"map-{at}": labels() for at in range(25)}
    for name, each in held.items():
        meta = {"name": name, "namespace": namespace["metadata"]["name"], "labels": each}
        plane.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": meta})
    forms = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}
    for _ in range(60):
        equal = dict(list(labels().items())[: rng.randint(0, 1)])
        expressions = [
            {"key": rng.choice("abc"), "operator": operator}
            | ({"values": rng.sample(["x", "y", ""], rng.randint(1, 2))} if operator.endswith("In") else {})
            for operator in rng.choices(list(forms), k=rng.randint(0, 2))
        ]
        parts = [forms[each["operator"]].format(each["key"], ",".join(each.get("values", ()))) for each in expressions]
        text = ",".join([*parts, *map("=".join, equal.items())])
        listed = body_of(plane.api.get("/api/v1/namespaces/fuzz/configmaps", params={"labelSelector": text}))
        selector = label_selector({"matchLabels": equal, "matchExpressions": expressions})
        found = {item["metadata"]["name"] for item in listed["items"]} & held.keys()
        assert {name for name, each in held.items() if matches(selector, each)} == found, text


def test_yaml(plane, samples, rng, tmp_path):
    def scalar():
        parts = [*"0011789._-+eExob:", "0x", "y", "no", "~", "inf", "null", "True"]
        return "".join(rng.choices(parts, k=rng.randint(1, 5)))

    def read(text):
        return next(read_documents(saved(tmp_path, "sample.yaml", text)))[1].get("spec")

    def real(text):
        answer = plane.api.put(
            f"{SAMPLES}/sample?dryRun=All", content=text, headers={"Content-Type": "application/yaml"}
        )
        return None if answer.is_error else answer.json().get("spec")

    bodies = [f"a: {scalar()}" for _ in range(200)]
    # Go's parser and libyaml draw the line differently at a `?` or an odd tag inside brackets.
    texts = (mutated_text(rng, YAML, YAML_WORDS) for _ in range(150))
    bodies += [text for text in texts if not re.search(r"\?|(?<!!)!(?!!(str|int|float|binary) )", text)]
    head = yaml.safe_dump(
        SAMPLE | {"metadata": {key: plane.get(SAMPLE)["metadata"][key] for key in ("name", "resourceVersion")}}
    )
    texts = {body: head + "spec:\n" + "".join(f"  {line}\n" for line in body.split("\n")) for body in bodies}
    answers = {body: (ours(read, text), real(text)) for body, text in texts.items()}
    assert {body: pair for body, pair in answers.items() if pair[0] != pair[1]} == {}


def _named(rng, key, **more):
    return [
        {key: name, **{field: make() for field, make in more.items()}} for name in rng.sample("abcd", rng.randint(1, 3))
    ]


def _pod_parts(rng):
    def text():
        return rng.choice("xyz")

    return {
        "metadata": {
            "labels": {key: text() for key in rng.sample("abc", 2)},
            "finalizers": rng.sample("abcd", rng.randint(1, 3)),
        },
        "spec": {
            "containers": _named(rng, "name", image=text, env=lambda: _named(rng, "name", value=text)),
            "tolerations": _named(rng, "key"),
        },
        "status": {"conditions": _named(rng, "type", status=text), "podIPs": _named(rng, "ip")},
    }


def _patch(rng, style):
    if style == "json":
        paths = ["/metadata/labels/a", "/metadata/labels/a~1b", "/metadata/finalizers/0", "/metadata/finalizers/1"]
        verbs = ["add", "add", "remove", "copy", "move", "test"]
        return [
            {"op": verb, "path": rng.choice(paths + ["/metadata/finalizers/-"] * (verb == "add"))}
            | ({"from": "/metadata/finalizers/0"} if verb in ("copy", "move") else {"value": "x"})
            for verb in rng.choices(verbs, k=rng.randint(1, 2))
        ]
    patch = _pod_parts(rng)
    patch["metadata"]["labels"][rng.choice("abc")] = None
    if style == "strategic":
        conditions = patch["status"]["conditions"]
        conditions.append(rng.choice([{"$patch": "replace"}, {"type": "d", "$patch": "delete"}, {"type": "e"}]))
        if rng.random() < 0.5:
            names = [each["name"] for each in patch["spec"]["containers"]]
            order = [*names, *sorted({*"abcd"} - {*names})[: rng.randint(0, 2)]]
            patch["spec"]["$setElementOrder/containers"] = [{"name": name} for name in order]
    return patch


@pytest.mark.parametrize(
    ("style", "apply"), [("strategic", strategic_patch), ("merge", merge_patch), ("json", json_patch)]
)
def test_patches(style, apply, rng):
    for _ in range(2 if style == "merge" else 8):
        patch = _patch(rng, style)
        pods = [{"apiVersion": "v1", "kind": "Pod", **_pod_parts(rng)} for _ in range(15)]
        for at, pod in enumerate(pods):
            pod["metadata"]["name"] = f"pod-{at}"
        stream = json.dumps({"apiVersion": "v1", "kind": "List", "items": pods})
        done = kubectl("patch", "--local", "-f-", "-ojson", f"--type={style}", f"-p={json.dumps(patch)}", stdin=stream)
        real = {pod["metadata"]["name"]: pod for pod in map(json.loads, re.findall(r"(?ms)^\{.*?^\}", done.stdout))}
        for pod in pods:
            assert ours(apply, pod, patch) == real.get(pod["metadata"]["name"]), (pod, patch, done.stderr)


def test_kubeconfigs_merge(rng, tmp_path, monkeypatch):
    def section(kind, fields):
        return [{"name": name, kind: fields()} for name in rng.sample("ab", rng.choice([0, 1, 2, 2]))]

    def cluster():
        return {
            "server": f"https://127.0.0.1:{rng.randint(1, 999)}",
            **rng.choice([{}, {"tls-server-name": "localhost"}]),
        }

    for _ in range(12):
        files = [
            {
                "current-context": rng.choice(["", "a", "b"]) if at < 2 else "a",
                "clusters": section("cluster", cluster),
                "users": section("user", lambda: rng.choice([{}, {"as": f"user-{rng.randrange(99)}"}])),
                "contexts": section("context", lambda: {"cluster": rng.choice("ab"), "user": rng.choice("ab")}),
            }
            for at in range(3)
        ]
        paths = os.pathsep.join(str(saved(tmp_path, f"config-{at}", file)) for at, file in enumerate(files))
        monkeypatch.setenv("KUBECONFIG", paths)
        connection, done = ours(load_connection), kubectl("config", "view", "--minify", "-ojson", kubeconfig=paths)
        assert (connection is None) == bool(done.returncode), (files, done.stderr)
        if connection:
            real = json.loads(done.stdout)
            cluster_entry, user = real["clusters"][0]["cluster"], real["users"][0]["user"]
            assert (connection.server, connection.server_name) == (
                cluster_entry["server"],
                cluster_entry.get("tls-server-name"),
            )
            assert dict(connection.impersonation).get("Impersonate-User") == user.get("as")
