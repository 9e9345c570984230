"""Karmada's shipped FederatedHPA: the hub reads every member's pods and scales the template."""

from bisect import bisect_left
from collections.abc import Mapping
from functools import partial

from seatrial.base.warnings import Warnings
from seatrial.controllers.hpa.decision import ScaleDecision, decide, without_target
from seatrial.controllers.hpa.demand import LoadDemand
from seatrial.controllers.hpa.proposals import ScaleTargetState
from seatrial.controllers.hpa.spec import MetricTarget
from seatrial.controllers.hpa.syncs import AutoscalerState, Syncs
from seatrial.kube.kinds import FEDERATED_HPA, RESOURCE_BINDING, SCALABLE
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.times import SECOND
from seatrial.multicluster.cron_rules import CronRules
from seatrial.multicluster.hub.bindings import Ref, binding_of, bound_ref, clusters_of
from seatrial.multicluster.hub.ports import Link
from seatrial.sim.ports import Actor, Clock

_FIRST_RETRY, _LONGEST_RETRY = SECOND // 200, 1000 * SECOND
_DOUBLINGS = (_LONGEST_RETRY // _FIRST_RETRY).bit_length()
_RETRIES = range(2**31)


def central_actors(
    hub: Link, members: Mapping[str, Link], clock: Clock, warnings: Warnings, demand: LoadDemand
) -> list[Actor]:
    """They start from what the hub holds. As in Karmada, past recommendations and missed cron times are lost."""
    return [CronRules(hub, clock, warnings), FederatedAutoscalers(hub, members, clock, warnings, demand)]


class FederatedAutoscalers(Syncs):
    def __init__(
        self, hub: Link, members: Mapping[str, Link], clock: Clock, warnings: Warnings, demand: LoadDemand
    ) -> None:
        self._hub, self._members = hub, members
        self._by_target: dict[MetricTarget, dict[str, AutoscalerState]] = {}
        super().__init__(FEDERATED_HPA, hub, clock, warnings, demand)
        for kind in SCALABLE:
            hub.watch(kind, partial(self._on_template, kind))
        hub.watch(RESOURCE_BINDING, self._on_binding)
        for link in (hub, *members.values()):
            link.watch_reachability(self._enqueue_all)

    def decide(self, state: AutoscalerState) -> ScaleDecision | None:
        if not self._hub.reachable:
            return None
        decision, now = self._decision(state), self.clock.now
        if _was_edited(state):
            state.first_seen = now
        if not decision.problem and not any(each.error for each in decision.proposals):
            state.failing_since = None
        elif state.failing_since is None:
            state.failing_since = now
        return decision

    def next_sync(self, state: AutoscalerState, earliest: int) -> int:
        if _was_edited(state):
            return self.clock.now
        if state.failing_since is None:
            return super().next_sync(state, earliest)
        retry = partial(self._retry, state, state.failing_since)
        return retry(bisect_left(_RETRIES, earliest, key=retry))

    def last_sync(self, state: AutoscalerState) -> int:
        if state.failing_since is None:
            return super().last_sync(state)
        retry = partial(self._retry, state, state.failing_since)
        return max(state.first_seen, retry(bisect_left(_RETRIES, self.clock.now, lo=1, key=retry) - 1))

    def _retry(self, state: AutoscalerState, failing_since: int, number: int) -> int:
        """Karmada doubles its wait after each failure, up to a limit. Here a retry falls on the next whole period."""
        doubled = min(number, _DOUBLINGS)
        waited = _FIRST_RETRY * ((1 << doubled) - 1) + _LONGEST_RETRY * (number - doubled)
        return super().next_sync(state, failing_since + waited)

    def _decision(self, state: AutoscalerState) -> ScaleDecision:
        target = state.spec.target
        template = self._hub.get(*target) if target.kind in SCALABLE else None
        if template is None:
            return without_target(f"its target, {target}, was not found on the hub", "FailedGetScaleTargetRef")
        binding = binding_of(self._hub, Ref(*target))
        if binding is None:
            return without_target(f"no PropagationPolicy has placed {target}", "FailedGetBinding")
        names = clusters_of(binding)
        # At 0 replicas Karmada empties the binding, where ours keeps the copies.
        if not names or not template["spec"]["replicas"]:
            return without_target(f"{target} is placed on no cluster", "FailedGetTargetClusters")
        links = ((name, self._members.get(name)) for name in names)
        copies = {name: copy for name, link in links if link and link.reachable and (copy := link.get(*target))}
        wanted, replicas = sum(each["spec"]["replicas"] for each in copies.values()), template["spec"]["replicas"]
        if not wanted:
            return without_target(f"no member that can be reached has replicas of {target}")
        counted = sum(each.get("status", EMPTY).get("replicas", 0) for each in copies.values())
        parts = [(source, source.pod_sets.of(target)) for source in map(self.demand.metrics, copies)]
        return decide(
            state.spec,
            ScaleTargetState(self.clock.now, replicas, counted, parts, wanted / replicas),
            state.history,
        )

    def release(self, state: AutoscalerState) -> None:
        super().release(state)
        del self._by_target[state.spec.target][state.key]

    def _on_autoscaler(self, key: str, old: Obj | None, new: Obj | None) -> None:
        super()._on_autoscaler(key, old, new)
        state = self.states.get(key)
        if state and key not in (states := self._by_target.setdefault(state.spec.target, {})):
            states[key] = state
            self.announce(state)
            for name in self._members:
                self.demand.listen(state.enqueue, name, state.spec.target)

    def _on_template(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        for state in self._by_target.get(MetricTarget(kind, key), EMPTY).values():
            state.enqueue()

    def _on_binding(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if self._by_target and (binding := new or old) and (ref := bound_ref(binding)):
            self._on_template(*ref, None, None)

    def _enqueue_all(self) -> None:
        for state in self.states.values():
            state.enqueue()


def _was_edited(state: AutoscalerState) -> bool:
    """Karmada syncs at once after a change of the spec, and counts its periods from then."""
    return state.status is not None and not state.has_synced
