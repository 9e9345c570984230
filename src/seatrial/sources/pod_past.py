"""Works out what a pod went through before a run that begins late, from the versions that the sources show."""

from contextlib import suppress

from msgspec.structs import replace

from seatrial.base.errors import InputError
from seatrial.kube.objects import EMPTY, Obj, annotated, annotations_of, condition_of
from seatrial.kube.pods import RUN_FOR, is_finished, node_of, phase_of, unschedulable_message
from seatrial.kube.times import format_duration, parse_time, parse_written_duration
from seatrial.sources.event import Event, Past


def note_version(past: Past, pod: Obj, time: int) -> None:
    if is_finished(pod):
        past.finished = time if past.finished is None else past.finished
    elif phase_of(pod) == "Running":
        past.started = time if past.started is None else past.started
    if _was_bound(pod):
        past.bound = time if past.bound is None else past.bound
    elif past.bound is None and past.finished is None:
        if past.waiting_since is None and not pod["spec"].get("schedulingGates"):
            past.waiting_since = time
        message = unschedulable_message(pod)
        if message and not (past.refusals and past.refusals[-1][1] == message):
            past.refusals += ((time, message),)


def told_by_itself(pod: Obj, earliest: int, seen: int) -> Past:
    """From the pod's own timestamps, where the events between `earliest` and `seen` were not read."""

    def moment(stamp: object, least: int) -> int:
        with suppress(InputError):
            return max(least, min(parse_time(str(stamp)), seen))
        return seen

    status = pod.get("status", EMPTY)
    past = Past(moment(pod["metadata"].get("creationTimestamp"), earliest))
    tried = moment((condition_of(pod, "PodScheduled") or EMPTY).get("lastTransitionTime"), past.created)
    if _was_bound(pod):
        past.waiting_since = past.created if tried > earliest else None
        past.bound = tried
        if phase_of(pod) != "Pending" and "startTime" in status:
            past.started = moment(status["startTime"], tried)
    elif not pod["spec"].get("schedulingGates"):
        past.waiting_since = past.created
        note_version(past, pod, tried)
    if is_finished(pod):
        states = (each.get("state", EMPTY).get("terminated", EMPTY) for each in status.get("containerStatuses", ()))
        ends = (moment(each.get("finishedAt"), past.started or past.created) for each in states)
        past.finished = max(ends, default=seen)
    return past


def with_past(history: list[Event], past: Past, moment: int) -> list[Event]:
    """A hand-written pod is taken to have run since it could. Nothing is left of one that is then over."""
    first = history[0]
    timed = next((at for at, add in enumerate(history) if _has_run_time(add)), None)
    if timed is not None or not (first.origin.recorded or "uid" in first.obj["metadata"]):
        since = past.bound if past.waiting_since is None else past.waiting_since + first.recorded_wait
        past.presumed_start = since if since is not None and since <= moment else None
    if timed is not None and past.presumed_start is not None:
        add = history[timed]  # A later version does not change the run time.
        past.run_for = annotations_of(add.obj)[RUN_FOR]
        rest = max(add.time, past.presumed_start) + parse_written_duration(past.run_for) - moment
        if rest <= 0:
            return []
        history[timed] = replace(add, obj=annotated(add.obj, {RUN_FOR: format_duration(rest)}))
    return [replace(history[0], past=past), *history[1:]] if past.created < moment else history


def _has_run_time(add: Event) -> bool:
    return not add.origin.recorded and RUN_FOR in annotations_of(add.obj)


def _was_bound(pod: Obj) -> bool:
    """A pod that is to be placed afresh, such as a sweep's copy, has lost its node but not its status."""
    is_scheduled = (condition_of(pod, "PodScheduled") or EMPTY).get("status") == "True"
    return bool(node_of(pod)) or is_scheduled or phase_of(pod) == "Running"
