"""Mistakes that show in a Stage, in an object beside the Stages for its kind, or in one that no Stage moves on."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from seatrial.base.errors import InputError, nearest
from seatrial.controllers.annotation_checks import GENERAL_SET, Mistake, is_kwok_key
from seatrial.controllers.pod_timing import DELAYS, owner_kind
from seatrial.controllers.stages.eval_context import EvalContext
from seatrial.controllers.stages.expressions import CelTerm, Computed, JqTerm
from seatrial.controllers.stages.jq_queries import query
from seatrial.controllers.stages.stage import OWN_TYPE, Stage
from seatrial.controllers.stages.writes import TYPED
from seatrial.kube.kinds import KINDS, WORKLOADS
from seatrial.kube.objects import EMPTY, Obj, annotations_of, condition_of, is_terminating
from seatrial.kube.pods import EXIT_CODE, RUN_FOR, is_finished, phase_of
from seatrial.kube.times import format_duration
from seatrial.kube.workloads import is_recorded

_PHASES = {
    "Pod": ("Pending", "Running", "Succeeded", "Failed", "Unknown"),
    "Node": ("Pending", "Running", "Terminated"),
    "PersistentVolume": ("Pending", "Available", "Bound", "Released", "Failed"),
    "PersistentVolumeClaim": ("Pending", "Bound", "Lost"),
    "Namespace": ("Active", "Terminating"),
}
_CONDITION_STATUS = re.compile(r"\.conditions\b.*\.status\s*$")
_NUMERIC = re.compile(
    r"\.(restartCount|exitCode|priority|\w*[rR]eplicas|\w*[gG]eneration|\w+Seconds|completions|parallelism|"
    r"backoffLimit|status\.(active|succeeded|failed|ready))\s*$"
)
_FIELD = re.compile(r"\.(?!(?:metadata|spec|status)\b)(\w+)")
_ACTION = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_CLOSED_TO_CEL = re.compile(
    r"""\bself\.(kind|apiVersion)\b|\.(?:(ownerReferences|conditions|\w*ontainerStatuses|tolerations|volumes|taints
    |addresses|ports|env)(?:\[[^\]]*\]\.|\.(?!size\b)\w+\()|(affinity|securityContext|nodeInfo)\.
    |(requests|limits|capacity|allocatable)\.(?!size\b))""",
    re.VERBOSE,
)
_NOT_IN_GOJQ = re.compile(r"\(\?<?[=!]|\bkeys_unsorted\b|\$__loc__|\binput_line_number\b")
UNCERTAIN_NUMBER = "KWOK may take a number from jq otherwise, as it tells integers from floats; add `| tostring`"
SAME_NAME = "Stages share a name, and as with kubectl apply only the last counts; rename one to keep both"
NEVER_STARTED = (
    f"no Stage starts a Pending pod, and any pod Stage turns the built-in kubelet off; add {GENERAL_SET} or pod/fast"
)


def of_stage(stage: Stage) -> Iterator[str]:
    yield from _of_fields(stage)
    yield from _of_target(stage)
    if stage.terms is None:
        yield "a Stage with no selector matches nothing; `selector: {}` matches everything"
    for term in stage.terms or ():
        if isinstance(term, JqTerm):
            yield from _of_term(stage, term)
    yield from _of_expressions(stage)
    yield from _of_delay(stage.spec.get("delay", EMPTY), stage)
    following = stage.spec.get("next", EMPTY)
    if stage.spec.get("steps") and following:
        yield "a Stage's `next` is ignored when it has `steps`; keep one of them"
    elif following.get("patches") and "statusTemplate" in following:
        yield "a Stage's statusTemplate is ignored when it has `patches`; keep one of them"
    if not stage.steps:
        yield "a Stage with neither `next` nor `steps` does nothing; add one"
    for patch in (step["patch"] for step in stage.steps if "patch" in step):
        root = patch.get("root")
        if root and _ACTION.sub("", patch.get("template", "")).lstrip().startswith(f"{root}:"):
            yield f"a Stage's template is already under `{root}`, so it writes {root}.{root}; remove its `{root}:` line"


def _of_fields(stage: Stage) -> Iterator[str]:
    written = stage.written["spec"]
    for stray in stage.strays:
        path = stray.split()[2]
        parent = written.get("delay") if path.startswith("spec.delay.") else written
        empty = [name for name, value in parent.items() if name.endswith("From") and not value]
        if empty and path.endswith((".expressionFrom", ".jq", ".cel")):
            yield f"a Stage's field {path} is not known there, and {empty[0]} is empty; indent it under {empty[0]}"
        else:
            yield stray


def _of_target(stage: Stage) -> Iterator[str]:
    reference = stage.spec["resourceRef"]
    group, kind = reference.get("apiGroup", "v1"), reference["kind"]
    known = KINDS.get(nearest(kind, KINDS, cutoff=0.85) or "")
    built_in = "." not in group or ".k8s.io" in group
    if known and built_in and (kind != known.name or group.split("/")[0] != known.api_version.split("/")[0]):
        fix = f"write `resourceRef: {{apiGroup: {known.api_version}, kind: {known.name}}}`"
        yield f"KWOK knows no {kind} in {group}; {fix}"
    elif "/" not in group and group != "v1":
        yield f"resourceRef.apiGroup needs the version too; write it like {group}/v1"


def _of_expressions(stage: Stage) -> Iterator[str]:
    """What runs here as it is meant, but not in KWOK."""
    sources = [Computed(term.expression, cel=not isinstance(term, JqTerm)) for term in stage.terms or ()]
    if stage.kind in TYPED and any(map(OWN_TYPE.search, [*(each.expression for each in sources), *stage.templates])):
        yield f"as in KWOK, a Stage sees no `.kind` or `.apiVersion` in a {stage.kind}; write it out"
    for source in filter(None, (*sources, stage.weight_from, stage.duration_from, stage.jitter_from)):
        if not source.cel and (found := _NOT_IN_GOJQ.search(source.expression)):
            yield f"KWOK's jq has no `{found[0]}`, so this Stage acts otherwise there; do without it"
        if source.cel and stage.kind in TYPED and (found := _CLOSED_TO_CEL.search(source.expression)):
            part = f"{found[found.lastindex or 0]} of a {stage.kind}"
            yield f"KWOK's CEL cannot read the {part} by field name, so this Stage fails there; write it in jq"


def _of_term(stage: Stage, term: JqTerm) -> Iterator[str]:
    is_phase = term.expression.strip() == ".status.phase"
    if is_phase and stage.kind in WORKLOADS and term.operator in ("In", "Exists"):
        fix = "for its pods write `resourceRef: {apiGroup: v1, kind: Pod}`"
        yield f"a Stage matches no {stage.kind}, since a {stage.kind} has no `.status.phase`; {fix}"
    if term.values and _NUMERIC.search(term.expression):
        yield numeric(term)
    possible = _PHASES.get(stage.kind, ()) if is_phase else ()
    if _CONDITION_STATUS.search(term.expression) and stage.kind in KINDS:
        possible = ("True", "False", "Unknown")
    for value in term.values if possible else ():
        if value not in possible:
            yield never_equal(term, value, possible)


def numeric(term: JqTerm) -> str:
    key = term.expression.strip()
    return f"`{key}` gives a number, which never equals a Stage's values; write `{key} | tostring`"


def never_equal(term: JqTerm, value: str, possible: Sequence[str]) -> str:
    meant = nearest(value, possible, cutoff=0.6)
    fix = f"; write {meant}" if meant else ""
    wanted = f'a selector wants `{term.expression}` to be "{value}"'
    return f"{wanted}, which never matches: the values are {', '.join(possible)}{fix}"


def _of_delay(delay: Obj, stage: Stage) -> Iterator[str]:
    least, most = delay.get("durationMilliseconds", 0), delay.get("jitterDurationMilliseconds")
    if most is not None and most < least:
        cut = f"{format_duration(least * 10**6)} to {format_duration(most * 10**6)}"
        yield f"jitterDurationMilliseconds is an upper limit, and cuts {cut}; remove it or raise it to {least + most}"
    if "cel" in delay.get("jitterDurationFrom", EMPTY) and stage.jitter_from is None:
        yield "KWOK ignores CEL in jitterDurationFrom; write it in jq"


def restarted_by(stage: Stage, stages: Sequence[Stage]) -> list[Stage]:
    """The rivals of a Stage that plainly matches its own result: it writes the time, and no field that it selects."""
    terms = stage.terms
    if terms is None or not stage.only_patches or not stage.writes("Now"):
        return []
    if any("finalizers" in step for step in stage.steps) or not all(isinstance(term, JqTerm) for term in terms):
        return []
    if stage.writes(*(field for term in terms for field in _FIELD.findall(term.expression))):
        return []
    others = (each for each in stages if each is not stage and each.terms is not None and set(terms) <= set(each.terms))
    return [each for each in others if stage.spec.get("weight") or not each.spec.get("weight")]


def rivalry(stage: Stage, rivals: Sequence[Stage]) -> str:
    names = " and ".join(sorted(each.name for each in rivals))
    text = f"Stages {names} compete, and {stage.name} matches its own result: each time it wins, all waits"
    return f"{text} start again; add a term to its selector that its patch makes false"


def keys_read(stages: Sequence[Stage]) -> tuple[frozenset[str], frozenset[str]]:
    """The annotations and the labels."""
    annotations = frozenset(key for stage in stages for key in stage.annotations)
    return annotations, frozenset(key for stage in stages for key in stage.labels)


def of_keys(meta: Obj, annotations: frozenset[str], labels: frozenset[str]) -> Iterator[Mistake]:
    """Annotations and labels that are meant for Stages, and are not among those read."""
    for key in meta.get("annotations", EMPTY):
        if key in annotations:
            continue
        if key in labels and is_kwok_key(key):
            yield f"{key} has no effect as an annotation; Stages read it as a label, so move it to metadata.labels", ""
        elif is_kwok_key(key):
            yield _unread("annotation", key, annotations)
    for key in filter(is_kwok_key, meta.get("labels", EMPTY)):
        if key in annotations and key not in labels:
            yield f"{key} has no effect as a label; Stages read it as an annotation, so move it there", ""
        elif key not in labels:
            yield _unread("label", key, labels)
    if EXIT_CODE in meta.get("annotations", EMPTY) and RUN_FOR not in meta["annotations"]:
        yield f"while Stages drive pods, {EXIT_CODE} has no effect without {RUN_FOR}; add that", ""


@lru_cache(maxsize=1024)
def _unread(what: str, key: str, read: frozenset[str]) -> Mistake:
    if key.replace("/jitter-delay", "/delay") in DELAYS:
        return f"no loaded Stage reads these delay {what}s; name them in a durationFrom, or use {GENERAL_SET}", key
    meant = nearest(key, read, cutoff=0.9)
    fix = f"did you mean {meant}?" if meant else "load the Stage that does"
    return f"no loaded Stage reads the {what} {key}; {fix}", ""


def of_pod(pod: Obj, owner: str, stages: Sequence[Stage], context: EvalContext) -> Iterator[Mistake]:
    """What a run would say of a pod's delays, as far as the pod shows it before it has a node."""
    annotations = pod["metadata"].get("annotations", EMPTY)
    for stage in stages:
        if stage.annotations & annotations.keys():
            found: list[Mistake] = []
            with suppress(InputError):
                stage.weight(pod, context, lambda *mistake: found.append(mistake))  # noqa: B023 (called at once)
                stage.delay(pod, context, lambda *mistake: found.append(mistake))  # noqa: B023
            yield from found
    if text := needs_job(annotations, owner, stages):
        yield text, ""
    if not any(stage.writes("Running", "Succeeded", "Failed") and _may_match_pending(stage) for stage in stages):
        yield NEVER_STARTED, ""


