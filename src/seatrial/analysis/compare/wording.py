"""Sentences and table cells about a comparison that the terminal and the report share."""

from typing import Any, NamedTuple

from seatrial.analysis import verdicts
from seatrial.analysis.compare.significance import FEWEST_SEEDS
from seatrial.analysis.figures import is_share
from seatrial.base.warnings import counted
from seatrial.results.units import span

Summary = dict[str, Any]
_CAUSES = 3
_TOPICS = {
    "pods.short": "pods short",
    "pods.lost": "pods lost",
    "wait_seconds": "waits",
    "pods.pending": "pending pods",
    "pods.preempted": "preemptions",
    "pods.displaced": "displaced pods",
    "nodes_in_use": "nodes in use",
    "nodes_occupied": "nodes occupied",
    "node_hours": "node hours",
    "stranded": "stranded capacity",
    "zone_imbalance": "zone balance",
}
_ALWAYS = (
    *("wait_seconds.mean", "wait_seconds.p95", "wait_seconds.max", "pods.pending", "pods.preempted"),
    *("nodes_in_use.mean", "nodes_in_use.peak", "zone_imbalance.mean", "stranded.cpu", "stranded.memory"),
    *("allocation.cpu.mean", "allocation.memory.mean"),
)


class Row(NamedTuple):
    name: str
    a: str
    a_range: str
    b: str
    b_range: str
    change: str
    verdict: str


def verdict(summary: Summary) -> str:
    """It leads with the load, since the rest means little for a side that runs less of it."""
    a, b = summary["a"]["less_load"], summary["b"]["less_load"]
    sure = any(each["certain"] for each in (*a, *b))
    if not (sure or summary["no_gain"]):
        return _on_figures(summary)
    if a and b:
        lead = f"Each side {'runs' if sure else 'may run'} a part of the load that the other does not."
    else:
        lead = f"B {'runs' if sure else 'may run'} {'less' if b else 'more'} of the load."
    return f"{lead} {_on_figures(summary)}" if any(_topics(summary, each) for each in ("better", "worse")) else lead


def verdict_lines(side: Summary) -> list[str]:
    """A side's verdict, and then its causes."""
    return [f"{verdicts.word(side['verdicts'])}: {side['headline']}", *verdicts.causes(side, _CAUSES)]


def less_load(summary: Summary, side: str) -> str:
    """How the side runs less of the load, and what it is therefore given no credit for."""
    other = "A" if side == "b" else "B"
    if not (found := summary[side]["less_load"]):
        return ""
    verb = "Runs" if any(each["certain"] for each in found) else "May run"
    text = f"{verb} less of the load than {other}: {_reasons(found)}."
    own = [name for name in summary["no_gain"] if (summary["figures"][name]["verdict"] == "lower") == (side == "b")]
    own = [name for name in own if not _repeats(summary, name)]
    topics = list(dict.fromkeys(map(topic_of, own)))
    return f"{text} So it gets no credit for {_joined(topics)}." if topics else text


def _reasons(found: list[dict[str, Any]]) -> str:
    return ", and ".join(each["reason"] for each in found)


def _on_figures(summary: Summary) -> str:
    better, worse = (_topics(summary, each) for each in ("better", "worse"))
    if better or worse:
        parts = [f"{word} on {_joined(topics)}" for word, topics in (("better", better), ("worse", worse)) if topics]
        return f"B is {'; '.join(parts)}."
    if summary["different"]:
        moved = [name for name, row in summary["figures"].items() if row["verdict"] in ("higher", "lower")]
        return f"Neither is better, though they differ in {_joined(moved[:3])}."
    if all(row["verdict"] == "same" for row in summary["figures"].values()):
        return "No difference." if summary["first_difference"] is None else "No difference in any figure."
    if len(summary["seeds"]) < FEWEST_SEEDS:
        return f"The figures differ, but it takes {FEWEST_SEEDS} seeds or more to tell that from tie-break noise."
    if unclear := [name for name, row in summary["figures"].items() if row["verdict"] == "unclear"]:
        return f"No clear difference; more seeds may show one in {_joined(unclear[:3])}."
    return "No difference beyond tie-break noise."


