"""What `explain` tells of a pod that an external scheduler placed. It all comes from that scheduler's log."""

import re
from collections import Counter

from seatrial.analysis.decisions import Entry
from seatrial.analysis.explain.pod_history import PodHistory
from seatrial.real.scheduler.attempts import Attempt
from seatrial.real.scheduler.journal import AttemptJournal
from seatrial.results.ledger import NEVER, PodColumns

_UNTOLD = "the log does not give this node's reason"
_NO_REASONS = (
    "A scheduler logs no filter's reason for each node, only totals when none fits. "
    "For the stock plugins' reasons, ask the built-in scheduler."
)
_BORROWED = "The log gives no reason for each node; those shown are the built-in scheduler's, where it agrees."
_UNBOUND = "It chose a node and then waited, for volumes or at Permit; the question does not go on from there."
_NOT_TRIED = (
    "No attempt at this pod is in the scheduler's log: it was bound when first seen, is gated, or is "
    "another scheduler's; or that log cannot be read."
)
_ONE_REASON = re.compile(r"0/(\d+) nodes are available: \1 ((?:(?!, \d+ ).)*?)\.(?: |$)")
_TRIGGERS = {
    "UnschedulablePodAdd": "the pod was created",
    "UnscheduledPodAdd": "the pod was created",
    "PodAdd": "the pod was created",
    "AssignedPodDelete": "a pod left a node",
    "assignedPodDelete": "a pod left a node",
    "AssignedPodAdd": "a pod was bound",
    "assignedPodAdd": "a pod was bound",
    "NodeAdd": "a node joined",
    "ScheduleAttemptFailure": "the cluster changed during the attempt before",
}


def history_of(
    journal: AttemptJournal, pods: PodColumns, key: str, arrival: int, *, start: int, until: int, built_in: Entry | None
) -> PodHistory:
    """`built_in` is the built-in scheduler's answer for a pod that still waits."""
    history = PodHistory(
        key, start + pods.created[arrival], recorded_messages=journal.recorded_messages.get(arrival, [])
    )
    entries = [entry for entry in journal.entries(arrival) if entry.time <= until]
    for entry in entries:
        attempt = entry.attempt
        trigger = _TRIGGERS.get(attempt.trigger) or (attempt.trigger and f"the scheduler saw {attempt.trigger}")
        outcome = {"message": attempt.message, "trigger": trigger, "node": attempt.node}
        history.attempts.append({"time": entry.time, **outcome, **_preemption(attempt)})
    if not entries:
        history.came_bound = pods.waiting_since[arrival] == NEVER
        placed = pods.scheduled[arrival] == NEVER or start + pods.scheduled[arrival] <= until
        history.answer = _answer(Attempt(key, ""), ()) | {"node": (pods.node[arrival] if placed else "") or None}
        history.notes.append(_NOT_TRIED)
        return history
    history.time, history.answer = entries[-1].time, _answer(attempt, entries[-1].nodes)
    history.notes += _complete(history.answer, attempt, _confirmed(built_in, attempt) if built_in else {})
    return history


def answer_to_new(attempt: Attempt | None, nodes: tuple[str, ...], built_in: Entry) -> tuple[Entry, list[str]]:
    """With its notes. `built_in` is the built-in scheduler's answer on the same state."""
    if attempt is None:
        return _answer(Attempt("", ""), nodes) | {"message": built_in["message"]}, [_NOT_TRIED]
    waited = attempt.node is None and attempt.message is None
    if waited:
        attempt.node = attempt.chosen or None
    answer = _answer(attempt, nodes)
    if waited and attempt.evaluated is None and built_in["unchecked"]:
        answer |= {"filters": {}, "unchecked": built_in["unchecked"]}
    reasons = _confirmed(built_in, attempt) if attempt.message else built_in["filters"]
    return answer, _complete(answer, attempt, reasons) + [_UNBOUND] * waited


def _confirmed(built_in: Entry, attempt: Attempt) -> dict[str, Entry]:
    """The built-in scheduler's refusals whose reasons the log gives for just as many nodes."""
    filters: dict[str, Entry] = built_in["filters"]
    if built_in["message"] == attempt.message:
        return filters
    totals = (attempt.message or "").partition(" preemption: ")[0]
    counts = Counter(reason for each in filters.values() for reason in each["reasons"])
    logged = {text for text, count in counts.items() if re.search(rf"[:,] {count} {re.escape(text)}[,.]", totals)}
    return {node: each for node, each in filters.items() if logged.issuperset(each["reasons"])}


def _complete(answer: Entry, attempt: Attempt, reasons: dict[str, Entry]) -> list[str]:
    """Fill in these reasons for nodes of which the log says less, and return the notes that the answer needs."""
    filters = answer["filters"]
    borrowed = {node: reasons[node] for node in filters if node in reasons and filters[node] != reasons[node]}
    filters |= borrowed
    notes = [f"The plugins that refused nodes: {', '.join(attempt.plugins)}."] if attempt.plugins else []
    if borrowed:
        notes.append(_BORROWED)
    if answer["unchecked"] or any(each["reasons"] == [_UNTOLD] for each in filters.values()):
        notes.append(_NO_REASONS)
    return notes


def _answer(attempt: Attempt, nodes: tuple[str, ...]) -> Entry:
    chosen = [attempt.node] if attempt.node else []
    feasible, top = sorted(attempt.totals) or chosen, max(attempt.totals.values(), default=0)
    # `evaluated` counts the nodes that the filters ran on, but does not name them.
    unchecked = max(0, len(nodes) - (attempt.evaluated or len(nodes)))
    refused = [] if unchecked or not (attempt.node or _fits_nowhere(attempt)) else sorted(set(nodes) - set(feasible))
    return {
        "node": attempt.node,
        "feasible": feasible,
        "best": sorted(node for node, total in attempt.totals.items() if total == top) or chosen,
        "filters": {node: _refusal(attempt) for node in refused},
        "scores": dict(sorted(attempt.scores.items())),
        "message": attempt.message,
        **_preemption(attempt),
        "nodes": len(nodes),
        "unchecked": unchecked,
    }


def _fits_nowhere(attempt: Attempt) -> bool:
    """Rather than an error, or a refusal after a node was chosen, whose message counts that node alone."""
    return not attempt.totals and attempt.chosen is None and (attempt.message or "").startswith("0/")


def _refusal(attempt: Attempt) -> Entry:
    """A plugin or a reason is known for a node only if it is the only one."""
    only_reason = _ONE_REASON.match(attempt.message or "")
    plugin = attempt.plugins[0] if len(attempt.plugins) == 1 else None
    return {"plugin": plugin, "reasons": [only_reason[2] if only_reason else _UNTOLD]}


def _preemption(attempt: Attempt) -> Entry:
    return {"nominated": attempt.nominated, "victims": sorted(attempt.victims)}
