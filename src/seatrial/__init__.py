"""A Kubernetes scheduling simulator. The names in `__all__` are the whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from seatrial.base.errors import InputError, SeatrialError
from seatrial.base.version import __version__ as __version__

if TYPE_CHECKING:
    from seatrial.analysis.explain.public import explain, explain_new
    from seatrial.real.options import RealBackend
    from seatrial.results.result import Result
    from seatrial.run.simulation import Simulation
    from seatrial.sources.table import Table

__all__ = ["InputError", "RealBackend", "Result", "SeatrialError", "Simulation", "Table", "explain", "explain_new"]

# Loaded on first use, so that `seatrial --help` does not wait for NumPy.
_HOMES = {
    "RealBackend": "seatrial.real.options",
    "Result": "seatrial.results.result",
    "Simulation": "seatrial.run.simulation",
    "Table": "seatrial.sources.table",
    "explain": "seatrial.analysis.explain.public",
    "explain_new": "seatrial.analysis.explain.public",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'seatrial' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
