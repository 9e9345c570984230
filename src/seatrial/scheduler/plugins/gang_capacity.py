"""Tells, without a cycle, that the free room cannot hold a gang. A backlog of gangs is then cheap."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seatrial.kube.objects import Obj
from seatrial.kube.resources import Amounts, requests_of
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.queries import BelowPriority
from seatrial.scheduler.plugins.gangs import Gang, gang_key


class _Least(NamedTuple):
    requests: Amounts
    """What every member asks for, at least."""
    priority: int
    """The highest."""


class GangCapacity:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._least: dict[str, _Least] = {}
        self._most: dict[tuple[str, tuple[str, ...]], int] = {}
        cache.pod_listeners.append(self._on_assigned)
        cache.watches.add("Node", self._on_node)
        cache.watches.add("Pod", self._on_pod)

    def most_members(self, gang: Gang, resources: Sequence[str]) -> int:
        """No more of them can get a node now, even by preemption, where a node must have these resources free."""
        key = gang.key, tuple(resources)
        if key not in self._most:
            self._most[key] = self._count(gang, resources)
        return self._most[key]

    def _count(self, gang: Gang, resources: Sequence[str]) -> int:
        nodes, size = self._cache.nodes, len(gang.members)
        if gang.key not in self._least:
            pods = self._cache.cluster.all("Pod")
            self._least[gang.key] = _least_of([pods[key] for key in gang.members])
        requests, priority = self._least[gang.key]
        if self._cache.pod_counts.matching(BelowPriority(priority)).counts.any():
            return size
        places = nodes.present * size
        for resource in resources:
            if requests.get(resource):
                places = np.minimum(places, nodes.free[resource].clip(0) // requests[resource])
        return min(int(places.sum()), size)

    def _on_assigned(self, pod: PodInfo, sign: int) -> None:
        self._most.clear()

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        self._most.clear()

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        for pod in filter(None, (old, new)):
            if self._least.pop(gang_key(pod) or "", None):
                self._most.clear()


def _least_of(pods: Sequence[Obj]) -> _Least:
    requests = [requests_of(pod) for pod in pods]
    least = {resource: min(each.get(resource, 0) for each in requests) for resource in requests[0]}
    return _Least(least, max(pod["spec"].get("priority", 0) for pod in pods))
