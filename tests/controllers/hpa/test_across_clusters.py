"""One Load over several clusters, under their own HPAs or Karmada's hub-driven autoscalers."""

import pytest

from seatrial import InputError, Simulation
from seatrial.kube.kinds import CRON_FEDERATED_HPA, FEDERATED_HPA
from seatrial.run.simulation import engine_of
from tests.support.autoscalers import (
    WEB,
    deployment,
    federated,
    hpa,
    later,
    load,
    made,
    metric,
    node,
    points,
    policy,
    rules,
)

QUICK = {"scaleDown": rules(0)}


class Clusters:
    def __init__(self, hub, each_member=()):
        self.simulation = Simulation(hub, members={name: [node(), *each_member] for name in ("east", "west")})
        self.engine = engine_of(self.simulation)

    def replicas_at(self, moment):
        self.simulation.advance(moment)
        return [
            cluster.store.get("Deployment", "default/web")["spec"]["replicas"]
            for cluster in self.engine.clusters.values()
        ]

    def status(self, kind):
        return self.engine.hub.store.get(kind, "default/web")["status"]


def outage(of, begin="5m", end="20m"):
    return made("seatrial.io/v1alpha1", "Outage", spec={"of": of, "from": begin, "to": end})


def cron(target, *listed):
    spec = {"scaleTargetRef": target, "rules": [{"name": f"rule-{at}", **each} for at, each in enumerate(listed)]}
    return made("autoscaling.karmada.io/v1alpha1", "CronFederatedHPA", spec=spec)


@pytest.mark.parametrize("wanted", [metric(), metric("External", "rps", averageValue="500m")])
def test_equal_members_share_a_load_equally_whichever_syncs_first(wanted):
    assert Clusters([load(cpu="10", rps=points({0: 10}))], [deployment(), hpa(wanted)]).replicas_at("5m") == [10, 10]


def test_a_load_in_every_members_sources_counts_once():
    assert Clusters([policy()], [deployment(), hpa(), load(cpu="10")]).replicas_at("5m") == [10, 10]


def test_the_load_of_a_cluster_that_is_down_moves_to_the_others():
    loads = [load("east", cpu="3", cluster="east"), load("west", cpu="1", cluster="west")]
    clusters = Clusters([*loads, outage("cluster/east")], [deployment(), hpa(behavior=QUICK)])
    assert [clusters.replicas_at(each) for each in ("4m", "19m", "30m")] == [[6, 2], [6, 8], [6, 2]]


def test_a_member_without_metrics_holds_its_replicas():
    demand = load(cpu=points({0: 4, 600: 0}))
    clusters = Clusters([demand, outage("metrics/east")], [deployment(), hpa(behavior=QUICK)])
    assert [clusters.replicas_at(each) for each in ("19m", "21m")] == [[4, 1], [1, 1]]


@pytest.mark.parametrize(("scheduling", "template"), [("Divided", 20), ("Duplicated", 10)])
def test_a_federated_hpa_scales_the_template(scheduling, template):
    clusters = Clusters([deployment(), policy(scheduling), federated(hpa()), load(cpu="10")])
    assert clusters.replicas_at("5m") == [10, 10]
    assert clusters.status(FEDERATED_HPA)["desiredReplicas"] == template


@pytest.mark.parametrize("part", ["hub", "controller"])
def test_a_federated_hpa_scales_nothing_during_an_outage(part):
    clusters = Clusters([deployment(), policy(), federated(hpa()), load(cpu=points({0: 2, 600: 10})), outage(part)])
    assert [clusters.replicas_at(each) for each in ("19m", "25m")] == [[2, 2], [10, 10]]


def test_a_federated_hpa_without_a_policy_says_so():
    clusters = Clusters([deployment(), federated(hpa()), load(cpu="10")])
    clusters.simulation.advance("1m")
    assert clusters.status(FEDERATED_HPA)["conditions"][0]["reason"] == "FailedGetBinding"
    assert any("no PropagationPolicy has placed" in each for each in clusters.simulation.warnings)


def test_cron_rules_set_replicas_in_their_time_zone_and_keep_a_history():
    rules = [
        {"schedule": "10 1 * * *", "timeZone": "Europe/Oslo", "targetReplicas": 8, "successfulHistoryLimit": 2},
        {"schedule": "0 12 * * *", "targetReplicas": 4},
        {"schedule": "* * * * *", "targetReplicas": 30, "suspend": True},
    ]
    clusters = Clusters([deployment(), policy(), cron(WEB, *rules)])
    assert [clusters.replicas_at(each) for each in ("9m", "10m", "12h", "49h")] == [[1, 1], [4, 4], [2, 2], [4, 4]]
    history = clusters.status(CRON_FEDERATED_HPA)["executionHistories"][0]
    assert history["nextExecutionTime"] == "2026-01-04T00:10:00Z"
    assert [each["scheduleTime"][:10] for each in history["successfulExecutions"]] == ["2026-01-03", "2026-01-02"]


def test_cron_rules_move_a_federated_hpas_range_but_not_past_its_maximum():
    target = {"apiVersion": "autoscaling.karmada.io/v1alpha1", "kind": "FederatedHPA", "name": "web"}
    rules = [
        {"schedule": f"{minute} * * * *", "targetMinReplicas": least} for minute, least in ((10, 12), (20, 99), (30, 2))
    ]
    clusters = Clusters([deployment(), policy(), federated(hpa()), load(cpu="1"), cron(target, *rules)])
    assert [clusters.replicas_at(each) for each in ("9m", "11m", "25m", "40m")] == [[1, 1], [6, 6], [6, 6], [1, 1]]
    assert any("minReplicas 99 would be above maxReplicas 40" in each for each in clusters.simulation.warnings)


def test_a_cron_time_during_a_hub_outage_is_missed():
    clusters = Clusters(
        [deployment(), policy(), cron(WEB, {"schedule": "10 * * * *", "targetReplicas": 8}), outage("hub")]
    )
    assert [clusters.replicas_at(each) for each in ("30m", "71m")] == [[1, 1], [4, 4]]


def test_a_cron_rule_must_say_what_to_set():
    with pytest.raises(InputError, match="needs targetReplicas"):
        Clusters([deployment(), cron(WEB, {"schedule": "10 * * * *", "targetMinReplicas": 8})]).simulation.run()


@pytest.mark.parametrize(("back", "retry"), [("11m", 960), ("17m", 1620), ("28m", 2625)])
def test_a_federated_hpa_waits_ever_longer_while_its_metrics_fail(back, retry):
    """From the first failure, at 300 s, Karmada tries again after 655 s, 1311 s and then every 1000 s."""
    outages = [outage(f"metrics/{name}", "5m", back) | {"metadata": {"name": name}} for name in ("east", "west")]
    clusters = Clusters([deployment(), policy(), federated(hpa()), load(cpu=points({0: 1, 600: 2})), *outages])
    assert [clusters.replicas_at(each) for each in (retry - 1, retry)] == [[1, 1], [2, 2]]


def test_a_federated_hpa_takes_up_a_new_range_at_once():
    ranges = [federated(hpa()), later(100, federated(hpa(least=8)))]
    clusters = Clusters([deployment(), policy(), *ranges, load(cpu="1")])
    assert [clusters.replicas_at(each) for each in ("99s", "100s")] == [[1, 1], [4, 4]]
