"""The real Kubernetes programs, in the release that the built-in scheduler follows."""

from functools import cache

from seatrial.real.control_plane.programs import DEFAULT_VERSION as VERSION
from seatrial.real.control_plane.programs import find_program


@cache
def program(name):
    return find_program(name, VERSION)
