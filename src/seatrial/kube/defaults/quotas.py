"""Which ResourceQuotas the API server accepts. It follows pkg/apis/core/validation/validation.go."""

import re

from seatrial.base.errors import InputError, Inside, nearest
from seatrial.kube.defaults.core import Lookup
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.quantity import NANO, nanos
from seatrial.kube.resources import is_extended
from seatrial.kube.validation import check_choice

COMPUTE = ("cpu", "memory", "limits.cpu", "limits.memory", "requests.cpu", "requests.memory")
"""A quota on one of these requires every container to name it."""
_COUNTS = (
    *("pods", "services", "services.nodeports", "services.loadbalancers", "persistentvolumeclaims"),
    *("configmaps", "secrets", "replicationcontrollers", "resourcequotas"),
)
_STORAGE = ("requests.storage", "ephemeral-storage", "requests.ephemeral-storage", "limits.ephemeral-storage")
_STANDARD = (*COMPUTE, *_COUNTS, *_STORAGE)
_QUALIFIED = re.compile(r"([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", re.ASCII)
_OPPOSITES = (("BestEffort", "NotBestEffort"), ("Terminating", "NotTerminating"))
_WITH_VALUES = ("PriorityClass", "VolumeAttributesClass")
_RESOURCES_OF_SCOPE = {
    "BestEffort": ("pods",),
    **dict.fromkeys(
        ("NotBestEffort", "Terminating", "NotTerminating", "PriorityClass", "CrossNamespacePodAffinity"),
        ("pods", *COMPUTE),
    ),
    "VolumeAttributesClass": ("persistentvolumeclaims", "requests.storage"),
}


def resource_quota(obj: Obj, _: Lookup) -> Obj:
    """Without a status, which is the controller's to work out."""
    spec = obj.get("spec", EMPTY)
    hard = spec.get("hard", EMPTY)
    for resource, quantity in hard.items():
        _check_resource(resource)
        if nanos(quantity) < 0:
            raise InputError(f"spec.hard.{resource} is {quantity}; use 0 or more").at(f"spec.hard[{resource!r}]")
        if nanos(quantity) % NANO and (resource in _COUNTS or is_extended(resource)):
            raise InputError(f"spec.hard.{resource} is {quantity}; use a whole number").at(f"spec.hard[{resource!r}]")
    requirements = spec.get("scopeSelector", EMPTY).get("matchExpressions", ())
    _check_scopes("spec.scopes", spec.get("scopes", []), hard)
    _check_scopes("spec.scopeSelector", [each["scopeName"] for each in requirements], hard)
    for index, requirement in enumerate(requirements):
        with Inside(f"spec.scopeSelector.matchExpressions[{index}]"):
            _check_operator(requirement)
    return {name: part for name, part in obj.items() if name != "status"}


def is_standard(resource: str) -> bool:
    return resource in _STANDARD or resource.startswith(("hugepages-", "requests.hugepages-"))


def _check_resource(resource: str) -> None:
    if not _QUALIFIED.fullmatch(resource) or not ("/" in resource or is_standard(resource)):
        guess = nearest(resource, _STANDARD)
        fix = f"did you mean {guess}?" if guess else "use a name like requests.cpu, pods or count/jobs.batch"
        text = f"spec.hard has {resource[:320]!r}, which no quota can limit; {fix}"
        raise InputError(text).at(f"spec.hard[{resource!r}]")


def _check_scopes(field: str, scopes: list[str], hard: Obj) -> None:
    for scope in scopes:
        check_choice(f"a scope in {field}", scope, _RESOURCES_OF_SCOPE, field)
        for resource in hard:
            if is_standard(resource) and resource not in _RESOURCES_OF_SCOPE[scope]:
                text = f"the scope {scope} does not apply to {resource}; move that to another quota"
                raise InputError(text).at(f"spec.hard[{resource!r}]")
    for one, other in _OPPOSITES:
        if one in scopes and other in scopes:
            raise InputError(f"{field} has both {one} and {other}; keep one").at(field)


def _check_operator(requirement: Obj) -> None:
    scope, operator = requirement["scopeName"], requirement["operator"]
    operators = ("In", "NotIn", "Exists", "DoesNotExist") if scope in _WITH_VALUES else ("Exists",)
    check_choice(f"the operator of the scope {scope}", operator, operators, "operator")
    if (operator in ("In", "NotIn")) != bool(requirement.get("values")):
        fix = "remove its values" if requirement.get("values") else "give it values"
        raise InputError(f"the scope {scope} has the operator {operator}; {fix}")
