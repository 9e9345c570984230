"""The kinds whose controllers make pods."""

from collections.abc import Callable

from seatrial.kube.defaults import workloads
from seatrial.kube.defaults.core import Lookup
from seatrial.kube.field_schema import CountOrPercent, FieldSchema, Integer, ListOf, OneOf, Record, tell_apart
from seatrial.kube.kinds.common import (
    ANY_TEXT,
    CONDITIONS,
    CONTAINER_NAME,
    COUNT,
    FLAG,
    INT32,
    LABEL_SELECTOR,
    LABELS,
    METADATA,
    TEXT,
    TIME,
    TRIMMED_METADATA,
    Kind,
    object_of,
)
from seatrial.kube.kinds.pods import POD_SPEC
from seatrial.kube.kinds.storage import CLAIM_SPEC
from seatrial.kube.objects import Obj

_SECONDS = Integer(0, 2**33).kept
_BOUND = CountOrPercent(0).kept
TEMPLATE = Record("", "", metadata=TRIMMED_METADATA, spec=POD_SPEC).divisible


def _workload(
    name: str, api_version: str, spec: Record, status: Record, admit: Callable[[Obj, Lookup], Obj], immutable: str = ""
) -> Kind:
    schema = object_of("spec", spec=spec, status=status.divisible)
    return Kind(name, api_version, schema, admit, immutable, renamed="workload")


def _spec(others: str = "", selector: FieldSchema = LABEL_SELECTOR, **more: FieldSchema) -> Record:
    return Record("", others, selector=selector, template=TEMPLATE, minReadySeconds=COUNT.kept, **more).divisible


def _strategy(types: str, **rolling: FieldSchema) -> Record:
    return Record("", "", type=OneOf(types).kept, rollingUpdate=Record("", "", maxUnavailable=_BOUND, **rolling))


def _status(others: str, **more: FieldSchema) -> Record:
    counts = dict.fromkeys(("replicas", "readyReplicas", "availableReplicas"), INT32.kept)
    return Record("", f"... observedGeneration:long=plain {others}", conditions=CONDITIONS, **counts, **more)


_CONTROLLER_SPEC, _CONTROLLER_STATUS = _spec("", LABELS, replicas=COUNT.kept), _status("fullyLabeledReplicas:int")
REPLICATION_CONTROLLER = _workload(
    "ReplicationController", "v1", _CONTROLLER_SPEC, _CONTROLLER_STATUS, workloads.replication_controller
)

_SET_SPEC, _SET_STATUS = _spec(replicas=COUNT.kept), _status("fullyLabeledReplicas:int terminatingReplicas:int")
REPLICA_SET = _workload("ReplicaSet", "apps/v1", _SET_SPEC, _SET_STATUS, workloads.replica_set, "spec.selector")

_DEPLOYMENT_SPEC = _spec(
    replicas=COUNT.kept,
    strategy=_strategy("RollingUpdate Recreate", maxSurge=_BOUND),
    paused=FLAG.kept,
    revisionHistoryLimit=COUNT.kept,
    progressDeadlineSeconds=COUNT.kept,
)
_DEPLOYMENT_STATUS = _status(
    "collisionCount:int terminatingReplicas:int unavailableReplicas:int", updatedReplicas=INT32.kept
)
DEPLOYMENT = _workload(
    "Deployment", "apps/v1", _DEPLOYMENT_SPEC, _DEPLOYMENT_STATUS, workloads.deployment, "spec.selector"
)

_RETENTION = OneOf("Retain Delete").kept
_CLAIM_TEMPLATE = Record(
    "", "... apiVersion kind status:any", metadata=METADATA.remarked(name=TEXT.renamed("mount")), spec=CLAIM_SPEC
)
_STATEFUL_SPEC = _spec(
    "revisionHistoryLimit:int=plain",
    replicas=COUNT.kept,
    serviceName=ANY_TEXT.renamed("service"),
    podManagementPolicy=OneOf("OrderedReady Parallel").kept,
    updateStrategy=_strategy("RollingUpdate OnDelete", partition=COUNT.kept),
    ordinals=Record("", "", start=COUNT.kept),
    volumeClaimTemplates=ListOf(_CLAIM_TEMPLATE),
    persistentVolumeClaimRetentionPolicy=Record("", "", whenDeleted=_RETENTION, whenScaled=_RETENTION),
)
_STATEFUL_STATUS = _status(
    "collisionCount:int currentReplicas:int=plain updatedReplicas:int=plain",
    currentRevision=TEXT.renamed("hash"),
    updateRevision=TEXT.renamed("hash"),
)
_STATEFUL_IMMUTABLE = "spec.selector spec.serviceName spec.podManagementPolicy"
STATEFUL_SET = _workload(
    "StatefulSet", "apps/v1", _STATEFUL_SPEC, _STATEFUL_STATUS, workloads.stateful_set, _STATEFUL_IMMUTABLE
)

