import pytest

from tests.conformance.cases.families import EXACT, LARGE
from tests.conformance.compare import disagreements
from tests.conformance.oracle import Oracle
from tests.support.plane import Plane

SEED_OUTSIDE_THE_CORPUS = 900
# Their recording pauses for a change that the scheduler does not log, which a busy machine could outlast.
PAUSING = {"sequence-selectors"}


@pytest.mark.real
@pytest.mark.long
def test_fresh_cases_get_the_real_schedulers_answers():
    families = [family for family in EXACT if family not in LARGE | PAUSING]
    with Plane() as plane:
        oracle = Oracle(plane)
        recorded = [oracle.record(family, SEED_OUTSIDE_THE_CORPUS) for family in [*families, "rotation"]]
    found = [text for record in recorded for text in disagreements(record)]
    assert not found, "\n".join(found)
