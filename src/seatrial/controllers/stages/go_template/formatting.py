"""Go's `fmt`: how a value prints, and `printf`. Mirrors Go's fmt/print.go."""

import math
import re
from decimal import Decimal
from typing import Any, NamedTuple

from seatrial.controllers.stages.go_template.values import Byte, Nil, Opaque, as_bytes, joined, type_name

_DIRECTIVE = re.compile(
    r"%([-+# 0]*)(?:\[(\d+)\](?=\*))?(\*|\d*)(?:(\.)(?:\[(\d+)\](?=\*))?(\*|\d*))?(?:\[(\d+)\])?(.?)",
    re.ASCII | re.DOTALL,
)
_WIDEST = 10**6
_ESCAPES = dict(zip("\a\b\f\n\r\t\v\\", "abfnrtv\\", strict=True))
_BASES = {"v": "d", "d": "d", "b": "b", "o": "o", "O": "o", "x": "x", "X": "X"}


class _Verb(NamedTuple):
    verb: str = "v"
    flags: str = ""
    width: int = 0
    precision: int | None = None
    wrong_verb: bool = False

    @property
    def as_source(self) -> bool:
        return self.verb == "v" and "#" in self.flags and not self.wrong_verb

    def padded(self, text: str, zeros: bool = True) -> str:
        if "-" in self.flags:
            return text.ljust(self.width)
        return text.rjust(self.width, "0" if zeros and "0" in self.flags else " ")

    def sign(self, negative: bool) -> str:
        return "-" if negative else "+" if "+" in self.flags else " " if " " in self.flags else ""


_PLAIN = _Verb()


def shown(value: Any) -> str:
    """As `%v` gives it."""
    return value if type(value) is str else _formatted(value, _PLAIN)


def quoted(text: str, quote: str = '"', only_ascii: bool = False) -> str:
    def escape(match: re.Match[str]) -> str:
        character, code = match[0], ord(match[0])
        if character == quote or character in _ESCAPES:
            return "\\" + _ESCAPES.get(character, quote)
        if character.isprintable() and (code < 128 or not only_ascii):
            return character
        if code < 128 or 0xDC80 <= code <= 0xDCFF:
            return f"\\x{code & 255:02x}"
        return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"

    return quote + re.sub(r"[^ !#-&(-\[\]-~]", escape, text) + quote


def shortest(value: float, exponents: range = range(-4, 6)) -> str:
    """The fewest digits that give a finite value back, with an exponent unless it is one of these."""
    digits = Decimal(repr(value)).normalize()
    if digits.adjusted() in exponents:
        return f"{digits:f}"
    return f"{f'{digits:e}'.partition('e')[0]}e{digits.adjusted():+03}"


def printf(layout: str, *values: Any) -> str:
    at, reordered = 0, False

    def argument(index: str | None) -> list[Any]:
        nonlocal at, reordered
        if index:
            if not 0 < int(index) <= len(values):
                raise IndexError(f"there is no argument {index}")
            at, reordered = int(index) - 1, True
        at += 1
        return list(values[at - 1 : at])

    def number(text: str, index: str | None) -> int:
        found = argument(index) if text == "*" else [int(text or 0)]
        if not found or not isinstance(found[0], int) or abs(found[0]) > _WIDEST:
            raise ValueError(f"a width or precision must be an integer up to {_WIDEST}")
        return found[0]

    def directive(match: re.Match[str]) -> str:
        flags, width_index, width_text, point, precision_index, precision_text, index, verb = match.groups()
        width = number(width_text, width_index)
        precision = number(precision_text, precision_index) if point else None
        if verb == "[" or (precision or 0) < 0:
            raise ValueError(f"cannot read {match[0]}")
        if verb in "%":
            return verb or "%!(NOVERB)"
        flags = (flags.replace("+", "") if verb == "v" else flags) + "-" * (width < 0)
        found = argument(index)
        return _formatted(found[0], _Verb(verb, flags, abs(width), precision)) if found else f"%!{verb}(MISSING)"

    text = _DIRECTIVE.sub(directive, layout)
    if at < len(values) and not reordered:
        extra = ("<nil>" if each is None else f"{type_name(each)}={shown(each)}" for each in values[at:])
        text += f"%!(EXTRA {joined(', ', extra)})"
    return text


