"""What a cluster's actors know that its objects do not show, as the data that an export carries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import msgspec
from msgspec import Struct

from seatrial.base.errors import InputError
from seatrial.base.warnings import Note, Unknown, Warnings, without_cases
from seatrial.controllers.hpa.controller import HorizontalController, SavedAutoscalerState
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
from seatrial.replay.replay import SimulatedReplay
from seatrial.replay.source_pods import SavedSourcePod
from seatrial.replay.workloads import SavedWorkloads
from seatrial.results.observer import Observer
from seatrial.scheduler.builtin import BuiltinScheduler, SavedScheduler
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.clock import VirtualClock
from seatrial.sim.loop import Actors
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.ports import Actor, Clock
from seatrial.sim.quotas.usage import QuotaUsage
from seatrial.sources.event import Event
from seatrial.sources.formats.exports import ExportInfo, damaged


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


@dataclass(frozen=True)
class ExportedParts:
    """The parts of a cluster whose state an export carries. Each saves and restores its own."""

    cluster: MemoryStore
    clock: Clock
    arrivals: Arrivals
    observer: Observer
    scheduler: BuiltinScheduler
    replay: SimulatedReplay
    actors: Actors
    warnings: Warnings

    def saved(self) -> ExportedState:
        replay, manager = self.replay, self.actors.find(Workloads).manager
        autoscalers = self._autoscalers()
        return ExportedState(
            seed=self.scheduler.cache.seed,
            last_uid=minted(self.cluster.last_uid),
            refusals=dict(replay.applier.quota_gate.refusals),
            unknowns=self.warnings.texts(Unknown),
            source_objects=replay.applier.state.saved(),
            source_pods=replay.pods.saved(),
            source_workloads=replay.workloads.saved(),
            source_nodes=replay.nodes.saved(),
            source_claims=replay.volumes.saved(),
            scheduler=self.scheduler.saved(),
            kubelet=self.actors.find(Kubelet).saved(),
            nodes=self.actors.find(NodeLifecycle).saved(),
            controllers=manager.saved(_tallies(self.cluster)) if manager else None,
            provisioned=self.actors.find(VolumeBinder).provisioner.saved(),
            autoscalers=autoscalers.saved() if autoscalers else {},
            timers=[_name_of(timer) for timer in cast(VirtualClock, self.clock).timers()],
        )

    def restore(self, export: ExportInfo, events: Sequence[Event]) -> None:
        """Write the export's objects, which `events` hold, and tell each actor the rest before any has a turn."""
        try:
            state = msgspec.json.decode(export.state, type=ExportedState)
        except msgspec.ValidationError as error:
            raise InputError(f"{export.name}: {damaged(error)}") from None
        replay, cluster = self.replay, self.cluster
        is_alone = not self.arrivals.count and not cluster.all("Node")
        if state.seed != self.scheduler.cache.seed:
            text = f"{export.name} was exported with --seed {state.seed}; give that for ties to fall as there"
            self.warnings.add(Note(text))
        cluster.reserve_uid(state.last_uid)
        replay.applier.state.restore(state.source_objects)
        replay.workloads.restore(state.source_workloads, events)
        replay.expect_takeovers()
        replay.applier.restore(events)
        self.observer.restore(key_of(event.obj) for event in events if event.obj["kind"] == "Pod")
        self._restore_warnings(state)
        replay.pods.restore(state.source_pods)
        replay.nodes.restore(state.source_nodes)
        replay.volumes.restore(state.source_claims)
        self.scheduler.restore(state.scheduler, is_alone=is_alone)
        self.actors.find(Kubelet).restore(state.kubelet)
        self.actors.find(NodeLifecycle).restore(state.nodes)
        if state.controllers and (manager := self.actors.find(Workloads).manager):
            manager.restore(state.controllers, _tallies(cluster))
        self.actors.find(VolumeBinder).provisioner.restore(state.provisioned)
        for key, each in state.autoscalers.items():
            replay.autoscalers.restore(key, is_recorded=each.is_recorded, is_simulated=each.has_acted)
        if autoscalers := self._autoscalers():
            autoscalers.restore(state.autoscalers)
        self.actors.start("timer order", _TimerOrder(cast(VirtualClock, self.clock), self.actors, state.timers))

    def _restore_warnings(self, state: ExportedState) -> None:
        self.replay.applier.quota_gate.refusals.update(state.refusals)
        said_again = {without_cases(text) for text in self.warnings.texts(Unknown)}
        for text in state.unknowns:
            if without_cases(text) not in said_again:
                self.warnings.add(Unknown(text))

    def _autoscalers(self) -> HorizontalController | None:
        return next((each for each in self.actors if isinstance(each, HorizontalController)), None)


class _TimerOrder:
    """Acts once, when all other actors are at rest and so have set their timers."""

    def __init__(self, clock: VirtualClock, actors: Actors, names: list[str]) -> None:
        self._actors = actors
        self._clock = clock
        self._places = {name: place for place, name in enumerate(names)}

    def settle(self) -> bool:
        places = self._places
        known = (timer for timer in self._clock.timers() if _name_of(timer) in places)
        self._clock.put_last(sorted(known, key=lambda timer: places[_name_of(timer)]))
        self._actors.stop("timer order", self)
        return True

    def wake(self, key: str) -> None:
        """No timers are set."""


def _name_of(timer: tuple[Actor, str]) -> str:
    return f"{type(timer[0]).__name__} {timer[1]}"


def _tallies(cluster: MemoryStore) -> list[QuotaUsage]:
    quotas = cluster.quotas
    return [quotas.tallies(key.partition("/")[0])[key] for key in cluster.all(QUOTA)] if quotas else []
