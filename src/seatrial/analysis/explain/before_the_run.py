"""Completes a pod's history with what happened before the run began."""

from dataclasses import replace

from seatrial.analysis.decisions import Entry
from seatrial.analysis.explain.pod_history import CAME_BOUND, PRODUCTION_TRIED, RECORDED_BINDING, PodHistory
from seatrial.kube.times import SECOND, format_time
from seatrial.results.reasons import reasons
from seatrial.sources.event import Past

_CREATED = "the pod was created"
_BEGAN = "the run began"
_BOUND_BEFORE = "The pod was bound before the run began. This is what the plugins say of placing it as the run began."
_PRESUMED = "The pod came before the run began, found a node then, and is taken to have run since this moment."


def with_past(history: PodHistory, past: Past, begin: int) -> PodHistory:
    """Production's attempts have their own times, and the run's first look at the pod does not pass for one."""
    earlier = [_recorded(time, PRODUCTION_TRIED, message=message) for time, message in past.refusals]
    attempts, notes, time = list(history.attempts), history.notes, history.time
    if attempts and attempts[0]["time"] == begin:
        first = attempts.pop(0)
        if first["trigger"] == RECORDED_BINDING:
            attempts.insert(0, first)
        elif first["trigger"] != PRODUCTION_TRIED and not (past.bound is None and _repeats(first, earlier)):
            attempts.insert(0, first | {"trigger": _BEGAN})
    if past.bound is not None and not history.came_bound:
        earlier = []  # It is placed afresh.
    elif past.bound is not None and past.waiting_since is not None:
        earlier.append(_recorded(past.bound, RECORDED_BINDING, node=history.answer.get("node")))
    if past.bound is not None and CAME_BOUND in notes:
        time, notes = past.bound, [_BOUND_BEFORE if note == CAME_BOUND else note for note in notes]
    elif past.presumed_start is not None and history.answer.get("node") and time == begin:
        time, notes = past.presumed_start, [*notes, _PRESUMED]
        attempts = [each for each in attempts if each["victims"]]
    return replace(history, time=time, attempts=[*earlier, *attempts], notes=notes)


def with_age(history: PodHistory, start: int) -> PodHistory:
    """For a pod that was waiting when the sources began, which say nothing of its attempts until then."""
    created, attempts = history.created, history.attempts
    # A creationTimestamp is cut to whole seconds.
    if created is None or created + SECOND > start or not attempts:
        return history
    first = attempts[0]
    if first["time"] == start and first["trigger"] in (_CREATED, PRODUCTION_TRIED):
        first = first | {"trigger": _BEGAN if first["trigger"] == _CREATED else "production had tried the pod by then"}
    notes = [*history.notes, f"The pod was created at {format_time(created)}, before the sources begin."]
    return replace(history, attempts=[first, *attempts[1:]], notes=notes)


def _repeats(attempt: Entry, earlier: list[Entry]) -> bool:
    if not earlier or attempt["node"] or attempt["nominated"]:
        return False
    return set(reasons(attempt["message"] or "")) == set(reasons(earlier[-1]["message"]))


def _recorded(time: int, trigger: str, *, message: str | None = None, node: str | None = None) -> Entry:
    return {"time": time, "message": message, "trigger": trigger, "nominated": None, "victims": [], "node": node}
