"""The verdicts of several runs, each as its entries of summary.json, in one word and a few lines."""

from collections.abc import Sequence
from typing import Any

Entries = dict[str, Any]
VERDICTS = ("fits", "unknown", "short")
"""From best to worst."""
KEYS = ("verdict", "headline", "pods_short", "shortfalls", "short_reasons", "unknowns")
_EXAMPLES = 2


def worst(runs: Sequence[Entries]) -> Entries:
    """A set-up fits only if it does so with every seed."""
    return max(runs, key=lambda run: (VERDICTS.index(run["verdict"]), run["pods_short"]))


def word(verdicts: Sequence[str]) -> str:
    """The worst of the seeds' verdicts, and how many had it if not all did."""
    name = max(verdicts, key=VERDICTS.index)
    count = verdicts.count(name)
    return name if count == len(verdicts) else f"{name} ({count} of {len(verdicts)} seeds)"


def causes(entries: Entries, most: int) -> list[str]:
    """What is short and why, and then what is unknown."""
    groups, unknowns = entries["short_reasons"], entries["unknowns"]
    lines = [*map(_cause, groups[:most])]
    if others := entries["pods_short"] - sum(group["count"] for group in groups[:most]):
        lines.append(f"{others:,} more for other reasons")
    return [*lines, *unknowns[:most], *[f"{len(unknowns) - most:,} more unknown"] * (len(unknowns) > most)]


def _cause(group: Entries) -> str:
    names = ", ".join(group["examples"][:_EXAMPLES])
    rest = group["objects"] - _EXAMPLES
    more = f" and {rest:,} more" if rest > 0 else ""
    return f"{names}{more}: {group['reason']}"
