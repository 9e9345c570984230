"""Whether a dumped workload asks for something other than what runs, as it does once a user has edited its spec."""

from collections import Counter
from enum import Enum, auto
from functools import cached_property

from seatrial.controllers.workloads.daemon_pods import DaemonTemplate
from seatrial.controllers.workloads.rollouts import bounds
from seatrial.kube.admission import admit
from seatrial.kube.applying import last_applied
from seatrial.kube.objects import EMPTY, Obj, annotations_of, condition_of, is_terminating, labels_of
from seatrial.kube.pods import is_finished, is_ready, phase_of, target_of
from seatrial.kube.templates.comparison import is_made_from, leaves
from seatrial.kube.workloads import (
    DESIRED_REPLICAS,
    REVISION_NUMBER,
    TEMPLATE_HASH,
    job_ending,
    pod_template_of,
    template_hash,
)
from seatrial.record.redaction.templates import is_redaction_of
from seatrial.replay.dependents import controller_in
from seatrial.replay.workloads import SourceWorkloads
from seatrial.sim.ports import ClusterStore


class EditState(Enum):
    AT_REST = auto()
    HELD_UP = auto()
    """It lacks pods or is being rolled out, and its controller could do no more in production."""
    DUE = auto()
    """Its controller has something to do."""
    NEW_TEMPLATE = auto()


def edit_state(cluster: ClusterStore, workloads: SourceWorkloads, workload: Obj, *, lists_all_pods: bool) -> EditState:
    """Unless the sources list all its pods, and as of the same moment, its status says how many it has."""
    if is_terminating(workload) or pod_template_of(workload) is None:
        return EditState.AT_REST
    review = _REVIEWS.get(workload["kind"], _Review)
    return review(cluster, workloads, workload, lists_all_pods).state()


class _Review:
    """Judges a ReplicaSet or ReplicationController. Each other kind overrides what its controller does differently."""

    def __init__(self, cluster: ClusterStore, workloads: SourceWorkloads, workload: Obj, lists_all_pods: bool) -> None:
        self._cluster = cluster
        self._workloads = workloads
        self._workload = workload
        self._spec, self._status = workload["spec"], workload.get("status", EMPTY)
        self._is_dump = workloads.is_dump
        self._counts_pods = lists_all_pods or (self._is_dump and not self._status)

    def state(self) -> EditState:
        if not self._has_controller():
            return EditState.AT_REST
        if self._has_new_template():
            return EditState.NEW_TEMPLATE
        if not (self._counts_pods or self._status) or not (self._lacking() or self._is_rolling()):
            return EditState.AT_REST
        if self._was_rescaled() or (self._is_dump and not self._is_held_up(self._lacking())):
            return EditState.DUE
        return EditState.HELD_UP

    def _has_controller(self) -> bool:
        """False, too, for one that its owner directs, that is over, or that no controller has ever seen."""
        workload = self._workload
        if workload["kind"] == "ReplicaSet" and controller_in(self._cluster, workload):
            return False
        is_unseen = "generation" in workload["metadata"] and "observedGeneration" not in self._status
        return not (is_unseen and "status" in workload)

    def _has_new_template(self) -> bool:
        return False

    def _is_rolling(self) -> bool:
        return False

    def _lacking(self) -> int:
        """How many more pods it wants. Negative if it has too many."""
        has = self._count() if self._counts_pods else self._status.get("replicas", 0)
        return int(self._spec.get("replicas", 1) - has)

    def _count(self) -> int:
        return len(self._pods)

    def _was_rescaled(self) -> bool:
        """Whether something shows that its controller last saw another size or strategy."""
        return self._differs_from_applied() or not (self._is_dump or self._is_waiting())

    def _is_waiting(self) -> bool:
        """By its status alone."""
        ready, present = self._status.get("readyReplicas", 0), self._status.get("replicas", 0)
        return self._is_rolling() or ready < present or bool(self._refusal)

    def _is_held_up(self, lacking: int) -> bool:
        if self._refusal:
            return lacking >= 0
        if self._counts_pods and self._count() < _number(self._status, "replicas"):
            return False  # Pods were cut out of the dump.
        has_failed = any(condition_of(each, "ReplicaFailure") for each in (self._workload, *self._sets))
        return not (has_failed and self._workloads.has_quota(self._workload)) and self._waits_for_pods(lacking)

    def _waits_for_pods(self, lacking: int) -> bool:
        """Whether its controller can do no more until some pod is ready or has gone."""
        return False

    def _differs_from_applied(self, *ignored: str) -> bool:
        """Whether a value that kubectl last applied has changed. A template is judged by its pods instead."""
        applied = (last_applied(self._workload) or EMPTY).get("spec", EMPTY)
        written = {name: part for name, part in applied.items() if name not in ("template", *ignored)}
        written.pop("volumeClaimTemplates", None)
        if "jobTemplate" in written:  # The server spells quantities its own way.
            job = written["jobTemplate"].get("spec", EMPTY)
            if template_hash(job.get("template", EMPTY)) != template_hash(pod_template_of(self._workload) or EMPTY):
                return True
            written["jobTemplate"] = {"spec": {**job, "template": None}}
        return not set(leaves(written)) <= set(leaves(self._spec))

    @cached_property
    def _refusal(self) -> str:
        return self._workloads.unexplained_refusal(self._workload)

    @cached_property
    def _sets(self) -> list[Obj]:
        return self._workloads.dependents.of(self._workload, "ReplicaSet")

    @cached_property
    def _all_pods(self) -> list[Obj]:
        return self._workloads.dependents.pods_of(self._workload)

    @cached_property
    def _pods(self) -> list[Obj]:
        return [pod for pod in self._all_pods if not (is_finished(pod) or is_terminating(pod))]


