"""What a cluster's actors know that its objects do not show, as the data that an export carries."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import msgspec
from msgspec import Struct

from seatrial.base.errors import InputError
from seatrial.base.warnings import Unknown, Warnings
from seatrial.controllers.hpa.controller import SavedAutoscalerState
from seatrial.controllers.kubelet import Kubelet, SavedDeadlines
from seatrial.controllers.nodes.eviction import SavedNodePods
from seatrial.controllers.nodes.lifecycle import NodeLifecycle
from seatrial.controllers.nodes.taints import SavedTaints
from seatrial.controllers.volumes.binder import VolumeBinder
from seatrial.controllers.workloads import Workloads
from seatrial.controllers.workloads.saved import SavedControllers
from seatrial.kube.kinds import QUOTA
from seatrial.kube.objects import key_of
from seatrial.kube.uids import minted
from seatrial.replay.nodes import SavedNodes
from seatrial.replay.replayed_pods import ReplayedPods
from seatrial.replay.saved_pods import SavedSourcePod
from seatrial.replay.workloads import SavedWorkloads
from seatrial.scheduler.builtin import SavedScheduler
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.ports import Actor
from seatrial.sim.quotas.usage import QuotaUsage
from seatrial.sources.event import Event
from seatrial.sources.formats.exports import ExportInfo, damaged

if TYPE_CHECKING:
    from seatrial.run.cluster import SimulatedCluster


class ExportedState(Struct, rename="camel"):
    """Times are nanoseconds from the moment of the export."""

    seed: int
    last_uid: str
    refusals: dict[str, str]
    unknowns: list[str]
    """The warnings that keep the verdict from being `fits`."""
    source_objects: dict[str, dict[str, str | None]]
    source_pods: list[SavedSourcePod]
    source_workloads: SavedWorkloads
    source_nodes: SavedNodes
    source_claims: dict[str, bool]
    scheduler: SavedScheduler
    kubelet: dict[str, SavedDeadlines]
    nodes: tuple[SavedTaints, SavedNodePods] | None
    controllers: SavedControllers | None
    provisioned: dict[str, int]
    autoscalers: dict[str, SavedAutoscalerState]
    timers: list[str]
    """Only their order. Each actor sets its own again."""


def state_of(site: "SimulatedCluster", warnings: Warnings) -> ExportedState:
    applier, manager = site.applier, site.actor(Workloads).manager
    assert isinstance(site.pods, ReplayedPods) and applier.workloads and applier.nodes and applier.volumes
    return ExportedState(
        seed=site.scheduler.cache.seed,
        last_uid=minted(site.cluster.last_uid),
        refusals=dict(warnings.refusals),
        unknowns=warnings.texts(Unknown),
        source_objects=applier.state.saved(),
        source_pods=site.pods.saved(),
        source_workloads=applier.workloads.saved(),
        source_nodes=applier.nodes.saved(),
        source_claims=applier.volumes.saved(),
        scheduler=site.scheduler.saved(),
        kubelet=site.actor(Kubelet).saved(),
        nodes=site.actor(NodeLifecycle).saved(),
        controllers=manager.saved(_tallies(site.cluster)) if manager else None,
        provisioned=dict(site.actor(VolumeBinder).provisioner.turns),
        autoscalers=site.autoscalers.saved() if site.autoscalers else {},
        timers=[_name_of(timer) for timer in _clock_of(site).timers()],
    )


def restore(site: "SimulatedCluster", saved: ExportInfo, events: Sequence[Event], warnings: Warnings) -> None:
    """`events` have the export's objects. No actor has had a turn since they were written when it learns the rest."""
    try:
        state = msgspec.json.decode(saved.state, type=ExportedState)
    except msgspec.ValidationError as error:
        raise InputError(f"{saved.name}: {damaged(error)}") from None
    applier, cluster = site.applier, site.cluster
    assert isinstance(site.pods, ReplayedPods) and applier.workloads and applier.nodes and applier.volumes
    is_alone = not site.arrivals.count and not cluster.all("Node")
    if state.seed != site.scheduler.cache.seed:
        warnings.add(f"note: {saved.name} was exported with --seed {state.seed}; give that for ties to fall as there")
    cluster.reserve_uid(state.last_uid)
    applier.state.restore(state.source_objects)
    applier.workloads.restore(state.source_workloads, events)
    site.expect_takeovers()
    applier.restore(events)
    site.observer.restore(key_of(event.obj) for event in events if event.obj["kind"] == "Pod")
    warnings.refusals.update(state.refusals)
    said_again = {text.partition(" (")[0] for text in warnings.texts(Unknown)}
    for text in state.unknowns:
        if text.partition(" (")[0] not in said_again:
            warnings.add(Unknown(text))
    site.pods.restore(state.source_pods)
    applier.nodes.restore(state.source_nodes)
    applier.volumes.restore(state.source_claims)
    site.scheduler.restore(state.scheduler, is_alone=is_alone)
    site.actor(Kubelet).restore(state.kubelet)
    site.actor(NodeLifecycle).restore(state.nodes)
    if state.controllers and (manager := site.actor(Workloads).manager):
        manager.restore(state.controllers, _tallies(cluster))
    site.actor(VolumeBinder).provisioner.turns.update(state.provisioned)
    if site.autoscalers:
        site.autoscalers.restore(state.autoscalers)
    site.actors.append(_TimerOrder(site, state.timers))


class _TimerOrder:
    """Acts once, when all other actors are at rest and so have set their timers."""

    def __init__(self, site: "SimulatedCluster", names: list[str]) -> None:
        self._site = site
        self._places = {name: place for place, name in enumerate(names)}

    def settle(self) -> bool:
        clock, places = _clock_of(self._site), self._places
        known = (timer for timer in clock.timers() if _name_of(timer) in places)
        clock.put_last(sorted(known, key=lambda timer: places[_name_of(timer)]))
        self._site.actors.remove(self)
        return True

    def wake(self, key: str) -> None:
        """No timers are set."""


def _clock_of(site: "SimulatedCluster") -> VirtualClock:
    return cast(VirtualClock, site.scheduler.cache.clock)


def _name_of(timer: tuple[Actor, str]) -> str:
    return f"{type(timer[0]).__name__} {timer[1]}"


def _tallies(cluster: MemoryStore) -> list[QuotaUsage]:
    quotas = cluster.quotas
    return [quotas.tallies(key.partition("/")[0])[key] for key in cluster.all(QUOTA)] if quotas else []
