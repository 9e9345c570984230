"""Chooses the parts of a run from its plan: in memory or on a real API server, one cluster or a hub with members."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from seatrial.base.errors import InputError
from seatrial.base.warnings import AboutConfig, IfBuiltIn, Warnings
from seatrial.controllers.hpa.demand import LoadDemand
from seatrial.kube import kinds
from seatrial.kube.objects import Obj
from seatrial.kube.times import format_time_exact, resolve_moment
from seatrial.multicluster.outages import Outages, OutageTarget
from seatrial.real.options import RealBackend
from seatrial.results.ledger import Ledger
from seatrial.results.verdict import Verdict, verdict_of
from seatrial.run.cluster import SimulatedCluster
from seatrial.run.plan import HUB, Plan
from seatrial.scheduler.config.loader import written_at
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.sim.clock import VirtualClock
from seatrial.sim.loop import Pace, World
from seatrial.sim.memory_store import MemoryStore
from seatrial.sources.timeline import Timeline

if TYPE_CHECKING:
    from seatrial.run.fleet.hub import Hub
    from seatrial.run.fleet.timelines import Timelines

OpenTimeline = Callable[[Plan, Warnings], Timeline]
Configs = Mapping[str, SchedulerConfig]
"""The scheduler configuration of each cluster, by its name."""

_OF_A_HUB = (kinds.PROPAGATION_POLICY, kinds.CLUSTER_PROPAGATION_POLICY, kinds.FEDERATED_HPA, kinds.CRON_FEDERATED_HPA)


@dataclass(kw_only=True)
class Assembly:
    clock: VirtualClock
    warnings: Warnings
    timeline: "Timeline | Timelines"
    clusters: dict[str, SimulatedCluster]
    """Those that run pods, by name. A single cluster's name is empty."""
    world: World
    outages: Outages
    verdict: Callable[[Mapping[str, Ledger]], Verdict]
    hub: "Hub | None" = None
    pace: Pace | None = None
    kubeconfig: Path | None = None
    close: Callable[[], None] | None = None


def assemble(plan: Plan, open_timeline: OpenTimeline, configs: Configs | None, warnings: Warnings) -> Assembly:
    if plan.members:
        return _with_hub(plan, configs)
    timeline = open_timeline(plan, warnings)
    config = configs[""] if configs else _load_config(plan, timeline, warnings)
    clock = _clock(plan, timeline.start)
    if plan.backend:
        return _on_api_server(plan, plan.backend, timeline, config, clock, warnings)
    return _without_hub(SimulatedCluster(plan, MemoryStore(clock), timeline, clock, config, warnings))


def _load_config(plan: Plan, timeline: Timeline, warnings: Warnings) -> SchedulerConfig:
    """The plan's configuration, or else that of the timeline's sources."""
    with warnings.marking(AboutConfig):
        if plan.scheduler_config is not None:
            return plan.load_config(plan.scheduler_config, warnings)
        with written_at(timeline.config_place):
            return plan.load_config(timeline.scheduler_config, warnings)


def _clock(plan: Plan, start: int) -> VirtualClock:
    begin = start if plan.start_from is None else resolve_moment(plan.start_from, start)
    if begin < start:
        raise InputError(f"--from is before the sources' start, {format_time_exact(start)}")
    return VirtualClock(begin)


def _without_hub(cluster: SimulatedCluster) -> Assembly:
    """A single cluster can lose only its metrics, and objects that are meant for a hub do nothing in it."""
    warnings = cluster.warnings
    outages = Outages(cluster.clock, cluster.timeline.start, warnings, (), partial(_set_metrics, cluster.demand))
    if cluster.is_simulated:
        outages.read(cluster.store)
    else:
        cluster.store.watch(kinds.OUTAGE, partial(_warn_of_outage, warnings))
    for kind in _OF_A_HUB:
        cluster.store.watch(kind, partial(_warn_of_hub_object, warnings))
    return Assembly(
        clock=cluster.clock,
        warnings=warnings,
        timeline=cluster.timeline,
        clusters={"": cluster},
        world=cluster,
        outages=outages,
        verdict=partial(_single_verdict, cluster),
    )


