"""Input past each limit, at its default. `python -m tests.support.past_limits [WORD]` runs all under a 1 GiB cap."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import msgspec

from tests.support import autoscalers
from tests.support.commands import words
from tests.support.plane import free_ports
from tests.support.scenes import node, pod
from tests.support.sources import event, json_lines
from tests.support.stages import cel, is_in, phase, stage
from tests.support.workloads import cron_job, job, later, workload

MIB, CAP = 1 << 20, 1 << 30
ONE_POD = [node("a"), pod("p")]
EVENT = json_lines(event(0, node("a")))
YAML_POD = b"apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  extra: "
KWOK_POD = b"# $(time-offset-nanosecond 1)\n" + YAML_POD
CONFIG = b"apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\nextra: "
LAUGHS = b"\n    a0: &a0 [x]\n" + b"".join(
    b"    a%d: &a%d [%b]\n" % (n + 1, n + 1, b",".join([b"*a%d" % n] * 9)) for n in range(12)
)
TEN = "[0,1,2,3,4,5,6,7,8,9]"


class Case(NamedTuple):
    limit: str
    """What the refusal must name."""
    content: Callable[[], object]
    """Bytes, objects, files by name, or the size of a file that is all holes but for its start."""
    command: str = "replay input"
    quick: bool = True

    def arguments(self, folder):
        content = self.content()
        files = {"pod.json": ONE_POD} | (content if isinstance(content, dict) else {"input": content})
        for name, data in files.items():
            with (folder / name).open("wb") as file:
                if isinstance(data, int):
                    file.write(YAML_POD + b"x" * 100_000)
                    file.truncate(data)
                else:
                    file.write(json.dumps(data).encode() if isinstance(data, list) else data)
        return [str(folder / word) if word in files else word for word in self.command.split()]


def zstd(data, window_log=20):
    module = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    packer = module.ZstdCompressor(options={module.CompressionParameter.window_log: window_log})
    return packer.compress(data) + packer.flush()


def gzip(data):
    return zlib.compress(data, wbits=31)


def just_under_the_ratio(filler):
    """About 10 MB that unpack to over 4 GiB."""
    member = gzip(b"# " + os.urandom(1200).hex().encode() + b"\n" + filler * (MIB // len(filler)))
    return gzip(YAML_POD + b"1\n") + member * 4400


def parquet(rows, cell="1", groups=1, headers=("cpu",)):
    from arro3 import core

    return parquet_of(dict.fromkeys(headers, core.Array([cell] * rows, core.DataType.string())), groups)


def parquet_list(length):
    from arro3 import core

    offsets, items = (core.Array(each, core.DataType.int32()) for each in ([0, length], [0] * length))
    return parquet_of({"cpu": core.list_array(offsets, items)})


def parquet_of(columns, groups=1):
    from arro3 import core, io

    batch = core.RecordBatch.from_pydict(columns)
    with tempfile.TemporaryDirectory() as folder:
        io.write_parquet(core.Table.from_batches([batch] * groups), Path(folder, "p"), compression="zstd(3)")
        return Path(folder, "p").read_bytes()


def chatty_plugin():
    plugin = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "yes"}
    return json_lines(
        {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": {"server": f"https://127.0.0.1:{free_ports(1)[0]}"}}],
            "users": [{"name": "u", "user": {"exec": plugin}}],
        }
    )


def simkube(obj):
    return {"config": {"trackedObjects": {}}, "events": [{"ts": 1, "applied_objs": [obj], "deleted_objs": []}]}


def huge():
    return pod("p", extra="x" * (17 * MIB))


def deep(levels):
    return b"[" * levels + b"]" * levels


def holding(obj, text):
    return json_lines(obj).replace(b'"HOLE"', text)


def selecting(term):
    return lambda: [*ONE_POD, stage("s", term, status="phase: Running")]


def rendering(template):
    return lambda: [*ONE_POD, stage("s", phase("Pending"), status=template)]


def widgets(**spec):
    widget = {"apiVersion": "example.test/v1", "kind": "Widget", "metadata": {"name": "w"}}
    return lambda: [widget, stage("s", kind="Widget", group="example.test/v1", **spec)]


def nested(inner, levels):
    return "".join(f"{TEN}.all(x{level}, " for level in range(levels)) + inner + ")" * levels


BREED = {"apply": {"template": "{apiVersion: example.test/v1, kind: Widget, metadata: {generateName: w-}}"}}
HOLE = pod("p", extra="HOLE")
AS_CONFIG, AS_KUBECONFIG = "replay pod.json --scheduler-config input", "import --path unused --kubeconfig input"
MEMORY = "memory"

CASES = {
    "JSON object": Case("OBJECT_SIZE", lambda: [huge()]),
    "YAML text": Case("OBJECT_SIZE", lambda: YAML_POD + b"x" * (17 * MIB)),
    "YAML text of 150 MiB": Case("OBJECT_SIZE", lambda: YAML_POD + b"x" * (150 * MIB), quick=False),
    "YAML values": Case("OBJECT_SIZE", lambda: YAML_POD + b"[" + b"1," * (50 * MIB) + b"]", quick=False),
    "YAML empty maps": Case("OBJECT_SIZE", lambda: YAML_POD + b"[" + b"{}," * (30 * MIB) + b"]", quick=False),
    "YAML list beside spec": Case(
        "OBJECT_SIZE", lambda: YAML_POD + b"1\nmore:\n" + b"- {a: 1}\n" * (10 * MIB), quick=False
    ),
    "recorded line": Case("OBJECT_SIZE", lambda: EVENT + json_lines(event(1, huge()))),
    "first recorded line": Case("OBJECT_SIZE", lambda: json_lines(event(1, huge())) + EVENT),
    "SimKube object": Case("OBJECT_SIZE", lambda: msgspec.msgpack.encode(simkube(huge()))),
    "KWOK object": Case("OBJECT_SIZE", lambda: KWOK_POD + b"x" * (17 * MIB)),
    "scheduler configuration": Case("OBJECT_SIZE", lambda: CONFIG + b"x" * (17 * MIB), AS_CONFIG),
    "kubeconfig": Case("OBJECT_SIZE", lambda: b"kind: Config\nx: " + b"x" * (17 * MIB), AS_KUBECONFIG),
    "serve settings": Case("OBJECT_SIZE", lambda: b"x: " + b"x" * (17 * MIB), "serve --config input"),
    "file": Case("FILE_SIZE", lambda: (4 << 30) + 1, quick=False),
    "file over the cap": Case(MEMORY, lambda: 2 << 30, quick=False),
    "file near the cap": Case(MEMORY, lambda: YAML_POD + b"x" * (600 * MIB), quick=False),
    "gzip just under the ratio": Case(MEMORY, lambda: just_under_the_ratio(b"# comment\n"), quick=False),
    "deep JSON": Case("NESTING", lambda: holding(HOLE, deep(300))),
    "very deep JSON": Case("NESTING", lambda: holding(HOLE, deep(MIB))),
    "deep YAML": Case("NESTING", lambda: YAML_POD + deep(MIB)),
    "deep event": Case("NESTING", lambda: EVENT + holding(event(1, HOLE), deep(300))),
    "very deep event": Case("NESTING", lambda: EVENT + holding(event(1, HOLE), deep(MIB))),
    "deep SimKube object": Case("NESTING", lambda: holding(simkube(HOLE), deep(300))),
    "very deep SimKube object": Case("NESTING", lambda: holding(simkube(HOLE), deep(MIB))),
    "deep configuration": Case("NESTING", lambda: CONFIG + deep(MIB), AS_CONFIG),
    "aliases": Case("ALIAS_VALUES", lambda: YAML_POD + LAUGHS),
    "aliases in a kubeconfig": Case("ALIAS_VALUES", lambda: b"kind: Config\nx:" + LAUGHS, AS_KUBECONFIG),
    "gzip of empty lines": Case("EXPANSION", lambda: gzip(EVENT) + gzip(b"\n" * (8 * MIB)) * 500),
    "zstd of events": Case("EXPANSION", lambda: zstd(EVENT * 50_000) * 500),
    "zstd of rows": Case("EXPANSION", lambda: zstd(b"cpu,duration\n") + zstd(b"1,1\n" * (2 * MIB)) * 500),
    "zstd of YAML": Case("EXPANSION", lambda: zstd(YAML_POD) + zstd(b" " * (8 * MIB)) * 500),
    "zstd window": Case("ZSTD_WINDOW", lambda: b"\x28\xb5\x2f\xfd\x00\xa8\x09\x00\x00\n"),
    "exec plugin": Case("CREDENTIAL_SIZE", chatty_plugin, AS_KUBECONFIG),
    "CSV line": Case("TABLE_LINE_SIZE", lambda: b"cpu,duration\n1," + b"1" * (2 * MIB) + b"\n"),
    "CSV cell": Case("TABLE_CELL_SIZE", lambda: b"cpu,duration,name\n1,1," + b"x" * 200_000 + b"\n"),
    "CSV columns": Case("TABLE_COLUMNS", lambda: b"cpu,duration" + b",x" * 1000 + b"\n1,1\n"),
    "CSV columns in a long line": Case("TABLE_COLUMNS", lambda: b"cpu,duration" + b",x" * 100_000 + b"\n1,1\n"),
    "CSV rows of pods": Case("TABLE_PODS", lambda: b"cpu,duration\n" + b"1,1\n" * 20_000_001, quick=False),
    "CSV rows of nodes": Case("TABLE_NODES", lambda: b"node,cpu\n" + b",4\n" * 1_000_001),
    "CSV pods": Case("TABLE_PODS", lambda: b"cpu,duration,count\n" + b"1,1,9000000\n" * 3),
    "CSV nodes": Case("TABLE_NODES", lambda: b"node,cpu,memory,count\na,4,8Gi,1000000000\n"),
    "Parquet rows": Case("TABLE_PODS", lambda: parquet(100_000, groups=201), quick=False),
    "Parquet rows of nodes": Case("TABLE_NODES", lambda: parquet(100_000, groups=11, headers=("node", "cpu"))),
    "Parquet columns": Case("TABLE_COLUMNS", lambda: parquet(1, headers=[f"c{n}" for n in range(1001)])),
    "Parquet list": Case("TABLE_CELL_SIZE", lambda: parquet_list(200_000)),
    "Parquet cell": Case("TABLE_CELL_SIZE", lambda: parquet(2, "x" * MIB)),
    "Parquet repeats": Case("EXPANSION", lambda: parquet(100, "x" * 100_000, groups=200), quick=False),
    "Parquet short cells": Case("EXPANSION", lambda: parquet(1_000_000, groups=9, headers=("cpu", *"abc"))),
    "Load rows": Case(
        "LOAD_POINTS",
        lambda: {
            "input": [autoscalers.load(cpu={"csv": "load.csv"})],
            "load.csv": b"time,value\n" + b"1,1\n" * (20 * MIB),
        },
        quick=False,
    ),
    "replicas": Case("REPLICAS", lambda: [workload("Deployment", replicas=2**31 - 1)]),
    "autoscaler's replicas": Case("REPLICAS", lambda: [autoscalers.hpa(least=10**6, most=10**7)]),
    "parallelism": Case("REPLICAS", lambda: [job(parallelism=10**9)]),
    "completions": Case("COMPLETIONS", lambda: [job(completions=10**9)]),
    "CronJob's parallelism": Case(
        "REPLICAS",
        lambda: [cron_job(jobTemplate={"spec": job(parallelism=10**9)["spec"]})],
    ),
    "Deployments together": Case("PODS", lambda: [workload("Deployment", f"w{n}", replicas=10**5) for n in range(11)]),
    "Deployments one after another": Case(
        "PODS", lambda: [later(n, workload("Deployment", f"w{n}"), replicas=150_000) for n in range(7)]
    ),
    "Jobs together": Case("PODS", lambda: [job(f"j{n}", parallelism=1000) for n in range(1001)]),
    "DaemonSets together": Case(
        "PODS", lambda: [*(node(f"n{n}") for n in range(2001)), *(workload("DaemonSet", f"d{n}") for n in range(500))]
    ),
    "Stage loop": Case("STAGE_STEPS", widgets(status="count: {{ add1 .status.count }}")),
    "fast Stage loop": Case(
        "STAGE_FAST_STEPS",
        widgets(status="count: {{ add1 .status.count }}", after=0.003),
        "replay input --until 1d",
    ),
    "Stage chain": Case("STAGE_STEPS", widgets(steps=[BREED])),
    "Stage tree": Case("STAGE_DESCENDANTS", widgets(steps=[BREED, BREED]), quick=False),
    "jq recursion": Case("EXPRESSION_TIME", selecting(is_in("def f: f; f", "x"))),
    "jq loop": Case("EXPRESSION_TIME", selecting(is_in("last(repeat(1))", "x")), quick=False),
    "jq stack": Case("EXPRESSION_", selecting(is_in("def f: [f]; f", "x")), quick=False),
    "jq outputs": Case("EXPRESSION_ITEMS", selecting(is_in("range(1e12)", "x"))),
    "jq list": Case("EXPRESSION_", selecting(is_in("[range(1e12)]", "x")), quick=False),
    "jq product": Case("EXPRESSION_MEMORY", selecting(is_in('"x" * 1e9 | length', "x"))),
    "CEL loops": Case("EXPRESSION_TIME", selecting(cel(nested("true", 9)))),
    "CEL doubling": Case(
        "EXPRESSION_MEMORY", selecting(cel("['x']" + ".map(s, s+s+s+s)" * 18 + " == []")), quick=False
    ),
    "template count": Case("EXPRESSION_ITEMS", rendering("{{ until 999999999 }}")),
    "template loops": Case("EXPRESSION_ITEMS", rendering("{{ range 99999 }}{{ range 99999 }}{{ end }}{{ end }}")),
    "template product": Case("EXPRESSION_MEMORY", rendering('{{ repeat 99999 (repeat 99999 "x") }}')),
    "template doubling": Case(
        "EXPRESSION_MEMORY", rendering('{{ $s := "x" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}'), quick=False
    ),
    "template tree": Case(
        "EXPRESSION_", rendering("{{ $l := 1 }}{{ range 60 }}{{ $l = list $l $l }}{{ end }}{{ $l }}"), quick=False
    ),
    "template recursion": Case(
        "EXPRESSION_", rendering('{{ define "f" }}{{ template "f" }}{{ end }}{{ template "f" }}')
    ),
    "line in lint": Case("OBJECT_SIZE", lambda: EVENT + json_lines(event(1, huge())), "lint input"),
    "line in a sweep": Case("OBJECT_SIZE", lambda: EVENT + json_lines(event(1, huge())), "sweep input --seeds 1"),
    "replicas in lint": Case("REPLICAS", lambda: [workload("Deployment", replicas=10**6)], "lint input"),
    "replicas in a sweep": Case("REPLICAS", lambda: [workload("Deployment", replicas=10**6)], "sweep input --seeds 1"),
    "seeds": Case("SEEDS", lambda: ONE_POD, "compare input --seeds 1001"),
    "sweep runs": Case("SWEEP_RUNS", lambda: ONE_POD, "sweep input --nodes 1..200 --load 1..200"),
    "rows": Case("ROWS", lambda: ONE_POD, "allocation input --until 24h --every 1ms -o csv"),
    "rows in memory": Case("ROWS_IN_MEMORY", lambda: ONE_POD, "allocation input --until 24h --every 10ms -o json"),
}


def capped(arguments, cap=CAP):
    """The exit status, the last line of stderr and the CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        ["sh", "-c", f'ulimit -v {cap >> 10}; ulimit -t 30; exec "$@"', "sh", *words(*arguments)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=400,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    last = done.stderr.strip().rpartition("\n")[2]
    return done.returncode, last, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(wanted):
    failures = 0
    for name, case in CASES.items():
        if not wanted or any(word in name for word in wanted):
            with tempfile.TemporaryDirectory() as folder:
                status, said, seconds = capped(case.arguments(Path(folder)))
            good = status == 2 and seconds < 10 and case.limit in said
            failures += not good
            print(f"{seconds:5.1f} s  {name}" + ("" if good else f"  FAILED with {status}: {said[:300]}"), flush=True)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