_DAEMON_SPEC = _spec(
    "revisionHistoryLimit:int=plain", updateStrategy=_strategy("RollingUpdate OnDelete", maxSurge=_BOUND)
)
_DAEMON_STATUS = _status(
    """collisionCount:int currentNumberScheduled:int=plain desiredNumberScheduled:int=plain numberAvailable:int
    numberMisscheduled:int numberReady:int=plain numberUnavailable:int updatedNumberScheduled:int=plain"""
)
DAEMON_SET = _workload("DaemonSet", "apps/v1", _DAEMON_SPEC, _DAEMON_STATUS, workloads.daemon_set, "spec.selector")

_EXIT_CODES = Record(
    "operator values", "", containerName=CONTAINER_NAME, operator=OneOf("In NotIn").kept, values=ListOf(INT32.kept)
)
_FAILURE_RULE = Record(
    "action",
    "",
    action=OneOf("FailJob FailIndex Ignore Count").kept,
    onExitCodes=_EXIT_CODES,
    onPodConditions=ListOf(Record("type", "", type=TEXT.renamed("condition"), status=TEXT.kept)),
)
_SUCCESS_RULE = Record("", "", succeededIndexes=TEXT.rewritten("indexes"), succeededCount=COUNT.kept)
_JOB_SPEC = Record(
    "",
    "",
    parallelism=COUNT.kept,
    completions=COUNT.kept,
    completionMode=OneOf("NonIndexed Indexed").kept,
    selector=LABEL_SELECTOR,
    manualSelector=FLAG.kept,
    template=TEMPLATE,
    suspend=FLAG.kept,
    activeDeadlineSeconds=_SECONDS,
    ttlSecondsAfterFinished=COUNT.kept,
    backoffLimit=COUNT.kept,
    backoffLimitPerIndex=COUNT.kept,
    maxFailedIndexes=COUNT.kept,
    podReplacementPolicy=OneOf("TerminatingOrFailed Failed").kept,
    podFailurePolicy=Record("", "", rules=ListOf(_FAILURE_RULE)),
    successPolicy=Record("", "", rules=ListOf(_SUCCESS_RULE)),
    managedBy=TEXT.rewritten("job-manager"),
).divisible
_JOB_STATUS = Record(
    "",
    "... active:int=plain ready:int terminating:int uncountedTerminatedPods:any",
    conditions=CONDITIONS,
    startTime=TIME.kept,
    completionTime=TIME.kept,
    succeeded=COUNT.kept,
    failed=COUNT.kept,
    completedIndexes=ANY_TEXT.rewritten("indexes"),
    failedIndexes=ANY_TEXT.rewritten("indexes"),
)
_JOB_IMMUTABLE = """spec.selector spec.completionMode spec.podFailurePolicy spec.successPolicy spec.backoffLimitPerIndex
    spec.managedBy"""
JOB = _workload("Job", "batch/v1", _JOB_SPEC, _JOB_STATUS, workloads.job, _JOB_IMMUTABLE)

_CRON_SPEC = Record(
    "",
    "",
    schedule=TEXT.rewritten("schedule"),
    timeZone=TEXT.rewritten("time-zone"),
    startingDeadlineSeconds=_SECONDS,
    concurrencyPolicy=OneOf("Allow Forbid Replace").kept,
    suspend=FLAG.kept,
    successfulJobsHistoryLimit=COUNT.kept,
    failedJobsHistoryLimit=COUNT.kept,
    jobTemplate=Record("", "", metadata=METADATA, spec=_JOB_SPEC).divisible,
).divisible
_CRON_STATUS = Record("", "... active:[Reference]=plain", lastScheduleTime=TIME.kept, lastSuccessfulTime=TIME.kept)
CRON_JOB = _workload("CronJob", "batch/v1", _CRON_SPEC, _CRON_STATUS, workloads.cron_job)

tell_apart(_CONTROLLER_SPEC, _SET_SPEC, _DEPLOYMENT_SPEC, _STATEFUL_SPEC, _DAEMON_SPEC, _JOB_SPEC, _CRON_SPEC)