def _set_metrics(demand: LoadDemand, metrics: OutageTarget, is_down: bool) -> None:
    demand.set_metrics_down("", is_down)


def _warn_of_outage(warnings: Warnings, key: str, old: Obj | None, new: Obj | None) -> None:
    warnings.add("with --as-recorded, Outages have no effect")


def _warn_of_hub_object(warnings: Warnings, key: str, old: Obj | None, new: Obj | None) -> None:
    if new and not old:
        text = "only a hub acts on these, so they have no effect; give its clusters with --member NAME=SOURCE"
        warnings.count(text, "object", f"{new['kind']} {key}")


def _single_verdict(cluster: SimulatedCluster, ledgers: Mapping[str, Ledger]) -> Verdict:
    return verdict_of({"": cluster.survey(ledgers[""])}, cluster.warnings)


def _on_api_server(
    plan: Plan,
    options: RealBackend,
    timeline: Timeline,
    config: SchedulerConfig,
    clock: VirtualClock,
    warnings: Warnings,
) -> Assembly:
    from seatrial.real.backend import Backend, ExternalScheduling, FailureGuard
    from seatrial.real.scheduler import launch
    from seatrial.real.store.api_server import ApiServerStore
    from seatrial.run.real_world import RealWorld

    if plan.as_recorded and (options.scheduler_binary or options.scheduler_args):
        raise InputError(
            "with --as-recorded no scheduler runs. To have yours decide on the recorded state at some moment, "
            "give --from with a moment just before the pod was bound"
        )
    launch.check_args(options.scheduler_args)
    if not (options.allow_extenders or plan.as_recorded):
        launch.check_services(config)
    warnings.mute(IfBuiltIn, not plan.as_recorded)
    backend = Backend(options, config, warnings, config_was_given=plan.scheduler_config is not None)
    try:
        store = ApiServerStore(backend.client, clock, warnings, backend.target)
        guard = FailureGuard(backend, clock, timeline.start, warnings)
        external = None if plan.as_recorded else ExternalScheduling(backend, store, clock, guard)
        cluster = SimulatedCluster(
            plan, store, timeline, clock, config, warnings, external=external, guard=guard.applying
        )
        world = RealWorld(cluster, store, backend, guard)
    except BaseException:
        backend.close()
        raise
    return replace(
        _without_hub(cluster),
        world=world,
        pace=world.next_instant,
        kubeconfig=backend.kubeconfig,
        close=guard.close,
    )


def _with_hub(plan: Plan, configs: Configs | None) -> Assembly:
    from seatrial.multicluster.warnings import FleetWarnings
    from seatrial.run.fleet.clusters import Fleet
    from seatrial.run.fleet.hub import Hub
    from seatrial.run.fleet.timelines import Timelines

    warnings = FleetWarnings()
    timelines = Timelines(plan, warnings)
    clock = _clock(plan, timelines.start)
    if configs is None:
        common, configs = _load_config(plan, timelines.hub, warnings), {}
        for name, timeline in timelines.members.items():
            own = timeline.scheduler_config if plan.scheduler_config is None else None
            configs[name] = common if own is None else _load_config(plan, timeline, warnings.of(name))
    demand = LoadDemand(clock, warnings)
    hub = Hub(timelines.hub, clock, warnings.of(HUB), plan.hooks)
    clusters = {
        name: SimulatedCluster(
            plan, MemoryStore(clock), timeline, clock, configs[name], warnings.of(name), name=name, demand=demand
        )
        for name, timeline in timelines.members.items()
    }
    fleet = Fleet(plan, hub, clusters, clock, demand, warnings)
    return Assembly(
        clock=clock,
        warnings=warnings,
        timeline=timelines,
        clusters=clusters,
        world=fleet,
        outages=fleet.outages,
        verdict=fleet.verdict,
        hub=hub,
    )
