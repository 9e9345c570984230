"""What a scheduler's log says of its queue and of each attempt."""

import copy
import itertools
import json
import time
from collections import Counter
from collections.abc import Callable, Collection, Container
from dataclasses import dataclass, field

FAILURES_IN_A_ROW = 20
"""A pod that fails this often while nothing is bound is retried in a loop, and no longer holds up the clock."""
ERRORS_IN_A_ROW = 2
"""The same for errors, after each of which the scheduler waits for seconds."""
VOLUME_SECONDS = 5
"""The scheduler looks once a second whether a pod's volumes are bound. If they never are, it waits for minutes."""
OUR_EXTENDER = "/seatrial-hold-"
"""Part of its address. Every extender is logged as scoring, even one that does not."""
_FOR_EVER = float("inf")
Fields = dict[str, str]


@dataclass(slots=True)
class Attempt:
    key: str
    trigger: str
    node: str | None = None
    chosen: str | None = None
    """The node that it chose, which Reserve, Permit or binding may still refuse. Empty if the log does not name it."""
    message: str | None = None
    plugins: list[str] = field(default_factory=list)
    """Those that refused some node, known only if all nodes were refused."""
    scores: dict[str, dict[str, int]] = field(default_factory=dict)
    totals: dict[str, int] = field(default_factory=dict)
    evaluated: int | None = None
    nominated: str | None = None
    victims: list[str] = field(default_factory=list)


