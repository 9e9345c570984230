"""One Stage: its fields, what it matches, how likely it is among rivals, how long it waits and what it then does.

Mirrors KWOK's pkg/apis/v1alpha1/stage_types.go and pkg/utils/lifecycle/lifecycle.go.
"""

import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from seatrial.base.errors import InputError, Inside
from seatrial.controllers.annotation_checks import unreadable_delay
from seatrial.controllers.stages import target_of
from seatrial.controllers.stages.eval_context import EvalContext
from seatrial.controllers.stages.expressions import CelTerm, Computed, JqTerm
from seatrial.controllers.stages.go_parsing import go_integer, go_wait
from seatrial.controllers.stages.jq_queries import is_go_integer, is_type_certain
from seatrial.controllers.stages.templates import template
from seatrial.controllers.stages.writes import TYPED
from seatrial.kube.field_schema import Integer, ListOf, OneOf, Record, UnknownField
from seatrial.kube.kinds.common import ANY_TEXT, FLAG, LABELS, METADATA, TEXT, TEXTS
from seatrial.kube.mentions import keys_in
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.times import format_duration

_MILLISECONDS = Integer(-(2**63) // 10**6, 2**63 // 10**6)
_OPERATOR = OneOf("In NotIn Exists DoesNotExist")
_EXPRESSION = Record("expression", "", expression=TEXT)
_FROM = Record("", "", expressionFrom=TEXT, jq=_EXPRESSION, cel=_EXPRESSION)
_REQUIREMENT = Record(
    "",
    "",
    key=TEXT,
    operator=_OPERATOR,
    values=TEXTS,
    jq=Record("key operator", "", key=TEXT, operator=_OPERATOR, values=TEXTS),
    cel=_EXPRESSION,
)
_DELAY = Record(
    "",
    "",
    durationMilliseconds=_MILLISECONDS,
    durationFrom=_FROM,
    jitterDurationMilliseconds=_MILLISECONDS,
    jitterDurationFrom=_FROM,
)
_EVENT = Record("", "type reason message")
_NAMES = ListOf(Record("value", "", value=TEXT))
_FINALIZERS = Record("", "", add=_NAMES, remove=_NAMES, empty=FLAG)
_PATCH = Record("", "impersonation", template=TEXT, root=TEXT, subresource=TEXT, type=OneOf("json merge strategic"))
_APPLY = Record("template", "impersonation", template=TEXT, subresource=TEXT, type=OneOf("apply merge strategic"))
_NEXT = Record(
    "",
    "statusPatchAs",
    event=_EVENT,
    finalizers=_FINALIZERS,
    delete=FLAG,
    patches=ListOf(_PATCH),
    statusTemplate=TEXT,
    statusSubresource=ANY_TEXT,
)
_SPEC = Record(
    "resourceRef",
    "",
    resourceRef=Record("kind", "", apiGroup=TEXT, kind=TEXT),
    selector=Record("", "", matchLabels=LABELS, matchAnnotations=LABELS, matchExpressions=ListOf(_REQUIREMENT)),
    weight=Integer(0),
    weightFrom=_FROM,
    delay=_DELAY,
    next=_NEXT,
    steps=ListOf(Record("", "", event=_EVENT, finalizers=_FINALIZERS, delete=FLAG, patch=_PATCH, apply=_APPLY)),
    immediateNextStage=FLAG,
)
STAGE_SHAPE = Record("metadata spec", "apiVersion kind status", metadata=METADATA, spec=_SPEC)
Complain = Callable[[str, str], None]
"""Hears of a mistake that KWOK would pass over: its kind, and the case."""

OWN_TYPE = re.compile(r"(?:^|\{\{-?|^del\()[\s$]*\.(?:kind|apiVersion)\b")
_MILLISECOND = 10**6
_UNSTEADY_TERM = re.compile(r"\b(now|Now|Rand|SinceSecond)\b|Heartbeat")
_UNSTEADY_TEMPLATE = re.compile(r"\{\{[^}]*(?<![\w$.])(now|ago|rand\w+|shuffle|uuidv4|durationRound)\b")


class Stage:
    def __init__(self, obj: Obj) -> None:
        """Raises InputError for what KWOK could never run."""
        self.name: str = obj["metadata"]["name"]
        self.written = obj
        self.strays: list[UnknownField] = []
        try:
            self._read(STAGE_SHAPE.repaired(obj, "", self.strays)["spec"])
        except InputError as error:
            raise InputError(f"Stage {self.name}: {error}").at(error.field) from None

    def _read(self, spec: Obj) -> None:
        self.spec = spec
        self.kind = target_of(self.written)
        self.terms = list(_terms(spec["selector"], self.kind)) if "selector" in spec else None
        delay = spec.get("delay", EMPTY)
        self.weight_from = _computed(spec, "weightFrom")
        self.duration_from = _computed(delay, "durationFrom")
        # KWOK reads only jq for the jitter, but then prefers CEL if both are given.
        has_jq = delay.get("jitterDurationFrom", EMPTY).keys() & {"jq", "expressionFrom"}
        self.jitter_from = _computed(delay, "jitterDurationFrom") if has_jq else None
        self._duration: int = delay.get("durationMilliseconds", 0) * _MILLISECOND
        self._jitter: int | None = None
        if "jitterDurationMilliseconds" in delay:
            self._jitter = delay["jitterDurationMilliseconds"] * _MILLISECOND
        self.steps: list[Obj] = spec.get("steps") or list(_steps(spec.get("next", EMPTY)))
        self.templates: list[str] = []
        for field, source in _templates(spec):
            with Inside(field):
                template(source, self.kind)
            self.templates.append(source)
        self.deletes = any(step.get("delete") for step in self.steps)
        self.only_patches = not self.deletes and not any("apply" in step for step in self.steps)
        terms = [term.expression for term in self.terms or ()]
        self.steady_terms = not any(map(_UNSTEADY_TERM.search, terms))
        self.steady_templates = not any(map(_UNSTEADY_TEMPLATE.search, self.templates))
        computed = [each.expression for each in (self.weight_from, self.duration_from, self.jitter_from) if each]
        self.reads_qos = any("qosClass" in each for each in (*terms, *computed, *self.templates))
        self.labels = keys_in([*terms, *computed, *self.templates], "labels")
        self.annotations = keys_in([*terms, *computed, *self.templates], "annotations")

    def matches(self, obj: Obj, context: EvalContext) -> bool:
        if self.terms is None:
            return False
        for term in self.terms:  # noqa: SIM110 (a generator costs more than the calls)
            if not term.holds(obj, context):
                return False
        return True

    def writes(self, *words: str) -> bool:
        return any(word in source for source in self.templates for word in words)

    def weight(self, obj: Obj, context: EvalContext, complain: Complain) -> int | None:
        """None takes the Stage out of the draw."""
        fixed: int = self.spec.get("weight", 0)
        source = self.weight_from
        value: Any = source and source.first(obj, context)
        if source is None or value is None:
            return fixed
        if source.cel:
            return _whole(source, value)
        if isinstance(value, str):
            if (weight := go_integer(value)) is None:
                text = "a weight is not a whole number, so its Stage is left out of the draw"
                complain(text, f'{named(source)} is "{value[:60]}"')
            return weight
        if type(value) in (int, float) and not is_type_certain(source.expression):
            context.doubt = source.expression
        if type(value) in (int, float) and not is_go_integer(source.expression, value):
            return _whole(source, value)
        complain(f"Stage {self.name} uses its fixed weight, as weightFrom gives no text; add `| tostring`", "")
        return fixed

    def delay(self, obj: Obj, context: EvalContext, complain: Complain) -> tuple[int, int]:
        """The wait lies from the first up to the second, or is the first if they are equal."""
        least, given = self._bound(self.duration_from, self._duration, obj, context, complain)
        if least is None:
            return 0, 0
        most, _ = self._bound(self.jitter_from, self._jitter, obj, context, complain)
        if most is None or most > least:
            return least, least if most is None else most
        if given and most < least and "deletionTimestamp" not in obj["metadata"]:
            complain(*self._cut(least, most))
        return most, most

    def _bound(
        self, source: Computed | None, fixed: int | None, obj: Obj, context: EvalContext, complain: Complain
    ) -> tuple[int | None, bool]:
        """The duration, and whether the object gave it."""
        value = source and source.first(obj, context)
        if source is None or value is None:
            return fixed, False
        wait = go_wait(str(value)) if isinstance(value, str) else None
        if source.cel:
            return (wait.nanoseconds if wait and not wait.absolute else _whole(source, value)), True
        if wait is not None:
            return wait.nanoseconds - context.now * wait.absolute, True
        if value == "":
            complain("an empty delay means no delay, not the Stage's default; give it a value", named(source))
            return None, False
        complain(*unreadable_delay(named(source), value, "the Stage's default is used"))
        return fixed, False

    def _cut(self, least: int, most: int) -> tuple[str, str]:
        wanted, cap = format_duration(least), format_duration(most)
        fix = "remove or raise its jitterDurationMilliseconds"
        if self.jitter_from:
            fix = f"set {named(self.jitter_from)} to the delay too"
        return (
            f"the jitter of Stage {self.name} is an upper limit, and cuts delays short; {fix}",
            f"{wanted} was cut to {cap}",
        )


def candidates(matched: Sequence[Stage], obj: Obj, context: EvalContext, complain: Complain) -> list[tuple[Stage, int]]:
    """The matching Stages that can be drawn, each with its share."""
    if len(matched) < 2:
        return [(stage, 1) for stage in matched]
    weighed = [(stage, stage.weight(obj, context, complain)) for stage in matched]
    for stage in (stage for stage, weight in weighed if weight and weight < 0):
        complain("a negative weight leaves its Stage out of the draw, but upsets KWOK's; give 0", f"Stage {stage.name}")
    return (
        [(stage, weight) for stage, weight in weighed if weight and weight > 0]
        or [(stage, 1) for stage, weight in weighed if weight == 0]
        or [(stage, 1) for stage in matched]
    )


def named(source: Computed) -> str:
    """The annotation that an expression reads, or else the expression."""
    keys = keys_in([source.expression], "annotations")
    return next(iter(keys)) if len(keys) == 1 else f"`{source.expression}`"


def _whole(source: Computed, value: Any) -> int:
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(f"`{source.expression[:120]}` gave {str(value)[:60]!r}, which is no number or duration")
    return int(value)


def _terms(selector: Obj, kind: str) -> Iterator[JqTerm | CelTerm]:
    for field, section in (("matchLabels", "labels"), ("matchAnnotations", "annotations")):
        for key, value in selector.get(field, EMPTY).items():
            yield JqTerm(f".metadata.{section}[{json.dumps(key)}]", "In", (value,))
    in_cel = []
    for position, entry in enumerate(selector.get("matchExpressions", ())):
        try:
            if "jq" in entry or "key" in entry or "cel" not in entry:
                yield _jq_term(entry.get("jq", entry), kind)
            else:
                Computed(entry["cel"]["expression"], cel=True).compile()
                in_cel.append(CelTerm(entry["cel"]["expression"]))
        except InputError as error:
            raise InputError(f"spec.selector.matchExpressions[{position}]: {error}") from None
    yield from in_cel


def _jq_term(entry: Obj, kind: str) -> JqTerm:
    if "key" not in entry or "operator" not in entry:
        raise InputError("it needs key and operator, or jq, or cel")
    operator, values = entry["operator"], tuple(entry.get("values", ()))
    if bool(values) != (operator in ("In", "NotIn")):
        raise InputError(f"the operator {operator} {'takes no values; remove them' if values else 'needs values'}")
    Computed(entry["key"]).compile()
    if kind in TYPED and OWN_TYPE.search(entry["key"]):
        return JqTerm(f"del(.kind, .apiVersion) | {entry['key']}", operator, values)
    return JqTerm(entry["key"], operator, values)


def _computed(parent: Obj, field: str) -> Computed | None:
    source = parent.get(field, EMPTY)
    expression = source.get("cel", source.get("jq", EMPTY)).get("expression") or source.get("expressionFrom")
    if not expression:
        return None
    computed = Computed(expression, cel="cel" in source)
    try:
        computed.compile()
    except InputError as error:
        raise InputError(f"{field}: {error}") from None
    return computed


def _steps(following: Obj) -> Iterator[Obj]:
    if first := {name: step for name, step in following.items() if name in ("event", "finalizers")}:
        yield first
    if following.get("patches"):
        yield from ({"patch": patch} for patch in following["patches"])
    elif "statusTemplate" in following:
        subresource = following.get("statusSubresource", "status")
        yield {"patch": {"template": following["statusTemplate"], "root": "status", "subresource": subresource}}
    if following.get("delete"):
        yield {"delete": True}


def _templates(spec: Obj) -> Iterator[tuple[str, str]]:
    """Those that are played, each with its field."""
    following = EMPTY if spec.get("steps") else spec.get("next", EMPTY)
    for position, step in enumerate(spec.get("steps", ())):
        for action in (action for action in ("patch", "apply") if action in step):
            yield f"spec.steps[{position}].{action}.template", step[action].get("template", "")
    for position, patch in enumerate(following.get("patches", ())):
        yield f"spec.next.patches[{position}].template", patch.get("template", "")
    if "statusTemplate" in following and not following.get("patches"):
        yield "spec.next.statusTemplate", following["statusTemplate"]
