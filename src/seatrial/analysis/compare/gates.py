"""The conditions of `--fail-if`."""

import math
import operator
import re
from dataclasses import dataclass
from typing import Any

from seatrial.analysis.figures import check_name, is_share
from seatrial.analysis.verdicts import VERDICTS
from seatrial.base.errors import InputError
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
_FORMS = "such as 'wait_seconds.p95 > 1.1x' (times A's value), 'pods.short > 0', 'verdict != fits' or less_load"


@dataclass(frozen=True)
class Gate:
    text: str
    figure: str
    operator: str
    limit: float
    is_ratio: bool

    def check(self, summary: dict[str, Any]) -> dict[str, Any]:
        """On the means over the seeds. Against a baseline of 0, 0 is 1x and anything more is above every ratio."""
        row = summary["figures"][self.figure]
        first, second = row["a"]["mean"], row["b"]["mean"]
        ratio = round(second / first, 9) if first else math.inf if second else 1
        failed = _OPERATORS[self.operator](ratio if self.is_ratio else second, self.limit)
        noise = self.is_ratio and row["verdict"] in ("noise", "unclear")
        return _checked(self.text, self.figure, first, second, failed=failed, noise=noise)


@dataclass(frozen=True)
class VerdictGate:
    text: str
    operator: str
    verdict: str

    def check(self, summary: dict[str, Any]) -> dict[str, Any]:
        a, b = summary["a"]["verdict"], summary["b"]["verdict"]
        return _checked(self.text, "verdict", a, b, failed=_OPERATORS[self.operator](b, self.verdict))


@dataclass(frozen=True)
class LoadGate:
    text: str

    def check(self, summary: dict[str, Any]) -> dict[str, Any]:
        a, b = summary["a"]["less_load"], summary["b"]["less_load"]
        return _checked(self.text, "less_load", a, b, failed=bool(b))


AnyGate = Gate | VerdictGate | LoadGate


def _checked(text: str, figure: str, a: object, b: object, *, failed: bool, noise: bool = False) -> dict[str, Any]:
    return {"condition": text, "figure": figure, "a": a, "b": b, "failed": failed, "within_noise": noise}


def parse_gate(text: str) -> AnyGate:
    if text.strip().lower().replace("-", "_") == "less_load":
        return LoadGate(text.strip())
    match = _CONDITION.fullmatch(text) if len(text) < 500 else None
    try:
        if match is None:
            raise InputError(f"give a figure, one of > >= < <= == != and a limit, in quotes, {_FORMS}")
        figure = match[1] if "/" in match[1] or "hugepages-" in match[1] else match[1].lower()
        if figure == "verdict":
            if match[2] not in ("==", "!=") or match[3].lower() not in VERDICTS:
                raise InputError("a verdict is == or != one of fits, short and unknown, as in 'verdict != fits'")
            return VerdictGate(text.strip(), match[2], match[3].lower())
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
