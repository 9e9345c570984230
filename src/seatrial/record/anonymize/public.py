"""The words that stay, since they are Kubernetes' own or the simulation reads them. Each is listed in full."""

import re

from seatrial.kube.defaults.core import SYSTEM_PRIORITIES
from seatrial.kube.in_tree import BY_PLUGIN
from seatrial.kube.kinds import ADDED_KINDS, KINDS
from seatrial.kube.objects import BETA_REGION, BETA_ZONE, REGION, ZONE
from seatrial.kube.volumes import NO_PROVISIONER


def _words(text: str, prefix: str = "") -> frozenset[str]:
    return frozenset(prefix + word for word in text.split())


NAMESPACES = _words("default kube-system kube-public kube-node-lease")
PRIORITY_CLASSES = frozenset(SYSTEM_PRIORITIES)
DRIVERS = {
    *BY_PLUGIN,
    *(each.driver for each in BY_PLUGIN.values()),
    NO_PROVISIONER,
    *_words("rancher.io/local-path openebs.io/local microk8s.io/hostpath"),
}
RESOURCES = re.compile(r"cpu|memory|pods|storage|ephemeral-storage|hugepages-[0-9]{1,4}[KMG]i|(nvidia|amd)\.com/gpu")
FINALIZERS = _words("kubernetes.io/pvc-protection kubernetes.io/pv-protection foregroundDeletion orphan")

ZONE_KEYS = {ZONE, REGION, BETA_ZONE, BETA_REGION, *(each.zone_key for each in BY_PLUGIN.values() if each.zone_key)}
COUNTING_KEYS = _words("apps.kubernetes.io/pod-index batch.kubernetes.io/job-completion-index pod-template-generation")
PLATFORM_KEYS = _words("kubernetes.io/os kubernetes.io/arch beta.kubernetes.io/os beta.kubernetes.io/arch")
PLATFORMS = _words("linux windows amd64 arm64 arm ppc64le s390x")
KEYS = {
    *ZONE_KEYS,
    *COUNTING_KEYS,
    *PLATFORM_KEYS,
    *_words(
        """not-ready unreachable unschedulable memory-pressure disk-pressure pid-pressure network-unavailable
        out-of-service instance-type exclude-disruption exclude-from-external-load-balancers""",
        "node.kubernetes.io/",
    ),
    *_words("control-plane master worker", "node-role.kubernetes.io/"),
    *_words("name instance version component part-of managed-by", "app.kubernetes.io/"),
    *_words(
        """kubernetes.io/hostname kubernetes.io/metadata.name beta.kubernetes.io/instance-type app pod-template-hash
        controller-revision-hash statefulset.kubernetes.io/pod-name job-name batch.kubernetes.io/job-name controller-uid
        batch.kubernetes.io/controller-uid scheduling.x-k8s.io/pod-group CriticalAddonsOnly nvidia.com/gpu
        node.cloudprovider.kubernetes.io/uninitialized ToBeDeletedByClusterAutoscaler"""
    ),
}

ANNOTATIONS = {
    *_words(
        """run-for exit-code create-at delete-at recorded simulated recurring astray delete-when-unused replaces
        keeps-running unbound outdated template-version""",
        "seatrial.io/",
    ),
    *_words("revision desired-replicas max-replicas", "deployment.kubernetes.io/"),
    *_words("cpu memory", "kwok.x-k8s.io/usage-"),
    *(
        f"pod-{stage}.stage.kwok.x-k8s.io/{delay}"
        for stage in _words("create init-container-running init-container-completed ready complete delete")
        for delay in ("delay", "jitter-delay")
    ),
    *_words(
        """pv.kubernetes.io/bind-completed pv.kubernetes.io/bound-by-controller deprecated.daemonset.template.generation
        storageclass.kubernetes.io/is-default-class storageclass.beta.kubernetes.io/is-default-class
        controller.kubernetes.io/pod-deletion-cost batch.kubernetes.io/job-completion-index
        batch.kubernetes.io/cronjob-scheduled-timestamp node.alpha.kubernetes.io/ttl
        kubectl.kubernetes.io/restartedAt"""
    ),
}
"""Their values are amounts, times or flags."""

