"""The answers of `explain` for one cluster. The plugins are those of the replay itself."""

import difflib
from collections.abc import Iterable, Iterator

from seatrial.analysis.decisions import Entry, describe
from seatrial.analysis.explain.before_the_run import with_age, with_past
from seatrial.analysis.explain.pod_history import PodHistory, PodHistoryListener, recorded_message_near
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
from seatrial.results.ledger_columns import NEVER, PodColumns
from seatrial.run.engine import Engine
from seatrial.run.plan import as_sources
from seatrial.scheduler.cache.pod_info import NOWHERE
from seatrial.scheduler.framework.runtime import ScheduleResult
from seatrial.scheduler.snapshot import ClusterSnapshot
from seatrial.sources.event import Event
from seatrial.sources.timeline import Source, Timeline


def explain_pod(engine: Engine, pod: str, at: Moment | None) -> list[Entry]:
    key = pod_key(pod, engine.plan.namespace)
    if engine.real and not engine.plan.as_recorded:
        return _from_journal(engine, key, at)
    if engine.opened:
        engine = engine.restarted()
    until = None if at is None else engine.resolve(at)
    teller = PodHistoryListener(engine.cluster, engine.clock, key, as_recorded=engine.plan.as_recorded)
    engine.advance(until, after_instant=teller.after_instant)
    return told_by(teller, engine, at)


def pod_key(typed: str, namespace: str) -> str:
    return typed.strip() if "/" in typed else f"{namespace}/{typed.strip()}"


def told_by(teller: PodHistoryListener, engine: Engine, at: Moment | None) -> list[Entry]:
    teller.finish()
    if not teller.stories:
        raise InputError(
            _refused(engine, teller.wanted) or not_found(teller.wanted, engine.cluster.observer.ledger.pods, at)
        )
    return [story_entry(engine, teller.wanted, arrival, story) for arrival, story in teller.stories.items()]


def explain_new_pods(engine: Engine, pods: Source | Iterable[Source], at: Moment | None) -> list[Entry]:
    options = engine.plan.backend
    if options and not engine.plan.as_recorded and (options.speed or options.force):
        raise InputError(
            "a real scheduler is asked by creating the pod and undoing what follows, which needs a clock that stands "
            f"and a cluster with nothing else in it; leave out {'--speed' if options.speed else '--force'}"
        )
    new_pods = read_new_pods(pods, engine.warnings, engine.plan.namespace)
    if at is not None:
        engine.advance(engine.resolve(at))
    elif not engine.opened:
        engine.advance_through_input()
    return [asked(engine, event, pod) for event, pod in new_pods]


def read_new_pods(pods: Source | Iterable[Source], warnings: Warnings, namespace: str) -> list[tuple[Event, Obj]]:
    new_pods = list(_new_pods(Timeline(as_sources(pods), warnings, namespace=namespace), warnings))
    if not new_pods:
        raise InputError("there is no Pod, and no workload with a pod template, among the objects to ask about")
    return new_pods


def _from_journal(engine: Engine, key: str, at: Moment | None) -> list[Entry]:
    from seatrial.analysis.explain.logged_history import story_of

    cluster, start = engine.real, engine.start
    assert cluster is not None
    until = None if at is None else resolve_moment(at, start)
    if not engine.opened:
        engine.advance(None if at is None else engine.resolve(at))
    elif until is not None and until > engine.clock.now:
        raise InputError(f"the simulation has not reached {at}; run it that far first")
    until = engine.clock.now if until is None else until
    pods = cluster.observer.ledger.pods
    names = enumerate(zip(pods.namespace, pods.name, strict=True))
    arrivals = [row for row, name in names if "/".join(name) == key and start + pods.created[row] <= until]
    if not arrivals:
        raise InputError(_refused(engine, key) or not_found(key, pods, at))
    scheduler, entries = cluster.scheduler, []
    waiting = scheduler.pods.get(key) if until == engine.clock.now else None
    for row in arrivals:
        built_in = None
        if waiting and waiting.row == NOWHERE and row == cluster.arrivals.number(key):
            built_in = describe(scheduler.ask(waiting), scheduler.cache.nodes)
        story = story_of(cluster.journal, pods, key, row, start=start, until=until, built_in=built_in)
        entries.append(story_entry(engine, key, row, story, until))
    return entries


