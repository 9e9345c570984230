"""`python -m benchmarks.shrink`: one cause is planted in a production day, and `seatrial shrink` must find it."""

import json
import resource
import subprocess
import tempfile
from pathlib import Path

import click

from benchmarks.production_day import DAY, Scale, write_day
from benchmarks.real_objects import stamp
from benchmarks.replay_time import SEATRIAL

MOST_OBJECTS = 10
POD = "planted/subject"
FAULTY = """
from seatrial.plugin import score_plugin


@score_plugin
def Faulty(pod, node):
    return int(pod.labels.get("shard", "0")) % 100
"""
ENABLING = {
    "apiVersion": "kubescheduler.config.k8s.io/v1",
    "kind": "KubeSchedulerConfiguration",
    "profiles": [{"plugins": {"multiPoint": {"enabled": [{"name": "Faulty"}]}}}],
}
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def _node(name, **labels):
    status = {"allocatable": {"cpu": "8", "memory": "32Gi", "pods": "110"}}
    taints = [{"key": "planted", "effect": "NoSchedule"}]
    meta = {"name": name, "labels": {"pool": "planted", **labels}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": meta, "spec": {"taints": taints}, "status": status}


def _pod(name, ports=(), labels=None, **spec):
    main = {"name": "main", "image": "app:1", "ports": list(ports), "resources": {"requests": {"cpu": "100m"}}}
    own = {"nodeSelector": {"pool": "planted"}, "tolerations": [{"key": "planted", "operator": "Exists"}]}
    meta = {"name": name, "namespace": "planted", "labels": labels or {}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": meta, "spec": {"containers": [main], **own, **spec}}


def _cases(folder):
    """Each has its name, what is planted at which hour, the flags, and what must be left."""
    (folder / "faulty.py").write_text(FAULTY)
    (folder / "faulty.json").write_text(json.dumps(ENABLING))
    port = [{"containerPort": 80, "hostPort": 8443}]
    taken = [(2, _node("edge")), (5, _pod("holder", port)), (18, _pod("subject", port))]
    term = {"weight": 100, "preference": {"matchExpressions": [{"key": "disk", "operator": "Exists"}]}}
    drawn = _pod("subject", affinity={"nodeAffinity": {_PREFERRED: [term]}})
    preferred = [(2, _node("edge", disk="ssd")), (2, _node("rival")), (18, drawn)]
    poison = [(2, _node("edge")), (2, _node("rival")), (18, _pod("subject", labels={"shard": "seven"}))]
    plugin = ["--plugin", folder / "faulty.py", "--scheduler-config", folder / "faulty.json"]
    check = 'grep -q \'"holder"\' "$1" && grep -q \'"subject"\' "$1"'
    return [
        ("--pending: a host port is taken", taken, ["--pending", POD], {POD, "planted/holder", "edge"}),
        ("--on-node: a preferred label", preferred, ["--on-node", f"{POD}=edge"], {POD, "edge", "rival"}),
        ("--crash: a label that is no number", poison, ["--crash", *plugin], {POD}),
        ("--check: two pods, by grep", taken, ["--check", check], {POD, "planted/holder"}),
    ]


def _cpu_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


@click.command()
@click.option("--smaller", default=75, help="The day of 5,000 nodes and 300,000 pods, this many times smaller.")
def main(smaller):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_day(folder / "day.jsonl.zst", Scale().shrunk(smaller), seed=1)
        print(f"{'symptom':36} {'events':>8} {'objects':>8} {'left':>5} {'runs':>5} {'CPU s':>8}")
        for title, planted, flags, needed in _cases(folder):
            events = ({"time": stamp(hour * DAY // 24), "event": "Add", "resource": obj} for hour, obj in planted)
            (folder / "planted.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
            sources = [folder / "day.jsonl.zst", folder / "planted.jsonl"]
            began = _cpu_seconds()
            command = [SEATRIAL, "shrink", *sources, *flags, "--out", folder / "small.jsonl", "--force", "-o", "json"]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                raise click.ClickException(done.stderr)
            report, seconds = json.loads(done.stdout), _cpu_seconds() - began
            sizes = f"{report['original']['events']:8,} {report['original']['objects']:8,} {report['objects']:5}"
            print(f"{title:36} {sizes} {report['runs']:5} {seconds:8.1f}", flush=True)
            left = {each["name"] for each in report["kept"]}
            if report["objects"] > MOST_OBJECTS or not needed <= left:
                raise click.ClickException(f"the cause was not found; these are left: {sorted(left)}")


if __name__ == "__main__":
    main()
