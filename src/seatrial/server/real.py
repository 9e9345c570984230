"""What the server does differently on a real control plane."""

from collections.abc import Iterator, Sequence
from typing import Any

from seatrial.analysis.decisions import Entry, describe, trace
from seatrial.analysis.explain.logged_history import answer_to_new
from seatrial.base.errors import InputError
from seatrial.client.client import ApiError
from seatrial.client.discovery import BUILT_IN
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import Obj, key_of
from seatrial.kube.pods import node_of
from seatrial.kube.workloads import pod_template_of
from seatrial.real.scheduler import journal
from seatrial.real.scheduler.lockstep import LockStep
from seatrial.real.store.outgoing import outgoing, with_bare_containers
from seatrial.run.real_cluster import RealCluster
from seatrial.scheduler.cache.pod_info import NOWHERE
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.scheduler.framework.runtime import ScheduleResult
from seatrial.server.annotations import TRIMMED, fitted
from seatrial.server.attempts import MAX_ATTEMPTS_PER_POD, AttemptResult, packed
from seatrial.server.cluster_changes import ClusterChanges

_UNNAMED = "(not logged)"


class RealResults:
    """Turns what the scheduler logged into result annotations, and writes those to the real pods."""

    def __init__(self, cluster: RealCluster, tap: ClusterChanges) -> None:
        self._cluster = cluster
        self._tap = tap
        self._awaited: dict[str, int] = {}
        """By key, the pods that the scheduler may yet try, and how many of their attempts have been seen."""
        cluster.store.watch("Pod", self._on_pod)

    def collect(self) -> None:
        cluster, attempts = self._cluster, self._tap.attempts
        for key, seen in list(self._awaited.items()):
            pod, entries = cluster.store.all("Pod")[key], cluster.journal.entries(cluster.arrivals.number(key))
            self._awaited[key] = len(entries)
            if node_of(pod):
                del self._awaited[key]
            if len(entries) == seen:
                continue
            if attempts.affords(key, len(entries[-1].nodes)):
                for attempt in _attempts(cluster, key, entries[seen:]):
                    attempts.keep(key, attempt)
            self._tap.note("Pod", key, pod, pod)
            # To the server alone, since a source's next update of the pod would take them out of the cache.
            written: dict[str, Any] = {TRIMMED: None, **fitted(pod, attempts.by_pod[key])}
            cluster.store.mirror.writer.patch(BUILT_IN["Pod"], key, {"metadata": {"annotations": written}})

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None:
            self._awaited.pop(key, None)
        elif old is None and not node_of(new):
            self._awaited[key] = 0


def logged_attempts(cluster: RealCluster, key: str) -> tuple[AttemptResult, ...]:
    return tuple(_attempts(cluster, key, cluster.journal.entries(cluster.arrivals.number(key))))


def rehearse(cluster: RealCluster, obj: Obj) -> None:
    """Have the API server check an object, since its refusal later on would end the run."""
    kind = kind_of(obj)
    if (resource := BUILT_IN.get(kind)) is None:
        return
    if kind != "CronJob" and (template := pod_template_of(obj)):
        meta = obj["metadata"]
        if kind != "StatefulSet":  # Its containers may mount claims that only its controller adds.
            rehearse(
                cluster,
                {
                    **BUILT_IN["Pod"].type_fields,
                    **template,
                    "metadata": {**template.get("metadata", {}), **_name(meta)},
                },
            )
    sent = with_bare_containers(outgoing(kind, obj, str))
    # Its own namespace may be among the objects that are yet to be created.
    sent["metadata"] = {**sent["metadata"], **({"namespace": "default"} if resource.namespaced else {})}
    try:
        cluster.backend.client.request("POST", resource.path("default"), params={"dryRun": "All"}, body=sent)
    except ApiError as error:
        if error.status in (400, 413, 422):
            raise InputError(f"the API server refuses {kind} {key_of(obj)}: {error.message}") from None


def restart_scheduler(cluster: RealCluster, config: SchedulerConfig) -> None:
    if isinstance(cluster.external, LockStep):
        cluster.backend.restart_scheduler(cluster.external, config)


def _name(meta: Obj) -> Obj:
    return {"name": meta["name"], "namespace": meta["namespace"]}


def _attempts(cluster: RealCluster, key: str, entries: Sequence[journal.JournalEntry]) -> Iterator[AttemptResult]:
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