SCOPES = _words("BestEffort NotBestEffort Terminating NotTerminating CrossNamespacePodAffinity")
COUNTS = {*(f"count/{kind.resource}" for kind in KINDS.values()), "count/secrets", "count/configmaps"}
KIND_NAMES = {*KINDS, *(kind.name for kind in ADDED_KINDS.values()), "PodGroup", "KubeSchedulerConfiguration"}
_GROUPS = {kind.group for kind in (*KINDS.values(), *ADDED_KINDS.values())} - {""}
_GROUPS |= {"extensions", "scheduling.x-k8s.io", "kubescheduler.config.k8s.io"}
API_VERSION = re.compile(rf"(({'|'.join(map(re.escape, sorted(_GROUPS)))})/)?v[0-9]((alpha|beta)[0-9])?")

CHOICES = _words(
    """True False Unknown true false yes None In NotIn Exists DoesNotExist Gt Lt Equal
    NoSchedule PreferNoSchedule NoExecute
    DoNotSchedule ScheduleAnyway Honor Ignore TCP UDP SCTP Always OnFailure Never PreemptLowerPriority Pending Running
    Succeeded Failed Active Terminating Available Bound Released Lost ReadWriteOnce ReadOnlyMany ReadWriteMany
    ReadWriteOncePod Filesystem Block Retain Delete Recycle Immediate WaitForFirstConsumer Container Pod
    PersistentVolumeClaim IfHealthyBudget AlwaysAllow RollingUpdate Recreate OnDelete OrderedReady Parallel NonIndexed
    Indexed TerminatingOrFailed FailJob FailIndex Count Allow Forbid Replace Utilization Value AverageValue Resource
    ContainerResource Pods Object External Percent Max Min Disabled Managed managed Shared Dedicated LeastAllocated
    MostAllocated RequestedToCapacityRatio System List NodePort LoadBalancer hub controller metrics"""
)
CONDITIONS = _words(
    """Ready PodScheduled Initialized ContainersReady PodReadyToStartContainers DisruptionTarget PodResizePending
    PodResizeInProgress MemoryPressure DiskPressure PIDPressure NetworkUnavailable Available Progressing ReplicaFailure
    Complete Failed Suspended FailureTarget SuccessCriteriaMet AbleToScale ScalingActive ScalingLimited
    DisruptionAllowed"""
)
REASONS = _words(
    """Unschedulable SchedulerError SchedulingGated PreemptionByScheduler DeletionByTaintManager DeletionByPodGC
    EvictionByEvictionAPI TerminationByKubelet Evicted Infeasible Deferred Completed Error OOMKilled PodCompleted
    PodFailed DeadlineExceeded BackoffLimitExceeded CompletionsReached JobSuspended JobResumed NewReplicaSetAvailable
    ReplicaSetUpdated ProgressDeadlineExceeded KubeletReady KubeletNotReady NodeStatusUnknown SucceededRescale
    FailedCreate"""
)
_AMOUNT = r"[+-]?[0-9]{0,19}\.?[0-9]{1,18}([KMGTPE]i|[numkMGTPE%]|[eE][+-]?[0-9]{1,2})?"
_DURATION = r"([0-9.]{1,20} ?(ns|us|µs|ms|s|m|h|d|w|S|M|H|D) ?)+"
_TIME = r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:.]{5,18}(Z|[+-][0-9]{2}:[0-9]{2})"
TIME = re.compile(_TIME)
_MEASURE = re.compile(f"{_AMOUNT}|{_DURATION}|{_TIME}")
INDEXES = re.compile(r"[0-9,-]*")
SCHEDULE = re.compile(
    r"@(yearly|annually|monthly|weekly|daily|midnight|hourly|every [0-9hms.]+)"
    r"|([0-9*?/, -]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat)+",
    re.IGNORECASE,
)


def is_plain(text: str) -> bool:
    """One of the API's choices, an amount, a duration or a time."""
    return text in CHOICES or _MEASURE.fullmatch(text) is not None
