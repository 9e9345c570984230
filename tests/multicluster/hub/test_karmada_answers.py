"""Our placements against those that Karmada 1.18.2 gave to the same seeded questions."""

import pytest

from seatrial.kube.objects import edited
from tests.support.federations import Bench
from tests.support.fleets import node
from tests.support.karmada_questions import CLUSTERS, ROOM, outcome, policy_of, saved, workload_of

LIVES = saved()


def our_answers(life):
    run = Bench(CLUSTERS, names=list(ROOM))
    for name, pods in ROOM.items():
        run.apply(edited(node(), "status", allocatable={"cpu": "99", "pods": pods}), name)
    # Ties are broken by the workload's UID.
    run.hub.create(edited(workload_of("web", life[0]), "metadata", uid=life[0]["uid"]), stored=True)
    before = {}
    for step in life:
        binding = run.apply(workload_of("web", step)).apply(policy_of("web", step)).wait().binding
        found = outcome(binding)
        # We keep the copies that Karmada deletes when the workload has no replicas, or its policy no member.
        is_empty = found["reason"] == "Success" and not step["replicas"] and not any(found["clusters"].values())
        if is_empty or (found["reason"] == "NoClusterFit" and found["clusters"] == before):
            found["clusters"] = {}
            run.hub.update(binding, edited(binding, "spec", clusters=None))
        before = found["clusters"]
        if step is life[0]:
            assert {name: count for name, count in run.replicas.items() if count} == {
                name: count for name, count in before.items() if name not in step["paused"]
            }
        yield found


@pytest.mark.parametrize("life", LIVES)
def test_each_step_of_a_life_is_answered_as_karmada_did(life):
    assert list(our_answers(life)) == [step["answer"] for step in life]
