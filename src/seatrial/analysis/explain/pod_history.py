"""Follows the pods of one name, in the source or in the cluster, and keeps what `explain` tells of each."""

from dataclasses import dataclass, field, replace

from seatrial.analysis.decisions import Entry, describe, extensions_of, preemption_of
from seatrial.kube.objects import Obj, annotations_of
from seatrial.kube.pods import SOURCE_NAME, is_finished, node_of, unschedulable_message
from seatrial.kube.times import SECOND, format_time, parse_time
from seatrial.replay.repacking import is_held_back
from seatrial.results.reasons import reasons
from seatrial.run.cluster import SimulatedCluster
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo
from seatrial.scheduler.framework.runtime import ScheduleResult
from seatrial.scheduler.snapshot import ClusterSnapshot
from seatrial.sources.event import Past

PRODUCTION_TRIED = "production tried the pod"
RECORDED_BINDING = "the recorded binding"
_ALL_NODES = "Every node is scored here; in a cluster of over 100 nodes, production will have scored only a sample."
CAME_BOUND = "The pod was already bound when first seen. This is what the plugins say of placing it at that moment."
_FOLLOWED = "The node is the recorded one. This is what the plugins say of the state just before that binding."

_ROUNDS_ALL_ASKED = 300
_THINNED = f"After the first {_ROUNDS_ALL_ASKED} events that could not help the pod, only a sample of them is shown."
_CREATED = "the pod was created"
_BEGAN = "the run began"
_BOUND_BEFORE = "The pod was bound before the run began. This is what the plugins say of placing it as the run began."
_PRESUMED = "The pod came before the run began, found a node then, and is taken to have run since this moment."


