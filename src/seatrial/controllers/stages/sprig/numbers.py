"""Conversions and arithmetic. What cannot be read as a number is 0. Mirrors sprig's numeric.go."""

import math
import operator
import re
from collections.abc import Callable
from fractions import Fraction
from functools import partial, reduce
from typing import Any

from seatrial.controllers.stages.go_parsing import go_integer
from seatrial.controllers.stages.go_template.formatting import shown
from seatrial.controllers.stages.go_template.values import Functions, Int64, Ints, counted

_LIMIT = 2**63
_FLOAT = re.compile(r"[+-]?(?:(?:\d++\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf|infinity)|nan", re.ASCII | re.IGNORECASE)
_DIVISION_SCALE = 10**16


def to_int(value: Any) -> int:
    if isinstance(value, str):
        return go_integer(re.sub(r"\.0+\Z", "", value)) or 0
    if isinstance(value, float) and not abs(value) < _LIMIT:
        return -_LIMIT
    return int(value) if isinstance(value, int | float) else 0


def decimal(text: str) -> int:
    """As Go's `Atoi`, whose error sprig drops: past 64 bits it gives the nearest that fits."""
    return max(-_LIMIT, min(int(text), _LIMIT - 1)) if re.fullmatch(r"[+-]?[0-9]+", text) else 0


def _to_float(value: Any) -> float:
    if isinstance(value, str):
        real = float(value) if _FLOAT.fullmatch(value) else 0.0
        return 0.0 if math.isinf(real) and "n" not in value.lower() else real
    return float(value) if isinstance(value, int | float) else 0.0


def _octal(value: Any) -> Int64:
    number = int(text, 8) if re.fullmatch(r"[+-]?[0-7]+", text := shown(value)) else 0
    return Int64(number if -_LIMIT <= number < _LIMIT else 0)


def _whole(operation: Callable[[int, int], int], *values: Any) -> Int64:
    return Int64((reduce(operation, map(to_int, values)) + _LIMIT) % (2 * _LIMIT) - _LIMIT)


def _quotient(first: int, second: int) -> int:
    return abs(first) // abs(second) * (1 if (first < 0) == (second < 0) else -1)


def _exact(operation: Callable[[Fraction, Fraction], Fraction], *values: Any) -> float:
    """In decimals, so that 0.1 and 0.2 make 0.3."""
    return float(reduce(operation, (Fraction(repr(_to_float(each))) for each in values)))


def _divided(first: Fraction, second: Fraction) -> Fraction:
    if not second:
        raise ZeroDivisionError("division by zero")
    scaled = first / second * _DIVISION_SCALE
    return Fraction(int(scaled + Fraction(1 if scaled > 0 else -1, 2)), _DIVISION_SCALE)


def _rounded(direction: Callable[[float], int], value: Any) -> float:
    real = _to_float(value)
    return math.copysign(direction(real), real) if math.isfinite(real) else real


def _round(value: Any, places: int, threshold: float = 0.5, *_: float) -> float:
    scale = 10.0**places
    scaled = _to_float(value) * scale
    return _rounded(math.ceil if math.modf(scaled)[0] >= threshold else math.floor, scaled) / scale


def _steps(start: int, stop: int, step: int) -> Ints:
    values = range(start, stop, step) if step else range(0)
    counted(len(values[: _LIMIT - 1]))
    return Ints(values)


def _sequence(*bounds: int) -> str:
    if not 0 < len(bounds) < 4:
        return ""
    start, end = bounds[0] if bounds[1:] else 1, bounds[-1]
    direction = -1 if end < start else 1
    return " ".join(map(str, _steps(start, end + direction, bounds[1] if bounds[2:] else direction)))


FUNCTIONS: Functions = {
    "atoi": ("s", decimal),
    "int": ("a", to_int),
    "int64": ("a", lambda value: Int64(to_int(value))),
    "float64": ("a", _to_float),
    "toDecimal": ("a", _octal),
    "add1": ("a", partial(_whole, operator.add, 1)),
    "add": ("a*", partial(_whole, operator.add, 0)),
    "sub": ("aa", partial(_whole, operator.sub)),
    "mul": ("aa*", partial(_whole, operator.mul)),
    "div": ("aa", partial(_whole, _quotient)),
    "mod": ("aa", partial(_whole, lambda first, second: first - second * _quotient(first, second))),
    "max": ("aa*", partial(_whole, max)),
    "min": ("aa*", partial(_whole, min)),
    "add1f": ("a", partial(_exact, operator.add, 1)),
    "addf": ("a*", partial(_exact, operator.add, 0)),
    "subf": ("aa*", partial(_exact, operator.sub)),
    "mulf": ("aa*", partial(_exact, operator.mul)),
    "divf": ("aa*", partial(_exact, _divided)),
    "maxf": ("aa*", lambda *values: max(map(_to_float, values))),
    "minf": ("aa*", lambda *values: min(map(_to_float, values))),
    "ceil": ("a", partial(_rounded, math.ceil)),
    "floor": ("a", partial(_rounded, math.floor)),
    "round": ("aif*", _round),
    "until": ("i", lambda count: _steps(0, count, -1 if count < 0 else 1)),
    "untilStep": ("iii", _steps),
    "seq": ("i*", _sequence),
}
