"""Import: the files of a request are sources, and are read as those of the command line are."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from email.parser import HeaderParser
from pathlib import Path, PureWindowsPath

from seatrial.base.errors import InputError
from seatrial.base.warnings import AboutConfig, Outdated, Warnings
from seatrial.kube.admission import admit
from seatrial.kube.defaults.core import completed_node
from seatrial.kube.kinds import apply_rank, kind_of
from seatrial.kube.objects import Obj, key_of
from seatrial.kube.schema import described
from seatrial.kube.times import SECOND
from seatrial.run.cluster import SimulatedCluster
from seatrial.run.engine import Engine
from seatrial.run.fleet.hub import NOT_AT_A_HUB, Hub
from seatrial.run.plan import HUB
from seatrial.scheduler.config.loader import written_at
from seatrial.server.applying.deleting import make_way
from seatrial.server.applying.draft import DraftCluster
from seatrial.server.bodies import BODY, check_safe, holds_a_program, next_source_number
from seatrial.server.configuration import Reconfigure, checked_change, defaulted, exported
from seatrial.server.http_error import HttpError
from seatrial.server.run import EditedRun
from seatrial.server.session import Session
from seatrial.server.snapshots import is_present
from seatrial.server.strict.metadata import of_object
from seatrial.server.strict.places import FieldValue
from seatrial.sources.event import Event
from seatrial.sources.joining import JoiningSources
from seatrial.sources.table import Pairs, Table
from seatrial.sources.text.files import File, Upload
from seatrial.sources.timeline import Source, Timeline

MOST_FILES = 1000
_FORM = re.compile(rb"(--[^\r\n]{1,70})\r\n(?=Content-(?:Disposition|Type):)", re.IGNORECASE)


def import_files(
    session: Session, body: bytes, cluster: str | None, namespace: str, columns: Pairs, extenders: Collection[str]
) -> Obj:
    """Says what was imported. `extenders` are the addresses that were allowed at start-up."""
    with session.keeping_files() as folder:
        uploads = uploads_in(body, folder)
        contents = _Contents(uploads, namespace, columns)
        shares = {cluster: contents}
        homes = {each.name: each.cluster for each in contents.timeline.saved if each.cluster}
        if session.history.run.engine.hub and len(set(homes.values())) > 1:
            groups = _by_cluster(uploads, homes, session.history.run.name_of(cluster))
            shares = {name: _Contents(group, namespace, columns) for name, group in groups.items()}
        with session.reading() as run:
            wanted = [each.check(run, name, extenders) for name, each in shares.items()]
            reconfigure = next(filter(None, wanted), None)
            taken = sum((each.taken_by(run.place(name)) for name, each in shares.items()), Counter[str]())
            clusters = [run.name_of(name) for name in shares if run.engine.hub and taken]
            starts_afresh = bool(contents.objects or contents.later_events) and _is_unused(run)
            before = set(run.standing_warnings())
            if starts_afresh:
                session.start_from(lambda: _first_run(run, contents, reconfigure))
            else:
                parts = tuple(each.as_part(run, name) for name, each in shares.items())
                session.change(lambda _: Import(reconfigure, parts))
            with session.reading() as after:
                warnings = [text for text in after.standing_warnings() if text not in before]
    return {
        "files": contents.timeline.names,
        "clusters": clusters,
        "objects": dict(taken),
        "later_events": contents.later_events,
        "seconds": contents.span / SECOND,
        "scheduler_config": reconfigure is not None,
        "started_afresh": starts_afresh,
        "warnings": warnings,
    }


def _by_cluster(uploads: Sequence[Upload], homes: dict[str, str], chosen: str) -> dict[str | None, list[Upload]]:
    """Exports of several clusters each go back to their own, the hub's first. Other files go to the chosen one."""
    groups: dict[str | None, list[Upload]] = {}
    for upload in sorted(uploads, key=lambda each: homes.get(each.name, chosen) != HUB):
        groups.setdefault(homes.get(upload.name, chosen), []).append(upload)
    return groups


