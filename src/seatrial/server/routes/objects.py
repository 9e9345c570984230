"""Creating, reading, editing and deleting objects."""

import json
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from seatrial.base.errors import InputError
from seatrial.kube.applying import LAST_APPLIED
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import EMPTY, Obj, annotations_of, key_of, labels_of
from seatrial.run.cluster import SimulatedCluster
from seatrial.run.fleet.hub import NOT_AT_A_HUB, Hub
from seatrial.run.plan import HUB
from seatrial.server.applying.deleting import Delete, existing
from seatrial.server.applying.pastes import Pasted, pasted_in
from seatrial.server.applying.planning import ApplyRequest, ApplyStep
from seatrial.server.applying.writing import ApplyChange
from seatrial.server.cluster_changes import STREAMED
from seatrial.server.explaining import attempts_at
from seatrial.server.resources import kind_named
from seatrial.server.routes.exchange import Body, Cluster, Format, answer, takes
from seatrial.server.run import EditedRun
from seatrial.server.session import Session
from seatrial.server.snapshots import shown
from seatrial.server.strict.places import FieldError

MAX_PAGE = 10_000
_QUICK_SECONDS = 10
"""In a run that has taken less, reading a pod makes again the results that were not kept."""
Verb = Literal["create", "apply", "replace"]
"""As kubectl's commands."""

_STALE = (
    "it has changed since this text was read; read it again and redo the edit, or remove metadata.resourceVersion "
    "to overwrite the change"
)


def object_routes(session: Session) -> APIRouter:
    router = APIRouter(tags=["objects"])

    def identify(resource: str, name: str, namespace: str | None, cluster: str | None) -> tuple[str, str]:
        with session.reading() as run:
            kind, traits = kind_named(run.place(cluster).store, resource)
        return kind, f"{namespace or 'default'}/{name}" if traits.namespaced else name

    @router.post("/objects", status_code=201, openapi_extra=takes("Objects: one, a List, or many YAML documents."))
    def create_objects(
        body: Body,
        namespace: str | None = None,
        apply: Annotated[bool, Query(description="Update those that exist, as kubectl apply does.")] = False,
        cluster: Cluster = None,
    ) -> Response:
        """Create objects now, all or none. New pods are scheduled at once."""
        paste = pasted_in(body, namespace, session.namespace)
        steps = carry_out(session, cluster, paste, "apply" if apply else "create")
        objects = [_named(step.obj["kind"], key_of(step.obj), step.result) for step in steps]
        status = 201 if any(step.result == "created" for step in steps) else 200
        warnings = [text for step in steps for text in step.warnings]
        return answer({"objects": objects, "warnings": warnings}, status=status)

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
            kind, traits = kind_named(run.place(cluster).store, resource)
            objects = run.place(cluster).store.all(kind)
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
                return session.read_versions.stamped(run.name_of(cluster), obj)
            version = session.versions(cluster).current[kind][key]
            session.read_versions.stamped(run.name_of(cluster), obj, str(version.number))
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
        paste = pasted_in(body, namespace, session.namespace)
        first = paste[0].obj
        kind, key = identify(resource, name, namespace or first["metadata"].get("namespace"), cluster)
        if len(paste) > 1 or (kind_of(first), key_of(first)) != (kind, key):
            field = "" if len(paste) > 1 else "kind" if kind_of(first) != kind else "metadata.name"
            text = f"the request must hold {kind} {key} alone; its kind, namespace and name cannot change"
            raise InputError(f"{paste[-1].event.where_is(field)}: {text}")
        with session.reading():
            (step,) = carry_out(session, cluster, paste, "replace")
            is_there = session.history.run.place(cluster).store.get(kind, key)
            response = answer(read(kind, key, cluster) if is_there else step.obj)
        response.headers.update({"Seatrial-Result": step.result, "Seatrial-Warnings": json.dumps(step.warnings)})
        return response

    @router.delete("/objects/{resource}/{name}")
    def delete_object(resource: str, name: str, namespace: str | None = None, cluster: Cluster = None) -> Response:
        """Delete an object with no grace period, and with it what it owns or, for a namespace, holds."""
        kind, key = identify(resource, name, namespace, cluster)
        deletion = Delete(cluster, kind, key)
        with session.reading() as run:
            result, warnings = deletion.check(run)
            session.change(lambda _: deletion)
        return answer({"objects": [_named(kind, key, result)], "warnings": warnings})

    return router


def _named(kind: str, key: str, result: str) -> Obj:
    namespace, _, name = key.rpartition("/")
    return {"kind": kind, "namespace": namespace or None, "name": name, "result": result}


def _mentions(key: str, obj: Obj, text: str) -> bool:
    return text in key.lower() or any(text in f"{name}={value}".lower() for name, value in labels_of(obj).items())


def carry_out(session: Session, cluster: str | None, paste: list[Pasted], verb: Verb) -> list[ApplyStep]:
    with session.reading() as run:
        write = ApplyChange(cluster, [_request(session, run, cluster, each, verb) for each in paste])
        steps, name = write.check(run), run.name_of(cluster)
        if verb == "apply" or any(step.result != "unchanged" for step in steps):
            session.change(lambda _: write)
        for step in steps:
            if step.result == "configured":
                session.read_versions.note_edit(name, step.obj)
    return steps


def _request(session: Session, run: EditedRun, cluster: str | None, pasted: Pasted, verb: Verb) -> ApplyRequest:
    place, meta = run.editable(cluster), pasted.obj["metadata"]
    kind, key, version = kind_of(pasted.obj), key_of(pasted.obj), meta.get("resourceVersion")
    if isinstance(place, Hub) and kind in NOT_AT_A_HUB:
        raise pasted.refusal(FieldError("kind", f"a hub runs nothing, so it takes no {kind}; choose a member"))
    current = existing(place, kind, key) if verb == "replace" else place.store.get(kind, key)
    is_manifest = verb == "apply" and not (version or "uid" in meta or LAST_APPLIED in annotations_of(pasted.obj))
    if current is None:
        return ApplyRequest(pasted, keeps_record=is_manifest)
    if verb == "create":
        raise pasted.refusal(FieldError("metadata.name", "it already exists; edit it, or use another name"), 409)
    if is_manifest:
        return ApplyRequest(pasted, keeps_record=True, is_edit=True)
    if not version:
        return ApplyRequest(pasted, is_edit=True, base=current, is_partial=True)
    base = session.read_versions.base_of(run.name_of(cluster), current, str(version), place.store)
    present = [current["metadata"].get("resourceVersion")]
    if base is None and kind in STREAMED and isinstance(place, SimulatedCluster):
        present.append(str(session.versions(cluster).current[kind][key].number))
    if base is None and version not in present:
        raise pasted.refusal(FieldError("metadata.resourceVersion", _STALE), 409, "Conflict")
    return ApplyRequest(pasted, is_edit=True, base=base or current)
