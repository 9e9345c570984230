"""Targets for each file format."""

import gzip
import io
import json

import msgspec
import yaml

from seatrial.client.kubeconfig import load_connection
from seatrial.server.settings import load_settings
from seatrial.sources.formats.parquet import arro3
from seatrial.sources.text.documents import read_documents
from tests.fuzz import scenes
from tests.fuzz.checks import as_lines, replayed, saved, shown
from tests.fuzz.mutations import NUMBERS, any_scalar, few, mutated, mutated_bytes, mutated_text
from tests.fuzz.scenes import EXAMPLES, SEEDS, UNTIL

try:
    from compression import zstd
except ImportError:
    from backports import zstd

NODES = SEEDS / "nodes.yaml"
YAML_WORDS = [
    "&a ",
    "*a",
    "!!binary ",
    "!!int ",
    "!!float ",
    "!!set ",
    "? ",
    "- ",
    "|\n",
    ">-\n",
    "~",
    "...",
    "%YAML 1.1",
]
YAML = """base: &a {x: 1, "y": [0x1F, 1e3, 1_0, no, ~]}
items:
- <<: *a
  text: |
    two
    lines
- &b !!str 5
- {*b : 'it''s', c: "\\u00e9"}
"""
CELLS = [
    "",
    "-",
    "N/A",
    "1,5",
    "1.234,5",
    "1:30:00",
    "1-02:03:04",
    "01/02/2026",
    "1 GB",
    "PT5M",
    "1700000000000",
    "1e400",
]
HEADERS = [
    "priority",
    "end_time",
    "start_time",
    "labels",
    "taints",
    "status",
    "gpu_milli",
    "pods",
    "memory (MiB)",
    "node",
]


def _damaged(rng, data):
    return mutated_bytes(rng, data) if rng.random() < 0.2 else data


def _replay(rng, folder, *sources):
    shown(rng, "lint", *sources)
    replayed(rng, folder, *sources, "--until", UNTIL)


def yaml_text(rng, folder):
    text = mutated_text(rng, YAML, YAML_WORDS).encode(rng.choice(["utf-8"] * 5 + ["utf-16", "utf-8-sig"]))
    for _, value in read_documents(saved(folder, "text.yaml", _damaged(rng, text))):
        again = saved(folder, "again.json", json.dumps([value], allow_nan=False))
        assert [each for _, each in read_documents(again)] == [[value]]


def manifests(rng, folder):
    text = mutated_text(rng, (SEEDS / f"{rng.choice(scenes.SCENES)}.yaml").read_text(), YAML_WORDS)
    _replay(rng, folder, NODES, saved(folder, "objects.yaml", _damaged(rng, text.encode())))


def dumps(rng, folder):
    nodes, pods = scenes.seed("nodes"), scenes.seed("pods")[-3:-1]
    del pods[1]["spec"]["runtimeClassName"]
    bare = [[{key: obj[key] for key in obj.keys() - {"kind", "apiVersion"}} for obj in part] for part in (nodes, pods)]
    bare = json.loads(json.dumps(bare, sort_keys=True))
    config = {"profiles": [{"schedulerName": "default-scheduler"}]}
    forms = [
        [{"apiVersion": "v1", "kind": "List", "metadata": {}, "items": nodes + pods}],
        [
            {"apiVersion": "v1", "kind": f"{kind}List", "items": part}
            for kind, part in zip(("Node", "Pod"), bare, strict=True)
        ],
        [{"nodes": bare[0], "pods": bare[1], "pvs": [], "namespaces": None, "schedulerConfig": config}],
        [nodes + pods],
    ]
    documents = rng.choice(forms)
    if rng.random() < 0.5:
        # The objects have targets of their own, so the wrapping gets most changes.
        document = rng.choice(documents)
        key = rng.choice(list(document) if isinstance(document, dict) else range(len(document)))
        document[key] = rng.choice([mutated(rng, [document[key]]), any_scalar(rng), None, {}, [None], [[]], [{}]])
        text = "\n".join(map(json.dumps, documents))
    else:
        text = mutated_text(rng, "\n".join(json.dumps(each, indent=1) for each in documents), ["\\ud800", "null"])
    _replay(rng, folder, saved(folder, "dump.json", _damaged(rng, text.encode())))


