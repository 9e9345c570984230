"""Finds volumes for claims that wait for a pod. Mirrors pkg/scheduler/framework/plugins/volumebinding/binder.go."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seatrial.base.warnings import Lenient
from seatrial.kube.objects import EMPTY, Obj, annotated, annotations_of, key_of
from seatrial.kube.volumes import (
    BOUND_BY_CONTROLLER,
    SELECTED_NODE,
    VOLUME,
    VolumesByClaim,
    affinity_of,
    allowed_terms,
    can_provision,
    class_of,
    honours_reservation,
    is_available,
    request_of,
    reserved_for,
)
from seatrial.scheduler.arrays import Mask, Rows
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.plugins.volumes.available import NO_VOLUME, AvailableVolumes, StorageCapacity
from seatrial.scheduler.plugins.volumes.topology import beyond_reach

_CAPACITY_NOTICE = (
    "CSIStorageCapacity objects stay as the sources give them: volumes provisioned in this run do not use them up"
)


class ClaimMatch(NamedTuple):
    claim: Obj
    unmatched: Mask
    """The nodes on which no existing volume will do."""
    reserved: Obj | None = None
    picks: Rows | None = None


class BindingPlan(NamedTuple):
    matches: Sequence[ClaimMatch]
    no_volume: Mask
    no_space: Mask


class SchedulerVolumeBinder:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._reservations = VolumesByClaim()
        self._available: dict[str, AvailableVolumes] = {}
        self._capacities: dict[str, StorageCapacity] = {}
        cache.watches.add(VOLUME, self._note_volume)
        cache.watches.add("CSIStorageCapacity", self._note_capacity)

    def plan(self, claims: Sequence[Obj]) -> BindingPlan:
        nodes = self._cache.nodes
        everywhere = np.ones(nodes.size, np.bool_)
        no_volume, no_space = ~everywhere, ~everywhere
        matches = [ClaimMatch(claim, everywhere) for claim in claims if SELECTED_NODE in annotations_of(claim)]
        for match in matches:
            no_volume |= np.arange(nodes.size) != nodes.rows.get(annotations_of(match.claim)[SELECTED_NODE], -1)
        for claim in sorted((each for each in claims if SELECTED_NODE not in annotations_of(each)), key=request_of):
            matches.append(self._match(claim, matches, everywhere))
        # The first claim that cannot be provisioned gives a node its reason.
        for match in matches:
            barred = self._barred(match, everywhere)
            if barred is not None:
                no_volume |= (match.unmatched & barred) > no_space
            short = self._short_of_space(match.claim)
            if short is not None:
                no_space |= (match.unmatched & short) > no_volume
        return BindingPlan(matches, no_volume, no_space)

    def carry_out(self, plan: BindingPlan, row: int) -> None:
        """Begin each binding, as kube-scheduler does. The volume binder completes it."""
        cluster = self._cache.cluster
        # A claim that the pod mounts twice is bound once, by its first match.
        first_matches = {key_of(match.claim): match for match in reversed(plan.matches)}
        for key, match in reversed(first_matches.items()):
            claim = match.claim
            if volume := self._volume_for(match, row):
                cluster.update(volume, reserved_for(volume, claim))
            elif SELECTED_NODE not in annotations_of(claim):
                cluster.update(claim, annotated(claim, {SELECTED_NODE: self._cache.nodes.names[row]}))
                if self._tracks_capacity(claim):
                    self._cache.warnings.count(Lenient(_CAPACITY_NOTICE), "claim", key)

    def _volume_for(self, match: ClaimMatch, row: int) -> Obj | None:
        if match.unmatched[row]:
            return None
        if match.picks is None:
            return match.reserved
        return self._available[class_of(match.claim)].volume(match.picks.item(row))

    def _match(self, claim: Obj, earlier: Sequence[ClaimMatch], everywhere: Mask) -> ClaimMatch:
        name = class_of(claim)
        for volume in self._reservations.of(key_of(claim)):
            if class_of(volume) == name and honours_reservation(volume, claim):
                beyond = beyond_reach(self._cache.nodes, affinity_of(volume))
                return ClaimMatch(claim, ~everywhere if beyond is None else beyond, reserved=volume)
        if name not in self._available:
            return ClaimMatch(claim, everywhere)
        taken = [each.picks for each in earlier if each.picks is not None and class_of(each.claim) == name]
        picks = self._available[name].pick(claim, taken)
        return ClaimMatch(claim, picks == NO_VOLUME, picks=picks)

    def _barred(self, match: ClaimMatch, everywhere: Mask) -> Mask | None:
        """The nodes for which no volume can be provisioned."""
        storage_class = self._class_of(match.claim)
        # Upstream would try, find when binding that the claim has gone to the reserved volume, and start again.
        being_bound = match.reserved is not None and BOUND_BY_CONTROLLER in annotations_of(match.reserved)
        if being_bound or not can_provision(storage_class):
            return everywhere
        return beyond_reach(self._cache.nodes, allowed_terms(storage_class))

    def _short_of_space(self, claim: Obj) -> Mask | None:
        if not self._tracks_capacity(claim):
            return None
        if not self._cache.cluster.all("CSIStorageCapacity"):
            self._cache.warnings.add(
                "A CSI driver tracks storage capacity, but the cluster had no CSIStorageCapacity objects when a pod "
                "needed one; if the sources left them out, add `kubectl get csistoragecapacities -A -o yaml`"
            )
        return self._capacity(class_of(claim)).too_small_for(request_of(claim))

    def _tracks_capacity(self, claim: Obj) -> bool:
        driver = self._cache.cluster.get("CSIDriver", self._class_of(claim).get("provisioner", ""))
        return bool(driver and driver.get("spec", EMPTY).get("storageCapacity"))

    def _class_of(self, claim: Obj) -> Obj:
        return self._cache.cluster.all("StorageClass")[class_of(claim)]

    def _capacity(self, class_name: str) -> StorageCapacity:
        if class_name not in self._capacities:
            self._capacities[class_name] = StorageCapacity(self._cache)
        return self._capacities[class_name]

    def _note_volume(self, name: str, old: Obj | None, new: Obj | None) -> None:
        self._reservations.note(name, old, new)
        if old and is_available(old):
            self._available[class_of(old)].remove(name)
        if new and is_available(new):
            if class_of(new) not in self._available:
                self._available[class_of(new)] = AvailableVolumes(self._cache)
            self._available[class_of(new)].add(name, new)

    def _note_capacity(self, key: str, old: Obj | None, new: Obj | None) -> None:
        for capacity, present in ((old, False), (new, True)):
            if capacity:
                self._capacity(capacity.get("storageClassName", "")).set(key, capacity, present=present)
