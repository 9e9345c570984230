"""The hub's actors. They start from what the clusters hold, so they can be made anew at any time."""

from collections.abc import Mapping

from seatrial.base.warnings import Warnings
from seatrial.multicluster.hub.federated_hpa import DistributedHpaController
from seatrial.multicluster.hub.karmada import BINDING, CLUSTER, CLUSTER_POLICY, HPA, POLICY, SCALABLE
from seatrial.multicluster.hub.ports import FederationOptions, Link
from seatrial.multicluster.hub.propagator import Propagator
from seatrial.multicluster.hub.template_status import TemplateStatus
from seatrial.sim.ports import Actor, Clock

OPTIONAL_KINDS = (CLUSTER_POLICY, CLUSTER)
"""A hub need not serve these, and only placement reads them."""
HUB_KINDS = (*SCALABLE, HPA, POLICY, BINDING, *OPTIONAL_KINDS)
MEMBER_KINDS = ("Namespace", "Node", "Pod", *SCALABLE, HPA)


def propagation_actors(
    hub: Link, members: Mapping[str, Link], clock: Clock, warnings: Warnings, options: FederationOptions
) -> list[Actor]:
    """Those that place workloads and gather their status."""
    if not options.places_workloads:
        return []
    return [Propagator(hub, members, clock, warnings), TemplateStatus(hub, members, clock, warnings)]


def federated_hpa_actors(
    hub: Link, members: Mapping[str, Link], clock: Clock, warnings: Warnings, options: FederationOptions
) -> list[Actor]:
    """Those that share labelled HPAs out among the members."""
    controller = DistributedHpaController(hub, members, clock, warnings, options)
    return [*controller.waiting_pods.values(), controller]
