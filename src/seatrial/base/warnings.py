"""The warnings of a run: each said once, with a count and the first few cases."""

from dataclasses import dataclass, field
from typing import Self

EXAMPLES_SHOWN = 3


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
        self._marks: dict[str, frozenset[type[str]]] = {}
        """A warning has the marks of all its cases."""
        self.refusals: dict[str, str] = {}
        """Why admission refused each hand-written object, by its kind and key. Each is a shortfall."""
        self.cut_short: dict[str, tuple[int, int, str]] = {}
        """The workloads that ended for want of their pods: how many each wanted and had, and why. Each is short."""
        self.unreadable: set[str] = set()
        """The kinds that a recorder was not allowed to read."""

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

    def refuse(self, kind: str, key: str, reason: str) -> None:
        """The cluster would not take this hand-written object, or this edit of one."""
        self.refusals[f"{kind} {key}"] = reason

    def accept(self, kind: str, key: str) -> None:
        """A later version of the object was admitted."""
        self.refusals.pop(f"{kind} {key}", None)

    def texts(self, only: type[str] | None = None) -> list[str]:
        """All the warnings that stand, or only those with this mark."""
        standing = {
            text: _Cases(unit, len(examples), list(examples)[:EXAMPLES_SHOWN])
            for text, (unit, examples) in self._provisional.items()
            if examples
        }
        return [
            str(text) if cases is None else f"{text} ({_describe(cases)})"
            for text, cases in (self._cases | standing).items()
            if not any(map(self._muted.get, marks := self._marks.get(text, ()))) and (only is None or only in marks)
        ]

    def _note_marks(self, text: str) -> None:
        if isinstance(text, _Marked):
            self._marks[str(text)] = text.marks.union(self._marks.get(text, ()))


def counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'' if count == 1 else 's'}"


def listed(text: str, unit: str, cases: list[str]) -> str:
    """A text with its cases, in the form of a counted warning."""
    return f"{text} ({_describe(_Cases(unit, len(cases), cases[:EXAMPLES_SHOWN]))})"


def _describe(cases: _Cases) -> str:
    more = ["..."] if cases.count > len(cases.examples) else []
    return f"{counted(cases.count, cases.unit)}: {'; '.join(cases.examples + more)}"
