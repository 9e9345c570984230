"""A Kubernetes scheduling simulator. The names in `__all__` are the whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from seatrial.errors import InputError, SeatrialError

if TYPE_CHECKING:
    from seatrial.analysis.explain.public import explain, explain_new
    from seatrial.backend_options import RealBackend
    from seatrial.results.result import Result
    from seatrial.simulation import Simulation
    from seatrial.trace.table import Table

__version__ = "0.1.0"
__all__ = ["InputError", "RealBackend", "Result", "SeatrialError", "Simulation", "Table", "explain", "explain_new"]

# Loaded on first use, so that `seatrial --help` does not wait for NumPy.
_HOMES = {
    "RealBackend": "seatrial.backend_options",
    "Result": "seatrial.results.result",
    "Simulation": "seatrial.simulation",
    "Table": "seatrial.trace.table",
    "explain": "seatrial.analysis.explain.public",
    "explain_new": "seatrial.analysis.explain.public",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'seatrial' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
