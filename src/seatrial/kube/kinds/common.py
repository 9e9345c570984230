"""What the table says of a kind, and the fields that several kinds have in common."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from seatrial.kube.defaults.core import Lookup
from seatrial.kube.field_schema import FieldSchema, Flag, Integer, ListOf, MapOf, OneOf, Quantity, Record, Text, Time
from seatrial.kube.objects import Obj

TEXT, ANY_TEXT, TIME, FLAG, QUANTITY = Text(), Text(may_be_empty=True), Time(), Flag(), Quantity()
INT32, COUNT, INT64 = Integer(), Integer(0), Integer(-(2**63), 2**63 - 1)
TEXTS, TEXT_MAP = ListOf(ANY_TEXT), MapOf(ANY_TEXT)

LABELS, LABEL_KEYS = TEXT_MAP.rewritten("labels"), ListOf(ANY_TEXT.renamed("key"))
RESOURCE_LIST = MapOf(QUANTITY.kept).renamed("resource")
NODE_NAME, CONTAINER_NAME, REASON = TEXT.renamed("node"), TEXT.renamed("container"), TEXT.rewritten("reason")
EFFECT = OneOf("NoSchedule PreferNoSchedule NoExecute").kept
PREEMPTION_POLICY = OneOf("PreemptLowerPriority Never").kept

_OWNER = Record(
    "kind name",
    "blockOwnerDeletion:flag=plain",
    apiVersion=TEXT.rewritten("api-version"),
    kind=TEXT,
    name=TEXT,
    uid=TEXT.renamed("uid"),
    controller=FLAG.kept,
)
METADATA = Record(
    "",
    "selfLink managedFields:[ManagedFields] clusterName:elsewhere resourceVersion",
    name=TEXT,
    generateName=TEXT,
    namespace=TEXT.renamed("namespace"),
    uid=TEXT.renamed("uid"),
    generation=INT64.kept,
    creationTimestamp=TIME.kept,
    deletionTimestamp=TIME.kept,
    deletionGracePeriodSeconds=INT64.kept,
    labels=LABELS.divisible,
    annotations=TEXT_MAP.rewritten("annotations").divisible,
    finalizers=ListOf(ANY_TEXT.rewritten("finalizer")),
    ownerReferences=ListOf(_OWNER.rewritten("reference")),
).divisible
TRIMMED_METADATA = METADATA.trimmed(also="resourceVersion")
CONDITION = Record(
    "type",
    "... +ConditionTimes",
    type=TEXT.renamed("condition"),
    status=TEXT.kept,
    reason=REASON,
    message=TEXT,
    lastTransitionTime=TIME.kept,
).rewritten("condition")
CONDITIONS = ListOf(CONDITION).divisible


def _requirement(operators: str, key: FieldSchema, values: FieldSchema) -> Record:
    requirement = Record("key operator", "", key=key, operator=OneOf(operators).kept, values=values)
    return requirement.placing(operator={"operator": "NotIn", "values": ["not-modelled"]})


def _expressions(operators: str) -> FieldSchema:
    return ListOf(_requirement(operators, TEXT.renamed("key"), TEXTS).rewritten("label-values"))


LABEL_SELECTOR = Record(
    "", "", matchLabels=LABELS, matchExpressions=_expressions("In NotIn Exists DoesNotExist")
).placing()
NODE_TERM = Record(
    "",
    "",
    matchExpressions=_expressions("In NotIn Exists DoesNotExist Gt Lt"),
    matchFields=ListOf(_requirement("In NotIn", TEXT.rewritten("field-key"), ListOf(ANY_TEXT.renamed("node")))),
).placing()
NODE_SELECTOR = Record("", "", nodeSelectorTerms=ListOf(NODE_TERM)).placing()
ANY_KIND = Record("metadata", metadata=METADATA)


def object_of(needs: str = "", others: str = "", /, **fields: FieldSchema) -> Record:
    """A whole object: these fields beside apiVersion, kind and metadata."""
    return Record(f"metadata {needs}", f"apiVersion kind {others}", metadata=METADATA, **fields)


class Kind(NamedTuple):
    name: str
    api_version: str
    schema: Record = ANY_KIND
    admit: Callable[[Obj, Lookup], Obj] | None = None
    """Gives a new object its defaults, or raises InputError."""
    immutable: str = ""
    """The paths of the fields that no update may change."""
    set_once: str = ""
    """The paths of the fields that no update may change once they have a value."""
    renamed: str | None = None
    """The sort of name that `--anonymize` gives its objects. Without one, they are left out."""
    namespaced: bool = True
    irregular_plural: str = ""
    is_checked: bool = True
    """If not, only its metadata is checked as it is read."""
    is_recorded: bool = True
    """Whether `record` takes it unasked, if it is built in."""

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def plural(self) -> str:
        return self.irregular_plural or plural_of(self.name)

    @property
    def resource(self) -> str:
        """`deployments.apps`, or `pods`."""
        return f"{self.plural}.{self.group}".rstrip(".")


@lru_cache(maxsize=1024)
def plural_of(kind: str) -> str:
    """The name of a kind's resource, where no API server can be asked for it."""
    word = kind.lower()
    if word.endswith("endpoints"):
        return word
    return f"{word}es" if word.endswith(("s", "x", "ch", "sh")) else re.sub(r"(?<![aeiou])y$", "ie", word) + "s"
