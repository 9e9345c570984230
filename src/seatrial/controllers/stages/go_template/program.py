"""Runs a compiled template. Its steps are a flat list with jumps, so that nesting takes none of Python's stack.

Mirrors Go's text/template/exec.go.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from seatrial.base.limits import EXPRESSION_ITEMS, EXPRESSION_MEMORY
from seatrial.controllers.stages.bounds import OutOfMemory, Overrun
from seatrial.controllers.stages.go_template.formatting import shown
from seatrial.controllers.stages.go_template.pipelines import NULL, Frame
from seatrial.controllers.stages.go_template.values import TemplateError, type_name

WRITE, PRINT, EVALUATE, UNLESS, JUMP, RANGE, NEXT, CALL, RETURN = range(9)
_BYTES_PER_CHARACTER = 256
"""What a character of output may come to, once parsed and kept in an object's versions."""


@dataclass(slots=True)
class Instruction:
    action: int
    line: int
    operand: Any = None
    """The text to write, or the expression to evaluate. For NEXT, the slots of the dot, the element and the key."""
    slot: int = 0
    """Where UNLESS keeps its value, and where RANGE and NEXT keep what is left to go through."""
    target: int = 0
    """Where JUMP goes, and UNLESS, RANGE and NEXT if they find nothing."""
    name: str = ""


@dataclass(slots=True)
class Program:
    steps: list[Instruction] = field(default_factory=list)
    slots: int = 1


def output(program: Program, named: dict[str, Program], data: Any) -> str:
    written: list[str] = []
    characters_left, rounds = EXPRESSION_MEMORY.most // _BYTES_PER_CHARACTER, EXPRESSION_ITEMS.most
    callers: list[tuple[list[Instruction], int, Frame]] = []
    steps, at, frame = program.steps, 0, [data] + [None] * program.slots
    try:
        while True:
            step = steps[at]
            action = step.action
            at += 1
            if action <= PRINT:
                text = step.operand if action == WRITE else step.operand(frame)
                if not isinstance(text, str):
                    text = "<no value>" if text is None else shown(text)
                written.append(text)
                if (characters_left := characters_left - len(text)) < 0:
                    raise OutOfMemory
            elif action == EVALUATE:
                step.operand(frame)
            elif action == UNLESS:
                value = frame[step.slot] = step.operand(frame)
                at = at if value else step.target
            elif action == JUMP:
                at = step.target
            elif action == RANGE:
                value = step.operand(frame)
                frame[step.slot] = _entries(value, keyed=len(steps[at].operand) > 2)
                at = at if value and not (isinstance(value, int) and value < 0) else step.target
            elif action == NEXT:
                if (entry := next(frame[step.slot], None)) is None:
                    at = step.target
                elif (rounds := rounds - 1) < 0:
                    raise Overrun
                else:
                    value = NULL if entry[1] is None else entry[1]
                    for slot, each in zip(step.operand, (value, value, entry[0]), strict=False):
                        frame[slot] = each
            elif action == CALL:
                if step.name not in named:
                    raise TemplateError(f"no template is named {step.name[:40]!r}")
                if len(callers) > EXPRESSION_ITEMS.most // 100:
                    raise Overrun
                callers.append((steps, at, frame))
                called = named[step.name]
                steps, at, frame = called.steps, 0, [step.operand and step.operand(frame)] + [None] * called.slots
            elif callers:
                steps, at, frame = callers.pop()
            else:
                return "".join(written)
    except TemplateError as error:
        raise TemplateError(f"line {step.line}: {error}") from None
    except RecursionError:
        raise TemplateError(f"line {step.line}: a value is nested too deeply, or contains itself") from None


def _entries(value: Any, keyed: bool) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict):
        return iter(sorted(value.items()))
    if isinstance(value, list) or value is None:
        return enumerate(value or ())
    if isinstance(value, int) and not isinstance(value, bool) and not keyed:
        return enumerate(map(type(value), range(value)))
    raise TemplateError(f"range cannot go through {type_name(value)}{' with two variables' * keyed}")
