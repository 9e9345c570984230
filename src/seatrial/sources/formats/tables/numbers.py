"""Numbers as they are written around the world, read exactly."""

import re
from collections.abc import Iterable
from fractions import Fraction

from seatrial.base.errors import InputError

Number = int | Fraction
MISSING = frozenset(
    ("", "nan", "na", "n/a", "#n/a", "<na>", "nat", "null", "nil", "none", "unknown", "\\n", "-", "\u2013", "\u2014")
)
STYLES = {"decimal-point": ".", "decimal-comma": ","}
NUMBER = (
    r"[+-]?(?:[0-9]{1,3}(?:[ '\u2019\u00a0\u202f_][0-9]{3}){1,12}|(?=[.,]?[0-9]))[0-9.,]{0,40}(?:[eE][+-]?[0-9]{1,2})?"
)

_NUMBER = re.compile(NUMBER)
_PLAIN = re.compile(r"([0-9]{1,19})\.([0-9]{1,19})")
_GAPS = re.compile(r"[ '\u2019\u00a0\u202f_]")
_EITHER = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_FORMS = {
    mark: re.compile(
        rf"[+-]?(?:[1-9][0-9]{{0,2}}(?:[{other}][0-9]{{2,3}})*[{other}][0-9]{{3}}|[0-9]*)(?:[{mark}][0-9]*)?(?:[eE].*)?"
    )
    for mark, other in (".,", ",.")
}
_LEADING = re.compile(rf"({NUMBER})\s*[A-Za-z]*")


def is_missing(text: str) -> bool:
    return len(text) < 8 and text.lower() in MISSING


def is_number(text: str) -> bool:
    if _PLAIN.fullmatch(text):
        return True
    return (text.isascii() and text.isdigit()) or (bool(_NUMBER.fullmatch(text)) and bool(_marks(text)))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove to be in use."""
    numbers = (match[1] for cell in cells if ("." in cell or "," in cell) and (match := _LEADING.fullmatch(cell)))
    return {marks[0] for number in numbers if len(marks := _marks(number)) == 1}


class Numbers:
    def __init__(self, mark: str | None, delimiter: str) -> None:
        """`mark` is the table's decimal mark, if it is known."""
        self._mark = mark
        self._delimiter = delimiter
        self.assumed = ""
        """A number whose comma was taken to separate thousands, with no proof."""

    def read(self, text: str) -> Number:
        if text.isascii() and text.isdigit() and len(text) < 40:
            return int(text)
        if (plain := _PLAIN.fullmatch(text)) and not _EITHER.fullmatch(text):
            return Fraction(int(plain[1] + plain[2]), 10 ** len(plain[2]))
        marks = _marks(text) if _NUMBER.fullmatch(text) else []
        if not marks:
            raise InputError("is not a number; correct it, or leave it empty if it is not known")
        mark = self._mark_in(text) if _EITHER.fullmatch(text) else marks[0]
        return Fraction(_GAPS.sub("", text).replace("," if mark == "." else ".", "").replace(",", "."))

    def _mark_in(self, text: str) -> str:
        if self._mark:
            return self._mark
        if "." in text and self._delimiter != ";":
            return "."
        if self._delimiter == ",":
            self.assumed = self.assumed or text
            return "."
        raise Ambiguous("may have decimals or thousands", *STYLES)


class Ambiguous(InputError):
    """One of the `choices`, written after the column's header, would settle it."""

    def __init__(self, problem: str, *choices: str) -> None:
        super().__init__(problem)
        self.choices = choices


def _marks(number: str) -> list[str]:
    """The decimal marks with which it is well-formed."""
    plain = _GAPS.sub("", number)
    return [mark for mark, form in _FORMS.items() if form.fullmatch(plain)]
