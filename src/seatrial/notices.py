"""The warnings of a run: each said once, with a count and the first few cases."""

from dataclasses import dataclass, field

EXAMPLES_SHOWN = 3


class IfOpenEnded(str):
    """A warning that holds only for a run that was not told when to stop."""


class IfBuiltIn(str):
    """A warning that holds only where the built-in scheduler decides."""


class IfReplayed(str):
    """A warning about a replay, which says nothing to one who only judges what was recorded."""


Conditional = IfOpenEnded | IfBuiltIn | IfReplayed


@dataclass(slots=True)
class _Cases:
    unit: str
    count: int = 0
    examples: list[str] = field(default_factory=list)


class Notices:
    def __init__(self) -> None:
        self._cases: dict[str, _Cases | None] = {}
        self._suspected: dict[str, tuple[str, dict[str, None]]] = {}
        self._muted: dict[type[str], bool] = {}

    def mute(self, kind: type[Conditional], muted: bool) -> None:
        """Whether `texts` leaves out the warnings of this kind. They are counted all the same."""
        self._muted[kind] = muted

    def say(self, text: str) -> None:
        self._cases.setdefault(text, None)

    def count(self, text: str, unit: str, example: str) -> None:
        """Count one more case, to be shown as `text (12 pods: a; b; c; ...)` for the unit `pod`."""
        cases = self._cases.get(text)
        if cases is None:
            cases = self._cases[text] = _Cases(unit)
        cases.count += 1
        if len(cases.examples) < EXAMPLES_SHOWN:
            cases.examples.append(example)

    def suspect(self, text: str, unit: str, example: str) -> None:
        """Like `count`, for a case that counts once, and that the rest of the run may yet disprove."""
        self._suspected.setdefault(text, (unit, {}))[1][example] = None

    def withdraw(self, text: str, example: str | None = None) -> None:
        """One suspected case, or all of them."""
        if example is None:
            self._suspected.pop(text, None)
        elif text in self._suspected:
            self._suspected[text][1].pop(example, None)

    def texts(self) -> list[str]:
        standing = {
            text: _Cases(unit, len(examples), list(examples)[:EXAMPLES_SHOWN])
            for text, (unit, examples) in self._suspected.items()
            if examples
        }
        shown = (each for each in (self._cases | standing).items() if not self._muted.get(type(each[0])))
        return [str(text) if cases is None else f"{text} ({_describe(cases)})" for text, cases in shown]


def counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'' if count == 1 else 's'}"


def _describe(cases: _Cases) -> str:
    more = ["..."] if cases.count > len(cases.examples) else []
    return f"{counted(cases.count, cases.unit)}: {'; '.join(cases.examples + more)}"
