"""Reconciles each autoscaler every 15 s, leaving out the syncs that could only repeat the last one."""

from abc import ABC, abstractmethod

from seatrial.base.limits import REPLICAS
from seatrial.base.warnings import IfOpenEnded, Warnings
from seatrial.controllers.hpa.decision import ScaleDecision
from seatrial.controllers.hpa.demand import LoadDemand
from seatrial.controllers.hpa.history import ScaleHistory
from seatrial.controllers.hpa.loads import NEVER
from seatrial.controllers.hpa.spec import AutoscalerSpec, parse_spec
from seatrial.controllers.hpa.status import status_after
from seatrial.kube.objects import EMPTY, Obj, edited
from seatrial.kube.times import SECOND
from seatrial.sim.ports import Clock, ClusterStore, ConflictError, UnavailableError

PERIOD = 15 * SECOND

_TURNS_THAT_ARE_ENDLESS = 10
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
        self.is_roused = False
        self.has_synced = False
        """Since its spec last changed."""
        self.failing_since: int | None = None
        """The first of an unbroken series of failed syncs, if its controller backs off."""
        self.last_change = 0
        self.turns = 0
        """How often it has changed direction since the Loads ended."""
        self.doubts: dict[str, str] = {}
        """The case that it adds to each warning which stands until it is disproved."""

    def rouse(self) -> None:
        if not self.is_roused:
            self.is_roused = True
            self._owner.schedule(self, 0)


class Syncs(ABC):
    sleeps = True

    def __init__(self, kind: str, cluster: ClusterStore, clock: Clock, warnings: Warnings, demand: LoadDemand) -> None:
        self.kind, self.cluster, self.clock, self.warnings, self.demand = kind, cluster, clock, warnings, demand
        self.tracks: dict[str, AutoscalerState] = {}
        self._due: set[str] = set()
        self._turn_taken = -1
        """The last instant whose syncs have been done."""
        cluster.watch(kind, self._on_autoscaler)
        for key, autoscaler in cluster.all(kind).items():
            self._on_autoscaler(key, None, autoscaler)

    @abstractmethod
    def decide(self, track: AutoscalerState) -> ScaleDecision | None:
        """None if it is not to act yet."""

    def release(self, track: AutoscalerState) -> None:
        """The autoscaler has gone, or has another target."""
        self.demand.ignore(track.rouse, track.spec.target)

    def wake(self, key: str) -> None:
        self._due.add(key)

    def settle(self) -> bool:
        self._turn_taken = self.clock.now
        if not self._due:
            return False
        due, self._due = sorted(self._due), set()
        for key in due:
            if track := self.tracks.get(key):
                self._sync(track)
        return True

    def schedule(self, track: AutoscalerState, earliest: int) -> None:
        now = self.clock.now
        due = self.next_sync(track, max(earliest, now + (self._turn_taken == now), track.first_seen + 1))
        self.clock.set_timer(self, track.key, due, periodic=not self.is_owed_a_turn(track))

    def next_sync(self, track: AutoscalerState, earliest: int) -> int:
        return earliest + (track.first_seen - earliest) % PERIOD

    def last_sync(self, track: AutoscalerState) -> int:
        """The latest before now, whether it was made or left out."""
        return self.clock.now - 1 - (self.clock.now - 1 - track.first_seen) % PERIOD

    def is_owed_a_turn(self, track: AutoscalerState) -> bool:
        """Whether a run goes on until its next sync."""
        return not track.has_synced

    def announce(self, track: AutoscalerState) -> None:
        self.warnings.add_provisional(_GOES_ON, "autoscaler", track.key)

    def _sync(self, track: AutoscalerState) -> None:
        if track.standing is not None:
            track.history.note_proposal(self.last_sync(track), track.standing)
        track.is_roused, track.standing = False, None
        self.clock.cancel_timer(self, track.key)
        decision = self.decide(track)
        track.has_synced = True
        if decision is not None:
            track.standing = decision.winner.replicas if decision.winner else None
            try:
                self._carry_out(track, decision)
            except (ConflictError, UnavailableError):
                track.rouse()
        if not self.sleeps or (decision and decision.rescales):
            track.rouse()
        elif decision and decision.until != NEVER and not track.is_roused:
            self.schedule(track, decision.until)

    def _carry_out(self, track: AutoscalerState, decision: ScaleDecision) -> None:
        if decision.rescales:
            assert decision.desired is not None and decision.current is not None
            change = decision.desired - decision.current
            self._scale(track, decision.desired)
            track.history.note_change(self.clock.now, track.spec.behavior, change)
            if change * track.last_change < 0:
                track.turns = track.turns + 1 if self.demand.is_used_up() else 0
            track.last_change = change
        if track.turns >= _TURNS_THAT_ARE_ENDLESS:
            self.demand.mark_recurring(track.spec.target)
        if track.status is None or track.doubts:
            self._weigh_doubts(track, decision)
        autoscaler = self.cluster.all(self.kind)[track.key]
        before = autoscaler.get("status", EMPTY)
        is_first = track.status is None
        track.status = status = status_after(before, decision, self.clock.now)
        if status != before or is_first:  # The first write shows that the status is no longer production's.
            self.cluster.update(autoscaler, {**autoscaler, "status": status})

    def _scale(self, track: AutoscalerState, replicas: int) -> None:
        target = track.spec.target
        if replicas > REPLICAS.most:
            excess = f"autoscaler {track.key} asks for {replicas:,} replicas, more than {REPLICAS}"
            raise REPLICAS.refusal(excess, "lower its maxReplicas")
        self.demand.hold(target)
        workload = self.cluster.all(target.kind)[target.key]
        self.cluster.update(workload, edited(workload, "spec", replicas=replicas))

    def _weigh_doubts(self, track: AutoscalerState, decision: ScaleDecision) -> None:
        """Warn of what has gone wrong at every sync so far."""
        label, doubts = track.key, {}
        failed = [each for each in decision.proposals if each.error]
        unmeasured = [each.metric for each in failed if each.error.startswith("no metrics")]
        if lacking := [each.name for each in unmeasured if not self.demand.loads_for(track.spec.target, each)]:
            offered = {name for load in self.demand.loads if load.target == track.spec.target for name in load.steps}
            unread = sorted(offered - {metric.name for metric in track.spec.metrics})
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
        for text, case in track.doubts.items():
            self.warnings.withdraw(text, case)
        for text, case in doubts.items():
            if text:
                self.warnings.add_provisional(text, "autoscaler", case)
        track.doubts = doubts

    def _on_autoscaler(self, key: str, old: Obj | None, new: Obj | None) -> None:
        track = self.tracks.get(key)
        if new is None:
            if track:
                self.release(self.tracks.pop(key))
                self.clock.cancel_timer(self, key)
            return
        if track is None:
            track = self.tracks[key] = AutoscalerState(self, key, new)
            self.demand.note_reader()
        elif old is not None and new["spec"] is not old["spec"] and new["spec"] != old["spec"]:
            spec = parse_spec(new)
            if spec.target != track.spec.target:
                self.release(track)
            track.spec, track.has_synced, track.is_roused = spec, False, False
        elif track.status is None or new.get("status") == track.status:
            return
        track.rouse()
