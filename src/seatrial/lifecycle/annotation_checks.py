"""Mistakes in the annotations that time a pod, for a run and for `lint` alike. Each text names the fix."""

from collections.abc import Collection, Iterator
from functools import lru_cache

from seatrial.errors import InputError
from seatrial.kube.objects import EMPTY, Obj, annotations_of, controller_of, key_of
from seatrial.kube.pods import EXIT_CODE, RUN_FOR, pod_template_of
from seatrial.kube.shapes import nearest
from seatrial.lifecycle.pod_timing import COMPLETE, DELAYS, KWOK, SERVICES, exit_code, run_time, wait_of
from seatrial.notices import IfOpenEnded, Notices

Mistake = tuple[str, str]
"""What is wrong and its fix, the same for all cases of its kind; and what is particular to this case."""

GENERAL_SET = "KWOK's general pod Stages (kustomize/stage/pod/general)"
NO_RUN_TIME = f"Jobs with no run time finish at once; add `{RUN_FOR}: 90s` to spec.template.metadata.annotations"
_OURS = (RUN_FOR, EXIT_CODE)
_JITTERS = {delay.replace("/delay", "/jitter-delay"): delay for delay in DELAYS}


class Reporter:
    """Counts each kind of mistake once for an object, or for the controller of a pod."""

    def __init__(self, notices: Notices) -> None:
        self._notices = notices
        self._told: set[tuple[str, str]] = set()

    def report(self, obj: Obj, text: str, detail: str = "") -> None:
        name = known_as(obj)
        if (text, name) not in self._told:
            self._told.add((text, name))
            self._notices.count(text, "object", f"{name}: {detail}" if detail else name)


def known_as(obj: Obj) -> str:
    controller = controller_of(obj) if obj["kind"] in ("Pod", "Job") else None
    if controller is None:
        return f"{obj['kind']} {key_of(obj)}"
    return f"{controller['kind']} {obj['metadata']['namespace']}/{controller['name']}"


def is_kwok_key(key: str) -> bool:
    return "stage.kwok" in key.lower()


def misplaced(workload: Obj, read: Collection[str] = ()) -> Iterator[Mistake]:
    """Pod annotations on a workload itself. `read` are those that Stages of the workload's own kind read."""
    job_template = workload.get("spec", EMPTY).get("jobTemplate", EMPTY)
    outer = {**annotations_of(workload), **job_template.get("metadata", EMPTY).get("annotations", EMPTY)}
    if not outer:
        return
    inner = (pod_template_of(workload) or EMPTY).get("metadata", EMPTY).get("annotations", EMPTY)
    keys = [key for key in outer if (key in _OURS or is_kwok_key(key)) and key not in inner and key not in read]
    if keys:
        path = f"spec.{'jobTemplate.spec.' if job_template else ''}template.metadata.annotations"
        yield f"annotations on a {workload['kind']} do not reach its pods; move them to {path}", keys[0]


def of_run_for(meta: Obj, spec: Obj, owner: str) -> Iterator[Mistake]:
    """Raises InputError for a run time or exit code that cannot be read."""
    annotations = meta.get("annotations", EMPTY)
    for key in annotations:
        if key[:3].lower() in ("sea", "run", "exi") and key not in _OURS and (meant := _meant(key)):
            yield f"the annotation {key} has no effect; did you mean {meant}?", ""
    for key in _OURS:
        if key in meta.get("labels", EMPTY) and key not in annotations:
            yield f"{key} has no effect as a label; move it to the annotations", ""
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
        if owner == "Job":
            yield NO_RUN_TIME, ""
        elif EXIT_CODE in annotations:
            yield f"{EXIT_CODE} has no effect on a pod that never ends; add {RUN_FOR}", ""


def unreadable_delay(where: str, value: object, outcome: str) -> Mistake:
    text = str(value).strip()[:60]
    if text.isascii() and text.isdigit():
        seconds = f"{int(text) // 1000}s or " if text.endswith("000") else ""
        fix = f"{seconds}{text}ms" if seconds else f"{text}s or {text}ms"
        return f"a delay has no unit, so {outcome}", f'{where} is "{text}"; write {fix}'
    return f"a delay is not a Go duration, so {outcome}; write it like 90s, 1h30m or 48h", f'{where} is "{text}"'


@lru_cache(maxsize=1024)
def _meant(key: str) -> str | None:
    return nearest(key, _OURS, cutoff=0.88) or nearest(f"seatrial.io/{key}", _OURS, cutoff=0.93)
