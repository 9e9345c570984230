"""An autoscaled workload's figures at the present moment. Its chart is thinned, and may have lost them."""

from typing import Any

from seatrial.kube.objects import EMPTY
from seatrial.results.curves import loads_at
from seatrial.results.ledger_columns import ScaledWorkload
from seatrial.results.result import Result
from seatrial.server.run import EditedRun
from seatrial.server.views.statuses import Statuses


def present_figures(run: EditedRun, result: Result, chart: dict[str, Any]) -> dict[str, Any]:
    """`loads` and `clusters` are in the chart's order."""
    workload = ScaledWorkload(chart["namespace"], chart["name"], chart["kind"])
    sizes = {name: _sizes(Statuses(run, name), workload) for name in run.clusters}
    return {
        "loads": loads_at(result, workload, run.now - run.start),
        "clusters": [sizes[each["name"]] for each in chart["clusters"]],
        "total": {name: sum(each[name] for each in sizes.values()) for name in ("desired", "ready")},
    }


def _sizes(statuses: Statuses, workload: ScaledWorkload) -> dict[str, int]:
    obj = statuses.cluster.store.get(workload.kind, workload.key)
    if obj is None:
        return {"desired": 0, "ready": 0}
    ready = 0 if statuses.is_down else obj.get("status", EMPTY).get("readyReplicas", 0)
    return {"desired": obj["spec"].get("replicas", 1), "ready": ready}
