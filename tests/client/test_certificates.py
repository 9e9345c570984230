"""A server's certificate is accepted exactly where kubectl accepts it."""

import subprocess

import pytest

from seatrial.client.client import ApiClient
from seatrial.client.kubeconfig import load_connection
from seatrial.sim.ports import UnavailableError
from tests.support.api_stubs import ScriptedServer, kubeconfig, serving_tls
from tests.support.programs import program


@pytest.mark.parametrize(
    ("common_name", "alternatives", "expected", "accepted"),
    [
        ("api.test", None, "api.test", False),
        ("api.test", "IP:127.0.0.1", "api.test", False),
        ("127.0.0.1", None, "", False),
        ("other.test", "DNS:api.test", "api.test", True),
        ("other.test", "IP:127.0.0.1", "", True),
    ],
)
def test_only_subject_alternative_names_count(tmp_path, common_name, alternatives, expected, accepted):
    tls, authority = serving_tls(tmp_path, common_name, alternatives)
    with ScriptedServer({}, {}, tls=tls) as server:
        trust = {"certificate_authority": authority, "tls_server_name": expected}
        path = kubeconfig(tmp_path / "kubeconfig", server.url, {"token": "secret"}, **trust)
        words = [program("kubectl"), "--kubeconfig", path, "--cache-dir", tmp_path, "get", "--raw", "/version"]
        assert (subprocess.run(words, capture_output=True, timeout=60).returncode == 0) == accepted
        with ApiClient(load_connection(path, None), read_only=True) as client:
            if accepted:
                assert client.request("GET", "/version") == {}
                return
            advice = f"not valid for '{expected or '127.0.0.1'}'.*not its Common Name.*set tls-server-name"
            with pytest.raises(UnavailableError, match=advice):
                client.version()
    assert not server.asked
