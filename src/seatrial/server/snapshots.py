"""Export: kube-scheduler-simulator's format, with all else that a simulation needs to go on."""

from collections.abc import Iterator, Sequence

import msgspec

from seatrial.controllers.kubelet import Kubelet
from seatrial.kube.kinds import apply_rank, kind_of
from seatrial.kube.objects import Obj, annotations_of, edited, key_of, without_annotations
from seatrial.kube.times import format_duration, format_time_exact
from seatrial.run.cluster import SimulatedCluster
from seatrial.run.fleet.hub import Hub
from seatrial.server.annotations import own_annotations, size_of
from seatrial.server.configuration import exported
from seatrial.server.run import EditedRun
from seatrial.server.session import Session
from seatrial.server.versions import ResourceVersion
from seatrial.sources.event import Event
from seatrial.sources.formats.exports import (
    LATER_EVENTS,
    OTHER_OBJECTS,
    SIMULATION,
    VERSION,
    ExportInfo,
    LaterEvent,
    with_hiding_keys,
)
from seatrial.sources.formats.manifests.reader import CREATE_AT, DELETE_AT
from seatrial.sources.shifting import with_dates
from seatrial.sources.text.lists import EXPORT_LISTS

MAX_RESULT_BYTES = 24 << 20
"""The result annotations of one answer. Beyond it pods have only their node."""


def export(session: Session, cluster: str | None) -> Obj:
    with session.reading() as run:
        place = run.place(cluster)
        objects = _objects(run, place)
        simulation: Obj = {"version": VERSION, "time": format_time_exact(run.now), "mode": session.mode}
        if run.engine.hub:
            simulation["cluster"] = run.name_of(cluster)
        current = {} if isinstance(place, Hub) else session.versions(cluster).current
        versions = {
            kind: [current[kind][key]._replace(obj=obj) for key, obj in objects.pop(kind, {}).items()]
            for kind in EXPORT_LISTS.values()
            if current
        }
        config, later = exported(run.config_of(cluster)), list(_later_events(run, place))
        if isinstance(place, SimulatedCluster) and place.is_simulated and not run.is_live:
            simulation["state"] = msgspec.Raw(msgspec.json.encode(place.saved()))
    others = [obj for kind in sorted(sorted(objects), key=apply_rank) for obj in objects[kind].values()]
    lists: dict[str, list[Obj]] = {name: [] for name in EXPORT_LISTS}
    for name, kind in EXPORT_LISTS.items():
        for obj in shown(versions.get(kind, [])):
            if _is_built_in(obj):
                others.append(obj)
            else:
                lists[name].append(with_hiding_keys(obj))
    return {**lists, "schedulerConfig": config, OTHER_OBJECTS: others, LATER_EVENTS: later, SIMULATION: simulation}


def is_present(run: EditedRun, cluster: str | None, exports: Sequence[ExportInfo], opening: Sequence[Event]) -> bool:
    """Whether the events are those of an export of this cluster at this moment, and nothing has changed since."""
    if len(exports) != 1 or exports[0].time != run.now:
        return False
    objects = _objects(run, run.place(cluster))
    return all(
        (current := objects.get(kind_of(event.obj), {}).get(key_of(event.obj))) and _bare(current) == _bare(event.obj)
        for event in opening
    )


def shown(versions: list[ResourceVersion]) -> list[Obj]:
    """The last pods have the first call on the room for results."""
    objects, room = [], MAX_RESULT_BYTES
    for version in reversed(versions):
        objects.append((version._replace(attempts=()) if version.attempts and room <= 0 else version).shown())
        room -= size_of(annotations_of(objects[-1])) if version.attempts else 0
    return objects[::-1]


def _objects(run: EditedRun, place: SimulatedCluster | Hub) -> dict[str, dict[str, Obj]]:
    """By kind and key, each in order of arrival."""
    cluster = place.store
    objects = {kind: {key: _undated(obj, run) for key, obj in cluster.all(kind).items()} for kind in cluster.kinds()}
    if isinstance(place, SimulatedCluster) and place.is_simulated:
        pods, kubelet = objects.get("Pod", {}), place.actors.find(Kubelet)
        keys = sorted(pods, key=place.arrivals.number)
        objects["Pod"] = {key: kubelet.with_rest_of_run(key, pods[key]) for key in keys}
    return objects


def _later_events(run: EditedRun, place: SimulatedCluster | Hub) -> Iterator[LaterEvent]:
    if not run.is_live and place.timeline.next_time() is not None:
        state, present = place.applier.state, {pod["metadata"]["uid"] for pod in place.store.all("Pod").values()}
        for event in state.rest_of(place.timeline):
            uid = event.obj["metadata"].get("uid")
            if event.action == "Update" and uid and uid not in present and uid == state.uid("Pod", key_of(event.obj)):
                continue  # The pod has left the simulation.
            origin, after = event.origin, format_duration(event.time - run.now)
            assert event.action != "Snapshot"
            obj = _undated(event.obj, run)
            yield LaterEvent(after, event.action, obj, origin.recorded, origin.is_last_word, event.recorded_wait)


def _undated(obj: Obj, run: EditedRun) -> Obj:
    """Without moments that count from the start of this run, which is not that of the next."""
    return with_dates(without_annotations(obj, CREATE_AT, DELETE_AT), run.start)


def _bare(obj: Obj) -> Obj:
    return edited(obj, "metadata", annotations=own_annotations(obj), resourceVersion=None)


def _is_built_in(obj: Obj) -> bool:
    """Every cluster has these, so kube-scheduler-simulator neither exports nor imports them."""
    kind, name = kind_of(obj), key_of(obj)
    if kind == "Namespace":
        return name == "default" or name.startswith("kube-")
    return kind == "PriorityClass" and name.startswith("system-")
