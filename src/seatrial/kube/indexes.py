"""Sets of completion indexes, which Jobs write as `1,3-5`."""

import re
from bisect import bisect_right

from seatrial.base.errors import InputError


class Indexes:
    """Kept as runs, so that neither adding one nor writing them out goes through them all."""

    def __init__(self, text: str = "") -> None:
        self._firsts: list[int] = []
        self._lasts: list[int] = []
        self._texts: list[str] = []
        self.count = 0
        for part in text.split(",") if text else ():
            match = re.fullmatch(r"([0-9]{1,10})(?:-([0-9]{1,10}))?", part)
            first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, -1)
            if not self.highest < first <= last:
                raise InputError(f"{text[:60]!r} is not a list of indexes; write them in rising order, like 1,3-5")
            self.count += last - first + 1
            end = len(self._firsts)
            joins = end > 0 and first == self.highest + 1  # A run of two is written `0,1`.
            self._put(end - joins, end, self._firsts[-1] if joins else first, last)

    @property
    def highest(self) -> int:
        return self._lasts[-1] if self._lasts else -1

    def __contains__(self, index: int) -> bool:
        at = bisect_right(self._firsts, index)
        return at > 0 and index <= self._lasts[at - 1]

    def __str__(self) -> str:
        return ",".join(self._texts)

    def add(self, index: int) -> None:
        if index in self:
            return
        self.count += 1
        start = stop = bisect_right(self._firsts, index)
        first = last = index
        if start and self._lasts[start - 1] == index - 1:
            start -= 1
            first = self._firsts[start]
        if stop < len(self._firsts) and self._firsts[stop] == index + 1:
            last = self._lasts[stop]
            stop += 1
        self._put(start, stop, first, last)

    def count_between(self, first: int, last: int) -> int:
        runs = range(max(bisect_right(self._firsts, first) - 1, 0), bisect_right(self._firsts, last))
        return sum(max(min(last, self._lasts[at]) - max(first, self._firsts[at]) + 1, 0) for at in runs)

    def count_shared(self, other: "Indexes") -> int:
        return sum(map(self.count_between, other._firsts, other._lasts))

    def _put(self, start: int, stop: int, first: int, last: int) -> None:
        self._firsts[start:stop], self._lasts[start:stop] = [first], [last]
        self._texts[start:stop] = [str(first) if first == last else f"{first}{',' if last == first + 1 else '-'}{last}"]
