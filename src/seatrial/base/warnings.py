"""The warnings of a run: each said once, with a count and the first few cases.

A warning's types say what follows from it. Results hold warnings as they are printed, without types, and only the
functions at the end of this module read that form.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Self

EXAMPLES_SHOWN = 3
_NOTE = "note: "


class _Marked(str):
    """Marks add up, as in `Unknown(IfBuiltIn(text))`."""

    marks: frozenset[type[str]]

    def __new__(cls, text: str) -> Self:
        marked = super().__new__(cls, text)
        marked.marks = frozenset((cls, *(text.marks if isinstance(text, _Marked) else ())))
        return marked


class Unknown(_Marked):
    """A warning that part of the load could not be simulated. While it stands, the verdict is not `fits`."""


class Lenient(_Marked):
    """A warning that something was left out that could keep a pod from a node. It is `Unknown` once a pod is placed."""


class IfOpenEnded(_Marked):
    """A warning that holds only for a run that was not told when to stop."""


class IfBuiltIn(_Marked):
    """A warning that holds only where the built-in scheduler decides."""


class IfReplayed(_Marked):
    """A warning about a replay, which says nothing to one who only judges what was recorded."""


class IfNothingComes(_Marked):
    """A warning that something is missing, which a server keeps back while the sources may yet bring it."""


class Note(_Marked):
    """It says how input was understood, and is not shown as a fault. Any lines after its first are a list."""


class AboutConfig(_Marked):
    """A warning that loading a scheduler configuration gave."""


class AboutIdlePlugins(_Marked):
    """A warning that a user's plugin or hook takes no part in this run, though it may in another."""


class AboutHooks(_Marked):
    """A warning that hooks changed the input."""


class AboutGaps(_Marked):
    """A warning that a recorder missed a stretch of time."""


class AboutUnselected(_Marked):
    """A warning that no policy propagates a workload of the hub."""


class QuotasUnrecorded(_Marked):
    """A warning that a recorder was not allowed to read ResourceQuotas."""


class Outdated(_Marked):
    """A warning about something that has since been replaced."""


Marks = frozenset[type[str]]
Conditional = IfOpenEnded | IfBuiltIn | IfReplayed


@dataclass(slots=True)
class _Cases:
    unit: str
    count: int = 0
    examples: list[str] = field(default_factory=list)


class Warnings:
    def __init__(self) -> None:
        self._cases: dict[str, _Cases | None] = {}
        self._provisional: dict[str, tuple[str, dict[str, None]]] = {}
        self._muted: dict[type[str], bool] = {}
        self._marks: dict[str, Marks] = {}
        """A warning has the marks of all its cases."""
        self._marking: Marks = frozenset()
        self.kinds_given: set[type[str]] = set()

    def mute(self, kind: type[Conditional], muted: bool) -> None:
        """Whether `texts` leaves out the warnings of this kind. They are counted all the same."""
        self._muted[kind] = muted

    def add(self, text: str) -> None:
        self._note_marks(text)
        self._cases.setdefault(text, None)

    def count(self, text: str, unit: str, example: str) -> None:
        """Count one more case, to be shown as `text (12 pods: a; b; c; ...)` for the unit `pod`."""
        self._note_marks(text)
        cases = self._cases.get(text)
        if cases is None:
            cases = self._cases[text] = _Cases(unit)
        cases.count += 1
        if len(cases.examples) < EXAMPLES_SHOWN:
            cases.examples.append(example)

    def add_provisional(self, text: str, unit: str, example: str) -> None:
        """Like `count`, for a case that counts once, and that the rest of the run may yet disprove."""
        self._note_marks(text)
        self._provisional.setdefault(text, (unit, {}))[1][example] = None

    def withdraw(self, text: str, example: str | None = None) -> None:
        """One provisional case, or all of them."""
        if example is None:
            self._provisional.pop(text, None)
        elif text in self._provisional:
            self._provisional[text][1].pop(example, None)

    @contextmanager
    def marking(self, kind: type[str]) -> Iterator[None]:
        """All that is said meanwhile is of this type too."""
        before, self._marking = self._marking, self._marking | {kind}
        try:
            yield
        finally:
            self._marking = before

    def outdate(self, kind: type[str]) -> None:
        """The warnings of this type are `Outdated` until they are given again."""
        self._marks |= {text: marks | {Outdated} for text, marks in self._marks.items() if kind in marks}

    def texts(self, only: type[str] | None = None, without: Collection[type[str]] = ()) -> list[str]:
        """The warnings that stand, as they are printed. They may be chosen by their types."""
        return [
            _NOTE + text if Note in marks else text
            for text, marks in self.standing()
            if (only is None or only in marks) and marks.isdisjoint(without)
        ]

    def standing(self) -> Iterator[tuple[str, Marks]]:
        """Each warning that is not muted, with its cases, and its types."""
        provisional = {
            text: _Cases(unit, len(examples), list(examples)[:EXAMPLES_SHOWN])
            for text, (unit, examples) in self._provisional.items()
            if examples
        }
        for text, cases in (self._cases | provisional).items():
            if not any(map(self._muted.get, marks := self._marks.get(text, frozenset()))):
                yield str(text) if cases is None else f"{text} ({_describe(cases)})", marks

    def _note_marks(self, text: str) -> None:
        if marks := text.marks | self._marking if isinstance(text, _Marked) else self._marking:
            self._marks[str(text)] = marks.union(self._marks.get(text, ())) - {Outdated}
            self.kinds_given |= marks


def counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'' if count == 1 else 's'}"


def listed(text: str, unit: str, cases: list[str]) -> str:
    """A text with its cases, in the form of a counted warning."""
    return f"{text} ({_describe(_Cases(unit, len(cases), cases[:EXAMPLES_SHOWN]))})"


def _describe(cases: _Cases) -> str:
    more = ["..."] if cases.count > len(cases.examples) else []
    return f"{counted(cases.count, cases.unit)}: {'; '.join(cases.examples + more)}"


def note_in(printed: str) -> str | None:
    """The text of a `Note`, or None for any other warning."""
    return printed.removeprefix(_NOTE) if printed.startswith(_NOTE) else None


def without_cases(printed: str) -> str:
    """What one warning has in common from run to run."""
    return re.sub(r"(?s) \([\d,]+ [\w ]+: .*\)$", "", printed)
