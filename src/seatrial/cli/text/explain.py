"""An explanation for reading in a terminal: the verdict, the nodes ruled out, the scores, preemption, the wait."""

import sys
from itertools import groupby
from typing import Any

from seatrial.base.warnings import counted
from seatrial.cli.terminal import Page, plain, some
from seatrial.results import wording
from seatrial.results.reasons import reasons, without_preemption_tally
from seatrial.results.units import span

Entry = dict[str, Any]
Attempt = dict[str, Any]
_NAMES = 4
_EXTENDER_NAMES = 6
_REASONS = 10
_SHOWN_AT_EACH_END = 5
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


def print_explanations(entries: list[Entry], *, new: bool, every_node: bool) -> None:
    page = Page()
    for number, entry in enumerate(entries):
        if number:
            page.line()
            page.line("-" * page.width, dim=True)
        _verdict(page, entry, new=new)
        _ruled_out(page, entry, every_node=every_node)
        _scores(page, entry, every_node=every_node)
        _extenders(page, entry.get("extenders", []), every_node=every_node)
        _preemption(page, entry, every_node=every_node)
        _wait(page, entry, in_full=every_node)
    page.print()


def _verdict(page: Page, entry: Entry, *, new: bool) -> None:
    pod, node, when = entry["pod"], entry["node"], _moment(entry)
    if node:
        page.heading(f"{pod} {'would go to' if new else 'went to'} {node} at {when}.", fg="green")
    elif "refused_by" in entry:
        page.heading(f"{pod} would be refused by the ResourceQuota {entry['refused_by']} at {when}.", fg="red")
    elif entry["nominated"]:
        page.heading(f"{pod} fits no node at {when}, but preemption makes room on {entry['nominated']}.", fg="yellow")
    else:
        page.heading(f"{pod} {'would get' if new else 'has'} no node at {when}.", fg="red")
    page.text(entry["message"] or "")
    if entry["feasible"]:
        page.text(_fitting(entry))
    if entry["recorded_node"] and entry["recorded_node"] != node:
        page.text(f"In the recording it went to {entry['recorded_node']}.")
    for note in entry["notes"]:
        page.text(note)
    told_by = "" if entry.get("scheduler", "built-in") == "built-in" else f"; as logged by {entry['scheduler']}"
    page.note(f"{wording.mode(entry['mode'])}; {wording.configuration(entry)}{told_by}.")


def _fitting(entry: Entry) -> str:
    feasible, unchecked = entry["feasible"], entry["unchecked"]
    checked = entry["nodes"] - unchecked
    if unchecked and checked == 1:
        return f"It fits {feasible[0]}, which was tried first, so the scheduler looked at no other node."
    text = f"It fits {len(feasible):,} of " + (
        f"the {checked:,} nodes checked" if unchecked else counted(checked, "node")
    )
    text += "." if entry["scores"] else f" ({some(feasible, _NAMES)}), so there was nothing to score."
    return text + (f" The scheduler stopped there and did not look at the other {unchecked:,}." if unchecked else "")


def _ruled_out(page: Page, entry: Entry, *, every_node: bool) -> None:
    groups: dict[str, list[str]] = {}
    for node, failure in entry["filters"].items():
        plugin = f" [{failure['plugin']}]" if failure["plugin"] else ""
        groups.setdefault(", ".join(failure["reasons"]) + plugin, []).append(node)
    if not groups:
        return
    page.heading(f"Ruled out: {counted(len(entry['filters']), 'node')}")
    ranked = sorted(groups.items(), key=lambda group: -len(group[1]))
    shown = len(ranked) if every_node else _REASONS
    for reason, nodes in ranked[:shown]:
        nodes.sort(key=lambda node: node != entry["recorded_node"])
        page.text(reason, f"{len(nodes):>7,}  ")
        if every_node:
            page.note(", ".join(nodes), " " * 9)
        else:
            page.examples(nodes, len(nodes), " " * 9)
    if rest := ranked[shown:]:
        count = sum(len(nodes) for _, nodes in rest)
        page.text(f"for {counted(len(rest), 'other reason')}; --all lists them", f"{count:>7,}  ")


def _scores(page: Page, entry: Entry, *, every_node: bool) -> None:
    scores: dict[str, dict[str, int]] = entry["scores"]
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
        page.note(f"and {counted(len(rest), 'more node')} with {spread}; --all lists them", "    ")

    page.text(_margin(entry, totals), "  ")
    if same:
        page.note("Equal on every node: " + ", ".join(f"{name} {scores[ranked[0]][name]}" for name in same), "  ")
    key = [
        f"{mark} {meaning}" for mark, meaning in (("*", "chosen"), ("r", "recorded")) if mark in map(marks.get, shown)
    ]
    page.note(", ".join(key + [f"{short[name]}={name}" for name in deciding if name in short]), "  ")


def _margin(entry: Entry, totals: dict[str, int]) -> str:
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


def _extenders(page: Page, calls: list[dict[str, Any]], *, every_node: bool) -> None:
    if calls:
        page.heading("Extenders")
    previous = None
    for call in calls:
        if call["extender"] != previous:
            page.text(previous := call["extender"], "  ")
        colour = {"fg": "red"} if "error" in call else {}
        page.text(_extender_answer(call, every_node=every_node), f"    {call['verb']:<12}", **colour)