class _RollingReview(_Review):
    """For the kinds that replace their pods when their template changes."""

    def _has_new_template(self) -> bool:
        updated = self._status.get("updatedReplicas", self._status.get("updatedNumberScheduled"))
        if not self._pods or (self._is_rolling() and not updated):
            return False
        origins = self._workloads.origins(self._workload)
        return bool(self._is_dump or origins.applied) and not any(map(origins.is_current, self._pods))

    def _waits_for_pods(self, lacking: int) -> bool:
        return self._goes_pod_by_pod(lacking) and not all(map(_serves, self._all_pods))

    def _goes_pod_by_pod(self, lacking: int) -> bool:
        return self._is_rolling() and not lacking


class _DeploymentReview(_RollingReview):
    def _has_new_template(self) -> bool:
        if not self._sets:
            return super()._has_new_template()
        number = annotations_of(self._workload).get(REVISION_NUMBER)
        latest = [each for each in self._sets if number and annotations_of(each).get(REVISION_NUMBER) == number]
        templates = list(filter(None, map(pod_template_of, latest or (self._sets if self._is_dump else []))))
        present, taken_out = self._spec["template"], self._workloads.taken_out
        return bool(templates) and not any(is_redaction_of(each, present, taken_out) for each in templates)

    def _is_rolling(self) -> bool:
        status = self._status
        if "observedGeneration" in status and status.get("updatedReplicas", 0) != status.get("replicas", 0):
            return True
        return self._counts_pods and len({labels_of(pod).get(TEMPLATE_HASH) for pod in self._pods}) > 1

    def _was_rescaled(self) -> bool:
        wanted = self._spec.get("replicas", 1)
        active = [annotations_of(each) for each in self._sets if self._is_dump and each["spec"].get("replicas", 1)]
        if marks := [each[DESIRED_REPLICAS] for each in active if DESIRED_REPLICAS in each]:
            return str(wanted) not in marks or self._differs_from_applied("replicas")
        if not self._refusal and "replicas" in self._status:
            return not self._could_be_a_step(wanted, self._status["replicas"])
        return super()._was_rescaled()

    def _could_be_a_step(self, wanted: int, total: int) -> bool:
        """Whether a Deployment of that size has so many pods at some point. A rollout rests at its full surge."""
        if not self._is_rolling():
            return total == wanted
        surge, unavailable = bounds(admit(self._workload, self._cluster)["spec"])
        may_grow = self._is_dump and self._status.get("updatedReplicas", 0) < wanted and surge > 0
        return (wanted + surge if may_grow else wanted - unavailable) <= total <= wanted + surge

    def _goes_pod_by_pod(self, lacking: int) -> bool:
        return self._is_rolling()


