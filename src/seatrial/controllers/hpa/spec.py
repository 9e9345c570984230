"""An autoscaler's spec, parsed once. Amounts are integer thousandths, as in the real controller."""

from typing import NamedTuple

from seatrial.kube.defaults.autoscalers import METRIC_FIELDS, completed_spec
from seatrial.kube.kinds import FEDERATED_HPA, KINDS, kind_of
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.quantity import Quantity, nanos
from seatrial.kube.selectors import Selector, label_selector
from seatrial.kube.times import SECOND

DOWN_WINDOW = 300 * SECOND


class MetricTarget(NamedTuple):
    kind: str
    key: str

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"


class Metric(NamedTuple):
    type: str
    name: str
    """Of the resource, or of the custom or external metric."""
    goal: str
    """Utilization, AverageValue or Value; empty if the spec gives none that fits the type."""
    amount: int
    """A percentage for Utilization."""
    container: str
    selector: Selector
    described: MetricTarget | None
    source: Obj
    is_karmadas: bool = False
    """Of a FederatedHPA, whose controller is an altered copy of an older Kubernetes'."""

    @property
    def is_resource(self) -> bool:
        return self.type in ("Resource", "ContainerResource")


class ScalingPolicy(NamedTuple):
    in_percent: bool
    value: int
    period: int


class ScalingRules(NamedTuple):
    window: int
    select: str
    policies: tuple[ScalingPolicy, ...]


class Behavior(NamedTuple):
    up: ScalingRules
    down: ScalingRules


class AutoscalerSpec(NamedTuple):
    target: MetricTarget
    least: int
    most: int
    metrics: tuple[Metric, ...]
    behavior: Behavior | None


def parse_spec(autoscaler: Obj) -> AutoscalerSpec:
    spec, namespace = completed_spec(autoscaler["spec"]), autoscaler["metadata"]["namespace"]
    rules = spec.get("behavior")
    return AutoscalerSpec(
        target_of(namespace, spec["scaleTargetRef"]),
        spec["minReplicas"],
        spec["maxReplicas"],
        tuple(_metric(namespace, each, is_karmadas=kind_of(autoscaler) == FEDERATED_HPA) for each in spec["metrics"]),
        Behavior(_rules(rules["scaleUp"]), _rules(rules["scaleDown"])) if rules else None,
    )


def target_of(namespace: str, reference: Obj) -> MetricTarget:
    kind = reference["kind"]
    known = kind_of({"apiVersion": "", **reference}) if kind in KINDS else kind
    return MetricTarget(known, f"{namespace}/{reference['name']}")


def thousandths(quantity: Quantity) -> int:
    return -(-nanos(quantity) // 10**6)


def _metric(namespace: str, metric: Obj, *, is_karmadas: bool) -> Metric:
    kind = metric["type"]
    source = metric.get(METRIC_FIELDS[kind], EMPTY)
    identity, described = source.get("metric", source), source.get("describedObject")
    return Metric(
        kind,
        identity.get("name", ""),
        *_goal(kind, source.get("target", EMPTY)),
        source.get("container", ""),
        label_selector(identity.get("selector", EMPTY)),
        described and target_of(namespace, described),
        source,
        is_karmadas,
    )


def _goal(kind: str, target: Obj) -> tuple[str, int]:
    """Only for an Object metric does the controller look at the target's type."""
    if "averageValue" in target and (kind != "Object" or target["type"] == "AverageValue"):
        return "AverageValue", thousandths(target["averageValue"])
    if "averageUtilization" in target and kind.endswith("Resource"):
        return "Utilization", target["averageUtilization"]
    if "value" in target and (kind == "External" or (kind == "Object" and target["type"] == "Value")):
        return "Value", thousandths(target["value"])
    return "", 0


def _rules(rules: Obj) -> ScalingRules:
    seconds = rules.get("stabilizationWindowSeconds")
    policies = (
        ScalingPolicy(each["type"] == "Percent", each["value"], each["periodSeconds"] * SECOND)
        for each in rules["policies"]
    )
    return ScalingRules(DOWN_WINDOW if seconds is None else seconds * SECOND, rules["selectPolicy"], tuple(policies))
