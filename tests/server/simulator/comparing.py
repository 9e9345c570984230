"""seatrial's answers to the scenes, and how they differ from kube-scheduler-simulator's."""

import json

import seatrial
from seatrial.sources.formats.exports import OWN_KEYS
from tests.server.simulator import scenes
from tests.support.serving import results_of


def as_go_reads(text):
    """Keys in lower case: of those that differ only by case, the last counts."""
    return json.loads(text, object_pairs_hook=lambda pairs: {key.lower(): value for key, value in pairs})


def nodes_of(export):
    return {pod["metadata"]["name"]: pod["spec"].get("nodeName") for pod in export["pods"]}


def replayed_placements(recording):
    """Of the pods that are left at its end."""
    result = seatrial.Simulation([recording], as_recorded=True).run()
    return {row["name"]: row["node"] or None for row in result.pods if row["name"] != "gone"}


def our_answers(api):
    api.create(*scenes.CLUSTER)
    pods = {}
    for pod in scenes.arrivals():
        api.create(pod)
        name = pod["metadata"]["name"]
        pods[name] = api.read(f"/objects/pods/{name}", namespace="shop")["metadata"]["annotations"]
    said = scenes.read_routes(api)
    return {"pods": pods, **said, "statuses": scenes.change_routes(api, said["export"])}


def check_answers(ours, theirs):
    assert differences(_results(ours), _results(theirs)) == []
    assert (ours["stream"], ours["statuses"]) == (theirs["stream"], theirs["statuses"])
    assert list(ours["export"].keys() - theirs["export"].keys() - set(OWN_KEYS)) == []
    assert scenes.names_in(ours["export"]) == scenes.names_in(theirs["export"])
    assert differences(_configuration(ours["export"]["schedulerConfig"]), _configuration(theirs["configuration"])) == []


def _results(answers):
    """Its scheduler is of Kubernetes 1.32, which has DynamicResources off and names the taint that is not tolerated."""
    pods = {}
    for name, annotations in answers["pods"].items():
        texts = {key: text.replace("taint {team: data}", "taint(s)") for key, text in annotations.items()}
        results = pods[name] = results_of({"metadata": {"annotations": texts}})
        # How often a pod fails depends on timing there.
        results["result-history"] = [sorted(results["result-history"][at]) for at in (0, -1)]
        for result in ("prefilter-result-status", "reserve-result", "prebind-result"):
            results[result].pop("DynamicResources", None)
    return pods


def _configuration(document):
    (profile,) = document["profiles"]
    arguments = {each["name"]: each["args"] for each in profile["pluginConfig"] if each["name"] != "DynamicResources"}
    return {**document, "profiles": {**profile, "pluginConfig": arguments}}


def differences(ours, theirs, path=()):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        keys = sorted(ours.keys() | theirs.keys())
        return [each for key in keys for each in differences(ours.get(key), theirs.get(key), (*path, key))]
    return [] if ours == theirs else [(path, ours, theirs)]
