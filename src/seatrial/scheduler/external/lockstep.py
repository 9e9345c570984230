"""A scheduler process of ours, kept in step with virtual time by what its log says."""

import math
import time
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter

from seatrial.cluster.api.discovery import BUILT_IN
from seatrial.cluster.api_cluster.cluster import ApiCluster
from seatrial.cluster.api_cluster.trial import Trial
from seatrial.cluster.arrivals import Arrivals
from seatrial.kube.objects import EMPTY, Obj, controller_of, key_of
from seatrial.kube.pods import node_of, nomination_of
from seatrial.notices import Notices
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.scheduler.config.versions import enabled_plugins
from seatrial.scheduler.external.actor import ExternalScheduler
from seatrial.scheduler.external.attempts import Attempt, Attempts
from seatrial.scheduler.external.journal import Journal
from seatrial.scheduler.external.markers import BOUND, QUEUED, Markers
from seatrial.scheduler.external.process import SchedulerProcess
from seatrial.scheduler.plugins.default_selectors import OWNER_VERSIONS
from seatrial.scheduler.plugins.registry import IN_TREE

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
        cluster: ApiCluster,
        arrivals: Arrivals,
        config: SchedulerConfig,
        notices: Notices,
        *,
        journal: Journal,
        markers: Markers,
        launch: Callable[[Attempts], SchedulerProcess],
    ) -> None:
        super().__init__(cluster, [profile.name for profile in config.profiles])
        self._arrivals = arrivals
        self._notices = notices
        self._journal = journal
        self._markers = markers
        self._launch = launch
        self._own_plugins = set(enabled_plugins(config.document)).difference(IN_TREE)
        self._attempts = Attempts((BOUND, QUEUED))
        self._process: SchedulerProcess | None = None
        self._node_names: tuple[str, ...] | None = None
        self._unseen: set[str] = set()
        """The markers that have changes behind them which the scheduler may not have seen."""
        self._failures_seen = 0
        self._node_writes_seen = 0
        self._other_write_seen = 0.0
        self._numbers: dict[str, int] = {}
        """Arrival numbers, kept since the log may speak of a pod that has gone."""
        self._bindings_unlogged: set[str] = set()
        self._bindings_unheard: set[str] = set()
        cluster.watch("Node", self._on_node)

    def settle(self) -> bool:
        cluster = self._cluster
        process = self._process or self._start()
        process.check()
        if not self.in_step:
            self._send_new_pods()
            self._collect_attempts()
            return cluster.absorb()
        while not cluster.absorb():
            if self._waiting and (self._await_rest(process) or self._catch_up(process)):
                continue
            if not cluster.has_new_pods:
                self._close_instant(process)
                return False
            self._send_new_pods()
        return True

    def check(self) -> None:
        if self._process:
            self._process.check()

    def restart(self, config: SchedulerConfig, launch: Callable[[Attempts], SchedulerProcess]) -> None:
        """The next `settle` starts a new process in place of the present one, which must be at rest."""
        self._collect_attempts()
        self._profiles = profiles = [profile.name for profile in config.profiles]
        self._own_plugins = set(enabled_plugins(config.document)).difference(IN_TREE)
        self._launch, self._process, self._attempts, self._failures_seen = launch, None, Attempts((BOUND, QUEUED)), 0
        self._markers.address_to(profiles[0])
        self._unseen.add(QUEUED)
        for key, pod in self._cluster.all("Pod").items():
            super()._on_pod(key, pod, pod)

    def ask(self, pod: Obj) -> Attempt | None:
        """Its first attempt at this pod, if it makes one. All that follows from it on the server is then undone."""
        process, attempts, trial = self._process or self._start(), self._attempts, Trial(self._cluster, pod)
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
            self._notices.suspect(_NOT_UNDERSTOOD, "case", line)
        for attempt in (each for each in attempts if each.key in self._numbers):
            self._node_names = self._node_names or tuple(self._cluster.all("Node"))
            self._journal.add(self._numbers[attempt.key], attempt, self._node_names)
            if attempt.node and attempt.key in self._waiting:
                self._bindings_unheard.add(attempt.key)
            elif attempt.node:
                self._bindings_unlogged.discard(attempt.key)
        for key in permit_waits if self.in_step else ():
            text = "pods waited at Permit, whose timeouts run in real time while the clock jumps; --speed 1 keeps them"
            self._notices.count(text, "wait", key)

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

    def _send_new_pods(self) -> None:
        self._cluster.send_new_pods()
        self._unseen.add(QUEUED)

    def _await_rest(self, process: SchedulerProcess) -> bool:
        """Wait until it has no pod left to try. True if it changes something before that."""
        attempts, since, ended = self._attempts, time.monotonic(), self._attempts.ended
        while not process.wait(lambda: not attempts.busy_with(self._waiting), 0.01):
            if self._cluster.listen():
                return True
            if ended != attempts.ended:
                since, ended = time.monotonic(), attempts.ended
            with process.changed:
                pod = attempts.busy_with(self._waiting)
            process.check_patience(since, f"finished an attempt, though pod {pod} waits for one")
        return False

    def _catch_up(self, process: SchedulerProcess) -> bool:
        """Take one step towards its having seen our changes, and our having seen its own. False if that is so."""
        mirror, failures = self._cluster.mirror, self._attempts.failures
        self._collect_attempts()
        if self._bindings_unheard:
            if not self._cluster.listen(0.05):
                self._pass(process, QUEUED)
                if not self._cluster.listen():
                    self._bindings_unheard.clear()
        elif mirror.writer.node_writes != self._node_writes_seen:
            self._pass_nodes(process)
        elif mirror.last_other_write != self._other_write_seen:
            self._await_unlogged()
        elif BOUND in self._unseen:
            self._pass(process, BOUND)
        elif QUEUED in self._unseen or failures != self._failures_seen:
            self._pass(process, QUEUED)
            if failures != self._failures_seen:
                # A failure is logged before it is written, so the marker may have overtaken it and must go again.
                self._failures_seen = failures
                self._unseen.add(QUEUED)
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
        before, since, ended = marks[mark], time.monotonic(), attempts.ended
        self._unseen.discard(marker)
        self._markers.touch(marker)
        while not process.wait(lambda: marks[mark] > before, 0.05):
            if ended != attempts.ended:  # The marker is queued behind other pods.
                since, ended = time.monotonic(), attempts.ended
            process.check_patience(since, "taken note of the latest changes")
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
        process.wait(lambda: attempts.node_events >= writes, LATE_LINE_SECONDS)
        with process.changed:
            attempts.node_events = writes

    def _close_instant(self, process: SchedulerProcess) -> None:
        self._collect_attempts()
        while self._bindings_unlogged and process.wait(lambda: self._attempts.finished, LATE_LINE_SECONDS):
            self._collect_attempts()
        self._bindings_unlogged.clear()
        with process.changed:
            self._attempts.begin_instant()
            parked = list(self._attempts.parked.items()) if len(self._waiting) > 1 else []
            stuck = self._attempts.stuck_in_errors()
        for key in stuck:
            self._notices.suspect(_STUCK, "pod", key)
        time.sleep(max(0, self._end_of_disorder(parked) - time.time()))

    def _end_of_disorder(self, parked: list[tuple[str, int]]) -> int:
        """The real time until which backoff would put a pod behind one of lower priority that failed before it.

        Pods whose backoff ends in the same second are tried by priority, and a nominated pod's room is kept for it.
        """
        end, lowest, pods = 0, math.inf, self._cluster.all("Pod")
        for second, group in groupby(parked, itemgetter(1)):
            waiting = [pods[key] for key, _ in group if key in self._waiting]
            if any(_priority(pod) > lowest and not nomination_of(pod) for pod in waiting):
                end = second + 1
            lowest = min([lowest, *map(_priority, waiting)])
        return end

    def _check_owner(self, pod: Obj) -> None:
        owner = controller_of(pod) or EMPTY
        name = f"{pod['metadata']['namespace']}/{owner.get('name')}"
        if owner.get("kind") in OWNER_VERSIONS and self._cluster.get(owner["kind"], name) is None:
            text = "the sources lack some pods' ReplicaSets or StatefulSets, so the scheduler cannot spread by them"
            self._notices.count(text, "pod", key_of(pod))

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
        if old is None:
            self._numbers[key] = self._arrivals.number(key)
            if new and key in self._waiting:
                self._check_owner(new)
        if node_of(new or old or EMPTY):
            self._unseen.add(BOUND)
        if _concerns_the_queue(old, new) and (old is not None or self._cluster.is_on_server("Pod", key)):
            self._unseen.add(QUEUED)


def _priority(pod: Obj) -> int:
    return int(pod["spec"].get("priority", 0))


def _concerns_the_queue(old: Obj | None, new: Obj | None) -> bool:
    if old is None or new is None:
        return not node_of(old or new or EMPTY)
    if node_of(old):
        return False
    if nomination_of(old):
        return True
    return not node_of(new) and (old["spec"] != new["spec"] or old["metadata"] != new["metadata"])
