"""Request bodies as objects. A body is only ever text: nothing in it is taken for a path."""

import re
from itertools import count
from typing import Any

from seatrial.base import limits
from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.schema import described
from seatrial.server.http_error import HttpError
from seatrial.sources.event import Event, NotASource
from seatrial.sources.formats.manifests.unpacking import unpacked
from seatrial.sources.intake import Intake
from seatrial.sources.text.content import as_utf8
from seatrial.sources.text.documents import documents_in
from seatrial.sources.text.json_text import Document, decoded
from seatrial.sources.text.lines import Lines, repeated_keys_in

BODY = "the request"
_numbers = count(1000)


def value_in(body: bytes) -> Obj:
    return one_map(BODY, documents_of(body), "map, in JSON or YAML")


def one_map(where: str, documents: list[Document], what: str) -> Obj:
    try:
        value: Any = decoded(documents[0].text) if len(documents) == 1 else None
    except InputError as error:
        raise InputError(f"{where}, line {documents[0].line}: {error}") from None
    if not isinstance(value, dict):
        raise InputError(f"{where} must hold one {what}")
    for line, key in repeated_keys_in(documents[0]):
        raise InputError(f"{where}, line {line}: {key[:60]} is written twice; merge the two")
    return value


def next_source_number() -> int:
    """So that the names which two requests generate differ."""
    return next(_numbers)


def objects_among(documents: list[Document], intake: Intake, warnings: Warnings, lines: Lines) -> list[Event]:
    try:
        holdings = unpacked(BODY, documents, intake, warnings, lines)
    except NotASource:
        raise InputError(f"{BODY} holds no object; each needs apiVersion, kind and metadata") from None
    if holdings.event_texts or holdings.saved:
        what = "an export" if holdings.saved else "a recording"
        raise InputError(f"{BODY} holds {what}; use Import, or send objects")
    check_safe(holdings.adds, are_new=True)
    if holdings.scheduler_configs:
        raise InputError(f"{BODY} holds a scheduler configuration; use the Scheduler view, or Import")
    if not holdings.adds:
        raise InputError(f"{BODY} holds no object; each needs apiVersion, kind and metadata")
    return holdings.adds


def documents_of(body: bytes) -> list[Document]:
    if body.startswith(b"\x1f\x8b"):
        raise InputError(f"{BODY} is compressed; unpack it first")
    if re.match(rb"--\S+\r\nContent-Disposition: form-data", body):
        raise InputError(f"{BODY} is a form; send the file itself, as with curl --data-binary @FILE")
    body = as_utf8(BODY, body)
    try:
        return list(documents_in(BODY, body))
    except InputError as error:
        if b"\n" in body or not re.match(rb"\w+: .*: ", body):
            raise
        raise InputError(f"{error}. It is all on one line: curl's -d drops line ends, --data-binary does not") from None


def holds_a_program(obj: Obj) -> bool:
    return kind_of(obj).lower().endswith(("kwok.x-k8s.io", "kwok.k8s.io"))


def check_safe(events: list[Event], *, are_new: bool = False) -> None:
    """Unless all `are_new`, one from a cluster that is recorded or owned brings its pods, and asks for none."""
    replicas = 0
    for event in events:
        where = f"{event.where}: {described(event.obj)}"
        if holds_a_program(event.obj):
            raise HttpError(
                403, f"{where}: KWOK's objects hold programs, so they are taken only as a SOURCE at start-up"
            )
        meta = event.obj["metadata"]
        if any("/" in part or part in (".", "..") for part in (meta["name"], meta.get("namespace") or "")):
            where = f"{event.where_is('metadata.name')}: {described(event.obj)}"
            raise InputError(f"{where}: a name or namespace cannot have a slash in it, or be only dots")
        if are_new or "uid" not in meta or not (event.origin.recorded or "ownerReferences" in meta):
            replicas += _pods_asked_for(event.obj.get("spec"))
        if replicas > limits.REPLICAS.most:
            raise limits.REPLICAS.refusal(f"{where}: one request asks for over {limits.REPLICAS} replicas", "split it")


def _pods_asked_for(spec: Any) -> int:
    if not isinstance(spec, dict):
        return 0
    if isinstance(job := spec.get("jobTemplate", EMPTY), dict) and job:
        return _pods_asked_for(job.get("spec"))
    sizes = (spec.get(name) for name in ("replicas", "parallelism", "completions", "minReplicas"))
    return max((size for size in sizes if isinstance(size, int) and size > 0), default=0)
