"""A real hub and real members for `seatrial federate`, which gets only the rights that deploy/ gives it."""

import json
import os
import re
import signal
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

import httpx
from click.testing import CliRunner

from seatrial.cli.main import cli
from seatrial.multicluster.federate.lease import PATH as LEASE
from tests.support.api_stubs import kubeconfig
from tests.support.commands import words
from tests.support.metrics_server import HPA_CONTROLLER, QUICK_HPA, RUNNING_STATUS, MetricsServer
from tests.support.paths import ROOT
from tests.support.plane import Plane, Refused, body_of, object_url

DEPLOY = ROOT / "deploy"
ACCOUNT = "system:serviceaccount:kube-system:seatrial-federation"
ENABLED = "federatedhpa.karmada.io/enabled"
PATIENCE_SECONDS = 180
TARGET_MILLICORES = 50
"""What a pod of `deployment` uses when `hpa` is content."""


def until(read, expected=True):
    """Wait for `read()` to give this, and say what it gave if it never does."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (found := read()) != expected:
        assert time.monotonic() < deadline, f"expected {expected}, and still have {found}"
        time.sleep(0.1)


def run(*arguments, status=0):
    """A command that ends by itself, in this process: starting another takes longer than it does."""
    done = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.stderr
    return done


class AuditedPlane(Plane):
    """`limited` is the kubeconfig of the account in deploy/federate-ROLE.yaml, all of whose requests are logged."""

    def __init__(self, folder, role, flags=()):
        self._folder, self._role = folder, role
        folder.mkdir(exist_ok=True)
        rule = {"level": "Request", "users": [ACCOUNT], "omitStages": ["RequestReceived"]}
        policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]}
        (folder / "policy.json").write_text(json.dumps(policy))
        super().__init__([f"--audit-policy-file={folder}/policy.json", f"--audit-log-path={folder}/audit.log", *flags])

    def __enter__(self):
        with ExitStack() as stack:
            super().__enter__()
            stack.push(self)
            self.kubectl("apply", "--warnings-as-errors", "-f", DEPLOY / f"federate-{self._role}.yaml")
            self.secret = self.kubectl("create", "token", "seatrial-federation", "-n", "kube-system").strip()
            self.limited = self.kubeconfig_at("limited", self.url)
            stack.pop_all()
        return self

    def kubeconfig_at(self, name, url):
        return kubeconfig(self._folder / name, url, {"token": self.secret}, insecure_skip_tls_verify=True)

    def requests(self):
        return [json.loads(line) for line in (self._folder / "audit.log").read_text().split("\n")[:-1]]

    def writes(self, namespace=None):
        """Those that were made."""
        return [
            each
            for each in self.requests()
            if each["verb"] not in ("get", "list", "watch")
            and each["responseStatus"]["code"] < 300
            and namespace in (None, each["objectRef"].get("namespace"))
        ]

    def find(self, obj):
        answer = self.api.get(object_url(obj))
        return None if answer.status_code == 404 else body_of(answer)

    def read(self, obj, path):
        found = self.find(obj)
        for name in path.split("."):
            found = found and found.get(name)
        return found

    @contextmanager
    def frozen(self):
        """The API server keeps its connections, and answers nothing."""
        pid = self._processes._running["kube-apiserver"].pid
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)

    @contextmanager
    def killed(self):
        self.stop("kube-apiserver")
        try:
            yield
        finally:
            self.apiserver()


class _SharedDemand(MetricsServer):
    """A namespace's pods share its demand equally. Without one, their metrics fail and the HPA does nothing."""

    def __init__(self, plane):
        super().__init__(plane)
        self.millicores, self._counts = {}, Counter()
        self.usage = self._usage

    def _pods(self, namespace, url):
        pods = super()._pods(namespace, url)
        self._counts[namespace] = len(pods)
        # A sample of a pod that has not started would be dropped, and the HPA would see too little.
        return pods if all(pod["status"]["phase"] == "Running" for pod in pods) else []

    def _usage(self, pod):
        namespace = pod["metadata"]["namespace"]
        demand = self.millicores.get(namespace)
        return demand and {"cpu": f"{demand // self._counts[namespace]}m"}


class Member(AuditedPlane):
    """With the real Deployment, ReplicaSet and HPA controllers. A thread stands in for the kubelets."""

    def __init__(self, folder):
        super().__init__(folder, "member")
        self._stack = ExitStack()

    def __enter__(self):
        with ExitStack() as stack:
            super().__enter__()
            stack.push(self)
            self._demand = self._stack.enter_context(_SharedDemand(self))
            self.controllers([HPA_CONTROLLER, "deployment-controller", "replicaset-controller"], QUICK_HPA)
            ending = threading.Event()
            thread = threading.Thread(target=self._start_pods, args=(ending,), daemon=True)
            thread.start()
            self._stack.callback(ending.set)
            stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()
        super().__exit__()

    def load(self, namespace, pods):
        """As much as that many pods are meant to carry."""
        self._demand.millicores[namespace] = pods * TARGET_MILLICORES

    def _start_pods(self, ending):
        while not ending.wait(0.2):
            with suppress(httpx.HTTPError, Refused, RuntimeError):
                pending = body_of(self.api.get("/api/v1/pods", params={"fieldSelector": "status.phase=Pending"}))
                for pod in pending["items"]:
                    self.patch({"apiVersion": "v1", "kind": "Pod", **pod}, {"status": RUNNING_STATUS}, "status")


