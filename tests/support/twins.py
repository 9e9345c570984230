"""A real control plane and the simulated controllers side by side, with one faked kubelet for both."""

import time

from seatrial.base.warnings import Warnings
from seatrial.controllers.nodes.lifecycle import NodeLifecycle
from seatrial.controllers.quota import QuotaController
from seatrial.controllers.volumes.binder import VolumeBinder
from seatrial.controllers.workloads import Workloads
from seatrial.kube.admission import admit
from seatrial.kube.kinds import KINDS
from seatrial.kube.objects import edited, is_terminating, key_of, labels_of
from seatrial.kube.pods import is_ready, node_of, phase_of
from seatrial.kube.times import SECOND, format_time
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore
from tests.support.plane import body_of, collection_url, object_url

PATIENCE_SECONDS = 60
STEADY_LOOKS = 3


class Simulated:
    def __init__(self):
        self.clock = VirtualClock(time.time_ns())
        self.cluster = MemoryStore(self.clock)
        ports = self.cluster, self.clock, Warnings()
        self._actors = [make(*ports) for make in (NodeLifecycle, Workloads, VolumeBinder, QuotaController)]

    def all(self, kind):
        while self.clock.wake_due() or any(actor.settle() for actor in self._actors):
            pass
        return list(self.cluster.all(kind).values())

    def create(self, obj):
        self.cluster.create(obj)

    def change(self, obj, section, **fields):
        current = self.cluster.get(obj["kind"], key_of(obj))
        self.cluster.update(current, admit(edited(current, section, **fields), self.cluster))

    def bind(self, pod, node):
        self.cluster.bind(pod, node)

    def delete(self, obj):
        self.cluster.delete(obj["kind"], key_of(obj), 0)


class Real:
    def __init__(self, plane):
        self.plane = plane

    def all(self, kind):
        known = {"apiVersion": KINDS[kind].api_version, "kind": kind}
        url = collection_url({**known, "metadata": {"namespace": "default"} if KINDS[kind].namespaced else {}})
        return [{**known, **each} for each in body_of(self.plane.api.get(url))["items"]]

    def create(self, obj):
        self.plane.create(obj)

    def change(self, obj, section, **fields):
        self.plane.patch(obj, {section: fields}, "status" if section == "status" else "")

    def bind(self, pod, node):
        binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": pod["metadata"]["name"]}}
        body_of(self.plane.api.post(f"{object_url(pod)}/binding", json={**binding, "target": {"name": node}}))

    def delete(self, obj):
        self.plane.api.delete(object_url(obj), params={"gracePeriodSeconds": 0, "propagationPolicy": "Background"})


class Twins:
    """Does each step on both sides. `view` gives what is compared of a side."""

    def __init__(self, plane, app, view):
        self.simulated, self.real = self.sides = Simulated(), Real(plane)
        self.app, self._view = app, view
        self.seen = []
        self.while_waiting = lambda: None

    def agree(self, parts=None):
        """Wait for the real side to reach what the simulated one shows, and to stay there."""
        expected, looks, deadline = self._view(self, self.simulated)[:parts], 0, time.monotonic() + PATIENCE_SECONDS
        while looks < STEADY_LOOKS:
            self.while_waiting()
            actual = self._view(self, self.real)[:parts]
            looks = looks + 1 if actual == expected else 0
            assert looks or time.monotonic() < deadline, f"after {self.seen}\nreal {actual}\nours {expected}"
            time.sleep(0.08)
        self.seen.append(expected)
        return expected

    def do(self, method, *arguments, **fields):
        for side in self.sides:
            getattr(side, method)(*arguments, **fields)
        return self.agree()

    def wait(self, seconds):
        self.simulated.clock.now += seconds * SECOND
        return self.agree()

    def pods(self, side):
        return [pod for pod in side.all("Pod") if labels_of(pod).get("app") == self.app]

    def states(self, side, identity):
        return sorted(f"{identity(pod)} {state_of(pod)}" for pod in self.pods(side))

    def start(self, chosen=lambda pod: True, node="a", most=None):
        """Bind pending pods and make them ready."""
        for side in self.sides:
            for pod in [pod for pod in self.pods(side) if state_of(pod) == "Pending" and chosen(pod)][:most]:
                if not node_of(pod):
                    side.bind(pod, node(pod) if callable(node) else node)
                side.change(pod, "status", phase="Running", conditions=[_ready("True")])
        return self.agree()

    def end(self, phase, parts=None):
        for side in self.sides:
            for pod in [pod for pod in self.pods(side) if state_of(pod) == "Ready"][:1]:
                side.change(pod, "status", phase=phase, conditions=[_ready("False")])
        return self.agree(parts)

    def remove_terminating(self):
        for side in self.sides:
            for pod in filter(is_terminating, self.pods(side)):
                side.delete(pod)
        return self.agree()


def state_of(pod):
    return "Terminating" if is_terminating(pod) else "Ready" if is_ready(pod) else phase_of(pod)


def _ready(status):
    return {"type": "Ready", "status": status, "lastTransitionTime": format_time(time.time_ns())}
