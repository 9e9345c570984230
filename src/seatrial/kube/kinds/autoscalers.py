"""Autoscalers, and the kinds that give them usage."""

from typing import Annotated, Any

from msgspec import Meta

from seatrial.base.errors import InputError
from seatrial.kube.defaults import autoscalers
from seatrial.kube.field_schema import FieldSchema, Integer, ListOf, MapOf, OneOf, Record, Strays, Text, parsed
from seatrial.kube.kinds.common import (
    CONDITIONS,
    CONTAINER_NAME,
    COUNT,
    FLAG,
    INT32,
    LABEL_SELECTOR,
    QUANTITY,
    RESOURCE_LIST,
    TEXT,
    TEXTS,
    TIME,
    Kind,
    object_of,
)
from seatrial.kube.times import parse_duration, resolve_moment

_NOTHING = Annotated[str, Meta(pattern="(?!)")]
"""The fast type of a schema whose every value must be parsed."""


class _Duration(Text):
    def fast_type(self, strict: bool) -> Any:
        return _NOTHING

    def repaired(self, value: Any, path: str, strays: Strays) -> Any:
        parsed(self._parse, str(value), path)
        return str(value)

    def _parse(self, text: str) -> None:
        parse_duration(text)


class _Moment(_Duration):
    def _parse(self, text: str) -> None:
        if resolve_moment(text, 0) < 0:
            raise InputError("it counts from the start, so it cannot be negative")


class _LoadSeriesSchema(_Duration):
    """Points, a CSV file, or one value for all time."""

    _points = ListOf(Record("at value", "", at=_Moment(), value=QUANTITY))
    _file = Record("csv", "", csv=TEXT, column=TEXT, timeColumn=TEXT, scale=QUANTITY, per=_Duration(), start=_Moment())

    def repaired(self, value: Any, path: str, strays: Strays) -> Any:
        if isinstance(value, dict) and ("csv" in value or not value.keys() & {"at", "value"}):
            return self._file.repaired(value, path, strays)
        if not isinstance(value, list | dict):
            return [{"at": "0s", "value": QUANTITY.repaired(value, path, strays)}]
        if not value:
            raise InputError(f'{path} has no points; add one, like {{at: 0s, value: "2"}}').at(path)
        return self._points.repaired(value, path, strays)


class _LoadSpec(Record):
    """A series that stands beside `cpu` under another name is moved into `metrics`."""

    def fast_type(self, strict: bool) -> Any:
        return _NOTHING

    def repaired(self, value: Any, path: str, strays: Strays) -> Any:
        if isinstance(value, dict) and isinstance(named := value.get("metrics") or {}, dict):
            value = {_as_resource(name, value): each for name, each in value.items()}
            loose = {name: each for name, each in value.items() if name not in self.fields and _is_series(each)}
            if loose:
                value = {name: each for name, each in value.items() if name not in loose} | {"metrics": named | loose}
        return super().repaired(value, path, strays)


def _as_resource(name: Any, spec: dict[Any, Any]) -> Any:
    """`CPU` is no custom metric."""
    lower = str(name).lower()
    return lower if lower in ("cpu", "memory") and lower not in spec else name


def _is_series(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, dict) and "csv" in value)


_KARMADA, _KWOK = "autoscaling.karmada.io/v1alpha1", "kwok.x-k8s.io/v1alpha1"
_POSITIVE = Integer(1).kept
_REFERENCE = Record("kind name", "", apiVersion=TEXT.rewritten("api-version"), kind=TEXT, name=TEXT).rewritten(
    "reference"
)
_METRIC_NAME = Record("name", "", name=TEXT.renamed("metric"), selector=LABEL_SELECTOR)
_TARGET = Record(
    "type",
    "",
    type=OneOf("Utilization Value AverageValue").kept,
    value=QUANTITY.kept,
    averageValue=QUANTITY.kept,
    averageUtilization=_POSITIVE,
)


def _source(**fields: FieldSchema) -> Record:
    return Record(" ".join(fields), "", **fields).lacking("name", "container", "metric", "describedObject", "selector")


