"""Compiles a template's text and actions to the steps of a program. Mirrors Go's text/template/parse/parse.go."""

from collections.abc import Callable
from functools import partial
from typing import Any

from seatrial.controllers.stages.go_template import program
from seatrial.controllers.stages.go_template.builtins import BUILTINS
from seatrial.controllers.stages.go_template.pipelines import Expression, Frame, Pipelines
from seatrial.controllers.stages.go_template.program import Instruction, Program
from seatrial.controllers.stages.go_template.tokens import Tokens
from seatrial.controllers.stages.go_template.values import SPACES, Functions

Template = Callable[[Any], str]

_MAIN = "_"
"""KWOK's name for the whole template, by which it can call itself."""


def compiled(source: str, functions: Functions) -> Template:
    """Both this and its result raise TemplateError."""
    tokens = Tokens(source)
    named: dict[str, Program] = {}
    try:
        _Compiler(tokens, BUILTINS | functions, named).define(_MAIN, until="")
    except RecursionError:
        raise tokens.error("it is nested too deeply") from None
    return partial(program.output, named[_MAIN], named)


class _Compiler:
    def __init__(self, tokens: Tokens, functions: Functions, named: dict[str, Program]) -> None:
        self._tokens, self._functions, self._named = tokens, functions, named
        self._pipelines = Pipelines(tokens, functions)
        self._steps: list[Instruction] = []
        self._loops: list[tuple[int, list[Instruction]]] = []
        """For each open `range`, where its next round begins and the steps that leave it."""

    def define(self, name: str, until: str) -> None:
        self._body(until)
        if until:
            self._tokens.take("close")
        self._add(program.RETURN)
        new, old = Program(self._steps, self._pipelines.slots), self._named.get(name)
        if old is None or _is_blank(old):
            self._named[name] = new
        elif not _is_blank(new):
            raise self._tokens.error(f"the template {name[:40]!r} is defined twice")

    def _add(self, action: int, operand: Any = None, **more: Any) -> Instruction:
        self._steps.append(Instruction(action, self._tokens.line, operand, **more))
        return self._steps[-1]

    def _body(self, *ends: str) -> str:
        """Compiles up to one of these words, and says which. An empty one is the end of the source."""
        tokens = self._tokens
        while (token := tokens.take()).kind != "end":
            if token.kind == "text":
                if token.text:
                    self._add(program.WRITE, token.text)
            elif tokens.peek().text in ends:
                return tokens.take().text
            elif "" in ends and tokens.skip("define"):
                name = self._name()
                tokens.take("close")
                self._define_inner(name)
            else:
                self._action()
        if "" not in ends:
            raise tokens.error("`{{ end }}` is missing")
        return ""

    def _action(self) -> None:
        tokens = self._tokens
        word = tokens.peek().text
        if word in ("if", "with", "range"):
            outer = self._pipelines.scope.copy()
            self._range() if tokens.take().text == "range" else self._branch(word)
            self._pipelines.scope = outer
        elif word in ("template", "block"):
            tokens.take()
            step = self._add(program.CALL, name=self._name())
            if word == "template" and tokens.peek().kind == "close":
                tokens.take()
            else:
                step.operand = self._pipelines.pipeline()
            if word == "block":
                self._define_inner(step.name)
        elif word in ("break", "continue") and self._loops:
            tokens.take()
            tokens.take("close")
            again, exits = self._loops[-1]
            jump = self._add(program.JUMP, target=again)
            exits += [jump] if word == "break" else []
        else:
            assigns = tokens.peek(1).kind in (":=", "=")
            step = self._add(program.EVALUATE if assigns else program.PRINT)
            step.operand = self._pipelines.pipeline()

    def _name(self) -> str:
        return str(self._tokens.constant(self._tokens.take("string")))

    def _define_inner(self, name: str) -> None:
        _Compiler(self._tokens, self._functions, self._named).define(name, until="end")

    def _branch(self, word: str) -> None:
        exits: list[Instruction] = []
        while True:
            test = self._add(program.UNLESS, slot=self._pipelines.new_slot())
            test.operand = self._pipelines.pipeline()
            ending = self._inner_body(test.slot if word == "with" else self._pipelines.scope["."])
            exits += [self._add(program.JUMP)] if ending == "else" else []
            test.target = len(self._steps)
            if ending == "end" or not self._tokens.skip(word):
                return self._finish(ending, exits)

    def _range(self) -> None:
        start = self._add(program.RANGE, slot=self._pipelines.new_slot())
        value, variables = self._pipelines.with_variables("close", most=2)
        start.operand = _first_given_to(variables, value)
        dot, again = self._pipelines.new_slot(), len(self._steps)
        exits = [self._add(program.NEXT, [dot, *reversed(variables)], slot=start.slot)]
        self._loops.append((again, exits))
        ending = self._inner_body(dot)
        self._loops.pop()
        self._add(program.JUMP, target=again)
        start.target = len(self._steps)
        outer = self._loops
        # Under `else`, Go's `continue` belongs to the outer loop, but its `break` leaves only this one.
        self._loops = [(outer[-1][0], exits)] if outer else []
        self._finish(ending, exits)
        self._loops = outer

    def _inner_body(self, dot: int) -> str:
        outer = self._pipelines.scope
        self._pipelines.scope = outer | {".": dot}
        ending = self._body("else", "end")
        self._pipelines.scope = outer
        return ending

    def _finish(self, ending: str, exits: list[Instruction]) -> None:
        if ending == "else":
            self._tokens.take("close")
            self._body("end")
        self._tokens.take("close")
        for step in exits:
            step.target = len(self._steps)


def _first_given_to(slots: list[int], expression: Expression) -> Expression:
    """Until the first round, and so under `else`, the variables of a `range` have the whole value."""

    def evaluate(frame: Frame) -> Any:
        value = expression(frame)
        for slot in slots:
            frame[slot] = value
        return value

    return evaluate


def _is_blank(template: Program) -> bool:
    return all(step.action == program.WRITE and not step.operand.strip(SPACES) for step in template.steps[:-1])