class Federation:
    def __init__(self, folder, hub=None):
        self._folder = folder
        self.hub = hub or AuditedPlane(folder / "hub", "hub")
        self.east, self.west = Member(folder / "east"), Member(folder / "west")
        self.members = (self.east, self.west)
        self._stack = ExitStack()

    def __enter__(self):
        with self._stack as stack:
            with ThreadPoolExecutor() as pool:
                list(pool.map(stack.enter_context, (self.hub, *self.members)))
            run(*self.arguments(hub=self.hub.kubeconfig), "--install-crds", "--duration=0", "--listen=0")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def arguments(self, hub=None):
        members = [f"--member=east={self.east.limited}", f"--member=west={self.west.limited}"]
        return ["federate", f"--kubeconfig={hub or self.hub.limited}", *members]

    def controller(self, *more):
        return Running(self._folder, *self.arguments(), *more)

    def clear(self, namespace):
        """No controller is running, and the next one is to find nothing of this."""
        self.hub.api.delete(LEASE)
        for plane in (self.hub, *self.members):
            for obj in (hpa(namespace), deployment(namespace), binding(namespace)):
                with suppress(Refused):
                    plane.patch(obj, {"metadata": {"finalizers": None}})
                    plane.delete(obj)

    def ranges(self, namespace):
        found = (member.read(hpa(namespace), "spec") for member in self.members)
        return [spec and (spec["minReplicas"], spec["maxReplicas"]) for spec in found]

    def replicas(self, namespace):
        return [member.read(deployment(namespace), "spec.replicas") for member in self.members]

    def total(self, namespace):
        return body_of(self.hub.api.get(f"{object_url(deployment(namespace))}/scale"))["spec"].get("replicas")

    def overwrites(self, namespace):
        """The controller's changes to the replicas of a member's workload, as the members logged them."""
        patches = [each for member in self.members for each in member.writes(namespace) if each["verb"] == "patch"]
        return [each["requestObject"] for each in patches if "replicas" in each["requestObject"].get("spec", {})]


class Running:
    """The command in a process of its own."""

    def __init__(self, folder, *arguments):
        folder = Path(mkdtemp(dir=folder))
        self._out, self._err = folder / "stdout", folder / "stderr"
        with self._out.open("w") as out, self._err.open("w") as err:
            command = words(*arguments, "--listen=0", "-o", "json")
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            if failure is None and self.process.returncode is None:
                self.stop()
        finally:
            self.kill()
            print(self.said, self._out.read_text())

    @property
    def said(self):
        return self._err.read_text()

    @property
    def writes(self):
        return [json.loads(line) for line in self._out.read_text().split("\n")[:-1]]

    def says(self, text, times=1):
        until(lambda: self.said.count(text) >= times or self.process.poll() is not None)
        assert self.said.count(text) >= times, self.said

    def get(self, path):
        self.says("Serving")
        return httpx.get(re.search(r"/metrics at (\S+)", self.said)[1] + path, trust_env=False, timeout=60)

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        assert self.process.wait(PATIENCE_SECONDS) == 0 and "Traceback" not in self.said, self.said

    def kill(self):
        self.process.kill()
        self.process.wait()


def namespace(name):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def deployment(namespace, replicas=2, image="web:1"):
    labels = {"app": "web"}
    container = {"name": "web", "image": image, "resources": {"requests": {"cpu": f"{2 * TARGET_MILLICORES}m"}}}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return _named("apps/v1", "Deployment", namespace, spec)


def hpa(namespace, least=2, most=10, *, federated=True):
    target = {"type": "Utilization", "averageUtilization": 50}
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        "minReplicas": least,
        "maxReplicas": most,
        "metrics": [{"type": "Resource", "resource": {"name": "cpu", "target": target}}],
    }
    labels = {ENABLED: "true"} if federated else {}
    return _named("autoscaling/v2", "HorizontalPodAutoscaler", namespace, spec, labels=labels)


def policy(namespace, **weights):
    listed = [{"targetCluster": {"clusterNames": [name]}, "weight": weight} for name, weight in weights.items()]
    placement = {
        "clusterAffinity": {"clusterNames": list(weights)},
        "replicaScheduling": {"replicaSchedulingType": "Divided", "weightPreference": {"staticWeightList": listed}},
    }
    spec = {"resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Deployment"}], "placement": placement}
    return _named("policy.karmada.io/v1alpha1", "PropagationPolicy", namespace, spec)


def binding(namespace, **replicas):
    """As Karmada's scheduler would leave it."""
    spec = {
        "resource": {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": namespace, "name": "web"},
        "replicas": sum(replicas.values()),
        "placement": policy(namespace, **replicas)["spec"]["placement"],
        "clusters": [{"name": name, "replicas": count} for name, count in replicas.items()],
    }
    return _named("work.karmada.io/v1alpha2", "ResourceBinding", namespace, spec, name="web-deployment")


def _named(api_version, kind, namespace, spec, **meta):
    meta = {"namespace": namespace, "name": "web", **meta}
    return {"apiVersion": api_version, "kind": kind, "metadata": meta, "spec": spec}
