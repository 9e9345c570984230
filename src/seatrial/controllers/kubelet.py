"""What kubelets do to pods: start them, end them after their run time, and remove them after their grace period.

Where Stages drive pods, only what they may not overrule is done here: a pod's own run time. It stands in for
pkg/kubelet/kubelet_pods.go.
"""

from itertools import islice

from msgspec import Struct

from seatrial.base.errors import InputError
from seatrial.controllers import annotation_checks as checks
from seatrial.controllers.nodes.blocking_taint import met_only_taints, shut_out
from seatrial.controllers.pod_timing import (
    COMPLETE,
    DELETE,
    SERVICES,
    after_delay,
    exit_code,
    owner_kind,
    run_time,
    start_of,
)
from seatrial.controllers.stages import STAGE, drives
from seatrial.kube.objects import (
    Obj,
    annotated,
    annotations_of,
    condition_of,
    conditions_with,
    edited,
    is_terminating,
    labels_of,
)
from seatrial.kube.pods import FINAL_PHASES, RECORDED_DELETION, RUN_FOR, node_of, phase_of
from seatrial.kube.taints import taints_of
from seatrial.kube.times import SECOND, format_duration, format_time
from seatrial.kube.workloads import KEEPS_RUNNING, RECURRING, SIMULATED, is_recorded
from seatrial.sim.ports import Clock, ClusterStore
from seatrial.sim.reconciler import Reconciler

_NEVER = 2**70
_DEADLINE_EXCEEDED = {
    "reason": "DeadlineExceeded",
    "message": "Pod was active on the node longer than the specified deadline",
}


class _Deadlines(Struct):
    """Exact, where the pod's own timestamps are in whole seconds."""

    seen: int
    start: int
    finish: int = _NEVER
    removal: int = _NEVER


SavedDeadlines = tuple[int, int, int | None, int | None, str | None]
"""The same, counted from the moment of an export, and the pod's whole run time."""


