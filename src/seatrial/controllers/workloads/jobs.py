"""The Job controller, and the one that deletes finished Jobs after their time to live.

Mirrors pkg/controller/job/job_controller.go and pkg/controller/ttlafterfinished/ttlafterfinished_controller.go.
"""

from seatrial.controllers.workloads.controller import WorkloadController
from seatrial.controllers.workloads.job_pods import INDEX, JobIndexes, JobPods, Verdict, index_of
from seatrial.controllers.workloads.owned_pods import described
from seatrial.controllers.workloads.scale_down_order import job_victims
from seatrial.kube.indexes import Indexes
from seatrial.kube.objects import EMPTY, Obj, annotations_of, condition_of, conditions_with, edited
from seatrial.kube.times import SECOND, format_time, parse_time
from seatrial.kube.validation import INT32_MAX
from seatrial.kube.workloads import KEEPS_RUNNING, RECURRING, job_ending

_BUILT_IN = "kubernetes.io/job-controller"
_COMPLETED: Verdict = True, "CompletionsReached", "Reached expected number of succeeded pods"
_BACKOFF_EXCEEDED: Verdict = False, "BackoffLimitExceeded", "Job has reached the specified backoff limit"
_DEADLINE_EXCEEDED: Verdict = False, "DeadlineExceeded", "Job was active longer than specified deadline"


class JobController(WorkloadController[JobPods]):
    def new_owned_pods(self, key: str, workload: Obj) -> JobPods:
        pods = JobPods(self, key, workload)
        if "status" in workload:
            if "startTime" in workload["status"]:
                pods.started = parse_time(workload["status"]["startTime"])
            if ending := job_ending(workload):
                pods.ended = parse_time(ending.get("lastTransitionTime") or format_time(self.clock.now))
        if workload["spec"].get("managedBy", _BUILT_IN) != _BUILT_IN:
            text = "Jobs with spec.managedBy get no pods, since the controller that it names is not simulated"
            self.warnings.count(text, "Job", described(workload))
        return pods

    def sync(self, workload: Obj, owned: JobPods) -> None:
        spec = workload["spec"]
        if spec is not owned.spec:
            self._note_edit(spec, owned)
        due = None
        if owned.ended is None and spec.get("managedBy", _BUILT_IN) == _BUILT_IN:
            due = self._run(workload, owned)
        if owned.ended is not None and "ttlSecondsAfterFinished" in spec:
            due = owned.ended + spec["ttlSecondsAfterFinished"] * SECOND
            if due <= self.clock.now:
                self.cluster.delete("Job", owned.key)
                return
        if due is None:
            self.clock.cancel_timer(self, owned.key)
        else:
            # Pods that do not end for want of a run time would always meet the deadline.
            is_open = KEEPS_RUNNING in annotations_of(workload) and due != owned.backoff_ends
            self.clock.set_timer(self, owned.key, due, periodic=is_open or RECURRING in annotations_of(workload))

    def _note_edit(self, spec: Obj, pods: JobPods) -> None:
        if pods.spec["suspend"] and not spec["suspend"]:
            pods.started, pods.start_text = None, ""
        shrunk = pods.indexes and spec["completions"] < pods.spec["completions"]
        pods.spec = spec
        if shrunk:
            for key in [key for key, pod in pods.active.items() if index_of(pod) >= spec["completions"]]:
                self.delete_pod(pods, key)

    def _run(self, job: Obj, pods: JobPods) -> int | None:
        """Gives the time at which to look again."""
        spec, now = job["spec"], self.clock.now
        if pods.started is None and not spec["suspend"]:
            pods.started = now
        deadline = None
        if "activeDeadlineSeconds" in spec and pods.started is not None and not spec["suspend"]:
            deadline = pods.started + spec["activeDeadlineSeconds"] * SECOND
        pods.verdict = pods.verdict or _verdict(spec, pods, overdue=deadline is not None and deadline <= now)
        due = None
        if pods.verdict is None:
            due = self._keep_busy(job, pods)
            pods.delay = pods.refusal.reason if pods.refusal else pods.delay
            due = deadline if due is None else min(due, deadline or due)
        else:
            self._note_failure(job, pods, pods.verdict)
            for key in list(pods.active):
                self.delete_pod(pods, key)
            if not pods.terminating:
                pods.ended = now
        self.report(job, self._status(job, pods))
        return due

    def _note_failure(self, job: Obj, pods: JobPods, verdict: Verdict) -> None:
        """A Job that fails by itself has had its nodes, and wants nothing more."""
        cause = pods.delay if verdict == _DEADLINE_EXCEEDED else pods.disruption
        if cause and not verdict[0]:
            spec = job["spec"]
            wanted = max(min(spec["parallelism"], spec.get("completions", INT32_MAX) - _successes(pods)), 1)
            reason = f"the Job failed with {verdict[1]}: {cause}"
            self.context.cut_short.setdefault(described(job), (wanted, 0, reason))

    def _keep_busy(self, job: Obj, pods: JobPods) -> int | None:
        spec, active = job["spec"], len(pods.active)
        if spec["suspend"]:
            wanted = 0
        elif "completions" in spec:
            wanted = max(min(spec["completions"] - _successes(pods), spec["parallelism"]), 0)
        else:
            wanted = active if pods.succeeded else spec["parallelism"]
        if active > wanted:
            for key in job_victims(pods, active - wanted):
                self.delete_pod(pods, key)
        missing = wanted - active - (len(pods.terminating) if spec["podReplacementPolicy"] == "Failed" else 0)
        if missing <= 0:
            return None
        if "backoffLimitPerIndex" not in spec and pods.backoff_ends > self.clock.now:
            return pods.backoff_ends
        if self.replacements.may_replace(job, pods, spec.get("completions", wanted)):
            self._create(job, pods, missing)
            self._due.pop(pods.key, None)  # The new pods are in the status that follows.
            return pods.indexes.next_rest_ends if pods.indexes else None
        return None

    def _create(self, job: Obj, pods: JobPods, count: int) -> None:
        maker, spec, name = self.context.maker, job["spec"], job["metadata"]["name"]
        labels = {
            "batch.kubernetes.io/controller-uid": pods.uid,
            "batch.kubernetes.io/job-name": name,
            "controller-uid": pods.uid,
            "job-name": name,
        }
        recurring = RECURRING in annotations_of(job)
        draft = maker.draft(job, spec["template"], EMPTY if spec.get("manualSelector") else labels, recurring=recurring)
        if pods.indexes:
            self._create_indexed(job, pods, pods.indexes, draft, count)
            return
        for _ in range(count):
            if not maker.create(job, pods, draft, maker.generated_name(pods)):
                return

    def _create_indexed(self, job: Obj, pods: JobPods, indexes: JobIndexes, draft: Obj, count: int) -> None:
        maker, meta = self.context.maker, draft["metadata"]
        left = indexes.take(count, job["spec"]["completions"], self.clock.now)[::-1]
        try:
            while left:
                mark = {INDEX: str(left[-1])}
                pod = edited(draft, "metadata", labels=meta["labels"] | mark, annotations=meta["annotations"] | mark)
                if not maker.create(job, pods, pod, maker.generated_name(pods, f"-{left[-1]}")):
                    return
                left.pop()
        finally:
            for index in left:
                indexes.release(index)

    def _status(self, job: Obj, pods: JobPods) -> Obj:
        status: Obj = {"ready": len(pods.ready), "terminating": len(pods.terminating)}
        if pods.started is not None:
            status["startTime"] = pods.start_text = pods.start_text or format_time(pods.started)
        if pods.active:
            status["active"] = len(pods.active)
        if succeeded := _successes(pods):
            status["succeeded"] = succeeded
        if pods.failed:
            status["failed"] = pods.failed
        if pods.indexes:
            if pods.indexes.completed.count:
                status["completedIndexes"] = str(pods.indexes.completed)
            if "backoffLimitPerIndex" in job["spec"]:
                status["failedIndexes"] = str(pods.indexes.failed)
        if conditions := self._conditions(job, pods):
            status["conditions"] = conditions
        if pods.ended is not None and pods.verdict and pods.verdict[0]:
            status["completionTime"] = format_time(pods.ended)
        return status

    def _conditions(self, job: Obj, pods: JobPods) -> list[Obj]:
        conditions: list[Obj] = job.get("status", EMPTY).get("conditions", [])
        if pods.verdict:
            won, reason, message = pods.verdict
            kinds = ("SuccessCriteriaMet", "Complete") if won else ("FailureTarget", "Failed")
            for kind in kinds[: 1 + (pods.ended is not None)]:
                if not condition_of(job, kind):
                    conditions = [*conditions, self._condition(kind, True, reason, message)]
            return conditions
        suspend = job["spec"]["suspend"]
        if (suspend or conditions) and suspend != ((condition_of(job, "Suspended") or EMPTY).get("status") == "True"):
            words = ("JobSuspended", "Job suspended") if suspend else ("JobResumed", "Job resumed")
            return conditions_with(job, self._condition("Suspended", suspend, *words))
        return conditions

    def _condition(self, kind: str, holds: bool, reason: str, message: str) -> Obj:
        now = format_time(self.clock.now)
        return {"type": kind, "status": str(holds), "reason": reason, "message": message, "lastTransitionTime": now}


