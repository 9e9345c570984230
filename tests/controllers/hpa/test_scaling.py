"""HPAs in a replay."""

import pytest

from seatrial import InputError, Simulation
from seatrial.analysis.lint import lint
from seatrial.kube.kinds import HPA
from tests.support.autoscalers import Run, container, deployment, hpa, later, load, made, metric, node, points, rules
from tests.support.stages import starter


def run(*objects, until="30m"):
    return Run([node(), *objects]).until(until)


def test_it_doubles_every_sync_and_comes_down_one_window_after_the_last_high_proposal():
    done = run(deployment(), hpa(), load(cpu=points({0: 1, 100: 9, 600: 2})))
    assert done.replicas == {0: 2, 105: 4, 120: 8, 135: 16, 150: 18, 885: 4}
    assert done.status["currentReplicas"] == done.status["desiredReplicas"] == 4
    assert done.status["lastScaleTime"] == "2026-01-01T00:14:45Z"
    assert done.status["currentMetrics"][0]["resource"]["current"] == {"averageValue": "500m", "averageUtilization": 50}
    assert not done.warnings


def test_a_new_hpa_waits_a_period_and_a_whole_window_before_it_scales_down():
    done = run(deployment(10), later(7, hpa()), load(cpu="1"))
    assert done.replicas == {0: 10, 322: 2}


def test_policies_count_the_changes_within_their_period():
    behavior = {"scaleUp": rules(30, ("Pods", 2, 60)), "scaleDown": rules(0, ("Percent", 50, 120))}
    done = run(deployment(), hpa(behavior=behavior), load(cpu=points({0: 4, 400: "500m"})))
    assert done.replicas == {0: 2, 45: 4, 105: 6, 165: 8, 405: 4, 525: 2, 645: 1}


@pytest.mark.parametrize(
    ("wanted", "series", "replicas"),
    [
        (metric(name="memory", averageValue="1Gi"), {"memory": "6Gi"}, 6),
        (metric("ContainerResource"), {"cpu": "3", "container": "app"}, 6),
        (metric("Pods", "rps", averageValue="100"), {"metrics": {"rps": 600}}, 6),
        (metric("Pods", "rps", averageValue="100"), {"rps": points({0: 600})}, 6),
        (metric("Object", "rps", averageValue="100"), {"metrics": {"rps": 600}}, 6),
        (metric("External", "queue", averageValue="30"), {"metrics": {"queue": 175}}, 6),
        (metric("External", "queue", value="30"), {"metrics": {"queue": 45}}, 40),
    ],
)
def test_a_load_drives_every_type_of_metric(wanted, series, replicas):
    assert run(deployment(), hpa(wanted), load(**series)).status["currentReplicas"] == replicas


def test_external_series_are_chosen_by_label_and_summed():
    wanted = metric("External", "queue", averageValue="10")
    wanted["external"]["metric"]["selector"] = {"matchLabels": {"team": "a"}}
    queues = [made("seatrial.io/v1alpha1", "Load", name, spec={"metrics": {"queue": 30}}) for name in ("a1", "a2", "b")]
    for each in queues:
        each["metadata"]["labels"] = {"team": each["metadata"]["name"][0]}
    assert run(deployment(), hpa(wanted), *queues).status["currentReplicas"] == 6


def test_pods_that_find_no_room_take_no_load_and_hold_the_hpa_back():
    done = Run([node(cpu=4), deployment(), hpa(), load(cpu="5")]).until("10m")
    assert done.replicas == {0: 2, 15: 4, 30: 8, 45: 10}
    assert done.simulation.result().summary["pods"]["pending"] == 6


@pytest.mark.parametrize(
    "usage",
    [
        [deployment(annotations={"kwok.x-k8s.io/usage-cpu": "800m"})],
        [
            deployment(),
            made(
                "kwok.x-k8s.io/v1alpha1",
                "ClusterResourceUsage",
                spec={"usages": [{"usage": {"cpu": {"value": "800m"}}}]},
            ),
        ],
        [
            deployment(annotations={"use": "400m"}),
            made(
                "kwok.x-k8s.io/v1alpha1",
                "ClusterResourceUsage",
                spec={
                    "usages": [{"usage": {"cpu": {"expression": 'Quantity(pod.metadata.annotations["use"]) * 2.0'}}}]
                },
            ),
        ],
    ],
)
def test_kwok_usage_is_per_pod_and_so_never_falls(usage):
    done = run(*usage, hpa(most=9), until="2m")
    assert done.replicas == {0: 2, 15: 4, 30: 7, 45: 9}
    assert done.reasons["ScalingLimited"] == "TooManyReplicas"


