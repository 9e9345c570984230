"""Finds the mistakes in some sources that show without a run."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from seatrial.base.errors import InputError, LimitError
from seatrial.base.warnings import Note, Warnings
from seatrial.controllers import annotation_checks
from seatrial.controllers.annotation_checks import Mistake
from seatrial.controllers.nodes.blocking_taint import shut_out
from seatrial.controllers.pod_timing import owner_kind
from seatrial.controllers.stages import NOT_QUITE_STAGES, STAGE, WRONG_TYPE
from seatrial.kube.admission import admit
from seatrial.kube.custom_resources import may_make_pods
from seatrial.kube.kinds import FEDERATED_HPA, HPA, LOAD, OUTAGE, WORKLOADS, apply_rank, kind_of
from seatrial.kube.objects import EMPTY, Obj, annotations_of, key_of
from seatrial.kube.taints import Taint, taints_of
from seatrial.kube.workloads import pod_template_of
from seatrial.multicluster.outages import period_of
from seatrial.replay.caveats import note_new_object
from seatrial.scheduler.config.loader import load_config, written_at
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore
from seatrial.sources.event import Event
from seatrial.sources.formats.manifests.reader import DELETE_AT
from seatrial.sources.operators import NO_CONTROLLER
from seatrial.sources.timeline import Source, Timeline

if TYPE_CHECKING:
    from seatrial.controllers.stages.stage import Stage

PLACES_KEPT = 20
"""Of each kind of mistake. The rest are only counted."""

_AUTOSCALING = (HPA, FEDERATED_HPA, LOAD)
_PLACE = re.compile(r"(.*?), line (\d+)[,:]? ?(.*)", re.DOTALL)


@dataclass(frozen=True)
class FindingLocation:
    file: str | None
    line: int | None
    detail: str


@dataclass
class Finding:
    severity: str
    """An `error` stops a run; with a `warning` it goes on, but probably not as meant."""
    message: str
    count: int = 0
    places: list[FindingLocation] = field(default_factory=list)


class PastLimit(Finding):
    """Input that was refused rather than examined."""


def lint(sources: Sequence[Source], namespace: str = "default") -> list[Finding]:
    """One finding for each kind of mistake, errors first."""
    findings = _Findings()
    try:
        _Linter(Timeline(sources, findings, namespace=namespace), findings).check()
    except InputError as error:
        place = _place(str(error))
        if place.file is None:
            raise
        findings.report("error", place.detail, FindingLocation(place.file, place.line, ""), error)
    return sorted(findings.found.values(), key=lambda finding: finding.severity)


class _Findings(Warnings):
    """Takes the warnings of readers and of admission too."""

    def __init__(self) -> None:
        super().__init__()
        self.found: dict[str, Finding] = {}
        self.event: Event | None = None

    def report(
        self, severity: str, message: str, place: FindingLocation | None, cause: InputError | None = None
    ) -> None:
        kind = PastLimit if isinstance(cause, LimitError) else Finding
        finding = self.found.setdefault(message, kind(severity, str(message)))
        finding.count += 1
        if place and len(finding.places) < PLACES_KEPT:
            finding.places.append(place)

    def at(self, event: Event, text: str, detail: str = "", cause: InputError | None = None) -> None:
        """With a `cause` it is an error, unless a replay would skip the event."""
        stops = isinstance(cause, LimitError) or (cause is not None and not event.origin.recorded)
        name = f"{event.obj['kind']} {key_of(event.obj)}"
        place = FindingLocation(event.origin.name, event.line or None, f"{name}: {detail}" if detail else name)
        self.report("error" if stops else "warning", text.removeprefix(f"{name}: "), place, cause)

    def add(self, text: str) -> None:
        if not isinstance(text, Note):
            self.report("warning", text, None)

    def count(self, text: str, unit: str, example: str) -> None:
        if self.event:
            self.at(self.event, text)
        else:
            self.report("warning", text, _place(example))


def _place(text: str) -> FindingLocation:
    match = _PLACE.fullmatch(text)
    return FindingLocation(match[1], int(match[2]), match[3]) if match else FindingLocation(None, None, text)


class _Linter:
    def __init__(self, timeline: Timeline, findings: _Findings) -> None:
        self._timeline = timeline
        self._findings = findings
        self._cluster = MemoryStore(VirtualClock(timeline.start))
        self._stages: dict[str, tuple[Stage, Event]] = {}
        self._by_kind: defaultdict[str, list[Stage]] = defaultdict(list)
        self._written: list[tuple[Event, Obj | None]] = []
        """Each hand-written object, with the pod that it is or makes."""
        self._jobs: dict[str, Obj] = {}
        """The last version of each Job that nothing deletes."""
        self._taints: set[tuple[Taint, ...]] = set()

    def check(self) -> None:
        with written_at(self._timeline.config_place):
            load_config(self._timeline.scheduler_config, self._findings, skip_unknown_plugins=True)
        while events := self._timeline.take():
            for event in sorted((each for each in events if each.action == "Add"), key=_rank):
                try:
                    self._admit(event)
                except InputError as error:
                    self._findings.at(event, str(error), cause=error)
        for stage, _ in self._stages.values():
            self._by_kind[stage.kind].append(stage)
        if self._stages:
            self._check_rivals()
        for event, pod in self._written:
            try:
                details: dict[str, str] = {}
                for text, detail in self._mistakes(event.obj, pod):
                    details.setdefault(text, detail)
                for text, detail in details.items():
                    self._findings.at(event, text, detail)
            except InputError as error:
                self._findings.at(event, str(error), cause=error)

    def _admit(self, event: Event) -> None:
        obj, kind, key = event.obj, kind_of(event.obj), key_of(event.obj)
        if kind == STAGE:
            self._load_stage(event)
            return
        if kind in NOT_QUITE_STAGES:
            self._findings.at(event, WRONG_TYPE)
        self._findings.event = event
        note_new_object(self._findings, kind, key, obj)
        self._findings.event = None
        if "uid" not in obj["metadata"] and may_make_pods(obj):
            self._findings.at(event, str(NO_CONTROLLER))
        if kind == OUTAGE:
            period_of(obj, self._timeline.start, None, self._findings)
        if "uid" not in obj["metadata"]:
            obj = admit(obj, self._cluster)
            if kind in (*WORKLOADS, *_AUTOSCALING, "Pod", "Node"):
                self._written.append((event, obj if kind == "Pod" else self._pod_of(obj)))
            if kind == "Job":
                self._note_job(event, obj)
        if kind == "Node":
            self._taints.add(taints_of(obj))
        elif kind != "Pod" and self._cluster.get(kind, key) is None:
            self._cluster.create(obj, stored=True)

    def _note_job(self, event: Event, job: Obj) -> None:
        earlier = self._jobs.pop(key_of(job), None)
        if earlier and annotation_checks.is_rerun(earlier, job):
            self._findings.at(event, annotation_checks.RUN_AGAIN)
        if "ttlSecondsAfterFinished" not in job["spec"] and DELETE_AT not in annotations_of(job):
            self._jobs[key_of(job)] = job

    def _pod_of(self, workload: Obj) -> Obj | None:
        template = pod_template_of(workload)
        if template is None:
            return None
        kind, meta = workload["kind"], workload["metadata"]
        owner = {"kind": "Job" if kind == "CronJob" else kind, "name": meta["name"], "controller": True}
        identity = {"name": meta["name"], "namespace": meta["namespace"], "ownerReferences": [owner]}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": template.get("metadata", EMPTY) | identity}
        try:
            return admit(pod | {"spec": template["spec"]}, self._cluster)
        except InputError as error:
            reason = str(error).removeprefix(f"Pod {key_of(pod)}: ")
            raise InputError(f"the API server would refuse its pods: {reason}") from None

    def _load_stage(self, event: Event) -> None:
        from seatrial.controllers.stages import checks
        from seatrial.controllers.stages.stage import Stage

        stage = Stage(event.obj)
        earlier = self._stages.get(stage.name)
        if earlier and earlier[0].spec != stage.spec and event.time == self._timeline.start:
            self._findings.at(event, checks.SAME_NAME)
        self._stages[stage.name] = stage, event
        for text in checks.of_stage(stage):
            self._findings.at(event, text)

    def _check_rivals(self) -> None:
        from seatrial.controllers.stages import checks

        for stage, event in self._stages.values():
            if rivals := checks.restarted_by(stage, self._by_kind[stage.kind]):
                self._findings.at(event, checks.rivalry(stage, [stage, *rivals]))

    def _mistakes(self, obj: Obj, pod: Obj | None) -> Iterator[Mistake]:
        kind = kind_of(obj)
        if kind in _AUTOSCALING:
            from seatrial.controllers.hpa.checks import mistakes

            yield from mistakes(obj, self._cluster)
        if kind in WORKLOADS:
            yield from annotation_checks.misplaced(
                obj, {key for each in self._by_kind[kind] for key in each.annotations}
            )
        if kind == "Node" and not self._by_kind[kind]:
            yield from annotation_checks.of_node(obj["metadata"])
        if pod is not None:
            yield from annotation_checks.of_run_for(pod["metadata"], pod["spec"], owner_kind(pod))
            if not self._by_kind["Pod"]:
                yield from annotation_checks.without_stages(pod["metadata"], owner_kind(pod))
            placed = "nodeName" in pod["spec"] or owner_kind(pod) == "DaemonSet"
            if not placed and (text := shut_out(pod, self._taints)):
                yield text, ""
        if stages := self._by_kind["Pod" if pod else kind]:
            from seatrial.controllers.stages import checks
            from seatrial.controllers.stages.eval_context import Addresses, EvalContext

            yield from checks.of_keys((pod or obj)["metadata"], *checks.keys_read(stages))
            if pod is not None:
                start = self._timeline.start
                around = EvalContext(start, start, Addresses(self._cluster), 0, "", 0)
                yield from checks.of_pod(pod, owner_kind(pod), stages, around)


def _rank(event: Event) -> int:
    return apply_rank(kind_of(event.obj))
