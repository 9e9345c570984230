"""A Stage's selector terms and computed values. They hold only text, so that they pickle.

Mirrors KWOK's pkg/utils/expression/selector.go.
"""

import re
from dataclasses import dataclass
from typing import Any

from seatrial.base.errors import InputError
from seatrial.controllers.stages.bounds import refusing
from seatrial.controllers.stages.eval_context import EvalContext
from seatrial.controllers.stages.jq_queries import is_go_integer, is_type_certain, query
from seatrial.kube.objects import Obj

_QUANTITIES = re.compile(r"\.(requests|limits|capacity|allocatable)\b")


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
            from seatrial.controllers.stages.cel_functions import CelQuantity
            from seatrial.controllers.stages.cel_programs import evaluate

            if isinstance(value := evaluate(self.expression, obj, context), CelQuantity):
                raise InputError(f"`{self.expression[:120]}` gave a quantity, which KWOK takes for nothing else")
            return value
        found = query(self.expression)(obj, context.now)
        return found[0] if found else None
