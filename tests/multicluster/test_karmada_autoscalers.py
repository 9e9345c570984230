"""What Karmada 1.18.2's FederatedHPA and CronFederatedHPA did, asked again of a simulated hub."""

import pytest

from seatrial import InputError, Simulation
from seatrial.kube.kinds import CRON_FEDERATED_HPA, FEDERATED_HPA
from seatrial.kube.objects import edited
from seatrial.kube.times import SECOND, parse_time
from seatrial.run.simulation import engine_of
from tests.support import karmada_autoscalers as karmada
from tests.support.autoscalers import later, load, made, node, points

START = parse_time("2026-01-01T00:00:00Z")
REFUSED = [each for each in karmada.saved() if "refusal" in each]
ANSWERED = [each for each in karmada.saved() if "refusal" not in each]


def member_of(question, name):
    yield node()
    for pod, usage in karmada.pods_of(question, name) if not question["value"] else ():
        is_pending = pod["status"]["phase"] == "Pending"
        yield edited(pod, "spec", **({"nodeSelector": {"no": "node"}} if is_pending else {"nodeName": "node"}))
        if usage:
            sample = made("metrics.k8s.io/v1beta1", "PodMetrics", containers=[{"name": "app", "usage": usage}])
            yield sample | {"metadata": pod["metadata"]}


def simulated(question):
    """The Deployment is paused, and its pods are given; but custom metrics need a Load, and so its own pods."""
    workload, *hub = karmada.workload_of(question)
    if question["value"]:
        series = {karmada.metric_name(question): points({0: question["value"]})}
        hub += [workload, load(namespace=question["name"], metrics=series)]
    else:
        hub.append(edited(workload, "spec", paused=True))
    began = (parse_time(question["began"]) - START) // SECOND if "cron" in question else 60
    hub += [later(began, each) for each in karmada.autoscalers_of(question)]
    simulation = Simulation(hub, members={name: list(member_of(question, name)) for name in karmada.MEMBERS})
    cluster, key, versions = engine_of(simulation).hub.store, f"{question['name']}/web", []
    cluster.watch(FEDERATED_HPA, lambda key, old, new: versions.append(new))
    simulation.advance(began + karmada.SECONDS)
    answer = {"replicas": cluster.get("Deployment", key)["spec"]["replicas"], "syncs": karmada.syncs(versions)}
    if "cron" in question:
        answer["executions"] = karmada.executions(cluster.get(CRON_FEDERATED_HPA, key))
    return answer


@pytest.mark.parametrize("question", ANSWERED, ids=lambda question: question["name"])
def test_the_answer_is_karmadas(question):
    found, expected = simulated(question), question["answer"]
    if question["value"]:  # After the first sync our Deployment has made other pods.
        found, expected = found["syncs"][0], expected["syncs"][0]
    assert found == expected


@pytest.mark.parametrize("question", REFUSED, ids=lambda question: question["name"])
def test_what_karmadas_webhook_refuses_is_refused(question):
    with pytest.raises(InputError, match="Karmada"):
        simulated(question)
