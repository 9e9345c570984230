"""Why no Stage moves an object on, where its user probably meant one to."""

from collections.abc import Collection, Iterator, Sequence

from seatrial.base.errors import InputError
from seatrial.controllers.annotation_checks import GENERAL_SET, Mistake
from seatrial.controllers.pod_timing import owner_kind
from seatrial.controllers.stages import checks
from seatrial.controllers.stages.eval_context import EvalContext
from seatrial.controllers.stages.expressions import CelTerm, JqTerm
from seatrial.controllers.stages.jq_queries import query
from seatrial.controllers.stages.stage import Stage
from seatrial.kube.objects import Obj, annotations_of, condition_of, is_terminating
from seatrial.kube.pods import RUN_FOR, is_finished, phase_of
from seatrial.kube.workloads import is_recorded


def of_object(obj: Obj, kind: str, stages: Sequence[Stage], context: EvalContext) -> Iterator[Mistake]:
    """For an object that no Stage will change."""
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
        yield checks.NEVER_STARTED, _nearest([stage for stage in stages if stage.writes("Running")], obj, context)
    elif ownerless := checks.needs_job(annotations, owner_kind(obj), stages):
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
                yield stage, checks.never_equal(term, alike[0], [text])
            elif alike:
                yield stage, checks.numeric(term)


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
