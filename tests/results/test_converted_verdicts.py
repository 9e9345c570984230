import json

import pytest

from seatrial import Simulation
from seatrial.notices import Notices
from seatrial.transfer.anonymize.anonymizer import Anonymizer
from seatrial.transfer.converter import convert
from seatrial.transfer.storing import Detail
from tests.support.scenes import add, node, pod

LINES = [json.dumps(each) + "\n" for each in (*add(0, node("a")), *add(1, pod("p")), *add(2, pod("q")))]
DATABASE = {"apiVersion": "example.org/v1", "kind": "Database", "metadata": {"name": "db"}, "spec": {"replicas": 3}}


@pytest.mark.parametrize("anonymize", [False, True])
@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("".join(LINES), "fits"),
        ("".join(LINES)[:-30], "unknown"),
        (LINES[0] + LINES[1][:40] + "\n" + LINES[2], "unknown"),
        ("".join(LINES) + json.dumps(add(3, DATABASE)[0]) + "\n", "unknown"),
    ],
    ids=["whole", "cut off", "damaged", "operator"],
)
def test_a_conversion_keeps_the_verdict(tmp_path, text, verdict, anonymize):
    source, converted, notices = tmp_path / "source.jsonl", tmp_path / "converted.jsonl", Notices()
    source.write_text(text)
    convert([source], converted, notices, detail=Detail.MINIMAL, anonymizer=Anonymizer(notices) if anonymize else None)
    assert [Simulation(each).run().verdict for each in (source, converted)] == [verdict, verdict]
