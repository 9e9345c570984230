"""The real backend's recorded answers to generated scenes."""

from pathlib import Path

import pytest

from tests.conformance import records
from tests.real.against_memory.compare import compare

RECORDS = records.read(Path(__file__).with_name("corpus.jsonl.gz"))


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record["name"])
def test_memory_decides_as_the_real_backend_did_but_for_draws(record):
    assert compare(record).fault == ""


def test_a_node_that_is_not_among_the_best_is_not_taken_for_a_draw():
    record = RECORDS[0]
    first, *_ = (each for each in record["attempts"] if each[4] == [each[2]])
    other = next(each[2] for each in record["attempts"] if each[2] not in (None, first[2]))
    moved = [*first[:2], other, [], [other]]
    attempts = [moved if each is first else each for each in record["attempts"]]
    assert compare({**record, "attempts": attempts}).fault.startswith(f"at {first[0]:g} s, memory alone")
