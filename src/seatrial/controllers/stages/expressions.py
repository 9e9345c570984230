"""A Stage's selector terms and computed values. They hold only text, so that they pickle."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from seatrial.base.errors import InputError
from seatrial.controllers.pod_timing import Delay
from seatrial.controllers.stages.bounds import refusing
from seatrial.controllers.stages.eval_context import EvalContext
from seatrial.controllers.stages.jq_queries import is_go_integer, is_type_certain, query
from seatrial.kube.objects import Obj
from seatrial.kube.times import parse_duration, parse_time

_QUANTITIES = re.compile(r"\.(requests|limits|capacity|allocatable)\b")
_GO_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d:\d\d)")


@dataclass(frozen=True, slots=True)
class JqTerm:
    expression: str
    operator: str
    values: tuple[str, ...]

    def holds(self, obj: Obj, context: EvalContext) -> bool:
        found = query(self.expression)(obj, context.now)
        if not self.values:
            return bool(found) == (self.operator == "Exists")
        for value in found:
            if type(value) in (int, float) and not is_type_certain(self.expression):
                context.doubt = self.expression
            if (value if type(value) is str else self.as_text(value)) in self.values:
                return self.operator == "In"
        return self.operator != "In"

    def as_text(self, value: Any) -> str | None:
        """None for what never equals a value. A quantity that YAML gave as a number is text once stored."""
        if isinstance(value, bool):
            return "true" if value else "false"
        if isinstance(value, int | float) and is_go_integer(self.expression, value):
            return str(int(value))
        if isinstance(value, int | float) and _QUANTITIES.search(self.expression):
            return str(value)
        return value if isinstance(value, str) else None

    def __str__(self) -> str:
        return f"`{self.expression}` {self.operator}" + (f" [{', '.join(self.values)}]" if self.values else "")


@dataclass(frozen=True, slots=True)
class CelTerm:
    expression: str

    def holds(self, obj: Obj, context: EvalContext) -> bool:
        value = Computed(self.expression, cel=True).first(obj, context)
        if not isinstance(value, bool):
            raise InputError(f"`{self.expression[:120]}` must give true or false")
        return value

    def __str__(self) -> str:
        return f"`{self.expression}`"


@dataclass(frozen=True, slots=True)
class Computed:
    expression: str
    cel: bool = False

    def compile(self) -> None:
        with refusing():
            if self.cel:
                from seatrial.controllers.stages.cel_programs import program

                program(self.expression)
            else:
                query(self.expression)

    def first(self, obj: Obj, context: EvalContext) -> Any:
        """None if there is no output."""
        if self.cel:
            from seatrial.controllers.stages.cel_programs import evaluate
            from seatrial.controllers.stages.cel_values import Quantity

            if isinstance(value := evaluate(self.expression, obj, context), Quantity):
                raise InputError(f"`{self.expression[:120]}` gave a quantity, which KWOK takes for nothing else")
            return value
        found = query(self.expression)(obj, context.now)
        return found[0] if found else None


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
