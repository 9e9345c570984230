"""Where a source holds a scheduler configuration."""

from typing import Self

from seatrial.sources.event import Origin
from seatrial.sources.text.lines import Path


class ConfigPlace(str):
    """Reads as the place of the whole, and can find that of a field."""

    _origin: Origin
    _line: int
    _path: Path

    @classmethod
    def of(cls, where: str, origin: Origin, line: int, *path: str) -> Self:
        """`path` leads to the configuration from the map that begins on the line."""
        place = cls(where)
        place._origin, place._line, place._path = origin, line, path
        return place

    def where_is(self, field: Path) -> str:
        lines = self._origin.lines
        return f"{self._origin.name}, line {lines.of([*self._path, *field], self._line)}" if lines else str(self)
