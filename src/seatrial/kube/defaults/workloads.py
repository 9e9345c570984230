"""Defaults and admission for workloads. It follows pkg/apis/apps/v1/defaults.go and pkg/apis/batch/v1/defaults.go."""

from seatrial.base import limits
from seatrial.base.errors import InputError, Inside
from seatrial.kube.defaults.core import Lookup, filled
from seatrial.kube.indexes import Indexes
from seatrial.kube.objects import EMPTY, Obj, edited, labels_of
from seatrial.kube.selectors import Selector, equality_selector, label_selector, matches
from seatrial.kube.validation import INT32_MAX, check_choice, check_label_selector

_LONGEST_CRON_JOB_NAME = 52
_BOUNDS, _NONE = ("maxSurge", "maxUnavailable"), (0, "0%")
_FOR_INDEXED_JOBS = ("backoffLimitPerIndex", "maxFailedIndexes", "successPolicy")


def selector_of(workload: Obj) -> Selector:
    selector = workload["spec"].get("selector")
    return (
        equality_selector(selector or EMPTY)
        if workload["kind"] == "ReplicationController"
        else label_selector(selector)
    )


def replica_set(obj: Obj, _: Lookup) -> Obj:
    return _replicated(obj)


def replication_controller(obj: Obj, _: Lookup) -> Obj:
    labels = obj["spec"].get("template", EMPTY).get("metadata", EMPTY).get("labels")
    if labels and not obj["spec"].get("selector"):
        obj = edited(obj, "spec", selector=labels)
    return _replicated(edited(obj, "metadata", labels=labels) if labels and not labels_of(obj) else obj)


def deployment(obj: Obj, _: Lookup) -> Obj:
    obj = filled(_replicated(obj), "spec", revisionHistoryLimit=10, progressDeadlineSeconds=600)
    return _with_strategy(obj, "strategy", maxSurge="25%", maxUnavailable="25%")


def stateful_set(obj: Obj, _: Lookup) -> Obj:
    obj = filled(_replicated(obj), "spec", podManagementPolicy="OrderedReady")
    for index, claim in enumerate(obj["spec"].get("volumeClaimTemplates", ())):
        if "name" not in claim.get("metadata", EMPTY):
            text = "one of spec.volumeClaimTemplates has no metadata.name; add one"
            raise InputError(text).at(f"spec.volumeClaimTemplates[{index}].metadata")
    return _with_strategy(obj, "updateStrategy", partition=0)


def daemon_set(obj: Obj, _: Lookup) -> Obj:
    _check_selector(obj)
    obj = _with_strategy(obj, "updateStrategy", maxSurge=0, maxUnavailable=1)
    strategy = obj["spec"]["updateStrategy"]
    if strategy["type"] == "RollingUpdate" and all(strategy["rollingUpdate"][name] not in _NONE for name in _BOUNDS):
        text = "a DaemonSet that has maxSurge needs maxUnavailable: 0 beside it; add that"
        raise InputError(text).at("spec.updateStrategy.rollingUpdate.maxSurge")
    return obj


def job(obj: Obj, _: Lookup) -> Obj:
    return {**obj, "spec": _job_spec(obj["spec"], "spec")}


def cron_job(obj: Obj, _: Lookup) -> Obj:
    from seatrial.kube.cron import parse_schedule  # Time zones are slow to import.

    spec = obj["spec"]
    if len(obj["metadata"]["name"]) > _LONGEST_CRON_JOB_NAME:
        text = f"its name leaves no room for those of its Jobs; use {_LONGEST_CRON_JOB_NAME} letters at most"
        raise InputError(text).at("metadata.name")
    with Inside("spec.schedule"):
        parse_schedule(spec.get("schedule", ""), None)
    with Inside("spec.timeZone"):
        parse_schedule(spec["schedule"], spec.get("timeZone"))
    _job_spec(spec.get("jobTemplate", EMPTY).get("spec", EMPTY), "spec.jobTemplate.spec")
    limits = {"successfulJobsHistoryLimit": 3, "failedJobsHistoryLimit": 1}
    return filled(obj, "spec", concurrencyPolicy="Allow", suspend=False, **limits)


def _replicated(obj: Obj) -> Obj:
    obj = filled(obj, "spec", replicas=1)
    check_size("spec.replicas", obj["spec"]["replicas"], limits.REPLICAS)
    _check_selector(obj)
    return obj


def _check_selector(obj: Obj) -> None:
    spec = obj["spec"]
    policy = _pod_spec(spec, "spec").get("restartPolicy", "Always")
    if policy != "Always":
        text = f"its template has restartPolicy: {policy}, which is for Jobs; remove it"
        raise InputError(text).at("spec.template.spec.restartPolicy")
    if obj["kind"] != "ReplicationController":
        with Inside("spec.selector"):
            check_label_selector("spec.selector", spec.get("selector", EMPTY))
    if not spec.get("selector") or not (selector := selector_of(obj)):
        text = "spec.selector is missing or empty; give it the labels of spec.template.metadata"
        raise InputError(text).at("spec.selector")
    if not matches(selector, spec["template"].get("metadata", EMPTY).get("labels", EMPTY)):
        text = "spec.selector does not match spec.template.metadata.labels; make them agree"
        raise InputError(text).at("spec.selector")


