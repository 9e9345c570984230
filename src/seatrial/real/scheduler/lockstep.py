"""A scheduler process of ours, kept in step with virtual time by what its log says."""

import math
import time
from collections.abc import Callable, Container
from itertools import pairwise

from seatrial.base.warnings import Warnings
from seatrial.client.discovery import BUILT_IN
from seatrial.kube.kinds import QUOTA, WORKLOADS
from seatrial.kube.objects import EMPTY, Obj, controller_of, key_of
from seatrial.kube.pods import is_finished, node_of, nomination_of
from seatrial.real.scheduler.actor import ExternalScheduler
from seatrial.real.scheduler.attempts import Attempt, Attempts
from seatrial.real.scheduler.hold import Call, Hold
from seatrial.real.scheduler.journal import AttemptJournal
from seatrial.real.scheduler.launch import is_stock, own_plugins
from seatrial.real.scheduler.markers import BOUND, MARKERS, QUEUED, Markers
from seatrial.real.scheduler.process import SchedulerProcess
from seatrial.real.scheduler.queue_order import QueueOrder
from seatrial.real.store.api_server import ApiServerStore
from seatrial.real.store.probe_pod import ProbePod
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.scheduler.plugins.default_selectors import OWNER_VERSIONS
from seatrial.scheduler.queue.backlog import Backoff
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.ports import Clock

UNLOGGED_SECONDS = 0.1
"""A scheduler logs nothing when it learns of a volume, a Service or a custom resource, so it is given this long."""
LATE_LINE_SECONDS = 5
"""How long to wait for a line that may never come: older schedulers log less, and another program may bind a pod."""
_TOUCHED = "seatrial.io/touched"
_STUCK = "pods met one scheduler error after another, so the clock did not wait for them and they may be placed late"
_NOT_UNDERSTOOD = (
    "part of the scheduler's log was not understood, so pods may be placed late and explain may leave things out; "
    "seatrial reads the logs of Kubernetes 1.29 to 1.37"
)