def needs_job(annotations: Obj, owner: str, stages: Sequence[Stage]) -> str | None:
    for stage in () if owner == "Job" or RUN_FOR in annotations else stages:
        read = sorted(stage.annotations & annotations.keys())
        if read and any(_wants_job(term) for term in stage.terms or () if isinstance(term, JqTerm)):
            fix = f"put the pod in a Job, or give it {RUN_FOR}"
            return f"{read[0]} has no effect, as no Job owns the pod and Stage {stage.name} needs one; {fix}"
    return None


def _wants_job(term: JqTerm) -> bool:
    return "ownerReferences" in term.expression and term.operator == "In" and term.values == ("Job",)


def _may_match_pending(stage: Stage) -> bool:
    phases = [term for term in stage.terms or () if isinstance(term, JqTerm) and term.expression == ".status.phase"]
    return stage.terms is not None and all(term.operator != "In" or "Pending" in term.values for term in phases)


def of_stalled(obj: Obj, kind: str, stages: Sequence[Stage], context: EvalContext) -> Iterator[Mistake]:
    """Why no Stage will change an object, where its user probably meant one to."""
    if kind == "Node" and condition_of(obj, "Ready") is None:
        text = "no Stage makes a new node Ready, and any node Stage turns the built-in readiness off"
        yield f"{text}; add KWOK's kustomize/stage/node/fast", ""
    if kind != "Pod" or (is_finished(obj) and not is_terminating(obj)):
        return
    annotations = annotations_of(obj)
    if is_terminating(obj):
        if not obj["metadata"].get("finalizers"):
            text = f"no Stage removes a deleted pod, so it keeps its room; add pod-delete of {GENERAL_SET}"
            yield text, _nearest([stage for stage in stages if stage.deletes], obj, context)
    elif phase_of(obj) == "Pending":
        yield NEVER_STARTED, _nearest([stage for stage in stages if stage.writes("Running")], obj, context)
    elif ownerless := needs_job(annotations, owner_kind(obj), stages):
        yield ownerless, ""
    elif RUN_FOR not in annotations and not is_recorded(obj):
        enders = [stage for stage in stages if stage.writes("Succeeded")]
        if owner_kind(obj) == "Job" or any(stage.annotations & annotations.keys() for stage in enders):
            text = (
                f"no Stage ends a Running pod, so it keeps its room; mend the Stage that should, or give it {RUN_FOR}"
            )
            yield text, _nearest(enders, obj, context)


