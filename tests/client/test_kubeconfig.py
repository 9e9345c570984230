import asyncio
import base64
import os

import pytest

from seatrial import InputError, SeatrialError
from seatrial.client import exec_plugin
from seatrial.client import kubeconfig as kubeconfig_module
from seatrial.client.kubeconfig import load_connection
from tests.support.api_stubs import EXEC_V1, kubeconfig, plugin, plugin_runs

SERVER, SECRET = "https://api.example.test:6443", "s3cret-marker"
WHOLE = f"""apiVersion: v1
kind: Config
preferences: {{}}
current-context: a
clusters:
- name: a
  cluster:
    server: {SERVER}
    extensions: null
contexts:
- name: a
  context: {{cluster: a, user: a}}
users:
- name: a
  user:
    token: {SECRET}
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith("KUBE") or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(kubeconfig_module, "SERVICE_ACCOUNT", tmp_path / "account")


def authorization(connection):
    return asyncio.run(connection.login.current()).authorization


def written(path, text, encoding="utf-8"):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding)
    return str(path)


def test_the_flag_comes_before_the_variable_and_that_before_the_home_folder(tmp_path, monkeypatch):
    written(tmp_path / ".kube/config", WHOLE)
    assert load_connection().server == SERVER
    monkeypatch.setenv("KUBECONFIG", kubeconfig(tmp_path / "listed", "https://listed.test"))
    assert load_connection().server == "https://listed.test"
    assert load_connection(kubeconfig(tmp_path / "given", "https://given.test/k8s/")).server == "https://given.test/k8s"


def test_in_a_list_the_first_file_to_set_a_name_wins_and_paths_are_relative_to_it(tmp_path, monkeypatch):
    written(tmp_path / "team/token", "from-file\n")
    first = written(tmp_path / "team/config", "users: [{name: a, user: {tokenFile: token}}]\ncurrent-context: ''")
    last = written(tmp_path / "last", WHOLE.replace("6443", "1").replace("current-context: a", "current-context: b"))
    paths = [str(tmp_path / "absent"), "", written(tmp_path / "empty", ""), first, written(tmp_path / "a", WHOLE), last]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(paths))
    connection = load_connection()
    assert (connection.server, authorization(connection)) == (SERVER, "Bearer from-file")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_windows_read_alike(tmp_path, encoding):
    written(tmp_path / "token", "from-file\r\n", encoding)
    text = WHOLE.replace(f"token: {SECRET}", "tokenFile: token").replace("\n", "\r\n")
    assert authorization(load_connection(written(tmp_path / "config", text, encoding))) == "Bearer from-file"


def test_a_pod_uses_its_service_account_unless_there_is_a_kubeconfig(tmp_path, monkeypatch):
    written(tmp_path / "account/token", "of-the-pod")
    written(tmp_path / "account/ca.crt", "authority")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "fd00::1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "443")
    connection = load_connection()
    assert (connection.server, connection.authority) == ("https://[fd00::1]:443", b"authority")
    assert authorization(connection) == "Bearer of-the-pod"
    with pytest.raises(InputError, match="no such file"):
        load_connection(str(tmp_path / "misspelt"))
    with pytest.raises(InputError, match="no kubeconfig was found"):
        load_connection(context="production")
    written(tmp_path / ".kube/config", WHOLE)
    assert load_connection().server == SERVER


def test_a_password_is_sent_as_basic_authentication_but_never_in_the_clear(tmp_path):
    user = {"username": "me", "password": "pw"}
    assert authorization(load_connection(kubeconfig(tmp_path / "config", SERVER, user))) == "Basic bWU6cHc="
    assert authorization(load_connection(kubeconfig(tmp_path / "config", "http://plain.test", user))) is None


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("current-context: a", "", r"no current-context is set; give --context \(contexts: a\)"),
        ("current-context: a", "current-context: b", r'no context "b" \(contexts: a\)'),
        ("cluster: a,", "cluster: b,", 'no cluster "b"'),
        ("user: a}", "user: b}", 'no user "b"'),
        ("kind: Config", "kind: Pod", "its kind is 'Pod'"),
        (WHOLE, SECRET, "no lines such as"),
        ("users:", "users:\n- name: a", 'two of its users are named "a"'),
        (SERVER, "''", "server must be a URL"),
        (SERVER, "https://host:port", "server must be a URL"),
        (SERVER, f"https://me:{SECRET}@host", "take the user name and password out"),
        ("extensions: null", f"proxy-url: socks5://me:{SECRET}@host", "proxy-url must be an http"),
        ("extensions: null", "certificate-authority: gone.crt", "gone.crt cannot be read"),
        ("extensions: null", "certificate-authority-data: DATA+OMITTED!", "add --raw"),
        ("extensions: null", "certificate-authority: a\n    certificate-authority-data: YQ==", "remove one"),
        ("extensions: null", "certificate-authority: a\n    insecure-skip-tls-verify: true", "remove one"),
        (f"token: {SECRET}", f"token: [{SECRET}]", r"\$.users\[0\].user.token"),
        (f"token: {SECRET}", f'token: "{SECRET}', "line"),
        (f"token: {SECRET}", f"token: *{SECRET}", "line"),
        (f"token: {SECRET}", f"token: !{SECRET} {{", "line"),
        (f"token: {SECRET}", f'token: "{SECRET}\\nHost: other"', "one line of ASCII"),
        ("    token:", "\ttoken:", "indented with a tab"),
        ("apiVersion", "```yaml\napiVersion", "Markdown code fence"),
        (WHOLE, WHOLE.replace(":\n", ": \n").replace(": ", ":\u00a0"), "no-break spaces"),
        ("token:", "password: pw\n    token:", "both a token and a password"),
        ("token:", "client-certificate: a\n    token:", "no client-key"),
        ("token:", "as-groups: [a]\n    token:", "need a user"),
        (f"token: {SECRET}", "auth-provider: {name: gcp}", "use an exec plugin"),
        (f"token: {SECRET}", "exec: {command: a, apiVersion: v1alpha1}", "exec.apiVersion must be"),
        (f"token: {SECRET}", f"exec: {{command: a, apiVersion: {EXEC_V1}}}", "interactiveMode must be"),
    ],
)
def test_a_fault_is_named_with_its_file_and_without_credentials(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=f"faulty.*{cause}") as raised:
        load_connection(written(tmp_path / "faulty", WHOLE.replace(old, new)))
    assert SECRET not in str(raised.value)


def test_a_connection_does_not_show_its_credentials(tmp_path):
    connection = load_connection(
        kubeconfig(tmp_path / "c", SERVER, {"token": SECRET}, proxy_url=f"http://a:{SECRET}@p")
    )
    assert SECRET not in repr(connection) + repr(asyncio.run(connection.login.current()))


@pytest.mark.parametrize(
    ("server", "no_proxy", "proxied"),
    [
        (SERVER, "", True),
        (SERVER, "*", False),
        (SERVER, "other.test, EXAMPLE.test", False),
        (SERVER, "ample.test", True),
        (SERVER, "*.example.test", False),
        (SERVER, ".api.example.test", True),
        (SERVER, "api.example.test:6443", False),
        (SERVER, "api.example.test:443", True),
        ("https://10.1.2.3", "10.0.0.0/8", False),
        ("https://10.1.2.3", "10.1.2.3:443", False),
        ("https://10.1.2.3", "10.1.2.4", True),
        ("https://[fd00::1]", "fd00::/8", False),
        ("https://localhost", "", False),
        ("https://127.0.0.2", "", False),
        ("https://[::1]", "", False),
        ("http://plain.test", "", False),
    ],
)
def test_the_environment_chooses_a_proxy_as_for_kubectl(tmp_path, monkeypatch, server, no_proxy, proxied):
    monkeypatch.setenv("https_proxy", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert load_connection(kubeconfig(tmp_path / "c", server)).proxy == ("http://proxy.test:3128" if proxied else None)


@pytest.mark.parametrize("version", [EXEC_V1, f"{EXEC_V1}beta1"])
def test_a_plugin_is_told_of_the_cluster_and_runs_again_only_when_its_answer_has_expired(tmp_path, version):
    expired = {"token": "old", "expirationTimestamp": "2020-01-01T00:00:00Z"}
    lasting = {"token": "new", "expirationTimestamp": "2200-01-01T00:00:00Z"}
    user = plugin(tmp_path, expired, lasting, api_version=version, provideClusterInfo=True)
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}]
    authority = base64.b64encode(b"authority").decode()
    connection = load_connection(
        kubeconfig(tmp_path / "c", SERVER, user, extensions=extensions, certificate_authority_data=authority)
    )
    assert [authorization(connection) for _ in range(3)] == ["Bearer old", "Bearer new", "Bearer new"]
    cluster = {"server": SERVER, "certificate-authority-data": authority, "config": {"audience": "a"}}
    info = {"apiVersion": version, "kind": "ExecCredential", "spec": {"interactive": False, "cluster": cluster}}
    assert plugin_runs(tmp_path) == [info, info]


def test_a_plugin_is_found_beside_the_kubeconfig_and_gets_its_variables(tmp_path):
    written(tmp_path / "login", '#!/bin/sh\necho "$ANSWER"')
    (tmp_path / "login").chmod(0o700)
    env = [{"name": "ANSWER", "value": f'{{"apiVersion": "{EXEC_V1}", "status": {{"token": "t"}}}}'}]
    user = plugin(tmp_path, command="./login", args=[], env=env)
    assert authorization(load_connection(kubeconfig(tmp_path / "c", SERVER, user))) == "Bearer t"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"args": ["-c", "raise SystemExit(3)"]}, "failed with status 3"),
        ({"args": ["-c", f"print('{SECRET}')"]}, "did not print an ExecCredential"),
        ({"args": ["-c", "while True: print('x' * 65536)"]}, "printed too much"),
        ({"command": "./absent", "installHint": "Get it from IT."}, "was not found. Get it from IT."),
        ({"apiVersion": f"{EXEC_V1}beta1"}, "correct exec.apiVersion"),
        ({"interactiveMode": "Always"}, "needs a terminal"),
        ({}, "must give a token, or both"),
    ],
)
def test_a_plugin_that_fails_is_an_error(tmp_path, settings, cause):
    user = plugin(tmp_path, {"clientKeyData": SECRET}, **settings)
    with pytest.raises(SeatrialError, match=cause) as raised:
        authorization(load_connection(kubeconfig(tmp_path / "c", SERVER, user)))
    assert SECRET not in str(raised.value)


def test_a_plugin_that_hangs_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(exec_plugin, "PLUGIN_SECONDS", 0.1)
    user = plugin(tmp_path, args=["-c", "import time; time.sleep(600)"])
    with pytest.raises(SeatrialError, match="gave no answer"):
        authorization(load_connection(kubeconfig(tmp_path / "c", SERVER, user)))
