"""Random loads, edits and outages, with the promises checked at every write."""

from functools import partial
from random import Random

import pytest

from seatrial.multicluster.hub.karmada import HPA
from seatrial.multicluster.hub.memory_link import MemoryLink
from tests.support import fleets
from tests.support.federations import WEB, WEB_HPA, Federation, deployment, hpa, load, policy

NAMES = ("east", "north", "west")
HOUR = 3600
OUTAGES = ("hub", "controller", *(f"{what}/{name}" for what in ("member", "cluster", "metrics") for name in NAMES))


def random_policy(random):
    weights = {name: random.randint(1, 5) for name in random.sample(NAMES, random.randint(2, 3))}
    return policy(random.choice([weights, weights, weights, None, "Dynamic", "Aggregated"]))


def random_hpa(random):
    most = random.randint(3, 24)
    return hpa(random.randint(1, min(most, 8)), most)


def random_sources(random):
    def steps(most):
        return {second: random.randint(0, most) for second in [0, *sorted(random.sample(range(1, HOUR), 8))]}

    loads = [load(name, steps(14)) for name in NAMES] if random.random() < 0.6 else [fleets.load(steps(7))]
    begins = random.sample(range(10, HOUR - 900), 5)
    outages = [fleets.outage(random.choice(OUTAGES), f"{at}s", f"{at + random.randint(5, 900)}s") for at in begins]
    return [deployment(random.randint(1, 9)), random_policy(random), random_hpa(random), *loads, *outages]


class Referee:
    def __init__(self, run):
        self.run = run
        self.raises = 0
        for member in run.members.values():
            member.watch(HPA, self.on_hpa)

    def on_hpa(self, key, old, new):
        """A lowered hub maximum takes time to reach every member, but no raise may ever pass it."""
        if new:
            assert 1 <= new["spec"]["minReplicas"] <= new["spec"]["maxReplicas"]
            if old is None or new["spec"]["maxReplicas"] > old["spec"]["maxReplicas"]:
                self.raises += 1
                assert sum(most for _, most in self.run.ranges.values()) <= self.hub_maximum

    @property
    def hub_maximum(self):
        return next(iter(self.run.hub.all(HPA).values()))["spec"]["maxReplicas"]


def guarded_update(update, link, old, new):
    if old["kind"] == "Deployment" and link.get("Node", "node-1"):
        assert new["spec"]["replicas"] == old["spec"]["replicas"], "the hub overwrote a member's replicas"
    return update(link, old, new)


@pytest.mark.parametrize("seed", range(16))
def test_the_total_holds_nothing_is_overwritten_and_the_hub_converges(seed, monkeypatch):
    guard = partial(guarded_update, MemoryLink.update)
    monkeypatch.setattr(MemoryLink, "update", lambda *arguments: guard(*arguments))
    random = Random(seed)
    run = Federation(random_sources(random), **{name: random.choice([2, 4, 16]) for name in NAMES})
    referee = Referee(run)
    for second in sorted(random.sample(range(1, HOUR), 8)):
        run.until(second)
        image = deployment(random.randint(0, 30), f"v{second}")
        run.apply(random.choice([random_policy(random), random_hpa(random), image])).wait(0)
    run.until(2 * HOUR)

    ranges, replicas = run.ranges, run.replicas
    assert sum(most for _, most in ranges.values()) == referee.hub_maximum
    assert ranges.keys() == replicas.keys()
    assert all(least <= replicas[name] <= most for name, (least, most) in ranges.items())
    assert run.template["spec"]["replicas"] == run.status["currentReplicas"] == sum(replicas.values())
    assert all(
        run.members[n].get("Deployment", WEB)["spec"]["template"] == run.template["spec"]["template"] for n in ranges
    )
    assert run.condition("Distributed").startswith("True")
    assert run.condition("MembersReachable").startswith("True")
    raises = referee.raises
    assert (run.until(3 * HOUR).ranges, run.replicas, referee.raises) == (ranges, replicas, raises)


@pytest.mark.parametrize("seed", range(12))
def test_migrating_in_and_out_and_deleting_the_hpa_change_no_replicas(seed):
    random = Random(seed)
    placing = random_policy(random)
    placing["spec"]["resourceSelectors"].append({"apiVersion": "autoscaling/v2", "kind": HPA})
    loads = [load(name, {0: random.randint(1, 8)}) for name in NAMES]
    plain = hpa(1, 24, labelled=False)
    run = Federation([deployment(random.randint(1, 9)), placing, plain, *loads], **dict.fromkeys(NAMES, 16)).until(900)
    replicas, pods = run.replicas, len(run.simulation.result().pods)
    for step in (hpa(1, 24), plain, hpa(1, 24)):
        assert run.apply(step).wait(600).replicas == replicas
    assert run.delete(HPA, WEB_HPA).wait(600).replicas == replicas
    assert (run.ranges, run.template["spec"]["replicas"]) == ({}, sum(replicas.values()))
    assert len(run.simulation.result().pods) == pods
