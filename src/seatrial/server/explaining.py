"""Why a pod is where it is at the present moment. Where it can, this runs a copy of the simulation again."""

import threading
from collections import deque

from seatrial.analysis.decisions import Entry, describe
from seatrial.analysis.explain.one_cluster import ClusterExplainer, pod_key
from seatrial.analysis.explain.pod_history import PodHistoryListener
from seatrial.base.errors import InputError
from seatrial.kube.objects import EMPTY, condition_of
from seatrial.kube.pods import node_of
from seatrial.kube.times import SECOND, format_time_exact, parse_time
from seatrial.results.ledger import NEVER, PodColumns
from seatrial.run.cluster import SimulatedCluster
from seatrial.scheduler.cache.pod_info import NOWHERE
from seatrial.scheduler.framework.runtime import ScheduleResult
from seatrial.server.applying.deleting import existing
from seatrial.server.applying.pastes import Pasted
from seatrial.server.applying.planning import subjects_in
from seatrial.server.cluster_changes import AttemptResult
from seatrial.server.http_error import HttpError
from seatrial.server.run import EditedRun
from seatrial.server.session import Session

_NOT_KEPT = "The attempts at this pod were not kept, and a run with a live cluster or an extender cannot be repeated."
_NOT_TRIED = "The scheduler never tried this pod: it was bound when first seen, or is another scheduler's."
_MOST_REMEMBERED = 16
_copies = threading.Semaphore(2)
"""Each copy of the simulation takes as much memory as the simulation."""