def rows(summary: Summary, *, every: bool) -> list[Row]:
    """The usual figures, and any other in which the sides differ."""
    always = {*_ALWAYS, *(gate["figure"] for gate in summary["fail_if"])}
    if came_bound(summary):
        always.add("nodes_occupied.mean")
    marked = {*summary["better"], *summary["worse"], *summary["no_gain"]}
    if any(summary["figures"]["pods.short"][side]["max"] for side in "ab") and not _repeats(summary, "pods.short"):
        always.add("pods.short")
    return [
        _row(name, row)
        for name, row in summary["figures"].items()
        if every or name in always or (name in marked and not _repeats(summary, name))
    ]


def topic_of(name: str) -> str:
    return next(topic for prefix, topic in _TOPICS.items() if name.startswith(prefix))


def leading(summary: Summary, verdict: str) -> list[str]:
    """One figure for each topic that has this verdict; a mean, where that is among them."""
    names = [name for name in summary[verdict] if not _repeats(summary, name)]
    by_topic = ([name for name in names if name.startswith(prefix)] for prefix in _TOPICS)
    return [own[0] for own in by_topic if own]


def came_bound(summary: Summary) -> str:
    if not (count := max(summary["a"]["came_bound"], summary["b"]["came_bound"])):
        return ""
    return (
        f"{counted(count, 'pod')} came bound and stayed put. nodes_in_use leaves them out; nodes_occupied counts them, "
        "and is what removing nodes depends on." + ("" if summary["repack"] else " --repack places them afresh.")
    )


def spread(summary: Summary) -> str:
    count = len(summary["seeds"])
    return f"One run each, seed {summary['seeds'][0]}" if count == 1 else f"Means of {count} seeds, with their range"


def divergence(first: dict[str, Any]) -> str:
    ending = ": only a tie, broken otherwise." if first["tie"] else "."
    return f"{first['pod']} at {span(first['time'])}, with seed {first['seed']}{ending}"


def gate(checked: dict[str, Any]) -> str:
    condition, name, a, b = (checked[key] for key in ("condition", "figure", "a", "b"))
    if name == "less_load":
        return f"{condition}: in B, {_reasons(b)}" if b else f"{condition}: B runs no less than A"
    if name == "verdict":
        return f"{condition}: B's verdict is {b}, A's {a}"
    hint = "; that may be tie-break noise, so try more --seeds" if checked["failed"] and checked["within_noise"] else ""
    return f"{condition}: B has {number(name, b)}, A {number(name, a)}{hint}"


def number(name: str, value: float) -> str:
    if "seconds" in name:
        return span(value)
    if is_share(name):
        return f"{value:.1%}"
    return f"{value:,.0f}" if value == int(value) else f"{value:,.1f}" if value >= 1 else f"{value:.3g}"


def _row(name: str, row: dict[str, Any]) -> Row:
    a, b, ratio, difference = row["a"], row["b"], row["ratio"], row["difference"]
    change = "" if not difference else f"+{number(name, difference)}" if ratio is None else f"{ratio:,.2f}x"
    mean_a, mean_b = number(name, a["mean"]), number(name, b["mean"])
    return Row(name, mean_a, _range(name, a), mean_b, _range(name, b), change, row["verdict"])


def _range(name: str, side: dict[str, Any]) -> str:
    """A unit that both ends have is written once."""
    low, high = number(name, side["min"]), number(name, side["max"])
    in_seconds = all(each[:-1].replace(".", "").isdigit() and each[-1] == "s" for each in (low, high))
    return "" if low == high else f"{low[:-1] if in_seconds else low.removesuffix('%')}-{high}"


def _repeats(summary: Summary, name: str) -> bool:
    if name == "pods.short":
        return bool(summary["figures"][name] == summary["figures"]["pods.pending"])
    return name.startswith("nodes_occupied") and not came_bound(summary)


def _topics(summary: Summary, verdict: str) -> list[str]:
    names = [name for name in summary[verdict] if not _repeats(summary, name)]
    opposite = summary["worse" if verdict == "better" else "better"]
    topics: list[str] = []
    for prefix, topic in _TOPICS.items():
        own = [name for name in names if name.startswith(prefix)]
        is_mixed = any(name.startswith(prefix) for name in opposite)
        # A count of nodes at one moment is in the table, but says too little to stand against the mean.
        if prefix.startswith("nodes_"):
            mean = f"{prefix}.mean"
            topics += [topic] if mean in own else [] if mean in opposite + summary["no_gain"] else own
        else:
            topics += own if is_mixed else [topic] * bool(own)
    return topics


def _joined(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
