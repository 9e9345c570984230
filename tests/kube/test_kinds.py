"""What is derived from the table of kinds."""

import pytest

from seatrial.analysis.shrink import fields
from seatrial.base.errors import InputError
from seatrial.kube import kinds
from seatrial.kube.field_schema import ListOf, OneOf, Record
from seatrial.kube.kinds.common import COUNT, NODE_NAME, TEXT, Kind, object_of
from seatrial.kube.schema import checked
from seatrial.record.anonymize import objects
from seatrial.record.anonymize.names import Names
from seatrial.record.minimal import minimal

SPEC = Record(
    "size",
    "note limit:int=plain",
    size=COUNT.kept,
    mode=OneOf("Eager Lazy").kept,
    nodes=ListOf(NODE_NAME).divisible,
    port=COUNT,
    owner=Record(team=TEXT),
)
POOL = Kind("Pool", "example.com/v1", object_of("spec", spec=SPEC.trimmed().divisible), renamed="pool")
READ = {"size": 3, "mode": "Lazy", "nodes": ["east", "west"], "port": 8443, "owner": {"team": "payments"}}
OBJ = {
    "apiVersion": "example.com/v1",
    "kind": "Pool",
    "metadata": {"name": "ledger"},
    "spec": READ | {"note": "ask accounting", "limit": 5, "later": 7},
}


@pytest.fixture
def with_pools(monkeypatch):
    for table in (kinds.ADDED_KINDS, kinds.ALL_KINDS, objects.ANONYMIZED):
        monkeypatch.setitem(table, "Pool.example.com", POOL)
    monkeypatch.setitem(kinds.SCHEMAS, "Pool.example.com", POOL.schema)


@pytest.mark.usefixtures("with_pools")
class TestANewKind:
    def test_is_checked(self):
        assert checked(OBJ) is OBJ
        with pytest.raises(InputError, match=r"spec\.size must be a whole number"):
            checked(OBJ | {"spec": {"size": "big"}})

    def test_is_minimized_to_what_is_read(self):
        assert minimal(OBJ)["spec"] == READ

    def test_is_anonymized_to_what_is_marked(self):
        spec = objects.anonymous(Names(), OBJ)["spec"]
        assert spec == {"size": 3, "mode": "Lazy", "nodes": ["node-1", "node-2"], "limit": 5}

    def test_is_shrunk_where_it_is_divisible(self):
        paths = set(fields._paths(OBJ, (), fields._schema_of("Pool.example.com")))
        assert {("spec", "nodes", '"east"'), ("spec", "owner")} <= paths


def test_every_kind_names_rules_that_exist_and_drops_an_unmarked_field():
    for kind in kinds.ALL_KINDS.values():
        obj = {"apiVersion": kind.api_version, "kind": kind.name, "unmarked": 1}
        assert "unmarked" not in objects.rule_of(kind.schema)(Names(), obj)
