"""Reads times, durations and integers as Go's `time` and `strconv` packages do."""

import re
from contextlib import suppress
from functools import lru_cache

from seatrial.base.errors import InputError
from seatrial.controllers.pod_timing import Delay
from seatrial.kube.times import parse_duration, parse_time

_GO_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d:\d\d)")


@lru_cache(maxsize=4096)
def go_wait(text: str) -> Delay | None:
    """Only what Go reads as a time or a duration: no days, capitals or spaces."""
    with suppress(InputError):
        if _GO_TIME.fullmatch(text):
            return Delay(parse_time(text), absolute=True)
        if "d" not in text and text == text.strip():
            return Delay(parse_duration(text))
    return None


def go_integer(text: str) -> int | None:
    if text.isascii() and text == text.strip():
        with suppress(ValueError):
            number = int(text, 8 if re.fullmatch(r"[+-]?0[0-9_]+", text) else 0)
            return number if abs(number) < 2**63 else None
    return None
