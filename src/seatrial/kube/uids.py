"""The UIDs that a simulated cluster gives out, which are numbered."""

import re

_PREFIX = "00000000-0000-4000-8000-"
MINTED = re.compile(_PREFIX + "[0-9a-f]{12}")


def minted(number: int) -> str:
    return f"{_PREFIX}{number:012x}"


def number_of(uid: str) -> int:
    """0 for one that no simulation gave out."""
    return int(uid.removeprefix(_PREFIX), 16) if MINTED.fullmatch(uid) else 0
