"""The answers of `explain` for one cluster. The plugins are those of the replay itself."""

import difflib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from seatrial.analysis.decisions import Entry, describe
from seatrial.analysis.explain.pod_history import (
    PodHistory,
    PodHistoryListener,
    recorded_message_near,
    with_age,
    with_past,
)
from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.kube.admission import admit
from seatrial.kube.defaults.omissions import completed_pod
from seatrial.kube.kinds import WORKLOADS, kind_of
from seatrial.kube.objects import Obj, edited, key_of
from seatrial.kube.pods import nomination_of, pod_made_by
from seatrial.kube.times import SECOND, Moment, format_duration, format_time, resolve_moment
from seatrial.kube.workloads import pod_template_of
from seatrial.replay.caveats import note_new_object
from seatrial.results.ledger import NEVER, PodColumns
from seatrial.run.cluster import SimulatedCluster
from seatrial.run.engine import Engine
from seatrial.run.plan import as_sources
from seatrial.scheduler.cache.pod_info import NOWHERE
from seatrial.scheduler.framework.runtime import ScheduleResult
from seatrial.scheduler.snapshot import ClusterSnapshot
from seatrial.sources.event import Event
from seatrial.sources.timeline import Source, Timeline

if TYPE_CHECKING:
    from seatrial.real.scheduler.journal import AttemptJournal


