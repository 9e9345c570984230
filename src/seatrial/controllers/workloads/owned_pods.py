"""What a controller knows of one workload's pods. It is kept up to date change by change, and never recounted."""

from collections import OrderedDict
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from seatrial.base.limits import REPLACEMENTS
from seatrial.base.warnings import IfOpenEnded, Unknown, Warnings
from seatrial.controllers.workloads.saved import SavedOwnedPods
from seatrial.kube.objects import EMPTY, Obj, annotations_of, condition_of, controller_of
from seatrial.kube.pods import FINAL_PHASES, RUN_FOR
from seatrial.kube.times import SECOND, parse_time
from seatrial.sim.ports import Actor, Clock, ClusterStore


class FailedCreate(NamedTuple):
    reason: str
    """The same whatever name was tried."""
    message: str


class PodOwner(Actor, Protocol):
    """What the pods of a workload need of its controller."""

    kind: str
    cluster: ClusterStore
    clock: Clock
    warnings: Warnings
    replacements: "Replacements"


class OwnedPods:
    made = 0
    """How many names it has used up."""
    losses = 0
    """How many pods it has lost, other than by its own doing, since the input that `losses_since` numbers."""
    losses_since = 0
    refusal: FailedCreate | None = None
    """Of what the latest sync tried to create."""
    warned = False
    filling = True
    """Its first pods are being noted, which may have been there for long."""
    _ready_before: dict[str, int] = EMPTY
    """The exact times of an export, where a pod's condition has whole seconds."""

    def __init__(self, controller: PodOwner, key: str, workload: Obj) -> None:
        self.controller = controller
        self.key = key
        self.uid: str = workload["metadata"]["uid"]
        self.active: dict[str, Obj] = {}
        """Neither finished nor terminating."""
        self.terminating: set[str] = set()
        self.ready: dict[str, int] = {}
        """Since when each active pod has been ready."""
        self.dismissed: set[str] = set()
        """The pods that the controller itself is deleting."""

    def saved(self, now: int) -> SavedOwnedPods:
        ready = {key: since - now for key, since in self.ready.items()}
        return SavedOwnedPods(self.made, ready, sorted(self.dismissed), self.refusal)

    def restore(self, saved: SavedOwnedPods, now: int) -> None:
        """Before its pods are noted."""
        self.made, self.dismissed = saved.made, set(saved.dismissed)
        self._ready_before = {key: now + min(since, 0) for key, since in saved.ready.items()}

    def wake(self) -> None:
        self.controller.wake(self.key)

    def note(self, key: str, old: Obj | None, new: Obj | None) -> None:
        """One of its pods has come, changed or gone."""
        status = new.get("status", EMPTY) if new else EMPTY
        is_unfinished = new is not None and status.get("phase") not in FINAL_PHASES
        if new is None or not is_unfinished or "deletionTimestamp" in new["metadata"]:
            self._note_inactive(key, new, is_unfinished)
            return
        if key not in self.active:
            self.wake()
        self.active[key] = new
        ready = condition_of(new, "Ready") if "conditions" in status else None
        # Only a hand-written pod or Stage leaves Running without the condition, and its author means a working pod.
        if (ready.get("status") == "True" if ready else status.get("phase") == "Running") != (key in self.ready):
            self._note_readiness(key, None if key in self.ready else self._since(key, ready or EMPTY))
            self.wake()

    def _note_inactive(self, key: str, pod: Obj | None, is_unfinished: bool) -> None:
        if self.active.pop(key, None) and key not in self.dismissed:
            self._note_loss(pod)
        if key in self.ready:
            self._note_readiness(key, None)
        if is_unfinished:
            self.terminating.add(key)
        else:
            self.terminating.discard(key)
            self.dismissed.discard(key)
        self.wake()

    def _note_loss(self, pod: Obj | None) -> None:
        self.controller.replacements.count_loss(self)

    def _note_readiness(self, key: str, since: int | None) -> None:
        if since is None:
            del self.ready[key]
        else:
            self.ready[key] = since

    def _since(self, key: str, condition: Obj) -> int:
        if self.filling and key in self._ready_before:
            return self._ready_before[key]
        now = self.controller.clock.now
        stamp = condition.get("lastTransitionTime") if self.filling else None
        return min(parse_time(stamp), now) if stamp else now