class _Contents:
    """Everything is read once before anything is applied, and without the session's lock."""

    def __init__(self, uploads: Sequence[Upload], namespace: str, columns: Pairs) -> None:
        self.sources = tuple(Table(each, columns) if columns else each for each in uploads)
        self.namespace = namespace
        self.timeline = timeline = Timeline(self.sources, Warnings(), None, namespace)
        self.opening = timeline.take() if timeline.next_time() == timeline.start else []
        identities = {(kind_of(each.obj), key_of(each.obj)): each.obj["kind"] for each in self.opening}
        self.objects = Counter(identities.values())
        self.later_events = self.span = 0
        self._programs: list[Event] = []
        self._warnings = Warnings()
        self._survey(self.opening)
        while (time := timeline.next_time()) is not None:
            events = [event for event in timeline.take() if event.action != "Snapshot"]
            self.later_events, self.span = self.later_events + len(events), time - timeline.start
            self._survey(events)

    @property
    def warnings(self) -> list[str]:
        return self._warnings.texts()

    def check(self, run: EditedRun, cluster: str | None, extenders: Collection[str]) -> Reconfigure | None:
        """Refuses what a request may not bring. Gives the change of configuration, if there is one."""
        objects = run.place(cluster).store
        for event in self._programs:  # An export of this server has those that it was started with.
            known = objects.get(kind_of(event.obj), key_of(event.obj))
            if event.action != "Delete" and (known is None or known.get("spec") != event.obj.get("spec")):
                check_safe([event])
        config = self.timeline.scheduler_config
        is_overruled = self.timeline.is_config_noted and run.plan.scheduler_config is not None
        present = run.config_of(cluster)
        if config is None or is_overruled or config in (exported(present), defaulted(present)):
            return None
        names = ", ".join(self.timeline.names)
        with written_at(self.timeline.config_place):
            change = checked_change(run, config, extenders)
        return replace(change, config=replace(change.config, name=f"that of {names}"))

    def taken_by(self, place: SimulatedCluster | Hub) -> Counter[str]:
        left_out = NOT_AT_A_HUB if isinstance(place, Hub) else ()
        return Counter({kind: count for kind, count in self.objects.items() if kind not in left_out})

    def as_part(self, run: EditedRun, cluster: str | None) -> "_ClusterSources":
        if not run.engine.cluster.is_simulated and (self.objects or self.later_events):
            raise HttpError(409, "with --as-recorded nothing is simulated, so only an empty server takes an import")
        if run.is_live and self.later_events:
            raise HttpError(409, "with --sync the clock is the live cluster's, so a file cannot bring later events")
        if not run.is_repeatable:
            self._rehearse(run, cluster)
        is_new = not is_present(run, cluster, self.timeline.saved, self.opening)
        return _ClusterSources(cluster, self.sources if is_new else (), self.namespace, self.warnings)

    def _rehearse(self, run: EditedRun, cluster: str | None) -> None:
        """For a run that could not be put back if the import failed halfway."""
        store = run.place(cluster).store
        draft = DraftCluster(store, run.clock, len(self.opening))
        for event in sorted(self.opening, key=lambda each: apply_rank(kind_of(each.obj))):
            obj, kind, key = event.obj, kind_of(event.obj), key_of(event.obj)
            try:
                if "uid" not in obj["metadata"] and draft.get(kind, key) is None:
                    obj = admit(completed_node(obj) if kind == "Node" else obj, draft)
                    store.dry_run(obj)
            except InputError as error:
                raise InputError(f"{event.where_is(error.field)}: {error}") from None
            draft.new[kind][key] = obj

    def _survey(self, events: Sequence[Event]) -> None:
        self._programs += (event for event in events if holds_a_program(event.obj))
        check_safe([event for event in events if not holds_a_program(event.obj)])
        for obj in (event.obj for event in events if event.action == "Add" and "uid" not in event.obj["metadata"]):
            if fault := next(of_object(kind_of(obj), FieldValue(obj)["metadata"]), None):
                text = "Imported objects that an API server would refuse"
                self._warnings.count(text, "object", f"{described(obj)}: {fault.text}")


