"""The routes under /views. Each reads the run at its present moment, or the whole of it."""

import hashlib
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Response

from seatrial.errors import InputError
from seatrial.kube.kinds import KINDS
from seatrial.results.ledger import Ledger
from seatrial.results.result import Result
from seatrial.results.units import seconds
from seatrial.server.views import nodes, objects, pods
from seatrial.server.views.history import history
from seatrial.server.views.search import search
from seatrial.site import Site

if TYPE_CHECKING:
    from seatrial.server.session import Session


def view_routes(session: "Session") -> APIRouter:
    router = APIRouter(prefix="/views", include_in_schema=False)

    @lru_cache(maxsize=1)
    def history_of(result: Result, cluster: str) -> dict[str, Any]:
        return history(_ledger(result, cluster), result._facts.begin, result._facts.end)

    @router.get("/overview")
    def overview(group: str | None = None, cluster: str = "") -> Response:
        with session.reading() as run:
            return _json(nodes.overview(_site(run, cluster), group))

    @router.get("/queue")
    def queue(cluster: str = "") -> Response:
        with session.reading() as run:
            return _json(pods.queue(_site(run, cluster)))

    @router.get("/node")
    def node(name: str, cluster: str = "") -> Response:
        with session.reading() as run:
            detail = nodes.node_detail(_site(run, cluster), name)
        return _json(detail or {"name": name, "absent": True})

    @router.get("/pod")
    def pod(pod: str, cluster: str = "") -> Response:
        with session.reading() as run:
            site = _site(run, cluster)
            if detail := pods.pod_detail(site, pod):
                return _json(detail | {"story": _digest([detail["story"], _weights(site)])})
        whole = _ledger(session.whole_result(), site.name).pods
        row = pods.last_row(whole, pod)
        return _json({"pod": pod, "absent": True} | ({} if row is None else {"arrives": seconds(whole.created[row])}))

    @router.get("/search")
    def find(q: Annotated[str, Query(max_length=400)], cluster: str = "") -> Response:
        result = session.whole_result()
        with session.reading() as run:
            site = _site(run, cluster)
            return _json(search(site, q, _ledger(result, site.name).pods))

    @router.get("/timeline")
    def timeline(cluster: str = "") -> Response:
        with session.reading() as run:
            name = _site(run, cluster).name
        return _json(history_of(session.whole_result(), name))

    @router.get("/contents")
    def contents(cluster: str = "") -> Response:
        with session.reading() as run:
            autoscaled = any(site.observer.ledger.replicas for site in run.sites.values())
            return _json({"kinds": objects.kinds(_site(run, cluster)), "autoscaled": autoscaled})

    @router.get("/objects")
    def table(
        kind: str,
        q: str = "",
        offset: Annotated[int, Query(ge=0)] = 0,
        limit: Annotated[int, Query(ge=1, le=500)] = 50,
        cluster: str = "",
    ) -> Response:
        if kind not in KINDS:
            raise InputError(f"there is no table of {kind}; choose a kind from the list")
        with session.reading() as run:
            return _json(objects.table(_site(run, cluster), kind, q, offset, limit))

    @router.get("/weights")
    def weights(cluster: str = "") -> Response:
        with session.reading() as run:
            site = _site(run, cluster)
            return _json(
                {"profiles": _weights(site), "digest": _digest([p.config for p in site.scheduler.profiles.values()])}
            )

    return router


def _site(run: Any, cluster: str) -> Site:
    return run.sites[cluster] if cluster else run.site


def _ledger(result: Result, cluster: str) -> Ledger:
    return result._by_cluster[cluster]


def _weights(site: Site) -> list[dict[str, Any]]:
    configs = [profile.config for profile in site.scheduler.profiles.values()]
    return [
        {"name": each.name, "weights": {name: each.weights[name] for name in each.plugins["score"]}} for each in configs
    ]


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")
