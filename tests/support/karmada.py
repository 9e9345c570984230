"""A real Karmada hub on loopback, with the definitions and webhook configurations of Karmada's own checkout."""

import base64
import os
import re
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.api_stubs import certificate
from tests.support.federation_planes import AuditedPlane, namespace, until
from tests.support.metrics_server import register_apis
from tests.support.plane import free_ports

CHECKOUT, PROGRAMS = os.environ.get("SEATRIAL_TEST_KARMADA"), os.environ.get("SEATRIAL_TEST_KARMADA_BIN")
needs_karmada = pytest.mark.skipif(
    not (CHECKOUT and PROGRAMS), reason="SEATRIAL_TEST_KARMADA and SEATRIAL_TEST_KARMADA_BIN are not set"
)
SYSTEM = "karmada-system"
CLUSTERS = "/apis/cluster.karmada.io/v1alpha1/clusters"
_NO_PORTS = ("--metrics-bind-address=0", "--health-probe-bind-address=127.0.0.1:0")
_SOLE = ("--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=500")


def cluster(name, labels=None, **spec):
    meta = {"name": name} | ({"labels": labels} if labels else {})
    return {"apiVersion": "cluster.karmada.io/v1alpha1", "kind": "Cluster", "metadata": meta, "spec": spec}


class KarmadaHub(AuditedPlane):
    """Entering starts the aggregated API server, the webhook and the scheduler. The controllers start on request."""

    def __init__(self, folder):
        # One certificate serves for the webhook, and as the API server's identity before the aggregated one.
        folder.mkdir(exist_ok=True)
        self._pair = public, key = certificate(folder, "tls", alternatives="IP:127.0.0.1")
        flags = [
            f"--proxy-client-cert-file={public}",
            f"--proxy-client-key-file={key}",
            f"--requestheader-client-ca-file={public}",
            "--requestheader-username-headers=X-Remote-User",
            "--requestheader-group-headers=X-Remote-Group",
            "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        ]
        super().__init__(folder, "hub", flags)

    def __enter__(self):
        with ExitStack() as stack:
            super().__enter__()
            stack.push(self)
            self.create(namespace(SYSTEM))
            webhook_port, clusters_port = free_ports(2)
            storage = f"--etcd-servers=http://127.0.0.1:{self._etcd_port}"
            self._aggregate("aggregated-apiserver", clusters_port, ["cluster.karmada.io/v1alpha1"], storage)
            self._define(webhook_port)
            until(lambda: self._answers("aggregated-apiserver", self.api.get(CLUSTERS)))
            self._run("scheduler", *_SOLE, *_NO_PORTS)
            stack.pop_all()
        return self

    def start_controllers(self, *names):
        """In place of those that run."""
        self._run("controller-manager", f"--controllers={','.join(names)}", *_SOLE, *_NO_PORTS)

    def push_to(self, name, member):
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": SYSTEM, "name": name}}
        authority = (member.dir / "certs" / "apiserver.crt").read_text()
        self.create({**secret, "stringData": {"token": member.token, "caBundle": authority}})
        self.create(cluster(name, syncMode="Push", apiEndpoint=member.url, secretRef=secret["metadata"]))

    def pull_from(self, name, member):
        flags = [f"--karmada-kubeconfig={self.kubeconfig}", f"--cluster-name={name}", "--report-secrets=None"]
        self._run("agent", *flags, *_SOLE, *_NO_PORTS, kubeconfig=member.kubeconfig)

    def serve_metrics(self, *apis):
        """The members' metrics, through Karmada's adapter."""
        self._aggregate("metrics-adapter", free_ports(1)[0], apis, "--metrics-bind-address=0")
        for api in apis:
            until(lambda api=api: self._answers("metrics-adapter", self.api.get(f"/apis/{api}")))

    def _aggregate(self, name, port, apis, *flags):
        self._run(
            name,
            f"--authentication-kubeconfig={self.kubeconfig}",
            f"--authorization-kubeconfig={self.kubeconfig}",
            f"--tls-cert-file={self._pair[0]}",
            f"--tls-private-key-file={self._pair[1]}",
            "--bind-address=127.0.0.1",
            f"--secure-port={port}",
            *flags,
        )
        register_apis(self, {"namespace": SYSTEM, "name": name}, port, apis)

    def _define(self, port):
        def local(text):
            for address in ("{{name}}.{{namespace}}.svc:443", f"karmada-webhook.{SYSTEM}.svc:443"):
                text = text.replace(address, f"127.0.0.1:{port}")
            assert set(re.findall(r"^ *url: +(\S+)/", text, re.MULTILINE)) == {f"https://127.0.0.1:{port}"}
            return text.replace("{{caBundle}}", base64.b64encode(self._pair[0].read_bytes()).decode())

        self._run(
            "webhook", "--bind-address=127.0.0.1", f"--secure-port={port}", f"--cert-dir={self._folder}", *_NO_PORTS
        )
        self.kubectl("create", "-f-", stdin=local(self.kubectl("kustomize", f"{CHECKOUT}/charts/karmada/_crds")))
        hooks = Path(CHECKOUT, "artifacts", "deploy", "webhook-configuration.yaml")
        self.kubectl(
            "create", "-f-", stdin=re.sub(r"timeoutSeconds: \d+", "timeoutSeconds: 30", local(hooks.read_text()))
        )
        trial = {"apiVersion": "policy.karmada.io/v1alpha1", "kind": "OverridePolicy", "spec": {}}
        url = f"/apis/{trial['apiVersion']}/namespaces/default/overridepolicies?dryRun=All"
        until(lambda: self._answers("webhook", self.api.post(url, json={**trial, "metadata": {"name": "trial"}})))

    def _answers(self, program, response):
        self._processes.check(program)
        return response.is_success or response.text

    def _run(self, name, *flags, kubeconfig=None):
        # A program's field manager is named after its file.
        program = self.dir / f"karmada-{name}"
        if not program.exists():
            program.symlink_to(Path(PROGRAMS, name).resolve(strict=True))
        self._processes.start(name, [program, f"--kubeconfig={kubeconfig or self.kubeconfig}", *flags])
