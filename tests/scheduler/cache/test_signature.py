from seatrial.kube.objects import edited
from seatrial.scheduler.cache.pod_info import PodSignatures
from tests.support.scenes import avoiding, pod, stored, terminating


def contents(shape):
    return {**vars(shape), "number": 0, "_features": shape.features}


def test_a_shape_is_the_same_whichever_pod_came_before():
    apart = pod("a", labels={"app": "a"}, affinity=avoiding({"app": "a"}))
    scratch = edited(apart, "spec", volumes=[{"name": "data", "ephemeral": {"volumeClaimTemplate": {"spec": {}}}}])
    pods = [
        apart,
        edited(apart, "metadata", labels={"app": "b"}),
        stored(apart, owner="ReplicaSet"),
        terminating(apart, 0),
        edited(apart, "metadata", namespace="other"),
        edited(apart, "spec", priority=5),
        scratch,
        edited(scratch, "metadata", name="b"),
    ]
    for earlier in pods:
        for later in (each for each in pods if each is not earlier):
            shapes = PodSignatures()
            first = shapes.of(earlier)
            first.memo["features"] = first.features
            assert shapes.of(later).number != first.number
            assert contents(shapes.of(later)) == contents(PodSignatures().of(later))
