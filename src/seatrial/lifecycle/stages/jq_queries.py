"""jq expressions, as KWOK runs them: all outputs but nulls, and none at all after an error."""

import json
import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from seatrial.errors import InputError
from seatrial.kube.objects import Obj
from seatrial.kube.times import SECOND

Query = Callable[[Obj, int], list[Any]]
"""From an object and the time."""

_TEXT = r'"([^"\\]*)"'
_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_STEP = re.compile(rf"\.({_NAME})|\.?\[(?:{_TEXT}|(0|[1-9][0-9]{{0,8}})|)\]")
_PATH = re.compile(rf"(?=\.)(?:{_STEP.pattern})+")
_SELECT = re.compile(rf"select\(\s*\.({_NAME})\s*==\s*{_TEXT}\s*\)")
_GO_INTEGERS = re.compile(r"\b(length|utf8bytelength|tonumber|r?index)\b|^\s*-?[0-9]+\s*$")
_EACH = None

# gojq, as KWOK sets it up, has no environment, input or modules. The clock is the simulation's.
_BARRED = "input inputs input_filename modulemeta get_search_list halt halt_error halt_error(_)"
_PRELUDE = " ".join(
    [
        ". as [$__now, $__object] | {} as $ENV | def env: {}; def now: $__now; def debug: .; def stderr: .;",
        "def debug(_): .; def localtime: gmtime; def strflocaltime(f): strftime(f);",
        *(f"def {name}: error;" for name in _BARRED.split()),
    ]
)


@lru_cache(maxsize=1024)
def query(expression: str) -> Query:
    steps = _steps(expression)
    return _by_library(expression) if steps is None else _native(steps)


def gives_integers(expression: str) -> bool:
    """Whether gojq computes the numbers as Go's ints. Those that it reads from an object are floats."""
    return bool(_GO_INTEGERS.search(expression))


def _steps(expression: str) -> list[Any] | None:
    """Paths and `select(.field == "text")` joined by pipes, which is nearly all that Stages use."""
    steps: list[Any] = []
    for part in map(str.strip, expression.split("|")):
        if select := _SELECT.fullmatch(part):
            steps.append(select.groups())
        elif _PATH.fullmatch(part):
            for step in _STEP.finditer(part):
                name, quoted, index = step.groups()
                steps.append(int(index) if index else name or quoted)
        else:
            return None
    return steps


def _native(steps: list[Any]) -> Query:
    def field(obj: Any, _: int) -> list[Any]:
        for name in steps:
            if not isinstance(obj, dict):
                return []
            obj = obj.get(name)
        return [] if obj is None else [obj]

    def walk(obj: Obj, _: int) -> list[Any]:
        values: list[Any] = [obj]
        try:
            for step in steps:
                values = _after(step, values)
        except (AttributeError, TypeError):
            return []
        return [value for value in values if value is not None]

    return field if all(type(step) is str for step in steps) else walk


def _after(step: Any, values: list[Any]) -> list[Any]:
    """Raises AttributeError or TypeError where jq has an error."""
    if type(step) is str:
        return [None if value is None else value.get(step) for value in values]
    if type(step) is tuple:
        return [value for value in values if value is not None and value.get(step[0]) == step[1]]
    if step is _EACH:
        return [item for value in values for item in (value if type(value) is list else _by_key(value))]
    if any(value is not None and type(value) is not list for value in values):
        raise TypeError
    return [value[step] if value and step < len(value) else None for value in values]


def _by_key(mapping: Obj) -> list[Any]:
    return [value for _, value in sorted(mapping.items())]


def _by_library(expression: str) -> Query:
    from seatrial.lifecycle.stages.jq_process import worker

    ask = partial(worker.ask, f"the jq expression `{expression[:120]}`", f"{_PRELUDE} $__object | (\n{expression}\n)")
    if isinstance(error := ask(None), str):
        problem = error.removeprefix("jq: error: ").partition(" at <top-level>")[0].partition("\n")[0]
        raise InputError(f"`{expression[:120]}` is not valid jq: {problem[:120]}")

    def run(obj: Obj, now: int) -> list[Any]:
        # Go's maps have no order, and gojq walks them by key.
        return [value for value in ask(json.dumps([now / SECOND, obj], sort_keys=True)) if value is not None]

    return run
