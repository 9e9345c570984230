import base64

import pytest

from seatrial import InputError, SeatrialError
from seatrial.client.client import ApiClient, ApiError
from seatrial.client.discovery import BUILT_IN, APIResource, resolve
from seatrial.client.kubeconfig import load_connection
from seatrial.client.reflector import Reflector
from seatrial.sim.ports import UnavailableError
from tests.support.api_stubs import Tunnel, certificate, eventually, kubeconfig, plugin, plugin_runs
from tests.support.plane import Plane

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    authority = certificate(folder, "authority")
    return {"authority": authority, **{name: certificate(folder, name, signer=authority) for name in ("one", "two")}}


@pytest.fixture(scope="module")
def plane(keys):
    with Plane([f"--client-ca-file={keys['authority'][0]}"]) as running:
        yield running


@pytest.fixture
def connect(plane, tmp_path):
    def connect(user, server=plane.url, **cluster):
        cluster = {"certificate_authority": str(plane.dir / "certs/apiserver.crt"), **cluster}
        return ApiClient(load_connection(kubeconfig(tmp_path / "config", server, user, **cluster)), read_only=False)

    return connect


def identity(client):
    return client.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", body={})["status"]["userInfo"]


def name(client):
    return identity(client)["username"]


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def test_a_client_certificate_in_the_kubeconfig_signs_in(connect, keys):
    with connect({"client-certificate-data": encoded(keys["one"][0]), "client-key-data": encoded(keys["one"][1])}) as c:
        assert name(c) == "one"


def test_certificate_files_are_read_again_when_they_are_rotated(connect, keys, tmp_path):
    def install(holder):
        (tmp_path / "me.crt").write_bytes(keys[holder][0].read_bytes())
        (tmp_path / "me.key").write_bytes(keys[holder][1].read_bytes())

    install("one")
    with connect({"client-certificate": "me.crt", "client-key": "me.key"}) as client:
        assert name(client) == "one"
        (tmp_path / "me.crt").write_bytes(keys["two"][0].read_bytes())
        assert name(client) == "one", "half way through a rotation, the pair does not match"
        install("two")
        assert name(client) == "two"


def test_a_key_of_another_certificate_is_refused(connect, keys):
    user = {"client-certificate": str(keys["one"][0]), "client-key": str(keys["two"][1])}
    with connect(user) as client, pytest.raises(InputError, match="do not belong together"):
        client.version()


def test_a_token_file_is_read_again(connect, plane, tmp_path):
    (tmp_path / "token").write_text("stale")
    with connect({"tokenFile": "token"}) as client:
        with pytest.raises(ApiError, match=r'does not accept the credentials of .*config, context "test"'):
            name(client)
        (tmp_path / "token").write_text(plane.token + "\n")
        assert name(client) == "admin"


def test_a_plugin_runs_again_after_a_401_and_may_give_a_certificate(connect, keys, tmp_path):
    pair = {"clientCertificateData": keys["two"][0].read_text(), "clientKeyData": keys["two"][1].read_text()}
    with connect(plugin(tmp_path, {"token": "revoked"}, pair)) as client:
        assert [name(client), name(client)] == ["two", "two"]
    assert len(plugin_runs(tmp_path)) == 2


def test_a_failing_plugin_does_not_become_an_anonymous_request(connect, tmp_path):
    with connect(None) as anonymous:
        assert anonymous.version()["major"] == "1"
    with connect(plugin(tmp_path, args=["-c", "exit(1)"])) as client, pytest.raises(SeatrialError, match="status 1"):
        client.version()


def test_impersonation_reaches_the_server(connect, plane):
    user = {"as": "guest", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"acme.test/team": ["x"]}}
    with connect({"token": plane.token, **user}) as client:
        groups, extra = ["a", "b", "system:authenticated"], {"acme.test/team": ["x"]}
        assert identity(client) == {"username": "guest", "uid": "7", "groups": groups, "extra": extra}


def test_the_server_must_prove_the_name_that_is_expected(connect, plane, keys):
    with connect({"token": plane.token}, tls_server_name="kubernetes.default") as client:
        assert name(client) == "admin"
    wrong = {"tls_server_name": "other.test"}, {"certificate_authority": str(keys["authority"][0])}
    for cluster in (*wrong, {"certificate_authority": ""}):
        with connect({"token": plane.token}, **cluster) as client, pytest.raises(UnavailableError, match="not trusted"):
            client.version()


def test_a_proxy_gets_its_own_password_and_not_the_token(connect, plane):
    with Tunnel(plane.port) as tunnel:
        proxy = tunnel.url.replace("//", "//me:s3cret@")
        with connect({"token": plane.token}, proxy_url=proxy, tls_server_name="kubernetes.default") as client:
            assert name(client) == "admin"
        tunnel.open = False
        with connect(None, proxy_url=proxy) as client, pytest.raises(UnavailableError, match="answered 502") as raised:
            client.version()
    head = tunnel.asked[0]
    assert head[0] == f"CONNECT 127.0.0.1:{plane.port} HTTP/1.1"
    assert f"Proxy-Authorization: Basic {base64.b64encode(b'me:s3cret').decode()}" in head
    assert plane.token not in "".join(head)
    assert "s3cret" not in str(raised.value)


def test_an_identity_reads_the_kinds_and_namespaces_that_it_may(connect, plane):
    plane.kubectl("create", "role", "reader", "--verb=list,watch", "--resource=services")
    plane.kubectl("create", "rolebinding", "reader", "--role=reader", "--user=reader")
    absent = APIResource("Gadget.acme.test", "acme.test/v1", "gadgets", True)
    with connect({"token": plane.token, "as": "reader"}) as client:
        reflector = Reflector(client, [BUILT_IN["Node"], BUILT_IN["Service"], absent], namespaces=["default"])
        assert [obj["metadata"]["name"] for obj in eventually(reflector.snapshot)] == ["kubernetes"]
    assert list(reflector.unreadable) == ["Node", "Gadget.acme.test"]
    assert 'User "reader" cannot list resource "nodes"' in reflector.unreadable["Node"]


def test_names_resolve_as_for_kubectl_even_beside_a_broken_extension(connect, plane):
    names = {"plural": "nodes", "kind": "Node", "shortNames": ["an"]}
    version = {"name": "v2", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    definition = {"group": "acme.test", "scope": "Namespaced", "names": names, "versions": [version]}
    service = {"namespace": "default", "name": "absent"}
    extension = {"group": "broken.test", "version": "v1", "service": service, "groupPriorityMinimum": 20000}
    with connect({"token": plane.token}) as client:
        body = {"metadata": {"name": "v1.broken.test"}, "spec": {**extension, "versionPriority": 1}}
        client.request("POST", "/apis/apiregistration.k8s.io/v1/apiservices", body=body)
        body = {"metadata": {"name": "nodes.acme.test"}, "spec": definition}
        client.request("POST", BUILT_IN["CustomResourceDefinition"].path(), body=body)
        custom = eventually(lambda: resolve(client, "an"))
        assert custom == APIResource("Node.acme.test", "acme.test/v2", "nodes", True)
        assert {resolve(client, each) for each in ("nodes.acme.test", "Node.acme.test", "nodes.v2.acme.test")} == {
            custom
        }
        assert {resolve(client, each) for each in ("Node", "nodes", "NO", "node")} == {BUILT_IN["Node"]}
        assert resolve(client, "hpa") == BUILT_IN["HorizontalPodAutoscaler"]
        assert resolve(client, "leases.coordination").kind == "Lease.coordination.k8s.io"
        assert [resolve(client, each) for each in ("nothing", "things.broken.test", "pods.apps")] == [None] * 3
