"""A table's priorities: numbers, the names of PriorityClasses or, where there are none, words like high and low."""

import re

from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.kube.defaults.core import SYSTEM_PRIORITIES
from seatrial.kube.objects import Obj
from seatrial.sources.formats.tables.amounts import whole_number
from seatrial.sources.formats.tables.grid import Texts
from seatrial.sources.formats.tables.numbers import is_number
from seatrial.sources.formats.tables.sheet import Sheet

_WORDS = {"lowest": -2, "low": -1, "medium": 0, "normal": 0, "default": 0, "high": 1, "highest": 2, "critical": 3}


class Priorities:
    def __init__(self, sheet: Sheet) -> None:
        column, number = sheet.column("priority"), whole_number(sheet, -(2**31), 2**31 - 1)
        values = sheet.parsed("priority", column, lambda text: str(number(text)) if is_number(text) else text, "")
        self.texts = Texts(column._replace(values=values))
        self._names = [text for text in values if text and not is_number(text) and text not in SYSTEM_PRIORITIES]
        self._ranks: dict[str, int] = {}
        has_numbers = any(map(is_number, values))
        unranked = next((name for name in self._names if has_numbers or _word(name) not in _WORDS), None)
        self._refusal = unranked and str(
            sheet.fault(
                "priority",
                column.first_row(values.index(unranked)),
                "is no number, and the sources hold no PriorityClass; "
                "write numbers, add the classes, or leave the column out with --column priority=",
            )
        )
        self._where = f"{sheet.grid.name}: {sheet.header('priority')!r}"
        reading = "priority, or the name of a PriorityClass; a higher one preempts, and a victim does not come back"
        sheet.understood("priority", reading)

    def do_without_classes(self, warnings: Warnings) -> None:
        if self._refusal:
            raise InputError(self._refusal)
        self._ranks = {name: _WORDS[_word(name)] for name in self._names}
        if self._ranks:
            ranks = ", ".join(f"{name} {rank}" for name, rank in sorted(self._ranks.items(), key=lambda pair: pair[1]))
            warnings.add(f"{self._where} holds words, and the sources no PriorityClass, so these are used: {ranks}")

    def spec(self, text: str) -> Obj:
        if text in self._ranks:
            return {"priority": self._ranks[text]}
        return {"priority": int(text)} if is_number(text) else {"priorityClassName": text}


def _word(name: str) -> str:
    return re.sub(r"[-_ ]?priority$", "", name.lower())