class ClusterExplainer:
    def __init__(self, engine: Engine, cluster: SimulatedCluster) -> None:
        """Where the run has to go on for an answer, all of its clusters do."""
        self._engine = engine
        self._cluster = cluster

    def explain_pod(self, pod: str, at: Moment | None) -> list[Entry]:
        engine, key = self._engine, pod_key(pod, self._engine.plan.namespace)
        if external := self._cluster.external:
            return self._from_journal(external.journal, key, at)
        if engine.loop.opened:
            engine = engine.restarted()
            return ClusterExplainer(engine, engine.clusters[self._cluster.name]).explain_pod(pod, at)
        until = None if at is None else engine.resolve(at)
        listener = PodHistoryListener(self._cluster, key)
        engine.advance(until, after_instant=listener.after_instant)
        return self.entries_from(listener, at)

    def entries_from(self, listener: PodHistoryListener, at: Moment | None) -> list[Entry]:
        listener.finish()
        if not listener.histories:
            raise InputError(
                self._refused(listener.wanted) or not_found(listener.wanted, self._cluster.observer.ledger.pods, at)
            )
        return [
            self.history_entry(listener.wanted, arrival, history) for arrival, history in listener.histories.items()
        ]

    def explain_new_pods(self, pods: Source | Iterable[Source], at: Moment | None) -> list[Entry]:
        options = self._engine.plan.backend
        if options and self._cluster.external and (options.speed or options.force):
            raise InputError(
                "a real scheduler is asked by creating the pod and undoing what follows, which needs a clock that "
                f"stands and a cluster with nothing else in it; leave out {'--speed' if options.speed else '--force'}"
            )
        new_pods = read_new_pods(pods, self._engine.warnings, self._engine.plan.namespace)
        if at is not None:
            self._engine.advance(self._engine.resolve(at))
        elif not self._engine.loop.opened:
            self._engine.advance_through_input()
        return [self.asked(event, pod) for event, pod in new_pods]

    def asked(self, event: Event, pod: Obj) -> Entry:
        cluster, key, notes = self._cluster, key_of(pod), []
        if "nodeName" in pod["spec"]:
            notes.append(f"Its spec.nodeName, {pod['spec']['nodeName']}, would bypass the scheduler and was left out.")
            pod = edited(pod, "spec", nodeName=None)
        if cluster.external and nomination_of(pod):
            notes.append("Its status.nominatedNodeName was left out, since an API server creates no pod with one.")
            pod = edited(pod, "status", nominatedNodeName=None)
        try:
            pod = completed_pod(pod, cluster.store) if "uid" in pod["metadata"] else admit(pod, cluster.store)
        except InputError as error:
            raise InputError(f"{event.where_is(error.field)}: {error}") from None
        note_new_object(self._engine.warnings, "Pod", key, pod)
        with ClusterSnapshot(cluster.scheduler) as snapshot:
            answer = describe(snapshot.ask(pod, everywhere=not cluster.is_simulated), snapshot.nodes)
        if cluster.external:
            from seatrial.analysis.explain.logged_history import answer_to_new

            answer, remarks = answer_to_new(cluster.external.ask(pod), tuple(cluster.store.all("Node")), answer)
            notes += remarks
        if any("ephemeral" in volume for volume in pod["spec"].get("volumes", ())):
            notes.append("The claims of its ephemeral volumes exist only once the pod does: give the pod as a source.")
        refusal = cluster.store.quotas and cluster.store.quotas.refusal(pod)
        if refusal:
            outcome = f"go to {answer['node']}" if answer["node"] else f"fit no node: {answer['message']}"
            notes.insert(0, f"With enough quota it would {outcome.rstrip('.')}.")
            answer = answer | {"node": None, "nominated": None, "victims": [], "message": str(refusal)}
        facts = {"recorded_node": None, "notes": notes, **({"refused_by": refusal.tally.key} if refusal else {})}
        return self.entry_of(key, self._engine.clock.now, answer) | facts

    def history_entry(self, key: str, arrival: int, history: PodHistory, until: int | None = None) -> Entry:
        cluster = self._cluster
        columns = cluster.observer.ledger.pods
        if past := cluster.pods.pasts.get(arrival):
            history = with_past(history, past, self._engine.begin)
        history = with_age(history, self._engine.start)
        answer = history.answer or describe(ScheduleResult(), cluster.scheduler.cache.nodes) | {
            "node": columns.node[arrival] or None
        }
        preemptions = [attempt for attempt in history.attempts if attempt["nominated"]]
        if preemptions and self._cluster.is_simulated:
            victims = sorted({victim for attempt in preemptions for victim in attempt["victims"]})
            answer |= {"nominated": preemptions[-1]["nominated"], "victims": victims}
        attempts = [
            attempt
            | {
                **self.dated(attempt["time"]),
                "recorded_message": recorded_message_near(history, attempt["time"]),
            }
            for attempt in history.attempts
        ]
        notes = list(dict.fromkeys(history.notes))
        if columns.outcome[arrival] in ("Deleted", "Preempted"):
            notes.append(self._removal(arrival))
        elif columns.outcome[arrival] == "Running" and columns.message[arrival]:
            notes.append(f"The pod is being removed: {columns.message[arrival]}.")
        extras = {"recorded_node": columns.recorded_node[arrival] or None, "notes": notes, "attempts": attempts}
        return self.entry_of(key, history.time, answer) | extras | self.life_of(columns, arrival, until)

    def life_of(self, columns: PodColumns, row: int, until: int | None = None) -> Entry:
        """When the pod was created, and its wait as the summary counts it."""
        now = (self._engine.clock.now if until is None else until) - self._engine.start
        since = columns.waiting_since[row]
        end = min(time for time in (columns.scheduled[row], columns.finished[row], now) if time != NEVER)
        waited = None if since == NEVER or since > end else (end - since) / SECOND
        return {"created": self.dated(self._engine.start + columns.created[row]), "waited": waited}

    def dated(self, time: int) -> Entry:
        return {
            "time": self._engine.seconds(time),
            "clock": format_time(time) if self._cluster.timeline.is_dated else None,
        }

    def entry_of(self, key: str, time: int, answer: Entry) -> Entry:
        return {
            "pod": key,
            **self.dated(time),
            **answer,
            "mode": self._engine.plan.mode,
            "scheduler_config": self._cluster.config.name,
            **self._engine.provenance(),
        }

    def _from_journal(self, journal: "AttemptJournal", key: str, at: Moment | None) -> list[Entry]:
        from seatrial.analysis.explain.logged_history import history_of

        cluster, start = self._cluster, self._engine.start
        until = None if at is None else resolve_moment(at, start)
        if not self._engine.loop.opened:
            self._engine.advance(None if at is None else self._engine.resolve(at))
        elif until is not None and until > self._engine.clock.now:
            raise InputError(f"the simulation has not reached {at}; run it that far first")
        until = self._engine.clock.now if until is None else until
        pods = cluster.observer.ledger.pods
        names = enumerate(zip(pods.namespace, pods.name, strict=True))
        arrivals = [row for row, name in names if "/".join(name) == key and start + pods.created[row] <= until]
        if not arrivals:
            raise InputError(self._refused(key) or not_found(key, pods, at))
        scheduler, entries = cluster.scheduler, []
        waiting = scheduler.pods.get(key) if until == self._engine.clock.now else None
        for row in arrivals:
            built_in = None
            if waiting and waiting.row == NOWHERE and row == cluster.arrivals.number(key):
                built_in = describe(scheduler.ask(waiting), scheduler.cache.nodes)
            history = history_of(journal, pods, key, row, start=start, until=until, built_in=built_in)
            entries.append(self.history_entry(key, row, history, until))
        return entries

    def _removal(self, row: int) -> str:
        """A victim stays for its grace period, so it leaves later than it is preempted."""
        ledger = self._cluster.observer.ledger
        columns, outcome = ledger.pods, ledger.pods.outcome[row]
        left = time = columns.finished[row]
        if outcome == "Preempted":
            time = next(each.time for each in reversed(ledger.preemptions) if each.victim == row)
        clock = self.dated(self._engine.start + time)["clock"]
        when = format_duration(time) + (f" ({clock})" if clock else "")
        why = f": {columns.message[row]}" if columns.node[row] and columns.message[row] else ""
        return f"The pod was {outcome.lower()} at {when}{why}." + f" It left at {format_duration(left)}." * (
            left != time
        )

    def _refused(self, key: str) -> str | None:
        reason = self._cluster.applier.quota_gate.refusals.get(f"Pod {key}")
        return reason and f"the pod {key} was refused, so it never reached the scheduler: {reason}"


