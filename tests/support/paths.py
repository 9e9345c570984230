"""Where the project's files are."""

from pathlib import Path

ROOT = Path(__file__).parents[2]


def data_path(name):
    """A made-up twin, under `twins/`, or else a public file. Those are not in this repository, so the test may skip."""
    import pytest  # The benchmarks use this module too.

    path = ROOT / "tests" / name if name.startswith("twins/") else ROOT.parent / "shared" / "data" / name
    if not name.startswith("twins/") and not path.exists():
        pytest.skip(f"{path} is absent")
    return path
