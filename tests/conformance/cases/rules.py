"""Random selectors, affinity terms, spread constraints and tolerations."""

from tests.conformance.cases.case import APPS, HOST, NAMESPACES, PREFERRED, REQUIRED, ZONE, expression

TOLERATIONS = [
    {"key": "dedicated", "operator": "Exists"},
    {"key": "spot", "value": "yes"},
    {"key": "spot", "operator": "Exists", "effect": "PreferNoSchedule"},
    {"key": "maintenance", "operator": "Equal", "value": "ml", "effect": "NoSchedule"},
    {"operator": "Exists", "effect": "NoExecute"},
    {"key": "node.kubernetes.io/unschedulable", "operator": "Exists"},
    {"operator": "Exists"},
]


def of_app(app):
    return {"matchLabels": {"app": app}}


def selector(draw):
    return draw.choice(
        [
            *(of_app(draw.choice(APPS)) for _ in range(3)),
            {"matchExpressions": [expression("app", draw.choice(["In", "NotIn"]), *draw.sample(APPS, 2))]},
            {"matchExpressions": [expression("canary", draw.choice(["Exists", "DoesNotExist"]))]},
            draw.choice([{}, of_app("new")]),
        ]
    )


def node_term(draw):
    if draw.chance(0.1):
        return {"matchFields": [expression("metadata.name", draw.choice(["In", "In", "NotIn"]), draw.node_name())]}
    expressions = [
        expression(ZONE, draw.choice(["In", "NotIn"]), *draw.zones(draw.randint(1, 2))),
        expression("disk", "In", draw.choice(["ssd", "hdd"])),
        expression("generation", draw.choice(["Gt", "Lt"]), str(draw.randint(4, 7))),
        expression("rack", draw.choice(["Exists", "DoesNotExist"])),
    ]
    return {"matchExpressions": draw.sample(expressions, draw.choice([1, 1, 2]))}


def node_affinity(draw):
    rules = {}
    if draw.maybe("nodeaffinity", 0.3):
        rules[REQUIRED] = {"nodeSelectorTerms": [node_term(draw) for _ in range(draw.randint(1, 2))]}
    if draw.maybe("nodeaffinity", 0.4):
        rules[PREFERRED] = [
            {"weight": draw.randint(1, 100), "preference": node_term(draw)} for _ in range(draw.randint(1, 3))
        ]
    return rules


def pod_term(draw):
    term = {"labelSelector": selector(draw), "topologyKey": draw.choice([HOST, HOST, ZONE, "rack"])}
    if draw.maybe("namespaces", 0.8):
        return term | _namespace_scope(draw)
    scopes = [
        *[{}] * 3,
        {"namespaces": draw.sample(list(NAMESPACES), 2)},
        {"namespaceSelector": {}},
        {"namespaceSelector": {"matchLabels": {"tier": "front"}}},
        {"matchLabelKeys": ["rev"]},
        {"mismatchLabelKeys": ["rev"]},
    ]
    return term | draw.choice(scopes)


def pod_affinity(draw, probe):
    rules = {}
    if draw.maybe("podaffinity", 0.25 if probe else 0.08):
        rules[REQUIRED] = [pod_term(draw) for _ in range(draw.choice([1, 1, 2]))]
    if draw.maybe("podaffinity", 0.35 if probe else 0.15):
        rules[PREFERRED] = [
            {"weight": draw.randint(1, 100), "podAffinityTerm": pod_term(draw)} for _ in range(draw.randint(1, 2))
        ]
    return rules


def spread_constraint(draw, key, app):
    options = [{}, {}, {"nodeAffinityPolicy": "Ignore"}, {"nodeTaintsPolicy": "Honor"}, {"matchLabelKeys": ["rev"]}]
    constraint = {
        "maxSkew": draw.choice([1, 1, 2, 3]),
        "topologyKey": key,
        "whenUnsatisfiable": draw.choice(["DoNotSchedule", "ScheduleAnyway"]),
        "labelSelector": draw.choice([of_app(app), selector(draw)]),
        **draw.choice(options),
    }
    if constraint["whenUnsatisfiable"] == "DoNotSchedule" and draw.chance(0.25):
        constraint["minDomains"] = draw.randint(2, 5)
    return constraint


def _namespace_scope(draw):
    requirement = draw.choice(
        [
            expression("tier", "NotIn", draw.choice(["front", "back"])),
            expression("tier", draw.choice(["DoesNotExist", "Exists"])),
            expression("tier", "In", "nowhere"),
            expression("kubernetes.io/metadata.name", draw.choice(["In", "NotIn"]), draw.choice(list(NAMESPACES))),
        ]
    )
    scope = {"namespaceSelector": {"matchExpressions": [requirement]}}
    if draw.chance(0.3):
        scope["namespaces"] = [draw.choice([*NAMESPACES, "absent"])]
    return scope
