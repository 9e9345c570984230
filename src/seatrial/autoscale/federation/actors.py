"""The hub's actors. They start from what the clusters hold, so they can be made anew at any time."""

from collections.abc import Mapping

from seatrial.autoscale.federation.karmada import BINDING, CLUSTER, CLUSTER_POLICY, HPA, POLICY, SCALABLE
from seatrial.autoscale.federation.ports import FederationOptions, Link
from seatrial.autoscale.federation.propagator import Propagator
from seatrial.autoscale.federation.sharer import Sharer
from seatrial.autoscale.federation.template_status import TemplateStatus
from seatrial.cluster.ports import Actor, Clock
from seatrial.notices import Notices

OPTIONAL_KINDS = (CLUSTER_POLICY, CLUSTER)
"""A hub need not serve these, and only placement reads them."""
HUB_KINDS = (*SCALABLE, HPA, POLICY, BINDING, *OPTIONAL_KINDS)
MEMBER_KINDS = ("Namespace", "Node", "Pod", *SCALABLE, HPA)


def propagation_actors(
    hub: Link, members: Mapping[str, Link], clock: Clock, notices: Notices, options: FederationOptions
) -> list[Actor]:
    """Those that place workloads and gather their status."""
    if not options.places_workloads:
        return []
    return [Propagator(hub, members, clock, notices), TemplateStatus(hub, members, clock, notices)]


def federated_hpa_actors(
    hub: Link, members: Mapping[str, Link], clock: Clock, notices: Notices, options: FederationOptions
) -> list[Actor]:
    """Those that share labelled HPAs out among the members."""
    sharer = Sharer(hub, members, clock, notices, options)
    return [*sharer.waiting_pods.values(), sharer]