@dataclass(frozen=True)
class Import:
    """Sources join the run at the present moment. They are opened again whenever the clock passes it."""

    reconfigure: Reconfigure | None
    parts: tuple["_ClusterSources", ...]

    def apply(self, run: EditedRun) -> None:
        if self.reconfigure:
            self.reconfigure.apply(run)
        for part in self.parts:
            part.apply(run)


@dataclass(frozen=True)
class _ClusterSources:
    """The sources for one cluster."""

    cluster: str | None
    sources: tuple[Source, ...]
    namespace: str
    warnings: Sequence[str]
    first_number: int = field(default_factory=lambda: next_source_number() * MOST_FILES)

    def apply(self, run: EditedRun) -> None:
        for text in self.warnings:
            run.warnings.add(text)
        timeline = Timeline(self.sources, run.warnings, None, self.namespace, self.first_number)
        place = run.place(self.cluster)
        if timeline.next_time() is None:
            return
        opening = timeline.take() if timeline.next_time() == timeline.start else []
        known_uids = {} if isinstance(place, Hub) else make_way(place, opening)
        joining = JoiningSources(timeline, run.now, place.store.last_uid, known_uids)
        if isinstance(place, Hub):
            place.apply(joining.moved(opening))
            place.timeline.join(joining)
        else:
            place.join(joining, joining.moved(opening))


def _first_run(unused: EditedRun, contents: _Contents, reconfigure: Reconfigure | None) -> EditedRun:
    plan = replace(unused.plan, sources=contents.sources, namespace=contents.namespace, start_from=None)
    config = reconfigure.config if reconfigure else unused.engine.cluster.config
    run = EditedRun(Engine(plan, configs={"": config}), first_config=unused.first_config)
    for text in reconfigure.warnings if reconfigure else unused.warnings.texts(AboutConfig, without=[Outdated]):
        run.warnings.add(AboutConfig(text))
    for text in contents.warnings:
        run.warnings.add(text)
    return run


def _is_unused(run: EditedRun) -> bool:
    """Whether nothing is lost if the run begins again. It has only ever had the namespace default."""
    if run.engine.hub or not run.can_start_over or run.has_more():
        return False
    store = run.engine.cluster.store
    return (
        not any(store.all(kind) for kind in store.kinds() if kind != "Namespace")
        and store.last_uid == 1
        and isinstance(run.plan.sources[0], dict)
    )


def is_form(body: bytes) -> bool:
    return bool(_FORM.match(body))


def uploads_in(body: bytes, folder: Path) -> list[Upload]:
    """The files of a form, or else the body as one file. Each is kept under a name that the server chooses."""
    parts = _parts(body) if is_form(body) else [(BODY, body)]
    sent: dict[str, File] = {}
    uploads = []
    for number, (name, content) in enumerate(parts):
        (path := folder / str(number)).write_bytes(content)
        uploads.append(Upload(path, f"{name} ({number + 1})" if name in sent else name, sent))
        sent.setdefault(name, uploads[-1])
    return uploads


def _parts(body: bytes) -> list[tuple[str, bytes]]:
    boundary, _, rest = body.partition(b"\r\n")
    *parts, end = rest.split(b"\r\n" + boundary, MOST_FILES)
    if not end.startswith(b"--"):
        fault = f"has over {MOST_FILES:,} files; join them" if len(parts) == MOST_FILES else "is cut off; send it again"
        raise InputError(f"{BODY} {fault}")
    named = []
    for part in parts:
        head, _, content = part.lstrip(b"\r\n").partition(b"\r\n\r\n")
        name = HeaderParser().parsestr(head[:4096].decode(errors="replace")).get_filename()
        if not name:
            raise InputError(f"{BODY} has a field that is no file; send each as with curl -F file=@FILE")
        named.append((PureWindowsPath(name).name[:200] or BODY, content))
    return named