def near_misses(stages: Collection[Stage], obj: Obj, context: EvalContext) -> Iterator[tuple[Stage, str]]:
    """Stages that would match but for a letter's case or a number."""
    for stage in stages:
        unmet = _unmet(stage, obj, context)
        if len(unmet) != 1 or not isinstance(term := unmet[0], JqTerm) or term.operator != "In":
            continue
        for value in query(term.expression)(obj, context.now):
            alike = [wanted for wanted in term.values if wanted.lower() == str(value).lower()]
            if alike and (text := term.as_text(value)):
                yield stage, never_equal(term, alike[0], [text])
            elif alike:
                yield stage, numeric(term)


def _nearest(stages: Sequence[Stage], obj: Obj, context: EvalContext) -> str:
    misses = [(stage, unmet) for stage in stages if (unmet := _unmet(stage, obj, context))]
    if not misses:
        return ""
    stage, (term, *_) = min(misses, key=lambda miss: len(miss[1]))
    if isinstance(term, CelTerm):
        return f"Stage {stage.name} wants {term}"
    seen = ", ".join(str(value)[:60] for value in query(term.expression)(obj, context.now)[:3])
    return f"Stage {stage.name} wants {term}, and saw {seen or 'nothing'}"


def _unmet(stage: Stage, obj: Obj, context: EvalContext) -> list[JqTerm | CelTerm]:
    try:
        return [term for term in stage.terms or () if not term.holds(obj, context)]
    except InputError:
        return []


def matching(stages: Sequence[Stage], obj: Obj, context: EvalContext) -> list[Stage]:
    try:
        return [stage for stage in stages if stage.matches(obj, context)]
    except InputError:
        return []
