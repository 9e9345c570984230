"""`--pending`: the pod has no node when the run ends, or when it is deleted."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

from seatrial.analysis.decisions import describe
from seatrial.analysis.shrink.causes import Cause, Refusals, as_logged, company_of, refusals_of
from seatrial.analysis.shrink.symptom import Simulated, SymptomResult, Watch, state_of
from seatrial.real.scheduler.attempts import Attempt
from seatrial.record.anonymize.names import Names
from seatrial.run.engine import Engine
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo


@dataclass(kw_only=True)
class PendingReason(SymptomResult):
    refusals: Refusals = field(default_factory=Refusals)

    def is_repeated_by(self, other: SymptomResult) -> bool:
        return isinstance(other, PendingReason) and self.refusals.are_repeated_by(other.refusals)

    def gist(self) -> object:
        return self.refusals.gist()


@dataclass(frozen=True)
class PendingSymptom(Simulated):
    pod: str
    arrival: int | None = None
    name = "pending"
    is_about_placement = True

    def renamed(self, names: Names, seen: SymptomResult) -> Self:
        return replace(self, pod=names.pod_key(self.pod), arrival=seen.arrival)

    def answered(self, model: Engine, attempt: Attempt) -> SymptomResult:
        if not attempt.message or attempt.nominated or attempt.victims:
            return SymptomResult(missing=f"{attempt.key} is not left pending")
        return PendingReason(refusals=_refusals(model, model.cluster.scheduler.pods[attempt.key], attempt.message))

    def _look(self, engine: Engine, until: int | None, kinds: Collection[str] | None) -> SymptomResult:
        watch = Watch(engine, self.pod, self.arrival)
        engine.advance(until)
        watch.require_pod(until)
        present = filter(None, map(engine.cluster.scheduler.pods.get, watch.arrivals))
        pod = next((each for each in present if each.row == NOWHERE and not each.signature.terminating), None)
        if pod is None:
            return _absent(watch)
        logged = engine.cluster.external.journal.entries(pod.arrival) if engine.cluster.external else []
        refusals = _refusals(engine, pod, logged[-1].attempt.message if logged else None)
        nodes = refusals.witnesses(watch.pods_on_nodes())
        node_count = len(engine.cluster.store.all("Node"))
        if refusals.has_company:
            nodes.add(company_of(pod, engine.cluster.store)[0])
        return PendingReason(
            time=engine.clock.now,
            pod=watch.pod,
            key=pod.key,
            arrival=pod.arrival,
            reasons=refusals.described(),
            state=state_of(engine, kinds),
            likely_nodes=[nodes],
            may_be_outdated=engine.cluster.external is not None
            and (bool(refusals.overall) or len(refusals.by_node) < node_count),
            refusals=refusals,
        )


def _absent(watch: Watch) -> SymptomResult:
    missing = f"{watch.pod} is not left pending: {watch.fate()}"
    if watch.bindings and watch.bindings[-1][0] > watch.created:
        missing += (
            f". It had waited since {watch.moment(watch.created)}; to shrink that wait, give --until a moment in it"
        )
    left = watch.left_unplaced
    return SymptomResult(missing=missing, earlier=left - 1 if left is not None and left > watch.created else None)


def _refusals(engine: Engine, pod: PodInfo, logged: str | None) -> Refusals:
    scheduler = engine.cluster.scheduler
    answer = describe(scheduler.ask(pod, everywhere=True), scheduler.cache.nodes)
    refusals = refusals_of(answer["filters"], pod, engine.cluster.store)
    if logged:
        return as_logged(logged, refusals, answer["filters"])
    if answer["filters"] and not answer["feasible"]:
        return refusals
    # It was never tried, or it fits and waits all the same, as for a permit.
    message = answer["message"] or scheduler.waiting_messages().get(pod.key) or "some node would take it"
    return Refusals(overall=[Cause("", message)])
