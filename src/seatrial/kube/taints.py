"""Taints and tolerations. It follows k8s.io/api/core/v1/toleration.go."""

from typing import NamedTuple

from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.selectors import Requirement


class Taint(NamedTuple):
    key: str
    value: str
    effect: str


class Toleration(NamedTuple):
    key: str
    operator: str
    value: str
    effect: str

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("Gt", "Lt"):
            return Requirement(self.key, self.operator, (self.value,)).accepts(taint.value)
        return self.operator == "Exists" or self.value == taint.value


def taints_of(node: Obj) -> tuple[Taint, ...]:
    taints = node.get("spec", EMPTY).get("taints", ())
    return tuple([Taint(taint["key"], taint.get("value", ""), taint["effect"]) for taint in taints])


def toleration(entry: Obj) -> Toleration:
    field = entry.get
    return Toleration(field("key", ""), field("operator", ""), field("value", ""), field("effect", ""))


def untolerated(taints: tuple[Taint, ...], tolerations: tuple[Toleration, ...], *effects: str) -> list[Taint]:
    """The taints with one of these effects that no toleration covers."""
    return [t for t in taints if t.effect in effects and not any(each.tolerates(t) for each in tolerations)]