@dataclass
class PodHistory:
    key: str
    """In the cluster, where a pod whose name is taken has another."""
    time: int
    answer: Entry = field(default_factory=dict)
    attempts: list[Entry] = field(default_factory=list)
    recorded_messages: list[tuple[int, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    rounds_seen: tuple[object, int] | None = None
    rounds: int = 0
    next_asked: int = 0
    came_bound: bool = False
    queued_because: str = ""
    """What brings its next attempt about, where the scheduler cannot tell."""
    created: int | None = None
    """Its creationTimestamp."""


class PodHistoryListener:
    def __init__(self, cluster: SimulatedCluster, wanted: str) -> None:
        self.histories: dict[int, PodHistory] = {}
        """By arrival number."""
        self._cluster = cluster
        self._scheduler = cluster.scheduler
        self._clock = cluster.clock
        self.wanted = wanted
        cluster.store.watch("Pod", self._on_pod)
        cluster.scheduler.subscribe(self._on_attempt)
        cluster.pods.subscribe(self._on_recorded)

    def after_instant(self) -> None:
        for history, pod in self._present():
            if history.came_bound and not history.answer:
                self._ask_about_binding(history, pod, CAME_BOUND)
            elif (entry := self._scheduler.queue.entries.get(pod.key)) and (group := entry.group):
                self._scheduler.queue.caught_up(group)
                # A pod that waits with others like it, or in vain, is retried without a cycle of its own.
                if history.rounds_seen not in (None, (group, group.rounds)) and not entry.rejection:
                    self._note_round(history, pod, group.trigger)
                history.rounds_seen = (group, group.rounds)

    def _note_round(self, history: PodHistory, pod: PodInfo, trigger: str) -> None:
        """In a large cluster a pod may be passed over a hundred thousand times, each with slightly other counts."""
        history.rounds += 1
        if history.rounds >= history.next_asked:
            history.next_asked = history.rounds + 1 + max(history.rounds - _ROUNDS_ALL_ASKED, 0) // 10
            self._record(history, self._ask(pod), trigger)
        elif _THINNED not in history.notes:
            history.notes.append(_THINNED)

    def finish(self) -> None:
        """Ask again about the pods that still wait, so that the answer is the present one."""
        for history, pod in self._present():
            if pod.row == NOWHERE:
                decision = self._ask(pod)
                entry = self._scheduler.queue.entries.get(pod.key)
                if decision.row != NOWHERE and entry and entry.rejection:
                    continue  # It was turned away by a permit or a reservation, which a question does not get to.
                history.time, history.answer = self._clock.now, describe(decision, self._scheduler.cache.nodes)
                if history.answer["node"]:
                    history.answer["node"] = None
                    history.notes.append("The pod has no node at this moment, although some would take it.")

    def _present(self) -> list[tuple[PodHistory, PodInfo]]:
        pods = self._scheduler.pods
        return [
            (history, pods[history.key])
            for arrival, history in self.histories.items()
            if history.key in pods and pods[history.key].arrival == arrival
        ]

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None or self.wanted not in (key, source_key(key, new)):
            return
        history = self.histories.setdefault(self._cluster.arrivals.number(key), PodHistory(key, self._clock.now))
        if old is None:
            history.came_bound = bool(node_of(new))
            history.created = parse_time(new["metadata"]["creationTimestamp"])
            if is_finished(new):
                history.notes.append("The pod had already finished when first seen, so it was never scheduled here.")
            elif history.answer:
                why = self._cluster.observer.ledger.pods.message[self._cluster.arrivals.number(key)]
                history.notes = [note for note in history.notes if note not in (CAME_BOUND, _FOLLOWED, _ALL_NODES)]
                history.notes.append(f"The simulation removed the pod from {history.answer['node']} ({why}).")
                history.queued_because = "the pod was queued again"
            elif is_held_back(new):
                history.queued_because = "the new nodes had their DaemonSet pods"
        elif node_of(new) and not node_of(old) and key in self._scheduler.pods and not self._chose(history, new):
            self._ask_about_binding(history, self._scheduler.pods[key], _FOLLOWED)
            history.attempts.append(
                _attempt(self._clock.now, ScheduleResult(), RECORDED_BINDING) | {"node": node_of(new)}
            )

    def _chose(self, history: PodHistory, bound: Obj) -> bool:
        return history.time == self._clock.now and history.answer.get("node") == node_of(bound)

    def _on_attempt(self, pod: PodInfo, decision: ScheduleResult, trigger: str) -> None:
        if history := self.histories.get(pod.arrival):
            trigger = history.queued_because or trigger
            history.rounds_seen, history.queued_because = None, ""
            self._record(history, decision, trigger)

    def _on_recorded(self, arrival: int, recorded: Obj) -> None:
        history = self.histories.get(arrival)
        if history is None:
            return
        message = "" if node_of(recorded) else unschedulable_message(recorded)
        if message != (history.recorded_messages[-1][1] if history.recorded_messages else ""):
            history.recorded_messages.append((self._clock.now, message))
            if message and not self._cluster.is_simulated and (pod := self._scheduler.pods.get(history.key)):
                self._record(history, self._ask(pod), PRODUCTION_TRIED, always=True)
                history.answer["node"] = history.attempts[-1]["node"] = None

    def _record(self, history: PodHistory, decision: ScheduleResult, trigger: str, *, always: bool = False) -> None:
        nodes = self._scheduler.cache.nodes
        answer = describe(decision, nodes)
        if decision.resumed:
            # The filters and scores are those of the cycle that chose the node.
            earlier = {key: value for key, value in history.answer.items() if key != "reserved"}
            answer = earlier | extensions_of(decision, nodes) | {key: answer[key] for key in ("node", "message")}
            if "extenders" in earlier and answer["extenders"] is not earlier["extenders"]:
                answer["extenders"] = earlier["extenders"] + answer["extenders"]
        history.time, history.answer = self._clock.now, answer
        repeats = (
            history.attempts
            and history.attempts[-1]["message"] == decision.message
            and not decision.post_filter.victims
        )
        if always or not repeats:
            attempt = _attempt(self._clock.now, decision, trigger) | extensions_of(decision, nodes)
            history.attempts.append(attempt | {"node": history.answer["node"]})

    def _ask(self, pod: PodInfo) -> ScheduleResult:
        return self._scheduler.ask(pod, everywhere=not self._cluster.is_simulated)

    def _ask_about_binding(self, history: PodHistory, pod: PodInfo, note: str) -> None:
        node = node_of(pod.obj)
        with ClusterSnapshot(self._scheduler) as snapshot:
            answer = describe(snapshot.ask(pod.key, everywhere=True, regardless=True), snapshot.nodes)
        history.time, history.answer = self._clock.now, answer | {"node": node, "nominated": None, "victims": []}
        history.notes += [note, _ALL_NODES] if answer["nodes"] > 100 else [note]


def _attempt(time: int, decision: ScheduleResult, trigger: str) -> Entry:
    return {"time": time, "message": decision.message or None, "trigger": trigger, **preemption_of(decision)}


def source_key(key: str, pod: Obj) -> str:
    name = annotations_of(pod).get(SOURCE_NAME)
    return key if name is None else f"{pod['metadata']['namespace']}/{name}"


def recorded_message_near(history: PodHistory, time: int) -> str | None:
    """Production's reason at that time. Its scheduler needs a moment to report one, so that is allowed for."""
    before = [message for when, message in history.recorded_messages if when < time]
    soon = [message for when, message in history.recorded_messages if time <= when <= time + SECOND]
    return (soon[0] if soon else before[-1] if before else "") or None


def with_past(history: PodHistory, past: Past, begin: int) -> PodHistory:
    """Adds production's attempts before the run, with their own times. The run's first look does not pass for one."""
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
