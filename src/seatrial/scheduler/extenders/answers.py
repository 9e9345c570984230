"""An extender's answers, checked and cut down to what counts. Like Go, this takes field names in any letter case."""

from sys import intern
from typing import Any

from seatrial.kube.objects import Obj
from seatrial.scheduler.framework.interface import ExtenderError

_LONGEST_TEXT = 1024
_LARGEST_NUMBER = 2**24
_KINDS = {dict: "an object", list: "a list", str: "text", int: "a whole number"}


def read_answer(verb: str, answer: Any, *, caches_nodes: bool) -> Obj:
    """Nodes are given by name, whichever way the extender gave them."""
    if verb == "prioritize":
        hosts = (_fields(each, "a score") for each in _typed(answer, list, "the answer"))
        scores: dict[str, int] = {}
        for each in hosts:
            host = intern(_typed(each.get("host"), str, "Host"))
            scores[host] = scores.get(host, 0) + _typed(each.get("score"), int, "Score")
        return {"scores": scores}
    fields = _fields(answer, "the answer")
    if verb == "preempt":
        nodes = _typed(fields.get("nodenametometavictims"), dict, "NodeNameToMetaVictims")
        return {"nodes": {node: _victims(each) for node, each in nodes.items()}}
    if error := _text(fields.get("error"), "Error"):
        raise ExtenderError(error)
    if verb == "bind":
        return {}
    if caches_nodes and fields.get("nodenames") is not None:
        names = _typed(fields["nodenames"], list, "NodeNames")
    else:
        items = _typed(_fields(fields.get("nodes"), "Nodes").get("items"), list, "Nodes.items")
        names = [_fields(_fields(item, "a node").get("metadata"), "metadata").get("name") for item in items]
    return {
        "passed": list(dict.fromkeys(intern(_typed(name, str, "a node's name")) for name in names)),
        "failed": _reasons(fields.get("failednodes"), "FailedNodes"),
        "unresolvable": _reasons(fields.get("failedandunresolvablenodes"), "FailedAndUnresolvableNodes"),
    }


def _victims(value: Any) -> Obj:
    fields = _fields(value, "a node's victims")
    pods = _typed(fields.get("pods"), list, "Pods")
    return {
        "uids": [_typed(_fields(pod, "a victim").get("uid"), str, "UID") for pod in pods],
        "violations": _typed(fields.get("numpdbviolations"), int, "NumPDBViolations"),
    }


def _reasons(value: Any, field: str) -> dict[str, str]:
    return {intern(node): _text(text, f"a reason in {field}") for node, text in _typed(value, dict, field).items()}


def _text(value: Any, field: str) -> str:
    return intern(_typed(value, str, field)[:_LONGEST_TEXT])


def _fields(value: Any, what: str) -> Obj:
    return {name.lower(): each for name, each in _typed(value, dict, what).items()}


def _typed(value: Any, kind: type, what: str) -> Any:
    if value is None:
        return kind()
    if type(value) is not kind:
        raise ExtenderError(f"in the extender's answer, {what} is not {_KINDS[kind]}")
    if isinstance(value, int) and abs(value) > _LARGEST_NUMBER:
        raise ExtenderError(f"in the extender's answer, {what} is too large")
    return value
