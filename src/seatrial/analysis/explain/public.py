"""`seatrial.explain` and `seatrial.explain_new`. Each member of a run is asked as a single cluster would be."""

from collections.abc import Iterable

from seatrial.analysis.decisions import Entry
from seatrial.analysis.explain.one_cluster import ClusterExplainer, not_found, pod_key
from seatrial.analysis.explain.pod_history import PodHistoryListener
from seatrial.base.errors import InputError
from seatrial.kube.kinds import WORKLOADS, kind_of
from seatrial.kube.objects import Obj
from seatrial.kube.times import Moment
from seatrial.multicluster.outages import OutageTarget
from seatrial.results.merging import merged
from seatrial.run.engine import Engine
from seatrial.run.plan import as_sources
from seatrial.run.simulation import Simulation, engine_of
from seatrial.sources.timeline import Source, Timeline

_DOWN = "The cluster is down at this moment. This is what its scheduler would say if it were running."


def explain(simulation: Simulation, pod: str, at: Moment | None = None, *, cluster: str | None = None) -> list[Entry]:
    """An entry for each pod called `namespace/name`, up to `at` or the end of the run: in all members, or in `cluster`.

    A simulation that has not begun is run for this; one that has is left alone, and its sources are run again.
    An external scheduler is never asked twice: the answers come from what it logged.
    """
    engine = engine_of(simulation)
    members = _chosen(engine, cluster)
    if not members:
        return ClusterExplainer(engine, engine.cluster).explain_pod(pod, at)
    return _histories(engine.restarted() if engine.loop.opened else engine, members, pod, at)


def explain_new(
    simulation: Simulation, pods: Source | Iterable[Source], at: Moment | None = None, *, cluster: str | None = None
) -> list[Entry]:
    """Where each of these pods would go if it alone were created now: in each member, or in `cluster`.

    A workload stands for one of its pods. The simulation is first run to `at`. Without that, one that has not begun
    is run to its last input event.
    """
    engine = engine_of(simulation)
    members = _chosen(engine, cluster)
    if not members:
        return ClusterExplainer(engine, engine.cluster).explain_new_pods(pods, at)
    objects = _objects_in(pods, engine)
    if at is None and not engine.loop.opened:
        engine.advance_through_input()
    entries: list[Entry] = []
    for member in members:
        answers = ClusterExplainer(engine, engine.clusters[member]).explain_new_pods(objects, at)
        objects = [each for each in objects if kind_of(each) in ("Pod", *WORKLOADS)]  # The others have been warned of.
        if OutageTarget("cluster", member) in engine.outages.down:
            answers = [each | {"notes": [*each["notes"], _DOWN]} for each in answers]
        entries += _in(member, answers)
    return entries


def _chosen(engine: Engine, cluster: str | None) -> list[str]:
    members = list(engine.plan.members)
    if cluster is not None and cluster not in members:
        there = f"the members are {', '.join(members)}" if members else "give members with --member NAME=SOURCE"
        raise InputError(f"there is no cluster {cluster!r:.80}; {there}")
    return members if cluster is None else [cluster]


def _objects_in(sources: Source | Iterable[Source], engine: Engine) -> list[Obj]:
    """Read once for all members, since a pipe cannot be read again."""
    timeline = Timeline(as_sources(sources), engine.warnings, namespace=engine.plan.namespace)
    return [event.obj for events in iter(timeline.take, []) for event in events if event.action == "Add"]


def _histories(engine: Engine, members: list[str], pod: str, at: Moment | None) -> list[Entry]:
    key = pod_key(pod, engine.plan.namespace)
    listeners = {member: PodHistoryListener(engine.clusters[member], key) for member in members}

    def after_instant() -> None:
        for listener in listeners.values():
            listener.after_instant()

    engine.advance(None if at is None else engine.resolve(at), after_instant=after_instant)
    entries: list[Entry] = []
    for member, listener in listeners.items():
        listener.finish()
        explainer = ClusterExplainer(engine, engine.clusters[member])
        entries += _in(member, [explainer.history_entry(key, *each) for each in listener.histories.items()])
    if not entries:
        known = merged({member: engine.clusters[member].observer.ledger for member in members}).pods
        raise InputError(f"{', '.join(members)}: {not_found(key, known, at)}")
    return entries


def _in(member: str, entries: list[Entry]) -> list[Entry]:
    return [{"cluster": member, **entry} for entry in entries]
