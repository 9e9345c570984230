"""The API server's rules for values that would otherwise simulate quietly wrong. Each check raises InputError.

It follows pkg/apis/core/validation/validation.go.
"""

from collections.abc import Collection

from seatrial.base.errors import InputError, Inside
from seatrial.kube.objects import EMPTY, Obj

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
PREEMPTION_POLICIES = ("PreemptLowerPriority", "Never")
INT32_MAX = 2**31 - 1

_LABEL_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_NODE_OPERATORS = (*_LABEL_OPERATORS, "Gt", "Lt")


def check_choice(field: str, value: object, choices: Collection[str], at: str = "") -> None:
    """`at` is the field's path, where `field` says it in other words."""
    if value not in choices:
        found = "missing" if value is None else repr(value)
        raise InputError(f"{field} is {found}; use one of {', '.join(choices)}").at(at or field)


def check_range(field: str, value: int | None, least: int, most: int = INT32_MAX, at: str = "") -> None:
    if value is None or not least <= value <= most:
        wanted = f"{least} or more" if most == INT32_MAX and (value or 0) < least else f"{least} to {most}"
        raise InputError(f"{field} is {'missing' if value is None else value}; use {wanted}").at(at or field)


def check_label_selector(field: str, selector: Obj) -> None:
    _check_expressions(field, selector, _LABEL_OPERATORS)


def check_node_selector(field: str, selector: Obj) -> None:
    if not selector.get("nodeSelectorTerms"):
        raise InputError(f"{field} has no nodeSelectorTerms; add one, or remove it").at("nodeSelectorTerms")
    for index, term in enumerate(selector["nodeSelectorTerms"]):
        with Inside(f"nodeSelectorTerms[{index}]"):
            check_node_term(field, term)


def check_node_term(field: str, term: Obj) -> None:
    _check_expressions(field, term, _NODE_OPERATORS)
    for index, expression in enumerate(term.get("matchFields", ())):
        at = f"matchFields[{index}]"
        check_choice(f"{field}: the key in matchFields", expression.get("key"), ("metadata.name",), f"{at}.key")
        check_choice(f"{field}: the operator in matchFields", expression.get("operator"), ("In", "NotIn"), at)
        if len(expression.get("values", ())) != 1:
            text = f"{field}: matchFields takes exactly one value; write a term for each node"
            raise InputError(text).at(f"{at}.values")


def check_affinity(affinity: Obj) -> None:
    for_nodes = affinity.get("nodeAffinity", EMPTY)
    if REQUIRED in for_nodes:
        with Inside(f"nodeAffinity.{REQUIRED}"):
            check_node_selector("the required nodeAffinity", for_nodes[REQUIRED])
    for index, weighted in enumerate(for_nodes.get(PREFERRED, ())):
        with Inside(f"nodeAffinity.{PREFERRED}[{index}].preference"):
            check_range("the weight of a preferred nodeAffinity term", weighted.get("weight"), 1, 100)
            check_node_term("a preferred nodeAffinity term", weighted.get("preference", EMPTY))
    for side in ("podAffinity", "podAntiAffinity"):
        for index, term in enumerate(affinity.get(side, EMPTY).get(REQUIRED, ())):
            with Inside(f"{side}.{REQUIRED}[{index}]"):
                _check_pod_term(f"a required {side} term", term)
        for index, weighted in enumerate(affinity.get(side, EMPTY).get(PREFERRED, ())):
            with Inside(f"{side}.{PREFERRED}[{index}].podAffinityTerm"):
                check_range(f"the weight of a preferred {side} term", weighted.get("weight"), 1, 100)
                _check_pod_term(f"a preferred {side} term", weighted.get("podAffinityTerm", EMPTY))


