import json

import pytest

from seatrial import Simulation
from seatrial.base.warnings import Warnings
from seatrial.record.anonymize.anonymizer import Anonymizer
from seatrial.record.converter import convert
from seatrial.record.storing import Detail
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
    source, converted, warnings = tmp_path / "source.jsonl", tmp_path / "converted.jsonl", Warnings()
    source.write_text(text)
    convert(
        [source], converted, warnings, detail=Detail.MINIMAL, anonymizer=Anonymizer(warnings) if anonymize else None
    )
    assert [Simulation(each).run().verdict for each in (source, converted)] == [verdict, verdict]