def asked(engine: Engine, event: Event, pod: Obj) -> Entry:
    cluster, key, notes = engine.cluster, key_of(pod), []
    if "nodeName" in pod["spec"]:
        notes.append(f"Its spec.nodeName, {pod['spec']['nodeName']}, would bypass the scheduler and was left out.")
        pod = edited(pod, "spec", nodeName=None)
    real = None if engine.plan.as_recorded else engine.real
    if real and nomination_of(pod):
        notes.append("Its status.nominatedNodeName was left out, since an API server creates no pod with one.")
        pod = edited(pod, "status", nominatedNodeName=None)
    try:
        pod = completed_pod(pod, cluster.store) if "uid" in pod["metadata"] else admit(pod, cluster.store)
    except InputError as error:
        raise InputError(f"{event.where_is(error.field)}: {error}") from None
    note_new_object(engine.warnings, "Pod", key, pod)
    with ClusterSnapshot(cluster.scheduler) as snapshot:
        answer = describe(snapshot.ask(pod, everywhere=engine.plan.as_recorded), snapshot.nodes)
    if real:
        from seatrial.analysis.explain.logged_history import answer_to_new

        answer, remarks = answer_to_new(real.ask(pod), tuple(cluster.store.all("Node")), answer)
        notes += remarks
    if any("ephemeral" in volume for volume in pod["spec"].get("volumes", ())):
        notes.append("The claims of its ephemeral volumes exist only once the pod does: give the pod as a source.")
    refusal = cluster.store.quotas and cluster.store.quotas.refusal(pod)
    if refusal:
        outcome = f"go to {answer['node']}" if answer["node"] else f"fit no node: {answer['message']}"
        notes.insert(0, f"With enough quota it would {outcome.rstrip('.')}.")
        answer = answer | {"node": None, "nominated": None, "victims": [], "message": str(refusal)}
    facts = {"recorded_node": None, "notes": notes, **({"refused_by": refusal.tally.key} if refusal else {})}
    return entry_of(engine, key, engine.clock.now, answer) | facts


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


def story_entry(engine: Engine, key: str, arrival: int, story: PodHistory, until: int | None = None) -> Entry:
    cluster = engine.cluster
    columns = cluster.observer.ledger.pods
    if past := cluster.pods.pasts.get(arrival):
        story = with_past(story, past, engine.begin)
    story = with_age(story, engine.start)
    answer = story.answer or describe(ScheduleResult(), cluster.scheduler.cache.nodes) | {
        "node": columns.node[arrival] or None
    }
    preemptions = [attempt for attempt in story.attempts if attempt["nominated"]]
    if preemptions and not engine.plan.as_recorded:
        victims = sorted({victim for attempt in preemptions for victim in attempt["victims"]})
        answer |= {"nominated": preemptions[-1]["nominated"], "victims": victims}
    attempts = [
        attempt
        | {
            **dated(engine, attempt["time"]),
            "recorded_message": recorded_message_near(story, attempt["time"]),
        }
        for attempt in story.attempts
    ]
    notes = list(dict.fromkeys(story.notes))
    if columns.outcome[arrival] in ("Deleted", "Preempted"):
        notes.append(_removal(engine, arrival))
    elif columns.outcome[arrival] == "Running" and columns.message[arrival]:
        notes.append(f"The pod is being removed: {columns.message[arrival]}.")
    extras = {"recorded_node": columns.recorded_node[arrival] or None, "notes": notes, "attempts": attempts}
    return entry_of(engine, key, story.time, answer) | extras | life_of(engine, columns, arrival, until)


def _removal(engine: Engine, row: int) -> str:
    """A victim stays for its grace period, so it leaves later than it is preempted."""
    ledger = engine.cluster.observer.ledger
    columns, outcome = ledger.pods, ledger.pods.outcome[row]
    left = time = columns.finished[row]
    if outcome == "Preempted":
        time = next(each.time for each in reversed(ledger.preemptions) if each.victim == row)
    clock = dated(engine, engine.start + time)["clock"]
    when = format_duration(time) + (f" ({clock})" if clock else "")
    why = f": {columns.message[row]}" if columns.node[row] and columns.message[row] else ""
    return f"The pod was {outcome.lower()} at {when}{why}." + f" It left at {format_duration(left)}." * (left != time)


def life_of(engine: Engine, columns: PodColumns, row: int, until: int | None = None) -> Entry:
    """When the pod was created, and its wait as the summary counts it."""
    now = (engine.clock.now if until is None else until) - engine.start
    since = columns.waiting_since[row]
    end = min(time for time in (columns.scheduled[row], columns.finished[row], now) if time != NEVER)
    waited = None if since == NEVER or since > end else (end - since) / SECOND
    return {"created": dated(engine, engine.start + columns.created[row]), "waited": waited}


def dated(engine: Engine, time: int) -> Entry:
    return {"time": engine.seconds(time), "clock": format_time(time) if engine.cluster.timeline.is_dated else None}


def entry_of(engine: Engine, key: str, time: int, answer: Entry) -> Entry:
    return {
        "pod": key,
        **dated(engine, time),
        **answer,
        "mode": "as-recorded" if engine.plan.as_recorded else "replay",
        "scheduler_config": engine.config.name,
        **engine.provenance(),
    }


def _refused(engine: Engine, key: str) -> str | None:
    reason = engine.cluster.applier.quota_gate.refusals.get(f"Pod {key}")
    return reason and f"the pod {key} was refused, so it never reached the scheduler: {reason}"


def not_found(key: str, pods: PodColumns, at: Moment | None) -> str:
    name = key.partition("/")[2]
    known = [f"{namespace}/{other}" for namespace, other in zip(pods.namespace, pods.name, strict=True)]
    similar = [other for other in known if name.lower() in other] or difflib.get_close_matches(key, known[:20_000])
    hint = f"; did you mean {', '.join(similar[:3])}?" if similar else "; give it as NAMESPACE/NAME"
    if at is not None:
        return f"there is no pod {key} by {at}; if it comes later, give a later --at or none"
    return f"there is no pod {key} in the sources{hint}"
