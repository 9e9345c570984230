"""The routes under /views. Each reads the run at its present moment, or the whole of it."""

import hashlib
from functools import lru_cache
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from seatrial.results.curves import curves, ledger_of, workload_charts
from seatrial.results.ledger import Ledger
from seatrial.results.result import Result
from seatrial.results.short_names import short_forms
from seatrial.results.units import seconds
from seatrial.run.cluster import SimulatedCluster
from seatrial.run.plan import HUB
from seatrial.server.applying.deleting import existing
from seatrial.server.routes.exchange import Cluster, answer
from seatrial.server.session import Session
from seatrial.server.views import nodes, objects, pods
from seatrial.server.views.cluster import PodRows, Statuses
from seatrial.server.views.search import search


def view_routes(session: Session) -> APIRouter:
    """A node or pod that is not there is an ordinary answer, since the clock moves under an open panel."""
    router = APIRouter(prefix="/views", include_in_schema=False)

    curves_of = lru_cache(maxsize=1)(curves)

    @lru_cache(maxsize=1)
    def charts_of(result: Result) -> dict[str, dict[str, Any]]:
        return {"{kind} {namespace}/{name}".format_map(chart): chart for chart in workload_charts(result)}

    def future(name: str) -> tuple[Ledger, bool]:
        """A cluster's ledger as far as the run has been worked out, and whether that is to its end."""
        is_whole, history = session.is_future_known, session.history  # First, since more may be known meanwhile.
        if history.ahead and (result := history.ahead.result):
            return ledger_of(result, name), is_whole
        return history.run.clusters[name].observer.ledger, is_whole

    @router.get("/overview")
    def overview(group: str | None = None, cluster: Cluster = None) -> Response:
        with session.reading() as run:
            return answer(nodes.overview(Statuses(run, cluster), group))

    @router.get("/queue")
    def queue(cluster: Cluster = None) -> Response:
        with session.reading() as run:
            return answer(pods.queue(PodRows(run, cluster)))

    @router.get("/node")
    def node(name: str, cluster: Cluster = None) -> Response:
        with session.reading() as run:
            statuses = Statuses(run, cluster)
            if detail := nodes.node_detail(statuses, name):
                return answer(detail)
            whole, is_whole = future(statuses.cluster.name)
            joins = nodes.joining_times(whole, run.now - run.start).get(name)
        return answer({"name": name, "absent": True} | ({"arrives": seconds(joins)} if joins else {"known": is_whole}))

    @router.get("/pod")
    def pod(pod: str, cluster: Cluster = None) -> Response:
        with session.reading() as run:
            view = PodRows(run, cluster)
            if detail := pods.pod_detail(view, pod):
                detail["story"] = _digest(detail["story"], view.cluster)
                if detail["present"]:
                    return answer(detail)
            whole, is_whole = future(view.cluster.name)
            later = pods.next_arrival(view, whole.pods, pod) or {"known": is_whole}
            return answer((detail or {"pod": pod, "absent": True}) | later)

    @router.get("/glimpse")
    def glimpse(pod: str, cluster: Cluster = None) -> Response:
        with session.reading() as run:
            return answer(pods.glimpse(run, cluster, pod))

    @router.get("/search")
    def find(q: Annotated[str, Query(max_length=400)], cluster: Cluster = None) -> Response:
        with session.reading() as run:
            view = PodRows(run, cluster)
            whole, is_whole = future(view.cluster.name)
            return answer(search(view, q, whole, run.now - run.start) | {"known": is_whole})

    @router.get("/timeline")
    def timeline(cluster: Cluster = None) -> Response:
        """For the hub, that of all members together."""
        with session.reading() as run:
            name = None if cluster == HUB else run.cluster(cluster).name
        return answer(curves_of(session.whole_result(), name))

    @router.get("/scaling")
    def scaling(workload: str = "") -> Response:
        is_whole, result = session.is_future_known, session.whole_result()
        charts = charts_of(result)
        shown = workload if workload in charts else next(iter(charts), "")
        with session.reading() as run:
            chart = charts.get(shown)
            chart = chart and chart | {"now": objects.present_figures(run, result, chart)}
        return answer({"workloads": list(charts), "workload": shown, "chart": chart, "known": is_whole})

    @router.get("/contents")
    def contents(cluster: Cluster = None) -> Response:
        with session.reading() as run:
            is_whole = session.is_future_known
            ledgers = [each.observer.ledger for each in run.clusters.values()]
            ledgers += [future(name)[0] for name in run.clusters]
            kinds = objects.kinds(run.place(cluster).store, is_hub=cluster == HUB)
            autoscaled = any(each.replicas for each in ledgers)
            clusters = {forms[0]: forms for forms in short_forms(list(run.clusters))}
            return answer({"kinds": kinds, "autoscaled": autoscaled, "known": is_whole, "clusters": clusters})

    @router.get("/objects")
    def table(
        kind: str,
        q: str = "",
        state: str = "",
        offset: Annotated[int, Query(ge=0)] = 0,
        limit: Annotated[int, Query(ge=1, le=500)] = 50,
        cluster: Cluster = None,
    ) -> Response:
        page = slice(offset, offset + limit)
        with session.reading() as run:
            if state:
                return answer(objects.pods_in_state(PodRows(run, cluster), state, q, page))
            statuses = None if cluster == HUB else Statuses(run, cluster)
            return answer(objects.table(run.place(cluster).store, statuses, kind, q, page))

    @router.get("/manifest")
    def manifest(kind: str, key: str, cluster: Cluster = None) -> Response:
        """Without the result annotations, which would bury a pod's own lines."""
        with session.reading() as run:
            obj = session.read_versions.stamped(run.name_of(cluster), existing(run.place(cluster), kind, key))
        return answer(objects.in_reading_order(obj), "yaml")

    return router


def _digest(value: object, cluster: SimulatedCluster) -> str:
    """Changes with the value, and with the scheduler's profiles."""
    profiles = [profile.config for profile in cluster.scheduler.profiles.values()]
    return hashlib.sha256(ascii((value, profiles)).encode()).hexdigest()[:16]
