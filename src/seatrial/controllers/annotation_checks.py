"""Mistakes in the annotations that time a pod, for a run and for `lint` alike. Each text names the fix."""

from collections.abc import Collection, Iterator
from functools import lru_cache

from seatrial.base.errors import InputError, nearest
from seatrial.base.warnings import IfOpenEnded, Unknown, Warnings
from seatrial.controllers.pod_timing import COMPLETE, DELAYS, DELETE, KWOK, SERVICES, exit_code, run_time, wait_of
from seatrial.kube.objects import EMPTY, Obj, annotations_of, controller_of, key_of, labels_of
from seatrial.kube.pods import EXIT_CODE, RUN_FOR
from seatrial.kube.workloads import KEEPS_RUNNING, RECURRING, pod_template_of
from seatrial.sources.formats.manifests.reader import CREATE_AT, DELETE_AT

Mistake = tuple[str, str]
"""What is wrong and its fix, the same for all cases of its kind; and what is particular to this case."""

GENERAL_SET = "KWOK's general pod Stages (kustomize/stage/pod/general)"
NO_RUN_TIME = f"Jobs with no run time finish at once; add `{RUN_FOR}: 90s` to spec.template.metadata.annotations"
RUN_AGAIN = Unknown("a Job that is given again is updated, and does not run again; give the second another name")
_OURS = (RUN_FOR, EXIT_CODE)
_MOMENTS = (CREATE_AT, DELETE_AT)
_JITTERS = {delay.replace("/delay", "/jitter-delay"): delay for delay in DELAYS}


class Reporter:
    """Counts each kind of mistake once for an object, or for the controller of a pod."""

    def __init__(self, warnings: Warnings) -> None:
        self._warnings = warnings
        self._told: set[tuple[str, str]] = set()

    def report(self, obj: Obj, text: str, detail: str = "") -> None:
        name = known_as(obj)
        if (text, name) not in self._told:
            self._told.add((text, name))
            self._warnings.count(text, "object", f"{name}: {detail}" if detail else name)


def known_as(obj: Obj) -> str:
    controller = controller_of(obj) if obj["kind"] in ("Pod", "Job") else None
    if controller is None:
        return f"{obj['kind']} {key_of(obj)}"
    kind, name = controller["kind"], controller["name"]
    if kind == "Job" and RECURRING in annotations_of(obj):
        kind, name = "CronJob", name.rpartition("-")[0]
    return f"{kind} {obj['metadata']['namespace']}/{name}"


def is_kwok_key(key: str) -> bool:
    return "stage.kwok" in key.lower()


def misplaced(workload: Obj, read: Collection[str] = ()) -> Iterator[Mistake]:
    """Pod annotations on a workload itself. `read` are those that Stages of the workload's own kind read."""
    yield from _as_labels(workload["metadata"])
    job_template = workload.get("spec", EMPTY).get("jobTemplate", EMPTY) if workload["kind"] == "CronJob" else EMPTY
    outer = {**annotations_of(workload), **job_template.get("metadata", EMPTY).get("annotations", EMPTY)}
    if not outer:
        return
    inner = (pod_template_of(workload) or EMPTY).get("metadata", EMPTY).get("annotations", EMPTY)
    keys = [key for key in outer if (key in _OURS or is_kwok_key(key)) and key not in inner and key not in read]
    if keys:
        path = f"spec.{'jobTemplate.spec.' if job_template else ''}template.metadata.annotations"
        yield f"annotations on a {workload['kind']} do not reach its pods; move them to {path}", keys[0]


def is_rerun(old: Obj, new: Obj) -> bool:
    """Whether a later version of a Job is meant as another: it has another template, or nothing new but its time."""
    if old["spec"] != new["spec"]:
        return _has_new_template(old, new) and not old["spec"].get("suspend")
    before, after = annotations_of(old), annotations_of(new)
    changed = {key for key, _ in before.items() ^ after.items()}
    return changed == {CREATE_AT} and labels_of(old) == labels_of(new)


def _has_new_template(old: Obj, new: Obj) -> bool:
    """A cluster's Job has its controller's labels, may have been redacted, and may be given a run time."""
    before, after = old["spec"]["template"], new["spec"]["template"]
    if KEEPS_RUNNING not in annotations_of(old) and "selector" not in old["spec"]:
        return bool(before != after)
    from seatrial.record.minimal import UNREAD_FIELDS
    from seatrial.record.redaction.templates import least_hash

    return len({least_hash({"spec": each["spec"]}, [UNREAD_FIELDS]) for each in (before, after)}) > 1


