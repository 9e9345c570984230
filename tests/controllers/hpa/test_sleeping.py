"""Leaving syncs out must give exactly what reconciling every 15 s gives."""

import random
from functools import partial

import pytest

from seatrial import Simulation
from seatrial.controllers.hpa.syncs import Syncs
from seatrial.kube.kinds import FEDERATED_HPA, HPA
from seatrial.run.simulation import engine_of
from tests.support.autoscalers import deployment, federated, hpa, later, load, made, metric, node, points, policy, rules

END = 3600


def some_rules(draw):
    policies = [
        (draw.choice(["Pods", "Percent"]), draw.choice([1, 3, 40, 100]), draw.choice([15, 40, 60, 300]))
        for _ in range(draw.randrange(3))
    ]
    return rules(draw.choice([0, 10, 15, 100, 300]), *policies, select=draw.choice(["Max", "Max", "Min"]))


def some_hpa(draw, *, on_hub=False):
    choices = [
        metric(averageUtilization=draw.choice([50, 80])),
        metric("Pods", "rps", averageValue="700m"),
        metric("Object" if on_hub else "External", "rps", averageValue="1"),
        metric("Object", "rps", value="5"),
    ]
    behavior = {"behavior": {"scaleUp": some_rules(draw), "scaleDown": some_rules(draw)}} if draw.random() < 0.7 else {}
    return hpa(
        *draw.sample(choices, draw.choice([1, 1, 2])), least=draw.randint(1, 3), most=draw.randint(6, 16), **behavior
    )


def some_moment(draw):
    return draw.choice([draw.randrange(1, END), draw.randrange(15, END, 15)])


def scenario(seed):
    """The sources and the members: one cluster, two with their own HPAs, or two under a FederatedHPA."""
    draw, form = random.Random(seed), seed % 3
    steps = [{0: 1} | {some_moment(draw): draw.randrange(9000) / 1000 for _ in range(8)} for _ in range(2)]
    demand = load(cpu=points(steps[0]), metrics={"rps": points(steps[1])})
    delays = {"pod-ready.stage.kwok.x-k8s.io/delay": draw.choice(["0s", "0s", "10s", "15s", "50s"])}
    workloads = [
        deployment(draw.randint(1, 9), delays),
        later(some_moment(draw), deployment(draw.randint(1, 9), delays)),
    ]
    some = partial(some_hpa, draw, on_hub=form == 2)
    autoscalers = [later(draw.choice([0, 0, 7]), some()), later(some_moment(draw), some())]
    nodes = [node(draw.choice([5, 99])) for _ in range(2)]
    if form == 0:
        return [nodes[0], demand, *workloads, *autoscalers], None
    parts = ["metrics/east", "cluster/west", *(["hub", "member/east"] if form == 2 else [])]
    begin = some_moment(draw)
    outage = made(
        "seatrial.io/v1alpha1", "Outage", spec={"of": draw.choice(parts), "from": f"{begin}s", "to": f"{begin + 400}s"}
    )
    if form == 1:
        west = [nodes[1], workloads[0], some_hpa(draw)]
        return [demand, outage], {"east": [nodes[0], *workloads, *autoscalers], "west": west}
    return [demand, outage, policy(), *workloads, *map(federated, autoscalers)], {"east": nodes[:1], "west": nodes[1:]}


def story(seed):
    sources, members = scenario(seed)
    simulation = Simulation(sources, members=members)
    engine, changes = engine_of(simulation), []

    def note(where, key, old, new):
        changes.append((simulation.now, where, new and (new["kind"], new["spec"].get("replicas"), new.get("status"))))

    clusters = {name: each.store for name, each in engine.clusters.items()}
    for name, cluster in (clusters | ({"hub": engine.hub.store} if members else {})).items():
        for kind in ("Deployment", HPA, FEDERATED_HPA):
            cluster.watch(kind, partial(note, name))
    simulation.advance(END + 600)
    return changes, simulation.warnings


@pytest.fixture
def syncs(monkeypatch):
    done, original = [], Syncs._sync
    monkeypatch.setattr(Syncs, "_sync", lambda self, state: (done.append(state), original(self, state)))
    return done


@pytest.mark.parametrize("seed", [*range(24), 33, 57, 107, 217])
def test_every_write_is_the_same(seed, syncs, monkeypatch):
    sleeping = story(seed)
    few = len(syncs)
    monkeypatch.setattr(Syncs, "sleeps", False)
    assert story(seed) == sleeping
    assert 0 < few <= len(syncs) - few


def test_a_steady_day_takes_a_handful_of_syncs(syncs):
    Simulation([node(), deployment(), hpa(), load(cpu=points({0: 3, 40000: 1}))]).advance("1d")
    assert 4 <= len(syncs) <= 10