class LockStep(ExternalScheduler):
    def __init__(
        self,
        cluster: ApiServerStore,
        clock: Clock,
        arrivals: Arrivals,
        config: SchedulerConfig,
        warnings: Warnings,
        *,
        journal: AttemptJournal,
        markers: Markers,
        hold: Hold | None,
        launch: Callable[[Attempts], SchedulerProcess],
    ) -> None:
        super().__init__(cluster, [profile.name for profile in config.profiles])
        self._arrivals = arrivals
        self._warnings = warnings
        self._journal = journal
        self._markers = markers
        self._hold = hold
        self._launch = launch
        self._order = QueueOrder(cluster, clock)
        self._configure(config)
        self._attempts = Attempts(MARKERS)
        self._process: SchedulerProcess | None = None
        self._node_names: tuple[str, ...] | None = None
        self._unseen: set[str] = set()
        """The markers that have changes behind them which the scheduler may not have seen."""
        self._on_its_way: dict[str, int] = {}
        """Markers that have been changed, with their marks before that."""
        self._failures_seen = self._ended_seen = 0
        self._node_writes_seen = 0
        self._has_missed_node_line = False
        self._other_write_seen = 0.0
        self._numbers: dict[str, int] = {}
        """Arrival numbers, kept since the log may speak of a pod that has gone."""
        self._bindings_unlogged: set[str] = set()
        self._bindings_unheard: set[str] = set()
        self._refusals: dict[str, Attempt] = {}
        self._helped_by_bindings: set[str] = set()
        cluster.watch("Node", self._on_node)
        cluster.watch_writes(self._before_write)

    def _configure(self, config: SchedulerConfig) -> None:
        self._own_plugins = own_plugins(config.document)
        self.follows_virtual_time = self._hold is not None and is_stock(config.document)
        """Whether backoff and periodic retries run in virtual time. Users' plugins could notice how that is done."""
        self._backoff = Backoff(config.initial_backoff_seconds, config.max_backoff_seconds)
        self._order.has_gates = all("SchedulingGates" in each.plugins["preEnqueue"] for each in config.profiles)

    def settle(self) -> bool:
        cluster = self._cluster
        process = self._process or self._start()
        process.check()
        if not self._in_step:
            self._send_new_pods()
            self._collect_attempts()
            return cluster.absorb()
        while not cluster.absorb():
            if self._waiting:
                self._work(process)
                if self._await_volumes(process) or self._is_held:
                    continue
            if not cluster.new_pods:
                self._close_instant(process)
                return False
            self._send_new_pods()
        return True

    def check(self) -> None:
        if self._process:
            self._process.check()

    def restart(
        self, config: SchedulerConfig, hold: Hold | None, launch: Callable[[Attempts], SchedulerProcess]
    ) -> None:
        """The next `settle` starts a new process in place of the present one, which must be at rest."""
        self._let_go()
        self._collect_attempts()
        self._hold = hold
        self._profiles = profiles = [profile.name for profile in config.profiles]
        self._configure(config)
        self._launch, self._process, self._attempts = launch, None, Attempts(MARKERS)
        self._failures_seen = self._ended_seen = 0
        self._on_its_way.clear()
        self._markers.address_to(profiles[0])
        self._unseen.add(QUEUED)
        for key, pod in self._cluster.all("Pod").items():
            super()._on_pod(key, pod, pod)

    def take_refusals(self) -> dict[str, Attempt]:
        """The latest attempts, since the last call, at pods that still wait."""
        refusals, self._refusals = self._refusals, {}
        return {key: attempt for key, attempt in refusals.items() if key in self._waiting}

    def requeue(self, keys: list[str]) -> None:
        self._begin_hold()
        self._order.hide(keys)

    def ask(self, pod: Obj) -> Attempt | None:
        """Its first attempt at this pod, if it makes one. All that follows from it on the server is then undone."""
        process, attempts, trial = self._process or self._start(), self._attempts, ProbePod(self._cluster, pod)
        self._let_go()
        self._flush(process, trial.key)
        self._collect_attempts()
        self._check_owner(pod)
        trial.begin()
        self._flush(process, trial.key)
        with process.changed:
            attempt = attempts.first_at(trial.key)
        trial.end()
        # Until then, a pod that waits for volumes or at Permit keeps its room.
        process.wait(lambda: not attempts.is_placing(trial.key), LATE_LINE_SECONDS)
        since = time.monotonic()
        self._flush(process, trial.key)
        while trial.undo():
            process.check_patience(since, "come to rest after a question about a new pod")
            self._flush(process, trial.key)
        with process.changed:
            attempts.take()
            attempts.permit_waits.clear()
        return attempt

    def _flush(self, process: SchedulerProcess, key: str) -> None:
        """Wait until it has seen all changes and answered them, with none of its own reaching the simulation."""
        waiting = {key, *self._waiting}
        self._await_unlogged()
        self._pass(process, BOUND)
        for _ in range(2):  # The first marker may overtake what follows from a failure, such as a preemption.
            self._pass(process, QUEUED)
            process.wait_or_fail(lambda: not self._attempts.busy_with(waiting), "finished an attempt")
        self._pass(process, QUEUED)

    def _collect_attempts(self) -> None:
        if self._process is None:
            return
        with self._process.changed:
            attempts = self._attempts.take()
            permit_waits, self._attempts.permit_waits = self._attempts.permit_waits, []
            not_understood = list(self._attempts.not_understood)
        for line in not_understood:
            self._warnings.add_provisional(_NOT_UNDERSTOOD, "case", line)
        for attempt in (each for each in attempts if each.key in self._numbers):
            self._node_names = self._node_names or tuple(self._cluster.all("Node"))
            self._journal.add(self._numbers[attempt.key], attempt, self._node_names)
            if attempt.message and attempt.key in self._waiting:
                self._order.note_failure(attempt.key, self._backoff, preempts=bool(attempt.nominated))
                self._refusals[attempt.key] = attempt
            if attempt.node and attempt.key in self._waiting:
                self._bindings_unheard.add(attempt.key)
            elif attempt.node:
                self._bindings_unlogged.discard(attempt.key)
        for key in permit_waits if self._in_step else ():
            text = "pods waited at Permit, whose timeouts run in real time while the clock jumps; --speed 1 keeps them"
            self._warnings.count(text, "wait", key)

    def _start(self) -> SchedulerProcess:
        """A scheduler that starts has the whole state before its first attempt, but in the order of the names.

        That is what a plugin's own order of the queue needs. By priority alone, ties can keep the sources' order.
        """
        if "Coscheduling" in self._own_plugins:  # It does not start without them, even if no pod is in a gang.
            self._cluster.mirror.define_pod_groups()
        if self._own_plugins:
            self._send_new_pods()
        self._markers.touch(BOUND)
        self._markers.touch(QUEUED)
        attempts = self._attempts
        self._process = process = self._launch(attempts)
        process.wait_or_fail(
            lambda: attempts.ended or attempts.marks[QUEUED, "tried"] or attempts.marks[QUEUED, "gated"],
            "begun to schedule",
        )
        with process.changed:
            attempts.node_events = self._node_writes_seen = self._cluster.mirror.writer.node_writes
        self._other_write_seen = self._cluster.mirror.last_other_write
        return process

    def _send_new_pods(self, keys: list[str] | None = None) -> None:
        self._cluster.send_new_pods(keys)
        self._unseen.add(QUEUED)

    @property
    def _is_held(self) -> bool:
        return self._hold is not None and self._hold.is_on

    @property
    def _call(self) -> Call | None:
        """One that waits for us in the middle of an attempt."""
        return self._hold.call if self._hold and not self._hold.is_on else None

    def _before_write(self, kind: str, old: Obj | None, new: Obj | None) -> None:
        """No pod is to be tried before the scheduler has seen the whole of an instant."""
        if (call := self._call) and call.preempts:
            return  # It stands still already, and is held next.
        oldest = next(iter(self._waiting), None)
        if oldest and oldest not in self._cluster.new_pods and not self._is_held and _may_wake_pods(kind, old, new):
            self._begin_hold()

    def _begin_hold(self) -> None:
        if self._hold and self._process:
            self._hold.attend(self._process, self._attempts)
            self._hold.begin()

    def _let_go(self) -> None:
        if self._hold:
            if self._hold.is_on:
                self._hold.remove_marker()
            self._hold.leave()

    def _work(self, process: SchedulerProcess) -> None:
        """Have it try pods until none is left or one has preempted, when the built-in scheduler makes way too."""
        cluster, hold, has_preempted = self._cluster, self._hold, False
        if hold:
            hold.attend(process, self._attempts)
        while True:
            self._await_rest(process)
            if hold and (call := self._call):
                has_preempted = call.preempts
                if call.preempts and self._await_bindings(process, set(self._waiting) - {call.key}):
                    return
                if call.preempts or self._may_help_others(call.key):
                    hold.begin()
                if hold.call is call:
                    hold.answer()
            elif self._catch_up(process):
                pass
            elif has_preempted and cluster.listen():
                return
            elif hold and hold.is_on:
                if self._await_bindings(process, self._waiting):
                    return
                self._end_hold(process, hold)
            elif len(cluster.new_pods) > 1:
                self._begin_hold()
                self._send_new_pods()
            elif cluster.new_pods:
                self._send_new_pods()
            elif self._order.hidden:
                self._begin_hold()
                self._order.show_next(self._backoff)
                self._unseen.add(QUEUED)
            else:
                return

    def _await_bindings(self, process: SchedulerProcess, keys: Container[str]) -> bool:
        """True if one of these pods awaits its volumes. It is to be bound before it is evicted or wakes others."""
        attempts = self._attempts
        process.wait(lambda: not attempts.busy_with(keys, queued=False, volumes=False), LATE_LINE_SECONDS)
        with process.changed:
            return attempts.busy_with(keys, queued=False) is not None

    def _may_help_others(self, key: str) -> bool:
        """Whether the pod's binding may wake others, which would race with those in the queue."""
        is_nominated = nomination_of(self._cluster.get("Pod", key) or EMPTY)
        return len(self._waiting) > 1 and bool(is_nominated or self._helped_by_bindings)

    def _end_hold(self, process: SchedulerProcess, hold: Hold) -> None:
        """New pods that come last anyway are kept back, so that they need not wait for the others' backoff to end."""
        order, attempts, queued = self._order, self._attempts, self._attempts.queued
        in_virtual_time = self.follows_virtual_time
        if new := self._cluster.new_pods:
            lowest = min((order.priority(key) for key in self._waiting if key not in new), default=-math.inf)
            self._send_new_pods(
                [key for key in new if order.priority(key) > lowest or (in_virtual_time and key in order.late)]
            )
        hold.remove_marker()
        with process.changed:
            early = order.too_early(attempts, self._waiting, self._backoff) if in_virtual_time else []
        order.hide(early)
        process.wait(lambda: queued.keys().isdisjoint(early), LATE_LINE_SECONDS)

        def is_past_real_backoff() -> bool:
            keys = order.queued(attempts, self._waiting) if any(queued.values()) else []
            return all(queued[first] <= queued[second] for first, second in pairwise(keys))

        process.wait(is_past_real_backoff, LATE_LINE_SECONDS)
        hold.end()
        self._unseen.add(QUEUED)

    def _await_rest(self, process: SchedulerProcess) -> None:
        """Wait until it can do no more without us."""
        attempts, since, ended = self._attempts, time.monotonic(), self._attempts.ended

        def busy_with() -> str | None:
            return attempts.busy_with(self._waiting, queued=not self._is_held, volumes=False)

        while not process.wait(lambda: self._call or not busy_with(), 0.05):
            self._cluster.listen()
            if ended != attempts.ended:
                since, ended = time.monotonic(), attempts.ended
            with process.changed:
                pod = busy_with()
            process.check_patience(since, f"finished an attempt, though pod {pod} waits for one")

    def _await_volumes(self, process: SchedulerProcess) -> bool:
        """True if it has changed something, or has work left."""
        is_busy = not process.wait(lambda: not self._attempts.busy_with(self._waiting), 0.01)
        return self._cluster.listen() or is_busy or self._attempts.ended != self._ended_seen

    def _catch_up(self, process: SchedulerProcess) -> bool:
        """Take one step towards its having seen our changes, and our having seen its own. False if that is so."""
        mirror, failures, ended = self._cluster.mirror, self._attempts.failures, self._attempts.ended
        self._collect_attempts()
        if ended != self._ended_seen or (self._is_held and failures != self._failures_seen):
            self._ended_seen = ended
            self._unseen.update((BOUND, QUEUED) if len(self._waiting) > 1 else (BOUND,))
        if mirror.writer.node_writes != self._node_writes_seen:
            self._pass_nodes(process)
        elif mirror.last_other_write != self._other_write_seen:
            self._await_unlogged()
            self._unseen.add(BOUND)  # On a busy machine the time may not be enough, but a later change is as slow.
        elif BOUND in self._unseen:
            self._pass(process, BOUND)
            if self._is_held:
                self._failures_seen = failures
        elif not self._is_held and (QUEUED in self._unseen or failures != self._failures_seen):
            self._pass(process, QUEUED)
            if failures != self._failures_seen:
                # A failure is logged before it is written, so the marker may have overtaken it and must go again.
                self._failures_seen = failures
                self._unseen.update((BOUND, QUEUED))
        else:
            return False
        return True

    def _await_unlogged(self) -> None:
        self._other_write_seen = self._cluster.mirror.last_other_write
        time.sleep(max(0, self._other_write_seen + UNLOGGED_SECONDS - time.monotonic()))

    def _pass(self, process: SchedulerProcess, marker: str) -> None:
        attempts, marks = self._attempts, self._attempts.marks
        # A plugin may keep the marker out of the queue, and then we learn only that its change was seen.
        mark = marker, "updated" if marker == BOUND or marks[QUEUED, "gated"] else "tried"
        if marker not in self._on_its_way:
            self._on_its_way[marker] = marks[mark]
            self._unseen.discard(marker)
            self._markers.touch(marker)
        before, since, ended = self._on_its_way[marker], time.monotonic(), attempts.ended
        while not process.wait(lambda: marks[mark] > before or (marker == QUEUED and self._call), 0.05):
            if ended != attempts.ended:  # The marker is queued behind other pods.
                since, ended = time.monotonic(), attempts.ended
            process.check_patience(since, "taken note of the latest changes")
        if marks[mark] == before:
            self._unseen.add(marker)
            return
        del self._on_its_way[marker]
        while not self._cluster.has_heard(self._markers.count, 0.05):
            process.check_patience(since, "been heard of through the API server")

    def _pass_nodes(self, process: SchedulerProcess) -> None:
        """A change is logged before it is acted on, so a second one must follow it."""
        mirror, attempts = self._cluster.mirror, self._attempts
        ours = (name for name in self._cluster.all("Node") if ("Node", name) not in mirror.untouchable)
        if name := next(ours, None):
            touched = {"metadata": {"annotations": {_TOUCHED: str(mirror.writer.node_writes)}}}
            mirror.writer.patch(BUILT_IN["Node"], name, touched)
        writes = self._node_writes_seen = mirror.writer.node_writes
        is_silent = self._has_missed_node_line and not attempts.logs_node_updates  # As 1.29 is.
        seconds = UNLOGGED_SECONDS if is_silent else LATE_LINE_SECONDS
        if not process.wait(lambda: attempts.node_events >= writes, seconds):
            self._has_missed_node_line = True
        with process.changed:
            attempts.node_events = writes

    def _close_instant(self, process: SchedulerProcess) -> None:
        self._let_go()
        self._collect_attempts()
        while self._bindings_unlogged and process.wait(lambda: self._attempts.finished, LATE_LINE_SECONDS):
            self._collect_attempts()
        self._bindings_unlogged.clear()
        with process.changed:
            self._attempts.begin_instant()
            stuck = self._attempts.stuck_in_errors()
        for key in stuck:
            self._warnings.add_provisional(_STUCK, "pod", key)

    def _check_owner(self, pod: Obj) -> None:
        owner = controller_of(pod) or EMPTY
        name = f"{pod['metadata']['namespace']}/{owner.get('name')}"
        if owner.get("kind") in OWNER_VERSIONS and self._cluster.get(owner["kind"], name) is None:
            text = "the sources lack some pods' ReplicaSets or StatefulSets, so the scheduler cannot spread by them"
            self._warnings.count(text, "pod", key_of(pod))

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if old is None or new is None:
            self._node_names = None

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if key in self._bindings_unheard:
            if new is None or node_of(new):
                self._bindings_unheard.remove(key)
        elif key in self._waiting and new and node_of(new):
            self._bindings_unlogged.add(key)
        super()._on_pod(key, old, new)
        if new and key in self._waiting and _is_helped_by_bindings(new):
            self._helped_by_bindings.add(key)
        else:
            self._helped_by_bindings.discard(key)
        if old is None:
            self._numbers[key] = self._arrivals.number(key)
            if new and key in self._waiting:
                self._check_owner(new)
        if node_of(new or old or EMPTY):
            self._unseen.add(BOUND)
        if _concerns_the_queue(old, new) and (old is not None or self._cluster.is_on_server("Pod", key)):
            self._unseen.add(QUEUED)


def _is_helped_by_bindings(pod: Obj) -> bool:
    spec = pod["spec"]
    affinity = (spec.get("affinity") or EMPTY).get("podAffinity") or EMPTY
    spreads = spec.get("topologySpreadConstraints") or ()
    is_spread = any(each.get("whenUnsatisfiable") == "DoNotSchedule" for each in spreads)
    return is_spread or bool(affinity.get("requiredDuringSchedulingIgnoredDuringExecution"))


def _may_wake_pods(kind: str, old: Obj | None, new: Obj | None) -> bool:
    if kind == "Pod" and old and new:
        return is_finished(new) or old["spec"] != new["spec"] or old["metadata"] != new["metadata"]
    return kind not in (*WORKLOADS, QUOTA, "PodDisruptionBudget")


def _concerns_the_queue(old: Obj | None, new: Obj | None) -> bool:
    if old is None or new is None:
        return not node_of(old or new or EMPTY)
    if node_of(old):
        return False
    if nomination_of(old):
        return True
    return not node_of(new) and (old["spec"] != new["spec"] or old["metadata"] != new["metadata"])
