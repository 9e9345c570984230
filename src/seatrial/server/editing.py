"""Turns what was pasted into requests, and has the session carry them out."""

from typing import Literal

from seatrial.kube.applying import LAST_APPLIED
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import annotations_of, key_of
from seatrial.run.cluster import SimulatedCluster
from seatrial.run.fleet.hub import NOT_AT_A_HUB, Hub
from seatrial.server.applying.deleting import existing
from seatrial.server.applying.pastes import Pasted
from seatrial.server.applying.planning import ApplyRequest, Step
from seatrial.server.applying.writing import ApplyChange
from seatrial.server.cluster_changes import STREAMED
from seatrial.server.run import EditedRun
from seatrial.server.session import Session
from seatrial.server.strict.places import FieldError

Verb = Literal["create", "apply", "replace"]
"""As kubectl's commands."""

_STALE = (
    "it has changed since this text was read; read it again and redo the edit, or remove metadata.resourceVersion "
    "to overwrite the change"
)


def carry_out(session: Session, cluster: str | None, paste: list[Pasted], verb: Verb) -> list[Step]:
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