def check_spread(field: str, constraints: list[Obj]) -> None:
    seen = set()
    for index, constraint in enumerate(constraints):
        where = f"{field}[{index}]"
        action = constraint.get("whenUnsatisfiable")
        with Inside(where):
            _check_pod_term(where, constraint)
        check_range(f"{where}.maxSkew", constraint.get("maxSkew"), 1)
        check_choice(f"{where}.whenUnsatisfiable", action, ("DoNotSchedule", "ScheduleAnyway"))
        for policy in ("nodeAffinityPolicy", "nodeTaintsPolicy"):
            if policy in constraint:
                check_choice(f"{where}.{policy}", constraint[policy], ("Honor", "Ignore"))
        if "minDomains" in constraint:
            check_range(f"{where}.minDomains", constraint["minDomains"], 1)
            if action != "DoNotSchedule":
                text = f"{where} has minDomains, which needs whenUnsatisfiable: DoNotSchedule"
                raise InputError(text).at(f"{where}.minDomains")
        if (constraint["topologyKey"], action) in seen:
            text = f"{where} repeats {constraint['topologyKey']} with {action}; keep one of the two"
            raise InputError(text).at(f"{where}.topologyKey")
        seen.add((constraint["topologyKey"], action))


def check_toleration(toleration: Obj) -> None:
    operator = toleration.get("operator") or "Equal"
    if operator not in ("Gt", "Lt"):  # The check of its fields lets only a stored object have these.
        check_choice("a toleration's operator", operator, ("Equal", "Exists"), "operator")
    if toleration.get("effect"):
        check_choice("a toleration's effect", toleration["effect"], EFFECTS, "effect")
    if operator == "Equal" and not toleration.get("key"):
        raise InputError("a toleration has no key; add one, or set operator: Exists to tolerate every taint")
    if operator == "Exists" and toleration.get("value"):
        raise InputError("a toleration has both operator: Exists and a value; remove one of them").at("value")
    if "tolerationSeconds" in toleration and toleration.get("effect") != "NoExecute":
        raise InputError("a toleration has tolerationSeconds, which needs effect: NoExecute").at("tolerationSeconds")


def _check_pod_term(field: str, term: Obj) -> None:
    if not term.get("topologyKey"):
        raise InputError(f"{field} has no topologyKey; name a node label, such as kubernetes.io/hostname")
    if "labelSelector" in term:
        with Inside("labelSelector"):
            check_label_selector(field, term["labelSelector"])
    elif term.get("matchLabelKeys") or term.get("mismatchLabelKeys"):
        text = f"{field} has label keys but no labelSelector; add one, even if it is only {{}}"
        raise InputError(text).at("matchLabelKeys")
    if "namespaceSelector" in term:
        with Inside("namespaceSelector"):
            check_label_selector(field, term["namespaceSelector"])
    for key in term.get("mismatchLabelKeys", ()):
        if key in term.get("matchLabelKeys", ()):
            text = f"{field} has {key} in both matchLabelKeys and mismatchLabelKeys; keep one"
            raise InputError(text).at("mismatchLabelKeys")


def _check_expressions(field: str, selector: Obj, operators: tuple[str, ...]) -> None:
    for index, expression in enumerate(selector.get("matchExpressions", ())):
        with Inside(f"matchExpressions[{index}]"):
            _check_expression(field, expression, operators)


def _check_expression(field: str, expression: Obj, operators: tuple[str, ...]) -> None:
    key, operator, count = expression.get("key"), expression.get("operator"), len(expression.get("values", ()))
    if not key:
        raise InputError(f"{field} has an expression with no key; name a label")
    check_choice(f"{field}: the operator for {key}", operator, operators, "operator")
    if operator in ("In", "NotIn") and not count:
        text = f"{field}: {key} {operator} has no values; list some, or use Exists or DoesNotExist"
        raise InputError(text).at("values")
    if operator in ("Exists", "DoesNotExist") and count:
        raise InputError(f"{field}: {key} {operator} takes no values; remove them, or use In or NotIn").at("values")
    if operator in ("Gt", "Lt") and count != 1:
        raise InputError(f"{field}: {key} {operator} takes exactly one value").at("values")
