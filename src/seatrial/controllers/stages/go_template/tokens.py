"""Cuts a template into text and the tokens of its actions, and reads their constants.

Mirrors Go's text/template/parse/lex.go.
"""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from seatrial.controllers.stages.go_template.values import TemplateError, as_bytes, as_text

_BLANK = " \t\r\n"
_OPEN = re.compile(r"\{\{(-[ \t\r\n])?")
_CLOSE = r"(?:[ \t\r\n]-\}\}[ \t\r\n]*|\}\})"
_AFTER_COMMENT = re.compile(_CLOSE)
_WORD_ENDS = r"(?=[ \t\r\n.,|:()]|\}\}|\Z)"
_DIGITS = r"(?:0[xX][\da-fA-F_]*+(?:\.[\da-fA-F_]*+)?(?:[pP][+-]?[\d_]*+)?|0[oObB][\d_]*+|[\d_]*+(?:\.[\d_]*+)?"
_DIGITS += r"(?:[eE][+-]?[\d_]*+)?)"
_TOKEN = re.compile(
    rf"""(?P<close>{_CLOSE})
    |(?P<space>(?:[ \t\r\n](?!-\}}\}}))++)
    |(?P<string>"(?:[^"\\\n]|\\.)*+"|`[^`]*+`)
    |(?P<character>'(?:[^'\\\n]|\\.)*+')
    |(?P<number>(?=[-+0-9]|\.[0-9])[+-]?+(?>{_DIGITS})(?:[+-](?>{_DIGITS})i|i)?(?!\w))
    |(?P<variable>\$\w*+){_WORD_ENDS}
    |(?P<field>\.(?![0-9])\w++){_WORD_ENDS}
    |(?P<word>(?![0-9])\w++){_WORD_ENDS}
    |(?P<mark>:=|[=|(),]|\.{_WORD_ENDS})""",
    re.VERBOSE,
)
_ESCAPE = re.compile(rb"\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|[0-3][0-7]{2}|.)")
_ESCAPED = dict(zip(b"abfnrtv\\", b"\a\b\f\n\r\t\v\\", strict=True))


class Token(NamedTuple):
    kind: str
    """`text`, `open`, `end`, a mark itself, or the name of a group of `_TOKEN`."""
    text: str
    line: int
    spaced: bool = False


class Tokens:
    """A cursor. `line` is that of the last token taken."""

    def __init__(self, source: str) -> None:
        self._tokens = list(_tokens(source))[::-1]
        self.line = 1

    def peek(self, ahead: int = 0) -> Token:
        return self._tokens[max(-1 - ahead, -len(self._tokens))]

    def take(self, *kinds: str) -> Token:
        token = self._tokens.pop()
        self.line = token.line
        if kinds and token.kind not in kinds:
            raise self.unexpected(token)
        return token

    def skip(self, text: str) -> bool:
        """Takes the next token if it is this word or mark."""
        return self.peek().text == text and bool(self.take())

    def error(self, text: str) -> TemplateError:
        return TemplateError(f"line {self.line}: {text}")

    def unexpected(self, token: Token) -> TemplateError:
        return self.error(f"unexpected `{token.text.strip()[:40]}`")

    def constant(self, token: Token) -> Any:
        try:
            if token.kind == "number":
                return _number(token.text)
            if token.text[0] == "`":
                return token.text[1:-1].replace("\r", "")
            data = _ESCAPE.sub(lambda match: _unescaped(match[1], token.text[0]), as_bytes(token.text[1:-1]))
            return as_text(data) if token.kind == "string" else ord(data if len(data) == 1 else data.decode())
        except (ValueError, TypeError, KeyError, OverflowError):
            raise self.error(f"{token.text[:40]} is not a valid {token.kind}") from None


def _tokens(source: str) -> Iterator[Token]:
    at, line = 0, 1
    while opening := _OPEN.search(source, at):
        text = source[at : opening.start()]
        yield Token("text", text.rstrip(_BLANK) if opening[1] else text, line)
        line += source.count("\n", at, opening.end())
        at = opening.end()
        if source.startswith("/*", at):
            end = source.find("*/", at + 2)
            if end < 0 or not (match := _AFTER_COMMENT.match(source, end + 2)):
                raise TemplateError(f"line {line}: a comment must end with `*/}}}}`")
            at, line = match.end(), line + source.count("\n", at, match.end())
            continue
        yield Token("open", "{{", line)
        kind = "open"
        while kind != "close":
            if not (match := _TOKEN.match(source, at)):
                rest = source[at : at + 20].partition("\n")[0]
                raise TemplateError(f"line {line}: " + (f"cannot read `{rest}`" if rest else "`}}` is missing"))
            spaced, kind = kind == "space", str(match.lastgroup)
            if kind != "space":
                yield Token(match[0] if kind == "mark" else kind, match[0], line, spaced)
            at, line = match.end(), line + match[0].count("\n")
    yield Token("text", source[at:], line)
    yield Token("end", "", line + source.count("\n", at))


def _unescaped(code: bytes, quote: str) -> bytes:
    if len(code) == 1:
        return code if code == quote.encode() else bytes([_ESCAPED[code[0]]])
    if code[0] in b"uU":
        return chr(int(code[1:], 16)).encode()
    return bytes([int(code[1:], 16) if code[:1] == b"x" else int(code, 8)])


def _number(text: str) -> int | float | complex:
    digits = text.lstrip("+-").lower()
    if text.endswith("i"):
        return complex(text[:-1] + "j")
    if set(digits) & set(".p" if digits.startswith("0x") else ".e"):
        real = float.fromhex(text) if "p" in digits else float(text)
        if math.isinf(real):
            raise OverflowError
        return real
    whole = int(text, 8 if re.fullmatch(r"0[\d_]+", digits) else 0)
    if not -(2**63) <= whole < 2**63:
        raise OverflowError
    return whole
