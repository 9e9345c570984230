"""jq expressions, as KWOK runs them: all outputs but nulls, and none at all after an error.

Mirrors KWOK's pkg/utils/expression/query.go.
"""

import json
import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from seatrial.base.errors import InputError
from seatrial.kube.objects import Obj
from seatrial.kube.times import SECOND

Query = Callable[[Obj, int], list[Any]]
"""From an object and the time."""

_TEXT = r'"([^"\\]*)"'
_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_STEP = re.compile(rf"\.({_NAME})|\.?\[(?:{_TEXT}|(0|[1-9][0-9]{{0,8}})|)\]")
_PATH = re.compile(rf"(?=\.)(?:{_STEP.pattern})+")
_SELECT = re.compile(rf"select\(\s*\.({_NAME})\s*==\s*{_TEXT}\s*\)")
_COUNTS = re.compile(r"\b(length|utf8bytelength|tonumber|r?index|keys|range|reduce|offset)\b|%")
_LITERAL = re.compile(r"(?<![\w\[.-])-?[0-9]+(?![\w\].])")
_PLAINLY_WHOLE = re.compile(r"(\|\s*(length|utf8bytelength|tonumber)|^\s*-?[0-9]+)\s*$")
_EACH = None

# gojq, as KWOK sets it up, has no environment, input or modules. The clock is the simulation's.
_BARRED = "input inputs input_filename modulemeta get_search_list halt halt_error halt_error(_)"
_PRELUDE = " ".join(
    [
        ". as [$__now, $__object] | {} as $ENV | def env: {}; def now: $__now; def debug: .; def stderr: .;",
        "def debug(_): .; def localtime: gmtime; def strflocaltime(f): strftime(f);",
        # gojq keeps neither the order of keys nor the spelling of a number, and reads a time's offset.
        'def __sorted: walk(if type == "object" then to_entries | sort_by(.key) | from_entries end);',
        "def __tonumber: tonumber; def tonumber: __tonumber * 1; def __fromjson: fromjson;",
        "def fromjson: __fromjson | __sorted; def __tojson: tojson; def tojson: __sorted | __tojson;",
        "def __tostring: tostring; def tostring: __sorted | __tostring; def __entries: to_entries;",
        "def to_entries: __entries | sort_by(.key); def __reverse: reverse; def reverse: (. // error) | __reverse;",
        'def __utc: fromdate; def fromdate: if endswith("Z") then __utc else (.[:19] + "Z" | __utc)',
        '- {"+": 60, "-": -60}[.[19:20]] * ((.[20:22] | tonumber) * 60 + (.[-2:] | tonumber)) end;',
        "def fromdateiso8601: fromdate;",
        *(f"def {name}: error;" for name in _BARRED.split()),
    ]
)


@lru_cache(maxsize=1024)
def query(expression: str) -> Query:
    steps = _steps(expression)
    return _by_library(expression) if steps is None else _native(steps)


def is_go_integer(expression: str, number: float) -> bool:
    """Whether gojq gives it as an int, as it does counts and literals. What it reads from an object is a float."""
    if number % 1 or _steps(expression) is not None:
        return False
    return bool(_COUNTS.search(expression)) or str(int(number)) in _LITERAL.findall(expression)


@lru_cache(maxsize=1024)
def is_type_certain(expression: str) -> bool:
    """libjq has one type of number, so elsewhere `is_go_integer` is a guess."""
    return bool(_PLAINLY_WHOLE.search(expression)) or _steps(expression) is not None


@lru_cache(maxsize=1024)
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
    from seatrial.controllers.stages.jq_process import worker

    program = f"{_PRELUDE} $__object | (\n{expression.replace('(?P<', '(?<')}\n)"
    ask = partial(worker.ask, f"the jq expression `{expression[:120]}`", program)
    if isinstance(error := ask(None), str):
        problem = error.removeprefix("jq: error: ").partition(" at <top-level>")[0].partition("\n")[0]
        raise InputError(f"`{expression[:120]}` is not valid jq: {problem[:120]}")

    def run(obj: Obj, now: int) -> list[Any]:
        # Go's maps have no order, and gojq walks them by key.
        return [value for value in ask(json.dumps([now / SECOND, obj], sort_keys=True)) if value is not None]

    return run
