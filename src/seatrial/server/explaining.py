"""Why a pod is where it is at the present moment. Where it can, this runs a copy of the simulation again."""

from seatrial.analysis.decisions import Entry, describe
from seatrial.analysis.explain import explain_new_pods, explain_pod
from seatrial.errors import InputError
from seatrial.kube.admission import admit
from seatrial.kube.objects import EMPTY, Obj, condition_of
from seatrial.kube.pods import node_of
from seatrial.kube.times import SECOND, format_time_exact, parse_time
from seatrial.results.ledger_columns import NEVER
from seatrial.scheduler.pod_info import NOWHERE
from seatrial.scheduler.profile import Decision
from seatrial.server.attempts import Attempt
from seatrial.server.edits import existing
from seatrial.server.refusals import Refusal
from seatrial.server.run import Run
from seatrial.server.session import Session
from seatrial.site import Site

_NOT_KEPT = "The attempts at this pod were not kept, and a run with a live cluster or an extender cannot be repeated."
_NOT_TRIED = "The scheduler never tried this pod: it was bound when first seen, or is another scheduler's."


def explain(session: Session, pod: str, cluster: str | None) -> list[Entry]:
    key = pod.strip() if "/" in pod else f"default/{pod.strip()}"
    with session.reading() as run:
        name = _cluster_of(run, key, cluster)
        site = run.taps[name].site
        rows = _rows_of(site, key)
        if run.real and not run.plan.as_recorded:
            return explain_pod(run, key, None)
        if not run.is_repeatable:
            return [_from_kept(run, name, key, rows[-1])]
        thaw, until = session.stand_in(name, rows[0]), _end_of_story(run, site, key, rows[-1])
    entries = explain_pod(thaw(), key, format_time_exact(until))
    return [entry for entry in entries if entry.get("cluster", name) == name]


def explain_new(session: Session, pods: list[Obj]) -> list[Entry]:
    with session.reading() as run:
        if run.real:
            from seatrial.server.real import rehearse

            for pod in pods:
                rehearse(run.real, admit(pod, run.site.cluster))
        return explain_new_pods(run, list(pods), None)


def attempts_at(session: Session, key: str, cluster: str | None) -> tuple[Attempt, ...]:
    """Those that were not kept are made again."""
    with session.reading() as run:
        name = _cluster_of(run, key, cluster)
        tap = run.taps[name]
        existing(tap.site, "Pod", key)
        kept, row = tap.attempts.by_pod.get(key), tap.site.arrivals.number(key)
        if kept != ():
            return kept or ()
        if run.real:
            from seatrial.server.real import logged_attempts

            return logged_attempts(run.real, key)
        if not run.is_repeatable:
            raise Refusal(404, _NOT_KEPT)
        thaw, until = session.stand_in(name, row), _end_of_story(run, tap.site, key, row)
    copy = thaw()
    for each in copy.taps.values():
        each.attempts.only = key
    copy.advance(until)
    return copy.taps[name].attempts.by_pod.get(key, ())


def _cluster_of(run: Run, key: str, cluster: str | None) -> str:
    if cluster:
        run.tap(cluster)
        return cluster
    holders = (name for name, tap in run.taps.items() if tap.site.cluster.get("Pod", key))
    earlier = (name for name, tap in run.taps.items() if _rows(tap.site, key))
    return next(holders, None) or next(earlier, next(iter(run.taps)))


def _rows(site: Site, key: str) -> list[int]:
    namespace, _, name = key.partition("/")
    pods = site.observer.ledger.pods
    return [row for row, other in enumerate(pods.name) if other == name and pods.namespace[row] == namespace]


def _rows_of(site: Site, key: str) -> list[int]:
    if rows := _rows(site, key):
        return rows
    raise Refusal(404, f"there has been no pod {key[:320]} up to this moment; give it as NAMESPACE/NAME")


def _end_of_story(run: Run, site: Site, key: str, row: int) -> int:
    """A moment after which the run has nothing to add about the pod, so that the copy need go no further."""
    columns, pod = site.observer.ledger.pods, site.cluster.get("Pod", key)
    if len(run.taps) > 1 or len(_rows(site, key)) > 1:
        return run.now
    if columns.finished[row] != NEVER:
        return min(run.now, run.start + max(columns.finished[row], columns.created[row]))
    if pod is None or not node_of(pod) or columns.message[row] or run.plan.as_recorded:
        return run.now
    try:
        bound = parse_time((condition_of(pod, "PodScheduled") or EMPTY).get("lastTransitionTime", ""))
    except InputError:
        return run.now
    return min(run.now, max(bound + SECOND, run.start + max(columns.created[row], columns.scheduled[row])))


def _from_kept(run: Run, cluster: str, key: str, row: int) -> Entry:
    tap = run.taps[cluster]
    scheduler, columns = tap.site.scheduler, tap.site.observer.ledger.pods
    kept = tap.attempts.by_pod.get(key)
    told = [(each.time, each.unpacked()) for each in kept or ()]
    notes = []
    if (waiting := scheduler.pods.get(key)) and waiting.row == NOWHERE:
        time, answer = run.now, describe(scheduler.ask(waiting), scheduler.cache.nodes) | {"node": None}
    elif told:
        time, answer = told[-1][0], told[-1][1]["answer"]
    else:
        time = run.start + max(columns.created[row], columns.scheduled[row])
        answer = describe(Decision(), scheduler.cache.nodes) | {"node": columns.node[row] or None}
        notes.append(_NOT_TRIED if columns.scheduled[row] == NEVER else _NOT_KEPT)
    attempts = [
        {"time": run.seconds(when), "trigger": each["trigger"], "recorded_message": None}
        | {name: each["answer"][name] for name in ("message", "nominated", "victims", "node")}
        for when, each in told
    ]
    if preemptions := [attempt for attempt in attempts if attempt["nominated"]]:
        victims = sorted({victim for attempt in preemptions for victim in attempt["victims"]})
        answer |= {"nominated": preemptions[-1]["nominated"], "victims": victims}
    return {
        "pod": key,
        "time": run.seconds(time),
        **answer,
        "mode": "as-recorded" if run.plan.as_recorded else "replay",
        "scheduler_config": run.config.name,
        **run.provenance(),
        "recorded_node": columns.recorded_node[row] or None,
        "notes": notes,
        "attempts": attempts,
    }
