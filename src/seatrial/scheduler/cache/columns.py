"""A property of every node, held as small integer codes so that it can be tested for all nodes at once."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from seatrial.kube.selectors import Requirement
from seatrial.scheduler.arrays import Mask, Rows, Vector, grown

ABSENT = 0
BLANK = 1


class CodedColumn:
    """Code ABSENT means that the node has no value, and BLANK that its value is the empty string."""

    def __init__(self, size: int) -> None:
        self.codes: Rows = np.zeros(size, np.intp)
        self.values: list[Any] = [None, ""]
        self._code_of: dict[Hashable, int] = {None: ABSENT, "": BLANK}

    def set(self, row: int, value: Hashable) -> None:
        code = self._code_of.setdefault(value, len(self.values))
        if code == len(self.values):
            self.values.append(value)
        self.codes[row] = code

    def grow(self, size: int) -> None:
        self.codes = grown(self.codes, (size,))

    def mapped(self, function: Callable[[Any], int], rows: Rows) -> Vector:
        """The function of each node's value, called once for each distinct value."""
        return np.array([function(value) for value in self.values]).take(self.codes.take(rows))

    def meets(self, requirement: Requirement, rows: Rows) -> Mask:
        if requirement.operator in ("Gt", "Lt"):
            return self.mapped(requirement.accepts, rows)
        # Every value that the requirement does not name fares alike, which spares a loop over host names.
        table = np.full(len(self.values), requirement.operator in ("NotIn", "Exists"))
        for value in (None, *requirement.values):
            if value in self._code_of:
                table[self._code_of[value]] = requirement.accepts(value)
        return table.take(self.codes.take(rows))
