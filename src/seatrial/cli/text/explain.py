"""An explanation for reading in a terminal: the verdict, the nodes ruled out, the scores, preemption, the wait."""

from typing import Any

from seatrial.base.warnings import counted
from seatrial.cli.terminal import Page, some
from seatrial.cli.text.explain_attempts import add_wait, moment
from seatrial.cli.text.explain_scores import add_scores
from seatrial.results import wording

Entry = dict[str, Any]
_NAMES = 4
_EXTENDER_NAMES = 6
_REASONS = 10


def print_explanations(entries: list[Entry], *, new: bool, every_node: bool) -> None:
    page = Page()
    for number, entry in enumerate(entries):
        if number:
            page.line()
            page.line("-" * page.width, dim=True)
        _verdict(page, entry, new=new)
        _ruled_out(page, entry, every_node=every_node)
        add_scores(page, entry, every_node=every_node)
        _extenders(page, entry.get("extenders", []), every_node=every_node)
        _preemption(page, entry, every_node=every_node)
        add_wait(page, entry, in_full=every_node)
    page.print()


def _verdict(page: Page, entry: Entry, *, new: bool) -> None:
    pod, node, when = entry["pod"], entry["node"], moment(entry)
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
    page.text(f"{wording.mode(entry['mode'])}; {wording.configuration(entry)}{told_by}.", dim=True)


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
            page.text(", ".join(nodes), " " * 9, dim=True)
        else:
            page.examples(nodes, len(nodes), " " * 9)
    if rest := ranked[shown:]:
        count = sum(len(nodes) for _, nodes in rest)
        page.text(f"for {counted(len(rest), 'other reason')}; --all lists them", f"{count:>7,}  ")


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
        page.text(f"Nominated to {attempt['nominated']} at {moment(attempt)}, {how}", "  ")
