"""Gangs, and scenes of them for comparing the built-in Coscheduling with that of scheduler-plugins.

`python -m tests.support.gangs BINARY RUN` records the binary's answers to one of `RUNS`.
"""

import json
import random
import sys

from seatrial import RealBackend, Simulation
from tests.support.paths import ROOT
from tests.support.plugins import enabling, priority_class
from tests.support.scenes import HOST, node, pod, timed

LABEL = "scheduling.x-k8s.io/pod-group"
ANSWERS = ROOT / "tests" / "scheduler" / "plugins" / "gang_answers"
_SCENE_SECONDS = 290
"""Less than the 5 minutes after which a scheduler retries a pod, which it counts in real time."""


def group(name, members, **spec):
    meta = {"name": name, "namespace": "default"}
    spec = {"minMember": members, **spec}
    return {"apiVersion": "scheduling.x-k8s.io/v1alpha1", "kind": "PodGroup", "metadata": meta, "spec": spec}


def gang(name, size, cpu=1, at=None, run_for=None, **spec):
    return [timed(pod(f"{name}{n}", cpu, {LABEL: name}, **spec), at, run_for=run_for) for n in range(size)]


def config(**args):
    return enabling("Coscheduling", args=args, sorts=True)


def _one_by_one(members, at, *run_for):
    """A scheduler may or may not see the changes of one instant together, so members come and end a second apart."""
    return [(each, at + n, *(seconds + n for seconds in run_for)) for n, each in enumerate(members)]


def _wakers(name, times):
    """Upstream may miss its cue in a race, and then waits until some pod is bound. These take no room."""
    return [(pod(f"{name}-waker{n}", 0), at) for n, at in enumerate(times)]


def _too_few(draw, name):
    wanted = draw.randint(2, 4)
    members = gang(f"{name}-g", wanted + draw.randint(-1, 1), draw.choice([1, 2]))
    at = draw.choice([0, 0, 95])
    return [(group(f"{name}-g", wanted), at), *((each, draw.randrange(90)) for each in members), *_wakers(name, [at])]


def _min_resources(draw, name):
    size = draw.randint(2, 3)
    return [
        (pod(f"{name}-busy", draw.randint(2, 5), on=name), 0, draw.randint(20, 60)),
        (group(f"{name}-g", size, minResources={"cpu": str(draw.randint(4, 9))}), 0),
        *_one_by_one(gang(f"{name}-g", size), 10),
        (pod(f"{name}-other", 0), draw.randint(15, 90)),
    ]


def _competing(draw, name):
    """Only one at a time waits, since the order of two that are reserved and rejected in turns is a race."""
    objects, at = [], 0
    for letter in "gh":
        size = draw.randint(2, 3)
        members = gang(f"{name}-{letter}", size, draw.randint(2, 3))
        run_for = draw.randint(30, 60)
        objects += [(group(f"{name}-{letter}", size), at), *_one_by_one(members, at, run_for)]
        if not at:
            objects += _wakers(name, [size - 1 + run_for + n for n in range(size)])
        at += draw.randint(5, 25)
    return objects


def _preemption(draw, name):
    size = draw.randint(2, 3)
    return [
        *((pod(f"{name}-low{n}", 2, on=name), 0) for n in range(draw.randint(3, 4))),
        (group(f"{name}-g", size), 0),
        *_one_by_one(gang(f"{name}-g", size, 2, priorityClassName="high"), 10),
        *_wakers(name, [9 + size + 30, 9 + size + 60]),  # When victims have gone.
    ]


def seeded(seeds):
    """One scene after another, each on a node of its own. A part is an object, its start, and how long it runs."""
    objects = [priority_class("high", 9)]
    for place, seed in enumerate(seeds):
        start, name = 1000 * place, f"s{seed}"
        scene = (_too_few, _min_resources, _competing, _preemption)[seed % 4]
        objects.append(timed(node(name, 8), start, start + 900))
        for obj, at, *run_for in scene(random.Random(seed), name):
            objects.append(timed(obj, start + at, start + _SCENE_SECONDS, *run_for))
    return objects


def timers():
    """A wait that times out, a backoff that ends unnoticed until a pod is bound, and room that nothing announces."""

    def on(name):
        return {"nodeSelector": {HOST: name}}

    polite = {**priority_class("polite", 9), "preemptionPolicy": "Never"}
    return [
        *(polite, node("timeout", 2), group("timeout", 2, scheduleTimeoutSeconds=20)),
        *gang("timeout", 2, 2, **on("timeout")),
        timed(pod("next", 2, priorityClassName="polite", **on("timeout")), 5),
        *(node("backoff", 4), timed(pod("brief", 3, on="backoff"), run_for=10), group("backoff", 4)),
        *gang("backoff", 4, **on("backoff")),
        timed(pod("bystander", 0), 50),
        *(node("room", 20), timed(pod("long", 20, on="room"), run_for=70)),
        *(group("room", 2, minResources={"cpu": "20"}), *gang("room", 2, **on("room"))),
    ]


def answers(run, binary=None):
    """By pod name without its number, when each was bound and how it ended."""
    objects, args, until, speed = RUNS[run]
    backend = {"backend": RealBackend(scheduler_binary=binary, speed=speed, scheduler_timeout=180)} if binary else {}
    found = {}
    with Simulation(objects, scheduler_config=config(**args), **backend) as simulation:
        for row in simulation.run(until).pods:
            bound = -1 if row["scheduled"] is None else int(row["scheduled"])
            found.setdefault(row["name"].rstrip("0123456789"), []).append([bound, row["outcome"]])
    return {name: sorted(rows) for name, rows in sorted(found.items())}


RUNS = {
    "seeded": (seeded(range(16)), {}, None, None),
    "timers": (timers(), {"podGroupRejectPercentage": 50, "podGroupBackoffSeconds": 35}, 390, 1),
}

if __name__ == "__main__":
    binary, run = sys.argv[1:]
    lines = [f"{json.dumps(name)}: {json.dumps(rows)}" for name, rows in answers(run, binary).items()]
    (ANSWERS / f"{run}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
