"""Random scheduler profiles."""

from tests.conformance.cases.case import GPU, PREFERRED, REQUIRED, ZONE, expression


def named(*names):
    return [{"name": name} for name in names]


def weighted(**weights):
    return [{"name": name, "weight": weight} for name, weight in weights.items()]


NO_SCORING = {"score": {"disabled": named("*")}, "preScore": {"disabled": named("*")}}
PLUGIN_SETS = [
    {},
    {"score": {"disabled": named("NodeResourcesBalancedAllocation"), "enabled": weighted(NodeResourcesFit=5)}},
    {"score": {"disabled": named("*"), "enabled": weighted(NodeResourcesFit=2, NodeAffinity=7)}},
    {"multiPoint": {"enabled": weighted(InterPodAffinity=9), "disabled": named("ImageLocality")}},
    {"filter": {"disabled": named("NodeAffinity")}, "preFilter": {"disabled": named("NodeAffinity")}},
]
ADDED_AFFINITY = {
    PREFERRED: [{"weight": 30, "preference": {"matchExpressions": [expression("rack", "Exists")]}}],
    REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [expression("generation", "Gt", "3")]}]},
}


def profile(draw, name="default-scheduler"):
    arguments = [("NodeResourcesFit", _fit_arguments(draw)), *draw.sample(_other_arguments(draw), draw.randint(0, 2))]
    return {
        "schedulerName": name,
        "plugins": draw.choice(PLUGIN_SETS),
        "pluginConfig": [{"name": plugin, "args": args} for plugin, args in arguments],
    }


def _fit_arguments(draw):
    resources = [{"name": name, "weight": draw.randint(1, 5)} for name in ["cpu", "memory", GPU][: draw.randint(2, 3)]]
    kind = draw.choice(["MostAllocated", "LeastAllocated", "RequestedToCapacityRatio"])
    strategy = {"type": kind, "resources": resources}
    if kind == "RequestedToCapacityRatio":
        shape = [{"utilization": used, "score": draw.randint(0, 10)} for used in (0, draw.randint(20, 80), 100)]
        strategy["requestedToCapacityRatio"] = {"shape": shape}
    ignored = draw.choice([{}, {}, {"ignoredResources": [GPU]}, {"ignoredResourceGroups": ["example.test"]}])
    return {"scoringStrategy": strategy, **ignored}


def _other_arguments(draw):
    affinity = {"hardPodAffinityWeight": draw.choice([0, 50]), "ignorePreferredTermsOfExistingPods": draw.chance(0.5)}
    spread = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": draw.choice(["DoNotSchedule", "ScheduleAnyway"])}
    return [
        ("NodeResourcesBalancedAllocation", {"resources": weighted(cpu=1, memory=1, **{GPU: 1})}),
        ("InterPodAffinity", affinity),
        ("NodeAffinity", {"addedAffinity": ADDED_AFFINITY}),
        ("PodTopologySpread", {"defaultingType": "List", "defaultConstraints": [spread]}),
    ]
