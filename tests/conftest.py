from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.plane import Plane

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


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
