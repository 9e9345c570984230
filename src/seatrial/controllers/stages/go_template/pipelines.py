"""Compiles a pipeline to a closure over a frame, which is a list with a slot for each variable and each dot."""

from collections.abc import Callable
from operator import itemgetter
from typing import Any

from seatrial.base.errors import nearest
from seatrial.controllers.stages.go_template.tokens import Token, Tokens
from seatrial.controllers.stages.go_template.values import (
    PARAMETERS,
    Functions,
    NilMap,
    Opaque,
    TemplateError,
    type_name,
)

Frame = list[Any]
Expression = Callable[[Frame], Any]

NULL = object()
"""A null in a slot that `range` has filled. Unlike a missing value, which is None, it fails when asked for a field."""
_WORDS = {"true": True, "false": False, "nil": None}
_KEYWORDS = ("if", "else", "end", "range", "with", "define", "block", "template", "break", "continue")
_COMMAND_ENDS = ("|", ")", "close")


class Pipelines:
    """The compiler of one template's pipelines. The first slot has the template's argument."""

    def __init__(self, tokens: Tokens, functions: Functions) -> None:
        self._tokens = tokens
        self._functions = functions
        self.slots = 1
        self.scope = {"$": 0, ".": 0}

    def new_slot(self) -> int:
        self.slots += 1
        return self.slots - 1

    def pipeline(self, end: str = "close") -> Expression:
        value, slots = self.with_variables(end, most=1)
        return _assigning(slots[0], value) if slots else value

    def with_variables(self, end: str, most: int) -> tuple[Expression, list[int]]:
        """The value, and the slots of the variables that are to be given it."""
        tokens, names, declares = self._tokens, [], False
        if tokens.peek().kind == "variable" and tokens.peek(1).kind in (":=", "=", ","):
            names.append(tokens.take().text)
            if most > 1 and tokens.skip(","):
                names.append(tokens.take("variable").text)
            declares = tokens.take(":=", "=").kind == ":="
        value = self._commands(end)
        if declares:
            self.scope.update({name: self.new_slot() for name in names})
        return value, [self._slot(name) for name in names]

    def _commands(self, end: str) -> Expression:
        commands, slot = [self._command(None)], self.new_slot()
        while self._tokens.skip("|") and self._tokens.peek().kind != end:
            commands.append(self._command(itemgetter(slot)))
        self._tokens.take(end)

        def piped(frame: Frame) -> Any:
            for command in commands:
                frame[slot] = command(frame)
            return frame[slot]

        return piped if commands[1:] else commands[0]

    def _command(self, piped: Expression | None) -> Expression:
        tokens = self._tokens
        first = tokens.take()
        calls = first.kind == "word" and first.text not in _WORDS
        if piped and not calls and first.kind not in ("field", "variable", "("):
            raise tokens.error(f"`{first.text[:40]}` cannot follow `|`")
        head = self._operand(first)  # This also refuses a function that is not there.
        arguments = []
        while tokens.peek().kind not in _COMMAND_ENDS:
            token = tokens.take()
            if not token.spaced:
                raise tokens.unexpected(token)
            arguments.append(self._operand(token))
        arguments += [piped] if piped else []
        if calls:
            return self._call(first.text, arguments)
        return _failing(f"`{first.text[:40]}` is not a function") if arguments or first.text == "nil" else head

    def _operand(self, token: Token) -> Expression:
        tokens = self._tokens
        if token.kind in ("string", "number", "character"):
            return _Constant(tokens.constant(token))
        if token.kind == "word" and token.text not in _KEYWORDS:
            if token.text in _WORDS:
                return _Constant(_WORDS[token.text])
            if names := self._field_names():
                raise tokens.error(f"methods such as `{token.text}.{names[0]}` are not available")
            return self._call(token.text, [])
        if token.kind == "(":
            return _fields(self.pipeline(")"), self._field_names())
        if token.kind == "field":
            return _fields(itemgetter(self.scope["."]), [token.text[1:], *self._field_names()])
        if token.kind in ("variable", "."):
            return _fields(itemgetter(self._slot(token.text)), [] if token.kind == "." else self._field_names())
        raise tokens.unexpected(token)

    def _field_names(self) -> list[str]:
        names = []
        while self._tokens.peek().kind == "field" and not self._tokens.peek().spaced:
            names.append(self._tokens.take().text[1:])
        return names

    def _slot(self, name: str) -> int:
        if name not in self.scope:
            raise self._tokens.error(f"the variable {name[:40]} is not declared")
        return self.scope[name]

    def _call(self, name: str, arguments: list[Expression]) -> Expression:
        if name in ("and", "or"):
            return _first_that_is(name == "or", arguments) if arguments else _failing(f"{name} needs an argument")
        if name not in self._functions:
            meant = nearest(name, self._functions)
            hint = f"; did you mean {meant}?" if meant else ""
            raise self._tokens.error(f"the function {name[:40]} is not available{hint}")
        letters, function = self._functions[name]
        repeats = letters.endswith("*")
        needed = len(letters) - 2 * repeats
        if len(arguments) < needed or (len(arguments) > needed and not repeats):
            return _failing(f"{name} takes {'at least ' * repeats}{needed} argument(s), not {len(arguments)}")
        letters = letters[:needed] + letters[needed : needed + 1] * (len(arguments) - needed)
        typed = [_typed(name, letter, each) for letter, each in zip(letters, arguments, strict=True)]

        def call(frame: Frame) -> Any:
            try:
                return function(*[each(frame) for each in typed])
            except (ValueError, TypeError, LookupError, ArithmeticError) as error:
                raise TemplateError(f"{name}: {error}") from None

        return call


class _Constant:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __call__(self, _: Frame) -> Any:
        return self.value


def _failing(text: str) -> Expression:
    """Go finds these faults only when it gets to them, so a template may have one in a branch that is not taken."""

    def fail(_: Frame) -> Any:
        raise TemplateError(text)

    return fail


def _assigning(slot: int, value: Expression) -> Expression:
    def assign(frame: Frame) -> Any:
        result = frame[slot] = value(frame)
        return result

    return assign


def _fields(start: Expression, names: list[str]) -> Expression:
    def read(frame: Frame) -> Any:
        value = start(frame)
        for name in names:
            if not isinstance(value, dict):
                if value is None:
                    return None
                what = "null" if value is NULL else type_name(value)
                reason = "; methods are not available" if isinstance(value, Opaque) else ""
                raise TemplateError(f"cannot read .{name} of {what}{reason}")
            if name not in value:
                return None
            if (value := value[name]) is None:
                value = NULL
        return None if value is NULL else value

    return read


def _first_that_is(wanted: bool, arguments: list[Expression]) -> Expression:
    def choose(frame: Frame) -> Any:
        for each in arguments:
            if bool(value := each(frame)) is wanted:
                break
        return value

    return choose


def _typed(function: str, letter: str, argument: Expression) -> Expression:
    if letter == "a":
        return argument
    if letter == "i" and isinstance(argument, _Constant) and type(argument.value) is float and not argument.value % 1:
        return _Constant(int(argument.value))
    wanted, types = PARAMETERS[letter]

    def check(frame: Frame) -> Any:
        value = argument(frame)
        if isinstance(value, types) and (type(value) is not bool or letter == "b"):
            return value
        if value is None and letter == "m":
            return NilMap()
        raise TemplateError(
            f"{function} needs {wanted}, not {'a missing value' if value is None else type_name(value)}"
        )

    return check