def _table(rng, path):
    rows = [line.split(",") for line in path.read_text().splitlines()[:5]]
    for _ in few(rng):
        column, cell = rng.randrange(len(rows[0])), lambda: str(rng.choice([any_scalar(rng), rng.choice(CELLS)]))
        match rng.randrange(5):
            case 0:
                rows[0][column] = rng.choice([rng.choice(HEADERS), mutated_text(rng, rows[0][column])])
            case 1:
                rows = [[*row, cell() if at else rng.choice(HEADERS)] for at, row in enumerate(rows)]
            case 2:
                same = cell()
                for row in rows[1:]:
                    row[column] = same
            case _:
                row = rng.choice(rows[1:])
                row[column] = rng.choice([cell(), mutated_text(rng, row[column])])
    return rows


def _csv(rng, path):
    separator = rng.choice(",,,;\t|")
    text = "".join(separator.join(row) + "\n" for row in _table(rng, path))
    return _damaged(rng, text.encode(rng.choice(["utf-8"] * 5 + ["utf-16", "cp1252"]), "replace"))


def tables(rng, folder):
    jobs, nodes = EXAMPLES / "dataset" / "jobs.csv", EXAMPLES / "dataset" / "nodes.csv"
    changed, other = rng.choice([(jobs, nodes), (jobs, nodes), (nodes, jobs)])
    replayed(rng, folder, other, saved(folder, changed.name, _csv(rng, changed)))


def series(rng, folder):
    saved(folder, "requests.csv", _csv(rng, EXAMPLES / "autoscale" / "requests.csv"))
    objects = scenes.seed("scaling")
    settings = {"scale": "10m", "per": "1m", "start": "5s", "column": "requests per second", "timeColumn": "time:dmy"}
    written = {"csv": "requests.csv", **dict(rng.sample(list(settings.items()), rng.randint(0, 2)))}
    objects[-1]["spec"]["cpu"] = rng.choice([written, written, {**mutated(rng, written), "csv": "requests.csv"}])
    replayed(rng, folder, NODES, saved(folder, "objects.json", objects), "--until", UNTIL)


def parquet(rng, folder):
    core, library = arro3()
    kinds, stream = core.DataType, io.BytesIO()
    whole = [each for each in NUMBERS if isinstance(each, int) and each < 2**63]
    times = rng.choice([kinds.int64(), kinds.timestamp("ns"), kinds.timestamp("ms", tz="UTC"), kinds.duration("s")])
    columns = {
        "name": core.Array(["a", rng.choice([None, str(any_scalar(rng))])], kinds.string()),
        "submit_time": core.Array([0, rng.choice([None, *whole])], kinds.int64()).cast(times),
        "duration": core.Array([60.0, rng.choice([None, float("nan"), float("inf"), *NUMBERS])], kinds.float64()),
        "cpu": core.Array([1, 2], kinds.int64()).cast(
            rng.choice([kinds.int8(), kinds.float32(), kinds.bool(), kinds.binary()])
        ),
    }
    library.write_parquet(core.Table.from_pydict(columns), stream)
    data = rng.choice([stream.getvalue(), stream.getvalue(), mutated_bytes(rng, stream.getvalue())])
    replayed(rng, folder, NODES, saved(folder, "jobs.parquet", data))


def recordings(rng, folder):
    events = scenes.recording(rng.choice(scenes.SCENES))[:30]
    at = rng.randrange(len(events))
    resource = events[at].pop("resource")
    events[at] = (
        {"resource": resource, **mutated(rng, events[at])}
        if rng.random() < 0.5
        else events[at] | {"resource": resource}
    )
    text = as_lines(events).encode()
    suffix, pack = rng.choice(
        [("", bytes), (".gz", lambda data: gzip.compress(data, mtime=0)), (".zst", zstd.compress)]
    )
    cut = rng.randrange(len(text))
    data = rng.choice(
        [pack(mutated_bytes(rng, text)), mutated_bytes(rng, pack(text)), pack(text[:cut]) + pack(text[cut:])]
    )
    path = saved(folder, f"recording.jsonl{suffix}", data)
    replayed(rng, folder, path, *rng.choice([[], ["--as-recorded"], ["--from", "1s"]]))


