"""Ends a run that has used up its input, was not told when to stop, and gets no nearer to its end."""

from collections.abc import Iterable

from seatrial.base.limits import IDLE_STEPS
from seatrial.base.warnings import IfOpenEnded, Unknown, Warnings
from seatrial.kube.objects import EMPTY, Obj, annotations_of
from seatrial.kube.pods import is_finished, is_waiting, node_of
from seatrial.kube.times import END_OF_TIME, SECOND, format_duration
from seatrial.kube.workloads import RECURRING, SIMULATED, job_ending
from seatrial.run.cluster import SimulatedCluster
from seatrial.sim.clock import VirtualClock
from seatrial.sim.ports import ClusterStore

LAST_MOMENT = END_OF_TIME * SECOND
"""The year 2200, before which all times lie."""
_STEPS_PER_OBJECT = 40
_CUT_OFF = IfOpenEnded(
    "the run ended while these waited, and pods of a CronJob or the like held room that might be theirs; give --until"
)


class StallDetector:
    """It counts steps rather than seconds, so that a run stops at the same place on every machine."""

    def __init__(
        self, clock: VirtualClock, start: int, clusters: Iterable[SimulatedCluster], warnings: Warnings
    ) -> None:
        self.reached = False
        self._clock = clock
        self._start = start
        self._clusters = list(clusters)
        self._warnings = warnings
        self._least_left: int | None = None
        self._next_look = 0

    def withdraw(self) -> None:
        """The run has been given an end, or more input."""
        self.reached, self._least_left, self._next_look = False, None, 0

    def stops(self, due: int) -> bool:
        if due >= LAST_MOMENT:
            self._stop("its next step is after the year 2199", "")
        elif self._clock.steps >= self._next_look:
            self._look()
        return self.reached

    def note_end(self) -> None:
        """Recurring pods keep no run going, so one that waits for their room would seem never to have got a node."""
        self._warnings.withdraw(_CUT_OFF)
        for cluster in self._clusters if self._clock.next_time() is not None else ():
            pods = cluster.store.all("Pod")
            recurring = {key for key, pod in pods.items() if RECURRING in annotations_of(pod)}
            if any(node_of(pods[key]) and not is_finished(pods[key]) for key in recurring):
                for key in (key for key, pod in pods.items() if is_waiting(pod) and key not in recurring):
                    self._warnings.add_provisional(_CUT_OFF, "pod", f"{key} in {cluster.name}" if cluster.name else key)

    def _look(self) -> None:
        clusters = self._clusters
        allowance = IDLE_STEPS.most // 10  # Most runs are over before the first look.
        if self._next_look and all(cluster.demand.is_used_up() for cluster in clusters):
            left = sum(_work_left(cluster.store) for cluster in clusters)
            if self._least_left is not None and left >= self._least_left:
                why = f"over {IDLE_STEPS} steps brought no pod of the sources and no Job nearer to its end"
                self._stop(why, f", or {IDLE_STEPS.way_out}")
                return
            self._least_left = left
            allowance = IDLE_STEPS.most + _STEPS_PER_OBJECT * sum(_alive(cluster.store) for cluster in clusters)
            # Finished pods make a look dearer, so they put the next one off.
            allowance += sum(len(cluster.store.all("Pod")) for cluster in clusters)
        self._next_look = self._clock.steps + allowance

    def _stop(self, why: str, other_way: str) -> None:
        self.reached = True
        text = (
            f"the run might never end, and was stopped at its horizon, {format_duration(self._clock.now - self._start)}"
        )
        self._warnings.add(Unknown(IfOpenEnded(f"{text}: {why}; give --until{other_way}")))


def _work_left(store: ClusterStore) -> int:
    """Bindings and endings that the sources' own pods have before them, and pods that workloads still need."""
    pods = (pod for pod in store.all("Pod").values() if not is_finished(pod) and SIMULATED not in annotations_of(pod))
    jobs = (job for job in store.all("Job").values() if not job_ending(job) and RECURRING not in annotations_of(job))
    # A StatefulSet may start its pods one by one, so those that are alive say nothing of its work.
    unmade = sum(
        max(each.get("spec", EMPTY).get("replicas", 1) - each.get("status", EMPTY).get("replicas", 0), 0)
        for each in store.all("StatefulSet").values()
    )
    return (
        unmade
        + sum(1 if node_of(pod) else 2 for pod in pods)
        + sum(
            1 + max(_completions(job.get("spec", EMPTY)) - job.get("status", EMPTY).get("succeeded", 0), 0)
            for job in jobs
        )
    )


def _completions(spec: Obj) -> int:
    return int(spec["completions"] if "completions" in spec else spec.get("parallelism", 1))


def _alive(store: ClusterStore) -> int:
    return len(store.all("Node")) + sum(not is_finished(pod) for pod in store.all("Pod").values())
