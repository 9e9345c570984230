"""PodGroups and their pods. Mirrors pkg/coscheduling/core/core.go of kubernetes-sigs/scheduler-plugins."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from seatrial.base.errors import InputError
from seatrial.kube.objects import Obj, labels_of
from seatrial.kube.pods import is_finished, node_of
from seatrial.kube.quantity import amount
from seatrial.kube.resources import Amounts, requests_of
from seatrial.kube.times import parse_time
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.queries import BelowPriority
from seatrial.scheduler.validation import checked

POD_GROUP = "PodGroup.scheduling.x-k8s.io"
GROUP_LABEL = "scheduling.x-k8s.io/pod-group"
_SPEC = {"minMember": int, "minResources": dict, "scheduleTimeoutSeconds": int}


class PodGroup(NamedTuple):
    created: int
    min_member: int
    min_resources: dict[str, int] | None
    timeout_seconds: int | None


@dataclass
class Gang:
    """The unfinished pods that name one PodGroup, which need not exist."""

    key: str
    members: dict[str, None] = field(default_factory=dict)
    gated: set[str] = field(default_factory=set)
    assigned: set[str] = field(default_factory=set)
    """Bound, or waiting for the others."""
    waiting: list[str] = field(default_factory=list)
    failed_at: int | None = None
    backed_off_until: int | None = None
    resources_checked_until: int | None = None
    rounds: tuple[int, int] = (0, 0)
    """The latest instant at which its waiting pods were turned away, and how often they were in that instant."""


class Gangs:
    def __init__(self, cache: Cache) -> None:
        self.groups: dict[str, PodGroup] = {}
        self._gangs: dict[str, Gang] = {}
        self._cache = cache
        cache.watches.add(POD_GROUP, self._on_group)
        cache.watches.add("Pod", self._on_pod)

    def of(self, pod: Obj) -> Gang | None:
        key = gang_key(pod)
        return None if key is None else self._gangs.get(key) or Gang(key)

    def _on_group(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None:
            self.groups.pop(key, None)
            return
        try:
            self.groups[key] = _parsed(new)
        except InputError as error:
            raise InputError(f"PodGroup {key}: {error}") from None

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if self._cache.undo is not None:
            for gang in filter(None, (self._gangs.get(gang_key(pod) or "") for pod in (old, new) if pod)):
                # A snapshot changes a copy, since the order of the members and the gang's history must come back.
                self._cache.undo.append(partial(self._gangs.__setitem__, gang.key, gang))
                parts = {name: copy(part) for name, part in vars(gang).items()}
                self._gangs[gang.key] = Gang(**parts)
        after = None if new is None or is_finished(new) else gang_key(new)
        if old and (before := gang_key(old)) != after and before and before in self._gangs:
            gang = self._gangs[before]
            gang.members.pop(key, None)
            gang.gated.discard(key)
            gang.assigned.discard(key)
            if not gang.members:
                del self._gangs[before]
        if new and after:
            gang = self._gangs.get(after) or self._gangs.setdefault(after, Gang(after))
            gang.members[key] = None
            (gang.gated.add if new["spec"].get("schedulingGates") else gang.gated.discard)(key)
            if node_of(new):
                gang.assigned.add(key)


class _Least(NamedTuple):
    requests: Amounts
    """What every member asks for, at least."""
    priority: int
    """The highest."""


class GangCapacity:
    """Tells, without a cycle, that the free resources cannot hold a gang. Many waiting gangs are then cheap."""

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


def gang_key(pod: Obj) -> str | None:
    name = labels_of(pod).get(GROUP_LABEL)
    return f"{pod['metadata']['namespace']}/{name}" if name else None


def _parsed(group: Obj) -> PodGroup:
    spec = checked(group.get("spec") or {}, dict, "spec")
    spec = checked({name: value for name, value in spec.items() if name in _SPEC}, _SPEC, "spec")
    resources = spec.get("minResources")
    return PodGroup(
        created=parse_time(group["metadata"]["creationTimestamp"]),
        min_member=spec.get("minMember", 0),
        min_resources=None if resources is None else {name: amount(name, size) for name, size in resources.items()},
        timeout_seconds=spec.get("scheduleTimeoutSeconds"),
    )
