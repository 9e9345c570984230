from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.plane import Plane

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Files that wait for real programs come early, among the others, so that no worker ends last alone."""
    files = {}
    for item in items:
        files.setdefault(item.path, []).append(item)
    slow = [path for path, tests in files.items() if any(test.get_closest_marker("real") for test in tests)]
    quick = [path for path in files if path not in slow]
    order = [path for number, each in enumerate(slow) for path in (each, *quick[3 * number : 3 * number + 3])]
    items[:] = [item for path in order + quick[3 * len(slow) :] for item in files[path]]


@pytest.fixture(scope="session")
def shared_data():
    """Other people's public files, which are not part of this repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    return folder


@pytest.fixture(scope="session")
def shop():
    return ROOT / "examples" / "shop.jsonl.gz"


@pytest.fixture(scope="session")
def plane():
    """A real kube-apiserver that all tests of a process share, so each should keep to names of its own."""
    with Plane() as running:
        yield running