class Attempts:
    """Fed by the thread that reads the log."""

    def __init__(self, unheeded: Collection[str]) -> None:
        """`unheeded` are the keys of pods whose lines are only counted."""
        self.finished: list[Attempt] = []
        self.marks: Counter[tuple[str, str]] = Counter()
        """By key and by a word of `_MARKS`, how often that was logged of an unheeded pod."""
        self.node_events = 0
        self.logs_node_updates = False
        self.ended = 0
        self.failures = 0
        """Counts what the scheduler logs before it has written it, and the ends of preemptions."""
        self.permit_waits: list[str] = []
        self.queued: dict[str, int] = {}
        """The pods that are ready to be tried, with 0, or that back off, with the real second in which they failed."""
        self.turns: dict[str, int] = {}
        """Ranks pods by when they were added or last failed, which orders those of one priority."""
        self.not_understood: dict[str, None] = {}
        """Each kind of line that could not be read, or that was missed where it is due."""
        self._unheeded = unheeded
        self._busy: dict[str, float] = {}
        """Pods that are queued or being placed, and until when that is worth waiting for."""
        self._failed_in: dict[str, int] = {}
        self._turn = itertools.count()
        self._open: dict[str, Attempt] = {}
        self._triggers: dict[str, str] = {}
        self._preempting: dict[str, Attempt | None] = {}
        self._failed: Counter[str] = Counter()
        self._errors: Counter[str] = Counter()
        self._nodes: set[str] = set()
        self._nodeless: set[str] = set()
        """Pods that found no node at all. It retries them after every backoff, in vain until a node joins."""

    def busy_with(self, waiting: Container[str], *, queued: bool = True, volumes: bool = True) -> str | None:
        """One of these pods that it is still working on, with or without those queued or awaiting volumes."""
        now = time.monotonic()
        pods = self._busy.items() if queued or len(self._busy) > len(self.queued) else ()
        busy = (key for key, until in pods if (until > now if volumes else until == _FOR_EVER))
        wanted = (key for key in busy if key in waiting and (queued or key not in self.queued))
        return next(iter(self._preempting), None) or next(wanted, None)

    def first_at(self, key: str) -> Attempt | None:
        """A copy of the first attempt at this pod since `take`, ended or not."""
        return copy.deepcopy(next((each for each in self.finished if each.key == key), self._open.get(key)))

    def stuck_in_errors(self) -> list[str]:
        return [key for key, errors in self._errors.items() if errors >= ERRORS_IN_A_ROW]

    def is_placing(self, key: str) -> bool:
        return key in self._open and self._open[key].message is None

    def take(self) -> list[Attempt]:
        finished, self.finished = self.finished, []
        return finished

    def begin_instant(self) -> None:
        self._failed.clear()

    def note(self, message: str, entry: Fields) -> None:
        key = entry.get("preemptor") or entry.get("pod") or entry.get("entity", "")
        if message.endswith(" event for node"):
            self._node_changed(message, entry["node"])
        elif not key:
            raise KeyError("pod")
        elif key in self._unheeded:
            self.marks[key, _MARKS.get(message, "")] += 1
        elif handler := _HANDLERS.get(message):
            handler(self, key, entry | {"msg": message})

    def _node_changed(self, message: str, name: str) -> None:
        self.node_events += 1
        self.logs_node_updates |= message.startswith("Update")
        (self._nodes.discard if message.startswith("Delete") else self._nodes.add)(name)
        if self._nodes:
            self._busy.update(dict.fromkeys(self._nodeless, _FOR_EVER))
            self.queued.update((key, self._failed_in[key]) for key in self._nodeless)
            self._nodeless.clear()

    def _is_looping(self, key: str) -> bool:
        return key in self._nodeless or self._failed[key] >= FAILURES_IN_A_ROW or self._errors[key] >= ERRORS_IN_A_ROW

    def _moved(self, key: str, entry: Fields) -> None:
        if entry.get("event") == "ScheduleAttemptFailure" and (attempt := self._open.get(key)):
            attempt.plugins = sorted(json.loads(entry.get("unschedulable plugins", "null")) or attempt.plugins)
            if attempt.message is None:
                self.not_understood["no line tells why an attempt failed"] = None
        if entry["queue"] == "Unschedulable" or self._is_looping(key):
            self._busy.pop(key, None)
            self.queued.pop(key, None)
        else:
            self._busy[key] = _FOR_EVER
            self.queued[key] = self._failed_in.get(key, 0) if entry["queue"] == "Backoff" else 0
            self.turns.setdefault(key, next(self._turn))
            if entry.get("event") != "BackoffComplete":
                self._triggers[key] = entry.get("event", "")

    def _began(self, key: str, _: Fields) -> None:
        self._open[key] = Attempt(key, self._triggers.pop(key, ""))
        self.queued.pop(key, None)
        if not self._is_looping(key):
            self._busy[key] = _FOR_EVER

    def _scored(self, key: str, entry: Fields) -> None:
        if (attempt := self._open.get(key)) and OUR_EXTENDER not in entry.get("extender", ""):
            # An extender's scores go up to 10 and are logged before they are scaled and weighted.
            name = entry.get("plugin") or f"{entry['extender']} (unweighted)"
            attempt.scores.setdefault(entry["node"], {})[name] = int(entry["score"])

    def _totalled(self, key: str, entry: Fields) -> None:
        if attempt := self._open.get(key):
            attempt.totals[entry["node"]] = int(entry["score"])

    def _bound(self, key: str, entry: Fields) -> None:
        if attempt := self._open.pop(key, None):
            attempt.node, attempt.evaluated = entry["node"], int(entry["evaluatedNodes"])
            self.finished.append(attempt)
        else:
            self.not_understood["no line tells that an attempt began"] = None
        self.ended += 1
        self._failed.clear()
        self._errors.pop(key, None)
        self._left(key, entry)

    def _refused(self, key: str, entry: Fields) -> None:
        """The line that tells where the pod is queued follows this one."""
        if not self._is_looping(key):
            self.ended += 1
            self.failures += 1
        if entry["msg"] == _NO_NODES and not self._nodes:
            self._nodeless.add(key)
        else:
            self._failed[key] += 1
        self.turns[key], self._failed_in[key] = next(self._turn), int(time.time())
        if entry["msg"].startswith("Error"):
            self._errors[key] += 1
        else:
            self._errors.pop(key, None)
        self._busy.pop(key, None)
        if attempt := self._open.get(key):
            attempt.message = entry.get("err") or "no nodes available to schedule pods"
            self.finished.append(attempt)

    def _left(self, key: str, _: Fields) -> None:
        self._busy.pop(key, None)
        self._triggers.pop(key, None)
        self._nodeless.discard(key)
        for each in (self.queued, self.turns, self._failed_in):
            each.pop(key, None)

    def _deleted(self, key: str, entry: Fields) -> None:
        """Also logged when a pod is bound, which may be before the line that says so."""
        if key not in self._open or self._open[key].message:
            self._open.pop(key, None)
            self._errors.pop(key, None)
            self._left(key, entry)

    def _chose(self, key: str, entry: Fields) -> None:
        if attempt := self._open.get(key):
            attempt.chosen = attempt.chosen or entry.get("node", "")

    def _awaits_permit(self, key: str, entry: Fields) -> None:
        self._chose(key, entry)
        self._busy.pop(key, None)
        self.permit_waits.append(key)

    def _awaits_volumes(self, key: str, _: Fields) -> None:
        self._busy[key] = time.monotonic() + VOLUME_SECONDS

    def _binding(self, key: str, _: Fields) -> None:
        self._busy[key] = _FOR_EVER

    def _nominated(self, key: str, entry: Fields) -> None:
        if attempt := self._open.get(key):
            attempt.nominated = entry["node"]

    def _preemption_began(self, key: str, entry: Fields) -> None:
        if int(entry["numVictims"]):
            self._preempting[key] = self._open.get(key)

    def _preempted(self, key: str, entry: Fields) -> None:
        if attempt := self._preempting.get(key) or self._open.get(key):
            attempt.nominated = entry["node"]
            attempt.victims.append(entry.get("waitingPod") or entry.get("podInPreBind") or entry["victim"])

    def _preemption_ended(self, key: str, _: Fields) -> None:
        self.failures += 1
        self._preempting.pop(key, None)


