"""What the extenders answered in one attempt."""

from typing import Any

from seatrial.base.warnings import counted
from seatrial.cli.terminal import Page, some

_NAMES = 6


def add_extenders(page: Page, calls: list[dict[str, Any]], *, every_node: bool) -> None:
    if calls:
        page.heading("Extenders")
    previous = None
    for call in calls:
        if call["extender"] != previous:
            page.text(previous := call["extender"], "  ")
        colour = {"fg": "red"} if "error" in call else {}
        page.text(_answer(call, every_node=every_node), f"    {call['verb']:<12}", **colour)


def _answer(call: dict[str, Any], *, every_node: bool) -> str:
    def listed(items: list[str]) -> str:
        return some(items, len(items) if every_node else _NAMES)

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
