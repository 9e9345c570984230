"""SimKube traces. One holds workloads, or pods without owners, and how long their pods ran; it has no nodes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import msgspec

from seatrial.base.errors import InputError, LimitError
from seatrial.base.warnings import Note, Warnings, counted
from seatrial.kube.kinds import KINDS
from seatrial.kube.objects import Obj
from seatrial.kube.pods import RUN_FOR
from seatrial.kube.times import SECOND, format_duration
from seatrial.sources.formats.recording.rows import HeldRows, TranslatedEvent, as_rows
from seatrial.sources.text.content import whole_binary, whole_text
from seatrial.sources.text.files import File
from seatrial.sources.text.json_text import too_deep

_Time = Annotated[int, msgspec.Meta(ge=0, lt=7_000_000_000)]
_Identity = tuple[str, str]
"""A kind, and `namespace/name`."""
_TEMPLATES = {"Pod": (), "Job": ("spec", "template"), "CronJob": ("spec", "jobTemplate", "spec", "template")}
_JOB_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")


class _TraceEvent(msgspec.Struct):
    ts: _Time
    applied_objs: list[Obj]
    deleted_objs: list[Obj]


class _PodLifecycle(msgspec.Struct, rename="pascal"):
    finished: tuple[_Time, _Time] | None = None
    running: _Time | None = None


class _Trace(msgspec.Struct):
    events: list[_TraceEvent]
    version: int = 2
    pod_lifecycles: dict[Any, dict[Any, list[_PodLifecycle | str]]] = {}


class _TracedObject(NamedTuple):
    """One object of a name, from its first apply to that of the next such object."""

    begin: int
    versions: list[Obj]


def simkube_rows(file: File, warnings: Warnings, *, packed: bool) -> HeldRows:
    trace = _decoded(file, packed=packed)
    if not any(event.applied_objs for event in trace.events):
        raise InputError(f"{file.name} is a SimKube trace with no objects; export it again, over a longer window")
    incarnations: defaultdict[_Identity, list[_TracedObject]] = defaultdict(list)
    try:
        changes = list(_changes(trace, incarnations))
        _set_run_times(trace, incarnations, warnings)
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{file.name}: an object of this SimKube trace is malformed; export it again") from None
    warnings.add(
        Note(
            f"{file.name} is read as a SimKube trace of {counted(len(incarnations), 'object')}\n"
            "It has no nodes or placements: the nodes must come from another source, and every pod is scheduled "
            "afresh.\nA pod that finished keeps its run time, counted from its simulated binding, and ends as "
            "Succeeded."
        )
    )
    return as_rows(file.name, min(event.ts for event in trace.events) * SECOND, changes)


def _decoded(file: File, *, packed: bool) -> _Trace:
    try:
        value = msgspec.msgpack.decode(whole_binary(file)) if packed else msgspec.json.decode(whole_text(file))
        if isinstance(value, list) and len(value) == 4:
            value = {"events": value[1], "pod_lifecycles": value[3]}
        if isinstance(value, dict) and value.get("version", 2) != 2:
            raise InputError(f"{file.name} is a SimKube trace of version {value['version']!r:.20}; 1 and 2 are read")
        return msgspec.convert(value, _Trace)
    except RecursionError:
        raise LimitError(f"{file.name}: {too_deep()}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, TypeError) as error:
        raise InputError(f"{file.name} is not a whole SimKube trace ({error}); export it again") from None


def _changes(trace: _Trace, incarnations: defaultdict[_Identity, list[_TracedObject]]) -> Iterator[TranslatedEvent]:
    """An object whose owner is in the trace is left out, as the owner will make it again."""
    traced = {_identity(obj) for event in trace.events for obj in event.applied_objs}
    present: set[_Identity] = set()
    owned: set[_Identity] = set()
    for number, event in enumerate(sorted(trace.events, key=lambda event: event.ts), 1):
        for obj in event.applied_objs:
            identity = _identity(obj)
            if _owners(obj) & traced:
                owned.add(identity)
                continue
            if identity not in present:
                incarnations[identity].append(_TracedObject(event.ts, []))
            incarnations[identity][-1].versions.append(_as_submitted(obj))
            yield TranslatedEvent(number, event.ts * SECOND, "Update" if identity in present else "Add", obj)
            present.add(identity)
        for obj in event.deleted_objs:
            if _identity(obj) not in owned:
                present.discard(_identity(obj))
                meta = {key: obj["metadata"][key] for key in ("name", "namespace") if key in obj["metadata"]}
                stub = {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": meta}
                yield TranslatedEvent(number, event.ts * SECOND, "Delete", stub)


def _identity(obj: Obj) -> _Identity:
    return obj["kind"], f"{obj['metadata'].get('namespace') or ''}/{obj['metadata']['name']}"


def _owners(obj: Obj) -> set[_Identity]:
    meta = obj["metadata"]
    return {
        (each["kind"], f"{meta.get('namespace') or ''}/{each['name']}") for each in meta.get("ownerReferences") or ()
    }


def _as_submitted(obj: Obj) -> Obj:
    """Strips, in place, what the traced cluster added: the object has only just been decoded."""
    obj.pop("status", None)
    for key in ("uid", "ownerReferences"):
        obj["metadata"].pop(key, None)
    spec = obj.get("spec") or {}
    if obj["kind"] == "Pod":
        spec.pop("nodeName", None)
    elif obj["kind"] == "Job" and obj["apiVersion"] == "batch/v1" and not spec.get("manualSelector"):
        spec.pop("selector", None)
        for key in _JOB_LABELS:
            (((spec.get("template") or {}).get("metadata") or {}).get("labels") or {}).pop(key, None)
    return obj


def _set_run_times(trace: _Trace, incarnations: dict[_Identity, list[_TracedObject]], warnings: Warnings) -> None:
    runs = _finished_runs(trace)
    end = max(event.ts for event in trace.events)
    for (kind, key), successive in incarnations.items():
        known = KINDS.get(kind)
        if known is None or known.api_version != successive[0].versions[0]["apiVersion"]:
            warnings.count("SimKube objects of kinds with no controller here create no pods", "object", f"{kind} {key}")
            continue
        own = runs.get((kind, key)) or runs.get(("", key), [])
        edges = [0, *(incarnation.begin for incarnation in successive[1:]), 2**63]
        for incarnation, low, high in zip(successive, edges, edges[1:], strict=False) if kind in _TEMPLATES else ():
            lengths = [stop - start for start, stop in own if low <= start < high]
            if (run_time := _run_time(f"{kind} {key}", lengths, end - incarnation.begin, warnings)) is not None:
                for version in incarnation.versions:
                    _annotate(version, _TEMPLATES[kind], format_duration(run_time))


def _finished_runs(trace: _Trace) -> dict[_Identity, list[tuple[int, int]]]:
    """By owner. The first version of the format does not give the owner's kind."""
    return {
        (("", owner) if isinstance(owner, str) else (owner[0].rpartition(".")[2], owner[-1])): [
            (run.finished[0], max(run.finished))
            for runs in by_spec.values()
            for run in runs
            if isinstance(run, _PodLifecycle) and run.finished
        ]
        for owner, by_spec in trace.pod_lifecycles.items()
    }


def _run_time(owner: str, lengths: list[int], rest_of_trace: int, warnings: Warnings) -> int | None:
    if len(set(lengths)) > 1:
        text = "The pods of a SimKube workload ran for different times, and all are given the mean"
        warnings.count(text, "workload", f"{owner}: {min(lengths)}s to {max(lengths)}s")
    if lengths:
        return sum(lengths) * SECOND // len(lengths)
    if owner.startswith("Pod "):
        return None
    text = "No pod of a SimKube Job or CronJob was seen to finish, so each runs as long as the rest of the trace"
    warnings.count(text, "workload", owner)
    return rest_of_trace * SECOND


def _annotate(obj: Obj, path: tuple[str, ...], run_time: str) -> None:
    for key in (*path, "metadata", "annotations"):
        obj[key] = obj.get(key) or {}
        obj = obj[key]
    obj.setdefault(RUN_FOR, run_time)
