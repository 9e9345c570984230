"""The real Kubernetes programs, in the release that the built-in scheduler follows."""

from functools import cache

from seatrial.cluster.plane.programs import DEFAULT_VERSION as VERSION
from seatrial.cluster.plane.programs import find_program


@cache
def program(name):
    return find_program(name, VERSION)
