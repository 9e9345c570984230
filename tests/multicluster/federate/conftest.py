import pytest

from tests.support.federation_planes import AuditedPlane


@pytest.fixture(scope="package")
def bare(tmp_path_factory):
    """An API server on which no controller has run, and that a test may freeze."""
    with AuditedPlane(tmp_path_factory.mktemp("bare"), "hub") as running:
        yield running
