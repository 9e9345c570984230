"""A day of a large cluster, as a zstd recording: rollouts, Jobs, nodes that are replaced, and a backlog."""

import heapq
import random
import sys
from dataclasses import dataclass, replace
from itertools import accumulate, count, pairwise

import msgspec

from benchmarks import real_objects
from benchmarks.real_objects import Pod, Revision, stamp
from benchmarks.workloads import HOST, ZONE

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DAY = 86_400
LONG_AGO = -3 * DAY
NODE_SIZES = [(cores, cores * ratio, 0) for cores in (8, 16, 24, 32, 48, 64) for ratio in (2, 4, 8)]
NODE_SIZES += [(32, 256, 4), (96, 768, 8)]
_JOB_SHARE = 0.1
"""Of the workloads, and of the pods that run at one time."""
_NODES_REPLACED_A_DAY = 0.04
_START_SECONDS = 3
_DURING = "DuringSchedulingIgnoredDuringExecution"
_NO_ROOM = "no node has room"


@dataclass(frozen=True)
class Scale:
    nodes: int = 5_000
    alive: int = 150_000
    """The backlog included."""
    total: int = 300_000
    workloads: int = 3_000
    backlog: int = 20_000
    days: int = 1

    def shrunk(self, factor):
        sizes = (self.nodes, self.alive, self.total, self.workloads, self.backlog)
        return Scale(*(size // factor for size in sizes), self.days)

    def longer(self, factor):
        return replace(self, total=self.alive + (self.total - self.alive) * factor, days=self.days * factor)


def write_day(path, scale, seed):
    """Gives the number of events."""
    encode = msgspec.json.Encoder().encode
    events = 0
    with zstd.open(path, "wb") as out:
        for seconds, action, obj in _Day(scale, seed).events():
            time = f"{stamp(int(seconds))[:-1]}.{int(seconds % 1 * 1e6):06}Z"
            out.write(encode({"time": time, "event": action, "resource": obj}) + b"\n")
            events += 1
    return events


@dataclass(slots=True, eq=False)
class _Slot:
    """One replica of a workload, which pod after pod fills."""

    pod: Pod


class _Day:
    def __init__(self, scale, seed):
        self._scale = scale
        self._draw = random.Random(seed)
        self._serials, self._node_numbers, self._order = count(), count(), count()
        self._nodes, self._free, self._residents = {}, {}, {}
        self._open = {False: [], True: []}
        """The nodes that take pods, by whether they have GPUs."""
        self._agenda = []
        self._now = 0

    def events(self):
        for action, obj in self._opening():
            yield 0, action, obj
        while self._agenda:
            self._now, _, step, arguments = heapq.heappop(self._agenda)
            for action, obj in step(*arguments):
                yield self._now, action, obj

    def _later(self, seconds, step, *arguments):
        """A step is a generator of (action, object)."""
        heapq.heappush(self._agenda, (self._now + seconds, next(self._order), step, arguments))

    def _times(self, expected):
        length = self._scale.days * DAY - 600
        return [self._draw.uniform(60, length) for _ in range(int(expected + self._draw.random()))]

    def _opening(self):
        scale = self._scale
        for number in range(scale.nodes):
            yield "Add", self._new_node(NODE_SIZES[number % len(NODE_SIZES)], LONG_AGO)
        queued, jobs = scale.workloads // 15, int(scale.workloads * _JOB_SHARE)
        running = scale.alive - scale.backlog
        in_jobs = int(running * _JOB_SHARE)
        replaced = scale.nodes * _NODES_REPLACED_A_DAY * scale.days
        newcomers = scale.total - scale.alive - replaced * running / scale.nodes
        for number, size in enumerate(self._shares(in_jobs, jobs)):
            for slot in (yield from self._workload(self._job(number), size)):
                for seconds in self._times(newcomers / 2 / in_jobs):
                    self._later(seconds, self._finish, slot)
        for number, size in enumerate(self._shares(running - in_jobs, scale.workloads - queued - jobs)):
            slots = yield from self._workload(self._service(number), size)
            for seconds in self._times(newcomers / 2 / (running - in_jobs)):
                self._later(seconds, self._roll_out, slots)
        for number, size in enumerate(self._shares(scale.backlog, queued)):
            yield from self._backlog(number, size)
        for seconds in self._times(replaced):
            self._later(seconds, self._replace_node)

    def _shares(self, total, parts):
        """A few large ones and many small ones, which sum to the total."""
        weights = [min(self._draw.lognormvariate(0, 1), 12) for _ in range(parts)]
        spare, whole = total - parts, sum(weights)
        edges = [round(spare * share / whole) for share in accumulate(weights, initial=0)]
        return [1 + end - begin for begin, end in pairwise(edges)]

    def _job(self, number):
        draw = self._draw
        requests = draw.randrange(500, 4000, 250), draw.randrange(1024, 12288, 512), int(number % 5 == 0)
        return Revision("Job", f"team-{number % 40}", f"job-{number}", 0, requests, 0)

    def _service(self, number):
        draw, app = self._draw, f"service-{number}"
        same = {"labelSelector": {"matchLabels": {"app": app}}}
        apart = {"topologyKey": HOST, **same}
        rules = [
            {},
            {
                "topologySpreadConstraints": [
                    {"maxSkew": 2, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", **same}
                ]
            },
            {"affinity": {"podAntiAffinity": {f"required{_DURING}": [apart]}}},
            {"affinity": {"podAntiAffinity": {f"preferred{_DURING}": [{"weight": 100, "podAffinityTerm": apart}]}}},
        ][number % 4]
        requests = draw.randrange(100, 1700, 50), draw.randrange(256, 5120, 128), 0
        priority = draw.choice((100, 100, 1000, 10_000))
        return Revision("ReplicaSet", f"team-{number % 40}", app, 0, requests, priority, rules, number % 3 == 0)

    def _workload(self, revision, size):
        yield "Add", revision.controller(size, LONG_AGO)
        slots = [_Slot(Pod(revision, next(self._serials), LONG_AGO + self._draw.randrange(DAY))) for _ in range(size)]
        for slot in slots:
            yield "Add", slot.pod.running() if self._place(slot) else slot.pod.waiting(_NO_ROOM)
        return slots

    def _backlog(self, number, size):
        """Half want nearly all of the largest nodes, and half all of a node's GPUs."""
        requests = (63_000 + number, 200_000, 0) if number % 2 else (8_000 + number, 65_536, 8)
        revision = Revision("Job", "research", f"queued-{number}", 0, requests, -10)
        yield "Add", revision.controller(size, LONG_AGO)
        for _ in range(size):
            yield "Add", Pod(revision, next(self._serials), -3600).waiting(_NO_ROOM)

    def _finish(self, slot):
        pod = slot.pod
        if pod.node and self._now > pod.created + _START_SECONDS + 1:
            self._vacate(slot)
            yield "Update", pod.ended(self._now)
            self._later(1, self._delete, pod)
            yield from self._create(slot, pod.revision)

    def _roll_out(self, slots):
        old = slots[0].pod.revision
        if self._now < old.settled:
            return
        new = replace(old, number=old.number + 1, settled=self._now + 2 * len(slots) + 60)
        yield "Add", new.controller(len(slots), self._now)
        for position, slot in enumerate(slots):
            self._later(position and 2 * position + self._draw.random(), self._swap, slot, new)
        self._later(2 * len(slots) + 30, self._announce, "Delete", old.controller(0, LONG_AGO))

    def _replace_node(self):
        names = self._open[False]
        name = names.pop(self._draw.randrange(len(names)))
        size, old = self._nodes.pop(name)
        yield "Add", self._new_node(size, self._now)
        yield "Update", old | {"spec": old["spec"] | {"unschedulable": True}}
        for slot in self._residents[name]:
            self._later(self._draw.uniform(5, 60), self._swap, slot, None)
        self._later(120, self._announce, "Delete", old)

    def _swap(self, slot, revision):
        old = slot.pod
        old.deleted = self._now
        if old.node:
            self._vacate(slot)
            yield "Update", old.running()
            self._later(4, self._announce, "Update", old.ended(self._now + 4))
        self._later(4.5, self._delete, old)
        yield from self._create(slot, revision or old.revision)

    def _create(self, slot, revision):
        pod = slot.pod = Pod(revision, next(self._serials), self._now)
        yield "Add", pod.waiting()
        if self._place(slot):
            for seconds, version in ((0.02, pod.bound), (0.1, pod.starting), (_START_SECONDS, pod.running)):
                self._later(seconds, self._progress, pod, version)

    def _progress(self, pod, version):
        if pod.deleted is None:
            yield "Update", version()

    def _delete(self, pod):
        yield "Delete", pod.identity()

    def _announce(self, action, obj):
        yield action, obj

    def _place(self, slot):
        """On a node with room and no pod of the same app. That is production's choice; a replay makes its own."""
        pod = slot.pod
        wanted, names = (*pod.revision.requests, 1), self._open[pod.revision.requests[2] > 0]
        for _ in range(200):
            name = self._draw.choice(names)
            left = [free - amount for free, amount in zip(self._free[name], wanted, strict=True)]
            if min(left) >= 0 and (wanted[2] or pod.revision.app not in self._residents[name].values()):
                pod.node, self._free[name] = name, left
                self._residents[name][slot] = pod.revision.app
                return True
        return False

    def _vacate(self, slot):
        name, held = slot.pod.node, (*slot.pod.revision.requests, 1)
        self._free[name] = [free + amount for free, amount in zip(self._free[name], held, strict=True)]
        del self._residents[name][slot]

    def _new_node(self, size, created):
        number = next(self._node_numbers)
        name = f"node-{number:05}"
        node = real_objects.node(name, f"zone-{number % 3}", size, created)
        self._nodes[name], self._residents[name] = (size, node), {}
        self._free[name] = [size[0] * 1000, size[1] * 1024, size[2], 110]
        self._open[size[2] > 0].append(name)
        return node
