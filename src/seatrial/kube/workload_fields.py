"""The fields of workloads that seatrial reads: for each kind, its spec and its status."""

from seatrial.kube.field_schema import CountOrPercent, FieldSchema, Integer, ListOf, OneOf, Record, tell_apart
from seatrial.kube.pod_fields import (
    ANY_TEXT,
    CLAIM_SPEC,
    CONDITIONS,
    COUNT,
    FLAG,
    INT32,
    LABEL_SELECTOR,
    LABELS,
    METADATA,
    POD_SPEC,
    TEXT,
    TIME,
)

_SECONDS = Integer(0, 2**33)
_BOUND = CountOrPercent(0)
_TEMPLATE = Record("", "", metadata=METADATA, spec=POD_SPEC)
_RETENTION = OneOf("Retain Delete")


def _spec(others: str = "", selector: FieldSchema = LABEL_SELECTOR, **more: FieldSchema) -> Record:
    return Record("", others, selector=selector, template=_TEMPLATE, minReadySeconds=COUNT, **more)


def _strategy(types: str, **rolling: FieldSchema) -> Record:
    return Record("", "", type=OneOf(types), rollingUpdate=Record("", "", maxUnavailable=_BOUND, **rolling))


def _status(others: str, **more: FieldSchema) -> Record:
    others = f"... observedGeneration:long {others}"
    return Record(
        "", others, conditions=CONDITIONS, replicas=INT32, readyReplicas=INT32, availableReplicas=INT32, **more
    )


_FAILURE_RULE = Record(
    "action",
    "",
    action=OneOf("FailJob FailIndex Ignore Count"),
    onExitCodes=Record("operator values", "", containerName=TEXT, operator=OneOf("In NotIn"), values=ListOf(INT32)),
    onPodConditions=ListOf(Record("type", "", type=TEXT, status=TEXT)),
)
_JOB_SPEC = Record(
    "",
    "",
    parallelism=COUNT,
    completions=COUNT,
    completionMode=OneOf("NonIndexed Indexed"),
    selector=LABEL_SELECTOR,
    manualSelector=FLAG,
    template=_TEMPLATE,
    suspend=FLAG,
    activeDeadlineSeconds=_SECONDS,
    ttlSecondsAfterFinished=COUNT,
    backoffLimit=COUNT,
    backoffLimitPerIndex=COUNT,
    maxFailedIndexes=COUNT,
    podReplacementPolicy=OneOf("TerminatingOrFailed Failed"),
    podFailurePolicy=Record("", "", rules=ListOf(_FAILURE_RULE)),
    successPolicy=Record("", "", rules=ListOf(Record("", "", succeededIndexes=TEXT, succeededCount=COUNT))),
    managedBy=TEXT,
)
_JOB_STATUS = Record(
    "",
    "... +JobStatus",
    conditions=CONDITIONS,
    startTime=TIME,
    completionTime=TIME,
    succeeded=COUNT,
    failed=COUNT,
    completedIndexes=ANY_TEXT,
    failedIndexes=ANY_TEXT,
)
_CRON_JOB_SPEC = Record(
    "",
    "",
    schedule=TEXT,
    timeZone=TEXT,
    startingDeadlineSeconds=_SECONDS,
    concurrencyPolicy=OneOf("Allow Forbid Replace"),
    suspend=FLAG,
    successfulJobsHistoryLimit=COUNT,
    failedJobsHistoryLimit=COUNT,
    jobTemplate=Record("", "", metadata=METADATA, spec=_JOB_SPEC),
)
_DEPLOYMENT_SPEC = _spec(
    replicas=COUNT,
    strategy=_strategy("RollingUpdate Recreate", maxSurge=_BOUND),
    paused=FLAG,
    revisionHistoryLimit=COUNT,
    progressDeadlineSeconds=COUNT,
)
_STATEFUL_SET_SPEC = _spec(
    "revisionHistoryLimit:int",
    replicas=COUNT,
    serviceName=ANY_TEXT,
    podManagementPolicy=OneOf("OrderedReady Parallel"),
    updateStrategy=_strategy("RollingUpdate OnDelete", partition=COUNT),
    ordinals=Record("", "", start=COUNT),
    volumeClaimTemplates=ListOf(Record("", "... apiVersion kind status:any", metadata=METADATA, spec=CLAIM_SPEC)),
    persistentVolumeClaimRetentionPolicy=Record("", "", whenDeleted=_RETENTION, whenScaled=_RETENTION),
)
_DAEMON_SET_SPEC = _spec(
    "revisionHistoryLimit:int", updateStrategy=_strategy("RollingUpdate OnDelete", maxSurge=_BOUND)
)

WORKLOAD_SHAPES = {
    "ReplicationController": (_spec("", LABELS, replicas=COUNT), _status("fullyLabeledReplicas:int")),
    "ReplicaSet": (_spec(replicas=COUNT), _status("fullyLabeledReplicas:int terminatingReplicas:int")),
    "Deployment": (_DEPLOYMENT_SPEC, _status("+DeploymentStatus", updatedReplicas=INT32)),
    "DaemonSet": (_DAEMON_SET_SPEC, _status("+DaemonSetStatus")),
    "StatefulSet": (_STATEFUL_SET_SPEC, _status("+StatefulSetStatus", currentRevision=TEXT, updateRevision=TEXT)),
    "Job": (_JOB_SPEC, _JOB_STATUS),
    "CronJob": (_CRON_JOB_SPEC, Record("", "... active:[Reference]", lastScheduleTime=TIME, lastSuccessfulTime=TIME)),
}
tell_apart(*(spec for spec, _ in WORKLOAD_SHAPES.values()))
