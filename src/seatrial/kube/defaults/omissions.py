"""Fills in what an API server always stores, for objects that have a UID but were written or trimmed by hand.

Nothing that is there is changed, and nothing is refused.
"""

from seatrial.kube.defaults.core import SYSTEM_PRIORITIES, Lookup
from seatrial.kube.objects import EMPTY, Obj, edited


def completed_pod(pod: Obj, cluster: Lookup) -> Obj:
    spec = pod["spec"]
    if "priority" not in spec and (name := spec.get("priorityClassName")):
        chosen = cluster.get("PriorityClass", name) or EMPTY
        policy = spec.get("preemptionPolicy", chosen.get("preemptionPolicy"))
        pod = edited(pod, "spec", priority=chosen.get("value", SYSTEM_PRIORITIES.get(name, 0)), preemptionPolicy=policy)
    for section in ("containers", "initContainers"):
        if any(map(_lacks_requests, spec.get(section, ()))):
            pod = edited(pod, "spec", **{section: [with_requests(each) for each in spec[section]]})
    return pod


def with_requests(container: Obj) -> Obj:
    """A limit stands in for a request that is missing."""
    if not _lacks_requests(container):
        return container
    resources = container["resources"]
    return {**container, "resources": {**resources, "requests": resources["limits"] | resources.get("requests", EMPTY)}}


def _lacks_requests(container: Obj) -> bool:
    resources = container.get("resources", EMPTY)
    return "limits" in resources and not resources["limits"].keys() <= resources.get("requests", EMPTY).keys()
