"""etcd and kube-apiserver, with credentials that last for one run."""

import base64
import http.client
import json
import secrets
import socket
import ssl
import time
from collections.abc import Sequence
from contextlib import closing

from seatrial.base.errors import SeatrialError
from seatrial.real.control_plane.processes import Processes
from seatrial.real.control_plane.programs import find_program, is_version

START_SECONDS = 120
ETCD, API_SERVER = "etcd", "kube-apiserver"
# Socket files in the private folder, which other users cannot open. etcd wants their names to look like addresses.
_ETCD_CLIENTS, _ETCD_PEERS = "unix://localhost:1", "unix://localhost:2"

WAITS_FOR_CONTROLLERS = ("ServiceAccount", "TaintNodesByCondition", "StorageObjectInUseProtection")
"""Admission plugins that each wait for a controller that does not run here."""
CHANGES_STORED_OBJECTS = (
    "DefaultStorageClass",
    "DefaultTolerationSeconds",
    "LimitRanger",
    "MutatingAdmissionWebhook",
    "NamespaceLifecycle",
    "PersistentVolumeClaimResize",
    "PodSecurity",
    "Priority",
    "ResourceQuota",
    "RuntimeClass",
    "ValidatingAdmissionWebhook",
)
"""Admission plugins that would change or refuse an object that has been admitted once already."""
_WATCHES_NAMESPACES = "ValidatingAdmissionWebhook"
"""It does nothing else while no webhook is configured, and a replay configures none."""
_RACE_FOR_NAMESPACES = ("1.27", "1.28", "1.29")
"""These may start their informers before the controller that makes `default` has asked for that of Namespaces.
Unless an admission plugin asked first, it then waits for ever."""


class ControlPlane:
    def __init__(self, processes: Processes, version: str | None = None) -> None:
        self.port = _free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.token = secrets.token_hex(32)
        self.kubeconfig = processes.folder / "kubeconfig"
        self.certificate = processes.folder / "certs" / "apiserver.crt"
        """The API server makes it at its first start, together with the authority that signs it."""
        self._processes = processes
        self._version = version
        self._write_credentials()

    def start_etcd(self, more_urls: Sequence[str] = ()) -> None:
        flags = [
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            f"--listen-client-urls={','.join([_ETCD_CLIENTS, *more_urls])}",
            f"--advertise-client-urls={_ETCD_CLIENTS}",
            f"--listen-peer-urls={_ETCD_PEERS}",
            f"--initial-advertise-peer-urls={_ETCD_PEERS}",
            f"--initial-cluster=default={_ETCD_PEERS}",
            # A single member has nobody to wait for in an election.
            "--heartbeat-interval=20",
            "--election-timeout=100",
        ]
        self._processes.start(ETCD, [find_program(ETCD, self._version), *flags], cwd=self._processes.folder)

    def start_api_server(self, without_admission: Sequence[str], more_flags: Sequence[str] = ()) -> None:
        """Returns once it is ready."""
        program = find_program(API_SERVER, self._version)
        if _WATCHES_NAMESPACES in without_admission and is_version(program, *_RACE_FOR_NAMESPACES):
            without_admission = [each for each in without_admission if each != _WATCHES_NAMESPACES]
        flags = [
            f"--etcd-servers={_ETCD_CLIENTS}",
            "--cert-dir=certs",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--service-account-key-file=sa.key",
            "--service-account-signing-key-file=sa.key",
            "--service-account-issuer=https://localhost",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--allow-privileged=true",
            f"--disable-admission-plugins={','.join(without_admission)}",
        ]
        self._processes.start(API_SERVER, [program, *flags, *more_flags], cwd=self._processes.folder)
        deadline = time.monotonic() + START_SECONDS
        while not self._is_ready():
            self._processes.check(ETCD, API_SERVER)
            if time.monotonic() > deadline:
                log = self._processes.end_of_log(API_SERVER)
                raise SeatrialError(f"{API_SERVER} was not ready after {START_SECONDS} s. {log}")
            time.sleep(0.1)

    def _is_ready(self) -> bool:
        try:
            context = ssl.create_default_context(cafile=self.certificate)
            with closing(http.client.HTTPSConnection("127.0.0.1", self.port, context=context, timeout=5)) as connection:
                return all(self._answers(connection, path) for path in ("/readyz", "/api/v1/namespaces/default"))
        except (OSError, http.client.HTTPException):
            return False

    def _answers(self, connection: http.client.HTTPSConnection, path: str) -> bool:
        connection.request("GET", path, headers={"Authorization": f"Bearer {self.token}"})
        response = connection.getresponse()
        response.read()
        return response.status == http.HTTPStatus.OK

    def _write_credentials(self) -> None:
        cluster = {"server": self.url, "certificate-authority": str(self.certificate)}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "seatrial",
            "clusters": [{"name": "seatrial", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self.token}}],
            "contexts": [{"name": "seatrial", "context": {"cluster": "seatrial", "user": "admin"}}],
        }
        files = {
            "sa.key": _signing_key(),
            "tokens.csv": f"{self.token},admin,1,system:masters\n",
            self.kubeconfig.name: json.dumps(kubeconfig),
        }
        for name, text in files.items():
            path = self._processes.folder / name
            path.touch(0o600)
            path.write_text(text)


def _signing_key() -> str:
    """A P-256 private key is a random number in a fixed wrapper (RFC 5915), so it takes no library to make one."""
    wrapped = bytes.fromhex(f"30310201010420 7f{secrets.token_hex(31)} a00a06082a8648ce3d030107")
    return f"-----BEGIN EC PRIVATE KEY-----\n{base64.encodebytes(wrapped).decode()}-----END EC PRIVATE KEY-----\n"


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        port: int = server.getsockname()[1]
        return port