def test_kwok_usage_may_grow_with_time():
    growing = {"usages": [{"usage": {"cpu": {"expression": 'Quantity("10m") * pod.SinceSecond()'}}}]}
    done = run(deployment(), hpa(), made("kwok.x-k8s.io/v1alpha1", "ClusterResourceUsage", spec=growing), until="1m")
    assert done.replicas == {0: 2, 60: 3}


def test_a_run_lasts_until_its_load_is_used_up_and_points_to_until():
    done = run(deployment(), hpa(), load(cpu=points({0: 1, 610: 9})), until=None)
    assert done.simulation.now == 610
    assert "--until" in done.warnings


def test_an_hpa_that_never_settles_does_not_keep_a_run_going():
    delays = {"pod-ready.stage.kwok.x-k8s.io/delay": "5s", "pod-delete.stage.kwok.x-k8s.io/delay": "2m"}
    sources = [
        node(),
        deployment(annotations=delays),
        hpa(behavior={"scaleDown": rules(0)}),
        load(cpu=points({0: 1.15, 30: 1.15})),
    ]
    assert max(Run(sources).until("1h").replicas) > 3500
    simulation = Simulation(sources)
    assert not all(simulation.step() for _ in range(300))


@pytest.mark.parametrize(
    ("objects", "warning"),
    [
        ([deployment(), hpa()], "never had a value for a metric"),
        ([deployment(), hpa(metric(), metric("Pods", "rps", averageValue="1")), load(cpu="1")], "default/web: rps"),
        ([deployment(), hpa(metric("Pods", "rps", averageValue="1")), load(rsp=points({0: 1}))], "Loads have rsp"),
        ([hpa()], "Deployment default/web, was not found"),
        ([deployment(containers=[container(memory="1Gi")]), hpa(), load(cpu="1")], "missing request for cpu"),
        ([deployment(), hpa(), hpa(name="twin"), load(cpu="9")], "controlled by multiple HPAs"),
        ([deployment(), hpa(), load(cpu="1", target={"kind": "Deployment", "name": "wbe"})], "target never existed"),
        ([deployment(), hpa(), load(cpu="1", cluster="east")], "in cluster east"),
        ([deployment(), load(cpu="1")], "only autoscalers read them"),
        ([deployment(), hpa(behavior={"scaleUp": {"tolerance": "0.01"}}), load(cpu="1")], "0.1 was used"),
    ],
)
def test_what_cannot_work_is_not_silent(objects, warning):
    assert warning in run(*objects).warnings


def test_what_only_comes_later_is_not_warned_of():
    assert not run(later(300, deployment()), later(20, hpa()), load(cpu="1")).warnings


@pytest.mark.parametrize(
    ("broken", "problem"),
    [
        (hpa(least=0), "minReplicas is 0"),
        (hpa(least=5, most=4), "use at least minReplicas"),
        (hpa({"type": "Pods", "resource": metric()["resource"]}), "needs `pods`"),
        (hpa(metric("Pods", "rps", value="1")), "needs averageValue"),
        (hpa(behavior={"scaleUp": rules(3601)}), "from 0 to 3600"),
        ({**hpa(), "apiVersion": "autoscaling/v1"}, "autoscaling/v1 has no spec.metrics"),
        (load(), "has no series"),
        (load(cpu=[{"at": None, "value": 1}]), "at is missing"),
        (load(cpu=[{"at": "soon", "value": 1}]), r"spec.cpu\[0\].at"),
        (load(cpu=points({0: -1})), "zero or more"),
        (load(cpu="1", target={"kind": "deploy", "name": "web"}), "spec.target.kind"),
    ],
)
def test_bad_objects_are_refused(broken, problem):
    with pytest.raises(InputError, match=problem):
        run(deployment(), broken)


@pytest.mark.parametrize(
    ("version", "fields"),
    [
        ("v1", {"targetCPUUtilizationPercentage": 50}),
        ("v2beta1", {"metrics": [{"type": "Resource", "resource": {"name": "cpu", "targetAverageUtilization": 50}}]}),
        ("v2beta2", {"metrics": [metric()]}),
    ],
)
def test_older_versions_are_converted(version, fields):
    spec = {name: value for name, value in hpa()["spec"].items() if name != "metrics"}
    done = run(deployment(), made(f"autoscaling/{version}", HPA, spec=spec | fields), load(cpu="3"))
    assert done.cluster.get(HPA, "default/web")["spec"] == hpa()["spec"]
    assert done.status["currentReplicas"] == 6