def _successes(pods: JobPods) -> int:
    if pods.indexes is None:
        return pods.succeeded
    completed, completions = pods.indexes.completed, pods.spec["completions"]
    return completed.count if completed.highest < completions else completed.count_between(0, completions - 1)


def _verdict(spec: Obj, pods: JobPods, *, overdue: bool) -> Verdict | None:
    if pods.failed > spec["backoffLimit"] or (pods.restarts and sum(pods.restarts.values()) >= spec["backoffLimit"]):
        return _BACKOFF_EXCEEDED
    if overdue:
        return _DEADLINE_EXCEEDED
    if pods.indexes and (verdict := _indexed_verdict(spec, pods.indexes)):
        return verdict
    return _COMPLETED if not pods.active and _successes(pods) >= spec.get("completions", 1) else None


def _indexed_verdict(spec: Obj, indexes: JobIndexes) -> Verdict | None:
    failed, completed = indexes.failed.count, indexes.completed
    if failed > spec.get("maxFailedIndexes", failed):
        return False, "MaxFailedIndexesExceeded", "Job has exceeded the specified maximal number of failed indexes"
    if failed and failed + completed.count >= spec["completions"]:
        return False, "FailedIndexes", "Job has failed indexes"
    for number, rule in enumerate(spec.get("successPolicy", EMPTY).get("rules", ())):
        named = Indexes(rule.get("succeededIndexes", ""))
        reached = completed.count_shared(named) if named.count else completed.count
        if reached and reached >= rule.get("succeededCount", named.count):
            return True, "SuccessPolicy", f"Matched rules at index {number}"
    return None