class Kubelet(Reconciler):
    def __init__(self, cluster: ClusterStore, clock: Clock, reporter: checks.Reporter) -> None:
        super().__init__(cluster, clock)
        self._reporter = reporter
        self._deadlines: dict[str, _Deadlines] = {}
        self._staged = False
        self._down: dict[str, dict[str, None]] = {}
        """The nodes that are not Ready, each with the pods that wait for it."""
        self._checked: object = None
        self._mistakes: list[checks.Mistake] = []
        """Those of the last pod checked, which the next one usually shares."""
        cluster.watch("Pod", self._on_pod)
        cluster.watch("Node", self._on_node)
        cluster.watch(STAGE, self._on_stage)

    def saved(self) -> dict[str, SavedDeadlines]:
        now, saved = self.clock.now, {}
        for key, each in self._deadlines.items():
            pod, finish, removal = self.cluster.all("Pod")[key], _from(now, each.finish), _from(now, each.removal)
            has_more = phase_of(pod) == "Pending" or "activeDeadlineSeconds" in pod["spec"]
            if has_more or finish is not None or removal is not None:
                saved[key] = each.seen - now, each.start - now, finish, removal, annotations_of(pod).get(RUN_FOR)
        return saved

    def with_rest_of_run(self, key: str, pod: Obj) -> Obj:
        """For an export, whose reader counts a run time from then on."""
        deadlines = self._deadlines.get(key)
        if deadlines is None or deadlines.finish == _NEVER or not _is_using_run_time(pod):
            return pod
        return annotated(pod, {RUN_FOR: format_duration(max(deadlines.finish - self.clock.now, 0))})

    def restore(self, saved: dict[str, SavedDeadlines]) -> None:
        now = self.clock.now
        for key, (seen, start, finish, removal, whole) in saved.items():
            if (pod := self.cluster.get("Pod", key)) is None:
                continue
            deadlines = self._deadlines[key] = _Deadlines(now + seen, now + start)
            if finish is not None and _is_using_run_time(pod):
                rest = run_time(annotations_of(pod)[RUN_FOR])  # Which a user may have edited.
                deadlines.finish = now + rest
                if whole and rest == max(finish, 0):
                    self.cluster.update(pod, annotated(pod, {RUN_FOR: whole}))
            elif finish is not None and not whole:
                deadlines.finish = now + finish
            if removal is not None and is_terminating(pod):
                deadlines.removal = now + removal

    def reconcile(self, key: str) -> None:
        pod = self.cluster.get("Pod", key)
        if pod is None:
            return
        if self._down and not self._staged and node_of(pod) in self._down and RECORDED_DELETION not in _finalizers(pod):
            self._down[node_of(pod)][key] = None
        elif _may_have_deadlines(pod):
            try:
                self._follow(key, pod)
            except InputError as error:
                raise InputError(f"{checks.known_as(pod)}: {error}") from None
        else:
            if key in self._deadlines:
                self._forget(key)
            if ".io" in "".join(labels_of(pod)) and not is_recorded(pod):  # Only such a label can be a mistake.
                self._check(pod)
            if not self._staged and phase_of(pod) == "Pending":
                self.cluster.update(pod, self._in_phase(pod, "Running"))

    def _follow(self, key: str, pod: Obj) -> None:
        now = self.clock.now
        deadlines = self._deadlines.get(key) or self._admit(key, pod)
        terminating, phase = is_terminating(pod), phase_of(pod)
        finished = phase in FINAL_PHASES
        if phase != "Pending":
            deadlines.start = min(deadlines.start, now)
        elif not self._staged and not terminating and deadlines.start <= now:
            pod = self.cluster.update(pod, self._in_phase(pod, "Running"))
            if deadlines.start < now:  # Its node was down, and its run time counts from now.
                deadlines.finish = _NEVER
        if deadlines.finish == _NEVER and not finished:
            deadlines.finish = self._finish(pod, deadlines)
        if terminating and not self._staged and RECORDED_DELETION not in _finalizers(pod):
            grace = pod["metadata"].get("deletionGracePeriodSeconds", 0)
            deadlines.removal = min(deadlines.removal, after_delay(pod, DELETE, now) or now + grace * SECOND)
        expiry = self._expiry(pod, deadlines)
        if not finished and (deadlines.finish <= now or expiry <= now):
            finished = True
            self.cluster.update(pod, self._ended(pod, expired=expiry < deadlines.finish))
        if deadlines.removal <= now or (finished and deadlines.removal != _NEVER):
            self.cluster.delete("Pod", key, 0)
        elif finished:
            self._forget(key)
        else:
            self._set_timer(key, pod, deadlines, expiry)

    def _admit(self, key: str, pod: Obj) -> _Deadlines:
        now = start = self.clock.now
        if not is_recorded(pod):
            self._check(pod)
            start = start_of(pod, now)
        deadlines = self._deadlines[key] = _Deadlines(now, start)
        return deadlines

    def _check(self, pod: Obj) -> None:
        meta = pod["metadata"]
        owner = owner_kind(pod) if SIMULATED in annotations_of(pod) else ""
        checked = annotations_of(pod), list(labels_of(pod)), pod["spec"].get("restartPolicy"), owner, self._staged
        if checked != self._checked:
            self._mistakes = list(checks.of_run_for(meta, pod["spec"], owner))
            self._mistakes += () if self._staged else checks.without_stages(meta, owner)
            self._checked = checked
        for mistake in self._mistakes:
            self._reporter.report(pod, *mistake)

    def _finish(self, pod: Obj, deadlines: _Deadlines) -> int:
        annotations = annotations_of(pod)
        if is_recorded(pod):
            return self.clock.now + run_time(annotations[RUN_FOR]) if RUN_FOR in annotations else _NEVER
        if self._staged and (RUN_FOR not in annotations or phase_of(pod) == "Pending"):
            return _NEVER
        start = self.clock.now if self._staged else max(deadlines.start, self.clock.now)
        if RUN_FOR in annotations:
            return start + run_time(annotations[RUN_FOR])
        owner = owner_kind(pod) if SIMULATED in annotations else ""
        if owner in SERVICES or KEEPS_RUNNING in annotations:
            return _NEVER
        return after_delay(pod, COMPLETE, start) or (start if owner == "Job" else _NEVER)

    def _expiry(self, pod: Obj, deadlines: _Deadlines) -> int:
        seconds: int | None = pod["spec"].get("activeDeadlineSeconds")
        if seconds is None or is_recorded(pod):
            return _NEVER
        if self._staged:
            self._reporter.report(
                pod, "a pod's activeDeadlineSeconds is not enforced while Stages drive pods, as in KWOK"
            )
            return _NEVER
        return deadlines.seen + seconds * SECOND

    def _set_timer(self, key: str, pod: Obj, deadlines: _Deadlines, expiry: int) -> None:
        starting = deadlines.start > self.clock.now and not self._staged and not is_terminating(pod)
        due = min(deadlines.start if starting else _NEVER, deadlines.finish, deadlines.removal, expiry)
        if due == _NEVER:
            return
        annotations = annotations_of(pod)
        replaced = not starting and SIMULATED in annotations and owner_kind(pod) in SERVICES
        endless = RECURRING in annotations or (replaced and deadlines.removal == _NEVER)
        self.clock.set_timer(self, key, due, periodic=endless)

    def _ended(self, pod: Obj, *, expired: bool) -> Obj:
        if expired:
            return edited(self._in_phase(pod, "Failed"), "status", **_DEADLINE_EXCEEDED)
        code = exit_code(annotations_of(pod))
        if not code:
            return self._in_phase(pod, "Succeeded")
        # A Job's podFailurePolicy reads these.
        state = {"terminated": {"exitCode": code, "reason": "Error", "finishedAt": format_time(self.clock.now)}}
        states = [
            {"name": each["name"], "image": each.get("image", ""), "ready": False, "restartCount": 0, "state": state}
            for each in pod["spec"]["containers"]
        ]
        return edited(self._in_phase(pod, "Failed"), "status", containerStatuses=states)

    def _in_phase(self, pod: Obj, phase: str) -> Obj:
        now = format_time(self.clock.now)
        ready = {"type": "Ready", "status": "True" if phase == "Running" else "False", "lastTransitionTime": now}
        status = {"startTime": now, **pod["status"], "phase": phase, "conditions": conditions_with(pod, ready)}
        return {**pod, "status": status}

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None:
            self._forget(key)
        elif "nodeName" not in new["spec"]:
            if old is not None and met_only_taints(new) and not is_recorded(new):
                self._name_taint(new)
        elif (
            old is None
            or new["metadata"] is not old["metadata"]
            or new["spec"] is not old["spec"]
            or (self._staged and RUN_FOR in annotations_of(new) and phase_of(new) != phase_of(old))
        ):
            self.wake(key)

    def _name_taint(self, pod: Obj) -> None:
        if text := shut_out(pod, map(taints_of, islice(self.cluster.all("Node").values(), 1))):
            self._reporter.report(pod, text)

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        ready = new and condition_of(new, "Ready")
        if new and ready and ready.get("status") != "True" and not is_recorded(new):
            self._down.setdefault(key, {})
        else:
            for pod in self._down.pop(key, ()):
                self.wake(pod)

    def _on_stage(self, *_: object) -> None:
        if drives(self.cluster, "Pod") != self._staged:
            self._staged = not self._staged
            for key, pod in self.cluster.all("Pod").items():
                if self._staged and key in self._deadlines:
                    self._leave_to_stages(key, pod)
                self._on_pod(key, None, pod)

    def _leave_to_stages(self, key: str, pod: Obj) -> None:
        self.clock.cancel_timer(self, key)
        self._deadlines[key].removal = _NEVER
        if RUN_FOR not in annotations_of(pod):
            self._deadlines[key].finish = _NEVER

    def _forget(self, key: str) -> None:
        if self._deadlines.pop(key, None):
            self.clock.cancel_timer(self, key)


def _from(now: int, deadline: int) -> int | None:
    return None if deadline == _NEVER else deadline - now


def _is_using_run_time(pod: Obj) -> bool:
    return RUN_FOR in annotations_of(pod) and phase_of(pod) == "Running"


def _may_have_deadlines(pod: Obj) -> bool:
    meta = pod["metadata"]
    if "deletionTimestamp" in meta:
        return True
    if "annotations" in meta:
        return RUN_FOR in meta["annotations"] or not is_recorded(pod)
    return "activeDeadlineSeconds" in pod["spec"]


def _finalizers(pod: Obj) -> list[str]:
    finalizers: list[str] = pod["metadata"].get("finalizers", [])
    return finalizers
