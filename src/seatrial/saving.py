"""What a cluster's actors know that its objects do not show, as the data that an export carries."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from seatrial.autoscale.hpa import SavedTrack
from seatrial.cluster.memory import MemoryCluster
from seatrial.cluster.quotas.tally import Tally
from seatrial.errors import InputError
from seatrial.kube.kinds import QUOTA
from seatrial.kube.uids import minted
from seatrial.lifecycle.kubelet import Kubelet, SavedDeadlines
from seatrial.lifecycle.node_pods import SavedNodePods
from seatrial.lifecycle.node_taints import SavedTaints
from seatrial.lifecycle.nodes import NodeLifecycle
from seatrial.lifecycle.volumes import VolumeBinder
from seatrial.lifecycle.workloads import Workloads
from seatrial.lifecycle.workloads.saved import SavedControllers
from seatrial.notices import Notices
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


def state_of(site: "Site", notices: Notices) -> State:
    applier, manager = site.applier, site.actor(Workloads).manager
    assert isinstance(site.pods, ReplayedPods) and applier.workloads and applier.nodes and applier.volumes
    return State(
        seed=site.scheduler.cache.seed,
        last_uid=minted(site.cluster.last_uid),
        refusals=dict(notices.refusals),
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
    notices.refusals.update(state.refusals)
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


def _tallies(cluster: MemoryCluster) -> list[Tally]:
    quotas = cluster.quotas
    return [quotas.tallies(key.partition("/")[0])[key] for key in cluster.all(QUOTA)] if quotas else []
