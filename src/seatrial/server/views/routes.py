"""The routes under /views. Each reads the run at its present moment, or the whole of it."""

import hashlib
from functools import lru_cache
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from seatrial.plan import HUB
from seatrial.results.curves import curves, ledger_of
from seatrial.results.result import Result
from seatrial.results.scaling import scaling_charts
from seatrial.results.units import seconds
from seatrial.server.edits import existing
from seatrial.server.routes.exchange import Cluster, answer
from seatrial.server.session import Session
from seatrial.server.views import nodes, objects, pods
from seatrial.server.views.search import search
from seatrial.site import Site


def view_routes(session: Session) -> APIRouter:
    """A node or pod that is not there is an ordinary answer, since the clock moves under an open panel."""
    router = APIRouter(prefix="/views", include_in_schema=False)

    curves_of = lru_cache(maxsize=1)(curves)

    @lru_cache(maxsize=1)
    def charts_of(result: Result) -> dict[str, dict[str, Any]]:
        return {"{kind} {namespace}/{name}".format_map(chart): chart for chart in scaling_charts(result)}

    @router.get("/overview")
    def overview(group: str | None = None, cluster: Cluster = None) -> Response:
        with session.reading() as run:
            return answer(nodes.overview(run.tap(cluster).site, group))

    @router.get("/queue")
    def queue(cluster: Cluster = None) -> Response:
        with session.reading() as run:
            return answer(pods.queue(run.tap(cluster).site))

    @router.get("/node")
    def node(name: str, cluster: Cluster = None) -> Response:
        with session.reading() as run:
            return answer(nodes.node_detail(run.tap(cluster).site, name) or {"name": name, "absent": True})

    @router.get("/pod")
    def pod(pod: str, cluster: Cluster = None) -> Response:
        with session.reading() as run:
            site = run.tap(cluster).site
            if detail := pods.pod_detail(site, pod):
                return answer(detail | {"story": _digest(detail["story"], site)})
        whole = ledger_of(session.whole_result(), site.name).pods
        row = pods.last_row(whole, pod)
        return answer({"pod": pod, "absent": True} | ({} if row is None else {"arrives": seconds(whole.created[row])}))

    @router.get("/glimpse")
    def glimpse(pod: str, cluster: Cluster = None) -> Response:
        with session.reading() as run:
            return answer(pods.glimpse(run, cluster, pod))

    @router.get("/search")
    def find(q: Annotated[str, Query(max_length=400)], cluster: Cluster = None) -> Response:
        result = session.whole_result() if session.mode == "replay" else None
        with session.reading() as run:
            site = run.tap(cluster).site
            return answer(search(site, q, (ledger_of(result, site.name) if result else site.observer.ledger).pods))

    @router.get("/timeline")
    def timeline(cluster: Cluster = None) -> Response:
        """For the hub, that of all members together."""
        with session.reading() as run:
            name = None if cluster == HUB else run.tap(cluster).site.name
        return answer(curves_of(session.whole_result(), name))

    @router.get("/scaling")
    def scaling(workload: str = "") -> Response:
        charts = charts_of(session.whole_result())
        shown = workload if workload in charts else next(iter(charts), "")
        return answer({"workloads": list(charts), "workload": shown, "chart": charts.get(shown)})

    @router.get("/contents")
    def contents(cluster: Cluster = None) -> Response:
        with session.reading() as run:
            autoscaled = any(site.observer.ledger.replicas for site in run.sites.values())
            kinds = objects.kinds(run.place(cluster).cluster, is_hub=cluster == HUB)
            return answer({"kinds": kinds, "autoscaled": autoscaled})

    @router.get("/objects")
    def table(
        kind: str,
        q: str = "",
        offset: Annotated[int, Query(ge=0)] = 0,
        limit: Annotated[int, Query(ge=1, le=500)] = 50,
        cluster: Cluster = None,
    ) -> Response:
        with session.reading() as run:
            return answer(objects.table(run.place(cluster).cluster, kind, q, offset, limit))

    @router.get("/manifest")
    def manifest(kind: str, key: str, cluster: Cluster = None) -> Response:
        """Without the result annotations, which would bury a pod's own lines."""
        with session.reading() as run:
            obj = existing(run.place(cluster), kind, key)
        return answer(objects.in_reading_order(obj), "yaml")

    @router.get("/weights")
    def weights(cluster: Cluster = None) -> Response:
        with session.reading() as run:
            site = run.tap(cluster).site
            profiles = [
                {"name": name, "weights": {each: config.weights[each] for each in config.plugins["score"]}}
                for name, config in ((name, profile.config) for name, profile in site.scheduler.profiles.items())
            ]
            return answer({"profiles": profiles, "digest": _digest(run.config.document, site)})

    return router


def _digest(value: object, site: Site) -> str:
    """Changes with the value, and with the scheduler's profiles."""
    profiles = [profile.config for profile in site.scheduler.profiles.values()]
    return hashlib.sha256(ascii((value, profiles)).encode()).hexdigest()[:16]
