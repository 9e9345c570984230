"""What is kept of workloads, and of what scales them."""

import re
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from seatrial.kube.kinds import HPA, LOAD, OUTAGE, POD_METRICS, REVISION
from seatrial.kube.templates.revisions import revision_template, with_revision_template
from seatrial.record.anonymize import public
from seatrial.record.anonymize.names import Names
from seatrial.record.anonymize.pods import (
    CLAIM_SPEC,
    CONDITION_TYPE,
    CONDITIONS,
    CONTAINER,
    MOUNT,
    POD_SPEC,
    metadata,
)
from seatrial.record.anonymize.rules import (
    AMOUNTS,
    LABEL_SELECTOR,
    RESOURCE,
    Rule,
    each,
    keyed,
    labels,
    matching,
    named,
    only,
    plain,
    reference,
    text,
)

_TEMPLATE = only(metadata=metadata(), spec=POD_SPEC)
_time_zones = cache(available_timezones)


def _revision(names: Names, value: Any) -> Any:
    template = revision_template(value)
    kept = only("revision")(names, value)
    return with_revision_template(kept, _TEMPLATE(names, template)) if template else kept | {"data": {}}


def _spec(plain_fields: str = "", selector: Rule = LABEL_SELECTOR, **more: Rule) -> Rule:
    common = f"replicas minReadySeconds revisionHistoryLimit {plain_fields}"
    return only(common, selector=selector, template=_TEMPLATE, **more)


def _cluster(names: Names, old: str) -> str:
    """As in `member/east`."""
    part, slash, member = old.partition("/")
    return (
        names.of("part", part, ("hub", "controller", "member", "cluster", "metrics"))
        + slash
        + names.of("cluster", member)
    )


def _metric(names: Names, old: str) -> str:
    return names.of("metric", old, ("cpu", "memory"))


def _schedule(names: Names, value: Any) -> Any:
    found = re.fullmatch(r"(?:(?:CRON_)?TZ=(\S+) +)?(.*)", str(value))
    return value if found and public.SCHEDULE.fullmatch(found[2]) and found[1] in (None, *_time_zones()) else None


def _series(names: Names, value: Any) -> Any:
    return (_POINTS if isinstance(value, list) else plain)(names, value)


_POINTS = each(only("at value"))
_INDEXES = matching(public.INDEXES)
_STRATEGY = only("type", rollingUpdate=only("maxUnavailable maxSurge partition"))
_STATUS = only(
    """replicas readyReplicas availableReplicas updatedReplicas currentReplicas desiredReplicas observedGeneration
    desiredNumberScheduled currentNumberScheduled numberReady updatedNumberScheduled startTime completionTime active
    succeeded failed lastScheduleTime lastSuccessfulTime lastScaleTime""",
    conditions=CONDITIONS,
    currentRevision=named("hash"),
    updateRevision=named("hash"),
    completedIndexes=_INDEXES,
    failedIndexes=_INDEXES,
)
_FAILURE_RULE = only(
    "action",
    onExitCodes=only("operator values", containerName=CONTAINER),
    onPodConditions=each(only("status", type=CONDITION_TYPE)),
)
_JOB_SPEC = only(
    """parallelism completions completionMode manualSelector suspend activeDeadlineSeconds ttlSecondsAfterFinished
    backoffLimit backoffLimitPerIndex maxFailedIndexes podReplacementPolicy""",
    selector=LABEL_SELECTOR,
    template=_TEMPLATE,
    podFailurePolicy=only(rules=each(_FAILURE_RULE)),
    successPolicy=only(rules=each(only("succeededCount", succeededIndexes=_INDEXES))),
    managedBy=text(lambda _, old: old if old == "kubernetes.io/job-controller" else "example.com/controller"),
)
_CRON_JOB_SPEC = only(
    "startingDeadlineSeconds concurrencyPolicy suspend successfulJobsHistoryLimit failedJobsHistoryLimit",
    schedule=_schedule,
    timeZone=lambda _, zone: zone if zone in _time_zones() else None,
    jobTemplate=only(metadata=metadata(), spec=_JOB_SPEC),
)
_STATEFUL_SET_SPEC = _spec(
    "podManagementPolicy",
    serviceName=named("service"),
    updateStrategy=_STRATEGY,
    ordinals=only("start"),
    volumeClaimTemplates=each(only(metadata=metadata(name=MOUNT), spec=CLAIM_SPEC)),
    persistentVolumeClaimRetentionPolicy=only("whenDeleted whenScaled"),
)
_SOURCE = only(
    name=RESOURCE,
    container=CONTAINER,
    describedObject=reference,
    metric=only(name=text(_metric), selector=LABEL_SELECTOR),
    target=only("type value averageValue averageUtilization"),
)
_SCALING_RULES = only(
    "stabilizationWindowSeconds selectPolicy tolerance", policies=each(only("type value periodSeconds"))
)
_HPA_SPEC = only(
    "minReplicas maxReplicas",
    scaleTargetRef=reference,
    metrics=each(
        only("type", **dict.fromkeys(("resource", "containerResource", "pods", "object", "external"), _SOURCE))
    ),
    behavior=only(scaleUp=_SCALING_RULES, scaleDown=_SCALING_RULES),
)
_LOAD_SPEC = only(
    target=reference,
    cluster=named("cluster"),
    container=CONTAINER,
    cpu=_series,
    memory=_series,
    metrics=keyed(_metric, _series),
)
_SPECS = {
    "Deployment": _spec("paused progressDeadlineSeconds", strategy=_STRATEGY),
    "ReplicaSet": _spec(),
    "ReplicationController": _spec(selector=labels),
    "StatefulSet": _STATEFUL_SET_SPEC,
    "DaemonSet": _spec(updateStrategy=_STRATEGY),
    "Job": _JOB_SPEC,
    "CronJob": _CRON_JOB_SPEC,
    HPA: _HPA_SPEC,
    LOAD: _LOAD_SPEC,
    OUTAGE: only("from to", of=text(_cluster)),
}
WORKLOAD_RULES = {
    **{kind: only(spec=spec, status=_STATUS) for kind, spec in _SPECS.items()},
    REVISION: _revision,
    POD_METRICS: only("timestamp window", containers=each(only(name=CONTAINER, usage=AMOUNTS))),
}