def simkube(rng, folder):
    def at(seconds, applied=(), deleted=()):
        return {"ts": 1_700_000_000 + seconds, "applied_objs": list(applied), "deleted_objs": list(deleted)}

    spec = {"restartPolicy": "Never", "containers": [{"name": "app"}]}
    meta = {"name": "a", "namespace": "ns"}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": meta, "spec": spec}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": meta, "spec": {"template": {"spec": spec}}}
    lives = {"7": [{"Finished": [1_700_000_001, 1_700_000_020]}, {"Running": 1_700_000_000}, "Empty"]}
    trace = {"version": 2, "config": {"trackedObjects": {}}, "events": [at(0, [pod, job]), at(50, deleted=[pod])]}
    trace = mutated(rng, trace | {"index": {}, "pod_lifecycles": {"v1.Pod": lives, "batch/v1.Job": lives}})
    if rng.random() < 0.8 and isinstance(trace.get("pod_lifecycles"), dict):
        trace["pod_lifecycles"] = {(kind, "ns/a"): each for kind, each in trace["pod_lifecycles"].items()}
        data = msgspec.msgpack.encode(trace)
    else:
        data = json.dumps(trace).encode()
    _replay(rng, folder, NODES, saved(folder, "trace.sktrace", _damaged(rng, data)))


def kwok(rng, folder):
    def patch(seconds, method, template):
        head = {"apiVersion": "action.kwok.x-k8s.io/v1alpha1", "kind": "ResourcePatch", "method": method}
        target = {"resource": {"version": "v1", "resource": "pods"}, "target": {"name": "a", "namespace": "ns"}}
        return head | target | {"durationNanosecond": seconds * 10**9, "template": template}

    meta = {"name": "a", "namespace": "ns", "uid": "a", "creationTimestamp": "$(time-offset-nanosecond -5000000000)"}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": meta, "spec": {"containers": [{"name": "app"}]}}
    changes = [patch(5, "patch", {"spec": {"nodeName": "node-1"}}), patch(9, "delete", {}), patch(20, "create", pod)]
    documents = mutated(rng, json.loads(json.dumps([pod, *changes])))
    text = yaml.safe_dump_all([scenes.seed("nodes")[0], *documents])
    _replay(rng, folder, saved(folder, "snapshot.yaml", text))


def _settings(rng, name):
    """The file with changes to its text or to its values."""
    if rng.random() < 0.25:
        return mutated_text(rng, (SEEDS / f"{name}.yaml").read_text(), YAML_WORDS)
    return yaml.safe_dump(mutated(rng, scenes.seed(name)[0]))


def kubeconfigs(rng, folder):
    """Only read: nothing connects, and no plugin runs."""
    load_connection(
        str(saved(folder, "kubeconfig", _settings(rng, "kubeconfig"))), rng.choice([None, "plugin", "certificate"])
    )


def serve_settings(rng, folder):
    variable = rng.choice(["PORT", "CORS_ALLOWED_ORIGIN_LIST", "REPLAYER_ENABLED", "SEATRIAL_TOKEN", *["OTHER"] * 9])
    load_settings(str(saved(folder, "config.yaml", _settings(rng, "serve"))), {variable: str(any_scalar(rng))}, {})


def scheduler_configs(rng, folder):
    text = _settings(rng, "scheduler").replace(
        "io/v1\n", rng.choice(["io/v1\n"] * 18 + ["io/v1beta1\n", "io/v1beta3\n"])
    )
    if rng.random() < 0.2:
        holder = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"config.yaml": text}}
        text = yaml.safe_dump(rng.choice([holder, mutated(rng, holder)]))
    objects = saved(folder, "objects.json", scenes.seed("nodes", "pods") + scenes.gang())
    flags = ["--skip-unknown-plugins"] * rng.randint(0, 1)
    replayed(rng, folder, objects, "--scheduler-config", saved(folder, "config.yaml", text), "--until", UNTIL, *flags)
