"""A cluster that `kwokctl create cluster` makes from local programs, with its rate limits off."""

import os
import secrets
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support.network_namespace import check_isolated
from tests.support.plane import free_ports
from tests.support.programs import VERSION, program
from tests.support.serving import eventually

KWOK, KWOKCTL = "SEATRIAL_TEST_KWOK", "SEATRIAL_TEST_KWOKCTL"
PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")


@dataclass
class KwokCluster:
    port: int
    token: str
    kubeconfig: Path
    etcd_url: str
    api: httpx.Client


@contextmanager
def kwok_cluster(*flags):
    """Yields it once pods can be created. kwokctl has its programs listen on every interface."""
    check_isolated()
    (port, etcd_port), token = free_ports(2), secrets.token_hex(32)
    with tempfile.TemporaryDirectory() as home:
        kubeconfig, tokens = Path(home) / "kubeconfig", Path(home) / "tokens.csv"
        tokens.write_text(f"{token},admin,1,system:masters\n")
        path = f"{program('kubectl').parent}{os.pathsep}{os.environ['PATH']}"

        def kwokctl(*words):
            command = [Path(os.environ[KWOKCTL]).absolute(), *words, f"--kubeconfig={kubeconfig}"]
            environment = {"HOME": home, "PATH": path, "KWOK_KUBE_VERSION": f"v{VERSION}"}
            done = subprocess.run(command, env=environment, capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(f"kwokctl failed:\n{done.stdout}{done.stderr}")

        # With no network there is no other address to advertise, and the Service `kubernetes` may not have this one.
        extras = f"token-auth-file={tokens}", "advertise-address=127.0.0.1", "endpoint-reconciler-type=none"
        try:
            kwokctl(
                *("create", "cluster", "--runtime=binary", "--disable-qps-limits", *flags),
                *(f"--{name}-binary={program(name)}" for name in PROGRAMS),
                f"--kwok-controller-binary={Path(os.environ[KWOK]).absolute()}",
                *(f"--kube-apiserver-port={port}", f"--etcd-port={etcd_port}"),
                *(f"--extra-args=kube-apiserver={each}" for each in extras),
                "--extra-args=etcd=unsafe-no-fsync=true",
                "--kube-feature-gates=WatchList=false",  # With etcd 3.4, kwok's watches would fail and it would poll.
                "--wait=3m",
            )
            headers = {"Authorization": f"Bearer {token}"}
            url = f"https://127.0.0.1:{port}"
            with httpx.Client(base_url=url, headers=headers, verify=False, trust_env=False, timeout=120) as api:
                eventually(lambda: api.get("/api/v1/namespaces/default/serviceaccounts/default").is_success)
                yield KwokCluster(port, token, kubeconfig, f"http://127.0.0.1:{etcd_port}", api)
        finally:
            kwokctl("delete", "cluster")
