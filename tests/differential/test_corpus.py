import pytest

from tests.differential import cases
from tests.differential.cluster import counts_of
from tests.differential.ways import disagreements

FILES = sorted(cases.CORPUS.glob("*.json.xz"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_recorded_edits_end_with_the_pods_of_the_real_cluster(path, tmp_path):
    found = [
        f"{case['name']} way {way}: {text}"
        for number, case in enumerate(cases.read(path))
        for way in (1, 2, *[0] * (number % 4 == 0))
        for text in disagreements(case, way, tmp_path / f"{case['name']}-{way}")
    ]
    assert found == []


def test_an_edit_that_is_lost_is_noticed(tmp_path):
    case = next(case for case in cases.read(FILES[0]) if case["pods"] != counts_of(case["dump"]))
    assert disagreements({**case, "edits": []}, 1, tmp_path)
