"""kube-scheduler-simulator's routes, with its bodies and status codes."""

import asyncio
from collections.abc import AsyncIterator, Collection
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from seatrial.base.errors import InputError
from seatrial.kube.kinds import KINDS
from seatrial.kube.objects import is_namespace_name
from seatrial.server import snapshots
from seatrial.server.bodies import value_in
from seatrial.server.configuration import defaulted, located_in, posted_change
from seatrial.server.http_error import HttpError
from seatrial.server.importing import import_files, is_form
from seatrial.server.routes.exchange import Body, Cluster, Format, answer, takes
from seatrial.server.session import Session
from seatrial.server.versions import ResourceVersion, Versions

Columns = Annotated[tuple[str, ...], Query(description="FIELD=HEADER, as --column. Repeatable.")]

_POLL_SECONDS = 0.05
_LINES_AT_ONCE = 50
_PARAMETERS = {
    "Namespace": "namespaceLastResourceVersion",
    "PriorityClass": "pcsLastResourceVersion",
    "StorageClass": "scsLastResourceVersion",
    "PersistentVolumeClaim": "pvcsLastResourceVersion",
    "Node": "nodesLastResourceVersion",
    "PersistentVolume": "pvsLastResourceVersion",
    "Pod": "podsLastResourceVersion",
}


def simulator_routes(session: Session, allowed_extenders: Collection[str]) -> APIRouter:
    router = APIRouter(tags=["kube-scheduler-simulator"])

    @router.get("/schedulerconfiguration")
    def get_scheduler_configuration(form: Format = "json") -> Response:
        """The KubeSchedulerConfiguration, with its defaults."""
        with session.reading() as run:
            return answer(defaulted(run.engine.cluster.config), form)

    @router.post("/schedulerconfiguration", status_code=202, openapi_extra=takes("A KubeSchedulerConfiguration."))
    def set_scheduler_configuration(body: Body) -> Response:
        """Restart the scheduler with the body's `profiles` and `extenders`. Bound pods stay where they are."""
        posted = value_in(body)
        with located_in(body):
            session.change(lambda run: posted_change(run, posted, allowed_extenders))
        return Response(status_code=202)

    @router.put("/reset", status_code=202)
    def reset() -> Response:
        """Put the objects, the scheduler configuration and the clock back as they were at start-up."""
        session.reset()
        return Response(status_code=202)

    @router.get("/export")
    def export(cluster: Cluster = None) -> Response:
        """Every object, the scheduler configuration, the timers and the events that are still to come."""
        return answer(snapshots.export(session, cluster))

    @router.post("/import", openapi_extra=takes("Any source, or several as multipart/form-data."))
    def import_(body: Body, cluster: Cluster = None, namespace: str = "", column: Columns = ()) -> Response:
        """Read the body as a SOURCE of the command line. A form is answered with what was imported."""
        namespace = namespace or session.namespace
        if not is_namespace_name(namespace):
            raise InputError(f"{namespace!r:.72} is not a namespace's name; use a-z, 0-9 and '-'")
        if body.strip() == b"{}":  # An export with nothing in it.
            return Response()
        pairs = [(field, header) for field, _, header in (each.partition("=") for each in column)]
        imported = import_files(session, body, cluster, namespace, pairs, allowed_extenders)
        return answer(imported) if is_form(body) else Response()

    resuming: list[Any] = [{"name": name, "in": "query", "schema": {"type": "string"}} for name in _PARAMETERS.values()]

    @router.get("/listwatchresources", openapi_extra={"parameters": resuming})
    async def list_and_watch(request: Request, cluster: Cluster = None) -> Response:
        """An endless stream of `{Kind, EventType, Obj}`, one a line. A kind with no version starts with a list."""
        cursors = {kind: _cursor(name, request.query_params.get(name, "")) for kind, name in _PARAMETERS.items()}
        session.open_stream()
        try:
            versions = await run_in_threadpool(session.versions, cluster)
            return _Stream(session, versions, *await run_in_threadpool(versions.since, cursors))
        except BaseException:
            session.close_stream()
            raise

    return router


class _Stream(StreamingResponse):
    def __init__(self, session: Session, versions: Versions, first: list[ResourceVersion], cursor: int) -> None:
        self._session = session
        super().__init__(self._lines(versions, first, cursor), media_type="application/json")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """It listens for the client's leaving, since a quiet stream would never fail to write."""
        works = self.stream_response(send), self.listen_for_disconnect(receive)
        tasks = [asyncio.ensure_future(each) for each in works]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            self._session.close_stream()
            for task in tasks:
                task.cancel()

    async def _lines(self, versions: Versions, batch: list[ResourceVersion], cursor: int) -> AsyncIterator[bytes]:
        closing = self._session.closing
        while not closing.is_set():
            for start in range(0, len(batch), _LINES_AT_ONCE):
                yield await run_in_threadpool(_encoded, batch[start : start + _LINES_AT_ONCE])
                if closing.is_set():
                    return
            batch = []
            await asyncio.sleep(_POLL_SECONDS)
            if versions.number != cursor:
                try:
                    batch, cursor = await run_in_threadpool(versions.since, dict.fromkeys(_PARAMETERS, cursor))
                except HttpError:
                    return


def _encoded(batch: list[ResourceVersion]) -> bytes:
    lines = ({"Kind": KINDS[each.kind].plural, "EventType": each.event, "Obj": each.shown()} for each in batch)
    return b"".join(msgspec.json.encode(line) + b"\n" for line in lines)


def _cursor(parameter: str, text: str) -> int:
    if text and not (text.isascii() and text.isdecimal() and len(text) < 20):
        raise InputError(f"{parameter} must be the resourceVersion of an object, or empty")
    return int(text or 0)
