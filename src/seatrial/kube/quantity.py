"""Kubernetes resource quantities, in exact integer arithmetic.

It follows k8s.io/apimachinery/pkg/api/resource/quantity.go.
"""

import re
from functools import lru_cache

from seatrial.base.errors import InputError

Quantity = str | int | float
NANO = 10**9
LARGEST = 2**63 - 1

_BINARY = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_SYNTAX = re.compile(r"([+-]?)([0-9]{0,40})(?:\.([0-9]{0,40}))?(?:[eE]([+-]?[0-9]{1,3})|([KMGTPE]i|[numkMGTPE]?))")

_NANOS_IN = {"m": 10**6, "": NANO, "Ki": NANO << 10, "Mi": NANO << 20, "Gi": NANO << 30}
_USUAL = re.compile(r"([0-9]{1,9})(m|[KMG]i|)")


@lru_cache(maxsize=1 << 14)
def nanos(quantity: Quantity) -> int:
    """The quantity in billionths, the finest unit that Kubernetes keeps; anything finer rounds away from zero."""
    if type(quantity) is str and (usual := _USUAL.fullmatch(quantity)):
        return int(usual[1]) * _NANOS_IN[usual[2]]
    match = _SYNTAX.fullmatch(str(quantity).strip())
    if not match or not (match[2] or match[3]):
        raise InputError(f"{str(quantity)[:60]!r} is not a quantity; write it like 500m, 2, 1.5Gi or 100M")
    sign, whole, fraction, exponent, suffix = match.groups("")
    digits = int(whole + fraction) << _BINARY.get(suffix, 0)
    power = (int(exponent) if exponent else _DECIMAL.get(suffix, 0)) + 9 - len(fraction)
    size: int = min(digits * 10**power if power >= 0 else -(-digits // 10**-power), LARGEST * NANO)
    return -size if sign == "-" else size


@lru_cache(maxsize=1 << 12)
def canonical(size: int, like: Quantity = "") -> str:
    """Billionths as the API server prints them, in the notation of `like`: 1536Mi, 1500m or 15e3."""
    if size == 0:
        return "0"
    match = _SYNTAX.fullmatch(str(like).strip())
    exponent, suffix = match.group(4, 5) if match else (None, None)
    if suffix in _BINARY and size % NANO == 0 and abs(size) >= 1024 * NANO:
        unit = max(
            (each for each in _BINARY if size % (NANO << _BINARY[each]) == 0), key=_BINARY.__getitem__, default=""
        )
        return f"{size // (NANO << _BINARY.get(unit, 0))}{unit}"
    unit = max((each for each in _DECIMAL if size % 10 ** (_DECIMAL[each] + 9) == 0), key=_DECIMAL.__getitem__)
    return f"{size // 10 ** (_DECIMAL[unit] + 9)}{f'e{_DECIMAL[unit]}' if exponent and unit else unit}"


def from_nanos(resource: str, size: int) -> int:
    """Round up to the unit that the scheduler counts in: millicores for CPU, whole units for the rest."""
    return min(-(-size // (10**6 if resource == "cpu" else NANO)), LARGEST)


def amount(resource: str, quantity: Quantity) -> int:
    return from_nanos(resource, nanos(quantity))
