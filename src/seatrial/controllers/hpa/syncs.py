"""Reconciles each autoscaler every 15 s, leaving out the syncs that could only repeat the last one.

Mirrors pkg/controller/podautoscaler/horizontal.go.
"""

from abc import ABC, abstractmethod

from seatrial.base.limits import REPLICAS
from seatrial.base.warnings import IfOpenEnded, Warnings
from seatrial.controllers.hpa.decision import ScaleDecision, ScaleHistory
from seatrial.controllers.hpa.demand import LoadDemand
from seatrial.controllers.hpa.loads import NEVER
from seatrial.controllers.hpa.spec import AutoscalerSpec, parse_spec
from seatrial.controllers.hpa.status import status_after
from seatrial.kube.objects import EMPTY, Obj, edited
from seatrial.kube.times import SECOND
from seatrial.sim.ports import Clock, ClusterStore, ConflictError, UnavailableError

PERIOD = 15 * SECOND

_ENDLESS_REVERSALS = 10
_GOES_ON = IfOpenEnded(
    "autoscalers would go on after the last input, and do not keep a run going; --until says how long to run them"
)
_NO_USAGE = (
    "autoscalers never had a value for a metric; give them a Load, or for cpu and memory PodMetrics or KWOK usage"
)
_UNREACHED = "autoscalers never had a value for a metric, as its Load reached no running pod of theirs"
_STUCK = "autoscalers could never decide"


class AutoscalerState:
    """One autoscaler. Its syncs fall on whole periods after it was first seen."""

    def __init__(self, owner: "Syncs", key: str, autoscaler: Obj) -> None:
        self._owner = owner
        self.key = key
        self.spec: AutoscalerSpec = parse_spec(autoscaler)
        self.first_seen = owner.clock.now
        self.history = ScaleHistory()
        self.status: Obj | None = None
        """As last written. None until it has acted."""
        self.standing: int | None = None
        """The proposal that each sync since the last would have made again."""
        self.is_queued = False
        self.has_synced = False
        """Since its spec last changed."""
        self.failing_since: int | None = None
        """The first of an unbroken series of failed syncs, if its controller backs off."""
        self.last_change = 0
        self.reversals = 0
        """How often it has changed direction since the Loads ended."""
        self.doubts: dict[str, str] = {}
        """The case that it adds to each warning which stands until it is disproved."""

    def enqueue(self) -> None:
        if not self.is_queued:
            self.is_queued = True
            self._owner.schedule(self, 0)


