"""Files that KWOK's tools wrote of a real cluster. Run this module with `python -m` to write them again."""

import gzip
import re
import signal
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import yaml

from seatrial import Simulation
from seatrial.run.simulation import engine_of
from tests.support.kwok import environment, outside
from tests.support.plane import Plane, body_of, object_url

WRITTEN = Path(__file__).parent / "kwok"
KINDS = "node,pod,service,priorityclass.scheduling.k8s.io,storageclass.storage.k8s.io"


def thing(version, kind, name, **fields):
    place = {"namespace": "default"} if kind in ("Pod", "Service") else {}
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, **place}, **fields}


def pod(name, cpu, **spec):
    container = {"name": "main", "image": "example.com/i:1", "resources": {"requests": {"cpu": cpu}}}
    return thing("v1", "Pod", name, spec={"containers": [container], **spec})


def load(plane):
    room = {"cpu": "4", "pods": "10"}
    status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
    plane.create(thing("v1", "Node", "a", status=status))
    plane.create(thing("storage.k8s.io/v1", "CSINode", "a", spec={"drivers": []}))
    plane.create(thing("scheduling.k8s.io/v1", "PriorityClass", "high", value=10))
    plane.create(thing("storage.k8s.io/v1", "StorageClass", "fast", provisioner="example.com/disks"))
    plane.create(thing("v1", "Service", "web", spec={"clusterIP": "None"}))
    plane.patch(plane.create(pod("old", "1", nodeName="a")), {"status": {"phase": "Running"}}, "status")


def change(plane):
    """The pod `web` has a Service's name, and the node a CSINode's."""
    web = plane.create(pod("web", "2"))
    binding = {"metadata": {"name": "web"}, "target": {"name": "a"}}
    body_of(plane.api.post(f"{object_url(web)}/binding", json=binding))
    plane.patch(web, {"status": {"phase": "Running"}}, "status")
    plane.patch(thing("v1", "Node", "a"), {"metadata": {"labels": {"zone": "east"}}})
    plane.patch(thing("scheduling.k8s.io/v1", "PriorityClass", "high"), {"globalDefault": True})
    plane.delete(thing("storage.k8s.io/v1", "StorageClass", "fast"))
    time.sleep(2)
    plane.patch(web, {"status": {"phase": "Succeeded"}}, "status")
    plane.delete(pod("old", "1"))
    plane.create(pod("large", "5"))


def write_files(folder):
    kwokctl, kectl = outside("KWOKCTL"), outside("KECTL")
    with Plane() as plane, ExitStack() as stack:
        # What `kwokctl create cluster` would leave, had it started this control plane.
        home = plane.dir / "kwok/clusters/kwok"
        home.mkdir(parents=True)
        (home / "kubeconfig.yaml").write_text(plane.kubeconfig.read_text())
        settings = {"apiVersion": "config.kwok.x-k8s.io/v1alpha1", "kind": "KwokctlConfiguration"}
        (home / "kwok.yaml").write_text(yaml.safe_dump(settings | {"options": {"runtime": "binary"}}))
        export = [kwokctl, "snapshot", "export", f"--kubeconfig={plane.kubeconfig}", f"--filter={KINDS}"]
        record = [kectl, f"--endpoints=127.0.0.1:{plane._etcd_port}", "snapshot", "record"]
        load(plane)
        for name, command in {
            "kwokctl-save.yaml": [kwokctl, "snapshot", "save", "--format=k8s", f"--filter={KINDS}"],
            "kwokctl-export.yaml": export,
            "kectl-snapshot.yaml.gz": [*record, "--snapshot"],
        }.items():
            subprocess.run([*command, f"--path={folder / name}"], env=environment(plane), check=True)
        for name, command in {"kwokctl-record.yaml": [*export, "--record"], "kectl-record.yaml": record}.items():
            command = [*command, f"--path={folder / name}"]
            process = stack.enter_context(subprocess.Popen(command, env=environment(plane), stderr=subprocess.PIPE))
            stack.callback(process.send_signal, signal.SIGINT)
            assert any(b"Ctrl+C" in line for line in process.stderr)
        time.sleep(5)
        change(plane)
        time.sleep(3)


def keep(source, folder):
    """kectl writes all of etcd. What the API server puts there by itself is left out, and the rest is kept as it is."""
    packed = source.suffix == ".gz"
    text = (gzip.decompress(source.read_bytes()) if packed else source.read_bytes()).decode()
    ours = [each for each in text.split("\n---\n") if re.search(r"^  name: (a|high|fast|web|old|large)$", each, re.M)]
    (folder / source.name.removesuffix(".gz")).write_text("\n---\n".join(ours).rstrip("\n") + "\n")


def check(file):
    simulation = Simulation(file)
    result = simulation.run()
    cluster = engine_of(simulation).cluster.store
    pods = {each["name"]: each for each in result.pods}
    assert (result.warnings, cluster.get("Service", "default/web")["spec"]["clusterIP"]) == ([], "None")
    facts = (
        {name: (each["node"], each["outcome"]) for name, each in pods.items()},
        cluster.get("Node", "a")["metadata"]["labels"].get("zone"),
        cluster.get("PriorityClass", "high").get("globalDefault", False),
        list(cluster.all("StorageClass")),
    )
    if "record" not in file.name:
        assert facts == ({"old": ("a", "Running")}, None, False, ["fast"])
        return
    assert facts == ({"old": ("a", "Deleted"), "web": ("a", "Succeeded"), "large": (None, "Pending")}, "east", True, [])
    assert 0 < pods["web"]["created"] < pods["web"]["finished"] - 2 < pods["large"]["created"]


@pytest.mark.parametrize("name", ["kwokctl-save", "kwokctl-export", "kwokctl-record", "kectl-snapshot", "kectl-record"])
def test_a_file_that_a_tool_wrote_replays_as_the_cluster_went(name):
    check(WRITTEN / f"{name}.yaml")


@pytest.mark.real
def test_so_does_what_the_tools_write_now(tmp_path):
    write_files(tmp_path)
    assert len(list(tmp_path.iterdir())) == 5
    for file in tmp_path.iterdir():
        check(file)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        write_files(Path(scratch))
        for written in Path(scratch).iterdir():
            keep(written, WRITTEN)