_MOVED = "Pod moved to an internal scheduling queue"
_ENTITY_MOVED = "Entity moved to an internal scheduling queue"
"""Since 1.37, whose queue also holds groups of pods."""
_NO_NODES = "Unable to schedule pod; no nodes are registered to the cluster; waiting"
_MARKS = {
    "Add event for scheduled pod": "updated",
    "Update event for scheduled pod": "updated",
    "Update event for unscheduled pod": "updated",
    "Skip schedule deleting pod": "tried",
    _MOVED: "queued",
    _ENTITY_MOVED: "queued",
    "Attempting to schedule pod": "began",
    "Unable to schedule pod; no fit; waiting": "refused",
    _NO_NODES: "refused",
    "Error scheduling pod; retrying": "refused",
    "Delete event for unscheduled pod": "deleted",
    f"{_MOVED}, because the pod is gated": "gated",
    f"{_ENTITY_MOVED}, because it is gated": "gated",
    "Status after running PreEnqueue plugin": "gated",
}
_HANDLERS: dict[str, Callable[[Attempts, str, Fields], None]] = {
    _MOVED: Attempts._moved,
    f"{_MOVED} because the Pod is updated": Attempts._moved,
    f"{_MOVED}, because the pod is gated": Attempts._moved,
    _ENTITY_MOVED: Attempts._moved,
    f"{_ENTITY_MOVED} because the Pod is updated": Attempts._moved,
    f"{_ENTITY_MOVED}, because it is gated": Attempts._moved,
    "Attempting to schedule pod": Attempts._began,
    "Skip schedule deleting pod": Attempts._left,
    "Plugin scored node for pod": Attempts._scored,
    "Extender scored node for pod": Attempts._scored,
    "Calculated node's final score for pod": Attempts._totalled,
    "AssumePodVolumes": Attempts._chose,
    "Pod rejected by plugin": Attempts._chose,
    "Pod waiting on permit": Attempts._awaits_permit,
    "Trying to bind volumes": Attempts._awaits_volumes,
    "Trying to bind volumes for pod": Attempts._awaits_volumes,
    "Attempting to bind pod to node": Attempts._binding,
    "Successfully bound pod to node": Attempts._bound,
    "Unable to schedule pod; no fit; waiting": Attempts._refused,
    _NO_NODES: Attempts._refused,
    "Error scheduling pod; retrying": Attempts._refused,
    "Delete event for unscheduled pod": Attempts._deleted,
    "the target node for the preemption is determined": Attempts._nominated,
    "Start the preemption asynchronously": Attempts._preemption_began,
    "Preemptor Pod preempted victim Pod": Attempts._preempted,
    "Preemptor pod rejected a waiting pod": Attempts._preempted,
    "Preemptor pod preempted a waiting pod": Attempts._preempted,
    "Preemptor pod rejected a pod in preBind": Attempts._preempted,
    "Preemptor preempted a waiting pod": Attempts._preempted,
    "Preemptor rejected a pod in preBind": Attempts._preempted,
    "Async Preemption finished completely": Attempts._preemption_ended,
}
MESSAGES = frozenset({*_HANDLERS, *_MARKS, *(f"{verb} event for node" for verb in ("Add", "Update", "Delete"))})
