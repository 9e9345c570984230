"""The result annotations of pods that a scheduler process has tried."""

from collections.abc import Iterator, Sequence
from typing import Any

from seatrial.analysis.decisions import Entry, describe, trace
from seatrial.analysis.explain.logged_history import answer_to_new
from seatrial.client.discovery import BUILT_IN
from seatrial.kube.objects import Obj
from seatrial.kube.pods import node_of
from seatrial.real.backend import ExternalScheduling
from seatrial.real.scheduler import journal
from seatrial.run.cluster import SimulatedCluster
from seatrial.scheduler.cache.pod_info import NOWHERE
from seatrial.scheduler.framework.runtime import ScheduleResult
from seatrial.server.annotations import TRIMMED, fitted
from seatrial.server.cluster_changes import MAX_ATTEMPTS_PER_POD, AttemptResult, ClusterChanges, packed

_UNNAMED = "(not logged)"


class RealResults:
    """Turns what the scheduler logged into result annotations, and writes those to the real pods."""

    def __init__(self, external: ExternalScheduling, changes: ClusterChanges) -> None:
        self._external = external
        self._changes = changes
        self._awaited: dict[str, int] = {}
        """By key, the pods that the scheduler may yet try, and how many of their attempts have been seen."""
        external.store.watch("Pod", self._on_pod)

    def collect(self) -> None:
        cluster, external, attempts = self._changes.cluster, self._external, self._changes.attempts
        for key, seen in list(self._awaited.items()):
            pod, entries = cluster.store.all("Pod")[key], external.journal.entries(cluster.arrivals.number(key))
            self._awaited[key] = len(entries)
            if node_of(pod):
                del self._awaited[key]
            if len(entries) == seen:
                continue
            if attempts.affords(key, len(entries[-1].nodes)):
                for attempt in _attempts(cluster, key, entries[seen:]):
                    attempts.keep(key, attempt)
            self._changes.note("Pod", key, pod, pod)
            # To the server alone, since a source's next update of the pod would take them out of the cache.
            written: dict[str, Any] = {TRIMMED: None, **fitted(pod, attempts.by_pod[key])}
            external.store.mirror.writer.patch(BUILT_IN["Pod"], key, {"metadata": {"annotations": written}})

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None:
            self._awaited.pop(key, None)
        elif old is None and not node_of(new):
            self._awaited[key] = 0


def logged_attempts(cluster: SimulatedCluster, external: ExternalScheduling, key: str) -> tuple[AttemptResult, ...]:
    return tuple(_attempts(cluster, key, external.journal.entries(cluster.arrivals.number(key))))


def _attempts(cluster: SimulatedCluster, key: str, entries: Sequence[journal.JournalEntry]) -> Iterator[AttemptResult]:
    scheduler = cluster.scheduler
    nodes, waiting = scheduler.cache.nodes, scheduler.pods.get(key)
    for entry in entries[-MAX_ATTEMPTS_PER_POD:]:
        # The built-in scheduler's reasons stand in where the log's totals bear them out.
        asks = entry is entries[-1] and waiting is not None and waiting.row == NOWHERE
        built_in = describe(scheduler.ask(waiting) if asks and waiting else ScheduleResult(), nodes)
        answer = answer_to_new(entry.attempt, entry.nodes, built_in)[0]
        yield packed(entry.time, trace(ScheduleResult(), nodes) | _steps(answer), answer, entry.attempt.trigger)


def _steps(answer: Entry) -> Entry:
    """The log has the final scores, and of the filters only who passed them all."""
    refused = {
        node: {refusal["plugin"] or _UNNAMED: ", ".join(refusal["reasons"])}
        for node, refusal in answer["filters"].items()
    }
    nominated = {answer["nominated"]: {"DefaultPreemption": "preemption victim"}} if answer["nominated"] else {}
    passed = {node: {_UNNAMED: "passed"} for node in answer["feasible"]}
    return {"filters": passed | refused, "postfilter": nominated, "final_scores": answer["scores"]}
