import pytest

from tests.differential.cases import real_cases
from tests.differential.cluster import Cluster
from tests.differential.ways import disagreements

pytestmark = pytest.mark.real


def test_edits_of_a_real_dump_end_with_the_pods_of_the_real_cluster(tmp_path):
    with Cluster() as cluster:
        for case in real_cases(cluster, 1, rounds=2):
            for way in range(4):
                assert disagreements(case, way, tmp_path / f"{case['name']}-{way}") == []
