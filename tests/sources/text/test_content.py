import codecs
import json

import pytest

from seatrial import InputError, Simulation
from tests.support.scenes import node

HEADER = b"cpu,name,note\n"


def cpu_requested(tmp_path, table):
    (tmp_path / "jobs.csv").write_bytes(table)
    rows = Simulation([node("a"), tmp_path / "jobs.csv"]).run().allocation
    return max(row["requested"] for row in rows if row["resource"] == "cpu")


@pytest.mark.parametrize(("note", "encoding"), [("一、二", "shift_jis"), ("šťáva", "cp1250"), ("Åse", "mac_roman")])
def test_a_table_in_another_code_page_keeps_its_amounts(tmp_path, note, encoding):
    assert cpu_requested(tmp_path, HEADER + f"2,job,{note}\n".encode(encoding)) == 2000


def test_a_byte_order_mark_never_joins_the_first_header(tmp_path):
    assert cpu_requested(tmp_path, codecs.BOM_UTF8 + HEADER + "2,job,café\n".encode("cp1252")) == 2000


def test_mixed_encodings_are_refused_with_their_line(tmp_path):
    with pytest.raises(InputError, match=r"jobs\.csv, line 3: .* another encoding"):
        cpu_requested(tmp_path, HEADER + "1,a,größe\n".encode() + "1,b,café\n".encode("cp1252"))


@pytest.mark.parametrize(("mark", "encoding"), [("", "utf-16-be"), ("\ufeff", "utf-32-be")])
def test_json_may_begin_with_zero_bytes(tmp_path, mark, encoding):
    (tmp_path / "node.json").write_bytes((mark + json.dumps(node("a"))).encode(encoding))
    assert Simulation(tmp_path / "node.json").run().summary["nodes"] == 1