class Syncs(ABC):
    sleeps = True

    def __init__(self, kind: str, cluster: ClusterStore, clock: Clock, warnings: Warnings, demand: LoadDemand) -> None:
        self.kind, self.cluster, self.clock, self.warnings, self.demand = kind, cluster, clock, warnings, demand
        self.states: dict[str, AutoscalerState] = {}
        self._due: set[str] = set()
        self._turn_taken = -1
        """The last instant whose syncs have been done."""
        cluster.watch(kind, self._on_autoscaler)
        for key, autoscaler in cluster.all(kind).items():
            self._on_autoscaler(key, None, autoscaler)

    @abstractmethod
    def decide(self, state: AutoscalerState) -> ScaleDecision | None:
        """None if it is not to act yet."""

    def release(self, state: AutoscalerState) -> None:
        """The autoscaler has gone, or has another target."""
        self.demand.ignore(state.enqueue, state.spec.target)

    def wake(self, key: str) -> None:
        self._due.add(key)

    def settle(self) -> bool:
        self._turn_taken = self.clock.now
        if not self._due:
            return False
        due, self._due = sorted(self._due), set()
        for key in due:
            if state := self.states.get(key):
                self._sync(state)
        return True

    def schedule(self, state: AutoscalerState, earliest: int) -> None:
        now = self.clock.now
        due = self.next_sync(state, max(earliest, now + (self._turn_taken == now), state.first_seen + 1))
        self.clock.set_timer(self, state.key, due, periodic=not self.is_owed_a_turn(state))

    def next_sync(self, state: AutoscalerState, earliest: int) -> int:
        return earliest + (state.first_seen - earliest) % PERIOD

    def last_sync(self, state: AutoscalerState) -> int:
        """The latest before now, whether it was made or left out."""
        return self.clock.now - 1 - (self.clock.now - 1 - state.first_seen) % PERIOD

    def is_owed_a_turn(self, state: AutoscalerState) -> bool:
        """Whether a run goes on until its next sync."""
        return not state.has_synced

    def announce(self, state: AutoscalerState) -> None:
        self.warnings.add_provisional(_GOES_ON, "autoscaler", state.key)

    def _sync(self, state: AutoscalerState) -> None:
        if state.standing is not None:
            state.history.note_proposal(self.last_sync(state), state.standing)
        state.is_queued, state.standing = False, None
        self.clock.cancel_timer(self, state.key)
        decision = self.decide(state)
        state.has_synced = True
        if decision is not None:
            state.standing = decision.winner.replicas if decision.winner else None
            try:
                self._carry_out(state, decision)
            except (ConflictError, UnavailableError):
                state.enqueue()
        if not self.sleeps or (decision and decision.rescales):
            state.enqueue()
        elif decision and decision.until != NEVER and not state.is_queued:
            self.schedule(state, decision.until)

    def _carry_out(self, state: AutoscalerState, decision: ScaleDecision) -> None:
        if decision.rescales:
            assert decision.desired is not None and decision.current is not None
            change = decision.desired - decision.current
            self._scale(state, decision.desired)
            state.history.note_change(self.clock.now, state.spec.behavior, change)
            if change * state.last_change < 0:
                state.reversals = state.reversals + 1 if self.demand.is_used_up() else 0
            state.last_change = change
        if state.reversals >= _ENDLESS_REVERSALS:
            self.demand.mark_recurring(state.spec.target)
        if state.status is None or state.doubts:
            self._weigh_doubts(state, decision)
        autoscaler = self.cluster.all(self.kind)[state.key]
        before = autoscaler.get("status", EMPTY)
        is_first = state.status is None
        state.status = status = status_after(before, decision, self.clock.now)
        if status != before or is_first:  # The first write shows that the status is no longer production's.
            self.cluster.update(autoscaler, {**autoscaler, "status": status})

    def _scale(self, state: AutoscalerState, replicas: int) -> None:
        target = state.spec.target
        if replicas > REPLICAS.most:
            excess = f"autoscaler {state.key} asks for {replicas:,} replicas, more than {REPLICAS}"
            raise REPLICAS.refusal(excess, "lower its maxReplicas")
        self.demand.hold(target)
        workload = self.cluster.all(target.kind)[target.key]
        self.cluster.update(workload, edited(workload, "spec", replicas=replicas))

    def _weigh_doubts(self, state: AutoscalerState, decision: ScaleDecision) -> None:
        """Warn of what has gone wrong at every sync so far."""
        label, doubts = state.key, {}
        failed = [each for each in decision.proposals if each.error]
        unmeasured = [each.metric for each in failed if each.error.startswith("no metrics")]
        if lacking := [each.name for each in unmeasured if not self.demand.loads_for(state.spec.target, each)]:
            offered = {name for load in self.demand.loads if load.target == state.spec.target for name in load.steps}
            unread = sorted(offered - {metric.name for metric in state.spec.metrics})
            hint = f", where its Loads have {', '.join(unread)}" if unread else ""
            doubts[_NO_USAGE] = f"{label}: {', '.join(lacking)}{hint}"
        elif unmeasured:
            doubts[_UNREACHED] = f"{label}: {', '.join(each.name for each in unmeasured)}"
        elif decision.winner is None and not decision.rescales:
            doubts[_STUCK] = f"{label}: {decision.problem or 'its target has 0 replicas'}"
        elif failed:
            doubts["autoscalers had a metric that always failed"] = f"{label}: {failed[0].error}"
        elif decision.winner is None:
            doubts[""] = ""  # It only moved into its range, so the next sync will tell.
        for text, case in state.doubts.items():
            self.warnings.withdraw(text, case)
        for text, case in doubts.items():
            if text:
                self.warnings.add_provisional(text, "autoscaler", case)
        state.doubts = doubts

    def _on_autoscaler(self, key: str, old: Obj | None, new: Obj | None) -> None:
        state = self.states.get(key)
        if new is None:
            if state:
                self.release(self.states.pop(key))
                self.clock.cancel_timer(self, key)
            return
        if state is None:
            state = self.states[key] = AutoscalerState(self, key, new)
            self.demand.note_reader()
        elif old is not None and new["spec"] is not old["spec"] and new["spec"] != old["spec"]:
            spec = parse_spec(new)
            if spec.target != state.spec.target:
                self.release(state)
            state.spec, state.has_synced, state.is_queued = spec, False, False
        elif state.status is None or new.get("status") == state.status:
            return
        state.enqueue()
