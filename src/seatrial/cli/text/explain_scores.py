"""Each plugin's score for the best nodes, as a table that fits the terminal."""

import sys
from typing import Any

from seatrial.base.warnings import counted
from seatrial.cli.terminal import Page, plain, some

Scores = dict[str, dict[str, int]]
_TOP = 6
_SHORT = {
    "NodeResourcesFit": "Fit",
    "NodeResourcesBalancedAllocation": "Balance",
    "PodTopologySpread": "Spread",
    "TaintToleration": "Taints",
    "NodeAffinity": "NodeAff",
    "InterPodAffinity": "PodAff",
    "ImageLocality": "Image",
    "VolumeBinding": "Volume",
}


def add_scores(page: Page, entry: dict[str, Any], *, every_node: bool) -> None:
    scores: Scores = entry["scores"]
    if not scores:
        return
    totals = {node: sum(each.values()) for node, each in scores.items()}
    marks = {entry["recorded_node"]: "r", entry["node"] or entry.get("reserved"): "*"}
    ranked = sorted(scores, key=lambda node: (-totals[node], node != entry["node"], node not in marks))
    shown = ranked if every_node else [node for rank, node in enumerate(ranked) if rank < _TOP or node in marks]
    plugins = list(dict.fromkeys(plugin for each in scores.values() for plugin in each))
    same = [plugin for plugin in plugins if len({each.get(plugin) for each in scores.values()}) == 1]
    deciding = [plugin for plugin in plugins if plugin not in same]

    urls = [plugin for plugin in deciding if "://" in plugin]
    short = _SHORT | {url: f"Extender{number if len(urls) > 1 else ''}" for number, url in enumerate(urls, 1)}

    page.heading("Scores")
    rows = [["node", "total", *(plain(short.get(plugin, plugin)) for plugin in deciding)]]
    rows += [
        [plain(node), str(totals[node]), *(str(scores[node].get(each, "-")) for each in deciding)] for node in shown
    ]
    header, *lines = _aligned(rows, sys.maxsize if every_node else page.width - 4)
    page.line("    " + header, dim=True)
    for node, line in zip(shown, lines, strict=True):
        page.line(f"  {marks.get(node, ' ')} {line}", **({"fg": "green"} if node == entry["node"] else {}))
    if rest := [] if every_node else [totals[node] for node in ranked if node not in shown]:
        spread = f"{rest[0]} each" if rest[0] == rest[-1] else f"{rest[0]} down to {rest[-1]}"
        page.text(f"and {counted(len(rest), 'more node')} with {spread}; --all lists them", "    ", dim=True)

    page.text(_margin(entry, totals), "  ")
    if same:
        page.text(
            "Equal on every node: " + ", ".join(f"{name} {scores[ranked[0]][name]}" for name in same), "  ", dim=True
        )
    key = [
        f"{mark} {meaning}" for mark, meaning in (("*", "chosen"), ("r", "recorded")) if mark in map(marks.get, shown)
    ]
    page.text(", ".join(key + [f"{short[name]}={name}" for name in deciding if name in short]), "  ", dim=True)


def _margin(entry: dict[str, Any], totals: dict[str, int]) -> str:
    node, best, top = entry["node"], entry["best"], max(totals.values())
    if node in totals and totals[node] < top:
        return f"{node} is {counted(top - totals[node], 'point')} behind {some(best, 3)}."
    if len(best) > 1:
        return f"{len(best):,} nodes tie for the top total; the scheduler picks one of them at random."
    runner_up = max((total for total in totals.values() if total < top), default=top)
    return f"{best[0]} leads by {counted(top - runner_up, 'point')}."


def _aligned(rows: list[list[str]], room: int) -> list[str]:
    """The first column gives way if the rows are too wide. Node names differ at their ends, so those are kept."""
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    first = min(first, max(room - sum(others) - 2 * len(others), 12))
    return [
        "  ".join(
            [(name if len(name) <= first else "..." + name[3 - first :]).ljust(first), *map(str.rjust, cells, others)]
        )
        for name, *cells in rows
    ]
