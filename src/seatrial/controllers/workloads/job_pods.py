"""Counts a Job's pods as they succeed and fail.

Mirrors pkg/controller/job/backoff_utils.go and pkg/controller/job/pod_failure_policy.go.
"""

from heapq import heappop, heappush

from msgspec.structs import replace

from seatrial.controllers.workloads.owned_pods import OwnedPods, PodOwner
from seatrial.controllers.workloads.saved import SavedIndexes, SavedOwnedPods, moved
from seatrial.kube.indexes import Indexes
from seatrial.kube.objects import EMPTY, Obj, annotations_of, condition_of, is_terminating
from seatrial.kube.pods import EXIT_CODE, FINAL_PHASES, node_of, phase_of
from seatrial.kube.times import SECOND, parse_time
from seatrial.kube.validation import INT32_MAX

INDEX = "batch.kubernetes.io/job-completion-index"
_FIRST_BACKOFF, _LONGEST_BACKOFF = 10 * SECOND, 600 * SECOND
_KILLED = 137
_MODEST_LIMIT = 10_000

Verdict = tuple[bool, str, str]
"""Whether the Job has succeeded, with the reason and the message."""


class JobPods(OwnedPods):
    verdict: Verdict | None = None
    started: int | None = None
    start_text = ""
    ended: int | None = None
    failures_in_a_row = 0
    last_failure = 0
    indexes: "JobIndexes | None" = None
    disruption = ""
    """Why a pod was taken from it, if that counted as a failure."""
    delay = ""
    """What has used up time before its deadline."""
    _counted_before: frozenset[str] = frozenset()
    """The terminating pods of an export that its status has counted."""

    def __init__(self, controller: PodOwner, key: str, job: Obj) -> None:
        super().__init__(controller, key, job)
        status = job.get("status", EMPTY)
        self.spec: Obj = job["spec"]
        self.succeeded: int = status.get("succeeded", 0)
        self.failed: int = status.get("failed", 0)
        self.restarts: dict[str, int] = {}
        self._uncounted: set[str] = set()
        if self.spec["completionMode"] == "Indexed":
            self.indexes = JobIndexes(status)

    def saved(self, now: int) -> SavedOwnedPods:
        return replace(
            super().saved(now),
            verdict=self.verdict,
            started=moved(self.started, -now),
            ended=moved(self.ended, -now),
            failures_in_a_row=self.failures_in_a_row,
            last_failure=self.last_failure - now if self.failures_in_a_row else 0,
            counted=sorted(self.terminating - self._uncounted),
            indexes=self.indexes.saved(now) if self.indexes else None,
        )

    def restore(self, saved: SavedOwnedPods, now: int) -> None:
        super().restore(saved, now)
        self.verdict, self.started, self.ended = saved.verdict, moved(saved.started, now), moved(saved.ended, now)
        self.failures_in_a_row, self.last_failure = saved.failures_in_a_row, now + saved.last_failure
        self._counted_before = frozenset(saved.counted)
        if self.indexes and saved.indexes:
            self.indexes.restore(saved.indexes, now)

    @property
    def backoff_ends(self) -> int:
        return self.last_failure + _backoff(self.failures_in_a_row) if self.failures_in_a_row else 0

    def note(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new and old is None and phase_of(new) not in FINAL_PHASES and key not in self._counted_before:
            self._uncounted.add(key)
            if self.indexes:
                self.indexes.busy.add(index_of(new))
        if "activeDeadlineSeconds" in self.spec and old and new and node_of(new) and not node_of(old):
            self._note_binding(new)
        if key in self._uncounted:
            self._count(key, new or old or EMPTY, gone=new is None)
        super().note(key, old, new)

    def _note_binding(self, pod: Obj) -> None:
        if self.controller.clock.now - parse_time(pod["metadata"]["creationTimestamp"]) >= SECOND:
            self.delay = "a pod waited for a node"

    def _count(self, key: str, pod: Obj, *, gone: bool) -> None:
        status = pod.get("status", EMPTY)
        phase = status.get("phase")
        given_up = is_terminating(pod) and self.spec["podReplacementPolicy"] != "Failed"
        if not (gone or given_up or phase in FINAL_PHASES):
            if "containerStatuses" in status or "initContainerStatuses" in status:
                self._count_restarts(key, status)
            return
        self._uncounted.remove(key)
        self.restarts.pop(key, None)
        if key in self.dismissed:
            self.failed += self.verdict is not None and not self.verdict[0]
        elif phase == "Succeeded":
            self.succeeded += 1
            self.failures_in_a_row = 0
            if self.indexes:
                self.indexes.completed.add(index_of(pod))
        else:
            self._count_failure(key, pod)
        if self.indexes:
            self.indexes.release(index_of(pod))

    def _count_restarts(self, key: str, status: Obj) -> None:
        states = (*status.get("containerStatuses", ()), *status.get("initContainerStatuses", ()))
        restarts = sum(state.get("restartCount", 0) for state in states)
        if restarts and self.spec["template"]["spec"].get("restartPolicy") == "OnFailure":
            self.restarts[key] = restarts
            self.wake()

    def _count_failure(self, key: str, pod: Obj) -> None:
        self.failures_in_a_row += 1
        self.last_failure = now = self.controller.clock.now
        rules = self.spec.get("podFailurePolicy", EMPTY).get("rules", ())
        number, action = next(((at, rule["action"]) for at, rule in enumerate(rules) if _applies(rule, pod)), (0, ""))
        self.failed += action != "Ignore"
        if _was_disrupted(pod):
            self.delay = "a pod was preempted or evicted, or lost its node"
            self.disruption = self.disruption if action == "Ignore" else self.delay
        if action != "Ignore" and self.failed == self.spec["backoffLimit"] + 1 and _was_disrupted(pod):
            text = "Jobs failed, as a preempted or evicted pod counts against backoffLimit; raise that to replace it"
            self.controller.warnings.count(text, "Job", self.key)
        limit = min(self.spec.get("backoffLimitPerIndex", INT32_MAX), self.spec["backoffLimit"])
        if action == "Ignore" or limit > _MODEST_LIMIT:
            self.controller.replacements.count_loss(self)
        if action == "FailJob" and self.verdict is None:
            self.verdict = False, "PodFailurePolicy", f"Pod {key} failed, matching FailJob rule at index {number}"
        if self.indexes and "backoffLimitPerIndex" in self.spec:
            self.indexes.note_failure(index_of(pod), action, self.spec["backoffLimitPerIndex"], now)

    def _note_loss(self, pod: Obj | None) -> None:
        """Only a failure is a loss, and only if no modest limit will put an end to them."""


class JobIndexes:
    def __init__(self, status: Obj) -> None:
        self.completed = Indexes(status.get("completedIndexes", ""))
        self.failed = Indexes(status.get("failedIndexes", ""))
        self.busy: set[int] = set()
        self._untried = 0
        self._again: list[int] = []
        self._resting: list[tuple[int, int]] = []
        """When each index's own back-off ends."""
        self._failures: dict[int, tuple[int, int]] = {}
        """Of each index: those that count, and all."""
        self._rest_ends: dict[int, int] = {}

    def saved(self, now: int) -> SavedIndexes:
        resting = sorted((end - now, index) for end, index in self._resting)
        failures = [(index, *counts) for index, counts in self._failures.items()]
        return SavedIndexes(self._untried, sorted(self._again), resting, failures)

    def restore(self, saved: SavedIndexes, now: int) -> None:
        self._untried, self._again = saved.untried, sorted(saved.again)
        self._resting = sorted((now + left, index) for left, index in saved.resting)
        self._failures = {index: (counted, total) for index, counted, total in saved.failures}

    def note_failure(self, index: int, action: str, limit: int, now: int) -> None:
        counted, total = self._failures.get(index, (0, 0))
        counted, total = self._failures[index] = counted + (action != "Ignore"), total + 1
        if action == "FailIndex" or counted > limit:
            self.failed.add(index)
        else:
            self._rest_ends[index] = now + _backoff(total)

    def release(self, index: int) -> None:
        self.busy.discard(index)
        if index in self._rest_ends:
            heappush(self._resting, (self._rest_ends.pop(index), index))
        elif index >= 0 and self._is_open(index):
            heappush(self._again, index)

    def take(self, count: int, completions: int, now: int) -> list[int]:
        """The lowest indexes that need a pod. One that is backing off keeps its place, as upstream."""
        while self._resting and self._resting[0][0] <= now:
            heappush(self._again, heappop(self._resting)[1])
        taken: dict[int, None] = {}
        while len(taken) < count - len(self._resting):
            if self._again and self._again[0] < min(completions, self._untried + 1):
                index = heappop(self._again)
            elif self._untried < completions:
                index, self._untried = self._untried, self._untried + 1
            else:
                break
            if self._is_open(index):
                taken[index] = None
        return list(taken)

    @property
    def next_rest_ends(self) -> int | None:
        return self._resting[0][0] if self._resting else None

    def _is_open(self, index: int) -> bool:
        return index not in self.busy and index not in self.completed and index not in self.failed


def index_of(pod: Obj) -> int:
    text = annotations_of(pod).get(INDEX, "")
    return int(text) if text.isdecimal() and len(text) < 11 else -1


def _was_disrupted(pod: Obj) -> bool:
    return (condition_of(pod, "DisruptionTarget") or EMPTY).get("status") == "True"


def _backoff(failures: int) -> int:
    return min(_FIRST_BACKOFF << min(failures - 1, 10), _LONGEST_BACKOFF)


def _applies(rule: Obj, pod: Obj) -> bool:
    if wanted := rule.get("onExitCodes"):
        codes = (code for name, code in _exit_codes(pod).items() if code and wanted.get("containerName", name) == name)
        return any((code in wanted["values"]) == (wanted["operator"] == "In") for code in codes)
    return any(
        (condition_of(pod, pattern["type"]) or EMPTY).get("status") == pattern.get("status", "True")
        for pattern in rule.get("onPodConditions", ())
    )


def _exit_codes(pod: Obj) -> dict[str, int]:
    status = pod.get("status", EMPTY)
    states = (*status.get("containerStatuses", ()), *status.get("initContainerStatuses", ()))
    ends = {each["name"]: each.get("state", EMPTY).get("terminated") for each in states}
    if any(ends.values()):
        return {name: end.get("exitCode", 0) for name, end in ends.items() if end}
    # The simple kubelet reports no containers. A pod that it removes has used up its grace period.
    written = annotations_of(pod).get(EXIT_CODE, "").strip()
    own = int(written) if written.isdecimal() and len(written) < 11 else 1
    code = {"Failed": own, "Running": _KILLED}.get(phase_of(pod), 0)
    return {container["name"]: code for container in pod["spec"]["containers"]}