def _with_strategy(obj: Obj, field: str, **rolling: int | str) -> Obj:
    strategy = {"type": "RollingUpdate", **obj["spec"].get(field, EMPTY)}
    if strategy["type"] == "RollingUpdate":
        strategy = filled(strategy, "rollingUpdate", **rolling)
        if all(strategy["rollingUpdate"].get(name) in _NONE for name in _BOUNDS):
            text = f"spec.{field} has both maxSurge and maxUnavailable at 0; raise one of them"
            raise InputError(text).at(f"spec.{field}.rollingUpdate")
    elif strategy.get("rollingUpdate") and obj["kind"] != "DaemonSet":
        text = f"spec.{field} has type: {strategy['type']} and also rollingUpdate; remove one of them"
        raise InputError(text).at(f"spec.{field}.rollingUpdate")
    return edited(obj, "spec", **{field: strategy})


def _job_spec(written: Obj, path: str) -> Obj:
    spec = {
        "parallelism": 1,
        "completionMode": "NonIndexed",
        "suspend": False,
        "backoffLimit": INT32_MAX if "backoffLimitPerIndex" in written else 6,
        "podReplacementPolicy": "Failed" if "podFailurePolicy" in written else "TerminatingOrFailed",
        **written,
    }
    if "parallelism" not in written:
        spec.setdefault("completions", 1)
    policies = ("Never",) if "podFailurePolicy" in spec else ("Never", "OnFailure")
    check_choice(f"{path}.template.spec.restartPolicy", _pod_spec(spec, path).get("restartPolicy"), policies)
    check_size(f"{path}.parallelism", min(spec["parallelism"], spec.get("completions", INT32_MAX)), limits.REPLICAS)
    check_size(f"{path}.completions", spec.get("completions", 0), limits.COMPLETIONS)
    if "podFailurePolicy" in spec:
        _check_failure_policy(spec, path)
    if spec["completionMode"] == "Indexed":
        _check_indexed(spec, path)
    elif not spec.keys().isdisjoint(_FOR_INDEXED_JOBS):
        field = next(field for field in _FOR_INDEXED_JOBS if field in spec)
        raise InputError(f"{path}.{field} needs completionMode: Indexed; add that").at(f"{path}.{field}")
    return spec


def _check_failure_policy(spec: Obj, path: str) -> None:
    check_choice(
        f"with podFailurePolicy, {path}.podReplacementPolicy",
        spec["podReplacementPolicy"],
        ("Failed",),
        f"{path}.podReplacementPolicy",
    )
    for index, rule in enumerate(spec["podFailurePolicy"].get("rules", ())):
        at = f"{path}.podFailurePolicy.rules[{index}]"
        if ("onExitCodes" in rule) == bool(rule.get("onPodConditions")):
            raise InputError(f"each rule of {path}.podFailurePolicy takes either onExitCodes or onPodConditions").at(at)
        if rule["action"] == "FailIndex" and "backoffLimitPerIndex" not in spec:
            raise InputError(f"the action FailIndex needs {path}.backoffLimitPerIndex; add that").at(f"{at}.action")


def _check_indexed(spec: Obj, path: str) -> None:
    if "completions" not in spec:
        raise InputError(f"completionMode: Indexed needs {path}.completions; add that").at(f"{path}.completionMode")
    if "maxFailedIndexes" in spec and "backoffLimitPerIndex" not in spec:
        raise InputError(f"{path}.maxFailedIndexes needs backoffLimitPerIndex; add that").at(f"{path}.maxFailedIndexes")
    for rule in spec.get("successPolicy", EMPTY).get("rules", ()):
        if not rule:
            text = f"a rule of {path}.successPolicy is empty; give it succeededIndexes or succeededCount"
            raise InputError(text).at(f"{path}.successPolicy")
        if Indexes(rule.get("succeededIndexes", "")).highest >= spec["completions"]:
            text = f"{path}.successPolicy names an index that the Job lacks; they count from 0"
            raise InputError(text).at(f"{path}.successPolicy")


def _pod_spec(spec: Obj, path: str) -> Obj:
    pod_spec: Obj | None = spec.get("template", EMPTY).get("spec")
    if not pod_spec:
        raise InputError(f"{path}.template.spec is missing; describe its pods there").at(f"{path}.template")
    return pod_spec


def check_size(field: str, size: int, limit: limits.Limit) -> None:
    if size > limit.most:
        raise limit.refusal(f"{field} is {size:,}, more than {limit}", "use a smaller number").at(field)
