import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.paths import ROOT
from tests.support.plane import Plane

LONG_FILES = ("test_unchecked_fields.py", "test_imports.py", "test_targets.py", "test_docs.py")

# The suite is bound by processor time, of which idle threads and garbage collectors would take a good part.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("GOGC", "400")
os.environ.setdefault("GOMEMLIMIT", "1GiB")
gc.set_threshold(50_000, 20, 20)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Long files and those that wait for real programs come early, among others, so no worker ends last alone."""
    files = {}
    for item in items:
        files.setdefault(item.path, []).append(item)
    slow = [path for path, tests in files.items() if path.name in LONG_FILES or any(map(_waits, tests))]
    quick = [path for path in files if path not in slow]
    order = [path for number, each in enumerate(slow) for path in (each, *quick[2 * number : 2 * number + 2])]
    items[:] = [item for path in order + quick[2 * len(slow) :] for item in files[path]]
    gc.freeze()


def _waits(test):
    return any(map(test.get_closest_marker, ("real", "browser")))


@pytest.fixture(scope="session")
def shop():
    return ROOT / "examples" / "shop.jsonl.gz"


@pytest.fixture(scope="session")
def plane():
    """A real kube-apiserver that all tests of a process share, so each should keep to names of its own."""
    with Plane() as running:
        yield running