class Explainer:
    """Remembers its last answers, since a page asks about the same pod again at each change."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._answers: deque[tuple[object, list[Entry]]] = deque(maxlen=_MOST_REMEMBERED)

    def explain(self, pod: str, cluster: str | None) -> list[Entry]:
        key = pod_key(pod, self._session.namespace)
        with self._session.reading() as run:
            name = cluster_of(run, key, cluster)
            member = run.clusters[name]
            rows = _rows_of(member, key)
            if member.external:
                return ClusterExplainer(run.engine, member).explain_pod(key, None)
            if not run.is_repeatable:
                return _naming(name, [_from_kept(run, name, key, rows[-1])])
            make_copy = self._session.history.copy_from_before(name, rows[0])
            until = _last_relevant_time(run, member, key, rows[-1])
            question = name, key, until, [each.number for each in run.journal if each.time <= until]
        with _copies:
            entries = next((entries for asked, entries in list(self._answers) if asked == question), None)
            if entries is None:
                entries = _naming(name, _from_copy(make_copy(), name, key, until))
                self._answers.append((question, entries))
        return entries


def explain_new(session: Session, paste: list[Pasted], cluster: str | None) -> list[Entry]:
    with session.reading() as run:
        member = run.cluster(cluster)
        subjects, notes = subjects_in(paste, member.store, run.clock)
        entries = ClusterExplainer(run.engine, member).explain_new_pods(subjects, None)
        return _naming(member.name, [{**each, "notes": [*each["notes"], *notes]} for each in entries])


def _from_copy(copy: EditedRun, cluster: str, key: str, until: int) -> list[Entry]:
    """The copy is from before the pod came."""
    listener = PodHistoryListener(copy.clusters[cluster], key)
    copy.advance(until, listener.after_instant)
    return ClusterExplainer(copy.engine, copy.clusters[cluster]).entries_from(listener, format_time_exact(until))


def _naming(cluster: str, entries: list[Entry]) -> list[Entry]:
    return [{"cluster": cluster, **entry} for entry in entries] if cluster else entries


def attempts_at(session: Session, key: str, cluster: str | None) -> tuple[AttemptResult, ...]:
    """Those that were not kept are made again."""
    with session.reading() as run:
        name = cluster_of(run, key, cluster)
        changes = run.changes[name]
        existing(changes.cluster, "Pod", key)
        kept, row = changes.attempts.by_pod.get(key), changes.cluster.arrivals.number(key)
        if kept != ():
            return kept or ()
        if external := changes.cluster.external:
            from seatrial.server.real import logged_attempts

            return logged_attempts(changes.cluster, external, key)
        if not run.is_repeatable:
            raise HttpError(404, _NOT_KEPT)
        make_copy = session.history.copy_from_before(name, row)
        until = _last_relevant_time(run, changes.cluster, key, row)
    with _copies:
        copy = make_copy()
        for each in copy.changes.values():
            each.attempts.trace_only(key)
        copy.advance(until)
    return copy.changes[name].attempts.by_pod.get(key, ())


def cluster_of(run: EditedRun, key: str, cluster: str | None) -> str:
    if cluster:
        run.changes_of(cluster)
        return cluster
    if not run.engine.hub:
        return ""
    holders = (name for name, each in run.clusters.items() if each.store.get("Pod", key))
    earlier = (name for name, each in run.clusters.items() if rows_named(each.observer.ledger.pods, key))
    return next(holders, None) or next(earlier, next(iter(run.clusters)))


def rows_named(pods: PodColumns, key: str) -> list[int]:
    namespace, _, name = key.partition("/")
    return [row for row, other in enumerate(pods.name) if other == name and pods.namespace[row] == namespace]


def _rows_of(cluster: SimulatedCluster, key: str) -> list[int]:
    if rows := rows_named(cluster.observer.ledger.pods, key):
        return rows
    if cluster.store.get("Pod", key):  # The ledger has it by its name in the source.
        return [cluster.arrivals.number(key)]
    raise HttpError(404, f"there has been no pod {key[:320]} up to this moment; give it as NAMESPACE/NAME")


def _last_relevant_time(run: EditedRun, cluster: SimulatedCluster, key: str, row: int) -> int:
    """A moment after which the run has nothing to add about the pod, so that the copy need go no further."""
    columns, pod = cluster.observer.ledger.pods, cluster.store.get("Pod", key)
    if len(run.clusters) > 1 or len(rows_named(columns, key)) > 1:
        return run.now
    times = (columns.created, columns.scheduled, columns.recorded_scheduled, columns.finished)
    last = run.start + max(column[row] for column in times) + SECOND
    if columns.finished[row] != NEVER:
        return min(run.now, last)
    if pod is None or not node_of(pod) or columns.message[row] or not cluster.is_simulated:
        return run.now
    try:
        bound = parse_time((condition_of(pod, "PodScheduled") or EMPTY).get("lastTransitionTime", ""))
    except InputError:
        return run.now
    return min(run.now, max(bound + SECOND, last))


def _from_kept(run: EditedRun, cluster: str, key: str, row: int) -> Entry:
    changes = run.changes[cluster]
    scheduler, columns = changes.cluster.scheduler, changes.cluster.observer.ledger.pods
    kept, explainer = changes.attempts.by_pod.get(key), ClusterExplainer(run.engine, changes.cluster)
    told = [(each.time, each.unpacked()) for each in kept or ()]
    notes = []
    if (waiting := scheduler.pods.get(key)) and waiting.row == NOWHERE:
        time, answer = run.now, describe(scheduler.ask(waiting), scheduler.cache.nodes) | {"node": None}
    elif told:
        time, answer = told[-1][0], told[-1][1]["answer"]
    else:
        time = run.start + max(columns.created[row], columns.scheduled[row])
        answer = describe(ScheduleResult(), scheduler.cache.nodes) | {"node": columns.node[row] or None}
        notes.append(_NOT_TRIED if columns.scheduled[row] == NEVER else _NOT_KEPT)
    attempts = [
        {**explainer.dated(when), "trigger": each["trigger"], "recorded_message": None}
        | {name: each["answer"][name] for name in ("message", "nominated", "victims", "node")}
        for when, each in told
    ]
    if preemptions := [attempt for attempt in attempts if attempt["nominated"]]:
        victims = sorted({victim for attempt in preemptions for victim in attempt["victims"]})
        answer |= {"nominated": preemptions[-1]["nominated"], "victims": victims}
    extras = {"recorded_node": columns.recorded_node[row] or None, "notes": notes, "attempts": attempts}
    return explainer.entry_of(key, time, answer) | extras | explainer.life_of(columns, row)
