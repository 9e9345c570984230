"""A pod's attempts in order. A busy cluster retries often, so attempts that fail alike are told once."""

from itertools import groupby
from typing import Any

from seatrial.base.warnings import counted
from seatrial.cli.terminal import Page
from seatrial.results.reasons import reasons, without_preemption_tally
from seatrial.results.units import span

Attempt = dict[str, Any]
_SHOWN_AT_EACH_END = 5


def moment(dated: Attempt) -> str:
    return _seconds(dated["time"]) + (f" ({dated['clock']})" if dated["clock"] else "")


def _seconds(seconds: float) -> str:
    """To the millisecond, which is as much as a reader needs."""
    return f"{seconds:.3f}".rstrip("0").rstrip(".") + "s"


def add_wait(page: Page, entry: dict[str, Any], *, in_full: bool) -> None:
    attempts = entry.get("attempts", [])
    is_eventful = any(not attempt["node"] or attempt["recorded_message"] for attempt in attempts)
    if not is_eventful and not entry.get("waited"):
        return
    page.heading("The wait")
    waited = f", it waited {span(entry['waited'])}" if entry["waited"] else ""
    page.text(f"Created at {moment(entry['created'])}{waited}.", "  ")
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
                page.text(
                    f"{counted(len(alike), 'more attempt')} until {until}, for the same reasons", margin, dim=True
                )
        elif number == hidden.start:
            page.text(
                counted(sum(len(runs[each]) for each in hidden), "more attempt"), f"{'...':>{indent}}  ", dim=True
            )
    if hidden or len(runs) < len(attempts):
        page.text("--all lists every attempt with its whole message.", "  ", dim=True)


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
    page.text(shorten(recorded), margin + "recorded: ", dim=True)
