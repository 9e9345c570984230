"""The one table of a cluster's actors, in the order in which they have their turns.

An actor runs only once all those above it are at rest. So the scheduler sees all that has been freed, a preemptor has
its turn before its victim comes back, and the autoscalers see each instant's pods.

To add an actor, write a class with `settle` and `wake`, usually a `Reconciler`, and give it a line in `PHASES`.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from seatrial.base.warnings import Warnings
from seatrial.controllers.annotation_checks import Reporter
from seatrial.controllers.disruption import DisruptionBudgets
from seatrial.controllers.hpa.demand import LoadDemand
from seatrial.controllers.kubelet import Kubelet
from seatrial.controllers.nodes.lifecycle import NodeLifecycle
from seatrial.controllers.quota import QuotaController
from seatrial.controllers.stages.actor import StagesActor
from seatrial.controllers.volumes.binder import VolumeBinder
from seatrial.controllers.workloads import Workloads
from seatrial.kube.kinds import HPA
from seatrial.kube.objects import Obj
from seatrial.replay.replay import SimulatedReplay
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.loop import Actors
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.ports import Actor, Clock


class ActorParts(NamedTuple):
    """What an actor can be made from. Most take only the first three."""

    store: MemoryStore
    clock: Clock
    warnings: Warnings
    seed: int
    cluster_name: str
    arrivals: Arrivals
    reporter: Reporter
    demand: LoadDemand
    replay: SimulatedReplay


MakeActor = Callable[[ActorParts], Actor]


class OnFirst(NamedTuple):
    """An actor that costs nothing, not even an import, until the first object of a kind comes."""

    kind: str
    make: MakeActor


def _horizontal_controller(parts: ActorParts) -> Actor:
    from seatrial.controllers.hpa.controller import HorizontalController

    ports = parts.replay.editing_store, parts.clock, parts.warnings
    return HorizontalController(*ports, parts.demand, parts.cluster_name, parts.replay.autoscalers)


PHASES: dict[str, MakeActor | OnFirst | None] = {
    "disruption budgets": lambda p: DisruptionBudgets(p.store, p.clock),
    "takeovers": None,  # The replay starts it, if some pods come from a cluster.
    "kubelet": lambda p: Kubelet(p.store, p.clock, p.reporter),
    "stages": lambda p: StagesActor(p.store, p.clock, p.arrivals, p.reporter, p.seed),
    "node lifecycle": lambda p: NodeLifecycle(p.store, p.clock, p.warnings),
    "workloads": lambda p: Workloads(p.store, p.clock, p.warnings),
    "volume binder": lambda p: VolumeBinder(p.store, p.clock, p.warnings),
    "resource quotas": lambda p: QuotaController(p.store, p.clock, p.warnings),
    "scheduler": None,  # The built-in one, or an external one and its retries once the run begins.
    "source pods": None,  # The replay starts this one and the next.
    "quota gate": None,
    "autoscalers": OnFirst(HPA, _horizontal_controller),
    "timer order": None,  # An export that is restored starts it. It must be the last.
}
"""A phase with None only holds the place of an actor that something else starts, with `Actors.start`."""


def start_actors(actors: Actors, parts: ActorParts) -> None:
    for phase, make in PHASES.items():
        if isinstance(make, OnFirst):
            parts.store.watch(make.kind, partial(_start_once, actors, phase, parts))
        elif make:
            actors.start(phase, make(parts))


def _start_once(actors: Actors, phase: str, parts: ActorParts, key: str, old: Obj | None, new: Obj | None) -> None:
    if not actors.has(phase) and isinstance(entry := PHASES[phase], OnFirst):
        actors.start(phase, entry.make(parts))