def _formatted(value: Any, form: _Verb) -> str:
    verb = form.verb
    if verb == "T":
        return form.padded(type_name(value)[: None if value is None else form.precision])
    if value is None:
        return form.padded("<nil>") if verb == "v" else f"%!{verb}(<nil>)"
    if verb in "pw" or (isinstance(value, Opaque) and (verb not in "vsqxX" or form.as_source)):
        raise ValueError(f"%{form.flags}{verb} is not available for {type_name(value)}")
    if isinstance(value, list | dict):
        return _collection(value, form)
    if isinstance(value, str | Opaque) and verb in "vsqxX":
        return _string(str(value), form)
    if isinstance(value, bool):
        if verb in "vt":
            return form.padded("true" if value else "false")
    elif isinstance(value, int) and verb in "vdboOxXcqU":
        return _integer(value, form) if verb in _BASES else _character(value, form)
    elif isinstance(value, float) and verb in "veEfFgGbxX":
        return _float(value, form)
    elif isinstance(value, complex) and verb in "veEfFgGbxX":
        return f"({_float(value.real, form)}{_float(value.imag, form._replace(flags=form.flags + '+'))}i)"
    plain = form._replace(verb="v", wrong_verb=True)
    return f"%!{verb}({type_name(value)}={_formatted(value, plain)})"


def _collection(value: list[Any] | dict[str, Any], form: _Verb) -> str:
    def inner(each: Any) -> str:
        return _formatted(each, form) if each is not None else "interface {}(nil)" if form.as_source else "<nil>"

    if isinstance(value, dict):
        parts = [f"{inner(key)}:{inner(value[key])}" for key in sorted(value)]
    else:
        parts = [inner(each) for each in value]
    if form.as_source:
        return type_name(value) + ("(nil)" if isinstance(value, Nil) else f"{{{joined(', ', parts)}}}")
    return f"{'map' * isinstance(value, dict)}[{joined(' ', parts)}]"


def _string(text: str, form: _Verb) -> str:
    if form.verb in "xX":
        data, prefix = as_bytes(text)[: form.precision], "0x" * ("#" in form.flags)
        digits = data.hex(" ").replace(" ", " " + prefix) if " " in form.flags else data.hex()
        digits = digits and prefix + digits
        return form.padded(digits.upper() if form.verb == "X" else digits)
    text = text[: form.precision]
    if form.verb == "q" and "#" in form.flags and not re.search("[\0-\b\n-\x1f`\x7f\ufeff\udc80-\udcff]", text):
        text = f"`{text}`"
    elif form.verb == "q" or form.as_source:
        text = quoted(text, only_ascii="+" in form.flags)
    return form.padded(text)


def _integer(value: int, form: _Verb) -> str:
    verb = "x" if form.as_source and isinstance(value, Byte) else form.verb
    if form.precision == 0 and value == 0:
        return " " * form.width
    sign, least = form.sign(value < 0), form.precision
    if least is None:
        least = form.width - len(sign) if "0" in form.flags and "-" not in form.flags else 0
    digits = format(abs(value), _BASES[verb]).zfill(least)
    if "#" in form.flags:
        digits = ("0" + verb if verb in "bxX" else "0" * (verb in "oO" and digits[0] != "0")) + digits
    return form.padded(sign + "0o" * (verb == "O") + digits, zeros=False)


def _character(code: int, form: _Verb) -> str:
    valid = 0 <= code < 0xD800 or 0xDFFF < code < 0x110000
    character = chr(code) if valid else "\ufffd"
    if form.verb == "U":
        itself = f" '{character}'" if "#" in form.flags and valid and character.isprintable() else ""
        return form.padded(f"U+{code % 2**64:0{max(form.precision or 0, 4)}X}{itself}", zeros=False)
    return form.padded(quoted(character, "'", "+" in form.flags) if form.verb == "q" else character)


def _float(value: float, form: _Verb) -> str:
    verb, sharp = form.verb.replace("v", "g"), "#" * ("#" in form.flags and not form.as_source)
    if verb in "bxX":
        raise ValueError(f"%{verb} is not available for float64")
    if math.isnan(value):
        return form.padded(form.sign(False) + "NaN", zeros=False)
    sign = form.sign(math.copysign(1, value) < 0)
    if math.isinf(value):
        return form.padded((sign or "+") + "Inf", zeros=False)
    if verb in "gG" and form.precision is None:
        digits = shortest(abs(value)).replace("e", "E" if verb == "G" else "e")
        if sharp and len(Decimal(digits).normalize().as_tuple().digits) <= 6:
            digits = format(abs(value), f"#.6{verb}")
    else:
        digits = format(abs(value), f"{sharp}.{6 if form.precision is None else form.precision}{verb}")
    if "0" in form.flags and "-" not in form.flags:
        digits = digits.zfill(form.width - len(sign))
    return form.padded(sign + digits)