class ServingPods(OwnedPods):
    """Pods that are meant to run for ever, and are available once they have been ready for minReadySeconds."""

    recurring = False
    """One of its pods has run to its end, so their replacements may do so for ever."""

    def __init__(self, controller: PodOwner, key: str, workload: Obj) -> None:
        super().__init__(controller, key, workload)
        self._not_yet_available: OrderedDict[str, int] = OrderedDict()
        """Ready but not available, the earliest first."""
        self._delay: int | None = None
        self._last_end = 0

    def saved(self, now: int) -> SavedOwnedPods:
        return replace(super().saved(now), recurring=self.recurring)

    def restore(self, saved: SavedOwnedPods, now: int) -> None:
        super().restore(saved, now)
        self.recurring = saved.recurring

    @property
    def available(self) -> int:
        return len(self.ready) - len(self._not_yet_available)

    def is_available(self, key: str) -> bool:
        return key in self.ready and key not in self._not_yet_available

    def update_availability(self, workload: Obj) -> list[str]:
        """Bring availability up to the present, with a timer for its next change. Gives the pods that it may affect."""
        delay, now = workload["spec"].get("minReadySeconds", 0) * SECOND, self.controller.clock.now
        changed = []
        if delay != self._delay:
            self._delay = delay
            self._not_yet_available = OrderedDict(sorted(self.ready.items(), key=lambda each: each[1]))
            changed = list(self.ready)
        while self._not_yet_available:
            if (due := next(iter(self._not_yet_available.values())) + delay) > now:
                self.controller.clock.set_timer(self.controller, self.key, due, periodic=self.recurring)
                return changed
            changed.append(self._not_yet_available.popitem(last=False)[0])
        self.controller.clock.cancel_timer(self.controller, self.key)
        return changed

    def _note_loss(self, pod: Obj | None) -> None:
        if pod is not None and "deletionTimestamp" not in pod["metadata"]:
            if not self.recurring:
                self.controller.replacements.note_recurrence(self.controller.kind, self.key, pod)
            self.recurring = True
            # Recurring pods do not extend a run, so they are held back only if they end many times a second.
            if self._last_end != (second := self.controller.clock.now // SECOND):
                self._last_end, self.losses = second, 0
        super()._note_loss(pod)

    def _note_readiness(self, key: str, since: int | None) -> None:
        super()._note_readiness(key, since)
        if since is None:
            self._not_yet_available.pop(key, None)
        else:
            self._not_yet_available[key] = since


class Replacements:
    """Stops replacing the pods of a workload that only loses them, until the run has new input."""

    def __init__(self, cluster: ClusterStore, warnings: Warnings) -> None:
        self._cluster = cluster
        self._warnings = warnings
        self._inputs = 0
        self._held_back: dict[OwnedPods, None] = {}
        cluster.watch("Node", self._on_node)

    def note_input(self) -> None:
        self._inputs += 1
        while self._held_back:
            self._held_back.popitem()[0].wake()

    def count_loss(self, owned: OwnedPods) -> None:
        owned.losses = owned.losses + 1 if owned.losses_since == self._inputs else 1
        owned.losses_since = self._inputs

    def note_recurrence(self, kind: str, key: str, ended: Obj) -> None:
        workload = self._cluster.get(kind, key)
        if workload and RUN_FOR not in annotations_of(ended):  # That has its own warning.
            text = "pods of a Deployment or the like ended, and their replacements do not extend the run; give --until"
            self._warnings.count(IfOpenEnded(text), "workload", described(workload))

    def may_replace(self, workload: Obj, owned: OwnedPods, size: int) -> bool:
        """False, with a warning, for a workload of that many pods that does nothing but lose them."""
        if owned.losses <= REPLACEMENTS.most * max(size, 1) or owned.losses_since != self._inputs:
            return True
        if owned not in self._held_back:
            self._held_back[owned] = None
            text = (
                f"workloads whose pods ended or were removed {REPLACEMENTS} times over with no new input "
                f"were given no more, since that might never end; to go on, {REPLACEMENTS.way_out}"
            )
            self._warnings.count(Unknown(text), "workload", described(workload))
        return False

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if old is None or new is None or old.get("spec") != new.get("spec"):
            self.note_input()


def described(workload: Obj) -> str:
    """The workload as its user knows it: a Deployment or CronJob, if one made it."""
    known = controller_of(workload) or {"kind": workload["kind"], "name": workload["metadata"]["name"]}
    return f"{known['kind']} {workload['metadata']['namespace']}/{known['name']}"
