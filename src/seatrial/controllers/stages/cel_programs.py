"""CEL expressions over `self`, with KWOK's functions. Mirrors KWOK's pkg/utils/cel/environment.go."""

import logging
from datetime import timedelta
from functools import lru_cache, partial
from typing import Any

import celpy
from celpy import celtypes
from celpy.celparser import CELParseError

from seatrial.base.errors import InputError
from seatrial.controllers.stages.bounds import Runaway, bounded
from seatrial.controllers.stages.cel_functions import FUNCTIONS, HAS, cel_value
from seatrial.controllers.stages.eval_context import EvalContext, evaluating_in
from seatrial.kube.objects import Obj

# The library logs each error that it then raises.
for _logger in ("celpy", "Evaluator", "evaluation", "Environment", "NameContainer", "celtypes"):
    logging.getLogger(_logger).setLevel(logging.CRITICAL)


def evaluate(expression: str, obj: Obj, context: EvalContext) -> Any:
    """A bool, number or text, with a duration as nanoseconds. InputError if the expression fails."""
    return evaluate_with(expression, {"self": obj}, context)


def evaluate_with(expression: str, variables: dict[str, Obj], context: EvalContext) -> Any:
    try:
        with evaluating_in(context):
            bound = {name: cel_value(obj) for name, obj in variables.items()}
            value = bounded(_named(expression), partial(program(expression).evaluate, bound))
    except Runaway:
        raise
    except Exception as error:  # The library lets Python's own errors through.
        problem = str(error.args[0] if error.args else error).partition(" (in activation")[0]
        raise InputError(f"`{expression[:120]}` failed: {problem[:120]}") from None
    if isinstance(value, celtypes.BoolType | bool):
        return bool(value)
    if isinstance(value, timedelta):
        return round(value.total_seconds() * 10**6) * 1000
    return value


@lru_cache(maxsize=1024)
def program(expression: str) -> Any:
    environment = _environment()
    try:
        tree = bounded(_named(expression), partial(environment.compile, expression))
        for call in tree.find_data("ident_arg"):
            _redirect(call)
        return environment.program(tree, functions=FUNCTIONS)
    except (CELParseError, RecursionError):
        raise InputError(f"`{expression[:120]}` is not valid CEL") from None


def _redirect(call: Any) -> None:
    """To our own functions, where the library's cannot be replaced by name: that of a macro or of a type."""
    name, *arguments = call.children
    if f"to {name}" in FUNCTIONS:
        call.children[0] = name.update(value=f"to {name}")
    elif name == "has" and arguments:
        selection = arguments[0]
        while len(getattr(selection, "children", ())) == 1:
            (selection,) = selection.children
        if getattr(selection, "data", "") != "member_dot":
            raise InputError("has() takes a field, as in has(self.a.b); for a key of a map write `'key' in self.a`")
        holder, field = selection.children
        call.children[0] = name.update(value=HAS)
        arguments[0].children = [holder, type(call)("literal", [field.update("STRING_LIT", f"'{field}'")])]


def _named(expression: str) -> str:
    return f"the CEL expression `{expression[:120]}`"


@lru_cache(maxsize=1)
def _environment() -> Any:
    return celpy.Environment()
