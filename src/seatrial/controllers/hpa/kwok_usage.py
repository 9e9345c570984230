"""KWOK's ResourceUsage and ClusterResourceUsage, and the annotations that its default one reads.

Mirrors KWOK's pkg/kwok/server/metrics_resource_usage.go.
"""

import math
import re

from seatrial.base.errors import InputError, LimitError
from seatrial.base.warnings import Warnings
from seatrial.controllers.hpa.loads import NEVER
from seatrial.controllers.hpa.spec import Metric, thousandths
from seatrial.controllers.stages.bounds import Runaway
from seatrial.kube.kinds import CLUSTER_RESOURCE_USAGE, RESOURCE_USAGE
from seatrial.kube.objects import EMPTY, Obj, annotations_of
from seatrial.kube.pods import node_of
from seatrial.kube.quantity import LARGEST
from seatrial.sim.ports import Clock, ClusterStore

ANNOTATION = "kwok.x-k8s.io/usage-"

_MOVING = re.compile(r"\b(?:Now|Rand|SinceSecond|node)\b")
_RESULTS_KEPT = 1 << 16


class KwokUsage:
    def __init__(self, cluster: ClusterStore, clock: Clock, warnings: Warnings) -> None:
        self._cluster, self._clock, self._warnings = cluster, clock, warnings
        self._results: dict[tuple[str, str, str], tuple[Obj, int]] = {}
        self._complained: set[str] = set()
        self.until = NEVER
        """Lowered to the present by an answer that may change by itself."""

    def usage(self, key: str, pod: Obj, metric: Metric) -> int | None:
        """In thousandths. As in KWOK, each container uses the whole amount that applies to it."""
        total = None
        for container in pod["spec"].get("containers", ()):
            if metric.container in ("", container["name"]) and (rule := self._rule(key, pod, container, metric.name)):
                try:
                    total = (total or 0) + self._amount(rule, key, pod, container)
                except Runaway as error:
                    raise LimitError(f"in the KWOK usage of pod {key}, {error}") from None
                except InputError as error:
                    if key not in self._complained:
                        self._complained.add(key)
                        self._warnings.count("pods whose KWOK usage cannot be read have none", "pod", f"{key}: {error}")
                    return None
        return total

    def _rule(self, key: str, pod: Obj, container: Obj, resource: str) -> Obj | None:
        own = self._cluster.get(RESOURCE_USAGE, key)
        shared = (each for each in self._cluster.all(CLUSTER_RESOURCE_USAGE).values() if _selects(each, pod))
        for holder in [own] if own else shared:
            usages = holder["spec"].get("usages", ())
            named = [each for each in usages if container["name"] in each.get("containers", ())]
            for entry in named or [each for each in usages if not each.get("containers")]:
                rule: Obj | None = entry.get("usage", EMPTY).get(resource)
                return rule
        written = annotations_of(pod).get(ANNOTATION + resource)
        return None if written is None else {"value": written}

    def _amount(self, rule: Obj, key: str, pod: Obj, container: Obj) -> int:
        if "expression" not in rule or "value" in rule:
            return max(thousandths(rule.get("value", 0)), 0)
        expression = rule["expression"]
        question = expression, key, container["name"]
        if _MOVING.search(expression):
            self.until = self._clock.now
            return self._evaluate(expression, key, pod, container)
        if self._results.get(question, (None,))[0] is not pod:
            if len(self._results) > _RESULTS_KEPT:
                self._results.clear()
            self._results[question] = pod, self._evaluate(expression, key, pod, container)
        return self._results[question][1]

    def _evaluate(self, expression: str, key: str, pod: Obj, container: Obj) -> int:
        from seatrial.controllers.stages.cel_programs import evaluate_with
        from seatrial.controllers.stages.eval_context import Addresses, EvalContext

        now = self._clock.now
        variables = {"pod": pod, "node": self._cluster.get("Node", node_of(pod)) or {}, "container": container}
        used = {name: value for name, value in variables.items() if name in expression}
        value = evaluate_with(expression, used, EvalContext(now, now, Addresses(self._cluster), 0, f"{key} {now}", 0))
        if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
            raise InputError(f"`{expression[:120]}` gives no quantity")
        return min(max(math.ceil(round(float(value) * 1000, 6)), 0), LARGEST)


def _selects(cluster_usage: Obj, pod: Obj) -> bool:
    selector, meta = cluster_usage["spec"].get("selector", EMPTY), pod["metadata"]
    wanted = ((selector.get("matchNamespaces"), meta["namespace"]), (selector.get("matchNames"), meta["name"]))
    return all(not names or name in names for names, name in wanted)
