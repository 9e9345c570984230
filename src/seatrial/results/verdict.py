"""The one answer of a run: whether all that its sources ask for got a node."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from seatrial.base.warnings import Lenient, Unknown, Warnings, counted
from seatrial.results.survey import Shortfall, ShortfallSurvey

LISTED = 1000
_GROUPS = 25
_EXAMPLES = 12


class Verdict(Struct, frozen=True):
    shortfalls: Sequence[Shortfall]
    """The largest first."""
    unknowns: Sequence[str]
    headline: str

    @property
    def name(self) -> str:
        return "short" if self.shortfalls else "unknown" if self.unknowns else "fits"

    @property
    def pods_short(self) -> int:
        """How much of the load did not run."""
        return sum(each.missing for each in self.shortfalls)

    def shortfalls_in(self, cluster: str) -> list[Shortfall]:
        return [each for each in self.shortfalls if each.cluster == cluster]

    def entries(self) -> dict[str, Any]:
        """Its part of summary.json."""
        return {
            "verdict": self.name,
            "headline": self.headline,
            "pods_short": self.pods_short,
            "shortfalls": [
                {"object": each.object, "wanted": each.wanted, "have": each.have, "reason": each.reason} | _home(each)
                for each in self.shortfalls[:LISTED]
            ],
            "short_reasons": self._by_reason(),
            "unknowns": list(self.unknowns),
        }

    def _by_reason(self) -> list[dict[str, Any]]:
        """The scheduler orders its reasons by how many nodes gave each, which does not set groups apart."""
        groups: dict[tuple[str, frozenset[str]], list[Shortfall]] = {}
        for each in self.shortfalls:
            groups.setdefault((each.cluster, frozenset(each.reason.split("; "))), []).append(each)
        entries: list[dict[str, Any]] = [
            {
                "reason": group[0].reason,
                "count": sum(each.missing for each in group),
                "objects": len(group),
                "examples": [_example(each) for each in group[:_EXAMPLES]],
            }
            | _home(group[0])
            for group in groups.values()
        ]
        return sorted(entries, key=lambda entry: entry["count"], reverse=True)[:_GROUPS]


def verdict_of(
    surveys: Mapping[str, ShortfallSurvey],
    warnings: Warnings,
    of_hub: Sequence[Shortfall] = (),
    doubts: Sequence[str] = (),
) -> Verdict:
    """A single cluster's name is empty. `of_hub` and `doubts` are what no one member knows of."""
    shortfalls = [
        each._replace(cluster=name) if name else each for name, survey in surveys.items() for each in survey.shortfalls
    ]
    shortfalls += of_hub
    shortfalls.sort(key=lambda each: -each.missing)
    unknowns = [f"{name}: {text}" if name else text for name, survey in surveys.items() for text in survey.unknowns]
    unknowns += (*doubts, *warnings.texts(Unknown))
    if placing := [survey for survey in surveys.values() if survey.has_placed]:
        unknowns += dict.fromkeys((*warnings.texts(Lenient), *(text for each in placing for text in each.omissions)))
    return Verdict(shortfalls, unknowns, _headline(list(surveys.values()), shortfalls, unknowns))


def _headline(surveys: Sequence[ShortfallSurvey], shortfalls: Sequence[Shortfall], unknowns: Sequence[str]) -> str:
    total = sum(each.total for each in surveys)
    if not shortfalls:
        if unknowns:
            return "Part of the load could not be simulated."
        return "Every pod got a node." if total else "There were no pods to place."
    never, stranded = sum(each.never_placed for each in surveys), sum(each.stranded for each in surveys)
    sentences = [f"{never:,} of {counted(total, 'pod')} never got a node."] if never else []
    sentences += [f"{counted(stranded, 'displaced pod')} found no other node."] if stranded else []
    if sum(each.missing for each in shortfalls) > never + stranded or not sentences:
        first, others = shortfalls[0], len(shortfalls) - 1
        more = f", and {others:,} more {'is' if others == 1 else 'are'} short" if others else ""
        sentences.insert(0, f"{_state(first)}{more}.")
    return " ".join(sentences)


def _state(shortfall: Shortfall) -> str:
    if shortfall.object.startswith("Pod "):
        return f"{shortfall.object} does not run"
    if not shortfall.is_of_pods:
        return f"{shortfall.object} was refused"
    return f"{shortfall.object} has {shortfall.have:,} of {counted(shortfall.wanted, 'pod')}"


def _example(shortfall: Shortfall) -> str:
    if shortfall.object.startswith("Pod ") or not shortfall.is_of_pods:
        return shortfall.object.removeprefix("Pod ")
    return f"{shortfall.object} ({shortfall.have:,} of {shortfall.wanted:,})"


def _home(shortfall: Shortfall) -> dict[str, str]:
    return {"cluster": shortfall.cluster} if shortfall.cluster else {}
