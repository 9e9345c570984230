from seatrial.kube.objects import annotated, condition_of, edited
from seatrial.kube.pods import is_ready
from seatrial.kube.taints import taints_of
from tests.support.scenes import ZONE, node, pod, timed
from tests.support.workloads import NODES, Trial, later, reporting, workload

DRAIN = {"key": "drain", "effect": "NoExecute"}


def down(seconds, obj, status="Unknown"):
    return later(seconds, reporting(obj, Ready=status))


def taints(trial, name):
    found = taints_of(trial.cluster.get("Node", name))
    return [f"{each.key.removeprefix('node.kubernetes.io/')}:{each.effect}" for each in found]


def evicted(trial):
    return [
        each["metadata"]["name"] for each in trial.cluster.all("Pod").values() if condition_of(each, "DisruptionTarget")
    ]


def test_cordons_and_conditions_become_taints_and_go_again():
    own = node("a", taints=[{"key": "own", "effect": "PreferNoSchedule"}])
    ailing = later(10, reporting(own, MemoryPressure="True"), unschedulable=True)
    trial = Trial([own, ailing, later(20, own), timed(pod("p"), create_at=15)], until=10)
    assert taints(trial, "a") == ["own:PreferNoSchedule", "unschedulable:NoSchedule", "memory-pressure:NoSchedule"]
    assert (taints(trial.to(None), "a"), trial.pod("p", "scheduled")) == (["own:PreferNoSchedule"], 20)


def test_pods_are_ready_again_when_their_node_is_back_in_time():
    trial = Trial(NODES, [pod("p", on="a"), down(10, NODES[0], "False"), later(200, NODES[0])], until=10)
    assert taints(trial, "a") == ["not-ready:NoSchedule", "not-ready:NoExecute"]
    assert not is_ready(trial.living()[0])
    assert is_ready(trial.to(None).living()[0])
    assert (taints(trial, "a"), trial.summary["simulated_seconds"]) == ([], 200)


def test_a_failed_nodes_pods_are_replaced_after_five_minutes_but_its_daemons_stay():
    nodes = [node("a"), timed(node("b"), create_at=1), down(10, node("a"))]
    trial = Trial(nodes, [workload("Deployment"), workload("DaemonSet", "agent")])
    assert trial.column("node", "created") == [("a", 0), ("a", 0), ("b", 1), ("b", 310)]
    (name,) = evicted(trial)
    message = condition_of(trial.cluster.get("Pod", f"default/{name}"), "DisruptionTarget")["message"]
    assert name.startswith("web-")
    assert message == "evicted from a, which has the taint node.kubernetes.io/unreachable:NoExecute"


def test_the_countdown_goes_on_through_later_versions_of_the_node():
    versions = [
        down(10, NODES[0], "False"),
        down(100, NODES[0]),
        down(200, edited(NODES[0], "spec", unschedulable=True)),
    ]
    trial = Trial(NODES, [pod("p", on="a"), *versions], until=309)
    assert (evicted(trial), evicted(trial.to(310))) == ([], ["p"])


def test_a_no_execute_taint_evicts_each_pod_when_its_toleration_runs_out():
    forever = {**DRAIN, "operator": "Exists"}
    pods = [
        pod("none"),
        pod("brief", tolerations=[{**forever, "tolerationSeconds": 60}]),
        pod("ever", tolerations=[forever]),
    ]
    trial = Trial([node("a"), later(10, node("a", taints=[DRAIN]))], pods)
    assert trial.column("finished", "outcome") == [(40, "Deleted"), (100, "Deleted"), (None, "Running")]


def test_nodes_of_one_zone_begin_evicting_ten_seconds_apart():
    trial = Trial(NODES, [pod("p", on="a"), pod("q", on="b"), down(10, NODES[0]), down(10, NODES[1])], until=319)
    assert (evicted(trial), evicted(trial.to(320))) == (["p"], ["p", "q"])


def test_nothing_is_evicted_while_every_node_is_down():
    trial = Trial([node("a"), down(10, node("a")), pod("p")], until=999)
    assert (evicted(trial), taints(trial, "a")) == ([], ["unreachable:NoSchedule"])
    assert trial.warning("while every node was down")


def test_a_small_zone_that_is_mostly_down_evicts_nothing_until_it_is_wholly_down():
    east = [node(name, labels={ZONE: "east"}) for name in "wxyz"]
    failures = [*(down(10, each) for each in east[:3]), down(1000, east[3])]
    trial = Trial(NODES, east, failures, [pod("p", on="w")], until=1299)
    assert (evicted(trial), evicted(trial.to(1300))) == ([], ["p"])
    assert trial.warning("55% or more of a zone")


def test_a_later_version_of_a_node_need_not_repeat_its_size():
    bare = {key: value for key, value in node("a").items() if key != "status"}
    assert Trial([node("a"), later(5, bare), timed(pod("p"), create_at=9)]).pod("p", "node") == "a"


def test_a_node_is_not_made_ready_where_stages_drive_nodes():
    selector = {"matchLabels": {"never": "so"}}
    spec = {"resourceRef": {"apiGroup": "v1", "kind": "Node"}, "selector": selector, "next": {"delete": True}}
    stage = {"apiVersion": "kwok.x-k8s.io/v1alpha1", "kind": "Stage", "metadata": {"name": "s"}, "spec": spec}
    assert is_ready(Trial([node("a")]).cluster.get("Node", "a"))
    assert condition_of(Trial([node("a"), stage]).cluster.get("Node", "a"), "Ready") is None


def test_a_stage_can_fail_a_node():
    failure = {"statusTemplate": "conditions: [{type: Ready, status: Unknown}]"}
    spec = {"selector": {"matchLabels": {"doomed": "yes"}}, "delay": {"durationMilliseconds": 10_000}, "next": failure}
    spec["selector"]["matchExpressions"] = [
        {"key": ".status.conditions[0].status", "operator": "In", "values": ["True"]}
    ]
    spec["resourceRef"] = {"apiGroup": "v1", "kind": "Node"}
    stage = {"apiVersion": "kwok.x-k8s.io/v1alpha1", "kind": "Stage", "metadata": {"name": "fail"}, "spec": spec}
    nodes = [reporting(each, Ready="True") for each in (node("a", labels={"doomed": "yes"}), node("b", cpu=1))]
    assert Trial(nodes, [stage, workload("Deployment")]).column("node", "created") == [("a", 0), ("b", 310)]


def test_a_start_that_waits_for_its_node_takes_nothing_off_the_run_time():
    slow = annotated(pod("p"), {"seatrial.io/run-for": "100s", "pod-ready.stage.kwok.x-k8s.io/delay": "40s"})
    trial = Trial([node("a"), down(10, node("a")), later(200, node("a")), slow])
    assert trial.column("started", "finished") == [(200, 300)]
