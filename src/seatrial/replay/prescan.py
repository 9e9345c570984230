"""A first pass over the sources, for what a replay must know early: which pods complete and when, and which stay."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

from seatrial.kube.objects import is_terminating, key_of
from seatrial.kube.pods import is_finished, node_of, phase_of
from seatrial.sources.event import Event, is_another
from seatrial.sources.timeline import Timeline

PodIdentity = tuple[str, int, int]
"""A pod's key, with the time and line of the event that first showed it."""


class Completion(NamedTuple):
    bound: int
    finished: int
    failed: bool


class Completions:
    """In columns, since a long recording has one for every pod that it ever saw finish."""

    def __init__(self) -> None:
        self._firsts = array("q")
        """A digest of each PodIdentity; in ascending order once `close` has been called."""
        self._details = array("q")

    def add(self, identity: PodIdentity, completion: Completion) -> None:
        self._firsts.append(_digest(identity))
        self._details.extend(completion)

    def extend(self, other: "Completions") -> None:
        self._firsts += other._firsts
        self._details += other._details
        self.close()

    def close(self) -> None:
        import numpy as np  # The recorder imports this module, and needs no arrays.

        order = np.argsort(self._firsts)
        self._firsts = array("q", np.take(self._firsts, order).tobytes())
        self._details = array("q", np.reshape(self._details, (-1, 3))[order].tobytes())

    def of(self, identity: PodIdentity) -> Completion | None:
        if not self._firsts:
            return None
        at = bisect_left(self._firsts, digest := _digest(identity))
        if at == len(self._firsts) or self._firsts[at] != digest:
            return None
        bound, finished, failed = self._details[3 * at : 3 * at + 3]
        return Completion(bound, finished, bool(failed))


def _digest(identity: PodIdentity) -> int:
    return int.from_bytes(blake2b(repr(identity).encode(), digest_size=8).digest(), signed=True)


class Prescan(NamedTuple):
    completions: Completions
    never_deleted: set[PodIdentity]
    shows_recorded_pods: bool
    follows_production: bool
    """Whether they show a cluster's pods at more than one moment."""


class _ScannedPod:
    __slots__ = ("bound", "decided", "identity", "seen", "stream", "uid")

    def __init__(self, identity: PodIdentity, uid: str | None) -> None:
        self.identity = identity
        self.uid = uid
        self.bound: int | None = None
        self.decided = False
        self.stream = ""
        self.seen = 0


def pod_identity(key: str, first: Event) -> PodIdentity:
    return key, first.time, first.line


def prescan_timeline(timeline: Timeline, *, restores: bool = False) -> Prescan:
    """With `restores`, the pods of an export are left out, since it says what is known of them."""
    return prescan_events(timeline.skim(), timeline.start, restores=restores, is_live=timeline.is_live)


def prescan_events(skimmed: Iterable[Event], start: int, *, restores: bool, is_live: bool = False) -> Prescan:
    shows_recorded_pods = follows_production = is_live
    completions = Completions()
    pods: dict[str, _ScannedPod] = {}
    for event in skimmed:
        if restores and event.origin.is_saved and event.time == start:
            continue
        if event.action == "Snapshot":
            pods = _surviving(pods, event)
            continue
        follows_production = follows_production or (event.origin.recorded and event.time > start)
        pod = event.obj
        key, uid = key_of(pod), pod["metadata"].get("uid")
        scanned = pods.get(key)
        if event.action == "Delete":
            if scanned and not is_another(scanned.uid, uid):
                del pods[key]
            continue
        if scanned is None and event.action == "Update":
            continue
        if scanned is None or is_another(scanned.uid, uid):
            scanned = pods[key] = _ScannedPod(pod_identity(key, event), uid)
            shows_recorded_pods |= uid is not None or event.origin.recorded
        scanned.stream, scanned.seen = event.origin.stream, event.time
        if scanned.bound is None and node_of(pod):
            scanned.bound = event.time
        if not scanned.decided and (is_terminating(pod) or is_finished(pod)):
            scanned.decided = True
            if scanned.bound is not None and not is_terminating(pod):
                completions.add(scanned.identity, Completion(scanned.bound, event.time, phase_of(pod) == "Failed"))
    completions.close()
    never_deleted = {scanned.identity for scanned in pods.values()}
    return Prescan(completions, never_deleted, shows_recorded_pods, follows_production)


def _surviving(pods: dict[str, _ScannedPod], snapshot: Event) -> dict[str, _ScannedPod]:
    """A Snapshot comes after its Adds."""
    if "Pod" not in snapshot.obj["kinds"]:
        return pods
    stream = snapshot.origin.stream
    return {key: scanned for key, scanned in pods.items() if scanned.stream != stream or scanned.seen == snapshot.time}
