"""Creating, reading, editing and deleting objects."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from seatrial.errors import InputError
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import EMPTY, Obj, edited, key_of, labels_of
from seatrial.kube.schema import described
from seatrial.notices import Notices
from seatrial.plan import HUB
from seatrial.server.admission import check_spelling
from seatrial.server.bodies import objects_in, value_in
from seatrial.server.edits import Delete, Put, as_written, existing
from seatrial.server.explaining import attempts_at
from seatrial.server.refusals import Refusal
from seatrial.server.resources import kind_named
from seatrial.server.routes.exchange import Body, Cluster, Format, answer, takes
from seatrial.server.run import Run
from seatrial.server.session import Session
from seatrial.server.snapshots import shown
from seatrial.server.tap import STREAMED
from seatrial.trace.event import Event

MAX_PAGE = 10_000
_QUICK_SECONDS = 10
"""In a run that has taken less, reading a pod makes again the results that were not kept."""


def object_routes(session: Session) -> APIRouter:
    router = APIRouter(tags=["objects"])

    def identify(resource: str, name: str, namespace: str | None, cluster: str | None) -> tuple[str, str]:
        with session.reading() as run:
            kind, traits = kind_named(run.place(cluster).cluster, resource)
        return kind, f"{namespace or 'default'}/{name}" if traits.namespaced else name

    @router.post("/objects", status_code=201, openapi_extra=takes("Objects: one, a List, or many YAML documents."))
    def create_objects(body: Body, namespace: str | None = None, cluster: Cluster = None) -> Response:
        """Create objects now. All are checked before any is applied, and new pods are scheduled at once."""
        notices = Notices()
        events = _written(body, namespace, session.namespace, notices)

        def check(run: Run) -> Put:
            for event in events:
                if run.place(cluster).cluster.get(kind_of(event.obj), key_of(event.obj)):
                    what = f"{event.obj['kind']} {key_of(event.obj)}"
                    raise Refusal(409, f"{event.where}: {what} already exists; edit it, or use another name")
            check_spelling(run, cluster, events)
            return Put(cluster, events, notices.texts()).check(run)

        session.change(check)
        return answer({"objects": [_named(event.obj) for event in events], "warnings": notices.texts()}, status=201)

    @router.get("/objects/{resource}")
    def list_objects(
        resource: str,
        namespace: str | None = None,
        node: Annotated[str | None, Query(description="Only the pods on this node.")] = None,
        q: Annotated[str, Query(description="Text in the namespace/name, or in a label as key=value.")] = "",
        offset: Annotated[int, Query(ge=0)] = 0,
        limit: Annotated[int, Query(ge=0, le=MAX_PAGE)] = 500,
        cluster: Cluster = None,
    ) -> Response:
        """A page of objects in order of creation, and how many match."""
        with session.reading() as run:
            kind, traits = kind_named(run.place(cluster).cluster, resource)
            objects = run.place(cluster).cluster.all(kind)
            keys = [
                key
                for key, obj in objects.items()
                if (not (namespace and traits.namespaced) or obj["metadata"].get("namespace") == namespace)
                and (not node or obj.get("spec", EMPTY).get("nodeName") == node)
                and (not q or _mentions(key, obj, q.lower()))
            ]
            page = keys[offset : offset + limit]
            if kind not in STREAMED or cluster == HUB:
                return answer({"total": len(keys), "items": [objects[key] for key in page]})
            current = session.versions(cluster).current[kind]
            versions = [current[key] for key in page]
        return answer({"total": len(keys), "items": shown(versions)})

    def read(kind: str, key: str, cluster: str | None) -> Obj:
        with session.reading() as run:
            obj = existing(run.place(cluster), kind, key)
            if kind not in STREAMED or cluster == HUB:
                return obj
            version = session.versions(cluster).current[kind][key]
            is_quick = run.is_repeatable and run.work < _QUICK_SECONDS
        if version.attempts == () and is_quick:
            version = version._replace(attempts=attempts_at(session, key, cluster))
        return version.shown()

    @router.get("/objects/{resource}/{name}")
    def get_object(
        resource: str, name: str, namespace: str | None = None, form: Format = "json", cluster: Cluster = None
    ) -> Response:
        return answer(read(*identify(resource, name, namespace, cluster), cluster), form)

    @router.put("/objects/{resource}/{name}", openapi_extra=takes("The whole object."))
    def edit_object(
        resource: str, name: str, body: Body, namespace: str | None = None, cluster: Cluster = None
    ) -> Response:
        """Replace an object. A recorded workload is from then on left to the simulated controllers."""
        notices = Notices()
        events = _written(body, namespace, session.namespace, notices)
        first = events[0].obj
        kind, key = identify(resource, name, namespace or first["metadata"].get("namespace"), cluster)
        if len(events) > 1 or (kind_of(first), key_of(first)) != (kind, key):
            raise InputError(f"the request must hold {kind} {key} alone; its kind, namespace and name cannot change")

        def check(run: Run) -> Put:
            existing(run.place(cluster), kind, key)
            check_spelling(run, cluster, events)
            return Put(cluster, events, notices.texts()).check(run)

        with session.reading():
            session.change(check)
            return answer(read(kind, key, cluster))

    @router.delete("/objects/{resource}/{name}")
    def delete_object(resource: str, name: str, namespace: str | None = None, cluster: Cluster = None) -> Response:
        """Delete an object with no grace period, and with it what it owns or, for a namespace, holds."""
        kind, key = identify(resource, name, namespace, cluster)
        session.change(Delete(cluster, kind, key).check)
        return answer({"objects": [{"kind": kind, "namespace": key.rpartition("/")[0] or None, "name": name}]})

    return router


def _written(body: bytes, namespace: str | None, usual: str, notices: Notices) -> list[Event]:
    """`namespace` is the address's. An object that is sent alone and names none is put there."""
    events = [as_written(event) for event in objects_in(body, notices, usual)]
    for event in events:
        if namespace and event.obj["metadata"].get("namespace", namespace) != namespace:
            if len(events) > 1 or _names_a_namespace(body):
                raise InputError(
                    f"{event.where}: {described(event.obj)} is not in the namespace that the address names"
                )
            event.obj = edited(event.obj, "metadata", namespace=namespace)
    return events


def _names_a_namespace(body: bytes) -> bool:
    try:
        written = value_in(body)
    except InputError:  # A list of one.
        return True
    return "items" in written or bool((written.get("metadata") or EMPTY).get("namespace"))


def _named(obj: Obj) -> Obj:
    return {"kind": obj["kind"], "namespace": obj["metadata"].get("namespace"), "name": obj["metadata"]["name"]}


def _mentions(key: str, obj: Obj, text: str) -> bool:
    return text in key.lower() or any(text in f"{name}={value}".lower() for name, value in labels_of(obj).items())