def _extender_answer(call: dict[str, Any], *, every_node: bool) -> str:
    def listed(items: list[str]) -> str:
        return some(items, len(items) if every_node else _EXTENDER_NAMES)

    if "error" in call:
        return f"failed{', which was ignored' if call['ignored'] else ''}: {call['error']}"
    if call["verb"] == "filter":
        refused = [f"{node} ({why})" for node, why in sorted((call["failed"] | call["unresolvable"]).items())]
        passed = f"passed {counted(len(call['passed']), 'node')}"
        return f"{passed}; refused {listed(refused)}" if refused else passed
    if call["verb"] == "prioritize":
        ranked = sorted(call["scores"].items(), key=lambda each: (-each[1], each[0]))
        return listed([f"{node} {score}" for node, score in ranked]) if ranked else "gave no scores"
    if call["verb"] == "preempt":
        nodes = [f"{node} (evicting {listed(victims)})" for node, victims in sorted(call["victims"].items())]
        return f"agreed to {listed(nodes)}" if nodes else "agreed to no node"
    return f"accepted the binding to {call['node']}"


def _preemption(page: Page, entry: Entry, *, every_node: bool) -> None:
    attempts = [each for each in entry.get("attempts", []) if each["victims"]]
    if not attempts and entry["nominated"]:
        attempts = [entry]
    if attempts:
        page.heading("Preemption")
    for attempt in attempts:
        victims = attempt["victims"]
        names = some(victims, len(victims) if every_node else 2 * _NAMES)
        how = f"evicting {counted(len(victims), 'pod')}: {names}" if victims else "where pods are already terminating"
        page.text(f"Nominated to {attempt['nominated']} at {_moment(attempt)}, {how}", "  ")


def _moment(dated: Attempt) -> str:
    return _seconds(dated["time"]) + (f" ({dated['clock']})" if dated["clock"] else "")


def _seconds(seconds: float) -> str:
    """To the millisecond, which is as much as a reader needs."""
    return f"{seconds:.3f}".rstrip("0").rstrip(".") + "s"


def _wait(page: Page, entry: Entry, *, in_full: bool) -> None:
    """A busy cluster retries often, so attempts that fail alike are told once."""
    attempts = entry.get("attempts", [])
    is_eventful = any(not attempt["node"] or attempt["recorded_message"] for attempt in attempts)
    if not is_eventful and not entry.get("waited"):
        return
    page.heading("The wait")
    waited = f", it waited {span(entry['waited'])}" if entry["waited"] else ""
    page.text(f"Created at {_moment(entry['created'])}{waited}.", "  ")
    is_one_day = len({each["clock"][:10] for each in (entry["created"], *attempts) if each["clock"]}) == 1

    def short(attempt: Attempt) -> str:
        clock = attempt["clock"] and (attempt["clock"][11:] if is_one_day else attempt["clock"])
        return _seconds(attempt["time"]) + (f" ({clock})" if clock else "")

    indent = max((len(short(attempt)) for attempt in attempts), default=0) + 2
    margin = " " * (indent + 2)
    runs = [[each] for each in attempts] if in_full else [list(run) for _, run in groupby(attempts, _kind)]
    hidden = range(0) if in_full else range(_SHOWN_AT_EACH_END, len(runs) - _SHOWN_AT_EACH_END)
    for number, (first, *alike) in enumerate(runs):
        if number not in hidden:
            _attempt(page, first, f"{short(first):>{indent}}  ", in_full=in_full)
            if alike:
                until = short(alike[-1])
                page.note(f"{counted(len(alike), 'more attempt')} until {until}, for the same reasons", margin)
        elif number == hidden.start:
            page.note(counted(sum(len(runs[each]) for each in hidden), "more attempt"), f"{'...':>{indent}}  ")
    if hidden or len(runs) < len(attempts):
        page.note("--all lists every attempt with its whole message.", "  ")


def _kind(attempt: Attempt) -> tuple[Any, ...]:
    bound_at = attempt["node"] and attempt["time"]
    return attempt["node"], bound_at, attempt["nominated"], attempt["victims"], _reasons(attempt["message"])


def _reasons(message: str | None) -> set[str]:
    return set(reasons(message or ""))


def _attempt(page: Page, attempt: Attempt, lead: str, *, in_full: bool) -> None:
    margin = " " * len(lead)
    ours, recorded = attempt["message"], attempt["recorded_message"]
    shorten = str if in_full else without_preemption_tally
    if attempt["trigger"]:
        page.text(attempt["trigger"], lead)
        lead = margin
    if attempt["node"]:
        page.text(f"bound to {attempt['node']}", lead, fg="green")
    else:
        page.text(shorten(ours or "no node"), lead, fg="yellow")
    if attempt["nominated"] and not attempt["node"]:
        page.text(f"nominated to {attempt['nominated']}", margin)
    if not recorded:
        return
    if recorded == ours:
        recorded = "the same message"
    elif not in_full and _reasons(recorded) == _reasons(ours):
        recorded = "the same reasons, with other counts"
    page.note(shorten(recorded), margin + "recorded: ")
