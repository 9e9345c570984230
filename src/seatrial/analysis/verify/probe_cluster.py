"""The cluster on which a scheduler is asked. Steps can be applied to it in any order, and taken back."""

from seatrial.analysis.verify.answers import Answer, Decided, Logged
from seatrial.analysis.verify.steps import BOUND, Binding, Slot
from seatrial.base.errors import SeatrialError
from seatrial.kube.objects import EMPTY, Obj, edited, key_of
from seatrial.kube.pods import nomination_of
from seatrial.replay.source_pods import as_successor
from seatrial.run.cluster import SimulatedCluster
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.plugins.registry import IN_TREE


class ProbeCluster:
    """A real scheduler is shown no waiting pod, so that it finds nothing to do but what it is asked."""

    def __init__(self, cluster: SimulatedCluster) -> None:
        self.scheduler = cluster.scheduler
        self.nodes = self.scheduler.cache.nodes
        self.is_real = cluster.external is not None
        self.work = 0
        """Questions asked, in fifths; a change to the cluster costs one fifth."""
        self._clock = cluster.clock
        self._external = cluster.external
        self._store = cluster.store
        self._holds_all = any(name not in IN_TREE for each in self.scheduler.profiles.values() for name in each.plugins)
        """Stock plugins take no notice of a waiting pod unless it is nominated. Others may, to count a gang."""
        self._waiting: dict[int, Obj] = {}
        self._placed: set[int] = set()
        self._unplaced: dict[int, Obj | None] = {}
        """For each pod whose binding is not applied, its latest version on a node, if a change has given one."""
        self._keys: dict[int, str] = {}

    def set(self, slot: Slot, obj: Obj | None) -> None:
        kind, key = slot
        self.work += 1
        if isinstance(key, str):
            self._write(kind, key, obj)
        elif kind == BOUND and key in self._unplaced:
            self._unplaced[key] = obj
        elif kind == BOUND:
            self._write_pod(key, obj)
        elif key not in self._placed:
            self._set_waiting(key, obj)

    def expect(self, binding: Binding) -> None:
        """Must come before any later change to the pod is applied."""
        self._unplaced[binding.number] = binding.bound

    def place(self, binding: Binding) -> None:
        self.work += 1
        self._waiting.pop(binding.number, None)
        self._placed.add(binding.number)
        self._write_pod(binding.number, self._unplaced.pop(binding.number))

    def unplace(self, binding: Binding) -> None:
        key = self._keys.get(binding.number)
        self._unplaced[binding.number] = None if key is None else self._store.get("Pod", key)
        self._placed.remove(binding.number)
        self._set_waiting(binding.number, binding.pod)

    def is_placed(self, number: int) -> bool:
        return number in self._placed

    def at(self, time: int) -> None:
        """For plugins that read the clock."""
        self._clock.move_to(time)

    def ask(self, number: int, pod: Obj) -> Answer:
        """About a pod without a node, on every node, whatever it is nominated to."""
        self.work += 5
        nominated = nomination_of(own := self._waiting.get(number, EMPTY))
        if nominated:
            self._write_pod(number, edited(own, "status", nominatedNodeName=None))
        decision = self.scheduler.ask(self._info(number, pod), everywhere=True, regardless=True)
        if nominated:
            self._write_pod(number, own)
        if decision.is_error and not self.is_real:
            raise SeatrialError(f"the scheduler could not answer for {key_of(pod)}: {decision.message}")
        answer = Decided(self.nodes, decision)
        if self._external is None:
            return answer
        fresh = edited({**pod, "status": {}}, "spec", schedulingGates=None)
        fresh = edited(fresh, "metadata", deletionTimestamp=None, deletionGracePeriodSeconds=None)
        attempt = self._external.ask(fresh)
        if attempt is None:
            raise SeatrialError(f"the scheduler logged no attempt at {key_of(pod)}, so its answers cannot be read")
        return Logged(self.nodes, attempt, answer)

    def ask_from(self, number: int, pod: Obj, start: int) -> Answer:
        """The built-in scheduler's answer on the sample of nodes that begins at this place in their order."""
        self.work += 5
        return Decided(self.nodes, self.scheduler.ask(self._info(number, pod), regardless=True, start=start))

    def _info(self, number: int, pod: Obj) -> PodInfo:
        return PodInfo(key_of(pod), pod, self.scheduler.signatures.of(pod), number)

    def _set_waiting(self, number: int, pod: Obj | None) -> None:
        self._waiting.pop(number, None)
        if pod and not self.is_real and (self._holds_all or nomination_of(pod)):
            self._waiting[number] = pod
        self._write_pod(number, self._waiting.get(number))

    def _write_pod(self, number: int, pod: Obj | None) -> None:
        key = self._keys.pop(number, None)
        if key is not None:
            self._store.delete("Pod", key, 0)
        if pod is None:
            return
        if self._store.get("Pod", key_of(pod)):  # Out of order, a pod can meet its successor of the same name.
            pod = edited(pod, "metadata", name=f"{pod['metadata']['name'][:240]}-{number}")
        self._keys[number] = key_of(pod)
        self._store.create(pod, stored=True)

    def _write(self, kind: str, key: str, obj: Obj | None) -> None:
        if obj is None:
            self._store.delete(kind, key)
        elif current := self._store.get(kind, key):
            self._store.update(current, as_successor(current, obj))
        else:
            self._store.create(obj, stored=True)
