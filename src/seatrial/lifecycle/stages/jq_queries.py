"""jq expressions, as KWOK runs them: all outputs but nulls, and none at all after an error."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from typing import Any

from seatrial.errors import InputError
from seatrial.kube.objects import Obj
from seatrial.kube.times import SECOND

MAX_JQ_OUTPUTS = 100_000
"""Values that one jq expression, or one `range`, `repeat`, `while` or `until` in it, may give."""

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
_BOUNDED = {"range": ("a", "a; b", "a; b; c"), "repeat": ("a",), "while": ("a; b",)}
_PRELUDE = " ".join(
    [
        ". as [$__now, $__object] | {} as $ENV | def env: {}; def now: $__now; def debug: .; def stderr: .;",
        "def debug(_): .; def localtime: gmtime; def strflocaltime(f): strftime(f);",
        *(f"def {name}: error;" for name in _BARRED.split()),
        f"def __bounded(f): foreach f as $x (0; . + 1; if . > {MAX_JQ_OUTPUTS} then error else $x end);",
        *(
            f"def __{name}({names}): {name}({names}); def {name}({names}): __bounded(__{name}({names}));"
            for name, signatures in _BOUNDED.items()
            for names in signatures
        ),
        "def until(a; b): if a then . else last(while(a | not; b)) | b end;",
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
    import jq  # type: ignore[import-not-found,unused-ignore]

    try:
        program = jq.compile(f"{_PRELUDE} $__object | (\n{expression}\n)")
    except ValueError as error:
        problem = str(error).removeprefix("jq: error: ").partition(" at <top-level>")[0].splitlines()[0]
        raise InputError(f"`{expression[:120]}` is not valid jq: {problem[:120]}") from None

    def run(obj: Obj, now: int) -> list[Any]:
        # Go's maps have no order, and gojq walks them by key.
        text = json.dumps([now / SECOND, obj], sort_keys=True)
        try:
            values = list(islice(program.input_text(text), MAX_JQ_OUTPUTS))
        except ValueError:
            return []
        return [value for value in values if value is not None]

    return run
