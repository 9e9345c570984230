import pytest

from seatrial.kube.kinds import KINDS
from seatrial.kube.kinds.common import plural_of


@pytest.mark.real
def test_every_built_in_kind_has_the_servers_plural_and_scope(plane):
    for kind in KINDS.values():
        served = plane.api.get(f"/{'apis' if kind.group else 'api'}/{kind.api_version}").json()["resources"]
        assert (kind.name, kind.plural, kind.namespaced) in [
            (it["kind"], it["name"], it["namespaced"]) for it in served
        ]


@pytest.mark.parametrize(
    ("kind", "plural"),
    [
        ("Endpoints", "endpoints"),
        ("CiliumEndpoint", "ciliumendpoints"),
        ("Ingress", "ingresses"),
        ("NetworkPolicy", "networkpolicies"),
        ("Gateway", "gateways"),
        ("Sandbox", "sandboxes"),
        ("Elasticsearch", "elasticsearches"),
    ],
)
def test_other_kinds_get_the_plural_that_their_servers_use(kind, plural):
    assert plural_of(kind) == plural
