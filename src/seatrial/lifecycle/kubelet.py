"""What kubelets do to pods: start them, end them after their run time, and remove them after their grace period."""

from dataclasses import dataclass

from seatrial.cluster.ports import Clock, Cluster
from seatrial.cluster.reconciler import Reconciler
from seatrial.errors import InputError
from seatrial.kube.objects import Obj, annotations_of, conditions_with, is_terminating
from seatrial.kube.pods import EXIT_CODE, RECORDED_DELETION, RUN_FOR, is_finished, phase_of
from seatrial.kube.times import SECOND, format_time, parse_duration

_NEVER = 2**70


@dataclass(slots=True)
class _Deadlines:
    """Exact, where the pod's own timestamps are in whole seconds."""

    finish: int = _NEVER
    removal: int = _NEVER


class Kubelet(Reconciler):
    def __init__(self, cluster: Cluster, clock: Clock) -> None:
        super().__init__(cluster, clock)
        self._deadlines: dict[str, _Deadlines] = {}
        cluster.watch("Pod", self._on_pod)

    def reconcile(self, key: str) -> None:
        pod = self.cluster.get("Pod", key)
        if pod is None:
            return
        if "deletionTimestamp" not in pod["metadata"] and phase_of(pod) == "Pending":
            pod = self.cluster.update(pod, self._in_phase(pod, "Running"))
        if RUN_FOR in annotations_of(pod) or is_terminating(pod):
            self._keep_deadlines(key, pod)

    def _keep_deadlines(self, key: str, pod: Obj) -> None:
        now = self.clock.now
        deadlines = self._deadlines.setdefault(key, _Deadlines())
        if deadlines.finish == _NEVER and RUN_FOR in annotations_of(pod):
            deadlines.finish = now + _run_time(key, pod)
        if is_terminating(pod) and RECORDED_DELETION not in pod["metadata"].get("finalizers", ()):
            grace = pod["metadata"].get("deletionGracePeriodSeconds", 0)
            deadlines.removal = min(deadlines.removal, now + grace * SECOND)
        if not is_finished(pod) and deadlines.finish <= now:
            failed = annotations_of(pod).get(EXIT_CODE, "0") != "0"
            pod = self.cluster.update(pod, self._in_phase(pod, "Failed" if failed else "Succeeded"))
        if deadlines.removal <= now or (is_finished(pod) and deadlines.removal != _NEVER):
            self.cluster.delete("Pod", key, 0)
        elif is_finished(pod):
            self._forget(key)
        elif (due := min(deadlines.finish, deadlines.removal)) != _NEVER:
            self.clock.set_timer(self, key, due)

    def _in_phase(self, pod: Obj, phase: str) -> Obj:
        now = format_time(self.clock.now)
        ready = {"type": "Ready", "status": "True" if phase == "Running" else "False", "lastTransitionTime": now}
        status = {"startTime": now, **pod["status"], "phase": phase, "conditions": conditions_with(pod, ready)}
        return {**pod, "status": status}

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None:
            self._forget(key)
        elif "nodeName" in new["spec"] and (
            old is None or new["metadata"] is not old["metadata"] or "nodeName" not in old["spec"]
        ):
            self.wake(key)

    def _forget(self, key: str) -> None:
        if self._deadlines.pop(key, None):
            self.clock.cancel_timer(self, key)


def _run_time(key: str, pod: Obj) -> int:
    try:
        return parse_duration(annotations_of(pod)[RUN_FOR])
    except InputError as error:
        raise InputError(f"Pod {key}: annotation {RUN_FOR}: {error}") from None
