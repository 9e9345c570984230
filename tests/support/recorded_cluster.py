"""Real clusters to record, objects full of secrets to put in them, and the commands as processes."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx

from seatrial.base.warnings import Warnings
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import key_of
from seatrial.sources.state import state_at
from seatrial.sources.text.content import BrokenOff, Content
from seatrial.sources.text.files import File
from seatrial.sources.timeline import Timeline
from tests.support.api_stubs import eventually, kubeconfig
from tests.support.paths import ROOT
from tests.support.plane import Plane, body_of

MANIFESTS = ROOT / "deploy" / "recorder.yaml"
RECORDER = "system:serviceaccount:seatrial:recorder"
MARKER = "hunter2-marker"
LAST_APPLIED = {"kubectl.kubernetes.io/last-applied-configuration": MARKER, "team": "kept"}


@contextmanager
def audited_plane(folder):
    """With deploy/recorder.yaml applied. `reader` is its kubeconfig, and `audit` the log of what it asked."""
    policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata", "users": [RECORDER]}]}
    (folder / "policy.json").write_text(json.dumps(policy))
    with Plane([f"--audit-policy-file={folder}/policy.json", f"--audit-log-path={folder}/audit.log"]) as plane:
        plane.kubectl("apply", "--validate=strict", "--warnings-as-errors", "-f", MANIFESTS)
        token = plane.kubectl("create", "token", "recorder", "-n", "seatrial").strip()
        plane.reader = kubeconfig(folder / "reader", plane.url, {"token": token}, insecure_skip_tls_verify=True)
        plane.audit = folder / "audit.log"
        yield plane


def compact(plane):
    revision = body_of(plane.api.get("/api/v1/namespaces"))["metadata"]["resourceVersion"]
    url = f"http://127.0.0.1:{plane._etcd_port}/v3/kv/compaction"
    httpx.post(url, json={"revision": revision, "physical": True}, trust_env=False, timeout=60).raise_for_status()


def command(*arguments):
    return [sys.executable, "-m", "seatrial", *map(str, arguments)]


def run(*arguments, status=0, **options):
    done = subprocess.run(command(*arguments), capture_output=True, text=True, timeout=240, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


@contextmanager
def recording(config, path, *arguments, **options):
    """The recorder's process, once its snapshot is written."""
    words = command("record", "--kubeconfig", config, "--path", path, *arguments)
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            said = []
            while not said or not said[-1].startswith("Recording"):
                said.append(process.stderr.readline())
                assert said[-1], "".join(said)
            yield process
        finally:
            process.kill()


def stopped(process, number=signal.SIGTERM):
    process.send_signal(number)
    output, errors = process.communicate(timeout=60)
    assert process.returncode == 0, errors
    return output


def text_of(path):
    blocks = []
    with suppress(BrokenOff):
        blocks.extend(Content(File(path)))
    return b"".join(blocks).decode()


def lines_of(path):
    return [json.loads(line) for line in text_of(path).splitlines()]


def final_objects(path):
    warnings = Warnings()
    return {
        (kind_of(add.obj), key_of(add.obj)): add.obj for add in state_at(Timeline([path], warnings), 2**63, warnings)
    }


def wait_for(path, kind, key):
    eventually(lambda: (kind, key) in final_objects(path))


def make(api_version, kind, name, namespace=None, **fields):
    meta = {"name": name, **({"namespace": namespace} if namespace else {}), **fields.pop("metadata", {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": meta, **fields}


def plain_pod(name, namespace, **labels):
    spec = {"containers": [{"name": "app", "image": "app"}]}
    return make("v1", "Pod", name, namespace, metadata={"labels": labels}, spec=spec)


def secretive_container(name, *, probed=True):
    run_it = {"exec": {"command": ["sh", "-c", MARKER]}}
    get_it = {"httpGet": {"port": 80, "path": f"/up?key={MARKER}", "httpHeaders": [{"name": "Key", "value": MARKER}]}}
    from_field = {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}
    container = {"name": name, "image": "app", "command": [MARKER], "args": [f"--key={MARKER}"]}
    container["env"] = [{"name": "KEY", "value": MARKER}, from_field]
    probes = {"livenessProbe": run_it, "readinessProbe": get_it, "startupProbe": run_it}
    more = {**probes, "lifecycle": {"postStart": run_it, "preStop": get_it}, "resources": {"requests": {"cpu": "1"}}}
    mounts = {"volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}]}
    return {**container, **mounts, **(more if probed else {})}


def secretive_objects(namespace):
    """A pod and every kind of workload, with the marker wherever it can be given at creation."""
    claim = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    spec = {
        "containers": [secretive_container("app")],
        "initContainers": [secretive_container("init", probed=False)],
        "volumes": [{"name": "scratch", "emptyDir": {}}, claim],
    }
    labels = {"app": "secretive", "env": "production", "command": "kept"}
    template = {"metadata": {"labels": labels, "annotations": LAST_APPLIED}, "spec": spec}
    steady = {"selector": {"matchLabels": labels}, "template": template}
    job = {"template": {**template, "spec": {**spec, "restartPolicy": "Never"}}}
    specs = {
        ("v1", "Pod"): spec,
        ("v1", "ReplicationController"): {"selector": labels, "template": template},
        ("v1", "Service"): {"selector": labels, "ports": [{"port": 80}]},
        **{("apps/v1", kind): steady for kind in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")},
        ("batch/v1", "Job"): job,
        ("batch/v1", "CronJob"): {"schedule": "0 0 * * *", "jobTemplate": {"spec": job}},
    }
    meta = {"labels": labels, "annotations": LAST_APPLIED}
    return [make(*kind, "secretive", namespace, metadata=meta, spec=spec) for kind, spec in specs.items()]


def secretive_status():
    ended = {"terminated": {"exitCode": 1, "message": MARKER}}
    state = {"image": "app", "imageID": "", "ready": False, "restartCount": 1, "lastState": ended}
    return {
        "containerStatuses": [{"name": "app", **state, "state": {"waiting": {"reason": "Failed", "message": MARKER}}}],
        "initContainerStatuses": [{"name": "init", **state, "state": ended}],
    }