class _StatefulSetReview(_RollingReview):
    def _is_rolling(self) -> bool:
        return bool(self._status.get("currentRevision") != self._status.get("updateRevision"))

    def _count(self) -> int:
        return len(self._all_pods)  # A terminating pod keeps its name until it has gone.

    def _goes_pod_by_pod(self, lacking: int) -> bool:
        in_order = self._spec.get("podManagementPolicy") != "Parallel"
        return (in_order and lacking >= 0) or super()._goes_pod_by_pod(lacking)


class _DaemonSetReview(_RollingReview):
    def _is_rolling(self) -> bool:
        updated, present = (_number(self._status, f"{each}NumberScheduled") for each in ("updated", "current"))
        return "observedGeneration" in self._status and updated < present

    def _lacking(self) -> int:
        wanted = {name for name, (should_run, _) in self._node_verdicts.items() if should_run}
        if not self._counts_pods:
            return len(wanted) - _number(self._status, "currentNumberScheduled") if self._is_dump else 0
        unwanted = sum(not self._node_verdicts.get(target_of(pod), (True, True))[1] for pod in self._pods)
        return -unwanted or len(wanted - set(map(target_of, self._all_pods)))

    def _was_rescaled(self) -> bool:
        eligible = sum(should_run for should_run, _ in self._node_verdicts.values())
        return self._is_dump and eligible != self._status.get("desiredNumberScheduled", eligible)

    def _waits_for_pods(self, lacking: int) -> bool:
        if lacking > 0 and not self._workloads.has_quota(self._workload):
            return _number(self._status, "currentNumberScheduled") < _number(self._status, "desiredNumberScheduled")
        return super()._waits_for_pods(lacking)

    @cached_property
    def _node_verdicts(self) -> dict[str, tuple[bool, bool]]:
        template = DaemonTemplate(self._spec["template"])
        return {name: template.verdict(node) for name, node in self._cluster.all("Node").items()}


class _JobReview(_Review):
    def _has_controller(self) -> bool:
        is_ending = any(condition_of(self._workload, each) for each in ("SuccessCriteriaMet", "FailureTarget"))
        return not (job_ending(self._workload) or is_ending or "managedBy" in self._spec)

    def _lacking(self) -> int:
        return self._wanted() - (len(self._pods) if self._counts_pods else _number(self._status, "active"))

    def _wanted(self) -> int:
        phases = Counter(map(phase_of, self._all_pods))
        done, parallelism = max(self._status.get("succeeded", 0), phases["Succeeded"]), self._spec.get("parallelism", 1)
        if self._spec.get("suspend"):
            return 0
        if (phases["Failed"] and not self._status) or ("completions" not in self._spec and done):
            return len(self._pods)
        return int(max(min(parallelism, self._spec.get("completions", parallelism) - done), 0))

    def _is_waiting(self) -> bool:
        return True


class _CronJobReview(_Review):
    def state(self) -> EditState:
        return EditState.DUE if self._differs_from_applied() or self._differs_from_last_job() else EditState.AT_REST

    def _differs_from_last_job(self) -> bool:
        jobs = self._workloads.dependents.of(self._workload, "Job")
        last = max(jobs, key=lambda each: each["metadata"]["creationTimestamp"], default=None)
        if last is None or not self._is_dump or (made := pod_template_of(last)) is None:
            return False
        parallelism = self._spec["jobTemplate"]["spec"].get("parallelism", 1)
        is_same = is_made_from({"metadata": EMPTY, **made}, pod_template_of(self._workload) or EMPTY)
        return not is_same or parallelism != last["spec"].get("parallelism", 1)


_REVIEWS = {
    "Deployment": _DeploymentReview,
    "StatefulSet": _StatefulSetReview,
    "DaemonSet": _DaemonSetReview,
    "Job": _JobReview,
    "CronJob": _CronJobReview,
}


def _serves(pod: Obj) -> bool:
    """A finished pod holds nothing up."""
    if is_terminating(pod):
        return False
    return is_finished(pod) or (is_ready(pod) if condition_of(pod, "Ready") else phase_of(pod) == "Running")


def _number(status: Obj, name: str) -> int:
    value = status.get(name)
    return value if type(value) is int else 0
