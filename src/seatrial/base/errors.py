"""Errors whose text is meant for the user, and the guess at a mistyped word that many of them offer."""

from collections.abc import Iterable
from typing import NamedTuple, Self


class SeatrialError(Exception):
    """An operation failed. The command line prints the text and exits with status 1."""


class InputError(SeatrialError):
    """Bad input or usage. The text names the file, line or object, and the fix. Exit status 2."""

    field = ""
    """The path of the field at fault, like `spec.containers[0].image`, by which its line is found."""

    def at(self, path: str) -> Self:
        """Itself, with its field placed under this path."""
        self.field = f"{path}.{self.field}".strip(".")
        return self


class Inside:
    """Places the field of an InputError under a path. It is a class since a generator would slow a pod's admission."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, InputError):
            error.at(self._path)


class LimitError(InputError):
    """Input is past a stated limit. Unlike damage, that is never passed over."""


def reworded(error: SeatrialError, text: str) -> SeatrialError:
    """A plain error with the same consequences. Unlike some subclasses, it can be pickled."""
    return next(kind for kind in (LimitError, InputError, SeatrialError) if isinstance(error, kind))(text)


class UserCodeFault(NamedTuple):
    """What went wrong in a user's code."""

    exception: str | None
    """The name of its class, or None for a wrong answer."""
    text: str
    place: tuple[str, int] | None
    """The file and line."""

    def __str__(self) -> str:
        text = f"{self.exception}: {self.text}" if self.exception else f"it returned {self.text}"
        return f"{text} ({self.place[0]}, line {self.place[1]})" if self.place else text


class PluginError(SeatrialError):
    """A scheduler plugin raised an exception, or returned what it may not.

    `pod` is `namespace/name`, or None if no pod was involved. `time` is in nanoseconds since the Unix epoch.
    `point` is the extension point, and `node` the one node that the plugin was asked about, if any.
    """

    def __init__(
        self,
        text: str,
        plugin: str = "",
        pod: str | None = None,
        time: int = 0,
        *,
        point: str = "",
        node: str | None = None,
        fault: UserCodeFault | None = None,
    ) -> None:
        super().__init__(text)
        self.plugin = plugin
        self.pod = pod
        self.time = time
        self.point = point
        self.node = node
        self.fault = fault


def nearest(word: str, candidates: Iterable[str], cutoff: float = 0.8) -> str | None:
    """The candidate that a mistyped word most likely stands for."""
    import difflib

    by_lower_case = {candidate.lower(): candidate for candidate in sorted(candidates)}
    close = difflib.get_close_matches(word[:100].lower(), by_lower_case, 1, cutoff)
    return by_lower_case[close[0]] if close else None
