"""Export and import, in kube-scheduler-simulator's format."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from msgspec.structs import replace

from seatrial.errors import InputError
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import Obj, annotated, annotations_of, edited, key_of, without_annotations
from seatrial.kube.pods import RUN_FOR, phase_of
from seatrial.kube.schema import described
from seatrial.kube.times import format_duration, parse_time, parse_written_duration
from seatrial.notices import Notices
from seatrial.server.annotations import size_of
from seatrial.server.bodies import holdings_in
from seatrial.server.configuration import Reconfigure, checked_change, defaulted
from seatrial.server.edits import NOT_EXPORTED, Put
from seatrial.server.run import Run
from seatrial.server.session import Session
from seatrial.server.spelling import misspelling
from seatrial.server.versions import Version
from seatrial.site import Site
from seatrial.trace.unpacking import EXPORT_LISTS

MAX_RESULT_BYTES = 24 << 20
"""The result annotations of one answer. Beyond it pods have only their node."""


def export(session: Session, cluster: str | None) -> Obj:
    with session.reading() as run:
        current, config = session.versions(cluster).current, run.config
        lists = {name: list(current[kind].values()) for name, kind in EXPORT_LISTS.items()}
        site = run.tap(cluster).site
        lists["pods"] = [each._replace(obj=_with_rest_of_run(each.obj, site, run)) for each in lists["pods"]]
    exported = {
        name: [without_annotations(obj, *NOT_EXPORTED) for obj in shown(versions) if not _is_built_in(obj)]
        for name, versions in lists.items()
    }
    return {**exported, "schedulerConfig": defaulted(config)}


def _with_rest_of_run(pod: Obj, site: Site, run: Run) -> Obj:
    """Whoever reads the export counts a run time from then on."""
    if RUN_FOR not in annotations_of(pod) or phase_of(pod) != "Running" or run.plan.as_recorded:
        return pod
    started = run.start + site.observer.ledger.pods.started[site.arrivals.number(key_of(pod))]
    if stamp := pod["status"].get("startTime"):  # The ledger has only the first start of a pod that was displaced.
        started = max(started, min(parse_time(stamp), run.now))
    try:
        rest = started + parse_written_duration(annotations_of(pod)[RUN_FOR]) - run.now
    except InputError:  # An edit since its start, which nothing has read.
        return pod
    return annotated(pod, {RUN_FOR: format_duration(max(rest, 0))})


def shown(versions: list[Version]) -> list[Obj]:
    """The last pods have the first call on the room for results."""
    objects, room = [], MAX_RESULT_BYTES
    for version in reversed(versions):
        objects.append((version._replace(attempts=()) if version.attempts and room <= 0 else version).shown())
        room -= size_of(annotations_of(objects[-1])) if version.attempts else 0
    return objects[::-1]


@dataclass(frozen=True)
class Import:
    reconfigure: Reconfigure | None
    put: Put

    def apply(self, run: Run) -> None:
        if self.reconfigure:
            self.reconfigure.apply(run)
        self.put.apply(run)


def read_import(
    body: bytes, cluster: str | None, allowed_extenders: Collection[str], namespace: str
) -> Callable[[Run], Import]:
    """Reading needs no lock; the answer checks what was read against the run."""
    notices = Notices()
    holdings = holdings_in(body, notices, namespace)
    events = [
        replace(event, obj=edited(event.obj, "metadata", resourceVersion=None))
        for event in holdings.adds
        if not _is_built_in(event.obj)
    ]
    for obj in (event.obj for event in events if "uid" not in event.obj["metadata"]):
        if fault := misspelling(obj, None):
            notices.count("Imported objects that an API server would refuse", "object", f"{described(obj)}: {fault}")

    def check(run: Run) -> Import:
        configs = [config for _, config in holdings.scheduler_configs if config != defaulted(run.config)]
        reconfigure = checked_change(run, configs[-1], allowed_extenders) if configs else None
        return Import(reconfigure, Put(cluster, events, notices.texts()).check(run))

    return check


def _is_built_in(obj: Obj) -> bool:
    """Every cluster has these, so kube-scheduler-simulator neither exports nor imports them."""
    kind, name = kind_of(obj), key_of(obj)
    if kind == "Namespace":
        return name == "default" or name.startswith("kube-")
    return kind == "PriorityClass" and name.startswith("system-")
