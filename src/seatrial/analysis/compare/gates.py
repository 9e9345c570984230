"""The conditions of `--fail-if`."""

import math
import operator
import re
from dataclasses import dataclass
from typing import Any

from seatrial.analysis.figures import check_name, is_share
from seatrial.errors import InputError
from seatrial.kube.times import SECOND, parse_span

_OPERATORS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_CONDITION = re.compile(rf"\s*([^\s<>=!]+)\s*({'|'.join(_OPERATORS)})\s*(\S.*?)\s*")
_NUMBER = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e-?\d{1,2})?)\s*([x\u00d7%]?)", re.IGNORECASE | re.ASCII)
_FORMS = "such as 'wait_seconds.p95 > 1.1x' (times A's value) or 'pods.pending > 0'"


@dataclass(frozen=True)
class Gate:
    text: str
    figure: str
    operator: str
    limit: float
    is_ratio: bool

    def check(self, figures: dict[str, Any]) -> dict[str, Any]:
        """On the means over the seeds. Against a baseline of 0, 0 is 1x and anything more is above every ratio."""
        row = figures[self.figure]
        first, second = row["a"]["mean"], row["b"]["mean"]
        ratio = round(second / first, 9) if first else math.inf if second else 1
        return {
            "condition": self.text,
            "figure": self.figure,
            "a": first,
            "b": second,
            "failed": _OPERATORS[self.operator](ratio if self.is_ratio else second, self.limit),
            "within_noise": self.is_ratio and row["verdict"] in ("noise", "unclear"),
        }


def parse_gate(text: str) -> Gate:
    match = _CONDITION.fullmatch(text) if len(text) < 500 else None
    try:
        if match is None:
            raise InputError(f"give a figure, one of > >= < <= == != and a limit, in quotes, {_FORMS}")
        figure = match[1] if "/" in match[1] or "hugepages-" in match[1] else match[1].lower()
        check_name(figure)
        return Gate(text.strip(), figure, match[2], *_limit(figure, match[3]))
    except InputError as error:
        raise InputError(f"--fail-if {text[:100]!r}: {error}") from None


def _limit(figure: str, text: str) -> tuple[float, bool]:
    match = _NUMBER.fullmatch(text)
    if match is None:
        if "seconds" in figure and text[-1] in "smhd":
            return parse_span(text) / SECOND, False
        raise InputError(f"{text!r} is no limit; give a ratio or a number, {_FORMS}")
    number, unit = float(match[1]), match[2]
    if unit == "%" and not is_share(figure):
        raise InputError(f"{figure} is not a share; for 10% more than A, write 1.1x")
    if not unit and is_share(figure) and number > 1:
        raise InputError(f"{figure} is a share of 1; write {text}% or {text}x, whichever you mean")
    return (number / 100, False) if unit == "%" else (number, bool(unit))
