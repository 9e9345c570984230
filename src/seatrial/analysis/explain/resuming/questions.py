"""The two questions of `explain`, answered as in `one_cluster`."""

from collections.abc import Sequence

from seatrial.analysis.decisions import Entry
from seatrial.analysis.explain.one_cluster import ClusterExplainer, pod_key, read_new_pods
from seatrial.analysis.explain.resuming.seeker import Seeker
from seatrial.base.warnings import Warnings
from seatrial.kube.times import Moment
from seatrial.run.engine import Progress
from seatrial.run.plan import Plan


class Question:
    """About one `pod` of the sources, or else about the new pods in `files`."""

    def __init__(self, plan: Plan, pod: str | None, files: Sequence[str], progress: Progress | None) -> None:
        self._warnings = Warnings()
        self._new_pods = read_new_pods(files, self._warnings, plan.namespace) if pod is None else None
        self._seeker = Seeker(plan, "" if pod is None else pod_key(pod, plan.namespace), progress)

    @property
    def warnings(self) -> list[str]:
        return [*self._seeker.warnings, *self._warnings.texts()]

    def answer(self, at: Moment | None) -> list[Entry]:
        self._seeker.go(at)
        engine, activity = self._seeker.state
        explainer = ClusterExplainer(engine, engine.cluster)
        if self._new_pods is None:
            return explainer.entries_from(activity, at)
        return [explainer.asked(event, pod) for event, pod in self._new_pods]
