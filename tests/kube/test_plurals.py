import pytest

from seatrial.kube.kinds import KINDS, plural_of


def test_every_built_in_kind_gets_its_own_plural():
    assert {name: plural_of(name) for name in KINDS} == {name: kind.plural for name, kind in KINDS.items()}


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