_METRIC = Record(
    "type",
    "",
    type=OneOf("Resource ContainerResource Pods Object External").kept,
    resource=_source(name=TEXT.renamed("resource"), target=_TARGET),
    containerResource=_source(name=TEXT.renamed("resource"), container=CONTAINER_NAME, target=_TARGET),
    pods=_source(metric=_METRIC_NAME, target=_TARGET),
    object=_source(describedObject=_REFERENCE, metric=_METRIC_NAME, target=_TARGET),
    external=_source(metric=_METRIC_NAME, target=_TARGET),
)
_POLICY = Record(
    "type value periodSeconds",
    "",
    type=OneOf("Pods Percent").kept,
    value=_POSITIVE,
    periodSeconds=Integer(1, 1800).kept,
)
_RULES = Record(
    "",
    "",
    stabilizationWindowSeconds=Integer(0, 3600).kept,
    selectPolicy=OneOf("Max Min Disabled").kept,
    policies=ListOf(_POLICY),
    tolerance=QUANTITY.kept,
)
_HPA_SPEC = Record(
    "scaleTargetRef maxReplicas",
    "",
    scaleTargetRef=_REFERENCE,
    minReplicas=COUNT.kept,
    maxReplicas=_POSITIVE,
    metrics=ListOf(_METRIC),
    behavior=Record("", "", scaleUp=_RULES, scaleDown=_RULES),
)
_HPA_STATUS = Record(
    "",
    "... observedGeneration:long=plain",
    currentReplicas=INT32.kept,
    desiredReplicas=INT32.kept,
    lastScaleTime=TIME.kept,
    conditions=CONDITIONS,
    currentMetrics=ListOf(
        Record("", "... type resource:any containerResource:any pods:any object:any external:any"), may_be_empty=False
    ),
)
_HPA = object_of("spec", spec=_HPA_SPEC, status=_HPA_STATUS)
HPA = Kind("HorizontalPodAutoscaler", "autoscaling/v2", _HPA, autoscalers.autoscaler, renamed="autoscaler")
FEDERATED_HPA = Kind("FederatedHPA", _KARMADA, _HPA, autoscalers.autoscaler)

_CRON_RULE = Record(
    "name schedule",
    "",
    name=TEXT,
    schedule=TEXT,
    timeZone=TEXT,
    suspend=FLAG,
    targetReplicas=COUNT,
    targetMinReplicas=_POSITIVE,
    targetMaxReplicas=_POSITIVE,
    successfulHistoryLimit=Integer(1, 32),
    failedHistoryLimit=Integer(0, 32),
)
_EXECUTIONS = Record(
    "ruleName",
    ruleName=TEXT,
    nextExecutionTime=TIME,
    successfulExecutions=ListOf(Record()),
    failedExecutions=ListOf(Record()),
)
_CRON_HPA = object_of(
    "spec",
    spec=Record("scaleTargetRef rules", "", scaleTargetRef=_REFERENCE, rules=ListOf(_CRON_RULE)),
    status=Record(executionHistories=ListOf(_EXECUTIONS)),
)
CRON_FEDERATED_HPA = Kind("CronFederatedHPA", _KARMADA, _CRON_HPA, autoscalers.cron_autoscaler)

_SERIES = _LoadSeriesSchema().rewritten("series")
_LOAD_SPEC = _LoadSpec(
    "",
    "",
    target=_REFERENCE,
    cluster=TEXT.renamed("cluster"),
    container=CONTAINER_NAME,
    cpu=_SERIES,
    memory=_SERIES,
    metrics=MapOf(_SERIES).renamed("metric"),
)
LOAD = Kind("Load", "seatrial.io/v1alpha1", object_of("spec", spec=_LOAD_SPEC), autoscalers.load, renamed="load")

_MEASURED = Record("name", "", name=CONTAINER_NAME, usage=RESOURCE_LIST)
_POD_METRICS = object_of(timestamp=TIME.kept, window=_Duration().kept, containers=ListOf(_MEASURED))
POD_METRICS = Kind("PodMetrics", "metrics.k8s.io/v1beta1", _POD_METRICS, irregular_plural="pods", renamed="pod")

_USAGES = ListOf(Record("", "", containers=TEXTS, usage=MapOf(Record("", "", value=QUANTITY, expression=TEXT))))
_USAGE = object_of("spec", "status", spec=Record("", "", usages=_USAGES))
USAGE = Kind("ResourceUsage", _KWOK, _USAGE)
_SELECTOR = Record("", "", matchNamespaces=TEXTS, matchNames=TEXTS)
_CLUSTER_USAGE = object_of("spec", "status", spec=Record("", "", usages=_USAGES, selector=_SELECTOR))
CLUSTER_USAGE = Kind("ClusterResourceUsage", _KWOK, _CLUSTER_USAGE, namespaced=False)