def of_run_for(meta: Obj, spec: Obj, owner: str) -> Iterator[Mistake]:
    """Raises InputError for a run time or exit code that cannot be read."""
    annotations = meta.get("annotations", EMPTY)
    for key in annotations:
        if key[:3].lower() in ("sea", "run", "exi") and key not in _OURS and (meant := _meant(key)):
            yield f"the annotation {key} has no effect; did you mean {meant}?", ""
    yield from _as_labels(meta)
    for key in _MOMENTS if owner else ():
        if key in annotations:
            yield f"{key} has no effect in a pod template; move it to the workload's own annotations", ""
    if DELETE in annotations and DELETE_AT in annotations and not owner:
        yield f"{DELETE} has no effect beside {DELETE_AT}, which is when the pod is gone; add the delay to that", ""
    if RUN_FOR in annotations and run_time(annotations[RUN_FOR]) < 0:
        raise InputError(f"annotation {RUN_FOR}: a run time cannot be negative")
    if exit_code(annotations) and spec.get("restartPolicy") == "OnFailure":
        yield (
            "containers are not restarted in place: with restartPolicy OnFailure too, a failing pod ends as Failed",
            "",
        )
    if RUN_FOR in annotations and owner in SERVICES:
        text = f"pods of a Deployment or the like that end by {RUN_FOR} are replaced for ever"
        yield IfOpenEnded(f"{text}, so they do not extend the run; give --until, or use a Job"), ""


def without_stages(meta: Obj, owner: str) -> Iterator[Mistake]:
    annotations = meta.get("annotations", EMPTY)
    for key in filter(is_kwok_key, annotations):
        value = annotations[key]
        if key in DELAYS:
            if wait_of(value) is None:
                yield unreadable_delay(key, value, "it is ignored")
        elif key in _JITTERS:
            if _JITTERS[key] not in annotations or wait_of(value) != wait_of(annotations[_JITTERS[key]]):
                yield (
                    f"with no Stage loaded, delay is exact and jitter-delay is ignored; for jitter load {GENERAL_SET}",
                    key,
                )
        else:
            meant = None if key.endswith(KWOK) else nearest(key, [*DELAYS, *_JITTERS], cutoff=0.93)
            fix = f"did you mean {meant}?" if meant else "load the Stage that reads it"
            yield f"the annotation {key} has no effect with no Stage loaded; {fix}", ""
    for key in filter(is_kwok_key, meta.get("labels", EMPTY)):
        fix = "move it to the annotations" if key in DELAYS else f"load the Stage that reads it, or use {EXIT_CODE}"
        yield f"the label {key} has no effect with no Stage loaded; {fix}", ""
    if COMPLETE in annotations and RUN_FOR in annotations:
        yield f"{COMPLETE} is ignored where {RUN_FOR} is set; keep one of them", ""
    elif COMPLETE in annotations and owner in SERVICES:
        yield f"{COMPLETE} has no effect on pods of a Deployment or the like, which never complete; use a Job", ""
    if RUN_FOR not in annotations and wait_of(annotations.get(COMPLETE, "")) is None:
        if owner == "Job" and KEEPS_RUNNING not in annotations:
            yield NO_RUN_TIME, ""
        elif EXIT_CODE in annotations:
            yield f"{EXIT_CODE} has no effect on a pod that never ends; add {RUN_FOR}", ""


def of_node(meta: Obj) -> Iterator[Mistake]:
    """For a node that no Stage drives."""
    for key in (*meta.get("annotations", ()), *meta.get("labels", ())):
        if KWOK in key:
            yield f"{key} has no effect with no node Stage loaded; load the Stage that reads it", ""
        elif key in _OURS:
            yield f"{key} has no effect on a node; {DELETE_AT} removes one", ""


def unreadable_delay(where: str, value: object, outcome: str) -> Mistake:
    text = str(value).strip()[:60]
    if text.isascii() and text.isdigit():
        seconds = f"{int(text) // 1000}s or " if text.endswith("000") else ""
        fix = f"{seconds}{text}ms" if seconds else f"{text}s or {text}ms"
        return f"a delay has no unit, so {outcome}", f'{where} is "{text}"; write {fix}'
    return f"a delay is not a Go duration, so {outcome}; write it like 90s, 1h30m or 48h", f'{where} is "{text}"'


def _as_labels(meta: Obj) -> Iterator[Mistake]:
    for key in meta.get("labels", ()):
        if (key in _OURS or key in _MOMENTS) and key not in meta.get("annotations", EMPTY):
            yield f"{key} has no effect as a label; move it to the annotations", ""


@lru_cache(maxsize=1024)
def _meant(key: str) -> str | None:
    return nearest(key, _OURS, cutoff=0.88) or nearest(f"seatrial.io/{key}", _OURS, cutoff=0.93)
