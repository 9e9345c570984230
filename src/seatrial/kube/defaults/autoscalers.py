"""Defaults and admission for autoscalers and Loads. It follows pkg/apis/autoscaling/v2/defaults.go."""

from seatrial.base import limits
from seatrial.base.errors import InputError
from seatrial.kube.defaults.autoscaler_versions import as_v2, cpu_metric
from seatrial.kube.defaults.core import Lookup
from seatrial.kube.defaults.workloads import check_size
from seatrial.kube.objects import EMPTY, Obj, edited
from seatrial.kube.quantity import nanos
from seatrial.kube.validation import check_choice, check_label_selector

SCALABLE = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet")
METRIC_FIELDS = {
    "Resource": "resource",
    "ContainerResource": "containerResource",
    "Pods": "pods",
    "Object": "object",
    "External": "external",
}
"""For each type of metric, the field that describes it."""

_DEFAULT_PERCENT = 80
_LONGEST_RULE_NAME = 32
_ALL_AT_ONCE = {"type": "Percent", "value": 100, "periodSeconds": 15}
_DEFAULT_RULES: dict[str, Obj] = {
    "scaleUp": {
        "stabilizationWindowSeconds": 0,
        "selectPolicy": "Max",
        "policies": [{"type": "Pods", "value": 4, "periodSeconds": 15}, _ALL_AT_ONCE],
    },
    "scaleDown": {"selectPolicy": "Max", "policies": [_ALL_AT_ONCE]},
}


def autoscaler(obj: Obj, _: Lookup) -> Obj:
    """A HorizontalPodAutoscaler, or a FederatedHPA, which has the same spec but for External metrics."""
    obj = as_v2(obj) if obj["kind"] != "FederatedHPA" else obj
    spec = completed_spec(obj["spec"])
    if spec["minReplicas"] < 1:
        text = "spec.minReplicas is 0, which Kubernetes allows only with a feature gate; use 1 or more"
        raise InputError(text).at("spec.minReplicas")
    if spec["maxReplicas"] < spec["minReplicas"]:
        text = f"spec.maxReplicas is {spec['maxReplicas']}; use at least minReplicas, {spec['minReplicas']}"
        raise InputError(text).at("spec.maxReplicas")
    check_size("spec.minReplicas", spec["minReplicas"], limits.REPLICAS)
    for index, metric in enumerate(spec["metrics"]):
        _check_metric(f"spec.metrics[{index}]", metric)
        if metric["type"] == "External" and obj["kind"] == "FederatedHPA":
            text = f"spec.metrics[{index}] is External, which Karmada refuses in a FederatedHPA; use an Object metric"
            raise InputError(text).at(f"spec.metrics[{index}].type")
    for direction in _DEFAULT_RULES if "behavior" in spec else ():
        if not spec["behavior"][direction]["policies"]:
            text = f"spec.behavior.{direction}.policies is empty; add a policy, or leave the field out"
            raise InputError(text).at(f"spec.behavior.{direction}.policies")
    return {**obj, "spec": spec}


def completed_spec(spec: Obj) -> Obj:
    spec = {**spec, "minReplicas": spec.get("minReplicas", 1)}
    spec["metrics"] = spec.get("metrics") or [cpu_metric(_DEFAULT_PERCENT)]
    if "behavior" in spec:
        spec["behavior"] = {
            direction: {**defaults, **spec["behavior"].get(direction, EMPTY)}
            for direction, defaults in _DEFAULT_RULES.items()
        }
        for rules in spec["behavior"].values():
            rules.pop("tolerance", None)  # Behind a feature gate that is off.
    return spec


def _check_metric(path: str, metric: Obj) -> None:
    field = METRIC_FIELDS[metric["type"]]
    if [name for name in METRIC_FIELDS.values() if name in metric] != [field]:
        text = f"{path} has type {metric['type']}, so it needs `{field}` and no other source"
        raise InputError(text).at(f"{path}.type")
    path, source = f"{path}.{field}", metric[field]
    check_label_selector(f"{path}.metric.selector", source.get("metric", EMPTY).get("selector", EMPTY))
    allowed = {
        "pods": ["averageValue"],
        "object": ["value", "averageValue"],
        "external": ["value", "averageValue"],
    }.get(field, ["averageUtilization", "averageValue"])
    given = [name for name in allowed if name in source["target"]]
    if not given or (len(given) > 1 and field != "object"):
        text = f"{path}.target needs {' or '.join(allowed)}{', but not both' if given else ''}"
        raise InputError(text).at(f"{path}.target")
    for name in ("value", "averageValue"):
        if nanos(source["target"].get(name, 1)) <= 0:
            raise InputError(f"{path}.target.{name} must be more than 0").at(f"{path}.target.{name}")


def cron_autoscaler(obj: Obj, _: Lookup) -> Obj:
    from seatrial.kube.cron import parse_schedule  # Time zones are slow to import.

    spec, names = obj["spec"], set()
    sets_range = spec["scaleTargetRef"]["kind"] == "FederatedHPA"
    for index, rule in enumerate(spec["rules"]):
        path = f"spec.rules[{index}]"
        if rule["name"] in names or len(rule["name"]) > _LONGEST_RULE_NAME:
            text = f"{path}.name must be unique, and at most {_LONGEST_RULE_NAME} characters long"
            raise InputError(text).at(f"{path}.name")
        names.add(rule["name"])
        parse_schedule(rule["schedule"], rule.get("timeZone"))
        if not sets_range and "targetReplicas" not in rule:
            raise InputError(f"{path} scales a workload, so it needs targetReplicas").at(path)
        if sets_range and not rule.keys() & {"targetMinReplicas", "targetMaxReplicas"}:
            text = f"{path} sets a FederatedHPA's range, so it needs targetMinReplicas or targetMaxReplicas"
            raise InputError(text).at(path)
        least = rule.get("targetMinReplicas", 1)
        if least > rule.get("targetMaxReplicas", least):
            raise InputError(f"{path}.targetMinReplicas is above its targetMaxReplicas; lower it")
        check_size(f"the number of replicas in {path}", max(least, rule.get("targetReplicas", 0)), limits.REPLICAS)
    return obj


def load(obj: Obj, _: Lookup) -> Obj:
    spec = obj["spec"]
    series = series_of(spec)
    if not series:
        raise InputError('it has no series; add one, like `cpu: [{at: 0s, value: "2"}]`')
    for name, points in series.items():
        if isinstance(points, dict):
            raise InputError(
                f"its {name} names a CSV file, which only a Load in a YAML or JSON file on disk may do; "
                "give the points themselves"
            )
    if "cpu" in series or "memory" in series:
        if "target" not in spec:
            raise InputError("spec.target is missing; add it, like {kind: Deployment, name: web}")
        check_choice("spec.target.kind", spec["target"]["kind"], SCALABLE)
    return edited(obj, "metadata", namespace=obj["metadata"].get("namespace", "default"))


def series_of(load_spec: Obj) -> Obj:
    """By the name of the resource or metric."""
    resources = {name: load_spec[name] for name in ("cpu", "memory") if name in load_spec}
    return {**resources, **load_spec.get("metrics", EMPTY)}
