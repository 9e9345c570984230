"""The fields of autoscalers, and of the objects that give them usage."""

from typing import Annotated, Any

from msgspec import Meta

from seatrial.base.errors import InputError
from seatrial.kube.field_schema import FieldSchema, Integer, ListOf, MapOf, OneOf, Record, Strays, Text
from seatrial.kube.kinds import (
    CLUSTER_RESOURCE_USAGE,
    CRON_FEDERATED_HPA,
    FEDERATED_HPA,
    HPA,
    LOAD,
    POD_METRICS,
    RESOURCE_USAGE,
)
from seatrial.kube.pod_fields import (
    CONDITIONS,
    COUNT,
    FLAG,
    INT32,
    LABEL_SELECTOR,
    METADATA,
    QUANTITIES,
    QUANTITY,
    TEXT,
    TEXTS,
    TIME,
)
from seatrial.kube.times import parse_duration, resolve_moment

_NOTHING = Annotated[str, Meta(pattern="(?!)")]
"""The fast type of a shape whose every value must be parsed."""


class _Duration(Text):
    def fast_type(self, strict: bool) -> Any:
        return _NOTHING

    def repaired(self, value: Any, path: str, strays: Strays) -> Any:
        try:
            parse_duration(str(value))
        except InputError as error:
            raise InputError(f"{path}: {error}").at(path) from None
        return str(value)


class _Moment(_Duration):
    def repaired(self, value: Any, path: str, strays: Strays) -> Any:
        try:
            if resolve_moment(str(value), 0) < 0:
                raise InputError("it counts from the start, so it cannot be negative")
        except InputError as error:
            raise InputError(f"{path}: {error}").at(path) from None
        return str(value)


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


def _kind(needs: str = "", others: str = "", /, **fields: FieldSchema) -> Record:
    return Record(f"metadata {needs}", f"apiVersion kind {others}", metadata=METADATA, **fields)


_POSITIVE = Integer(1)
_REFERENCE = Record("kind name", "", apiVersion=TEXT, kind=TEXT, name=TEXT)
_METRIC_NAME = Record("name", "", name=TEXT, selector=LABEL_SELECTOR)
_TARGET = Record(
    "type",
    "",
    type=OneOf("Utilization Value AverageValue"),
    value=QUANTITY,
    averageValue=QUANTITY,
    averageUtilization=_POSITIVE,
)


def _source(**fields: FieldSchema) -> Record:
    return Record(" ".join(fields), "", **fields).lacking("name", "container", "metric", "describedObject", "selector")


_METRIC = Record(
    "type",
    "",
    type=OneOf("Resource ContainerResource Pods Object External"),
    resource=_source(name=TEXT, target=_TARGET),
    containerResource=_source(name=TEXT, container=TEXT, target=_TARGET),
    pods=_source(metric=_METRIC_NAME, target=_TARGET),
    object=_source(describedObject=_REFERENCE, metric=_METRIC_NAME, target=_TARGET),
    external=_source(metric=_METRIC_NAME, target=_TARGET),
)
_POLICY = Record(
    "type value periodSeconds", "", type=OneOf("Pods Percent"), value=_POSITIVE, periodSeconds=Integer(1, 1800)
)
_RULES = Record(
    "",
    "",
    stabilizationWindowSeconds=Integer(0, 3600),
    selectPolicy=OneOf("Max Min Disabled"),
    policies=ListOf(_POLICY),
    tolerance=QUANTITY,
)
_HPA_SPEC = Record(
    "scaleTargetRef maxReplicas",
    "",
    scaleTargetRef=_REFERENCE,
    minReplicas=COUNT,
    maxReplicas=_POSITIVE,
    metrics=ListOf(_METRIC),
    behavior=Record("", "", scaleUp=_RULES, scaleDown=_RULES),
)
_HPA = _kind(
    "spec",
    spec=_HPA_SPEC,
    status=Record(
        "",
        "... observedGeneration:long",
        currentReplicas=INT32,
        desiredReplicas=INT32,
        lastScaleTime=TIME,
        conditions=CONDITIONS,
        currentMetrics=ListOf(Record("", "... +MetricStatus"), may_be_empty=False),
    ),
)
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
_SERIES = _LoadSeriesSchema()
_LOAD_SPEC = _LoadSpec(
    "",
    "",
    target=_REFERENCE,
    cluster=TEXT,
    container=TEXT,
    cpu=_SERIES,
    memory=_SERIES,
    metrics=MapOf(_SERIES),
)
_USAGES = ListOf(Record("", "", containers=TEXTS, usage=MapOf(Record("", "", value=QUANTITY, expression=TEXT))))

AUTOSCALER_SHAPES = {
    HPA: _HPA,
    FEDERATED_HPA: _HPA,
    CRON_FEDERATED_HPA: _kind(
        "spec",
        spec=Record("scaleTargetRef rules", "", scaleTargetRef=_REFERENCE, rules=ListOf(_CRON_RULE)),
        status=Record(executionHistories=ListOf(_EXECUTIONS)),
    ),
    LOAD: _kind("spec", spec=_LOAD_SPEC),
    POD_METRICS: _kind(
        timestamp=TIME, window=_Duration(), containers=ListOf(Record("name", "", name=TEXT, usage=QUANTITIES))
    ),
    RESOURCE_USAGE: _kind("spec", "status", spec=Record("", "", usages=_USAGES)),
    CLUSTER_RESOURCE_USAGE: _kind(
        "spec",
        "status",
        spec=Record("", "", usages=_USAGES, selector=Record("", "", matchNamespaces=TEXTS, matchNames=TEXTS)),
    ),
}
