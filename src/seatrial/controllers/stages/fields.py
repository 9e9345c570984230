"""The fields of a Stage. Mirrors KWOK's pkg/apis/v1alpha1/stage_types.go."""

from seatrial.kube.field_schema import Integer, ListOf, OneOf, Record
from seatrial.kube.kinds.common import ANY_TEXT, FLAG, LABELS, METADATA, TEXT, TEXTS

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
