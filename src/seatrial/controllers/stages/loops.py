"""Tells the Stages that would go on for ever from those that lead somewhere."""

import re
from hashlib import blake2b

import msgspec

from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.pods import is_ready
from seatrial.kube.times import SECOND

REPEATERS = 100
"""How many objects' worth of `limits.STAGE_REPEATS` all those of a kind have together."""
USUAL_GENERATIONS = 4
"""Chains of `apply` up to this length, such as from a custom kind to a Job to a pod, may make any number of objects."""
USUAL_STEPS_PER_SECOND = 40
_STEP = SECOND // USUAL_STEPS_PER_SECOND
_BURST = 100 * _STEP

_TIME = re.compile(rb'"\d{4}-\d\d-\d\dT[0-9:.]+Z"|"(?:resourceVersion|generation)":"?\d+"?,?')


def timeless(obj: Obj) -> bytes:
    """Equal for versions of an object that differ only in timestamps."""
    return blake2b(_TIME.sub(b"", msgspec.json.encode(obj, order="sorted")), digest_size=16).digest()


def paced_after_step(paced: int, now: int) -> int | None:
    """A leaky bucket of one object's steps. None if this one comes too soon."""
    return max(paced, now) + _STEP if paced < now + _BURST else None


def outline(obj: Obj) -> tuple[object, ...]:
    """What other actors go by."""
    status = obj.get("status")
    status = status if isinstance(status, dict) else EMPTY
    ready = obj["kind"] in ("Pod", "Node") and is_ready(obj)
    return obj.get("spec"), obj["metadata"], ready, status.get("phase"), status.get("allocatable")
