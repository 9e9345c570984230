"""Tells the Stages that would go on for ever from those that lead somewhere."""

import re
from hashlib import blake2b

import msgspec

from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.pods import is_ready

MAX_STEPS_AT_ONCE = 100
"""Stages that one object, with those that it descends from by `apply`, may play at one instant."""
MAX_REPEATS = 1_000
"""How often Stages may repeat for one object before they cease to extend the run."""
MAX_REPEATS_IN_ALL = 100_000
"""The same for all objects of a kind together."""
MAX_DESCENDANTS = 100_000
"""Objects that may be applied by objects that were themselves applied."""

_TIME = re.compile(rb'"\d{4}-\d\d-\d\dT[0-9:.]+Z"|"(?:resourceVersion|generation)":"?\d+"?,?')


def timeless(obj: Obj) -> bytes:
    """Equal for versions of an object that differ only in timestamps."""
    return blake2b(_TIME.sub(b"", msgspec.json.encode(obj, order="sorted")), digest_size=16).digest()


def outline(obj: Obj) -> tuple[object, ...]:
    """What other actors go by."""
    status = obj.get("status")
    status = status if isinstance(status, dict) else EMPTY
    ready = obj["kind"] in ("Pod", "Node") and is_ready(obj)
    return obj.get("spec"), obj["metadata"], ready, status.get("phase"), status.get("allocatable")
