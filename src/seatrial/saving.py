"""What a cluster's actors know that its objects do not show, as the data that an export carries."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import msgspec
from msgspec import Struct

from seatrial.autoscale.hpa import SavedTrack
from seatrial.cluster.clock import VirtualClock
from seatrial.cluster.memory import MemoryCluster
from seatrial.cluster.ports import Actor
from seatrial.cluster.quotas.tally import Tally
from seatrial.errors import InputError
from seatrial.kube.kinds import QUOTA
from seatrial.kube.objects import key_of
from seatrial.kube.uids import minted
from seatrial.lifecycle.kubelet import Kubelet, SavedDeadlines
from seatrial.lifecycle.node_pods import SavedNodePods
from seatrial.lifecycle.node_taints import SavedTaints
from seatrial.lifecycle.nodes import NodeLifecycle
from seatrial.lifecycle.volumes import VolumeBinder
from seatrial.lifecycle.workloads import Workloads
from seatrial.lifecycle.workloads.saved import SavedControllers
from seatrial.notices import Notices, Unknown
from seatrial.scheduler.builtin import SavedScheduler
from seatrial.trace.event import Event
from seatrial.trace.exports import Saved, damaged
from seatrial.transfer.nodes import SavedNodes
from seatrial.transfer.replayed_pods import ReplayedPods
from seatrial.transfer.saved_lives import SavedLife
from seatrial.transfer.workloads import SavedWorkloads

if TYPE_CHECKING:
    from seatrial.site import Site


class State(Struct, rename="camel"):
    """Times are nanoseconds from the moment of the export."""

    seed: int
    last_uid: str
    refusals: dict[str, str]
    unknowns: list[str]
    """The warnings that keep the verdict from being `fits`."""
    source_objects: dict[str, dict[str, str | None]]
    source_pods: list[SavedLife]
    source_workloads: SavedWorkloads
    source_nodes: SavedNodes
    source_claims: dict[str, bool]
    scheduler: SavedScheduler
    kubelet: dict[str, SavedDeadlines]
    nodes: tuple[SavedTaints, SavedNodePods] | None
    controllers: SavedControllers | None
    provisioned: dict[str, int]
    autoscalers: dict[str, SavedTrack]
    timers: list[str]
    """Only their order. Each actor sets its own again."""


def state_of(site: "Site", notices: Notices) -> State:
    applier, manager = site.applier, site.actor(Workloads).manager
    assert isinstance(site.pods, ReplayedPods) and applier.workloads and applier.nodes and applier.volumes
    return State(
        seed=site.scheduler.cache.seed,
        last_uid=minted(site.cluster.last_uid),
        refusals=dict(notices.refusals),
        unknowns=notices.texts(Unknown),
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


def restore(site: "Site", saved: Saved, events: Sequence[Event], notices: Notices) -> None:
    """`events` have the export's objects. No actor has had a turn since they were written when it learns the rest."""
    try:
        state = msgspec.json.decode(saved.state, type=State)
    except msgspec.ValidationError as error:
        raise InputError(f"{saved.name}: {damaged(error)}") from None
    applier, cluster = site.applier, site.cluster
    assert isinstance(site.pods, ReplayedPods) and applier.workloads and applier.nodes and applier.volumes
    is_alone = not site.arrivals.count and not cluster.all("Node")
    if state.seed != site.scheduler.cache.seed:
        notices.say(f"note: {saved.name} was exported with --seed {state.seed}; give that for ties to fall as there")
    cluster.reserve_uid(state.last_uid)
    applier.state.restore(state.source_objects)
    applier.workloads.restore(state.source_workloads, events)
    site.expect_takeovers()
    applier.restore(events)
    site.observer.restore(key_of(event.obj) for event in events if event.obj["kind"] == "Pod")
    notices.refusals.update(state.refusals)
    said_again = {text.partition(" (")[0] for text in notices.texts(Unknown)}
    for text in state.unknowns:
        if text.partition(" (")[0] not in said_again:
            notices.say(Unknown(text))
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

    def __init__(self, site: "Site", names: list[str]) -> None:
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


def _clock_of(site: "Site") -> VirtualClock:
    return cast(VirtualClock, site.scheduler.cache.clock)


def _name_of(timer: tuple[Actor, str]) -> str:
    return f"{type(timer[0]).__name__} {timer[1]}"


def _tallies(cluster: MemoryCluster) -> list[Tally]:
    quotas = cluster.quotas
    return [quotas.tallies(key.partition("/")[0])[key] for key in cluster.all(QUOTA)] if quotas else []
