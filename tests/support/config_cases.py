"""Scheduler configurations. The real kube-scheduler is asked about the same ones."""

V1 = "kubescheduler.config.k8s.io/v1"


def configuration(**fields):
    return {"apiVersion": V1, "kind": "KubeSchedulerConfiguration", **fields}


def switch(*enabled, off=()):
    """A plugin set. Each enabled plugin is a name, or a name and a weight."""
    entries = [{"name": each} if isinstance(each, str) else {"name": each[0], "weight": each[1]} for each in enabled]
    return {"enabled": entries, "disabled": [{"name": name} for name in off]}


def with_plugins(**points):
    return configuration(profiles=[{"plugins": points}])


def with_args(plugin, **args):
    return configuration(profiles=[{"pluginConfig": [{"name": plugin, "args": args}]}])


def with_strategy(**strategy):
    return with_args("NodeResourcesFit", scoringStrategy=strategy)


def with_curve(*points):
    shape = [{"utilization": utilization, "score": score} for utilization, score in points]
    return with_strategy(type="RequestedToCapacityRatio", requestedToCapacityRatio={"shape": shape})


def with_added_affinity(**expression):
    required = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "a", **expression}]}]}
    return with_args("NodeAffinity", addedAffinity={"requiredDuringSchedulingIgnoredDuringExecution": required})


CONSTRAINT = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}
EXTENDER = {"urlPrefix": "http://127.0.0.1:1"}

# What our message says, and the configuration.
REFUSED = {
    "profile is not a field; did you mean profiles?": configuration(profile=[]),
    "plugins.prescore is not a field; did you mean preScore?": with_plugins(prescore={}),
    "scoringStrategy.typ is not a field; did you mean type?": with_strategy(typ="MostAllocated"),
    "healthzBindAddress is not a field": configuration(healthzBindAddress=""),
    "profiles must be a list, not a map": configuration(profiles={}),
    "weight must be a whole number, not '2'": with_plugins(score=switch(("ImageLocality", "2"))),
    "percentageOfNodesToScore is 101": configuration(percentageOfNodesToScore=101),
    "percentageOfNodesToScore is -1": configuration(profiles=[{"percentageOfNodesToScore": -1}]),
    "podMaxBackoffSeconds is 10; use 11 or more": configuration(podInitialBackoffSeconds=11),
    "parallelism is 0": configuration(parallelism=0),
    "profiles[1] has no schedulerName": configuration(profiles=[{"schedulerName": "a"}, {}]),
    "two profiles are named a": configuration(profiles=[{"schedulerName": "a"}] * 2),
    "share one queue": configuration(
        profiles=[{"schedulerName": "a"}, {"schedulerName": "b", "plugins": {"queueSort": switch("PrioritySort")}}]
    ),
    "ImageLocality is not a filter plugin": with_plugins(filter=switch("ImageLocality")),
    "NodeName is enabled twice": with_plugins(multiPoint=switch("NodeName", "NodeName")),
    "ImageLocality is enabled twice": with_plugins(score=switch("ImageLocality", "ImageLocality")),
    "no queueSort plugin is left": with_plugins(multiPoint=switch(off=["*"])),
    "no bind plugin is left": with_plugins(bind=switch(off=["DefaultBinder"])),
    "NodeResourceFit (did you mean NodeResourcesFit?)": with_plugins(score=switch("NodeResourceFit")),
    "EBSLimits (replaced by NodeVolumeLimits)": with_plugins(filter=switch("EBSLimits")),
    "two entries for NodeAffinity": configuration(profiles=[{"pluginConfig": [{"name": "NodeAffinity"}] * 2}]),
    "kind is 'NodeAffinityArgs'": with_args("NodeResourcesFit", apiVersion=V1, kind="NodeAffinityArgs"),
    "scoringStrategy.type is missing": with_strategy(resources=[{"name": "cpu"}]),
    "the weight of cpu is 101": with_strategy(type="MostAllocated", resources=[{"name": "cpu", "weight": 101}]),
    "shape has no points": with_strategy(type="RequestedToCapacityRatio"),
    "rising utilization": with_curve((50, 0), (50, 10)),
    "shape[0].score is 100": with_curve((100, 100)),
    "before the slash": with_args("NodeResourcesFit", ignoredResourceGroups=["example.com/gpu"]),
    "not a valid name": with_args("NodeResourcesFit", ignoredResources=["example.com/*"]),
    "the weight 1": with_args("NodeResourcesBalancedAllocation", resources=[{"name": "cpu", "weight": 2}]),
    "are both 0": with_args("DefaultPreemption", minCandidateNodesPercentage=0, minCandidateNodesAbsolute=0),
    "hardPodAffinityWeight is 101": with_args("InterPodAffinity", hardPodAffinityWeight=101),
    "In has no values": with_added_affinity(operator="In"),
    "use a whole number": with_added_affinity(operator="Gt", values=["big"]),
    "need defaultingType: List": with_args("PodTopologySpread", defaultConstraints=[CONSTRAINT]),
    "remove labelSelector": with_args(
        "PodTopologySpread", defaultingType="List", defaultConstraints=[{**CONSTRAINT, "labelSelector": {}}]
    ),
    "StorageCapacityScoring": with_args("VolumeBinding", shape=[{"utilization": 0, "score": 0}]),
    "extenders[0].weight is missing": configuration(extenders=[{**EXTENDER, "prioritizeVerb": "rank"}]),
    "more than one extender": configuration(extenders=[{**EXTENDER, "bindVerb": "bind"}] * 2),
    "only extended resources": configuration(extenders=[{**EXTENDER, "managedResources": [{"name": "cpu"}]}]),
}