def pod_key(typed: str, namespace: str) -> str:
    return typed.strip() if "/" in typed else f"{namespace}/{typed.strip()}"


def read_new_pods(pods: Source | Iterable[Source], warnings: Warnings, namespace: str) -> list[tuple[Event, Obj]]:
    new_pods = list(_new_pods(Timeline(as_sources(pods), warnings, namespace=namespace), warnings))
    if not new_pods:
        raise InputError("there is no Pod, and no workload with a pod template, among the objects to ask about")
    return new_pods


def _new_pods(timeline: Timeline, warnings: Warnings) -> Iterator[tuple[Event, Obj]]:
    while events := timeline.take():
        for event in (event for event in events if event.action == "Add"):
            obj = event.obj
            kind = kind_of(obj)
            if kind == "Pod":
                yield event, obj
            elif kind in WORKLOADS and (template := pod_template_of(obj)):
                yield event, pod_made_by(obj, template)
            else:
                text = "only pods and workloads are asked about; give other objects as a source"
                warnings.count(text, "object", f"{kind} {key_of(obj)}")


def not_found(key: str, pods: PodColumns, at: Moment | None) -> str:
    name = key.partition("/")[2]
    known = [f"{namespace}/{other}" for namespace, other in zip(pods.namespace, pods.name, strict=True)]
    similar = [other for other in known if name.lower() in other] or difflib.get_close_matches(key, known[:20_000])
    hint = f"; did you mean {', '.join(similar[:3])}?" if similar else "; give it as NAMESPACE/NAME"
    if at is not None:
        return f"there is no pod {key} by {at}; if it comes later, give a later --at or none"
    return f"there is no pod {key} in the sources{hint}"