def test_a_checkpoint_goes_on_alike():
    simulation = Simulation([node(), deployment(), hpa(), load(cpu=points({0: 1, 100: 9, 600: 2}))])
    simulation.advance(130)
    twin = Simulation.restore(simulation.checkpoint())
    assert twin.run("30m").summary["pods"] == simulation.run("30m").summary["pods"]
    assert twin.result().summary["pods"]["total"] == 18


def recording():
    """Two pods of a Deployment, and an HPA whose status production updates."""

    def event(seconds, action, obj, **metadata):
        identity = {"uid": obj["kind"] + obj["metadata"]["name"], "creationTimestamp": "2025-01-01T00:00:00Z"}
        obj = {**obj, "metadata": obj["metadata"] | identity | metadata}
        return {"time": f"2026-01-01T00:{seconds // 60:02}:{seconds % 60:02}Z", "event": action, "resource": obj}

    since = "2025-01-01T00:00:00Z"
    status = {
        "phase": "Running",
        "startTime": since,
        "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": since}],
    }
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-abc", "uid": "set", "controller": True}
    pods = [
        made("v1", "Pod", f"web-abc-{each}", spec={"nodeName": "node", "containers": [container()]}, status=status)
        for each in "xy"
    ]
    return [
        *(event(0, "Add", each) for each in (node(), deployment(), hpa(least=3))),
        *(
            event(0, "Add", pod, labels={"app": "web", "pod-template-hash": "abc"}, ownerReferences=[owner])
            for pod in pods
        ),
        event(100, "Update", {**hpa(least=3), "status": {"desiredReplicas": 33}}),
        event(100, "Update", deployment(33)),
    ]


def test_a_recorded_hpa_without_metrics_leaves_all_as_recorded():
    done = Run(recording()).until("10m")
    assert done.replicas == {0: 2, 100: 33}
    assert done.status == {"desiredReplicas": 33}
    assert "autoscaler" not in done.warnings


def test_a_recorded_hpa_with_a_load_takes_its_workload_over():
    done = Run([*recording(), load(cpu="3")]).until(100)
    assert done.replicas == {0: 2, 15: 3, 30: 6}
    assert done.status["desiredReplicas"] == 6
    assert "was taken over" in done.warnings
    assert {"default/web-abc-x", "default/web-abc-y"} < done.cluster.all("Pod").keys()
    assert len(done.cluster.all("Pod")) == 6


def test_nothing_scales_as_recorded():
    done = Run([node(), deployment(), hpa(), load(cpu="9")], as_recorded=True).until("10m")
    assert done.replicas == {0: 2}
    assert "no autoscaler runs with --as-recorded" in done.warnings


def test_lint_finds_what_could_never_scale():
    elsewhere = load(namespace="shop", cpu="1")
    found = lint([node(), deployment(containers=[container(memory="1Gi")]), hpa(), elsewhere])
    assert [each.message[:29] for each in found] == ["a Utilization target needs a ", "its target is not among the s"]
    assert not lint([node(), deployment(), hpa(), load(cpu="1")])


@pytest.mark.parametrize(
    ("goal", "demand"),
    [
        (metric("Resource", "memory"), {"memory": "2Gi"}),
        (metric("Pods", "rate", averageValue="5"), {"metrics": {"rate": "20"}}),
        (metric("External", "rate", averageValue="5"), {"metrics": {"rate": "20"}}),
        (metric("External", "rate", value="5"), {"metrics": {"rate": "10"}}),
    ],
)
def test_pods_that_a_stage_starts_with_no_ready_condition_take_their_load(goal, demand):
    run = Run([node(), deployment(2), hpa(goal, most=4), load(**demand), starter(5)]).until(600)
    assert run.replicas == {0: 2, 15: 4}


def test_a_load_is_not_blamed_when_its_pods_never_run():
    done = Run([node(cpu=0), deployment(), hpa(), load(cpu="4")]).until(60)
    assert "its Load reached no running pod of theirs (1 autoscaler: default/web: cpu)" in done.warnings
    assert "give them a Load" not in done.warnings
