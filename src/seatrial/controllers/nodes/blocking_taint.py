"""Names the taint that keeps a pod off every node, which the scheduler's own message does not."""

import re
from collections.abc import Iterable

from seatrial.kube.objects import Obj
from seatrial.kube.pods import unschedulable_message
from seatrial.kube.taints import Taint, toleration, untolerated

_ALL_TAINTED = re.compile(r"0/(\d+) nodes are available: \1 node\(s\) had untolerated taint")


def met_only_taints(pod: Obj) -> bool:
    return bool(_ALL_TAINTED.match(unschedulable_message(pod)))


def shut_out(pod: Obj, taints_of_nodes: Iterable[tuple[Taint, ...]]) -> str | None:
    """The warning, if each node has such a taint. Those of node conditions pass, so they do not count."""
    tolerations = tuple(map(toleration, pod["spec"].get("tolerations", ())))
    barring = []
    for taints in taints_of_nodes:
        lasting = tuple(taint for taint in taints if not taint.key.startswith("node.kubernetes.io/"))
        barring.append(untolerated(lasting, tolerations, "NoSchedule", "NoExecute"))
        if not barring[-1]:
            return None
    if not barring:
        return None
    key, value, effect = min(barring, key=lambda taints: (len(taints), taints))[0]
    text = "no node takes these pods, as each has a taint that they do not tolerate"
    return f"{text}; add a toleration for {key}{'=' * bool(value)}{value}:{effect}"
